//! Gives every reduction a private scalar to accumulate in.

use fusescope_ir::{BufferId, Condition, Loop, LoopMode, Node, Reduction, VarId, walk_mut};

use super::touch::{self, is_element};
use super::{Draft, write};

/// Afterwards each reduction in a kernel's `body` updates a scalar that `body` allocates.
pub fn in_scalars(draft: &mut Draft, body: &mut Vec<Node>) {
    let mut scalars = touch::allocations(body);
    scalars.retain(|buffer| draft.buffer(*buffer).shape.is_empty());
    promote_all(draft, body, &mut scalars);
}

fn promote_all(draft: &mut Draft, block: &mut Vec<Node>, scalars: &mut Vec<BufferId>) {
    for node in std::mem::take(block) {
        let nodes = match node {
            Node::Loop(inner) => promote(draft, inner, scalars),
            node => vec![node],
        };
        for mut node in nodes {
            node.blocks_mut().for_each(|inner| promote_all(draft, inner, scalars));
            block.push(node);
        }
    }
}

/// The loop, between a load and a store of each element that it reduces into.
fn promote(draft: &mut Draft, inner: Loop, scalars: &mut Vec<BufferId>) -> Vec<Node> {
    let LoopMode::Reduction(reductions) = inner.mode.clone() else {
        return vec![Node::Loop(inner)];
    };
    let elsewhere: Vec<_> = reductions.iter().filter(|reduction| !scalars.contains(&reduction.buffer)).collect();
    // An element that the loop never updates may lie outside its buffer, or be another thread's.
    let updated = elsewhere.iter().map(|reduction| surely_updates(&inner, reduction, &mut Vec::new()));
    let Some(conditions) = updated.collect::<Option<Vec<_>>>() else {
        return vec![Node::Loop(Loop { mode: LoopMode::Sequential, ..inner })];
    };
    let at = inner.at;
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let mut nodes = vec![Node::Loop(inner)];
    for (reduction, condition) in elsewhere.into_iter().zip(conditions) {
        let (name, ty) = (draft.buffer(reduction.buffer).name.clone(), draft.buffer(reduction.buffer).element);
        let scalar = draft.temporary(&format!("{name}_total"), ty, Vec::new(), at);
        scalars.push(scalar);
        redirect(&mut nodes, reduction, scalar);
        let (memory, register) = ((reduction.buffer, &reduction.element[..]), (scalar, &[][..]));
        before.push(Node::Allocate(scalar));
        before.extend(draft.guarded(&condition, vec![write::statement(ty, at, |it| it.copy(memory, register))], at));
        after.extend(draft.guarded(&condition, vec![write::statement(ty, at, |it| it.copy(register, memory))], at));
    }
    before.into_iter().chain(nodes).chain(after).collect()
}

/// The condition, on what stands outside, under which the loop updates the element; if it has such a one.
fn surely_updates(inner: &Loop, reduction: &Reduction, inside: &mut Vec<VarId>) -> Option<Condition> {
    if inner.upper.any_var(&mut |var| inside.contains(&var)) {
        return None;
    }
    inside.push(inner.var);
    let updates = |node: &&Node| {
        let accesses = touch::accesses(std::slice::from_ref(node));
        accesses.iter().any(|access| is_element(access, reduction.buffer, &reduction.element))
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

/// Makes a block update `scalar` where it updated the reduction's element.
pub fn redirect(block: &mut [Node], reduction: &Reduction, scalar: BufferId) {
    walk_mut(block, &mut |node| match node {
        Node::Statement(statement) => {
            let accesses = statement.accesses.iter_mut();
            for access in accesses.filter(|access| is_element(access, reduction.buffer, &reduction.element)) {
                (access.buffer, access.subscripts) = (scalar, Vec::new());
            }
        }
        Node::Loop(Loop { mode: LoopMode::Reduction(all), .. }) => {
            for other in all.iter_mut().filter(|it| it.buffer == reduction.buffer && it.element == reduction.element) {
                (other.buffer, other.element) = (scalar, Vec::new());
            }
        }
        _ => {}
    });
}
