//! Decides which loops run in batches of lanes: one instruction for many iterations, then the next.

use rustc_hash::{FxHashMap, FxHashSet};

use fusescope_ir::interval::Intervals;
use fusescope_ir::{Access, Atom, BufferId, Index, Loop, Node, Program, Statement, VarId, walk};

pub const LANES: usize = 256;

/// The most elements of a buffer that each lane may have to itself.
const PRIVATE_ELEMENTS: i64 = 4096;

/// Rough costs in nanoseconds: of starting an instruction, and of one lane of it.
const DISPATCH: f64 = 6.0;
const PLAIN_LANE: f64 = 0.3;
const STRIDED_LANE: f64 = 2.0;
const IRREGULAR_LANE: f64 = 15.0;

/// How much `index` grows with `var`, if that is the same everywhere.
pub fn slope(index: &Index, var: VarId) -> Option<i64> {
    let bends = |(atom, _): &(Atom, i64)| atom.operands().iter().any(|operand| operand.uses(var));
    (!index.terms().iter().any(bends)).then(|| index.coefficient(var))
}

pub struct Batching<'a> {
    pub program: &'a Program,
    /// Of every symbol and loop variable.
    pub intervals: &'a Intervals,
}

impl Batching<'_> {
    /// Whether batching this loop is safe, and faster than batching loops inside it.
    pub fn is_best(&self, inner: &Loop) -> bool {
        self.batched_cost(inner) < self.serial_cost(inner)
    }

    fn trips(&self, inner: &Loop) -> f64 {
        self.intervals.of(&inner.trip_count()).max.clamp(1, 1 << 20) as f64
    }

    fn serial_cost(&self, inner: &Loop) -> f64 {
        self.trips(inner) * self.block_cost(&inner.body, None)
    }

    fn batched_cost(&self, inner: &Loop) -> f64 {
        if !self.has_independent_iterations(inner) {
            return f64::INFINITY;
        }
        let lanes = self.trips(inner).min(LANES as f64);
        self.trips(inner) / lanes * self.block_cost(&inner.body, Some((inner.var, lanes)))
    }

    fn block_cost(&self, block: &[Node], batch: Option<(VarId, f64)>) -> f64 {
        let cost = |node: &Node| match (node, batch) {
            (Node::Statement(statement), _) => statement_cost(statement, batch),
            (Node::Loop(inner), None) => self.batched_cost(inner).min(self.serial_cost(inner)),
            (Node::Loop(inner), _) => self.trips(inner) * self.block_cost(&inner.body, batch),
            _ => DISPATCH + node.blocks().iter().map(|inner| self.block_cost(inner, batch)).sum::<f64>(),
        };
        block.iter().map(cost).sum()
    }

    /// Whether all iterations run the same inner loops, and plainly share no element that one of them writes.
    fn has_independent_iterations(&self, outer: &Loop) -> bool {
        let mut is_uniform = true;
        let mut inner_vars = FxHashSet::default();
        let mut private = FxHashSet::default();
        let mut shared: FxHashMap<BufferId, Vec<&Access>> = FxHashMap::default();
        walk(&outer.body, &mut |node| match node {
            Node::Loop(inner) => {
                is_uniform &= !inner.lower.uses(outer.var) && !inner.upper.uses(outer.var);
                inner_vars.insert(inner.var);
            }
            Node::Allocate(buffer) => {
                is_uniform &= self.is_small_and_fixed(*buffer);
                private.insert(*buffer);
            }
            Node::Statement(statement) => {
                for access in statement.accesses.iter().filter(|access| !private.contains(&access.buffer)) {
                    shared.entry(access.buffer).or_default().push(access);
                }
            }
            Node::Define(_) | Node::Opaque(_) => is_uniform = false,
            Node::If(_) | Node::Call(_) => {}
        });
        let names_iteration = |subscript: &Index| {
            slope(subscript, outer.var).is_some_and(|slope| slope != 0)
                && !subscript.any_var(&mut |var| inner_vars.contains(&var))
        };
        let is_partitioned = |accesses: &[&Access]| {
            accesses[0].subscripts.iter().enumerate().any(|(dimension, subscript)| {
                subscript.as_affine().is_some_and(names_iteration)
                    && accesses.iter().all(|access| access.subscripts[dimension] == *subscript)
            })
        };
        is_uniform && shared.values().all(|all| !all.iter().any(|access| access.is_write()) || is_partitioned(all))
    }

    fn is_small_and_fixed(&self, buffer: BufferId) -> bool {
        let elements = self.program.buffers[buffer].shape.iter().try_fold(1i64, |elements, extent| {
            let extent = self.intervals.of(extent);
            elements.checked_mul(extent.max).filter(|_| extent.min == extent.max)
        });
        elements.is_some_and(|elements| elements <= PRIVATE_ELEMENTS)
    }
}

fn statement_cost(statement: &Statement, batch: Option<(VarId, f64)>) -> f64 {
    let steps = statement.body.len() as f64;
    let Some((var, lanes)) = batch else { return steps * DISPATCH };
    let access_cost = |access: &Access| {
        let slopes: Option<Vec<i64>> = access.subscripts.iter().map(|it| slope(it.as_affine()?, var)).collect();
        match slopes.as_deref().filter(|_| access.when.is_none()) {
            None => IRREGULAR_LANE,
            Some([outer @ .., _]) if outer.iter().any(|slope| *slope != 0) => STRIDED_LANE,
            Some(_) => 0.0,
        }
    };
    steps * DISPATCH + lanes * (steps * PLAIN_LANE + statement.accesses.iter().map(access_cost).sum::<f64>())
}
