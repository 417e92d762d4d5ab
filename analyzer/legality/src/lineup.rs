//! Loops of consecutive nests that run as one, and the ways in which a loop of the next nest can join them.

use std::cell::Cell;
use std::rc::Rc;

use fusescope_ir::{Condition, Index, Loop, VarId};
use fusescope_poly::{Answer, Solver};

use crate::dependences::flips_outright;
use crate::frame::{ends, runs_once};
use crate::join::{Join, Move, Preference, Rate, Span, WIDEST_STRIP, subscripts};
use crate::memory::Memory;
use crate::open::{Open, Timed};
use crate::{Dependences, LoopChoice};

#[derive(Clone)]
pub struct Lineup {
    /// Shared, since most joins leave the earlier nests as they are.
    pub choices: Vec<Rc<LoopChoice>>,
    pub outline: Outline,
}

/// All that matters of a lineup to a loop that shares no dependence with it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Outline {
    pub span: Span,
    /// The time from one iteration to the next.
    stride: i64,
    /// The largest of the choices, by size.
    scale: i64,
    strip: i64,
}

impl Outline {
    /// Whether each choice can say the result: none has both a scale and strips.
    fn can_move(&self, by: &Move) -> bool {
        let fits = |size: i64, factor: i64| size.checked_mul(factor).is_some_and(|it| it.abs() <= WIDEST_STRIP);
        fits(self.scale, by.scale)
            && fits(self.strip, by.strip)
            && (by.scale == 1 || self.strip * by.strip == 1)
            && (by.strip == 1 || self.scale * by.scale == 1)
    }

    fn stride_after(&self, by: &Move) -> i64 {
        (self.stride.saturating_mul(by.scale) / by.strip).max(1)
    }
}

impl Lineup {
    pub fn of(position: usize, it: &Loop) -> Self {
        let [first, last] = ends(it);
        let outline = Outline { span: Span { lower: first, upper: last + 1 }, stride: it.step, scale: 1, strip: 1 };
        Self { choices: vec![Rc::new(LoopChoice::plain(position, it.var))], outline }
    }

    pub fn moved(mut self, by: &Move) -> Self {
        if *by != Move::stay() {
            self.choices.iter_mut().for_each(|choice| *choice = Rc::new(by.apply(choice)));
            let Outline { span, scale, strip, .. } = &self.outline;
            let stride = self.outline.stride_after(by);
            self.outline = Outline { span: by.span(span), stride, scale: scale * by.scale, strip: strip * by.strip };
        }
        self
    }

    pub fn joined(self, next: Self, moves: &[Move; 2]) -> Self {
        let (mut first, second) = (self.moved(&moves[0]), next.moved(&moves[1]));
        let (ours, theirs) = (first.outline, second.outline);
        first.choices.extend(second.choices);
        first.outline = Outline {
            span: if ours.span == theirs.span { ours.span } else { ours.span.hull(&theirs.span) },
            stride: ours.stride.min(theirs.stride),
            scale: ours.scale.max(theirs.scale),
            strip: ours.strip.max(theirs.strip),
        };
        first
    }
}

/// Where the joining loop stands in its nest and in the search.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Setting {
    /// There are only two nests, so that every way is worth keeping.
    pub is_pair: bool,
    /// It needs no interchange.
    pub is_standing: bool,
    /// Nor does the first nest's.
    pub as_they_stand: bool,
    pub may_reverse: bool,
    /// It is tried in either direction as it stands, whatever the subscripts suggest.
    pub any_way: bool,
}

/// All that the ways to join a loop depend on, where the overlap of the loops is plain to see.
#[derive(PartialEq, Eq, Hash)]
pub struct Step {
    var: VarId,
    setting: Setting,
    outline: Outline,
    is_reversed: bool,
    is_point: bool,
    open: Vec<(*const Condition, Rc<LoopChoice>)>,
}

#[derive(Default)]
pub struct Ways {
    /// Of the lineup and of the loop, the simplest first.
    pub moves: Vec<[Move; 2]>,
    /// How many were tried.
    pub attempts: u64,
}

/// A lineup, a loop of the next nest, and the open dependences into that nest.
pub struct Joining<'a, 'p> {
    pub sides: [&'a Lineup; 2],
    pub open: &'a [Open<'a, 'p>],
    pub setting: Setting,
    pub dependences: &'a Dependences<'p>,
    pub solver: &'a Solver,
}

impl Joining<'_, '_> {
    pub fn ways(&self, memory: &Memory) -> Answer<Rc<Ways>> {
        let [lineup, own] = self.sides;
        let step = Step {
            var: own.choices[0].var,
            setting: self.setting,
            outline: lineup.outline.clone(),
            is_reversed: lineup.choices[0].is_reversed(),
            is_point: self.is_point(),
            open: self.open.iter().map(|open| (open.id(), lineup.choices[open.nests[0]].clone())).collect(),
        };
        if let Some(ways) = memory.steps.borrow().get(&step) {
            return Ok(ways.clone());
        }
        let needed_domains = Cell::new(false);
        let ways = Rc::new(self.work_out(&needed_domains)?);
        memory.steps.borrow_mut().extend((!needed_domains.get()).then(|| (step, ways.clone())));
        Ok(ways)
    }

