//! What must run between two nests, and whether it can join them.

use std::collections::BTreeMap;

use fusescope_dependence::graph::Tie;
use fusescope_dependence::paths::Followers;
use petgraph::Direction;

use super::frame::{DESTINATION, Level, Pace, SOURCE};
use super::judge::Ruling;
use super::{Assessor, Siblings, wording};
use crate::report::{Obstacle, Witness};

/// The most nests between two that are tried as one group.
const LARGEST_GROUP: usize = 32;

/// The units on the paths from one nest to another.
pub struct Between<'f> {
    followers: &'f Followers<'f>,
    pair: Siblings,
    /// Those on certain paths, then those on any.
    units: [Vec<usize>; 2],
}

pub enum Standing {
    Joins(Group),
    Blocks,
    MayBlock,
}

/// Two nests and all those between them, in one loop that keeps every dependence.
pub struct Group {
    /// The ids of those between.
    pub members: Vec<usize>,
    /// How the two then run.
    pub levels: Vec<Level>,
    /// Each of those between that does not run as it stands: a pair whose destination it is, and how it runs.
    pub changes: Vec<(Siblings, Vec<Level>)>,
}

impl<'f> Between<'f> {
    /// `None` if everything between the nests can move out of the way.
    pub fn find(followers: &'f Followers<'f>, pair: Siblings) -> Option<Self> {
        let between = |certain| followers.between(pair.destination, certain, LARGEST_GROUP);
        let all = Some(between(false)).filter(|all| !all.is_empty())?;
        Some(Self { followers, pair, units: [between(true), all] })
    }

    pub fn is_certain(&self) -> bool {
        !self.along(true).is_empty()
    }

    fn along(&self, certain: bool) -> &[usize] {
        &self.units[usize::from(!certain)]
    }

    pub fn standing(&self, assessor: &Assessor, depth: usize) -> Standing {
        if let Ok(group) = self.join(assessor, depth, false) {
            return Standing::Joins(group);
        }
        let is_sure = self.is_certain() && self.join(assessor, depth, true).err() == Some(Failure::Certain);
        if is_sure { Standing::Blocks } else { Standing::MayBlock }
    }

    /// Each tied pair must fuse, and each nest must offer the same loops to all its partners. Shifts then add up along
    /// the paths, and a longer shift keeps whatever a shorter one does.
    fn join(&self, assessor: &Assessor, depth: usize, certain: bool) -> Result<Group, Failure> {
        let members = self.along(certain);
        let units = &assessor.units.blocks[self.pair.block];
        if members.len() > LARGEST_GROUP || members.iter().any(|&unit| units[unit].nest().is_none()) {
            return Err(Failure::Certain);
        }
        // The repair is worded in the loops of the two nests' own pair, which must have them.
        fused_loops(assessor, self.pair, depth)?;
        let mut paces: BTreeMap<usize, Vec<Pace>> = BTreeMap::new();
        let mut pairs_into = BTreeMap::new();
        let mut lags = BTreeMap::from([(self.pair.source, vec![0; depth])]);
        for &later in members.iter().chain([&self.pair.destination]) {
            let mut lag = vec![0; depth];
            for (earlier, tie) in self.followers.ties_into(later, certain) {
                if !matches!(tie, Tie::Memory { .. }) {
                    return Err(Failure::Doubtful);
                }
                let pair = Siblings { source: earlier, destination: later, ..self.pair };
                let levels = fused_loops(assessor, pair, depth)?;
                pairs_into.insert(later, pair);
                for (side, unit) in [(SOURCE, earlier), (DESTINATION, later)] {
                    let offered: Vec<Pace> = levels.iter().map(|level| level.paces[side]).collect();
                    if *paces.entry(unit).or_insert_with(|| offered.clone()) != offered {
                        return Err(Failure::Certain);
                    }
                }
                let sum =
                    lags[&earlier].iter().zip(&levels).map(|(lag, level): (&i64, _)| lag.checked_add(level.shift));
                lag = lag.max(sum.collect::<Option<_>>().ok_or(Failure::Doubtful)?);
            }
            lags.insert(later, lag);
        }
        let aligned = Level::aligned(depth);
        let levels = |source: &[Pace], unit: usize| -> Vec<Level> {
            (0..depth)
                .map(|at| Level { paces: [source[at], paces[&unit][at]], rate: 1, shift: lags[&unit][at] })
                .collect()
        };
        let unchanged: Vec<Pace> = aligned.iter().map(|level| level.paces[SOURCE]).collect();
        let changes = members.iter().map(|&unit| (pairs_into[&unit], levels(&unchanged, unit)));
        Ok(Group {
            members: members.iter().filter_map(|&unit| Some(units[unit].nest()?.0 as usize)).collect(),
            levels: levels(&paces[&self.pair.source], self.pair.destination),
            changes: changes.filter(|(_, levels)| *levels != aligned).collect(),
        })
    }

