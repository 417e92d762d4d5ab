//! The window: what is open in it, and one frame of it.

mod command;
mod desk;
mod execute;
mod files;
mod menu;
mod sizes;
mod start;
mod status;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Align2, Id, Modal, Ui, ViewportCommand};
use fusescope_analysis::session::Session;

use crate::paint::theme::{self, Theme};
use crate::paint::{format, widgets};
use crate::state::job::{Status, Work};
use crate::state::view::Tab;
use crate::state::workspace::{Before, Workspace};
use command::Command;
use desk::Desk;
use files::Files;
use menu::Menu;
use status::Notice;

const RECENT_KEY: &str = "recent";

pub struct App {
    desk: Option<Desk>,
    files: Files,
    notice: Option<Notice>,
    /// A command that would lose unsaved work, and waits for the user's word.
    pending: Option<Command>,
    is_quitting: bool,
    title: String,
}

impl App {
    pub fn new(context: &eframe::CreationContext) -> Self {
        theme::install(&context.egui_ctx);
        let recent = context.storage.and_then(|storage| eframe::get_value(storage, RECENT_KEY)).unwrap_or_default();
        Self {
            desk: None,
            files: Files::new(recent),
            notice: None,
            pending: None,
            is_quitting: false,
            title: String::new(),
        }
    }

    /// Puts something else in the place of the system's file dialog. It gets a suggested path when saving.
    pub fn choose_files_with(&mut self, chooser: impl Fn(Option<&Path>) -> Option<PathBuf> + Send + Sync + 'static) {
        self.files.chooser = Arc::new(chooser);
    }

    pub fn open(&mut self, ctx: &egui::Context, session: Session, saved_at: Option<PathBuf>) {
        let path = saved_at.as_ref().or(session.path.as_ref());
        path.into_iter().for_each(|path| self.files.remember(path));
        let name = path.and_then(|path| path.file_name()).map_or("untitled".into(), |name| name.to_string_lossy());
        let text =
            "The source file has changed since the session was saved. Undo brings back the saved text.".to_owned();
        self.notice = session.superseded.is_some().then_some(Notice { text, is_error: false });
        self.desk = Some(Desk::new(Workspace::new(ctx, name.into_owned(), session, saved_at)));
    }

    /// Shows what a compiler did to make the open text from this file.
    pub fn compare(&mut self, before: Before) {
        if let Some(desk) = &mut self.desk {
            (desk.workspace.before, desk.workspace.view.tab) = (Some(Arc::new(before)), Tab::Passes);
        }
    }

    /// Whether another thread is at work on something that the window will show.
    pub fn is_busy(&mut self) -> bool {
        let is_waiting = self.files.asking.is_busy() || self.files.is_capturing();
        is_waiting || self.desk.iter_mut().flat_map(Desk::work).chain(self.files.work()).any(|(_, work)| work.is_busy())
    }

    fn incoming(&mut self, ctx: &egui::Context) -> Vec<Command> {
        let mut commands = if self.pending.is_some() { Vec::new() } else { Command::pressed(ctx) };
        let dropped = ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        commands.extend(dropped.map(Command::OpenPath));
        if ctx.input(|input| input.viewport().close_requested()) && !self.is_quitting && self.has_unsaved_work() {
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            commands.push(Command::Quit);
        }
        commands
    }

    fn has_unsaved_work(&self) -> bool {
        self.desk.as_ref().is_some_and(|desk| desk.workspace.has_unsaved_work())
    }

    fn question_ui(&mut self, ctx: &egui::Context) {
        let Some(desk) = self.desk.as_ref().filter(|_| self.pending.is_some()) else { return };
        let question = format!("Save your work on {}?", format::elide(&desk.workspace.name, 40));
        let modal = Modal::new(Id::unique("unsaved"))
            .frame(egui::Frame::popup(&ctx.global_style()).inner_margin(18))
            .show(ctx, |ui| {
                ui.set_max_width(380.0);
                ui.heading(question);
                ui.label(widgets::weak("A session keeps your edits, decisions and sizes."));
                ui.add_space(8.0);
                ui.horizontal(|ui| {
                    [widgets::primary(ui, "Save"), ui.button("Discard"), ui.button("Go back")].map(|it| it.clicked())
                })
            });
        match modal.inner.inner {
            [true, ..] => self.perform(ctx, Command::Save),
            [_, true, _] => self.proceed(ctx),
            [.., back] if back || modal.should_close() => self.pending = None,
            _ => {}
        }
    }

    fn retitle(&mut self, ctx: &egui::Context) {
        let mark = if self.has_unsaved_work() { "*" } else { "" };
        let title =
            self.desk.as_ref().map_or("fusescope".into(), |it| format!("{}{mark} – fusescope", it.workspace.name));
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let ctx = &ui.ctx().clone();
        self.collect_files(ctx);
        self.incoming(ctx).into_iter().for_each(|command| self.execute(ctx, command));
        if let Some(desk) = &mut self.desk {
            desk.work().for_each(|(_, work)| _ = work.poll());
            desk.workspace.update(ctx);
            if let (Status::Failed(why), Some(_)) = (desk.workspace.analysis.status(), desk.workspace.subject()) {
                self.notice = Some(Notice { text: format!("The analysis failed: {why}"), is_error: true });
            }
        }
        let mut commands = Vec::new();
        let workspace = self.desk.as_mut().map(|desk| &mut desk.workspace);
        Menu { workspace, recent: &self.files.recent, commands: &mut commands }.ui(ui);
        let hint = self.desk.as_ref().map_or("", |desk| status::hint(desk.workspace.view.tab));
        status::ui(ui, self.desk.iter_mut().flat_map(Desk::work).chain(self.files.work()), &mut self.notice, hint);
        match &mut self.desk {
            Some(desk) => desk.ui(ui, &mut commands, self.files.is_capturing()),
            None => start::ui(ui, &self.files.recent, &mut commands),
        }
        self.question_ui(ctx);
        drop_hint(ctx);
        commands.into_iter().for_each(|command| self.execute(ctx, command));
        self.retitle(ctx);
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.files.recent);
    }
}

fn drop_hint(ctx: &egui::Context) {
    if ctx.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let theme = Theme::of_context(ctx);
    let (painter, rect) =
        (ctx.layer_painter(egui::LayerId::new(egui::Order::Foreground, Id::unique("drop"))), ctx.content_rect());
    painter.rect_filled(rect, 0.0, theme.canvas.gamma_multiply(0.85));
    painter.text(rect.center(), Align2::CENTER_CENTER, "Drop to open", theme::bold(24.0), theme.text);
}
