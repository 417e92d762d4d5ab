//! Columns of nested boxes, laid out once and drawn where they are visible.

use egui::{Align2, Color32, Pos2, Rect, Stroke, Vec2, pos2, vec2};
use fusescope_analyzer::report::LoopKind;

use super::blocks::{Block, Tone};
use super::columns::Column;
use crate::paint::drawing::{Drawing, Font};
use crate::paint::format;
use crate::paint::theme::Theme;

const CODE: Font = Font::Code(11.5);
const TAG: Font = Font::Bold(10.5);
const LINE: f32 = 16.0;
const INSET: f32 = 6.0;
const MARGIN: f32 = 12.0;
const NARROWEST: f32 = 250.0;
/// Boxes inside boxes grow no narrower than this, and push the column wider instead.
const LEAST_ROOM: f32 = 170.0;
const MOST_LINES: usize = 40;

pub struct Sheet {
    /// A box comes before what is inside it.
    items: Vec<Item>,
    pub size: Vec2,
}

struct Item {
    rect: Rect,
    lines: Vec<String>,
    tone: Tone,
    part: Part,
}

enum Part {
    Heading,
    Frame(Option<LoopKind>),
    Lines(Option<usize>),
}

fn depth(block: &Block) -> usize {
    match block {
        Block::Frame { inside, .. } => 1 + inside.iter().map(depth).max().unwrap_or(0),
        Block::Lines { .. } => 0,
    }
}

fn wrap(text: &str, width: f32) -> Vec<String> {
    let room = (width / CODE.advance()) as usize;
    if text.chars().count() <= room {
        return vec![text.to_owned()];
    }
    let mut lines = format::wrap(text, room.saturating_sub(1), MOST_LINES);
    lines.iter_mut().skip(1).for_each(|line| line.insert(0, ' '));
    lines
}

impl Sheet {
    pub fn new(columns: Vec<Column>, width: f32) -> Self {
        let count = columns.len();
        let mut sheet = Self { items: Vec::new(), size: vec2(MARGIN, 0.0) };
        for (position, column) in columns.into_iter().enumerate() {
            // The last column holds what the others hold, so it gets more room.
            let share = if position + 1 == count { 1.3 } else { 1.0 } / (count as f32 + 0.3);
            let needed = LEAST_ROOM + 2.0 * INSET * column.blocks.iter().map(depth).max().unwrap_or(0) as f32;
            let width = ((width - MARGIN * (count + 1) as f32) * share).max(needed).max(NARROWEST);
            let rect = Rect::from_min_size(pos2(sheet.size.x, 8.0), vec2(width, 20.0));
            sheet.items.push(Item { rect, lines: vec![column.title], tone: column.tone, part: Part::Heading });
            let bottom = sheet.stack(column.blocks, rect.left_bottom() + vec2(0.0, 4.0), width);
            sheet.size = vec2(rect.right() + MARGIN, sheet.size.y.max(bottom + MARGIN));
        }
        sheet
    }

    /// Returns where the blocks end.
    fn stack(&mut self, blocks: Vec<Block>, mut corner: Pos2, width: f32) -> f32 {
        for block in blocks {
            let position = self.items.len();
            let (lines, tone, part, inside) = match block {
                Block::Frame { title, kind, tone, inside } => {
                    let tag = kind.map_or(0.0, |kind| TAG.width(&kind.to_string()) + 4.0);
                    (wrap(&title, width - 2.0 * INSET - 2.0 - tag), tone, Part::Frame(kind), Some(inside))
                }
                Block::Lines { lines, tone, nest } => {
                    let lines = lines.iter().flat_map(|line| wrap(line, width - 2.0 * INSET - 2.0));
                    (lines.collect(), tone, Part::Lines(nest), None)
                }
            };
            let mut bottom = corner.y + lines.len() as f32 * LINE + INSET;
            self.items.push(Item { rect: Rect::NOTHING, lines, tone, part });
            if let Some(inside) = inside {
                bottom = self.stack(inside, pos2(corner.x + INSET, bottom + 1.0), width - 2.0 * INSET) + 2.0;
            }
            self.items[position].rect = Rect::from_min_max(corner, pos2(corner.x + width, bottom));
            corner.y = bottom + 4.0;
        }
        corner.y
    }

    /// The nest of the statement at a point.
    pub fn nest_at(&self, at: Pos2) -> Option<usize> {
        self.items.iter().find_map(|item| match item.part {
            Part::Lines(nest) if item.rect.contains(at) => nest,
            _ => None,
        })
    }

    pub fn draw(&self, drawing: &mut Drawing, theme: &Theme) {
        let visible = drawing.visible;
        self.items.iter().filter(|item| visible.intersects(item.rect)).for_each(|item| item.draw(drawing, theme));
    }
}

impl Item {
    fn draw(&self, drawing: &mut Drawing, theme: &Theme) {
        let (rect, hue) = (self.rect, hue(self.tone, theme));
        let is_coloured = !matches!(self.tone, Tone::Plain | Tone::Quiet);
        let mut ink = hue;
        match self.part {
            Part::Heading => {
                let font = Font::Bold(12.5);
                return drawing.text(
                    rect.left_center(),
                    Align2::LEFT_CENTER,
                    font.fit(&self.lines[0], rect.width()),
                    font,
                    hue,
                );
            }
            Part::Frame(kind) => {
                let edge = if is_coloured { theme.wash(hue, 0.7) } else { theme.border };
                let fill = if is_coloured { theme.wash(hue, 0.05) } else { theme.panel };
                drawing.rect(rect, 6.0, fill, (1.0, edge));
                if let Some(kind) = kind {
                    let at = rect.right_top() + vec2(-INSET - 1.0, 4.0 + LINE / 2.0);
                    drawing.text(at, Align2::RIGHT_CENTER, kind.to_string(), TAG, theme.loop_kind(kind));
                }
            }
            Part::Lines(_) if self.tone == Tone::Quiet => {}
            Part::Lines(_) => {
                drawing.rect(rect, 4.0, theme.wash(hue, if is_coloured { 0.18 } else { 0.09 }), Stroke::NONE);
                ink = theme.text;
            }
        }
        for (row, line) in self.lines.iter().enumerate() {
            let at = rect.min + vec2(INSET + 1.0, 3.5 + LINE * (row as f32 + 0.5));
            drawing.text(at, Align2::LEFT_CENTER, line, CODE, ink);
        }
    }
}

fn hue(tone: Tone, theme: &Theme) -> Color32 {
    match tone {
        Tone::Plain => theme.text,
        Tone::Quiet => theme.weak,
        Tone::Source => theme.source,
        Tone::Destination => theme.destination,
        Tone::Warning => theme.caution,
    }
}
