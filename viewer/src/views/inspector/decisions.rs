//! The user's pins and forbids, and what became of them.

use egui::{RichText, Ui};
use fusescope_analysis::layers::likeness_in_layers;
use fusescope_analysis::successors;
use fusescope_analyzer::report::{Decision, DecisionStatus};

use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::workspace::Workspace;

/// Decisions that are alike but for their layer are listed as one.
pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    let report = subject.report();
    let kind = |it: &Decision| Some((likeness_in_layers(report, [it.source?, it.destination?])?, it.pinned, it.status));
    let mut alike: Vec<Vec<&Decision>> = Vec::new();
    for decision in &report.decisions {
        match alike.iter_mut().find(|all| kind(decision).is_some() && kind(all[0]) == kind(decision)) {
            Some(all) => all.push(decision),
            None => alike.push(vec![decision]),
        }
    }
    if !alike.is_empty() {
        widgets::section(ui, "YOUR DECISIONS");
    }
    alike.iter().for_each(|decisions| entry_ui(ui, workspace, subject, decisions));
}

fn entry_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, decisions: &[&Decision]) {
    let (first, options) = (decisions[0], &subject.analysis().options);
    let verb = if first.pinned { "Pin" } else { "Forbid" };
    let name = match first.source.zip(first.destination) {
        Some((source, destination)) => format!("{verb} {source} → {destination}{}", format::times(decisions.len())),
        None => format!("{verb} that no longer applies"),
    };
    let is_other =
        |it: &fusescope_analyzer::Decision| decisions.iter().all(|ours| options.decisions[ours.index] != *it);
    ui.horizontal(|ui| {
        ui.label(&name);
        widgets::right_aligned(ui, |ui| {
            if ui.small_button("Remove").accessible_name(format!("Remove: {name}")).clicked() {
                workspace.draft.change_options("remove decision", |options| options.decisions.retain(is_other));
            }
        });
    });
    if let Some(reason) = &first.reason {
        ui.label(RichText::new(format!("Not followed: {reason}.")).small().color(Theme::of(ui).caution));
    }
    let pair = (first.status == DecisionStatus::Stale).then(|| successors(options, subject.report(), first));
    let Some([source, destination]) = pair.flatten() else { return };
    let lines = [source, destination].map(|nest| subject.report().nests[nest].line);
    if ui.button(format!("{verb} {source} → {destination} again (lines {} and {})", lines[0], lines[1])).clicked() {
        let choice = options.decisions[first.index].choice;
        workspace.draft.change_options(&format!("{} {source} → {destination}", verb.to_lowercase()), |options| {
            options.decisions.retain(is_other);
            options.decide(subject.report(), source, destination, Some(choice));
        });
    }
}
