//! Reads one lower and one upper bound for each loop off a linear system, as loosely as MLIR does.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Atom, Condition, Index, VarId};
use fusescope_poly::{Range, Solver};

/// The copy of the variables that stands for quotients.
const QUOTIENTS: u32 = 3;

/// Past this, projection is given up.
const MOST_INEQUALITIES: usize = 512;

/// `lower <= variable < upper`.
#[derive(Clone, PartialEq)]
pub struct Bounds {
    pub lower: Index,
    pub upper: Index,
}

impl Bounds {
    pub fn single(value: Index) -> Self {
        Self { upper: &value + 1, lower: value }
    }

    pub fn trips(&self) -> Option<i64> {
        (&self.upper - &self.lower).as_constant()
    }

    pub fn on(&self, var: VarId) -> Condition {
        match self.trips() {
            Some(1) => Condition::equal(&var.into(), &self.lower),
            _ => Condition::within(&var.into(), &self.lower, &self.upper),
        }
    }
}

/// Linear rows: equalities that are zero and inequalities that are at least zero.
pub struct System {
    equalities: Vec<Index>,
    inequalities: Vec<Index>,
    /// A variable for each division of the original condition.
    quotients: Vec<VarId>,
}

impl System {
    /// `None` unless the condition is a conjunction of quasi-affine constraints.
    pub fn new(condition: &Condition) -> Option<Self> {
        let divisions = RefCell::default();
        let (mut equalities, mut inequalities) = (Vec::new(), Vec::new());
        for part in condition.conjuncts() {
            match part {
                Condition::Zero(row) => equalities.push(flatten(row, &divisions)),
                Condition::AtLeastZero(row) => inequalities.push(flatten(row, &divisions)),
                _ => return None,
            }
        }
        let divisions = divisions.into_inner();
        let quotients: Vec<VarId> = (0..divisions.len()).map(quotient).collect();
        for ((dividend, divisor), quotient) in divisions.into_iter().zip(&quotients) {
            let remainder = dividend - Index::from(*quotient) * divisor;
            inequalities.extend([-&remainder + (divisor - 1), remainder]);
        }
        let is_linear = equalities.iter().chain(&inequalities).all(Index::is_linear);
        is_linear.then_some(Self { equalities, inequalities, quotients })
    }

    pub fn has_divisions(&self) -> bool {
        !self.quotients.is_empty()
    }

