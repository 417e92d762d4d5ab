//! The pairs of accesses through which two units meet.

use rustc_hash::FxHashSet;

use super::pair::Pair;
use super::site::{Site, Touch, unprimed};
use super::unit::{Spot, Unit};
use crate::ir::{Condition, Program, VarId, VariableKind};
use crate::poly::{Answer, Solver, Unknown, cost_of_variables};
use crate::report::DependenceKind;

/// The least that a pair of accesses counts for against the budget.
const LINK_COST: u64 = 50;

/// What a pair of accesses with so many loops in all counts for against the budget. A question is asked for each depth
/// and each loop, and elimination is quadratic in the loops.
pub fn pair_cost(loops: usize) -> u64 {
    LINK_COST.max(cost_of_variables(loops))
}

/// An access of the first unit and one of the second that may touch one element.
#[derive(Clone, Debug)]
pub struct Link {
    pub from: Spot,
    pub to: Spot,
    /// `None` if both read.
    pub kind: Option<DependenceKind>,
    /// Both accesses surely happen wherever `overlap` holds.
    pub exact: bool,
    /// `{ first[i] -> second[j] }`, with `j` primed.
    pub overlap: Condition,
}

/// Two units of one block, or one unit twice. The second's variables are primed.
pub struct Meeting<'a, 'p> {
    pub program: &'p Program,
    pub first: &'a Unit<'p>,
    pub second: &'a Unit<'p>,
    primed: Vec<Site<'p>>,
}

impl<'a, 'p> Meeting<'a, 'p> {
    pub fn new(program: &'p Program, first: &'a Unit<'p>, second: &'a Unit<'p>) -> Self {
        Self { program, first, second, primed: second.sites.iter().map(|site| site.primed(1)).collect() }
    }

    pub fn pair(&self, link: &Link) -> Pair<'_, 'p> {
        Pair::new(&self.first.sites[link.from.site], &self.primed[link.to.site])
    }

    pub fn touches(&self, link: &Link) -> [&Touch; 2] {
        [self.first.touch(link.from), &self.primed[link.to.site].touches[link.to.touch]]
    }

    /// Every pair of accesses to one buffer of which one writes, or else of which both read, in any iterations of the
    /// loops around the units. Some may never meet.
    pub fn possible_links(&self, writing: bool, budget: u64) -> Answer<Vec<Link>> {
        let mut later: Vec<_> = self.second.touches().collect();
        later.sort_by_key(|(_, touch)| (touch.class, touch.is_write()));
        let loops = [self.first, self.second].map(|unit| unit.sites.iter().map(|site| site.vars.len()).max());
        let cost = pair_cost(loops.into_iter().flatten().sum());
        let mut links = Vec::new();
        for (from, a) in self.first.touches().filter(|(_, touch)| writing || !touch.is_write()) {
            let position = |key| later.partition_point(|(_, b)| (b.class, u8::from(b.is_write())) < (a.class, key));
            let (start, end) = if writing { (u8::from(!a.is_write()), 2) } else { (0, 1) };
            for &(to, b) in
                later[position(start)..position(end)].iter().filter(|(_, b)| writing || a.buffer == b.buffer)
            {
                let exact = a.exact && b.exact && a.buffer == b.buffer;
                let mut link = Link { from, to, kind: kind_of(a, b), exact, overlap: Condition::FALSE };
                let [a, b] = self.touches(&link);
                link.overlap = self.with_extents(self.pair(&link).overlap(a, b));
                links.extend((!link.overlap.is_false()).then_some(link));
            }
            if (links.len() as u64).saturating_mul(cost) > budget {
                return Err(Unknown::Budget);
            }
        }
        Ok(links)
    }

    /// Those that do meet, within one iteration of the loops around the units.
    pub fn links(&self, writing: bool, solver: &Solver, budget: u64) -> Answer<Vec<Link>> {
        let mut links = Vec::new();
        for mut link in self.possible_links(writing, budget)? {
            let agree = self.pair(&link).agree(self.first.level);
            link.overlap = link.overlap.and(agree);
            if solver.is_satisfiable(&link.overlap)? {
                links.push(link);
            }
        }
        Ok(links)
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

/// One of each set of links that join the same iterations of the same sites, as the load and the store of an update do.
pub fn distinct<'l>(links: impl Iterator<Item = &'l Link>) -> impl Iterator<Item = &'l Link> {
    let mut seen = FxHashSet::default();
    links.filter(move |link| seen.insert((link.from.site, link.to.site, &link.overlap)))
}

/// The variable that has this [`Meeting::slot`].
pub fn variable_in(slot: usize, first: &Unit, second: &Unit) -> VarId {
    let names = &first.shape.vars.names;
    names.get(slot).copied().unwrap_or_else(|| second.shape.vars.names[slot - names.len()])
}

/// The kind of a dependence from `a` to `b`.
pub fn kind_of(a: &Touch, b: &Touch) -> Option<DependenceKind> {
    match (a.is_write(), b.is_write()) {
        (true, false) => Some(DependenceKind::Flow),
        (false, true) => Some(DependenceKind::Anti),
        (true, true) => Some(DependenceKind::Output),
        (false, false) => None,
    }
}
