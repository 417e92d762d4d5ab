//! Intervals of indices under loops, without the solver.

use rustc_hash::FxHashMap;

use crate::simplify::Ranges;
use crate::{Atom, Condition, Index, Loop, VarId};

/// Both ends are included. An end at the least or the greatest value of its type stands for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval<T = i64> {
    pub min: T,
    pub max: T,
}

/// Wide enough to tell whether a value fits in 64 bits.
pub type WideInterval = Interval<i128>;

impl<T: Copy + Ord> Interval<T> {
    pub fn point(value: T) -> Self {
        Self { min: value, max: value }
    }

    pub fn is_within(self, min: T, max: T) -> bool {
        min <= self.min && self.max <= max
    }

    pub fn hull(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn clamped(self, outer: Self) -> Self {
        Self { min: self.min.clamp(outer.min, outer.max), max: self.max.clamp(outer.min, outer.max) }
    }
}

impl Interval {
    pub const ALL: Self = Self { min: i64::MIN, max: i64::MAX };

    pub fn wide(self) -> WideInterval {
        let min = if self.min == i64::MIN { i128::MIN } else { self.min.into() };
        Interval { min, max: if self.max == i64::MAX { i128::MAX } else { self.max.into() } }
    }
}

impl WideInterval {
    pub const UNBOUNDED: Self = Self { min: i128::MIN, max: i128::MAX };

    fn narrow(self) -> Interval {
        Interval { min: self.min.try_into().unwrap_or(i64::MIN), max: self.max.try_into().unwrap_or(i64::MAX) }
    }

    /// `self + factor · other`.
    fn plus_scaled(self, other: Self, factor: i64) -> Self {
        let (low, high) = if factor < 0 { (other.max, other.min) } else { (other.min, other.max) };
        let add = |end: i128, term: i128| bounded(end)?.checked_add(bounded(term)?.checked_mul(factor.into())?);
        Self { min: add(self.min, low).unwrap_or(i128::MIN), max: add(self.max, high).unwrap_or(i128::MAX) }
    }

    pub(crate) fn floor_div(self, divisor: i64) -> Self {
        let divide = |end: i128| bounded(end).map_or(end, |end| end.div_euclid(divisor.into()));
        Self { min: divide(self.min), max: divide(self.max) }
    }

    fn modulo(self, divisor: i64) -> Self {
        let (quotient, divisor) = (self.floor_div(divisor), i128::from(divisor));
        if quotient.min == quotient.max {
            Self { min: self.min.rem_euclid(divisor), max: self.max.rem_euclid(divisor) }
        } else {
            Self { min: 0, max: divisor - 1 }
        }
    }
}

fn bounded(end: i128) -> Option<i128> {
    (end != i128::MIN && end != i128::MAX).then_some(end)
}

/// An interval that holds every value of `index`, given one for each variable.
pub fn wide_range(index: &Index, range_of: &impl Fn(VarId) -> WideInterval) -> WideInterval {
    let extreme = |choices: &[Index], pick: fn(i128, i128) -> i128| {
        let ranges = choices.iter().map(|choice| wide_range(choice, range_of));
        ranges.reduce(|a, b| Interval { min: pick(a.min, b.min), max: pick(a.max, b.max) })
    };
    index.terms().iter().fold(Interval::point(index.constant_term().into()), |sum, (atom, coefficient)| {
        let range = match atom {
            Atom::Var(var) => Some(range_of(*var)),
            Atom::FloorDiv(inner, divisor) => Some(wide_range(inner, range_of).floor_div(*divisor)),
            Atom::Mod(inner, divisor) => Some(wide_range(inner, range_of).modulo(*divisor)),
            Atom::Min(choices) => extreme(choices, i128::min),
            Atom::Max(choices) => extreme(choices, i128::max),
            Atom::Overflow => None,
        };
        sum.plus_scaled(range.unwrap_or(Interval::UNBOUNDED), *coefficient)
    })
}

/// The same in 64 bits.
pub fn index_range(index: &Index, range_of: &impl Fn(VarId) -> Interval) -> Interval {
    wide_range(index, &|var| range_of(var).wide()).narrow()
}

/// An interval for each variable. One that was never set is unbounded.
#[derive(Clone, Debug, Default)]
pub struct Intervals(FxHashMap<VarId, Interval>);

impl Intervals {
    pub fn set(&mut self, var: VarId, range: Interval) {
        self.0.insert(var, range);
    }

    pub fn get(&self, var: VarId) -> Interval {
        self.0.get(&var).copied().unwrap_or(Interval::ALL)
    }

    /// Sets a loop's variable, after those of the loops around it. Answers about a loop that never runs mean nothing.
    pub fn enter(&mut self, inner: &Loop) {
        let lower = self.of(&inner.lower);
        let mut max = self.of(&(&inner.upper - 1)).max.max(lower.min);
        if lower.min == lower.max && max != i64::MAX {
            max -= (max.abs_diff(lower.min) % inner.step.unsigned_abs()) as i64;
        }
        self.set(inner.var, Interval { min: lower.min, max });
    }

    pub fn of(&self, index: &Index) -> Interval {
        self.range(index).narrow()
    }

    /// True only if the condition holds all over the intervals.
    pub fn prove(&self, condition: &Condition) -> bool {
        match condition {
            Condition::AtLeastZero(index) => self.of(index).min >= 0,
            Condition::Zero(index) => self.of(index) == Interval::point(0),
            Condition::All(parts) => parts.iter().all(|part| self.prove(part)),
            Condition::Any(parts) => parts.iter().any(|part| self.prove(part)),
        }
    }
}

impl Ranges for Intervals {
    fn range(&self, index: &Index) -> WideInterval {
        wide_range(index, &|var| self.get(var).wide())
    }
}
