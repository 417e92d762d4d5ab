//! Exact answers about sets of integers: the safe face of isl.
//!
//! Questions and answers are plain data. Most questions are small, and are settled by
//! elimination in machine integers (`system`, `cases`); the rest go to isl, once for each shape of question.

mod bounds;
mod cases;
mod isl;
mod system;
#[cfg(test)]
mod tests;

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use fusescope_ir::{Condition, Index, VarId};

/// The solver's operations for one question, unless the user raises it.
pub const DEFAULT_BUDGET: u64 = 1_000_000;

/// What work on so many variables counts for against the budget. It grows with their fourth power, and isl's own count
/// of operations leaves that out.
pub fn cost_of_variables(count: usize) -> u64 {
    (count as u64).saturating_pow(4) / 64
}

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("the solver's budget ran out")]
    Budget,
    #[error("an index or a size does not fit in 64 bits")]
    Overflow,
}

pub type Answer<T> = Result<T, Unknown>;

/// The least and greatest value of an expression; `None` where there is no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: Option<i64>,
    pub max: Option<i64>,
}

impl Range {
    pub fn exactly(value: i64) -> Self {
        Self { min: Some(value), max: Some(value) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            min: self.min.zip(other.min).map(|(a, b)| a.min(b)),
            max: self.max.zip(other.max).map(|(a, b)| a.max(b)),
        }
    }

    /// The hull of two ranges, either of which may be empty.
    pub fn join(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(Self::hull)
    }
}

/// Serves one thread. Every variable of a question that is not said to be kept is existential.
pub struct Solver {
    budget: u64,
    isl: OnceCell<isl::Isl>,
    satisfiable: Memo<Condition, bool>,
    ranges: Memo<(Condition, Index), Option<Range>>,
    projections: Memo<(Condition, usize), Condition>,
}

type Memo<K, V> = RefCell<FxHashMap<K, Answer<V>>>;

impl Solver {
    pub fn new(budget: u64) -> Self {
        Self {
            budget,
            isl: OnceCell::new(),
            satisfiable: Memo::default(),
            ranges: Memo::default(),
            projections: Memo::default(),
        }
    }

    pub fn budget(&self) -> u64 {
        self.budget
    }

    fn isl(&self) -> &isl::Isl {
        self.isl.get_or_init(|| isl::Isl::new(self.budget))
    }

    pub fn is_satisfiable(&self, condition: &Condition) -> Answer<bool> {
        if condition.is_true() || condition.is_false() {
            return Ok(condition.is_true());
        }
        cases::is_satisfiable(condition, self.budget).map(Ok).unwrap_or_else(|| {
            let shape = Shape::of(condition, None, &[]);
            let mut known = self.satisfiable.borrow_mut();
            *known.entry(shape.condition(condition)).or_insert_with_key(|key| self.isl().is_satisfiable(key))
        })
    }

    pub fn implies(&self, premise: &Condition, conclusion: &Condition) -> Answer<bool> {
        let given = premise.conjuncts();
        let open = conclusion.conjuncts().iter().filter(|part| !given.contains(part));
        let counterexample = Condition::any(open.map(Condition::negated));
        if counterexample.is_false() {
            return Ok(true);
        }
        Ok(!self.is_satisfiable(&premise.clone().and(counterexample))?)
    }

    /// The values that `index` takes where `condition` holds; `None` if it never does.
    pub fn range(&self, condition: &Condition, index: &Index) -> Answer<Option<Range>> {
        cases::range(condition, index, self.budget).map(Ok).unwrap_or_else(|| {
            let shape = Shape::of(condition, Some(index), &[]);
            let key = (shape.condition(condition), shape.index(index));
            *self.ranges.borrow_mut().entry(key).or_insert_with_key(|key| self.isl().range(&key.0, &key.1))
        })
    }

