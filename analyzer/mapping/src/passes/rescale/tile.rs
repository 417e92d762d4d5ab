//! Writes the kernel of a rescaled product.
//!
//! ```text
//! for each tile of queries, in parallel:
//!     for each slab of keys that the mask leaves, and each panel of the queries:
//!         scores = keys · queries; exponents from those; their maximum
//!         scale = exp(old maximum - new maximum); sums and totals *= scale
//!         weights = exp(exponents - maximum); totals += weights; sums += values · weights
//!     sums = what they come to; then the work around the product
//! ```

use fusescope_ir::{
    BinaryOp, BufferId, Condition, Index, LoopMode, Node, Statement, UnaryOp, Value, guarded, substitute,
};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter, bound};

use super::Attention;
use super::terms::Term;
use crate::ceil_div;
use crate::contraction::Tiled;
use crate::factor::Factor;
use crate::passes::blocks::{Block, Blocks, Panel};
use crate::passes::online::{extreme, finite};
use crate::passes::pack::{self, Layout};

/// The queries are the columns of `tiled`. Scores are multiplied in blocks of `key_rows`.
pub fn tiles(
    rewriter: &mut Rewriter,
    attention: &Attention,
    tiled: &Tiled,
    layout: &Layout,
    key_rows: i64,
    is_serial: bool,
) -> Option<Band> {
    let point = tiled.point(rewriter)?;
    let (&Layout { tile: [height, width, slab], block, .. }, at) = (layout, point.around.reduction.at);
    let (slabs, [values, weights]) = (Axis::of(point.around.reduction), &point.factors);
    let (columns, depth, panels) = (&weights.along.count, attention.depth.count.as_constant()?, width / block.width());
    let element = tiled.product.element;
    let mut blocks = Blocks { rewriter, block, element, is_serial, at, allocations: Vec::new() };
    let lines = blocks.lines_for(height);
    let kept = |blocks: &mut Blocks, name, ty| Panel::of(blocks.buffer(name, ty, &[panels, 1, block.width()]));
    let totals =
        attention.factored.totals.iter().map(|it| kept(&mut blocks, "total", attention.terms.ty(it.term))).collect();
    let tile = Tile {
        attention,
        first: [tiled.tiles.axes.last()?.index() * width, slabs.index() * slab],
        queries: &weights.along,
        keys: &weights.term,
        totals,
        shifts: kept(&mut blocks, "shift", element),
        scales: kept(&mut blocks, "scale", element),
        sums: blocks.panel("sums", Some(panels), lines),
        scores: blocks.panel("scores", None, ceil_div(slab, key_rows) * key_rows),
        lines: lines.into(),
    };
    let packed = blocks.panel("queries", Some(panels), depth);
    let [queries, keys] = [0, 1].map(|side| tile.factor(&blocks, side));
    let first_row = tiled.tiles.axes[tiled.tiles.axes.len() - 2].index() * height;
    let mut values = Factor { statement: tile.statement(&blocks, attention.values.0), ..values.clone() };
    values.statement.map_indices(&|index| index.replace(attention.values.1, &(&first_row + values.along.var)));

    let mut body = blocks.each_panel(columns, |it, panel| {
        [it.right(&queries, panel, &packed.number(panel)), tile.start(it, panel)].concat()
    });
    let ((copy_keys, keys), (copy_values, values)) = (blocks.left(&keys), blocks.left(&values));
    let each_panel = blocks.each_panel(columns, |it, panel| {
        it.block = Block { rows: key_rows, ..block };
        let scores = it.multiply(&keys, &packed.number(panel), &tile.scores, &[], true);
        it.block = block;
        let weights = tile.weights(it, panel);
        [scores, weights, it.multiply(&values, &tile.scores, &tile.sums.number(panel), &[], false)].concat()
    });
    let each_slab =
        guarded(tile.is_visible(blocks.rewriter, [width, slab]), [copy_keys, copy_values, each_panel].concat());
    body.push(slabs.around(each_slab, LoopMode::Sequential, at));
    body.extend(blocks.each_panel(columns, |it, panel| {
        [tile.settle(it, panel), pack::finish(it, &point, panel, &tile.sums.number(panel))].concat()
    }));
    Some(Band { axes: tiled.tiles.axes.clone(), body: [blocks.allocations, body].concat(), at })
}

struct Tile<'a> {
    attention: &'a Attention,
    /// The first query of the tile, and the first key of the slab.
    first: [Index; 2],
    /// Those of one tile and slab.
    queries: &'a Axis,
    keys: &'a Axis,
    /// One line each.
    totals: Vec<Panel>,
    /// The maximum that the sums are relative to, kept finite so that a masked start makes no NaN.
    shifts: Panel,
    scales: Panel,
    sums: Panel,
    /// By key: the scores, which become exponents, then exponentials, then weights.
    scores: Panel,
    /// Of the sums.
    lines: Index,
}

/// Writes what happens at one line and column of a panel.
type Step<'a> = &'a dyn Fn(&mut Writer, &Cell);

