//! Stages the factors of a tiled contraction in fast memory, and keeps its sums in registers.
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
use fusescope_ir::{BufferId, Condition, Index, LoopMode, Node, Reduction, Statement, accesses, substitute};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::contraction::{Around, Product, Tiled, storing};
use crate::locality::Stride;

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Rows, columns and depth.
    pub tile: [i64; 3],
    /// The rows of a thread's block, and the vectors in each. They divide the tile's.
    pub block: [i64; 2],
    /// One thread runs the whole tile.
    pub is_serial: bool,
}

pub fn factors(rewriter: &mut Rewriter, tiled: &Tiled, product: Product, sizes: Sizes) -> Option<Band> {
    let around = Around::of(rewriter, &tiled.tiles.body)?;
    let (LoopMode::Reduction(totals), [Node::Loop(terms)]) = (&around.reduction.mode, &around.reduction.body[..])
    else {
        return None;
    };
    let ([total], [Node::Statement(statement)]) = (&totals[..], &terms.body[..]) else { return None };
    let ([height, width, depth], [rows, vectors], at) = (sizes.tile, sizes.block, around.reduction.at);
    let mut buffer = |name, shape: &[i64]| {
        rewriter.temporary(name, product.element, shape.iter().map(|extent| Index::from(*extent)).collect(), at)
    };
    let tiler = Tiler {
        around,
        statement,
        total,
        product,
        sizes,
        points: &tiled.points,
        terms: Axis::of(terms),
        // The padding puts neighbouring rows in different banks, and keeps vectors aligned.
        left: buffer("left", &[height, depth + 4]),
        right: buffer("right", &[depth, width]),
        sums: buffer("sums", &[rows, vectors, height / rows, width / vectors]),
        at,
    };
    Some(Band { axes: tiled.tiles.axes.clone(), body: tiler.body(rewriter), at })
}

struct Tiler<'a> {
    around: Around<'a>,
    statement: &'a Statement,
    total: &'a Reduction,
    product: Product,
    sizes: Sizes,
    /// The rows and columns of one tile, and the terms of one slab.
    points: &'a [Axis; 2],
    terms: Axis,
    left: BufferId,
    right: BufferId,
    /// By row and vector within a block, then by block. The rows of a block lie spread evenly over the tile.
    sums: BufferId,
    at: Location,
}

