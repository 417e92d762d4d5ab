//! The verdicts on the nests of one program: each pair by itself, and then with what must run between the two.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use fusescope_dependence::graph::{Builder, Graph};
use fusescope_dependence::nest_pair::{NestPair, variable_in};
use fusescope_dependence::paths::Followers;
use fusescope_dependence::shape::{GroupShape, PairCache};
use fusescope_dependence::unit::{Unit, Units};
use fusescope_ir::{NestId, VarId};
use fusescope_poly::{Answer, Solver};
use rustc_hash::FxHashMap;

use crate::between::Between;
use crate::frame::{DESTINATION, Frame, runs_once};
use crate::judge::{AtDepth, Doubt, Judgement, Ruling};
use crate::memory::Memory;
use crate::recompute::Recomputation;
use crate::{Dependences, LoopChoice, Schedule, search};

/// A larger group is tried on so many of its first nests: most fail early, or fall short of their full depth.
const FIRST_TRIES: [usize; 2] = [16, 64];

/// Two units of one block, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Siblings {
    pub block: usize,
    pub source: usize,
    pub destination: usize,
}

/// Whether two nests can share their loops down to one depth.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// Its schedule is of the source, the units between and the destination.
    pub ruling: Ruling,
    /// What must run between the two has had a say in it.
    pub is_for_group: bool,
}

pub struct Engine<'p> {
    pub units: &'p Units<'p>,
    pub solver: &'p Solver,
    graphs: Vec<OnceCell<Graph>>,
    builder: RefCell<Builder<'p>>,
    frames: RefCell<FxHashMap<Siblings, Rc<Frame<'p>>>>,
    by_shape: RefCell<PairCache<Judgement>>,
    by_pair: RefCell<FxHashMap<Siblings, Rc<Judgement>>>,
    recomputations: RefCell<PairCache<Vec<Option<Recomputation>>>>,
    groups: RefCell<FxHashMap<GroupQuestion, Answer<Vec<Schedule>>>>,
    memory: Memory,
}

/// With the spines of its ends, its ties, the depth to reach, and whether only the certain dependences count.
type GroupQuestion = (GroupShape, ([Vec<usize>; 2], Option<usize>), Vec<[usize; 2]>, usize, bool);

impl<'p> Engine<'p> {
    pub fn new(units: &'p Units<'p>, solver: &'p Solver) -> Self {
        let graphs = units.blocks.iter().map(|_| OnceCell::new()).collect();
        let builder = RefCell::new(Builder::new(units.program, solver, solver.budget()));
        let (frames, by_shape, by_pair, recomputations, groups, memory) = Default::default();
        Self { units, solver, graphs, builder, frames, by_shape, by_pair, recomputations, groups, memory }
    }

    pub fn graph(&self, block: usize) -> &Graph {
        self.graphs[block].get_or_init(|| self.builder.borrow_mut().graph(&self.units.blocks[block]))
    }

    /// One for each block.
    pub fn graphs(&self) -> impl Iterator<Item = &Graph> {
        (0..self.graphs.len()).map(|block| self.graph(block))
    }

    /// Two different nests of one block, the earlier as the source.
    pub fn siblings(&self, first: NestId, second: NestId) -> Option<Siblings> {
        let (block, first, second) = self.units.siblings(first, second).filter(|_| first != second)?;
        Some(Siblings { block, source: first.min(second), destination: first.max(second) })
    }

    pub fn units_of(&self, pair: Siblings) -> [&'p Unit<'p>; 2] {
        [pair.source, pair.destination].map(|unit| &self.units.blocks[pair.block][unit])
    }

