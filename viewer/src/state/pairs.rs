//! The report's candidates and dependences, gathered by pair of nests.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use fusescope_analysis::layers::{kernel_by_nest, likeness_in_layers};
use fusescope_analysis::report::foremost;
use fusescope_analyzer::Target;
use fusescope_analyzer::report::{self, Candidate, DependenceKind, Verdict};

use super::view::Fusion;

/// What became of a pair, the most notable last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Apart, and fusing them would keep no data close.
    Unrelated,
    Fused,
    Unknown,
    Illegal,
    /// It could fuse, and the plan leaves it apart.
    Declined,
}

impl Fate {
    pub fn is_refused(self) -> bool {
        self > Self::Fused
    }
}

pub struct Pair {
    /// At the depth that says most: the plan's, or else the outermost that repeats.
    pub fusion: Fusion,
    pub fate: Fate,
    /// What the source hands to the destination.
    pub bytes: Option<u64>,
    /// What fusing them is predicted to save; 0 if there is no fusion to price.
    nanoseconds_saved: i64,
    /// Positions among the report's dependences, in either direction.
    pub dependences: Vec<usize>,
    /// Among [`Pairs::refused`], from 0 for the costliest.
    pub rank: Option<usize>,
    /// Why it stays apart.
    pub reason: Option<String>,
    /// Equal for the pairs that are the same in each of some repeated layers.
    kind: Option<[usize; 3]>,
    /// How many of those share its fate, itself included.
    pub count: usize,
    /// An earlier one of them speaks for it.
    pub is_repeat: bool,
}

pub struct Pairs {
    /// Sorted by source and destination.
    pub all: Vec<Pair>,
    refused: Vec<usize>,
    /// For each nest, the pairs that it is in.
    by_nest: Vec<Vec<usize>>,
}

impl Pairs {
    /// `group_of` gives each nest's fused loop.
    pub fn new(report: &report::Function, group_of: &[Option<usize>]) -> Self {
        let mut all: Vec<Pair> = report.pairs().map(|depths| Pair::new(report, depths)).collect();
        let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
        for (position, pair) in all.iter().enumerate().filter(|(_, pair)| pair.kind.is_some()) {
            alike.entry((pair.kind, pair.fate as u8)).or_default().push(position);
        }
        for pairs in alike.values() {
            pairs.iter().for_each(|&pair| (all[pair].count, all[pair].is_repeat) = (pairs.len(), pair != pairs[0]));
        }
        let (mut refused, kernels) = (Vec::new(), kernel_by_nest(report));
        for (position, pair) in all.iter_mut().enumerate().filter(|(_, pair)| pair.fate.is_refused()) {
            // Attention and sibling products are one kernel of several loops, so little is left to gain.
            let [first, second] = pair.fusion.nests().map(|nest| kernels[nest]);
            let are_outermost = report.nests[pair.fusion.source].parent.is_none();
            if are_outermost && first.is_some() && first == second && report.plan.target == Target::Gpu {
                pair.reason.iter_mut().for_each(|reason| reason.push_str("; even so, one kernel runs both"));
            } else {
                refused.push(position);
            }
        }
        refused.sort_by_key(|&pair| {
            let Pair { nanoseconds_saved, bytes, fate, fusion, count, .. } = &all[pair];
            let gain =
                (nanoseconds_saved.saturating_mul(*count as i64), bytes.map(|it| it.saturating_mul(*count as u64)));
            // One tensor of zeros starts the sums of every layer, and all of the model lies between it and the last.
            let is_idle_fill = gain.0 <= 0 && report.nests[fusion.source].reads.is_empty();
            (is_idle_fill, Reverse((gain, *fate)), fusion.destination - fusion.source)
        });
        // Many pairs may span the gap between two fused loops. One of them speaks for all.
        let mut gaps = HashSet::new();
        refused.retain(|&pair| gaps.insert(all[pair].fusion.nests().map(|nest| group_of[nest].ok_or(nest))));
        refused.retain(|&pair| !all[pair].is_repeat);
        refused.iter().enumerate().for_each(|(rank, &pair)| all[pair].rank = Some(rank));
        let mut by_nest = vec![Vec::new(); report.nests.len()];
        for (position, pair) in all.iter().enumerate() {
            pair.fusion.nests().into_iter().for_each(|nest| by_nest[nest].push(position));
        }
        Self { all, refused, by_nest }
    }

