//! Rough counts of iterations, work and bytes, without the solver. They steer the planner and prove nothing.

use std::cell::Cell;
use std::collections::BTreeMap;

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{Atom, BinaryOp, BufferId, Condition, Index, Op, Program, Statement, UnaryOp, VarId};

/// Stands for a size that nobody gave: large enough that a matrix of it leaves the cache.
const ASSUMED_SIZE: f64 = 1024.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    fn at(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn count(self) -> f64 {
        (self.high - self.low + 1.0).max(0.0)
    }

    pub fn middle(self) -> f64 {
        ((self.low + self.high) / 2.0).floor()
    }

    fn combine(self, other: Self, pick: fn(f64, f64) -> f64) -> Self {
        Self { low: pick(self.low, other.low), high: pick(self.high, other.high) }
    }
}

/// The values of symbols, and typical values of the loops around the block in hand.
#[derive(Clone)]
pub(super) struct Sizes<'a> {
    given: &'a BTreeMap<VarId, i64>,
    /// Set when an estimate has rested on [`ASSUMED_SIZE`].
    assumed: &'a Cell<bool>,
    outer: Vec<(VarId, f64)>,
}

/// The values that each loop variable of a statement runs over.
pub(super) struct Extents<'a> {
    sizes: &'a Sizes<'a>,
    loops: Vec<(VarId, Interval, f64)>,
    /// The bounds of each loop that moves with another, as in a triangle or a tile.
    moving: Vec<(VarId, Index, Index)>,
}

impl<'a> Sizes<'a> {
    pub fn new(given: &'a BTreeMap<VarId, i64>, assumed: &'a Cell<bool>) -> Self {
        Self { given, assumed, outer: Vec::new() }
    }

    /// The sizes inside a loop, at its middle iteration.
    pub fn inside(&self, var: VarId, lower: &Index, upper: &Index) -> Self {
        let mut sizes = self.clone();
        sizes.outer.push((var, Interval { low: self.value(lower), high: self.value(upper) - 1.0 }.middle()));
        sizes
    }

    pub fn value(&self, index: &Index) -> f64 {
        span(index, &|var| Interval::at(self.symbol(var))).low
    }

    fn symbol(&self, var: VarId) -> f64 {
        let outer = self.outer.iter().find(|entry| entry.0 == var).map(|entry| entry.1);
        outer.or_else(|| self.given.get(&var).map(|&value| value as f64)).unwrap_or_else(|| {
            self.assumed.set(true);
            ASSUMED_SIZE
        })
    }

    /// Each loop is bounded by the parts of the statement's domain that end in it, with outer loops at their middles.
    pub fn extents(&self, stmt: &PolyStatement) -> Extents<'_> {
        let mut extents = Extents { sizes: self, loops: Vec::with_capacity(stmt.vars.len()), moving: Vec::new() };
        for (level, (&var, header)) in stmt.vars.iter().zip(&stmt.loops).enumerate() {
            let middle = |other| Interval::at(if other == var { 0.0 } else { extents.interval(other).middle() });
            let mut range =
                Interval { low: span(&header.lower, &middle).low, high: span(&header.upper, &middle).low - 1.0 };
            for part in stmt.domain.conjuncts() {
                let Condition::AtLeastZero(row) = part else { continue };
                let coefficient = row.coefficient(var) as f64;
                if coefficient != 0.0 && row.is_linear() && !stmt.vars[level + 1..].iter().any(|&inner| row.uses(inner))
                {
                    let bound = -span(row, &middle).low / coefficient;
                    if coefficient > 0.0 {
                        range.low = range.low.max(bound.ceil());
                    } else {
                        range.high = range.high.min(bound.floor());
                    }
                }
            }
            if stmt.vars[..level].iter().any(|&outer| header.lower.uses(outer) || header.upper.uses(outer)) {
                extents.moving.push((var, header.lower.clone(), header.upper.clone()));
            }
            extents.loops.push((var, range, (range.count() / header.step as f64).ceil()));
        }
        extents
    }
}