    /// The lexicographically least values of `vars` for which `condition` can hold. A variable with no least value
    /// takes its least that is not negative, or else its greatest.
    pub fn least_point(&self, condition: &Condition, vars: &[VarId]) -> Answer<Option<Vec<i64>>> {
        if vars.is_empty() {
            return Ok(self.is_satisfiable(condition)?.then(Vec::new));
        }
        let mut rest = condition.clone();
        let mut point = Vec::with_capacity(vars.len());
        for &var in vars {
            let Some(range) = self.range(&rest, &var.into())? else { return Ok(None) };
            let value = match range.min {
                Some(least) => least,
                None => {
                    let natural = rest.clone().and(Condition::at_least_zero(var.into()));
                    let least = self.range(&natural, &var.into())?.and_then(|range| range.min);
                    least.or(range.max).ok_or(Unknown::Overflow)?
                }
            };
            point.push(value);
            rest = rest.map_indices(&|index| index.replace(var, &value.into()));
        }
        Ok(Some(point))
    }

    /// `∃ vars: condition`, as a condition on the other variables.
    pub fn eliminate(&self, condition: &Condition, vars: &[VarId]) -> Answer<Condition> {
        cases::eliminate(condition, vars, self.budget).map(Ok).unwrap_or_else(|| {
            let shape = Shape::of(condition, None, vars);
            let mut known = self.projections.borrow_mut();
            let entry = known.entry((shape.condition(condition), vars.len()));
            let projected = entry.or_insert_with_key(|key| self.isl().eliminate(&key.0, key.1)).as_ref();
            Ok(projected.map_err(|why| *why)?.substitute(&|var| Some(shape.vars[var.0 as usize].into())))
        })
    }

    /// Like [`eliminate`](Self::eliminate), but keeps the shape of `condition` where its equalities fix the
    /// variables. That is faster, and so is a later question about the answer.
    pub fn project(&self, condition: &Condition, vars: &[VarId]) -> Answer<Condition> {
        let rest = self.substituted(condition, vars);
        let open: Vec<VarId> = vars.iter().copied().filter(|&var| rest.uses(var)).collect();
        if open.is_empty() {
            return Ok(rest);
        }
        let is_open = |part: &Condition| open.iter().any(|&var| part.uses(var));
        let (bound, free): (Vec<_>, Vec<_>) = rest.conjuncts().iter().cloned().partition(is_open);
        Ok(Condition::all(free).and(self.eliminate(&Condition::all(bound), &open)?))
    }

    /// `condition` with each of `vars` that one of its equalities fixes replaced by its value.
    pub fn substituted(&self, condition: &Condition, vars: &[VarId]) -> Condition {
        let mut rest = condition.clone();
        while let Some((var, value)) = rest.conjuncts().iter().find_map(|part| solved(part, vars)) {
            rest = rest.replace(var, &value);
        }
        rest
    }
}

/// One of `vars` with its value, if `part` is an equality that gives it.
fn solved(part: &Condition, vars: &[VarId]) -> Option<(VarId, Index)> {
    let Condition::Zero(row) = part else { return None };
    vars.iter().find_map(|&var| {
        let sign = Some(row.coefficient(var)).filter(|sign| matches!(sign, 1 | -1))?;
        let value = Index::from(var).plus_scaled(row, -sign);
        (!value.uses(var)).then_some((var, value))
    })
}

/// Renumbers a question's variables from 0, so that the repeated layers of a model ask the same question.
struct Shape {
    vars: Vec<VarId>,
}

impl Shape {
    fn of(condition: &Condition, index: Option<&Index>, leading: &[VarId]) -> Self {
        let mut vars = leading.to_vec();
        let mut add = |var| {
            if !vars.contains(&var) {
                vars.push(var);
            }
        };
        condition.for_each_var(&mut add);
        index.into_iter().for_each(|index| index.for_each_var(&mut add));
        Self { vars }
    }

    fn index(&self, index: &Index) -> Index {
        index.substitute(&|var| Some(VarId(self.vars.iter().position(|&other| other == var)? as u32).into()))
    }

    fn condition(&self, condition: &Condition) -> Condition {
        condition.map_indices(&|index| self.index(index))
    }
}
