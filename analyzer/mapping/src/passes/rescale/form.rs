//! Writes a rescaled product for one query, in the loops that its tile-level form takes as blocks.
//!
//! ```text
//! for each slab of keys that the mask leaves:
//!     for each key: its score, and the exponent from that; their maximum
//!     scale = exp(old maximum - new maximum); totals *= scale
//!     for each key: weight = exp(exponent - maximum); totals += weight
//!     for each value: sum = sum · scale + Σ weight · value
//! for each value: what its sum comes to; then the work around the product
//! ```

use fusescope_ir::source::Location;
use fusescope_ir::{
    BinaryOp, BufferId, Condition, FloatPredicate, Index, LoopMode, Node, Op, Reduction, ScalarType, Statement,
    UnaryOp, Value, accesses, allocations, guarded, replace, substitute,
};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter, bound};

use super::Attention;
use super::terms::Term;
use crate::contraction::{Point, Tiled};
use crate::passes::online::{extreme, finite};
use crate::tile_form::{TileForm, products};
use crate::{Style, Task};

/// The dimensions, in the order in which both products need them.
const QUERY: usize = 0;
const DEPTH: usize = 1;
const KEY: usize = 2;
const VALUE: usize = 3;

/// A tile has one query as its column, and so many values and keys.
pub fn task(rewriter: &mut Rewriter, attention: &Attention, tiled: &Tiled, [values, keys]: [i64; 2]) -> Option<Task> {
    let point = tiled.point(rewriter)?;
    let (element, at, depth) = (tiled.product.element, point.around.reduction.at, attention.depth.count.as_constant()?);
    let ([.., rows, query], slabs) = (&tiled.tiles.axes[..], Axis::of(point.around.reduction)) else { return None };
    let mut buffer =
        |name, ty, shape: &[i64]| rewriter.temporary(name, ty, shape.iter().map(|&it| it.into()).collect(), at);
    let total = |it: &super::factoring::Total| {
        let name = if matches!(it.op, BinaryOp::MaximumF | BinaryOp::MaxNumF) { "maximum" } else { "total" };
        buffer(name, attention.terms.ty(it.term), &[])
    };
    let totals = attention.factored.totals.iter().map(total).collect();
    let [shift, scale] = ["shift", "scale"].map(|name| buffer(name, element, &[]));
    let [queries, exponents, weights, sums] =
        [("query", depth), ("exponents", keys), ("weights", keys), ("sums", values)]
            .map(|(name, length)| buffer(name, element, &[length]));
    let mut form = TileForm { dimensions: ["m", "d", "n", "v"].map(String::from).into(), ..TileForm::default() };
    form.loops.insert(query.var, QUERY);
    form.skipping = Some(slabs.var);
    let arrays = [(queries, DEPTH), (exponents, KEY), (weights, KEY), (sums, VALUE)];
    form.registers = arrays.map(|(buffer, dimension)| (buffer, 1 << QUERY | 1 << dimension)).into();
    let first = [query.index(), slabs.index() * keys, rows.index() * values];
    let buffers = Buffers { totals, shift, scale, queries, exponents, weights, sums };
    let mut row = Row { rewriter, attention, point: &point, form, buffers, first, element, at };

    let mut body = row.start();
    let mut slab = Vec::from([exponents, weights, scale].map(Node::Allocate));
    slab.extend([row.exponents(), row.weights(), row.add_values()].concat());
    body.push(slabs.around(guarded(row.is_visible(keys), slab), LoopMode::Sequential, at));
    body.extend(row.finish());
    replace(&mut body, tiled.points[1].var, &0.into());
    let mut form = row.form;
    let widest = form.products.values().copied().max_by_key(|ty| ty.bits())?;
    let count = rewriter.most(&query.count).unwrap_or(i64::MAX);
    form.configurations = products::attention(count, [depth, keys, values], widest);
    Some(form.into_task(Band { axes: tiled.tiles.axes.clone(), body, at }, Style::Rescaled))
}

