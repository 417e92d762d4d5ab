//! What a run tells its caller.

use fusescope_mapping::{Backend, Tuning};
use serde::Serialize;

/// The outcome of running one function's kernels. It serialises as `run --format json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunReport {
    /// Without the `@`.
    pub function: String,
    /// The backend that ran.
    pub target: Backend,
    /// The device's name.
    pub device: String,
    /// How many kernels the fused function has.
    pub kernels: usize,
    /// How many it has with one for each nest.
    pub unfused_kernels: usize,
    /// The largest difference from the interpreter, relative to the size of the expected values.
    pub max_error: f64,
    /// The largest `max_error` that passes.
    pub tolerance: f64,
    /// Whether the kernels agree with the interpreter.
    pub passed: bool,
    /// If they do not: the worst element, and both of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<String>,
    /// The launch shape that ran; after tuning, the winner.
    pub shape: Tuning,
    /// Measured only when asked for, and only for kernels that passed.
    #[serde(flatten)]
    pub timings: Option<Timings>,
}

/// Medians of device time, after warm-up and without transfers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timings {
    /// The fused kernels.
    pub fused_ms: f64,
    /// One kernel for each nest.
    pub unfused_ms: f64,
    /// Bytes read and written by a plain copy, in gigabytes a second.
    pub copy_gbps: f64,
    /// The time to move each input and output once at that speed.
    pub floor_ms: f64,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, such as `tuning`.
    pub stage: &'static str,
    /// Steps of this stage that are finished.
    pub done: usize,
    /// Steps that this stage has.
    pub total: usize,
}
