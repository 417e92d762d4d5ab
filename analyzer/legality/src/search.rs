//! Looks for a schedule under which some nests share their loops, simplest first.
//!
//! The search goes dimension by dimension. In each it starts from one loop of the first nest, joins a loop of each later
//! nest to it, and passes on the dependences that still fall in one fused iteration.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use fusescope_dependence::nest_pair::{AccessPair, NestPair, distinct};
use fusescope_ir::polyhedral::{AccessRelation, primed};
use fusescope_ir::{Condition, Index, Loop, VarId};
use fusescope_poly::{Answer, Range, Solver, Unknown};
use rustc_hash::FxHashSet;

use crate::dependences::{flipped, flips_outright};
use crate::frame::{ends, runs_once};
use crate::join::{Crossing, Join, Move, Preference, Rate, Span, WIDEST_STRIP, fixed_distance, subscripts};
use crate::{Dependences, Dimension, LoopChoice, Schedule};

/// What one pairing of loops counts for against each nest's share of the budget.
const ATTEMPT_COST: u64 = 200;

/// How many ways to place the nests so far are carried on to the next nest.
const BEAM: usize = 4;

/// For each depth from 1 to `depth` that has any, the simplest schedule that keeps the dependences. With `hopeful`,
/// those that only may exist are left out.
pub fn schedules(dependences: &Dependences, depth: usize, hopeful: bool, solver: &Solver) -> Answer<Vec<Schedule>> {
    let mut open = Vec::new();
    for (nests, frame) in &dependences.frames {
        frame.is_complete?;
        for access_pair in distinct(frame.dependences().filter(|it| it.exact || !hopeful)) {
            let instances = Cow::Borrowed(&access_pair.overlap);
            open.push(Open { nests: *nests, nest_pair: &frame.nest_pair, access_pair, instances });
        }
    }
    let budget = Cell::new(solver.budget().saturating_mul(dependences.units.len() as u64 - 1));
    let mut search = Search { dependences, depth, hopeful, solver, budget, seen: FxHashSet::default(), found: vec![] };
    search.extend(&Schedule::default(), &open)?;
    Ok(search.found)
}

/// A dependence, with those of its instances that fall in one iteration of the fused loops so far.
#[derive(Clone)]
struct Open<'a, 'p> {
    nests: [usize; 2],
    nest_pair: &'a NestPair<'p, 'p>,
    access_pair: &'a AccessPair,
    instances: Cow<'a, Condition>,
}

impl<'p> Open<'_, 'p> {
    fn accesses(&self) -> [&'p AccessRelation; 2] {
        [self.nest_pair.first.access(self.access_pair.from), self.nest_pair.second.access(self.access_pair.to)]
    }
}

/// An open dependence between two chosen loops.
struct Timed<'a, 'p> {
    open: &'a Open<'a, 'p>,
    choices: [&'a LoopChoice; 2],
    solver: &'a Solver,
}

impl Timed<'_, '_> {
    fn localize(&self, index: &Index) -> Index {
        index.rename(&|var| if var == self.choices[1].var { primed(var, 1) } else { var })
    }
}

impl Crossing for Timed<'_, '_> {
    fn choices(&self) -> [&LoopChoice; 2] {
        self.choices
    }

    fn access_pairs(&self) -> impl Iterator<Item = (usize, [&AccessRelation; 2])> {
        std::iter::once((0, self.open.accesses()))
    }

    fn range(&self, _: usize, index: &Index) -> Answer<Option<Range>> {
        self.solver.range(&self.open.instances, &self.localize(index))
    }

    fn binds(&self, var: VarId) -> bool {
        self.open.nest_pair.first.binds(var) || self.open.nest_pair.second.binds(var)
    }
}

/// Loops of consecutive nests that run as one.
#[derive(Clone)]
struct Lineup {
    /// Shared, since most joins leave the earlier nests as they are.
    choices: Vec<Rc<LoopChoice>>,
    span: Span,
    /// The time from one iteration to the next.
    stride: i64,
}

impl Lineup {
    fn of(position: usize, it: &Loop) -> Self {
        let [first, last] = ends(it);
        let choices = vec![Rc::new(LoopChoice::plain(position, it.var))];
        Self { choices, span: Span { lower: first, upper: last + 1 }, stride: it.step }
    }

    /// Whether each choice can say the result.
    fn can_move(&self, by: &Move) -> bool {
        let fits = |size: i64, factor: i64| size.checked_mul(factor).is_some_and(|it| it.abs() <= WIDEST_STRIP);
        let can_move = |it: &Rc<LoopChoice>| {
            fits(it.scale, by.scale)
                && fits(it.strip, by.strip)
                && (it.scale.abs() * by.scale == 1 || it.strip * by.strip == 1)
        };
        self.choices.iter().all(can_move)
    }

