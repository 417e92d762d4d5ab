//! Gives every loop that may move a unit step, and removes loops of one iteration or none.

use fusescope_ir::{Loop, Node};
use fusescope_transform::normalize::{self, count_from_zero};

use super::draft::{Draft, Standing};
use super::{Choice, tree};

pub(super) fn normalize(draft: &mut Draft, body: Vec<Node>) -> Vec<Node> {
    // A pin's depth counts the loops as the user sees them, unless it is known how many of those go.
    let keep_all = draft.decisions.iter().any(|(decision, standing)| {
        matches!(decision.choice, Choice::Pin { depth: Some(_) })
            && matches!(standing, Standing::Open | Standing::Applied { single_loops: None })
    });
    for (_, standing) in draft.decisions.iter_mut().filter(|_| keep_all) {
        if let Standing::Applied { single_loops } = standing {
            *single_loops = None;
        }
    }
    normalized(draft, body, keep_all)
}

fn normalized(draft: &mut Draft, block: Vec<Node>, keep_all: bool) -> Vec<Node> {
    let has_decisions = draft.settings.only_pinned || !draft.settings.decisions.is_empty();
    let mut done = Vec::with_capacity(block.len());
    for mut node in block {
        if tree::is_frozen(&node) {
            done.push(node);
            continue;
        }
        let is_free = tree::anchor(&node).is_none();
        if let Node::Loop(inner) = &mut node
            && is_free
            && hides_its_pace(inner)
        {
            count_from_zero(&mut draft.program, inner);
        }
        let had_body = !node.blocks()[0].is_empty();
        for inside in node.blocks_mut() {
            *inside = normalized(draft, std::mem::take(inside), keep_all);
        }
        let never_runs = |inner: &Loop| {
            had_body && (inner.body.is_empty() || inner.trip_count().as_constant().is_some_and(|trips| trips <= 0))
        };
        match node {
            Node::Loop(inner) if is_free && !has_decisions && never_runs(&inner) => {}
            Node::Loop(inner) if is_free && !keep_all && is_removable(&inner) => done.extend(dissolve(draft, inner)),
            node => done.push(node),
        }
    }
    done
}

/// Whether a loop is strided, or runs over the points of a tile. A start that is a choice would get into every
/// subscript, so such a loop stays as it is.
fn hides_its_pace(inner: &Loop) -> bool {
    let starts_a_tile = inner.lower.terms().iter().any(|term| term.1.unsigned_abs() > 1);
    (inner.step > 1 || starts_a_tile) && inner.lower.is_linear()
}

/// A nest stays one loop.
fn is_removable(inner: &Loop) -> bool {
    inner.trip_count().as_constant() == Some(1) && (inner.nest.is_none() || matches!(inner.body[..], [Node::Loop(_)]))
}

fn dissolve(draft: &mut Draft, mut outer: Loop) -> Vec<Node> {
    if let [Node::Loop(inner)] = &mut outer.body[..]
        && outer.nest.is_some()
    {
        inner.nest = outer.nest;
        draft.inherit(inner.var, outer.var);
    }
    normalize::dissolve(&mut draft.program, outer)
}
