//! Looks for a schedule under which some nests share their loops, simplest first.
//!
//! The search goes dimension by dimension. In each it starts from one loop of the first nest, joins a loop of each later
//! nest to it, and passes on the dependences that still fall in one fused iteration.

use std::cell::Cell;
use std::rc::Rc;

use fusescope_dependence::nest_pair::distinct;
use fusescope_ir::{Index, VarId};
use fusescope_poly::{Answer, Solver, Unknown};
use rustc_hash::FxHashSet;

use crate::dependences::flipped;
use crate::frame::runs_once;
use crate::join::{Move, subscripts};
use crate::lineup::{Joining, Lineup, Setting};
use crate::memory::Memory;
use crate::open::Open;
use crate::{Dependences, Dimension, LoopChoice, Schedule};

/// What one pairing of loops counts for against each nest's share of the budget.
const ATTEMPT_COST: u64 = 200;

/// How many ways to place the nests so far are carried on to the next nest.
const BEAM: usize = 4;

/// For each depth from 1 to `depth` that has any, the simplest schedule that keeps the dependences. With `hopeful`,
/// those that only may exist are left out.
pub fn schedules(
    dependences: &Dependences,
    depth: usize,
    hopeful: bool,
    memory: &Memory,
    solver: &Solver,
) -> Answer<Vec<Schedule>> {
    let mut open = Vec::new();
    for (nests, frame) in &dependences.frames {
        frame.is_complete?;
        for access_pair in distinct(frame.dependences().filter(|it| it.exact || !hopeful)) {
            open.push(Open { nests: *nests, nest_pair: &frame.nest_pair, access_pair, left: None });
        }
    }
    let budget = Cell::new(solver.budget().saturating_mul(dependences.units.len() as u64 - 1));
    let mut search =
        Search { dependences, depth, hopeful, memory, solver, budget, seen: FxHashSet::default(), found: vec![] };
    search.extend(&Schedule::default(), &open)?;
    Ok(search.found)
}

/// The position, scale and strip of each nest's loop in one dimension.
type Outline = Vec<Option<(usize, i64, i64)>>;

struct Search<'a, 'p> {
    dependences: &'a Dependences<'p>,
    depth: usize,
    hopeful: bool,
    memory: &'a Memory,
    solver: &'a Solver,
    budget: Cell<u64>,
    /// The sets of dimensions that were tried. Their order does not change what is left open.
    seen: FxHashSet<Vec<Outline>>,
    found: Vec<Schedule>,
}

