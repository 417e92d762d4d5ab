//! The slider that picks how many loops a pair shares.

use egui::{Slider, Ui};

use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::model::Subject;
use crate::state::view::Fusion;
use crate::state::workspace::Workspace;

pub fn slider_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject, fusion: Fusion) {
    let depths = subject.report().candidates_of(fusion.source, fusion.destination);
    let (Some(first), Some(last)) = (depths.first(), depths.last()) else { return };
    let label = ui.label(widgets::weak("Depth")).on_hover_text("How many loops the two nests would share");
    let mut depth = fusion.depth;
    if first.depth == last.depth {
        ui.label(depth.to_string());
    } else {
        ui.label(widgets::weak(format!("({} to {})", first.depth, last.depth)));
        ui.spacing_mut().slider_width = (30.0 * depths.len() as f32).min(110.0);
        if ui.add(Slider::new(&mut depth, first.depth..=last.depth)).labelled_by(label.id).changed() {
            workspace.set_depth(subject, Fusion { depth, ..fusion });
        }
    }
    if let Some(candidate) = subject.candidate(fusion) {
        widgets::badge(ui, Theme::of(ui).candidate(candidate));
    }
}
