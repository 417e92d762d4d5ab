//! For a card: stages the factors of a tiled contraction in shared memory, and keeps its sums in registers.
//!
//! ```text
//! for each tile, in parallel:
//!     sums = 0
//!     fetch the two factors of the first slab into registers
//!     for each slab of the reduction:
//!         left, right = what was fetched; fetch the next slab, which arrives while this one is multiplied
//!         for each block of the tile, in parallel: sums += left · right, in registers
//!     for each point of the tile, in parallel: what stood before the reduction; result += sums; what stood after
//! ```

use fusescope_ir::source::Location;
use fusescope_ir::{BufferId, Condition, Index, LoopMode, Node, replace};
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
    /// The registers have room for a second slab. Otherwise factors go straight into shared memory.
    pub fetches_ahead: bool,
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
        let (start, mut slab) = match self.sizes.fetches_ahead {
            true => self.fetch_ahead(rewriter, &slabs),
            false => (Vec::new(), [self.stage(rewriter, 0), self.stage(rewriter, 1)].concat()),
        };
        slab.extend(self.multiply(rewriter));
        let finish = self.each_point(rewriter, |rewriter, sum, point| self.finish(rewriter, sum, point));
        let allocations = [self.left, self.right, self.sums].map(Node::Allocate);
        [&allocations[..], &clear, &start, &[slabs.around(slab, LoopMode::Sequential, self.at)], &finish].concat()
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

    /// The loops over so many of a factor's rows or columns, and terms. Neighbouring threads read neighbouring elements,
    /// even if they then store apart. Also gives the row or column, and the term.
    fn cells(&self, rewriter: &mut Rewriter, side: usize, [along, terms]: [Index; 2]) -> (Vec<Axis>, [Index; 2]) {
        let mut axes = vec![rewriter.axis(["row", "column"][side], along), rewriter.axis("k", terms)];
        let place = [axes[0].index(), axes[1].index()];
        match self.point.factors[side].grain(rewriter) {
            Grain::Along => axes.reverse(),
            Grain::Neither if side == 1 => axes.reverse(),
            _ => {}
        }
        (axes, place)
    }

    fn in_shared(&self, side: usize, [along, term]: [Index; 2]) -> (BufferId, [Index; 2]) {
        if side == 0 { (self.left, [along, term]) } else { (self.right, [term, along]) }
    }

    /// Computes one factor for the slab. Cells past the edge stay undefined, and reach only sums past the edge.
    fn stage(&self, rewriter: &mut Rewriter, side: usize) -> Vec<Node> {
        let factor = &self.point.factors[side];
        let (axes, place) = self.cells(rewriter, side, [factor.along.count.clone(), factor.term.count.clone()]);
        let (buffer, element) = self.in_shared(side, place.clone());
        Band { axes, body: factor.stored(place, buffer, &element), at: self.at }.into_loops(&LoopMode::Parallel)
    }

    /// What runs before the first slab, and at the start of each. The loops cover a whole tile, so that each thread keeps
    /// its cells in registers, and loads whole vectors wherever those lie inside the edges.
    fn fetch_ahead(&self, rewriter: &mut Rewriter, slabs: &Axis) -> (Vec<Node>, Vec<Node>) {
        let (mut start, mut hand_over, mut fetch) = (Vec::new(), Vec::new(), Vec::new());
        let (element, at) = (self.product.element, self.at);
        for (side, factor) in self.point.factors.iter().enumerate() {
            let (axes, place) = self.cells(rewriter, side, [side, 2].map(|it| self.sizes.tile[it].into()));
            let (shape, cell): (Vec<_>, Vec<_>) = axes.iter().map(|axis| (axis.count.clone(), axis.index())).unzip();
            let next = rewriter.temporary(["next_left", "next_right"][side], element, shape, at);
            let each_cell = |body| Band { axes: axes.clone(), body, at }.into_loops(&LoopMode::Parallel);
            let (shared, to) = self.in_shared(side, place.clone());
            let inside =
                Condition::less(&place[0], &factor.along.count).and(Condition::less(&place[1], &factor.term.count));
            start.push(Node::Allocate(next));
            start.extend(each_cell(vec![write::statement(element, at, |it| {
                it.clear(next, &cell, self.point.total.op)
            })]));
            hand_over
                .extend(each_cell(vec![write::statement(element, at, |it| it.copy((next, &cell), (shared, &to)))]));
            fetch.extend(each_cell(rewriter.guarded(&inside, factor.stored(place, next, &cell))));
        }
        for (block, slab) in [(&mut start, Index::default()), (&mut hand_over, slabs.index() + 1)] {
            let mut own = fetch.clone();
            replace(&mut own, slabs.var, &slab);
            block.extend(rewriter.guarded(&Condition::less(&slab, &slabs.count), own));
        }
        (start, hand_over)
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
