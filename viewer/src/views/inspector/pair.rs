//! One candidate, in the words of `explain`, with the controls that decide about it.

use egui::{RichText, Ui};
use fusescope_analyzer::Choice;
use fusescope_analyzer::explain::{Explanation, Note};
use fusescope_analyzer::report::{Candidate, Verdict};

use super::line_ui;
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{Fusion, Selection, Tab};
use crate::state::workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
enum Decided {
    Planner,
    Pin,
    Forbid,
}

pub fn ui(
    ui: &mut Ui,
    workspace: &mut Workspace,
    subject: &Subject,
    fusion: Fusion,
    explanation: &Explanation,
) -> Option<u32> {
    let (candidate, section, theme) = (subject.candidate(fusion)?, explanation.sections.first()?, Theme::of(ui));
    title_ui(ui, workspace, subject, fusion);
    explanation.plan.iter().for_each(|note| _ = widgets::prose(ui, format::unbroken(&note.text)));
    decision_ui(ui, workspace, subject, fusion);
    ui.separator();
    depths_ui(ui, workspace, subject, fusion);
    let lead = if candidate.repair.is_some() { "the simplest repair: " } else { "" };
    widgets::prose(ui, widgets::strong(format::sentence(&format!("{lead}{}", section.headline))));
    actions_ui(ui, workspace, subject, fusion, candidate);
    let mut clicked = None;
    if candidate.verdict != Verdict::Legal {
        widgets::section(ui, if candidate.witness.is_some() { "WITNESS" } else { "WHERE" });
        section.marks.iter().for_each(|mark| clicked = line_ui(ui, mark.line, &mark.label, theme.caution).or(clicked));
    }
    for Note { topic, text, .. } in &section.notes {
        widgets::section(ui, &topic.to_uppercase());
        widgets::prose(ui, format::unbroken(text));
    }
    clicked
}

fn title_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion) {
    let theme = Theme::of(ui);
    ui.horizontal_wrapped(|ui| {
        for (nest, hue) in fusion.nests().into_iter().zip([theme.source, theme.destination]) {
            let name = egui::Button::new(RichText::new(format!("Nest {nest}")).heading().color(hue)).frame(false);
            if ui.add(name).clicked() {
                workspace.view.select(Selection::Nest(nest));
            }
            if nest == fusion.source {
                ui.heading("→");
            }
        }
        if let Some(pair) = subject.pairs().find(fusion.source, fusion.destination) {
            widgets::badge(ui, theme.fate(pair.fate));
        }
    });
    for (nest, hue) in fusion.nests().into_iter().zip([theme.source, theme.destination]) {
        widgets::one_line(ui, RichText::new(&subject.report().nests[nest].name).small().color(hue));
    }
}

fn decision_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion) {
    let decided = match workspace.choice(subject, fusion) {
        None => Decided::Planner,
        Some(Choice::Forbid) => Decided::Forbid,
        Some(_) => Decided::Pin,
    };
    let choices = [(Decided::Planner, "Planner decides"), (Decided::Pin, "Pin"), (Decided::Forbid, "Forbid")];
    match ui.horizontal(|ui| widgets::choice(ui, decided, &choices)).inner {
        Some(Decided::Planner) => workspace.decide(subject, &[fusion], None),
        Some(Decided::Pin) => workspace.pin(subject, fusion),
        Some(Decided::Forbid) => workspace.decide(subject, &[fusion], Some(Choice::Forbid)),
        None => {}
    }
    layers_ui(ui, workspace, subject, fusion);
    let mut decisions = subject.report().decisions.iter();
    let ours = decisions.find(|it| [it.source, it.destination] == fusion.nests().map(Some));
    if let Some(reason) = ours.and_then(|it| it.reason.as_ref()) {
        widgets::prose(ui, RichText::new(format!("Not followed: {reason}.")).color(Theme::of(ui).caution));
    }
}

/// Offers to decide the same for the pair's counterparts in repeated layers.
fn layers_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion) {
    let (alike, choice) = (subject.pairs().like(fusion), workspace.choice(subject, fusion));
    if alike.len() < 2 {
        return;
    }
    if alike.iter().all(|&other| workspace.choice(subject, other) == choice) {
        ui.label(widgets::weak(format!("The pair repeats in {} layers.", alike.len())));
    } else if ui.button(format!("Do the same in all {} layers", alike.len())).clicked() {
        workspace.decide(subject, &alike, choice);
    }
}

fn depths_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion) {
    let theme = Theme::of(ui);
    ui.horizontal_wrapped(|ui| {
        ui.label(widgets::weak("At depth")).on_hover_text("How many loops the two nests would share");
        ui.spacing_mut().item_spacing.x = 3.0;
        for Candidate { depth, verdict, .. } in subject.report().candidates_of(fusion.source, fusion.destination) {
            let text = RichText::new(depth.to_string()).color(theme.verdict(*verdict).1);
            let button = ui.add(egui::Button::selectable(*depth == fusion.depth, text).frame_when_inactive(true));
            if button.accessible_name(format!("Depth {depth}")).on_hover_text(verdict.to_string()).clicked() {
                workspace.set_depth(subject, Fusion { depth: *depth, ..fusion });
            }
        }
        ui.add_space(4.0);
        subject.candidate(fusion).into_iter().for_each(|it| _ = widgets::badge(ui, theme.candidate(it)));
    });
}

fn actions_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion, candidate: &Candidate) {
    if candidate.witness.is_none() && candidate.repair.is_none() {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        if candidate.witness.is_some() && ui.button("Show witness").clicked() {
            (workspace.view.tab, workspace.view.repaired) = (Tab::Iterations, Some(false));
        }
        let is_made = crate::views::is_fused(candidate);
        let hint = "Pins the fusion at this depth, and shows the repaired order";
        let shown = match candidate.repair {
            None => return,
            Some(_) if is_made => ui.button("Show repair"),
            Some(_) => widgets::primary(ui, "Apply repair").on_hover_text(hint),
        };
        if shown.clicked() {
            (workspace.view.tab, workspace.view.repaired) = (Tab::Iterations, Some(true));
            if !is_made {
                workspace.pin(subject, fusion);
            }
        }
    });
}
