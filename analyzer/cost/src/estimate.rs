//! Rough counts of iterations, work and bytes, without the solver. They steer the planner and prove nothing.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::interval::{Interval, index_range};
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{
    BinaryOp, Buffer, BufferId, Condition, Index, Node, Op, Program, Statement, UnaryOp, VarId, VariableKind, walk,
};

/// Stands for a size that nobody gave: large enough that a matrix of it leaves the cache.
const ASSUMED_SIZE: i64 = 1024;

/// The same for the length of a vector, where that is all that a size stands for.
const ASSUMED_LENGTH: i64 = 1 << 22;

pub const CACHE_LINE: f64 = 64.0;
/// Data of this size can be walked in any order.
pub const NEAREST_CACHE: f64 = 32_768.0;

fn count(range: Interval) -> f64 {
    (range.max as f64 - range.min as f64 + 1.0).max(0.0)
}

fn middle(range: Interval) -> i64 {
    ((i128::from(range.min) + i128::from(range.max)) >> 1) as i64
}

/// The values of symbols, and typical values of the loops around the block in hand.
#[derive(Clone)]
pub struct Sizes<'a> {
    given: &'a BTreeMap<VarId, i64>,
    outer: Vec<(VarId, i64)>,
}

/// The values that each loop variable of a statement runs over.
pub struct Extents<'a> {
    sizes: &'a Sizes<'a>,
    loops: Vec<(VarId, Interval, f64)>,
    /// The bounds of each loop that moves with another, as in a triangle or a tile.
    moving: Vec<(VarId, Index, Index)>,
}

impl<'a> Sizes<'a> {
    pub fn new(given: &'a BTreeMap<VarId, i64>) -> Self {
        Self { given, outer: Vec::new() }
    }

    /// The sizes inside a loop, at its middle iteration.
    pub fn inside(&self, var: VarId, lower: &Index, upper: &Index) -> Self {
        let mut sizes = self.clone();
        sizes.outer.push((var, middle(Interval { min: self.evaluate(lower), max: self.evaluate(&(upper - 1)) })));
        sizes
    }

    pub fn value(&self, index: &Index) -> f64 {
        self.evaluate(index) as f64
    }

    fn evaluate(&self, index: &Index) -> i64 {
        index.evaluate(&|var| Some(self.symbol(var))).unwrap_or(i64::MAX)
    }

    pub fn known(&self, var: VarId) -> Option<i64> {
        self.outer.iter().find(|entry| entry.0 == var).map(|entry| entry.1).or_else(|| self.given.get(&var).copied())
    }

    pub(crate) fn symbol(&self, var: VarId) -> i64 {
        self.known(var).unwrap_or(ASSUMED_SIZE)
    }

    pub fn buffer_bytes(&self, buffer: &Buffer) -> f64 {
        buffer.shape.iter().map(|extent| self.value(extent).max(0.0)).product::<f64>() * buffer.element.bytes() as f64
    }

    /// The symbols that decide how long a program's loops run, and have no value.
    pub fn missing(&self, program: &Program) -> BTreeSet<VarId> {
        let mut missing = BTreeSet::new();
        let mut note = |var: VarId| {
            missing.extend(
                (program.variables[var].kind != VariableKind::Loop && self.known(var).is_none()).then_some(var),
            );
        };
        walk(&program.body, &mut |node| {
            if let Node::Loop(inner) = node {
                inner.trip_count().for_each_var(&mut note);
            }
        });
        missing
    }

    /// The given values, and a large one for each missing symbol that sizes only vectors.
    pub fn with_long_vectors(&self, program: &Program) -> BTreeMap<VarId, i64> {
        let ranks = |var: VarId| {
            let sized = program.buffers.iter().filter(move |(_, it)| it.shape.iter().any(|extent| extent.uses(var)));
            sized.map(|(_, it)| it.shape.len())
        };
        let lengths = self.missing(program).into_iter().filter(|&var| ranks(var).max() == Some(1));
        lengths.map(|var| (var, ASSUMED_LENGTH)).chain(self.given.clone()).collect()
    }

