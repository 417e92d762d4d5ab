//! The elements that one point touches, as patches of their buffers.

use egui::{Align2, Color32, Pos2, Rect, Stroke, Vec2, vec2};
use fusescope_analysis::space::{Spaces, Touched};
use fusescope_words as words;

use crate::paint::drawing::{Dash, Drawing, Font};
use crate::paint::format;
use crate::paint::theme::Theme;
use crate::state::model::Subject;

pub const WIDTH: f32 = 214.0;
const CELL: f32 = 9.0;
/// Rows and columns.
const PATCH: [i64; 2] = [4, 20];
const LINE: f32 = 15.0;
const TITLE: Font = Font::Bold(11.5);
const CODE: Font = Font::Code(11.5);
const MOST_LINES: usize = 3;

/// What is said of the point in focus.
pub struct Elements {
    title: String,
    related: String,
    /// The linked buffers first.
    buffers: Vec<Patch>,
}

struct Patch {
    accesses: Vec<Touched>,
    /// Of its last two dimensions, where they are constant.
    extents: [Option<i64>; 2],
}

impl Elements {
    pub fn new(subject: &Subject, spaces: &Spaces, nests: [usize; 2], (side, point): (usize, usize)) -> Self {
        let grid = &spaces.grids[side];
        let axes = [grid.window.rows, Some(grid.window.columns)].into_iter().zip(grid.points[point].at);
        let values = axes.filter_map(|(axis, value)| Some(format!("{} = {value}", grid.loops[axis?].name)));
        let arrows = spaces.arrows.iter().map(|it| [it.source, it.destination]).filter(|ends| ends[side] == point);
        let others = arrows.map(|ends| ends[1 - side]).collect::<std::collections::BTreeSet<_>>().len();
        let mut touched = spaces.touched(side, point);
        touched.sort_by_key(|it| (!spaces.buffers.contains(&it.buffer), it.buffer.clone()));
        let patch = |accesses: &[Touched]| {
            let mut buffers = subject.program().buffers.iter().map(|(_, buffer)| buffer);
            let shape = buffers.find(|it| it.name == accesses[0].buffer).map_or(&[][..], |it| &it.shape);
            let extents = last_two(shape.iter().map(|extent| extent.as_constant()), Some(1));
            Patch { accesses: accesses.to_vec(), extents }
        };
        Self {
            title: format!("Nest {} at {}", nests[side], words::joined(values)),
            related: format!("{} {} in this window", ["feeds", "needs"][side], words::counted(others, "point")),
            buffers: touched.chunk_by(|a, b| a.buffer == b.buffer).map(patch).collect(),
        }
    }

    /// For screen readers.
    pub fn summary(&self) -> String {
        let accesses = words::joined(self.buffers.iter().flat_map(Patch::lines));
        format!("{} {}, {accesses}", self.title, self.related)
    }

    pub fn draw(&self, drawing: &mut Drawing, room: Rect, hue: Color32, theme: &Theme) {
        drawing.line(vec![room.left_top(), room.left_bottom()], (1.0, theme.border), Dash::Solid);
        let mut at = room.min + vec2(12.0, 0.0);
        let line = |drawing: &mut Drawing, at: &mut Pos2, text: &str, font: Font, colour| {
            drawing.text(*at, Align2::LEFT_TOP, font.fit(text, room.width() - 20.0), font, colour);
            at.y += LINE;
        };
        let title = format::wrap(&format::unbroken(&self.title), ((WIDTH - 20.0) / TITLE.advance()) as usize, 3);
        title.iter().for_each(|text| line(drawing, &mut at, text, TITLE, hue));
        line(drawing, &mut at, &self.related, Font::Plain(11.5), theme.weak);
        for (position, patch) in self.buffers.iter().enumerate() {
            at.y += 7.0;
            let room_in_line = ((room.width() - 20.0) / CODE.advance()) as usize;
            let lines: Vec<_> = patch.lines().iter().flat_map(|text| format::wrap(text, room_in_line, 2)).collect();
            let height = lines.len() as f32 * LINE + patch.size()[0] as f32 * CELL;
            let is_last = position + 1 == self.buffers.len();
            if at.y + height + if is_last { 6.0 } else { 2.0 * LINE } > room.bottom() {
                let rest = format!("and {}", words::counted(self.buffers.len() - position, "more buffer"));
                return line(drawing, &mut at, &rest, Font::Plain(11.5), theme.weak);
            }
            lines.iter().for_each(|text| line(drawing, &mut at, text, CODE, theme.text));
            patch.draw(drawing, at + vec2(0.0, 1.0), hue, theme);
            at.y += patch.size()[0] as f32 * CELL;
        }
    }
}

fn last_two<T: Copy>(items: impl DoubleEndedIterator<Item = T>, missing: T) -> [T; 2] {
    let mut items = items.rev();
    let last = items.next().unwrap_or(missing);
    [items.next().unwrap_or(missing), last]
}

impl Patch {
    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.accesses.iter().map(|it| format!("{} {it}", if it.writes { "writes" } else { "reads" })).collect();
        let mut seen = std::collections::HashSet::new();
        lines.retain(|line| seen.insert(line.clone()));
        if lines.len() > MOST_LINES {
            let more = lines.drain(MOST_LINES - 1..).count();
            lines.push(format!("and {more} more"));
        }
        lines
    }

    fn size(&self) -> [i64; 2] {
        [0, 1].map(|axis| self.extents[axis].unwrap_or(i64::MAX).clamp(1, PATCH[axis]))
    }

    /// A written element is filled, and one that is read is outlined.
    fn draw(&self, drawing: &mut Drawing, corner: Pos2, hue: Color32, theme: &Theme) {
        let ranges = |it: &Touched| last_two(it.ranges.iter().copied(), Some([0, 0]));
        let size = self.size();
        let origin = [0, 1].map(|axis| {
            let ends = || self.accesses.iter().filter_map(|it| ranges(it)[axis]);
            let (least, most) = (ends().map(|it| it[0]).min().unwrap_or(0), ends().map(|it| it[1]).max().unwrap_or(0));
            most.saturating_sub(size[axis] - 1).max(0).min(least)
        });
        for cell in (0..size[0]).flat_map(|row| (0..size[1]).map(move |column| [row, column])) {
            let covers = |it: &&Touched| {
                let within =
                    |axis: usize, [min, max]: [i64; 2]| (min..=max).contains(&origin[axis].saturating_add(cell[axis]));
                (0..2).all(|axis| ranges(it)[axis].is_none_or(|range| within(axis, range)))
            };
            let (fill, stroke) = match self.accesses.iter().filter(covers).map(|it| it.writes).max() {
                Some(true) => (hue, Stroke::NONE),
                Some(false) => (theme.wash(hue, 0.4), Stroke::new(1.0, hue)),
                None => (theme.control, Stroke::NONE),
            };
            let at = corner + vec2(cell[1] as f32, cell[0] as f32) * CELL;
            drawing.rect(Rect::from_min_size(at, Vec2::splat(CELL - 1.0)), 0.0, fill, stroke);
        }
    }
}