impl Extents<'_> {
    fn interval(&self, var: VarId) -> Interval {
        let own = self.loops.iter().find(|entry| entry.0 == var);
        own.map_or_else(|| Interval::at(self.sizes.symbol(var)), |entry| entry.1)
    }

    pub fn iterations(&self) -> f64 {
        self.loops.iter().map(|entry| entry.2).product()
    }

    /// The values of a variable over all iterations of the loops around it, but for `held`.
    fn reach(&self, var: VarId, held: Option<VarId>) -> Interval {
        match self.moving.iter().find(|entry| entry.0 == var) {
            _ if Some(var) == held => Interval::at(self.interval(var).middle()),
            Some((_, lower, upper)) => {
                let outer = |outer| self.reach(outer, held);
                Interval { low: span(lower, &outer).low, high: span(upper, &outer).high - 1.0 }
            }
            None => self.interval(var),
        }
    }

    /// The box of elements that an access reaches, and how many of them, while `held` stays at one value.
    fn region(&self, relation: &AccessRelation, held: Option<VarId>, program: &Program) -> (Vec<Interval>, f64) {
        let interval = |var| self.reach(var, held);
        let dimensions = relation.element.iter().zip(&program.buffers[relation.buffer].shape);
        let sides: Vec<Interval> = dimensions
            .map(|(subscript, extent)| match subscript {
                Some(index) => span(index, &interval),
                None => Interval { low: 0.0, high: self.sizes.value(extent) - 1.0 },
            })
            .collect();
        let is_used = |var| relation.element.iter().any(|one| one.as_ref().is_none_or(|index| index.uses(var)));
        let carries = |var| self.moving.iter().any(|(inner, lower, _)| lower.uses(var) && is_used(*inner));
        let moves = |var| Some(var) != held && (is_used(var) || carries(var));
        let visits: f64 = self.loops.iter().filter(|entry| moves(entry.0)).map(|entry| entry.2).product();
        let volume: f64 = sides.iter().map(|side| side.count()).product();
        // An opaque operation may go through all of a buffer in one step.
        let is_scan = self.loops.is_empty() && relation.element.iter().all(Option::is_none);
        let count = if self.iterations() == 0.0 {
            0.0
        } else if is_scan {
            volume
        } else {
            volume.min(visits)
        };
        (sides, count)
    }

    pub fn bytes(&self, relation: &AccessRelation, held: Option<VarId>, program: &Program) -> f64 {
        self.region(relation, held, program).1 * program.buffers[relation.buffer].element.bytes() as f64
    }
}

fn span(index: &Index, of: &impl Fn(VarId) -> Interval) -> Interval {
    index.terms().iter().fold(Interval::at(index.constant_term() as f64), |sum, (atom, coefficient)| {
        let spans = || atom.operands().iter().map(|operand| span(operand, of));
        let term = match atom {
            Atom::Var(var) => of(*var),
            Atom::FloorDiv(inner, divisor) => {
                span(inner, of).combine(Interval::at(*divisor as f64), |value, divisor| (value / divisor).floor())
            }
            Atom::Mod(inner, divisor) => match (span(inner, of), *divisor as f64) {
                (inner, divisor) if inner.count() == 1.0 => Interval::at(inner.low.rem_euclid(divisor)),
                (inner, divisor) => Interval { low: 0.0, high: inner.count().min(divisor) - 1.0 },
            },
            Atom::Min(_) => spans().fold(Interval::at(f64::MAX), |all, one| all.combine(one, f64::min)),
            Atom::Max(_) => spans().fold(Interval::at(f64::MIN), |all, one| all.combine(one, f64::max)),
            Atom::Overflow => Interval::at(0.0),
        };
        let ends = (term.low * *coefficient as f64, term.high * *coefficient as f64);
        let (low, high) = if *coefficient > 0 { ends } else { (ends.1, ends.0) };
        Interval { low: sum.low + low, high: sum.high + high }
    })
}

/// The bytes that some accesses reach together: for each buffer, their hull, unless they lie far apart.
#[derive(Default)]
pub(super) struct Footprint {
    buffers: BTreeMap<BufferId, (Vec<Interval>, f64)>,
}

impl Footprint {
    pub fn add(&mut self, extents: &Extents, relation: &AccessRelation, held: Option<VarId>, program: &Program) {
        let (sides, count) = extents.region(relation, held, program);
        if count > 0.0 {
            let (hull, total) = self.buffers.entry(relation.buffer).or_insert_with(|| (sides.clone(), 0.0));
            for (known, side) in hull.iter_mut().zip(sides) {
                *known = Interval { low: known.low.min(side.low), high: known.high.max(side.high) };
            }
            *total += count;
        }
    }

    pub fn holds(&self, buffer: BufferId) -> bool {
        self.buffers.contains_key(&buffer)
    }

    pub fn bytes(&self, program: &Program) -> f64 {
        let of_buffer = |(&buffer, (hull, total)): (&BufferId, &(Vec<Interval>, f64))| {
            let volume: f64 = hull.iter().map(|side| side.count()).product();
            volume.min(*total) * program.buffers[buffer].element.bytes() as f64
        };
        self.buffers.iter().map(of_buffer).sum()
    }
}

/// The cost of running a statement once, in simple operations.
pub(super) fn operations(statement: &Statement) -> f64 {
    let cost = |op: Op| match op {
        Op::Constant(_) | Op::Undefined | Op::Parameter(_) | Op::Index(_) | Op::Store(..) => 0.0,
        Op::Unary(UnaryOp::NegF | UnaryOp::AbsF | UnaryOp::AbsI | UnaryOp::Floor | UnaryOp::Ceil, _) => 1.0,
        Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt, _) => 6.0,
        Op::Binary(BinaryOp::DivF | BinaryOp::DivSI | BinaryOp::DivUI | BinaryOp::RemSI | BinaryOp::RemUI, ..) => 6.0,
        Op::Unary(..) | Op::Binary(BinaryOp::PowF | BinaryOp::Atan2 | BinaryOp::RemF, ..) => 20.0,
        _ => 1.0,
    };
    statement.body.iter().map(|instruction| cost(instruction.op)).sum()
}

/// The simple operations that some statements run in all.
pub(super) fn work(stmts: &[PolyStatement], sizes: &Sizes) -> f64 {
    stmts.iter().filter_map(|stmt| Some(operations(stmt.statement()?) * sizes.extents(stmt).iterations())).sum()
}
