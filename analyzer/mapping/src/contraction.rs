//! Finds the matrix products and convolutions that a kernel can stage in fast memory, and cuts them into tiles.

use fusescope_ir::contraction::sums_of_products;
use fusescope_ir::{
    BinaryOp, BufferId, Index, Loop, LoopMode, Node, Reduction, ScalarType, Value, allocations, any_node, substitute,
};
use fusescope_transform::{Axis, Band, Rewriter, write};

use crate::Footprint;
use crate::factor::Factor;
use crate::locality::Locality;
use crate::passes::prune::computing;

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

/// The term that a contraction's statement adds.
#[derive(Clone, Copy)]
pub struct Product {
    pub multiply: BinaryOp,
    /// The factor that the row decides, and the one that the column decides.
    pub factors: [Value; 2],
    pub element: ScalarType,
}

/// A contraction with one axis for its rows and one for its columns, which are the last of its band, and one loop
/// of terms.
#[derive(Clone)]
pub struct Matrices {
    pub band: Band,
    pub product: Product,
    /// The counts of the loops that the terms were joined from.
    pub depth: Vec<Index>,
}

/// `for tiles: for points: before; for slabs: for terms: statement; after`.
#[derive(Clone)]
pub struct Tiled {
    /// Its body is that of one point, with the loop over slabs in it.
    pub tiles: Band,
    pub points: [Axis; 2],
    pub product: Product,
}

/// The parts of one point's body.
pub struct Point<'a> {
    pub around: Around<'a>,
    pub total: &'a Reduction,
    /// That of the row, and that of the column.
    pub factors: [Factor; 2],
}

impl<'a> Point<'a> {
    fn of(rewriter: &Rewriter, body: &'a [Node], sides: &[Axis], product: Product) -> Option<Self> {
        let around = Around::of(rewriter, body)?;
        let terms = around.reduction.body.first()?.as_loop().unwrap_or(around.reduction);
        let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&terms.mode, &terms.body[..]) else {
            return None;
        };
        let factor = |side: usize| Factor {
            statement: computing(statement, product.factors[side]),
            along: sides[side].clone(),
            term: Axis::of(terms),
        };
        Some(Self { around, total: totals.first()?, factors: [factor(0), factor(1)] })
    }

    /// What runs at this row and column of a tile, once the sum of its terms is in `sum`.
    pub fn finish(&self, rewriter: &Rewriter, sum: (BufferId, &[Index]), place: [Index; 2]) -> Vec<Node> {
        let Self { around, total, factors } = self;
        let add = write::statement(rewriter.buffer(total.buffer).element, around.reduction.at, |it| {
            let value = it.load(sum.0, sum.1);
            it.update(total.buffer, total.op, value);
        });
        let mut body = [around.before, &[add], around.after].concat();
        substitute(&mut body, &factors.iter().map(|factor| factor.along.var).zip(place).collect::<Vec<_>>());
        body
    }

    /// How the work around the sum moves through memory along the rows, and along the columns.
    pub fn localities(&self, rewriter: &Rewriter) -> [Locality; 2] {
        let outside = [self.around.before, self.around.after].concat();
        self.factors.each_ref().map(|factor| Locality::along(rewriter, &outside, factor.along.var))
    }
}

impl Matrices {
    pub fn point(&self, rewriter: &Rewriter) -> Option<Point<'_>> {
        Point::of(rewriter, &self.band.body, &self.band.axes[self.band.axes.len() - 2..], self.product)
    }

    /// With rows for columns.
    pub fn transposed(&self) -> Self {
        let mut other = self.clone();
        other.band.axes[self.band.axes.len() - 2..].reverse();
        other.product.factors.reverse();
        other
    }

    /// The most rows, columns and terms of a sum, and the most matrices in the batch. A symbol counts as large.
    pub fn extents(&self, rewriter: &Rewriter) -> [i64; 4] {
        let (batch, sides) = self.band.axes.split_at(self.band.axes.len() - 2);
        let [rows, columns] = [0, 1].map(|side| rewriter.most(&sides[side].count));
        let extents = [rows, columns, rewriter.volume(&self.depth), rewriter.volume(batch.iter().map(|it| &it.count))];
        extents.map(|extent| extent.unwrap_or(1 << 20))
    }

    /// With tiles of so many rows, columns and terms.
    pub fn tile(&self, rewriter: &mut Rewriter, [height, width, slab]: [i64; 3]) -> Tiled {
        let mut tiles = self.band.clone();
        let points = tiles.tile(rewriter, [height, width]);
        for node in &mut tiles.body {
            let Node::Loop(reduction) = node else { continue };
            let mut slabs = Band::of(rewriter, reduction);
            let terms = slabs.strip_mine(rewriter, 0, slab);
            slabs.axes.push(terms);
            *node = slabs.into_loops(&reduction.mode).remove(0);
        }
        Tiled { tiles, points, product: self.product }
    }
}

impl Tiled {
    pub fn point(&self, rewriter: &Rewriter) -> Option<Point<'_>> {
        Point::of(rewriter, &self.tiles.body, &self.points, self.product)
    }

    pub fn into_loops(self) -> Vec<Node> {
        let Band { axes, body, at } = self.tiles;
        Band { axes: [&axes[..], &self.points].concat(), body, at }.into_loops(&LoopMode::Parallel)
    }
}

/// Takes as many of the last `axes` as can be counted as one.
fn take_joinable(axes: &mut Vec<Axis>) -> Vec<Axis> {
    axes.split_off(axes.iter().rposition(|axis| axis.count.as_constant().is_none()).unwrap_or(0))
}

/// A band whose points each sum products of a value of their row and a value of their column.
pub fn recognize(rewriter: &mut Rewriter, band: &Band) -> Option<Matrices> {
    let around = Around::of(rewriter, &band.body)?;
    let mut inner = Band::of(rewriter, around.reduction);
    let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&around.reduction.mode, &inner.body[..]) else {
        return None;
    };
    let [total] = &totals[..] else { return None };
    let nest = band.clone().into_loops(&LoopMode::Parallel);
    let found = sums_of_products(nest[0].as_loop().filter(|_| band.axes.len() > 1)?);
    let found = found.into_iter().find(|it| it.statement == statement && it.result.buffer == total.buffer)?;
    let (multiply, mut factors) = (found.multiply?, found.factors);
    let is_sum = matches!((found.kind, multiply), (BinaryOp::AddF, BinaryOp::MulF) | (BinaryOp::AddI, BinaryOp::MulI));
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
    if !inner.axes.is_empty() {
        return None;
    }
    let (batch, counts) = (sides.concat(), depth.iter().map(|axis| axis.count.clone()).collect());
    inner.axes = depth;
    inner.coalesce(rewriter, 0..inner.axes.len());
    let body = [around.before, &inner.into_loops(&around.reduction.mode), around.after].concat();
    let mut joined = Band { axes: [&batch[..], &rows, &columns].concat(), body, at: band.at };
    joined.coalesce(rewriter, batch.len()..batch.len() + rows.len());
    joined.coalesce(rewriter, batch.len() + 1..joined.axes.len());
    Some(Matrices { band: joined, product: Product { multiply, factors, element }, depth: counts })
}
