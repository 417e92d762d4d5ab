//! Tiles a contraction or a convolution, with the work before and after it.
//!
//! ```text
//! for each tile, in parallel:
//!     sums = 0
//!     for each slab of the reduction:
//!         left, right = the two factors, computed once for the slab
//!         for each block of the tile, in parallel: sums += left · right, in registers
//!     for each point of the tile, in parallel: what stood before the reduction; result += sums; what stood after
//! ```

use fusescope_ir::source::Location;
use fusescope_ir::{
    BinaryOp, BufferId, Condition, Index, LoopMode, Node, Op, Reduction, ScalarType, Statement, Value, VarId,
};

use super::band::{Around, Axis, Band, remaining, substitute};
use super::touch::{self, Footprint, Locality};
use super::write::{self, Writer};
use super::{Draft, prune};

/// A band whose points each sum products of a value of their row and a value of their column.
pub struct Contraction<'a> {
    around: Around<'a>,
    statement: Statement,
    total: Reduction,
    multiply: BinaryOp,
    /// The factor that the row decides, and the one that the column decides.
    factors: [Value; 2],
    batch: Vec<Axis>,
    rows: Flat,
    columns: Flat,
    depth: Flat,
    pub element: ScalarType,
}

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Rows, columns and depth.
    pub tile: [i64; 3],
    /// The rows of a thread's block, and the vectors in each. They divide the tile's.
    pub block: [i64; 2],
}

/// Several axes counted as one. Only the first may have a symbolic count.
struct Flat(Vec<Axis>);

impl Flat {
    /// Takes as many of the last `axes` as it can.
    fn take(axes: &mut Vec<Axis>) -> Self {
        let symbolic = axes.iter().rposition(|axis| axis.count.as_constant().is_none());
        Self(axes.split_off(symbolic.unwrap_or(0)))
    }

    fn count(&self) -> Index {
        let inner = self.0.iter().skip(1).filter_map(|axis| axis.count.as_constant());
        inner.fold(self.0.first().map_or(1.into(), |axis| axis.count.clone()), |count, inner| count * inner)
    }

    /// The value of each variable at a position of the whole.
    fn at(&self, mut position: Index) -> Vec<(VarId, Index)> {
        let mut values = Vec::new();
        for (order, axis) in self.0.iter().enumerate().rev() {
            let count = axis.count.as_constant().filter(|_| order > 0);
            values.push((axis.var, count.map_or(position.clone(), |count| position.modulo(count))));
            position = position.floor_div(count.unwrap_or(1));
        }
        values
    }
}

impl<'a> Contraction<'a> {
    pub fn recognize(draft: &Draft, band: &'a Band) -> Option<Self> {
        let around = Around::of(draft, &band.body)?;
        let mut inner = Band::of(draft, around.reduction);
        let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&around.reduction.mode, &inner.body[..])
        else {
            return None;
        };
        let [total] = &totals[..] else { return None };
        let (multiply, mut factors) = product(statement, total)?;
        let mut inputs = Footprint::of(draft, &inner.body);
        inputs.retain(|buffer| buffer != total.buffer);
        let is_ragged = inner.axes.iter().any(|own| band.axes.iter().any(|axis| own.count.uses(axis.var)));
        let is_private = touch::allocations(&band.body).iter().any(|buffer| inputs.reads.contains(buffer));
        if is_ragged || is_private || inputs.conflicts(&Footprint::of(draft, &band.body)) {
            return None;
        }
        let mut sides = [Vec::new(), Vec::new(), Vec::new()];
        for axis in &band.axes {
            let side = match factors.map(|factor| depends_on(statement, factor, axis.var)) {
                [true, false] => 0,
                [false, true] => 1,
                _ => 2,
            };
            sides[side].push(axis.clone());
        }
        // Vectors run along the columns, so those are the side that is contiguous in the result.
        let outside = [around.before, around.after].concat();
        let fit = |side: &[Axis]| side.last().map(|axis| Locality::along(draft, &outside, axis.var).score());
        if fit(&sides[0])? > fit(&sides[1])? {
            sides.swap(0, 1);
            factors.swap(0, 1);
        }
        let (rows, columns) = (Flat::take(&mut sides[0]), Flat::take(&mut sides[1]));
        let (statement, total, depth) = (statement.clone(), total.clone(), Flat::take(&mut inner.axes));
        let (batch, element) = (sides.concat(), draft.buffer(total.buffer).element);
        let contraction = Self { around, statement, total, multiply, factors, batch, rows, columns, depth, element };
        inner.axes.is_empty().then_some(contraction)
    }

    /// The most rows, columns and terms of a sum, and the most matrices in the batch.
    pub fn extents(&self, draft: &Draft) -> [Option<i64>; 4] {
        let [rows, columns, depth] = [&self.rows, &self.columns, &self.depth].map(|flat| draft.most(&flat.count()));
        [rows, columns, depth, draft.volume(self.batch.iter().map(|axis| &axis.count))]
    }

    pub fn tile(&self, draft: &mut Draft, sizes: Sizes) -> Band {
        let [height, width, depth] = sizes.tile;
        let at = self.around.reduction.at;
        let tiles = [("row_tile", &self.rows, height), ("column_tile", &self.columns, width)]
            .map(|(name, flat, size)| draft.axis(name, flat.count().ceil_div(size)));
        let mut buffer = |name, shape: &[i64]| {
            draft.temporary(name, self.element, shape.iter().map(|extent| Index::from(*extent)).collect(), at)
        };
        let [rows, vectors] = sizes.block;
        let tiler = Tiler {
            contraction: self,
            sizes,
            corner: [tiles[0].index() * height, tiles[1].index() * width],
            // The padding puts neighbouring rows in different banks, and keeps vectors aligned.
            left: buffer("left", &[height, depth + 4]),
            right: buffer("right", &[depth, width]),
            sums: buffer("sums", &[rows, vectors, height / rows, width / vectors]),
            at,
        };
        Band { axes: [&self.batch[..], &tiles].concat(), body: tiler.body(draft), at }
    }
}

