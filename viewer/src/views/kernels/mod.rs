//! What the plan becomes: its kernels with their figures, its buffers, and its roofline.

mod roofline;
mod rows;

use std::sync::Arc;

use egui::{CursorIcon, Pos2, Rect, Role, Sense, Ui, WidgetInfo, vec2};
use fusescope_analysis::roofline::Roofline;
use fusescope_analyzer::Target;
use fusescope_words as words;

use super::{View, run};
use crate::paint::drawing::Drawing;
use crate::paint::legend::{self, Key, Sample};
use crate::paint::table::{Column, Order, Row, Table};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Job, Watch, Work};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::runs::Run;
use crate::state::view::{Selection, ViewState};
use crate::state::workspace::Workspace;
use roofline::Plot;
pub use rows::role_name;
use rows::{Entry, Rows};

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Kernels,
    Buffers,
    Roofline,
}

type Asked = (Subject, bool, Vec<Arc<Run>>);

pub struct KernelsView {
    page: Page,
    rows: Job<Asked, Rows>,
    /// Of the kernels and of the buffers.
    orders: [Order; 2],
    shown: Memo<(Asked, Page, Order), Vec<usize>>,
    /// The selection that was last brought on screen.
    followed: Selection,
}

impl Default for KernelsView {
    fn default() -> Self {
        let (rows, shown, followed) = Default::default();
        let orders = [rows::PREDICTED, rows::SIZE].map(|by| Order { by, descending: true });
        Self { page: Page::Kernels, rows, orders, shown, followed }
    }
}

impl View for KernelsView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let runs: Vec<_> = workspace.runs.pair().into_iter().flatten().filter(|run| run.is_of(subject)).collect();
        widgets::toolbar(ui, "kernel tools", Theme::of(ui).canvas, |ui| self.tools_ui(ui, workspace, subject, &runs));
        let asked = (subject.clone(), !workspace.view.shows_repeats, runs);
        self.rows.request(ui.ctx(), asked.clone(), || move |_: &Watch| Ok(Rows::new(&asked.0, asked.1, &asked.2)));
        let plan = &subject.report().plan;
        match self.page {
            Page::Kernels | Page::Roofline if plan.kernels.is_none() => {
                widgets::placeholder(ui, "No figures", "They are unknown until every size has a value: see Sizes.");
            }
            Page::Roofline => roofline_ui(ui, &mut workspace.view, subject),
            _ => self.table_ui(ui, workspace, subject),
        }
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let ((subject, _, runs), rows) = self.rows.latest()?;
        if self.page == Page::Roofline {
            let mut drawing = Drawing::new(Rect::from_min_size(Pos2::ZERO, vec2(900.0, 460.0)), 1.0);
            let plot = Plot::new(Roofline::of(subject.report())?, drawing.visible);
            plot.draw(&mut drawing, &subject.selected(workspace.view.selection), theme);
            return Some(drawing.with_legend(roofline::legend(theme), theme));
        }
        let (columns, rows, order) = table(self.page, rows, self.orders);
        let picture = Table { columns: &columns, rows, shown: &order.arrange(rows, |_| true) }.picture(theme);
        Some(picture.with_legend(notes(self.page, subject, runs), theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Listing kernels", &mut self.rows)]
    }
}

