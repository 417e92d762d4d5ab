//! What each scalar operation computes, over a batch of lanes.

use fusescope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, ScalarType, UnaryOp, Value};

use super::number::{Format, decode_float, in_format, signed, truncate};

/// Fills the results from up to three operands of the same length. Fails with the lane that divides by zero.
pub type Operation = Box<dyn Fn(&mut [u64], [&[u64]; 3]) -> Result<(), usize>>;

/// With its operands, the last repeated to make three. `None` for what has no operands or touches memory.
pub fn of(op: Op, ty: ScalarType, type_of: impl Fn(Value) -> ScalarType) -> Option<(Operation, [Value; 3])> {
    Some(match op {
        Op::Constant(_) | Op::Undefined | Op::Parameter(_) | Op::Index(_) | Op::Load(_) | Op::Store(..) => return None,
        Op::Unary(op, a) => (unary(op, ty), [a, a, a]),
        Op::Binary(op, a, b) => (binary(op, ty, type_of(b)), [a, b, b]),
        Op::CompareInt(predicate, a, b) => (compare_integers(predicate, type_of(a)), [a, b, b]),
        Op::CompareFloat(predicate, a, b) => (compare_floats(predicate, type_of(a)), [a, b, b]),
        Op::Select(a, b, c) => (select(), [a, b, c]),
        Op::Fma(a, b, c) => (fma(ty), [a, b, c]),
        Op::Cast(op, a) => (cast(op, type_of(a), ty), [a, a, a]),
    })
}

/// The bits of one operation's result, from the bits and the type of each operand. `None` if it divides by zero.
pub fn evaluate(op: Op, ty: ScalarType, operand: impl Fn(Value) -> (u64, ScalarType)) -> Option<u64> {
    let (operation, operands) = of(op, ty, |value| operand(value).1)?;
    let ([a, b, c], mut result) = (operands.map(|value| [operand(value).0]), [0]);
    operation(&mut result, [&a, &b, &c]).ok().map(|()| result[0])
}

fn map3(function: impl Fn(u64, u64, u64) -> u64 + 'static) -> Operation {
    Box::new(move |results, [a, b, c]| {
        for (((result, a), b), c) in results.iter_mut().zip(a).zip(b).zip(c) {
            *result = function(*a, *b, *c);
        }
        Ok(())
    })
}

fn map2(function: impl Fn(u64, u64) -> u64 + 'static) -> Operation {
    map3(move |a, b, _| function(a, b))
}

fn map1(function: impl Fn(u64) -> u64 + 'static) -> Operation {
    map3(move |a, _, _| function(a))
}

pub fn select() -> Operation {
    map3(|condition, yes, no| if condition != 0 { yes } else { no })
}

pub fn fma(ty: ScalarType) -> Operation {
    fn fma<F: Format>() -> Operation {
        map3(|a, b, c| {
            let [a, b, c] = [a, b, c].map(F::decode);
            F::encode(if F::IS_DOUBLE { a.mul_add(b, c) } else { (a as f32).mul_add(b as f32, c as f32).into() })
        })
    }
    in_format!(ty, fma())
}

pub fn unary(op: UnaryOp, ty: ScalarType) -> Operation {
    use UnaryOp::*;
    let width = ty.bits();
    let sign = 1 << (width - 1);
    let library = |single, double| in_format!(ty, library_unary(single, double));
    match op {
        NegF => map1(move |a| a ^ sign),
        AbsF => map1(move |a| a & !sign),
        AbsI => map1(move |a| truncate(signed(a, width).unsigned_abs(), width)),
        CountLeadingZeros => map1(move |a| (a.leading_zeros() + width - 64).into()),
        CountTrailingZeros => map1(move |a| a.trailing_zeros().min(width).into()),
        CountOnes => map1(|a| a.count_ones().into()),
        Ceil => library(f32::ceil, f64::ceil),
        Floor => library(f32::floor, f64::floor),
        Round => library(f32::round, f64::round),
        RoundEven => library(f32::round_ties_even, f64::round_ties_even),
        Trunc => library(f32::trunc, f64::trunc),
        Sqrt => library(f32::sqrt, f64::sqrt),
        Rsqrt => in_format!(ty, reciprocal_root()),
        Cbrt => library(f32::cbrt, f64::cbrt),
        Exp => library(f32::exp, f64::exp),
        Exp2 => library(f32::exp2, f64::exp2),
        ExpM1 => library(f32::exp_m1, f64::exp_m1),
        Log => library(f32::ln, f64::ln),
        Log2 => library(f32::log2, f64::log2),
        Log10 => library(f32::log10, f64::log10),
        Log1p => library(f32::ln_1p, f64::ln_1p),
        Erf => library(libm::erff, libm::erf),
        Erfc => library(libm::erfcf, libm::erfc),
        Sin => library(f32::sin, f64::sin),
        Cos => library(f32::cos, f64::cos),
        Tan => library(f32::tan, f64::tan),
        Asin => library(f32::asin, f64::asin),
        Acos => library(f32::acos, f64::acos),
        Atan => library(f32::atan, f64::atan),
        Sinh => library(f32::sinh, f64::sinh),
        Cosh => library(f32::cosh, f64::cosh),
        Tanh => library(f32::tanh, f64::tanh),
        Asinh => library(libm::asinhf, libm::asinh),
        Acosh => library(libm::acoshf, libm::acosh),
        Atanh => library(libm::atanhf, libm::atanh),
    }
}

