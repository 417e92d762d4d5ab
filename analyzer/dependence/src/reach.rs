//! Boxes around the elements that a unit touches. They rule out most pairs without the solver.

use std::collections::BTreeMap;

use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::{Program, VarId, walk};

use fusescope_ir::polyhedral::AccessRelation;

/// An interval for each dimension of a buffer.
#[derive(Clone, Debug)]
pub struct Reach(Vec<Interval>);

/// The interval of every loop variable, given values for some symbols.
pub fn intervals(program: &Program, sizes: &BTreeMap<VarId, i64>) -> Intervals {
    let mut intervals = Intervals::default();
    sizes.iter().for_each(|(&var, &value)| intervals.set(var, Interval::point(value)));
    walk(&program.body, &mut |node| node.as_loop().into_iter().for_each(|inner| intervals.enter(inner)));
    intervals
}

impl Reach {
    /// Meets every other box.
    pub const ANYWHERE: Self = Self(Vec::new());

    pub fn of(relation: &AccessRelation, intervals: &Intervals) -> Self {
        Self(relation.element.iter().map(|index| index.as_ref().map_or(Interval::ALL, |it| intervals.of(it))).collect())
    }

    pub fn hull(&self, other: &Self) -> Self {
        self.combine(other, |a, b| Interval { min: a.min.min(b.min), max: a.max.max(b.max) })
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| Interval { min: a.min.max(b.min), max: a.max.min(b.max) })
    }

    fn combine(&self, other: &Self, combine: impl Fn(Interval, Interval) -> Interval) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| combine(*a, *b)).collect())
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.min <= b.max && b.min <= a.max)
    }

    /// How many of its elements lie inside a buffer with these extents; `None` if nothing bounds that.
    pub fn count(&self, extents: impl Iterator<Item = Interval>) -> Option<u64> {
        self.0.iter().zip(extents).try_fold(1u64, |count, (side, extent)| {
            let end = side.max.saturating_add(1).min(extent.max);
            (end < i64::MAX).then(|| count.checked_mul(end.saturating_sub(side.min.max(0)).max(0) as u64))?
        })
    }
}
