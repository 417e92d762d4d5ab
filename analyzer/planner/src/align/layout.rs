//! Ways to lay the nests of a group along one fused loop, and how two such layouts combine.

use fusescope_ir::{Atom, Index, VarId};
use fusescope_poly::{Answer, Range};

use super::Survey;
use super::edge::{Edge, Meeting};
use super::member::{Axis, Order};
use crate::{Refusal, Strategy};

/// Where a nest's iterations fall on the fused loop: at `(sign · var + offset) floordiv strip`.
#[derive(Clone)]
pub(super) struct Placement {
    /// Among the member's axes.
    pub axis: usize,
    pub var: VarId,
    pub sign: i64,
    pub offset: Index,
    pub strip: i64,
}

#[derive(Clone)]
pub(super) struct Layout {
    /// One for each member of the group.
    pub placements: Vec<Placement>,
    pub summary: Summary,
}

/// What the cost model needs to know of a layout.
#[derive(Clone)]
pub(crate) struct Summary {
    pub lower: Index,
    pub upper: Index,
    pub trips: f64,
    pub order: Order,
    /// Traffic added by interchanges.
    pub strided: f64,
    /// Bytes that every iteration touches again.
    pub reused: f64,
    /// Bytes that one nest has touched and another has yet to.
    pub window: f64,
    /// Counts interchanges, reversals and strips, so that the plainest of equal layouts wins.
    pub distortion: usize,
    /// Some nest covers only a part of the loop.
    pub is_ragged: bool,
    /// One of the nests is a host, whose loop can be neither cut into strips nor vectorised.
    pub has_host: bool,
}

/// Reverses a whole layout, then cuts it into strips, then shifts it.
#[derive(Clone)]
pub(super) struct Move {
    reverse: bool,
    strip: i64,
    shift: Index,
}

/// A legal way to run two layouts in one loop.
pub(super) struct Combination {
    pub moves: [Move; 2],
    pub summary: Summary,
    /// The nests walk their shared data in step.
    pub is_linked: bool,
    pub strategies: Vec<Strategy>,
}

/// An edge between two groups, with the slots of its items in the earlier and in the later group.
#[derive(Clone, Copy)]
pub(super) struct Crossing<'e> {
    pub edge: &'e Edge,
    pub slots: [usize; 2],
    /// The edge's first item is in the later group, as only an edge without a dependence can be.
    pub is_backwards: bool,
}

/// Past this, strips are a sign of unrelated loops, and their products could overflow.
const WIDEST_STRIP: i64 = 1 << 24;

impl Placement {
    pub fn position(&self) -> Index {
        (Index::from(self.var) * self.sign + &self.offset).floor_div(self.strip)
    }

    /// The bounds of `sign · var + offset`.
    pub fn unstripped_bounds(&self, axis: &Axis) -> (Index, Index) {
        match self.sign {
            1 => (&axis.lower + &self.offset, &axis.upper + &self.offset),
            _ => (&self.offset - &axis.upper + 1, &self.offset - &axis.lower + 1),
        }
    }
}

impl Move {
    fn stay() -> Self {
        Self { reverse: false, strip: 1, shift: 0.into() }
    }

    pub fn apply(&self, placement: &Placement) -> Placement {
        let mut moved = placement.clone();
        if !self.reverse && self.strip == 1 && self.shift.as_constant() == Some(0) {
            return moved;
        }
        if self.reverse {
            moved.sign = -moved.sign;
            moved.offset = -&moved.offset + (moved.strip - 1);
        }
        moved.strip *= self.strip;
        moved.offset = moved.offset.plus_scaled(&self.shift, moved.strip);
        moved
    }

    fn bounds(&self, of: &Summary) -> (Index, Index) {
        let (lower, upper) =
            if self.reverse { (-&of.upper + 1, -&of.lower + 1) } else { (of.lower.clone(), of.upper.clone()) };
        (lower.floor_div(self.strip) + &self.shift, upper.ceil_div(self.strip) + &self.shift)
    }
}

impl Layout {
    pub fn alone(position: usize, axis: &Axis, survey: &Survey) -> Self {
        let summary = Summary {
            lower: axis.lower.clone(),
            upper: axis.upper.clone(),
            trips: survey.scope.sizes.value(&(&axis.upper - &axis.lower)).max(0.0),
            order: axis.order,
            strided: axis.strided * survey.scope.executions,
            reused: axis.reused,
            window: 0.0,
            distortion: axis.level,
            is_ragged: false,
            has_host: axis.is_host,
        };
        Self {
            placements: vec![Placement { axis: position, var: axis.var, sign: 1, offset: 0.into(), strip: 1 }],
            summary,
        }
    }