impl Tiler<'_> {
    fn body(&self, rewriter: &mut Rewriter) -> Vec<Node> {
        let clear = self.each_point(rewriter, |_, sum, _| {
            vec![write::statement(self.product.element, self.at, |it| it.clear(self.sums, sum, self.total.op))]
        });
        let slabs = Axis::of(self.around.reduction);
        let slab = [self.stage(rewriter, 0), self.stage(rewriter, 1), self.multiply(rewriter)].concat();
        let finish = self.each_point(rewriter, |rewriter, sum, point| self.finish(rewriter, sum, point));
        let allocations = [self.left, self.right, self.sums].map(Node::Allocate);
        [&allocations[..], &clear, &[slabs.around(slab, LoopMode::Sequential, self.at)], &finish].concat()
    }

    fn blocks(&self, rewriter: &mut Rewriter) -> [Axis; 2] {
        let Sizes { tile, block, .. } = self.sizes;
        [rewriter.axis("row", tile[0] / block[0]), rewriter.axis("column", tile[1] / block[1])]
    }

    /// Where a row or a vector of a block lies in the tile.
    fn spread(blocks: &Axis, within: impl Into<Index>) -> Index {
        blocks.index().plus_scaled(&within.into(), blocks.count.constant_term())
    }

    /// Runs what `body` makes of each point's element of `sums`, and of its row and column in the tile.
    fn each_point(
        &self,
        rewriter: &mut Rewriter,
        body: impl FnOnce(&Rewriter, &[Index], [Index; 2]) -> Vec<Node>,
    ) -> Vec<Node> {
        let blocks = self.blocks(rewriter);
        let within = [rewriter.axis("r", self.sizes.block[0]), rewriter.axis("c", self.sizes.block[1])];
        let sum: Vec<_> = within.iter().chain(&blocks).map(Axis::index).collect();
        let body = body(rewriter, &sum, [0, 1].map(|side| Self::spread(&blocks[side], within[side].var)));
        let body = Band { axes: within.into(), body, at: self.at }.into_loops(&LoopMode::Sequential);
        Band { axes: blocks.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    /// Computes one factor for the slab. Cells past the edge stay undefined, and reach only sums past the edge.
    fn stage(&self, rewriter: &mut Rewriter, side: usize) -> Vec<Node> {
        let along = rewriter.axis(["row", "column"][side], &self.points[side].count);
        let term = rewriter.axis("k", &self.terms.count);
        let values = [(self.points[side].var, along.index()), (self.terms.var, term.index())];
        let (buffer, axes) = if side == 0 { (self.left, [along, term]) } else { (self.right, [term, along]) };
        let mut body = vec![Node::Statement(storing(
            self.statement,
            self.product.factors[side],
            buffer,
            &axes.each_ref().map(Axis::index),
        ))];
        substitute(&mut body, &values);
        let mut band = Band { axes: axes.into(), body, at: self.at };
        if self.sizes.is_serial {
            // A core loses more on reads that jump about memory than on stores that jump about its own tile. Where
            // the two tie, the reads decide.
            let is_read_along = |axis: &Axis| {
                let mut reads = accesses(&band.body).into_iter().filter(|access| !access.is_write());
                reads.any(|read| Stride::of(rewriter, read, axis.var) == Stride::One)
            };
            if is_read_along(&band.axes[0]) && !is_read_along(&band.axes[1]) {
                band.axes.swap(0, 1);
            }
        }
        band.into_loops(&LoopMode::Parallel)
    }

    fn multiply(&self, rewriter: &mut Rewriter) -> Vec<Node> {
        let blocks = self.blocks(rewriter);
        let term = rewriter.axis("k", &self.terms.count);
        let [mut load, mut add, mut store] = [(); 3].map(|()| Writer::new(self.product.element, self.at));
        let mut body = Vec::new();
        for row in 0..self.sizes.block[0] {
            for vector in 0..self.sizes.block[1] {
                let sum = rewriter.temporary(&format!("sum{row}_{vector}"), self.product.element, Vec::new(), self.at);
                let cell = [row.into(), vector.into(), blocks[0].index(), blocks[1].index()];
                body.push(Node::Allocate(sum));
                load.copy((self.sums, &cell), (sum, &[]));
                let left = add.load(self.left, &[Self::spread(&blocks[0], row), term.index()]);
                let right = add.load(self.right, &[term.index(), Self::spread(&blocks[1], vector)]);
                let product = add.binary(self.product.multiply, left, right);
                add.update(sum, self.total.op, product);
                store.copy((sum, &[]), (self.sums, &cell));
            }
        }
        let [load, add, store] = [load, add, store].map(|writer| Node::Statement(writer.finish()));
        body.extend([load, term.around(vec![add], LoopMode::Sequential, self.at), store]);
        Band { axes: blocks.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    fn finish(&self, rewriter: &Rewriter, sum: &[Index], [row, column]: [Index; 2]) -> Vec<Node> {
        let Self { around, total, points: [rows, columns], .. } = self;
        let add = write::statement(self.product.element, self.at, |it| {
            let value = it.load(self.sums, sum);
            it.update(total.buffer, total.op, value);
        });
        let inside = Condition::less(&row, &rows.count).and(Condition::less(&column, &columns.count));
        let mut body = [around.before, &[add], around.after].concat();
        substitute(&mut body, &[(rows.var, row), (columns.var, column)]);
        rewriter.guarded(&inside, body)
    }
}
