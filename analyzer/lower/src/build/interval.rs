//! Cheap ranges of indices, which show that arithmetic cannot wrap and that divisions are idle.

use fusescope_ir::{Atom, Condition, Index, ScalarType};

use super::Builder;

/// Both ends are included. Arithmetic saturates far beyond 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub min: i128,
    pub max: i128,
}

impl Interval {
    /// What a 64-bit symbol is taken to be in `index` arithmetic: no address space is larger.
    pub const SIZES: Self = Self { min: -(1 << 48), max: 1 << 48 };

    const ANY: Self = Self { min: -(1 << 100), max: 1 << 100 };

    pub fn of_type(ty: ScalarType) -> Self {
        let half = 1 << (ty.bits() - 1);
        Self { min: -half, max: half - 1 }
    }

    pub fn is(self, ty: ScalarType) -> bool {
        self == Self::of_type(ty)
    }

    pub fn within(self, outer: Self) -> Self {
        Self { min: self.min.clamp(outer.min, outer.max), max: self.max.clamp(outer.min, outer.max) }
    }

    pub fn fits(self, ty: ScalarType) -> bool {
        self.within(Self::of_type(ty)) == self
    }

    fn plus_scaled(self, other: Self, factor: i64) -> Self {
        let (a, b) = (other.min.saturating_mul(factor.into()), other.max.saturating_mul(factor.into()));
        Self { min: self.min.saturating_add(a.min(b)), max: self.max.saturating_add(a.max(b)) }.within(Self::ANY)
    }

    fn floor_div(self, divisor: i64) -> Self {
        Self { min: self.min.div_euclid(divisor.into()), max: self.max.div_euclid(divisor.into()) }
    }
}

impl Builder {
    pub(super) fn range(&self, index: &Index) -> Interval {
        let constant = Interval { min: index.constant_term().into(), max: index.constant_term().into() };
        index.terms().iter().fold(constant, |sum, (atom, factor)| sum.plus_scaled(self.atom_range(atom), *factor))
    }

    fn atom_range(&self, atom: &Atom) -> Interval {
        let extreme = |pick: fn(i128, i128) -> i128| {
            let ranges = atom.operands().iter().map(|choice| self.range(choice));
            ranges.reduce(|a, b| Interval { min: pick(a.min, b.min), max: pick(a.max, b.max) }).unwrap_or(Interval::ANY)
        };
        match atom {
            Atom::Var(var) => self.facts[*var].range,
            Atom::FloorDiv(inner, divisor) => self.range(inner).floor_div(*divisor),
            Atom::Mod(_, divisor) => Interval { min: 0, max: i128::from(*divisor) - 1 },
            Atom::Min(_) => extreme(i128::min),
            Atom::Max(_) => extreme(i128::max),
            Atom::Overflow => Interval::ANY,
        }
    }

    pub(super) fn is_assumed(&self, index: &Index) -> bool {
        index.any_var(&mut |var| self.facts[var].is_assumed)
    }

    pub fn is_never_negative(&self, index: &Index) -> bool {
        self.range(index).min >= 0
    }

    /// The condition without the inequalities that always or never hold.
    pub fn decided(&self, condition: Condition) -> Condition {
        // How large a 64-bit symbol can be is an assumption, on which no answer may rest.
        let is_modest = |index: &Index| index.is_linear() && index.constant_term().unsigned_abs() < 1 << 32;
        match condition {
            Condition::AtLeastZero(ref index) if self.is_assumed(index) && !is_modest(index) => condition,
            Condition::AtLeastZero(index) if self.is_never_negative(&index) => Condition::TRUE,
            Condition::AtLeastZero(index) if self.range(&index).max < 0 => Condition::FALSE,
            Condition::All(parts) => Condition::all(parts.into_iter().map(|part| self.decided(part))),
            Condition::Any(parts) => Condition::any(parts.into_iter().map(|part| self.decided(part))),
            undecided => undecided,
        }
    }

    /// The quotient and the remainder, without a division where the ranges of the variables make it idle.
    pub(super) fn divide(&self, index: &Index, divisor: i64) -> (Index, Index) {
        let (index, divisor, unit, fraction) = self.without_fraction(index, divisor);
        let quotient = index.floor_div(divisor).rebuild(&|atom| {
            let range = self.atom_range(atom);
            let is_constant = matches!(atom, Atom::FloorDiv(..)) && range.min == range.max;
            let constant = i64::try_from(range.min).ok().filter(|_| is_constant);
            constant.map_or_else(|| atom.map_operands(Index::clone), Index::from)
        });
        let rest = if quotient.is_linear() { index.plus_scaled(&quotient, -divisor) } else { index.modulo(divisor) };
        (quotient, rest * unit + fraction)
    }

    /// Rewrites `(whole · unit + fraction) / (reduced · unit)` with `0 <= fraction < unit` as `whole / reduced`.
    /// Returns `whole`, `reduced`, `unit` and `fraction`.
    fn without_fraction(&self, index: &Index, divisor: i64) -> (Index, i64, i64, Index) {
        let units = index.terms().iter().map(|term| term.1).filter(|unit| *unit > 1 && divisor % unit == 0);
        let splits = units.filter_map(|unit| {
            let parts = index.terms().iter().filter(|term| term.1 % unit != 0);
            let start = Index::from(index.constant_term().rem_euclid(unit));
            let fraction = parts.fold(start, |sum, term| sum.plus_scaled(&term.0.map_operands(Index::clone), term.1));
            let range = self.range(&fraction);
            (range.min >= 0 && range.max < unit.into())
                .then(|| ((index - &fraction).floor_div(unit), divisor / unit, unit, fraction))
        });
        splits.max_by_key(|split| split.2).unwrap_or_else(|| (index.clone(), divisor, 1, Index::default()))
    }
}

/// The same index, with each `(x floordiv n) * n + x mod n` put together again as `x`.
pub(super) fn rejoined(mut index: Index) -> Index {
    loop {
        let joined = index.terms().iter().find_map(|(atom, factor)| {
            let Atom::Mod(inner, divisor) = atom else { return None };
            let idle = inner.floor_div(*divisor) * *divisor + inner.modulo(*divisor) - &**inner;
            let joined = index.plus_scaled(&idle, factor.checked_neg()?);
            (size(&joined) + size(inner) < size(&index) && !joined.is_overflowed()).then_some(joined)
        });
        match joined {
            Some(joined) => index = joined,
            None => return index,
        }
    }
}

/// How many atoms it has, nested ones included.
pub(super) fn size(index: &Index) -> usize {
    index.terms().iter().map(|(atom, _)| 1 + atom.operands().iter().map(size).sum::<usize>()).sum()
}
