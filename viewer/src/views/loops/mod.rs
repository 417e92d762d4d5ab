//! Loops as nested boxes: as written, with a slice in place, and as planned.

mod blocks;
mod columns;
mod pseudocode;
mod sheet;

use egui::{Pos2, Rect, Ui};
use fusescope_analyzer::report::LoopKind;

use super::{View, depth};
use crate::paint::drawing::Drawing;
use crate::paint::legend::Sample;
use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::job::{Job, Watch, Work};
use crate::state::model::Subject;
use crate::state::view::Selection;
use crate::state::workspace::Workspace;
use sheet::Sheet;

const WIDTH_STEP: f32 = 16.0;

#[derive(Default)]
pub struct LoopsView {
    sheet: Job<(Subject, Selection, bool, f32), Sheet>,
    /// Whether a pair's last column shows the plan, in place of the slice.
    planned: bool,
}

impl View for LoopsView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let theme = Theme::of(ui);
        widgets::toolbar(ui, "loop tools", theme.canvas, |ui| self.tools_ui(ui, workspace, subject));
        let (selection, planned) = (workspace.view.selection, self.planned);
        let width = ((ui.available_width() - 8.0) / WIDTH_STEP).floor() * WIDTH_STEP;
        self.sheet.request(ui.ctx(), (subject.clone(), selection, planned, width), || {
            let subject = subject.clone();
            move |_: &Watch| Ok(Sheet::new(columns::columns(&subject, selection, planned), width))
        });
        let Some(((shown, ..), sheet)) = self.sheet.latest() else { return };
        widgets::picture(ui, "Loop nests", sheet.size, |drawing, pointer, response| {
            sheet.draw(drawing, theme);
            let Some(nest) = pointer.and_then(|at| sheet.nest_at(at)).filter(|_| shown == subject) else { return };
            if response.clone().on_hover_text_at_pointer(format!("From nest {nest}. Click to select it.")).clicked() {
                workspace.view.select(Selection::Nest(nest));
            }
        });
    }

    fn picture(&self, _: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let sheet = self.sheet.latest()?.1;
        let mut drawing = Drawing::new(Rect::from_min_size(Pos2::ZERO, sheet.size), 1.0);
        sheet.draw(&mut drawing, theme);
        let kinds = [LoopKind::Parallel, LoopKind::Reduction, LoopKind::Sequential];
        let kinds = kinds.map(|kind| Sample::Square(theme.loop_kind(kind)).key(format!("{kind} loop")));
        let note = Sample::Nothing.key("Bounds leave out their upper end. d0, d1, … are the shared loops.");
        Some(drawing.with_legend(kinds.into_iter().chain([note]).collect(), theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Laying out the loops", &mut self.sheet)]
    }
}

impl LoopsView {
    fn tools_ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let Some(fusion) = workspace.view.selection.fusion() else {
            widgets::one_line(
                ui,
                widgets::weak("Select a pair of nests to see its slice. Bounds leave out their upper end."),
            );
            return;
        };
        depth::slider_ui(ui, workspace, subject, fusion);
        widgets::right_aligned(ui, |ui| {
            let choices = [(false, "Slice in place"), (true, "As planned")];
            self.planned = widgets::choice(ui, self.planned, &choices).unwrap_or(self.planned);
        });
    }
}