    fn condition<'a>(&self, inequalities: impl IntoIterator<Item = &'a Index>) -> Condition {
        let inequalities = inequalities.into_iter().cloned().map(Condition::at_least_zero);
        Condition::all(self.equalities.iter().cloned().map(Condition::zero).chain(inequalities))
    }

    pub fn range(&self, var: VarId, solver: &Solver) -> Option<Range> {
        solver.range(&self.condition(&self.inequalities), &var.into()).ok()?
    }

    /// The shadow over the rationals, which forgets the strides that the exact projection has.
    pub fn project_out(&mut self, var: VarId) -> Option<()> {
        let cancel = |row: &Index, pivot: &Index| {
            let (ours, theirs) = (row.coefficient(var), pivot.coefficient(var));
            if ours == 0 { row.clone() } else { (row * theirs.abs()).plus_scaled(pivot, -ours * theirs.signum()) }
        };
        if let Some(position) = self.equalities.iter().position(|row| row.uses(var)) {
            let pivot = self.equalities.remove(position);
            self.equalities.iter_mut().chain(&mut self.inequalities).for_each(|row| *row = cancel(row, &pivot));
        } else {
            let bounds: Vec<Index> = self.inequalities.extract_if(.., |row| row.uses(var)).collect();
            let (lower, upper): (Vec<_>, Vec<_>) = bounds.iter().partition(|row| row.coefficient(var) > 0);
            self.inequalities.extend(lower.iter().flat_map(|lower| upper.iter().map(|upper| cancel(upper, lower))));
        }
        for rows in [&mut self.equalities, &mut self.inequalities] {
            *rows = rows.iter().filter(|row| row.as_constant().is_none()).map(reduced).collect();
        }
        (self.inequalities.len() <= MOST_INEQUALITIES).then_some(())
    }

    /// Removes each quotient that an equality gives outright.
    pub fn solve_quotients(&mut self) -> Option<()> {
        for var in self.quotients.clone() {
            if let Some(position) = self.equalities.iter().position(|row| row.coefficient(var).abs() == 1) {
                self.equalities.swap(0, position);
                self.project_out(var)?;
                self.quotients.retain(|other| *other != var);
            }
        }
        Some(())
    }

    /// The bounds of each of `vars`, in terms of the variables that are not among them.
    pub fn bounds(&self, vars: &[VarId], solver: &Solver) -> Option<Vec<Bounds>> {
        let ranges: Vec<Range> =
            vars.iter().chain(&self.quotients).map(|var| self.range(*var, solver)).collect::<Option<_>>()?;
        let values = self.values(&[vars, &self.quotients].concat(), &ranges, solver);
        let needed = if self.has_divisions() { Vec::new() } else { self.needed_inequalities(solver)? };
        let bounds = vars.iter().zip(ranges).map(|(&var, range)| {
            if let Some(value) = values.get(&var) {
                return Some(Bounds::single(value.clone()));
            }
            let only = |sign: i64| {
                let is_free = |row: &Index| !vars.iter().any(|other| *other != var && row.uses(*other));
                let mut rows = needed.iter().filter(|row| row.coefficient(var).signum() == sign && is_free(row));
                rows.next().filter(|_| rows.next().is_none()).map(|row| split(row, var))
            };
            let lower = only(1).map(|(factor, rest)| (-rest).ceil_div(factor)).or(range.min.map(Index::from))?;
            let last = only(-1).map(|(factor, rest)| rest.floor_div(-factor)).or(range.max.map(Index::from))?;
            Some(Bounds { lower, upper: last + 1 })
        });
        bounds.collect()
    }

    fn needed_inequalities(&self, solver: &Solver) -> Option<Vec<&Index>> {
        let mut needed = Vec::new();
        for (position, row) in self.inequalities.iter().enumerate() {
            let others = self.condition(needed.iter().copied().chain(&self.inequalities[position + 1..]));
            if !solver.implies(&others, &Condition::at_least_zero(row.clone())).ok()? {
                needed.push(row);
            }
        }
        Some(needed)
    }

    /// Those of `unknowns` that are one expression of the other variables.
    fn values(&self, unknowns: &[VarId], ranges: &[Range], solver: &Solver) -> FxHashMap<VarId, Index> {
        let mut values = FxHashMap::<VarId, Index>::default();
        loop {
            let solved = values.len();
            for (&var, range) in unknowns.iter().zip(ranges) {
                if values.contains_key(&var) {
                    continue;
                }
                let known = |index: &Index| {
                    let is_open = index.any_var(&mut |var| unknowns.contains(&var) && !values.contains_key(&var));
                    (!is_open).then(|| index.substitute(&|var| values.get(&var).cloned())).map(with_remainders)
                };
                if let Some(constant) = range.min.filter(|_| range.min == range.max) {
                    values.insert(var, constant.into());
                } else if let Some((remainder, quotient)) = self.as_remainder(var, *range, &known, solver) {
                    values.insert(var, remainder);
                    if let Some((var, value)) = quotient.filter(|(var, _)| unknowns.contains(var)) {
                        values.entry(var).or_insert(value);
                    }
                } else if let Some(value) = self.as_quotient(var, &known).or_else(|| self.as_solution(var, &known)) {
                    values.insert(var, value);
                }
            }
            if values.len() == solved {
                return values;
            }
        }
    }

    /// `var = n - size · q` with `0 <= var < size` gives `n mod size`, and `q` too if it is one variable.
    fn as_remainder(
        &self,
        var: VarId,
        range: Range,
        known: &impl Fn(&Index) -> Option<Index>,
        solver: &Solver,
    ) -> Option<(Index, Option<(VarId, Index)>)> {
        let size = range.max.filter(|_| range.min == Some(0))?.checked_add(1)?;
        self.equalities.iter().filter(|row| row.uses(var) && row.constant_term() == 0).find_map(|row| {
            let (factor, rest) = split(row, var);
            let (value, period) = (rest * -factor.signum(), size.checked_mul(factor)?);
            let multiples: Vec<_> = value.terms().iter().filter(|term| term.1 % period == 0).collect();
            let others = value.rebuild(&|atom| match atom {
                Atom::Var(var) if value.coefficient(*var) % period != 0 => Index::from(*var),
                _ => Index::default(),
            });
            let dividend = known(&others).filter(|_| !multiples.is_empty())?.floor_div(factor.abs()).as_var()?;
            let quotient = match multiples[..] {
                [(Atom::Var(var), factor)] => Some((*var, Index::from(dividend).floor_div(size) * -factor.signum())),
                _ => None,
            };
            let is_small = self.range(dividend, solver)?.max.is_some_and(|max| max < size);
            Some((if is_small { dividend.into() } else { Index::from(dividend).modulo(size) }, quotient))
        })
    }

    /// `size · var <= n < size · var + size` gives `n floordiv size`.
    fn as_quotient(&self, var: VarId, known: &impl Fn(&Index) -> Option<Index>) -> Option<Index> {
        self.inequalities.iter().filter(|row| row.coefficient(var) > 0).find_map(|lower| {
            let (size, rest) = split(lower, var);
            let is_narrow =
                |upper: &Index| (lower + upper).as_constant().is_some_and(|width| (0..size).contains(&width));
            let dividend = self.inequalities.iter().any(is_narrow).then(|| known(&(-rest + (size - 1))))??;
            Some(dividend.floor_div(size))
        })
    }

    fn as_solution(&self, var: VarId, known: &impl Fn(&Index) -> Option<Index>) -> Option<Index> {
        self.equalities.iter().filter(|row| row.uses(var)).find_map(|row| {
            let (factor, rest) = split(row, var);
            Some((known(&rest)? * -factor.signum()).floor_div(factor.abs()))
        })
    }
}

