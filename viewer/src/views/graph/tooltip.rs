//! What hovering over the graph tells.

use egui::Ui;
use fusescope_words as words;

use super::draw::Hit;
use super::scene::{Edge, Kind, Scene};
use crate::paint::theme::{self, Theme};
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::views::kernels::role_name;

const MOST_LINES: usize = 8;

pub fn ui(ui: &mut Ui, subject: &Subject, scene: &Scene, hit: Hit) {
    ui.set_max_width(340.0);
    let node = match hit {
        Hit::Edge(edge) => return edge_ui(ui, subject, &scene.edges[edge]),
        Hit::Node(node) => &scene.nodes[node],
    };
    let title = |nest: usize| format!("Nest {nest}: {}", subject.report().nests[nest].name);
    match &node.kind {
        Kind::Inputs(buffers, _) => {
            for buffer in buffers.iter().take(MOST_LINES).map(|&at| &subject.buffers()[at]) {
                let bytes = buffer.bytes.map(|bytes| format!(", {}", words::bytes(bytes))).unwrap_or_default();
                ui.label(format!("{}: {}, {}{bytes}", buffer.name, role_name(buffer.role), buffer.shape));
            }
        }
        Kind::Group { nests, .. } => {
            ui.label(widgets::strong(format!("{} nests fused into one loop", nests.len())));
            nests.iter().take(MOST_LINES).for_each(|&nest| _ = ui.label(title(nest)));
        }
        &(Kind::Nest(id) | Kind::Around(id)) => {
            let nest = &subject.report().nests[id];
            ui.label(widgets::strong(title(id)));
            ui.label(format!("{} on line {}", nest.op, nest.line));
        }
    }
    if node.seconds > 0.0 {
        let layers = if node.count > 1 { format!(" in {} layers", node.count) } else { String::new() };
        let (time, share) = (words::duration(node.seconds), words::percent(subject.share(node.seconds)));
        ui.label(format!("{time}{layers}, {share} of the predicted time"));
    }
    if let Kind::Group { folded, .. } = node.kind {
        ui.label(widgets::weak(if folded { "Double-click to unfold" } else { "Double-click to fold" }));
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
            let lost = if dependence.overwritten { ", overwritten in between" } else { "" };
            ui.label(widgets::weak(format!("{}: {kind}{bytes}{carried}{lost}", dependence.buffer)));
        }
        pair.reason.iter().filter(|_| pair.fate.is_refused()).for_each(|why| _ = ui.label(format::sentence(why)));
    }
}
