//! Which integer values are affine, and symbols for those that must be.

use fusescope_ir::simplify::Ranges;
use fusescope_ir::{BinaryOp, CastOp, Condition, Index, IntPredicate, Op, ScalarType};

use super::interval::{SIZES, values_of};
use super::scalar::Term;
use super::{Builder, Scalar};

/// Larger indices are computed instead, since repeated division doubles their size each time.
const LARGEST_INDEX: usize = 64;

/// The largest difference in a condition. The margin is for the shifts that fusion adds.
const WIDEST_GAP: i128 = 1 << 62;

impl Builder {
    /// Whether the type holds every value of the index.
    pub(super) fn cannot_wrap(&self, index: &Index, ty: ScalarType) -> bool {
        self.range(index).is_within(values_of(ty).min, values_of(ty).max)
            && (ty == ScalarType::Index || !self.is_assumed(index))
    }

    /// The result over the mathematical integers, if it is affine.
    pub(super) fn affine_binary(&self, op: BinaryOp, left: Scalar, right: Scalar) -> Option<Index> {
        self.combine(op, self.as_affine(left)?, self.as_affine(right)?)
    }

    fn combine(&self, op: BinaryOp, left: &Index, right: &Index) -> Option<Index> {
        use BinaryOp::*;
        // Rewriting an index moves its constants about, and one near the end of the range would then overflow.
        let is_huge = |index: &Index| index.as_constant().is_some_and(|it| i128::from(it).abs() > SIZES.max);
        if is_huge(left) && right.as_constant().is_none() || is_huge(right) && left.as_constant().is_none() {
            return self.sure_choice(op, left, right);
        }
        let divisor = right.as_constant().filter(|divisor| *divisor > 0);
        let power = right.as_constant().filter(|shift| (0..63).contains(shift)).map(|shift| 1 << shift);
        let is_natural = |index| self.is_never_negative(index);
        let result = match op {
            DivSI | DivUI | FloorDivSI if let Some(other) = self.other_factor(left, right) => other,
            AddI => left + right,
            SubI => left - right,
            MulI => right.as_constant().map(|factor| left * factor).or_else(|| Some(right * left.as_constant()?))?,
            ShiftLeft => left * power?,
            ShiftRightSigned => left.floor_div(power?),
            ShiftRightUnsigned if is_natural(left) => left.floor_div(power?),
            FloorDivSI => left.floor_div(divisor?),
            CeilDivSI => left.ceil_div(divisor?),
            CeilDivUI if is_natural(left) => left.ceil_div(divisor?),
            DivSI | DivUI if is_natural(left) => left.floor_div(divisor?),
            // What no loop changes reads better as a symbol.
            DivSI if self.level_of(left) > 0 => truncated(left, divisor?),
            RemSI | RemUI if is_natural(left) => left.modulo(divisor?),
            RemSI if self.level_of(left) > 0 => left.plus_scaled(&truncated(left, divisor?), -divisor?),
            RemUI => left.modulo(divisor.filter(|divisor| divisor.count_ones() == 1)?),
            And => left.modulo(divisor?.checked_add(1).filter(|modulus| modulus.count_ones() == 1)?),
            MinSI => Index::min_of([left.clone(), right.clone()]),
            MaxSI => Index::max_of([left.clone(), right.clone()]),
            MinUI | MaxUI if is_natural(left) && is_natural(right) => {
                return self.combine(if op == MinUI { MinSI } else { MaxSI }, left, right);
            }
            _ => return None,
        };
        (!result.is_overflowed() && result.atoms() <= LARGEST_INDEX).then_some(result)
    }

    /// The minimum or the maximum, if the same side always wins.
    fn sure_choice(&self, op: BinaryOp, left: &Index, right: &Index) -> Option<Index> {
        let is_less = |(low, high): &(&Index, &Index)| self.range(low).max <= self.range(high).min;
        let (low, high) = [(left, right), (right, left)].into_iter().find(is_less)?;
        match op {
            _ if self.is_assumed(left) || self.is_assumed(right) => None,
            BinaryOp::MinSI => Some(low.clone()),
            BinaryOp::MaxSI => Some(high.clone()),
            _ => None,
        }
    }

    /// Like [`binary`](Self::binary), for arithmetic that promises not to wrap.
    pub fn exact(&mut self, op: BinaryOp, left: Scalar, right: Scalar) -> Scalar {
        match self.affine_binary(op, left, right) {
            Some(index) => self.affine(index, self[left].ty),
            None => self.binary(op, left, right),
        }
    }

