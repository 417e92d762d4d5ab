//! Intervals of indices under loops, without the solver.

use rustc_hash::FxHashMap;

use crate::{Atom, Condition, Index, Loop, VarId};

/// Both ends are included. An end at `i64::MIN` or `i64::MAX` stands for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub min: i64,
    pub max: i64,
}

impl Interval {
    pub const ALL: Self = Self { min: i64::MIN, max: i64::MAX };

    pub fn point(value: i64) -> Self {
        Self { min: value, max: value }
    }

    pub fn is_within(self, min: i64, max: i64) -> bool {
        min <= self.min && self.max <= max
    }

    /// `self + factor · other`.
    fn plus_scaled(self, other: Self, factor: i64) -> Self {
        let (low, high) = if factor < 0 { (other.max, other.min) } else { (other.min, other.max) };
        let add = |end: i64, term: i64| bounded(end)?.checked_add(bounded(term)?.checked_mul(factor)?);
        Self { min: add(self.min, low).unwrap_or(i64::MIN), max: add(self.max, high).unwrap_or(i64::MAX) }
    }

    fn floor_div(self, divisor: i64) -> Self {
        let divide = |end: i64| bounded(end).map_or(end, |end| end.div_euclid(divisor));
        Self { min: divide(self.min), max: divide(self.max) }
    }

    fn modulo(self, divisor: i64) -> Self {
        let quotient = self.floor_div(divisor);
        if quotient.min == quotient.max {
            Self { min: self.min.rem_euclid(divisor), max: self.max.rem_euclid(divisor) }
        } else {
            Self { min: 0, max: divisor - 1 }
        }
    }

    fn endwise(self, other: Self, pick: fn(i64, i64) -> i64) -> Self {
        Self { min: pick(self.min, other.min), max: pick(self.max, other.max) }
    }
}

fn bounded(end: i64) -> Option<i64> {
    (end != i64::MIN && end != i64::MAX).then_some(end)
}

/// An interval that holds every value of `index`, given one for each variable.
pub fn index_range(index: &Index, range_of: &impl Fn(VarId) -> Interval) -> Interval {
    let extreme = |choices: &[Index], pick| {
        let ranges = choices.iter().map(|choice| index_range(choice, range_of));
        ranges.reduce(|a, b| a.endwise(b, pick)).unwrap_or(Interval::ALL)
    };
    index.terms().iter().fold(Interval::point(index.constant_term()), |sum, (atom, coefficient)| {
        let range = match atom {
            Atom::Var(var) => range_of(*var),
            Atom::FloorDiv(inner, divisor) => index_range(inner, range_of).floor_div(*divisor),
            Atom::Mod(inner, divisor) => index_range(inner, range_of).modulo(*divisor),
            Atom::Min(choices) => extreme(choices, i64::min),
            Atom::Max(choices) => extreme(choices, i64::max),
            Atom::Overflow => Interval::ALL,
        };
        sum.plus_scaled(range, *coefficient)
    })
}

/// An interval for each variable. One that was never set is unbounded.
#[derive(Clone, Debug, Default)]
pub struct Intervals(FxHashMap<VarId, Interval>);

impl Intervals {
    pub fn set(&mut self, var: VarId, range: Interval) {
        self.0.insert(var, range);
    }

    /// Sets a loop's variable, after those of the loops around it. Answers about a loop that never runs mean nothing.
    pub fn enter(&mut self, inner: &Loop) {
        let (lower, upper) = (self.of(&inner.lower), self.of(&inner.upper));
        let mut max = upper.plus_scaled(Interval::point(1), -1).max.max(lower.min);
        if lower.min == lower.max && max != i64::MAX {
            max -= (max.abs_diff(lower.min) % inner.step.unsigned_abs()) as i64;
        }
        self.set(inner.var, Interval { min: lower.min, max });
    }

    pub fn of(&self, index: &Index) -> Interval {
        index_range(index, &|var| self.0.get(&var).copied().unwrap_or(Interval::ALL))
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
