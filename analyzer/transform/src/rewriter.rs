//! What transformations of loops that count from 0 share: a program's tables, and the range of each variable.

use fusescope_ir::interval::{Interval, Intervals, index_range};
use fusescope_ir::simplify::Ranges;
use fusescope_ir::source::Location;
use fusescope_ir::{
    Buffer, BufferId, BufferKind, Condition, Index, Loop, LoopMode, Node, ParameterKind, Program, ScalarType, VarId,
    VariableKind, guarded,
};

use crate::Axis;

/// The tables of a program under rewriting, with the range of each variable.
pub struct Rewriter {
    /// Without its body.
    pub program: Program,
    pub ranges: Intervals,
    /// Reductions of floats keep their order.
    pub exact: bool,
}

impl Rewriter {
    pub fn new(program: Program, exact: bool) -> Self {
        let mut ranges = Intervals::default();
        for (var, variable) in program.variables.iter() {
            match variable.kind {
                VariableKind::Extent(..) => ranges.set(var, Interval { min: 0, max: i64::MAX }),
                VariableKind::Parameter(position) => {
                    if let ParameterKind::Scalar(ScalarType::Int(bits @ ..64)) = program.parameters[position].kind {
                        ranges.set(var, Interval { min: -1 << (bits - 1), max: (1 << (bits - 1)) - 1 });
                    }
                }
                VariableKind::Loop | VariableKind::Defined => {}
            }
        }
        Self { program, ranges, exact }
    }

    /// A new loop variable that counts up to `count`.
    pub fn axis(&mut self, name: impl Into<String>, count: impl Into<Index>) -> Axis {
        let axis = Axis { var: self.program.new_variable(name, VariableKind::Loop), count: count.into() };
        self.enter(&axis);
        axis
    }

    pub(crate) fn enter(&mut self, axis: &Axis) {
        let max = self.most(&axis.count).map_or(i64::MAX, |most| most.max(1) - 1);
        self.ranges.set(axis.var, Interval { min: 0, max });
    }

    pub fn temporary(&mut self, name: &str, element: ScalarType, shape: Vec<Index>, at: Location) -> BufferId {
        self.program.buffers.push(Buffer::new(name.to_owned(), element, shape, BufferKind::Local, at))
    }

    pub fn name(&self, var: VarId) -> &str {
        &self.program.variables[var].name
    }

    pub fn buffer(&self, buffer: BufferId) -> &Buffer {
        &self.program.buffers[buffer]
    }

    /// The greatest value of `index`, unless that is up to a symbol.
    pub fn most(&self, index: &Index) -> Option<i64> {
        let kind = |var| self.program.variables[var].kind;
        if !index.any_var(&mut |var| kind(var) != VariableKind::Loop) {
            return Some(self.ranges.of(index).max).filter(|max| *max < i64::MAX);
        }
        // A parameter's type bounds it too, which says nothing of its likely size. Nor does any large bound.
        let range_of = |var| match kind(var) {
            VariableKind::Parameter(_) => Interval::ALL,
            _ => self.ranges.get(var),
        };
        Some(index_range(index, &range_of).max).filter(|max| *max < 1 << 24)
    }

    /// The size of a buffer, if it is a constant.
    pub fn elements(&self, buffer: BufferId) -> Option<i64> {
        let mut shape = self.buffer(buffer).shape.iter();
        shape.try_fold(1i64, |product, extent| Some(product.saturating_mul(extent.as_constant()?.max(0))))
    }

    /// The same index, without the divisions and extrema that the ranges settle.
    pub fn simplify(&self, index: &Index) -> Index {
        self.ranges.simplify(index)
    }

    /// At most how many statements a block runs, unless that is up to a symbol.
    pub fn work(&self, block: &[Node]) -> Option<i64> {
        block.iter().try_fold(0i64, |sum, node| {
            let [first, second] = node.blocks();
            let part = match node {
                Node::Loop(inner) => self.most(&inner.upper)?.saturating_mul(self.work(first)?),
                Node::Statement(_) => 1,
                _ => self.work(first)?.max(self.work(second)?),
            };
            Some(sum.saturating_add(part))
        })
    }

    /// The greatest product of these counts.
    pub fn volume<'a>(&self, counts: impl IntoIterator<Item = &'a Index>) -> Option<i64> {
        counts.into_iter().try_fold(1i64, |product, count| Some(product.saturating_mul(self.most(count)?.max(0))))
    }

    /// Whether the iterations may run in any order, given a partial result of each reduction for every thread.
    pub fn may_spread(&self, inner: &Loop) -> bool {
        match &inner.mode {
            LoopMode::Sequential => false,
            LoopMode::Parallel => true,
            LoopMode::Reduction(all) => all.iter().all(|reduction| match self.buffer(reduction.buffer).element {
                // These round so coarsely that another order gives another answer.
                ScalarType::F8(_) | ScalarType::F16 | ScalarType::BF16 => false,
                ScalarType::F32 | ScalarType::F64 => !self.exact,
                ScalarType::Int(_) | ScalarType::Index => true,
            }),
        }
    }

    /// `body` under those parts of `condition` that can fail.
    pub fn guarded(&self, condition: &Condition, body: Vec<Node>) -> Vec<Node> {
        guarded(self.unproved(condition), body)
    }

    /// The parts of a condition that the ranges do not settle.
    pub fn unproved(&self, condition: &Condition) -> Condition {
        Condition::all(condition.conjuncts().iter().filter(|part| !self.ranges.prove(part)).cloned())
    }
}
