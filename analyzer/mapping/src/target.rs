//! What kernels are written for: a language, and a launch shape.

use fusescope_ir::Program;

use crate::passes::online;
use crate::{Backend, Tuning, attention, columns, siblings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub backend: Backend,
    pub shape: Tuning,
    /// Reductions of floats keep their order, and no multiplication is fused with an addition.
    pub exact: bool,
    /// Triton may round the factors of `f32` products to TF32, for tensor cores.
    pub tf32: bool,
    /// The cores or multiprocessors that tiles are sized to keep busy.
    pub units: i64,
    pub joins: Joins,
}

/// The ways in which kernels join what the plan keeps apart. Most change rounding. Each is used only if it pays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Joins {
    /// Attention becomes one kernel.
    pub attention: bool,
    /// The maximum of a long row and its sum of exponentials take one pass.
    pub softmax: bool,
    /// The sums of columns are started by the kernel that reads the same rows.
    pub columns: bool,
    /// Tiled products of one operand share a launch.
    pub siblings: bool,
}

/// Turns one of them on.
type Join = fn(Joins) -> Joins;

impl Joins {
    /// Each way that a program may have use for. Looking costs far less than a mapping.
    pub fn candidates(program: &Program, target: &Target) -> impl Iterator<Item = Join> {
        let ways: [(bool, Join); 4] = [
            (attention::is_possible(program), |it| Self { attention: true, ..it }),
            (online::is_possible(program, target), |it| Self { softmax: true, ..it }),
            (columns::is_possible(program), |it| Self { columns: true, ..it }),
            (siblings::is_possible(program, target), |it| Self { siblings: true, ..it }),
        ];
        ways.into_iter().filter(|way| way.0).map(|way| way.1)
    }
}

/// Threads that exchange values by shuffles, in CUDA.
pub const WARP: i64 = 32;

/// WebGPU's limit on work-groups along one dimension.
pub const WGSL_GROUPS: i64 = 65_535;

/// The largest index of 32 bits. It leaves room for the points and lanes that a last, partial work-group has too many.
pub const NARROW_REACH: u128 = (1 << 31) - (1 << 24);

impl Target {
    /// For a machine of a usual size. Triton's blocks are tuned when they run, so it takes no shape but a card's.
    pub fn new(backend: Backend, shape: Tuning) -> Self {
        let shape = if backend == Backend::Triton { Tuning::CARD } else { shape };
        Self {
            backend,
            shape,
            exact: false,
            tf32: false,
            units: if shape.is_serial() { 8 } else { 128 },
            joins: Joins::default(),
        }
    }

    /// For OpenCL on a processor whose registers hold so many bytes.
    pub fn of_processor(register_bytes: u64) -> Self {
        Self::new(Backend::OpenCl, if register_bytes >= 64 { Tuning::WIDE_CPU } else { Tuning::CPU })
    }

    /// Whether kernels are left in their tile-level form, and not dealt out to threads.
    pub fn has_tile_form(&self) -> bool {
        self.backend == Backend::Triton
    }

    /// Whether each work-group is one thread.
    pub fn is_serial(&self) -> bool {
        self.shape.threads == 1
    }

    /// The points that each thread of a pointwise kernel takes in turn, on a card.
    pub fn turns(&self) -> i64 {
        self.shape.strip.min(16)
    }

    /// This target for a device that has, or does best with, at most so many threads in a work-group.
    pub fn within(self, threads: u64) -> Self {
        Self { shape: self.shape.within(threads), ..self }
    }

    /// The targets that `--tune` tries, this one first.
    pub fn neighbours(self) -> Vec<Self> {
        self.shape.neighbours().into_iter().map(|shape| Self { shape, ..self }).collect()
    }

    /// The shared memory that every device of the language has for a work-group.
    pub fn shared_bytes(&self) -> i64 {
        match self.backend {
            Backend::Cuda | Backend::Triton => 48 << 10,
            Backend::OpenCl => 32 << 10,
            Backend::Wgsl => 16 << 10,
        }
    }

    /// The most that one thread keeps in arrays of its own.
    pub fn thread_bytes(&self) -> i64 {
        if self.is_cpu_code() { 384 << 10 } else { 512 }
    }

    /// The elements of a row that the threads of a work-group may keep in registers.
    pub fn row_registers(&self) -> i64 {
        32 * self.shape.threads
    }

    /// Whether one thread runs long loops over vectors, with a stack to keep arrays on.
    pub fn is_cpu_code(&self) -> bool {
        self.is_serial() && self.backend == Backend::OpenCl
    }

    /// The lanes of a vector of elements of this size.
    pub fn lanes(&self, element_bytes: usize) -> i64 {
        let most = match self.backend {
            Backend::Cuda | Backend::Triton => 8,
            Backend::OpenCl => 16,
            Backend::Wgsl => 4,
        };
        (self.shape.vector / element_bytes as i64).clamp(1, most)
    }

    /// Statements that one work-group runs in about the time of a launch.
    pub fn launch_work(&self) -> i64 {
        if self.is_serial() { 1 << 16 } else { 1 << 13 }
    }

    /// The most statements that a launch should give to one thread. WebGPU drivers stop shaders that run long.
    pub fn thread_work(&self) -> Option<i64> {
        (self.backend == Backend::Wgsl).then_some(1 << 14)
    }
}
