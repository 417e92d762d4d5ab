//! Every candidate, to sort and to filter.

mod rows;

use egui::{Align, Align2, Button, Color32, Layout, Pos2, Rect, RichText, Role, Sense, Ui, WidgetInfo, pos2, vec2};
use egui_extras::{Column, TableBuilder, TableRow};
use fusescope_words as words;

use super::View;
use crate::paint::drawing::{Drawing, Font};
use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::job::{Job, Watch, Work};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::view::Selection;
use crate::state::workspace::Workspace;
use rows::{HEADINGS, Heading, Order, Row};

const ROW: f32 = 24.0;

#[derive(Default)]
pub struct TableView {
    rows: Job<Subject, Vec<Row>>,
    order: Order,
    shown: Memo<(Subject, String, Order), Vec<usize>>,
    /// The selection that was last brought on screen.
    followed: Selection,
}

impl View for TableView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        self.rows.request(ui.ctx(), subject.clone(), || {
            let subject = subject.clone();
            move |watch: &Watch| rows::all(&subject, watch)
        });
        let (view, theme) = (&mut workspace.view, Theme::of(ui));
        let Some((of, rows)) = self.rows.latest() else { return };
        let key = (of.clone(), view.filter.clone(), self.order);
        let shown = self.shown.get(key, || rows::arrange(rows, &view.filter, self.order));
        widgets::toolbar(ui, "table tools", theme.canvas, |ui| {
            widgets::search_field(ui, &mut view.filter, "Filter: apart, illegal, shift, %t, 12 …", 260.0);
            ui.label(widgets::weak(format!("{} of {}", shown.len(), words::counted(rows.len(), "candidate"))));
        });
        if rows.is_empty() {
            return widgets::placeholder(ui, "No candidates", "No two nests of this function touch the same data.");
        }
        let is_selected = |row: &Row, selection| selection == Selection::Fusion(row.fusion);
        let is_new = std::mem::replace(&mut self.followed, view.selection) != view.selection;
        let scroll = is_new.then(|| shown.iter().position(|&row| is_selected(&rows[row], view.selection))).flatten();
        egui::Frame::new().inner_margin(egui::Margin { left: 10, right: 4, top: 0, bottom: 0 }).show(ui, |ui| {
            let mut table = TableBuilder::new(ui).striped(true).sense(Sense::click()).auto_shrink(false);
            for (heading, _, width) in HEADINGS {
                table = table.column(
                    if heading == Heading::Why { Column::remainder() } else { Column::exact(width) }.clip(true),
                );
            }
            if let Some(row) = scroll {
                table = table.scroll_to_row(row, None);
            }
            let table = table
                .cell_layout(Layout::left_to_right(Align::Center))
                .min_scrolled_height(0.0)
                .animate_scrolling(false);
            table.header(ROW, |header| header_ui(header, &mut self.order)).body(|body| {
                body.rows(ROW, shown.len(), |mut line| {
                    let row = &rows[shown[line.index()]];
                    line.set_selected(is_selected(row, view.selection));
                    if row_ui(line, row, theme) && of == subject {
                        view.select(Selection::Fusion(row.fusion));
                    }
                });
            });
        });
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let rows = self.rows.latest()?.1;
        let shown = rows::arrange(rows, &workspace.view.filter, self.order);
        let size = vec2(HEADINGS.iter().map(|it| it.2 + 16.0).sum(), (shown.len() + 2) as f32 * ROW);
        let mut drawing = Drawing::new(Rect::from_min_size(Pos2::ZERO, size), 1.0);
        let mut x = 12.0;
        for (heading, title, width) in HEADINGS {
            drawing.text(pos2(x, ROW), Align2::LEFT_CENTER, title, Font::Bold(12.0), theme.weak);
            for (line, &row) in shown.iter().enumerate() {
                let ((text, colour), font) = (cell(&rows[row], heading, theme), Font::Plain(12.0));
                drawing.text(
                    pos2(x, (line + 2) as f32 * ROW),
                    Align2::LEFT_CENTER,
                    font.fit(text, width),
                    font,
                    colour,
                );
            }
            x += width + 16.0;
        }
        Some(drawing)
    }

    fn work(&mut self) -> (&'static str, &mut dyn Work) {
        ("Listing candidates", &mut self.rows)
    }
}

fn header_ui(mut header: TableRow, order: &mut Order) {
    for (heading, title, _) in HEADINGS {
        header.col(|ui| {
            let arrow = if order.by != heading {
                ""
            } else if order.descending {
                " ↓"
            } else {
                " ↑"
            };
            let text = RichText::new(format!("{title}{arrow}")).font(crate::paint::theme::bold(11.5)).weak();
            if ui.add(Button::new(text).frame(false)).accessible_name(format!("Sort by {title}")).clicked() {
                let is_figure = matches!(heading, Heading::Saved | Heading::Extra);
                *order =
                    Order { by: heading, descending: if order.by == heading { !order.descending } else { is_figure } };
            }
        });
    }
}

fn cell<'a>(row: &'a Row, heading: Heading, theme: &Theme) -> (&'a str, Color32) {
    let text = &row.cells[heading as usize];
    match (heading, row.fate) {
        (Heading::Verdict, _) => theme.verdict(row.verdict),
        (Heading::Plan, Some(Fate::Fused)) => theme.fate(Fate::Fused),
        (Heading::Plan, Some(fate)) => (text, theme.fate(fate).1),
        (Heading::Plan, None) => ("other depth", theme.weak),
        _ if text.is_empty() => ("–", theme.weak),
        (Heading::Why, _) => (text, theme.weak),
        _ => (text, theme.text),
    }
}

/// Returns whether it was clicked.
fn row_ui(mut line: TableRow, row: &Row, theme: &Theme) -> bool {
    for (heading, ..) in HEADINGS {
        let (text, colour) = cell(row, heading, theme);
        let (_, response) = line.col(|ui| _ = widgets::one_line(ui, RichText::new(text).color(colour)));
        if heading == Heading::Nests {
            response.widget_info(|| {
                WidgetInfo::labeled(Role::Button, true, format!("{text} at depth {}", row.fusion.depth))
            });
        }
    }
    line.response().clicked()
}
