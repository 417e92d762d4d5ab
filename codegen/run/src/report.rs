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
    /// Whether the outputs were held against the interpreter's, or against expected ones.
    pub checked: bool,
    /// The largest difference that the check found, relative to the size of the expected values.
    pub max_error: Option<f64>,
    /// The largest `max_error` that passes.
    pub tolerance: Option<f64>,
    /// Whether the kernels ran, and passed any check.
    pub passed: bool,
    /// If they did not: the worst element, and both of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<String>,
    /// The launch shape that ran; after tuning, the winner.
    pub shape: Tuning,
    /// Measured only when asked for.
    #[serde(flatten)]
    pub timings: Option<Timings>,
    /// Measured with `timings`: each fused kernel, in the manifest's order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_kernel: Option<Vec<KernelTime>>,
}

/// The time of one kernel, summed over its launches in one run of the function.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelTime {
    /// As the manifest has it.
    pub name: String,
    /// How it spreads its work.
    pub shape: String,
    /// The source lines of its loops.
    pub lines: Vec<u32>,
    /// The median of the device's time.
    pub ms: f64,
    /// What the model of time expects.
    pub predicted_ms: Option<f64>,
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

impl Timings {
    /// Whether the fused kernels are slower than the unfused ones, by more than timings scatter.
    pub fn fused_loses(&self) -> bool {
        const SCATTER: f64 = 0.05;
        const JITTER_MS: f64 = 0.005;
        self.fused_ms > self.unfused_ms * (1.0 + SCATTER) + JITTER_MS
    }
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
