//! Looks for shifts, interchanges and reversals that make a fusion legal, simplest first.
//!
//! The search goes level by level. At each it pairs a loop of one nest with a loop of the other, takes the least shift
//! that keeps every open dependence in order, and passes on those that still fall in one fused iteration.

use std::cell::OnceCell;

use fusescope_dependence::nest_pair::{AccessPair, NestPair, distinct};
use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Atom, Condition, Index, VarId};
use fusescope_poly::{Answer, Solver, Unknown};
use rustc_hash::FxHashSet;

use super::frame::{DESTINATION, Frame, Level, SOURCE};

/// What one pairing of loops counts for against the budget.
const ATTEMPT_COST: u64 = 200;

/// For each depth from 1 that has any, the simplest fused loops that keep the dependences. With `hopeful`, those that
/// only may exist are left out.
pub fn repairs(frame: &Frame, hopeful: bool, solver: &Solver, budget: u64) -> Answer<Vec<Vec<Level>>> {
    let access_pairs = distinct(frame.dependences().filter(|access_pair| access_pair.exact || !hopeful));
    let mut search = Search {
        frame,
        solver,
        hopeful,
        budget,
        spent: 0,
        couplings: couplings(frame),
        own: [OnceCell::new(), OnceCell::new()],
        seen: FxHashSet::default(),
        found: Vec::new(),
    };
    search.extend(
        &mut Vec::new(),
        &access_pairs.map(|access_pair| (access_pair, access_pair.overlap.clone())).collect::<Vec<_>>(),
    )?;
    Ok(search.found)
}

/// An access pair, and those of its pairs that fall in one iteration of the fused loops so far.
type Open<'f> = (&'f AccessPair, Condition);

struct Search<'f, 'a, 'p> {
    frame: &'f Frame<'a, 'p>,
    solver: &'f Solver,
    hopeful: bool,
    budget: u64,
    spent: u64,
    couplings: Vec<Level>,
    /// The dependences inside each nest.
    own: [OnceCell<Answer<Vec<Condition>>>; 2],
    seen: FxHashSet<Vec<Level>>,
    found: Vec<Vec<Level>>,
}

