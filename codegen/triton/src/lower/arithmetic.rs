//! The program's scalar operations in terms of Triton's.

use fusescope_ir::{BinaryOp, CastOp, Float8, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_transform::write;

use super::Lowering;
use crate::code::{Op, Type, Value};

impl Lowering<'_> {
    /// An integer in a signed type. A true `i1` is -1.
    pub(super) fn signed(&mut self, value: Value) -> Value {
        if self.ty(value) != Type::Bool {
            return value;
        }
        let (zero, one) = (self.number(Type::Signed(8), 0), self.convert(value, Type::Signed(8)));
        self.operate("-", zero, one)
    }

    pub(super) fn unsigned(&mut self, ty: ScalarType, value: Value) -> Value {
        let value = self.stored(ty, value);
        self.convert(value, Type::Unsigned(8 * ty.bytes() as u32))
    }

    /// As memory holds it: an integer of an odd width has zeros in its spare bits.
    pub(super) fn stored(&mut self, ty: ScalarType, value: Value) -> Value {
        if Type::of(ty).bits() == ty.bits() { value } else { self.operate_with("&", value, (1 << ty.bits()) - 1) }
    }

    /// Brings the result of an operation back into its type, with the low bits of an integer.
    pub(super) fn wrap(&mut self, ty: ScalarType, value: Value) -> Value {
        if ty == ScalarType::BOOL && self.ty(value) != Type::Bool {
            let lowest = self.operate_with("&", value, 1);
            return self.operate_with("!=", lowest, 0);
        }
        let (value, spare) = (self.convert(value, Type::of(ty)), Type::of(ty).bits() - ty.bits());
        ["<<", ">>"]
            .into_iter()
            .filter(|_| spare > 0)
            .fold(value, |it, shift| self.operate_with(shift, it, spare.into()))
    }

    /// Triton's functions take no 16-bit floats.
    pub(super) fn in_wide_floats(&mut self, function: &'static str, operands: &[Value]) -> Value {
        let ty = self.ty(operands[0]);
        let wide: Vec<_> =
            operands.iter().map(|it| self.convert(*it, if ty.bits() < 32 { Type::F32 } else { ty })).collect();
        let result = if function == "/" { self.operate("/", wide[0], wide[1]) } else { self.call(function, &wide) };
        self.convert(result, ty)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, ty: ScalarType, a: Value) -> Value {
        use UnaryOp::*;
        // Triton's own division, root and exponential of 32 bits are a few units in the last place off.
        let rounds = self.exact && ty != ScalarType::F64;
        let function = match op {
            // `-a` would be `0 - a`, which loses the sign of a zero.
            NegF => return self.operate_with("*", a, -1),
            AbsF => return self.call("tl.abs", &[a]),
            AbsI | CountLeadingZeros | CountTrailingZeros | CountOnes => return self.of_bits(op, ty, a),
            Rsqrt if self.exact || ty.bits() == 16 => {
                let (one, root) = (self.number(self.ty(a), 1), self.unary(Sqrt, ty, a));
                return self.binary(BinaryOp::DivF, ty, one, root);
            }
            Sqrt if rounds => "tl.sqrt_rn",
            Exp if rounds => "libdevice.exp",
            Sqrt => "tl.sqrt",
            Rsqrt => "tl.rsqrt",
            Exp => "tl.exp",
            Exp2 => "tl.exp2",
            Log => "tl.log",
            Log2 => "tl.log2",
            Erf => "tl.erf",
            Sin => "tl.sin",
            Cos => "tl.cos",
            Ceil => "tl.ceil",
            Floor => "tl.floor",
            Round => "_round",
            RoundEven => "libdevice.nearbyint",
            Trunc => "libdevice.trunc",
            Cbrt => "_cbrt",
            ExpM1 => "libdevice.expm1",
            Log10 => "libdevice.log10",
            Log1p => "libdevice.log1p",
            Erfc => "libdevice.erfc",
            Tan => "libdevice.tan",
            Asin => "libdevice.asin",
            Acos => "libdevice.acos",
            Atan => "libdevice.atan",
            Sinh => "libdevice.sinh",
            Cosh => "libdevice.cosh",
            Tanh => "libdevice.tanh",
            Asinh => "libdevice.asinh",
            Acosh => "libdevice.acosh",
            Atanh => "libdevice.atanh",
        };
        self.in_wide_floats(function, &[a])
    }

    fn of_bits(&mut self, op: UnaryOp, ty: ScalarType, a: Value) -> Value {
        let bits = self.unsigned(ty, a);
        let bits = self.convert(bits, Type::Unsigned(64));
        let result = match op {
            UnaryOp::AbsI => {
                let a = self.signed(a);
                self.call("tl.abs", &[a])
            }
            UnaryOp::CountLeadingZeros => {
                let (width, length) =
                    (self.number(Type::Unsigned(64), ty.bits().into()), self.call("_bit_length", &[bits]));
                self.operate("-", width, length)
            }
            UnaryOp::CountTrailingZeros => {
                let less = self.operate_with("-", bits, 1);
                let flipped = self.operate_with("^", bits, (u64::MAX >> (64 - ty.bits())) as i64);
                let below = self.operate("&", less, flipped);
                self.call("_count_ones", &[below])
            }
            _ => self.call("_count_ones", &[bits]),
        };
        self.wrap(ty, result)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, ty: ScalarType, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        if op.is_reduction() && (ty.bits() >= 32 || !ty.is_float()) {
            let neutral = self.constant(ty, write::identity(op, ty));
            if let Some(pair) = [[a, b], [b, a]].into_iter().find(|pair| pair[0] == neutral) {
                return pair[1];
            }
        }
        match op {
            // A product's sums start from 0 already.
            AddF if self.as_float(a) == Some(0.0) && matches!(self.op(b), Op::Dot(_, _, None)) => b,
            AddF => self.operate("+", a, b),
            SubF => self.operate("-", a, b),
            MulF => self.operate("*", a, b),
            DivF => self.in_wide_floats(if self.exact && ty != ScalarType::F64 { "tl.div_rn" } else { "/" }, &[a, b]),
            RemF => self.in_wide_floats("libdevice.fmod", &[a, b]),
            Atan2 => self.in_wide_floats("libdevice.atan2", &[a, b]),
            CopySign => self.in_wide_floats("libdevice.copysign", &[a, b]),
            PowF => self.power(a, b),
            FPowI => {
                let (exponent, wide) = (self.signed(b), if ty.bits() < 32 { Type::F32 } else { self.ty(a) });
                let exponent = match self.as_literal(exponent) {
                    Some(bits) => self.number(wide, bits as i64),
                    None => self.convert(exponent, wide),
                };
                self.power(a, exponent)
            }
            MaximumF => self.in_wide_floats("_maximum", &[a, b]),
            MinimumF => self.in_wide_floats("_minimum", &[a, b]),
            MaxNumF | MinNumF => {
                let wins = self.operate(if op == MaxNumF { ">" } else { "<" }, a, b);
                let is_unopposed = self.compare_floats(FloatPredicate::Uno, b, b);
                let test = self.operate("|", wins, is_unopposed);
                self.select(test, a, b)
            }
            And => self.operate("&", a, b),
            Or => self.operate("|", a, b),
            Xor => self.operate("^", a, b),
            _ => {
                let result = self.integer_binary(op, ty, a, b);
                self.wrap(ty, result)
            }
        }
    }

    /// Frameworks write a square or a cube as a power, which would cost a logarithm and an exponential.
    fn power(&mut self, base: Value, exponent: Value) -> Value {
        // Only a square rounds as the power does.
        let (most, ty) = (if self.exact { 2 } else { 4 }, self.ty(base));
        let Some(factors) = (2..=most).find(|factors| self.as_float(exponent) == Some(f64::from(*factors))) else {
            return self.in_wide_floats("libdevice.pow", &[base, exponent]);
        };
        let base = self.convert(base, if ty.bits() < 32 && factors > 2 { Type::F32 } else { ty });
        let product = (1..factors).fold(base, |product, _| self.operate("*", product, base));
        self.convert(product, ty)
    }

    fn integer_binary(&mut self, op: BinaryOp, ty: ScalarType, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let is_unsigned = matches!(op, DivUI | CeilDivUI | RemUI | MaxUI | MinUI | ShiftRightUnsigned);
        let [a, b] = [a, b].map(|it| if is_unsigned { self.unsigned(ty, it) } else { self.signed(it) });
        let operator = match op {
            AddI => "+",
            SubI => "-",
            MulI => "*",
            DivSI | DivUI => "//",
            RemSI | RemUI => "%",
            ShiftLeft => "<<",
            ShiftRightSigned | ShiftRightUnsigned => ">>",
            MaxSI | MaxUI => return self.call("tl.maximum", &[a, b]),
            MinSI | MinUI => return self.call("tl.minimum", &[a, b]),
            IPowI => {
                let wide = [a, b].map(|it| self.convert(it, Type::Signed(64)));
                return self.call("_integer_power", &wide);
            }
            _ => return self.rounded_quotient(op, a, b),
        };
        self.operate(operator, a, b)
    }

    fn rounded_quotient(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let [quotient, remainder, signs] = ["//", "%", "^"].map(|operator| self.operate(operator, a, b));
        let mut moves = self.operate_with("!=", remainder, 0);
        if op != BinaryOp::CeilDivUI {
            let side = self.operate_with(if op == BinaryOp::FloorDivSI { "<" } else { ">=" }, signs, 0);
            moves = self.operate("&", moves, side);
        }
        let step = self.convert(moves, self.ty(a));
        self.operate(if op == BinaryOp::FloorDivSI { "-" } else { "+" }, quotient, step)
    }

    pub(super) fn compare_integers(&mut self, predicate: IntPredicate, ty: ScalarType, a: Value, b: Value) -> Value {
        use IntPredicate::*;
        let (operator, is_unsigned) = match predicate {
            Eq => return self.operate("==", a, b),
            Ne => return self.operate("!=", a, b),
            Slt | Ult => ("<", predicate == Ult),
            Sle | Ule => ("<=", predicate == Ule),
            Sgt | Ugt => (">", predicate == Ugt),
            Sge | Uge => (">=", predicate == Uge),
        };
        let [a, b] = [a, b].map(|it| if is_unsigned { self.unsigned(ty, it) } else { self.signed(it) });
        self.operate(operator, a, b)
    }

    /// As in Python, only `!=` holds for a NaN.
    pub(super) fn compare_floats(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        use FloatPredicate::*;
        // PyTorch widens a float to compare it with a constant, and cards are slow in `f64`.
        if let (&Op::Convert(narrow), Some(constant)) = (self.op(a), self.as_float(b))
            && (self.ty(narrow), self.ty(a)) == (Type::F32, Type::Float(ScalarType::F64))
            && f64::from(constant as f32) == constant
        {
            let constant = self.convert(b, Type::F32);
            return self.compare_floats(predicate, narrow, constant);
        }
        let opposite = match predicate {
            False | True => return self.number(Type::Bool, (predicate == True).into()),
            Oeq => return self.operate("==", a, b),
            Une => return self.operate("!=", a, b),
            Ogt => return self.operate(">", a, b),
            Oge => return self.operate(">=", a, b),
            Olt => return self.operate("<", a, b),
            Ole => return self.operate("<=", a, b),
            One => {
                let [less, greater] = ["<", ">"].map(|operator| self.operate(operator, a, b));
                return self.operate("|", less, greater);
            }
            Uno => {
                let [first, second] = [a, b].map(|it| match self.as_float(it) {
                    Some(value) => self.number(Type::Bool, value.is_nan().into()),
                    None => self.operate("!=", it, it),
                });
                return if first == second { first } else { self.operate("|", first, second) };
            }
            Ord => Uno,
            Ueq => One,
            Ugt => Ole,
            Uge => Olt,
            Ult => Oge,
            Ule => Ogt,
        };
        let test = self.compare_floats(opposite, a, b);
        self.not(test)
    }

    pub(super) fn cast(&mut self, op: CastOp, [from, to]: [ScalarType; 2], value: Value) -> Value {
        let whole = to.bits().next_power_of_two().max(32);
        let value = match op {
            CastOp::Float if from.bits() == 8 || to.bits() == 8 => self.through_f32([from, to], value),
            CastOp::Float if from.bits() == 16 && to.bits() == 16 => self.convert(value, Type::F32),
            CastOp::Float => value,
            CastOp::Signed | CastOp::SignedToFloat => self.signed(value),
            CastOp::Unsigned | CastOp::UnsignedToFloat if from == ScalarType::BOOL => value,
            CastOp::Unsigned | CastOp::UnsignedToFloat => self.unsigned(from, value),
            CastOp::FloatToSigned => self.convert(value, Type::Signed(whole)),
            CastOp::FloatToUnsigned => self.convert(value, Type::Unsigned(whole)),
            CastOp::Bits => return self.bitcast(value, Type::of(to)),
        };
        self.wrap(to, value)
    }

    /// A conversion to or from an 8-bit float.
    fn through_f32(&mut self, [from, to]: [ScalarType; 2], value: Value) -> Value {
        if from == ScalarType::F64 {
            self.refuse("would round an f64 twice on its way to an 8-bit float");
        }
        let apply = |this: &mut Self, function, format: Float8, value, ty| {
            let numbers = [format.mantissa_bits().into(), format.overflow().into()];
            let [width, overflow] = numbers.map(|it| this.number(Type::Signed(32), it));
            this.add(Op::Call(function, vec![value, width, overflow]), ty)
        };
        let wide = match from {
            ScalarType::F8(format) => apply(self, "_from_fp8", format, value, Type::F32),
            _ => self.convert(value, Type::F32),
        };
        if let ScalarType::F8(format) = to { apply(self, "_to_fp8", format, wide, Type::of(to)) } else { wide }
    }
}