    /// The first nest and the joining one, each with its choice.
    fn ends(&self) -> [(usize, &LoopChoice); 2] {
        [(0, &self.sides[0].choices[0]), (self.sides[0].choices.len(), &self.sides[1].choices[0])]
    }

    /// A nest of one iteration in all cannot overlap by two.
    fn is_point(&self) -> bool {
        self.ends().iter().any(|(nest, _)| self.dependences.spines[*nest].loops.iter().all(|it| runs_once(it)))
    }

    fn work_out(&self, needed_domains: &Cell<bool>) -> Answer<Ways> {
        let ([lineup, own], Setting { is_pair, as_they_stand, any_way, .. }) = (self.sides, self.setting);
        let timed =
            |open| Timed { open, choices: [&lineup.choices[open.nests[0]], &own.choices[0]], solver: self.solver };
        let flips = |it: &Timed| flips_outright(it.open.nest_pair, it.open.access_pair, it.choices);
        let (mut crossings, mut ways) = (self.open.iter().map(timed).collect::<Vec<_>>(), Ways::default());
        if crossings.iter().any(|it| flips(it) == Some(true)) {
            return Ok(ways);
        }
        crossings.retain(|it| flips(it).is_none());
        let join = Join { spans: self.sides.map(|side| &side.outline.span), crossings: &crossings };
        let (options, stay) = (self.options(&join), [Move::stay(), Move::stay()]);
        for (at, moves) in options.iter().enumerate() {
            // In a group, the beam is better spent on other loops than on other ways for this one.
            if !options[..at].contains(moves) && (is_pair || any_way || ways.moves.is_empty()) {
                let need_nothing = as_they_stand && *moves == stay && !lineup.choices[0].is_reversed();
                ways.attempts += 1;
                ways.moves.extend(self.attempt(&join, moves, need_nothing, needed_domains)?);
            }
        }
        if is_pair && as_they_stand && !any_way {
            ways.moves.sort_by_key(|moves| *moves != stay);
        }
        Ok(ways)
    }

    /// The moves to try, before any shift.
    fn options(&self, join: &Join<Timed>) -> Vec<[Move; 2]> {
        let Setting { is_pair, is_standing, as_they_stand, may_reverse, any_way } = self.setting;
        let ([lineup, own], stay, mut options) = (self.sides, [Move::stay(), Move::stay()], Vec::new());
        if any_way {
            options.extend((is_standing && may_reverse).then(|| [Move::stay(), Move::reversing(&own.outline.span)]));
            options.extend((is_standing && lineup.choices[0].is_reversed()).then_some(stay));
            return options;
        }
        for coupling in join.couplings().filter(|it| may_reverse || !it.is_opposite) {
            options.extend([Rate::Strips, Rate::Waits].map(|rate| join.in_step(&coupling, 1, rate)));
        }
        let moves_both = |it: &Timed| {
            subscripts(it.open.accesses()).any(|[a, b]| a.uses(it.choices[0].var) && b.uses(it.choices[1].var))
        };
        if as_they_stand || (is_standing && !is_pair) || join.crossings.iter().any(moves_both) {
            options.extend([stay, self.sides.map(|side| Move { strip: side.outline.stride, ..Move::stay() })]);
        }
        options
    }

    /// Loops that are rearranged must overlap, or nothing has been fused. Those that `need_nothing` but a shift of 0
    /// are legal as they are.
    fn attempt(
        &self,
        join: &Join<Timed>,
        moves: &[Move; 2],
        need_nothing: bool,
        needed_domains: &Cell<bool>,
    ) -> Answer<Option<[Move; 2]>> {
        let [ours, theirs] = self.sides.map(|side| &side.outline);
        if !(ours.can_move(&moves[0]) && theirs.can_move(&moves[1])) {
            return Ok(None);
        }
        let least = if self.is_point() { 0 } else { ours.stride_after(&moves[0]).max(theirs.stride_after(&moves[1])) };
        let overlaps = |shift: i64, [first, second]: [&Span; 2]| {
            if need_nothing && shift == 0 {
                return Ok(true);
            }
            let start = Index::max_of([first.lower.clone(), second.lower.clone()]) + least;
            let overlap = Condition::less(&start, &Index::min_of([first.upper.clone(), second.upper.clone()]));
            if overlap.is_true() || overlap.is_false() {
                return Ok(overlap.is_true());
            }
            needed_domains.set(true);
            let Dependences { spines, units, .. } = self.dependences;
            let domains = self.ends().map(|(nest, choice)| spines[nest].domain(units[nest], choice.position));
            self.solver.is_satisfiable(&Condition::all(domains).and(overlap))
        };
        Ok(join.shifted(moves.clone(), Preference::Unshifted, overlaps)?.map(|joined| joined.moves))
    }
}
