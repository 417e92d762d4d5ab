//! What the planner is asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use fusescope_cost::{Hardware, Machine, default_machine};
use fusescope_ir::{NestId, VarId};
use fusescope_poly::{Solver, SolverKind};

/// What a plan is made of: loops or kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// Loops for one core, with rolling windows and unit strides.
    #[default]
    Cpu,
    /// Kernels, which keep the parallelism that fills a device.
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub target: Target,
    /// `None` for the target's usual one.
    pub machine: Option<Machine>,
    /// The kernels that will be emitted; `None` for those that suit the machine.
    pub kernels: Option<fusescope_mapping::Target>,
    /// Values of symbols. They guide costs only: the fused program is right for every value.
    pub sizes: BTreeMap<VarId, i64>,
    pub decisions: Vec<Decision>,
    /// Fuse only what is pinned. With no pins, this gives one loop for each nest, arranged for the target.
    pub only_pinned: bool,
    /// The solver's operations for one question.
    pub budget: u64,
    pub solver: SolverKind,
}

impl Settings {
    pub fn hardware(&self) -> Hardware {
        Hardware::of(&self.machine.clone().unwrap_or_else(|| default_machine(self.target == Target::Gpu)))
    }

    pub fn new_solver(&self) -> Solver {
        Solver::of_kind(self.solver, self.budget)
    }

    pub(crate) fn has_pins(&self) -> bool {
        self.decisions.iter().any(|decision| decision.choice != Choice::Forbid)
    }

    pub(crate) fn forbids(&self) -> Vec<Decision> {
        self.decisions.iter().copied().filter(|decision| decision.choice == Choice::Forbid).collect()
    }

    /// What gives one loop or kernel for each nest.
    pub fn unfused(&self) -> Self {
        Self { only_pinned: true, decisions: Vec::new(), ..self.clone() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: Target::Cpu,
            machine: None,
            kernels: None,
            solver: SolverKind::default(),
            sizes: BTreeMap::new(),
            decisions: Vec::new(),
            only_pinned: false,
            budget: fusescope_poly::DEFAULT_BUDGET,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub source: NestId,
    pub destination: NestId,
    pub choice: Choice,
}

/// What a user wants of two nests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Choice {
    /// Fuse them whatever it costs, if that is legal: at most `depth` of their own loops, or as many as possible.
    Pin { depth: Option<usize> },
    /// Keep them in different loops.
    Forbid,
}
