//! Shrinks each temporary to what is live: a scalar, a row, a tile or a rolling window.

mod layout;

use std::collections::BTreeMap;

use fusescope_dependence::cover::{Use, is_covered};
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferId, Condition, LoopOrigin, Node, Subscript, VarId, for_each_buffer, walk_mut};
use fusescope_transform::copy::buffer_like;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::Draft;
use super::tree;
use layout::Dimension;

/// Where a temporary goes.
struct Home {
    /// The loop whose iterations each get their own copy; `None` if the allocation stays where it is.
    inside: Option<VarId>,
    dimensions: Vec<Dimension>,
}

/// Shrinks the temporaries whose every use lies in one outermost loop that `may_change`.
pub(super) fn shrink(draft: &mut Draft, body: &mut Vec<Node>, may_change: &impl Fn(VarId) -> bool) {
    let stmts = PolyStatement::within(&draft.program, body);
    let mut uses: BTreeMap<BufferId, Vec<Use>> = BTreeMap::new();
    for stmt in &stmts {
        for relation in stmt.accesses.iter().filter(|relation| draft.program.buffers[relation.buffer].is_temporary()) {
            uses.entry(relation.buffer).or_default().push((stmt, relation));
        }
    }
    let is_held = |stmt: &PolyStatement| stmt.loops.first().is_some_and(|it| it.origin == LoopOrigin::Held);
    let frozen: Vec<VarId> =
        stmts.iter().filter(|stmt| !stmt.varying.is_empty() || is_held(stmt)).map(|stmt| stmt.vars[0]).collect();
    let is_open = |uses: &[Use]| {
        let is_plain = |(stmt, relation): &Use| stmt.call.is_none() && relation.element.iter().all(Option::is_some);
        uses[0].0.vars.first().is_some_and(|var| may_change(*var) && !frozen.contains(var))
            && uses.iter().all(|one| one.0.statement().is_some() && is_plain(one))
    };
    let homes = uses.iter().filter(|(_, uses)| is_open(uses));
    let homes: Vec<(BufferId, Home)> = homes.filter_map(|(&buffer, uses)| Some((buffer, home(draft, uses)?))).collect();

    let mut moved = FxHashMap::default();
    let mut arrivals: FxHashMap<VarId, Vec<BufferId>> = FxHashMap::default();
    for (buffer, home) in homes {
        let new = buffer_like(&mut draft.program, buffer);
        let old_shape = std::mem::take(&mut draft.program.buffers[new].shape);
        let extents = home.dimensions.iter().zip(old_shape);
        draft.program.buffers[new].shape = extents.filter_map(|(dimension, old)| dimension.extent(old)).collect();
        if let Some(var) = home.inside {
            arrivals.entry(var).or_default().push(new);
        }
        moved.insert(buffer, (new, home));
    }
    if !moved.is_empty() {
        rewrite(body, &moved, arrivals);
    }
}

fn home(draft: &Draft, uses: &[Use]) -> Option<Home> {
    let (first, relation) = uses[0];
    let shared_with = |stmt: &PolyStatement| first.vars.iter().zip(&stmt.vars).take_while(|(a, b)| a == b).count();
    let shared = uses.iter().map(|(stmt, _)| shared_with(stmt)).min().filter(|&shared| shared > 0)?;
    let (writes, reads): (Vec<Use>, Vec<Use>) = uses.iter().partition(|(_, relation)| relation.is_write());
    // What is covered within an iteration of some loops is covered within one of fewer loops.
    let mut depth = shared;
    for &read in &reads {
        let is_covered = |&depth: &usize| is_covered(read, &writes, depth, &Condition::TRUE, draft.solver);
        depth = (relation.scope..=depth).rev().find(is_covered)?;
    }
    let shape = &draft.program.buffers[relation.buffer].shape;
    let dimensions = layout::dimensions(uses, shape, depth, shared, draft.solver);
    let is_smaller = dimensions.iter().any(|dimension| *dimension != Dimension::Whole);
    let inside = (depth > relation.scope).then(|| first.vars[depth - 1]);
    (is_smaller || inside.is_some()).then_some(Home { inside, dimensions })
}

fn rewrite(
    body: &mut Vec<Node>,
    moved: &FxHashMap<BufferId, (BufferId, Home)>,
    mut arrivals: FxHashMap<VarId, Vec<BufferId>>,
) {
    let leaves = |buffer: &BufferId| moved.get(buffer).is_some_and(|(_, home)| home.inside.is_some());
    tree::retain(body, &|node| !matches!(node, Node::Allocate(buffer) if leaves(buffer)));
    walk_mut(body, &mut |node| match node {
        Node::Allocate(buffer) => *buffer = moved.get(buffer).map_or(*buffer, |entry| entry.0),
        Node::Loop(inner) => {
            if let Some(buffers) = arrivals.remove(&inner.var) {
                allocate_before_use(&mut inner.body, buffers, moved);
            }
        }
        Node::Statement(statement) => {
            for access in &mut statement.accesses {
                let Some((new, home)) = moved.get(&access.buffer) else { continue };
                let subscripts = access.subscripts.iter().filter_map(Subscript::as_affine).zip(&home.dimensions);
                access.subscripts =
                    subscripts.filter_map(|(old, to)| to.subscript(old)).map(Subscript::Affine).collect();
                access.buffer = *new;
            }
        }
        _ => {}
    });
}

fn allocate_before_use(block: &mut Vec<Node>, buffers: Vec<BufferId>, moved: &FxHashMap<BufferId, (BufferId, Home)>) {
    let mut waiting: FxHashSet<BufferId> = buffers.into_iter().collect();
    for node in std::mem::take(block) {
        for_each_buffer(std::slice::from_ref(&node), &mut |old, _| {
            block.extend(moved.get(&old).and_then(|(new, _)| waiting.take(new)).map(Node::Allocate));
        });
        block.push(node);
    }
}
