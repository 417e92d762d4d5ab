//! One open program: its text, its options, where they are kept, and their analysis.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusescope_analysis::effect::Effect;
use fusescope_analysis::session::{self, Session};
use fusescope_analyzer::{Choice, Options};

use super::disk::Disk;
use super::draft::{Action, Draft};
use super::job::{Job, Watch};
use super::model::{Model, Subject};
use super::runs::Runs;
use super::view::{Fusion, Selection, Tab, ViewState};
use crate::paint::format;

pub struct Workspace {
    pub name: String,
    pub draft: Draft,
    pub view: ViewState,
    pub disk: Option<Disk>,
    pub session_path: Option<PathBuf>,
    /// The source file has changed, and so has the text here.
    pub conflict: bool,
    /// What closing would not lose.
    kept: (Arc<String>, Options),
    pub analysis: Job<(u64, Options), Arc<Model>>,
    /// While an edit has broken the text, this is the last analysis from before.
    shown: Option<Arc<Model>>,
    /// What the last pin, forbid or resize did.
    pub what_if: Option<WhatIf>,
    pub runs: Runs,
    /// The values that a run would give the sizes that have none.
    pub default_sizes: Job<Subject, BTreeMap<String, i64>>,
    /// What a compiler was given, if the text is its output or its dump.
    pub before: Option<Arc<Before>>,
}

pub struct WhatIf {
    pub action: Action,
    pub effect: Effect,
    before: Subject,
}

/// A file that the text is compared with.
#[derive(Debug, PartialEq, Eq)]
pub struct Before {
    pub name: String,
    pub text: Arc<String>,
}

impl WhatIf {
    pub fn is_about(&self, subject: &Subject) -> bool {
        self.before.function == subject.function
    }
}

impl Workspace {
    pub fn new(ctx: &egui::Context, name: String, session: Session, session_path: Option<PathBuf>) -> Self {
        let draft = match session.superseded {
            None => Draft::new(session.source, session.options),
            Some(saved) => {
                let mut draft = Draft::new(saved, session.options);
                draft.replace_text("reload", session.source);
                draft
            }
        };
        let text = draft.text().shared();
        // A session may hold edits that its source file lacks.
        let on_disk = |path: &Path| match session_path.is_some() && path.is_file() {
            true => session::read_source(path).map_or(text.clone(), Arc::new),
            false => text.clone(),
        };
        Self {
            name,
            view: ViewState::restore(&session.view),
            disk: session.path.map(|path| Disk::new(ctx, path.clone(), on_disk(&path))),
            session_path,
            conflict: false,
            kept: (text, draft.options().clone()),
            draft,
            analysis: Job::default(),
            shown: None,
            what_if: None,
            runs: Runs::default(),
            default_sizes: Job::default(),
            before: None,
        }
    }

    /// Takes in what other threads have found, and asks for an analysis of the text as it now stands.
    pub fn update(&mut self, ctx: &egui::Context) {
        if let Some(before) = self.disk.as_mut().and_then(|disk| disk.poll(ctx)) {
            let text = self.draft.text().shared();
            self.conflict = text != before && self.disk.as_ref().is_some_and(|disk| *disk.known() != text);
            if !self.conflict {
                self.reload();
            }
        }
        let (revision, options, earlier) = (self.draft.revision(), self.draft.options(), self.newest());
        self.analysis.request(ctx, (revision, options.clone()), || {
            let (name, text, options) = (self.name.clone(), self.draft.text().shared(), options.clone());
            move |watch: &Watch| Model::new(&name, &text, revision, &options, earlier.as_deref(), watch).map(Arc::new)
        });
        if let Some(model) = self.newest() {
            self.show(model);
        }
        self.runs.update(ctx);
    }

