//! From a plan to files.

use fusescope_analyzer::fusion::Plan;
use fusescope_analyzer::ir::Program;

use crate::manifest::Manifest;
use crate::{Backend, Error, Tuning};

/// How to write kernels. Start from [`EmitOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitOptions {
    /// Keeps the order of reductions and turns off fused multiply-add.
    pub exact: bool,
    /// The launch shape; [`Tuning::CARD`] if there is none.
    pub shape: Option<Tuning>,
    /// What the names of files and kernels start with, once made safe; the function's name if there is none.
    pub stem: Option<String>,
}

/// One function's kernels, and what a host needs to launch them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bundle {
    /// The kernels' source, the JSON manifest, then any header and constants.
    pub files: Vec<File>,
    #[doc(hidden)]
    pub manifest: Manifest,
}

/// A file of a [`Bundle`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Only ASCII letters, digits, `_` and `.`.
    pub name: String,
    /// UTF-8 text, unless the name ends in `.bin`.
    pub contents: Vec<u8>,
}

impl Bundle {
    /// The kernels' source.
    pub fn source(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.files[0].contents)
    }
}

/// Writes the kernels of `plan`, which was made from `program` for the `gpu` target.
#[doc(hidden)]
pub fn emit(program: &Program, _plan: &Plan, _backend: Backend, _options: &EmitOptions) -> Result<Bundle, Error> {
    Err(Error::refused(program.at, "kernels are not written yet"))
}
