//! Fused CUDA, OpenCL and WGSL kernels from fusescope plans.

mod backend;
mod device;
mod emit;
mod error;
mod run;
mod tuning;

#[doc(hidden)]
pub mod manifest;

pub use backend::Backend;
pub use device::{Availability, DeviceInfo, devices};
pub use emit::{Bundle, EmitOptions, File, emit};
pub use error::{Error, Position};
pub use run::{Progress, Run, RunOptions, RunReport, Timings, run};
pub use tuning::Tuning;
