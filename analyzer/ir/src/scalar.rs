//! Scalar types and the operations on them. Each operation means what its namesake in `arith` or `math` means.

use crate::Float8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScalarType {
    /// No arithmetic takes or gives it: lowering computes in `F32`, and converts.
    F8(Float8),
    F16,
    BF16,
    F32,
    F64,
    /// A signless integer of 1 to 64 bits.
    Int(u8),
    /// A 64-bit integer that can be a subscript.
    Index,
}

impl ScalarType {
    pub const BOOL: Self = Self::Int(1);

    pub fn is_float(self) -> bool {
        matches!(self, Self::F8(_) | Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::F8(_) => 8,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 | Self::Index => 64,
            Self::Int(bits) => bits.into(),
        }
    }

    /// The size of one element in memory: 1, 2, 4 or 8.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }
}

/// Narrows so that a second rounding, to a 16-bit float, gives what one would have. `half` drops low bits when it
/// narrows an `f64` itself.
pub fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl std::fmt::Display for ScalarType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::F8(format) => f.write_str(format.name()),
            Self::BF16 => f.write_str("bf16"),
            Self::F16 | Self::F32 | Self::F64 => write!(f, "f{}", self.bits()),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => f.write_str("index"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum UnaryOp {
    NegF, AbsF, Ceil, Floor, Round, RoundEven, Trunc,
    Sqrt, Rsqrt, Cbrt, Exp, Exp2, ExpM1, Log, Log2, Log10, Log1p, Erf, Erfc,
    Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
    AbsI, CountLeadingZeros, CountTrailingZeros, CountOnes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum BinaryOp {
    AddF, SubF, MulF, DivF, RemF, MaximumF, MinimumF, MaxNumF, MinNumF, PowF, Atan2, CopySign,
    /// A float raised to an integer.
    FPowI,
    AddI, SubI, MulI, DivSI, DivUI, CeilDivSI, CeilDivUI, FloorDivSI, RemSI, RemUI, IPowI,
    MaxSI, MaxUI, MinSI, MinUI, And, Or, Xor, ShiftLeft, ShiftRightSigned, ShiftRightUnsigned,
}

impl BinaryOp {
    /// Whether a reduction by this operation may be reordered, rounding aside.
    pub fn is_reduction(self) -> bool {
        use BinaryOp::*;
        matches!(self, AddF | MulF | MaximumF | MinimumF | MaxNumF | MinNumF)
            || matches!(self, AddI | MulI | MaxSI | MaxUI | MinSI | MinUI | And | Or | Xor)
    }
}

/// A conversion to the instruction's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    /// Between float types: `extf` and `truncf`.
    Float,
    /// Between integer types and `index`: truncates, or extends the sign.
    Signed,
    /// Between integer types and `index`: truncates, or extends with zeros.
    Unsigned,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum IntPredicate { Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum FloatPredicate { False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True }
