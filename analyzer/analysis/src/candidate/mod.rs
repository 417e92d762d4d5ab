//! Slices and verdicts: whether two nests can share their loops, and if not, why.
//!
//! `judge` rules on a pair by itself, once for each shape of pair. `between` adds what must run between the two,
//! `outcome` what the plan did with them, and `verdict` puts the three into one [`Candidate`].

mod between;
pub(crate) mod frame;
pub(crate) mod judge;
pub(crate) mod outcome;
mod recompute;
mod search;
mod slice;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod violation;
pub(crate) mod wording;

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use fusescope_dependence::graph::{Builder, Graph};
use fusescope_dependence::nest_pair::NestPair;
use fusescope_dependence::shape::PairCache;
use fusescope_dependence::unit::{Unit, Units};
use fusescope_ir::{Condition, NestId};
use fusescope_mlir::Tree;
use fusescope_planner::Plan;
use fusescope_poly::Solver;
use rustc_hash::FxHashMap;

use crate::report::{Candidate, Witness};
use between::Between;
use judge::Judgement;
use outcome::Outcomes;
use violation::ViolatedDependence;

/// How many more partners of one nest are listed because the planner weighed them. Where many nests update one buffer,
/// it weighs every pair.
const MOST_FROM_PLAN: usize = 16;

/// Two units of one block, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Siblings {
    pub block: usize,
    pub source: usize,
    pub destination: usize,
}

/// Answers questions about the nests of one function.
pub struct Assessor<'p> {
    tree: &'p Tree,
    pub units: &'p Units<'p>,
    /// One for each block.
    pub graphs: Vec<Graph>,
    /// Not asked for until it must be, since the plan may still be in the making.
    pub outcomes: LazyCell<Outcomes<'p>, Box<dyn FnOnce() -> Outcomes<'p> + 'p>>,
    pub solver: Solver,
    budget: u64,
    by_shape: RefCell<PairCache<Judgement>>,
    by_pair: RefCell<FxHashMap<Siblings, Rc<Judgement>>>,
    ties: RefCell<PairCache<Option<ViolatedDependence>>>,
}

impl<'p> Assessor<'p> {
    pub fn new(tree: &'p Tree, units: &'p Units<'p>, plan: impl FnOnce() -> &'p Plan + 'p, budget: u64) -> Self {
        let solver = Solver::new(budget);
        let mut builder = Builder::new(units.program, &solver, budget);
        let graphs = units.blocks.iter().map(|block| builder.graph(block)).collect();
        let outcomes = LazyCell::new(Box::new(move || Outcomes::new(units.program, plan())) as Box<dyn FnOnce() -> _>);
        let (by_shape, by_pair, ties) = Default::default();
        Self { tree, units, graphs, outcomes, solver, budget, by_shape, by_pair, ties }
    }

    /// Those of every related pair, sorted. `watch` hears of each source nest, and may call a halt.
    pub fn candidates(&self, watch: &mut dyn FnMut() -> ControlFlow<()>) -> ControlFlow<(), Vec<Candidate>> {
        let mut listed = BTreeSet::new();
        let mut readers = BTreeSet::new();
        for (block, graph) in self.graphs.iter().enumerate() {
            let siblings = |&(source, destination): &(usize, usize)| Siblings { block, source, destination };
            listed.extend(graph.dependences.keys().map(siblings));
            readers.extend(graph.readers.iter().map(siblings));
        }
        // All that does not need the plan comes before the wait for it.
        let mut found = BTreeMap::new();
        let pairs: Vec<Siblings> = listed.union(&readers).copied().collect();
        self.weigh(&pairs, &|pair| listed.contains(&pair), watch, &mut found)?;
        let weighed = self.outcomes.weighed().filter_map(|(source, destination)| self.siblings(source, destination));
        let mut rest: Vec<Siblings> = weighed.filter(|pair| !found.contains_key(pair)).collect();
        rest.sort_unstable();
        let by_source = rest.chunk_by(|a, b| (a.block, a.source) == (b.block, b.source));
        let rest: Vec<Siblings> = by_source.flat_map(|pairs| pairs.iter().take(MOST_FROM_PLAN)).copied().collect();
        self.weigh(&rest, &|_| true, watch, &mut found)?;
        let mut all: Vec<Candidate> = found.into_values().flat_map(|pair| verdict::planned(self, pair)).collect();
        all.sort_by_key(|candidate| (candidate.source, candidate.destination));
        ControlFlow::Continue(all)
    }

    /// Adds the sorted pairs that are listed, and the others if they are siblings.
    fn weigh(
        &self,
        pairs: &[Siblings],
        is_listed: &dyn Fn(Siblings) -> bool,
        watch: &mut dyn FnMut() -> ControlFlow<()>,
        found: &mut BTreeMap<Siblings, verdict::Unplanned>,
    ) -> ControlFlow<()> {
        for pairs in pairs.chunk_by(|a, b| (a.block, a.source) == (b.block, b.source)) {
            watch()?;
            let last = pairs[pairs.len() - 1];
            let followers = self.graphs[last.block].followers(last.source, last.destination);
            for &pair in pairs {
                // Nests that only read alike are siblings if nothing else orders them.
                let is_ordered = || followers.ties_into(pair.destination, false).next().is_some();
                if is_listed(pair) || (!is_ordered() && !self.judge(pair).buffers.is_empty()) {
                    found.insert(pair, verdict::unplanned(self, pair, Between::find(&followers, pair)));
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Those of any two siblings, related or not.
    pub fn candidates_of(&self, pair: Siblings) -> Vec<Candidate> {
        let followers = self.graphs[pair.block].followers(pair.source, pair.destination);
        verdict::planned(self, verdict::unplanned(self, pair, Between::find(&followers, pair)))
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

    /// Two different nests of one block, the earlier as the source.
    pub fn siblings(&self, first: NestId, second: NestId) -> Option<Siblings> {
        let (block, first, second) = self.units.siblings(first, second).filter(|_| first != second)?;
        Some(Siblings { block, source: first.min(second), destination: first.max(second) })
    }

    fn units_of(&self, pair: Siblings) -> [&'p Unit<'p>; 2] {
        [pair.source, pair.destination].map(|unit| &self.units.blocks[pair.block][unit])
    }

    fn judge(&self, pair: Siblings) -> Rc<Judgement> {
        let [first, second] = self.units_of(pair);
        let judge = || Judgement::new(NestPair::new(self.units.program, first, second), &self.solver, self.budget);
        let by_shape = || self.by_shape.borrow_mut().get(&first.shape, &second.shape, judge);
        self.by_pair.borrow_mut().entry(pair).or_insert_with(by_shape).clone()
    }

    /// The least pair of iterations that ties two units through memory.
    fn tie_witness(&self, pair: Siblings) -> Option<Witness> {
        let [first, second] = self.units_of(pair);
        let violation = self.ties.borrow_mut().get(&first.shape, &second.shape, || {
            let nest_pair = NestPair::new(self.units.program, first, second);
            let access_pairs = nest_pair.access_pairs(true, &self.solver, self.budget).ok()?;
            ViolatedDependence::least(&nest_pair, access_pairs.iter(), |_| Condition::TRUE, &self.solver).ok()?
        });
        Some(violation.as_ref().as_ref()?.witness(self.units.program, first, second))
    }
}
