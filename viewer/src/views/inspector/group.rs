//! One fused loop.

use egui::Ui;
use fusescope_words as words;

use super::{MOST_LISTED, pairs_ui};
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{Selection, ViewState};
use crate::views::graph;

pub fn ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject, member: usize) -> Option<u32> {
    let (report, (_, nests)) = (subject.report(), subject.group(member)?);
    let (main, last) = (subject.main_nest(nests), *nests.last()?);
    ui.heading(format!("{} nests fused: {}", nests.len(), subject.caption(main).name));
    widgets::prose(ui, widgets::weak(&report.nests[main].name));
    if ui.button(if graph::is_folded(subject, &view.flipped, last) { "Unfold" } else { "Fold" }).clicked() {
        view.flip(last);
    }
    kernels_ui(ui, subject, main);
    widgets::section(ui, "NESTS");
    for &nest in nests.iter().take(4 * MOST_LISTED) {
        let caption = subject.caption(nest);
        if widgets::link(ui, format!("Nest {nest}: {} over {}", caption.name, caption.extent)).clicked() {
            view.select(Selection::Nest(nest));
        }
    }
    if let Some(rest @ [_, ..]) = nests.get(4 * MOST_LISTED..) {
        ui.label(widgets::weak(format!("and {}", format::elide(&words::runs(rest), 120))));
    }
    let mut pairs: Vec<_> = nests.iter().flat_map(|&nest| subject.pairs().of_nest(nest)).collect();
    pairs.retain(|pair| pair.fate.is_refused());
    pairs.sort_by_key(|pair| pair.precedence());
    if !pairs.is_empty() {
        widgets::section(ui, "WHAT STAYS APART FROM IT");
        pairs_ui(ui, view, subject, pairs.into_iter());
    }
    None
}

/// The figures of the kernels or loops that run a nest.
pub fn kernels_ui(ui: &mut Ui, subject: &Subject, nest: usize) {
    let Some(kernels) = &subject.report().plan.kernels else { return };
    for kernel in kernels.iter().filter(|it| it.main == Some(nest) || it.nests.contains(&nest)).take(MOST_LISTED / 4) {
        widgets::section(ui, if kernel.shape == "loop" { "ITS LOOP" } else { "ITS KERNEL" });
        let (time, share) = (words::duration(kernel.seconds), words::percent(subject.share(kernel.seconds)));
        ui.label(format!("{time}, {share} of the predicted time; {}-bound.", kernel.bound));
        let work =
            format!("{} operations on {}", words::with_prefix(kernel.operations as f64), words::bytes(kernel.bytes));
        ui.label(widgets::weak(match kernel.shape.as_str() {
            "loop" => format!("{work}."),
            shape => format!(
                "{work}, as {shape}: {} of {} threads.",
                words::counted(kernel.groups, "work-group"),
                kernel.threads
            ),
        }));
    }
    if let Some((repeat, _)) = subject.report().repeat_of(nest) {
        ui.label(widgets::weak(format!("Its layer repeats {} times.", repeat.count)));
    }
}
