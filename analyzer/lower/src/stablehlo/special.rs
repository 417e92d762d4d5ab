//! Functions of floats that no single instruction computes.

use std::f64::consts::PI;

use fusescope_ir::BinaryOp::{self, AddF, AddI, And, DivF, MinNumF, MulF, ShiftRightUnsigned, SubF};
use fusescope_ir::{CastOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_mlir::{Attribute, Operation};

use super::elementwise::each;
use crate::build::Scalar;
use crate::operands::attribute;
use crate::{Lowered, Lowering, require, unmodelled};

/// Mike Giles's polynomials for the inverse error function in single precision, near the centre and in the tails.
#[rustfmt::skip]
const INVERSE_ERF: [[f64; 2]; 9] = [
    [2.810_226_36e-8, -2.002_142_57e-4], [3.432_739_39e-7, 1.009_505_58e-4], [-3.523_387_7e-6, 1.349_343_22e-3],
    [-4.391_506_54e-6, -3.673_428_44e-3], [2.185_808_7e-4, 5.739_507_73e-3], [-1.253_725_03e-3, -7.622_461_3e-3],
    [-4.177_681_64e-3, 9.438_870_47e-3], [0.246_640_727, 1.001_674_06], [1.501_409_41, 2.832_976_82],
];

/// The coefficients of Lanczos's series for g = 7.
#[rustfmt::skip]
const LANCZOS: [f64; 9] = [
    0.999_999_999_999_809_9, 676.520_368_121_885_1, -1_259.139_216_722_402_8, 771.323_428_777_653_1,
    -176.615_029_162_140_6, 12.507_343_278_686_905, -0.138_571_095_265_720_12, 9.984_369_578_019_572e-6,
    1.505_632_735_149_311_6e-7,
];

/// Computes a function of a narrow float in `f32`, so that it rounds once.
pub fn widely<'a>(
    this: &mut Lowering<'a>,
    value: Scalar,
    function: impl FnOnce(&mut Lowering<'a>, Scalar) -> Lowered<Scalar>,
) -> Lowered<Scalar> {
    let ty = this.ir[value].ty;
    let wide = if ty.bits() < 32 { this.ir.convert(value, ScalarType::F32, false) } else { value };
    let result = function(this, wide)?;
    Ok(this.ir.convert(result, ty, false))
}

fn with_number(this: &mut Lowering, op: BinaryOp, value: Scalar, number: f64) -> Scalar {
    let number = this.number(number, this.ir[value].ty);
    this.ir.binary(op, value, number)
}

fn test(this: &mut Lowering, predicate: FloatPredicate, value: Scalar, number: f64) -> Scalar {
    let number = this.number(number, this.ir[value].ty);
    this.ir.compare_floats(predicate, value, number)
}

pub fn inverse_erf(this: &mut Lowering, x: Scalar) -> Lowered<Scalar> {
    if this.ir[x].ty != ScalarType::F32 {
        return Err(unmodelled("it is modelled only up to single precision"));
    }
    let negated = this.ir.unary(UnaryOp::NegF, x);
    let square = this.ir.binary(MulF, x, negated);
    let logarithm = this.ir.unary(UnaryOp::Log1p, square);
    let w = this.ir.unary(UnaryOp::NegF, logarithm);
    let (is_central, root) = (test(this, FloatPredicate::Olt, w, 5.0), this.ir.unary(UnaryOp::Sqrt, w));
    let (central, tail) = (with_number(this, SubF, w, 2.5), with_number(this, SubF, root, 3.0));
    let variable = this.ir.select(is_central, central, tail);
    let coefficients = INVERSE_ERF.map(|pair| {
        let [central, tail] = pair.map(|number| this.number(number, ScalarType::F32));
        this.ir.select(is_central, central, tail)
    });
    let polynomial = coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| {
        let product = this.ir.binary(MulF, sum, variable);
        this.ir.binary(AddF, *coefficient, product)
    });
    let (is_end, infinity) =
        (test(this, FloatPredicate::Oeq, square, -1.0), this.number(f64::INFINITY, ScalarType::F32));
    let factor = this.ir.select(is_end, infinity, polynomial);
    Ok(this.ir.binary(MulF, factor, x))
}

/// Whether `x` is reflected, and the `z` for which the series gives Γ(z + 1).
fn lanczos_argument(this: &mut Lowering, x: Scalar) -> (Scalar, Scalar) {
    let is_reflected = test(this, FloatPredicate::Olt, x, 0.5);
    let (negated, less) = (this.ir.unary(UnaryOp::NegF, x), with_number(this, SubF, x, 1.0));
    (is_reflected, this.ir.select(is_reflected, negated, less))
}

