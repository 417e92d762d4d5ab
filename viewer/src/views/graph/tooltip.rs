//! What hovering over the graph tells.

use egui::Ui;
use fusescope_words as words;

use super::draw::Hit;
use super::scene::{Edge, Kind, Scene};
use crate::paint::theme::{self, Theme};
use crate::paint::{format, widgets};
use crate::state::model::Subject;

const MOST_LINES: usize = 8;

pub fn ui(ui: &mut Ui, subject: &Subject, scene: &Scene, hit: Hit) {
    ui.set_max_width(340.0);
    let title = |nest: usize| format!("Nest {nest}: {}", subject.caption(nest).name);
    match hit {
        Hit::Edge(edge) => edge_ui(ui, subject, &scene.edges[edge]),
        Hit::Node(node) => match &scene.nodes[node].kind {
            Kind::Group { nests, folded } => {
                ui.label(widgets::strong(format!("{} nests fused into one loop", nests.len())));
                nests.iter().take(MOST_LINES).for_each(|&nest| _ = ui.label(title(nest)));
                ui.label(widgets::weak(if *folded { "Click to unfold" } else { "Click to fold" }));
            }
            &(Kind::Nest(id) | Kind::Around(id)) => {
                let nest = &subject.report().nests[id];
                ui.label(widgets::strong(title(id)));
                ui.label(format!("{} on line {}, {}", nest.op, nest.line, subject.caption(id).extent));
                nest.label.iter().for_each(|label| _ = ui.label(widgets::weak(label)));
            }
        },
    }
}

fn edge_ui(ui: &mut Ui, subject: &Subject, edge: &Edge) {
    let pairs = edge.fusions.iter().filter_map(|it| subject.pairs().find(it.source, it.destination));
    for pair in pairs.take(MOST_LINES / 2) {
        ui.horizontal(|ui| {
            ui.label(widgets::strong(format!("Nest {} → nest {}", pair.fusion.source, pair.fusion.destination)));
            widgets::badge(ui, Theme::of(ui).fate(pair.fate));
        });
        for dependence in pair.dependences.iter().take(MOST_LINES).map(|&it| &subject.report().dependences[it]) {
            let bytes = dependence.bytes.map(|bytes| format!(", {}", words::bytes(bytes))).unwrap_or_default();
            let carried = dependence.carried_by.as_ref().map(|by| format!(", across {by}")).unwrap_or_default();
            let kind = theme::dependence(dependence.kind).0;
            ui.label(widgets::weak(format!("{}: {kind}{bytes}{carried}", dependence.buffer)));
        }
        pair.reason.iter().filter(|_| pair.fate.is_refused()).for_each(|why| _ = ui.label(format::sentence(why)));
    }
}
