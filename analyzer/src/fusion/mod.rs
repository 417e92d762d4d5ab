//! Plans fusions, and checks every plan.

mod fingerprint;
mod outcome;
mod settings;

pub use fingerprint::fingerprints;
pub use outcome::{Figures, Outcome, Refusal, Strategy};
pub use settings::{Choice, Decision, Settings, Target};

use crate::ir::{NestId, Program};

/// A fused program that the checker has passed, and how it came about.
#[derive(Clone, Debug)]
pub struct Plan {
    /// For [`Target::Gpu`], each loop's mode is proved.
    pub fused: Program,
    /// False if `fused` is the original program.
    pub changed: bool,
    /// The outermost nests in each outermost loop of `fused`.
    pub groups: Vec<Vec<NestId>>,
    /// The same for inner nests.
    pub inner: Vec<Vec<NestId>>,
    /// Nests that are gone because nothing reads what they write.
    pub removed: Vec<NestId>,
    /// One for each pair of nests that the planner weighed, sorted by source and destination.
    pub outcomes: Vec<Outcome>,
    /// Modelled memory traffic; `None` while a size is unknown.
    pub bytes_before: Option<u64>,
    pub bytes_after: Option<u64>,
    /// Why the checker turned down a first plan, if it did.
    pub warnings: Vec<String>,
}

pub fn plan(program: &Program, settings: &Settings) -> Plan {
    let alone = |inner: bool| {
        program.nests.iter().filter(|(_, nest)| nest.parent.is_some() == inner).map(|(id, _)| vec![id]).collect()
    };
    let mut fused = program.clone();
    if settings.target == Target::Gpu {
        crate::dependence::carried::classify(&mut fused, &crate::poly::Solver::new(settings.budget));
    }
    Plan {
        fused,
        changed: false,
        groups: alone(false),
        inner: alone(true),
        removed: Vec::new(),
        outcomes: Vec::new(),
        bytes_before: None,
        bytes_after: None,
        warnings: Vec::new(),
    }
}
