use std::path::PathBuf;

use clap::Args;
use fusescope_analysis::explain;
use fusescope_analyzer::explain::ExplainError;

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Form};

const EXAMPLES: &str = "\
Examples:
  fusescope explain blur.mlir 0 1
  fusescope explain softmax.mlir 1 2 --depth 2 --target gpu";

/// Say why two nests do or do not fuse, with a witness and a repair
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The earlier nest, as `analyze` numbers it
    #[arg(value_name = "SRC")]
    source: usize,
    /// The later nest
    #[arg(value_name = "DST")]
    destination: usize,
    /// Only the fusion of this many loops [default: every depth]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    /// Price kernels as `emit --exact` makes them: with no rescaling, and reductions in their order
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Explain {
    pub fn execute(&self) -> Result {
        let mut input = self.flags.open(&self.file, self.target)?;
        input.session.options.exact = self.exact;
        let (name, text) = (&input.name, input.text());
        match explain::alone(&input.source, input.options(), [self.source, self.destination], self.depth) {
            Ok(explanation) => {
                console::print(&console::line(explanation.render(name, text, console::colour_in_results())))
            }
            Err(ExplainError::Input(diagnostics)) => input.check(&diagnostics).and(Err(Failure::Reported)),
            Err(question) => Err(Failure::Usage(question.to_string())),
        }
    }
}