impl<'a, 'p> Search<'a, 'p> {
    fn extend(&mut self, outer: &Schedule, open: &[Open<'a, 'p>]) -> Answer<()> {
        if let Some(dimension) = self.single_iteration(outer) {
            self.descend(outer, dimension, open)?;
            if self.found.len() > outer.depth() {
                return Ok(());
            }
        }
        let standing = next_position(outer, 0);
        let positions = self.free_positions(outer, 0);
        let goes_backwards = open.iter().flat_map(|it| subscripts(it.accesses())).flatten().any(has_negative_slope);
        // Reversals that no subscript suggests come last.
        let roots = positions.iter().map(|&it| (it, false, false));
        let reversed = positions.iter().filter(|_| goes_backwards).map(|&it| (it, true, false));
        let unsuggested =
            positions.iter().filter(|&&it| it == standing).flat_map(|&it| [(it, false, true), (it, true, true)]);
        for (position, is_reversed, any_way) in roots.chain(reversed).chain(unsuggested) {
            let mut root = Lineup::of(position, self.dependences.spines[0].loops[position]);
            if is_reversed {
                if !self.may_reverse(0, position) {
                    continue;
                }
                let mirror = Move::reversing(&root.outline.span);
                root = root.moved(&mirror);
            }
            // The first way through a group is mostly good, and far cheaper to find alone.
            let widths = if self.dependences.units.len() > 2 { &[1, BEAM][..] } else { &[BEAM] };
            for &width in widths {
                for lineup in self.lineups(outer, root.clone(), open, any_way, width)? {
                    let dimension = lineup.choices.into_iter().map(|it| Some(Rc::unwrap_or_clone(it))).collect();
                    self.descend(outer, dimension, open)?;
                    if self.found.len() == self.depth {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// The ways to join a loop of every later nest to `root`, of which `width` are carried from nest to nest.
    fn lineups(
        &self,
        outer: &Schedule,
        root: Lineup,
        open: &[Open<'a, 'p>],
        any_way: bool,
        width: usize,
    ) -> Answer<Vec<Lineup>> {
        let mut lineups = vec![root];
        for nest in 1..self.dependences.units.len() {
            let start = open.partition_point(|it| it.nests[1] < nest);
            let into = &open[start..open.partition_point(|it| it.nests[1] <= nest)];
            let mut ways = Vec::new();
            for (earlier, lineup) in lineups.iter().enumerate() {
                for position in self.free_positions(outer, nest) {
                    let setting = self.setting(outer, lineup, position, any_way);
                    if ways.len() >= width && !setting.is_pair {
                        break;
                    }
                    let own = Lineup::of(position, self.dependences.spines[nest].loops[position]);
                    let Self { dependences, solver, .. } = *self;
                    let found = Joining { sides: [lineup, &own], open: into, setting, dependences, solver }
                        .ways(self.memory)?;
                    self.budget
                        .set(self.budget.get().checked_sub(found.attempts * ATTEMPT_COST).ok_or(Unknown::Budget)?);
                    ways.extend(found.moves.iter().map(|moves| (earlier, own.clone(), moves.clone())));
                }
            }
            lineups = match ways.pop_if(|_| width == 1 && lineups.len() == 1) {
                // A lone lineup grows in place, which keeps a long group linear.
                Some((_, own, moves)) if ways.is_empty() => vec![lineups.remove(0).joined(own, &moves)],
                last => ways
                    .into_iter()
                    .chain(last)
                    .map(|(at, own, moves)| lineups[at].clone().joined(own, &moves))
                    .collect(),
            };
            if lineups.is_empty() {
                break;
            }
        }
        Ok(lineups)
    }

    fn descend(&mut self, outer: &Schedule, dimension: Dimension, open: &[Open<'a, 'p>]) -> Answer<()> {
        let mut schedule = outer.clone();
        schedule.dimensions.push(dimension);
        let outline =
            |it: &Dimension| it.iter().map(|it| it.as_ref().map(|it| (it.position, it.scale, it.strip))).collect();
        let mut outlines: Vec<Vec<_>> = schedule.dimensions.iter().map(outline).collect();
        outlines.sort_unstable();
        if self.seen.contains(&outlines) || !self.keeps_own_orders(outer, &schedule)? {
            return Ok(());
        }
        self.seen.insert(outlines);
        // Loops that run once, and that some nests do not even have, count only above one that all share.
        if schedule.dimensions.iter().any(|dimension| dimension.iter().all(Option::is_some)) {
            self.found.extend((self.found.len() + 1..=schedule.depth()).map(|depth| schedule.prefix(depth)));
        }
        if self.found.len() < self.depth && schedule.depth() < self.depth {
            let still_open = self.ties(&schedule.dimensions[outer.depth()], open)?;
            self.extend(&schedule, &still_open)?;
        }
        Ok(())
    }

    /// Where the first and the last nest of a group go on with a loop that runs once, as over a batch of one, the
    /// others need no loop to match it.
    fn single_iteration(&self, outer: &Schedule) -> Option<Dimension> {
        let spines = &self.dependences.spines;
        let choice = |nest: usize| {
            let position = next_position(outer, nest);
            let it = spines[nest].loops.get(position).filter(|it| position < spines[nest].band && runs_once(it))?;
            Some(LoopChoice { offset: (-it.lower.as_constant()?).into(), ..spines[nest].choice(position) })
        };
        let taken = outer.of(0).filter(|it| runs_once(spines[0].loops[it.position])).count();
        let last_has_one = match self.dependences.single_loops_beyond {
            Some(count) => taken < count,
            None => choice(spines.len() - 1).is_some(),
        };
        choice(0).filter(|_| last_has_one && spines.len() > 2)?;
        Some((0..spines.len()).map(choice).collect())
    }

    /// The loops that a nest can give next, the one that needs no interchange first.
    fn free_positions(&self, outer: &Schedule, nest: usize) -> Vec<usize> {
        let (spine, standing) = (&self.dependences.spines[nest], next_position(outer, nest));
        // Below its band, the statements beside a loop would have to leave the strip around it.
        let is_whole = outer.of(nest).all(|it| it.strip == 1);
        let is_free = |&it: &usize| {
            outer.of(nest).all(|used| used.position != it) && (it < spine.band || (it == standing && is_whole))
        };
        (standing..spine.loops.len()).filter(is_free).collect()
    }

    /// The mirror image of a loop whose bounds move with another is no longer a plain loop.
    fn may_reverse(&self, nest: usize, position: usize) -> bool {
        let (spine, unit) = (&self.dependences.spines[nest], self.dependences.units[nest]);
        let it = spine.loops[position];
        position < spine.band && ![&it.lower, &it.upper].iter().any(|end| end.any_var(&mut |var| unit.binds(var)))
    }

    /// Of the next nest's loop at `position`.
    fn setting(&self, outer: &Schedule, lineup: &Lineup, position: usize, any_way: bool) -> Setting {
        let nest = lineup.choices.len();
        let is_standing = position == next_position(outer, nest);
        Setting {
            is_pair: self.dependences.units.len() == 2,
            is_standing,
            as_they_stand: is_standing && lineup.choices[0].position == next_position(outer, 0),
            may_reverse: self.may_reverse(nest, position),
            any_way,
        }
    }

    /// Under `schedule`, which is `outer` and one more dimension.
    fn keeps_own_orders(&self, outer: &Schedule, schedule: &Schedule) -> Answer<bool> {
        for (nest, choice) in schedule.dimensions[outer.depth()].iter().enumerate() {
            let keeps_order = |it: &LoopChoice| {
                it.position == next_position(outer, nest) && !it.is_reversed() && outer.of(nest).all(|it| it.strip == 1)
            };
            let shape = &self.dependences.units[nest].shape;
            let slot = |var| VarId(shape.vars.number(var).unwrap_or(shape.vars.names.len() + var.0 as usize) as u32);
            let key = || (shape.id, schedule.of(nest).map(|it| it.renamed(&slot)).collect(), self.hopeful);
            if !choice.as_ref().is_none_or(keeps_order)
                && !self.memory.orders.get(key(), || self.keeps_order(schedule, nest))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn keeps_order(&self, schedule: &Schedule, nest: usize) -> Answer<bool> {
        let (nest_pair, access_pairs) = self.dependences.own(nest, self.solver)?;
        for it in access_pairs.iter().filter(|it| it.exact || !self.hopeful) {
            let is_flipped = flipped(nest_pair, it, &schedule.dimensions, [nest; 2]);
            if self.solver.is_satisfiable(&it.overlap.clone().and(is_flipped))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What a dimension leaves open.
    fn ties(&self, dimension: &Dimension, all: &[Open<'a, 'p>]) -> Answer<Vec<Open<'a, 'p>>> {
        let tied = |open: &Open<'a, 'p>| match open.nests.map(|nest| dimension[nest].as_ref()) {
            [Some(first), Some(second)] => open.tied([first, second], self.memory, self.solver).transpose(),
            _ => Some(Ok(open.clone())),
        };
        all.iter().filter_map(tied).collect()
    }
}

/// The outermost loop that a nest has not given yet.
fn next_position(outer: &Schedule, nest: usize) -> usize {
    (0..outer.depth()).find(|&next| outer.of(nest).all(|it| it.position != next)).unwrap_or(outer.depth())
}

fn has_negative_slope(index: &Index) -> bool {
    index.terms().iter().any(|(atom, coefficient)| *coefficient < 0 || atom.operands().iter().any(has_negative_slope))
}
