//! Draws the kernels under their machine's roof.

use egui::{Align2, Pos2, Rect, Stroke, Vec2, pos2, vec2};
use fusescope_analysis::roofline::{Point, Roofline};
use fusescope_analyzer::report::Bound;
use fusescope_words as words;

use crate::paint::drawing::{Dash, Drawing, Font};
use crate::paint::format;
use crate::paint::legend::{Key, Sample};
use crate::paint::theme::Theme;

const TICK: Font = Font::Plain(11.0);
/// Only the costliest kernels have their names beside them.
const MOST_NAMED: usize = 4;

pub struct Plot<'a> {
    roofline: Roofline<'a>,
    /// Within the axes.
    area: Rect,
}

impl<'a> Plot<'a> {
    pub fn new(roofline: Roofline<'a>, room: Rect) -> Self {
        Self { roofline, area: Rect::from_min_max(room.min + vec2(58.0, 26.0), room.max - vec2(28.0, 38.0)) }
    }

    fn place(&self, [across, up]: [f64; 2]) -> Pos2 {
        self.area.lerp_inside(vec2(across as f32, 1.0 - up as f32))
    }

    /// The smallest circle under a position.
    pub fn point_at(&self, at: Pos2) -> Option<&Point<'a>> {
        self.roofline.points.iter().rfind(|it| self.place(it.at).distance(at) <= it.radius() as f32 + 2.0)
    }

    pub fn summary(&self) -> String {
        let line = |it: &Point| format!("{}: {}", name(it), words::duration(it.seconds));
        words::joined(self.roofline.points.iter().take(MOST_NAMED).map(line))
    }

    pub fn draw(&self, drawing: &mut Drawing, selected: &[usize], theme: &Theme) {
        self.axes(drawing, theme);
        let Roofline { points, roof, cache_roof, .. } = &self.roofline;
        drawing.line(cache_roof.map(|at| self.place(at)).into(), (1.2, theme.weak), Dash::Dashed);
        drawing.line(roof.map(|at| self.place(at)).into(), (1.6, theme.text), Dash::Solid);
        for point in points {
            let hue = theme.bound(point.kernel.bound);
            let is_selected = point.kernel.nests.iter().any(|nest| selected.contains(nest));
            let stroke = if is_selected { Stroke::new(2.5, theme.text) } else { Stroke::new(1.0, hue) };
            drawing.circle(self.place(point.at), point.radius() as f32, hue.gamma_multiply(0.55), stroke);
        }
        let circle = |it: &Point| Rect::from_center_size(self.place(it.at), Vec2::splat(2.0 * it.radius() as f32));
        let mut taken: Vec<Rect> = points.iter().map(circle).collect();
        for point in points.iter().take(MOST_NAMED) {
            let (text, around) = (name(point), circle(point).expand(4.0));
            let places = [
                (Align2::LEFT_CENTER, around.right_center()),
                (Align2::RIGHT_CENTER, around.left_center()),
                (Align2::CENTER_TOP, around.center_bottom()),
                (Align2::CENTER_BOTTOM, around.center_top()),
            ];
            let rect = |&(anchor, at): &(Align2, Pos2)| anchor.anchor_size(at, vec2(TICK.width(&text), 13.0));
            let is_free = |rect: Rect| self.area.contains_rect(rect) && taken.iter().all(|it| !it.intersects(rect));
            let Some(place) = places.into_iter().find(|place| is_free(rect(place))) else { continue };
            taken.push(rect(&place));
            drawing.text(place.1, place.0, text, TICK, theme.text);
        }
    }

    fn axes(&self, drawing: &mut Drawing, theme: &Theme) {
        let (area, [across, up]) = (self.area, &self.roofline.ticks);
        for (at, text) in across {
            let foot = self.place([*at, 0.0]);
            drawing.line(vec![foot, pos2(foot.x, area.top())], (1.0, theme.border), Dash::Solid);
            drawing.text(foot + vec2(0.0, 5.0), Align2::CENTER_TOP, text, TICK, theme.weak);
        }
        for (at, text) in up {
            let left = self.place([0.0, *at]);
            drawing.line(vec![left, pos2(area.right(), left.y)], (1.0, theme.border), Dash::Solid);
            drawing.text(left - vec2(7.0, 0.0), Align2::RIGHT_CENTER, text, TICK, theme.weak);
        }
        let [across, up] = Roofline::AXES;
        drawing.text(area.center_bottom() + vec2(0.0, 21.0), Align2::CENTER_TOP, across, TICK, theme.weak);
        drawing.text(area.left_top() - vec2(44.0, 9.0), Align2::LEFT_BOTTOM, up, TICK, theme.weak);
    }
}

fn name(point: &Point) -> String {
    format!("{}{}", format::elide(&point.kernel.name, 56), format::times(point.count))
}

pub fn legend(theme: &Theme) -> Vec<Key> {
    let bounds = [Bound::Memory, Bound::Compute, Bound::Launch];
    let mut keys: Vec<Key> = bounds.map(|bound| Sample::Dot(theme.bound(bound)).key(format!("{bound}-bound"))).into();
    keys.extend([
        Sample::Line(theme.text, Dash::Solid).key("the whole machine, from memory"),
        Sample::Line(theme.weak, Dash::Dashed).key("from its cache"),
        Sample::Nothing.key("A circle's area is its share of the time."),
    ]);
    keys
}
