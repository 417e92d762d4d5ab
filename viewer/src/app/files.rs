//! Asking for files, and reading and writing them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use egui::{ColorImage, Rect};
use fusescope_analysis::session::{self, Session};
use fusescope_words as words;

use crate::state::job::{Job, Watch, Work};
use crate::state::model::Subject;
use crate::state::view::Output;
use crate::state::workspace::Before;
use crate::views::panes;

const MOST_RECENT: usize = 8;

/// Why a file is asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Open,
    Before,
    Session,
    Source,
    Code(Output),
    Html,
    Svg,
    Png,
}

impl Purpose {
    /// Kernels go into a folder, which has none.
    fn extension(self) -> &'static str {
        match self {
            Self::Open | Self::Before | Self::Source => "mlir",
            Self::Code(Output::Mlir) => "fused.mlir",
            Self::Code(Output::Kernels(_)) => "",
            Self::Html => "html",
            Self::Session => "ron",
            Self::Svg => "svg",
            Self::Png => "png",
        }
    }
}

/// Asks the user for a file: to save under a suggested path or, without one, to open. A suggestion that is a folder
/// asks for a folder.
pub type Chooser = Arc<dyn Fn(Option<&Path>) -> Option<PathBuf> + Send + Sync>;

fn native_dialog(suggestion: Option<&Path>) -> Option<PathBuf> {
    let dialog = rfd::FileDialog::new();
    let Some(path) = suggestion else {
        return dialog.add_filter("MLIR or session", &["mlir", "ron"]).add_filter("Any file", &["*"]).pick_file();
    };
    if path.is_dir() {
        return dialog.set_directory(path).pick_folder();
    }
    let extension = path.extension()?.to_string_lossy();
    let dialog = dialog.add_filter(extension.clone(), &[extension]).set_file_name(path.file_name()?.to_string_lossy());
    dialog.set_directory(std::path::absolute(path).ok()?.parent()?).save_file()
}

pub struct Files {
    pub chooser: Chooser,
    pub asking: Job<Purpose, Option<PathBuf>>,
    pub loading: Job<PathBuf, Session>,
    pub loading_before: Job<PathBuf, Before>,
    pub writing: Job<PathBuf, String>,
    /// The newest first.
    pub recent: Vec<PathBuf>,
    /// A screenshot that is on its way, and where it goes.
    capture: Option<(PathBuf, mpsc::Receiver<ColorImage>)>,
}

impl Files {
    pub fn new(recent: Vec<PathBuf>) -> Self {
        Self {
            chooser: Arc::new(native_dialog),
            asking: Job::default(),
            loading: Job::default(),
            loading_before: Job::default(),
            writing: Job::default(),
            recent,
            capture: None,
        }
    }

    /// `beside` is a file whose folder and name to suggest.
    pub fn ask(&mut self, ctx: &egui::Context, purpose: Purpose, beside: &Path) {
        if self.asking.is_busy() {
            return;
        }
        let suggestion = match purpose {
            Purpose::Open | Purpose::Before => None,
            Purpose::Code(Output::Kernels(_)) => std::path::absolute(beside).ok().map(|path| path.with_file_name("")),
            _ => Some(beside.with_extension(purpose.extension())),
        };
        let chooser = self.chooser.clone();
        let ask = move |_: &Watch| {
            let Some(mut path) = chooser(suggestion.as_deref()) else { return Ok(None) };
            let is_unnamed = purpose == Purpose::Session && !session::is_session_path(&path);
            if is_unnamed && path.add_extension(purpose.extension()) && path.exists() {
                return Err(format!("{} exists; choose it by its full name to replace it", path.display()));
            }
            Ok(Some(path))
        };
        self.asking.request(ctx, purpose, || ask);
    }

    pub fn load(&mut self, ctx: &egui::Context, path: PathBuf) {
        self.loading.reset();
        self.loading.request(ctx, path.clone(), || move |_: &Watch| Session::load(&path).map_err(|it| it.to_string()));
    }

    pub fn load_before(&mut self, ctx: &egui::Context, path: PathBuf) {
        self.loading_before.reset();
        self.loading_before.request(ctx, path.clone(), || {
            move |_: &Watch| {
                let text = session::read_source(&path).map_err(|error| error.to_string())?.into();
                Ok(Before { name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), text })
            }
        });
    }

    /// Writes what `fuse` prints to a file, or what `emit` writes into a folder. The job ends with a word on what it
    /// has left out.
    pub fn write_code(&mut self, ctx: &egui::Context, subject: Subject, output: Output, path: PathBuf) {
        let write = |path: &Path, bytes: &[u8]| session::write_atomically(path, bytes).map_err(|it| it.to_string());
        self.writing.reset();
        self.writing.request(ctx, path.clone(), || {
            move |_: &Watch| {
                let Output::Kernels(backend) = output else {
                    let printed = panes::printed(&subject)?;
                    write(&path, printed.text.as_bytes())?;
                    let warning = printed.warnings.iter().chain(&printed.omissions).next();
                    return Ok(warning.map(|it| format!(": {}", it.message)).unwrap_or_default());
                };
                let emitted = panes::emitted(&subject, backend)?;
                std::fs::create_dir_all(&path).map_err(|error| error.to_string())?;
                let written = emitted.all_files().map(|file| {
                    let file = file.map_err(|error| error.to_string())?;
                    write(&path.join(&file.name), &file.contents).map(|()| file.name)
                });
                let names = words::joined(written.collect::<Result<Vec<_>, _>>()?);
                Ok(match emitted.elided.len() {
                    0 => format!(": {names}"),
                    count => format!(", but for {} that the source elides: {names}", words::counted(count, "constant")),
                })
            }
        });
    }

    /// All that runs off the UI thread, each with a word for it.
    pub fn work(&mut self) -> [(&'static str, &mut dyn Work); 3] {
        [
            ("Reading the file", &mut self.loading),
            ("Reading the compiler's input", &mut self.loading_before),
            ("Saving", &mut self.writing),
        ]
    }

    pub fn remember(&mut self, path: &Path) {
        let Ok(path) = std::path::absolute(path) else { return };
        self.recent.retain(|earlier| *earlier != path);
        self.recent.insert(0, path);
        self.recent.truncate(MOST_RECENT);
    }

    /// Takes a part of this frame.
    pub fn capture(&mut self, ctx: &egui::Context, part: Rect, path: PathBuf) {
        let ((sender, receiver), window) = (mpsc::channel(), ctx.clone());
        let (part, scale) = (part.intersect(ctx.content_rect()).shrink(1.0), ctx.pixels_per_point());
        ctx.request_screenshot(move |image| {
            // Nobody listens if the window has closed.
            let _ = sender.send(image.region(&part, Some(scale)));
            window.request_repaint();
        });
        self.capture = Some((path, receiver));
    }

    pub fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    /// Writes the screenshot, if it has come.
    pub fn captured(&mut self) -> Option<(PathBuf, std::io::Result<()>)> {
        let image = self.capture.as_ref()?.1.try_recv().ok()?;
        let (path, mut png) = (self.capture.take()?.0, std::io::Cursor::new(Vec::new()));
        let [width, height] = image.resolution().map(|side| side as u32);
        let (colours, format) = (image::ColorType::Rgba8, image::ImageFormat::Png);
        let encoded = image::write_buffer_with_format(&mut png, image.as_raw(), width, height, colours, format);
        let written =
            encoded.map_err(std::io::Error::other).and_then(|()| session::write_atomically(&path, png.get_ref()));
        Some((path, written))
    }
}