    /// The unit to name: one that is not a nest if there is any, and one that is tied to both nests if possible.
    pub fn obstacle(&self, assessor: &Assessor, certain: bool) -> Obstacle {
        let Siblings { block, source, destination } = self.pair;
        let (units, members) = (&assessor.units.blocks[block], self.along(certain));
        let before = |unit| self.followers.ties_into(unit, certain).map(|(earlier, _)| earlier).min();
        let leads_on = |&(later, tie): &(usize, Tie)| {
            (later == destination || members.contains(&later)) && (tie.is_certain() || !certain)
        };
        let after = |unit| assessor.graphs[block].ties(unit, Direction::Outgoing).filter(leads_on).map(|it| it.0).max();
        let direct = |unit| [before(unit) == Some(source), after(unit) == Some(destination)];
        let rank = |&unit: &usize| {
            let is_modelled =
                units[unit].opaque().is_none() && units[unit].accesses().all(|(_, relation)| relation.exact);
            (
                !certain && is_modelled,
                units[unit].nest().is_some(),
                direct(unit).map(|is| !is).iter().filter(|it| **it).count(),
            )
        };
        let unit = members.iter().copied().min_by_key(rank).expect("a path passes through some unit");
        let witness = |source: Option<usize>, destination: Option<usize>| -> Option<Witness> {
            assessor.tie_witness(Siblings { block, source: source?, destination: destination? })
        };
        let at = units[unit].at();
        Obstacle {
            op: assessor.tree[at.op].name.to_string(),
            line: at.line,
            nest: units[unit].nest().map(|nest| nest.0 as usize),
            after_source: witness(before(unit), Some(unit)),
            before_destination: witness(Some(unit), after(unit)),
            direct: direct(unit),
            doubt: (!certain).then(|| wording::doubt_about(assessor.units.program, &units[unit])).flatten(),
            at,
        }
    }

    /// Whether anything before the destination writes what the source reads or writes.
    pub fn disturbs_source(&self, assessor: &Assessor) -> bool {
        let mut ties = assessor.graphs[self.pair.block].ties(self.pair.source, Direction::Outgoing);
        ties.any(|(later, tie)| later < self.pair.destination && !matches!(tie, Tie::Memory { overwrites: false, .. }))
    }
}

#[derive(PartialEq)]
enum Failure {
    Certain,
    Doubtful,
}

/// How two members of a group fuse by themselves.
fn fused_loops(assessor: &Assessor, pair: Siblings, depth: usize) -> Result<Vec<Level>, Failure> {
    let judgement = assessor.judge(pair);
    // Below its band, a nest may offer different loops to different partners.
    let at = judgement.depths.get(depth - 1).filter(|_| judgement.bands.iter().all(|&band| depth <= band.max(1)));
    match at.map(|at| &at.ruling) {
        Some(Ruling::Legal) => Ok(Level::aligned(depth)),
        Some(Ruling::Rearrange(levels)) if levels.iter().all(|level| level.rate == 1) => Ok(levels.clone()),
        Some(Ruling::Unknown(_)) => Err(Failure::Doubtful),
        _ => Err(Failure::Certain),
    }
}
