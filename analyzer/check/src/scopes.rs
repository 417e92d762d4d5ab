//! Each variable and each allocated buffer is bound once, and used only where it is bound.

use fusescope_ir::{BufferId, Index, Node, Program, VarId, VariableKind, walk};
use rustc_hash::FxHashSet;

use crate::{Fault, require};

pub fn check(candidate: &Program, original: &Program) -> Result<(), Fault> {
    let mut allocated = FxHashSet::default();
    walk(&original.body, &mut |node| {
        if let Node::Allocate(buffer) = node {
            allocated.insert(Name::Buffer(*buffer));
        }
    });
    allocated.extend(candidate.buffers.iter().skip(original.buffers.len()).map(|(buffer, _)| Name::Buffer(buffer)));
    Scopes { program: candidate, allocated, open: FxHashSet::default(), seen: FxHashSet::default() }
        .block(&candidate.body)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Var(VarId),
    Buffer(BufferId),
}

struct Scopes<'a> {
    program: &'a Program,
    allocated: FxHashSet<Name>,
    open: FxHashSet<Name>,
    seen: FxHashSet<Name>,
}

impl Scopes<'_> {
    fn is_bound(&self, index: &Index) -> bool {
        let needs_binding =
            |var| matches!(self.program.variables[var].kind, VariableKind::Loop | VariableKind::Defined);
        !index.is_overflowed() && !index.any_var(&mut |var| needs_binding(var) && !self.open.contains(&Name::Var(var)))
    }

    fn exists(&self, buffer: &BufferId) -> bool {
        self.open.contains(&Name::Buffer(*buffer)) || !self.allocated.contains(&Name::Buffer(*buffer))
    }

    fn bind(&mut self, name: Name) -> bool {
        self.open.insert(name);
        self.seen.insert(name)
    }

    fn block(&mut self, block: &[Node]) -> Result<(), Fault> {
        let mut bound_here = Vec::new();
        for node in block {
            let mut is_sound = true;
            match node {
                Node::Loop(inner) => {
                    is_sound = self.is_bound(&inner.lower) && self.is_bound(&inner.upper);
                    is_sound &= inner.step >= 1 && self.bind(Name::Var(inner.var));
                }
                Node::If(branch) => {
                    branch.condition.for_each_index(&mut |index| is_sound &= self.is_bound(index));
                }
                Node::Statement(statement) => {
                    statement.for_each_index(&mut |index| is_sound &= self.is_bound(index));
                    is_sound &= statement.accesses.iter().all(|access| self.exists(&access.buffer));
                }
                Node::Allocate(id) => {
                    let buffer = &self.program.buffers[*id];
                    is_sound = buffer.shape.iter().all(|extent| self.is_bound(extent)) && self.bind(Name::Buffer(*id));
                    bound_here.push(Name::Buffer(*id));
                }
                Node::Define(define) => {
                    is_sound = self.exists(&define.from) && self.bind(Name::Var(define.symbol));
                    bound_here.push(Name::Var(define.symbol));
                }
                Node::Opaque(opaque) => {
                    is_sound = opaque.reads.iter().chain(&opaque.writes).all(|buffer| self.exists(buffer));
                }
                Node::Call(_) => {}
            }
            let line = if let Node::Allocate(id) = node { self.program.buffers[*id].at.line } else { node.at().line };
            require(is_sound, Fault::OutOfScope(line))?;
            match node {
                // A callee may define what its caller goes on to use.
                Node::Call(call) => walk(&call.body, &mut |node| match node {
                    Node::Allocate(buffer) => _ = self.open.insert(Name::Buffer(*buffer)),
                    Node::Define(define) => _ = self.open.insert(Name::Var(define.symbol)),
                    _ => {}
                }),
                _ => node.blocks().into_iter().try_for_each(|inner| self.block(inner))?,
            }
            if let Node::Loop(inner) = node {
                self.open.remove(&Name::Var(inner.var));
            }
        }
        bound_here.iter().for_each(|name| _ = self.open.remove(name));
        Ok(())
    }
}
