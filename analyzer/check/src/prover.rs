//! The two kinds of question that the checker asks. isl answers both, once for each shape of question.

use std::cell::{OnceCell, RefCell};

use fusescope_ir::{Condition, VarId};
use fusescope_isl::{Answer, Isl, Numbering, Question};
use isl_rs::DimType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::Class;

/// `∃ vars: condition`.
pub struct Exists {
    pub vars: Vec<VarId>,
    pub condition: Condition,
}

/// Remembers its answers, so proofs of like loops should share one.
pub struct Prover {
    pub budget: u64,
    isl: OnceCell<Isl>,
    satisfiable: RefCell<FxHashMap<Condition, Answer<bool>>>,
    covered: RefCell<FxHashMap<Inclusion, Answer<bool>>>,
    pub(crate) proved: RefCell<FxHashSet<Class>>,
}

/// A set, and the projections whose union should hold it.
#[derive(PartialEq, Eq, Hash)]
struct Inclusion {
    /// The variables that are not projected out come first.
    free: usize,
    set: Condition,
    /// Each with its number of variables.
    cover: Vec<(Condition, usize)>,
}

impl Prover {
    pub fn new(budget: u64) -> Self {
        let (satisfiable, covered, proved) = Default::default();
        Self { budget, isl: OnceCell::new(), satisfiable, covered, proved }
    }

    fn isl(&self) -> &Isl {
        self.isl.get_or_init(|| Isl::new(self.budget))
    }

    pub fn is_satisfiable(&self, condition: &Condition) -> Answer<bool> {
        if condition.is_true() || condition.is_false() {
            return Ok(condition.is_true());
        }
        let mut numbering = Numbering::default();
        let mut known = self.satisfiable.borrow_mut();
        let entry = known.entry(numbering.condition(condition));
        *entry.or_insert_with_key(|key| self.isl().ask(numbering.vars.len(), |it| it.is_satisfiable(key)))
    }

    pub fn implies(&self, premise: &Condition, conclusion: &Condition) -> Answer<bool> {
        let counterexample = unstated(premise, conclusion).negated();
        Ok(counterexample.is_false() || !self.is_satisfiable(&premise.clone().and(counterexample))?)
    }

    /// Whether one of `cover` holds at each point of `set`.
    pub fn is_covered(&self, set: &Condition, mut cover: Vec<Exists>) -> Answer<bool> {
        cover.iter_mut().for_each(|part| part.condition = unstated(set, &part.condition));
        cover.retain(|part| !part.condition.is_false());
        if set.is_false() || cover.iter().any(|part| part.condition.is_true()) {
            return Ok(true);
        }
        let mut free = Numbering::default();
        let set = free.condition(set);
        for Exists { vars, condition } in &cover {
            condition.for_each_var(&mut |var| {
                if !vars.contains(&var) {
                    free.enter(var);
                }
            });
        }
        let numbered = |part: &Exists| {
            let mut all = Numbering { vars: free.vars.clone() };
            (all.condition(&part.condition), all.vars.len())
        };
        let inclusion = Inclusion { free: free.vars.len(), set, cover: cover.iter().map(numbered).collect() };
        *self.covered.borrow_mut().entry(inclusion).or_insert_with_key(|key| self.is_subset(key))
    }

    fn is_subset(&self, Inclusion { free, set, cover }: &Inclusion) -> Answer<bool> {
        let mut union = self.isl().ask(*free, |it| it.set(&Condition::FALSE))?;
        for (condition, dimensions) in cover {
            let (first, count) = (*free as u32, (dimensions - free) as u32);
            let add = |it: &Question| Ok(union.union(it.set(condition)?.project_out(DimType::Set, first, count)?)?);
            union = self.isl().ask(*dimensions, add)?;
        }
        self.isl().ask(*free, |it| Ok(it.set(set)?.is_subset(&union)?))
    }
}

/// The parts of `conclusion` that `premise` does not hold word for word.
pub fn unstated(premise: &Condition, conclusion: &Condition) -> Condition {
    Condition::all(conclusion.conjuncts().iter().filter(|part| !premise.conjuncts().contains(part)).cloned())
}
