//! The report's candidates: whether two nests can share their loops, and if not, why.
//!
//! The legality engine gives the verdicts. `outcome` and `applied` say what the plan did with the nests, and `verdict`
//! puts both into one [`Candidate`].

mod applied;
pub(crate) mod outcome;
mod running_maximum;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod witness;
pub(crate) mod wording;

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Mutex;

use fusescope_dependence::shape::PairCache;
use fusescope_dependence::unit::Units;
use fusescope_ir::{Condition, NestId};
use fusescope_legality::between::Between;
use fusescope_legality::{Engine, Siblings, ViolatedDependence};
use fusescope_mlir::Tree;
use fusescope_planner::Plan;
use fusescope_poly::Solver;

use crate::report::{Candidate, Obstacle, Witness};
use outcome::Outcomes;

/// How many more partners of one nest are listed because the planner weighed them. Where many nests update one buffer,
/// it weighs every pair.
const MOST_FROM_PLAN: usize = 16;

/// The verdicts on a function's pairs, which no decision, size or machine changes.
#[derive(Debug, Default)]
pub struct Verdicts(Mutex<BTreeMap<Siblings, verdict::Unplanned>>);

impl Verdicts {
    fn of(&self, pair: Siblings, judge: impl FnOnce() -> verdict::Unplanned) -> verdict::Unplanned {
        let all = || self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let known = all().get(&pair).cloned();
        known.unwrap_or_else(|| {
            let found = judge();
            all().insert(pair, found.clone());
            found
        })
    }
}

/// Answers questions about the nests of one function.
pub struct Assessor<'p> {
    tree: &'p Tree,
    pub engine: Engine<'p>,
    /// Not asked for until it must be, since the plan may still be in the making.
    pub outcomes: LazyCell<Outcomes<'p>, Box<dyn FnOnce() -> Outcomes<'p> + 'p>>,
    /// Each nest that reduces a maximum, with one whose sum could follow it as it runs.
    running_maxima: BTreeSet<(NestId, NestId)>,
    ties: RefCell<PairCache<Option<ViolatedDependence>>>,
}

impl<'p> Assessor<'p> {
    pub fn new(tree: &'p Tree, units: &'p Units<'p>, plan: impl FnOnce() -> &'p Plan + 'p, solver: &'p Solver) -> Self {
        let outcomes = LazyCell::new(Box::new(move || Outcomes::new(units.program, plan())) as Box<dyn FnOnce() -> _>);
        let running_maxima = running_maximum::pairs(units.program);
        Self { tree, engine: Engine::new(units, solver), outcomes, running_maxima, ties: RefCell::default() }
    }

