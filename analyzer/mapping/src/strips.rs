//! For a processor: each work-group is one thread, which runs a strip of points.

use fusescope_ir::{LoopMode, Node, replace};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::mapper::Mapper;
use crate::passes::overlap;
use crate::{Style, Task, ahead, ceil_div, jam, vector};

pub fn task(mapper: &mut Mapper, mut band: Band, mut style: Style) -> Task {
    let (lanes, is_cpu_code) =
        (vector::widest(&mapper.rewriter, mapper.target, &band.body), mapper.target.is_cpu_code());
    let streams = is_cpu_code && jam::is_light(&band) && ahead::streams_ragged_rows(&mapper.rewriter, &band, lanes);
    if jam::shares_loads(&mapper.rewriter, &band) && (streams || jam::rows(mapper, &mut band)) {
        style = Style::Stencil;
    }
    let (rewriter, target) = (&mapper.rewriter, mapper.target);
    let is_outer = |node: &Node| {
        node.as_loop()
            .is_some_and(|it| it.mode == LoopMode::Parallel && !band.axes.iter().any(|axis| it.upper.uses(axis.var)))
    };
    // Then each of the point's loops can run around the whole strip, and read it as one stream.
    let sinks = style == Style::Columns && band.body.iter().all(is_outer);
    let work = if matches!(style, Style::Pointwise | Style::Stencil) { Some(1) } else { rewriter.work(&band.body) };
    let mut length = work.map_or(1, |work| target.shape.strip * lanes / work.max(1));
    if sinks {
        let points = band.points(rewriter).unwrap_or(i64::MAX);
        length = length.max((target.shape.strip * lanes / 4).min(points / (4 * target.units)));
    }
    let overlaps = is_cpu_code
        && style == Style::Rows
        && band.points(rewriter).is_none_or(|rows| rows >= 4 * target.units * overlap::ROWS)
        && overlap::host_loop(rewriter, &band.body).is_some();
    if overlaps {
        length = length.max(overlap::ROWS);
    }
    if style != Style::Rows {
        length = ceil_div(length.max(1), lanes) * lanes;
    }
    mapper.transform("the strips of points", &mut band, |rewriter, band| {
        while length > 1 && !band.axes.is_empty() {
            let count = band.axes.len();
            let within = band.cut(rewriter, count - 1, length);
            let taken = rewriter.most(&within.count).unwrap_or(length);
            if sinks {
                band.body.iter_mut().flat_map(Node::blocks_mut).for_each(|body| run_along(rewriter, &within, body));
            } else {
                band.body = vec![within.around(std::mem::take(&mut band.body), LoopMode::Parallel, band.at)];
            }
            length = if band.axes.len() < count { length / taken.max(1) } else { 1 };
        }
        vector::put_best_loops_innermost(rewriter, target, &mut band.body);
    });
    if overlaps {
        overlap::delay_stores(&mut mapper.rewriter, &mut band.body);
    }
    Task::in_threads(band, style, 1, 1)
}

/// Puts a parallel loop like `axis` around a block.
fn run_along(rewriter: &mut Rewriter, axis: &Axis, block: &mut Vec<Node>) {
    let Some(at) = block.first().map(Node::at) else { return };
    let own = rewriter.axis(rewriter.name(axis.var).to_owned(), &axis.count);
    replace(block, axis.var, &own.index());
    *block = vec![own.around(std::mem::take(block), LoopMode::Parallel, at)];
}
