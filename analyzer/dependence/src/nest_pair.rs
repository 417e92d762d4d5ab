//! The pairs of accesses through which two units meet.

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement, unprimed};
use fusescope_ir::{Condition, Program, VarId, VariableKind};
use fusescope_poly::{Answer, Solver, Unknown, cost_of_variables};
use rustc_hash::FxHashSet;

use super::pair::StatementPair;
use super::unit::{AccessId, Unit};
use crate::DependenceKind;

/// The least that a pair of accesses counts for against the budget.
const PAIR_COST: u64 = 50;

/// What a pair of accesses with so many loops in all counts for against the budget. A question is asked for each depth
/// and each loop, and elimination is quadratic in the loops.
pub fn pair_cost(loops: usize) -> u64 {
    PAIR_COST.max(cost_of_variables(loops))
}

/// An access of the first unit and one of the second that may touch one element.
#[derive(Clone, Debug)]
pub struct AccessPair {
    pub from: AccessId,
    pub to: AccessId,
    /// `None` if both read.
    pub kind: Option<DependenceKind>,
    /// Both accesses surely happen wherever `overlap` holds.
    pub exact: bool,
    /// `{ first[i] -> second[j] }`, with `j` primed.
    pub overlap: Condition,
}

/// Two units of one block, or one unit twice. The second's variables are primed.
pub struct NestPair<'a, 'p> {
    pub program: &'p Program,
    pub first: &'a Unit<'p>,
    pub second: &'a Unit<'p>,
    primed: &'a [PolyStatement<'p>],
}

impl<'a, 'p> NestPair<'a, 'p> {
    pub fn new(program: &'p Program, first: &'a Unit<'p>, second: &'a Unit<'p>) -> Self {
        Self { program, first, second, primed: &second.as_second.primed }
    }

    pub fn pair(&self, access_pair: &AccessPair) -> StatementPair<'_, 'p> {
        StatementPair::new(&self.first.stmts[access_pair.from.stmt], &self.primed[access_pair.to.stmt])
    }

    pub fn accesses(&self, access_pair: &AccessPair) -> [&AccessRelation; 2] {
        [self.first.access(access_pair.from), &self.primed[access_pair.to.stmt].accesses[access_pair.to.access]]
    }

    /// Every pair of accesses to one buffer of which one writes, or else of which both read, in any iterations of the
    /// loops around the units. Some may never meet.
    pub fn possible_access_pairs(&self, writing: bool, budget: u64) -> Answer<Vec<AccessPair>> {
        let later = &self.second.as_second.accesses;
        let loops = [self.first, self.second].map(|unit| unit.stmts.iter().map(|stmt| stmt.vars.len()).max());
        let cost = pair_cost(loops.into_iter().flatten().sum());
        let mut access_pairs = Vec::new();
        for (from, a) in self.first.accesses().filter(|(_, relation)| writing || !relation.is_write()) {
            let position = |key| later.partition_point(|(_, b)| (b.class, u8::from(b.is_write())) < (a.class, key));
            let (start, end) = if writing { (u8::from(!a.is_write()), 2) } else { (0, 1) };
            for &(to, b) in
                later[position(start)..position(end)].iter().filter(|(_, b)| writing || a.buffer == b.buffer)
            {
                let exact = a.exact && b.exact && a.buffer == b.buffer;
                let mut access_pair = AccessPair { from, to, kind: kind_of(a, b), exact, overlap: Condition::FALSE };
                let [a, b] = self.accesses(&access_pair);
                access_pair.overlap = self.with_extents(self.pair(&access_pair).overlap(a, b));
                access_pairs.extend((!access_pair.overlap.is_false()).then_some(access_pair));
            }
            if (access_pairs.len() as u64).saturating_mul(cost) > budget {
                return Err(Unknown::Budget);
            }
        }
        Ok(access_pairs)
    }

    /// Those that do meet, within one iteration of the loops around the units.
    pub fn access_pairs(&self, writing: bool, solver: &Solver, budget: u64) -> Answer<Vec<AccessPair>> {
        let mut access_pairs = Vec::new();
        for mut access_pair in self.possible_access_pairs(writing, budget)? {
            let agree = self.pair(&access_pair).agree(self.first.level);
            access_pair.overlap = access_pair.overlap.and(agree);
            if solver.is_satisfiable(&access_pair.overlap)? {
                access_pairs.push(access_pair);
            }
        }
        Ok(access_pairs)
    }

    fn with_extents(&self, condition: Condition) -> Condition {
        let extents = self.symbols(&condition).into_iter();
        let extents =
            extents.filter(|&var| matches!(self.program.variables[unprimed(var)].kind, VariableKind::Extent(..)));
        Condition::all([condition].into_iter().chain(extents.map(|var| Condition::at_least_zero(var.into()))))
    }

    /// The variables of a condition that no loop binds, in the order of their slots.
    pub fn symbols(&self, condition: &Condition) -> Vec<VarId> {
        let mut symbols = Vec::new();
        condition.for_each_var(&mut |var| {
            if self.program.variables[unprimed(var)].kind != VariableKind::Loop && !symbols.contains(&var) {
                symbols.push(var);
            }
        });
        symbols.sort_by_key(|&var| (self.slot(var), var));
        symbols
    }

    /// A number for a variable that means the same in every pair of this shape. [`variable_in`] undoes it.
    pub fn slot(&self, var: VarId) -> usize {
        let (first, second) = (&self.first.shape.vars, &self.second.shape.vars);
        let later = || Some(first.names.len() + second.number(unprimed(var))?);
        first.number(unprimed(var)).or_else(later).expect("a unit's shape lists all its variables")
    }
}

/// One of each set of access pairs that join the same iterations of the same statements, as the load and the store of an update do.
pub fn distinct<'l>(access_pairs: impl Iterator<Item = &'l AccessPair>) -> impl Iterator<Item = &'l AccessPair> {
    let mut seen = FxHashSet::default();
    access_pairs
        .filter(move |access_pair| seen.insert((access_pair.from.stmt, access_pair.to.stmt, &access_pair.overlap)))
}

/// The variable that has this [`NestPair::slot`].
pub fn variable_in(slot: usize, first: &Unit, second: &Unit) -> VarId {
    let names = &first.shape.vars.names;
    names.get(slot).copied().unwrap_or_else(|| second.shape.vars.names[slot - names.len()])
}

/// The kind of a dependence from `a` to `b`.
pub fn kind_of(a: &AccessRelation, b: &AccessRelation) -> Option<DependenceKind> {
    match (a.is_write(), b.is_write()) {
        (true, false) => Some(DependenceKind::Flow),
        (false, true) => Some(DependenceKind::Anti),
        (true, true) => Some(DependenceKind::Output),
        (false, false) => None,
    }
}
