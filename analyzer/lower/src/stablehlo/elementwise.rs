//! Operations on one element of each operand at a time.

use fusescope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_mlir::{Attribute, Operation};

use super::special;
use crate::arith::{Elementwise, unary_named};
use crate::build::Scalar;
use crate::operands::{attribute, operands, result, senseless};
use crate::table::short_name;
use crate::{Lowered, Lowering, malformed, require, unmodelled};

/// An operand of rank 0 counts for every element. Only the operations that are named so broadcast any other.
pub fn each<'a, const N: usize>(
    this: &mut Lowering<'a>,
    op: &Operation,
    function: impl Fn(&mut Lowering<'a>, [Scalar; N]) -> Lowered<Scalar>,
) -> Lowered {
    let views = this.views(&operands::<N>(op)?)?;
    let rank = views.iter().map(|view| view.rank()).max().unwrap_or(0);
    if short_name(op).starts_with("broadcast_") {
        let first = (rank - views.iter().map(|view| view.rank()).min().unwrap_or(0)) as i64;
        let is_trailing = |places: Vec<i64>| places.into_iter().eq(first..rank as i64);
        return match op
            .attribute("broadcast_dimensions")
            .is_none_or(|places| places.integers().is_some_and(is_trailing))
        {
            true => this.broadcasting(op, N, function),
            false => Err(unmodelled("it broadcasts otherwise than NumPy does")),
        };
    }
    let shape = this.shape_of_all(views.iter().filter(|view| view.rank() > 0 || rank == 0))?;
    this.give_pointwise(op, shape, &views, |this, at| {
        let elements = std::array::from_fn(|position| this.ir.read(&views[position], &at[..views[position].rank()]));
        function(this, elements)
    })
}

pub fn unary(this: &mut Lowering, op: &Operation) -> Lowered {
    let name = short_name(op);
    each(this, op, |this, [value]| match this.ir[value].ty.is_float() {
        true => of_float(this, name, value),
        false => of_integer(this, name, value, this.is_unsigned(op.operands[0])),
    })
}

fn of_float(this: &mut Lowering, name: &str, value: Scalar) -> Lowered<Scalar> {
    use UnaryOp::*;
    let ty = this.ir[value].ty;
    let function = match name {
        "abs" => AbsF,
        "negate" => NegF,
        "sine" => Sin,
        "cosine" => Cos,
        "exponential" => Exp,
        "exponential_minus_one" => ExpM1,
        "log_plus_one" => Log1p,
        "round_nearest_afz" => Round,
        "round_nearest_even" => RoundEven,
        "square" => return this.combine(BinaryOp::MulF, value, value),
        "logistic" => return special::widely(this, value, Lowering::logistic),
        "erf_inv" => return special::widely(this, value, special::inverse_erf),
        "lgamma" => return special::widely(this, value, special::log_gamma),
        "digamma" => return special::widely(this, value, special::digamma),
        "is_finite" => return this.apply(Elementwise::Classify(FloatPredicate::Olt), &[value], ty),
        "is_inf" => return this.apply(Elementwise::Classify(FloatPredicate::Oeq), &[value], ty),
        "is_pos_inf" | "is_neg_inf" => {
            let infinity = this.number(if name == "is_pos_inf" { f64::INFINITY } else { f64::NEG_INFINITY }, ty);
            return Ok(this.ir.compare_floats(FloatPredicate::Oeq, value, infinity));
        }
        "sign" => {
            let [zero, one] = [0.0, 1.0].map(|number| this.number(number, ty));
            let (has_sign, unit) = (
                this.ir.compare_floats(FloatPredicate::One, value, zero),
                this.combine(BinaryOp::CopySign, one, value)?,
            );
            return Ok(this.ir.select(has_sign, unit, value));
        }
        _ => unary_named(name).ok_or_else(|| malformed("it does not take floats"))?,
    };
    this.function_of(function, value)
}

