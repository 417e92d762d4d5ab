//! The `fusescope` command: flags, files and exit statuses around the libraries. The Python package runs it too.

mod batch;
mod commands;
mod console;
mod failure;
mod input;
mod npy;

use std::env;
use std::ffi::OsString;

use clap::Parser;

use commands::Cli;

/// Runs a command line, which starts with the program's name, and returns its exit status.
///
/// # Safety
///
/// It sets an environment variable, so no other thread may exist yet.
#[doc(hidden)]
pub unsafe fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // Outside a desktop, the Mesa layer that picks a display's card prints an error, though nothing is wrong.
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|name| env::var_os(name).is_none()) {
        // SAFETY: the caller's promise.
        unsafe { env::set_var("NODEVICE_SELECT", "1") };
    }
    Cli::parse_from(arguments).execute().map_or_else(failure::Failure::report, |()| 0)
}
