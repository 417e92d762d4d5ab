//! Paints the visible lines of a code pane.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, TextFormat, pos2, vec2};

use super::caret::{self, Caret};
use super::highlight::{self, Language};
use crate::paint::drawing::Font;
use crate::paint::theme::{self, Theme};
use crate::state::text::Text;

pub const ROW: f32 = 17.0;
/// With less room than this after its line, a remark has only its tooltip.
const LEAST_CAPTION: f32 = 130.0;

/// Lines that belong together, such as those of one nest.
#[derive(Clone, Debug)]
pub struct Band {
    pub lines: Range<usize>,
    pub colour: Color32,
    /// Selected lines are tinted; others have only a bar beside them.
    pub selected: bool,
}

/// An underline with a message after its line.
#[derive(Clone, Debug)]
pub struct Remark<'a> {
    pub span: Range<usize>,
    pub message: &'a str,
    pub colour: Color32,
}

#[derive(Default)]
pub struct Decorations<'a> {
    /// Later ones are painted over earlier ones.
    pub bands: Vec<Band>,
    pub remarks: Vec<Remark<'a>>,
    /// What the gutter shows for each line, where that is not its position. 0 shows nothing.
    pub numbers: Option<&'a [usize]>,
}

/// Where lines and columns are on screen.
pub struct Grid {
    /// The top left corner of the first character.
    pub origin: Pos2,
    pub advance: f32,
    /// The line numbers, which stay in place when the text scrolls sideways.
    pub gutter: Rect,
    pub body: Rect,
}

impl Grid {
    pub fn position(&self, (line, column): (usize, usize)) -> Pos2 {
        self.origin + vec2(column as f32 * self.advance, line as f32 * ROW)
    }

    /// The line at a position, and the nearest boundary between columns.
    pub fn place(&self, at: Pos2) -> (usize, usize) {
        (((at.y - self.origin.y) / ROW) as usize, ((at.x - self.origin.x) / self.advance).round() as usize)
    }

    pub fn lines(&self, text: &Text) -> Range<usize> {
        self.place(self.body.min).0..text.line_count().min(self.place(self.body.max).0 + 1)
    }

    fn columns(&self) -> Range<usize> {
        self.place(self.body.min).1.saturating_sub(1)..self.place(self.body.max).1 + 1
    }
}

pub struct Rows<'a> {
    pub text: &'a Text,
    pub language: Language,
    pub grid: &'a Grid,
    pub theme: &'a Theme,
}

