//! Finds an integer point of a system, or shows that it has none: Pugh's Omega test, with a trail to walk back.

use super::{Fuel, MAX_WIDTH, Stop, System, bounded, support};

const EVERY_COLUMN: [bool; MAX_WIDTH] = [true; MAX_WIDTH];

/// How a column gets its value, once those that were eliminated after it have theirs.
pub(super) enum Step {
    /// It was replaced by itself plus `times` the other.
    Shear { column: usize, other: usize, times: i64 },
    /// This row, in which it has a unit coefficient, is zero.
    Solve(usize, Vec<i64>),
    /// These rows are at least zero.
    Fit(usize, Vec<i64>),
}

/// The value of a row at a point, whose first entry is 1. `None` on overflow.
pub(crate) fn value(row: &[i64], point: &[i64]) -> Option<i128> {
    row.iter().zip(point).try_fold(0i128, |sum, (&a, &x)| sum.checked_add(i128::from(a) * i128::from(x)))
}

impl Step {
    /// With those of `rows` that bound the column.
    fn fit(column: usize, rows: &[i64], width: usize) -> Self {
        Self::Fit(column, rows.chunks_exact(width).filter(|row| row[column] != 0).collect::<Vec<_>>().concat())
    }

    /// False if no integer fits.
    fn undo(&self, point: &mut [i64]) -> Result<bool, Stop> {
        let rest = |row: &[i64], point: &[i64]| value(row, point).ok_or(Stop::GiveUp);
        let (column, chosen) = match *self {
            Self::Shear { column, other, times } => {
                (column, i128::from(point[column]) - i128::from(times) * i128::from(point[other]))
            }
            Self::Solve(column, ref row) => (column, -rest(row, point)? * i128::from(row[column])),
            Self::Fit(column, ref rows) => {
                let (mut least, mut most) = (i128::MIN, i128::MAX);
                for row in rows.chunks_exact(point.len()) {
                    let room = rest(row, point)?.div_euclid(row[column].abs().into());
                    if row[column] > 0 { least = least.max(-room) } else { most = most.min(room) }
                }
                if least > most {
                    return Ok(false);
                }
                (column, 0.clamp(least, most))
            }
        };
        point[column] = bounded(chosen)?;
        Ok(true)
    }
}

impl System {
    /// The outer `None` means overflow, or that the fuel ran out.
    pub fn point(self, fuel: &mut Fuel) -> Option<Option<Vec<i64>>> {
        match self.solve(fuel) {
            Ok(point) => Some(Some(point)),
            Err(Stop::Empty) => Some(None),
            Err(Stop::GiveUp) => None,
        }
    }

    fn solve(mut self, fuel: &mut Fuel) -> Result<Vec<i64>, Stop> {
        let mut trail = Vec::new();
        let mut point = loop {
            while !self.equalities.is_empty() {
                let row = self.equalities.split_off(self.equalities.len() - self.width);
                self.solve_equality(row, &EVERY_COLUMN, &mut Vec::new(), &mut |step| trail.push(step))?;
            }
            self.tidy(fuel)?;
            if !self.equalities.is_empty() {
                continue;
            }
            let dropped = self.drop_unconstraining(&EVERY_COLUMN);
            let columns = dropped.chunks_exact(self.width).fold(0, |columns, row| columns | support(row));
            let columns = (1..self.width).filter(|column| columns >> column & 1 == 1);
            trail.extend(columns.map(|column| Step::fit(column, &dropped, self.width)));
            let Some(column) = self.cheapest_column(&EVERY_COLUMN) else {
                break std::iter::once(1).chain(std::iter::repeat(0)).take(self.width).collect();
            };
            let (shadow, is_exact) = self.without_column(column, fuel)?;
            if !is_exact {
                break self.solve_inexactly(shadow, column, fuel)?;
            }
            trail.push(Step::fit(column, &self.inequalities, self.width));
            self = shadow;
        };
        for step in trail.iter().rev() {
            step.undo(&mut point)?.then_some(()).ok_or(Stop::GiveUp)?;
        }
        Ok(point)
    }

    /// `shadow` is the projection over the rationals, so a point of it may have no integer above it.
    fn solve_inexactly(self, shadow: System, column: usize, fuel: &mut Fuel) -> Result<Vec<i64>, Stop> {
        let fit = Step::fit(column, &self.inequalities, self.width);
        let mut point = shadow.solve(fuel)?;
        if fit.undo(&mut point)? {
            return Ok(point);
        }
        // A point either clears each bound of one side by a whole step of the column, or lies close to one of them.
        let rows = || self.inequalities.chunks_exact(self.width);
        let slack = |row: &[i64], sign: i64| (row[column] * sign - 1).max(0);
        let total = |sign| rows().fold(0i64, |total, row| total.saturating_add(slack(row, sign)));
        let sign = if total(1) <= total(-1) { 1 } else { -1 };
        let mut dark = Self { tidied: 0, ..self.clone() };
        for row in dark.inequalities.chunks_exact_mut(self.width) {
            row[0] = bounded(i128::from(row[0]) - i128::from(slack(row, sign)))?;
        }
        match dark.without_column(column, fuel)?.0.solve(fuel) {
            Ok(mut point) => return if fit.undo(&mut point)? { Ok(point) } else { Err(Stop::GiveUp) },
            Err(Stop::Empty) => {}
            Err(stop) => return Err(stop),
        }
        for (row, distance) in rows().flat_map(|row| (0..slack(row, sign)).map(move |distance| (row, distance))) {
            fuel.burn(1).ok_or(Stop::GiveUp)?;
            let mut splinter = self.clone();
            let equality = splinter.push(true);
            equality.copy_from_slice(row);
            equality[0] = bounded(i128::from(row[0]) - i128::from(distance))?;
            match splinter.solve(fuel) {
                Err(Stop::Empty) => {}
                found => return found,
            }
        }
        Err(Stop::Empty)
    }
}
