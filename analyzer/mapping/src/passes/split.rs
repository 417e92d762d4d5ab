//! Splits a long reduction with few results in two: many partial results, then their totals.

use fusescope_ir::{BufferId, Index, LoopMode, Node, Reduction, allocations};
use fusescope_transform::{Axis, Band, Rewriter, accumulator, write};

use crate::Footprint;
use crate::contraction::Around;

pub struct Split {
    /// The buffers that pass from the first band to the second.
    pub partials: Vec<BufferId>,
    pub first: Band,
    pub second: Band,
}

/// Gives each partial result about `chunk` iterations of the band's one reduction, if that has several such chunks.
pub fn reduction(rewriter: &mut Rewriter, band: &Band, chunk: i64) -> Option<Split> {
    let Around { before, reduction, after } = Around::of(rewriter, &band.body)?;
    let LoopMode::Reduction(reductions) = &reduction.mode else { return None };
    let mut inner = Band::of(rewriter, reduction);
    let is_short = inner.points(rewriter).is_some_and(|points| points < 4 * chunk);
    let has_own_count = inner.axes.iter().any(|own| band.axes.iter().any(|axis| own.count.uses(axis.var)));
    if is_short || has_own_count || !can_run_first(rewriter, band, before, &inner, reductions) {
        return None;
    }
    let chunks = cut_chunks(rewriter, &mut inner, chunk);
    let axes: Vec<Axis> = chunks.iter().chain(&band.axes).cloned().collect();
    let element: Vec<Index> = axes.iter().map(Axis::index).collect();
    let at = reduction.at;
    let mut first = inner.into_loops(&reduction.mode);
    let (mut partials, mut combine) = (Vec::new(), Vec::new());
    for reduction in reductions {
        let (name, ty) = (rewriter.buffer(reduction.buffer).name.clone(), rewriter.buffer(reduction.buffer).element);
        let shape = axes.iter().map(|axis| axis.count.clone()).collect();
        let partial = rewriter.temporary(&format!("{name}_partials"), ty, shape, at);
        let scalar = rewriter.temporary(&name, ty, Vec::new(), at);
        accumulator::redirect(&mut first, (reduction.buffer, &reduction.element), scalar);
        first
            .splice(0..0, [Node::Allocate(scalar), write::statement(ty, at, |it| it.clear(scalar, &[], reduction.op))]);
        first.push(write::statement(ty, at, |it| it.copy((scalar, &[]), (partial, &element))));
        combine.push(write::statement(ty, at, |it| {
            let value = it.load(partial, &element);
            it.update(reduction.buffer, reduction.op, value);
        }));
        partials.push(partial);
    }
    let totals = Band { axes: chunks, body: combine, at }.into_loops(&reduction.mode);
    let second = Band { axes: band.axes.clone(), body: [before, &totals, after].concat(), at: band.at };
    Some(Split { partials, first: Band { axes, body: first, at }, second })
}

/// Whether the reduction needs nothing of the statements before it, and shares no private buffer but its scalars.
fn can_run_first(rewriter: &Rewriter, band: &Band, before: &[Node], inner: &Band, reductions: &[Reduction]) -> bool {
    let own = allocations(&inner.body);
    let mut footprint = Footprint::of(rewriter, &inner.body);
    footprint.retain(|buffer| !own.contains(&buffer) && reductions.iter().all(|it| it.buffer != buffer));
    let is_private = |buffer| allocations(&band.body).contains(buffer);
    !footprint.conflicts(&Footprint::of(rewriter, before))
        && !footprint.reads.iter().chain(&footprint.writes).any(is_private)
}

/// Takes the axes that number the chunks out of `inner`, and leaves it those that run along one.
fn cut_chunks(rewriter: &mut Rewriter, inner: &mut Band, chunk: i64) -> Vec<Axis> {
    let (mut position, mut length) = (inner.axes.len() - 1, chunk);
    while let Some(count) = rewriter.most(&inner.axes[position].count).filter(|count| position > 0 && *count <= length)
    {
        (position, length) = (position - 1, length / count.max(1));
    }
    let rest = inner.axes.split_off(position + 1);
    let within = inner.cut(rewriter, position, length);
    std::mem::replace(&mut inner.axes, [vec![within], rest].concat())
}
