use std::path::PathBuf;

use clap::Args;
use fusescope_analysis::session::is_session_path;

use crate::failure::{Failure, Result};
use crate::input::{Flags, Form, Input};

const EXAMPLES: &str = "\
Examples:
  fusescope view
  fusescope view blur.mlir --target gpu
  fusescope view dump.txt --before blur.mlir
  fusescope view blur.ron";

/// Open the desktop viewer
#[derive(Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct View {
    /// MLIR text, a .ron session, or - for standard input [default: the start screen]
    file: Option<PathBuf>,
    /// What a compiler was given: show what it did to make FILE, which is its output or its dump
    #[arg(long, value_name = "INPUT", requires = "file")]
    before: Option<PathBuf>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    #[command(flatten)]
    flags: Flags,
}

impl View {
    pub fn execute(self) -> Result {
        let input = self.file.as_deref().map(|path| self.flags.open(path, self.target)).transpose()?;
        let before = self.before.as_deref().map(|path| self.flags.open(path, None)).transpose()?;
        let saved_at = self.file.filter(|path| is_session_path(path));
        run(input, saved_at, before).map_err(Failure::Unavailable)
    }
}

#[cfg(feature = "viewer")]
fn run(input: Option<Input>, saved_at: Option<PathBuf>, before: Option<Input>) -> std::result::Result<(), String> {
    let before = before.map(|it| fusescope_viewer::Before { name: it.name, text: it.source });
    fusescope_viewer::run(input.map(Input::into_session), saved_at, before).map_err(|why| why.to_string())
}

#[cfg(not(feature = "viewer"))]
fn run(_: Option<Input>, _: Option<PathBuf>, _: Option<Input>) -> std::result::Result<(), String> {
    Err("this fusescope was built without the viewer; install it again without --no-default-features".to_owned())
}

/// Whether this build has the viewer, and there is a display for it.
pub fn is_possible() -> bool {
    let named = |variable| std::env::var_os(variable).is_some_and(|display| !display.is_empty());
    cfg!(feature = "viewer")
        && (cfg!(any(windows, target_os = "macos")) || named("DISPLAY") || named("WAYLAND_DISPLAY"))
}
