//! `arith`, `math` and `index`, on scalars, vectors and tensors alike.

use fusescope_ir::{BinaryOp, BufferKind, CastOp, Float8, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
use fusescope_mlir::{
    ATOMIC_KINDS, Attribute, Container, Elements, ElementsData, Number, Operation, Signedness, Type, ValueId,
};

use super::build::{Scalar, View};
use super::operands::{Item, attribute, result, senseless};
use super::{Lowered, Lowering, malformed, opaque, require, unmodelled};

/// What an operation does to one element of each operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Elementwise {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Signed arithmetic that promises not to wrap.
    Exact(BinaryOp),
    Cast(CastOp),
    CompareInt(IntPredicate),
    CompareFloat(FloatPredicate),
    /// Compares the operand's magnitude with infinity.
    Classify(FloatPredicate),
    Select,
    Fma,
    VectorFma,
    Clamp,
}

#[rustfmt::skip]
const INT_PREDICATES: [(&str, IntPredicate); 10] = {
    use IntPredicate::*;
    [("eq", Eq), ("ne", Ne), ("slt", Slt), ("sle", Sle), ("sgt", Sgt), ("sge", Sge), ("ult", Ult), ("ule", Ule),
     ("ugt", Ugt), ("uge", Uge)]
};

const FLOAT_PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True]
};

#[rustfmt::skip]
pub fn unary_named(name: &str) -> Option<UnaryOp> {
    use UnaryOp::*;
    Some(match name {
        "negf" => NegF, "absf" => AbsF, "ceil" => Ceil, "floor" => Floor, "round" => Round, "roundeven" => RoundEven,
        "trunc" => Trunc, "sqrt" => Sqrt, "rsqrt" => Rsqrt, "cbrt" => Cbrt, "exp" => Exp, "exp2" => Exp2,
        "expm1" => ExpM1, "log" => Log, "log2" => Log2, "log10" => Log10, "log1p" => Log1p, "erf" => Erf,
        "erfc" => Erfc, "sin" => Sin, "cos" => Cos, "tan" => Tan, "asin" => Asin, "acos" => Acos, "atan" => Atan,
        "sinh" => Sinh, "cosh" => Cosh, "tanh" => Tanh, "asinh" => Asinh, "acosh" => Acosh, "atanh" => Atanh,
        "absi" => AbsI, "ctlz" => CountLeadingZeros, "cttz" => CountTrailingZeros, "ctpop" => CountOnes,
        _ => return None,
    })
}

#[rustfmt::skip]
pub fn binary_named(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match name {
        "addf" => AddF, "subf" => SubF, "mulf" => MulF, "divf" => DivF, "remf" => RemF, "maximumf" => MaximumF,
        "minimumf" => MinimumF, "maxnumf" => MaxNumF, "minnumf" => MinNumF, "powf" => PowF, "atan2" => Atan2,
        "copysign" => CopySign, "fpowi" => FPowI, "ipowi" => IPowI,
        "addi" | "add" => AddI, "subi" | "sub" => SubI, "muli" | "mul" => MulI,
        "divsi" | "divs" => DivSI, "divui" | "divu" => DivUI, "remsi" | "rems" => RemSI, "remui" | "remu" => RemUI,
        "ceildivsi" | "ceildivs" => CeilDivSI, "ceildivui" | "ceildivu" => CeilDivUI,
        "floordivsi" | "floordivs" => FloorDivSI,
        "maxsi" | "maxs" => MaxSI, "maxui" | "maxu" => MaxUI, "minsi" | "mins" => MinSI, "minui" | "minu" => MinUI,
        "andi" | "and" => And, "ori" | "or" => Or, "xori" | "xor" => Xor,
        "shli" | "shl" => ShiftLeft, "shrsi" | "shrs" => ShiftRightSigned, "shrui" | "shru" => ShiftRightUnsigned,
        _ => return None,
    })
}

/// The operation of a case of `arith`'s `AtomicRMWKind`, which is `None` for `assign`.
pub fn atomic_kind(kind: &Attribute) -> Option<Option<BinaryOp>> {
    let name = kind.keyword().or_else(|| ATOMIC_KINDS.get(usize::try_from(kind.as_integer()?).ok()?).copied())?;
    ATOMIC_KINDS.contains(&name).then(|| binary_named(name))
}

pub fn takes_floats(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, AddF | SubF | MulF | DivF | RemF | MaximumF | MinimumF | MaxNumF | MinNumF)
        || matches!(op, PowF | Atan2 | CopySign | FPowI)
}

