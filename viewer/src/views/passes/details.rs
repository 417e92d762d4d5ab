//! The side panel beside the passes: all about one of them.

use egui::{RichText, Ui};
use fusescope_analysis::pipeline::{Pipeline, Step};
use fusescope_words as words;

use super::rows;
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::Tab;
use crate::state::workspace::Workspace;
use crate::views::inspector::line_ui;

/// Returns a line of the source that the user wants to see.
pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, pipeline: &Pipeline, step: &Step) -> Option<u32> {
    let (theme, own) = (Theme::of(ui), usize::from(workspace.before.is_some()));
    ui.add(egui::Label::new(RichText::new(words::printable(step.name())).heading()).wrap());
    ui.label(widgets::weak(format!("@{}, as the compiler left it", format::elide(&step.function, 60))));
    let mut clicked = None;
    if step.pass.is_some() {
        widgets::section(ui, "VERIFY");
        widgets::prose(ui, widgets::strong(format::sentence(&step.judgement())).color(rows::result(step, theme).1));
    }
    if step.pass.is_some() && step.verdict.is_none() && workspace.before.is_none() {
        ui.label(widgets::weak("Choose the compiler's input, above, to judge it."));
    }
    for note in step.verdict.iter().flat_map(|verdict| &verdict.notes) {
        widgets::prose(ui, widgets::weak(format::sentence(note)));
    }
    if let Some(witness) = step.verdict.as_ref().and_then(|verdict| verdict.witness.as_deref()) {
        widgets::section(ui, "WITNESS");
        for mark in witness.marks.iter().filter(|mark| !mark.label.is_empty()) {
            match workspace.before.as_ref().filter(|_| mark.file != own) {
                Some(before) => _ = widgets::prose(ui, format!("{}, line {}: {}", before.name, mark.line, mark.label)),
                None => clicked = line_ui(ui, mark.line, &mark.label, theme.caution).or(clicked),
            }
        }
        widgets::prose(ui, widgets::weak(format::sentence(&format!("the data: {}", witness.data))).small());
    }
    widgets::section(ui, "WHAT THE PASS DID");
    effect_ui(ui, step.previous.map(|at| &pipeline.steps[at]), step);
    widgets::section(ui, "WHAT IT LEFT UNFUSED");
    widgets::prose(
        ui,
        step.missed().map_or("Nothing that fusescope would fuse.".to_owned(), |it| it.replace("->", "→") + "."),
    );
    let functions = &subject.analysis().functions;
    let function = functions.iter().position(|it| (&it.report.name, it.report.chunk) == (&step.function, step.chunk));
    if let Some(function) = function.filter(|_| step.file == own)
        && ui.button("Show fusescope's plan for it").clicked()
    {
        workspace.view.show_function(function);
        workspace.view.tab = Tab::Graph;
    }
    clicked
}

fn effect_ui(ui: &mut Ui, previous: Option<&Step>, step: &Step) {
    let both = |figure: &dyn Fn(&Step) -> String| match previous.map(figure).filter(|it| *it != figure(step)) {
        Some(before) => format!("{before} → {}", figure(step)),
        None => figure(step),
    };
    step.fused.iter().for_each(|fused| _ = widgets::prose(ui, format!("It {fused}.")));
    ui.label(format!("Nests, from the outermost inwards: {}", both(&|it| it.state.nests())));
    let machine = step.state.machine.as_ref().map(|it| format!(" on {}", format::elide(it, 24))).unwrap_or_default();
    ui.label(format!(
        "Modelled time{machine}: {}",
        both(&|it| it.state.seconds.map_or("unknown".into(), words::duration))
    ));
}