fn of_integer(this: &mut Lowering, name: &str, value: Scalar, is_unsigned: bool) -> Lowered<Scalar> {
    let ty = this.ir[value].ty;
    let [zero, one, ones] = [0, 1, u64::MAX].map(|bits| this.ir.constant(bits, ty));
    match name {
        "abs" if is_unsigned => Ok(value),
        "abs" => this.function_of(UnaryOp::AbsI, value),
        "negate" => this.combine(BinaryOp::SubI, zero, value),
        "not" => this.combine(BinaryOp::Xor, value, ones),
        "square" => this.combine(BinaryOp::MulI, value, value),
        "popcnt" => this.function_of(UnaryOp::CountOnes, value),
        "count_leading_zeros" => this.function_of(UnaryOp::CountLeadingZeros, value),
        "sign" if is_unsigned => this.combine(BinaryOp::MinUI, value, one),
        "sign" => {
            let capped = this.combine(BinaryOp::MinSI, value, one)?;
            this.combine(BinaryOp::MaxSI, capped, ones)
        }
        _ => Err(malformed("it does not take integers")),
    }
}

pub fn binary(this: &mut Lowering, op: &Operation) -> Lowered {
    let name = short_name(op).trim_start_matches("broadcast_");
    each(this, op, |this, [left, right]| arithmetic(this, name, left, right, this.is_unsigned(op.operands[0])))
}

fn arithmetic(this: &mut Lowering, name: &str, left: Scalar, right: Scalar, is_unsigned: bool) -> Lowered<Scalar> {
    use BinaryOp::*;
    let ty = this.ir[left].ty;
    require(ty == this.ir[right].ty, "its element types differ")?;
    let [float, signed, unsigned] = match name {
        "add" | "maximum" if ty == ScalarType::BOOL => [Or; 3],
        "multiply" | "minimum" if ty == ScalarType::BOOL => [And; 3],
        "add" => [AddF, AddI, AddI],
        "subtract" => [SubF, SubI, SubI],
        "multiply" => [MulF, MulI, MulI],
        "divide" => [DivF, DivSI, DivUI],
        "remainder" => [RemF, RemSI, RemUI],
        "maximum" => [MaximumF, MaxSI, MaxUI],
        "minimum" => [MinimumF, MinSI, MinUI],
        "power" if is_unsigned => return Err(unmodelled("powers of unsigned integers are not modelled")),
        "power" => [PowF, IPowI, IPowI],
        "atan2" => [Atan2; 3],
        "and" => [And; 3],
        "or" => [Or; 3],
        "xor" => [Xor; 3],
        "shift_left" => [ShiftLeft; 3],
        "shift_right_logical" => [ShiftRightUnsigned; 3],
        _ => [ShiftRightSigned; 3],
    };
    match if is_unsigned { unsigned } else { signed } {
        _ if ty.is_float() => this.combine(float, left, right),
        division @ (DivSI | DivUI | RemSI | RemUI) => divided(this, division, left, right),
        shift @ (ShiftLeft | ShiftRightUnsigned | ShiftRightSigned) => shifted(this, shift, left, right),
        IPowI => {
            // No power traps: as for any base but 1 and -1, a negative power of zero is zero.
            let [zero, two] = [0, 2].map(|bits| this.ir.constant(bits, ty));
            let [is_zero, is_negative] = [(IntPredicate::Eq, left), (IntPredicate::Slt, right)]
                .map(|(test, side)| this.ir.compare(test, side, zero));
            let traps = this.ir.both(Some(is_zero), is_negative);
            let base = this.ir.select(traps, two, left);
            this.combine(IPowI, base, right)
        }
        other => this.combine(other, left, right),
    }
}

/// No division traps: by zero, the quotient has all bits set and the remainder is the dividend.
fn divided(this: &mut Lowering, division: BinaryOp, left: Scalar, right: Scalar) -> Lowered<Scalar> {
    if this.ir.as_integer(right).is_some_and(|divisor| divisor > 0) {
        return this.combine(division, left, right);
    }
    let ty = this.ir[left].ty;
    let [zero, one, ones, least] = [0, 1, u64::MAX, 1 << (ty.bits() - 1)].map(|bits| this.ir.constant(bits, ty));
    let is_zero = this.ir.compare(IntPredicate::Eq, right, zero);
    let mut traps = is_zero;
    if matches!(division, BinaryOp::DivSI | BinaryOp::RemSI) {
        let [is_least, negates] = [(left, least), (right, ones)].map(|(a, b)| this.ir.compare(IntPredicate::Eq, a, b));
        let overflows = this.ir.both(Some(is_least), negates);
        traps = this.combine(BinaryOp::Or, traps, overflows)?;
    }
    let divisor = this.ir.select(traps, one, right);
    let usual = this.combine(division, left, divisor)?;
    Ok(this.ir.select(is_zero, if matches!(division, BinaryOp::DivSI | BinaryOp::DivUI) { ones } else { left }, usual))
}