struct Cell<'a> {
    tile: &'a Tile<'a>,
    panel: &'a Axis,
    line: Index,
    column: Index,
}

impl Cell<'_> {
    /// In a panel that has one line for each of the tile's panels.
    fn of_query(&self, kept: &Panel) -> (BufferId, Vec<Index>) {
        (kept.buffer, kept.number(self.panel).cell(0, &self.column))
    }

    fn score(&self) -> (BufferId, Vec<Index>) {
        (self.tile.scores.buffer, self.tile.scores.cell(&self.line, &self.column))
    }

    fn sum(&self) -> (BufferId, Vec<Index>) {
        (self.tile.sums.buffer, self.tile.sums.number(self.panel).cell(&self.line, &self.column))
    }

    /// `held` is the term that the scores' cell holds.
    fn write(&self, writer: &mut Writer, value: Value, held: Option<Value>) -> Value {
        let terms = &self.tile.attention.terms;
        terms.write(writer, value, &|part| match terms.get(part) {
            _ if Some(part) == held => Some(self.score()),
            Term::Exponential => Some(self.score()),
            Term::Sum => Some(self.sum()),
            Term::Total(position) => Some(self.of_query(&self.tile.totals[*position])),
            _ => None,
        })
    }

    /// Adds the terms of those totals that are rescaled, or of the others.
    fn accumulate(&self, writer: &mut Writer, is_rescaled: bool) {
        let factored = &self.tile.attention.factored;
        for (total, kept) in factored.totals.iter().zip(&self.tile.totals).filter(|it| it.0.is_rescaled == is_rescaled)
        {
            let term = self.write(writer, total.term, Some(factored.exponent));
            combine(writer, self.of_query(kept), total.op, term);
        }
    }
}

fn load(writer: &mut Writer, (buffer, element): (BufferId, Vec<Index>)) -> Value {
    writer.load(buffer, &element)
}

fn store(writer: &mut Writer, (buffer, element): (BufferId, Vec<Index>), value: Value) {
    writer.store(buffer, &element, value);
}

fn combine(writer: &mut Writer, place: (BufferId, Vec<Index>), op: BinaryOp, value: Value) {
    let old = load(writer, place.clone());
    let new = writer.binary(op, old, value);
    store(writer, place, new);
}

