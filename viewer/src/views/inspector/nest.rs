//! One nest.

use egui::{RichText, Ui};
use fusescope_words as words;

use super::{group, line_ui, pairs_ui};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::ViewState;

pub fn ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject, id: usize, omissions: &[String]) -> Option<u32> {
    let (nest, theme) = (&subject.report().nests[id], Theme::of(ui));
    ui.heading(format!("Nest {id}: {}", subject.caption(id).name));
    let clicked = line_ui(ui, nest.line, &nest.op, theme.weak);
    widgets::prose(ui, &nest.name);
    let label = nest.label.iter().filter(|label| !nest.name.contains(*label));
    label.for_each(|label| _ = widgets::prose(ui, widgets::weak(label)));
    let others: Vec<usize> = subject.group(id).iter().flat_map(|it| it.1).copied().filter(|&it| it != id).collect();
    ui.label(match others[..] {
        _ if subject.report().plan.removed.contains(&id) => {
            "The plan drops it: nothing reads what it writes.".to_owned()
        }
        [] => "The plan gives it a loop of its own.".to_owned(),
        [other] => format!("The plan fuses it with nest {other}."),
        _ => format!("The plan fuses it with nests {}.", format::elide(&words::runs(&others), 120)),
    });
    group::kernels_ui(ui, subject, id);
    widgets::section(ui, "LOOPS");
    for it in &nest.loops {
        ui.horizontal(|ui| {
            widgets::right_aligned(ui, |ui| {
                ui.label(RichText::new(it.kind.to_string()).small().color(theme.loop_kind(it.kind)));
                let step = if it.step == 1 { String::new() } else { format!(" step {}", it.step) };
                let text = RichText::new(format!("{} in {} .. {}{step}", it.variable, it.lower, it.upper)).monospace();
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| widgets::one_line(ui, text));
            });
        });
    }
    for (title, buffers) in [("READS", &nest.reads), ("WRITES", &nest.writes)] {
        if !buffers.is_empty() {
            widgets::section(ui, title);
            widgets::prose(ui, RichText::new(words::joined(buffers)).monospace());
        }
    }
    omissions.iter().for_each(|omission| _ = widgets::prose(ui, widgets::weak(omission)));
    let mut pairs: Vec<_> = subject.pairs().of_nest(id).collect();
    pairs.sort_by_key(|pair| pair.precedence());
    if !pairs.is_empty() {
        widgets::section(ui, "PAIRS");
        pairs_ui(ui, view, subject, pairs.into_iter());
    }
    clicked
}
