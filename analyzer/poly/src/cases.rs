//! Answers a question without isl, by splitting it into conjunctions. `None` means "ask isl".

use std::ops::ControlFlow;

use fusescope_ir::{Atom, Condition, Index, VarId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Range;
use super::system::{Fuel, MAX_WIDTH, Shadow, System, value};

/// Past this much work, isl's simplex is the faster way.
const FUEL: u64 = 60_000;

/// The same for the search of one point, where isl would list every case.
const SEARCH_FUEL: u64 = 1_000_000;

pub(super) fn is_satisfiable(condition: &Condition, budget: u64) -> Option<bool> {
    let mut search = Search::new(condition, None, &|_| true, budget)?;
    search.fuel = Fuel(budget.min(SEARCH_FUEL));
    let (system, open) = search.start()?;
    if open.is_empty() {
        match system.clone().project(&search.doomed, &mut search.fuel)? {
            Shadow::Superset => {}
            shadow => return Some(shadow == Shadow::Exact),
        }
    }
    search.has_point(system, open)
}

pub(super) fn range(condition: &Condition, index: &Index, budget: u64) -> Option<Option<Range>> {
    let mut search = Search::new(condition, Some(index), &|_| true, budget)?;
    let mut hull = None;
    let flow = search.run(&mut |system, shadow| {
        let mut range = Range { min: None, max: None };
        // Rows are normalised, so the one column left has a unit coefficient.
        for (row, is_equality) in system.rows() {
            let (constant, sign) = (row[0], row[row.len() - 1]);
            if sign > 0 || is_equality {
                range.min = range.min.max(Some(-constant * sign));
            }
            if sign < 0 || is_equality {
                range.max = Some(range.max.unwrap_or(i64::MAX).min(-constant * sign));
            }
        }
        if range.min.zip(range.max).is_none_or(|(min, max)| min <= max) {
            if shadow == Shadow::Superset {
                return ControlFlow::Break(());
            }
            hull = Range::join(hull, Some(range));
        }
        ControlFlow::Continue(())
    })?;
    flow.is_continue().then_some(hull)
}

pub(super) fn eliminate(condition: &Condition, vars: &[VarId], budget: u64) -> Option<Condition> {
    shadows(condition, &|atom| depends_on(atom, vars), true, budget).map(Condition::any)
}

/// Conjunctions whose union holds `condition`, in which `var` stands in no division, minimum or maximum.
pub(super) fn linear_in(condition: &Condition, var: VarId, budget: u64) -> Option<Vec<Condition>> {
    shadows(condition, &|atom| *atom != Atom::Var(var) && depends_on(atom, &[var]), false, budget)
}

fn depends_on(atom: &Atom, vars: &[VarId]) -> bool {
    match atom {
        Atom::Var(var) => vars.contains(var),
        _ => atom.operands().iter().any(|operand| operand.any_var(&mut |var| vars.contains(&var))),
    }
}

fn shadows(
    condition: &Condition,
    is_doomed: &impl Fn(&Atom) -> bool,
    exactly: bool,
    budget: u64,
) -> Option<Vec<Condition>> {
    let mut search = Search::new(condition, None, is_doomed, budget)?;
    let columns: Vec<Index> = search.columns.iter().map(|atom| column_value(atom)).collect();
    let mut cases = IndexSet::with_hasher(FxBuildHasher);
    let flow = search.run(&mut |system, shadow| {
        if exactly && shadow == Shadow::Superset {
            return ControlFlow::Break(());
        }
        let case = Condition::all(system.rows().map(|(row, is_equality)| {
            let terms = columns.iter().zip(&row[1..]).filter(|term| *term.1 != 0);
            let sum = terms.fold(Index::from(row[0]), |sum, (column, &times)| sum.plus_scaled(column, times));
            if is_equality { Condition::zero(sum) } else { Condition::at_least_zero(sum) }
        }));
        cases.insert(case);
        ControlFlow::Continue(())
    })?;
    flow.is_continue().then(|| cases.into_iter().collect())
}

/// `e mod d` is `e - d * (e floordiv d)`, so both share the quotient's column.
fn column_value(atom: &Atom) -> Index {
    match atom {
        Atom::Mod(inner, divisor) => inner.floor_div(*divisor),
        _ => atom.map_operands(Index::clone),
    }
}

fn same_column(a: &Atom, b: &Atom) -> bool {
    match (a, b) {
        (Atom::Var(a), Atom::Var(b)) => a == b,
        (Atom::FloorDiv(a, m) | Atom::Mod(a, m), Atom::FloorDiv(b, n) | Atom::Mod(b, n)) => m == n && a == b,
        _ => a == b,
    }
}

/// A choice that the search has yet to make.
#[derive(Clone, Copy)]
enum Open<'a> {
    Any(&'a [Condition]),
    /// Which operand the minimum or maximum in this column equals.
    Extreme(usize, &'a [Index]),
}

impl Open<'_> {
    fn count(self) -> usize {
        match self {
            Self::Any(parts) => parts.len(),
            Self::Extreme(_, choices) => choices.len(),
        }
    }
}

struct Search<'a> {
    condition: &'a Condition,
    /// Its value is the last column.
    objective: Option<&'a Index>,
    /// Column `n + 1` holds `columns[n]`.
    columns: Vec<&'a Atom>,
    doomed: Vec<bool>,
    fuel: Fuel,
}

