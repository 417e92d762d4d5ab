//! The command line. Each command's flags and help stand beside its code.

mod analyze;
mod compare;
mod devices;
mod emit;
mod explain;
mod fuse;
mod kernels;
mod remarks;
mod run;
mod samples;
mod verify;
mod view;

use std::path::Path;
use std::{io, panic, thread};

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use fusescope_analysis::session;
use fusescope_analyzer::Report;
use fusescope_ir::threads::STACK_BYTES;

use crate::console;
use crate::failure::{Failure, Result};

const EXAMPLES: &str = "\
Examples:
  fusescope samples blur > blur.mlir     get a program to try
  fusescope analyze blur.mlir            nests, dependences, candidates and the plan
  fusescope explain blur.mlir 0 1        why two nests do or do not fuse
  fusescope fuse blur.mlir -o fused.mlir
  fusescope verify blur.mlir fused.mlir  prove that two programs compute the same
  fusescope run blur.mlir --bench        run the kernels, check them and time them

FILE is MLIR text, a saved .ron session, or - for standard input.
Exit status: 0 done; 1 the input has errors or a check failed; 2 wrong usage; 3 no usable device or display.";

/// Finds which loops of an MLIR program can fuse, says why the others cannot, and writes the fused program or kernels
#[derive(Parser)]
#[command(name = "fusescope", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Analyze(analyze::Analyze),
    Explain(explain::Explain),
    Remarks(remarks::Remarks),
    Fuse(fuse::Fuse),
    Compare(compare::Compare),
    Verify(verify::Verify),
    Emit(emit::Emit),
    Run(run::Run),
    View(view::View),
    Devices(devices::Devices),
    Samples(samples::Samples),
    /// Print the JSON Schema of `analyze --format json`
    #[command(after_help = "Example:\n  fusescope schema > report.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(fusescope completions bash)")]
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum TextOrJson {
    /// For reading
    Text,
    /// One object a line
    Json,
}

impl Cli {
    pub fn execute(self) -> Result {
        match self.command {
            Some(Command::Analyze(command)) => console::with_clock(|| command.execute()),
            Some(Command::Explain(command)) => on_large_stack(|| command.execute()),
            Some(Command::Fuse(command)) => on_large_stack(|| command.execute()),
            Some(Command::Remarks(command)) => on_large_stack(|| command.execute()),
            Some(Command::Compare(command)) => on_large_stack(|| command.execute()),
            Some(Command::Verify(command)) => on_large_stack(|| command.execute()),
            Some(Command::Emit(command)) => on_large_stack(|| command.execute()),
            Some(Command::Run(command)) => on_large_stack(|| command.execute()),
            Some(Command::Devices(command)) => command.execute(),
            // Some systems allow windows only on the main thread.
            Some(Command::View(command)) => command.execute(),
            Some(Command::Samples(command)) => command.execute(),
            Some(Command::Schema) => {
                console::print(&console::line(serde_json::to_string_pretty(&Report::schema()).expect("plain JSON")))
            }
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "fusescope", &mut script);
                console::print(&String::from_utf8_lossy(&script))
            }
            None if view::is_possible() => view::View::default().execute(),
            None => Err(Failure::Usage(format!(
                "no command was given, and the viewer cannot open here\n\n{}",
                Self::command().render_help()
            ))),
        }
    }
}

fn on_large_stack(command: impl FnOnce() -> Result + Send) -> Result {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, command);
        let worker = worker.map_err(|error| Failure::Error(format!("cannot start a thread: {error}")))?;
        console::with_clock(|| worker.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

fn create_folder(folder: &Path) -> Result {
    std::fs::create_dir_all(folder).map_err(|error| Failure::at(folder, error))
}

fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result {
    write_pieces(path, &[bytes])
}

fn write_pieces(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result {
    session::write_pieces_atomically(path, pieces).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::at(path, error),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_consistent_and_every_command_has_an_example() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains(&format!("fusescope {}", command.get_name())), "{}", command.get_name());
        }
    }
}