/// Of the gamma function's magnitude. Below 1/2 it is reflected: Γ(x) Γ(1 - x) = π / sin πx.
pub fn log_gamma(this: &mut Lowering, x: Scalar) -> Lowered<Scalar> {
    let ty = this.ir[x].ty;
    let (is_reflected, z) = lanczos_argument(this, x);
    let mut series = this.number(LANCZOS[0], ty);
    for (k, coefficient) in (1..).zip(&LANCZOS[1..]) {
        let (coefficient, divisor) = (this.number(*coefficient, ty), with_number(this, AddF, z, f64::from(k)));
        let term = this.ir.binary(DivF, coefficient, divisor);
        series = this.ir.binary(AddF, series, term);
    }
    // (z + 1/2 - t / log t) · log t does not overflow where the result does not.
    let (t, power) = (with_number(this, AddF, z, 7.5), with_number(this, AddF, z, 0.5));
    let [log_t, log_series] = [t, series].map(|value| this.ir.unary(UnaryOp::Log, value));
    let quotient = this.ir.binary(DivF, t, log_t);
    let factor = this.ir.binary(SubF, power, quotient);
    let product = this.ir.binary(MulF, factor, log_t);
    let scaled = with_number(this, AddF, product, (2.0 * PI).sqrt().ln());
    let direct = this.ir.binary(AddF, scaled, log_series);

    let magnitude = this.ir.unary(UnaryOp::AbsF, x);
    let (floor, [one, log_pi, infinity]) =
        (this.ir.unary(UnaryOp::Floor, magnitude), [1.0, PI.ln(), f64::INFINITY].map(|number| this.number(number, ty)));
    let fraction = this.ir.binary(SubF, magnitude, floor);
    let rest = this.ir.binary(SubF, one, fraction);
    let nearest = this.ir.binary(MinNumF, fraction, rest);
    let angle = with_number(this, MulF, nearest, PI);
    let log_sine = [UnaryOp::Sin, UnaryOp::Log].into_iter().fold(angle, |value, op| this.ir.unary(op, value));
    let reflected = [log_sine, direct].into_iter().fold(log_pi, |sum, term| this.ir.binary(SubF, sum, term));
    let finite = this.ir.select(is_reflected, reflected, direct);
    let is_infinite = this.ir.compare_floats(FloatPredicate::Oeq, magnitude, infinity);
    Ok(this.ir.select(is_infinite, infinity, finite))
}

/// The derivative of [`log_gamma`], from the same series: ψ(x) = ψ(1 - x) - π cot πx below 1/2.
pub fn digamma(this: &mut Lowering, x: Scalar) -> Lowered<Scalar> {
    let ty = this.ir[x].ty;
    let (is_reflected, z) = lanczos_argument(this, x);
    let [mut series, mut slope, seven, nan] = [LANCZOS[0], 0.0, 7.0, f64::NAN].map(|number| this.number(number, ty));
    for (k, coefficient) in (1..).zip(&LANCZOS[1..]) {
        let (coefficient, divisor) = (this.number(*coefficient, ty), with_number(this, AddF, z, f64::from(k)));
        let term = this.ir.binary(DivF, coefficient, divisor);
        let change = this.ir.binary(DivF, term, divisor);
        (series, slope) = (this.ir.binary(AddF, series, term), this.ir.binary(SubF, slope, change));
    }
    let t = with_number(this, AddF, z, 7.5);
    let (log_t, ratio) = (this.ir.unary(UnaryOp::Log, t), this.ir.binary(DivF, slope, series));
    let (sum, rest) = (this.ir.binary(AddF, log_t, ratio), this.ir.binary(DivF, seven, t));
    let direct = this.ir.binary(SubF, sum, rest);

    let whole = this.ir.unary(UnaryOp::RoundEven, x);
    let fraction = this.ir.binary(SubF, x, whole);
    let angle = with_number(this, MulF, fraction, PI);
    let [cosine, sine] = [UnaryOp::Cos, UnaryOp::Sin].map(|op| this.ir.unary(op, angle));
    let cotangent = this.ir.binary(DivF, cosine, sine);
    let correction = with_number(this, MulF, cotangent, PI);
    let (is_pole, reflected) =
        (test(this, FloatPredicate::Oeq, fraction, 0.0), this.ir.binary(SubF, direct, correction));
    let reflected = this.ir.select(is_pole, nan, reflected);
    Ok(this.ir.select(is_reflected, reflected, direct))
}