/// A shift by the width or more moves every bit out.
fn shifted(this: &mut Lowering, shift: BinaryOp, value: Scalar, amount: Scalar) -> Lowered<Scalar> {
    let ty = this.ir[value].ty;
    let [zero, last] = [0, ty.bits() - 1].map(|bits| this.ir.constant(bits.into(), ty));
    let is_short = this.ir.compare(IntPredicate::Ule, amount, last);
    let amount = this.ir.select(is_short, amount, last);
    let moved = this.combine(shift, value, amount)?;
    Ok(if shift == BinaryOp::ShiftRightSigned { moved } else { this.ir.select(is_short, moved, zero) })
}

pub fn compare(this: &mut Lowering, op: &Operation) -> Lowered {
    use {FloatPredicate as Float, IntPredicate as Int};
    let (float, signed, unsigned) = match attribute(op, "comparison_direction", Attribute::keyword)? {
        "EQ" => (Float::Oeq, Int::Eq, Int::Eq),
        "NE" => (Float::Une, Int::Ne, Int::Ne),
        "LT" => (Float::Olt, Int::Slt, Int::Ult),
        "LE" => (Float::Ole, Int::Sle, Int::Ule),
        "GT" => (Float::Ogt, Int::Sgt, Int::Ugt),
        "GE" => (Float::Oge, Int::Sge, Int::Uge),
        _ => return Err(senseless("comparison_direction")),
    };
    let kind = op.attribute("compare_type").and_then(Attribute::keyword);
    each(this, op, |this, mut sides: [Scalar; 2]| {
        let comparison = match this.ir[sides[0]].ty.is_float() {
            true if kind == Some("TOTALORDER") => {
                sides = [ordinal(this, sides[0])?, ordinal(this, sides[1])?];
                Elementwise::CompareInt(signed)
            }
            true => Elementwise::CompareFloat(float),
            false if this.is_unsigned(op.operands[0]) || kind == Some("UNSIGNED") => Elementwise::CompareInt(unsigned),
            false => Elementwise::CompareInt(signed),
        };
        this.apply(comparison, &sides, ScalarType::BOOL)
    })
}

/// A signed integer that sorts as the float does in IEEE 754's total order.
pub fn ordinal(this: &mut Lowering, value: Scalar) -> Lowered<Scalar> {
    let ty = ScalarType::Int(this.ir[value].ty.bits() as u8);
    let bits = this.ir.cast(CastOp::Bits, value, ty);
    let [zero, magnitude] = [0, (1 << (ty.bits() - 1)) - 1].map(|bits| this.ir.constant(bits, ty));
    let (is_negative, flipped) =
        (this.ir.compare(IntPredicate::Slt, bits, zero), this.combine(BinaryOp::Xor, bits, magnitude)?);
    Ok(this.ir.select(is_negative, flipped, bits))
}

pub fn select(this: &mut Lowering, op: &Operation) -> Lowered {
    each(this, op, |this, operands: [Scalar; 3]| this.apply(Elementwise::Select, &operands, ScalarType::BOOL))
}

pub fn clamp(this: &mut Lowering, op: &Operation) -> Lowered {
    each(this, op, |this, [least, value, most]| {
        let is_unsigned = this.is_unsigned(op.operands[1]);
        let raised = arithmetic(this, "maximum", value, least, is_unsigned)?;
        arithmetic(this, "minimum", raised, most, is_unsigned)
    })
}

pub fn convert(this: &mut Lowering, op: &Operation) -> Lowered {
    let ([from], to) = (operands(op)?, result(op)?);
    let (view, ty) = (this.view(from)?, this.element(to)?);
    if view.element == ty {
        return this.give(op, view);
    }
    each(this, op, |this, [value]| {
        Ok(match ty {
            ScalarType::BOOL => this.is_not_zero(value),
            _ if view.element.is_float() && !ty.is_float() => this.saturated(value, ty, this.is_unsigned(to)),
            _ => this.ir.convert(value, ty, this.is_unsigned(from)),
        })
    })
}

pub fn bitcast(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, ty) = (this.view(operands::<1>(op)?[0])?, this.element(result(op)?)?);
    match view.element {
        from if from == ty => this.give(op, view),
        from if from.bits() != ty.bits() => Err(unmodelled("it changes the width of its elements")),
        _ => each(this, op, |this, [value]| Ok(this.ir.cast(CastOp::Bits, value, ty))),
    }
}
