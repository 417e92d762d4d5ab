//! Fused CUDA, OpenCL and WGSL kernels from fusescope plans.

mod api;
mod backend;
mod device;
mod emit;
mod error;
mod kernel;
mod lower;
mod map;
mod print;
mod rewrite;
mod run;
mod target;
mod tuning;

#[doc(hidden)]
pub mod manifest;

pub use api::kernels;
pub use backend::Backend;
#[doc(hidden)]
pub use device::nvrtc::{Compiled, compile_cuda};
pub use device::{Availability, DeviceInfo, devices};
pub use emit::{Bundle, EmitOptions, File, emit};
pub use error::{Error, Position};
pub use run::{Progress, Run, RunOptions, RunReport, Timings, run};
#[doc(hidden)]
pub use run::{Verdict, judge, verify};
pub use tuning::Tuning;
