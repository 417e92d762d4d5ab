//! Loop bounds from a set, and indices made simpler by what is known around them.

use fusescope_ir::{Atom, Condition, Index, VarId};

use super::{Answer, Solver, Unknown, cases};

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
        for case in cases::linear_in(&projected, var, self.budget).ok_or(Unknown::Budget)? {
            if !self.is_satisfiable(&case.clone().and(context.clone()))? {
                continue;
            }
            let (lower, upper) = bounds_in(&case, var);
            if lower.is_empty() || upper.is_empty() {
                return Ok(None);
            }
            lowers.push(self.simplify(&Index::max_of(lower), context)?);
            uppers.push(self.simplify(&Index::min_of(upper), context)?);
        }
        if lowers.is_empty() {
            return Ok(None);
        }
        Ok(Some((self.simplify(&Index::min_of(lowers), context)?, self.simplify(&Index::max_of(uppers), context)?)))
    }

    /// The same value wherever `context` holds, without the divisions and choices that it decides.
    pub fn simplify(&self, index: &Index, context: &Condition) -> Answer<Index> {
        if index.is_linear() {
            return Ok(index.clone());
        }
        let mut sum = Index::from(index.constant_term());
        for (atom, coefficient) in index.terms() {
            let operands = atom.operands().iter().map(|operand| self.simplify(operand, context));
            let mut operands = operands.collect::<Answer<Vec<_>>>()?;
            let term = match atom {
                Atom::Var(var) => Index::from(*var),
                Atom::Overflow => return Err(Unknown::Overflow),
                Atom::FloorDiv(_, divisor) => self.quotient(&operands[0], *divisor, context)?,
                Atom::Mod(_, divisor) => match self.quotient(&operands[0], *divisor, context)? {
                    quotient if quotient.is_linear() => operands[0].plus_scaled(&quotient, -divisor),
                    _ => operands[0].modulo(*divisor),
                },
                Atom::Min(_) => {
                    self.drop_beaten(&mut operands, context, Condition::at_most)?;
                    Index::min_of(operands)
                }
                Atom::Max(_) => {
                    self.drop_beaten(&mut operands, context, |winner, loser| Condition::at_most(loser, winner))?;
                    Index::max_of(operands)
                }
            };
            sum = sum.plus_scaled(&term, *coefficient);
        }
        Ok(sum)
    }

    fn quotient(&self, dividend: &Index, divisor: i64, context: &Condition) -> Answer<Index> {
        let quotient = dividend.floor_div(divisor);
        let mut sum = Index::from(quotient.constant_term());
        for (atom, coefficient) in quotient.terms() {
            let mut term = atom.map_operands(Index::clone);
            if let Atom::FloorDiv(rest, by) = atom
                && let Some(range) = self.range(context, rest)?
                && let Some((min, max)) = range.min.zip(range.max)
                && min.div_euclid(*by) == max.div_euclid(*by)
            {
                term = min.div_euclid(*by).into();
            }
            sum = sum.plus_scaled(&term, *coefficient);
        }
        Ok(sum)
    }

    fn drop_beaten(
        &self,
        choices: &mut Vec<Index>,
        context: &Condition,
        beats: impl Fn(&Index, &Index) -> Condition,
    ) -> Answer<()> {
        for loser in (0..choices.len()).rev() {
            let others = choices.iter().enumerate().filter(|(position, _)| *position != loser);
            let beaten = Condition::any(others.map(|(_, winner)| beats(winner, &choices[loser])));
            if choices.len() > 1 && self.implies(context, &beaten)? {
                choices.remove(loser);
            }
        }
        Ok(())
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
