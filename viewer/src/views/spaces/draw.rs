//! Draws points, their axes and their arrows.

use std::collections::HashSet;

use egui::{Align2, Color32, Pos2, Rect, Stroke, Vec2, pos2, vec2};
use fusescope_analysis::space::{Arrow, Spaces};

use super::placement::{Arrangement, Placement};
use crate::paint::drawing::{Dash, Drawing, Font, curve};
use crate::paint::theme::{self, Theme};

const TICK: Font = Font::Plain(11.0);
const NAME: Font = Font::Bold(11.5);
/// With more arrows than this, only those of the point in focus are drawn.
const MOST_ARROWS: usize = 100;

pub struct Picture<'a> {
    pub spaces: &'a Spaces,
    pub placement: &'a Placement,
    pub nests: [usize; 2],
    pub repaired: bool,
    /// A grid and one of its points.
    pub focus: Option<(usize, usize)>,
    pub theme: &'a Theme,
}

fn is_backward(arrow: &Arrow, repaired: bool) -> bool {
    if repaired { arrow.backward_after } else { arrow.backward }
}

/// The source's points are round and the destination's square.
fn point(drawing: &mut Drawing, side: usize, at: Pos2, radius: f32, fill: Color32, stroke: Stroke) {
    match side {
        0 => drawing.circle(at, radius, fill, stroke),
        _ => drawing.rect(Rect::from_center_size(at, Vec2::splat(1.8 * radius)), 1.6, fill, stroke),
    }
}

