//! The screen with nothing open.

use std::path::PathBuf;

use egui::{Button, CentralPanel, Frame, RichText, ScrollArea, Ui, vec2};
use fusescope_analysis::samples;

use super::command::Command;
use crate::paint::theme::{self, Theme};
use crate::paint::widgets;

const WIDTH: f32 = 900.0;
const HEIGHT: f32 = 560.0;
const COLUMNS: usize = 3;

pub fn ui(ui: &mut Ui, recent: &[PathBuf], commands: &mut Vec<Command>) {
    CentralPanel::default().frame(Frame::new().fill(Theme::of(ui).canvas)).show(ui, |ui| {
        let margin = ((ui.available_size() - vec2(WIDTH, HEIGHT)) * vec2(0.5, 0.35)).max(vec2(16.0, 16.0));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let room = ui.max_rect().shrink2(vec2(margin.x, 0.0));
            ui.scope_builder(egui::UiBuilder::new().max_rect(room), |ui| {
                ui.add_space(margin.y);
                content_ui(ui, recent, commands);
            });
        });
    });
}

fn content_ui(ui: &mut Ui, recent: &[PathBuf], commands: &mut Vec<Command>) {
    ui.label(RichText::new("fusescope").font(theme::bold(30.0)));
    ui.label(widgets::weak("See which loops fuse, why the others do not, what that costs, and the kernel.").size(15.0));
    ui.add_space(10.0);
    ui.horizontal(|ui| {
        if widgets::primary(ui, "Open a file…").clicked() {
            commands.push(Command::Open);
        }
        ui.label(widgets::weak("or drop MLIR text or a .ron session on this window"));
    });
    ui.add_space(8.0);
    widgets::section(ui, "SAMPLES");
    for row in samples::ALL.chunks(COLUMNS) {
        ui.columns(COLUMNS, |columns| {
            for (ui, sample) in columns.iter_mut().zip(row) {
                let card = ui.vertical(|ui| {
                    widgets::card(ui, &format!("Open {}", sample.title), |ui| {
                        ui.set_min_height(56.0);
                        ui.label(widgets::strong(sample.title));
                        ui.label(widgets::weak(sample.summary).small());
                    })
                });
                commands.extend(card.inner.clicked().then_some(Command::OpenSample(sample)));
            }
        });
    }
    if !recent.is_empty() {
        widgets::section(ui, "RECENT");
    }
    for path in recent {
        let name = RichText::new(path.display().to_string()).color(Theme::of(ui).accent);
        if ui.add(Button::new(name).frame(false).truncate()).clicked() {
            commands.push(Command::OpenPath(path.clone()));
        }
    }
}
