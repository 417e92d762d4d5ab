//! Conversions of 8-bit floats, in integer arithmetic that every target has. A register holds such a float's bits.

use fusescope_ir::{Float8, UnaryOp};

use crate::{Expr, Operator, Primitive, Scalar};

const EXPONENT_BITS: i64 = 0x7f80_0000;

fn power_of_two(exponent: i32) -> Expr {
    Expr::literal(Scalar::F32, 2f32.powi(exponent).to_bits().into())
}

fn shifted(value: &Expr, operator: Operator, places: i32) -> Expr {
    value.operate(operator, value.number(places.into()))
}

/// The `F32` that has the same value.
pub fn widened(format: Float8, bits: &Expr) -> Expr {
    let (width, bias, number) = (format.mantissa_bits(), format.bias(), |value| bits.number(value));
    let magnitude = bits & number(0x7f);
    let aligned = shifted(&magnitude, Operator::Shl, 23 - width);
    let is_finite = magnitude.operate(Operator::Lt, number(format.overflow().into()));
    let normal =
        is_finite.select(&(&aligned + number(i64::from(127 - bias) << 23)), &(&aligned | number(EXPONENT_BITS)));
    let subnormal = (magnitude.convert(Scalar::F32) * power_of_two(1 - bias - width)).bitcast(Scalar::U32);
    let unsigned = magnitude.operate(Operator::Lt, number(1 << width)).select(&subnormal, &normal);
    (unsigned | shifted(&(bits & number(0x80)), Operator::Shl, 24)).bitcast(Scalar::F32)
}

/// The bits of the nearest to an `F32`.
pub fn narrowed(format: Float8, value: &Expr) -> Expr {
    let (width, bias, bits) = (format.mantissa_bits(), format.bias(), value.bitcast(Scalar::U32));
    let (dropped, number) = (23 - width, |value| bits.number(value));
    let magnitude = &bits & number(0x7fff_ffff);
    let below_half = number((1 << (dropped - 1)) - 1);
    let rounded = &magnitude + below_half + (shifted(&bits, Operator::Shr, dropped) & number(1));
    let normal = (shifted(&rounded, Operator::Shr, dropped) - number(i64::from(127 - bias) << width))
        .apply(Primitive::Min, &[&number(format.overflow().into())]);
    let least_normal = number(i64::from(128 - bias) << 23);
    let steps = magnitude.apply(Primitive::Min, &[&least_normal]).bitcast(Scalar::F32) * power_of_two(bias + width - 1);
    let subnormal = steps.apply(Primitive::Math(UnaryOp::RoundEven), &[]).convert(Scalar::U32);
    let finite = magnitude.operate(Operator::Lt, &least_normal).select(&subnormal, &normal);
    let unsigned = magnitude.operate(Operator::Gt, number(EXPONENT_BITS)).select(&number(Float8::NAN.into()), &finite);
    unsigned | (shifted(&bits, Operator::Shr, 24) & number(0x80))
}

/// Moves the `F32` that is `near` an `F64` to its odd neighbour unless it is exact, so that it makes no false tie.
pub fn made_odd(wide: &Expr, near: &Expr) -> Expr {
    let [size, rounded] = [wide, &near.convert(Scalar::F64)].map(|it| it.apply(Primitive::Math(UnaryOp::AbsF), &[]));
    let bits = near.bitcast(Scalar::U32);
    let raised = rounded.operate(Operator::Lt, &size).select(&(&bits | bits.number(1)), &bits);
    let lowered = (&bits - bits.number(1)) | bits.number(1);
    rounded.operate(Operator::Gt, &size).select(&lowered, &raised).bitcast(Scalar::F32)
}
