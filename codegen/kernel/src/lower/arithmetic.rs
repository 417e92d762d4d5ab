//! The program's scalar operations in terms of the kernel IR's.
//!
//! An `index` that is known to be small stays a [`Scalar::Index`] until arithmetic needs all of its 64 bits.

mod float8;

use fusescope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_mapping::Backend;
use half::{bf16, f16};

use super::Lowering;
use crate::{Expr, ExprKind, Operator, Primitive, Scalar};

/// How a value is held in a register.
pub fn held(ty: ScalarType) -> Scalar {
    match ty {
        ScalarType::BOOL => Scalar::Bool,
        ScalarType::F16 | ScalarType::BF16 => Scalar::F32,
        _ => stored(ty),
    }
}

/// What a load from device memory gives.
pub fn stored(ty: ScalarType) -> Scalar {
    match ty {
        ScalarType::F32 => Scalar::F32,
        ScalarType::F64 => Scalar::F64,
        _ if ty.bits() > 32 => Scalar::U64,
        _ => Scalar::U32,
    }
}

pub fn from_memory(ty: ScalarType, value: Expr) -> Expr {
    match ty {
        ScalarType::F16 => Expr::apply_as(Scalar::F32, Primitive::FromHalf, &[&value]),
        ScalarType::BF16 => Expr::apply_as(Scalar::F32, Primitive::FromBFloat, &[&value]),
        _ => value.convert(held(ty)),
    }
}

pub fn to_memory(ty: ScalarType, value: Expr) -> Expr {
    match (ty, &*value.kind) {
        (ScalarType::F16 | ScalarType::BF16, ExprKind::Apply(Primitive::FromHalf | Primitive::FromBFloat, bits))
            if from_memory(ty, bits[0].clone()).primitive() == value.primitive() =>
        {
            bits[0].clone()
        }
        (ScalarType::F16, _) => Expr::apply_as(Scalar::U32, Primitive::ToHalf, &[&value]),
        (ScalarType::BF16, _) => Expr::apply_as(Scalar::U32, Primitive::ToBFloat, &[&value]),
        _ => value.convert(stored(ty)),
    }
}

/// Brings the result of an operation back into its type: rounds a 16-bit float, and drops an integer's extra bits.
pub fn wrap(ty: ScalarType, value: Expr) -> Expr {
    match ty {
        ScalarType::F16 | ScalarType::BF16 => from_memory(ty, to_memory(ty, value)),
        ScalarType::Int(bits) if bits % 32 != 0 => {
            (&value & value.number((u64::MAX >> (64 - bits)) as i64)).convert(held(ty))
        }
        _ => value,
    }
}

pub fn constant(ty: ScalarType, bits: u64) -> Expr {
    match ty {
        ScalarType::F16 => Expr::literal(Scalar::F32, f16::from_bits(bits as u16).to_f32().to_bits().into()),
        ScalarType::BF16 => Expr::literal(Scalar::F32, bf16::from_bits(bits as u16).to_f32().to_bits().into()),
        ScalarType::Index if i16::try_from(bits as i64).is_ok() => (bits as i64).into(),
        _ => Expr::literal(held(ty), bits),
    }
}

fn unsigned(ty: ScalarType, value: &Expr) -> Expr {
    value.convert(stored(ty))
}

fn signed(ty: ScalarType, value: &Expr) -> Expr {
    let scalar = if ty.bits() > 32 { Scalar::I64 } else { Scalar::I32 };
    if value.ty.scalar == Scalar::Index {
        return value.convert(scalar);
    }
    let (value, spare) = (unsigned(ty, value), i64::from(ty.bits().wrapping_neg() % 32));
    if spare == 0 {
        return value.convert(scalar);
    }
    let high = value.operate(Operator::Shl, value.number(spare)).convert(scalar);
    high.operate(Operator::Shr, high.number(spare))
}

/// An integer of the program as a subscript or a bound.
pub fn as_index(ty: ScalarType, value: &Expr) -> Expr {
    if value.ty.scalar == Scalar::Index { value.clone() } else { signed(ty, value).convert(Scalar::Index) }
}

