//! Expressions of the kernel IR. Their constructors fold index arithmetic and give scalars the lanes they need.

use std::rc::Rc;

use fusescope_ir::UnaryOp;

use super::{Cells, Scalar, Slot, Type};

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: Rc<ExprKind>,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// The bits of a scalar; for a signed type, with the sign extended.
    Literal(u64),
    Variable(Slot),
    Builtin(Builtin),
    Load(Cells),
    Apply(Primitive, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// Within its work-group.
    Thread,
    Group,
    Groups,
}

/// As in C. `And`, `Or` and `Xor` also take `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Operator { Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Lt, Le, Gt, Ge, Eq, Ne }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    Operator(Operator),
    Negate,
    Not,
    /// Condition, value if true, value if false. Both may be evaluated.
    Select,
    /// By value, to the expression's type.
    Convert,
    /// By bits, to the expression's type.
    Bitcast,
    /// Of floats, they pass over a NaN.
    Min,
    Max,
    /// Of floats; a NaN wins, and -0 is below +0.
    Minimum,
    Maximum,
    /// A function of one float, or a count of an integer's bits.
    Math(UnaryOp),
    Pow,
    Atan2,
    CopySign,
    FloatRem,
    Fma,
    IsNan,
    /// A signed integer raised to another.
    IntPow,
    /// Of signed integers, rounding down; the divisor is positive.
    FloorDiv,
    FloorMod,
    /// From the 16 bits in a `U32` to an `F32`, and back with rounding to nearest even.
    FromHalf,
    ToHalf,
    FromBFloat,
    ToBFloat,
    /// A vector with one scalar in every lane.
    Splat,
    /// A vector of its operands.
    Pack,
    Lane(usize),
    /// The operand of the thread in this warp whose number differs in these bits.
    Shuffle(u32),
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::literal(Scalar::Index, value as u64)
    }
}

