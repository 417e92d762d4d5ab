//! What kernels are written for: a language, and a launch shape.

use crate::{Backend, Tuning};

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub backend: Backend,
    pub shape: Tuning,
}

/// Threads that exchange values by shuffles, in CUDA.
pub const WARP: i64 = 32;

/// WebGPU's limit on work-groups along one dimension.
pub const WGSL_GROUPS: i64 = 65_535;

/// The largest index of 32 bits. It leaves room for the points and lanes that a last, partial work-group has too many.
pub const NARROW_REACH: u128 = (1 << 31) - (1 << 24);

impl Target {
    /// The shared memory that every device of the language has for a work-group.
    pub fn shared_bytes(&self) -> i64 {
        match self.backend {
            Backend::Cuda => 48 << 10,
            Backend::OpenCl => 32 << 10,
            Backend::Wgsl => 16 << 10,
        }
    }

    /// The most that one thread keeps in arrays of its own.
    pub fn thread_bytes(&self) -> i64 {
        if self.is_cpu_code() { 384 << 10 } else { 512 }
    }

    /// Whether one thread runs long loops over vectors, with a stack to keep arrays on.
    pub fn is_cpu_code(&self) -> bool {
        self.shape.is_serial() && self.backend == Backend::OpenCl
    }

    /// The lanes of a vector of elements of this size.
    pub fn lanes(&self, element_bytes: usize) -> i64 {
        let most = match self.backend {
            Backend::Cuda => 8,
            Backend::OpenCl => 16,
            Backend::Wgsl => 4,
        };
        (self.shape.vector / element_bytes as i64).clamp(1, most)
    }

    /// Statements that one work-group runs in about the time of a launch.
    pub fn launch_work(&self) -> i64 {
        if self.shape.is_serial() { 1 << 16 } else { 1 << 13 }
    }

    /// The most statements that a launch should give to one thread. WebGPU drivers stop shaders that run long.
    pub fn thread_work(&self) -> Option<i64> {
        (self.backend == Backend::Wgsl).then_some(1 << 14)
    }
}
