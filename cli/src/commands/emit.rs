use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use fusescope_codegen::{Backend, Error};
use fusescope_emit::{Emitted, TunedFor, check, emit_for};
use fusescope_words::printable;

use super::kernels::{self, KernelFlags};
use super::{create_folder, write_file};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::Flags;

const EXAMPLES: &str = "\
Examples:
  fusescope emit blur.mlir --target opencl
  fusescope emit softmax.mlir --target cuda -o kernels
  fusescope emit softmax.mlir --target triton -o kernels";

/// Write fused kernels, and what a host needs to launch them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Emit {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The language of the kernels
    #[arg(long, value_parser = kernels::one_of(&fusescope_mapping::WRITTEN))]
    target: Backend,
    /// The folder for the source, the manifest and any header [default: print only the source]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Let Triton round the factors of f32 products to TF32, which tensor cores take
    #[arg(long, conflicts_with = "exact")]
    tf32: bool,
    #[command(flatten)]
    kernel: KernelFlags,
    #[command(flatten)]
    flags: Flags,
}

impl Emit {
    pub fn execute(self) -> Result {
        match self.target == Backend::Triton {
            true if self.kernel.shape.is_some() => {
                return Err(Failure::Usage(
                    "--shape is not for --target triton, which tunes its own blocks".to_owned(),
                ));
            }
            false if self.tf32 => return Err(Failure::Usage("--tf32 is only for --target triton".to_owned())),
            _ => {}
        }
        let input = self.flags.open(&self.file, None)?;
        let target = fusescope_mapping::Target { tf32: self.tf32, ..self.kernel.target(self.target, &input) };
        let plans = kernels::plan(&input, target)?;
        let (mut taken, mut failed) = (HashSet::new(), false);
        for planned in &plans.functions {
            let function = &plans.document.functions[planned.position];
            let (solver, mut stem) = (planned.settings.new_solver(), None);
            let tuning = TunedFor { hardware: &planned.settings.hardware(), sizes: &planned.settings.sizes };
            // Chunks may repeat a name, and two names may become one in a file name.
            let mut stems = (2..).map(|copy| format!("f{copy}_{}", function.program.name));
            let bundle = loop {
                match check(&function.program, &solver).and_then(|()| {
                    emit_for(tuning, &planned.plan.fused, &planned.plan.fitted(target), stem.as_deref(), &solver)
                }) {
                    Ok(bundle) if !taken.insert(bundle.files[0].name.to_lowercase()) => stem = stems.next(),
                    unique => break unique,
                }
            };
            let refusal = match bundle {
                Ok(bundle) => {
                    for loops in &bundle.mapping.unconfirmed {
                        console::tell(&console::warning(format!("line {}: {loops}", loops.at.line)));
                    }
                    self.write(&bundle)?
                }
                Err(error) => Some(error),
            };
            if let Some(error) = refusal {
                kernels::tell_refusal(&input, &console::title(&function.program.name, function.chunk), error)?;
                failed = true;
            }
        }
        Failure::reported_if(failed)
    }

    /// Gives the refusal of a constant that cannot be decoded.
    fn write(&self, bundle: &Emitted) -> Result<Option<Error>> {
        let Some(folder) = self.output.as_deref().filter(|path| path.as_os_str() != "-") else {
            return console::print(&bundle.source()).map(|()| None);
        };
        create_folder(folder)?;
        for file in bundle.all_files() {
            let Ok(file) = file else { return Ok(file.err()) };
            let path = folder.join(&file.name);
            write_file(&path, &file.contents)?;
            console::tell(&format!("wrote {}\n", printable(&path.to_string_lossy())));
        }
        if !bundle.elided.is_empty() {
            let count = fusescope_words::counted(bundle.elided.len(), "constant");
            console::tell(&console::note(format!("the file elides {count}; the manifest names the files to supply")));
        }
        Ok(None)
    }
}
