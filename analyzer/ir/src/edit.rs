//! Edits of blocks that every stage needs.

use crate::{Branch, Condition, Index, LoopMode, Node, VarId, walk_mut};

/// Changes every index of a block, apart from the shapes of the buffers that it allocates.
pub fn map_indices(block: &mut [Node], change: &impl Fn(&Index) -> Index) {
    walk_mut(block, &mut |node| match node {
        Node::Loop(inner) => {
            (inner.lower, inner.upper) = (change(&inner.lower), change(&inner.upper));
            if let LoopMode::Reduction(reductions) = &mut inner.mode {
                reductions.iter_mut().flat_map(|it| &mut it.element).for_each(|index| *index = change(index));
            }
        }
        Node::If(branch) => branch.condition = branch.condition.map_indices(change),
        Node::Statement(statement) => statement.map_indices(change),
        Node::Define(define) => define.instance.iter_mut().for_each(|index| *index = change(index)),
        Node::Allocate(_) | Node::Call(_) | Node::Opaque(_) => {}
    });
}

/// Replaces one variable all through a block.
pub fn replace(block: &mut [Node], var: VarId, value: &Index) {
    map_indices(block, &|index| index.replace(var, value));
}

/// Replaces several variables at once.
pub fn substitute(block: &mut [Node], values: &[(VarId, Index)]) {
    map_indices(block, &|index| index.substitute(&|var| Some(values.iter().find(|it| it.0 == var)?.1.clone())));
}

/// A block that runs only where a condition holds.
pub fn guarded(condition: Condition, block: Vec<Node>) -> Vec<Node> {
    if condition.is_true() || block.is_empty() {
        return block;
    }
    let at = block.last().map(Node::at).unwrap_or_default();
    vec![Node::If(Branch { condition, then: block, otherwise: Vec::new(), at })]
}
