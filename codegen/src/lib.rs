//! Fused CUDA, OpenCL and WGSL kernels from MLIR.
//!
//! [`kernels`] fuses one function for a GPU and returns its files. [`devices`] lists what can run them here.

mod api;
mod backend;
mod device;
mod emit;
mod error;
mod kernel;
mod lower;
mod manifest;
mod map;
mod print;
mod rewrite;
mod run;
mod target;
mod tuning;

pub use api::kernels;
pub use backend::Backend;
pub use device::{Availability, DeviceInfo, devices};
pub use emit::{Bundle, EmitOptions, File};
pub use error::{Error, Position};
pub use tuning::Tuning;

/// What fusescope's other crates and its tests need. It is no part of the API, and changes without notice.
#[doc(hidden)]
pub mod unstable {
    pub use crate::device::nvrtc::{Compiled, compile_cuda};
    pub use crate::emit::emit;
    pub use crate::run::{Progress, Run, RunOptions, RunReport, Timings, Verdict, judge, run, verify};

    pub mod manifest {
        pub use crate::manifest::*;
    }
}
