//! Gives every reduction a private scalar to accumulate in.

use fusescope_ir::{BufferId, Condition, Loop, LoopMode, Node, Reduction, VarId, accesses, allocations};
use fusescope_transform::{Rewriter, accumulator};

/// Afterwards each reduction in a kernel's `body` updates a scalar that `body` allocates.
pub fn in_scalars(rewriter: &mut Rewriter, body: &mut Vec<Node>) {
    let mut scalars = allocations(body);
    scalars.retain(|buffer| rewriter.buffer(*buffer).shape.is_empty());
    promote_all(rewriter, body, &mut scalars);
}

fn promote_all(rewriter: &mut Rewriter, block: &mut Vec<Node>, scalars: &mut Vec<BufferId>) {
    for node in std::mem::take(block) {
        let nodes = match node {
            Node::Loop(inner) => promote(rewriter, inner, scalars),
            node => vec![node],
        };
        for mut node in nodes {
            node.blocks_mut().for_each(|inner| promote_all(rewriter, inner, scalars));
            block.push(node);
        }
    }
}

/// The loop, between a load and a store of each element that it reduces into.
fn promote(rewriter: &mut Rewriter, inner: Loop, scalars: &mut Vec<BufferId>) -> Vec<Node> {
    let LoopMode::Reduction(reductions) = inner.mode.clone() else {
        return vec![Node::Loop(inner)];
    };
    let elsewhere: Vec<_> = reductions.iter().filter(|reduction| !scalars.contains(&reduction.buffer)).collect();
    // An element that the loop never updates may lie outside its buffer, or be another thread's.
    let updated = elsewhere.iter().map(|reduction| surely_updates(&inner, reduction, &mut Vec::new()));
    let Some(conditions) = updated.collect::<Option<Vec<_>>>() else {
        return vec![Node::Loop(Loop { mode: LoopMode::Sequential, ..inner })];
    };
    let (at, mut nodes) = (inner.at, vec![Node::Loop(inner)]);
    for (reduction, condition) in elsewhere.into_iter().zip(conditions) {
        let (element, is_touched) = ((reduction.buffer, &reduction.element[..]), rewriter.unproved(&condition));
        scalars.push(accumulator::promote(&mut rewriter.program, &mut nodes, element, &is_touched, at));
    }
    nodes
}

/// The condition, on what stands outside, under which the loop updates the element; if it has such a one.
fn surely_updates(inner: &Loop, reduction: &Reduction, inside: &mut Vec<VarId>) -> Option<Condition> {
    if inner.upper.any_var(&mut |var| inside.contains(&var)) {
        return None;
    }
    inside.push(inner.var);
    let updates = |node: &&Node| {
        let accesses = accesses(std::slice::from_ref(node));
        accesses.iter().any(|access| access.is_at(reduction.buffer, &reduction.element))
    };
    let ways = inner.body.iter().filter(updates).map(|node| match node {
        Node::Statement(statement) => {
            let mut accesses = statement.accesses.iter().filter(|access| access.buffer == reduction.buffer);
            accesses.all(|access| access.when.is_none()).then_some(Condition::TRUE)
        }
        Node::Loop(deeper) => surely_updates(deeper, reduction, inside),
        _ => None,
    });
    let any_way = Condition::any(ways.collect::<Option<Vec<_>>>()?);
    let has_symbols_of_its_own = inner.body.iter().any(|node| matches!(node, Node::Define(_)));
    (!has_symbols_of_its_own).then(|| Condition::less(&0.into(), &inner.upper).and(any_way))
}
