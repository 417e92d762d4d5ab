//! The graph of one block: which units must run before which.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fusescope_ir::interval::Intervals;
use fusescope_ir::{BufferId, Node, Program, VarId};
use fusescope_poly::Solver;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::distance::{Crossing, Found, dependences};
use super::nest_pair::NestPair;
use super::reach::Reach;
use super::shape::PairCache;
use super::unit::Unit;
use crate::DependenceKind;

/// A unit's accesses to a buffer are followed until this many later writers have depended on them. A buffer that is
/// updated in place by a thousand nests would otherwise give half a million pairs.
pub const HORIZON: usize = 16;

/// How many earlier readers of a buffer each reader is paired with.
const SIBLINGS: usize = 8;

/// Why one unit must run before another, in one iteration of the loops around both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// They touch one element. `overwrites` if the later one writes it.
    Memory { exact: bool, overwrites: bool },
    /// The earlier computes a size, a bound or an index that the later uses.
    Symbol,
    /// Both hold operations that are not modelled, and those keep their order.
    Opaque,
    /// The earlier stands in for units past the [`HORIZON`].
    Presumed,
}

impl Tie {
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Memory { exact: true, .. } | Self::Symbol)
    }
}

#[derive(Default)]
pub struct Graph {
    /// Node `n` is unit `n`. Every edge leads to a later unit.
    pub order: DiGraph<(), Tie>,
    /// For each pair of nests that has any, the earlier first.
    pub dependences: BTreeMap<(usize, usize), Rc<Vec<Found>>>,
    /// Pairs of nests that may read the same elements.
    pub readers: BTreeSet<(usize, usize)>,
    /// The buffers whose dependences were cut off at the [`HORIZON`].
    pub cut_off: BTreeSet<BufferId>,
}

/// Builds the graphs of one program.
pub struct Builder<'a> {
    program: &'a Program,
    intervals: Intervals,
    solver: &'a Solver,
    budget: u64,
    known: PairCache<Vec<Found>>,
}

/// What one unit does to one class of buffers.
struct Use {
    unit: usize,
    reach: Reach,
    writes: bool,
    /// How many later writers have depended on it.
    followers: usize,
    /// It was the last follower of a use that is no longer followed.
    stands_in: bool,
}

/// The uses of one class that are still followed.
#[derive(Default)]
struct Uses {
    readers: Vec<Use>,
    writers: Vec<Use>,
}

impl<'a> Builder<'a> {
    pub fn new(program: &'a Program, solver: &'a Solver, budget: u64) -> Self {
        let intervals = super::reach::intervals(program, &BTreeMap::new());
        Self { program, intervals, solver, budget, known: PairCache::default() }
    }

    pub fn graph(&mut self, units: &[Unit<'a>]) -> Graph {
        let mut graph = Graph::default();
        let mut live: FxHashMap<BufferId, Uses> = FxHashMap::default();
        let mut definers: FxHashMap<VarId, usize> = FxHashMap::default();
        let mut last_opaque = None;
        for (position, unit) in units.iter().enumerate() {
            let node = graph.order.add_node(());
            let mut ties: BTreeMap<usize, Option<Tie>> = BTreeMap::new();
            for (class, mut new) in self.uses(unit, position) {
                let uses = live.entry(class).or_default();
                let readers = if new.writes { &mut uses.readers[..] } else { &mut [] };
                for old in uses.writers.iter_mut().chain(readers) {
                    if old.reach.meets(&new.reach) {
                        let tie =
                            ties.entry(old.unit).or_insert_with(|| self.tie(units, old.unit, position, &mut graph));
                        old.followers += usize::from(new.writes && tie.is_some());
                        new.stands_in |= old.followers == HORIZON;
                    }
                    if old.stands_in {
                        graph.cut_off.insert(class);
                        graph.order.add_edge(NodeIndex::new(old.unit), node, Tie::Presumed);
                    }
                }
                if !new.writes && unit.nest().is_some() && !self.program.buffers[class].shape.is_empty() {
                    let recent = uses.readers.iter().rev().take(SIBLINGS);
                    let alike = recent.filter(|old| units[old.unit].nest().is_some() && old.reach.meets(&new.reach));
                    graph.readers.extend(alike.map(|old| (old.unit, position)));
                }
                uses.add(new);
            }
            let by_memory = ties.into_iter().filter_map(|(earlier, tie)| Some((earlier, tie?)));
            let by_symbol = self.symbols(unit).filter_map(|symbol| Some((*definers.get(&symbol)?, Tie::Symbol)));
            let by_opaque = unit.opaque().and_then(|_| last_opaque.replace(position)).map(|it| (it, Tie::Opaque));
            for (earlier, tie) in by_memory.chain(by_symbol).chain(by_opaque) {
                graph.order.add_edge(NodeIndex::new(earlier), node, tie);
            }
            if let Node::Define(define) = unit.stmts[0].node {
                definers.insert(define.symbol, position);
            }
        }
        graph
    }

    fn uses(&self, unit: &Unit, position: usize) -> BTreeMap<BufferId, Use> {
        let mut uses: BTreeMap<BufferId, Use> = BTreeMap::new();
        for (_, relation) in unit.accesses().filter(|(_, relation)| relation.scope <= unit.level) {
            let may_alias = self.program.buffers[relation.buffer].alias_class.is_some();
            let reach = if may_alias { Reach::ANYWHERE } else { Reach::of(relation, &self.intervals) };
            let fresh = || Use { unit: position, reach: reach.clone(), writes: false, followers: 0, stands_in: false };
            let known = uses.entry(relation.class).or_insert_with(fresh);
            known.reach = known.reach.hull(&reach);
            known.writes |= relation.is_write();
        }
        uses
    }

    /// The variables that a unit needs, those in the shapes of its buffers included.
    fn symbols(&self, unit: &Unit) -> impl Iterator<Item = VarId> + use<> {
        let mut symbols = unit.shape.vars.names.clone();
        let extents = unit.accesses().flat_map(|(_, relation)| &self.program.buffers[relation.buffer].shape);
        let indices = unit.stmts.iter().filter_map(|stmt| stmt.statement()).flat_map(|statement| &statement.indices);
        extents.chain(indices).for_each(|index| index.for_each_var(&mut |var| symbols.push(var)));
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter()
    }

    /// Records the dependences of two units.
    fn tie(&mut self, units: &[Unit<'a>], earlier: usize, later: usize, graph: &mut Graph) -> Option<Tie> {
        let (first, second) = (&units[earlier], &units[later]);
        let found = self.known.get(&first.shape, &second.shape, || {
            dependences(&NestPair::new(self.program, first, second), self.solver, self.budget)
        });
        let within = || found.iter().filter(|found| found.crossing == Crossing::Within);
        let tie = within().next().map(|_| Tie::Memory {
            exact: within().any(|found| found.exact),
            overwrites: within().any(|found| found.kind != DependenceKind::Flow),
        });
        if !found.is_empty() && first.nest().and(second.nest()).is_some() {
            graph.dependences.insert((earlier, later), found);
        }
        tie
    }
}

impl Uses {
    fn add(&mut self, new: Use) {
        if new.stands_in {
            self.readers.retain(|old| old.followers < HORIZON);
            self.writers.retain(|old| old.followers < HORIZON);
        }
        if new.writes { &mut self.writers } else { &mut self.readers }.push(new);
    }
}
