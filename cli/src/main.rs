//! The `fusescope` command: flags, files and exit statuses around the libraries.

mod batch;
mod commands;
mod console;
mod failure;
mod input;
mod npy;

use std::process::ExitCode;

use clap::Parser;

use commands::Cli;

/// The reader and the analyses recurse once for each level of nesting, and isl recurses too.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    match Cli::parse().execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
