//! The dependences between two units, with their distances.

use std::collections::BTreeMap;

use super::link::{Link, Meeting, kind_of};
use super::unit::Spot;
use crate::ir::{BufferId, Condition};
use crate::poly::{Range, Solver};
use crate::report::DependenceKind;

const ANY_DISTANCE: Range = Range { min: None, max: None };

/// All the dependences of one kind and direction on one buffer, by position, so that it holds for a shape of pair.
#[derive(Clone, Debug)]
pub struct Found {
    /// An access of the first unit to the buffer.
    pub spot: Spot,
    pub kind: DependenceKind,
    pub crossing: Crossing,
    pub exact: bool,
    pub distances: Vec<Range>,
}

/// How a dependence relates to the loops around both units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crossing {
    /// From the first unit to the second, in one iteration.
    Within,
    /// From the first to the second, in a later iteration of the loop at this level.
    Forward(usize),
    /// From the second to the first, in a later iteration of the loop at this level.
    Backward(usize),
}

/// What the solver cannot rule out is listed as inexact. Units that are not both nests get no distances, and only
/// [`Crossing::Within`].
pub fn dependences(meeting: &Meeting, solver: &Solver, budget: u64) -> Vec<Found> {
    let Ok(links) = meeting.possible_links(true, budget) else { return presumed(meeting) };
    let both_nests = meeting.first.nest().and(meeting.second.nest()).is_some();
    let levels = 0..if both_nests { meeting.first.level } else { 0 };
    let carried = levels.flat_map(|level| [Crossing::Forward(level), Crossing::Backward(level)]);
    let mut all: BTreeMap<(BufferId, DependenceKind, Crossing), Found> = BTreeMap::new();
    for crossing in carried.chain([Crossing::Within]) {
        for found in links.iter().filter_map(|link| examine(meeting, link, crossing, both_nests, solver)) {
            all.entry((meeting.first.touch(found.spot).buffer, found.kind, crossing))
                .and_modify(|known| known.merge(&found))
                .or_insert(found);
        }
    }
    all.into_values().collect()
}

impl Found {
    fn merge(&mut self, other: &Self) {
        self.exact |= other.exact;
        self.distances = self.distances.iter().zip(&other.distances).map(|(a, b)| a.hull(*b)).collect();
    }
}

fn examine(meeting: &Meeting, link: &Link, crossing: Crossing, measure: bool, solver: &Solver) -> Option<Found> {
    let (pair, [a, b]) = (meeting.pair(link), meeting.touches(link));
    let (order, kind, sign) = match crossing {
        Crossing::Within => (pair.agree(meeting.first.level), kind_of(a, b)?, 1),
        Crossing::Forward(level) => (pair.carried_by(level), kind_of(a, b)?, 1),
        Crossing::Backward(level) => {
            (pair.agree(level).and(Condition::at_least_zero(-pair.distance(level) - 1)), kind_of(b, a)?, -1)
        }
    };
    let condition = link.overlap.clone().and(order);
    let exists = solver.is_satisfiable(&condition);
    if exists == Ok(false) {
        return None;
    }
    let depth = meeting.first.loops_of(link.from.site).len().min(meeting.second.loops_of(link.to.site).len());
    let distance = |level| solver.range(&condition, &(pair.distance(level) * sign)).ok().flatten();
    let distances = (0..if measure { depth } else { 0 }).map(|level| distance(level).unwrap_or(ANY_DISTANCE));
    Some(Found { spot: link.from, kind, crossing, exact: link.exact && exists.is_ok(), distances: distances.collect() })
}

/// For units with too many accesses to compare: every dependence that their buffers allow.
fn presumed(meeting: &Meeting) -> Vec<Found> {
    let later: BTreeMap<_, _> = meeting.second.touches().map(|(_, b)| ((b.class, b.kind), b)).collect();
    let earlier: BTreeMap<_, _> = meeting.first.touches().map(|(spot, a)| ((a.buffer, a.kind), (spot, a))).collect();
    let found = earlier.into_values().flat_map(|(spot, a)| {
        let others = later.range((a.class, crate::ir::AccessKind::Read)..=(a.class, crate::ir::AccessKind::Write));
        let kinds = others.filter_map(move |(_, b)| kind_of(a, b));
        kinds.map(move |kind| Found { spot, kind, crossing: Crossing::Within, exact: false, distances: Vec::new() })
    });
    found.collect()
}
