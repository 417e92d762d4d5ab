//! What an analysis is asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::fusion::{Choice, Target};

/// The settings of an analysis. Start from [`Options::default`] and set the fields that you need.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// The kind of machine to plan for.
    pub target: Target,
    /// Values of symbolic sizes, by name. They guide costs only: a fused program is right for every value.
    pub params: BTreeMap<String, String>,
    /// Withdraws the assumption that distinct arguments do not overlap.
    pub may_alias: bool,
    /// The solver's operations for one question. Past it, that answer is unknown.
    pub budget: u64,
    /// Only functions of this name.
    pub function: Option<String>,
    /// Only this `// -----` chunk, counted from 0.
    pub chunk: Option<usize>,
    /// Fusions to pin or forbid. Of two decisions about one pair, the later holds.
    pub decisions: Vec<Decision>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::default(),
            params: BTreeMap::new(),
            may_alias: false,
            budget: crate::poly::DEFAULT_BUDGET,
            function: None,
            chunk: None,
            decisions: Vec::new(),
        }
    }
}

impl Options {
    /// Whether `function` and `chunk` pick a function.
    pub(crate) fn selects(&self, name: &str, chunk: usize) -> bool {
        picks(self.function.as_deref(), self.chunk, name, chunk)
    }
}

/// What a user wants of two nests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The function that it is about; `None` for every function that has such nests.
    #[serde(default)]
    pub function: Option<String>,
    /// The chunk of that function; `None` for any.
    #[serde(default)]
    pub chunk: Option<usize>,
    /// One nest. The order of the two does not matter.
    pub source: NestName,
    /// The other nest.
    pub destination: NestName,
    /// Whether to pin or forbid their fusion.
    pub choice: Choice,
}

impl Decision {
    /// A decision for every function that has these nests.
    pub fn new(source: NestName, destination: NestName, choice: Choice) -> Self {
        Self { function: None, chunk: None, source, destination, choice }
    }

    pub(crate) fn is_about(&self, name: &str, chunk: usize) -> bool {
        picks(self.function.as_deref(), self.chunk, name, chunk)
    }
}

/// How a decision names a nest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NestName {
    /// Its number in the report.
    Id(usize),
    /// Its fingerprint in the report, which survives edits elsewhere in the file.
    Fingerprint(String),
}

impl std::fmt::Display for NestName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Fingerprint(fingerprint) => fingerprint.fmt(f),
        }
    }
}

fn picks(wanted_name: Option<&str>, wanted_chunk: Option<usize>, name: &str, chunk: usize) -> bool {
    wanted_name.is_none_or(|wanted| wanted == name || wanted.strip_prefix('@') == Some(name))
        && wanted_chunk.is_none_or(|wanted| wanted == chunk)
}