/// Whether the scores come from 16-bit floats.
pub fn has_narrow_factors(attention: &Attention) -> bool {
    let terms = &attention.terms;
    attention.factors.iter().all(|factor| terms.parts(*factor, |_| false).iter().any(|it| terms.ty(*it).bits() == 16))
}

struct Buffers {
    totals: Vec<BufferId>,
    /// The maximum that the sums are relative to, kept finite so that a masked start makes no NaN.
    shift: BufferId,
    scale: BufferId,
    queries: BufferId,
    exponents: BufferId,
    weights: BufferId,
    sums: BufferId,
}

struct Row<'a> {
    rewriter: &'a mut Rewriter,
    attention: &'a Attention,
    point: &'a Point<'a>,
    form: TileForm,
    buffers: Buffers,
    /// The query, the first key of the slab, and the first value of the tile.
    first: [Index; 3],
    element: ScalarType,
    at: Location,
}

/// Terms, each with the element that holds it.
type Held<'a> = &'a [(&'a Term, BufferId, &'a [Index])];

impl Row<'_> {
    fn axis(&mut self, dimension: usize) -> Axis {
        let [values, weights] = &self.point.factors;
        let (name, count) = match dimension {
            DEPTH => ("d", &self.attention.depth.count),
            KEY => ("key", &weights.term.count),
            _ => ("value", &values.along.count),
        };
        let axis = self.rewriter.axis(name, count);
        self.form.loops.insert(axis.var, dimension);
        axis
    }

    /// A loop, in whose body the terms' variables have their values.
    fn each(&self, axis: &Axis, totals: Vec<Reduction>, mut body: Vec<Node>) -> Node {
        let Attention { query, keys, values, depth, .. } = self.attention;
        let own = match self.form.loops[&axis.var] {
            DEPTH => (depth.var, axis.index()),
            KEY => (keys.var, &self.first[1] + axis.var),
            _ => (values.1, &self.first[2] + axis.var),
        };
        substitute(&mut body, &[own, (*query, self.first[0].clone())]);
        axis.around(body, if totals.is_empty() { LoopMode::Parallel } else { LoopMode::Reduction(totals) }, self.at)
    }

    fn statement(&self, write: impl FnOnce(&mut Writer)) -> Node {
        write::statement(self.element, self.at, write)
    }

    fn write(&self, writer: &mut Writer, value: Value, held: Held) -> Value {
        let terms = &self.attention.terms;
        terms.write(writer, value, &|part| match terms.get(part) {
            Term::Total(position) => Some((self.buffers.totals[*position], Vec::new())),
            term => held.iter().find(|it| it.0 == term).map(|it| (it.1, it.2.to_vec())),
        })
    }

    fn computing(&self, value: Value) -> Statement {
        let mut writer = Writer::new(self.element, self.at);
        self.write(&mut writer, value, &[]);
        writer.finish()
    }

    /// The total of the plain exponentials, which is a NaN just if some exponent is.
    fn denominator(&self) -> Option<BufferId> {
        let Attention { terms, factored, .. } = self.attention;
        let position = factored.totals.iter().position(|it| *terms.get(it.term) == Term::Exponential)?;
        Some(self.buffers.totals[position])
    }

    fn start(&mut self) -> Vec<Node> {
        let Buffers { shift, queries, sums, .. } = self.buffers;
        let (depth, value) = (self.axis(DEPTH), self.axis(VALUE));
        let mut body =
            Vec::from_iter([shift, queries, sums].iter().chain(&self.buffers.totals).map(|it| Node::Allocate(*it)));
        let load = self.statement(|it| {
            let factor = self.write(it, self.attention.factors[0], &[]);
            it.store(queries, &[depth.index()], factor);
        });
        body.push(self.each(&depth, Vec::new(), vec![load]));
        let clear = self.statement(|it| {
            let zero = it.push(Op::Constant(0));
            it.store(sums, &[value.index()], zero);
        });
        body.push(self.each(&value, Vec::new(), vec![clear]));
        body.push(self.statement(|it| {
            let lowest = extreme(it, self.element, -1.0);
            it.store(shift, &[], lowest);
            for (total, &kept) in self.attention.factored.totals.iter().zip(&self.buffers.totals) {
                it.of_type(self.attention.terms.ty(total.term)).clear(kept, &[], total.op);
            }
        }));
        body
    }

    /// `sum += Σ array · other` along a dimension, with the factors in the type `operand`.
    fn product(&mut self, sum: BufferId, (array, other): (BufferId, Value), along: usize, operand: ScalarType) -> Node {
        let axis = self.axis(along);
        self.form.products.insert(axis.var, operand);
        let add = self.statement(|it| {
            let (left, right) = (it.load(array, &[axis.index()]), self.write(it, other, &[]));
            let term = it.binary(BinaryOp::MulF, left, right);
            it.update(sum, BinaryOp::AddF, term);
        });
        self.each(&axis, vec![Reduction { buffer: sum, element: Vec::new(), op: BinaryOp::AddF }], vec![add])
    }

    /// A loop over the keys that adds the terms of those totals that are rescaled, or of the others.
    fn accumulate(&self, key: &Axis, is_rescaled: bool, held: Held, mut writer: Writer) -> Node {
        let (Attention { terms, factored, .. }, mut all) = (self.attention, Vec::new());
        for (position, total) in factored.totals.iter().enumerate().filter(|it| it.1.is_rescaled == is_rescaled) {
            // Triton's maximum passes over a NaN. It is put back at the end.
            let is_loose = position == factored.maximum && self.denominator().is_some();
            let (buffer, op) = (self.buffers.totals[position], if is_loose { BinaryOp::MaxNumF } else { total.op });
            let term = self.write(&mut writer, total.term, held);
            writer.of_type(terms.ty(total.term)).update(buffer, op, term);
            all.push(Reduction { buffer, element: Vec::new(), op });
        }
        self.each(key, all, vec![Node::Statement(writer.finish())])
    }

    fn exponents(&mut self) -> Vec<Node> {
        let (Attention { terms, factored, factors, .. }, exponents) = (self.attention, self.buffers.exponents);
        let (key, again) = (self.axis(KEY), self.axis(KEY));
        let score = self.rewriter.temporary("scores", self.element, Vec::new(), self.at);
        let operand = products::operand_type(factors.map(|it| self.computing(it)).each_ref(), self.element);
        let product = self.product(score, (self.buffers.queries, factors[1]), DEPTH, operand);
        let clear = self.statement(|it| it.clear(score, &[], BinaryOp::AddF));
        let store = self.statement(|it| {
            let exponent = self.write(it, factored.exponent, &[(&Term::Score, score, &[])]);
            it.store(exponents, &[key.index()], exponent);
        });
        let held = [(terms.get(factored.exponent), exponents, &[again.index()][..])];
        vec![
            self.each(&key, Vec::new(), vec![Node::Allocate(score), clear, product, store]),
            self.accumulate(&again, false, &held, Writer::new(self.element, self.at)),
        ]
    }

    /// Brings the totals to the new maximum, and turns the exponents into weights.
    fn weights(&mut self) -> Vec<Node> {
        let (factored, key) = (&self.attention.factored, self.axis(KEY));
        let exponential = self.rewriter.temporary("exponentials", self.element, Vec::new(), self.at);
        let Buffers { ref totals, shift, scale, exponents, weights, .. } = self.buffers;
        let exp_of_gap = |writer: &mut Writer, from, to| {
            let gap = writer.binary(BinaryOp::SubF, from, to);
            writer.unary(UnaryOp::Exp, gap)
        };
        let follow = self.statement(|it| {
            let (old, maximum) = (it.load(shift, &[]), it.load(totals[factored.maximum], &[]));
            let new = finite(it, self.element, maximum);
            it.store(shift, &[], new);
            let factor = exp_of_gap(it, old, new);
            it.store(scale, &[], factor);
            let rescaled = factored.totals.iter().zip(totals).filter(|it| it.0.is_rescaled);
            rescaled.for_each(|(_, &total)| it.update(total, BinaryOp::MulF, factor));
        });
        let (mut writer, held) = (Writer::new(self.element, self.at), [(&Term::Exponential, exponential, &[][..])]);
        let (exponent, current) = (writer.load(exponents, &[key.index()]), writer.load(shift, &[]));
        let value = exp_of_gap(&mut writer, exponent, current);
        writer.store(exponential, &[], value);
        let weight = self.write(&mut writer, factored.weight, &held);
        writer.store(weights, &[key.index()], weight);
        let mut each_key = self.accumulate(&key, true, &held, writer);
        each_key.blocks_mut().for_each(|body| body.insert(0, Node::Allocate(exponential)));
        vec![follow, each_key]
    }

    fn add_values(&mut self) -> Vec<Node> {
        let (Buffers { scale, weights, sums, .. }, value) = (&self.buffers, self.attention.values.0);
        let (scale, weights, sums, axis) = (*scale, *weights, *sums, self.axis(VALUE));
        let sum = self.rewriter.temporary("sums", self.element, Vec::new(), self.at);
        // Tensor cores take the weights in the values' type. That loses nothing that the original would have kept.
        let (private, mut results) = (allocations(self.point.around.before), accesses(self.point.around.after));
        results.retain(|it| it.is_write() && !private.contains(&it.buffer));
        let is_coarse = self.attention.rounds_weights
            || results.iter().all(|it| self.rewriter.buffer(it.buffer).element.bits() <= 16);
        let operand = if is_coarse { products::narrowest(&self.computing(value)) } else { self.element };
        let product = self.product(sum, (weights, value), KEY, operand);
        let rescale = self.statement(|it| {
            let (old, factor) = (it.load(sums, &[axis.index()]), it.load(scale, &[]));
            let new = it.binary(BinaryOp::MulF, old, factor);
            it.store(sum, &[], new);
        });
        let store = self.statement(|it| it.copy((sum, &[]), (sums, &[axis.index()])));
        vec![self.each(&axis, Vec::new(), vec![Node::Allocate(sum), rescale, product, store])]
    }

    /// False only if the mask hides a whole slab, of so many keys, from the query.
    fn is_visible(&self, length: i64) -> Condition {
        let (Attention { query, keys, hidden, .. }, key) = (self.attention, self.point.factors[1].term.var);
        let placed = hidden.replace(*query, &self.first[0]).replace(keys.var, &(&self.first[1] + key));
        let placed = placed.map_indices(&|index| self.rewriter.simplify(index));
        bound::throughout(&placed, key, length).replace(key, &0.into()).negated()
    }

    fn finish(&mut self) -> Vec<Node> {
        let (factored, sums, axis) = (&self.attention.factored, self.buffers.sums, self.axis(VALUE));
        let (maximum, place) = (self.buffers.totals[factored.maximum], [axis.index()]);
        let restore = self.denominator().map(|total| {
            self.statement(|it| {
                let (total, largest) = (it.load(total, &[]), it.load(maximum, &[]));
                let is_nan = it.of_type(ScalarType::BOOL).push(Op::CompareFloat(FloatPredicate::Uno, total, total));
                let value = it.of_type(self.element).push(Op::Select(is_nan, total, largest));
                it.store(maximum, &[], value);
            })
        });
        let settle = self.statement(|it| {
            let result = self.write(it, factored.result, &[(&Term::Sum, sums, &place)]);
            it.store(sums, &place, result);
        });
        // A sum of no terms stays as it is.
        let mut body = guarded(Condition::less(&0.into(), &self.attention.keys.count), vec![settle]);
        body.extend(self.point.finish(self.rewriter, (sums, &place), [axis.index(), 0.into()]));
        restore.into_iter().chain([self.each(&axis, Vec::new(), body)]).collect()
    }
}