    fn show(&mut self, model: Arc<Model>) {
        let count = |model: &Model| model.analysis.functions.len();
        let is_worse = |shown: &Arc<Model>| model.input_errors() > shown.input_errors() && count(shown) > 0;
        if self.shown.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, &model) || is_worse(shown)) {
            return;
        }
        let earlier = self.subject();
        if let Some(earlier) = earlier.as_ref().map(Subject::report) {
            let mut reports = model.analysis.functions.iter().map(|it| &it.report);
            let same = reports.position(|it| (&it.name, it.chunk) == (&earlier.name, earlier.chunk));
            self.view.function = same.unwrap_or(self.view.function);
        } else if self.session_path.is_none() || self.view == ViewState::default() {
            let sizes = model.analysis.functions.iter().map(|it| it.report.nests.len());
            self.view.function = sizes.enumerate().rev().max_by_key(|&(_, nests)| nests).map_or(0, |(most, _)| most);
            if self.view.tab == Tab::Graph && model.passes.len() > 1 && self.draft.options().chunk.is_none() {
                self.view.tab = Tab::Passes;
            }
        }
        if self.view.function >= count(&model) && count(&model) > 0 {
            self.view.show_function(0);
        }
        self.shown = Some(model);
        if let Some(subject) = self.subject() {
            self.view.selection = subject.adopt(self.view.selection, earlier.as_ref());
            self.what_if = earlier.and_then(|earlier| self.effect(earlier, &subject));
        }
    }

    /// The digits of one size count as one change. Plans of two texts or for two machines are not compared.
    fn effect(&mut self, earlier: Subject, now: &Subject) -> Option<WhatIf> {
        let action = self.draft.last_action().clone();
        let before = self.what_if.take().filter(|it| it.action == action).map_or(earlier, |it| it.before);
        let setting = |it: &Subject| {
            let options = &it.analysis().options;
            (it.model.revision, it.function, options.target, options.machine.clone())
        };
        let effect = (setting(&before) == setting(now)).then(|| Effect::between(before.report(), now.report()))?;
        Some(WhatIf { action, effect, before })
    }

    /// The analysis on screen, unless that of a later change is still to come.
    pub fn current(&self) -> Option<Subject> {
        self.subject().filter(|it| self.analysis.current().is_some_and(|model| Arc::ptr_eq(model, &it.model)))
    }

    pub fn subject(&self) -> Option<Subject> {
        Subject::new(self.shown.as_ref()?, self.view.function)
    }

    /// Whether the views show an earlier text, because this one has errors.
    pub fn is_behind(&self) -> bool {
        self.shown.as_ref().zip(self.analysis.latest()).is_some_and(|(shown, (_, latest))| !Arc::ptr_eq(shown, latest))
    }

    /// The last analysis to finish, even if its text is broken.
    pub fn newest(&self) -> Option<Arc<Model>> {
        self.analysis.latest().map(|(_, model)| model.clone())
    }

    /// Takes the source file's text, as a step that can be undone.
    pub fn reload(&mut self) {
        let Some(disk) = &self.disk else { return };
        self.draft.replace_text("reload", disk.known().to_string());
        self.kept.0 = self.draft.text().shared();
        self.conflict = false;
    }

    pub fn has_unsaved_work(&self) -> bool {
        self.kept.0 != self.draft.text().shared() || self.kept.1 != *self.draft.options()
    }

    pub fn save_session(&mut self, path: &Path) -> Result<(), session::Error> {
        let source = self.disk.as_ref().map(|disk| disk.path().to_owned());
        let mut session = Session::new(source, self.draft.text().as_str().to_owned(), self.draft.options().clone());
        session.view = self.view.stored();
        session.save(path)?;
        self.kept = (self.draft.text().shared(), session.options);
        self.session_path = Some(path.to_owned());
        Ok(())
    }

    pub fn save_source(&mut self, ctx: &egui::Context, path: &Path) -> std::io::Result<()> {
        let text = self.draft.text().shared();
        match self.disk.as_mut().filter(|disk| disk.path() == path) {
            Some(disk) => disk.write(text.clone())?,
            None => {
                session::write_atomically(path, text.as_bytes())?;
                self.disk = Some(Disk::new(ctx, path.to_owned(), text.clone()));
            }
        }
        (self.kept.0, self.conflict) = (text, false);
        Ok(())
    }

    pub fn choice(&self, subject: &Subject, fusion: Fusion) -> Option<Choice> {
        self.draft.options().choice(subject.report(), fusion.source, fusion.destination)
    }

    /// One step, which is named after the first of the pairs.
    pub fn decide(&mut self, subject: &Subject, fusions: &[Fusion], choice: Option<Choice>) {
        let verb = match choice {
            Some(Choice::Forbid) => "forbid",
            Some(_) => "pin",
            None => "release",
        };
        let Some(Fusion { source, destination, .. }) = fusions.first() else { return };
        let step = format!("{verb} {source} → {destination}{}", format::times(fusions.len()));
        self.draft.change_options(&step, |options| {
            fusions.iter().for_each(|it| options.decide(subject.report(), it.source, it.destination, choice));
        });
    }

    pub fn pin(&mut self, subject: &Subject, fusion: Fusion) {
        let own_loops = fusion.depth - subject.report().nests[fusion.source].level;
        self.decide(subject, &[fusion], Some(Choice::Pin { depth: Some(own_loops) }));
    }

    /// A pin follows the depth.
    pub fn set_depth(&mut self, subject: &Subject, fusion: Fusion) {
        self.view.select(Selection::Fusion(fusion));
        if matches!(self.choice(subject, fusion), Some(Choice::Pin { .. })) {
            self.pin(subject, fusion);
        }
    }
}
