//! Keeps an element that a loop updates again and again in a scalar.
//!
//! This adds statements, which the checker cannot follow. It comes after the check, and moves no value.

use fusescope_ir::source::Location;
use fusescope_ir::{Buffer, BufferId, BufferKind, Condition, Index, Loop, LoopMode, Node, Program, guarded, walk_mut};

use crate::write;

/// Puts a load of the element before `block` and a store after it, both where `is_touched`, and gives the scalar.
/// Nothing in the block may reach the element by other subscripts.
pub fn promote(
    program: &mut Program,
    block: &mut Vec<Node>,
    element: (BufferId, &[Index]),
    is_touched: &Condition,
    at: Location,
) -> BufferId {
    let (name, ty) = (format!("{}_total", program.buffers[element.0].name), program.buffers[element.0].element);
    let scalar = program.buffers.push(Buffer::new(name, ty, Vec::new(), BufferKind::Local, at));
    redirect(block, element, scalar);
    let copy = |from, to| guarded(is_touched.clone(), vec![write::statement(ty, at, |it| it.copy(from, to))]);
    block.splice(0..0, std::iter::once(Node::Allocate(scalar)).chain(copy(element, (scalar, &[]))));
    block.extend(copy((scalar, &[]), element));
    scalar
}

/// Makes a block update `scalar` where it updated an element.
pub fn redirect(block: &mut [Node], (buffer, element): (BufferId, &[Index]), scalar: BufferId) {
    walk_mut(block, &mut |node| match node {
        Node::Statement(statement) => {
            let accesses = statement.accesses.iter_mut();
            for access in accesses.filter(|access| access.is_at(buffer, element)) {
                (access.buffer, access.subscripts) = (scalar, Vec::new());
            }
        }
        Node::Loop(Loop { mode: LoopMode::Reduction(all), .. }) => {
            for other in all.iter_mut().filter(|it| it.buffer == buffer && it.element == element) {
                (other.buffer, other.element) = (scalar, Vec::new());
            }
        }
        _ => {}
    });
}
