//! Where the points of two grids go.
//!
//! The picture is the order of execution: it reads like text, so an arrow that points up, or back along its row, is a
//! dependence that the fusion would break. Loops that the nests share use one scale, and their points interleave.

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use fusescope_analysis::space::Spaces;

/// Room for the values of the loop variables.
const MARGIN: Vec2 = vec2(58.0, 40.0);
const LARGEST_CELL: f32 = 52.0;
/// In cells.
const BETWEEN_GRIDS: f32 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrangement {
    /// Each nest is one row, and time runs to the right.
    Lanes,
    /// The nests share their rows.
    SideBySide,
    /// They share rows and columns.
    Interleaved,
}

pub struct Placement {
    pub arrangement: Arrangement,
    /// For each grid and point.
    pub points: [Vec<Pos2>; 2],
    /// For each grid, which of a point's two values grows downwards and which to the right.
    pub axes: [[Option<usize>; 2]; 2],
    pub bounds: Rect,
    pub cell: Vec2,
}

/// Numbers the distinct values. A wide gap between two, as between distant windows, counts as one more step.
struct Scale(Vec<(i64, f32)>);

impl Scale {
    fn new(values: impl Iterator<Item = i64>) -> Self {
        let mut values: Vec<i64> = values.collect();
        values.sort_unstable();
        values.dedup();
        let step = values.windows(2).map(|pair| pair[1].abs_diff(pair[0])).min().unwrap_or(1);
        let mut slots: Vec<(i64, f32)> = Vec::new();
        for value in values {
            let after = |&(before, slot): &(i64, f32)| slot + (value.abs_diff(before) / step).min(2) as f32;
            slots.push((value, slots.last().map_or(0.0, after)));
        }
        Self(slots)
    }

    fn slot(&self, value: i64) -> f32 {
        self.0[self.0.partition_point(|&(other, _)| other < value)].1
    }

    fn len(&self) -> f32 {
        self.0.last().map_or(1.0, |&(_, slot)| slot + 1.0)
    }
}

impl Placement {
    /// The nests share `depth` of their own loops.
    pub fn new(spaces: &Spaces, depth: usize, repaired: bool, room: Rect) -> Self {
        let is_flat = spaces.grids.each_ref().map(|grid| grid.window.rows.is_none());
        let arrangement = match is_flat {
            [true, true] => Arrangement::Lanes,
            [false, false] if spaces.grids.iter().all(|grid| grid.window.columns < depth) => Arrangement::Interleaved,
            _ => Arrangement::SideBySide,
        };
        // Beside a grid, a nest of one loop stands upright.
        let is_upright = is_flat.map(|flat| flat && arrangement != Arrangement::Lanes);
        let times = [0, 1].map(|side| {
            let times = spaces.grids[side].points.iter().map(|point| if repaired { point.after } else { point.at });
            times.map(|[row, column]| if is_upright[side] { [column, row] } else { [row, column] }).collect::<Vec<_>>()
        });
        let axes = [0, 1].map(|side| match (is_upright[side], is_flat[side]) {
            (true, _) => [Some(1), None],
            (_, true) => [None, Some(1)],
            _ if repaired && spaces.grids[side].is_transposed => [Some(1), Some(0)],
            _ => [Some(0), Some(1)],
        });
        let [rows, columns] = [0, 1].map(|axis| Scale::new(times.iter().flatten().map(|time| time[axis])));
        let own = times.each_ref().map(|times| Scale::new(times.iter().map(|time| time[1])));
        let slot = |side: usize, [row, column]: [i64; 2]| match (arrangement, side as f32) {
            (Arrangement::Lanes, later) => vec2(columns.slot(column) + 0.3 + 0.4 * later, 0.5 + 3.0 * later),
            (Arrangement::Interleaved, later) => vec2(columns.slot(column) + 0.32 + 0.36 * later, rows.slot(row) + 0.5),
            (Arrangement::SideBySide, later) => {
                vec2(own[side].slot(column) + 0.5 + later * (own[0].len() + BETWEEN_GRIDS), rows.slot(row) + 0.5)
            }
        };
        let (slots, widest) = match arrangement {
            Arrangement::Lanes => (vec2(columns.len(), 4.0), 1.5 * LARGEST_CELL),
            Arrangement::Interleaved => (vec2(columns.len(), rows.len()), 1.8 * LARGEST_CELL),
            Arrangement::SideBySide => (vec2(own[0].len() + BETWEEN_GRIDS + own[1].len(), rows.len()), LARGEST_CELL),
        };
        let inner = Rect::from_min_max(room.min + MARGIN, room.max - vec2(MARGIN.x * 0.7, 6.0));
        let cell = (inner.size() / slots).min(vec2(widest, LARGEST_CELL)).max(Vec2::splat(3.0));
        let bounds = Rect::from_center_size(inner.center(), slots * cell);
        let points = [0, 1].map(|side| times[side].iter().map(|&time| bounds.min + slot(side, time) * cell).collect());
        Self { arrangement, points, axes, bounds, cell }
    }

    /// Some part of the way to another placement of the same points.
    pub fn towards(self, other: Self, part: f32) -> Self {
        let points = [0, 1].map(|side| {
            self.points[side].iter().zip(&other.points[side]).map(|(from, &to)| from.lerp(to, part)).collect()
        });
        let bounds = self.bounds.lerp_towards(&other.bounds, part);
        let cell = self.cell + (other.cell - self.cell) * part;
        Self { points, bounds, cell, ..if part < 0.5 { self } else { other } }
    }

    pub fn radius(&self) -> f32 {
        let across = if self.arrangement == Arrangement::Interleaved { 0.4 * self.cell.x } else { self.cell.x };
        (0.2 * across.min(self.cell.y) + 0.5).clamp(1.5, 6.0)
    }

    /// The grid and the point nearest to a position.
    pub fn nearest(&self, at: Pos2) -> Option<(usize, usize)> {
        let all = (0..2).flat_map(|side| (0..self.points[side].len()).map(move |point| (side, point)));
        let distance = |&(side, point): &(usize, usize)| self.points[side][point].distance(at);
        all.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|it| distance(it) < self.cell.max_elem())
    }

    pub fn extent(&self, side: usize) -> Rect {
        if self.points[side].is_empty() {
            Rect::from_pos(pos2(0.0, 0.0))
        } else {
            Rect::from_points(&self.points[side])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_closes_up_distant_windows() {
        let scale = Scale::new([4, 0, 2, 900, 902, 2].into_iter());
        assert_eq!([0, 2, 4, 900, 902].map(|value| scale.slot(value)), [0.0, 1.0, 2.0, 4.0, 5.0]);
    }
}