pub fn compare_integers(predicate: IntPredicate, ty: ScalarType, a: &Expr, b: &Expr) -> Expr {
    use IntPredicate::*;
    let operator = match predicate {
        Eq => Operator::Eq,
        Ne => Operator::Ne,
        Slt | Ult => Operator::Lt,
        Sle | Ule => Operator::Le,
        Sgt | Ugt => Operator::Gt,
        Sge | Uge => Operator::Ge,
    };
    let are_small = a.ty.scalar == Scalar::Index && b.ty.scalar == Scalar::Index;
    match predicate {
        Eq | Ne | Slt | Sle | Sgt | Sge if are_small => a.operate(operator, b),
        Slt | Sle | Sgt | Sge => signed(ty, a).operate(operator, signed(ty, b)),
        _ => unsigned(ty, a).operate(operator, unsigned(ty, b)),
    }
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, ty: ScalarType, a: &Expr) -> Expr {
        use UnaryOp::*;
        let is_plain = matches!(op, NegF | AbsF | Ceil | Floor | RoundEven | Trunc | Sqrt | AbsI);
        self.require_narrow(!is_plain, ty, &format!("{op:?}"));
        if !ty.is_float() {
            let a = self.named("t", unsigned(ty, a));
            let count = |op, value: Expr| value.apply(Primitive::Math(op), &[]);
            let result = match op {
                AbsI => signed(ty, &a).operate(Operator::Lt, signed(ty, &a).number(0)).select(&(a.number(0) - &a), &a),
                CountLeadingZeros => count(op, a.clone()) - a.number((ty.bits().wrapping_neg() % 32).into()),
                CountTrailingZeros => count(CountOnes, (&a & (a.number(0) - &a)) - a.number(1))
                    .apply(Primitive::Min, &[&a.number(ty.bits().into())]),
                _ => count(op, a),
            };
            return wrap(ty, result);
        }
        match op {
            NegF => a.apply(Primitive::Negate, &[]),
            Rsqrt if self.rewriter.exact || ty.bits() == 16 => wrap(ty, a.number(1) / self.unary(Sqrt, ty, a)),
            _ => wrap(ty, a.apply(Primitive::Math(op), &[])),
        }
    }

    /// WGSL's functions take 32 bits only.
    fn require_narrow(&mut self, applies: bool, ty: ScalarType, operation: &str) {
        if applies && ty.bits() > 32 && self.target.backend == Backend::Wgsl {
            let operation = match &operation.to_lowercase()[..] {
                "remf" => "arith.remf".to_owned(),
                "countleadingzeros" => "math.ctlz".to_owned(),
                "counttrailingzeros" => "math.cttz".to_owned(),
                "countones" => "math.ctpop".to_owned(),
                other => format!("math.{other}"),
            };
            self.refuse(format!("WGSL has no '{operation}' of {ty}; use --target opencl or --target cuda"));
        }
    }

    /// `right` is the type of `b`.
    pub(super) fn binary(&mut self, op: BinaryOp, [ty, right]: [ScalarType; 2], a: &Expr, b: &Expr) -> Expr {
        use BinaryOp::*;
        self.require_narrow(matches!(op, RemF | PowF | FPowI | Atan2 | CopySign), ty, &format!("{op:?}"));
        let result = match op {
            AddF => a + b,
            SubF => a - b,
            MulF => a * b,
            DivF => a / b,
            RemF => a.apply(Primitive::FloatRem, &[b]),
            PowF | FPowI => self.power(a, &if op == PowF { b.clone() } else { signed(right, b).convert(a.ty.scalar) }),
            Atan2 => a.apply(Primitive::Atan2, &[b]),
            CopySign => return a.apply(Primitive::CopySign, &[b]),
            MaximumF | MinimumF => return self.extreme(op == MaximumF, a, b),
            MaxNumF => return a.apply(Primitive::Max, &[b]),
            MinNumF => return a.apply(Primitive::Min, &[b]),
            And | Or | Xor if ty == ScalarType::BOOL => return a.operate(bitwise(op), b),
            _ => self.integer_binary(op, ty, a, b).convert(stored(ty)),
        };
        wrap(ty, result)
    }

    /// Frameworks write a square or a cube as a power, which would cost a logarithm and an exponential.
    fn power(&mut self, base: &Expr, exponent: &Expr) -> Expr {
        // Only a square rounds as the power does.
        let most = if self.rewriter.exact { 2 } else { 4 };
        let Some(factors) = (2..=most).find(|factors| exponent.as_float() == Some(f64::from(*factors))) else {
            return base.apply(Primitive::Pow, &[exponent]);
        };
        let base = self.named("t", base.clone());
        (1..factors).fold(base.clone(), |product, _| product * &base)
    }

    fn extreme(&mut self, is_maximum: bool, a: &Expr, b: &Expr) -> Expr {
        // Against a constant that wins its ties, as in a ReLU, one comparison is enough.
        let wins_ties = |limit: f64| !limit.is_nan() && (limit != 0.0 || limit.is_sign_positive() == is_maximum);
        let Some((value, limit)) = [(a, b), (b, a)].into_iter().find(|pair| pair.1.as_float().is_some_and(wins_ties))
        else {
            return a.apply(if is_maximum { Primitive::Maximum } else { Primitive::Minimum }, &[b]);
        };
        let value = self.named("t", value.clone());
        value.operate(if is_maximum { Operator::Le } else { Operator::Ge }, limit).select(limit, &value)
    }

    fn integer_binary(&mut self, op: BinaryOp, ty: ScalarType, a: &Expr, b: &Expr) -> Expr {
        use BinaryOp::*;
        let is_signed = matches!(op, DivSI | CeilDivSI | FloorDivSI | RemSI | IPowI | MaxSI | MinSI | ShiftRightSigned);
        let [a, b] = [a, b].map(|value| if is_signed { signed(ty, value) } else { unsigned(ty, value) });
        match op {
            AddI => a + b,
            SubI => a - b,
            MulI => a * b,
            DivSI | DivUI => a / b,
            RemSI | RemUI => a % b,
            CeilDivSI | CeilDivUI | FloorDivSI => {
                let (a, b) = (self.named("t", a), self.named("t", b));
                let mut rounds = (&a % &b).operate(Operator::Ne, a.number(0));
                if is_signed {
                    rounds = rounds
                        & (&a ^ &b).operate(if op == FloorDivSI { Operator::Lt } else { Operator::Ge }, a.number(0));
                }
                let step = rounds.convert(a.ty.scalar);
                if op == FloorDivSI { a / b - step } else { a / b + step }
            }
            IPowI => a.apply(Primitive::IntPow, &[&b]),
            MaxSI | MaxUI => a.apply(Primitive::Max, &[&b]),
            MinSI | MinUI => a.apply(Primitive::Min, &[&b]),
            ShiftLeft | ShiftRightSigned | ShiftRightUnsigned => {
                let width = u64::from(ty.bits());
                // Too long a shift may give any value, but must compile.
                let amount = match *b.kind {
                    ExprKind::Literal(bits) => Expr::literal(b.ty.scalar, bits % width),
                    _ => (b.convert(stored(ty)) % Expr::literal(stored(ty), width)).convert(b.ty.scalar),
                };
                a.operate(if op == ShiftLeft { Operator::Shl } else { Operator::Shr }, amount)
            }
            _ => a.operate(bitwise(op), b),
        }
    }

    pub(super) fn compare_floats(&mut self, predicate: FloatPredicate, a: &Expr, b: &Expr) -> Expr {
        use FloatPredicate::*;
        let (a, b) = (self.named("t", a.clone()), self.named("t", b.clone()));
        let doubtful = [&a, &b].into_iter().filter(|value| value.as_float().is_none_or(f64::is_nan));
        let any_nan =
            doubtful.map(|value| Expr::apply_as(Scalar::Bool, Primitive::IsNan, &[value])).reduce(|a, b| a | b);
        let ordered = match predicate {
            False | True => return Expr::literal(Scalar::Bool, (predicate == True).into()),
            Ord => return !self.compare_floats(Uno, &a, &b),
            Uno => return any_nan.unwrap_or_else(|| Expr::literal(Scalar::Bool, 0)),
            Oeq | Ueq => a.operate(Operator::Eq, &b),
            Ogt | Ugt => a.operate(Operator::Gt, &b),
            Oge | Uge => a.operate(Operator::Ge, &b),
            Olt | Ult => a.operate(Operator::Lt, &b),
            Ole | Ule => a.operate(Operator::Le, &b),
            One | Une => a.operate(Operator::Lt, &b) | a.operate(Operator::Gt, &b),
        };
        match any_nan.filter(|_| matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une)) {
            Some(any_nan) => ordered | any_nan,
            None => ordered,
        }
    }
}

