//! Fixed-point arithmetic.

use fusescope_ir::BinaryOp::{self, AddI, MulI, ShiftLeft, ShiftRightSigned, SubI};
use fusescope_ir::{IntPredicate, ScalarType};
use fusescope_mlir::{Attribute, Operation};

use super::input;
use crate::build::Scalar;
use crate::operands::{attribute, operands, result};
use crate::{Lowered, Lowering, require, unmodelled};

pub const WIDE: ScalarType = ScalarType::Int(64);

/// Applies operations in turn, each with a constant.
fn with_constants<const N: usize>(this: &mut Lowering, value: Scalar, steps: [(BinaryOp, i64); N]) -> Lowered<Scalar> {
    steps.into_iter().try_fold(value, |value, (op, constant)| {
        let constant = this.ir.constant(constant as u64, this.ir[value].ty);
        this.combine(op, value, constant)
    })
}

/// `value · multiplier / 2^shift`, rounded to the nearest, in 64 bits. Rounding twice first drops 31 bits.
pub fn scaled(this: &mut Lowering, value: Scalar, multiplier: Scalar, shift: Scalar, twice: bool) -> Lowered<Scalar> {
    let [value, multiplier, shift] = [value, multiplier, shift].map(|part| this.ir.convert(part, WIDE, false));
    let [zero, one, many, up, down] =
        [0, 1, 31, 1 << 30, -1i64 << 30].map(|number| this.ir.constant(number as u64, WIDE));
    let unit = this.combine(ShiftLeft, one, shift)?;
    let mut rounding = this.combine(BinaryOp::ShiftRightUnsigned, unit, one)?;
    if twice {
        let (is_long, is_negative) =
            (this.ir.compare(IntPredicate::Sgt, shift, many), this.ir.compare(IntPredicate::Slt, value, zero));
        let outward = this.ir.select(is_negative, down, up);
        let more = this.ir.select(is_long, outward, zero);
        rounding = this.combine(AddI, rounding, more)?;
    }
    let product = this.combine(MulI, value, multiplier)?;
    let rounded = this.combine(AddI, product, rounding)?;
    this.combine(ShiftRightSigned, rounded, shift)
}

/// The nearest integer of a type that is no wider.
pub fn clipped(this: &mut Lowering, value: Scalar, ty: ScalarType, is_unsigned: bool) -> Lowered<Scalar> {
    require(!ty.is_float(), "its result is not made of integers")?;
    let most = i64::MAX >> (64 - ty.bits()).saturating_sub(is_unsigned.into());
    let steps = [(BinaryOp::MaxSI, if is_unsigned { 0 } else { -most - 1 }), (BinaryOp::MinSI, most)];
    with_constants(this, value, steps).map(|value| this.ir.convert(value, ty, false))
}

pub fn rescale(this: &mut Lowering, op: &Operation) -> Lowered {
    if op.operands.len() == 1 {
        return Err(unmodelled("its scales are attributes, as they were before TOSA 1.0"));
    }
    let (views, value) = (this.views(&operands::<5>(op)?)?, result(op)?);
    let flag = |name| attribute(op, name, Attribute::as_integer).map(|flag| flag != 0);
    let (from_unsigned, to_unsigned) = (flag("input_unsigned")?, flag("output_unsigned")?);
    let twice = match attribute(op, "rounding_mode", Attribute::keyword)? {
        "INEXACT_ROUND" => return Err(unmodelled("its rounding is left to the hardware")),
        mode => mode == "DOUBLE_ROUND" && flag("scale32")?,
    };
    let is_integer = views.iter().all(|view| !view.element.is_float());
    require(is_integer && views[1].rank() == 1 && views[2].rank() == 1, "its operands have the wrong types")?;
    let (ty, is_per_channel) = (this.element(value)?, flag("per_channel")?);
    let rescaled = this.tabulate(value, views[0].shape.clone(), |this, at| {
        let channel = at.last().copied().filter(|_| is_per_channel).unwrap_or_else(|| this.ir.index(0));
        let [multiplier, shift] = [1, 2].map(|position| this.ir.read(&views[position], &[channel]));
        let (element, before, after) =
            (this.ir.read(&views[0], at), this.only_element(&views[3])?, this.only_element(&views[4])?);
        let [element, before] = [element, before].map(|part| this.ir.convert(part, WIDE, from_unsigned));
        let (centred, after) = (this.combine(SubI, element, before)?, this.ir.convert(after, WIDE, to_unsigned));
        let product = scaled(this, centred, multiplier, shift, twice)?;
        let moved = this.combine(AddI, product, after)?;
        clipped(this, moved, ty, to_unsigned)
    })?;
    this.give(op, rescaled)
}

/// An `i8` picks one of 256 entries. An `i16` interpolates between two of 513, by its last 7 bits.
pub fn table(this: &mut Lowering, op: &Operation) -> Lowered {
    let (input, table, value) = (input(this, op)?, this.view(operands::<2>(op)?[1])?, result(op)?);
    let length = match input.element {
        ScalarType::Int(8) => 256,
        _ => 513,
    };
    let fits = matches!(input.element, ScalarType::Int(8 | 16)) && table.element == input.element;
    require(fits && table.shape == [length.into()], "its table does not match its input")?;
    let looked_up = this.tabulate(value, input.shape.clone(), |this, at| {
        let entry = |this: &mut Lowering, position| {
            let position = this.ir.convert(position, ScalarType::Index, false);
            this.ir.read(&table, &[position])
        };
        let element = this.ir.read(&input, at);
        let element = this.ir.convert(element, ScalarType::Int(32), false);
        if length == 256 {
            return with_constants(this, element, [(AddI, 128)]).map(|position| entry(this, position));
        }
        let first = with_constants(this, element, [(AddI, 32768), (ShiftRightSigned, 7)])?;
        let [base, next] = [first, with_constants(this, first, [(AddI, 1)])?].map(|position| {
            let entry = entry(this, position);
            this.ir.convert(entry, ScalarType::Int(32), false)
        });
        let (slope, fraction) =
            (this.combine(SubI, next, base)?, with_constants(this, element, [(BinaryOp::And, 127)])?);
        let (start, rise) = (with_constants(this, base, [(ShiftLeft, 7)])?, this.combine(MulI, slope, fraction)?);
        this.combine(AddI, start, rise)
    })?;
    this.give(op, looked_up)
}
