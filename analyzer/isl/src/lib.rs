//! Conditions as isl's own sets, under a budget. The planner's solver and the checker both reach isl through this.

mod constraints;

use fusescope_ir::{Condition, Index, VarId};
use isl_rs::{BasicSet, Context, DimType, LibISLError, Options, Set, Space, Val};

use constraints::Conjunction;

/// isl's operations for one question, unless the user raises it.
pub const DEFAULT_BUDGET: u64 = 1_000_000;

/// `ISL_ON_ERROR_CONTINUE`: report errors through return values, silently.
const CONTINUE_ON_ERROR: i32 = 1;

/// What a case of a union is charged: isl's own count leaves out most of the work of multiplying unions.
const OPERATIONS_PER_CASE: u64 = 500;

/// What an operation of a projection counts for. Its tableau grows as it goes, so late operations are far slower than
/// those of other questions.
const PROJECTION_WEIGHT: u64 = 32;

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("the solver's budget ran out")]
    Budget,
    #[error("an index or a size does not fit in 64 bits")]
    Overflow,
    #[error("isl failed with an error, which is a bug in fusescope")]
    Failed,
}

pub type Answer<T> = Result<T, Unknown>;

impl From<LibISLError> for Unknown {
    fn from(error: LibISLError) -> Self {
        // The binding shows an error's kind only in its text.
        if error.to_string().starts_with("[Quota]") { Self::Budget } else { Self::Failed }
    }
}

/// What work on so many variables counts for against the budget. It grows with their fourth power, and isl's own count
/// of operations leaves that out.
pub fn cost_of_variables(count: usize) -> u64 {
    (count as u64).saturating_pow(4) / 64
}

/// Serves one thread, and must outlive every set that it makes.
pub struct Isl {
    context: Context,
    budget: u64,
}

impl Isl {
    pub fn new(budget: u64) -> Self {
        Self { context: Context::alloc(), budget }
    }

    /// Puts a question, with a full budget, about the variables numbered from 0 to below `dimensions`.
    pub fn ask<T>(&self, dimensions: usize, answer: impl FnOnce(&Question) -> Answer<T>) -> Answer<T> {
        // For a test that fails, the binding reports no kind of error, and leaves that with the context.
        let is_spent = || self.context.last_error() == isl_rs::Error::Quota;
        let answer = self.question(dimensions).and_then(|question| answer(&question));
        answer.map_err(|why| if why == Unknown::Failed && is_spent() { Unknown::Budget } else { why })
    }

    fn question(&self, dimensions: usize) -> Answer<Question<'_>> {
        if cost_of_variables(dimensions) > self.budget {
            return Err(Unknown::Budget);
        }
        self.context.reset_error();
        self.allow(self.budget);
        Options::set_on_error(&self.context, CONTINUE_ON_ERROR)?;
        Ok(Question { isl: self, space: Space::set_alloc(&self.context, 0, dimensions as u32)?, dimensions })
    }

    fn allow(&self, operations: u64) {
        self.context.reset_operations();
        // To isl, a limit of 0 is no limit.
        self.context.set_max_operations(operations.max(1));
    }
}

pub struct Question<'a> {
    isl: &'a Isl,
    space: Space,
    dimensions: usize,
}

/// The parts of a condition of which one must hold.
type Disjunction = Vec<Condition>;

