//! Fused CUDA, Triton, OpenCL and WGSL kernels from MLIR.
//!
//! [`kernels`] fuses one function for a GPU and returns its files. [`devices`] lists what can run them here.

mod api;

pub use api::{Bundle, EmitOptions, kernels};
pub use fusescope_emit::File;
pub use fusescope_kernel::{Error, Position};
pub use fusescope_mapping::{Backend, Tuning};
pub use fusescope_run::{Availability, DeviceInfo, devices};
