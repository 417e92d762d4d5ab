//! Which loops run in vectors, and how wide.

use fusescope_ir::{BinaryOp, Loop, Node, Op, Statement, VarId};

use super::power_of_two;
use crate::rewrite::Draft;
use crate::rewrite::band::Band;
use crate::rewrite::touch::{self, Locality, Stride, any_node};
use crate::target::Target;

/// The most elements of an array that every thread or lane can have to itself.
const SMALL_ARRAY: i64 = 32;

pub fn put_best_axis_last(draft: &Draft, band: &mut Band) {
    let scores = band.axes.iter().map(|axis| match draft.most(&axis.count) {
        Some(..=1) => f64::MIN,
        _ => Locality::along(draft, &band.body, axis.var).score(),
    });
    if let Some((best, _)) = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) {
        band.axes[best..].rotate_left(1);
    }
}

pub fn has_large_arrays(draft: &Draft, block: &[Node]) -> bool {
    let sizes = touch::allocations(block).into_iter().map(|buffer| draft.elements(buffer));
    sizes.into_iter().any(|elements| elements.is_none_or(|elements| elements > SMALL_ARRAY))
}

/// Whether a statement has a form for vectors. One that has not runs lane by lane.
pub fn has_vector_form(statement: &Statement) -> bool {
    let is_power = |op| matches!(op, Op::Binary(BinaryOp::IPowI, ..));
    statement.accesses.iter().all(|access| access.is_exact()) && !statement.body.iter().any(|it| is_power(it.op))
}

/// Whether a node, or a part of it, runs lane by lane when `var` runs in vectors.
pub fn splits_lanes(node: &Node, var: VarId) -> bool {
    match node {
        Node::Statement(statement) => !has_vector_form(statement),
        Node::Loop(inner) => inner.upper.uses(var),
        Node::If(branch) => branch.condition.uses(var),
        _ => false,
    }
}

pub fn is_possible(draft: &Draft, block: &[Node]) -> bool {
    !has_large_arrays(draft, block) && !any_node(block, &|node| matches!(node, Node::Define(_)))
}

fn is_worthwhile(draft: &Draft, block: &[Node], var: VarId) -> bool {
    let is_scalar = |node: &Node| !matches!(node, Node::If(_)) && splits_lanes(node, var);
    let locality = Locality::along(draft, block, var);
    locality.contiguous > 0.0 && is_possible(draft, block) && !any_node(block, &is_scalar)
}

/// The lanes that suit the widest element that a block touches.
pub fn widest(draft: &Draft, target: &Target, block: &[Node]) -> i64 {
    let arrays = touch::accesses(block).into_iter().filter(|access| !access.subscripts.is_empty());
    target.lanes(arrays.map(|access| draft.buffer(access.buffer).element.bytes()).max().unwrap_or(4))
}

fn at_most(lanes: i64, count: Option<i64>) -> i64 {
    count.map_or(lanes, |count| power_of_two(count / 2 + 1, lanes))
}

/// For a processor: the lanes of this loop, or 1 if a loop inside is a better one to run in vectors.
pub fn serial(draft: &Draft, target: &Target, inner: &Loop) -> i64 {
    let along = Locality::along(draft, &inner.body, inner.var);
    let inside = Locality::inside(draft, &inner.body);
    let is_best = inside.contiguous == 0.0 || along.score() > inside.score();
    if !draft.may_spread(inner) || !is_best || !is_worthwhile(draft, &inner.body, inner.var) {
        return 1;
    }
    at_most(widest(draft, target, &inner.body), draft.most(&inner.upper))
}

/// For a card: the most lanes along the last axis at which its contiguous accesses are single instructions.
pub fn aligned(draft: &Draft, target: &Target, band: &Band) -> i64 {
    let Some(axis) = band.axes.last().filter(|axis| is_worthwhile(draft, &band.body, axis.var)) else { return 1 };
    let own = touch::allocations(&band.body);
    let mut moving = touch::accesses(&band.body);
    moving.retain(|access| !own.contains(&access.buffer) && Stride::of(draft, access, axis.var) != Stride::Zero);
    let widest = at_most(widest(draft, target, &band.body), draft.most(&axis.count));
    let mut choices = std::iter::successors(Some(widest), |lanes| Some(lanes / 2)).take_while(|lanes| *lanes > 1);
    let fits = |lanes: &i64| moving.iter().all(|access| touch::is_aligned(draft, access, axis.var, *lanes));
    choices.find(fits).unwrap_or(1)
}
