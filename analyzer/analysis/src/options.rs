//! What an analysis is asked for.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use fusescope_cost::Machine;
use fusescope_interp::symbol_values;
use fusescope_ir::{Id, NestId};
use fusescope_lower::document::{Function, Reading};
use fusescope_planner::{self as fusion, Choice, Settings, Target};
use fusescope_poly::{Solver, SolverKind};
use fusescope_raise::{Form, Llvm};
use serde::{Deserialize, Serialize};

use crate::report;

/// The settings of an analysis. Start from [`Options::default`] and set the fields that you need.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Whether to plan loops or kernels.
    pub target: Target,
    /// The machine to price for. If there is none, `cpu` for loops and `h100` for kernels.
    pub machine: Option<Machine>,
    /// Prices kernels that keep every bit, so none is rescaled. A session does not store it.
    #[serde(skip)]
    pub exact: bool,
    /// Values of symbolic sizes, by name. They guide costs only: a fused program is right for every value.
    pub params: BTreeMap<String, String>,
    /// Withdraws the assumption that distinct arguments do not overlap.
    pub may_alias: bool,
    /// Unknown operations, by name, and `@callees` that touch no memory, and whose results are fresh buffers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assume_pure: Vec<String>,
    /// The solver's operations for one question. Past it, that answer is unknown.
    pub budget: u64,
    /// Which questions go to isl.
    pub solver: SolverKind,
    /// Only functions of this name.
    pub function: Option<String>,
    /// Only this `// -----` chunk, counted from 0.
    pub chunk: Option<usize>,
    /// Fusions to pin or forbid. Of two decisions about one pair, the later holds.
    pub decisions: Vec<Decision>,
    /// What `fuse` writes fused nests as. A session does not store it.
    #[serde(skip)]
    pub form: Form,
    /// Whose spelling `fuse` prints. Without one it is the input's, and where that tells nothing, what both versions
    /// read. A session does not store it.
    #[serde(skip)]
    pub llvm: Option<Llvm>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::default(),
            machine: None,
            exact: false,
            solver: SolverKind::default(),
            params: BTreeMap::new(),
            may_alias: false,
            assume_pure: Vec::new(),
            budget: fusescope_poly::DEFAULT_BUDGET,
            function: None,
            chunk: None,
            decisions: Vec::new(),
            form: Form::default(),
            llvm: None,
        }
    }
}

impl Options {
    /// Whether `function` and `chunk` pick a function. A name also picks that function's regions, such as `f#1`.
    pub(crate) fn selects(&self, name: &str, chunk: usize) -> bool {
        let whole = name.rsplit_once('#').filter(|(_, number)| number.parse::<usize>().is_ok()).map(|(whole, _)| whole);
        whole.into_iter().chain([name]).any(|name| picks(self.function.as_deref(), self.chunk, name, chunk))
    }

    /// How the text is lowered for a report or for `fuse`.
    pub(crate) fn reading(&self) -> Reading {
        let assume_pure = self.assume_pure.clone();
        Reading {
            may_alias: self.may_alias,
            assume_pure,
            enters_regions: true,
            abridges_calls: true,
            only: None,
            is_first_release: false,
        }
    }

    pub(crate) fn new_solver(&self) -> Solver {
        Solver::of_kind(self.solver, self.budget)
    }

    /// What the planner is asked for in one function.
    pub(crate) fn settings(&self, function: &Function) -> Settings {
        let settings = Settings {
            target: self.target,
            machine: self.machine.clone(),
            kernels: None,
            solver: self.solver,
            sizes: symbol_values(&function.program, &self.params),
            decisions: self.resolve(function).iter().filter_map(Resolved::decision).collect(),
            only_pinned: false,
            budget: self.budget,
        };
        let kernels = self.exact.then(|| fusescope_mapping::Target { exact: true, ..settings.hardware().target() });
        Settings { kernels, ..settings }
    }

