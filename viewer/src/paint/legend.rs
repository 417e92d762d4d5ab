//! What the marks of a picture mean, on screen and in an exported file.

use egui::emath::TSTransform;
use egui::{Align2, Color32, Frame, Margin, Pos2, Rect, Sense, Stroke, Ui, Vec2, pos2, vec2};

use super::drawing::{Dash, Drawing, Font};
use super::format;
use super::theme::{self, Theme};

const ROW: f32 = 18.0;
const MARGIN: f32 = 16.0;
const TITLE: Font = Font::Bold(15.0);
const NAME: Font = Font::Plain(theme::SMALL);
/// An exported picture is made this wide, so that its caption has room.
const NARROWEST: f32 = 640.0;

#[derive(Clone, Copy)]
pub enum Sample {
    Line(Color32, Dash),
    Dot(Color32),
    Ring(Color32),
    Square(Color32),
    /// The words stand alone.
    Nothing,
}

pub type Key = (Sample, String);

impl Sample {
    pub fn key(self, name: impl Into<String>) -> Key {
        (self, name.into())
    }

    /// With the room between it and its words.
    fn width(self) -> f32 {
        match self {
            Self::Line(..) => 23.0,
            Self::Nothing => 0.0,
            _ => 15.0,
        }
    }

    fn draw(self, drawing: &mut Drawing, left: Pos2) {
        let centre = left + vec2(5.0, 0.0);
        match self {
            Self::Line(hue, dash) => drawing.line(vec![left, left + vec2(18.0, 0.0)], (2.0, hue), dash),
            Self::Dot(hue) => drawing.circle(centre, 4.5, hue, Stroke::NONE),
            Self::Ring(hue) => drawing.circle(centre, 5.0, Color32::TRANSPARENT, (1.6, hue)),
            Self::Square(hue) => drawing.rect(Rect::from_center_size(centre, Vec2::splat(9.0)), 1.6, hue, Stroke::NONE),
            Self::Nothing => {}
        }
    }
}

/// A strip along the bottom of what is left of `ui`.
pub fn ui(ui: &mut Ui, name: &str, keys: Vec<Key>) {
    let theme = Theme::of(ui);
    let frame = Frame::new().fill(theme.canvas).inner_margin(Margin::symmetric(12, 3));
    egui::Panel::bottom(name).frame(frame).resizable(false).show_separator_line(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing = vec2(11.0, 0.0);
        ui.spacing_mut().interact_size.y = ROW;
        ui.horizontal_wrapped(|ui| {
            for (sample, name) in keys {
                let font = egui::FontId::proportional(NAME.size());
                let galley = ui.painter().layout_no_wrap(name.clone(), font, theme.weak);
                let size = vec2(sample.width() + galley.size().x, ROW);
                let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
                if matches!(sample, Sample::Nothing) {
                    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, &name));
                }
                let mut drawing = Drawing::new(rect, 1.0);
                sample.draw(&mut drawing, rect.left_center());
                drawing.paint(ui.painter(), TSTransform::IDENTITY);
                let at = rect.left_center() + vec2(sample.width(), -galley.size().y / 2.0);
                ui.painter().galley(at, galley, Color32::PLACEHOLDER);
            }
        })
    });
}

impl Drawing {
    /// Grows upwards by a title.
    pub fn titled(mut self, title: &str, theme: &Theme) -> Self {
        self.widen();
        let lines = format::wrap(title, ((self.visible.width() - 2.0 * MARGIN) / TITLE.advance()) as usize, 3);
        self.visible.min.y -= 20.0 * lines.len() as f32 + MARGIN;
        for (row, line) in lines.into_iter().enumerate() {
            let at = self.visible.min + vec2(MARGIN, 12.0 + 20.0 * row as f32);
            self.text(at, Align2::LEFT_TOP, line, TITLE, theme.text);
        }
        self
    }

    /// Grows downwards by a legend.
    pub fn with_legend(mut self, keys: Vec<Key>, theme: &Theme) -> Self {
        self.widen();
        let (left, right) = (self.visible.left() + MARGIN, self.visible.right() - MARGIN);
        let mut at = pos2(left, self.visible.bottom() + ROW / 2.0);
        for (sample, name) in keys {
            let width = sample.width() + NAME.width(&name);
            if at.x > left && at.x + width > right {
                at = pos2(left, at.y + ROW);
            }
            sample.draw(&mut self, at);
            self.text(at + vec2(sample.width(), 0.0), Align2::LEFT_CENTER, name, NAME, theme.weak);
            at.x += width + 11.0;
        }
        self.visible.max.y = at.y + ROW;
        self
    }

    fn widen(&mut self) {
        self.visible.max.x = self.visible.right().max(self.visible.left() + NARROWEST);
    }
}
