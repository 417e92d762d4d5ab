//! Brings two loops into one. Either may itself be a fused loop.
//!
//! The subscripts suggest a reversal and strips under which both loops cross a buffer in step. The distances of the
//! dependences then give the least shift that keeps them all in order.

use fusescope_ir::polyhedral::AccessRelation;
use fusescope_ir::{Atom, Index, VarId};
use fusescope_poly::{Answer, Range, Unknown};
use num_integer::gcd;

use crate::LoopChoice;

/// Past this, strips are a sign of unrelated loops, and their products could overflow.
pub const WIDEST_STRIP: i64 = 1 << 24;

/// The times `lower <= t < upper`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub lower: Index,
    pub upper: Index,
}

impl Span {
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            lower: Index::min_of([self.lower.clone(), other.lower.clone()]),
            upper: Index::max_of([self.upper.clone(), other.upper.clone()]),
        }
    }

    fn shifted(&self, by: i64) -> Self {
        Self { lower: &self.lower + by, upper: &self.upper + by }
    }
}

/// `{ [t] -> [((mirror - t) · scale) floordiv strip + shift] }`, or the same of `t` without a mirror.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub mirror: Option<Index>,
    /// Above 1 only for loops that are not cut into strips.
    pub scale: i64,
    pub strip: i64,
    pub shift: Index,
}

impl Move {
    pub fn stay() -> Self {
        Self { mirror: None, scale: 1, strip: 1, shift: 0.into() }
    }

    /// Over the same times, last first, unless that would put a choice into every subscript.
    pub fn reversing(span: &Span) -> Self {
        let mirror = Some(&span.lower + &span.upper - 1).filter(Index::is_linear).unwrap_or_default();
        Self { mirror: Some(mirror), ..Self::stay() }
    }

    pub fn apply(&self, choice: &LoopChoice) -> LoopChoice {
        let mut moved = choice.clone();
        if *self == Self::stay() {
            return moved;
        }
        if let Some(mirror) = &self.mirror {
            moved.scale = -moved.scale;
            moved.offset = (-&moved.offset + (moved.strip - 1)).plus_scaled(mirror, moved.strip);
        }
        (moved.scale, moved.strip) = (moved.scale * self.scale, moved.strip * self.strip);
        moved.offset = (moved.offset * self.scale).plus_scaled(&self.shift, moved.strip);
        moved
    }

    pub fn span(&self, of: &Span) -> Span {
        let (lower, upper) = match &self.mirror {
            Some(mirror) => (mirror - &of.upper + 1, mirror - &of.lower + 1),
            None => (of.lower.clone(), of.upper.clone()),
        };
        Span {
            lower: (lower * self.scale).floor_div(self.strip) + &self.shift,
            upper: ((upper - 1) * self.scale + 1).ceil_div(self.strip) + &self.shift,
        }
    }
}

/// Accesses of a nest of the earlier loop and of a nest of the later, which may touch one element.
pub trait Crossing {
    /// The loops that the two nests give.
    fn choices(&self) -> [&LoopChoice; 2];

    /// Each pair of accesses, by a number of its own.
    fn access_pairs(&self) -> impl Iterator<Item = (usize, [&AccessRelation; 2])>;

    /// The values of an index over `{ earlier[i] -> later[j] : this pair of accesses is at one element }`.
    fn range(&self, access_pair: usize, index: &Index) -> Answer<Option<Range>>;

    /// Whether a variable changes while either nest runs.
    fn binds(&self, var: VarId) -> bool;
}

/// A dimension of a buffer that both loops move through.
pub struct Coupling<'c, C> {
    crossing: &'c C,
    subscripts: [&'c Index; 2],
    pub is_opposite: bool,
    /// The strips that make both cover the same elements in one iteration.
    pub strips: [i64; 2],
}

