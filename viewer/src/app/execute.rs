//! Carries out commands.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use egui::ViewportCommand;
use fusescope_analysis::session::{self, Session};
use fusescope_analyzer::Options;

use super::App;
use super::command::Command;
use super::desk::Desk;
use super::files::Purpose;
use super::status::Notice;
use crate::paint::theme::Theme;
use crate::state::job::Status;
use crate::state::view::{Selection, Tab};
use crate::state::workspace::Workspace;

impl App {
    /// Asks first if that would lose work.
    pub(super) fn execute(&mut self, ctx: &egui::Context, command: Command) {
        if command.discards() && self.has_unsaved_work() {
            self.pending = Some(command);
        } else {
            self.perform(ctx, command);
        }
        ctx.request_repaint();
    }

    /// Goes on with the command that waited.
    pub(super) fn proceed(&mut self, ctx: &egui::Context) {
        if let Some(command) = self.pending.take() {
            self.perform(ctx, command);
        }
    }

    pub(super) fn perform(&mut self, ctx: &egui::Context, command: Command) {
        let workspace = self.desk.as_ref().map(|desk| &desk.workspace);
        let session_path = workspace.and_then(|it| it.session_path.clone());
        let source_path = workspace.and_then(|it| Some(it.disk.as_ref()?.path().to_owned()));
        let beside = session_path.clone().or(source_path.clone()).or(workspace.map(|it| PathBuf::from(&it.name)));
        let mut ask = |purpose| beside.iter().for_each(|beside| self.files.ask(ctx, purpose, beside));
        match command {
            Command::Save if let Some(path) = session_path => self.write(ctx, Purpose::Session, &path),
            Command::SaveSource if let Some(path) = source_path => self.write(ctx, Purpose::Source, &path),
            Command::Save | Command::SaveAs => ask(Purpose::Session),
            Command::SaveSource => ask(Purpose::Source),
            Command::SaveCode(output) => ask(Purpose::Code(output)),
            Command::ChooseBefore => ask(Purpose::Before),
            Command::ExportHtml => ask(Purpose::Html),
            Command::ExportSvg => ask(Purpose::Svg),
            Command::ExportPng => ask(Purpose::Png),
            Command::Open => self.files.ask(ctx, Purpose::Open, Path::new("")),
            Command::OpenPath(path) => self.files.load(ctx, path),
            Command::OpenSample(sample) => {
                let session = Session::new(None, sample.source.to_owned(), Options::default());
                self.desk = Some(Desk::new(Workspace::new(ctx, format!("{}.mlir", sample.name), session, None)));
                self.notice = None;
            }
            Command::Close => (self.desk, self.notice) = (None, None),
            Command::Quit => {
                self.is_quitting = true;
                ctx.send_viewport_cmd(ViewportCommand::Close);
            }
            Command::ToggleTheme => {
                ctx.set_theme(if ctx.theme() == egui::Theme::Dark { egui::Theme::Light } else { egui::Theme::Dark });
            }
            _ => self.desk.iter_mut().for_each(|desk| on_desk(ctx, desk, &command)),
        }
    }

    /// Takes in the answers of dialogs, and files that have been read.
    pub(super) fn collect_files(&mut self, ctx: &egui::Context) {
        match self.files.asking.take() {
            Some((Purpose::Open, Ok(Some(path)))) => self.execute(ctx, Command::OpenPath(path)),
            Some((Purpose::Before, Ok(Some(path)))) => self.files.load_before(ctx, path),
            Some((purpose, Ok(Some(path)))) => self.write(ctx, purpose, &path),
            Some((_, Err(text))) => self.notice = Some(Notice { text, is_error: true }),
            Some((_, Ok(None))) | None => {}
        }
        match self.files.loading.take() {
            Some((path, Ok(session))) => self.open(ctx, session, session::is_session_path(&path).then_some(path)),
            Some((path, Err(why))) => self.cannot_open(&path, &why),
            None => {}
        }
        match self.files.loading_before.take() {
            Some((_, Ok(before))) => self.compare(before),
            Some((path, Err(why))) => self.cannot_open(&path, &why),
            None => {}
        }
        if let Some((path, outcome)) = self.files.writing.take() {
            self.tell(&path, outcome);
        }
        let cancelled = self.files.work().into_iter().filter(|(_, work)| work.status() == Status::Cancelled);
        cancelled.for_each(|(_, work)| work.reset());
        if let Some((path, outcome)) = self.files.captured() {
            self.tell(&path, outcome.map(|()| String::new()));
        }
    }

