//! `while` loops that count, which are plain loops.

use fusescope_ir::{BinaryOp, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Block, INTEGER_PREDICATES, Operation, Tree, ValueId};

use super::build::Scalar;
use super::operands::{Item, body};
use super::{Lowered, Lowering, Refusal, require, unmodelled};

/// Of a loop that runs while its carried value at `position` is below `end`, and adds `step` to it each time.
pub struct Counter {
    pub position: usize,
    /// It is the same in every iteration, and has a meaning before the loop.
    pub end: ValueId,
    pub step: i64,
}

pub fn not_counted() -> Refusal {
    unmodelled("its number of iterations is not known before it runs")
}

/// Also gives, for each argument of the body, the position of the carried value that the condition hands to it.
fn scf_counter(tree: &Tree, op: &Operation, test: &Block, block: &Block) -> Option<(Counter, Vec<usize>)> {
    let (condition, others) = test.operations.split_last()?;
    let (holds, forwarded) =
        Some(&tree[*condition]).filter(|op| &*op.name == "scf.condition")?.operands.split_first()?;
    let position_of = |value: &ValueId| test.arguments.iter().position(|argument| argument == value);
    let forwarded: Vec<usize> = forwarded.iter().map(position_of).collect::<Option<_>>()?;
    let producer =
        |value: ValueId, name: &str| tree.producer(value).filter(|op| *op.name == *name && op.is_understood());
    let comparison = producer(*holds, "arith.cmpi")?;
    let predicate = INTEGER_PREDICATES.get(usize::try_from(comparison.attribute("predicate")?.as_integer()?).ok()?)?;
    let (("slt", &[counted, end]) | ("sgt", &[end, counted])) = (*predicate, &comparison.operands[..]) else {
        return None;
    };
    let next = &tree[*block.operations.last()?].operands;
    let origin = |value: ValueId| forwarded.get(block.arguments.iter().position(|it| *it == value)?).copied();
    let position = position_of(&counted)?;
    let &[a, b] = &producer(*next.get(position)?, "arith.addi")?.operands[..] else { return None };
    let step = if origin(a) == Some(position) { b } else { Some(a).filter(|_| origin(b) == Some(position))? };
    let step = producer(step, "arith.constant")?.attribute("value").and_then(Attribute::as_integer)?;
    let end = match position_of(&end) {
        Some(at) => Some(*op.operands.get(at)?).filter(|_| next.get(at).and_then(|it| origin(*it)) == Some(at))?,
        None => end,
    };
    let is_plain = others.iter().all(|other| *other == comparison.id() || &*tree[*other].name == "arith.constant");
    is_plain.then_some((Counter { position, end, step }, forwarded))
}

impl<'a> Lowering<'a> {
    pub fn scf_while(&mut self, op: &'a Operation) -> Lowered {
        let (test, block, tree) = (body(op, 0)?, body(op, 1)?, self.tree);
        require(test.arguments.len() == op.operands.len(), "its operands do not match its block arguments")?;
        let (counter, forwarded) = scf_counter(tree, op, test, block).ok_or_else(not_counted)?;
        let mut constants = test.operations.iter().map(|op| &tree[*op]).filter(|op| &*op.name == "arith.constant");
        constants.try_for_each(|constant| self.constant(constant, "value"))?;
        self.counted_loop(op, block, &counter, &forwarded)
    }

    /// Each argument of the body, and each result, is the carried value at the position that `forwarded` gives.
    pub fn counted_loop(
        &mut self,
        op: &Operation,
        block: &'a Block,
        counter: &Counter,
        forwarded: &[usize],
    ) -> Lowered {
        let next = block.operations.last().map_or(&[][..], |last| &self.tree[*last].operands);
        let is_even =
            next.len() == op.operands.len() && [block.arguments.len(), op.results.len()] == [forwarded.len(); 2];
        require(is_even, "its initial values, block arguments and results do not match")?;
        if forwarded.iter().enumerate().any(|(at, position)| forwarded[..at].contains(position)) {
            return Err(unmodelled("it hands one value to its body twice"));
        }
        let (ty, [lower, upper], last) = self.counter_range(op.operands[counter.position], counter)?;
        let changing = forwarded.iter().zip(&block.arguments).zip(&op.results);
        let changing = changing.filter(|((at, argument), _)| **at != counter.position && next[**at] != **argument);
        let (mut slots, mut arguments, mut yielded) = (Vec::new(), Vec::new(), Vec::new());
        for ((at, argument), result) in changing {
            slots.push(self.slot_for(op, op.operands[*at], *argument, *result)?);
            arguments.push(*argument);
            yielded.push(next[*at]);
        }
        let bounds = [self.ir.bound(lower), self.ir.bound(upper)];
        let own = forwarded.iter().position(|at| *at == counter.position).ok_or_else(not_counted)?;
        let open = self.enter_loop(self.name(block.arguments[own]), bounds, counter.step, LoopOrigin::Written)?;
        let define = |this: &mut Self, values: &[ValueId], count: Scalar, held: Vec<Item>| {
            let mut held = held.into_iter();
            for ((value, at), argument) in values.iter().zip(forwarded).zip(&block.arguments) {
                let item = match this.item(op.operands[*at]) {
                    Item::Scalar(_) if *at == counter.position => count.into(),
                    _ if *at == counter.position => this.ir.splat(count, Vec::new()).into(),
                    unchanged if !arguments.contains(argument) => unchanged,
                    first => held.next().unwrap_or(first),
                };
                this.define(*value, item)?;
            }
            Ok(())
        };
        let (count, held) = (self.ir.affine(open.counter(), ty), self.contents(&slots, false));
        define(self, &block.arguments, count, held)?;
        self.block(block)?;
        self.hand_over(&slots, &arguments, &yielded)?;
        self.leave_loops(vec![open]);
        let held = self.contents(&slots, true);
        define(self, &op.results, last, held)
    }

    /// The counter's type, its bounds as indices, and its value after the loop.
    fn counter_range(&mut self, first: ValueId, counter: &Counter) -> Lowered<(ScalarType, [Scalar; 2], Scalar)> {
        let (start, end) = (self.view_or_scalar(first)?, self.view_or_scalar(counter.end)?);
        let ty = start.element;
        if ty.is_float() || end.element != ty || start.rank() > 0 || self.is_unsigned(first) || counter.step < 1 {
            return Err(not_counted());
        }
        let (start, end) = (self.only_element(&start)?, self.only_element(&end)?);
        // With a longer step, the counter may pass the end of its type and start again.
        let room = (i64::MAX >> (64 - ty.bits())) - counter.step;
        if counter.step > 1 && self.ir.as_integer(end).is_none_or(|end| end > room) && ty != ScalarType::Index {
            return Err(unmodelled("its counter may wrap before it reaches its end"));
        }
        let end = self.ir.binary(BinaryOp::MaxSI, start, end);
        let [lower, upper] = [start, end].map(|bound| self.ir.convert(bound, ScalarType::Index, false));
        let (span, step) = (self.ir.binary(BinaryOp::SubI, upper, lower), self.ir.index(counter.step));
        let trips = self.ir.binary(BinaryOp::CeilDivSI, span, step);
        let last = if counter.step == 1 { upper } else { self.ir.plus_product(lower, trips, step) };
        Ok((ty, [lower, upper], self.ir.convert(last, ty, false)))
    }
}
