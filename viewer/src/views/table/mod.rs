//! Every candidate, to sort and to filter.

mod rows;

use egui::Ui;
use fusescope_words as words;

use super::View;
use crate::paint::drawing::Drawing;
use crate::paint::table::{Order, Row, Table};
use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::job::{Job, Watch, Work};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::view::Selection;
use crate::state::workspace::Workspace;
use rows::{COLUMNS, Entry};

#[derive(Default)]
pub struct TableView {
    rows: Job<Subject, Vec<Row<Entry>>>,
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
        let view = &mut workspace.view;
        let Some((of, rows)) = self.rows.latest() else { return };
        let key = (of.clone(), view.filter.clone(), self.order);
        let shown = self.shown.get(key, || rows::arrange(rows, &view.filter, self.order));
        widgets::toolbar(ui, "table tools", Theme::of(ui).canvas, |ui| {
            widgets::search_field(ui, &mut view.filter, "Filter: apart, illegal, shift, %t, 12 …", 260.0);
            ui.label(widgets::weak(format!("{} of {}", shown.len(), words::counted(rows.len(), "candidate"))));
        });
        if rows.is_empty() {
            return widgets::placeholder(ui, "No candidates", "No two nests of this function touch the same data.");
        }
        let is_new = std::mem::replace(&mut self.followed, view.selection) != view.selection;
        let is_selected = |entry: &Entry| view.selection == Selection::Fusion(entry.fusion);
        let clicked = Table { columns: &COLUMNS, rows, shown }.ui(ui, Some(&mut self.order), is_selected, is_new);
        clicked.filter(|_| of == subject).into_iter().for_each(|entry| view.select(Selection::Fusion(entry.fusion)));
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let rows = self.rows.latest()?.1;
        let shown = &rows::arrange(rows, &workspace.view.filter, self.order);
        Some(Table { columns: &COLUMNS, rows, shown }.picture(theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Listing candidates", &mut self.rows)]
    }
}
