//! The model of time: what a kernel, or a loop on one core, costs on a machine.
//!
//! A kernel takes its launch, plus the longer of its memory time and its compute time. Each is scaled by how much of
//! the machine its grid fills.

mod effort;
pub mod estimate;
mod instruction;
mod kernels;
mod loops;
mod machine;
mod samples;
pub mod tile_forms;
mod traffic;

use fusescope_ir::StatementId;
use serde::Serialize;

pub use kernels::of_kernels;
pub use loops::{Residence, floor, least_loss, of_loops};
pub use machine::{Functions, Hardware, Machine, built_in, default_machine, positive};

/// The price of one kernel or loop, over all the times that it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Price {
    /// The statements of the original that it runs.
    pub statements: Vec<StatementId>,
    /// As the manifest spells it, or `loop`.
    pub shape: &'static str,
    pub is_rescaled: bool,
    /// Of one launch.
    pub groups: f64,
    pub threads: i64,
    pub bytes: f64,
    /// The part of `bytes` that is inputs and weights, and the part that is outputs. The rest is temporaries.
    pub boundary_bytes: [f64; 2],
    pub operations: f64,
    pub seconds: f64,
    pub bound: Bound,
    /// Equal for those that differ only in their data.
    pub structure: u64,
}

impl Price {
    pub fn is_loop(&self) -> bool {
        self.shape == loops::SHAPE
    }
}

/// What takes most of a kernel's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bound {
    /// Moving its data.
    Memory,
    /// Running its instructions.
    Compute,
    /// Starting it.
    Launch,
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Memory => "memory",
            Self::Compute => "compute",
            Self::Launch => "launch",
        })
    }
}

/// The seconds of one run, and what bounds them.
fn roofline(launch: f64, memory: f64, compute: f64) -> (f64, Bound) {
    let (work, bound) = if memory >= compute { (memory, Bound::Memory) } else { (compute, Bound::Compute) };
    (launch + work, if launch > work { Bound::Launch } else { bound })
}