fn quotient(position: usize) -> VarId {
    primed(VarId(position as u32), QUOTIENTS)
}

/// Replaces each division by a variable, which stands for the quotient of the same position in `divisions`.
fn flatten(index: &Index, divisions: &RefCell<Vec<(Index, i64)>>) -> Index {
    index.rebuild(&|atom| {
        let (Atom::FloorDiv(dividend, divisor) | Atom::Mod(dividend, divisor)) = atom else {
            return atom.map_operands(Index::clone);
        };
        let division = (flatten(dividend, divisions), *divisor);
        let mut divisions = divisions.borrow_mut();
        let position = divisions.iter().position(|other| *other == division).unwrap_or(divisions.len());
        if position == divisions.len() {
            divisions.push(division.clone());
        }
        let quotient = Index::from(quotient(position));
        if matches!(atom, Atom::Mod(..)) { division.0 - quotient * *divisor } else { quotient }
    })
}

/// Spells `k · (n - size · (n floordiv size))` as `k · (n mod size)`. MLIR does not if `n` has a constant term.
fn with_remainders(index: Index) -> Index {
    let shorter = index.terms().iter().find_map(|(atom, factor)| {
        let Atom::FloorDiv(dividend, size) = atom else { return None };
        let difference = dividend.modulo(*size) - &**dividend + dividend.floor_div(*size) * *size;
        let respelled = index.plus_scaled(&difference, -factor / size);
        let is_shorter = respelled.terms().len() < index.terms().len();
        (factor % size == 0 && dividend.constant_term() == 0 && is_shorter).then_some(respelled)
    });
    shorter.map_or(index, with_remainders)
}

/// The coefficient of `var`, and the row without it.
fn split(row: &Index, var: VarId) -> (i64, Index) {
    (row.coefficient(var), row.replace(var, &Index::default()))
}

/// The same constraint over the integers, without a factor common to its coefficients.
fn reduced(row: &Index) -> Index {
    let gcd = |mut a: i64, mut b: i64| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    row.floor_div(row.terms().iter().fold(0, |factor, term| gcd(factor, term.1.saturating_abs())))
}
