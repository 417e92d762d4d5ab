//! Multiplies in blocks of registers: a few rows, by the few vectors of columns that make a *panel*.
//!
//! The left factor is read one value at a time, so it may stay where it is. The right one is copied into a panel.

use fusescope_ir::source::Location;
use fusescope_ir::{
    Access, BinaryOp, BufferId, Condition, Index, LoopMode, Node, ScalarType, Subscript, guarded, map_indices,
    substitute,
};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter, bound};

use crate::ceil_div;
use crate::factor::{Factor, Grain};

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub rows: i64,
    pub vectors: i64,
    /// Of a vector; on a card, the threads that stand for one.
    pub lanes: i64,
}

impl Block {
    /// The columns of a panel.
    pub fn width(self) -> i64 {
        self.vectors * self.lanes
    }
}

/// Lines of one panel's width, in the last two dimensions of a private buffer.
#[derive(Clone)]
pub struct Panel {
    pub buffer: BufferId,
    outer: Option<Index>,
}

impl Panel {
    pub fn of(buffer: BufferId) -> Self {
        Self { buffer, outer: None }
    }

    /// This one, of a buffer that holds several.
    pub fn number(&self, panel: &Axis) -> Self {
        Self { buffer: self.buffer, outer: Some(panel.index()) }
    }

    pub fn cell(&self, line: impl Into<Index>, column: impl Into<Index>) -> Vec<Index> {
        self.outer.iter().cloned().chain([line.into(), column.into()]).collect()
    }
}

/// Where a left factor is read from, at the variables of its axes.
pub struct Left {
    buffer: BufferId,
    element: Vec<Index>,
    rows: Axis,
    terms: Axis,
}

/// Writes the parts of one tile.
pub struct Blocks<'a> {
    pub rewriter: &'a mut Rewriter,
    pub block: Block,
    pub element: ScalarType,
    /// One thread runs the whole tile, in vectors.
    pub is_serial: bool,
    pub at: Location,
    /// The private buffers so far.
    pub allocations: Vec<Node>,
}