/// The multiplication and its operands, if all that `statement` does is add their product to `total`.
fn product(statement: &Statement, total: &Reduction) -> Option<(BinaryOp, [Value; 2])> {
    let mut stores = statement.body.iter().filter_map(|instruction| match instruction.op {
        Op::Store(access, value) => Some((&statement.accesses[access], value)),
        _ => None,
    });
    let (Some((access, sum)), None) = (stores.next(), stores.next()) else { return None };
    let is_old = |value| matches!(statement.op(value), Op::Load(it) if statement.accesses[it].buffer == total.buffer);
    let term = match statement.op(sum) {
        _ if access.when.is_some() => return None,
        Op::Fma(a, b, old) if is_old(old) => return Some((BinaryOp::MulF, [a, b])),
        Op::Binary(BinaryOp::AddF | BinaryOp::AddI, old, term) if is_old(old) => term,
        Op::Binary(BinaryOp::AddF | BinaryOp::AddI, term, old) if is_old(old) => term,
        _ => return None,
    };
    match statement.op(term) {
        Op::Binary(multiply @ (BinaryOp::MulF | BinaryOp::MulI), a, b) => Some((multiply, [a, b])),
        _ => None,
    }
}

/// The part of `statement` that computes `value`, followed by a store of it.
fn storing(statement: &Statement, value: Value, buffer: BufferId, element: &[Index]) -> Statement {
    let mut writer = Writer::after(statement, statement.body[value.0 as usize].ty);
    writer.store(buffer, element, value);
    prune::keeping(&writer.finish(), |access| access == statement.accesses.len())
}

fn depends_on(statement: &Statement, value: Value, var: VarId) -> bool {
    let mut found = false;
    storing(statement, value, BufferId::default(), &[]).for_each_index(&mut |index| found |= index.uses(var));
    found
}

struct Tiler<'a> {
    contraction: &'a Contraction<'a>,
    sizes: Sizes,
    /// The tile's first row and column.
    corner: [Index; 2],
    left: BufferId,
    right: BufferId,
    /// By row and vector within a block, then by block. The rows of a block lie spread evenly over the tile.
    sums: BufferId,
    at: Location,
}