impl Picture<'_> {
    pub fn draw(&self, drawing: &mut Drawing) {
        self.rows(drawing);
        for side in [0, 1].into_iter().filter(|&side| !self.placement.points[side].is_empty()) {
            self.row_ticks(drawing, side);
            self.column_ticks(drawing, side);
        }
        let [lit, beside] = self.arrows();
        self.points(drawing, &lit);
        beside.into_iter().for_each(|arrow| self.arrow(drawing, arrow, 1.0, 0.45));
        let width = if lit.len() > 9 { 1.0 } else { 1.7 };
        lit.iter().take(MOST_ARROWS).for_each(|arrow| self.arrow(drawing, arrow, width, 1.0));
        self.witness(drawing);
    }

    /// Those of the point in focus, and the others that are drawn.
    fn arrows(&self) -> [Vec<&Arrow>; 2] {
        let all = || self.spaces.arrows.iter();
        let mut beside: Vec<&Arrow> = all().filter(|arrow| self.is_beside_focus(arrow)).collect();
        if beside.len() > MOST_ARROWS {
            beside.clear();
        }
        [all().filter(|arrow| self.is_in_focus(arrow)).collect(), beside]
    }

    /// How many arrows point backward among those that are drawn, and in all. Those between the same two points lie
    /// on top of each other, and count as one.
    pub fn backward(&self) -> [usize; 2] {
        let count = |arrows: &mut dyn Iterator<Item = &Arrow>| {
            let broken = arrows.filter(|arrow| arrow.kind.is_some() && is_backward(arrow, self.repaired));
            broken.map(|arrow| (arrow.source, arrow.destination)).collect::<HashSet<_>>().len()
        };
        let [lit, beside] = self.arrows();
        [count(&mut lit.into_iter().take(MOST_ARROWS).chain(beside)), count(&mut self.spaces.arrows.iter())]
    }

    fn hue(&self, side: usize) -> Color32 {
        [self.theme.source, self.theme.destination][side]
    }

    fn is_in_focus(&self, arrow: &Arrow) -> bool {
        self.focus.is_some_and(|(side, point)| [arrow.source, arrow.destination][side] == point)
    }

    /// All arrows at once would hide each other, so a crowded grid shows those of one column.
    fn is_beside_focus(&self, arrow: &Arrow) -> bool {
        let Some((side, point)) = self.focus.filter(|_| !self.is_in_focus(arrow)) else { return false };
        let (points, end) = (&self.placement.points[side], [arrow.source, arrow.destination][side]);
        let is_sparse =
            self.spaces.arrows.len() <= MOST_ARROWS && self.placement.arrangement != Arrangement::SideBySide;
        is_sparse || (points[end].x - points[point].x).abs() < 1.0
    }

    /// Stripes show what runs in one iteration of the fused loop.
    fn rows(&self, drawing: &mut Drawing) {
        let Placement { bounds, cell, arrangement, .. } = *self.placement;
        let (count, size) = match arrangement {
            Arrangement::Lanes => (bounds.width() / cell.x, vec2(cell.x, bounds.height())),
            _ => (bounds.height() / cell.y, vec2(bounds.width(), cell.y)),
        };
        let step = if arrangement == Arrangement::Lanes { vec2(cell.x, 0.0) } else { vec2(0.0, cell.y) };
        for stripe in (0..count.round() as usize).step_by(2) {
            let rect = Rect::from_min_size(bounds.min + step * stripe as f32, size);
            drawing.rect(rect, 4.0, self.theme.wash(self.theme.text, 0.045), Stroke::NONE);
        }
    }

    fn name(&self, side: usize, value: usize) -> &str {
        let grid = &self.spaces.grids[side];
        [grid.window.rows, Some(grid.window.columns)][value].map_or("", |axis| &grid.loops[axis].name)
    }

    /// The distinct values along a screen axis, each with its position, thinned so that they keep `room` apart.
    fn ticks(&self, side: usize, along: usize, value: usize, room: impl Fn(&str) -> f32) -> Vec<(f32, String)> {
        let points = self.placement.points[side].iter().zip(&self.spaces.grids[side].points);
        let mut ticks: Vec<_> = points.map(|(at, point)| (at[along], point.at[value])).collect();
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ticks: Vec<_> = ticks.chunk_by(|a, b| a.1 == b.1).map(|run| (run[0].0, run[0].1.to_string())).collect();
        let room = ticks.iter().map(|(_, text)| room(text)).fold(0.0, f32::max);
        ticks.dedup_by(|later, earlier| later.0 - earlier.0 < room);
        ticks
    }

    fn row_ticks(&self, drawing: &mut Drawing, side: usize) {
        let (bounds, hue) = (self.placement.bounds, self.hue(side));
        let Some(value) = self.placement.axes[side][0] else {
            let at = pos2(bounds.left() - 8.0, self.placement.extent(side).center().y);
            return drawing.text(at, Align2::RIGHT_CENTER, format!("Nest {}", self.nests[side]), NAME, hue);
        };
        let (x, anchor) =
            [(bounds.left() - 8.0, Align2::RIGHT_CENTER), (bounds.right() + 8.0, Align2::LEFT_CENTER)][side];
        drawing.text(pos2(x, bounds.top() - 9.0), anchor, TICK.fit(self.name(side, value), 40.0), TICK, hue);
        for (y, text) in self.ticks(side, 1, value, |_| 12.0) {
            drawing.text(pos2(x, y), anchor, text, TICK, hue);
        }
    }

    fn column_ticks(&self, drawing: &mut Drawing, side: usize) {
        let (&Placement { bounds, arrangement, .. }, hue) = (self.placement, self.hue(side));
        let (extent, value) = (self.placement.extent(side), self.placement.axes[side][1]);
        let y = if arrangement == Arrangement::Lanes && side == 1 { bounds.bottom() + 9.0 } else { bounds.top() - 9.0 };
        let room = |text: &str| TICK.width(text) + 5.0;
        let is_crowded = arrangement == Arrangement::Interleaved && self.placement.cell.x < 44.0 && side == 0;
        for (x, text) in value.filter(|_| !is_crowded).map(|value| self.ticks(side, 0, value, room)).unwrap_or_default()
        {
            drawing.text(pos2(x, y), Align2::CENTER_CENTER, text, TICK, hue);
        }
        let name = value.map(|value| self.name(side, value)).unwrap_or_default();
        let title =
            format!("Nest {}{}", self.nests[side], if name.is_empty() { String::new() } else { format!(": {name} →") });
        let (at, anchor, text, font) = match (arrangement, side) {
            (Arrangement::Lanes, _) => (pos2(bounds.left() - 8.0, y), Align2::RIGHT_CENTER, TICK.fit(name, 46.0), TICK),
            (Arrangement::SideBySide, _) => (pos2(extent.center().x, y - 18.0), Align2::CENTER_CENTER, title, NAME),
            (_, 0) => (pos2(bounds.center().x - 12.0, y - 18.0), Align2::RIGHT_CENTER, title, NAME),
            _ => (pos2(bounds.center().x + 12.0, y - 18.0), Align2::LEFT_CENTER, title, NAME),
        };
        drawing.text(at, anchor, text, font, hue);
    }

    fn points(&self, drawing: &mut Drawing, lit: &[&Arrow]) {
        let radius = self.placement.radius();
        let mut is_lit = self.placement.points.each_ref().map(|points| vec![false; points.len()]);
        lit.iter().for_each(|arrow| (is_lit[0][arrow.source], is_lit[1][arrow.destination]) = (true, true));
        self.focus.into_iter().for_each(|(side, point)| is_lit[side][point] = true);
        for (side, points) in self.placement.points.iter().enumerate() {
            let hue = self.hue(side);
            let grid = &self.spaces.grids[side];
            for (position, (&at, &is_lit)) in points.iter().zip(&is_lit[side]).enumerate() {
                if is_lit {
                    point(drawing, side, at, radius + 4.0, self.theme.wash(hue, 0.3), Stroke::NONE);
                }
                let fill = self.theme.wash(hue, if is_lit { 1.0 } else { 0.5 });
                // The parts of a split nest are hollow and filled in turn.
                match grid.is_split() && grid.part(position).is_multiple_of(2) {
                    true => point(drawing, side, at, radius, Color32::TRANSPARENT, Stroke::new(1.5, fill)),
                    false => point(drawing, side, at, radius, fill, Stroke::NONE),
                }
            }
        }
    }

    fn arrow(&self, drawing: &mut Drawing, arrow: &Arrow, width: f32, strength: f32) {
        let (from, to) = (self.placement.points[0][arrow.source], self.placement.points[1][arrow.destination]);
        let hue = match arrow.kind {
            None => self.theme.weak,
            Some(_) if is_backward(arrow, self.repaired) => self.theme.bad,
            Some(_) => self.theme.good,
        };
        // A bow keeps an arrow off the points that lie between its ends.
        let span = to - from;
        let bow = match self.placement.arrangement {
            Arrangement::Lanes => Vec2::ZERO,
            Arrangement::SideBySide => vec2(0.0, -0.45 * self.placement.cell.y),
            Arrangement::Interleaved if span.length() < 0.5 * self.placement.cell.x => Vec2::ZERO,
            Arrangement::Interleaved => span.rot90() * 0.14 * if span.y < 0.0 { -1.0 } else { 1.0 },
        };
        let (first, second) = (from + span / 3.0 + bow, to - span / 3.0 + bow);
        let clear = self.placement.radius() + 0.5;
        let ends = [from + (first - from).normalized() * clear, first, second, to + (second - to).normalized() * clear];
        let dash = arrow.kind.map_or(Dash::Solid, |kind| theme::dependence(kind).1);
        drawing.arrow(curve(ends).collect(), (width, self.theme.wash(hue, strength)), dash);
    }

    fn witness(&self, drawing: &mut Drawing) {
        let Some(ends) = self.spaces.witness_points else { return };
        let hue = if self.repaired { self.theme.good } else { self.theme.bad };
        for (side, end) in ends.into_iter().enumerate() {
            let (at, radius) = (self.placement.points[side][end], self.placement.radius() + 5.0);
            point(drawing, side, at, radius, Color32::TRANSPARENT, Stroke::new(1.6, hue));
        }
    }
}
