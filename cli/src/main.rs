//! The `fusescope` command: flags, files and exit statuses around the libraries.

mod batch;
mod commands;
mod console;
mod failure;
mod input;
mod npy;

use std::env;
use std::process::ExitCode;

use clap::Parser;

use commands::Cli;

/// Analysis makes many small, short-lived expressions, and spent a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Outside a desktop, the Mesa layer that picks a display's card prints an error, though nothing is wrong.
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|name| env::var_os(name).is_none()) {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var("NODEVICE_SELECT", "1") };
    }
    match Cli::parse().execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
