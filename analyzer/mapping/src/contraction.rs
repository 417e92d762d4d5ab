//! Tiles the matrix products and convolutions that a kernel can stage in fast memory.

use fusescope_ir::contraction::sums_of_products;
use fusescope_ir::{
    BinaryOp, BufferId, Index, Loop, LoopMode, Node, ScalarType, Statement, Value, allocations, any_node,
};
use fusescope_transform::write::Writer;
use fusescope_transform::{Axis, Band, Rewriter};

use crate::Footprint;
use crate::locality::Locality;
use crate::passes::keeping;

/// A body with one loop that reduces, and no other loop.
pub struct Around<'a> {
    pub before: &'a [Node],
    pub reduction: &'a Loop,
    pub after: &'a [Node],
}

impl<'a> Around<'a> {
    pub fn of(rewriter: &Rewriter, body: &'a [Node]) -> Option<Self> {
        let position = body.iter().position(|node| node.as_loop().is_some())?;
        let (before, reduction, after) = (&body[..position], body[position].as_loop()?, &body[position + 1..]);
        let is_plain = |block| !any_node(block, &|node| matches!(node, Node::Loop(_) | Node::Define(_)));
        let reduces = matches!(reduction.mode, LoopMode::Reduction(_)) && rewriter.may_spread(reduction);
        let fits = reduces && is_plain(before) && is_plain(after);
        fits.then_some(Self { before, reduction, after })
    }
}

/// A band whose points each sum products of a value of their row and a value of their column.
pub struct Contraction {
    pub product: Product,
    batch: Vec<Axis>,
    rows: Vec<Axis>,
    columns: Vec<Axis>,
    depth: Vec<Axis>,
}

/// The term that a contraction's statement adds.
#[derive(Clone, Copy)]
pub struct Product {
    pub multiply: BinaryOp,
    /// The factor that the row decides, and the one that the column decides.
    pub factors: [Value; 2],
    pub element: ScalarType,
}

/// `for tiles: for points: before; for slabs: for terms: statement; after`.
#[derive(Clone)]
pub struct Tiled {
    /// Its body is that of one point, with the loop over slabs in it.
    pub tiles: Band,
    pub points: [Axis; 2],
}

impl Tiled {
    pub fn into_loops(self) -> Vec<Node> {
        let Band { axes, body, at } = self.tiles;
        Band { axes: [&axes[..], &self.points].concat(), body, at }.into_loops(&LoopMode::Parallel)
    }
}

/// Takes as many of the last `axes` as can be counted as one.
fn take_joinable(axes: &mut Vec<Axis>) -> Vec<Axis> {
    axes.split_off(axes.iter().rposition(|axis| axis.count.as_constant().is_none()).unwrap_or(0))
}

impl Contraction {
    pub fn recognize(rewriter: &Rewriter, band: &Band) -> Option<Self> {
        let around = Around::of(rewriter, &band.body)?;
        let mut inner = Band::of(rewriter, around.reduction);
        let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&around.reduction.mode, &inner.body[..])
        else {
            return None;
        };
        let [total] = &totals[..] else { return None };
        let nest = band.clone().into_loops(&LoopMode::Parallel);
        let found = sums_of_products(nest[0].as_loop().filter(|_| band.axes.len() > 1)?);
        let found = found.into_iter().find(|it| it.statement == statement && it.result.buffer == total.buffer)?;
        let (multiply, mut factors) = (found.multiply?, found.factors);
        let is_sum =
            matches!((found.kind, multiply), (BinaryOp::AddF, BinaryOp::MulF) | (BinaryOp::AddI, BinaryOp::MulI));
        if !is_sum || statement.accesses.iter().filter(|access| access.is_write()).count() > 1 {
            return None;
        }
        let mut inputs = Footprint::of(rewriter, &inner.body);
        inputs.retain(|buffer| buffer != total.buffer);
        let is_ragged = inner.axes.iter().any(|own| band.axes.iter().any(|axis| own.count.uses(axis.var)));
        let is_private = allocations(&band.body).iter().any(|buffer| inputs.reads.contains(buffer));
        if is_ragged || is_private || inputs.conflicts(&Footprint::of(rewriter, &band.body)) {
            return None;
        }
        let mut sides = [Vec::new(), Vec::new(), Vec::new()];
        for axis in &band.axes {
            let side = [&found.rows, &found.columns].iter().position(|it| it.contains(&axis.var)).unwrap_or(2);
            sides[side].push(axis.clone());
        }
        // Vectors run along the columns, so those are the side that is contiguous in the result.
        let outside = [around.before, around.after].concat();
        let fit = |side: &[Axis]| side.last().map(|axis| Locality::along(rewriter, &outside, axis.var).score());
        if fit(&sides[0])? > fit(&sides[1])? {
            sides.swap(0, 1);
            factors.swap(0, 1);
        }
        let (rows, columns) = (take_joinable(&mut sides[0]), take_joinable(&mut sides[1]));
        let (element, depth) = (rewriter.buffer(total.buffer).element, take_joinable(&mut inner.axes));
        let product = Product { multiply, factors, element };
        inner.axes.is_empty().then_some(Self { product, batch: sides.concat(), rows, columns, depth })
    }

    /// The most rows, columns and terms of a sum, and the most matrices in the batch.
    pub fn extents(&self, rewriter: &Rewriter) -> [Option<i64>; 4] {
        let [rows, columns, depth] =
            [&self.rows, &self.columns, &self.depth].map(|it| rewriter.most(&Axis::joint_count(it)));
        [rows, columns, depth, rewriter.volume(self.batch.iter().map(|axis| &axis.count))]
    }

    /// The band that it was recognised in, with tiles of so many rows, columns and terms.
    pub fn tile(&self, rewriter: &mut Rewriter, band: &Band, [height, width, slab]: [i64; 3]) -> Tiled {
        let mut tiles = Band { axes: [&self.batch[..], &self.rows, &self.columns].concat(), ..band.clone() };
        let first = self.batch.len();
        tiles.coalesce(rewriter, first..first + self.rows.len());
        tiles.coalesce(rewriter, first + 1..tiles.axes.len());
        let points = tiles.tile(rewriter, [height, width]);
        for node in &mut tiles.body {
            let Node::Loop(reduction) = node else { continue };
            let mut slabs = Band::of(rewriter, reduction);
            slabs.coalesce(rewriter, 0..self.depth.len());
            let terms = slabs.strip_mine(rewriter, 0, slab);
            slabs.axes.push(terms);
            *node = slabs.into_loops(&reduction.mode).remove(0);
        }
        Tiled { tiles, points }
    }
}

/// The part of `statement` that computes `value`, followed by a store of it.
pub fn storing(statement: &Statement, value: Value, buffer: BufferId, element: &[Index]) -> Statement {
    let mut writer = Writer::after(statement, statement.body[value.0 as usize].ty);
    writer.store(buffer, element, value);
    keeping(&writer.finish(), |access| access == statement.accesses.len())
}
