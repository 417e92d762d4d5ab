//! Operations on one element of each operand at a time.

use fusescope_ir::{BinaryOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_mlir::{Attribute, Operation};

use super::quantized::{clipped, scaled};
use super::{ignores_nan, input, optional_element};
use crate::arith::{Elementwise, unary_named};
use crate::build::Scalar;
use crate::operands::{attribute, result};
use crate::table::short_name;
use crate::{Lowered, Lowering, opaque, require};

pub fn unary(this: &mut Lowering, op: &Operation) -> Lowered {
    this.broadcasting(op, 1, |this, [value]| {
        let ty = this.ir[value].ty;
        match short_name(op) {
            "abs" => this.function_of(if ty.is_float() { UnaryOp::AbsF } else { UnaryOp::AbsI }, value),
            "clz" => this.function_of(UnaryOp::CountLeadingZeros, value),
            "sigmoid" => this.logistic(value),
            "reciprocal" => {
                let one = this.number(1.0, ty);
                this.combine(BinaryOp::DivF, one, value)
            }
            "bitwise_not" | "logical_not" => {
                let ones = this.ir.constant(u64::MAX, ty);
                this.combine(BinaryOp::Xor, value, ones)
            }
            name => this.function_of(unary_named(name).ok_or_else(|| opaque::unknown(op))?, value),
        }
    })
}

/// The operation of a maximum or a minimum, on floats and on integers.
pub fn extremes(op: &Operation, is_maximum: bool) -> [BinaryOp; 2] {
    match (is_maximum, ignores_nan(op)) {
        (true, true) => [BinaryOp::MaxNumF, BinaryOp::MaxSI],
        (true, false) => [BinaryOp::MaximumF, BinaryOp::MaxSI],
        (false, true) => [BinaryOp::MinNumF, BinaryOp::MinSI],
        (false, false) => [BinaryOp::MinimumF, BinaryOp::MinSI],
    }
}

pub fn binary(this: &mut Lowering, op: &Operation) -> Lowered {
    use BinaryOp::*;
    let comparison = |float, integer| [Elementwise::CompareFloat(float), Elementwise::CompareInt(integer)];
    let [float, integer] = match short_name(op) {
        "equal" => comparison(FloatPredicate::Oeq, IntPredicate::Eq),
        "greater" => comparison(FloatPredicate::Ogt, IntPredicate::Sgt),
        "greater_equal" => comparison(FloatPredicate::Oge, IntPredicate::Sge),
        name => match name {
            "add" => [AddF, AddI],
            "sub" => [SubF, SubI],
            "pow" => [PowF; 2],
            "int_div" | "intdiv" => [DivSI; 2],
            "maximum" | "minimum" => extremes(op, name == "maximum"),
            "bitwise_and" | "logical_and" => [And; 2],
            "bitwise_or" | "logical_or" => [Or; 2],
            "bitwise_xor" | "logical_xor" => [Xor; 2],
            "logical_left_shift" => [ShiftLeft; 2],
            _ => [ShiftRightUnsigned; 2],
        }
        .map(Elementwise::Binary),
    };
    this.broadcasting(op, 2, |this, sides: [Scalar; 2]| {
        let ty = this.ir[sides[0]].ty;
        this.apply(if ty.is_float() { float } else { integer }, &sides, ty)
    })
}

pub fn arithmetic_right_shift(this: &mut Lowering, op: &Operation) -> Lowered {
    let rounds = attribute(op, "round", Attribute::as_integer)? != 0;
    this.broadcasting(op, 2, |this, [value, amount]| {
        let shifted = this.combine(BinaryOp::ShiftRightSigned, value, amount)?;
        if !rounds {
            return Ok(shifted);
        }
        // The last bit that is shifted out, which is none for a shift by zero.
        let one = this.ir.constant(1, this.ir[value].ty);
        let steps = [(BinaryOp::ShiftLeft, one), (BinaryOp::ShiftRightUnsigned, amount), (BinaryOp::And, one)];
        let half = steps.into_iter().try_fold(value, |bits, (op, operand)| this.combine(op, bits, operand))?;
        this.combine(BinaryOp::AddI, shifted, half)
    })
}

pub fn mul(this: &mut Lowering, op: &Operation) -> Lowered {
    let (ty, input) = (this.element(result(op)?)?, input(this, op)?);
    this.broadcasting(op, 3, |this, factors: [Scalar; 2]| {
        if ty.is_float() {
            return this.combine(BinaryOp::MulF, factors[0], factors[1]);
        }
        let shift = match op.attribute("shift").and_then(Attribute::as_integer) {
            Some(shift) => this.ir.index(shift),
            None => optional_element(this, op, 2, &input)?,
        };
        let [left, right] = factors.map(|factor| this.ir.convert(factor, ty, false));
        match this.ir.as_integer(shift) {
            Some(0) => this.combine(BinaryOp::MulI, left, right),
            _ => scaled(this, left, right, shift, false).map(|product| this.ir.convert(product, ty, false)),
        }
    })
}

pub fn negate(this: &mut Lowering, op: &Operation) -> Lowered {
    let input = input(this, op)?;
    this.broadcasting(op, 3, |this, [value]| {
        if input.element.is_float() {
            return this.function_of(UnaryOp::NegF, value);
        }
        let terms = [optional_element(this, op, 1, &input)?, optional_element(this, op, 2, &input)?, value];
        let [before, after, value] = terms.map(|term| this.ir.convert(term, ScalarType::Int(64), false));
        let sum = this.combine(BinaryOp::AddI, before, after)?;
        let negated = this.combine(BinaryOp::SubI, sum, value)?;
        clipped(this, negated, input.element, false)
    })
}

pub fn select(this: &mut Lowering, op: &Operation) -> Lowered {
    this.broadcasting(op, 3, |this, operands: [Scalar; 3]| this.apply(Elementwise::Select, &operands, ScalarType::BOOL))
}

pub fn clamp(this: &mut Lowering, op: &Operation) -> Lowered {
    let (ty, is_unsigned) = (input(this, op)?.element, this.is_unsigned(result(op)?));
    let mut limit = |side: &str| {
        let names = ["val", if ty.is_float() { "fp" } else { "int" }].map(|kind| format!("{side}_{kind}"));
        let name = &names[usize::from(op.attribute(&names[0]).is_none())];
        let (number, written) = attribute(op, name, |limit| match limit {
            Attribute::Number(number, written) => Some((*number, written.scalar()?)),
            _ => None,
        })?;
        require(written.is_float() == ty.is_float(), "its limits do not have the type of its elements")?;
        let limit = this.ir.constant(number.bits(written), written);
        // An integer limit was once an `i64`, and could lie outside the type.
        let is_wider = !ty.is_float() && written.bits() > ty.bits();
        if is_wider { clipped(this, limit, ty, is_unsigned) } else { Ok(this.ir.convert(limit, ty, false)) }
    };
    let (least, most) = (limit("min")?, limit("max")?);
    this.broadcasting(op, 1, |this, [value]| {
        let [raise, cap] = match ty.is_float() {
            false if is_unsigned => [BinaryOp::MaxUI, BinaryOp::MinUI],
            is_float => [true, false].map(|is_maximum| extremes(op, is_maximum)[usize::from(!is_float)]),
        };
        let raised = this.combine(raise, value, least)?;
        this.combine(cap, raised, most)
    })
}

pub fn cast(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, ty) = (input(this, op)?, this.element(result(op)?)?);
    if view.element == ty {
        return this.give(op, view);
    }
    this.broadcasting(op, 1, |this, [value]| {
        Ok(match ty {
            ScalarType::BOOL => this.is_not_zero(value),
            _ if view.element.is_float() && !ty.is_float() => {
                let rounded = this.ir.unary(UnaryOp::RoundEven, value);
                this.saturated(rounded, ty, this.is_unsigned(op.results[0]))
            }
            _ => this.ir.convert(value, ty, this.is_unsigned(op.operands[0])),
        })
    })
}
