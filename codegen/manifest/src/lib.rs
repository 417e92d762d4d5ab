//! Everything that a host needs to launch a function's kernels. The runtimes read nothing else.

mod buffers;
mod formula;
mod namer;
mod symbols;

use std::collections::HashMap;

use fusescope_ir::ScalarType;
use fusescope_mapping::Target;
use serde::{Deserialize, Serialize};

pub use buffers::Buffers;
pub use formula::Formula;
pub use namer::{Namer, comment, identifier};
pub use symbols::{Symbol, Symbols};

use fusescope_mapping::Backend;
use fusescope_mapping::Tuning;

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

impl Manifest {
    pub fn written_for(&self) -> Target {
        Target { exact: self.exact, ..Target::new(self.target, self.shape) }
    }

    pub fn names(&self) -> Names<'_> {
        Names {
            buffers: self.buffers.iter().map(|it| (&it.name[..], it)).collect(),
            scalars: self.scalars.iter().map(|it| (&it.name[..], it)).collect(),
            kernels: self.kernels.iter().enumerate().map(|it| (&it.1.name[..], it)).collect(),
        }
    }

    /// Without their variants: one for each kernel of the plan.
    pub fn general_kernels(&self) -> &[Kernel] {
        &self.kernels[..self.kernels.partition_point(|kernel| kernel.variant_of.is_none())]
    }
}

/// Finds what a manifest declares, which includes each name that it uses.
pub struct Names<'a> {
    buffers: HashMap<&'a str, &'a Buffer>,
    scalars: HashMap<&'a str, &'a Scalar>,
    kernels: HashMap<&'a str, (usize, &'a Kernel)>,
}

impl<'a> Names<'a> {
    pub fn buffer(&self, name: &str) -> &'a Buffer {
        self.buffers[name]
    }

    pub fn scalar(&self, name: &str) -> &'a Scalar {
        self.scalars[name]
    }

    pub fn kernel(&self, name: &str) -> &'a Kernel {
        self.kernels[name].1
    }

    pub fn position_of_kernel(&self, name: &str) -> usize {
        self.kernels[name].0
    }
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

impl ScalarOrigin {
    pub fn argument(self) -> Option<usize> {
        match self {
            Self::Argument { argument } | Self::Extent { argument, .. } => Some(argument),
            Self::Step => None,
        }
    }
}

/// The type that a manifest spells so.
pub fn scalar_type(name: &str) -> ScalarType {
    let floats = [ScalarType::F16, ScalarType::BF16, ScalarType::F32, ScalarType::F64].into_iter();
    let mut floats = floats.chain(fusescope_ir::Float8::ALL.map(ScalarType::F8));
    let integer = name.strip_prefix('i').and_then(|bits| bits.parse().ok()).map(ScalarType::Int);
    floats.find(|ty| ty.to_string() == name).or(integer).unwrap_or(ScalarType::Index)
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
    /// The kernels allow for that. No other buffer that is written may overlap another.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_overlap: bool,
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
    /// The kernel in whose place this one runs when the sizes allow. Such kernels come last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant_of: Option<String>,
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
    },
    /// Runs `steps` with `scalar` at 0, 1, … below `count`.
    Loop { scalar: String, count: Formula, steps: Vec<Step> },
    /// Runs `then` if `test` is at least zero.
    If { test: Formula, then: Vec<Step>, otherwise: Vec<Step> },
    /// Waits for the device, and gives `scalar` the value of a buffer's first element.
    Read { scalar: String, buffer: String },
}
