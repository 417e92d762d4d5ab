//! The fused MLIR, or the kernels.

use egui::Ui;
use fusescope_analyzer::Target;
use fusescope_codegen::Backend;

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
    pub pane: CodePane,
    /// What was last brought on screen.
    followed: Option<(Subject, Output, Vec<usize>)>,
}

impl GeneratedPane {
    pub fn ui(&mut self, ui: &mut Ui, view: &mut ViewState, subject: &Subject) {
        let theme = Theme::of(ui);
        let suiting = Output::suiting(&subject.analysis().options);
        widgets::toolbar(ui, "output tools", theme.panel, |ui| self.tools_ui(ui, view, suiting));
        let output = view.output.unwrap_or(suiting);
        self.listing.request(ui.ctx(), (subject.clone(), output), || {
            let subject = subject.clone();
            move |_: &Watch| match output {
                Output::Mlir => Listing::mlir(&subject),
                Output::Kernels(backend) => Listing::kernels(&subject, backend),
            }
        });
        if let Status::Failed(why) = self.listing.status() {
            let title = if output == Output::Mlir { "No fused MLIR" } else { "No kernels" };
            return widgets::placeholder(ui, title, &format::sentence(&why));
        }
        let Some(((of, shown), listing)) = self.listing.latest() else { return };
        let is_current = of == subject;
        if *shown != Output::Mlir && of.report().plan.target != Target::Gpu {
            let note = "These kernels follow the plan for a GPU, and not the one on screen.";
            widgets::toolbar(ui, "other plan", theme.wash(theme.caution, 0.14), |ui| _ = widgets::one_line(ui, note));
        }
        let selected: Vec<usize> = view.selection.nests().into_iter().map(|nest| subject.outermost(nest)).collect();
        let band = |(position, part): (usize, &super::listing::Part)| {
            let hue = view.selection.nests().into_iter().zip(&selected).rev().find(|(_, top)| part.nests.contains(top));
            let hue = hue.and_then(|(nest, _)| theme.selected(view.selection, nest));
            let holds_all = selected.len() > 1 && selected.iter().all(|nest| part.nests.contains(nest));
            let colour = if holds_all { theme.good } else { hue.unwrap_or(theme.band(position)) };
            Band { lines: part.lines.clone(), colour, selected: hue.is_some() && is_current }
        };
        let decorations =
            Decorations { bands: listing.parts.iter().enumerate().map(band).collect(), ..Decorations::default() };
        let wanted = Some((of.clone(), *shown, selected.clone()));
        if is_current && self.followed != wanted {
            let before = std::mem::replace(&mut self.followed, wanted);
            let is_other = before.is_none_or(|(old, output, _)| old.function != of.function || output != *shown);
            let top = is_other.then(|| listing.first_line..listing.text.line_count());
            let lines = decorations.bands.iter().rfind(|band| band.selected).map(|band| band.lines.clone());
            lines.or(top).into_iter().for_each(|lines| self.pane.reveal(lines));
        }
        let language = match shown {
            Output::Mlir => Language::Mlir,
            Output::Kernels(Backend::Triton) => Language::Python,
            Output::Kernels(_) => Language::Kernel,
        };
        let clicked = self.pane.ui(ui, "Generated code", Content::Fixed(&listing.text), language, &decorations);
        let part = clicked.and_then(|line| listing.parts.iter().find(|part| part.lines.contains(&line)));
        let part = part.filter(|part| is_current && !selected.iter().any(|nest| part.nests.contains(nest)));
        if let Some(&nest) = part.and_then(|part| part.nests.last()) {
            view.select(Selection::Nest(nest));
            self.followed = Some((of.clone(), *shown, vec![nest]));
        }
    }

    fn tools_ui(&mut self, ui: &mut Ui, view: &mut ViewState, suiting: Output) {
        ui.spacing_mut().button_padding.x = 6.0;
        ui.spacing_mut().item_spacing.x = 4.0;
        view.output = widgets::choice(ui, view.output.unwrap_or(suiting), &OUTPUTS).or(view.output);
        let Some(listing) = self.listing.current() else { return };
        widgets::right_aligned(ui, |ui| {
            if ui.button("Copy").on_hover_text("Copy all of this code").clicked() {
                ui.ctx().copy_text(listing.text.as_str().to_owned());
            }
            self.pane.find_button_ui(ui, "Find in the generated code");
            widgets::one_line(ui, widgets::weak(&listing.summary).small());
        });
    }
}
