//! The plan in brief: what it gains, and what it leaves apart.

use egui::{Color32, Rect, RichText, Sense, Ui, vec2};
use fusescope_analyzer::report::{self, Severity};
use fusescope_analyzer::{Choice, Target};
use fusescope_words as words;

use super::{MOST_LISTED, line_ui, pairs_ui};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::workspace::Workspace;

pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) -> Option<u32> {
    let (report, pairs) = (subject.report(), subject.pairs());
    summary_ui(ui, report);
    decisions_ui(ui, workspace, subject);
    if pairs.refused().len() > 0 {
        widgets::section(ui, "NOT FUSED, COSTLIEST FIRST");
        pairs_ui(ui, &mut workspace.view, subject, pairs.refused());
    }
    let mut fused: Vec<_> = pairs.all.iter().filter(|pair| pair.fate == Fate::Fused).collect();
    fused.sort_by_key(|pair| pair.precedence());
    if !fused.is_empty() {
        widgets::section(ui, "FUSED");
        pairs_ui(ui, &mut workspace.view, subject, fused.into_iter());
    }
    notes_ui(ui, subject)
}

fn summary_ui(ui: &mut Ui, report: &report::Function) {
    let (plan, theme) = (&report.plan, Theme::of(ui));
    let outer = report.nests.iter().filter(|nest| nest.parent.is_none()).count();
    let change = |nests: usize, noun: &str, loops: usize| match nests == loops {
        true => format!("{}, none fused", words::counted(nests, noun)),
        false => format!("{} → {}", words::counted(nests, noun), words::counted(loops, "loop")),
    };
    let inner = report.nests.len() - outer;
    if outer != plan.groups.len() || inner == plan.inner.len() {
        ui.heading(change(outer, "nest", plan.groups.len()));
    }
    if inner != plan.inner.len() {
        ui.heading(change(inner, "inner nest", plan.inner.len()));
    }
    let target = if plan.target == Target::Gpu { "a GPU" } else { "a CPU" };
    ui.label(widgets::weak(format!("The plan for @{} on {target}", format::elide(&report.name, 60))));
    let times = plan.seconds_before.zip(plan.seconds_after).zip(plan.seconds_floor);
    let (Some(((before, after), floor)), Some(machine)) = (times, &plan.machine) else {
        widgets::section(ui, "PREDICTED TIME");
        ui.label(widgets::weak("Unknown until every size has a value: see Sizes, above."));
        return;
    };
    widgets::section(ui, &format!("PREDICTED TIME ON {}", format::elide(machine, 24).to_uppercase()));
    let hue = if after > before { theme.caution } else { theme.good };
    bars_ui(
        ui,
        &[("before", before, theme.faint), ("after", after, hue), ("floor", floor, theme.weak)],
        words::duration,
    );
    if let Some((before, after)) = plan.bytes_before.zip(plan.bytes_after) {
        widgets::section(ui, "MODELLED MEMORY TRAFFIC");
        let bars = [("before", before as f64, theme.faint), ("after", after as f64, hue)];
        bars_ui(ui, &bars, |bytes| words::bytes(bytes as u64));
    }
}

fn bars_ui(ui: &mut Ui, bars: &[(&str, f64, Color32)], text: impl Fn(f64) -> String) {
    let most = bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max);
    for &(name, figure, hue) in bars {
        ui.horizontal(|ui| {
            let width = ui.label(widgets::weak(name)).rect.width();
            ui.add_space((42.0 - width).max(0.0));
            let size = vec2((ui.available_width() - 76.0).max(8.0), 10.0);
            let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
            let filled = size * vec2((figure / most) as f32, 1.0);
            ui.painter().rect_filled(Rect::from_min_size(rect.min, filled), 3.0, hue);
            ui.label(text(figure));
        });
    }
}

fn decisions_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    let (decisions, theme) = (&subject.report().decisions, Theme::of(ui));
    if !decisions.is_empty() {
        widgets::section(ui, "YOUR DECISIONS");
    }
    for decision in decisions {
        let asked = &subject.analysis().options.decisions[decision.index];
        let verb = if asked.choice == Choice::Forbid { "Forbid" } else { "Pin" };
        let name = match decision.source.zip(decision.destination) {
            Some((source, destination)) => format!("{verb} {source} → {destination}"),
            None => format!("{verb} of a nest that is gone"),
        };
        ui.horizontal(|ui| {
            ui.label(&name);
            widgets::right_aligned(ui, |ui| {
                if ui.small_button("Remove").accessible_name(format!("Remove: {name}")).clicked() {
                    workspace
                        .draft
                        .change_options("remove decision", |options| options.decisions.retain(|it| it != asked));
                }
            });
        });
        if let Some(reason) = &decision.reason {
            ui.label(RichText::new(format!("Not followed: {reason}.")).small().color(theme.caution));
        }
    }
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
