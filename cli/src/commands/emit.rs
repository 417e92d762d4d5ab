use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use fusescope_codegen::Backend;
use fusescope_emit::{Emitted, check, emit};
use fusescope_words::printable;

use super::kernels::{self, KernelFlags};
use super::{create_folder, write_file};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::Flags;

const EXAMPLES: &str = "\
Examples:
  fusescope emit blur.mlir --target opencl
  fusescope emit softmax.mlir --target cuda -o kernels";

/// Write fused kernels, and what a host needs to launch them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Emit {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The language of the kernels
    #[arg(long, value_parser = kernels::backends())]
    target: Backend,
    /// The folder for the source, the manifest and any header [default: print only the source]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    kernel: KernelFlags,
    #[command(flatten)]
    flags: Flags,
}

impl Emit {
    pub fn execute(self) -> Result {
        let input = self.flags.open(&self.file, None)?;
        let target = self.kernel.target(self.target, &input);
        let plans = kernels::plan(&input, target)?;
        let (mut taken, mut failed) = (HashSet::new(), false);
        for planned in &plans.functions {
            let function = &plans.document.functions[planned.position];
            let (solver, mut stem) = (planned.settings.new_solver(), None);
            // Chunks may repeat a name, and two names may become one in a file name.
            let mut stems = (2..).map(|copy| format!("f{copy}_{}", function.program.name));
            let bundle = loop {
                match check(&function.program, &solver)
                    .and_then(|()| emit(&planned.plan.fused, &planned.plan.fitted(target), stem.as_deref(), &solver))
                {
                    Ok(bundle) if !taken.insert(bundle.files[0].name.to_lowercase()) => stem = stems.next(),
                    unique => break unique,
                }
            };
            match bundle {
                Ok(bundle) => {
                    for loops in &bundle.mapping.unconfirmed {
                        console::tell(&console::warning(format!("line {}: {loops}", loops.at.line)));
                    }
                    self.write(&bundle)?
                }
                Err(error) => {
                    kernels::tell_refusal(&input, &console::title(&function.program.name, function.chunk), error)?;
                    failed = true;
                }
            }
        }
        Failure::reported_if(failed)
    }

    fn write(&self, bundle: &Emitted) -> Result {
        let Some(folder) = self.output.as_deref().filter(|path| path.as_os_str() != "-") else {
            return console::print(&bundle.source());
        };
        create_folder(folder)?;
        for file in &bundle.files {
            let path = folder.join(&file.name);
            write_file(&path, &file.contents)?;
            console::tell(&format!("wrote {}\n", printable(&path.to_string_lossy())));
        }
        if !bundle.elided.is_empty() {
            let count = fusescope_words::counted(bundle.elided.len(), "constant");
            console::tell(&console::note(format!("the file elides {count}; the manifest names the files to supply")));
        }
        Ok(())
    }
}
