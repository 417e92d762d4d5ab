//! Operations other than scalar loops that touch buffers: copies, fills, calls and vector loops.

use fusescope_ir::Index;

use super::access::inline;
use super::buffers::{Memref, Role};
use super::nests::loop_header;
use super::{Counter, Generator, Size};

impl Generator {
    pub(super) fn other_operation(&mut self) {
        match self.pick(&["copy", "fill", "call", "vectors"]) {
            "copy" => self.copy(),
            "fill" => {
                let Memref { name, ty, .. } = self.target();
                self.line(format!("linalg.fill ins(%small : f32) outs({name} : {ty})"));
            }
            "call" => self.call(),
            _ => self.vector_loop(),
        }
    }

    /// Copies a buffer over another of its type, or into a new temporary.
    fn copy(&mut self) {
        let position = self.source();
        let source = self.memrefs[position].clone();
        if source.role == Role::View || (source.ty.contains('?') && !source.role.is_temporary()) {
            return;
        }
        self.memrefs[position].is_read = true;
        let is_twin = |other: &&Memref| {
            other.role != Role::View
                && other.name != source.name
                && (&other.ty, &other.shape) == (&source.ty, &source.shape)
        };
        let twin = self.memrefs.iter().rfind(is_twin).cloned();
        let target = twin.filter(|_| self.chance(0.5)).unwrap_or_else(|| {
            let fresh = self.allocate(source.shape.clone());
            self.memrefs.push(fresh.clone());
            fresh
        });
        self.line(format!("memref.copy {}, {} : {} to {}", source.name, target.name, source.ty, target.ty));
    }

    /// Calls a new function that changes one element of a buffer.
    pub(super) fn call(&mut self) {
        let Memref { name, ty, shape, .. } = self.target();
        if shape.iter().any(|extent| extent.least == 0) {
            return;
        }
        let element: Vec<String> = shape.iter().map(|extent| self.pick(&[0, extent.least - 1]).to_string()).collect();
        let (callee, place) =
            (format!("@generated_{}", self.callees.len()), format!("%x[{}] : {ty}", element.join(", ")));
        self.callees.push(format!(
            "func.func private {callee}(%x: {ty}) {{\n  %old = affine.load {place}\n  %new = arith.negf %old : f32\n  \
             affine.store %new, {place}\n  return\n}}\n"
        ));
        self.line(format!("func.call {callee}({name}) : ({ty}) -> ()"));
    }

    /// A loop that moves pairs of elements along the last row of two buffers, which may be the same.
    fn vector_loop(&mut self) {
        let source = self.source();
        let memrefs = [self.memrefs[source].clone(), self.target()];
        let room = |memref: &Memref| {
            let is_usable = memref.role != Role::View && memref.shape.iter().all(|extent| extent.least > 0);
            memref.shape.last().filter(|_| is_usable).map_or(0, |extent| extent.least)
        };
        let limit = room(&memrefs[0]).min(room(&memrefs[1])) - 2;
        if limit < 2 {
            return;
        }
        let (var, step) = (self.new_variable(), self.pick(&[1, 2, 2]));
        let counter = Counter { var, first: 0, limit: Size::constant(limit) };
        self.begin(counter, loop_header(var, &[0.into()], &[limit.into()], step));
        let [from, to] = memrefs.map(|Memref { name, ty, shape, .. }| {
            let row: String = shape[..shape.len() - 1].iter().map(|extent| format!("{}, ", extent.least - 1)).collect();
            format!("{name}[{row}{}] : {ty}, vector<2xf32>", inline(&(Index::from(var) + self.pick(&[0, 1]))))
        });
        let loaded = self.value(format!("affine.vector_load {from}"));
        let negated = self.value(format!("arith.negf {loaded} : vector<2xf32>"));
        self.line(format!("affine.vector_store {negated}, {to}"));
        self.end();
    }
}