impl From<Builtin> for Expr {
    fn from(builtin: Builtin) -> Self {
        Self::new(Scalar::Index.lanes(1), ExprKind::Builtin(builtin))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

impl Expr {
    pub fn new(ty: Type, kind: ExprKind) -> Self {
        Self { ty, kind: Rc::new(kind) }
    }

    pub fn literal(scalar: Scalar, bits: u64) -> Self {
        Self::new(scalar.lanes(1), ExprKind::Literal(bits))
    }

    /// A whole number of this expression's scalar type.
    pub fn number(&self, value: i64) -> Self {
        let bits = match self.ty.scalar {
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F64 => (value as f64).to_bits(),
            Scalar::U32 => (value as u32).into(),
            _ => value as u64,
        };
        Self::literal(self.ty.scalar, bits)
    }

    pub fn as_index(&self) -> Option<i64> {
        match *self.kind {
            ExprKind::Literal(bits) if self.ty.scalar == Scalar::Index => Some(bits as i64),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match (&*self.kind, self.ty.scalar) {
            (ExprKind::Literal(bits), Scalar::F32) => Some(f32::from_bits(*bits as u32).into()),
            (ExprKind::Literal(bits), Scalar::F64) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    pub fn primitive(&self) -> Option<Primitive> {
        match *self.kind {
            ExprKind::Apply(primitive, _) => Some(primitive),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(*self.kind, ExprKind::Literal(_))
    }

    pub fn is_leaf(&self) -> bool {
        !matches!(*self.kind, ExprKind::Load(_) | ExprKind::Apply(..))
    }

    /// An operation lane by lane, whose result has the scalar type `scalar`.
    pub fn apply_as(scalar: Scalar, primitive: Primitive, operands: &[&Self]) -> Self {
        let lanes = operands.iter().map(|operand| operand.ty.lanes).max().unwrap_or(1);
        let operands = operands.iter().map(|operand| operand.splat(lanes)).collect();
        Self::new(scalar.lanes(lanes), ExprKind::Apply(primitive, operands))
    }

    /// An operation lane by lane on this and `others`, whose result has this scalar type.
    pub fn apply(&self, primitive: Primitive, others: &[&Self]) -> Self {
        Self::apply_as(self.ty.scalar, primitive, &[&[self], others].concat())
    }

    pub fn operate(&self, operator: Operator, other: impl Into<Self>) -> Self {
        use Operator::*;
        let other = other.into();
        let scalar = if matches!(operator, Lt | Le | Gt | Ge | Eq | Ne) { Scalar::Bool } else { self.ty.scalar };
        let folded = match (operator, self.as_index(), other.as_index()) {
            (Add, Some(a), Some(b)) => a.checked_add(b).map(Self::from),
            (Sub, Some(a), Some(b)) => a.checked_sub(b).map(Self::from),
            (Mul, Some(a), Some(b)) => a.checked_mul(b).map(Self::from),
            (Div, Some(a), Some(b)) => a.checked_div(b).map(Self::from),
            (Add | Sub, _, Some(0)) | (Mul | Div, _, Some(1)) | (Mul | Div | Rem, Some(0), _) => Some(self.clone()),
            (Add, Some(0), _) | (Mul, Some(1), _) => Some(other.clone()),
            (Rem, _, Some(1)) => Some(0.into()),
            (Add, _, Some(b @ ..0)) => b.checked_neg().map(|size| self.operate(Sub, size)),
            _ => None,
        };
        folded.unwrap_or_else(|| Self::apply_as(scalar, Primitive::Operator(operator), &[self, &other]))
    }

    pub fn select(&self, then: &Self, otherwise: &Self) -> Self {
        Self::apply_as(then.ty.scalar, Primitive::Select, &[self, then, otherwise])
    }

    pub fn convert(&self, scalar: Scalar) -> Self {
        match (self.ty.scalar, scalar) {
            (from, to) if from == to => self.clone(),
            (_, Scalar::Bool) => self.operate(Operator::Ne, self.number(0)),
            (Scalar::Bool, _) => self.select(&Self::literal(scalar, 0).number(1), &Self::literal(scalar, 0)),
            _ => self.converted_literal(scalar).unwrap_or_else(|| Self::apply_as(scalar, Primitive::Convert, &[self])),
        }
    }

    fn converted_literal(&self, scalar: Scalar) -> Option<Self> {
        let ExprKind::Literal(bits) = *self.kind else { return None };
        let bits = match (self.as_float(), scalar) {
            (Some(value), Scalar::F32) => (value as f32).to_bits().into(),
            (Some(value), Scalar::F64) => value.to_bits(),
            (Some(_), _) => return None,
            (None, Scalar::I32) => i64::from(bits as i32) as u64,
            (None, Scalar::Index) => i64::from(i32::try_from(bits as i64).ok()?) as u64,
            (None, Scalar::F32 | Scalar::F64) if self.ty.scalar == Scalar::U64 => return None,
            (None, _) => return Some(Self::literal(scalar, 0).number(bits as i64)),
        };
        Some(Self::literal(scalar, bits))
    }

    pub fn bitcast(&self, scalar: Scalar) -> Self {
        if self.ty.scalar == scalar { self.clone() } else { Self::apply_as(scalar, Primitive::Bitcast, &[self]) }
    }

    pub fn splat(&self, lanes: usize) -> Self {
        if self.ty.lanes == lanes {
            return self.clone();
        }
        Self::new(self.ty.scalar.lanes(lanes), ExprKind::Apply(Primitive::Splat, vec![self.clone()]))
    }

    pub fn pack(lanes: Vec<Self>) -> Self {
        Self::new(lanes[0].ty.scalar.lanes(lanes.len()), ExprKind::Apply(Primitive::Pack, lanes))
    }

    /// A scalar is the same in every lane.
    pub fn lane(&self, lane: usize) -> Self {
        if self.ty.lanes == 1 {
            return self.clone();
        }
        Self::new(self.ty.scalar.lanes(1), ExprKind::Apply(Primitive::Lane(lane), vec![self.clone()]))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident),*) => {$(
        impl<T: Into<Expr>> std::ops::$name<T> for Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                self.operate(Operator::$operator, other)
            }
        }

        impl<T: Into<Expr>> std::ops::$name<T> for &Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                self.operate(Operator::$operator, other)
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor
}

impl std::ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        self.apply(Primitive::Not, &[])
    }
}
