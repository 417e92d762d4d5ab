//! The session file's format. The frozen sessions of the tests hold each version, the types that it borrows included.

use std::borrow::Cow;
use std::io;

use ron::error::SpannedError;
use ron::ser::PrettyConfig;
use serde::{Deserialize, Serialize};

use super::{Error, View};
use crate::Options;

/// The format version that is written, and the highest that is read. Version 1 lacks the machine and the solver.
pub const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Session", deny_unknown_fields)]
pub struct Stored {
    pub version: u64,
    #[serde(default)]
    pub path: Option<String>,
    /// Whether `source` differed from the file at `path` when it was saved.
    #[serde(default)]
    pub edited: bool,
    /// Whose numbers and fingerprints name the nests. It is left out where the first release has the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub numbering: Option<u32>,
    #[serde(default)]
    pub options: Options,
    #[serde(default)]
    pub view: View,
    /// One string a line, so that a diff shows the lines that changed.
    pub source: Vec<String>,
}

/// What every version of the format has in common.
#[derive(Deserialize)]
#[serde(rename = "Session")]
struct Header {
    version: u64,
}

impl Stored {
    pub fn parse(text: &str) -> Result<Self, Error> {
        // RON ends a comment only at a line feed. Strings hold their own line ends as escapes.
        let text = &if text.contains('\n') { Cow::Borrowed(text) } else { Cow::Owned(text.replace('\r', "\n")) };
        let stored = ron::from_str::<Self>(text);
        let version = match &stored {
            Ok(stored) => Some(stored.version),
            Err(_) => ron::from_str::<Header>(text).ok().map(|header| header.version),
        };
        match version {
            Some(version) if version > VERSION => Err(Error::Newer(version)),
            _ => stored.map_err(damaged),
        }
    }

    pub fn print(&self) -> io::Result<String> {
        let text = ron::ser::to_string_pretty(self, PrettyConfig::new().new_line("\n")).map_err(io::Error::other)?;
        Ok(format!("// A fusescope session. Open it with `fusescope view` or `fusescope analyze`.\n{text}\n"))
    }
}

fn damaged(error: SpannedError) -> Error {
    Error::Damaged { line: error.span.start.line, column: error.span.start.col, cause: error.code.to_string() }
}