impl Blocks<'_> {
    pub fn buffer(&mut self, name: &str, element: ScalarType, shape: &[i64]) -> BufferId {
        let buffer = self.rewriter.temporary(name, element, shape.iter().map(|&it| it.into()).collect(), self.at);
        self.allocations.push(Node::Allocate(buffer));
        buffer
    }

    /// One panel, or so many. Its lines are padded to whole vectors, so that it can be transposed.
    pub fn panel(&mut self, name: &str, count: Option<i64>, lines: i64) -> Panel {
        let lines = if self.is_serial { self.whole(&lines.into()).constant_term() } else { lines };
        let shape: Vec<_> = count.into_iter().chain([lines, self.block.width()]).collect();
        Panel::of(self.buffer(name, self.element, &shape))
    }

    fn whole(&self, count: &Index) -> Index {
        if bound::is_multiple(count, self.block.lanes) {
            count.clone()
        } else {
            count.ceil_div(self.block.lanes) * self.block.lanes
        }
    }

    fn most(&self, count: &Index) -> i64 {
        self.rewriter.ranges.of(count).max
    }

    /// Two parallel loops, around what `body` makes of their variables.
    pub fn nest(
        &mut self,
        loops: [(&str, &Index); 2],
        body: impl FnOnce(&Rewriter, [Index; 2]) -> Vec<Node>,
    ) -> Vec<Node> {
        let axes = loops.map(|(name, count)| self.rewriter.axis(name, count));
        let body = body(self.rewriter, axes.each_ref().map(Axis::index));
        Band { axes: axes.into(), body, at: self.at }.into_loops(&LoopMode::Parallel)
    }

    /// The panels of so many columns, one after another.
    pub fn each_panel(&mut self, columns: &Index, body: impl FnOnce(&mut Self, &Axis) -> Vec<Node>) -> Vec<Node> {
        let count = self.rewriter.simplify(&columns.ceil_div(self.block.width()));
        // A tile has at least one column.
        let panel = self.rewriter.axis("panel", if self.most(&count) == 1 { 1.into() } else { count });
        vec![panel.around(body(self, &panel), LoopMode::Sequential, self.at)]
    }

    /// Those of so many columns that lie in a panel.
    pub fn columns_in(&self, panel: &Axis, columns: &Index) -> Index {
        let width = self.block.width();
        if bound::is_multiple(columns, width) {
            return width.into();
        }
        let rest = columns.min_choices().into_iter().filter(|it| !bound::is_multiple(it, width));
        Index::min_of(rest.map(|it| it - panel.index() * width).chain([width.into()]))
    }

    /// The position itself, or the last one of `count` if it lies past them in a run of this length.
    pub fn clamped(position: Index, count: &Index, run: i64) -> Index {
        if bound::is_multiple(count, run) { position } else { Index::min_of([position, count - 1]) }
    }

    pub fn clear(&mut self, panel: &Panel, lines: &Index, op: BinaryOp) -> Vec<Node> {
        let (element, at) = (self.rewriter.buffer(panel.buffer).element, self.at);
        self.nest([("line", lines), ("column", &self.block.width().into())], |_, [line, column]| {
            vec![write::statement(element, at, |it| it.clear(panel.buffer, &panel.cell(line, column), op))]
        })
    }

    /// A new buffer in which each column of a panel is a row, and what fills it.
    pub fn transposed(&mut self, panel: &Panel, lines: &Index) -> (BufferId, Vec<Node>) {
        let (lines, width, element, at) = (self.whole(lines), self.block.width(), self.element, self.at);
        let turned = self.buffer("turned", element, &[width, self.most(&lines)]);
        let copy = self.nest([("line", &lines), ("column", &width.into())], |_, [line, column]| {
            let from = panel.cell(&line, &column);
            vec![write::statement(element, at, |it| it.copy((panel.buffer, &from), (turned, &[column, line])))]
        });
        (turned, copy)
    }

    /// What makes a factor ready to be the left one, and where it is then.
    pub fn left(&mut self, factor: &Factor) -> (Vec<Node>, Left) {
        let (rows, terms) = (factor.along.clone(), factor.term.clone());
        let load = if self.is_serial { factor.in_place(self.rewriter) } else { factor.as_load() };
        if let Some(Access { buffer, subscripts, .. }) = load {
            let element = subscripts.iter().filter_map(Subscript::as_affine).cloned().collect();
            return (Vec::new(), Left { buffer: *buffer, element, rows, terms });
        }
        let is_by_terms = factor.grain(self.rewriter) == Grain::Along;
        let [outer, inner] = if is_by_terms { [&terms, &rows] } else { [&rows, &terms] };
        // The padding keeps neighbouring lines out of one set or bank.
        let padded = self.most(&inner.count) + if self.is_serial { self.block.lanes } else { 1 };
        let buffer = self.buffer("left", self.element, &[self.most(&outer.count), padded]);
        let element = vec![outer.index(), inner.index()];
        let copy = self.nest([("line", &outer.count), ("cell", &inner.count)], |_, cell| {
            let mut place = cell.clone();
            place.rotate_left(usize::from(is_by_terms));
            factor.stored(place, buffer, &cell)
        });
        (copy, Left { buffer, element, rows, terms })
    }

    /// Copies one panel of a factor. No cell is left undefined, since a stray subnormal number would be slow.
    pub fn right(&mut self, factor: &Factor, panel: &Axis, to: &Panel) -> Vec<Node> {
        let (width, terms, columns) = (self.block.width(), &factor.term.count, &factor.along.count);
        let place = |column: &Index| column + panel.index() * width;
        if factor.grain(self.rewriter) != Grain::Terms {
            let is_ragged = !bound::is_multiple(columns, width);
            let clear = if is_ragged { self.clear(to, terms, BinaryOp::AddI) } else { Vec::new() };
            let is_short = Condition::less(&self.columns_in(panel, columns), &width.into());
            let copy = self.nest([("k", terms), ("column", &self.columns_in(panel, columns))], |_, [k, column]| {
                factor.stored([place(&column), k.clone()], to.buffer, &to.cell(k, column))
            });
            return [guarded(is_short, clear), copy].concat();
        }
        let is_direct = !self.is_serial || (factor.as_load().is_some() && bound::is_multiple(terms, self.block.lanes));
        let (whole, element, at) = (self.whole(terms), self.element, self.at);
        let lines = (!is_direct).then(|| self.buffer("lines", element, &[width, self.most(&whole)]));
        let mut copy = self.nest([("column", &width.into()), ("k", terms)], |_, [column, k]| {
            let from = [Self::clamped(place(&column), columns, width), k.clone()];
            match lines {
                Some(lines) => factor.stored(from, lines, &[column, k]),
                None => factor.stored(from, to.buffer, &to.cell(k, column)),
            }
        });
        if let Some(lines) = lines {
            copy.extend(self.nest([("column", &width.into()), ("k", &whole)], |_, [column, k]| {
                let cell = to.cell(&k, &column);
                vec![write::statement(element, at, |it| it.copy((lines, &[column, k]), (to.buffer, &cell)))]
            }));
        }
        copy
    }

    /// The lines of sums that so many rows need.
    pub fn lines_for(&self, rows: i64) -> i64 {
        ceil_div(rows, self.block.rows) * self.block.rows
    }

    /// `sums += left · right`, or `=` if it `starts` them. Runs of terms of the `window`'s extents get loops of their
    /// own, which spares a convolution its divisions.
    pub fn multiply(&mut self, left: &Left, right: &Panel, sums: &Panel, window: &[i64], starts: bool) -> Vec<Node> {
        let (Block { rows, vectors, lanes }, element, at) = (self.block, self.element, self.at);
        let [multiply, add] =
            if element.is_float() { [BinaryOp::MulF, BinaryOp::AddF] } else { [BinaryOp::MulI, BinaryOp::AddI] };
        let blocks = self.rewriter.axis("row", left.rows.count.ceil_div(rows));
        let lane = self.rewriter.axis("lane", lanes);
        let windows = self.rewriter.simplify(&left.terms.count.floor_div(window.iter().product()));
        let mut terms = vec![self.rewriter.axis("k", windows)];
        terms.extend(window.iter().map(|&extent| self.rewriter.axis("w", extent)));
        let term = terms[1..].iter().fold(terms[0].index(), |outer, it| outer * it.count.constant_term() + it.var);

        let [mut load, mut step, mut store] = [(); 3].map(|()| Writer::new(element, at));
        let columns: Vec<_> = (0..vectors).map(|vector| lane.index() + vector * lanes).collect();
        let rights: Vec<_> = columns.iter().map(|column| step.load(right.buffer, &right.cell(&term, column))).collect();
        let mut body = Vec::new();
        for within in 0..rows {
            let row = blocks.index() * rows + within;
            let read = if within == 0 { row.clone() } else { Self::clamped(row.clone(), &left.rows.count, rows) };
            let place: Vec<_> = left.element.iter().map(|it| it.replace(left.rows.var, &read)).collect();
            let value = step.load(left.buffer, &place);
            for (vector, column) in columns.iter().enumerate() {
                let sum = self.rewriter.temporary(&format!("sum{within}_{vector}"), element, Vec::new(), at);
                let cell = sums.cell(&row, column);
                body.push(Node::Allocate(sum));
                if starts {
                    load.clear(sum, &[], add)
                } else {
                    load.copy((sums.buffer, &cell), (sum, &[]))
                }
                let product = step.binary(multiply, value, rights[vector]);
                step.update(sum, add, product);
                store.copy((sum, &[]), (sums.buffer, &cell));
            }
        }
        let [load, step, store] = [load, step, store].map(|writer| vec![Node::Statement(writer.finish())]);
        let mut steps = Band { axes: terms, body: step, at };
        substitute(&mut steps.body, &[(left.terms.var, term)]);
        body.extend([load, steps.into_loops(&LoopMode::Sequential), store].concat());
        map_indices(&mut body, &|index| self.rewriter.simplify(index));
        Band { axes: vec![blocks, lane], body, at }.into_loops(&LoopMode::Parallel)
    }
}
