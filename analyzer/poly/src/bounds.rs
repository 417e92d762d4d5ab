//! Loop bounds from a set, and indices made simpler by what is known around them.

use fusescope_ir::interval::{Interval, WideInterval};
use fusescope_ir::simplify::Ranges;
use fusescope_ir::{Condition, Index, VarId};

use super::{Answer, Solver};

/// Every bound of a case is compared with those of all others. With more cases, each first drops the bounds that only say
/// where it applies, which leaves few that differ.
const FEW_CASES: usize = 16;

impl Solver {
    /// `lower <= var < upper` for every point of `∃ eliminated: condition` inside `context`, in terms of the
    /// other variables. The bounds are tight for a convex set. `None` if the set is empty or unbounded.
    pub fn bounds(
        &self,
        condition: &Condition,
        var: VarId,
        eliminated: &[VarId],
        context: &Condition,
    ) -> Answer<Option<(Index, Index)>> {
        let projected = self.eliminate(condition, eliminated)?;
        let (mut lowers, mut uppers) = (Vec::new(), Vec::new());
        let cases = self.linear_in(&projected, var)?;
        let are_many = cases.len() > FEW_CASES;
        for case in cases {
            let inside = case.clone().and(context.clone());
            if !self.is_satisfiable(&inside)? {
                continue;
            }
            let (lower, upper) = bounds_in(&case, var);
            if lower.is_empty() || upper.is_empty() {
                return Ok(None);
            }
            let known = if are_many { &inside } else { context };
            lowers.push(self.simplify(&Index::max_of(lower), known));
            uppers.push(self.simplify(&Index::min_of(upper), known));
        }
        if lowers.is_empty() {
            return Ok(None);
        }
        Ok(Some((self.simplify(&Index::min_of(lowers), context), self.simplify(&Index::max_of(uppers), context))))
    }

    /// The same value wherever `context` holds, without the divisions and choices that it decides.
    pub fn simplify(&self, index: &Index, context: &Condition) -> Index {
        Inside { solver: self, context }.simplify(index)
    }

    /// The parts of `condition` that `context` does not already imply.
    pub fn gist(&self, condition: &Condition, context: &Condition) -> Answer<Condition> {
        let mut needed = Vec::new();
        for part in condition.conjuncts() {
            if !needed.contains(part) && !self.implies(context, part)? {
                needed.push(part.clone());
            }
        }
        Ok(Condition::all(needed))
    }
}

/// The exact ranges of indices where a condition holds. A question without an answer simplifies nothing.
struct Inside<'a> {
    solver: &'a Solver,
    context: &'a Condition,
}

impl Ranges for Inside<'_> {
    fn range(&self, index: &Index) -> WideInterval {
        let Ok(Some(range)) = self.solver.range(self.context, index) else { return Interval::UNBOUNDED };
        Interval { min: range.min.map_or(i128::MIN, i128::from), max: range.max.map_or(i128::MAX, i128::from) }
    }

    fn has_nonnegative(&self, gaps: &[Index]) -> bool {
        let one_is = Condition::any(gaps.iter().cloned().map(Condition::at_least_zero));
        self.solver.implies(self.context, &one_is) == Ok(true)
    }
}

/// The inclusive lower and exclusive upper bounds that a conjunction, linear in `var`, puts on it.
fn bounds_in(case: &Condition, var: VarId) -> (Vec<Index>, Vec<Index>) {
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for part in case.conjuncts() {
        let rows = match part {
            Condition::AtLeastZero(row) => vec![row.clone()],
            Condition::Zero(row) => vec![row.clone(), -row],
            _ => continue,
        };
        for row in rows {
            let coefficient = row.coefficient(var);
            let rest = row.plus_scaled(&var.into(), -coefficient);
            match coefficient {
                0 => {}
                1.. => lower.push((-rest).ceil_div(coefficient)),
                _ => upper.push(rest.floor_div(-coefficient) + 1),
            }
        }
    }
    (lower, upper)
}
