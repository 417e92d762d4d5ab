//! A table that sorts, draws only the rows on screen, and can be exported.

use egui::{Align, Align2, Button, Color32, Layout, Pos2, Rect, RichText, Role, Sense, Ui, WidgetInfo, pos2, vec2};
use egui_extras::{TableBuilder, TableRow};

use super::drawing::{Drawing, Font};
use super::theme::{self, DARK, LIGHT, Theme};
use super::widgets;

const ROW: f32 = 24.0;
/// The least width of the column that takes what is left.
const NARROWEST: f32 = 120.0;

/// Each with its title and its width.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Text(&'a str, f32),
    /// It sorts the largest first.
    Figure(&'a str, f32),
    /// It takes the room that is left on screen. Its width is for pictures.
    Rest(&'a str, f32),
}

impl<'a> Column<'a> {
    fn parts(self) -> (&'a str, f32) {
        let (Self::Text(title, width) | Self::Figure(title, width) | Self::Rest(title, width)) = self;
        (title, width)
    }
}

pub struct Cell {
    pub text: String,
    /// What it sorts by, before its text.
    rank: f64,
    /// In the dark and in the light theme, since rows outlive a change of theme.
    hues: [Color32; 2],
}

impl Cell {
    pub fn new(text: impl Into<String>) -> Self {
        let text: String = text.into();
        if text.is_empty() {
            return Self::new("–").hued(|theme| theme.weak);
        }
        Self { text, rank: f64::NEG_INFINITY, hues: [DARK.text, LIGHT.text] }
    }

    pub fn figure(figure: Option<f64>, text: impl FnOnce(f64) -> String) -> Self {
        figure.map_or_else(|| Self::new(""), |figure| Self::new(text(figure)).ranked(figure))
    }

    /// With the word and the colour that `look` gives.
    pub fn of(look: impl Fn(&Theme) -> (&'static str, Color32)) -> Self {
        Self::new(look(&DARK).0).hued(|theme| look(theme).1)
    }

    pub fn ranked(self, rank: f64) -> Self {
        Self { rank, ..self }
    }

    pub fn hued(self, hue: impl Fn(&Theme) -> Color32) -> Self {
        Self { hues: [hue(&DARK), hue(&LIGHT)], ..self }
    }

    fn hue(&self, theme: &Theme) -> Color32 {
        self.hues[usize::from(std::ptr::eq(theme, &LIGHT))]
    }
}

pub struct Row<T> {
    pub of: T,
    /// For screen readers.
    pub name: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Order {
    pub by: usize,
    pub descending: bool,
}

impl Order {
    /// The positions of the rows to keep.
    pub fn arrange<T>(self, rows: &[Row<T>], keep: impl Fn(&Row<T>) -> bool) -> Vec<usize> {
        let mut shown: Vec<usize> = (0..rows.len()).filter(|&row| keep(&rows[row])).collect();
        shown.sort_by(|&a, &b| {
            let [a, b] = if self.descending { [b, a] } else { [a, b] }.map(|row| &rows[row].cells[self.by]);
            a.rank.total_cmp(&b.rank).then_with(|| a.text.cmp(&b.text))
        });
        shown
    }
}

pub struct Table<'a, T> {
    pub columns: &'a [Column<'a>],
    pub rows: &'a [Row<T>],
    /// Positions among the rows.
    pub shown: &'a [usize],
}

impl<'a, T> Table<'a, T> {
    /// Returns the row that was clicked. Without an order it cannot be sorted. `reveals` scrolls to the selected row.
    pub fn ui(
        &self,
        ui: &mut Ui,
        order: Option<&mut Order>,
        is_selected: impl Fn(&T) -> bool,
        reveals: bool,
    ) -> Option<&'a T> {
        let (theme, mut clicked) = (Theme::of(ui), None);
        let scroll = reveals.then(|| self.shown.iter().position(|&row| is_selected(&self.rows[row].of))).flatten();
        let titles: Vec<&str> = self.columns.iter().map(|it| it.parts().0).collect();
        egui::Frame::new().inner_margin(egui::Margin { left: 10, right: 4, top: 0, bottom: 0 }).show(ui, |ui| {
            let mut table =
                TableBuilder::new(ui).id_salt(titles).striped(true).sense(Sense::click()).auto_shrink(false);
            for &column in self.columns {
                let column = match column {
                    Column::Rest(..) => egui_extras::Column::remainder().at_least(NARROWEST),
                    _ => egui_extras::Column::exact(column.parts().1),
                };
                table = table.column(column.clip(true));
            }
            if let Some(row) = scroll {
                table = table.scroll_to_row(row, None);
            }
            let table = table.cell_layout(Layout::left_to_right(Align::Center));
            let table = table.min_scrolled_height(0.0).animate_scrolling(false);
            table.header(ROW, |header| self.header_ui(header, order)).body(|body| {
                body.rows(ROW, self.shown.len(), |mut line| {
                    let row = &self.rows[self.shown[line.index()]];
                    line.set_selected(is_selected(&row.of));
                    clicked = row_ui(line, row, theme).then_some(&row.of).or(clicked);
                });
            });
        });
        clicked
    }

    fn header_ui(&self, mut header: TableRow, mut order: Option<&mut Order>) {
        for (by, column) in self.columns.iter().enumerate() {
            let (title, _) = column.parts();
            let text = |arrow: &str| RichText::new(format!("{title}{arrow}")).font(theme::bold(theme::SMALL)).weak();
            header.col(|ui| {
                let Some(order) = order.as_deref_mut() else {
                    widgets::one_line(ui, text(""));
                    return;
                };
                let arrow = if order.by == by { [" ↑", " ↓"][usize::from(order.descending)] } else { "" };
                if ui.add(Button::new(text(arrow)).frame(false)).accessible_name(format!("Sort by {title}")).clicked() {
                    let descending =
                        if order.by == by { !order.descending } else { matches!(column, Column::Figure(..)) };
                    *order = Order { by, descending };
                }
            });
        }
    }

    pub fn picture(&self, theme: &Theme) -> Drawing {
        let width = self.columns.iter().map(|it| it.parts().1 + 20.0).sum::<f32>() + 16.0;
        let mut drawing =
            Drawing::new(Rect::from_min_size(Pos2::ZERO, vec2(width, (self.shown.len() + 2) as f32 * ROW)), 1.0);
        let (mut x, font) = (16.0, Font::Plain(12.0));
        for (position, (title, width)) in self.columns.iter().map(|it| it.parts()).enumerate() {
            drawing.text(pos2(x, ROW), Align2::LEFT_CENTER, title, Font::Bold(12.0), theme.weak);
            for (line, &row) in self.shown.iter().enumerate() {
                let (cell, at) = (&self.rows[row].cells[position], pos2(x, (line + 2) as f32 * ROW));
                drawing.text(at, Align2::LEFT_CENTER, font.fit(&cell.text, width + 12.0), font, cell.hue(theme));
            }
            x += width + 20.0;
        }
        drawing
    }
}

/// Returns whether it was clicked.
fn row_ui<T>(mut line: TableRow, row: &Row<T>, theme: &Theme) -> bool {
    for (position, cell) in row.cells.iter().enumerate() {
        let (_, response) = line.col(|ui| _ = widgets::one_line(ui, RichText::new(&cell.text).color(cell.hue(theme))));
        if position == 0 {
            response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &row.name));
        }
    }
    line.response().clicked()
}
