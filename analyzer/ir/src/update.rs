//! Recognises `x = x op …`, however the source spelled it.

use crate::{BinaryOp, FloatPredicate, IntPredicate, Op, Reduction, Statement, Value};

impl Statement {
    /// The update whose load or store the access at `position` is. The element's old value has no other use.
    pub fn update(&self, position: usize) -> Option<Reduction> {
        let access = Some(&self.accesses[position]).filter(|access| access.is_exact())?;
        let is_here = |other: usize| {
            let other = &self.accesses[other];
            other.when.is_none() && other.buffer == access.buffer && other.subscripts == access.subscripts
        };
        // Between the load and the store, nothing else of the statement may touch the element.
        let (load, store) = match access.is_write() {
            true => ((0..position).rfind(|&other| is_here(other))?, position),
            false => (position, (position + 1..self.accesses.len()).find(|&other| is_here(other))?),
        };
        let value = self.body.iter().find_map(|instruction| match instruction.op {
            Op::Store(access, value) if access == store => Some(value),
            _ => None,
        })?;
        let found = match combining_op(self.op(value)) {
            Some(op) => (op, accumulator(self, value, op, &is_here, 0)?),
            None => selected_extreme(self, value, &is_here)?,
        };
        let op = (found.1 == load).then_some(found.0)?;
        let element = access.subscripts.iter().filter_map(|subscript| subscript.as_affine().cloned()).collect();
        Some(Reduction { buffer: access.buffer, element, op })
    }
}

fn combining_op(op: Op) -> Option<BinaryOp> {
    match op {
        Op::Binary(BinaryOp::SubF, ..) | Op::Fma(..) => Some(BinaryOp::AddF),
        Op::Binary(BinaryOp::SubI, ..) => Some(BinaryOp::AddI),
        Op::Binary(op, ..) => op.is_reduction().then_some(op),
        _ => None,
    }
}

/// A maximum or a minimum written as a comparison and a `select`, and the load of its accumulator.
fn selected_extreme(
    statement: &Statement,
    value: Value,
    is_element: &impl Fn(usize) -> bool,
) -> Option<(BinaryOp, usize)> {
    use BinaryOp::{MaxSI, MaxUI, MaximumF, MinSI, MinUI, MinimumF};
    use {FloatPredicate as Float, IntPredicate as Int};
    let Op::Select(test, yes, no) = statement.op(value) else { return None };
    // The operation if the left operand is selected where the test holds, then if the right one is. Where a NaN is
    // met, the accumulator must stay: a NaN that took its place would make it forget all that came before.
    let (ops, left, right, may_accumulate) = match statement.op(test) {
        Op::CompareInt(Int::Sgt | Int::Sge, left, right) => ([MaxSI, MinSI], left, right, [yes, no]),
        Op::CompareInt(Int::Slt | Int::Sle, left, right) => ([MinSI, MaxSI], left, right, [yes, no]),
        Op::CompareInt(Int::Ugt | Int::Uge, left, right) => ([MaxUI, MinUI], left, right, [yes, no]),
        Op::CompareInt(Int::Ult | Int::Ule, left, right) => ([MinUI, MaxUI], left, right, [yes, no]),
        Op::CompareFloat(Float::Ogt | Float::Oge, left, right) => ([MaximumF, MinimumF], left, right, [no; 2]),
        Op::CompareFloat(Float::Olt | Float::Ole, left, right) => ([MinimumF, MaximumF], left, right, [no; 2]),
        Op::CompareFloat(Float::Ugt | Float::Uge, left, right) => ([MaximumF, MinimumF], left, right, [yes; 2]),
        Op::CompareFloat(Float::Ult | Float::Ule, left, right) => ([MinimumF, MaximumF], left, right, [yes; 2]),
        _ => return None,
    };
    let op = ops[[(left, right), (right, left)].iter().position(|&order| order == (yes, no))?];
    let load = may_accumulate.into_iter().find_map(|old| match statement.op(old) {
        Op::Load(access) if is_element(access) && use_count(statement, old) == 2 => Some(access),
        _ => None,
    })?;
    (use_count(statement, value) == 1 && use_count(statement, test) == 1).then_some((op, load))
}

fn use_count(statement: &Statement, value: Value) -> usize {
    statement.uses().filter(|&used| used == value).count()
}

/// The longest chain of operations between an accumulator's load and its store that is looked for.
const LONGEST_CHAIN: usize = 16;

/// The load of the element from which `value` is reached by `op` alone, through values with no other use.
fn accumulator(
    statement: &Statement,
    value: Value,
    op: BinaryOp,
    is_element: &impl Fn(usize) -> bool,
    length: usize,
) -> Option<usize> {
    if length > LONGEST_CHAIN || use_count(statement, value) != 1 {
        return None;
    }
    let follow = |operand| accumulator(statement, operand, op, is_element, length + 1);
    match statement.op(value) {
        Op::Load(access) => is_element(access).then_some(access),
        other if combining_op(other) != Some(op) => None,
        Op::Binary(BinaryOp::SubF | BinaryOp::SubI, operand, _) | Op::Fma(_, _, operand) => follow(operand),
        Op::Binary(_, left, right) => follow(left).or_else(|| follow(right)),
        _ => None,
    }
}