    pub fn combined(layouts: [&Layout; 2], combination: Combination) -> Self {
        let moved = layouts.into_iter().zip(&combination.moves);
        let placements = moved.flat_map(|(layout, step)| layout.placements.iter().map(|one| step.apply(one)));
        Self { placements: placements.collect(), summary: combination.summary }
    }
}

/// How two fused loops move through one dimension of a buffer that both access.
struct Link {
    opposite: bool,
    /// The strips that make both cover the same elements in one iteration.
    strips: [i64; 2],
    subscripts: [Index; 2],
    crossing: usize,
}

/// The elements that a subscript passes in one iteration of the fused loop, as a signed fraction.
fn rate(subscript: &Index, placement: &Placement) -> Option<(i64, i64)> {
    let (numerator, denominator) = subscript.terms().iter().find_map(|(atom, coefficient)| match atom {
        Atom::Var(var) if *var == placement.var => Some((*coefficient, 1)),
        Atom::FloorDiv(inner, divisor) if inner.coefficient(placement.var) != 0 => {
            Some((inner.coefficient(placement.var).checked_mul(*coefficient)?, *divisor))
        }
        _ => None,
    })?;
    Some((numerator.checked_mul(placement.sign * placement.strip)?, denominator))
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Two layouts, the earlier first, and the edges between their groups.
pub(super) struct Joint<'a> {
    pub survey: &'a Survey<'a>,
    pub layouts: [&'a Layout; 2],
    pub crossings: &'a [Crossing<'a>],
}

