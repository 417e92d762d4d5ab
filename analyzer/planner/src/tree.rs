//! Small edits of and questions about loop trees.

use fusescope_ir::{Loop, LoopOrigin, Node, find};

/// The first call, opaque operation, definition or held loop in `node`. The loops around one keep their iterations.
pub(super) fn anchor(node: &Node) -> Option<&Node> {
    find(std::slice::from_ref(node), &|node| {
        matches!(
            node,
            Node::Call(_) | Node::Opaque(_) | Node::Define(_) | Node::Loop(Loop { origin: LoopOrigin::Held, .. })
        )
    })
}

/// Whether nothing inside `node` may change: it is a call or is held, or its bounds change with the data as it runs.
pub(super) fn is_frozen(node: &Node) -> bool {
    match node {
        Node::Loop(inner) => {
            inner.origin == LoopOrigin::Held || find(&inner.body, &|node| matches!(node, Node::Define(_))).is_some()
        }
        _ => matches!(node, Node::Call(_)),
    }
}

/// The loops from `outer` inwards, as long as each has a unit step and is the whole body of the one before.
pub(super) fn band(outer: &Loop) -> Vec<&Loop> {
    let only_loop = |outer: &&'_ Loop| -> bool { matches!(outer.body[..], [Node::Loop(Loop { step: 1, .. })]) };
    let mut loops = vec![outer];
    while let Some(inner) = loops.last().copied().filter(only_loop).and_then(|last| last.body[0].as_loop()) {
        loops.push(inner);
    }
    loops
}

/// Takes the first `count` loops of a band apart: the loops without bodies, and the innermost body.
pub(super) fn unwrap_band(outer: Loop, count: usize) -> (Vec<Loop>, Vec<Node>) {
    let mut headers = Vec::with_capacity(count);
    let mut body = vec![Node::Loop(outer)];
    while headers.len() < count
        && let Some(Node::Loop(mut inner)) = body.pop()
    {
        body = std::mem::take(&mut inner.body);
        headers.push(inner);
    }
    (headers, body)
}

pub(super) fn wrap_band(headers: Vec<Loop>, body: Vec<Node>) -> Vec<Node> {
    headers.into_iter().rev().fold(body, |body, header| vec![Node::Loop(Loop { body, ..header })])
}

/// Removes the nodes that fail a test, and the loops and branches that this leaves empty. Calls and the loops
/// around definitions stay whole.
pub(super) fn retain(block: &mut Vec<Node>, keep: &impl Fn(&Node) -> bool) {
    block.retain_mut(|node| {
        if is_frozen(node) {
            return true;
        }
        let is_empty = |node: &Node| node.blocks().iter().all(|inner| inner.is_empty());
        let was_empty = is_empty(node);
        node.blocks_mut().for_each(|inner| retain(inner, keep));
        keep(node) && was_empty == is_empty(node)
    });
}
