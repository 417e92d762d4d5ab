use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use fusescope_analysis::samples;
use fusescope_generate as generate;

use super::{create_folder, write_file};
use crate::console;
use crate::failure::{Failure, Result};

const EXAMPLES: &str = "\
Examples:
  fusescope samples
  fusescope samples softmax | fusescope analyze -
  fusescope samples -o kernels";

/// List the built-in sample programs, or print one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Samples {
    /// The sample to print
    #[arg(value_parser = PossibleValuesParser::new(samples::ALL.iter().map(|sample| sample.name)))]
    name: Option<String>,
    /// Write it, or all of them, into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the generated program with this seed, rich in what trips loop fusers
    #[arg(long, value_name = "SEED", conflicts_with_all = ["name", "output"])]
    random: Option<u64>,
}

impl Samples {
    pub fn execute(&self) -> Result {
        if let Some(seed) = self.random {
            return console::print(&generate::program(seed));
        }
        let picked = self.name.as_deref().and_then(samples::find);
        let Some(folder) = &self.output else {
            let list =
                || samples::ALL.iter().map(|sample| format!("{:<18}{}\n", sample.name, sample.summary)).collect();
            return console::print(&picked.map_or_else(list, |sample| sample.source.to_owned()));
        };
        create_folder(folder)?;
        for sample in picked.map_or(samples::ALL, std::slice::from_ref) {
            let path = folder.join(sample.name).with_extension("mlir");
            if std::fs::read(&path).is_ok_and(|existing| existing != sample.source.as_bytes()) {
                return Err(Failure::at(&path, "not overwritten, because it differs from the sample"));
            }
            write_file(&path, sample.source)?;
        }
        Ok(())
    }
}