fn library_unary<F: Format>(single: fn(f32) -> f32, double: fn(f64) -> f64) -> Operation {
    map1(move |a| F::encode(if F::IS_DOUBLE { double(F::decode(a)) } else { single(F::decode(a) as f32).into() }))
}

/// Two roundings, as in MLIR's lowering to a root and a division.
fn reciprocal_root<F: Format>() -> Operation {
    map1(|a| F::encode(1.0 / F::decode(F::encode(F::decode(a).sqrt()))))
}

/// `right` is the type of the second operand.
pub fn binary(op: BinaryOp, ty: ScalarType, right: ScalarType) -> Operation {
    if ty.is_float() { in_format!(ty, float_binary(op, right.bits())) } else { integer_binary(op, ty.bits()) }
}

fn float_binary<F: Format>(op: BinaryOp, right_width: u32) -> Operation {
    use BinaryOp::*;
    fn exact<F: Format>(function: impl Fn(f64, f64) -> f64 + 'static) -> Operation {
        map2(move |a, b| F::encode(function(F::decode(a), F::decode(b))))
    }
    let library = |single: fn(f32, f32) -> f32, double: fn(f64, f64) -> f64| {
        exact::<F>(move |a, b| if F::IS_DOUBLE { double(a, b) } else { single(a as f32, b as f32).into() })
    };
    match op {
        AddF => exact::<F>(|a, b| a + b),
        SubF => exact::<F>(|a, b| a - b),
        MulF => exact::<F>(|a, b| a * b),
        DivF => exact::<F>(|a, b| a / b),
        RemF => exact::<F>(|a, b| a % b),
        MaximumF => exact::<F>(maximum),
        MinimumF => exact::<F>(|a, b| -maximum(-a, -b)),
        MaxNumF => exact::<F>(|a, b| if a.is_nan() || b > a { b } else { a }),
        MinNumF => exact::<F>(|a, b| if a.is_nan() || b < a { b } else { a }),
        CopySign => exact::<F>(f64::copysign),
        PowF => library(f32::powf, f64::powf),
        Atan2 => library(f32::atan2, f64::atan2),
        FPowI => map2(move |a, b| {
            let (base, exponent) = (F::decode(a), signed(b, right_width) as i32);
            F::encode(if F::IS_DOUBLE { base.powi(exponent) } else { (base as f32).powi(exponent).into() })
        }),
        _ => unreachable!("{op:?} gives an integer"),
    }
}

/// IEEE 754's `maximum`: a NaN wins, and +0 is above -0.
fn maximum(a: f64, b: f64) -> f64 {
    match a.partial_cmp(&b) {
        None => f64::NAN,
        Some(std::cmp::Ordering::Equal) => f64::from_bits(a.to_bits() & b.to_bits()),
        Some(std::cmp::Ordering::Less) => b,
        Some(std::cmp::Ordering::Greater) => a,
    }
}