    fn cannot_open(&mut self, path: &Path, why: &str) {
        self.notice = Some(Notice { text: format!("Cannot open {}: {why}", path.display()), is_error: true });
    }

    fn write(&mut self, ctx: &egui::Context, purpose: Purpose, path: &Path) {
        let Some(desk) = &mut self.desk else { return };
        let (title, subject) = (desk.title(), desk.workspace.current().ok_or("the analysis is not up to date"));
        let Desk { workspace, tabs, view_rect, .. } = desk;
        let write = |text: String| session::write_atomically(path, text.as_bytes()).map_err(|it| it.to_string());
        let outcome = match purpose {
            Purpose::Open | Purpose::Before => return,
            Purpose::Code(output) => match subject {
                Ok(subject) => return self.files.write_code(ctx, subject, output, path.to_owned()),
                Err(why) => Err(why.to_owned()),
            },
            Purpose::Html => {
                let passes = tabs.passes.html().filter(|_| workspace.view.tab == Tab::Passes);
                let page = subject.map(|subject| passes.unwrap_or_else(|| subject.analysis().report().html()));
                page.map_err(str::to_owned).and_then(write)
            }
            Purpose::Png => return self.files.capture(ctx, *view_rect, path.to_owned()),
            Purpose::Session => workspace.save_session(path).map_err(|error| error.to_string()),
            Purpose::Source => workspace.save_source(ctx, path).map_err(|error| error.to_string()),
            Purpose::Svg => {
                let theme = Theme::of_context(ctx);
                let picture =
                    tabs.get(workspace.view.tab).picture(workspace, theme).ok_or("this view shows nothing yet");
                picture
                    .map_err(str::to_owned)
                    .and_then(|picture| write(picture.titled(&title, theme).svg(theme.canvas)))
            }
        };
        let is_saved = purpose == Purpose::Session && outcome.is_ok();
        self.tell(path, outcome.map(|()| String::new()));
        if is_saved {
            self.files.remember(path);
            self.proceed(ctx);
        }
    }

    /// A success comes with what to say after the path.
    fn tell(&mut self, path: &Path, outcome: Result<String, impl Display>) {
        self.notice = Some(match outcome {
            Ok(more) => Notice { text: format!("Saved {}{more}", path.display()), is_error: false },
            Err(why) => Notice { text: format!("Cannot save {}: {why}", path.display()), is_error: true },
        });
    }
}

fn on_desk(ctx: &egui::Context, desk: &mut Desk, command: &Command) {
    match command {
        Command::Undo => desk.workspace.draft.undo(),
        Command::Redo => desk.workspace.draft.redo(),
        Command::Show(tab) => desk.show(*tab),
        Command::NextRefusal => desk.select_next_refusal(),
        Command::Deselect => desk.workspace.view.select(Selection::Nothing),
        Command::ToggleCode => desk.shows_code = !desk.shows_code,
        Command::Find(quest) => desk.find(ctx, *quest),
        Command::Run if let Some(subject) = desk.workspace.subject() => {
            if desk.workspace.view.tab != Tab::Kernels {
                desk.show(Tab::Run);
            }
            desk.workspace.runs.start(ctx, &subject);
        }
        _ => {}
    }
}