    pub fn frame(&self, pair: Siblings) -> Rc<Frame<'p>> {
        let [first, second] = self.units_of(pair);
        let frame = || Rc::new(Frame::new(NestPair::new(self.units.program, first, second), self.solver));
        self.frames.borrow_mut().entry(pair).or_insert_with(frame).clone()
    }

    pub fn judge(&self, pair: Siblings) -> Rc<Judgement> {
        let [first, second] = self.units_of(pair);
        let judge = || Judgement::new(&self.frame(pair), self.solver);
        let by_shape = || self.by_shape.borrow_mut().get(&first.shape, &second.shape, judge);
        self.by_pair.borrow_mut().entry(pair).or_insert_with(by_shape).clone()
    }

    /// `followers` are the source's, at least as far as the destination.
    pub fn between<'f>(&'f self, followers: &'f Followers<'f>, pair: Siblings) -> Option<Between<'f>> {
        Between::find(self.graph(pair.block), followers, pair)
    }

    /// One for each depth of their own loops, from 1.
    pub fn verdicts(&self, pair: Siblings, between: Option<&Between>) -> Vec<Verdict> {
        let (judgement, [first, second]) = (self.judge(pair), self.units_of(pair));
        let Some(between) = between else {
            let named = |ruling: &Ruling| match ruling {
                Ruling::Rearrange(it) => Ruling::Rearrange(it.renamed(&|it| variable_in(it.0 as usize, first, second))),
                ruling => ruling.clone(),
            };
            return judgement
                .depths
                .iter()
                .map(|at| Verdict { ruling: named(&at.ruling), is_for_group: false })
                .collect();
        };
        let (found, hoped) = (self.group(between, false), OnceCell::new());
        let is_sure = found.is_some() && between.is_certain(&self.units.blocks[pair.block]);
        let hope = || if is_sure { found.clone() } else { self.group(between, true) };
        let verdict = |(depth, at): (usize, &AtDepth)| {
            let for_group = |ruling| Verdict { ruling, is_for_group: true };
            if let Some(schedule) = found.as_ref().and_then(|found| found.get(depth)) {
                return for_group(Ruling::Rearrange(schedule.clone()));
            }
            let recomputation = match &at.ruling {
                _ if between.disturbs_source() => None,
                Ruling::Recompute(recomputation) => Some(recomputation.clone()),
                Ruling::Legal | Ruling::Rearrange(_) => self.recomputation(pair, depth),
                _ => None,
            };
            let is_hopeless = || {
                !between.along(true).is_empty() && hoped.get_or_init(hope).as_ref().is_some_and(|it| it.len() <= depth)
            };
            match (recomputation, &at.ruling) {
                (Some(recomputation), _) => for_group(Ruling::Recompute(recomputation)),
                (_, Ruling::Illegal) => Verdict { ruling: Ruling::Illegal, is_for_group: false },
                _ if is_hopeless() => for_group(Ruling::Illegal),
                (_, Ruling::Unknown(_)) => Verdict { ruling: at.ruling.clone(), is_for_group: false },
                _ => for_group(Ruling::Unknown(Doubt::Between)),
            }
        };
        judgement.depths.iter().enumerate().map(verdict).collect()
    }

    fn recomputation(&self, pair: Siblings, depth: usize) -> Option<Recomputation> {
        let ([first, second], judgement) = (self.units_of(pair), self.judge(pair));
        let find = || {
            judgement.depths.iter().map(|at| Recomputation::find(&self.frame(pair), &at.slice, self.solver)).collect()
        };
        self.recomputations.borrow_mut().get(&first.shape, &second.shape, find)[depth].clone()
    }

    /// For each depth from 1 that has one, a schedule of two nests and all between them. `None` if that is not known.
    /// With `hopeful`, of only those that are certainly between, under only the dependences that are certain.
    fn group(&self, between: &Between, hopeful: bool) -> Option<Vec<Schedule>> {
        let (pair, units) = (between.pair, &self.units.blocks[between.pair.block]);
        let members = between.group(hopeful);
        if members.iter().any(|&unit| units[unit].nest().is_none()) {
            return Some(Vec::new());
        }
        if !hopeful && members.iter().filter(|&&unit| units[unit].opaque().is_some()).count() > 1 {
            return None;
        }
        if let Some(plain) = as_they_stand(members.iter().map(|&unit| &units[unit]), self.judge(pair).depths.len()) {
            return Some(plain);
        }
        let search = |first, depth| self.search(pair, first, between.ties_among(first, hopeful)?, depth, hopeful).ok();
        let mut depth = self.judge(pair).depths.len();
        for size in FIRST_TRIES.into_iter().filter(|&size| size < members.len()) {
            depth = search(&members[..size], depth)?.len();
            if depth == 0 {
                return Some(Vec::new());
            }
        }
        search(&members, depth)
    }

    /// The spines of the two ends, and how many loops run once in a destination that is not among `members`.
    fn offered(&self, ends: Siblings, members: &[usize]) -> ([Vec<usize>; 2], Option<usize>) {
        let is_absent = members.last() != Some(&ends.destination);
        let singles =
            is_absent.then(|| self.frame(ends).spines[DESTINATION].loops.iter().filter(|it| runs_once(it)).count());
        (self.judge(ends).spines.clone(), singles)
    }

    fn search(
        &self,
        ends: Siblings,
        members: &[usize],
        ties: Vec<[usize; 2]>,
        depth: usize,
        hopeful: bool,
    ) -> Answer<Vec<Schedule>> {
        let units: Vec<&Unit> = members.iter().map(|&unit| &self.units.blocks[ends.block][unit]).collect();
        let (shape, vars) = GroupShape::of(units.iter().map(|unit| &unit.shape));
        let question = (shape, self.offered(ends, members), ties, depth, hopeful);
        let mut known = self.groups.borrow_mut();
        let found = known.entry(question).or_insert_with_key(|(_, _, ties, ..)| {
            let frame = |&[from, to]: &[usize; 2]| {
                ([from, to], self.frame(Siblings { source: members[from], destination: members[to], ..ends }))
            };
            let ends = self.frame(ends);
            let dependences = Dependences::new(units, ties.iter().map(frame).collect(), &ends);
            let slot = |var| VarId(vars.number(var).expect("a unit's shape lists all its variables") as u32);
            let found = search::schedules(&dependences, depth, hopeful, &self.memory, self.solver)?;
            Ok(found.iter().map(|schedule| schedule.renamed(&slot)).collect())
        });
        let found = found.as_ref().map_err(|why| *why)?;
        Ok(found.iter().map(|schedule| schedule.renamed(&|slot| vars.names[slot.0 as usize])).collect())
    }
}

/// The schedules, down to `depth`, of elementwise nests over one box. Each of their dependences stays within an iteration.
fn as_they_stand<'a>(units: impl Iterator<Item = &'a Unit<'a>> + Clone, depth: usize) -> Option<Vec<Schedule>> {
    let loops = |unit: &'a Unit<'a>| &unit.stmts[0].loops[unit.level..];
    let bounds = |unit| loops(unit).iter().map(|it| (&it.lower, &it.upper));
    let first = units.clone().next().filter(|first| loops(first).len() >= depth)?;
    units.clone().all(|unit| unit.is_elementwise && bounds(unit).eq(bounds(first))).then(|| {
        let dimension =
            |at: usize| units.clone().map(|unit| Some(LoopChoice::plain(at, loops(unit)[at].var))).collect();
        (1..=depth).map(|depth| Schedule { dimensions: (0..depth).map(dimension).collect() }).collect()
    })
}
