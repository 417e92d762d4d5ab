//! Which loops run in vectors, and how wide.

use fusescope_ir::{BinaryOp, Loop, LoopMode, Node, Op, Statement, VarId, accesses, allocations, any_node, has_define};
use fusescope_transform::{Band, Rewriter};

use crate::locality::{Locality, Stride};
use crate::{Target, locality, power_of_two};

/// The most elements of an array that every thread or lane can have to itself.
const SMALL_ARRAY: i64 = 32;

/// So many chains hide the latency of a reduction whose body has at most so many instructions.
const CHAINS: i64 = 4;
const SHORT_BODY: usize = 16;

/// Orders the axes as the first result lies in memory, if each axis moves through it evenly.
pub fn follow_results(rewriter: &Rewriter, band: &mut Band) {
    let own = allocations(&band.body);
    let result = accesses(&band.body).into_iter().find(|access| access.is_write() && !own.contains(&access.buffer));
    let offset = result.and_then(|access| locality::flat_offset(rewriter, access));
    if let Some(offset) = offset.filter(|offset| band.axes.iter().all(|axis| offset.is_linear_in(axis.var))) {
        band.axes.sort_by_key(|axis| std::cmp::Reverse(offset.coefficient(axis.var).unsigned_abs()));
    }
}

pub fn put_best_axis_last(rewriter: &Rewriter, band: &mut Band) {
    let scores = band.axes.iter().map(|axis| match rewriter.most(&axis.count) {
        Some(..=1) => f64::MIN,
        _ => Locality::along(rewriter, &band.body, axis.var).score(),
    });
    if let Some((best, _)) = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) {
        band.axes[best..].rotate_left(1);
    }
}

/// For a processor: reorders each nest of parallel loops, down to the loop that runs in vectors.
pub fn put_best_loops_innermost(rewriter: &Rewriter, target: &Target, block: &mut [Node]) {
    for node in block {
        if let Some(outer) = node.as_loop().filter(|it| it.mode == LoopMode::Parallel) {
            let mut band = Band::of(rewriter, outer);
            let order = band.axes.clone();
            put_best_axis_last(rewriter, &mut band);
            if band.axes != order {
                *node = band.into_loops(&LoopMode::Parallel).remove(0);
            }
        }
        if node.as_loop().is_none_or(|inner| serial(rewriter, target, inner) == 1) {
            node.blocks_mut().for_each(|inner| put_best_loops_innermost(rewriter, target, inner));
        }
    }
}

pub fn has_large_arrays(rewriter: &Rewriter, block: &[Node]) -> bool {
    let sizes = allocations(block).into_iter().map(|buffer| rewriter.elements(buffer));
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

pub fn is_possible(rewriter: &Rewriter, block: &[Node]) -> bool {
    !has_large_arrays(rewriter, block) && !has_define(block)
}

fn is_worthwhile(rewriter: &Rewriter, block: &[Node], var: VarId) -> bool {
    let is_scalar = |node: &Node| !matches!(node, Node::If(_)) && splits_lanes(node, var);
    let locality = Locality::along(rewriter, block, var);
    locality.contiguous > 0.0 && is_possible(rewriter, block) && !any_node(block, &is_scalar)
}

/// The lanes that suit the widest element that a block touches.
pub fn widest(rewriter: &Rewriter, target: &Target, block: &[Node]) -> i64 {
    let arrays = accesses(block).into_iter().filter(|access| !access.subscripts.is_empty());
    target.lanes(arrays.map(|access| rewriter.buffer(access.buffer).element.bytes()).max().unwrap_or(4))
}

fn at_most(lanes: i64, count: Option<i64>) -> i64 {
    count.map_or(lanes, |count| power_of_two(count / 2 + 1, lanes))
}

/// For a processor: the lanes of this loop, or 1 if a loop inside is a better one to run in vectors.
pub fn serial(rewriter: &Rewriter, target: &Target, inner: &Loop) -> i64 {
    let along = Locality::along(rewriter, &inner.body, inner.var);
    let inside = Locality::inside(rewriter, &inner.body);
    let is_best = inside.contiguous == 0.0 || along.score() > inside.score();
    if !rewriter.may_spread(inner) || !is_best || !is_worthwhile(rewriter, &inner.body, inner.var) {
        return 1;
    }
    at_most(widest(rewriter, target, &inner.body), rewriter.most(&inner.upper))
}

/// For a card: the most lanes along the last axis at which its contiguous accesses are single instructions.
pub fn aligned(rewriter: &Rewriter, target: &Target, band: &Band, row_multiple: i64) -> i64 {
    let Some(axis) = band.axes.last().filter(|axis| is_worthwhile(rewriter, &band.body, axis.var)) else { return 1 };
    let own = allocations(&band.body);
    let mut moving = accesses(&band.body);
    moving.retain(|access| !own.contains(&access.buffer) && Stride::of(rewriter, access, axis.var) != Stride::Zero);
    let widest = at_most(widest(rewriter, target, &band.body), rewriter.most(&axis.count));
    let mut choices = std::iter::successors(Some(widest), |lanes| Some(lanes / 2)).take_while(|lanes| *lanes > 1);
    let fits = |lanes: &i64| {
        moving.iter().all(|access| locality::is_aligned(rewriter, access, axis.var, *lanes, row_multiple))
    };
    choices.find(fits).unwrap_or(1)
}

/// For a processor: the vectors of partial results that a reduction keeps. A maximum or minimum of floats takes several
/// instructions in a row, for which a short body would wait.
pub fn chains(rewriter: &Rewriter, inner: &Loop, lanes: i64) -> i64 {
    use BinaryOp::{MaxNumF, MaximumF, MinNumF, MinimumF};
    let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&inner.mode, &inner.body[..]) else { return 1 };
    let is_slow = totals.iter().any(|total| matches!(total.op, MaximumF | MinimumF | MaxNumF | MinNumF));
    let is_long = rewriter.most(&inner.upper).is_none_or(|count| count >= 2 * CHAINS * lanes);
    if is_slow && is_long && statement.body.len() <= SHORT_BODY { CHAINS } else { 1 }
}
