//! Asking for files, and reading and writing them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use egui::{ColorImage, Rect};
use fusescope_analysis::session::{self, Session};

use crate::state::job::{Job, Watch, Work};

const MOST_RECENT: usize = 8;

/// Why a file is asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Open,
    Session,
    Source,
    Svg,
    Png,
}

impl Purpose {
    fn extension(self) -> &'static str {
        match self {
            Self::Open | Self::Source => "mlir",
            Self::Session => "ron",
            Self::Svg => "svg",
            Self::Png => "png",
        }
    }
}

/// Asks the user for a file: to save under a suggested path or, without one, to open.
pub type Chooser = Arc<dyn Fn(Option<&Path>) -> Option<PathBuf> + Send + Sync>;

fn native_dialog(suggestion: Option<&Path>) -> Option<PathBuf> {
    let dialog = rfd::FileDialog::new();
    let Some(path) = suggestion else {
        return dialog.add_filter("MLIR or session", &["mlir", "ron"]).add_filter("Any file", &["*"]).pick_file();
    };
    let extension = path.extension()?.to_string_lossy();
    let dialog = dialog.add_filter(extension.clone(), &[extension]).set_file_name(path.file_name()?.to_string_lossy());
    dialog.set_directory(std::path::absolute(path).ok()?.parent()?).save_file()
}

pub struct Files {
    pub chooser: Chooser,
    pub asking: Job<Purpose, Option<PathBuf>>,
    pub loading: Job<PathBuf, Session>,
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
            recent,
            capture: None,
        }
    }

    /// `beside` is a file whose folder and name to suggest.
    pub fn ask(&mut self, ctx: &egui::Context, purpose: Purpose, beside: &Path) {
        if self.asking.is_busy() {
            return;
        }
        let (chooser, suggestion) = (self.chooser.clone(), beside.with_extension(purpose.extension()));
        let ask = move |_: &Watch| {
            let Some(mut path) = chooser((purpose != Purpose::Open).then_some(&suggestion)) else { return Ok(None) };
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
