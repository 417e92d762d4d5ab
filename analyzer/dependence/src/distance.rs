//! The dependences between two units, with their distances.

use std::collections::BTreeMap;

use fusescope_ir::{BufferId, Condition};
use fusescope_poly::{Range, Solver};

use super::nest_pair::{AccessPair, NestPair, kind_of};
use super::unit::AccessId;
use crate::DependenceKind;

const ANY_DISTANCE: Range = Range { min: None, max: None };

/// All the dependences of one kind and direction on one buffer, by position, so that it holds for a shape of pair.
#[derive(Clone, Debug)]
pub struct Found {
    /// An access of the first unit to the buffer.
    pub access_id: AccessId,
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
pub fn dependences(nest_pair: &NestPair, solver: &Solver, budget: u64) -> Vec<Found> {
    let Ok(access_pairs) = nest_pair.possible_access_pairs(true, budget) else { return presumed(nest_pair) };
    let both_nests = nest_pair.first.nest().and(nest_pair.second.nest()).is_some();
    let levels = 0..if both_nests { nest_pair.first.level } else { 0 };
    let carried = levels.flat_map(|level| [Crossing::Forward(level), Crossing::Backward(level)]);
    let mut all: BTreeMap<(BufferId, DependenceKind, Crossing), Found> = BTreeMap::new();
    for crossing in carried.chain([Crossing::Within]) {
        for found in
            access_pairs.iter().filter_map(|access_pair| examine(nest_pair, access_pair, crossing, both_nests, solver))
        {
            all.entry((nest_pair.first.access(found.access_id).buffer, found.kind, crossing))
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

fn examine(
    nest_pair: &NestPair,
    access_pair: &AccessPair,
    crossing: Crossing,
    measure: bool,
    solver: &Solver,
) -> Option<Found> {
    let (pair, [a, b]) = (nest_pair.pair(access_pair), nest_pair.accesses(access_pair));
    let (order, kind, sign) = match crossing {
        Crossing::Within => (pair.agree(nest_pair.first.level), kind_of(a, b)?, 1),
        Crossing::Forward(level) => (pair.carried_by(level), kind_of(a, b)?, 1),
        Crossing::Backward(level) => {
            (pair.agree(level).and(Condition::at_least_zero(-pair.distance(level) - 1)), kind_of(b, a)?, -1)
        }
    };
    let condition = access_pair.overlap.clone().and(order);
    let exists = solver.is_satisfiable(&condition);
    if exists == Ok(false) {
        return None;
    }
    let depth =
        nest_pair.first.loops_of(access_pair.from.stmt).len().min(nest_pair.second.loops_of(access_pair.to.stmt).len());
    let distance = |level| solver.range(&condition, &(pair.distance(level) * sign)).ok().flatten();
    let distances = (0..if measure { depth } else { 0 }).map(|level| distance(level).unwrap_or(ANY_DISTANCE));
    Some(Found {
        access_id: access_pair.from,
        kind,
        crossing,
        exact: access_pair.exact && exists.is_ok(),
        distances: distances.collect(),
    })
}

/// For units with too many accesses to compare: every dependence that their buffers allow.
fn presumed(nest_pair: &NestPair) -> Vec<Found> {
    let later: BTreeMap<_, _> = nest_pair.second.accesses().map(|(_, b)| ((b.class, b.kind), b)).collect();
    let earlier: BTreeMap<_, _> =
        nest_pair.first.accesses().map(|(access_id, a)| ((a.buffer, a.kind), (access_id, a))).collect();
    let found = earlier.into_values().flat_map(|(access_id, a)| {
        let others =
            later.range((a.class, fusescope_ir::AccessKind::Read)..=(a.class, fusescope_ir::AccessKind::Write));
        let kinds = others.filter_map(move |(_, b)| kind_of(a, b));
        kinds.map(move |kind| Found {
            access_id,
            kind,
            crossing: Crossing::Within,
            exact: false,
            distances: Vec::new(),
        })
    });
    found.collect()
}