    /// The decisions about a function, without those that a later one overrules.
    pub(crate) fn resolve(&self, function: &Function) -> Vec<Resolved> {
        let program = &function.program;
        let prints = LazyCell::new(|| fusion::fingerprints(program));
        let find = |name: &NestName| match name {
            NestName::Id(id) => (*id < program.nests.len()).then(|| NestId::new(*id)),
            NestName::Fingerprint(print) => prints.iter().position(|other| other == print).map(NestId::new),
        };
        let mut resolved: Vec<Resolved> = Vec::new();
        for (index, it) in
            self.decisions.iter().enumerate().filter(|(_, it)| it.is_about(&program.name, function.chunk))
        {
            let mut nests = [find(&it.source), find(&it.destination)];
            if !nests.contains(&None) {
                nests.sort_unstable();
                resolved.retain(|earlier| earlier.nests != nests);
            } else if it.function.is_none() {
                continue;
            }
            resolved.push(Resolved { index, nests, choice: it.choice });
        }
        resolved
    }

    /// Pins or forbids the fusion of two nests of a reported function or, given `None`, leaves it to the planner. The
    /// decision names them by fingerprint, so it survives edits elsewhere in the file.
    ///
    /// # Panics
    ///
    /// If the function has no such nests.
    pub fn decide(&mut self, function: &report::Function, source: usize, destination: usize, choice: Option<Choice>) {
        let name = |id: usize| NestName::Fingerprint(function.nests[id].fingerprint.clone());
        self.decisions.retain(|earlier| !earlier.names(function, source, destination));
        self.decisions.extend(choice.map(|choice| Decision {
            function: Some(function.name.clone()),
            stood: Some([source, destination].map(|id| (id, function.nests[id].line))),
            ..Decision::new(name(source), name(destination), choice)
        }));
    }

    /// The decision that holds for two nests of a reported function.
    pub fn choice(&self, function: &report::Function, source: usize, destination: usize) -> Option<Choice> {
        self.decisions.iter().rfind(|it| it.names(function, source, destination)).map(|it| it.choice)
    }
}

/// A decision in the terms of one function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved {
    /// Among the options' decisions.
    pub index: usize,
    /// The earlier first, if the function has both.
    pub nests: [Option<NestId>; 2],
    pub choice: Choice,
}

impl Resolved {
    pub fn decision(&self) -> Option<fusion::Decision> {
        Some(fusion::Decision { source: self.nests[0]?, destination: self.nests[1]?, choice: self.choice })
    }
}

/// What a user wants of two nests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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
    /// The number and line of each nest when it was decided, by which a nest that has changed since is named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stood: Option<[(usize, u32); 2]>,
}

impl Decision {
    /// A decision for every function that has these nests.
    pub fn new(source: NestName, destination: NestName, choice: Choice) -> Self {
        Self { function: None, chunk: None, source, destination, choice, stood: None }
    }

    pub(crate) fn is_about(&self, name: &str, chunk: usize) -> bool {
        picks(self.function.as_deref(), self.chunk, name, chunk)
    }

    fn names(&self, function: &report::Function, first: usize, second: usize) -> bool {
        let is = |name: &NestName, id: usize| match name {
            NestName::Id(other) => *other == id,
            NestName::Fingerprint(print) => function.nests.get(id).is_some_and(|nest| nest.fingerprint == *print),
        };
        let in_order = |first, second| is(&self.source, first) && is(&self.destination, second);
        self.is_about(&function.name, function.chunk) && (in_order(first, second) || in_order(second, first))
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
    wanted_name.is_none_or(|wanted| fusescope_lower::is_wanted(name, wanted))
        && wanted_chunk.is_none_or(|wanted| wanted == chunk)
}

/// Whether the options pick a function.
pub fn selects(options: &Options, name: &str, chunk: usize) -> bool {
    options.selects(name, chunk)
}

/// What the options ask of the planner in one function.
pub fn settings(options: &Options, function: &Function) -> Settings {
    options.settings(function)
}
