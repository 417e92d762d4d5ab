//! What each pass of another compiler did. Every figure here is of the program as that compiler left it.

mod changes;
mod details;
mod rows;

use std::sync::Arc;

use egui::{Frame, Margin, Ui};
use fusescope_analysis::pipeline::{Change, Pipeline, Source};
use fusescope_analyzer::Options;
use fusescope_words as words;

use super::{View, inspector};
use crate::code::{CodePane, Content, Language};
use crate::paint::drawing::Drawing;
use crate::paint::legend::Sample;
use crate::paint::table::{Row, Table};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Job, Status, Watch, Work};
use crate::state::model::Subject;
use crate::state::workspace::{Before, Workspace};
use changes::Changes;

/// The revision of the text, the options without our decisions, and the compiler's input.
type Key = (u64, Options, Option<Arc<Before>>);

#[derive(Default)]
pub struct PassesView {
    passes: Job<Key, Arc<Passes>>,
    /// `None` for the step that is at fault, or else the first that changes anything.
    picked: Option<usize>,
    hides_idle: bool,
    changes: Job<(Key, usize), Changes>,
    pub pane: CodePane,
    /// The step that was last brought on screen, in the table and in the source.
    followed: [Option<usize>; 2],
    /// The user has asked for the file dialog.
    pub wants_before: bool,
}

struct Passes {
    pipeline: Pipeline,
    conclusion: String,
    rows: Vec<Row<usize>>,
    /// In the order of the pipeline's sources.
    texts: Vec<Arc<String>>,
}

impl Passes {
    fn new(name: &str, text: Arc<String>, (_, options, before): &Key, watch: &Watch) -> Result<Self, String> {
        let earlier = before.iter().map(|it| Source { name: &it.name, text: &it.text });
        let sources: Vec<Source> = earlier.chain([Source { name, text: &text }]).collect();
        let pipeline = Pipeline::new(&sources, options, &mut |it| watch.go_on(it.done, it.total)).ok_or("cancelled")?;
        let texts = before.iter().map(|it| it.text.clone()).chain([text.clone()]).collect();
        Ok(Self { conclusion: words::printable(&pipeline.conclusion()), rows: rows::all(&pipeline), pipeline, texts })
    }

    fn changes(&self, step: usize) -> Changes {
        let steps = &self.pipeline.steps;
        let versions = [steps[step].previous.unwrap_or(step), step].map(|at| &steps[at]);
        Changes::new(versions.map(|it| (&self.texts[it.file][it.span.clone()], it.line)))
    }

    fn shown(&self, hides_idle: bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&at| !(hides_idle && self.pipeline.steps[at].is_unchanged())).collect()
    }
}

