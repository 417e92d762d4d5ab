//! The bar along the bottom: work in progress, and what came of the last command.

use std::time::Duration;

use egui::{Frame, Margin, Panel, ProgressBar, RichText, Ui};

use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::job::{Status, Work};
use crate::state::view::Tab;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

pub fn hint(tab: Tab) -> &'static str {
    match tab {
        Tab::Graph => "Click a nest, or an edge to see why it does or does not fuse. Drag to pan, and scroll to zoom.",
        Tab::Loops => "A slice is the part of the earlier nest that one iteration of the later nest needs.",
        Tab::Iterations => "Hover over a point to see what it needs and touches. Drag to see other iterations.",
        Tab::Candidates => {
            "A candidate is a pair of nests at one depth. Click a row to explain it, or a heading to sort."
        }
        Tab::Run => "Kernels follow the plan for a GPU, with your pins and forbids. Every run is kept.",
        Tab::Kernels => "Click a row or a circle to select it, or a heading to sort. Pick a machine at the top.",
        Tab::Passes => "Each row is a function as one pass left it, with no fusion of ours. Click one for its diff.",
    }
}

/// `hint` shows while there is nothing else to say.
pub fn ui<'a>(
    ui: &mut Ui,
    work: impl Iterator<Item = (&'static str, &'a mut dyn Work)>,
    notice: &mut Option<Notice>,
    hint: &str,
) {
    let theme = Theme::of(ui);
    let fill = if notice.as_ref().is_some_and(|it| it.is_error) { theme.wash(theme.bad, 0.16) } else { theme.panel };
    let frame = Frame::new().fill(fill).inner_margin(Margin::symmetric(10, 2));
    Panel::bottom("status").frame(frame).resizable(false).show(ui, |ui| {
        ui.horizontal(|ui| {
            work.for_each(|(name, work)| work_ui(ui, name, work));
            let Some(Notice { text, is_error }) = notice else {
                if ui.min_rect().width() < 1.0 {
                    widgets::one_line(ui, widgets::weak(hint).small());
                }
                return;
            };
            let text = RichText::new(text.as_str()).small().color(if *is_error { theme.text } else { theme.weak });
            let is_clicked = ui.input(|input| input.pointer.any_pressed());
            let is_dismissed = if !*is_error { is_clicked } else { ui.small_button("Dismiss").clicked() };
            widgets::one_line(ui, text);
            notice.take_if(|_| is_dismissed);
        });
    });
}

fn work_ui(ui: &mut Ui, name: &str, work: &mut dyn Work) {
    match work.status() {
        Status::Busy(done) => {
            ui.label(RichText::new(format!("{name}…")).small());
            let bar = |done| ProgressBar::new(done).desired_width(120.0).desired_height(6.0).fill(Theme::of(ui).accent);
            done.map(bar).into_iter().for_each(|bar| _ = ui.add(bar).accessible_name(name));
            if ui.small_button("Cancel").clicked() {
                work.cancel();
            }
            ui.ctx().request_repaint_after(PROGRESS_INTERVAL);
        }
        Status::Cancelled => {
            ui.label(widgets::weak(format!("{name}: cancelled")).small());
            if ui.small_button("Start again").clicked() {
                work.reset();
            }
        }
        Status::Idle | Status::Failed(_) => {}
    }
}
