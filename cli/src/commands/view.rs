use std::path::PathBuf;

use clap::Args;
use fusescope_analysis::session::is_session_path;

use crate::failure::{Failure, Result};
use crate::input::{Flags, Form};

const EXAMPLES: &str = "\
Examples:
  fusescope view
  fusescope view blur.mlir --target gpu
  fusescope view blur.ron";

/// Open the desktop viewer
#[derive(Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct View {
    /// MLIR text, a .ron session, or - for standard input [default: the start screen]
    file: Option<PathBuf>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    #[command(flatten)]
    flags: Flags,
}

impl View {
    pub fn execute(self) -> Result {
        let input = self.file.as_deref().map(|path| self.flags.open(path, self.target)).transpose()?;
        let saved_at = self.file.filter(|path| is_session_path(path));
        run(input.map(|input| input.session), saved_at).map_err(|why| Failure::Unavailable(why.to_string()))
    }
}

#[cfg(feature = "viewer")]
use fusescope_viewer::run;

#[cfg(not(feature = "viewer"))]
fn run(_: Option<fusescope_analysis::session::Session>, _: Option<PathBuf>) -> std::result::Result<(), &'static str> {
    Err("this fusescope was built without the viewer; install it again without --no-default-features")
}

/// Whether this build has the viewer, and there is a display for it.
pub fn is_possible() -> bool {
    let named = |variable| std::env::var_os(variable).is_some_and(|display| !display.is_empty());
    cfg!(feature = "viewer")
        && (cfg!(any(windows, target_os = "macos")) || named("DISPLAY") || named("WAYLAND_DISPLAY"))
}