pub fn next_after(this: &mut Lowering, op: &Operation) -> Lowered {
    each(this, op, |this, [from, toward]| {
        let ty = this.ir[from].ty;
        require(ty.is_float() && ty == this.ir[toward].ty, "its operands are not of one float type")?;
        let word = ScalarType::Int(ty.bits() as u8);
        let [one, minus_one] = [1, u64::MAX].map(|bits| this.ir.constant(bits, word));
        let (is_up, is_negative) =
            (this.ir.compare_floats(FloatPredicate::Olt, from, toward), test(this, FloatPredicate::Olt, from, 0.0));
        let grows = this.ir.binary(BinaryOp::Xor, is_up, is_negative);
        let (bits, step) = (this.ir.cast(CastOp::Bits, from, word), this.ir.select(grows, one, minus_one));
        let stepped = this.ir.binary(AddI, bits, step);
        let (tiniest, is_zero) = (this.ir.constant(1, ty), test(this, FloatPredicate::Oeq, from, 0.0));
        let cases = [
            (is_zero, this.ir.binary(BinaryOp::CopySign, tiniest, toward)),
            (this.ir.compare_floats(FloatPredicate::Oeq, from, toward), toward),
            (this.ir.compare_floats(FloatPredicate::Uno, from, toward), this.number(f64::NAN, ty)),
        ];
        let usual = this.ir.cast(CastOp::Bits, stepped, ty);
        Ok(cases.into_iter().fold(usual, |result, (holds, instead)| this.ir.select(holds, instead, result)))
    })
}

/// Rounds the mantissa to the nearest, then takes what a narrower exponent cannot hold to infinity or to zero.
pub fn reduce_precision(this: &mut Lowering, op: &Operation) -> Lowered {
    let width = |name| attribute(op, name, |given: &Attribute| u32::try_from(given.as_integer()?).ok());
    let (exponent_bits, mantissa_bits) = (width("exponent_bits")?, width("mantissa_bits")?);
    require(exponent_bits > 0, "its exponent has no bits")?;
    each(this, op, |this, [value]| {
        let ty = this.ir[value].ty;
        let own_mantissa: u32 = match ty {
            ScalarType::BF16 => 7,
            ScalarType::F16 => 10,
            ScalarType::F32 => 23,
            ScalarType::F64 => 52,
            _ => return Err(this.unmodelled_type(op.operands[0])),
        };
        let (word, own_exponent) = (ScalarType::Int(ty.bits() as u8), ty.bits() - 1 - own_mantissa);
        let with = |this: &mut Lowering, op, value, bits: u64| {
            let constant = this.ir.constant(bits, word);
            this.ir.binary(op, value, constant)
        };
        let mut bits = this.ir.cast(CastOp::Bits, value, word);
        if let dropped @ 1.. = own_mantissa.saturating_sub(mantissa_bits) {
            let kept = with(this, ShiftRightUnsigned, bits, dropped.into());
            let (odd, raised) = (with(this, And, kept, 1), with(this, AddI, bits, (1 << (dropped - 1)) - 1));
            let rounded = this.ir.binary(AddI, raised, odd);
            bits = with(this, And, rounded, u64::MAX << dropped);
        }
        if exponent_bits < own_exponent {
            let (field, sign) = (((1 << own_exponent) - 1) << own_mantissa, 1 << (ty.bits() - 1));
            let [own_bias, bias] = [own_exponent, exponent_bits].map(|bits| (1u64 << (bits - 1)) - 1);
            let (exponent, zero) = (with(this, And, bits, field), with(this, And, bits, sign));
            let infinity = with(this, BinaryOp::Or, zero, field);
            for (predicate, limit, instead) in
                [(IntPredicate::Ugt, own_bias + bias, infinity), (IntPredicate::Ule, own_bias - bias, zero)]
            {
                let limit = this.ir.constant(limit << own_mantissa, word);
                let is_beyond = this.ir.compare(predicate, exponent, limit);
                bits = this.ir.select(is_beyond, instead, bits);
            }
        }
        let (is_nan, reduced) = (test(this, FloatPredicate::Uno, value, 0.0), this.ir.cast(CastOp::Bits, bits, ty));
        Ok(this.ir.select(is_nan, value, reduced))
    })
}
