//! Decides which loops the host runs, what each kernel holds, and how it spreads over threads.
//!
//! The planner prices a [`Sketch`]. What is emitted comes from [`kernels`]: the same choices, but the checker passes
//! each transformation of loops and each parallel mark. What it cannot follow is in `passes`.

pub mod ahead;
mod attention;
mod backend;
mod coalesce;
mod columns;
mod contraction;
mod factor;
mod footprint;
mod host;
mod jam;
pub mod locality;
mod mapper;
mod passes;
mod siblings;
mod sketch;
mod steps;
pub mod storage;
mod strips;
mod target;
mod task;
pub mod team;
pub mod tile_form;
mod tiles;
mod transposition;
mod tuning;
mod variant;
pub mod vector;

use fusescope_check::{Fault, Verified};
use fusescope_ir::Program;
use fusescope_ir::source::Location;
use fusescope_poly::Solver;
use fusescope_transform::Rewriter;

pub use backend::{Backend, WRITTEN, per_backend};
pub use footprint::Footprint;
use mapper::Mapper;
use passes::prune;
pub use passes::widen::with_wide_sums;
pub use sketch::{Part, Sketch};
pub use steps::{HostStep, Style, Task, ceil_div, chunk_counts, power_of_two};
pub use target::{Joins, NARROW_REACH, Target, WARP, WGSL_GROUPS};
pub use task::FULL_DEVICE;
pub use transposition::Transposition;
pub use tuning::Tuning;
pub use variant::Variant;

/// A program as the steps of a host.
pub struct Mapping {
    /// Holds the tables that the steps refer to.
    pub rewriter: Rewriter,
    pub steps: Vec<HostStep>,
}

/// A mapping that may be emitted.
pub struct VerifiedMapping {
    mapping: Mapping,
    /// The transformations that were left out, which costs speed only.
    pub unconfirmed: Vec<Unconfirmed>,
}

impl std::ops::Deref for VerifiedMapping {
    type Target = Mapping;

    fn deref(&self) -> &Mapping {
        &self.mapping
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the checker could not confirm {what}: {fault}")]
pub struct Unconfirmed {
    pub what: &'static str,
    pub fault: Fault,
    pub at: Location,
}

pub fn kernels(program: &Verified, target: &Target, solver: &Solver) -> Result<VerifiedMapping, Unconfirmed> {
    let (mut mapper, block, mut ready) = Mapper::new(Program::clone(program), target, solver, Some(solver.budget()))?;
    let mut steps = host::steps(&mut mapper, block, &mut ready);
    let mut read = prune::outputs(&mapper.rewriter.program);
    prune::note_reads(&steps, &mut read);
    mapper.finish(&mut steps, &read);
    Ok(VerifiedMapping { mapping: Mapping { rewriter: mapper.rewriter, steps }, unconfirmed: mapper.unconfirmed })
}