impl KernelsView {
    fn tools_ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, runs: &[Arc<Run>]) {
        let pages = [(Page::Kernels, "Table"), (Page::Buffers, "Buffers"), (Page::Roofline, "Roofline")];
        self.page = widgets::choice(ui, self.page, &pages).unwrap_or(self.page);
        if self.page != Page::Kernels {
            return;
        }
        ui.add_space(8.0);
        ui.checkbox(&mut workspace.view.shows_repeats, "Each layer");
        widgets::right_aligned(ui, |ui| {
            run::button_ui(ui, &mut workspace.runs, subject);
            let options = workspace.draft.options();
            let device = runs.first().and_then(|run| run.machine.clone());
            let device = device.filter(|it| options.target != Target::Gpu || options.machine.as_ref() != Some(it));
            let hint = "Plan and price for the device that ran, so that each kernel here is one that was measured";
            if device.is_some() && ui.button("Price for this device").on_hover_text(hint).clicked() {
                workspace.draft.change_options("machine", |it| (it.target, it.machine) = (Target::Gpu, device));
            }
            if let Some(why) = &workspace.runs.failure {
                widgets::one_line(ui, egui::RichText::new(format::sentence(why)).color(Theme::of(ui).bad));
            }
        });
    }

    fn table_ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let (Some((asked, rows)), view) = (self.rows.latest(), &mut workspace.view) else { return };
        legend::ui(ui, "kernel notes", notes(self.page, &asked.0, &asked.2));
        let (columns, rows, mut order) = table(self.page, rows, self.orders);
        let shown = self.shown.get((asked.clone(), self.page, order), || order.arrange(rows, |_| true));
        let (is_new, selected) = (self.followed != view.selection, view.selection.nests());
        let is_selected = |entry: &Entry| selected.iter().any(|nest| entry.nests.contains(nest));
        let clicked = Table { columns: &columns, rows, shown }.ui(ui, Some(&mut order), is_selected, is_new);
        self.orders[usize::from(self.page == Page::Buffers)] = order;
        if let Some(nest) = clicked.and_then(|entry| entry.main).filter(|_| asked.0 == *subject) {
            view.select(if self.page == Page::Buffers { Selection::Nest(nest) } else { subject.loop_of(nest) });
        }
        self.followed = view.selection;
    }
}

fn table(page: Page, rows: &Rows, [kernels, buffers]: [Order; 2]) -> (Vec<Column<'_>>, &[Row<Entry>], Order) {
    if page == Page::Buffers {
        return (rows::BUFFER_COLUMNS.into(), &rows.buffers, buffers);
    }
    let columns = rows.kernel_columns();
    // The column of a run goes when the text changes.
    let by = if kernels.by < columns.len() { kernels.by } else { rows::PREDICTED };
    (columns, &rows.kernels, Order { by, ..kernels })
}

/// Says whose figures these are, since a prediction and a run may be for different machines.
fn notes(page: Page, subject: &Subject, runs: &[Arc<Run>]) -> Vec<Key> {
    if page == Page::Buffers {
        return vec![Sample::Nothing.key("After fusion: the most of it that the fused program keeps at a time.")];
    }
    let plan = &subject.report().plan;
    let machine = format::elide(plan.machine.as_deref().unwrap_or_default(), 40);
    let predicted = match plan.target {
        Target::Gpu => format!("Predicted for {machine}. A grid is work-groups × threads."),
        _ => format!("Loops, predicted for one core of {machine}. Plan for a GPU to see kernels."),
    };
    let measured =
        runs.iter().map(|run| format!("Run {} is measured on {}.", run.number, format::elide(&run.report.device, 40)));
    let gaps = (!runs.is_empty()).then(|| "– stands where a run had no such kernel.".to_owned());
    [predicted].into_iter().chain(measured).chain(gaps).map(|note| Sample::Nothing.key(note)).collect()
}

fn roofline_ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject) {
    let theme = Theme::of(ui);
    let Some(roofline) = Roofline::of(subject.report()) else {
        return widgets::placeholder(ui, "No roofline", "This function only moves data.");
    };
    legend::ui(ui, "roofline legend", roofline::legend(theme));
    let (room, response) = ui.allocate_exact_size(ui.available_size(), Sense::click());
    let (plot, mut drawing) = (Plot::new(roofline, room), Drawing::new(room, 1.0));
    response.widget_info(|| WidgetInfo {
        current_text_value: Some(plot.summary()),
        ..WidgetInfo::labeled(Role::Image, true, "Roofline plot")
    });
    plot.draw(&mut drawing, &view.selection.nests(), theme);
    drawing.paint(&ui.painter_at(room), Default::default());
    let Some(point) = response.hover_pos().and_then(|at| plot.point_at(at)) else { return };
    let kernel = point.kernel;
    let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui_at_pointer(|ui| {
        ui.label(widgets::strong(format!("{}{}", kernel.name, format::times(point.count))));
        ui.label(format!("{}, {} of the time", words::duration(point.seconds), words::percent(point.share)));
        let operations = words::with_prefix(kernel.operations as f64);
        ui.label(widgets::weak(format!("Each does {operations} operations on {}.", words::bytes(kernel.bytes))));
    });
    kernel.main.filter(|_| response.clicked()).into_iter().for_each(|nest| view.select(subject.loop_of(nest)));
}
