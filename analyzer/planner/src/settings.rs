//! What the planner is asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use fusescope_ir::{NestId, VarId};

/// The kind of machine that a plan is made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// Prefers rolling windows, unit strides and loops that vectorise.
    #[default]
    Cpu,
    /// Never gives up the parallelism that fills a device.
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub target: Target,
    /// Values of symbols. They guide costs only: the fused program is right for every value.
    pub sizes: BTreeMap<VarId, i64>,
    pub decisions: Vec<Decision>,
    /// Fuse only what is pinned. With no pins, this gives one loop for each nest, arranged for the target.
    pub only_pinned: bool,
    /// The solver's operations for one question.
    pub budget: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: Target::Cpu,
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