impl Joint<'_> {
    /// With `or_as_they_are`, loops that do not walk any buffer in step are tried too.
    pub fn combine(&self, or_as_they_are: bool) -> Result<Combination, Refusal> {
        let mut refusal = Refusal::Dependence;
        if let Some(link) = self.link() {
            match self.in_step(&link).ok_or(Refusal::Dependence).and_then(|moves| self.shifted(moves, true)) {
                Ok(combination) => return Ok(combination),
                Err(why) => refusal = why,
            }
        }
        if or_as_they_are { self.shifted([Move::stay(), Move::stay()], false) } else { Err(refusal) }
    }

    fn placements(&self, crossing: &Crossing) -> [&Placement; 2] {
        [0, 1].map(|side| &self.layouts[side].placements[crossing.slots[side]])
    }

    /// The subscripts of a meeting, dimension by dimension, the earlier group's first.
    fn subscripts(&self, crossing: &Crossing, meeting: Meeting) -> impl Iterator<Item = [&Index; 2]> {
        let (_, a) = self.survey.access(crossing.edge.from, meeting.first);
        let (_, b) = self.survey.access(crossing.edge.to, meeting.second);
        let (a, b) = if crossing.is_backwards { (b, a) } else { (a, b) };
        let dimensions = a.element.iter().zip(&b.element).filter(|_| a.buffer == b.buffer);
        dimensions.filter_map(|(a, b)| Some([a.as_ref()?, b.as_ref()?]))
    }

    fn link(&self) -> Option<Link> {
        let has_dependence = self.crossings.iter().any(|crossing| crossing.edge.is_dependence);
        self.crossings.iter().enumerate().find_map(|(position, crossing)| {
            let placements = self.placements(crossing);
            let meetings = crossing.edge.meetings.iter().filter(|meeting| meeting.has_write == has_dependence);
            meetings.flat_map(|&meeting| self.subscripts(crossing, meeting)).find_map(|[a, b]| {
                let ((a_over, a_under), (b_over, b_under)) = (rate(a, placements[0])?, rate(b, placements[1])?);
                let (a_pace, b_pace) = (a_over.checked_mul(b_under)?, b_over.checked_mul(a_under)?);
                let sizes = (a_pace.checked_abs()?, b_pace.checked_abs()?);
                let strips = [sizes.1, sizes.0].map(|size| size / gcd(sizes.0, sizes.1));
                let subscripts = [a.clone(), b.clone()];
                Some(Link { opposite: (a_pace < 0) != (b_pace < 0), strips, subscripts, crossing: position })
            })
        })
    }

    /// The moves after which both layouts reach an element at the same time, up to a constant.
    fn in_step(&self, link: &Link) -> Option<[Move; 2]> {
        let mut moves = link.strips.map(|strip| Move { strip, ..Move::stay() });
        for side in [0, 1].into_iter().filter(|&side| link.strips[side] > 1) {
            let Summary { lower, upper, trips, has_host, .. } = &self.layouts[side].summary;
            // A strip is shorter than its loop, so that cutting strips into strips comes to an end.
            if link.strips[side] as f64 >= *trips || *has_host {
                return None;
            }
            if !self.survey.draft.may_tangle(self.survey.scope)
                || lower.divisions_and_extrema() + upper.divisions_and_extrema() > 2
            {
                return None;
            }
            let widest = self.layouts[side].placements.iter().map(|placement| placement.strip).max()?;
            widest.checked_mul(link.strips[side]).filter(|&strip| strip <= WIDEST_STRIP)?;
            // Strips of strips would widen every window, and tangle the bounds of every nest under them.
            if widest > 1 && self.layouts[side].summary.is_ragged {
                return None;
            }
        }
        if link.opposite {
            let side = [1, 0].into_iter().find(|&side| self.layouts[side].summary.order == Order::Parallel)?;
            moves[side].reverse = true;
        }
        // A symbolic offset, as in `n - 1 - i`, is one that no constant shift could make up.
        let crossing = &self.crossings[link.crossing];
        let [first, second] = self.placements(crossing);
        let gap = moves[1].apply(second).position() - moves[0].apply(first).position();
        let apart = &link.subscripts[1] - &link.subscripts[0];
        let rest = gap.plus_scaled(&apart, -gap.coefficient(second.var) * apart.coefficient(second.var).signum());
        let stmts = [crossing.edge.from, crossing.edge.to].map(|item| &self.survey.members[item].stmts);
        let mut is_inner = |var| {
            let mut stmts = stmts.iter().copied().flatten();
            stmts.any(|stmt| stmt.vars.contains(&var))
        };
        if !rest.any_var(&mut is_inner) && !rest.is_overflowed() {
            moves[1].shift = Index::from(rest.constant_term()) - rest;
        }
        Some(moves)
    }

    /// Over one edge's dependences: the later group's position, less the earlier's.
    fn distance(&self, crossing: &Crossing, moves: &[Move; 2]) -> Answer<Option<Range>> {
        let [first, second] = self.placements(crossing);
        let gap = moves[1].apply(second).position() - moves[0].apply(first).position();
        let mut hull = None;
        for &meeting in crossing.edge.meetings.iter().filter(|meeting| meeting.has_write) {
            // Equal subscripts often fix the distance by themselves.
            let fixed = self.subscripts(crossing, meeting).find_map(|[a, b]| {
                let times = gap.coefficient(second.var) * b.coefficient(second.var).signum();
                (times != 0).then(|| gap.plus_scaled(&(b - a), -times).as_constant())?
            });
            let range = match fixed {
                Some(distance) => Some(Range::exactly(distance)),
                None => self.survey.draft.solver.range(&self.survey.overlap(crossing.edge, meeting), &gap)?,
            };
            hull = Range::join(hull, range);
            if hull.is_some_and(|range| range.min.is_none()) {
                break;
            }
        }
        Ok(hull)
    }

    /// Completes the moves with the shift that turns every dependence forwards.
    fn shifted(&self, moves: [Move; 2], is_linked: bool) -> Result<Combination, Refusal> {
        let distances = self.crossings.iter().map(|crossing| self.distance(crossing, &moves));
        let distances = distances.collect::<Answer<Vec<_>>>().map_err(|_| Refusal::Budget)?;
        let [(first_lower, first_upper), (second_lower, second_upper)] =
            [0, 1].map(|side| moves[side].bounds(&self.layouts[side].summary));
        let level_starts = (&first_lower - &second_lower).as_constant().unwrap_or(0);
        let shifts = match distances.iter().copied().fold(None, Range::join) {
            None => [level_starts, 0],
            Some(Range { min: None, .. }) => return Err(Refusal::Dependence),
            Some(Range { min: Some(least), .. }) => {
                let tight = least.checked_neg().ok_or(Refusal::Dependence)?;
                // Running the later nest early is worth its guards only if something shrinks or becomes parallel.
                let shrinks = self.crossings.iter().any(|crossing| crossing.edge.carries_temporary);
                let plain = tight.max(level_starts);
                if shrinks || self.survey.draft.is_gpu() { [tight, plain] } else { [plain, tight] }
            }
        };
        let sizes = &self.survey.scope.sizes;
        let (start, end) = (sizes.value(&first_lower), sizes.value(&first_upper));
        let (other_start, other_end) = (sizes.value(&second_lower), sizes.value(&second_upper));
        let needed = self.layouts.iter().fold(2.0, |needed, layout| layout.summary.trips.min(needed));
        let overlaps = |shift: &i64| {
            (end.min(other_end + *shift as f64) - start.max(other_start + *shift as f64)).max(0.0) >= needed
        };
        let shift = shifts.into_iter().find(overlaps).ok_or(Refusal::Dependence)?;
        let mut moves = moves;
        moves[1].shift = &moves[1].shift + shift;
        let bounds = [(first_lower, first_upper), (second_lower + shift, second_upper + shift)];
        let summary = self.summary(&moves, bounds, &distances, shift);
        if summary.lower.is_overflowed() || summary.upper.is_overflowed() {
            return Err(Refusal::Budget);
        }
        // Tiles, for one, keep in step through their bounds.
        let is_linked =
            is_linked || distances.iter().flatten().any(|range| range.min == range.max && summary.trips > 1.0);
        Ok(Combination { strategies: self.strategies(&moves), moves, summary, is_linked })
    }

    fn summary(
        &self,
        moves: &[Move; 2],
        bounds: [(Index, Index); 2],
        distances: &[Option<Range>],
        shift: i64,
    ) -> Summary {
        let [first, second] = self.layouts.map(|layout| &layout.summary);
        let is_ragged = first.is_ragged || second.is_ragged || bounds[0] != bounds[1];
        let [(first_lower, first_upper), (second_lower, second_upper)] = bounds;
        let (lower, upper) = (Index::min_of([first_lower, second_lower]), Index::max_of([first_upper, second_upper]));
        let trips = self.survey.scope.sizes.value(&(&upper - &lower)).max(0.0);
        let (mut window, mut order) = (first.window + second.window, first.order.min(second.order));
        for (crossing, distance) in self.crossings.iter().zip(distances) {
            let lag = distance.map_or(0.0, |range| range.max.map_or(trips, |most| most as f64 + shift as f64));
            if lag > 0.0 || distance.is_some_and(|range| range.max.is_none_or(|most| most != -shift)) {
                let passes = if crossing.edge.carries_temporary { 2.0 } else { 1.0 };
                let bytes = crossing.edge.gain / passes / self.survey.scope.executions;
                window += bytes * ((lag + 1.0) / trips.max(1.0)).min(1.0);
                order = Order::Sequential;
            }
        }
        let moved: usize = moves.iter().map(|step| usize::from(step.reverse) + usize::from(step.strip > 1)).sum();
        Summary {
            lower,
            upper,
            trips,
            order,
            strided: first.strided + second.strided,
            reused: first.reused + second.reused,
            window,
            distortion: first.distortion + second.distortion + moved,
            is_ragged,
            has_host: first.has_host || second.has_host,
        }
    }

    fn strategies(&self, moves: &[Move; 2]) -> Vec<Strategy> {
        let crossing = &self.crossings[0];
        let [first, second] = self.placements(crossing);
        let mut placements = [moves[0].apply(first), moves[1].apply(second)];
        if crossing.is_backwards {
            placements.reverse();
        }
        self.survey.strategies(crossing.edge, [&placements[0], &placements[1]])
    }
}

impl Survey<'_> {
    /// In the user's words, how the two items of an edge lie against each other.
    pub fn strategies(&self, edge: &Edge, [first, second]: [&Placement; 2]) -> Vec<Strategy> {
        let is_inner = |item: usize, placement: &Placement| self.members[item].band[0].var != placement.var;
        let is_plain = first.sign == second.sign && first.strip == second.strip;
        let found = [
            (true, Strategy::Align),
            (is_plain && first.offset != second.offset, Strategy::Shift),
            (is_inner(edge.from, first) || is_inner(edge.to, second), Strategy::Interchange),
            (first.sign != second.sign, Strategy::Reverse),
            (first.strip != second.strip, Strategy::Tile),
            (!edge.is_dependence, Strategy::Sibling),
        ];
        found.into_iter().filter_map(|(applies, strategy)| applies.then_some(strategy)).collect()
    }
}