impl Rows<'_> {
    /// Returns the text that it painted, for screen readers.
    pub fn paint(&self, painter: &Painter, decorations: &Decorations, caret: Caret, focused: bool) -> String {
        let (grid, lines) = (self.grid, self.grid.lines(self.text));
        let body = painter.with_clip_rect(grid.body);
        for band in decorations.bands.iter().filter(|band| band.lines.start < lines.end && band.lines.end > lines.start)
        {
            self.paint_band(painter, band);
        }
        let mut shown = String::new();
        for line in lines.clone() {
            let number_at = pos2(grid.gutter.right() - 10.0, grid.position((line, 0)).y + ROW / 2.0);
            let number_colour = self.theme.faint.lerp_to_gamma(self.theme.weak, 0.4);
            if let Some(number @ 1..) = decorations.numbers.map_or(Some(line + 1), |all| all.get(line).copied()) {
                painter.text(number_at, Align2::RIGHT_CENTER, number, FontId::monospace(11.0), number_colour);
            }
            if let Some(selected) = self.extent(line, &caret.range()) {
                body.rect_filled(selected, 2.0, self.theme.accent.gamma_multiply(0.3));
            }
            shown += &self.paint_line(&body, line);
            shown.push('\n');
        }
        self.paint_remarks(&body, &decorations.remarks, lines);
        if focused {
            let top = grid.position(caret::place(self.text, caret.head));
            body.line_segment([top, top + vec2(0.0, ROW)], (1.5, self.theme.accent));
        }
        shown
    }

    fn paint_band(&self, painter: &Painter, band: &Band) {
        let grid = self.grid;
        let rows = grid.position((band.lines.start, 0)).y + 1.0..=grid.position((band.lines.end, 0)).y - 1.0;
        let left = grid.gutter.right() - 5.0;
        if band.selected {
            let tinted = Rect::from_x_y_ranges(left..=grid.body.right(), rows.clone());
            painter.rect_filled(tinted, 0.0, self.theme.wash(band.colour, 0.09));
        }
        let bar = self.theme.wash(band.colour, if band.selected { 1.0 } else { 0.55 });
        painter.rect_filled(Rect::from_x_y_ranges(left..=left + 3.0, rows), 0.0, bar);
    }

    fn paint_line(&self, painter: &Painter, line: usize) -> String {
        let (content, columns) = (self.text.line(line), self.grid.columns());
        let (start, first_column) = caret::seek(content, columns.start);
        let end = start + caret::seek(&content[start..], columns.len()).0;
        let mut job = LayoutJob::default();
        let mut offset = 0;
        for (piece, token) in highlight::tokens(&content[..end], self.language) {
            if offset + piece.len() > start {
                let visible =
                    piece[start.saturating_sub(offset)..].replace('\t', "    ").replace(char::is_control, "·");
                job.append(&visible, 0.0, TextFormat::simple(FontId::monospace(theme::CODE), token.colour(self.theme)));
            }
            offset += piece.len();
        }
        let galley = painter.layout_job(job);
        let at = self.grid.position((line, first_column)) + vec2(0.0, (ROW - galley.size().y) / 2.0);
        painter.galley(at, galley, self.theme.text);
        content[start..end].to_owned()
    }

    /// Only the first remark of a line has room for its message.
    fn paint_remarks(&self, painter: &Painter, remarks: &[Remark], lines: Range<usize>) {
        let mut captioned = Vec::new();
        for remark in remarks {
            let line = self.text.line_at(remark.span.start);
            if !lines.contains(&line) {
                continue;
            }
            let end = self.text.line_range(line).end;
            let start = remark.span.start.min(end);
            if let Some(under) = self.extent(line, &(start..remark.span.end.min(end).max(start + 1))) {
                painter.add(squiggle(under.intersect(self.grid.body.expand(ROW)), remark.colour));
            }
            if !captioned.contains(&line) {
                captioned.push(line);
                let at = self.grid.position((line, caret::columns(self.text.line(line)) + 2)) + vec2(0.0, ROW / 2.0);
                let (font, room) = (Font::Plain(theme::SMALL), self.grid.body.right() - at.x - 8.0);
                if room > LEAST_CAPTION {
                    let message = font.fit(&format!("← {}", remark.message), room);
                    painter.text(at, Align2::LEFT_CENTER, message, FontId::proportional(font.size()), remark.colour);
                }
            }
        }
    }

    /// The part of a line that some bytes cover. Its ending counts as one column.
    fn extent(&self, line: usize, bytes: &Range<usize>) -> Option<Rect> {
        let whole = self.text.line_range(line);
        if bytes.is_empty() || bytes.start > whole.end || bytes.end <= whole.start {
            return None;
        }
        let content = self.text.as_str();
        let column = |byte: usize| {
            let within = content.floor_char_boundary(byte.clamp(whole.start, whole.end));
            caret::columns(&content[whole.start..within]) + usize::from(byte > whole.end)
        };
        let (from, to) = (column(bytes.start), column(bytes.end));
        Some(Rect::from_min_max(self.grid.position((line, from)), self.grid.position((line + 1, to))))
    }
}

fn squiggle(under: Rect, colour: Color32) -> Shape {
    let bends = 0..=(under.width() / 2.5) as usize;
    let points = bends.map(|bend| pos2(under.left() + bend as f32 * 2.5, under.bottom() - 2.0 * (bend % 2) as f32));
    Shape::line(points.collect(), Stroke::new(1.0, colour))
}
