//! Removes the divisions and extrema of an index that the ranges of its variables decide.

use crate::interval::WideInterval;
use crate::{Atom, Index};

/// What is known of the values of indices at one place in a program.
pub trait Ranges {
    /// Holds every value of `index`.
    fn range(&self, index: &Index) -> WideInterval;

    /// True only if, everywhere, one of `gaps` is at least zero.
    fn has_nonnegative(&self, gaps: &[Index]) -> bool {
        gaps.iter().any(|gap| self.range(gap).min >= 0)
    }

    /// The quotient and the remainder, without a division where it would be idle.
    fn divide(&self, index: &Index, divisor: i64) -> (Index, Index) {
        let (unit, fraction) = fraction_below_unit(self, index, divisor);
        let (whole, divisor) = ((index - &fraction).floor_div(unit), divisor / unit);
        let quotient = whole.floor_div(divisor).rebuild(&|atom| {
            let range = if let Atom::FloorDiv(rest, by) = atom { Some(self.range(rest).floor_div(*by)) } else { None };
            let constant = range.filter(|it| it.min == it.max).and_then(|it| i64::try_from(it.min).ok());
            constant.map_or_else(|| atom.map_operands(Index::clone), Index::from)
        });
        let rest = if quotient.is_linear() { whole.plus_scaled(&quotient, -divisor) } else { whole.modulo(divisor) };
        (quotient, rest * unit + fraction)
    }

    /// The same value, with fewer divisions and extrema if possible.
    fn simplify(&self, index: &Index) -> Index {
        if index.is_linear() {
            return index.clone();
        }
        let unbeaten = |choices: &[Index], sign: i64| {
            let mut choices: Vec<Index> = choices.iter().map(|choice| self.simplify(choice)).collect();
            for loser in (0..choices.len()).rev() {
                let others = choices.iter().enumerate().filter(|(position, _)| *position != loser);
                let gaps: Vec<Index> = others.map(|(_, winner)| (&choices[loser] - winner) * sign).collect();
                if !gaps.is_empty() && self.has_nonnegative(&gaps) {
                    choices.remove(loser);
                }
            }
            choices
        };
        index.rebuild(&|atom| match atom {
            Atom::Var(_) | Atom::Overflow => atom.map_operands(Index::clone),
            Atom::FloorDiv(inner, divisor) => self.divide(&self.simplify(inner), *divisor).0,
            Atom::Mod(inner, divisor) => self.divide(&self.simplify(inner), *divisor).1,
            Atom::Min(choices) => Index::min_of(unbeaten(choices, 1)),
            Atom::Max(choices) => Index::max_of(unbeaten(choices, -1)),
        })
    }
}

/// The largest `unit` that divides `divisor` with `index = whole · unit + fraction` and `0 <= fraction < unit`, and
/// that fraction. It cannot change the quotient.
fn fraction_below_unit(ranges: &(impl Ranges + ?Sized), index: &Index, divisor: i64) -> (i64, Index) {
    let units = index.terms().iter().map(|term| term.1).filter(|unit| *unit > 1 && divisor % unit == 0);
    let splits = units.filter_map(|unit| {
        let parts = index.terms().iter().filter(|term| term.1 % unit != 0);
        let start = Index::from(index.constant_term().rem_euclid(unit));
        let fraction = parts.fold(start, |sum, term| sum.plus_scaled(&term.0.map_operands(Index::clone), term.1));
        ranges.range(&fraction).is_within(0, i128::from(unit) - 1).then_some((unit, fraction))
    });
    splits.max_by_key(|split| split.0).unwrap_or((1, Index::default()))
}

impl Index {
    /// The same index, with each `(x floordiv n) * n + x mod n` put together again as `x`.
    pub fn rejoined(self) -> Index {
        let joined = self.terms().iter().find_map(|(atom, factor)| {
            let Atom::Mod(inner, divisor) = atom else { return None };
            let idle = inner.floor_div(*divisor) * *divisor + inner.modulo(*divisor) - &**inner;
            let joined = self.plus_scaled(&idle, factor.checked_neg()?);
            (joined.atoms() + inner.atoms() < self.atoms() && !joined.is_overflowed()).then_some(joined)
        });
        joined.map_or(self, Index::rejoined)
    }

    /// How many atoms it has, nested ones included.
    pub fn atoms(&self) -> usize {
        self.terms().iter().map(|(atom, _)| 1 + atom.operands().iter().map(Index::atoms).sum::<usize>()).sum()
    }

    /// How many of those are not variables. Each multiplies the cases of a question about the index.
    pub fn divisions_and_extrema(&self) -> usize {
        let nested = self.terms().iter().map(|term| term.0.operands()).filter(|operands| !operands.is_empty());
        nested.map(|operands| 1 + operands.iter().map(Index::divisions_and_extrema).sum::<usize>()).sum()
    }
}
