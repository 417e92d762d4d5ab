//! Fourier–Motzkin elimination over the integers, which knows when it has been exact.
//!
//! A step is exact if, of each lower and upper bound that it combines, one has a unit coefficient (Pugh's Omega
//! test). After an inexact step the system holds a superset, so "empty" is always right.

mod point;

use point::Step;
pub(super) use point::value;

/// A conjunction of linear constraints. In each row, column 0 is the constant.
#[derive(Clone)]
pub(super) struct System {
    width: usize,
    /// `row = 0`.
    equalities: Vec<i64>,
    /// `row >= 0`.
    inequalities: Vec<i64>,
    /// The inequalities before this entry are as [`tidy`](Self::tidy) left them.
    tidied: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shadow {
    Empty,
    Exact,
    Superset,
}

/// Steps left before the question is handed to isl.
pub(super) struct Fuel(pub u64);

impl Fuel {
    pub fn burn(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps as u64)?;
        Some(())
    }
}

/// Ends a projection early.
enum Stop {
    Empty,
    /// Overflow, or no fuel.
    GiveUp,
}

/// Entries stay well inside the type, so that negating one cannot overflow.
fn bounded(value: i128) -> Result<i64, Stop> {
    i64::try_from(value).ok().filter(|&value| value != i64::MIN).ok_or(Stop::GiveUp)
}

fn combine(a: i64, x: i64, b: i64, y: i64) -> Result<i64, Stop> {
    bounded(i128::from(a) * i128::from(x) + i128::from(b) * i128::from(y))
}

/// The greatest common divisor of a row's coefficients; 0 if all are zero.
fn content(row: &[i64]) -> i64 {
    let mut divisor = 0;
    for &entry in row[1..].iter().filter(|entry| **entry != 0) {
        if entry.abs() == 1 {
            return 1;
        }
        divisor = num_integer::gcd(divisor, entry);
    }
    divisor
}