    /// Each loop is bounded by the parts of the statement's domain that end in it, with outer loops at their middles.
    pub fn extents(&self, stmt: &PolyStatement) -> Extents<'_> {
        let mut extents = Extents { sizes: self, loops: Vec::with_capacity(stmt.vars.len()), moving: Vec::new() };
        for (level, (&var, header)) in stmt.vars.iter().zip(&stmt.loops).enumerate() {
            let typical = |other| Interval::point(if other == var { 0 } else { middle(extents.interval(other)) });
            let value = |index: &Index| index_range(index, &typical).max;
            let mut range = Interval { min: value(&header.lower), max: value(&(&header.upper - 1)) };
            for part in stmt.domain.conjuncts() {
                let Condition::AtLeastZero(row) = part else { continue };
                let coefficient = row.coefficient(var) as f64;
                if coefficient != 0.0 && row.is_linear() && !stmt.vars[level + 1..].iter().any(|&inner| row.uses(inner))
                {
                    let bound = -(value(row) as f64) / coefficient;
                    if coefficient > 0.0 {
                        range.min = range.min.max(bound.ceil() as i64);
                    } else {
                        range.max = range.max.min(bound.floor() as i64);
                    }
                }
            }
            if stmt.vars[..level].iter().any(|&outer| header.lower.uses(outer) || header.upper.uses(outer)) {
                extents.moving.push((var, header.lower.clone(), header.upper.clone()));
            }
            extents.loops.push((var, range, (count(range) / header.step as f64).ceil()));
        }
        extents
    }
}

impl Extents<'_> {
    fn interval(&self, var: VarId) -> Interval {
        let own = self.loops.iter().find(|entry| entry.0 == var);
        own.map_or_else(|| Interval::point(self.sizes.symbol(var)), |entry| entry.1)
    }

    /// Of its outermost loop.
    pub fn outer_trips(&self) -> f64 {
        self.loops.first().map_or(1.0, |entry| entry.2)
    }

    pub fn iterations(&self) -> f64 {
        self.loops.iter().map(|entry| entry.2).product()
    }

    /// The values of a variable over all iterations of the loops around it, but for `held`.
    fn reach(&self, var: VarId, held: Option<VarId>) -> Interval {
        match self.moving.iter().find(|entry| entry.0 == var) {
            _ if Some(var) == held => Interval::point(middle(self.interval(var))),
            Some((_, lower, upper)) => {
                let outer = |outer| self.reach(outer, held);
                Interval { min: index_range(lower, &outer).min, max: index_range(&(upper - 1), &outer).max }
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
                Some(index) => index_range(index, &interval),
                None => Interval { min: 0, max: self.sizes.evaluate(&(extent - 1)) },
            })
            .collect();
        let is_used = |var| relation.element.iter().any(|one| one.as_ref().is_none_or(|index| index.uses(var)));
        let carries = |var| self.moving.iter().any(|(inner, lower, _)| lower.uses(var) && is_used(*inner));
        let moves = |var| Some(var) != held && (is_used(var) || carries(var));
        let visits: f64 = self.loops.iter().filter(|entry| moves(entry.0)).map(|entry| entry.2).product();
        let volume: f64 = sides.iter().copied().map(count).product();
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

/// The bytes that some accesses reach together: for each buffer, their hull, unless they lie far apart.
#[derive(Default)]
pub struct Footprint {
    buffers: BTreeMap<BufferId, (Vec<Interval>, f64)>,
}

impl Footprint {
    pub fn add(&mut self, extents: &Extents, relation: &AccessRelation, held: Option<VarId>, program: &Program) {
        let (sides, count) = extents.region(relation, held, program);
        if count > 0.0 {
            let (hull, total) = self.buffers.entry(relation.buffer).or_insert_with(|| (sides.clone(), 0.0));
            for (known, side) in hull.iter_mut().zip(sides) {
                *known = known.hull(side);
            }
            *total += count;
        }
    }

    pub fn holds(&self, buffer: BufferId) -> bool {
        self.buffers.contains_key(&buffer)
    }

    pub fn bytes(&self, program: &Program) -> f64 {
        self.by_buffer(program).map(|entry| entry.1).sum()
    }

    pub fn by_buffer(&self, program: &Program) -> impl Iterator<Item = (BufferId, f64)> {
        let of_buffer = |(&buffer, (hull, total)): (&BufferId, &(Vec<Interval>, f64))| {
            let volume: f64 = hull.iter().copied().map(count).product();
            (buffer, volume.min(*total) * program.buffers[buffer].element.bytes() as f64)
        };
        self.buffers.iter().map(of_buffer)
    }
}

/// The cost of running a statement once, in simple operations.
pub fn operations(statement: &Statement) -> f64 {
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
pub fn work(stmts: &[PolyStatement], sizes: &Sizes) -> f64 {
    stmts.iter().filter_map(|stmt| Some(operations(stmt.statement()?) * sizes.extents(stmt).iterations())).sum()
}