impl<'f> Search<'f, '_, '_> {
    fn extend(&mut self, levels: &mut Vec<Level>, open: &[Open<'f>]) -> Answer<()> {
        if levels.len() > self.found.len() {
            self.found.push(levels.clone());
        }
        if self.is_done() {
            return Ok(());
        }
        let [source, destination] = [SOURCE, DESTINATION].map(|side| next_position(levels, side));
        let as_they_stand = Level::plain(source, destination);
        let needs_nothing = !self.needs_more_than(0, &as_they_stand, open)?;
        let first = needs_nothing.then_some(as_they_stand);
        for option in first.into_iter().chain(self.options(levels, as_they_stand)) {
            let mut chosen: Vec<Level> =
                levels.iter().map(|&level| Level { shift: 0, ..level }).chain([option]).collect();
            chosen.sort_unstable();
            if self.is_done() || self.seen.contains(&chosen) {
                continue;
            }
            let Some(level) = self.attempt(option, option == as_they_stand, levels, open)? else { continue };
            self.seen.insert(chosen);
            let still_open = self.ties(&level, open)?;
            levels.push(level);
            self.extend(levels, &still_open)?;
            levels.pop();
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.found.len() == self.frame.depth()
    }

    /// The pairings to try next: without an interchange first, and as the subscripts suggest before anything else.
    fn options(&self, levels: &[Level], as_they_stand: Level) -> Vec<Level> {
        let moves = |level: &Level, side: usize| level.paces[side].position != as_they_stand.paces[side].position;
        let is_free = |level: &Level, side: usize| {
            let pace = level.paces[side];
            let unused = levels.iter().all(|used| used.paces[side].position != pace.position);
            unused && (pace.position < self.frame.spines[side].band || !(moves(level, side) || pace.reversed))
        };
        let reversals = [[false, false], [false, true], [true, false], [true, true]].map(|reversed| {
            let mut level = as_they_stand;
            level.paces.iter_mut().zip(reversed).for_each(|(pace, reversed)| pace.reversed = reversed);
            level
        });
        let (suggested, unsuggested) = (self.couplings.iter().chain(&reversals[..1]), &reversals[1..]);
        let mut options: Vec<Level> = suggested.copied().collect();
        options.sort_by_key(|level| {
            (moves(level, SOURCE) && moves(level, DESTINATION), moves(level, SOURCE), moves(level, DESTINATION))
        });
        options.extend(unsuggested);
        let mut listed = FxHashSet::default();
        options.retain(|level| is_free(level, SOURCE) && is_free(level, DESTINATION) && listed.insert(*level));
        options
    }

    fn attempt(&mut self, option: Level, is_plain: bool, levels: &[Level], open: &[Open]) -> Answer<Option<Level>> {
        self.spent += ATTEMPT_COST;
        if self.spent > self.budget {
            return Err(Unknown::Budget);
        }
        // Most pairings fail here, and one pair that is far apart is much cheaper to find than the farthest.
        if let Some(longest) = self.longest_shift(&option)
            && self.needs_more_than(longest, &option, open)?
        {
            return Ok(None);
        }
        let Some(mut level) = self.shifted(option, open)? else { return Ok(None) };
        if is_plain && level.shift == 0 {
            return Ok(Some(level));
        }
        if !self.overlaps(&level)? {
            // A destination that starts first overlaps more if it waits longer than it must.
            match self.level_start(&level).filter(|longer| longer.shift > level.shift) {
                Some(longer) if self.overlaps(&longer)? => level = longer,
                _ => return Ok(None),
            }
        }
        let is_good =
            self.keeps_own_order(SOURCE, &level, levels)? && self.keeps_own_order(DESTINATION, &level, levels)?;
        Ok(is_good.then_some(level))
    }

    /// With the shift at which both loops start together, if a constant gives it.
    fn level_start(&self, level: &Level) -> Option<Level> {
        let [first, _] = self.frame.ends(SOURCE, level.paces[SOURCE].position);
        let [start, _] = self.frame.ends(DESTINATION, level.paces[DESTINATION].position);
        Some(Level { shift: (first - start * level.rate).as_constant()?, ..*level })
    }

    /// A shift past which the loops surely no longer overlap, if a constant gives it.
    fn longest_shift(&self, level: &Level) -> Option<i64> {
        let [_, last] = self.frame.ends(SOURCE, level.paces[SOURCE].position);
        let [start, _] = self.frame.ends(DESTINATION, level.paces[DESTINATION].position);
        Some((last - start * level.rate - 1).as_constant()?.max(0))
    }

    /// Whether some open pair is still flipped after this shift.
    fn needs_more_than(&self, shift: i64, level: &Level, open: &[Open]) -> Answer<bool> {
        let lead = self.frame.time(SOURCE, level) - self.frame.time(DESTINATION, level);
        let is_flipped = Condition::less(&shift.into(), &lead);
        for (access_pair, pairs) in open {
            let by_time = || self.solver.is_satisfiable(&pairs.clone().and(is_flipped.clone()));
            if self.frame.flips_by_place(access_pair, level).map_or_else(by_time, Ok)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// With the least shift after which no open pair is flipped, if a constant one will do.
    fn shifted(&self, mut level: Level, open: &[Open]) -> Answer<Option<Level>> {
        let lead = self.frame.time(SOURCE, &level) - self.frame.time(DESTINATION, &level);
        for (access_pair, pairs) in open {
            match self.frame.flips_by_place(access_pair, &level) {
                Some(true) => return Ok(None),
                Some(false) => {}
                None => match self.solver.range(pairs, &lead)?.map(|range| range.max) {
                    Some(None) => return Ok(None),
                    most => level.shift = level.shift.max(most.flatten().unwrap_or(0)),
                },
            }
        }
        Ok(Some(level))
    }

    fn ties(&self, level: &Level, open: &[Open<'f>]) -> Answer<Vec<Open<'f>>> {
        let tie = Condition::equal(&self.frame.time(SOURCE, level), &self.frame.time(DESTINATION, level));
        let mut ties = Vec::new();
        for (access_pair, pairs) in
            open.iter().filter(|(access_pair, _)| self.frame.flips_by_place(access_pair, level).is_none())
        {
            let pairs = pairs.clone().and(tie.clone());
            if self.solver.is_satisfiable(&pairs)? {
                ties.push((*access_pair, pairs));
            }
        }
        Ok(ties)
    }

    /// Whether more than one iteration of each loop runs while the other does. If not, nothing has been fused.
    fn overlaps(&self, level: &Level) -> Answer<bool> {
        let (frame, [source, destination]) = (self.frame, level.paces.map(|pace| pace.position));
        let [first, last] = frame.ends(SOURCE, source);
        let [start, end] = frame.ends(DESTINATION, destination).map(|end| end * level.rate + level.shift);
        let steps = [frame.spines[SOURCE].loops[source].step, frame.spines[DESTINATION].loops[destination].step];
        let stride = steps[SOURCE].max(steps[DESTINATION].saturating_mul(level.rate));
        let overlap = Condition::at_most(&(Index::max_of([first, start]) + stride), &Index::min_of([last, end]));
        if overlap.is_true() || overlap.is_false() {
            return Ok(overlap.is_true());
        }
        let domains = [frame.domain(SOURCE, source), frame.domain(DESTINATION, destination)];
        self.solver.is_satisfiable(&Condition::all(domains).and(overlap))
    }

    /// Whether a nest keeps its own dependences if it offers this loop next, in this direction.
    fn keeps_own_order(&self, side: usize, level: &Level, outer: &[Level]) -> Answer<bool> {
        let (pace, spine) = (level.paces[side], &self.frame.spines[side]);
        if pace.position == next_position(outer, side) && !pace.reversed {
            return Ok(true);
        }
        // The mirror image of a loop whose bounds move with another is no longer a plain loop.
        let it = spine.loops[pace.position];
        if pace.reversed && spine.loops.iter().any(|other| it.lower.uses(other.var) || it.upper.uses(other.var)) {
            return Ok(false);
        }
        let distance = |position: usize| Index::from(primed(spine.loops[position].var, 1)) - spine.loops[position].var;
        let backwards = Condition::at_least_zero(distance(pace.position) * if pace.reversed { 1 } else { -1 } - 1);
        let agreed = outer.iter().map(|level| Condition::zero(distance(level.paces[side].position)));
        let flipped = Condition::all(agreed.chain([backwards]));
        for dependence in self.own[side].get_or_init(|| self.own_dependences(side)).as_ref().map_err(|why| *why)? {
            if self.solver.is_satisfiable(&dependence.clone().and(flipped.clone()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `{ nest[i] -> nest[j] }` for each pair of its accesses: `i` runs first, and both touch one element.
    fn own_dependences(&self, side: usize) -> Answer<Vec<Condition>> {
        let unit = self.frame.unit(side);
        let nest_pair = NestPair::new(self.frame.nest_pair.program, unit, unit);
        let mut dependences = Vec::new();
        for access_pair in nest_pair
            .possible_access_pairs(true, self.budget)?
            .into_iter()
            .filter(|access_pair| access_pair.exact || !self.hopeful)
        {
            let (pair, [a, b]) = (nest_pair.pair(&access_pair), nest_pair.accesses(&access_pair));
            let dependence = Condition::all([pair.agree(unit.level), pair.before(a, b), access_pair.overlap.clone()]);
            if !dependences.contains(&dependence) && self.solver.is_satisfiable(&dependence)? {
                dependences.push(dependence);
            }
        }
        Ok(dependences)
    }
}

/// The outermost loop that a nest has not offered yet.
fn next_position(levels: &[Level], side: usize) -> usize {
    (0..levels.len())
        .find(|&next| levels.iter().all(|level| level.paces[side].position != next))
        .unwrap_or(levels.len())
}

/// The pairings of loops that move one subscript: first at the rate and in the direction that keep step, then plainly.
fn couplings(frame: &Frame) -> Vec<Level> {
    let (mut in_step, mut plain) = (Vec::new(), Vec::new());
    for access_pair in frame.dependences() {
        let (written, read) =
            (frame.nest_pair.first.access(access_pair.from), frame.nest_pair.second.access(access_pair.to));
        for (first, second) in written.element.iter().zip(&read.element) {
            let movers = |side: usize, subscript: &Option<Index>| -> Vec<(usize, f64)> {
                let loops = frame.spines[side].loops.iter().enumerate();
                let moving = |(position, it): (usize, &&fusescope_ir::Loop)| {
                    subscript.as_ref().filter(|index| index.uses(it.var)).map(|index| (position, slope(index, it.var)))
                };
                loops.filter_map(moving).collect()
            };
            let destinations = movers(DESTINATION, second);
            for (source, speed) in movers(SOURCE, first) {
                for &(destination, other_speed) in &destinations {
                    let level = Level::plain(source, destination);
                    in_step.extend(keeping_step(level, other_speed / speed));
                    plain.push(level);
                }
            }
        }
    }
    let mut listed = FxHashSet::default();
    in_step.into_iter().chain(plain).filter(|level| listed.insert(*level)).collect()
}

/// The ways to keep step when the destination crosses memory `ratio` times as fast as the source.
fn keeping_step(plain: Level, ratio: f64) -> Vec<Level> {
    if !ratio.is_normal() {
        return Vec::new();
    }
    let level = Level { rate: (ratio.abs().round() as i64).max(1), ..plain };
    let reversing = |side: usize| {
        let mut level = level;
        level.paces[side].reversed = true;
        level
    };
    if ratio > 0.0 { vec![level] } else { vec![reversing(DESTINATION), reversing(SOURCE)] }
}

/// How fast an index grows with a variable, on average. It only suggests what to try.
fn slope(index: &Index, var: VarId) -> f64 {
    let of = |atom: &Atom| match atom {
        Atom::Var(other) => f64::from(*other == var),
        Atom::FloorDiv(inner, divisor) => slope(inner, var) / *divisor as f64,
        _ => 0.0,
    };
    index.terms().iter().map(|(atom, coefficient)| of(atom) * *coefficient as f64).sum()
}
