use std::path::PathBuf;

use clap::Args;
use fusescope_analysis::compare::{self, Comparison, Side};
use fusescope_analysis::selects;
use fusescope_interp::has_param;
use fusescope_words::printable;

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, ParamFlags, SelectionFlags, is_standard_input};

const EXAMPLES: &str = "\
Examples:
  fusescope compare blur.mlir fused.mlir
  fusescope fuse symbolic_sizes.mlir | fusescope compare symbolic_sizes.mlir - --param rows=0";

/// Run two programs in the reference interpreter on the same data, and name the first element that differs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compare {
    /// The program for which sizes and data are chosen: MLIR text, a .ron session, or - for standard input
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The program that should compute the same
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Chooses the data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    params: ParamFlags,
}

impl Compare {
    pub fn execute(self) -> Result {
        if is_standard_input(&self.first) && is_standard_input(&self.second) {
            return Err(Failure::Usage("only one of the two programs can come from standard input".to_owned()));
        }
        let flags = Flags { selection: self.selection, params: self.params, ..Flags::default() };
        let (first, second) = (flags.open(&self.first, None)?, flags.open(&self.second, None)?);
        let documents = [first.document(), second.document()];
        Failure::reported_if(documents.iter().any(|document| document.has_errors()))?;
        let (options, picked) = (first.options(), first.picked(&documents[0])?);
        if let Some(name) = options.params.keys().find(|name| !picked.iter().any(|it| has_param(&it.program, name))) {
            return Err(Failure::Usage(format!("--param {}: no argument or size has this name", printable(name))));
        }
        let is_picked = |chunk, name: &str| selects(options, name, chunk);
        let mut failed = false;
        for function in compare::documents(&documents[0], &documents[1], is_picked, &options.params, self.seed) {
            let title = console::title(&function.name, function.chunk);
            failed |= !matches!(function.outcome, Ok(Comparison { difference: None, .. }));
            match function.outcome {
                Ok(Comparison { chosen, difference }) => {
                    console::tell_chosen(&title, &chosen);
                    let verdict = difference.map_or("same".to_owned(), |difference| format!("differs: {difference}"));
                    console::print_verdict(&format!("{title}: {verdict}\n"))?;
                }
                Err(stopped) => if stopped.side == Side::First { &first } else { &second }.cannot_run(stopped.error)?,
            }
        }
        Failure::reported_if(failed)
    }
}
