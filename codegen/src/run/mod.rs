//! Runs a function's kernels on a device, checks them against the interpreter, and times them.

mod report;

use std::ops::ControlFlow;

use fusescope_analyzer::fusion::{Plan, Settings};
use fusescope_analyzer::interp::{Inputs, Outputs};
use fusescope_analyzer::ir::Program;

pub use report::{Progress, RunReport, Timings};

use crate::{Backend, Error, Tuning};

/// How to run kernels. Start from [`RunOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunOptions {
    /// The backend; that of the best device present if there is none.
    pub backend: Option<Backend>,
    /// Keeps the order of reductions and turns off fused multiply-add.
    pub exact: bool,
    /// Also times the fused kernels, the unfused ones and a plain copy.
    pub bench: bool,
    /// Tries a few launch shapes and keeps the fastest.
    pub tune: bool,
    /// The launch shape; one that suits the device if there is none.
    pub shape: Option<Tuning>,
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Run {
    pub report: RunReport,
    /// What the device computed.
    pub outputs: Outputs,
}

/// Runs the kernels of `plan`, which was made from `program` with `settings` for the `gpu` target.
#[doc(hidden)]
pub fn run(
    _program: &Program,
    _plan: &Plan,
    _settings: &Settings,
    _inputs: &Inputs,
    _options: &RunOptions,
    _progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Run, Error> {
    Err(Error::NoDevice("kernels do not run yet".to_owned()))
}