impl Tiler<'_> {
    fn body(&self, draft: &mut Draft) -> Vec<Node> {
        let Contraction { element, total, depth, .. } = self.contraction;
        let clear = self.each_point(draft, |_, sum, _| {
            vec![write::statement(*element, self.at, |it| it.clear(self.sums, sum, total.op))]
        });
        let slabs = draft.axis("slab", depth.count().ceil_div(self.sizes.tile[2]));
        let start = slabs.index() * self.sizes.tile[2];
        let slab = [self.stage(draft, 0, &start), self.stage(draft, 1, &start), self.multiply(draft, &start)].concat();
        let finish = self.each_point(draft, |draft, sum, point| self.finish(draft, sum, point));
        let allocations = [self.left, self.right, self.sums].map(Node::Allocate);
        [&allocations[..], &clear, &[slabs.around(slab, LoopMode::Sequential, self.at)], &finish].concat()
    }

    fn blocks(&self, draft: &mut Draft) -> [Axis; 2] {
        let Sizes { tile, block } = self.sizes;
        [draft.axis("row", tile[0] / block[0]), draft.axis("column", tile[1] / block[1])]
    }

    /// Where a row or a vector of a block lies in the tile.
    fn spread(blocks: &Axis, within: impl Into<Index>) -> Index {
        blocks.index().plus_scaled(&within.into(), blocks.count.constant_term())
    }

    /// Runs what `body` makes of each point's element of `sums`, and of its row and column in the tile.
    fn each_point(&self, draft: &mut Draft, body: impl FnOnce(&Draft, &[Index], [Index; 2]) -> Vec<Node>) -> Vec<Node> {
        let blocks = self.blocks(draft);
        let within = [draft.axis("r", self.sizes.block[0]), draft.axis("c", self.sizes.block[1])];
        let sum: Vec<_> = within.iter().chain(&blocks).map(Axis::index).collect();
        let body = body(draft, &sum, [0, 1].map(|side| Self::spread(&blocks[side], within[side].var)));
        let body = Band { axes: within.into(), body, at: self.at }.into_loops(&LoopMode::Sequential);
        Band { axes: blocks.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    /// Computes one factor for the slab. Cells past the edge stay undefined, and reach only sums past the edge.
    fn stage(&self, draft: &mut Draft, side: usize, start: &Index) -> Vec<Node> {
        let Contraction { statement, factors, rows, columns, depth, .. } = self.contraction;
        let (flat, name) = [(rows, "row"), (columns, "column")][side];
        let along = draft.axis(name, remaining(&flat.count(), &self.corner[side], self.sizes.tile[side]));
        let term = draft.axis("k", remaining(&depth.count(), start, self.sizes.tile[2]));
        let values = [flat.at(&self.corner[side] + along.var), depth.at(start + term.var)].concat();
        let (buffer, axes) = if side == 0 { (self.left, [along, term]) } else { (self.right, [term, along]) };
        let mut body =
            vec![Node::Statement(storing(statement, factors[side], buffer, &axes.each_ref().map(Axis::index)))];
        substitute(&mut body, &values);
        Band { axes: axes.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    fn multiply(&self, draft: &mut Draft, start: &Index) -> Vec<Node> {
        let Contraction { element, total, multiply, depth, .. } = self.contraction;
        let blocks = self.blocks(draft);
        let term = draft.axis("k", remaining(&depth.count(), start, self.sizes.tile[2]));
        let [mut load, mut add, mut store] = [(); 3].map(|()| Writer::new(*element, self.at));
        let mut body = Vec::new();
        for row in 0..self.sizes.block[0] {
            for vector in 0..self.sizes.block[1] {
                let sum = draft.temporary(&format!("sum{row}_{vector}"), *element, Vec::new(), self.at);
                let cell = [row.into(), vector.into(), blocks[0].index(), blocks[1].index()];
                body.push(Node::Allocate(sum));
                load.copy((self.sums, &cell), (sum, &[]));
                let left = add.load(self.left, &[Self::spread(&blocks[0], row), term.index()]);
                let right = add.load(self.right, &[term.index(), Self::spread(&blocks[1], vector)]);
                let product = add.binary(*multiply, left, right);
                add.update(sum, total.op, product);
                store.copy((sum, &[]), (self.sums, &cell));
            }
        }
        let [load, add, store] = [load, add, store].map(|writer| Node::Statement(writer.finish()));
        body.extend([load, term.around(vec![add], LoopMode::Sequential, self.at), store]);
        Band { axes: blocks.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    fn finish(&self, draft: &Draft, sum: &[Index], point: [Index; 2]) -> Vec<Node> {
        let Contraction { around, element, total, rows, columns, .. } = self.contraction;
        let add = write::statement(*element, self.at, |it| {
            let value = it.load(self.sums, sum);
            it.update(total.buffer, total.op, value);
        });
        let [row, column] = [0, 1].map(|side| &self.corner[side] + &point[side]);
        let inside = Condition::less(&row, &rows.count()).and(Condition::less(&column, &columns.count()));
        let mut body = [around.before, &[add], around.after].concat();
        substitute(&mut body, &[rows.at(row), columns.at(column)].concat());
        draft.guarded(&inside, body, self.at)
    }
}
