//! Puts the original back wherever planning changed nothing but the spelling.

use fusescope_ir::{LoopOrigin, Node, Program, StatementId, find, statement_ids, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::Draft;

/// Whether a node holds a loop or a buffer that fusion made.
pub(super) fn is_fused(program: &Program, node: &Node) -> bool {
    let is_new = |node: &Node| match node {
        Node::Loop(inner) => inner.origin == LoopOrigin::Fused,
        Node::Statement(one) => one.accesses.iter().any(|access| program.buffers[access.buffer].replaces.is_some()),
        _ => false,
    };
    find(std::slice::from_ref(node), &is_new).is_some()
}

pub(super) fn restore(draft: &mut Draft, original: &Program, body: &mut Vec<Node>) {
    let mut originals: FxHashMap<Vec<StatementId>, &Node> =
        original.body.iter().map(|x| (statement_ids(std::slice::from_ref(x)), x)).collect();
    originals.remove(&Vec::new());
    let mut inside = FxHashSet::default();
    for node in body.iter_mut().filter(|node| !is_fused(&draft.program, node)) {
        let Some(&before) = originals.get(&statement_ids(std::slice::from_ref(node))) else { continue };
        if std::mem::discriminant(before) == std::mem::discriminant(node) {
            node.clone_from(before);
            walk(std::slice::from_ref(before), &mut |node| {
                if let Node::Allocate(buffer) = node {
                    inside.insert(*buffer);
                }
            });
        }
    }
    for &buffer in &inside {
        draft.program.buffers[buffer].shape.clone_from(&original.buffers[buffer].shape);
    }
    // Planning may have lifted an allocation out of a branch.
    body.retain(|node| !matches!(node, Node::Allocate(buffer) if inside.contains(buffer)));
}