fn integer_binary(op: BinaryOp, width: u32) -> Operation {
    use BinaryOp::*;
    let signed_division = |divide: fn(i128, i128) -> i128| {
        division(move |a, b| truncate(divide(signed(a, width).into(), signed(b, width).into()) as u64, width))
    };
    // Shifting by the width or more gives poison, for which any value will do.
    let amount = move |b: u64| b % u64::from(width);
    match op {
        AddI => map2(move |a, b| truncate(a.wrapping_add(b), width)),
        SubI => map2(move |a, b| truncate(a.wrapping_sub(b), width)),
        MulI => map2(move |a, b| truncate(a.wrapping_mul(b), width)),
        DivSI => signed_division(|a, b| a / b),
        RemSI => signed_division(|a, b| a % b),
        FloorDivSI => signed_division(|a, b| (a * b.signum()).div_euclid(b.abs())),
        CeilDivSI => signed_division(|a, b| -(-a * b.signum()).div_euclid(b.abs())),
        DivUI => division(|a, b| a / b),
        RemUI => division(|a, b| a % b),
        CeilDivUI => division(u64::div_ceil),
        IPowI => map2(move |a, b| truncate(integer_power(signed(a, width), signed(b, width)) as u64, width)),
        MaxSI => map2(move |a, b| if signed(a, width) > signed(b, width) { a } else { b }),
        MinSI => map2(move |a, b| if signed(a, width) < signed(b, width) { a } else { b }),
        MaxUI => map2(u64::max),
        MinUI => map2(u64::min),
        And => map2(|a, b| a & b),
        Or => map2(|a, b| a | b),
        Xor => map2(|a, b| a ^ b),
        ShiftLeft => map2(move |a, b| truncate(a << amount(b), width)),
        ShiftRightSigned => map2(move |a, b| truncate((signed(a, width) >> amount(b)) as u64, width)),
        ShiftRightUnsigned => map2(move |a, b| a >> amount(b)),
        _ => unreachable!("{op:?} gives a float"),
    }
}

fn division(divide: impl Fn(u64, u64) -> u64 + 'static) -> Operation {
    let checked = map2(divide);
    Box::new(move |results, operands| match operands[1].iter().position(|divisor| *divisor == 0) {
        Some(lane) => Err(lane),
        None => checked(results, operands),
    })
}

fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && !matches!(base, 1 | -1) {
        return 0;
    }
    let exponent = exponent.unsigned_abs();
    (0..64 - exponent.leading_zeros()).rev().fold(1i64, |power, bit| {
        power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

/// `accepts` says whether a comparison holds when its operands are less, equal, greater and unordered.
fn comparison<T: PartialOrd>(accepts: [u64; 4], decode: impl Fn(u64) -> T + 'static) -> Operation {
    map2(move |a, b| accepts[decode(a).partial_cmp(&decode(b)).map_or(3, |order| (order as i8 + 1) as usize)])
}

pub fn compare_integers(predicate: IntPredicate, operands: ScalarType) -> Operation {
    use IntPredicate::*;
    let accepts = match predicate {
        Eq => [0, 1, 0, 0],
        Ne => [1, 0, 1, 0],
        Slt | Ult => [1, 0, 0, 0],
        Sle | Ule => [1, 1, 0, 0],
        Sgt | Ugt => [0, 0, 1, 0],
        Sge | Uge => [0, 1, 1, 0],
    };
    // With its sign flipped, a signed number sorts as an unsigned one.
    let flip = u64::from(matches!(predicate, Slt | Sle | Sgt | Sge)) << (operands.bits() - 1);
    comparison(accepts, move |bits| bits ^ flip)
}

pub fn compare_floats(predicate: FloatPredicate, operands: ScalarType) -> Operation {
    use FloatPredicate::*;
    fn compare<F: Format>(accepts: [u64; 4]) -> Operation {
        comparison(accepts, F::decode)
    }
    let accepts = [
        matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
        matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
        matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
        matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True),
    ];
    in_format!(operands, compare(accepts.map(u64::from)))
}

pub fn cast(op: CastOp, from: ScalarType, to: ScalarType) -> Operation {
    fn from_float<F: Format>(from: ScalarType) -> Operation {
        map1(move |a| F::encode(decode_float(from, a)))
    }
    fn from_integer<F: Format>(from_width: u32, is_signed: bool) -> Operation {
        map1(move |a| {
            F::encode(match (is_signed, F::IS_DOUBLE) {
                (true, true) => signed(a, from_width) as f64,
                (true, false) => (signed(a, from_width) as f32).into(),
                (false, true) => a as f64,
                (false, false) => (a as f32).into(),
            })
        })
    }
    let (from_width, width) = (from.bits(), to.bits());
    match op {
        CastOp::Float => in_format!(to, from_float(from)),
        CastOp::Signed => map1(move |a| truncate(signed(a, from_width) as u64, width)),
        CastOp::Unsigned | CastOp::Bits => map1(move |a| truncate(a, width)),
        CastOp::SignedToFloat => in_format!(to, from_integer(from_width, true)),
        CastOp::UnsignedToFloat => in_format!(to, from_integer(from_width, false)),
        CastOp::FloatToSigned => map1(move |a| truncate(decode_float(from, a) as i64 as u64, width)),
        CastOp::FloatToUnsigned => map1(move |a| truncate(decode_float(from, a) as u64, width)),
    }
}
