//! The fused MLIR, or the kernels.

use egui::Ui;
use fusescope_analyzer::Target;

use super::listing::Listing;
use crate::code::{Band, CodePane, Content, Decorations, Language};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Job, Status, Watch, Work};
use crate::state::model::Subject;
use crate::state::view::{OUTPUTS, Output, Selection, ViewState};

#[derive(Default)]
pub struct GeneratedPane {
    pub listing: Job<(Subject, Output), Listing>,
    pane: CodePane,
    /// What was last brought on screen.
    followed: Option<(Subject, Output, Vec<usize>)>,
}

impl GeneratedPane {
    pub fn ui(&mut self, ui: &mut Ui, view: &mut ViewState, subject: &Subject) {
        let theme = Theme::of(ui);
        widgets::toolbar(ui, "output tools", theme.panel, |ui| self.tools_ui(ui, view, subject));
        let output = view.output;
        self.listing.request(ui.ctx(), (subject.clone(), output), || {
            let subject = subject.clone();
            move |_: &Watch| {
                output.backend().map_or_else(|| Listing::mlir(&subject), |it| Listing::kernels(&subject, it))
            }
        });
        if let Status::Failed(why) = self.listing.status() {
            let title = if output == Output::Mlir { "No fused MLIR" } else { "No kernels" };
            return widgets::placeholder(ui, title, &format::sentence(&why));
        }
        let Some(((of, shown), listing)) = self.listing.latest() else { return };
        let is_current = of == subject;
        let selected: Vec<usize> = view.selection.nests().into_iter().map(|nest| subject.outermost(nest)).collect();
        let band = |(position, part): (usize, &super::listing::Part)| {
            let hue = view.selection.nests().into_iter().zip(&selected).rev().find(|(_, top)| part.nests.contains(top));
            let hue = hue.and_then(|(nest, _)| theme.selected(view.selection, nest));
            let holds_all = selected.len() > 1 && selected.iter().all(|nest| part.nests.contains(nest));
            let colour = if holds_all { theme.good } else { hue.unwrap_or(theme.band(position)) };
            Band { lines: part.lines.clone(), colour, selected: hue.is_some() && is_current }
        };
        let decorations =
            Decorations { bands: listing.parts.iter().enumerate().map(band).collect(), remarks: Vec::new() };
        let wanted = Some((of.clone(), *shown, selected.clone()));
        if is_current && self.followed != wanted {
            let before = std::mem::replace(&mut self.followed, wanted);
            let is_other = before.is_none_or(|(old, output, _)| old.function != of.function || output != *shown);
            let top = is_other.then(|| listing.first_line..listing.text.line_count());
            let lines = decorations.bands.iter().rfind(|band| band.selected).map(|band| band.lines.clone());
            lines.or(top).into_iter().for_each(|lines| self.pane.reveal(lines));
        }
        let language = if *shown == Output::Mlir { Language::Mlir } else { Language::Kernel };
        let clicked = self.pane.ui(ui, "Generated code", Content::Fixed(&listing.text), language, &decorations);
        let part = clicked.and_then(|line| listing.parts.iter().find(|part| part.lines.contains(&line)));
        let part = part.filter(|part| is_current && !selected.iter().any(|nest| part.nests.contains(nest)));
        if let Some(&nest) = part.and_then(|part| part.nests.last()) {
            view.select(Selection::Nest(nest));
            self.followed = Some((of.clone(), *shown, vec![nest]));
        }
    }

    fn tools_ui(&mut self, ui: &mut Ui, view: &mut ViewState, subject: &Subject) {
        view.output = widgets::choice(ui, view.output, &OUTPUTS).unwrap_or(view.output);
        let Some(listing) = self.listing.current() else { return };
        widgets::right_aligned(ui, |ui| {
            if ui.button("Copy").on_hover_text("Copy all of this code").clicked() {
                ui.ctx().copy_text(listing.text.as_str().to_owned());
            }
            let is_other_plan = view.output != Output::Mlir && subject.report().plan.target != Target::Gpu;
            let summary = format!("{}{}", listing.summary, if is_other_plan { ", GPU plan" } else { "" });
            let summary = widgets::one_line(ui, widgets::weak(summary).small());
            if is_other_plan {
                summary
                    .on_hover_text("Kernels always follow the plan for a GPU, which may differ from the one on screen");
            }
        });
    }
}
