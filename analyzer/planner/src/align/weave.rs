//! Builds the one loop of a group.

use fusescope_ir::{Condition, Index, Loop, LoopOrigin, Node, guarded, replace};

use super::group::Chosen;
use super::layout::Placement;
use super::member::{Axis, Order};
use crate::block::Item;
use crate::draft::{Draft, Scope};
use crate::tree;

pub(super) fn weave(draft: &mut Draft, mut items: Vec<Item>, group: &Chosen, scope: &Scope) -> Option<Item> {
    let along: Vec<&(Placement, Axis)> = group.members.iter().filter_map(|member| member.along.as_ref()).collect();
    let is_parallel = draft.is_gpu() && group.summary.as_ref().is_some_and(|summary| summary.order == Order::Parallel);
    let (Some(summary), Some((last, last_axis))) = (&group.summary, along.last()) else { return items.pop() };
    if items.len() == 1 && last_axis.level == 0 {
        return items.pop().map(|item| Item { is_parallel, ..item });
    }
    let is_common = |part: &&Condition| items.iter().all(|item| item.guard.conjuncts().contains(part));
    let common = Condition::all(items[0].guard.conjuncts().iter().filter(is_common).cloned());
    let context = scope.context.clone().and(common.clone());

    // The fused loop counts as its host did, or else as its last long nest, whose subscripts then stay as written.
    let is_long = |axis: &Axis| 2.0 * scope.sizes.value(&(&axis.upper - &axis.lower)) > summary.trips;
    let host = along.iter().find(|(_, axis)| axis.is_host);
    let last = host.or_else(|| along.iter().rfind(|(_, axis)| is_long(axis))).map_or(last, |member| &member.0);
    let start = if last.strip == 1 { last.offset.clone() } else { 0.into() };
    let bound = |index: &Index| draft.solver.simplify(&(index - &start), &context);
    let (lower, upper) = (bound(&summary.lower), bound(&summary.upper));
    let at = items.last()?.node.at();
    let var = if host.is_some() { last.var } else { draft.variable_like(last.var) };
    let mut fused = Loop::new(var, lower, upper, Vec::new(), at, LoopOrigin::Fused);
    let inside = context.and(fused.domain());
    for (item, (placement, axis)) in items.into_iter().zip(along) {
        let Node::Loop(nest) = item.node else { continue };
        let nests = draft.nests.remove(&nest.var).unwrap_or_default();
        draft.nests.entry(fused.var).or_default().extend(nests);
        let own = item.guard.conjuncts().iter().filter(|part| !common.conjuncts().contains(part)).cloned();
        let placement =
            Placement { offset: placement.offset.plus_scaled(&start, -placement.strip), ..placement.clone() };
        let (from, to) = placement.unstripped_bounds(axis);
        let range =
            Condition::within(&fused.var.into(), &from.floor_div(placement.strip), &to.ceil_div(placement.strip));
        let guard = Condition::all(own).and(needed(draft, range, &fused, &inside));
        let body = place(draft, nest, &placement, axis, &fused, &inside.clone().and(guard.clone()));
        append(&mut fused.body, guard, body);
    }
    Some(Item { is_parallel, ..Item::new(common, Node::Loop(fused)) })
}

/// The parts of a nest's range that the fused loop's own bounds do not already say.
fn needed(draft: &Draft, range: Condition, fused: &Loop, inside: &Condition) -> Condition {
    let is_constant = |index: &Index| index.as_constant().is_some();
    if is_constant(&fused.lower) && is_constant(&fused.upper) {
        let domain = fused.domain();
        return Condition::all(range.conjuncts().iter().filter(|part| !domain.conjuncts().contains(part)).cloned());
    }
    draft.solver.gist(&range, inside).unwrap_or(range)
}

/// Adds a nest's share of an iteration, under the guard of the nest before it if that is the same.
fn append(block: &mut Vec<Node>, guard: Condition, body: Vec<Node>) {
    match block.last_mut() {
        Some(Node::If(last)) if last.condition == guard && last.otherwise.is_empty() => last.then.extend(body),
        _ => block.extend(guarded(guard, body)),
    }
}

/// What a nest does in one iteration of the fused loop.
fn place(
    draft: &mut Draft,
    nest: Loop,
    placement: &Placement,
    axis: &Axis,
    fused: &Loop,
    known: &Condition,
) -> Vec<Node> {
    let (mut headers, mut body) = tree::unwrap_band(nest, axis.level + 1);
    let is_box = headers.last().is_some_and(|own| own.lower == axis.lower && own.upper == axis.upper);
    if !is_box {
        body = rebound(draft, &mut headers, body, axis, known);
    }
    let own = headers.pop();
    let mut unstripped = Index::from(fused.var) * placement.strip;
    if let Some(own) = own.filter(|_| placement.strip > 1) {
        // The strip's loop takes the place of the loop that was cut, so strides stay as they were, unless the
        // bounds of the other loops now depend on it.
        let (from, to) = placement.unstripped_bounds(axis);
        let lower = Index::max_of([0.into(), from - &unstripped]);
        let upper = Index::min_of([placement.strip.into(), to - &unstripped]);
        let var = draft.variable_like(own.var);
        let position = if is_box { headers.len() } else { 0 };
        headers.insert(position, Loop::new(var, lower, upper, Vec::new(), own.at, LoopOrigin::Fused));
        unstripped = unstripped + var;
    }
    let mut block = tree::wrap_band(headers, body);
    replace(&mut block, placement.var, &((unstripped - &placement.offset) * placement.sign));
    if placement.strip > 1 || !is_box {
        tree::simplify(&mut block, known, draft.solver);
    }
    block
}

/// New bounds for the loops that the last of `headers` is brought out past, where its own bounds depended on them.
fn rebound(draft: &Draft, headers: &mut [Loop], body: Vec<Node>, axis: &Axis, known: &Condition) -> Vec<Node> {
    let domain = Condition::all(headers.iter().map(Loop::domain));
    let vars: Vec<_> = headers[..axis.level].iter().map(|header| header.var).collect();
    for (level, header) in headers[..axis.level].iter_mut().enumerate() {
        if let Ok(Some(bounds)) = draft.solver.bounds(&domain, header.var, &vars[level + 1..], known) {
            (header.lower, header.upper) = bounds;
        }
    }
    // Whatever the new bounds already say is simplified away.
    guarded(domain, body)
}