/// How loops that cross a buffer at different rates keep in step.
#[derive(Clone, Copy, PartialEq)]
pub enum Rate {
    /// The slower is cut into strips, which keeps the fused loop parallel if both were.
    Strips,
    /// The faster waits between its iterations, which leaves the loops inside free to fuse.
    Waits,
}

/// Which of the legal shifts to try first.
#[derive(Clone, Copy)]
pub enum Preference {
    /// None at all.
    Unshifted,
    /// The one at which both loops start together.
    Level,
    /// The least, which keeps the fewest values waiting.
    Least,
}

/// A legal way to run two loops as one.
pub struct Joined {
    pub moves: [Move; 2],
    pub spans: [Span; 2],
    /// Over each crossing's dependences: the later's time, less the earlier's. Never negative.
    pub distances: Vec<Option<Range>>,
}

/// The earlier loop, the later, and all that the later depends on in the earlier.
pub struct Join<'a, C> {
    pub spans: [&'a Span; 2],
    pub crossings: &'a [C],
}

impl<'a, C: Crossing> Join<'a, C> {
    /// Those of the dependences, or else of the shared reads, in the order of the crossings.
    pub fn couplings(&self) -> impl Iterator<Item = Coupling<'a, C>> + use<'a, C> {
        let writes = self.crossings.iter().any(|it| it.access_pairs().any(|(_, accesses)| has_write(accesses)));
        self.crossings.iter().flat_map(move |crossing| {
            let access_pairs = crossing.access_pairs().filter(move |(_, accesses)| has_write(*accesses) == writes);
            access_pairs.flat_map(|(_, accesses)| subscripts(accesses)).filter_map(move |subscripts| {
                let [first, second] = [0, 1].map(|side| rate(subscripts[side], crossing.choices()[side]));
                let ((a_over, a_under), (b_over, b_under)) = (first?, second?);
                let (a, b) = (a_over.checked_mul(b_under)?, b_over.checked_mul(a_under)?);
                let sizes = [b.checked_abs()?, a.checked_abs()?];
                let strips = sizes.map(|size| size / gcd(sizes[0], sizes[1]));
                Some(Coupling { crossing, subscripts, is_opposite: (a < 0) != (b < 0), strips })
            })
        })
    }

    /// The moves after which both loops reach an element at the same time, up to a constant. If they go opposite
    /// ways, the loop on the side `turning` is reversed.
    pub fn in_step(&self, coupling: &Coupling<C>, turning: usize, rate: Rate) -> [Move; 2] {
        let mut moves = [Move::stay(), Move::stay()];
        if coupling.is_opposite {
            moves[turning] = Move::reversing(self.spans[turning]);
        }
        for side in [0, 1] {
            match rate {
                Rate::Strips => moves[side].strip = coupling.strips[side],
                Rate::Waits => moves[side].scale = coupling.strips[1 - side],
            }
        }
        // A symbolic offset, as in `n - 1 - i`, is one that no constant shift could make up.
        let choices = coupling.crossing.choices();
        let rest = beyond(&gap(choices, &moves), choices[1].var, coupling.subscripts);
        if let Some(rest) = rest.filter(|it| !it.is_overflowed() && !it.any_var(&mut |it| coupling.crossing.binds(it)))
        {
            moves[1].shift = Index::from(rest.constant_term()) - rest;
        }
        moves
    }

