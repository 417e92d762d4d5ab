//! For a card: stages the factors of a tiled contraction in shared memory, and keeps its sums in registers.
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
use fusescope_ir::{BufferId, Condition, Index, LoopMode, Node};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::contraction::{Point, Product, Tiled};
use crate::factor::Grain;

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Rows, columns and depth.
    pub tile: [i64; 3],
    /// The rows of a thread's block, and the vectors in each. They divide the tile's.
    pub block: [i64; 2],
}

pub fn factors(rewriter: &mut Rewriter, tiled: &Tiled, sizes: Sizes) -> Option<Band> {
    let (point, product) = (tiled.point(rewriter)?, tiled.product);
    let ([height, width, depth], [rows, vectors], at) = (sizes.tile, sizes.block, point.around.reduction.at);
    let mut buffer = |name, shape: &[i64]| {
        rewriter.temporary(name, product.element, shape.iter().map(|extent| Index::from(*extent)).collect(), at)
    };
    let tiler = Tiler {
        point,
        product,
        sizes,
        // The padding puts neighbouring rows in different banks, and keeps vectors aligned.
        left: buffer("left", &[height, depth + 4]),
        right: buffer("right", &[depth, width]),
        sums: buffer("sums", &[rows, vectors, height / rows, width / vectors]),
        at,
    };
    Some(Band { axes: tiled.tiles.axes.clone(), body: tiler.body(rewriter), at })
}

struct Tiler<'a> {
    point: Point<'a>,
    product: Product,
    sizes: Sizes,
    left: BufferId,
    right: BufferId,
    /// By row and vector within a block, then by block. The rows of a block lie spread evenly over the tile.
    sums: BufferId,
    at: Location,
}

impl Tiler<'_> {
    fn body(&self, rewriter: &mut Rewriter) -> Vec<Node> {
        let clear = self.each_point(rewriter, |_, sum, _| {
            vec![write::statement(self.product.element, self.at, |it| it.clear(self.sums, sum, self.point.total.op))]
        });
        let slabs = Axis::of(self.point.around.reduction);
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
        let factor = &self.point.factors[side];
        let mut axes =
            [rewriter.axis(["row", "column"][side], &factor.along.count), rewriter.axis("k", &factor.term.count)];
        let [along, term] = axes.each_ref().map(Axis::index);
        let (buffer, element) = if side == 0 { (self.left, [&along, &term]) } else { (self.right, [&term, &along]) };
        let element = element.map(Index::clone);
        let body = factor.stored([along, term], buffer, &element);
        // Neighbouring threads read neighbouring elements, even if they then store apart.
        match factor.grain(rewriter) {
            Grain::Along => axes.reverse(),
            Grain::Neither if side == 1 => axes.reverse(),
            _ => {}
        }
        Band { axes: axes.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    fn multiply(&self, rewriter: &mut Rewriter) -> Vec<Node> {
        let blocks = self.blocks(rewriter);
        let term = rewriter.axis("k", &self.point.factors[0].term.count);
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
                add.update(sum, self.point.total.op, product);
                store.copy((sum, &[]), (self.sums, &cell));
            }
        }
        let [load, add, store] = [load, add, store].map(|writer| Node::Statement(writer.finish()));
        body.extend([load, term.around(vec![add], LoopMode::Sequential, self.at), store]);
        Band { axes: blocks.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    fn finish(&self, rewriter: &Rewriter, sum: &[Index], [row, column]: [Index; 2]) -> Vec<Node> {
        let [rows, columns] = self.point.factors.each_ref().map(|factor| &factor.along.count);
        let inside = Condition::less(&row, rows).and(Condition::less(&column, columns));
        rewriter.guarded(&inside, self.point.finish(rewriter, (self.sums, sum), [row, column]))
    }
}