    pub fn find(&self, source: usize, destination: usize) -> Option<&Pair> {
        let position = self.all.binary_search_by_key(&[source, destination], |pair| pair.fusion.nests());
        position.ok().map(|position| &self.all[position])
    }

    /// One pair for each two loops of the plan that no kernel joins, the costliest first.
    pub fn refused(&self) -> impl ExactSizeIterator<Item = &Pair> {
        self.refused.iter().map(|&pair| &self.all[pair])
    }

    /// A pair, and its counterparts in the other layers that repeat it.
    pub fn like(&self, fusion: Fusion) -> Vec<Fusion> {
        let kind = self.find(fusion.source, fusion.destination).and_then(|pair| pair.kind);
        let alike = self.all.iter().filter(|pair| kind.is_some() && pair.kind == kind);
        let alike: Vec<Fusion> = alike.map(|pair| Fusion { depth: fusion.depth, ..pair.fusion }).collect();
        if alike.is_empty() { vec![fusion] } else { alike }
    }

    pub fn of_nest(&self, nest: usize) -> impl ExactSizeIterator<Item = &Pair> {
        self.by_nest[nest].iter().map(|&pair| &self.all[pair])
    }

    /// The pair to show when a view needs one and none is selected.
    pub fn most_telling(&self, nest: Option<usize>) -> Option<&Pair> {
        let around = self.all.iter().filter(|pair| nest.is_none_or(|nest| pair.fusion.nests().contains(&nest)));
        around.min_by_key(|pair| pair.precedence())
    }
}

impl Pair {
    fn new(report: &report::Function, depths: &[Candidate]) -> Self {
        let (first, last) = (foremost(depths), &depths[depths.len() - 1]);
        let between = |ends: (usize, usize)| {
            let position = |after: bool| {
                let ends_of = |it: &report::Dependence| (it.source, it.destination);
                report.dependences.partition_point(|it| ends_of(it) < ends || (after && ends_of(it) == ends))
            };
            position(false)..position(true)
        };
        let forward = between((first.source, first.destination));
        let flows = || report.dependences[forward.clone()].iter().filter(|it| it.kind == DependenceKind::Flow);
        let flows = || flows().filter(|it| it.carried_by.is_none() && !it.overwritten);
        let outcome = first.plan.as_ref();
        let fate = match first.verdict {
            _ if outcome.is_some_and(|it| it.fused) => Fate::Fused,
            _ if outcome.is_none() && flows().next().is_none() && first.verdict.is_possible() => Fate::Unrelated,
            Verdict::Legal | Verdict::Repairable => Fate::Declined,
            Verdict::Illegal => Fate::Illegal,
            _ => Fate::Unknown,
        };
        let refusal = outcome.and_then(report::Outcome::why_apart);
        let depth = outcome.filter(|it| it.fused).map_or(first.depth, |it| it.depth.clamp(depths[0].depth, last.depth));
        Self {
            fusion: Fusion { source: first.source, destination: first.destination, depth },
            fate,
            bytes: report.handed_on(first.source, first.destination),
            nanoseconds_saved: (outcome.and_then(|it| it.figures.seconds_saved).unwrap_or(0.0) * 1e9) as i64,
            dependences: forward.clone().chain(between((first.destination, first.source))).collect(),
            rank: None,
            reason: if first.verdict.is_possible() { refusal } else { first.reason.clone() },
            kind: likeness_in_layers(report, [first.source, first.destination]),
            count: 1,
            is_repeat: false,
        }
    }

    /// Least for the pair that deserves attention first.
    pub fn precedence(&self) -> impl Ord + use<> {
        (self.rank.unwrap_or(usize::MAX), Reverse((self.fate, self.bytes)))
    }
}
