//! The dependences among some nests, and whether a schedule keeps them.

use std::cell::OnceCell;
use std::rc::Rc;

use fusescope_dependence::nest_pair::{AccessPair, NestPair};
use fusescope_dependence::unit::Unit;
use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Condition, Program};
use fusescope_poly::{Answer, Solver, Unknown};

use crate::frame::{DESTINATION, Frame, SOURCE, Spine, runs_once};
use crate::{Dimension, LoopChoice, Schedule, ViolatedDependence};

#[derive(Clone, Debug, PartialEq)]
pub enum Legality {
    Legal,
    /// With the nests of its two accesses, which may be one nest.
    Violated([usize; 2], ViolatedDependence),
    Unknown(Unknown),
}

/// Nests of one block, in the order of the text.
pub struct Dependences<'p> {
    program: &'p Program,
    pub(crate) units: Vec<&'p Unit<'p>>,
    pub(crate) spines: Vec<Spine<'p>>,
    /// If they are only the first of a group, how many loops of its last nest run once.
    pub(crate) single_loops_beyond: Option<usize>,
    /// Each pair of them that may depend on each other, sorted by the later.
    pub(crate) frames: Vec<([usize; 2], Rc<Frame<'p>>)>,
    /// Those inside each nest, which only an interchange or a reversal asks for.
    own: Vec<OnceCell<Answer<Own<'p>>>>,
}

/// A nest with itself. Each overlap is `{ nest[i] -> nest[j] : same element, i before j }`.
type Own<'p> = (NestPair<'p, 'p>, Vec<AccessPair>);

impl<'p> Dependences<'p> {
    pub fn of_pair(frame: Rc<Frame<'p>>) -> Self {
        let units = vec![frame.unit(SOURCE), frame.unit(DESTINATION)];
        Self::new(units, vec![([SOURCE, DESTINATION], frame.clone())], &frame)
    }

    /// The first and the last nest offer the loops that they have in `ends`.
    pub(crate) fn new(units: Vec<&'p Unit<'p>>, frames: Vec<([usize; 2], Rc<Frame<'p>>)>, ends: &Frame<'p>) -> Self {
        let mut related = vec![Vec::new(); units.len()];
        for ([from, to], frame) in &frames {
            for access_pair in frame.dependences() {
                related[*from].push(access_pair.from.stmt);
                related[*to].push(access_pair.to.stmt);
            }
        }
        let spine = |(unit, related): (&&'p Unit<'p>, Vec<usize>)| {
            let side = [SOURCE, DESTINATION].into_iter().find(|&side| std::ptr::eq(ends.unit(side), *unit));
            side.map_or_else(|| Spine::new(unit, related.into_iter()), |side| ends.spines[side].clone())
        };
        let spines = units.iter().zip(related).map(spine).collect();
        let own = units.iter().map(|_| OnceCell::new()).collect();
        let is_whole = units.last().is_some_and(|last| std::ptr::eq(*last, ends.unit(DESTINATION)));
        let single_loops_beyond =
            (!is_whole).then(|| ends.spines[DESTINATION].loops.iter().filter(|it| runs_once(it)).count());
        Self { program: ends.nest_pair.program, units, single_loops_beyond, spines, frames, own }
    }

    /// The least pair of instances that the schedule would run in the wrong order, if there is any.
    pub fn check(&self, schedule: &Schedule, solver: &Solver) -> Legality {
        self.violation(schedule, solver).unwrap_or_else(Legality::Unknown)
    }

    fn violation(&self, schedule: &Schedule, solver: &Solver) -> Answer<Legality> {
        let between = self
            .frames
            .iter()
            .map(|(nests, frame)| frame.is_complete.map(|()| (*nests, &frame.nest_pair, &frame.access_pairs)));
        let reordered = (0..self.units.len()).filter(|&nest| schedule.reorders(nest));
        let inside = reordered.map(|nest| self.own(nest, solver).map(|own| ([nest; 2], &own.0, &own.1)));
        for found in between.chain(inside) {
            let (nests, nest_pair, access_pairs) = found?;
            let is_flipped = |it: &AccessPair| flipped(nest_pair, it, &schedule.dimensions, nests);
            if let Some(least) = ViolatedDependence::least(nest_pair, access_pairs.iter(), is_flipped, solver)? {
                return Ok(Legality::Violated(nests, least));
            }
        }
        Ok(Legality::Legal)
    }

    pub(crate) fn own(&self, nest: usize, solver: &Solver) -> Answer<&Own<'p>> {
        let work_out = || {
            let nest_pair = NestPair::new(self.program, self.units[nest], self.units[nest]);
            let mut all: Vec<AccessPair> = Vec::new();
            for mut it in nest_pair.possible_access_pairs(true, solver.budget())? {
                let (pair, [a, b]) = (nest_pair.pair(&it), nest_pair.accesses(&it));
                it.overlap = Condition::all([pair.agree(nest_pair.first.level), pair.before(a, b), it.overlap]);
                let key = |it: &AccessPair| (it.from.stmt, it.to.stmt, it.exact);
                let is_new = !all.iter().any(|known| key(known) == key(&it) && known.overlap == it.overlap);
                if is_new && solver.is_satisfiable(&it.overlap)? {
                    all.push(it);
                }
            }
            Ok((nest_pair, all))
        };
        self.own[nest].get_or_init(work_out).as_ref().map_err(|why| *why)
    }
}

/// Where a statement stands in relation to a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Before,
    Inside,
    After,
}

impl Standing {
    pub fn of(unit: &Unit, stmt: usize, choice: &LoopChoice) -> Self {
        let is_inside = |stmt: usize| unit.stmts[stmt].vars.get(unit.level + choice.position) == Some(&choice.var);
        match () {
            () if is_inside(stmt) => Self::Inside,
            () if (0..stmt).any(is_inside) => Self::After,
            () => Self::Before,
        }
    }
}

/// Whether a fused loop flips two accesses by where they stand alone; `None` if their times decide.
pub(crate) fn flips_outright(
    nest_pair: &NestPair,
    access_pair: &AccessPair,
    choices: [&LoopChoice; 2],
) -> Option<bool> {
    let first = Standing::of(nest_pair.first, access_pair.from.stmt, choices[0]);
    match (first, Standing::of(nest_pair.second, access_pair.to.stmt, choices[1])) {
        (Standing::Inside, Standing::Inside) => None,
        (Standing::Before, _) | (_, Standing::After) => Some(false),
        _ => Some(true),
    }
}

/// `{ first[i] -> second[j] : j runs before i }`, where the two are these nests of the dimensions.
pub(crate) fn flipped(
    nest_pair: &NestPair,
    access_pair: &AccessPair,
    dimensions: &[Dimension],
    nests: [usize; 2],
) -> Condition {
    let (mut firsts, mut seconds, mut on_tie) = (Vec::new(), Vec::new(), false);
    for (first, second) in dimensions.iter().filter_map(|it| it[nests[0]].as_ref().zip(it[nests[1]].as_ref())) {
        if let Some(flips) = flips_outright(nest_pair, access_pair, [first, second]) {
            on_tie = flips;
            break;
        }
        firsts.push(first.time());
        seconds.push(second.time_of(&primed(second.var, 1).into()));
    }
    Condition::lex_less(&seconds, &firsts, on_tie)
}
