//! What is known of one function.

use fusescope_planner::Target;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Bound, Candidate, DependenceKind, Dispatch, LoopKind, Outcome, Peaks, Repeat, Summary, Traffic, Witness};

/// The analysis of one function.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Function {
    /// Without the `@`.
    pub name: String,
    /// Its `// -----` chunk, counted from 0.
    pub chunk: usize,
    /// Where it starts, counted from 1 and from the top of the file.
    pub line: u32,
    /// What the analysis takes for granted, in words.
    pub assumptions: Vec<String>,
    /// In the order of their ids.
    pub nests: Vec<Nest>,
    /// Every operation that touches memory or tensors and is not modelled.
    pub opaque: Vec<Opaque>,
    /// Sorted by source, destination, buffer and kind.
    pub dependences: Vec<Dependence>,
    /// Sorted by source, destination and depth.
    pub candidates: Vec<Candidate>,
    /// What `fuse` does.
    pub plan: Plan,
    /// What became of the user's decisions about this function.
    pub decisions: Vec<Decision>,
    /// The layers that repeat, in the order of the text.
    pub repeats: Vec<Repeat>,
    /// Where the time goes, and what to do next.
    pub summary: Summary,
    /// Where IREE has split the function, if it has.
    pub dispatches: Vec<Dispatch>,
}

/// An outermost loop, an operation that stands for one, or one of several loops in a loop's body.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Nest {
    /// Outermost nests are numbered first, from 0 in program order; inner ones follow.
    pub id: usize,
    /// Where it starts.
    pub line: u32,
    /// The innermost nest around it.
    pub parent: Option<usize>,
    /// Its last line.
    pub end_line: u32,
    /// How many loops stand around it.
    pub level: usize,
    /// Such as `affine.for` or `linalg.matmul`.
    pub op: String,
    /// The layer or line of the model that the source's `loc(…)` names.
    pub label: Option<String>,
    /// The path of the model's module that it comes from, such as `encoder/layer0/dense`.
    pub module: Option<String>,
    /// The user's own line: the innermost frame outside PyTorch and JAX, such as `model.py:41`.
    pub model_line: Option<String>,
    /// Those two, with its operation, extent and type, such as `model.py:41: matmul over 128×384×384, f32`.
    pub name: String,
    /// The first nest that is the same but for its data and its module, as in repeated layers.
    pub like: usize,
    /// Names the nest by its content, so it survives edits elsewhere in the file.
    pub fingerprint: String,
    /// Its own loops, outermost first. Those of inner nests stand with them.
    pub loops: Vec<Loop>,
    /// The buffers that it reads.
    pub reads: Vec<String>,
    /// The buffers that it writes.
    pub writes: Vec<String>,
}

/// One loop of a nest.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Loop {
    /// Such as `%i`.
    pub variable: String,
    /// Inclusive.
    pub lower: String,
    /// Exclusive.
    pub upper: String,
    /// At least 1.
    pub step: i64,
    /// Whether its iterations depend on each other.
    pub kind: LoopKind,
}

/// An operation that is not modelled. It may read and write every buffer that it can reach.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Opaque {
    /// Such as `func.call`.
    pub op: String,
    /// Where it starts.
    pub line: u32,
    /// Why it is not modelled.
    pub reason: String,
}

/// Why an operation is opaque, without the values and lines that tell one of its kind from another.
pub(crate) fn kind_of_reason(reason: &str) -> Vec<&str> {
    reason.split(' ').filter(|word| !word.starts_with(|first: char| first == '%' || first.is_ascii_digit())).collect()
}

/// Two nests touch one element of a buffer, the source first, and at least one of them writes it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Dependence {
    /// The nest that touches the element first.
    pub source: usize,
    /// The nest that touches it later.
    pub destination: usize,
    /// Such as `%t`.
    pub buffer: String,
    /// Which of the two writes.
    pub kind: DependenceKind,
    /// False if it only may exist: an index or a condition depends on data, code is opaque, or buffers may overlap.
    pub exact: bool,
    /// The destination's loop variable minus the source's, for each depth that both have, outermost loop first.
    pub distances: Vec<Distance>,
    /// The variable of the loop around both nests whose iterations it crosses; `None` if it lies within one.
    pub carried_by: Option<String>,
    /// The size of the box of elements that both touch; `None` while a size is unknown.
    pub bytes: Option<u64>,
    /// True for a flow that only orders the nests: others between them overwrite all that the destination reads.
    pub overwritten: bool,
}

/// An inclusive range of distances. An end is `None` if no constant bounds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Distance {
    /// The least distance.
    pub min: Option<i64>,
    /// The greatest distance.
    pub max: Option<i64>,
}