    /// `sum + a · b`, in coordinates.
    pub fn plus_product(&mut self, sum: Scalar, a: Scalar, b: Scalar) -> Scalar {
        let product = match (self.as_integer(a), self.as_integer(b)) {
            (Some(0), _) | (_, Some(0)) => return sum,
            (_, Some(1)) => a,
            _ => self.exact(BinaryOp::MulI, a, b),
        };
        if self.as_integer(sum) == Some(0) {
            return product;
        }
        match self.affine_binary(BinaryOp::AddI, sum, product) {
            Some(index) => self.index(index.rejoined()),
            None => self.binary(BinaryOp::AddI, sum, product),
        }
    }

    /// The remainder of a division that rounds down. The divisor must be positive.
    pub fn modulo(&mut self, value: Scalar, divisor: Scalar) -> Scalar {
        if let Some(rest) = self.affine_division(value, divisor, |index, divisor| index.modulo(divisor)) {
            return self.index(rest);
        }
        let quotient = self.binary(BinaryOp::FloorDivSI, value, divisor);
        let whole = self.binary(BinaryOp::MulI, quotient, divisor);
        self.binary(BinaryOp::SubI, value, whole)
    }

    /// The quotient and the remainder of a coordinate by an extent.
    pub fn split(&mut self, value: Scalar, extent: Scalar) -> (Scalar, Scalar) {
        match self.affine_division(value, extent, |index, divisor| self.divide(index, divisor)) {
            Some((quotient, rest)) => (self.index(quotient), self.index(rest)),
            None => {
                let known = self.as_affine(extent).cloned().and_then(|extent| self.split_sum(value, &extent));
                known.unwrap_or_else(|| (self.binary(BinaryOp::FloorDivSI, value, extent), self.modulo(value, extent)))
            }
        }
    }

    fn affine_division<T>(&self, value: Scalar, divisor: Scalar, divide: impl Fn(&Index, i64) -> T) -> Option<T> {
        let index = self.as_affine(value).filter(|index| index.atoms() < LARGEST_INDEX)?;
        Some(divide(index, self.as_integer(divisor).filter(|divisor| *divisor > 0)?))
    }

    pub(super) fn affine_cast(&self, op: CastOp, value: Scalar, ty: ScalarType) -> Option<Index> {
        let index = self.as_affine(value).filter(|_| ty != ScalarType::BOOL)?;
        let keeps_sign = op == CastOp::Signed || op == CastOp::Unsigned && self.is_never_negative(index);
        (keeps_sign && (ty.bits() >= self[value].ty.bits() || self.cannot_wrap(index, ty))).then(|| index.clone())
    }

    /// A choice between the two sides of a comparison is their minimum or maximum.
    pub(super) fn affine_choice(&self, condition: Scalar, yes: Scalar, no: Scalar) -> Option<Index> {
        use IntPredicate::*;
        let Term::Op(Op::CompareInt(predicate @ (Slt | Sle | Sgt | Sge), left, right)) = self[condition].term else {
            return None;
        };
        let takes_left = [(right, left), (left, right)].iter().position(|pair| *pair == (yes, no))? == 1;
        let takes_less = matches!(predicate, Slt | Sle) == takes_left;
        let (yes, no) = (self.as_comparable(yes)?, self.as_comparable(no)?);
        self.combine(if takes_less { BinaryOp::MinSI } else { BinaryOp::MaxSI }, yes, no)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Scalar, right: Scalar) -> Scalar {
        match self.comparison(predicate, left, right).map(|condition| self.decided(condition)) {
            Some(known) if known.is_true() || known.is_false() => self.truth(known.is_true()),
            _ => self.pure(Op::CompareInt(predicate, left, right), ScalarType::BOOL),
        }
    }

    /// An affine integer, unless it may be any `i64`: its difference from another would not fit 64 bits.
    fn as_comparable(&self, value: Scalar) -> Option<&Index> {
        self.as_affine(value).filter(|index| self[value].ty == ScalarType::Index || !self.is_arbitrary(index))
    }

    /// The comparison as a condition that can be evaluated in 64 bits.
    fn comparison(&self, predicate: IntPredicate, left: Scalar, right: Scalar) -> Option<Condition> {
        let (left, right) = (self.as_comparable(left)?, self.as_comparable(right)?);
        let condition = self.exact_comparison(predicate, left, right)?;
        if [left, right, &(left - right)].into_iter().all(|it| self.range(it).is_within(-WIDEST_GAP, WIDEST_GAP)) {
            return Some(condition);
        }
        Some(self.decided(condition)).filter(|known| known.is_true() || known.is_false())
    }

    fn exact_comparison(&self, predicate: IntPredicate, left: &Index, right: &Index) -> Option<Condition> {
        use IntPredicate::*;
        if (left - right).is_overflowed() || (right - left - 1).is_overflowed() {
            return None;
        }
        if matches!(predicate, Ult | Ule | Ugt | Uge) {
            let (low, high) = if matches!(predicate, Ult | Ule) { (left, right) } else { (right, left) };
            let end = high + i64::from(matches!(predicate, Ule | Uge));
            let within = Condition::within(low, &Index::default(), &end);
            return (self.is_never_negative(high) && !end.is_overflowed()).then_some(within);
        }
        Some(match predicate {
            Eq => Condition::equal(left, right),
            Ne => Condition::equal(left, right).negated(),
            Slt => Condition::less(left, right),
            Sle => Condition::at_most(left, right),
            Sgt => Condition::less(right, left),
            _ => Condition::at_most(right, left),
        })
    }

