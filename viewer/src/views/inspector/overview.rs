//! The plan in brief: what it gains, and what it leaves apart.

use egui::Ui;
use fusescope_analyzer::Target;
use fusescope_analyzer::report::Severity;

use super::{MOST_LISTED, answer, decisions, line_ui, pairs_ui};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::workspace::Workspace;

pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) -> Option<u32> {
    let (report, pairs) = (subject.report(), subject.pairs());
    let target = if report.plan.target == Target::Gpu { "a GPU" } else { "a CPU" };
    let whose = if subject.model.passes.is_empty() { "The" } else { "Not the compiler's, but fusescope's" };
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        ui.heading(report.headline());
        ui.label(widgets::weak(format!(
            "{whose} plan for {} on {target}",
            subject.model.function_name(subject.function)
        )));
    });
    decisions::ui(ui, workspace, subject);
    ui.scope(|ui| answer::ui(ui, &mut workspace.view, subject));
    if pairs.refused().len() > 0 {
        widgets::section(ui, "NOT FUSED, COSTLIEST FIRST");
        pairs_ui(ui, &mut workspace.view, subject, pairs.refused());
    }
    let mut fused: Vec<_> = pairs.all.iter().filter(|pair| pair.fate == Fate::Fused && !pair.is_repeat).collect();
    fused.sort_by_key(|pair| pair.precedence());
    if !fused.is_empty() {
        widgets::section(ui, "FUSED");
        pairs_ui(ui, &mut workspace.view, subject, fused.into_iter());
    }
    notes_ui(ui, subject)
}

fn notes_ui(ui: &mut Ui, subject: &Subject) -> Option<u32> {
    let (report, theme, mut clicked) = (subject.report(), Theme::of(ui), None);
    let problems = subject.analysis().diagnostics.iter().filter(|it| it.severity != Severity::Note);
    let problems = problems.map(|it| (it.line, it.message.clone(), theme.severity(it.severity).1));
    let opaque = report.opaque.iter().map(|it| (it.line, format!("{}: {}", it.op, it.reason), theme.weak));
    let assumed = report.assumptions.iter().map(|it| (0, format::sentence(it), theme.weak));
    let lists: [(_, &mut dyn Iterator<Item = _>); 3] =
        [("PROBLEMS", &mut { problems }), ("NOT MODELLED", &mut { opaque }), ("ASSUMED", &mut { assumed })];
    for (title, entries) in lists {
        for (position, (line, text, hue)) in entries.take(MOST_LISTED + 1).enumerate() {
            match position {
                0 => widgets::section(ui, title),
                MOST_LISTED => {
                    ui.label(widgets::weak("The source pane marks the rest."));
                    break;
                }
                _ => {}
            }
            clicked = line_ui(ui, line, &text, hue).or(clicked);
        }
    }
    clicked
}
