//! Gives every loop that may move a unit step, and removes loops of one iteration.

use super::draft::Draft;
use super::{Choice, tree};
use crate::ir::{Index, Loop, Node};

pub(super) fn normalize(draft: &mut Draft, block: Vec<Node>) -> Vec<Node> {
    // A pin's depth counts the loops as the user sees them.
    let counts_loops = |choice| matches!(choice, Choice::Pin { depth: Some(_) });
    let keep_all = draft.settings.decisions.iter().any(|decision| counts_loops(decision.choice));
    let mut done = Vec::with_capacity(block.len());
    for mut node in block {
        if tree::is_frozen(&node) {
            done.push(node);
            continue;
        }
        let is_free = tree::anchor(&node).is_none();
        if let Node::Loop(inner) = &mut node
            && is_free
        {
            unit_step(inner);
        }
        for inside in node.blocks_mut() {
            *inside = normalize(draft, std::mem::take(inside));
        }
        match node {
            Node::Loop(inner) if is_free && !keep_all && is_removable(&inner) => done.extend(dissolve(draft, inner)),
            node => done.push(node),
        }
    }
    done
}

fn unit_step(inner: &mut Loop) {
    if inner.step > 1 {
        let value = Index::from(inner.var) * inner.step + &inner.lower;
        tree::replace(&mut inner.body, inner.var, &value);
        (inner.lower, inner.upper, inner.step) = (0.into(), inner.trip_count(), 1);
    }
}

/// A nest stays one loop.
fn is_removable(inner: &Loop) -> bool {
    inner.trip_count().as_constant() == Some(1) && (inner.nest.is_none() || matches!(inner.body[..], [Node::Loop(_)]))
}

fn dissolve(draft: &mut Draft, mut outer: Loop) -> Vec<Node> {
    tree::replace(&mut outer.body, outer.var, &outer.lower);
    if let [Node::Loop(inner)] = &mut outer.body[..]
        && outer.nest.is_some()
    {
        inner.nest = outer.nest;
        draft.inherit(inner.var, outer.var);
    }
    outer.body
}
