//! Exact answers about sets of integers, for the analyses and the planner.
//!
//! Questions and answers are plain data. Most questions are small, and are settled by
//! elimination in machine integers (`system`, `cases`); the rest go to isl, once for each shape of question.

mod bisect;
mod bounds;
mod cases;
mod isl;
mod system;
#[cfg(test)]
mod tests;

use std::cell::{OnceCell, RefCell};

use fusescope_ir::{Condition, Index, VarId};
use fusescope_isl::{Isl, Numbering};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub use fusescope_isl::{Answer, DEFAULT_BUDGET, Unknown, cost_of_variables};

/// Which questions go to isl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SolverKind {
    /// Only those that elimination in machine integers cannot settle exactly.
    #[default]
    Fast,
    /// All of them. It is slower, and gives the same answers.
    Isl,
}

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
    kind: SolverKind,
    isl: OnceCell<Isl>,
    satisfiable: Memo<Condition, bool>,
    ranges: Memo<(Condition, Index), Option<Range>>,
    projections: Memo<(Condition, usize), Condition>,
}

type Memo<K, V> = RefCell<FxHashMap<K, Answer<V>>>;

impl Solver {
    pub fn new(budget: u64) -> Self {
        Self::of_kind(SolverKind::Fast, budget)
    }

    pub fn of_kind(kind: SolverKind, budget: u64) -> Self {
        Self {
            budget,
            kind,
            isl: OnceCell::new(),
            satisfiable: Memo::default(),
            ranges: Memo::default(),
            projections: Memo::default(),
        }
    }

    pub fn budget(&self) -> u64 {
        self.budget
    }

    fn isl(&self) -> &Isl {
        self.isl.get_or_init(|| Isl::new(self.budget))
    }

    /// The answer of the fast path, if that is on and has one.
    fn fast<T>(&self, ask: impl FnOnce() -> Option<T>) -> Option<Answer<T>> {
        (self.kind == SolverKind::Fast).then(ask).flatten().map(Ok)
    }

    pub fn is_satisfiable(&self, condition: &Condition) -> Answer<bool> {
        if condition.is_true() || condition.is_false() {
            return Ok(condition.is_true());
        }
        self.fast(|| cases::is_satisfiable(condition, self.budget)).unwrap_or_else(|| {
            let mut numbering = Numbering::default();
            let mut known = self.satisfiable.borrow_mut();
            let entry = known.entry(numbering.condition(condition));
            *entry.or_insert_with_key(|key| self.isl().ask(numbering.vars.len(), |it| it.is_satisfiable(key)))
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
        self.fast(|| cases::range(condition, index, self.budget)).unwrap_or_else(|| {
            let mut numbering = Numbering::default();
            let key = (numbering.condition(condition), numbering.index(index));
            *self.ranges.borrow_mut().entry(key).or_insert_with_key(|(condition, index)| {
                let least = |index: &Index| self.bisected(condition, index);
                let both = || Some(Some(Range { min: Some(least(index)?), max: Some(-least(&-index)?) }));
                both().map_or_else(|| isl::range(self.isl(), condition, index), Ok)
            })
        })
    }

    /// The least value of `index`, if the question is one for bisection and that finds it.
    fn bisected(&self, condition: &Condition, index: &Index) -> Option<i64> {
        let mut vars = FxHashSet::default();
        condition.for_each_var(&mut |var| _ = vars.insert(var));
        let suits = self.kind == SolverKind::Fast && vars.len() >= bisect::FEWEST_VARIABLES;
        suits.then(|| bisect::least(condition, index, self.budget))?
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
            let bisected =
                self.bisected(&rest, &var.into()).map(|least| Ok(Some(Range { min: Some(least), max: None })));
            let Some(range) = bisected.unwrap_or_else(|| self.range(&rest, &var.into()))? else { return Ok(None) };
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
        self.fast(|| cases::eliminate(condition, vars, self.budget)).unwrap_or_else(|| {
            let mut numbering = Numbering { vars: vars.to_vec() };
            let mut known = self.projections.borrow_mut();
            let entry = known.entry((numbering.condition(condition), vars.len()));
            let projected = entry.or_insert_with_key(|key| isl::eliminate(self.isl(), &key.0, key.1)).as_ref();
            Ok(projected.map_err(|why| *why)?.substitute(&|var| Some(numbering.vars[var.0 as usize].into())))
        })
    }

    /// Conjunctions whose union holds `condition`, in which `var` stands in no division, minimum or maximum.
    fn linear_in(&self, condition: &Condition, var: VarId) -> Answer<Vec<Condition>> {
        self.fast(|| cases::linear_in(condition, var, self.budget)).unwrap_or_else(|| {
            let mut numbering = Numbering { vars: vec![var] };
            let cases = isl::linear_in_first(self.isl(), &numbering.condition(condition))?;
            Ok(cases.iter().map(|case| case.substitute(&|var| Some(numbering.vars[var.0 as usize].into()))).collect())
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
