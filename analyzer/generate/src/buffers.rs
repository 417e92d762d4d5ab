//! Arguments, temporaries and views.

use super::{Generator, LARGEST_SIZE, Size, applied_map};

/// Each extent of an argument: room for the largest loop, with a stencil's margin.
const ARGUMENT_EXTENT: i64 = LARGEST_SIZE + 4;

/// Holds small integers, for gathers and scatters.
pub const POSITIONS: (&str, &str) = ("%positions", "memref<12xi32>");

#[derive(Clone)]
pub struct Memref {
    pub name: String,
    pub ty: String,
    pub shape: Vec<Size>,
    pub role: Role,
    pub is_read: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Temporary,
    /// A temporary that each iteration of the open outer loop allocates anew.
    Scratch,
    View,
}

impl Role {
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Temporary | Self::Scratch)
    }
}

fn memref_type(shape: &[Size], layout: &str) -> String {
    let extent = |size: &Size| size.symbol.map_or_else(|| format!("{}x", size.least), |_| "?x".to_owned());
    format!("memref<{}f32{layout}>", shape.iter().map(extent).collect::<String>())
}

fn unsized_type(rank: usize) -> String {
    format!("memref<{}f32>", "?x".repeat(rank))
}

impl Generator {
    pub(super) fn arguments(&mut self, rank: usize) -> Vec<String> {
        let (lower_rank, any_rank) = (rank.max(2) - 1, self.pick(&[1, 2]));
        let arguments = [
            ("%a", rank, Role::Input),
            ("%b", any_rank, Role::Input),
            ("%out", rank, Role::Output),
            ("%side", lower_rank, Role::Output),
        ];
        for (name, rank, role) in arguments {
            let shape = vec![Size::constant(ARGUMENT_EXTENT); rank];
            let ty = if self.is_symbolic && self.chance(0.2) { unsized_type(rank) } else { memref_type(&shape, "") };
            self.memrefs.push(Memref { name: name.to_owned(), ty, shape, role, is_read: false });
        }
        let positions = self.features.indirection.then(|| format!("{}: {}", POSITIONS.0, POSITIONS.1));
        self.memrefs.iter().map(|memref| format!("{}: {}", memref.name, memref.ty)).chain(positions).collect()
    }

    /// Allocates a temporary, which joins `memrefs` only once it has been written.
    pub(super) fn allocate(&mut self, shape: Vec<Size>) -> Memref {
        let role = if self.depth > 1 && self.chance(0.3) { Role::Scratch } else { Role::Temporary };
        let (start, depth) = (self.body.len(), self.depth);
        self.depth = if role == Role::Scratch { depth } else { 1 };
        let dynamic = shape.iter().filter(|size| size.symbol.is_some()).map(|size| match size.least {
            0 => size.index().text(&super::variable_name),
            _ => self.value(format!("affine.apply {}", applied_map(&[size.index()]))),
        });
        let dynamic = dynamic.collect::<Vec<_>>().join(", ");
        let (name, ty) = (self.name("t"), memref_type(&shape, ""));
        self.line(format!("{name} = memref.alloc({dynamic}) : {ty}"));
        self.depth = depth;
        if role == Role::Temporary && (depth > 1 || self.chance(0.7)) {
            self.prologue.extend(self.body.drain(start..));
        }
        Memref { name, ty, shape, role, is_read: false }
    }

    /// Frees a temporary that has been read, ahead of later nests.
    pub(super) fn free_early(&mut self) {
        let has_views = self.memrefs.iter().any(|memref| memref.role == Role::View);
        let spent = self.memrefs.iter().position(|memref| memref.role == Role::Temporary && memref.is_read);
        if let Some(spent) = spent.filter(|_| !has_views) {
            let Memref { name, ty, .. } = self.memrefs.remove(spent);
            self.line(format!("memref.dealloc {name} : {ty}"));
        }
    }

    /// Gives a second name to all or part of a buffer of constant size.
    pub(super) fn view(&mut self) {
        let memrefs = self.memrefs.clone();
        let base = self.pick(&memrefs);
        if base.role == Role::View || base.ty.contains('?') || !matches!(base.shape.len(), 1 | 2) {
            return;
        }
        let (operation, shape, ty) = match self.pick(&["cast", "collapse", "subview", "subview"]) {
            "cast" => (format!("memref.cast {} : {} to", base.name, base.ty), base.shape.clone(), None),
            "collapse" if base.shape.len() == 2 => {
                let shape = vec![Size::constant(base.shape[0].least * base.shape[1].least)];
                let ty = memref_type(&shape, "");
                (format!("memref.collapse_shape {} [[0, 1]] : {} into", base.name, base.ty), shape, Some(ty))
            }
            _ => self.subview(&base),
        };
        let (name, ty) = (self.name("view"), ty.unwrap_or_else(|| unsized_type(shape.len())));
        self.line(format!("{name} = {operation} {ty}"));
        self.memrefs.push(Memref { name, ty, shape, role: Role::View, is_read: false });
    }

    fn subview(&mut self, base: &Memref) -> (String, Vec<Size>, Option<String>) {
        let (mut offsets, mut sizes, mut steps, mut strides) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut start = 0;
        for (dimension, extent) in base.shape.iter().enumerate() {
            let (offset, step) = (self.pick(&[0, 1, 2]).min(extent.least - 1), self.pick(&[1, 1, 1, 2]));
            let stride: i64 = base.shape[dimension + 1..].iter().map(|inner| inner.least).product();
            start += offset * stride;
            offsets.push(offset);
            sizes.push((extent.least - offset + step - 1) / step);
            steps.push(step);
            strides.push(step * stride);
        }
        let shape: Vec<Size> = sizes.iter().copied().map(Size::constant).collect();
        let ty = memref_type(&shape, &format!(", strided<{strides:?}, offset: {start}>"));
        (format!("memref.subview {}{offsets:?} {sizes:?} {steps:?} : {} to", base.name, base.ty), shape, Some(ty))
    }

    /// Returns at most one temporary and frees others. Gives the end of the function's signature.
    pub(super) fn epilogue(&mut self) -> String {
        let mut returned = None;
        for memref in self.memrefs.clone().into_iter().filter(|memref| memref.role == Role::Temporary) {
            if returned.is_none() && !memref.ty.contains('?') && (!memref.is_read || self.risk(0.8)) {
                returned = Some(memref);
            } else if self.chance(0.3) {
                self.line(format!("memref.dealloc {} : {}", memref.name, memref.ty));
            }
        }
        self.line(returned.as_ref().map_or("return".to_owned(), |it| format!("return {} : {}", it.name, it.ty)));
        returned.map_or_else(String::new, |memref| format!(" -> {}", memref.ty))
    }
}