    /// Completes the moves with a shift that turns every dependence forwards and that `accept` takes, given the shift
    /// and both spans.
    pub fn shifted(
        &self,
        mut moves: [Move; 2],
        preference: Preference,
        accept: impl Fn(i64, [&Span; 2]) -> Answer<bool>,
    ) -> Answer<Option<Joined>> {
        let mut distances = Vec::with_capacity(self.crossings.len());
        for crossing in self.crossings {
            match distance(crossing, &moves)? {
                Some(Range { min: None, .. }) => return Ok(None),
                range => distances.push(range),
            }
        }
        let least = distances.iter().filter_map(|range| (*range)?.min).min();
        let least = least.map(|it| it.checked_neg().ok_or(Unknown::Overflow)).transpose()?;
        let [first, second] = [0, 1].map(|side| moves[side].span(self.spans[side]));
        let level = (&first.lower - &second.lower).as_constant().unwrap_or(0);
        let [unshifted, level] = [0, level].map(|shift| least.map_or(shift, |least| least.max(shift)));
        let mut shifts = match preference {
            Preference::Unshifted => vec![unshifted, level, least.unwrap_or(level)],
            Preference::Level => vec![level, least.unwrap_or(0)],
            Preference::Least => vec![least.unwrap_or(level), level, unshifted],
        };
        shifts.dedup();
        for shift in shifts {
            let second = second.shifted(shift);
            if accept(shift, [&first, &second])? {
                moves[1].shift = &moves[1].shift + shift;
                let moved = |end: Option<i64>| end?.checked_add(shift);
                distances.iter_mut().flatten().for_each(|it| *it = Range { min: moved(it.min), max: moved(it.max) });
                return Ok(Some(Joined { moves, spans: [first, second], distances }));
            }
        }
        Ok(None)
    }
}

fn has_write(accesses: [&AccessRelation; 2]) -> bool {
    accesses[0].is_write() || accesses[1].is_write()
}

/// Dimension by dimension, where both are affine.
pub(crate) fn subscripts([a, b]: [&AccessRelation; 2]) -> impl Iterator<Item = [&Index; 2]> {
    let dimensions = a.element.iter().zip(&b.element).filter(|_| a.buffer == b.buffer);
    dimensions.filter_map(|(a, b)| Some([a.as_ref()?, b.as_ref()?]))
}

/// The elements that a subscript passes in one iteration of the fused loop, as a signed fraction.
fn rate(subscript: &Index, choice: &LoopChoice) -> Option<(i64, i64)> {
    let (numerator, denominator) = subscript.terms().iter().find_map(|(atom, coefficient)| match atom {
        Atom::Var(var) if *var == choice.var => Some((*coefficient, 1)),
        Atom::FloorDiv(inner, divisor) if inner.coefficient(choice.var) != 0 => {
            Some((inner.coefficient(choice.var).checked_mul(*coefficient)?, *divisor))
        }
        _ => None,
    })?;
    Some((numerator.checked_mul(choice.scale.signum() * choice.strip)?, denominator.checked_mul(choice.scale.abs())?))
}

/// The later's time, less the earlier's.
fn gap(choices: [&LoopChoice; 2], moves: &[Move; 2]) -> Index {
    moves[1].apply(choices[1]).time() - moves[0].apply(choices[0]).time()
}

/// What a gap comes to where two subscripts are equal, without the later loop's variable.
fn beyond(gap: &Index, later: VarId, [a, b]: [&Index; 2]) -> Option<Index> {
    let (ours, theirs) = (gap.coefficient(later), b.coefficient(later));
    (ours != 0 && ours.checked_rem(theirs)? == 0).then(|| gap.plus_scaled(&(a - b), ours / theirs))
}

/// Equal subscripts often fix a distance by themselves, and spare the solver.
pub(crate) fn fixed_distance(gap: &Index, later: VarId, accesses: [&AccessRelation; 2]) -> Option<i64> {
    subscripts(accesses).find_map(|subscripts| beyond(gap, later, subscripts)?.as_constant())
}

fn distance(crossing: &impl Crossing, moves: &[Move; 2]) -> Answer<Option<Range>> {
    let (gap, later) = (gap(crossing.choices(), moves), crossing.choices()[1].var);
    let mut hull = None;
    for (access_pair, accesses) in crossing.access_pairs().filter(|(_, accesses)| has_write(*accesses)) {
        let range = match fixed_distance(&gap, later, accesses) {
            Some(distance) => Some(Range::exactly(distance)),
            None => crossing.range(access_pair, &gap)?,
        };
        hull = Range::join(hull, range);
        if hull.is_some_and(|range| range.min.is_none()) {
            break;
        }
    }
    Ok(hull)
}