type Visit<'v> = dyn FnMut(&System, Shadow) -> ControlFlow<()> + 'v;

impl<'a> Search<'a> {
    fn new(
        condition: &'a Condition,
        objective: Option<&'a Index>,
        is_doomed: &impl Fn(&Atom) -> bool,
        budget: u64,
    ) -> Option<Self> {
        fn collect<'a>(index: &'a Index, columns: &mut Vec<&'a Atom>) {
            for (atom, _) in index.terms() {
                if columns.len() < MAX_WIDTH && !columns.iter().any(|known| same_column(known, atom)) {
                    atom.operands().iter().for_each(|operand| collect(operand, columns));
                    columns.push(atom);
                }
            }
        }
        let mut columns = Vec::with_capacity(16);
        condition.for_each_index(&mut |index| collect(index, &mut columns));
        objective.into_iter().for_each(|index| collect(index, &mut columns));
        if columns.len() + 2 > MAX_WIDTH || columns.contains(&&Atom::Overflow) {
            return None;
        }
        let doomed = [false].into_iter().chain(columns.iter().map(|atom| is_doomed(atom)));
        let doomed = doomed.chain(objective.map(|_| false)).collect();
        Some(Self { condition, objective, columns, doomed, fuel: Fuel(budget.min(FUEL)) })
    }

    /// Shows `visit` the projection of each case that may hold a point.
    fn run(&mut self, visit: &mut Visit) -> Option<ControlFlow<()>> {
        let (system, open) = self.start()?;
        self.split(system, open, visit)
    }

    /// What holds in every case, and the choices between cases.
    fn start(&self) -> Option<(System, Vec<Open<'a>>)> {
        let mut system = System::new(self.doomed.len());
        let mut open = Vec::new();
        // A column that is kept needs no definition: its atom is put back as it is.
        for column in (1..=self.columns.len()).filter(|&column| self.doomed[column]) {
            self.define(column, &mut system, &mut open)?;
        }
        if let Some(objective) = self.objective {
            let row = system.push(true);
            row[row.len() - 1] = -1;
            self.add(row, objective, 1)?;
        }
        self.assume(self.condition, &mut system, &mut open)?;
        Some((system, open))
    }

    fn define(&self, column: usize, system: &mut System, open: &mut Vec<Open<'a>>) -> Option<()> {
        let mut bound = |sign: i64, index: &Index, times: i64, slack: i64| {
            let row = system.push(false);
            (row[0], row[column]) = (slack, -sign * times);
            self.add(row, index, sign)
        };
        match self.columns[column - 1] {
            Atom::Var(_) | Atom::Overflow => {}
            Atom::FloorDiv(inner, divisor) | Atom::Mod(inner, divisor) => {
                bound(1, inner, *divisor, 0)?;
                bound(-1, inner, *divisor, divisor - 1)?;
            }
            atom @ (Atom::Min(choices) | Atom::Max(choices)) => {
                let sign = if matches!(atom, Atom::Min(_)) { 1 } else { -1 };
                choices.iter().try_for_each(|choice| bound(sign, choice, 1, 0))?;
                open.push(Open::Extreme(column, choices));
            }
        }
        Some(())
    }

    fn add(&self, row: &mut [i64], index: &Index, factor: i64) -> Option<()> {
        let bump = |entry: &mut i64, by: i64| {
            *entry = entry.checked_add(by).filter(|&sum| sum != i64::MIN)?;
            Some(())
        };
        bump(&mut row[0], index.constant_term().checked_mul(factor)?)?;
        for (atom, coefficient) in index.terms() {
            let column = 1 + self.columns.iter().position(|known| same_column(known, atom))?;
            let times = coefficient.checked_mul(factor)?;
            match atom {
                Atom::Mod(inner, divisor) => {
                    self.add(row, inner, times)?;
                    bump(&mut row[column], times.checked_mul(-divisor)?)?;
                }
                _ => bump(&mut row[column], times)?,
            }
        }
        Some(())
    }

    fn assume(&self, condition: &'a Condition, system: &mut System, open: &mut Vec<Open<'a>>) -> Option<()> {
        match condition {
            Condition::AtLeastZero(index) => self.add(system.push(false), index, 1),
            Condition::Zero(index) => self.add(system.push(true), index, 1),
            Condition::All(parts) => parts.iter().try_for_each(|part| self.assume(part, system, open)),
            Condition::Any(parts) => {
                open.push(Open::Any(parts));
                Some(())
            }
        }
    }

    fn choose(&self, choice: Open<'a>, taken: usize, system: &mut System, open: &mut Vec<Open<'a>>) -> Option<()> {
        match choice {
            Open::Any(parts) => self.assume(&parts[taken], system, open),
            Open::Extreme(column, choices) => {
                let row = system.push(true);
                row[column] = -1;
                self.add(row, &choices[taken], 1)
            }
        }
    }

    /// Splits only on a choice that a point of the system fails, so choices that do not matter cost nothing.
    fn has_point(&mut self, mut system: System, mut open: Vec<Open<'a>>) -> Option<bool> {
        let Some(point) = system.clone().point(&mut self.fuel)? else { return Some(false) };
        self.fuel.burn(open.len())?;
        // Few emptiness proofs need the exact value of a minimum or maximum, so those wait.
        open.sort_by_key(|choice| (matches!(choice, Open::Extreme(..)), choice.count()));
        for (position, choice) in open.iter().copied().enumerate() {
            if self.is_made(choice, &point)? {
                continue;
            }
            for taken in 0..choice.count() {
                let (mut case, mut rest) = (system.clone(), [&open[..position], &open[position + 1..]].concat());
                self.choose(choice, taken, &mut case, &mut rest)?;
                if self.has_point(case, rest)? {
                    return Some(true);
                }
                // Later cases need not cover this one again.
                if let Open::Any(parts) = choice
                    && let Condition::AtLeastZero(index) = &parts[taken]
                {
                    let row = system.push(false);
                    row[0] = -1;
                    self.add(row, index, -1)?;
                }
            }
            return Some(false);
        }
        Some(true)
    }

    fn is_made(&self, choice: Open, point: &[i64]) -> Option<bool> {
        match choice {
            Open::Any(parts) => parts.iter().try_fold(false, |any, part| Some(any || self.holds(part, point)?)),
            Open::Extreme(column, choices) => choices
                .iter()
                .try_fold(false, |any, index| Some(any || self.value(index, point)? == point[column].into())),
        }
    }

    fn holds(&self, condition: &Condition, point: &[i64]) -> Option<bool> {
        match condition {
            Condition::AtLeastZero(index) => Some(self.value(index, point)? >= 0),
            Condition::Zero(index) => Some(self.value(index, point)? == 0),
            Condition::All(parts) => parts.iter().try_fold(true, |all, part| Some(all && self.holds(part, point)?)),
            Condition::Any(parts) => self.is_made(Open::Any(parts), point),
        }
    }

    fn value(&self, index: &Index, point: &[i64]) -> Option<i128> {
        let row = &mut [0; MAX_WIDTH][..point.len()];
        self.add(row, index, 1)?;
        value(row, point)
    }

    fn split(&mut self, mut system: System, mut open: Vec<Open<'a>>, visit: &mut Visit) -> Option<ControlFlow<()>> {
        let Some(choice) = open.pop() else {
            return Some(match system.project(&self.doomed, &mut self.fuel)? {
                Shadow::Empty => ControlFlow::Continue(()),
                shadow => visit(&system, shadow),
            });
        };
        let count = choice.count();
        // One test here can save many below.
        if count > 2 || !open.is_empty() {
            let everything = [true; MAX_WIDTH];
            if system.clone().project(&everything, &mut self.fuel)? == Shadow::Empty {
                return Some(ControlFlow::Continue(()));
            }
        }
        for taken in 0..count {
            self.fuel.burn(1)?;
            let (mut system, mut open) = (system.clone(), open.clone());
            self.choose(choice, taken, &mut system, &mut open)?;
            if self.split(system, open, visit)?.is_break() {
                return Some(ControlFlow::Break(()));
            }
        }
        Some(ControlFlow::Continue(()))
    }
}
