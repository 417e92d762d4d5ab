//! Whether two nests can share their loops.

use fusescope_ir::source::Location;
use fusescope_ir::{AccessKind, VarId};
use fusescope_legality::Schedule;
use schemars::JsonSchema;
use serde::Serialize;

use super::{DependenceKind, Figures, Split, Strategy, Symbols};

/// The fusion of two related nests at one depth.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// The earlier nest.
    pub source: usize,
    /// The later nest.
    pub destination: usize,
    /// How many loops they would share, counted from the function's outermost loop.
    pub depth: usize,
    /// Where the slice goes: the depth of a destination loop, and a position in its body.
    pub insert_point: [usize; 2],
    /// The slice: for each source loop, an inclusive lower and an exclusive upper bound on the iterations that one
    /// iteration `d0, d1, …` of the destination needs.
    pub bounds: Vec<[String; 2]>,
    /// True if each bound is reached wherever that iteration needs anything of its loop. Otherwise the slice is made of
    /// pieces that no one bound follows, and the bounds enclose them.
    pub tight: bool,
    /// Whether the fused program is the same program.
    pub verdict: Verdict,
    /// Why the verdict is not `legal`.
    pub reason: Option<String>,
    /// For `repairable` and `illegal`: two iterations whose order would flip. If the nests' own iterations keep
    /// their order, one of the obstacle's two witnesses.
    pub witness: Option<Witness>,
    /// For `repairable`: the simplest change that makes the fusion legal.
    pub repair: Option<Repair>,
    /// A change that lets them share these loops without repeated work, but changes rounding. The verdict takes no
    /// account of it, and neither `--exact` nor `fuse` uses it.
    pub relaxed_repair: Option<Repair>,
    /// The operation that stands in the way, if one does.
    pub obstacle: Option<Obstacle>,
    /// The variable of each source loop in `bounds`.
    pub source_loops: Vec<String>,
    /// The variable of each destination loop: what `d0, d1, …` stand for.
    pub destination_loops: Vec<String>,
    /// The buffers that both nests touch.
    pub buffers: Vec<String>,
    /// True if no dependence links the nests: they only read the same data.
    pub sibling: bool,
    /// What the plan does with these nests; `None` if it neither fused nor weighed them.
    pub plan: Option<Outcome>,
    #[serde(skip)]
    pub(crate) details: Details,
}

impl Candidate {
    /// Of one pair's candidates, the outermost whose shared loops repeat: a batch of one says nothing about a pair.
    pub(crate) fn foremost(depths: &[Self]) -> &Self {
        depths.iter().find(|it| !it.details.is_trivial).unwrap_or(&depths[0])
    }
}

/// What only an explanation needs of a candidate.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    /// An access of each nest through which they meet or, for an unknown verdict, may meet.
    pub accesses: Option<[(AccessKind, Location); 2]>,
    /// The buffer of those accesses.
    pub buffer: String,
    /// For each entry of `bounds`: whether it holds one value.
    pub is_single: Vec<bool>,
    /// The witness is one of the obstacle's, not a pair of the nests' own iterations.
    pub witness_is_tie: bool,
    /// Each shared loop runs once, so sharing it changes nothing.
    pub is_trivial: bool,
    /// Something stands between the nests, in the way or not.
    pub has_gap: bool,
    /// The plan's splits of the two nests and of those between, if it fuses them.
    pub splits: Vec<Split>,
    /// The loops that each nest can share, outermost first.
    pub spines: [Vec<VarId>; 2],
    /// The fused loops after the repair, if it rearranges the two nests.
    pub schedule: Schedule,
}

/// Whether a fused program would be the same program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Yes, iteration by iteration, as the loops stand.
    Legal,
    /// Yes, after the stated repair.
    Repairable,
    /// No, and no repair helps.
    Illegal,
    /// Opaque code, a data-dependent index or the solver's budget hides the answer.
    Unknown,
}

impl Verdict {
    /// Whether it is `legal` or `repairable`.
    pub fn is_possible(self) -> bool {
        matches!(self, Self::Legal | Self::Repairable)
    }
}

/// One element, and two iterations that touch it and whose order would flip.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Witness {
    /// Such as `%t`.
    pub buffer: String,
    /// Its subscripts.
    pub element: Vec<i64>,
    /// The values of the loop variables around the access that must come first, outermost first.
    pub source: Vec<i64>,
    /// The same for the access that must come second.
    pub destination: Vec<i64>,
    /// Which of the two writes.
    pub kind: DependenceKind,
    /// False if the iterations only may touch the element, because an access depends on data.
    pub certain: bool,
    /// The line of the first access.
    pub source_line: u32,
    /// The line of the second access.
    pub destination_line: u32,
    /// The values of symbols at which this happens.
    pub symbols: Symbols,
    #[serde(skip)]
    pub(crate) ends: [WitnessEnd; 2],
    /// The buffer stands for a value of the source, which is not memory there.
    #[serde(skip)]
    pub(crate) is_value: bool,
}

/// One of the two accesses of a witness.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WitnessEnd {
    /// The variables of the loops around it.
    pub loops: Vec<String>,
    pub at: Location,
    /// It surely happens, at this element.
    pub exact: bool,
    /// The function that it stands in, if that is called.
    pub callee: Option<String>,
}

/// A change to two nests after which they can share their loops.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Repair {
    /// The kinds of change that it makes.
    pub strategies: Vec<Strategy>,
    /// The change in words.
    pub text: String,
    /// The shifts that it makes, outermost first.
    pub shifts: Vec<Shift>,
    /// Nests between the two that must join the fused loop.
    pub along_with: Vec<usize>,
}

/// The destination runs behind the source in one shared loop.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Shift {
    /// The depth of that loop.
    pub depth: usize,
    /// By how much, in values of the loop variable.
    pub by: i64,
}

/// An operation that keeps two nests apart.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Obstacle {
    /// Such as `func.call`.
    pub op: String,
    /// Where it starts.
    pub line: u32,
    /// Its id, if it is a nest.
    pub nest: Option<usize>,
    /// Why it must run after the source.
    pub after_source: Option<Witness>,
    /// Why it must run before the destination.
    pub before_destination: Option<Witness>,
    /// For the source and the destination: whether it is tied to that nest itself, not through other operations.
    #[serde(skip)]
    pub(crate) direct: [bool; 2],
    /// Why it is not known whether it is in the way.
    #[serde(skip)]
    pub(crate) doubt: Option<String>,
    #[serde(skip)]
    pub(crate) at: Location,
}

/// What the plan does with two nests, and the costs that decided it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether they share a loop in the fused program.
    pub fused: bool,
    /// How many loops they share, counted as a candidate's depth is; 0 if they stay apart.
    pub depth: usize,
    /// How they were fused, or the best way that was weighed.
    pub strategies: Vec<Strategy>,
    /// The cost model's figures.
    pub figures: Figures,
    /// Why they stay apart.
    pub refusal: Option<String>,
    /// If that is for cost: the fusions of these nests that the plan makes instead, the best of each.
    pub rivals: Vec<Rival>,
}

/// A fusion that won over another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Rival {
    /// The earlier nest.
    pub source: usize,
    /// The later nest.
    pub destination: usize,
    /// Its share of the time that the plan saves; `None` while a size is unknown.
    pub seconds_saved: Option<f64>,
}

impl Outcome {
    /// Whether what is fused is a part of one of the nests.
    pub(crate) fn is_split(&self) -> bool {
        self.strategies.contains(&Strategy::Split)
    }
}
