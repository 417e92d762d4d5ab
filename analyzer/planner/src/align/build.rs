//! Builds the one loop of a group.

use fusescope_ir::Node;
use fusescope_transform::fuse::{Fuser, Part};

use super::group::Chosen;
use super::member::{Axis, Order};
use crate::block::Item;
use crate::draft::{Draft, Scope};

/// `items` are the group's members, in their order.
pub(super) fn fused_loop(draft: &mut Draft, mut items: Vec<Item>, group: &Chosen, scope: &Scope) -> Option<Item> {
    let (choices, axes): (Vec<_>, Vec<&Axis>) =
        group.members.iter().filter_map(|it| it.along.as_ref()).map(|(it, axis)| (Some(it.clone()), axis)).unzip();
    let (Some(summary), Some(last)) = (&group.summary, axes.last()) else { return items.pop() };
    let is_parallel = draft.is_gpu() && summary.order == Order::Parallel;
    if items.len() == 1 && last.level == 0 {
        return items.pop().map(|item| Item { is_parallel, ..item });
    }
    let is_long = |axis: &&Axis| 2.0 * scope.sizes.value(&(&axis.span.upper - &axis.span.lower)) > summary.trips;
    let lead = axes.iter().rposition(is_long).unwrap_or(axes.len() - 1);
    // A loop that comes outside may stand for inner nests.
    let heads = items.iter().filter_map(|item| Some(item.node.as_loop()?.var));
    let heads: Vec<_> = heads.chain(axes.iter().map(|axis| axis.var)).collect();
    let parts = items.into_iter().map(|item| Part { guard: item.guard, body: vec![item.node] }).collect();
    let (guard, fused) = Fuser::new(&mut draft.program, draft.solver, lead).fuse(parts, &[choices], &scope.context)?;
    draft.merge(fused.var, &heads);
    Some(Item { is_parallel, ..Item::new(guard, Node::Loop(fused)) })
}
