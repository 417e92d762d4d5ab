use std::path::PathBuf;

use clap::Args;
use fusescope_analysis::session::is_session_path;

use super::write_file;
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Form};

const EXAMPLES: &str = "\
Examples:
  fusescope fuse blur.mlir -o fused.mlir
  fusescope fuse softmax.mlir --target gpu --forbid 0,1
  mlir-opt --canonicalize blur.mlir | fusescope fuse -";

/// Print the fused program as MLIR
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fuse {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    #[command(flatten)]
    flags: Flags,
}

impl Fuse {
    pub fn execute(&self) -> Result {
        if self.output.as_deref().is_some_and(is_session_path) {
            return Err(Failure::Usage("`fuse` writes MLIR, and .ron names a session; see `analyze --save`".into()));
        }
        let input = self.flags.open(&self.file, self.target)?;
        let fused = fusescope_analyzer::fuse(input.text(), input.options());
        input.check(&fused.diagnostics)?;
        let text = fused.text.ok_or(Failure::Reported)?;
        match self.output.as_deref().filter(|path| path.as_os_str() != "-") {
            Some(path) => write_file(path, text),
            None => console::print(&text),
        }
    }
}
