//! Everything that a host needs to launch a function's kernels. The runtimes read nothing else.

mod formula;

use serde::{Deserialize, Serialize};

pub use formula::Formula;

use crate::{Backend, Tuning};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub function: String,
    pub target: Backend,
    /// The file that holds the kernels.
    pub source: String,
    pub exact: bool,
    pub shape: Tuning,
    /// What the device must have beyond the language's core.
    pub features: Vec<Feature>,
    pub scalars: Vec<Scalar>,
    pub buffers: Vec<Buffer>,
    pub results: Vec<Output>,
    pub kernels: Vec<Kernel>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feature {
    F64,
    I64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scalar {
    pub name: String,
    /// As MLIR spells it.
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(flatten)]
    pub origin: ScalarOrigin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ScalarOrigin {
    Argument {
        argument: usize,
    },
    /// A `?` in an argument's shape.
    Extent {
        argument: usize,
        dimension: usize,
    },
    /// Set by a [`Step::Loop`] or a [`Step::Read`].
    Step,
}

/// A dense, row-major array in device memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    /// The values of the source that it holds, one after another.
    pub holds: Vec<String>,
    #[serde(flatten)]
    pub origin: BufferOrigin,
    /// As MLIR spells it.
    pub element: String,
    pub shape: Vec<Formula>,
    pub bytes: Formula,
    pub read: bool,
    pub written: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum BufferOrigin {
    Argument {
        argument: usize,
        /// The caller sees what the function writes to it. A tensor is only an input.
        memref: bool,
    },
    /// Starts with the bytes of a file.
    Constant {
        file: String,
    },
    Result,
    Temporary,
}

/// A returned value: the elements of a buffer, under a shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub buffer: String,
    pub shape: Vec<Formula>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// How it spreads its work.
    pub shape: String,
    /// The source lines of its loops.
    pub lines: Vec<u32>,
    /// The size of a work-group, along x.
    pub threads: u32,
    pub shared_bytes: u64,
    pub index_bits: u32,
    /// Its first arguments.
    pub buffers: Vec<Binding>,
    /// The arguments after them.
    pub scalars: Vec<ScalarArgument>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub written: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScalarArgument {
    pub name: String,
    /// 4 or 8. An integer has its sign extended to this size, and a 16-bit float fills the low half.
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub enum Step {
    /// Makes a result or a temporary, in place of any that an earlier step made under its name.
    Allocate { buffer: String },
    /// Skipped unless `groups` is positive.
    Launch {
        kernel: String,
        /// The number of work-groups, along x.
        groups: Formula,
        /// At most how many loop iterations one thread runs. Only WGSL has it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        iterations: Option<Formula>,
    },
    /// Runs `steps` with `scalar` at 0, 1, … below `count`.
    Loop { scalar: String, count: Formula, steps: Vec<Step> },
    /// Runs `then` if `test` is at least zero.
    If { test: Formula, then: Vec<Step>, otherwise: Vec<Step> },
    /// Waits for the device, and gives `scalar` the value of a buffer's first element.
    Read { scalar: String, buffer: String },
}
