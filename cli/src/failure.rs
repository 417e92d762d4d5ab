//! The ways in which a command ends early, and their exit statuses.

use std::fmt::Display;
use std::path::Path;

use fusescope_words::printable;

use crate::console;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The input has errors or a check failed, and the user has been told.
    Reported,
    Error(String),
    Usage(String),
    /// No device or display.
    Unavailable(String),
    /// Whoever read the output has seen enough.
    ClosedPipe,
}

impl Failure {
    pub fn at(path: &Path, cause: impl Display) -> Self {
        Self::Error(format!("{}: {cause}", printable(&path.to_string_lossy())))
    }

    pub fn reported_if(failed: bool) -> Result {
        if failed { Err(Self::Reported) } else { Ok(()) }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self) -> u8 {
        let (status, message) = match self {
            Self::ClosedPipe => return 0,
            Self::Reported => return 1,
            Self::Error(message) => (1, message),
            Self::Usage(message) => (2, message),
            Self::Unavailable(message) => (3, message),
        };
        console::tell(&console::error(message));
        status
    }
}