impl Tile<'_> {
    /// Gives the terms' variables the values of a query of the tile, and of a key of the slab.
    fn place(&self, body: &mut [Node], [query, key]: [Index; 2]) {
        let Attention { query: query_var, keys, .. } = self.attention;
        substitute(body, &[(*query_var, query + &self.first[0]), (keys.var, key + &self.first[1])]);
    }

    /// What computes a term at the variables of a tile's queries and a slab's keys.
    fn statement(&self, blocks: &Blocks, term: Value) -> Statement {
        let mut writer = Writer::new(blocks.element, blocks.at);
        self.attention.terms.write(&mut writer, term, &|_| None);
        let mut statement = writer.finish();
        let values = [(self.attention.query, self.queries), (self.attention.keys.var, self.keys)];
        for ((var, axis), first) in values.into_iter().zip(&self.first) {
            statement.map_indices(&|index| index.replace(var, &(first + axis.var)));
        }
        statement
    }

    /// That of the queries, or that of the keys.
    fn factor(&self, blocks: &Blocks, side: usize) -> Factor {
        let statement = self.statement(blocks, self.attention.factors[side]);
        Factor { statement, along: [self.queries, self.keys][side].clone(), term: self.attention.depth.clone() }
    }

    /// False only if the mask hides a whole slab from a whole tile, of these sizes.
    fn is_visible(&self, rewriter: &Rewriter, sizes: [i64; 2]) -> Condition {
        let mut hidden = self.attention.hidden.clone();
        let axes = [(self.attention.query, self.queries), (self.attention.keys.var, self.keys)];
        for (((var, axis), first), size) in axes.into_iter().zip(&self.first).zip(sizes) {
            hidden = hidden.map_indices(&|index| rewriter.simplify(&index.replace(var, &(first + axis.var))));
            hidden = bound::throughout(&hidden, axis.var, size).replace(axis.var, &0.into());
        }
        hidden.negated()
    }

    fn statements(&self, blocks: &Blocks, cell: &Cell, steps: &[Step]) -> Vec<Node> {
        let write = |step: &Step| write::statement(blocks.element, blocks.at, |writer| step(writer, cell));
        let mut body: Vec<_> = steps.iter().map(write).collect();
        self.place(&mut body, [&cell.column + cell.panel.index() * blocks.block.width(), cell.line.clone()]);
        body
    }

    /// Runs the steps for each query of a panel, and each of so many lines.
    fn each(&self, blocks: &mut Blocks, panel: &Axis, lines: &Index, order: Order, steps: &[Step]) -> Vec<Node> {
        let columns = blocks.columns_in(panel, &self.queries.count);
        let [line, column] =
            [("line", lines), ("query", &columns)].map(|(name, count)| blocks.rewriter.axis(name, count));
        let body =
            self.statements(blocks, &Cell { tile: self, panel, line: line.index(), column: column.index() }, steps);
        let at = blocks.at;
        vec![match order {
            Order::Any => line.around(vec![column.around(body, LoopMode::Parallel, at)], LoopMode::Parallel, at),
            Order::LinesOutside => {
                line.around(vec![column.around(body, LoopMode::Parallel, at)], LoopMode::Sequential, at)
            }
            Order::LinesInside => {
                column.around(vec![line.around(body, LoopMode::Sequential, at)], LoopMode::Parallel, at)
            }
        }]
    }

    /// Runs steps for every key, each with whether it accumulates. A core does them all in one pass. A team shares out
    /// the keys too, wherever nothing accumulates.
    fn each_key(&self, blocks: &mut Blocks, panel: &Axis, steps: &[(Step, bool)]) -> Vec<Node> {
        if blocks.is_serial {
            let steps: Vec<_> = steps.iter().map(|it| it.0).collect();
            return self.each(blocks, panel, &self.keys.count, Order::LinesOutside, &steps);
        }
        let order = |accumulates| if accumulates { Order::LinesInside } else { Order::Any };
        steps
            .iter()
            .flat_map(|&(step, accumulates)| self.each(blocks, panel, &self.keys.count, order(accumulates), &[step]))
            .collect()
    }

    fn start(&self, blocks: &mut Blocks, panel: &Axis) -> Vec<Node> {
        let (element, one) = (blocks.element, Index::from(1));
        let mut body = blocks.clear(&self.sums.number(panel), &self.lines, BinaryOp::AddF);
        for (total, kept) in self.attention.factored.totals.iter().zip(&self.totals) {
            body.extend(blocks.clear(&kept.number(panel), &one, total.op));
        }
        let lowest: Step = &|writer, cell| {
            let lowest = extreme(writer, element, -1.0);
            store(writer, cell.of_query(&self.shifts), lowest);
        };
        [body, self.each(blocks, panel, &one, Order::LinesInside, &[lowest])].concat()
    }

    /// Turns the scores of a slab into weights, and brings what has been summed so far to their scale.
    fn weights(&self, blocks: &mut Blocks, panel: &Axis) -> Vec<Node> {
        let (element, Attention { factored, score, terms, .. }) = (blocks.element, self.attention);
        let exponents: Step = &|writer, cell| {
            let exponent = cell.write(writer, factored.exponent, Some(*score));
            store(writer, cell.score(), exponent);
        };
        let shift: Step = &|writer, cell| {
            let old = load(writer, cell.of_query(&self.shifts));
            let maximum = load(writer, cell.of_query(&self.totals[factored.maximum]));
            let new = finite(writer, element, maximum);
            store(writer, cell.of_query(&self.shifts), new);
            let gap = writer.binary(BinaryOp::SubF, old, new);
            let scale = writer.unary(UnaryOp::Exp, gap);
            store(writer, cell.of_query(&self.scales), scale);
            for (_, kept) in factored.totals.iter().zip(&self.totals).filter(|it| it.0.is_rescaled) {
                combine(writer, cell.of_query(kept), BinaryOp::MulF, scale);
            }
        };
        let rescale: Step = &|writer, cell| {
            let scale = load(writer, cell.of_query(&self.scales));
            combine(writer, cell.sum(), BinaryOp::MulF, scale);
        };
        let exponentials: Step = &|writer, cell| {
            let (exponent, shift) = (load(writer, cell.score()), load(writer, cell.of_query(&self.shifts)));
            let gap = writer.binary(BinaryOp::SubF, exponent, shift);
            let exponential = writer.unary(UnaryOp::Exp, gap);
            store(writer, cell.score(), exponential);
        };
        let weigh: Step = &|writer, cell| {
            let weight = cell.write(writer, factored.weight, None);
            store(writer, cell.score(), weight);
        };
        let [plain, rescaled]: [Step; 2] =
            [&|it, cell| cell.accumulate(it, false), &|it, cell| cell.accumulate(it, true)];
        let mut second = vec![(exponentials, false), (rescaled, true)];
        second.extend((*terms.get(factored.weight) != Term::Exponential).then_some((weigh, false)));
        [
            self.each_key(blocks, panel, &[(exponents, false), (plain, true)]),
            self.each(blocks, panel, &1.into(), Order::LinesInside, &[shift]),
            self.each(blocks, panel, &self.lines, Order::Any, &[rescale]),
            self.each_key(blocks, panel, &second),
        ]
        .concat()
    }

    /// A sum of no terms stays as it is.
    fn settle(&self, blocks: &mut Blocks, panel: &Axis) -> Vec<Node> {
        let settle: Step = &|writer, cell| {
            let result = cell.write(writer, self.attention.factored.result, None);
            store(writer, cell.sum(), result);
        };
        let body = self.each(blocks, panel, &self.lines, Order::LinesInside, &[settle]);
        guarded(Condition::less(&0.into(), &self.attention.keys.count), body)
    }
}

/// How the loops over a panel's lines and its queries nest. Queries are always independent.
#[derive(Clone, Copy)]
enum Order {
    Any,
    LinesOutside,
    LinesInside,
}
