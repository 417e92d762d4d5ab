//! The panels of an open program.

use egui::{CentralPanel, Frame, Panel, Rect, Ui};

use super::command::Command;
use crate::code::Quest;
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Status, Work};
use crate::state::model::Subject;
use crate::state::view::{Selection, TABS, Tab, name_of};
use crate::state::workspace::Workspace;
use crate::views::View;
use crate::views::graph::GraphView;
use crate::views::inspector::Inspector;
use crate::views::kernels::KernelsView;
use crate::views::loops::LoopsView;
use crate::views::panes::{GeneratedPane, SourcePane};
use crate::views::passes::{self, PassesView};
use crate::views::run::RunView;
use crate::views::spaces::SpacesView;
use crate::views::table::TableView;

#[derive(Default)]
pub struct Tabs {
    graph: GraphView,
    loops: LoopsView,
    spaces: SpacesView,
    table: TableView,
    run: RunView,
    kernels: KernelsView,
    pub passes: PassesView,
}

impl Tabs {
    /// In the order of [`TABS`].
    fn all(&mut self) -> [&mut dyn View; 7] {
        let Self { graph, loops, spaces, table, run, kernels, passes } = self;
        [graph, loops, spaces, table, run, kernels, passes]
    }

    pub fn get(&mut self, tab: Tab) -> &mut dyn View {
        self.all().into_iter().nth(tab as usize).expect("every tab has a view")
    }
}

pub struct Desk {
    pub workspace: Workspace,
    pub tabs: Tabs,
    inspector: Inspector,
    source: SourcePane,
    generated: GeneratedPane,
    pub shows_code: bool,
    /// Where the open tab was drawn, with the row of tabs.
    pub view_rect: Rect,
}

impl Desk {
    pub fn new(workspace: Workspace) -> Self {
        let (tabs, inspector, source, generated) = Default::default();
        Self { workspace, tabs, inspector, source, generated, shows_code: true, view_rect: Rect::ZERO }
    }

    /// All that runs off the UI thread, each with a word for it.
    pub fn work(&mut self) -> impl Iterator<Item = (&'static str, &mut dyn Work)> {
        let own: [(_, &mut dyn Work); 4] = [
            ("Analysing", &mut self.workspace.analysis),
            ("Writing code", &mut self.generated.listing),
            ("Running kernels", &mut self.workspace.runs.job),
            ("Choosing sizes", &mut self.workspace.default_sizes),
        ];
        own.into_iter().chain(self.tabs.all().into_iter().flat_map(|view| view.work()))
    }

    /// What an exported picture shows, and of what.
    pub fn title(&self) -> String {
        let (workspace, view) = (&self.workspace, &self.workspace.view);
        let lead = format!("{} of {}", name_of(&TABS, view.tab), workspace.name);
        let Some(subject) = workspace.subject().filter(|_| view.tab != Tab::Passes) else { return lead };
        let nests = match view.selection.fusion().filter(|_| matches!(view.tab, Tab::Loops | Tab::Iterations)) {
            Some(it) => format!(", nests {} and {} at depth {}", it.source, it.destination, it.depth),
            None => String::new(),
        };
        let (report, function) = (subject.report(), subject.model.function_name(subject.function));
        let machine = report.plan.machine.as_ref().map(|machine| format!(" for {machine}")).unwrap_or_default();
        match view.tab {
            Tab::Run => format!("{lead}: {function}"),
            _ => format!("{lead}: {function}{nests}. fusescope's plan{machine}: {}", report.headline()),
        }
    }

    /// In the code pane that has the keyboard. Otherwise text is sought in the graph or the candidates.
    pub fn find(&mut self, ctx: &egui::Context, quest: Quest) {
        let (tab, has_views) = (self.workspace.view.tab, self.workspace.subject().is_some());
        let beside = if tab == Tab::Passes { &mut self.tabs.passes.pane } else { &mut self.generated.pane };
        if self.shows_code && has_views && beside.has_focus() {
            beside.find(quest);
        } else if quest == Quest::Line
            || !has_views
            || tab == Tab::Passes
            || self.shows_code && self.source.pane.has_focus()
        {
            self.shows_code = true;
            self.source.pane.find(quest);
        } else {
            self.show(if tab == Tab::Candidates { tab } else { Tab::Graph });
            ctx.memory_mut(|memory| memory.request_focus(widgets::search_id()));
        }
    }

    /// Our own plan and its code make way for a compiler's passes, so that neither is taken for the other.
    fn shows_passes(&self, subject: &Subject) -> bool {
        self.workspace.view.tab == Tab::Passes && passes::has_passes(&self.workspace, subject)
    }

    pub fn show(&mut self, tab: Tab) {
        let subject = self.workspace.subject();
        let view = &mut self.workspace.view;
        view.tab = tab;
        if tab == Tab::Iterations && view.selection.fusion().is_none() {
            let nest = view.selection.nests().first().copied();
            let pair = subject.as_ref().and_then(|subject| subject.pairs().most_telling(nest));
            pair.into_iter().for_each(|pair| view.select(Selection::Fusion(pair.fusion)));
        }
    }

