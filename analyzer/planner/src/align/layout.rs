//! Ways to lay the nests of a group along one fused loop, and how two such layouts combine.

use std::collections::VecDeque;

use fusescope_ir::polyhedral::AccessRelation;
use fusescope_ir::{Index, VarId};
use fusescope_legality::LoopChoice;
use fusescope_legality::join::{self, Join, Joined, Move, Preference, Rate, Span, WIDEST_STRIP};
use fusescope_poly::{Answer, Range};

use super::Survey;
use super::edge::Edge;
use super::member::{Axis, Order};
use crate::draft::{Draft, Scope};
use crate::ledger::strategies;
use crate::{Refusal, Strategy};

#[derive(Clone)]
pub(super) struct Layout {
    /// One for each member of the group.
    pub choices: VecDeque<LoopChoice>,
    pub summary: Summary,
}

/// What ranks the layouts of one group. Only the first is priced.
#[derive(Clone)]
pub(crate) struct Summary {
    pub span: Span,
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

/// A legal way to run two layouts in one loop.
pub(super) struct Combination {
    pub moves: [Move; 2],
    pub summary: Summary,
    /// The nests walk their shared data in step.
    pub is_linked: bool,
    pub strategies: Vec<Strategy>,
}

/// A combination, with the positions of its layouts in their groups.
pub(super) type Way = ([usize; 2], Combination);

/// An edge between two groups, with the slots of its items in the earlier and in the later group.
#[derive(Clone, Copy)]
pub(super) struct Crossing<'e> {
    pub edge: &'e Edge,
    pub slots: [usize; 2],
    /// The edge's first item is in the later group, as only an edge without a dependence can be.
    pub is_backwards: bool,
}

impl Summary {
    /// Traffic that it adds by its strides, and by keeping more than the cache holds. A kernel's mapping chooses for
    /// itself which loop neighbouring threads walk.
    pub fn penalty(&self, draft: &Draft, scope: &Scope) -> f64 {
        let kept = self.reused + self.window;
        let spilled = if kept > draft.capacity() { kept * self.trips * scope.executions } else { 0.0 };
        if draft.is_gpu() { 0.0 } else { self.strided.max(0.0).floor() + spilled }
    }

    /// Whether it keeps what parallelism a kernel needs of the two layouts that it was made from.
    pub fn keeps_order(&self, parts: [&Self; 2], draft: &Draft, scope: &Scope) -> bool {
        !draft.is_gpu()
            || self.order >= parts[0].order.max(parts[1].order).min(Order::Reduction)
            || scope.threads >= fusescope_mapping::FULL_DEVICE as f64
    }
}

impl Layout {
    pub fn alone(axis: &Axis, survey: &Survey) -> Self {
        let summary = Summary {
            span: axis.span.clone(),
            trips: survey.trips(&axis.span),
            order: axis.order,
            strided: axis.strided * survey.scope.executions,
            reused: axis.reused,
            window: 0.0,
            distortion: axis.level,
            is_ragged: false,
            has_host: axis.is_host,
        };
        Self { choices: [LoopChoice::plain(axis.level, axis.var)].into(), summary }
    }

    /// Those of two groups that become one. The larger side grows in place, which keeps a long group linear.
    pub fn combined(sides: [Vec<Self>; 2], ways: Vec<Way>) -> Vec<Self> {
        let mut sides = sides.map(|layouts| layouts.into_iter().map(|it| it.choices).collect::<Vec<_>>());
        let mut rest: VecDeque<Way> = ways.into();
        let mut all = Vec::new();
        while let Some((positions, Combination { moves, summary, .. })) = rest.pop_front() {
            let [mut first, mut second] = [0, 1].map(|side| {
                let own = &mut sides[side][positions[side]];
                let is_needed = rest.iter().any(|(later, _)| later[side] == positions[side]);
                let mut choices = if is_needed { own.clone() } else { std::mem::take(own) };
                if moves[side] != Move::stay() {
                    choices.iter_mut().for_each(|choice| *choice = moves[side].apply(choice));
                }
                choices
            });
            if first.len() >= second.len() {
                first.append(&mut second);
            } else {
                first.into_iter().rev().for_each(|choice| second.push_front(choice));
                first = second;
            }
            all.push(Self { choices: first, summary });
        }
        all
    }
}

/// A crossing under two layouts.
struct Laid<'a> {
    survey: &'a Survey<'a>,
    crossing: Crossing<'a>,
    choices: [&'a LoopChoice; 2],
}