    /// When an `i1` is true, if loop variables and symbols decide it.
    pub fn as_condition(&self, truth: Scalar) -> Option<Condition> {
        let Term::Op(op) = self[truth].term else { return None };
        let either = |choice: Condition, yes: Condition, no: Condition| {
            Condition::any([choice.negated().and(no), choice.and(yes)])
        };
        match op {
            _ if !self[truth].is_closed => None,
            Op::Constant(bits) => Some((bits != 0).into()),
            Op::CompareInt(predicate, left, right) => self.comparison(predicate, left, right),
            Op::Binary(BinaryOp::And, a, b) => Some(self.as_condition(a)?.and(self.as_condition(b)?)),
            Op::Binary(BinaryOp::Or, a, b) => Some(Condition::any([self.as_condition(a)?, self.as_condition(b)?])),
            Op::Binary(BinaryOp::Xor, a, b) => {
                let (a, b) = (self.as_condition(a)?, self.as_condition(b)?);
                Some(either(a, b.negated(), b))
            }
            Op::Select(a, b, c) => Some(either(self.as_condition(a)?, self.as_condition(b)?, self.as_condition(c)?)),
            _ => None,
        }
    }

    /// An integer as a bound or a size, with symbols for its parts that are not affine.
    pub fn bound(&mut self, value: Scalar) -> Index {
        self.with_symbols(value, false, &|_, _| true).unwrap_or_else(|| self.define(value, false).into())
    }

    /// An `index` as a subscript: affine if only a value that is the same all through the function is in the way.
    /// Such a value may come from memory only if `from_memory`.
    pub fn subscript(&mut self, value: Scalar, from_memory: bool) -> Scalar {
        if self.as_affine(value).is_some() || self.level() == 0 && !from_memory {
            return value;
        }
        let is_invariant = |ir: &Self, part: Scalar| ir[part].level == 0 && (from_memory || ir[part].is_closed);
        if !self.is_made_of(value, &is_invariant) {
            return value;
        }
        self.with_symbols(value, false, &is_invariant).map_or(value, |index| self.index(index))
    }

    /// The operation and operands of `index` arithmetic that is affine in them.
    fn affine_step(&self, value: Scalar) -> Option<(BinaryOp, Scalar, Scalar)> {
        use BinaryOp::*;
        let Term::Op(Op::Binary(op, left, right)) = self[value].term else { return None };
        let is_affine = match op {
            AddI | SubI | MinSI | MaxSI => true,
            MulI => self.as_integer(left).or(self.as_integer(right)).is_some(),
            FloorDivSI | CeilDivSI => self.as_integer(right).is_some_and(|divisor| divisor > 0),
            _ => false,
        };
        (is_affine && self[value].ty == ScalarType::Index && !self[value].is_pinned()).then_some((op, left, right))
    }

    fn is_made_of(&self, value: Scalar, may_define: &impl Fn(&Self, Scalar) -> bool) -> bool {
        match self.affine_step(value) {
            Some((_, left, right)) => self.is_made_of(left, may_define) && self.is_made_of(right, may_define),
            None => self.as_affine(value).is_some() || may_define(self, value),
        }
    }

    fn with_symbols(
        &mut self,
        value: Scalar,
        is_choice: bool,
        may_define: &impl Fn(&Self, Scalar) -> bool,
    ) -> Option<Index> {
        if let Some((op, left, right)) = self.affine_step(value) {
            let chooses = matches!(op, BinaryOp::MinSI | BinaryOp::MaxSI);
            let left = self.with_symbols(left, chooses, may_define)?;
            let right = self.with_symbols(right, chooses, may_define)?;
            // A stride may be large, but not so large that a few iterations make it wrap.
            let is_modest = |index: &Index| index.terms().iter().all(|term| term.1.unsigned_abs() <= 1 << 32);
            return self
                .combine(op, &left, &right)
                .filter(|it| is_modest(it) || self.cannot_wrap(it, ScalarType::Index));
        }
        self.as_affine(value).cloned().or_else(|| may_define(self, value).then(|| self.define(value, is_choice).into()))
    }
}

/// Division that rounds towards zero.
fn truncated(index: &Index, divisor: i64) -> Index {
    let magnitude = |index: Index| Index::max_of([index, Index::default()]).floor_div(divisor);
    magnitude(index.clone()) - magnitude(-index)
}