/// The fusions that were chosen, and passed by the checker.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// The outermost nests in each fused loop. A recomputed producer stands in each group that recomputes it.
    pub groups: Vec<Vec<usize>>,
    /// The same for inner nests.
    pub inner: Vec<Vec<usize>>,
    /// Modelled memory traffic of the original; `None` while a size is unknown.
    pub bytes_before: Option<u64>,
    /// The same for the fused program.
    pub bytes_after: Option<u64>,
    /// Nests that are gone because nothing reads what they write.
    pub removed: Vec<usize>,
    /// The cuts that let a part of a nest fuse. A split nest stands in the group of each of its parts.
    pub splits: Vec<Split>,
    /// Whether it is made of loops or of kernels.
    pub target: Target,
    /// The machine that it is priced for. Like the times and the kernels, `None` while a size is unknown.
    pub machine: Option<String>,
    /// Predicted time with nothing fused.
    pub seconds_before: Option<f64>,
    /// The same for the fused program.
    pub seconds_after: Option<f64>,
    /// The time in which the machine could move each input and output once, and do each operation once.
    pub seconds_floor: Option<f64>,
    /// Each kernel of the fused program, or on a CPU each outermost loop. They add up to the figures after fusion.
    pub kernels: Option<Vec<Kernel>>,
    /// The symbols that the figures need a value of. One that the program loads or computes can be given none.
    pub missing_sizes: Vec<String>,
    /// What `bytes_after` consists of.
    pub traffic: Option<Traffic>,
    /// What the machine can do at best.
    pub peaks: Option<Peaks>,
}

/// A loop of a nest, cut into parts.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Split {
    /// The innermost nest that holds the loop.
    pub nest: usize,
    /// The loop's variable.
    pub variable: String,
    /// The value with which each later part starts. Empty if the loop is distributed over its statements.
    pub at: Vec<String>,
}

/// One kernel or loop, with its figures over all the times that it runs.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Kernel {
    /// The nests that it runs.
    pub nests: Vec<usize>,
    /// As a manifest names it, or `loop`.
    pub shape: String,
    /// It joins groups of the plan by rescaling, which changes rounding.
    pub rescaled: bool,
    /// The work-groups of one launch.
    pub groups: u64,
    /// The threads of a work-group.
    pub threads: u64,
    /// Memory traffic.
    pub bytes: u64,
    /// Scalar operations. A multiply-add counts as two.
    pub operations: u64,
    /// Predicted time.
    pub seconds: f64,
    /// What takes most of that time.
    pub bound: Bound,
    /// What `bytes` consists of.
    pub traffic: Traffic,
    /// The nest that names it: the costliest, of those that have a line of the model if any has.
    pub main: Option<usize>,
    /// That nest's line of the model, or else its label.
    pub label: Option<String>,
    /// That nest's name.
    pub name: String,
    /// The position of the first entry with the same structure.
    pub like: usize,
}

/// What became of a pin or a forbid.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// Its position among the decisions of the options.
    pub index: usize,
    /// True for a pin, false for a forbid.
    pub pinned: bool,
    /// The earlier nest; `None` if the function has no such nest.
    pub source: Option<usize>,
    /// The later nest; `None` if the function has no such nest.
    pub destination: Option<usize>,
    /// Whether the plan follows it.
    pub status: DecisionStatus,
    /// Why not, if it does not.
    pub reason: Option<String>,
    /// For an illegal pin, the element and iterations that show it.
    pub witness: Option<Witness>,
}

/// Whether the plan follows a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DecisionStatus {
    /// It does.
    Applied,
    /// The fusion could not be made.
    Refused,
    /// The function no longer has these nests.
    Stale,
}

impl Function {
    /// The candidates of two nests, by depth. `source` is the earlier.
    pub fn candidates_of(&self, source: usize, destination: usize) -> &[Candidate] {
        let pair = |candidate: &Candidate| (candidate.source, candidate.destination);
        let start = self.candidates.partition_point(|candidate| pair(candidate) < (source, destination));
        let end = self.candidates.partition_point(|candidate| pair(candidate) <= (source, destination));
        &self.candidates[start..end]
    }

    /// The candidates of each pair of nests, by depth. No list is empty.
    pub fn pairs(&self) -> impl Iterator<Item = &[Candidate]> {
        self.candidates.chunk_by(|a, b| (a.source, a.destination) == (b.source, b.destination))
    }

    /// The bytes that the earlier nest writes and the later one then reads; `None` while a size is unknown.
    pub fn handed_on(&self, source: usize, destination: usize) -> Option<u64> {
        let first = self.dependences.partition_point(|it| (it.source, it.destination) < (source, destination));
        let theirs =
            self.dependences[first..].iter().take_while(|it| (it.source, it.destination) == (source, destination));
        let mut flows =
            theirs.filter(|it| it.kind == DependenceKind::Flow && it.carried_by.is_none() && !it.overwritten);
        flows.try_fold(0_u64, |sum, it| Some(sum.saturating_add(it.bytes?)))
    }

    /// Each pair of nests that could fuse and stays apart, with the plan's view of it.
    pub fn missed(&self) -> impl Iterator<Item = (&Candidate, &Outcome)> {
        let possible = self.pairs().map(Candidate::foremost).filter(|first| first.verdict.is_possible());
        possible.filter_map(|first| Some((first, first.plan.as_ref().filter(|outcome| !outcome.fused)?)))
    }

    /// Those of them whose fusion would save time, with the seconds, the largest gain first.
    pub fn missed_gains(&self) -> Vec<(f64, &Candidate, &Outcome)> {
        let gains = self.missed().filter_map(|(candidate, outcome)| {
            Some((outcome.figures.seconds_saved.filter(|saved| *saved > 0.0)?, candidate, outcome))
        });
        let mut gains: Vec<_> = gains.collect();
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        gains
    }
}