fn bitwise(op: BinaryOp) -> Operator {
    match op {
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
        _ => Operator::Xor,
    }
}

pub fn cast(op: CastOp, from: ScalarType, to: ScalarType, value: &Expr) -> Expr {
    let is_small = value.ty.scalar == Scalar::Index;
    let integer = |value: Expr| wrap(to, value.convert(stored(to)));
    match op {
        _ if let (ScalarType::F8(format), false) = (from, op == CastOp::Bits) => {
            cast(op, ScalarType::F32, to, &float8::widened(format, value))
        }
        _ if let (ScalarType::F8(format), false) = (to, op == CastOp::Bits) => {
            let near = cast(op, from, ScalarType::F32, value);
            float8::narrowed(format, &if from == ScalarType::F64 { float8::made_odd(value, &near) } else { near })
        }
        CastOp::Float if to.bits() > from.bits() => value.convert(held(to)),
        CastOp::Float => wrap(to, value.convert(held(to))),
        CastOp::Signed | CastOp::Unsigned if is_small && to.bits() == 64 => value.clone(),
        CastOp::Signed | CastOp::Unsigned if is_small => integer(value.clone()),
        CastOp::Signed if to.bits() == 64 && from.bits() <= 32 => as_index(from, value),
        CastOp::Signed if to.bits() > from.bits() => integer(signed(from, value)),
        CastOp::Signed | CastOp::Unsigned => integer(unsigned(from, value)),
        CastOp::SignedToFloat if is_small => wrap(to, value.convert(held(to))),
        CastOp::SignedToFloat => wrap(to, signed(from, value).convert(held(to))),
        CastOp::UnsignedToFloat => wrap(to, unsigned(from, value).convert(held(to))),
        CastOp::FloatToSigned => integer(value.convert(if to.bits() > 32 { Scalar::I64 } else { Scalar::I32 })),
        CastOp::FloatToUnsigned => integer(value.clone()),
        CastOp::Bits => from_memory(to, to_memory(from, value.clone()).bitcast(stored(to))),
    }
}
