//! Two nests, the accesses through which they meet, and the loops that they can share.

use fusescope_dependence::nest_pair::{AccessPair, NestPair};
use fusescope_dependence::unit::Unit;
use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Condition, Index, Loop};
use fusescope_poly::{Answer, Solver};

use crate::dependences::flipped;
use crate::{LoopChoice, Schedule};

pub const SOURCE: usize = 0;
pub const DESTINATION: usize = 1;

/// The chain of loops of a nest that fusion can share: those around the accesses that matter, and below them any loop
/// that stands alone.
#[derive(Clone)]
pub struct Spine<'p> {
    pub loops: Vec<&'p Loop>,
    /// The first statement inside each.
    starts: Vec<usize>,
    /// How many of them stand around every statement, and so may change places or direction.
    pub band: usize,
}

impl<'p> Spine<'p> {
    pub(crate) fn new(unit: &Unit<'p>, related: impl Iterator<Item = usize>) -> Self {
        let mut spine = Self { loops: Vec::new(), starts: Vec::new(), band: 0 };
        let mut inside: Vec<usize> = (0..unit.stmts.len()).collect();
        let mut related: Vec<usize> = related.collect();
        for level in unit.level.. {
            let loop_of = |stmt: &usize| unit.loops_of(*stmt).get(level).copied();
            let deciding = if related.iter().any(|stmt| loop_of(stmt).is_some()) { &related } else { &inside };
            let mut loops = deciding.iter().filter_map(loop_of);
            let Some(next) = loops.next().filter(|next| loops.all(|other| other.var == next.var)) else { break };
            for stmts in [&mut inside, &mut related] {
                stmts.retain(|stmt| loop_of(stmt).is_some_and(|it| it.var == next.var));
            }
            spine.loops.push(next);
            spine.starts.push(inside[0]);
            spine.band += usize::from(inside.len() == unit.stmts.len() && unit.opaque().is_none());
        }
        spine
    }

    pub fn choice(&self, position: usize) -> LoopChoice {
        LoopChoice::plain(position, self.loops[position].var)
    }

    /// The iterations of the loops around the nest and of its own, down to the loop at `position`.
    pub(crate) fn domain(&self, unit: &Unit, position: usize) -> Condition {
        Condition::all(unit.stmts[self.starts[position]].loops[..=unit.level + position].iter().map(|it| it.domain()))
    }
}

/// The first and last value of a loop.
pub fn ends(it: &Loop) -> [Index; 2] {
    [it.lower.clone(), it.lower.plus_scaled(&(it.trip_count() - 1), it.step)]
}

pub fn runs_once(it: &Loop) -> bool {
    it.trip_count().as_constant() == Some(1)
}

pub struct Frame<'p> {
    pub nest_pair: NestPair<'p, 'p>,
    /// Their dependences, or else the reads that they share.
    pub access_pairs: Vec<AccessPair>,
    /// An error if those could not be listed.
    pub is_complete: Answer<()>,
    pub spines: [Spine<'p>; 2],
}

impl<'p> Frame<'p> {
    pub fn new(nest_pair: NestPair<'p, 'p>, solver: &Solver) -> Self {
        let (access_pairs, is_complete) = match nest_pair.access_pairs(true, solver, solver.budget()) {
            Ok(none) if none.is_empty() => {
                (nest_pair.access_pairs(false, solver, solver.budget()).unwrap_or_default(), Ok(()))
            }
            Ok(dependences) => (dependences, Ok(())),
            Err(why) => (Vec::new(), Err(why)),
        };
        let source = Spine::new(nest_pair.first, access_pairs.iter().map(|it| it.from.stmt));
        let destination = Spine::new(nest_pair.second, access_pairs.iter().map(|it| it.to.stmt));
        Self { nest_pair, access_pairs, is_complete, spines: [source, destination] }
    }

    pub fn unit(&self, side: usize) -> &'p Unit<'p> {
        [self.nest_pair.first, self.nest_pair.second][side]
    }

    /// How many loops the nests can share.
    pub fn depth(&self) -> usize {
        self.spines[SOURCE].loops.len().min(self.spines[DESTINATION].loops.len())
    }

    /// Fusion iteration by iteration, as the loops stand.
    pub fn aligned(&self, depth: usize) -> Schedule {
        let dimension = |position| self.spines.iter().map(|spine| Some(spine.choice(position))).collect();
        Schedule { dimensions: (0..depth).map(dimension).collect() }
    }

    pub fn dependences(&self) -> impl Iterator<Item = &AccessPair> + Clone {
        self.access_pairs.iter().filter(|access_pair| access_pair.kind.is_some())
    }

    /// An index of one nest, in the variables that access pairs use for it.
    pub fn localize(&self, side: usize, position: usize, index: &Index) -> Index {
        if side == SOURCE {
            return index.clone();
        }
        let stmt = &self.unit(side).stmts[self.spines[side].starts[position]];
        let is_own = |var| stmt.vars.contains(&var) || stmt.varying.iter().any(|symbol| symbol.0 == var);
        index.rename(&|var| if is_own(var) { primed(var, 1) } else { var })
    }

    /// The iterations of the loops around a nest and of its spine, down to the loop at `position`.
    pub fn domain(&self, side: usize, position: usize) -> Condition {
        self.spines[side].domain(self.unit(side), position).map_indices(&|index| self.localize(side, position, index))
    }

    /// `{ source[i] -> destination[j] : j runs before i }`, under a schedule of the two.
    pub fn flipped(&self, access_pair: &AccessPair, schedule: &Schedule) -> Condition {
        flipped(&self.nest_pair, access_pair, &schedule.dimensions, [SOURCE, DESTINATION])
    }
}