/// A literal as a constant of type `ty`. `llvm.mlir.constant` may write it in another: an integer is then extended as
/// its own type says, and a float gives its bits.
fn literal_bits(number: Number, written: &Type, ty: ScalarType) -> Lowered<u64> {
    let own = written.scalar().ok_or_else(|| unmodelled("the type of its value is not modelled"))?;
    if own.is_float() || ty.is_float() {
        let fits = own == ty || !ty.is_float() && own.bits() == ty.bits();
        return if fits { Ok(number.bits(own)) } else { Err(senseless("value")) };
    }
    let is_unsigned = own == ScalarType::BOOL || matches!(written, Type::Integer(_, Signedness::Unsigned));
    let unused = if is_unsigned { 0 } else { 64 - own.bits() };
    Ok(((number.bits(own) as i64) << unused >> unused) as u64)
}

impl Elementwise {
    pub fn of(op: &Operation) -> Lowered<Self> {
        let ("arith" | "math" | "index", name) = op.name.split_once('.').unwrap_or_default() else {
            return Err(opaque::unknown(op));
        };
        let numbered = |predicate: &Attribute| usize::try_from(predicate.as_integer()?).ok();
        if op.attribute("roundingmode").is_some_and(|mode| numbered(mode) != Some(0)) {
            return Err(unmodelled("only rounding to the nearest is modelled"));
        }
        Ok(match name {
            "cmpi" => Self::CompareInt(attribute(op, "predicate", |case| INT_PREDICATES.get(numbered(case)?))?.1),
            "cmpf" => Self::CompareFloat(*attribute(op, "predicate", |case| FLOAT_PREDICATES.get(numbered(case)?))?),
            "cmp" => {
                let named = |case: &Attribute| INT_PREDICATES.into_iter().find(|entry| case.keyword() == Some(entry.0));
                Self::CompareInt(attribute(op, "pred", named)?.1)
            }
            "extf" | "truncf" => Self::Cast(CastOp::Float),
            "extsi" | "trunci" | "index_cast" | "casts" => Self::Cast(CastOp::Signed),
            "extui" | "index_castui" | "castu" => Self::Cast(CastOp::Unsigned),
            "sitofp" => Self::Cast(CastOp::SignedToFloat),
            "uitofp" => Self::Cast(CastOp::UnsignedToFloat),
            "fptosi" => Self::Cast(CastOp::FloatToSigned),
            "fptoui" => Self::Cast(CastOp::FloatToUnsigned),
            "bitcast" => Self::Cast(CastOp::Bits),
            "isnan" => Self::Classify(FloatPredicate::Uno),
            "isinf" => Self::Classify(FloatPredicate::Oeq),
            "isfinite" => Self::Classify(FloatPredicate::Olt),
            "select" => Self::Select,
            "fma" => Self::Fma,
            "clampf" => Self::Clamp,
            _ => {
                let flags = op.attribute("overflowFlags");
                let is_exact = matches!(flags, Some(Attribute::Other(text)) if text.contains("nsw"));
                let binary = binary_named(name).map(if is_exact { Self::Exact } else { Self::Binary });
                binary.or(unary_named(name).map(Self::Unary)).ok_or_else(|| opaque::unknown(op))?
            }
        })
    }

    /// Whether it applies to operands of these types.
    fn accepts(self, operands: &[ScalarType], result: ScalarType) -> bool {
        use UnaryOp::*;
        match (self, operands) {
            (Self::Unary(op), &[a]) => {
                a.is_float() != matches!(op, AbsI | CountLeadingZeros | CountTrailingZeros | CountOnes)
            }
            (Self::Binary(BinaryOp::FPowI), &[a, b]) => a.is_float() && !b.is_float(),
            (Self::Binary(op) | Self::Exact(op), &[a, b]) => a == b && a.is_float() == takes_floats(op),
            (Self::Cast(op), &[a]) => match op {
                CastOp::Float => a.is_float() && result.is_float() && a.bits() != result.bits(),
                CastOp::Signed | CastOp::Unsigned => !a.is_float() && !result.is_float(),
                CastOp::SignedToFloat | CastOp::UnsignedToFloat => !a.is_float() && result.is_float(),
                CastOp::FloatToSigned | CastOp::FloatToUnsigned => a.is_float() && !result.is_float(),
                CastOp::Bits => a.bits() == result.bits(),
            },
            (Self::CompareInt(_), &[a, b]) => a == b && !a.is_float(),
            (Self::CompareFloat(_), &[a, b]) => a == b && a.is_float(),
            (Self::Classify(_), &[a]) => a.is_float(),
            (Self::Select, &[condition, a, b]) => condition == ScalarType::BOOL && a == b,
            (Self::Fma | Self::VectorFma | Self::Clamp, &[a, b, c]) => a.is_float() && a == b && a == c,
            _ => false,
        }
    }
}

