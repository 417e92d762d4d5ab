//! The bar along the top: menus, the function, and what the plan is made for.

use std::path::PathBuf;

use egui::{Button, ComboBox, MenuBar, Ui};
use fusescope_analysis::samples;
use fusescope_analyzer::Target;
use fusescope_cost::{built_in, default_machine};
use fusescope_words as words;

use super::command::Command;
use super::sizes;
use crate::code::Quest;
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{OUTPUTS, Output, TABS, Tab};
use crate::state::workspace::Workspace;

pub struct Menu<'a> {
    pub workspace: Option<&'a mut Workspace>,
    pub recent: &'a [PathBuf],
    pub commands: &'a mut Vec<Command>,
}

impl Menu<'_> {
    pub fn ui(mut self, ui: &mut Ui) {
        let style = ui.style().clone();
        widgets::toolbar(ui, "menu", Theme::of(ui).panel, |ui| {
            MenuBar::new().ui(ui, |ui| {
                ui.spacing_mut().button_padding.x = 6.0;
                ui.spacing_mut().item_spacing.x = 2.0;
                ui.menu_button("File", |ui| self.file_ui(ui));
                ui.menu_button("Edit", |ui| self.edit_ui(ui));
                ui.menu_button("View", |ui| self.view_ui(ui));
                ui.set_style(style);
                ui.add_space(14.0);
                self.program_ui(ui);
            });
        });
    }

    fn item(&mut self, ui: &mut Ui, name: &str, command: Command, enabled: bool) {
        let keys = command.shortcut().map(|keys| ui.ctx().format_shortcut(&keys)).unwrap_or_default();
        if ui.add_enabled(enabled, Button::new(name).shortcut_text(keys)).accessible_name(name).clicked() {
            self.commands.push(command);
        }
    }

    fn file_ui(&mut self, ui: &mut Ui) {
        let is_open = self.workspace.is_some();
        self.item(ui, "Open…", Command::Open, true);
        ui.add_enabled_ui(!self.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                for path in self.recent {
                    self.item(ui, &path.display().to_string(), Command::OpenPath(path.clone()), true);
                }
            })
        });
        ui.menu_button("Open sample", |ui| {
            samples::ALL.iter().for_each(|sample| self.item(ui, sample.title, Command::OpenSample(sample), true));
        });
        self.item(ui, "Compare with the compiler's input…", Command::ChooseBefore, is_open);
        ui.separator();
        self.item(ui, "Save session", Command::Save, is_open);
        self.item(ui, "Save session as…", Command::SaveAs, is_open);
        self.item(ui, "Save source", Command::SaveSource, is_open);
        ui.separator();
        for (output, name) in OUTPUTS {
            let name = if output == Output::Mlir {
                "Save fused MLIR…".to_owned()
            } else {
                format!("Save {name} kernels…")
            };
            self.item(ui, &name, Command::SaveCode(output), is_open);
        }
        ui.separator();
        self.item(ui, "Export report as HTML…", Command::ExportHtml, is_open);
        self.item(ui, "Export view as SVG…", Command::ExportSvg, is_open);
        self.item(ui, "Export view as PNG…", Command::ExportPng, is_open);
        ui.separator();
        self.item(ui, "Close", Command::Close, is_open);
        self.item(ui, "Quit", Command::Quit, true);
    }

    /// Undo and redo, each with the name of its step if it has one.
    fn history(&self) -> [(&'static str, Command, Option<String>); 2] {
        let draft = self.workspace.as_ref().map(|workspace| &workspace.draft);
        [
            ("Undo", Command::Undo, draft.and_then(|it| it.next_undo()).map(|step| format!("Undo {step}"))),
            ("Redo", Command::Redo, draft.and_then(|it| it.next_redo()).map(|step| format!("Redo {step}"))),
        ]
    }

    fn edit_ui(&mut self, ui: &mut Ui) {
        for (name, command, step) in self.history() {
            self.item(ui, step.as_deref().unwrap_or(name), command, step.is_some());
        }
        ui.separator();
        let is_open = self.workspace.is_some();
        self.item(ui, "Find", Command::Find(Quest::Text), is_open);
        self.item(ui, "Go to line", Command::Find(Quest::Line), is_open);
        self.item(ui, "Select the next pair that stays apart", Command::NextRefusal, is_open);
        self.item(ui, "Select nothing", Command::Deselect, is_open);
    }

    fn view_ui(&mut self, ui: &mut Ui) {
        let is_open = self.workspace.is_some();
        TABS.into_iter().for_each(|(tab, name)| self.item(ui, name, Command::Show(tab), is_open));
        ui.separator();
        self.item(ui, "Run the kernels", Command::Run, is_open);
        self.item(ui, "Show or hide the code", Command::ToggleCode, is_open);
        self.item(ui, if ui.visuals().dark_mode { "Light theme" } else { "Dark theme" }, Command::ToggleTheme, true);
        ui.separator();
        egui::gui_zoom::zoom_menu_buttons(ui);
    }

    fn program_ui(&mut self, ui: &mut Ui) {
        let history = self.history();
        let Some(workspace) = self.workspace.as_deref_mut() else { return };
        ui.label(widgets::strong(format::elide(&workspace.name, 32)));
        if workspace.has_unsaved_work() {
            ui.label(widgets::weak("unsaved"));
        }
        let subject = workspace.subject();
        if let Some(subject) = subject.as_ref().filter(|_| workspace.view.tab != Tab::Passes) {
            function_ui(ui, workspace, subject);
        }
        widgets::right_aligned(ui, |ui| {
            for (name, command, step) in history.into_iter().rev() {
                if ui.add_enabled(step.is_some(), Button::new(name)).on_hover_text(step.unwrap_or_default()).clicked() {
                    self.commands.push(command);
                }
            }
            ui.add_space(10.0);
            if let Some(subject) = &subject {
                widgets::form_button(ui, "Sizes", |ui| sizes::ui(ui, workspace, subject));
            }
            machine_ui(ui, workspace);
            let targets = [(Target::Cpu, "CPU"), (Target::Gpu, "GPU")];
            if let Some(target) = widgets::choice(ui, workspace.draft.options().target, &targets) {
                workspace.draft.change_options("target", |options| options.target = target);
                workspace.view.output.take_if(|output| (*output == Output::Mlir) != (target == Target::Cpu));
            }
            ui.label(widgets::weak("Plan for"));
        });
    }
}