    /// Those of every related pair, sorted. `watch` hears of each source nest, and may call a halt. Verdicts are taken
    /// from those that are `kept`, and added to them.
    pub fn candidates(
        &self,
        kept: Option<&Verdicts>,
        watch: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> ControlFlow<(), Vec<Candidate>> {
        let mut listed = BTreeSet::new();
        let mut readers = BTreeSet::new();
        for (block, graph) in self.engine.graphs().enumerate() {
            let siblings = |&(source, destination): &(usize, usize)| Siblings { block, source, destination };
            listed.extend(graph.dependences.keys().map(siblings));
            readers.extend(graph.readers.iter().map(siblings));
        }
        listed.extend(self.running_maxima.iter().filter_map(|&(maximum, sum)| self.engine.siblings(maximum, sum)));
        // All that does not need the plan comes before the wait for it.
        let mut found = BTreeMap::new();
        let pairs: Vec<Siblings> = listed.union(&readers).copied().collect();
        self.weigh(&pairs, &|pair| listed.contains(&pair), kept, watch, &mut found)?;
        let weighed =
            self.outcomes.weighed().filter_map(|(source, destination)| self.engine.siblings(source, destination));
        let mut rest: Vec<Siblings> = weighed.filter(|pair| !found.contains_key(pair)).collect();
        rest.sort_unstable();
        let by_source = rest.chunk_by(|a, b| (a.block, a.source) == (b.block, b.source));
        let rest: Vec<Siblings> = by_source.flat_map(|pairs| pairs.iter().take(MOST_FROM_PLAN)).copied().collect();
        self.weigh(&rest, &|_| true, kept, watch, &mut found)?;
        let mut all: Vec<Candidate> = found.into_values().flat_map(|pair| verdict::planned(self, pair)).collect();
        all.sort_by_key(|candidate| (candidate.source, candidate.destination));
        ControlFlow::Continue(all)
    }

    /// Adds the sorted pairs that are listed, and the others if they are siblings.
    fn weigh(
        &self,
        pairs: &[Siblings],
        is_listed: &dyn Fn(Siblings) -> bool,
        kept: Option<&Verdicts>,
        watch: &mut dyn FnMut() -> ControlFlow<()>,
        found: &mut BTreeMap<Siblings, verdict::Unplanned>,
    ) -> ControlFlow<()> {
        for pairs in pairs.chunk_by(|a, b| (a.block, a.source) == (b.block, b.source)) {
            watch()?;
            let last = pairs[pairs.len() - 1];
            let followers = self.engine.graph(last.block).followers(last.source, last.destination);
            for &pair in pairs {
                // Nests that only read alike are siblings if nothing else orders them.
                let is_ordered = || followers.ties_into(pair.destination, false).next().is_some();
                if is_listed(pair) || (!is_ordered() && !self.engine.judge(pair).buffers.is_empty()) {
                    let judge = || verdict::unplanned(self, pair, self.engine.between(&followers, pair));
                    found.insert(pair, kept.map_or_else(judge, |kept| kept.of(pair, judge)));
                    // Even a kept verdict needs this once the plan is there, and now there is time for it.
                    self.engine.judge(pair);
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Those of any two siblings, related or not.
    pub fn candidates_of(&self, pair: Siblings) -> Vec<Candidate> {
        let followers = self.engine.graph(pair.block).followers(pair.source, pair.destination);
        verdict::planned(self, verdict::unplanned(self, pair, self.engine.between(&followers, pair)))
    }

    /// The same with forward slices: the later nest is the one that is cut, and goes last in the earlier's loop.
    pub fn forward_candidates_of(&self, pair: Siblings) -> Vec<Candidate> {
        let turned = Siblings { source: pair.destination, destination: pair.source, ..pair };
        let mut candidates = self.candidates_of(pair);
        for (depth, candidate) in candidates.iter_mut().enumerate() {
            verdict::turn_slice(self, turned, depth, candidate);
        }
        candidates
    }

    fn obstacle(&self, pair: Siblings, between: &Between, certain: bool) -> Obstacle {
        let units = &self.engine.units.blocks[pair.block];
        let found = between.obstacle(units, certain);
        let witness = |source: Option<usize>, destination: Option<usize>| {
            self.tie_witness(Siblings { source: source?, destination: destination?, ..pair })
        };
        let (unit, at) = (&units[found.unit], units[found.unit].at());
        Obstacle {
            op: self.tree[at.op].name.to_string(),
            line: at.line,
            nest: unit.nest().map(|nest| nest.0 as usize),
            after_source: witness(found.after, Some(found.unit)),
            before_destination: witness(Some(found.unit), found.before),
            direct: [found.after == Some(pair.source), found.before == Some(pair.destination)],
            doubt: (!certain).then(|| wording::doubt_about(self.engine.units.program, unit)).flatten(),
            at,
        }
    }

    /// The least pair of iterations that ties two units through memory.
    fn tie_witness(&self, pair: Siblings) -> Option<Witness> {
        let [first, second] = self.engine.units_of(pair);
        let violation = self.ties.borrow_mut().get(&first.shape, &second.shape, || {
            let frame = self.engine.frame(pair);
            ViolatedDependence::least(&frame.nest_pair, frame.dependences(), |_| Condition::TRUE, self.engine.solver)
                .ok()?
        });
        Some(witness::of(violation.as_ref().as_ref()?, self.engine.units.program, first, second))
    }
}
