//! Copies of code bind variables and buffers of their own.

use fusescope_ir::{
    Buffer, BufferId, BufferKind, Index, LoopMode, Node, Program, VarId, VariableKind, allocations, map_indices,
    walk_mut,
};
use rustc_hash::FxHashMap;

/// A new loop variable, named after an old one.
pub fn variable_like(program: &mut Program, old: VarId) -> VarId {
    program.new_variable(program.variables[old].name.clone(), VariableKind::Loop)
}

/// A new temporary that stands in for an old buffer.
pub fn buffer_like(program: &mut Program, old: BufferId) -> BufferId {
    let buffer = &program.buffers[old];
    let replaces = buffer.replaces.or(Some(old));
    let kind = if buffer.is_allocated() { buffer.kind.clone() } else { BufferKind::Local };
    program.buffers.push(Buffer { replaces, kind, live_out: false, fixed: false, ..buffer.clone() })
}

/// What took the place of each loop variable and buffer.
#[derive(Default)]
pub struct Renewed {
    pub vars: FxHashMap<VarId, VarId>,
    pub buffers: FxHashMap<BufferId, BufferId>,
}

/// Gives each loop and each allocation of a block a new variable or buffer.
pub fn renew(program: &mut Program, block: &mut [Node]) -> Renewed {
    let mut renewed = Renewed::default();
    walk_mut(block, &mut |node| match node {
        Node::Allocate(buffer) => {
            let copy = buffer_like(program, *buffer);
            renewed.buffers.insert(std::mem::replace(buffer, copy), copy);
        }
        Node::Loop(inner) => {
            let copy = variable_like(program, inner.var);
            renewed.vars.insert(std::mem::replace(&mut inner.var, copy), copy);
            inner.nest = None;
        }
        _ => {}
    });
    if !renewed.vars.is_empty() {
        reindex(program, block, &|index| index.rename(&|var| renewed.vars.get(&var).copied().unwrap_or(var)));
    }
    redirect(block, &renewed.buffers);
    renewed
}

/// Makes the accesses of a block go to other buffers.
pub fn redirect(block: &mut [Node], buffers: &FxHashMap<BufferId, BufferId>) {
    let change = |buffer: &mut BufferId| *buffer = buffers.get(buffer).copied().unwrap_or(*buffer);
    walk_mut(block, &mut |node| match node {
        Node::Statement(statement) => statement.accesses.iter_mut().for_each(|access| change(&mut access.buffer)),
        Node::Loop(inner) => {
            if let LoopMode::Reduction(all) = &mut inner.mode {
                all.iter_mut().for_each(|reduction| change(&mut reduction.buffer));
            }
        }
        _ => {}
    });
}

/// Changes every index of a block, and the shapes of the buffers that it allocates.
pub fn reindex(program: &mut Program, block: &mut [Node], change: &impl Fn(&Index) -> Index) {
    map_indices(block, change);
    for buffer in allocations(block) {
        program.buffers[buffer].shape.iter_mut().for_each(|extent| *extent = change(extent));
    }
}