impl join::Crossing for Laid<'_> {
    fn choices(&self) -> [&LoopChoice; 2] {
        self.choices
    }

    fn access_pairs(&self) -> impl Iterator<Item = (usize, [&AccessRelation; 2])> {
        let Crossing { edge, is_backwards, .. } = self.crossing;
        edge.access_pairs.iter().enumerate().map(move |(position, it)| {
            let (a, b) = (self.survey.access(edge.from, it.first).1, self.survey.access(edge.to, it.second).1);
            (position, if is_backwards { [b, a] } else { [a, b] })
        })
    }

    fn range(&self, access_pair: usize, index: &Index) -> Answer<Option<Range>> {
        let edge = self.crossing.edge;
        self.survey.draft.solver.range(&self.survey.overlap(edge, edge.access_pairs[access_pair]), index)
    }

    fn binds(&self, var: VarId) -> bool {
        let items = [self.crossing.edge.from, self.crossing.edge.to];
        items.iter().flat_map(|&item| &self.survey.members[item].stmts).any(|stmt| stmt.vars.contains(&var))
    }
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
        let lay = |&crossing| Laid { survey: self.survey, crossing, choices: self.choices(&crossing) };
        let laid: Vec<Laid> = self.crossings.iter().map(lay).collect();
        let join = Join { spans: self.layouts.map(|layout| &layout.summary.span), crossings: &laid };
        let in_step = join.couplings().next().and_then(|coupling| {
            let turning = [1, 0].into_iter().find(|side| !coupling.is_opposite || self.may_reverse(*side))?;
            let may_cut = [0, 1].into_iter().all(|side| self.may_cut(side, coupling.strips[side]));
            may_cut.then(|| join.in_step(&coupling, turning, Rate::Strips))
        });
        match in_step.ok_or(Refusal::Dependence).and_then(|moves| self.shifted(&join, moves, true)) {
            Err(_) if or_as_they_are => self.shifted(&join, [Move::stay(), Move::stay()], false),
            found => found,
        }
    }

    fn choices(&self, crossing: &Crossing) -> [&LoopChoice; 2] {
        [0, 1].map(|side| &self.layouts[side].choices[crossing.slots[side]])
    }

    /// The loop of a pin's repair keeps the direction and the pace that its verdict names.
    fn is_repaired(&self, side: usize) -> bool {
        self.layouts[side].choices.iter().any(|it| self.survey.draft.ordered.contains(&it.var))
    }

    fn may_reverse(&self, side: usize) -> bool {
        self.layouts[side].summary.order == Order::Parallel && !self.is_repaired(side)
    }

    /// Whether strips of this length are worth what they do to the bounds.
    fn may_cut(&self, side: usize, strip: i64) -> bool {
        let Layout { choices, summary } = self.layouts[side];
        let widest = || choices.iter().map(|choice| choice.strip).max().unwrap_or(1);
        // A strip is shorter than its loop, so that cutting strips into strips comes to an end. In a ragged loop that
        // would also widen every window.
        strip == 1
            || ((strip as f64) < summary.trips
                && !summary.has_host
                && !self.is_repaired(side)
                && self.survey.draft.may_divide(self.survey.scope)
                && summary.span.lower.divisions_and_extrema() + summary.span.upper.divisions_and_extrema() <= 2
                && widest().checked_mul(strip).is_some_and(|strip| strip <= WIDEST_STRIP)
                && (widest() == 1 || !summary.is_ragged))
    }

    fn shifted(&self, join: &Join<Laid>, moves: [Move; 2], is_linked: bool) -> Result<Combination, Refusal> {
        // Running the later nest early is worth its guards only if something shrinks or becomes parallel.
        let shrinks = self.crossings.iter().any(|crossing| crossing.edge.carries_temporary);
        let preference = if shrinks || self.survey.draft.is_gpu() { Preference::Least } else { Preference::Level };
        let needed = self.layouts.iter().fold(2.0, |needed, layout| layout.summary.trips.min(needed));
        let value = |index: &Index| self.survey.scope.sizes.value(index);
        let overlaps = |_, [first, second]: [&Span; 2]| {
            let shared = value(&first.upper).min(value(&second.upper)) - value(&first.lower).max(value(&second.lower));
            Ok(shared.max(0.0) >= needed)
        };
        let joined = join.shifted(moves, preference, overlaps).map_err(|_| Refusal::Budget)?;
        let joined = joined.ok_or(Refusal::Dependence)?;
        let summary = self.summary(&joined);
        if summary.span.lower.is_overflowed() || summary.span.upper.is_overflowed() {
            return Err(Refusal::Budget);
        }
        // Tiles, for one, keep in step through their bounds.
        let is_linked =
            is_linked || joined.distances.iter().flatten().any(|range| range.min == range.max && summary.trips > 1.0);
        let crossing = &self.crossings[0];
        let [first, second] = [0, 1].map(|side| joined.moves[side].apply(self.choices(crossing)[side]));
        let strategies = strategies([&first, &second], 0, crossing.edge.is_dependence);
        Ok(Combination { strategies, moves: joined.moves, summary, is_linked })
    }

    fn summary(&self, Joined { moves, spans, distances }: &Joined) -> Summary {
        let [first, second] = self.layouts.map(|layout| &layout.summary);
        let span = spans[0].hull(&spans[1]);
        let trips = self.survey.trips(&span);
        let (mut window, mut order) = (first.window + second.window, first.order.min(second.order));
        for (crossing, distance) in self.crossings.iter().zip(distances) {
            if let Some(range) = distance.filter(|range| range.max != Some(0)) {
                let lag = range.max.map_or(trips, |most| most as f64);
                let passes = if crossing.edge.carries_temporary { 2.0 } else { 1.0 };
                let bytes = crossing.edge.gain / passes / self.survey.scope.executions;
                window += bytes * ((lag + 1.0) / trips.max(1.0)).min(1.0);
                order = Order::Sequential;
            }
        }
        let moved: usize = moves.iter().map(|it| usize::from(it.mirror.is_some()) + usize::from(it.strip > 1)).sum();
        Summary {
            span,
            trips,
            order,
            strided: first.strided + second.strided,
            reused: first.reused + second.reused,
            window,
            distortion: first.distortion + second.distortion + moved,
            is_ragged: first.is_ragged || second.is_ragged || spans[0] != spans[1],
            has_host: first.has_host || second.has_host,
        }
    }
}

impl Survey<'_> {
    fn trips(&self, span: &Span) -> f64 {
        self.scope.sizes.value(&(&span.upper - &span.lower)).max(0.0)
    }
}