impl System {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            equalities: Vec::with_capacity(8 * width),
            inequalities: Vec::with_capacity(24 * width),
            tidied: 0,
        }
    }

    /// Adds a row of zeros for the caller to fill in.
    pub fn push(&mut self, is_equality: bool) -> &mut [i64] {
        let rows = if is_equality { &mut self.equalities } else { &mut self.inequalities };
        let start = rows.len();
        rows.resize(start + self.width, 0);
        &mut rows[start..]
    }

    /// Each row, and whether it is an equality.
    pub fn rows(&self) -> impl Iterator<Item = (&[i64], bool)> {
        let equalities = self.equalities.chunks_exact(self.width).map(|row| (row, true));
        equalities.chain(self.inequalities.chunks_exact(self.width).map(|row| (row, false)))
    }

    /// Projects out the columns marked in `doomed`. `None` on overflow or when the fuel runs out.
    pub fn project(&mut self, doomed: &[bool], fuel: &mut Fuel) -> Option<Shadow> {
        match self.try_project(doomed, fuel) {
            Ok(true) => Some(Shadow::Exact),
            Ok(false) => Some(Shadow::Superset),
            Err(Stop::Empty) => Some(Shadow::Empty),
            Err(Stop::GiveUp) => None,
        }
    }

    fn try_project(&mut self, doomed: &[bool], fuel: &mut Fuel) -> Result<bool, Stop> {
        let mut exact = true;
        let mut settled = Vec::new();
        loop {
            while !self.equalities.is_empty() {
                let row = self.equalities.split_off(self.equalities.len() - self.width);
                exact &= self.solve_equality(row, doomed, &mut settled, &mut drop)?;
            }
            self.tidy(fuel)?;
            if !self.equalities.is_empty() {
                continue;
            }
            self.drop_unconstraining(doomed);
            let Some(column) = self.cheapest_column(doomed) else { break };
            let (shadow, is_exact) = self.without_column(column, fuel)?;
            (*self, exact) = (shadow, exact && is_exact);
        }
        self.equalities = settled;
        Ok(exact)
    }

    /// Uses an equality to remove one doomed column. An equality without any goes to `settled`.
    fn solve_equality(
        &mut self,
        mut row: Vec<i64>,
        doomed: &[bool],
        settled: &mut Vec<i64>,
        note: &mut impl FnMut(Step),
    ) -> Result<bool, Stop> {
        match content(&row) {
            0 if row[0] == 0 => return Ok(true),
            1 => {}
            divisor if divisor == 0 || row[0] % divisor != 0 => return Err(Stop::Empty),
            divisor => row.iter_mut().for_each(|entry| *entry /= divisor),
        }
        let width = self.width;
        self.tidied = 0;
        loop {
            let candidates = || (1..width).filter(|&column| doomed[column] && row[column] != 0);
            let Some(pivot) = candidates().min_by_key(|&column| row[column].abs()) else {
                settled.extend(row);
                return Ok(true);
            };
            let other = candidates().find(|&column| column != pivot);
            let Some(other) = other.filter(|_| row[pivot].abs() != 1) else {
                // With a coefficient above 1, the kept columns have a stride that rows cannot say.
                self.substitute(&row, pivot)?;
                let is_exact = row[pivot].abs() == 1;
                note(Step::Solve(pivot, row));
                return Ok(is_exact);
            };
            // One step of Euclid's algorithm, as a change of doomed variables that loses no integer point.
            let times = row[other] / row[pivot];
            note(Step::Shear { column: pivot, other, times });
            let all = self.equalities.chunks_exact_mut(width).chain(self.inequalities.chunks_exact_mut(width));
            for changed in all.chain([&mut row[..]]) {
                changed[other] = combine(1, changed[other], -times, changed[pivot])?;
            }
        }
    }

    fn substitute(&mut self, equality: &[i64], pivot: usize) -> Result<(), Stop> {
        let scale = equality[pivot].abs();
        // Rows are mostly zeros.
        let changed = (0..self.width).filter(|&column| scale != 1 || equality[column] != 0).collect::<Vec<_>>();
        for row in self.equalities.chunks_exact_mut(self.width).chain(self.inequalities.chunks_exact_mut(self.width)) {
            let times = -row[pivot] * equality[pivot].signum();
            if times != 0 {
                for &column in &changed {
                    row[column] = combine(scale, row[column], times, equality[column])?;
                }
            }
        }
        Ok(())
    }

    /// Rounds each inequality to the integers, keeps the tightest of parallel ones, and finds equalities.
    fn tidy(&mut self, fuel: &mut Fuel) -> Result<(), Stop> {
        let (width, rows) = (self.width, self.inequalities.len() / self.width);
        fuel.burn(1 + rows + rows * rows / 16).ok_or(Stop::GiveUp)?;
        let (mut kept, mut has_zeros) = (self.tidied, false);
        'rows: for start in (kept..self.inequalities.len()).step_by(width) {
            let (before, rest) = self.inequalities.split_at_mut(start);
            let row = &mut rest[..width];
            let lead = 1 + row[1..].iter().position(|entry| *entry != 0).unwrap_or(0);
            match content(&row[lead - 1..]) {
                0 if row[0] < 0 => return Err(Stop::Empty),
                0 => continue,
                1 => {}
                divisor => row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor)),
            }
            let mut merged = false;
            for earlier in before[..kept].chunks_exact_mut(width) {
                if earlier[lead] == 0 {
                    continue;
                } else if earlier[lead] == row[lead] && earlier[1..] == row[1..] {
                    earlier[0] = earlier[0].min(row[0]);
                    merged = true;
                } else if earlier[lead] == -row[lead] && earlier[1..].iter().zip(&row[1..]).all(|(a, b)| *a == -b) {
                    match earlier[0].saturating_add(row[0]) {
                        ..0 => return Err(Stop::Empty),
                        0 => {
                            self.equalities.extend_from_slice(row);
                            // The equality says all that the earlier row did; zeros leave at the next tidying.
                            earlier.fill(0);
                            has_zeros = true;
                            continue 'rows;
                        }
                        _ => {}
                    }
                }
            }
            if !merged {
                if kept != start {
                    self.inequalities.copy_within(start..start + width, kept);
                }
                kept += width;
            }
        }
        self.inequalities.truncate(kept);
        self.tidied = if has_zeros { 0 } else { kept };
        Ok(())
    }

    /// Drops the bounds of each doomed column that appears only in bounds of its own, which tidying has checked. Returns
    /// those bounds.
    fn drop_unconstraining(&mut self, doomed: &[bool]) -> Vec<i64> {
        let width = self.width;
        let supports: Vec<Columns> = self.inequalities.chunks_exact(width).map(support).collect();
        let is_lone = |used: &&Columns| used.is_power_of_two() && doomed[used.trailing_zeros() as usize];
        let needed = supports.iter().filter(|used| !is_lone(used)).fold(0, |needed, used| needed | used);
        let (mut kept, mut dropped) = (0, Vec::new());
        for (start, used) in (0..).step_by(width).zip(supports) {
            if used & needed == 0 {
                dropped.extend_from_slice(&self.inequalities[start..start + width]);
                continue;
            }
            if kept != start {
                self.inequalities.copy_within(start..start + width, kept);
            }
            kept += width;
        }
        self.inequalities.truncate(kept);
        self.tidied = kept;
        dropped
    }

    /// The doomed column whose elimination is exact, if any is, and makes the fewest rows.
    fn cheapest_column(&self, doomed: &[bool]) -> Option<usize> {
        // For each column, its lower and its upper bounds: all, and those without a unit coefficient.
        let counts = &mut [[[0u32; 2]; 2]; MAX_WIDTH][..self.width];
        for row in self.inequalities.chunks_exact(self.width) {
            for (&entry, counts) in row.iter().zip(&mut *counts).filter(|(entry, _)| **entry != 0) {
                let side = &mut counts[usize::from(entry < 0)];
                *side = [side[0] + 1, side[1] + u32::from(entry.abs() > 1)];
            }
        }
        let cost = |column: usize| {
            let [lower, upper] = counts[column].map(|side| side.map(u64::from));
            (lower[0] + upper[0] > 0).then_some((lower[1] * upper[1], lower[0] * upper[0], column))
        };
        (1..self.width).filter(|&column| doomed[column]).filter_map(cost).min().map(|cheapest| cheapest.2)
    }

    /// The shadow of a system without equalities, and whether it is exact.
    fn without_column(&self, column: usize, fuel: &mut Fuel) -> Result<(Self, bool), Stop> {
        let rows = || self.inequalities.chunks_exact(self.width);
        let mut next = Vec::with_capacity(self.inequalities.len());
        rows().filter(|row| row[column] == 0).for_each(|row| next.extend_from_slice(row));
        let tidied = if self.tidied == self.inequalities.len() { next.len() } else { 0 };
        let mut exact = true;
        for lower in rows().filter(|row| row[column] > 0) {
            for upper in rows().filter(|row| row[column] < 0) {
                fuel.burn(1).ok_or(Stop::GiveUp)?;
                let (a, b) = (lower[column], -upper[column]);
                let start = next.len();
                for (&x, &y) in lower.iter().zip(upper) {
                    next.push(if x | y == 0 { 0 } else { combine(b, x, a, y)? });
                }
                // Bounds that are always this far apart surely hold an integer between them.
                let gap = i128::from(a - 1) * i128::from(b - 1);
                exact &= gap == 0 || (content(&next[start..]) == 0 && i128::from(next[start]) >= gap);
            }
        }
        Ok((Self { width: self.width, equalities: Vec::new(), inequalities: next, tidied }, exact))
    }
}

/// A bit for each.
type Columns = u128;

/// The columns in which a row has a coefficient.
fn support(row: &[i64]) -> Columns {
    let bits = |half: &[i64]| half.iter().rev().fold(0u64, |bits, entry| bits << 1 | u64::from(*entry != 0));
    let (low, high) = row.split_at(row.len().min(64));
    (Columns::from(bits(high)) << 64 | Columns::from(bits(low))) & !1
}

/// Wider systems are left to isl.
pub(super) const MAX_WIDTH: usize = 128;