impl View for PassesView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let theme = Theme::of(ui);
        widgets::toolbar(ui, "pass tools", theme.canvas, |ui| self.tools_ui(ui, workspace, subject));
        if !has_passes(workspace, subject) {
            self.passes.reset();
            let advice = "Open what --mlir-print-ir-after-all prints, or choose the file that a compiler made this \
                          one from.";
            return widgets::placeholder(ui, "This file is not a dump of passes", advice);
        }
        let mut options = subject.analysis().options.clone();
        options.decisions.clear();
        let key = (subject.model.revision, options, workspace.before.clone());
        self.passes.request(ui.ctx(), key.clone(), || {
            let (name, subject) = (workspace.name.clone(), subject.clone());
            move |watch: &Watch| {
                Passes::new(&name, subject.analysis().document.text().to_owned().into(), &key, watch).map(Arc::new)
            }
        });
        let passes = match (self.passes.status(), self.passes.latest()) {
            (Status::Failed(why), _) => {
                return widgets::placeholder(ui, "The passes cannot be judged", &format::sentence(&why));
            }
            (_, None) => return widgets::placeholder(ui, "Judging each pass…", &workspace.name),
            (_, Some((_, passes))) => passes.clone(),
        };
        Frame::new().inner_margin(Margin::symmetric(12, 8)).show(ui, |ui| {
            let hue = if passes.pipeline.culprit().is_some() { theme.bad } else { theme.text };
            widgets::prose(ui, egui::RichText::new(&passes.conclusion).heading().color(hue));
            let error = passes.pipeline.errors.first().map(|error| words::printable(error));
            error.into_iter().for_each(|error| _ = ui.colored_label(theme.caution, error));
        });
        let (step, shown) = (self.step(), &passes.shown(self.hides_idle));
        let is_new = std::mem::replace(&mut self.followed[0], step) != step;
        let table = Table { columns: &rows::COLUMNS, rows: &passes.rows, shown };
        self.picked = table.ui(ui, None, |&at| Some(at) == step, is_new).copied().or(self.picked);
    }

    fn picture(&self, _: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let passes = self.passes.latest()?.1;
        let table = Table { columns: &rows::COLUMNS, rows: &passes.rows, shown: &passes.shown(self.hides_idle) };
        let note = Sample::Nothing.key("Nests and modelled time are as each pass left them, with no fusion of ours.");
        Some(table.picture(theme).titled(&passes.conclusion, theme).with_legend(vec![note], theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Judging the passes", &mut self.passes), ("Comparing lines", &mut self.changes)]
    }
}

pub fn has_passes(workspace: &Workspace, subject: &Subject) -> bool {
    workspace.before.is_some() || !subject.model.passes.is_empty()
}

impl PassesView {
    pub fn html(&self) -> Option<String> {
        Some(self.passes.current()?.pipeline.html())
    }

    fn step(&self) -> Option<usize> {
        let pipeline = &self.passes.latest()?.1.pipeline;
        let first = || pipeline.steps.iter().position(|step| step.previous.is_some() && !step.is_unchanged());
        let picked = self.picked.filter(|&at| at < pipeline.steps.len());
        picked.or(pipeline.culprit()).or_else(first).or(pipeline.steps.first().map(|_| 0))
    }

    fn tools_ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        self.wants_before |= ui.button("Choose the compiler's input…").clicked();
        if let Some(before) = workspace.before.clone() {
            ui.label(format::elide(&before.name, 40));
            workspace.before.take_if(|_| ui.small_button("Remove").clicked());
        }
        if has_passes(workspace, subject) {
            widgets::right_aligned(ui, |ui| _ = ui.checkbox(&mut self.hides_idle, "Hide passes that changed nothing"));
        }
    }

    /// Stands in the place of the side panel. Returns a line of the source to show.
    pub fn details_ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) -> Option<u32> {
        let (position, own) = (self.step(), usize::from(workspace.before.is_some()));
        let is_new = std::mem::replace(&mut self.followed[1], position) != position;
        inspector::scrolled(ui, position.into_iter().collect(), |ui| {
            let pipeline = &self.passes.latest()?.1.pipeline;
            let step = &pipeline.steps[position?];
            let witness = step.verdict.as_ref().and_then(|verdict| verdict.witness.as_deref());
            let line = witness.map(|it| &it.marks[1]).filter(|it| it.file == own).map_or(step.line, |it| it.line);
            details::ui(ui, workspace, subject, pipeline, step).or((is_new && step.file == own).then_some(line))
        })
    }

    /// Stands in the place of the generated code.
    pub fn changes_ui(&mut self, ui: &mut Ui) {
        let theme = Theme::of(ui);
        let Some(((key, passes), step)) = self.passes.latest().zip(self.step()) else { return };
        let (asked, passes) = ((key.clone(), step), passes.clone());
        self.changes.request(ui.ctx(), asked, || {
            self.pane.reveal(0..1);
            let passes = passes.clone();
            move |_: &Watch| Ok(passes.changes(step))
        });
        let (changes, step) = (self.changes.current(), &passes.pipeline.steps[step]);
        let counts = changes.map_or([0; 2], |it| [Change::Removed, Change::Added].map(|change| it.count(change)));
        widgets::toolbar(ui, "diff tools", theme.panel, |ui| {
            ui.label(widgets::strong("Diff"));
            ui.label(
                widgets::weak(format!("{} removed, {} added", words::counted(counts[0], "line"), counts[1])).small(),
            );
            widgets::right_aligned(ui, |ui| self.pane.find_button_ui(ui, "Find in the diff"));
        });
        match changes {
            None => {}
            Some(_) if step.previous.is_none() => widgets::placeholder(ui, "No diff", "Nothing earlier is given."),
            Some(_) if counts == [0; 2] => {
                widgets::placeholder(ui, "No diff", "Only layout and the names of values may differ.")
            }
            Some(it) => {
                _ = self.pane.ui(
                    ui,
                    "Diff of the pass",
                    Content::Fixed(&it.text),
                    Language::Mlir,
                    &it.decorations(theme),
                )
            }
        }
    }
}