impl Question<'_> {
    /// The same question, with what is left of its budget, about another number of variables.
    pub fn over(&self, dimensions: usize) -> Answer<Self> {
        Ok(Self { isl: self.isl, space: Space::set_alloc(&self.isl.context, 0, dimensions as u32)?, dimensions })
    }

    pub fn is_satisfiable(&self, condition: &Condition) -> Answer<bool> {
        let (set, open) = self.conjunction(condition)?;
        let shortest = open.iter().map(Vec::len).min().unwrap_or(0);
        self.has_point(set, &mut open.into_iter().map(Some).collect(), 0, shortest)
    }

    /// Splits only on a disjunction that a point of the set fails, so that the others cost nothing. The search for one
    /// goes on `from` the last, and ends at the first that is among the `shortest`. Those that are split are taken out
    /// meanwhile.
    fn has_point(
        &self,
        set: BasicSet,
        open: &mut Vec<Option<Disjunction>>,
        from: usize,
        shortest: usize,
    ) -> Answer<bool> {
        if open.is_empty() || set.plain_is_empty()? {
            return Ok(!set.is_empty()?);
        }
        let sample = set.copy()?.sample_point()?;
        if sample.is_void()? {
            return Ok(false);
        }
        let coordinate = |position: usize| integer(&sample.get_coordinate_val(DimType::Set, position as i32)?);
        let point = (0..self.dimensions).map(coordinate).collect::<Answer<Vec<_>>>()?;
        let holds = |part: &Condition| part.evaluate(&|var| Some(point[var.0 as usize])) == Some(true);
        let (count, mut best) = (open.len(), None);
        let all = (from..count).chain(0..from).filter_map(|at| Some((at, open[at].as_ref()?)));
        for (position, parts) in all.filter(|(_, parts)| !parts.iter().any(holds)) {
            best = best.filter(|&(_, length)| length <= parts.len()).or(Some((position, parts.len())));
            if parts.len() <= shortest {
                break;
            }
        }
        let Some((position, parts)) = best.and_then(|(at, _)| Some((at, open[at].take()?))) else { return Ok(true) };
        for part in &parts {
            let (case, more) = self.conjunction(part)?;
            open.extend(more.into_iter().map(Some));
            if self.has_point(set.copy()?.intersect(case)?, open, position, shortest)? {
                return Ok(true);
            }
            open.truncate(count);
        }
        open[position] = Some(parts);
        Ok(false)
    }

    pub fn set(&self, condition: &Condition) -> Answer<Set> {
        let mut union = Set::empty(self.space.copy()?)?;
        for case in self.cases(BasicSet::universe(self.space.copy()?)?, condition)? {
            union = union.union(Set::from_basic_set(case)?)?;
        }
        Ok(union)
    }

    /// The convex pieces of `within` in which the condition holds.
    fn cases(&self, within: BasicSet, condition: &Condition) -> Answer<Vec<BasicSet>> {
        let (set, open) = self.conjunction(condition)?;
        let set = within.intersect(set)?;
        let mut cases = if set.plain_is_empty()? { Vec::new() } else { vec![set] };
        for parts in &open {
            for case in std::mem::take(&mut cases) {
                for part in parts {
                    cases.extend(self.cases(case.copy()?, part)?);
                }
                if cases.len() as u64 > 1 + self.isl.budget / OPERATIONS_PER_CASE {
                    return Err(Unknown::Budget);
                }
            }
        }
        Ok(cases)
    }

    /// Leaves only the smaller budget that suits the rest of a question that projects.
    pub fn begin_projection(&self) {
        self.isl.allow(self.isl.budget / PROJECTION_WEIGHT);
    }

    /// The convex part of a condition, and the disjunctions that must hold too.
    fn conjunction(&self, condition: &Condition) -> Answer<(BasicSet, Vec<Disjunction>)> {
        let mut conjunction = Conjunction::new(self.dimensions);
        conjunction.add(condition)?;
        Ok((conjunction.to_isl(&self.isl.context, self.space.copy()?)?, conjunction.open))
    }
}

pub fn integer(value: &Val) -> Answer<i64> {
    if value.cmp_si(i64::MAX)? > 0 || value.cmp_si(-i64::MAX)? < 0 {
        return Err(Unknown::Overflow);
    }
    Ok(value.get_num_si()?)
}

/// Numbers a question's variables from 0, so that the repeated layers of a model ask the same question.
#[derive(Default)]
pub struct Numbering {
    /// By their new numbers.
    pub vars: Vec<VarId>,
}

impl Numbering {
    pub fn index(&mut self, index: &Index) -> Index {
        index.for_each_var(&mut |var| self.enter(var));
        self.renamed(index)
    }

    pub fn condition(&mut self, condition: &Condition) -> Condition {
        condition.for_each_var(&mut |var| self.enter(var));
        condition.map_indices(&|index| self.renamed(index))
    }

    pub fn enter(&mut self, var: VarId) {
        if !self.vars.contains(&var) {
            self.vars.push(var);
        }
    }

    fn renamed(&self, index: &Index) -> Index {
        index.rename(&|var| VarId(self.vars.iter().position(|&other| other == var).expect("it was entered") as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_of_isl_is_not_taken_for_a_spent_budget() {
        let isl = Isl::new(DEFAULT_BUDGET);
        let line = isl.ask(1, |it| it.set(&Condition::TRUE)).unwrap();
        assert_eq!(isl.ask(2, |it| Ok(it.set(&Condition::TRUE)?.intersect(line).map(drop)?)), Err(Unknown::Failed));
    }

    #[test]
    fn a_budget_that_runs_out_anywhere_is_named() {
        let (x, y) = (Index::from(VarId(0)), Index::from(VarId(1)));
        let condition = Condition::all([
            Condition::zero((&x * 3 + &y * 5).modulo(7) - (&x * 2).floor_div(3)),
            Condition::within(&y, &x, &Index::min_of([&x * 2, 100.into()])),
            Condition::equal(&x, &y).negated(),
        ]);
        let is_inhabited = |it: &Question| Ok(it.is_satisfiable(&condition)? && !it.set(&condition)?.is_empty()?);
        let answer = |budget| Isl::new(budget).ask(2, is_inhabited);
        let answers: Vec<_> = (1..4000).map(answer).collect();
        assert!(answers.iter().all(|answer| matches!(answer, Ok(true) | Err(Unknown::Budget))));
        assert_eq!((answers[0], answers[3998]), (Err(Unknown::Budget), Ok(true)));
    }
}