    pub fn select_next_refusal(&mut self) {
        let Some(subject) = self.workspace.subject() else { return };
        let (view, pairs) = (&mut self.workspace.view, subject.pairs());
        let rank = view.selection.fusion().and_then(|it| pairs.find(it.source, it.destination)?.rank);
        let next = rank.and_then(|rank| pairs.refused().nth(rank + 1)).or(pairs.refused().next());
        next.into_iter().for_each(|pair| view.select(Selection::Fusion(pair.fusion)));
    }

    /// While a picture `is_taken`, its title stands in the place of the tabs.
    pub fn ui(&mut self, ui: &mut Ui, commands: &mut Vec<Command>, is_taken: bool) {
        let (theme, size) = (Theme::of(ui), ui.available_size());
        self.conflict_ui(ui);
        if let Some(subject) = self.workspace.subject() {
            let panel = Panel::right("inspector").frame(Frame::new().fill(theme.panel));
            let panel =
                panel.default_size((0.29 * size.x).clamp(320.0, 420.0)).size_range(280.0..=0.45 * size.x.max(700.0));
            let content = |ui: &mut Ui| match self.shows_passes(&subject) {
                true => self.tabs.passes.details_ui(ui, &mut self.workspace, &subject),
                false => self.inspector.ui(ui, &mut self.workspace, &subject),
            };
            if let Some(line) = panel.show(ui, content).inner {
                self.shows_code = true;
                self.source.show_line(line);
            }
        }
        let canvas = Frame::new().fill(theme.canvas);
        if self.shows_code || self.workspace.subject().is_none() {
            let (name, share) = if self.workspace.view.tab == Tab::Passes { ("diff", 0.42) } else { ("code", 0.3) };
            let panel = Panel::bottom(name).frame(canvas).resizable(true);
            panel
                .default_size(share * size.y)
                .size_range(90.0..=0.8 * size.y.max(200.0))
                .show(ui, |ui| self.code_ui(ui));
        }
        CentralPanel::default().frame(canvas).show(ui, |ui| {
            let Some(subject) = self.workspace.subject() else { return self.empty_ui(ui) };
            self.view_rect = ui.available_rect_before_wrap();
            widgets::toolbar(ui, "tabs", theme.panel, |ui| match is_taken {
                true => _ = widgets::one_line(ui, widgets::strong(self.title())),
                false => self.tabs_ui(ui, commands),
            });
            self.tabs.get(self.workspace.view.tab).ui(ui, &mut self.workspace, &subject);
        });
        commands.extend(std::mem::take(&mut self.tabs.passes.wants_before).then_some(Command::ChooseBefore));
    }

    fn tabs_ui(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        commands.extend(widgets::tabs(ui, self.workspace.view.tab, &TABS).map(Command::Show));
        if self.workspace.is_behind() {
            widgets::right_aligned(ui, |ui| {
                _ = widgets::badge(ui, ("as it was before the error", Theme::of(ui).caution))
            });
        }
    }

    fn code_ui(&mut self, ui: &mut Ui) {
        let canvas = Frame::new().fill(Theme::of(ui).canvas);
        if let Some(subject) = self.workspace.subject() {
            let width = ui.available_width();
            let panel = Panel::right("generated").frame(canvas).default_size(0.55 * width);
            panel.size_range(0.2 * width..=0.8 * width).show(ui, |ui| {
                ui.take_available_space();
                match self.shows_passes(&subject) {
                    true => self.tabs.passes.changes_ui(ui),
                    false => self.generated.ui(ui, &mut self.workspace.view, &subject),
                }
            });
        }
        let (subject, selection): (Option<Subject>, _) = (self.workspace.subject(), self.workspace.view.selection);
        let marks = subject.map(|subject| self.inspector.marks(&subject, selection)).unwrap_or_default();
        CentralPanel::default().frame(canvas).show(ui, |ui| self.source.ui(ui, &mut self.workspace, marks));
    }

    fn empty_ui(&mut self, ui: &mut Ui) {
        let model = self.workspace.newest();
        let error = model.iter().flat_map(|model| &model.analysis.diagnostics).find(|it| it.is_error());
        let (title, advice) = match (self.workspace.analysis.status(), error) {
            (Status::Busy(_), _) if model.is_none() => ("Analysing…", self.workspace.name.clone()),
            (Status::Cancelled, _) => ("The analysis was cancelled", "Start it again in the bar below.".to_owned()),
            (Status::Failed(why), _) => ("The analysis failed", format::sentence(&why)),
            (_, Some(error)) => ("The source has errors", format::placed(error.line, &error.message)),
            _ => ("No function with a body", "Paste or type a func.func into the source below.".to_owned()),
        };
        widgets::placeholder(ui, title, &advice);
    }

    fn conflict_ui(&mut self, ui: &mut Ui) {
        if !self.workspace.conflict {
            return;
        }
        let theme = Theme::of(ui);
        widgets::toolbar(ui, "conflict", theme.wash(theme.caution, 0.18), |ui| {
            ui.label("The source file has changed on disk, and you have edited it here.");
            if ui.button("Keep my edits").clicked() {
                self.workspace.conflict = false;
            }
            if ui.button("Load the file").on_hover_text("Undo brings your edits back").clicked() {
                self.workspace.reload();
            }
        });
    }
}