    fn moved(&self, by: &Move) -> Option<Self> {
        self.can_move(by).then(|| Self {
            choices: match *by == Move::stay() {
                true => self.choices.clone(),
                false => self.choices.iter().map(|choice| Rc::new(by.apply(choice))).collect(),
            },
            span: by.span(&self.span),
            stride: self.stride_after(by),
        })
    }

    fn stride_after(&self, by: &Move) -> i64 {
        (self.stride.saturating_mul(by.scale) / by.strip).max(1)
    }
}

struct Search<'a, 'p> {
    dependences: &'a Dependences<'p>,
    depth: usize,
    hopeful: bool,
    solver: &'a Solver,
    budget: Cell<u64>,
    /// The sets of dimensions that were tried. Their order does not change what is left open.
    seen: FxHashSet<Vec<Vec<Option<(usize, i64, i64)>>>>,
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
                let turned = root.moved(&Move::reversing(&root.span));
                let Some(turned) = turned.filter(|_| self.may_reverse(0, position)) else { continue };
                root = turned;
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
        open: &[Open],
        any_way: bool,
        width: usize,
    ) -> Answer<Vec<Lineup>> {
        let mut lineups = vec![root];
        for nest in 1..self.dependences.units.len() {
            let start = open.partition_point(|it| it.nests[1] < nest);
            let into = &open[start..open.partition_point(|it| it.nests[1] <= nest)];
            let mut longer = Vec::new();
            for lineup in &lineups {
                for position in self.free_positions(outer, nest) {
                    // A pair keeps all its ways.
                    if longer.len() < width || self.dependences.units.len() == 2 {
                        self.add_loop(outer, lineup, position, into, any_way, &mut longer)?;
                    }
                }
            }
            lineups = longer;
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
        if self.seen.contains(&outlines) || !self.keeps_own_orders(&schedule)? {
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
        choice(0).and(choice(spines.len() - 1)).filter(|_| spines.len() > 2)?;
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

    /// Adds each way to join a loop of the next nest to a lineup. With `any_way`, it may run either way as it stands.
    fn add_loop(
        &self,
        outer: &Schedule,
        lineup: &Lineup,
        position: usize,
        open: &[Open],
        any_way: bool,
        longer: &mut Vec<Lineup>,
    ) -> Answer<()> {
        let (nest, is_pair) = (lineup.choices.len(), self.dependences.units.len() == 2);
        let own = Lineup::of(position, self.dependences.spines[nest].loops[position]);
        let timed =
            |open| Timed { open, choices: [&lineup.choices[open.nests[0]], &own.choices[0]], solver: self.solver };
        let flips = |it: &Timed| flips_outright(it.open.nest_pair, it.open.access_pair, it.choices);
        let mut crossings: Vec<Timed> = open.iter().map(timed).collect();
        if crossings.iter().any(|it| flips(it) == Some(true)) {
            return Ok(());
        }
        crossings.retain(|it| flips(it).is_none());
        let join = Join { spans: [&lineup.span, &own.span], crossings: &crossings };
        let is_standing = position == next_position(outer, nest);
        let as_they_stand = is_standing && lineup.choices[0].position == next_position(outer, 0);
        let (count, stay) = (longer.len(), [Move::stay(), Move::stay()]);
        let attempt = |moves: &[Move; 2], longer: &mut Vec<Lineup>| -> Answer<()> {
            let needs_nothing = as_they_stand && *moves == stay && !lineup.choices[0].is_reversed();
            longer.extend(self.attempt(&join, [lineup, &own], moves, needs_nothing)?);
            Ok(())
        };
        let may_reverse = self.may_reverse(nest, position);
        if any_way {
            if is_standing && may_reverse {
                attempt(&[Move::stay(), Move::reversing(&own.span)], longer)?;
            }
            if is_standing && lineup.choices[0].is_reversed() {
                attempt(&stay, longer)?;
            }
            return Ok(());
        }
        let mut options = Vec::new();
        for coupling in join.couplings().filter(|it| may_reverse || !it.is_opposite) {
            options.extend([Rate::Strips, Rate::Waits].map(|rate| join.in_step(&coupling, 1, rate)));
        }
        let moves_both = |it: &Timed| {
            subscripts(it.open.accesses()).any(|[a, b]| a.uses(it.choices[0].var) && b.uses(it.choices[1].var))
        };
        if as_they_stand || (is_standing && !is_pair) || crossings.iter().any(moves_both) {
            let by_iteration = [lineup.stride, own.stride].map(|strip| Move { strip, ..Move::stay() });
            options.extend([stay.clone(), by_iteration]);
        }
        for (at, moves) in options.iter().enumerate() {
            // In a group, the beam is better spent on other loops than on other ways for this one.
            if !options[..at].contains(moves) && (is_pair || longer.len() == count) {
                attempt(moves, longer)?;
            }
        }
        if is_pair && as_they_stand {
            let is_plain = |it: &Lineup| it.choices == [lineup.choices[0].clone(), own.choices[0].clone()];
            longer[count..].sort_by_key(|it| !is_plain(it));
        }
        Ok(())
    }

    /// Loops that are rearranged must overlap, or nothing has been fused. Those that `need_nothing` but a shift of 0
    /// are legal as they are.
    fn attempt(
        &self,
        join: &Join<Timed>,
        sides: [&Lineup; 2],
        moves: &[Move; 2],
        need_nothing: bool,
    ) -> Answer<Option<Lineup>> {
        self.budget.set(self.budget.get().checked_sub(ATTEMPT_COST).ok_or(Unknown::Budget)?);
        let stride = sides[0].stride_after(&moves[0]).max(sides[1].stride_after(&moves[1]));
        let loops = [(0, &sides[0].choices[0]), (sides[0].choices.len(), &sides[1].choices[0])];
        let Dependences { spines, units, .. } = self.dependences;
        // A nest of one iteration in all cannot overlap by two.
        let is_point = loops.iter().any(|(nest, _)| spines[*nest].loops.iter().all(|it| runs_once(it)));
        let overlaps = |shift: i64, [first, second]: [&Span; 2]| {
            if need_nothing && shift == 0 {
                return Ok(true);
            }
            let start = Index::max_of([first.lower.clone(), second.lower.clone()]) + if is_point { 0 } else { stride };
            let overlap = Condition::less(&start, &Index::min_of([first.upper.clone(), second.upper.clone()]));
            if overlap.is_true() || overlap.is_false() {
                return Ok(overlap.is_true());
            }
            let domains = loops.map(|(nest, choice)| spines[nest].domain(units[nest], choice.position));
            self.solver.is_satisfiable(&Condition::all(domains).and(overlap))
        };
        if !(sides[0].can_move(&moves[0]) && sides[1].can_move(&moves[1])) {
            return Ok(None);
        }
        let Some(joined) = join.shifted(moves.clone(), Preference::Unshifted, overlaps)? else { return Ok(None) };
        Ok(sides[0].moved(&joined.moves[0]).zip(sides[1].moved(&joined.moves[1])).map(|(mut first, second)| {
            first.choices.extend(second.choices);
            Lineup { span: first.span.hull(&second.span), stride: first.stride.min(second.stride), ..first }
        }))
    }

    fn keeps_own_orders(&self, schedule: &Schedule) -> Answer<bool> {
        let outer = schedule.prefix(schedule.depth() - 1);
        for (nest, choice) in schedule.dimensions[outer.depth()].iter().enumerate() {
            let keeps_order = |it: &LoopChoice| {
                it.position == next_position(&outer, nest)
                    && !it.is_reversed()
                    && outer.of(nest).all(|it| it.strip == 1)
            };
            if choice.as_ref().is_none_or(keeps_order) {
                continue;
            }
            let (nest_pair, access_pairs) = self.dependences.own(nest, self.solver)?;
            for it in access_pairs.iter().filter(|it| it.exact || !self.hopeful) {
                let is_flipped = flipped(nest_pair, it, &schedule.dimensions, [nest; 2]);
                if self.solver.is_satisfiable(&it.overlap.clone().and(is_flipped))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// What a dimension leaves open.
    fn ties(&self, dimension: &Dimension, all: &[Open<'a, 'p>]) -> Answer<Vec<Open<'a, 'p>>> {
        let mut ties = Vec::new();
        for open in all {
            let Some((first, second)) = dimension[open.nests[0]].as_ref().zip(dimension[open.nests[1]].as_ref()) else {
                ties.push(open.clone());
                continue;
            };
            if flips_outright(open.nest_pair, open.access_pair, [first, second]).is_some() {
                continue;
            }
            let gap = second.time() - first.time();
            if let Some(distance) = fixed_distance(&gap, second.var, open.accesses()) {
                ties.extend((distance == 0).then(|| open.clone()));
                continue;
            }
            let gap = Timed { open, choices: [first, second], solver: self.solver }.localize(&gap);
            let instances = open.instances.as_ref().clone().and(Condition::zero(gap));
            if self.solver.is_satisfiable(&instances)? {
                ties.push(Open { instances: Cow::Owned(instances), ..*open });
            }
        }
        Ok(ties)
    }
}

/// The outermost loop that a nest has not given yet.
fn next_position(outer: &Schedule, nest: usize) -> usize {
    (0..outer.depth()).find(|&next| outer.of(nest).all(|it| it.position != next)).unwrap_or(outer.depth())
}

fn has_negative_slope(index: &Index) -> bool {
    index.terms().iter().any(|(atom, coefficient)| *coefficient < 0 || atom.operands().iter().any(has_negative_slope))
}
