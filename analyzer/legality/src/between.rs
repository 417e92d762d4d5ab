//! What must run between two nests.

use fusescope_dependence::graph::{Graph, Tie};
use fusescope_dependence::paths::Followers;
use fusescope_dependence::unit::Unit;
use petgraph::Direction;

use crate::Siblings;

/// The largest group in which each nest is compared with each, where the graph has not kept all their dependences.
const LARGEST_UNCHARTED: usize = 64;

/// The units on the paths from one nest to another.
pub struct Between<'f> {
    followers: &'f Followers<'f>,
    graph: &'f Graph,
    pub(crate) pair: Siblings,
    /// Those on certain paths, then those on any.
    units: [Vec<usize>; 2],
}

/// One of the units between two nests, and its neighbours on a path.
pub struct Obstacle {
    pub unit: usize,
    pub after: Option<usize>,
    pub before: Option<usize>,
}

impl<'f> Between<'f> {
    /// `None` if everything between the nests can move out of the way.
    pub(crate) fn find(graph: &'f Graph, followers: &'f Followers<'f>, pair: Siblings) -> Option<Self> {
        let all = Some(followers.between(pair.destination, false)).filter(|all| !all.is_empty())?;
        Some(Self { followers, graph, pair, units: [followers.between(pair.destination, true), all] })
    }

    pub fn along(&self, certain: bool) -> &[usize] {
        &self.units[usize::from(!certain)]
    }

    /// The source, those between and the destination.
    pub fn group(&self, certain: bool) -> Vec<usize> {
        [&[self.pair.source], self.along(certain), &[self.pair.destination]].concat()
    }

    /// Whether leaving out what only may happen would change nothing.
    pub(crate) fn is_certain(&self, units: &[Unit]) -> bool {
        let mut all = self.along(false).iter().chain([&self.pair.source, &self.pair.destination]);
        self.along(true) == self.along(false) && all.all(|&unit| units[unit].accesses().all(|(_, it)| it.exact))
    }

    /// The pairs of some of the units that depend on each other, by their positions there and sorted by the later.
    /// `None` if there are too many to list.
    pub(crate) fn ties_among(&self, members: &[usize], certain: bool) -> Option<Vec<[usize; 2]>> {
        let mut ties = Vec::new();
        for (to, &unit) in members.iter().enumerate() {
            let start = ties.len();
            for (earlier, tie) in self.followers.ties_into(unit, certain) {
                if tie == Tie::Presumed {
                    let all = (0..members.len()).flat_map(|to| (0..to).map(move |from| [from, to]));
                    return (members.len() <= LARGEST_UNCHARTED).then(|| all.collect());
                }
                ties.extend(members.binary_search(&earlier).map(|from| [from, to]));
            }
            ties[start..].sort_unstable();
        }
        ties.dedup();
        Some(ties)
    }

    /// The unit to name: one that is not a nest if there is any, and one that is tied to both nests if possible.
    pub fn obstacle(&self, units: &[Unit], certain: bool) -> Obstacle {
        let (Siblings { source, destination, .. }, members) = (self.pair, self.along(certain));
        let leads_on = |&(later, tie): &(usize, Tie)| {
            (later == destination || members.binary_search(&later).is_ok()) && (tie.is_certain() || !certain)
        };
        let obstacle = |&unit: &usize| Obstacle {
            unit,
            after: self.followers.ties_into(unit, certain).map(|(earlier, _)| earlier).min(),
            before: self.graph.ties(unit, Direction::Outgoing).filter(leads_on).map(|it| it.0).max(),
        };
        let kind = |&unit: &usize| {
            let unit = &units[unit];
            let is_modelled = || unit.opaque().is_none() && unit.accesses().all(|(_, relation)| relation.exact);
            (!certain && is_modelled(), unit.nest().is_some())
        };
        let indirect =
            |it: &Obstacle| usize::from(it.after != Some(source)) + usize::from(it.before != Some(destination));
        let (foremost, mut passed) = (members.iter().map(kind).min(), Vec::new());
        for it in members.iter().filter(|unit| Some(kind(unit)) == foremost).map(obstacle) {
            if indirect(&it) == 0 {
                return it;
            }
            passed.push(it);
        }
        passed.into_iter().min_by_key(indirect).expect("a path passes through some unit")
    }

    /// Whether anything before the destination writes what the source reads or writes.
    pub(crate) fn disturbs_source(&self) -> bool {
        let mut ties = self.graph.ties(self.pair.source, Direction::Outgoing);
        ties.any(|(later, tie)| later < self.pair.destination && !matches!(tie, Tie::Memory { overwrites: false, .. }))
    }
}