impl Lowering<'_> {
    pub fn arith(&mut self, op: &Operation) -> Lowered {
        match &*op.name {
            "arith.constant" | "index.constant" | "index.bool.constant" | "llvm.mlir.constant" => {
                self.constant(op, "value")
            }
            "llvm.mlir.undef" | "llvm.mlir.poison" | "ub.poison" => {
                let undefined = self.ir.undefined(self.element(result(op)?)?);
                self.give_everywhere(op, undefined)
            }
            _ => {
                let (function, ty) = (Elementwise::of(op)?, self.element(result(op)?)?);
                self.elementwise(op, |this, operands| this.apply(function, operands, ty))
            }
        }
    }

    /// Only a change of signedness is modelled, as StableHLO's lowering leaves it.
    pub fn conversion_cast(&mut self, op: &Operation) -> Lowered {
        let (&[from], &[to]) = (&op.operands[..], &op.results[..]) else { return Err(opaque::unknown(op)) };
        let signless = |value| self.element(value).map(|element| self.tree.type_of(value).with_element(element.into()));
        if signless(from)? != signless(to)? || self.is(from, Container::MemRef) {
            return Err(opaque::unknown(op));
        }
        self.define(to, self.item(from))
    }

    /// Gives the result of an operation that works on one element of each operand at a time.
    pub fn elementwise(
        &mut self,
        op: &Operation,
        function: impl Fn(&mut Self, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered {
        let value = result(op)?;
        if self.is(value, Container::MemRef) {
            return Err(unmodelled("it chooses between buffers"));
        }
        if self.tree.type_of(value).container().is_none() {
            let operands = op.operands.iter().map(|operand| self.scalar(*operand)).collect::<Lowered<Vec<_>>>()?;
            let computed = function(self, &operands)?;
            return self.give(op, computed);
        }
        let views = op.operands.iter().map(|operand| self.view_or_scalar(*operand)).collect::<Lowered<Vec<_>>>()?;
        let mut widest = views.last().cloned().ok_or_else(|| malformed("it has no operands"))?;
        for view in views.iter().filter(|view| view.rank() > 0) {
            widest.shape = self.common_shape(view, &widest)?;
        }
        let computed = self.tabulate_from(value, widest.shape, &views, |this, at| {
            let operands: Vec<Scalar> = views.iter().map(|view| this.ir.read(view, &at[..view.rank()])).collect();
            function(this, &operands)
        })?;
        self.give(op, computed)
    }

    /// `result` matters only to a cast.
    pub fn apply(&mut self, function: Elementwise, operands: &[Scalar], result: ScalarType) -> Lowered<Scalar> {
        let types: Vec<ScalarType> = operands.iter().map(|operand| self.ir[*operand].ty).collect();
        require(function.accepts(&types, result), "the number or the types of its operands are wrong")?;
        let ir = &mut self.ir;
        Ok(match function {
            Elementwise::Unary(op) => ir.unary(op, operands[0]),
            Elementwise::Binary(op) => ir.binary(op, operands[0], operands[1]),
            Elementwise::Exact(op) => ir.exact(op, operands[0], operands[1]),
            Elementwise::Cast(op) => ir.cast(op, operands[0], result),
            Elementwise::CompareInt(predicate) => ir.compare(predicate, operands[0], operands[1]),
            Elementwise::CompareFloat(predicate) => ir.compare_floats(predicate, operands[0], operands[1]),
            Elementwise::Classify(predicate) => {
                let value = ir.computable(operands[0]);
                let (magnitude, ty) = (ir.unary(UnaryOp::AbsF, value), ir[value].ty);
                let infinity = ir.constant(Number::Float(f64::INFINITY).bits(ty), ty);
                ir.compare_floats(predicate, magnitude, infinity)
            }
            Elementwise::Select => ir.select(operands[0], operands[1], operands[2]),
            Elementwise::Fma | Elementwise::VectorFma => {
                let is_vector = function == Elementwise::VectorFma;
                if *self.origins.has_vector_fma.get_or_insert(is_vector) != is_vector {
                    return Err(unmodelled(
                        "its function mixes `math.fma` and `vector.fma`, which may round differently",
                    ));
                }
                ir.fma(operands[0], operands[1], operands[2])
            }
            Elementwise::Clamp => {
                let capped = ir.binary(BinaryOp::MinimumF, operands[0], operands[2]);
                ir.binary(BinaryOp::MaximumF, capped, operands[1])
            }
        })
    }

    pub fn combine(&mut self, op: BinaryOp, left: Scalar, right: Scalar) -> Lowered<Scalar> {
        self.apply(Elementwise::Binary(op), &[left, right], self.ir[left].ty)
    }

    pub fn function_of(&mut self, op: UnaryOp, value: Scalar) -> Lowered<Scalar> {
        self.apply(Elementwise::Unary(op), &[value], self.ir[value].ty)
    }

    /// The float of the largest magnitude that is a number.
    pub fn largest_finite(&mut self, ty: ScalarType, is_negative: bool) -> Scalar {
        let sign = u64::from(is_negative) << (ty.bits() - 1);
        self.ir.constant((Number::Float(f64::INFINITY).bits(ty) - 1) | sign, ty)
    }

    pub fn number(&mut self, number: f64, ty: ScalarType) -> Scalar {
        self.ir.constant(Number::Float(number).bits(ty), ty)
    }

    /// The value with which a reduction starts.
    pub fn identity(&mut self, op: BinaryOp, ty: ScalarType) -> Scalar {
        use BinaryOp::*;
        let sign = 1 << (ty.bits() - 1);
        match op {
            MulF | MulI => self.number(1.0, ty),
            MaximumF | MinimumF if ty == ScalarType::F8(Float8::E4M3FN) => self.largest_finite(ty, op == MaximumF),
            MaximumF => self.number(f64::NEG_INFINITY, ty),
            MinimumF => self.number(f64::INFINITY, ty),
            MaxNumF | MinNumF => self.number(f64::NAN, ty),
            MaxSI => self.ir.constant(sign, ty),
            MinSI => self.ir.constant(sign - 1, ty),
            MinUI | And => self.ir.constant(u64::MAX, ty),
            _ => self.ir.constant(0, ty),
        }
    }

    /// An operation whose attribute of this name is its result.
    pub fn constant(&mut self, op: &Operation, name: &str) -> Lowered {
        let value = result(op)?;
        let ty = self.element(value)?;
        let bits = match attribute(op, name, Some)? {
            Attribute::Number(number, written) => literal_bits(*number, written, ty)?,
            Attribute::Elements(elements) => match elements.data {
                ElementsData::Splat(number) => literal_bits(number, elements.ty.element(), ty)?,
                _ if elements.ty.element().scalar() != Some(ty) => {
                    return Err(unmodelled("its elements are written in another type than its result's"));
                }
                _ => {
                    let view = self.table(op, value, elements)?;
                    return self.give(op, view);
                }
            },
            _ => return Err(senseless(name)),
        };
        let scalar = self.ir.constant(bits, ty);
        self.give_everywhere(op, scalar)
    }

    /// A constant whose elements differ.
    fn table(&mut self, op: &Operation, value: ValueId, elements: &Elements) -> Lowered<View> {
        let (ty, shape) = (self.element(value)?, self.shape_from(value, &[])?);
        let is_tensor = self.is(value, Container::Tensor);
        require(is_tensor || self.is(value, Container::Vector), "its result is neither a tensor nor a vector")?;
        // Short lists of integers are masks and offsets, which are worth knowing.
        if let (Some(numbers), false) = (op.attribute("value").and_then(Attribute::integers), is_tensor)
            && self.few_lanes(&shape).is_some_and(|lanes| lanes.len() == numbers.len())
        {
            let lanes = numbers.into_iter().map(|number| self.ir.constant(number as u64, ty)).collect();
            return Ok(self.ir.lanes(lanes, ty, shape));
        }
        let contents = BufferKind::Initialized(self.tree.contents(op.id(), elements));
        let buffer = self.ir.buffer(self.name(value), ty, shape, contents);
        self.origins.buffers.insert(buffer, value);
        Ok(self.ir.view(buffer))
    }

    /// Gives a scalar result this value, or a shaped one this value in every element.
    fn give_everywhere(&mut self, op: &Operation, scalar: Scalar) -> Lowered {
        let value = result(op)?;
        let item = match self.tree.type_of(value).container() {
            None => Item::Scalar(scalar),
            Some(Container::MemRef) => return Err(self.unmodelled_type(value)),
            Some(_) => {
                let shape = self.shape_from(value, &[])?;
                Item::Shaped(self.ir.splat(scalar, shape))
            }
        };
        self.define(value, item)
    }
}
