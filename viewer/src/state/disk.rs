//! Follows the source file as other programs change it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fusescope_analysis::session;
use notify::{RecursiveMode, Watcher};

use super::job::{Job, Watch, Work};

pub struct Disk {
    path: PathBuf,
    /// The file's text when it was last read or written.
    known: Arc<String>,
    /// Counts the changes that the watcher has seen.
    changes: Arc<AtomicU64>,
    reading: Job<u64, String>,
    /// A file that cannot be watched is still shown and saved.
    _watcher: Option<notify::RecommendedWatcher>,
}

impl Disk {
    pub fn new(ctx: &egui::Context, path: PathBuf, known: Arc<String>) -> Self {
        let changes = Arc::<AtomicU64>::default();
        let _watcher = watch(ctx.clone(), &path, changes.clone());
        Self { path, known, changes, reading: Job::default(), _watcher }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn known(&self) -> &Arc<String> {
        &self.known
    }

    /// If the file has just turned out to have changed, returns the text that it had before.
    pub fn poll(&mut self, ctx: &egui::Context) -> Option<Arc<String>> {
        let arrived = self.reading.poll();
        let fresh = self.reading.current().filter(|text| arrived && **text != *self.known).cloned();
        let changes = self.changes.load(Relaxed);
        if changes > 0 {
            self.reading.request(ctx, changes, || {
                let path = self.path.clone();
                move |_: &Watch| match path.is_file() {
                    true => session::read_source(&path).map_err(|error| error.to_string()),
                    false => Err("the file is gone".to_owned()),
                }
            });
        }
        Some(std::mem::replace(&mut self.known, fresh?.into()))
    }

    pub fn write(&mut self, text: Arc<String>) -> std::io::Result<()> {
        session::write_atomically(&self.path, text.as_bytes())?;
        self.known = text;
        Ok(())
    }
}

/// Watches the folder, because many editors save by putting a new file in the old one's place.
fn watch(ctx: egui::Context, path: &Path, changes: Arc<AtomicU64>) -> Option<notify::RecommendedWatcher> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
    let name = path.file_name()?.to_owned();
    let listen = move |event: notify::Result<notify::Event>| {
        let is_ours = |event: notify::Event| {
            !event.kind.is_access() && event.paths.iter().any(|path| path.file_name() == Some(&name))
        };
        if event.is_ok_and(is_ours) {
            changes.fetch_add(1, Relaxed);
            ctx.request_repaint();
        }
    };
    let mut watcher = notify::recommended_watcher(listen).ok()?;
    watcher.watch(path.parent()?, RecursiveMode::NonRecursive).ok()?;
    Some(watcher)
}
