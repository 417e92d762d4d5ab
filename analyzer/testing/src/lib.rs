//! What the tests of every crate share: seeds, outside tools and files, and the record of what was left out.

mod api;

use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub use api::Plain;

/// `scripts/test` sets this to a file, in which tests list what they leave out.
const RECORD: &str = "FUSESCOPE_LEFT_OUT";

/// `FUSESCOPE_CASES` seeds from `FUSESCOPE_SEED` on.
pub fn seeds(usual_count: u64) -> Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a count or seed is a number"));
    let first = setting("FUSESCOPE_SEED").unwrap_or(0);
    first..first + setting("FUSESCOPE_CASES").unwrap_or(usual_count)
}

/// Notes that a test goes without something that no script can install, such as a card.
pub fn left_out(why: impl Display) {
    let line = format!("{why}\t{}\n", std::thread::current().name().unwrap_or("a test"));
    eprint!("left out: {line}");
    if let Some(record) = std::env::var_os(RECORD) {
        File::options().create(true).append(true).open(record).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// A test lacks something that `scripts/test` installs. Under that script it fails, and elsewhere it goes without.
#[track_caller]
pub fn missing(why: impl Display) {
    assert!(std::env::var_os(RECORD).is_none(), "scripts/test should have installed this: {why}");
    left_out(why);
}

/// Runs a tool that `scripts/test` installs. `None` if it is [`missing`].
#[track_caller]
pub fn run_tool(command: &mut Command) -> Option<Output> {
    match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            missing(format_args!("{} is absent", command.get_program().display()));
            None
        }
        outcome => Some(outcome.unwrap()),
    }
}

/// A file or folder of the public corpus beside the checkout. `None` if it is [`left_out`].
pub fn shared(relative: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let absent = if folder.exists() { relative } else { "" };
    folder.join(relative).canonicalize().inspect_err(|_| left_out(format_args!("../shared/{absent} is absent"))).ok()
}
