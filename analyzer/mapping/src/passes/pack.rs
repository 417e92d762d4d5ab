//! For a processor: runs a tiled contraction in panels that stay in the nearest cache.
//!
//! ```text
//! for each tile, in parallel:
//!     for each slab of the reduction:
//!         for each panel of the tile: copy its right factor; for each block of rows: sums += left · right
//!     for each point of the tile: what stood before the reduction; result += sums; what stood after
//! ```

use fusescope_ir::{Index, LoopMode, Node};
use fusescope_transform::{Axis, Band, Rewriter};

use super::blocks::{Block, Blocks, Panel};
use crate::contraction::{Point, Tiled};

#[derive(Clone, Debug)]
pub struct Layout {
    /// Rows, columns and depth. The columns are whole panels.
    pub tile: [i64; 3],
    pub block: Block,
    /// The innermost extents of the reduction, of which a slab holds whole runs.
    pub window: Vec<i64>,
}

pub fn panels(rewriter: &mut Rewriter, tiled: &Tiled, layout: &Layout) -> Option<Band> {
    let point = tiled.point(rewriter)?;
    let (&Layout { tile: [height, width, slab], block, .. }, at) = (layout, point.around.reduction.at);
    let (slabs, [left, right]) = (Axis::of(point.around.reduction), &point.factors);
    let mut blocks =
        Blocks { rewriter, block, element: tiled.product.element, is_serial: true, at, allocations: Vec::new() };
    let lines = blocks.lines_for(height);
    let (sums, packed) = (blocks.panel("sums", Some(width / block.width()), lines), blocks.panel("right", None, slab));
    let (is_one_slab, columns) = (slabs.count.as_constant() == Some(1), &right.along.count);

    let mut body = Vec::new();
    if !is_one_slab {
        body = blocks.each_panel(columns, |it, panel| it.clear(&sums.number(panel), &lines.into(), point.total.op));
    }
    let (mut each_slab, left) = blocks.left(left);
    each_slab.extend(blocks.each_panel(columns, |it, panel| {
        let copy = it.right(right, panel, &packed);
        [copy, it.multiply(&left, &packed, &sums.number(panel), &layout.window, is_one_slab)].concat()
    }));
    body.push(slabs.around(each_slab, LoopMode::Sequential, at));
    body.extend(blocks.each_panel(columns, |it, panel| finish(it, &point, panel, &sums.number(panel))));
    Some(Band { axes: tiled.tiles.axes.clone(), body: [blocks.allocations, body].concat(), at })
}

/// Runs the work around the sums of one panel, in the direction in which its results lie in memory.
pub fn finish(blocks: &mut Blocks, point: &Point, panel: &Axis, sums: &Panel) -> Vec<Node> {
    let rows = &point.factors[0].along.count;
    let (columns, first) =
        (blocks.columns_in(panel, &point.factors[1].along.count), panel.index() * blocks.block.width());
    let at_cell = |rewriter: &Rewriter, [row, column]: [Index; 2]| {
        point.finish(rewriter, (sums.buffer, &sums.cell(&row, &column)), [row, column + &first])
    };
    let [down, across] = point.localities(blocks.rewriter);
    if down.score() <= across.score() {
        return blocks.nest([("row", rows), ("column", &columns)], at_cell);
    }
    if !blocks.is_serial {
        return blocks.nest([("column", &columns), ("row", rows)], |it, [column, row]| at_cell(it, [row, column]));
    }
    let (turned, copy) = blocks.transposed(sums, rows);
    let work = blocks.nest([("column", &columns), ("row", rows)], |rewriter, cell| {
        point.finish(rewriter, (turned, &cell), [cell[1].clone(), &cell[0] + &first])
    });
    [copy, work].concat()
}