fn machine_ui(ui: &mut Ui, workspace: &mut Workspace) {
    let options = workspace.draft.options();
    let shown = options.machine.clone().unwrap_or_else(|| default_machine(options.target == Target::Gpu));
    let mut picked = options.machine.clone();
    let picker = ComboBox::from_id_salt("machine").width(72.0).selected_text(format::elide(&shown.to_string(), 16));
    let list = picker.show_ui(ui, |ui| {
        ui.selectable_value(&mut picked, None, "the target's usual one");
        for machine in built_in() {
            let name = machine.to_string();
            ui.selectable_value(&mut picked, Some(machine), name);
        }
    });
    list.response.accessible_name("Machine");
    if picked != options.machine {
        workspace.draft.change_options("machine", |options| options.machine = picked);
    }
}

fn function_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    let functions = &subject.analysis().functions;
    if functions.len() < 2 {
        return;
    }
    let name = |function: usize| {
        let report = &functions[function].report;
        let nests = words::counted(report.nests.len(), "nest");
        format!("{}, line {}: {nests}", subject.model.function_name(function), report.line)
    };
    let mut picked = subject.function;
    let picker = ComboBox::from_id_salt("function").width(280.0).height(420.0).truncate();
    picker.show_index(ui, &mut picked, functions.len(), name).accessible_name("Function");
    if picked != subject.function {
        workspace.view.show_function(picked);
    }
}
