//! Rewrites of the analyzer's IR that bring a fused program into the shapes that the mapper spreads over threads.
//!
//! Each keeps the program's meaning, but for the order of reductions, and relies only on the loop modes that the
//! planner's checker proved. After [`Draft::new`] every loop counts from 0 in steps of 1.

pub mod accumulate;
pub mod band;
pub mod bound;
pub mod coalesce;
mod invariant;
pub mod jam;
mod merge;
mod normalize;
pub mod prune;
pub mod rows;
pub mod split;
pub mod tile;
pub mod touch;
pub mod unroll;
pub mod write;

use std::collections::BTreeSet;

use fusescope_ir::interval::{Interval, Intervals, index_range};
use fusescope_ir::source::Location;
use fusescope_ir::{
    Atom, Branch, Buffer, BufferId, BufferKind, Condition, Index, Loop, LoopMode, Node, Program, ScalarType, VarId,
    VariableKind,
};

use band::Axis;

/// The tables of a program under rewriting, with the range of each variable.
pub struct Draft {
    /// Without its body.
    pub program: Program,
    pub ranges: Intervals,
    pub exact: bool,
}

impl Draft {
    /// A new loop variable that counts up to `count`.
    pub fn axis(&mut self, name: impl Into<String>, count: impl Into<Index>) -> Axis {
        let count = count.into();
        let var = self.program.new_variable(name, VariableKind::Loop);
        let max = self.most(&count).map_or(i64::MAX, |most| most.max(1) - 1);
        self.ranges.set(var, Interval { min: 0, max });
        Axis { var, count }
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
            _ => self.ranges.of(&var.into()),
        };
        Some(index_range(index, &range_of).max).filter(|max| *max < 1 << 24)
    }

    /// The size of a buffer, if it is a constant.
    pub fn elements(&self, buffer: BufferId) -> Option<i64> {
        let mut shape = self.buffer(buffer).shape.iter();
        shape.try_fold(1i64, |product, extent| Some(product.saturating_mul(extent.as_constant()?.max(0))))
    }

    /// Joins the statements of a kernel's body, and drops the private buffers that this leaves unread.
    pub fn tidy(&self, body: &mut Vec<Node>) {
        merge::statements(&self.program, body);
        let private: BTreeSet<_> = touch::allocations(body).into_iter().collect();
        prune::dead_code(body, |buffer| !private.contains(&buffer));
    }

    /// The same index, without the divisions and choices that the ranges settle.
    pub fn reduced(&self, index: &Index) -> Index {
        if index.is_linear() {
            return index.clone();
        }
        index.rebuild(&|atom| match atom {
            Atom::FloorDiv(inner, divisor) | Atom::Mod(inner, divisor) => {
                let inner = self.reduced(inner);
                let range = self.ranges.of(&inner.floor_div(*divisor));
                match (atom, range.min == range.max) {
                    (Atom::FloorDiv(..), true) => range.min.into(),
                    (Atom::FloorDiv(..), false) => inner.floor_div(*divisor),
                    (_, true) => inner.plus_scaled(&range.min.into(), -divisor),
                    (_, false) => inner.modulo(*divisor),
                }
            }
            Atom::Min(choices) | Atom::Max(choices) => {
                let sign = if matches!(atom, Atom::Min(_)) { 1 } else { -1 };
                let beats = |a: &Index, b: &Index| self.ranges.of(&((b - a) * sign)).min >= 0;
                let winner = choices.iter().find(|choice| choices.iter().all(|other| beats(choice, other)));
                winner.map_or_else(|| atom.map_operands(|choice| self.reduced(choice)), |winner| self.reduced(winner))
            }
            Atom::Var(_) | Atom::Overflow => atom.map_operands(Index::clone),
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
                ScalarType::F16 | ScalarType::BF16 => false,
                ScalarType::F32 | ScalarType::F64 => !self.exact,
                ScalarType::Int(_) | ScalarType::Index => true,
            }),
        }
    }

    /// `body` under those parts of `condition` that can fail.
    pub fn guarded(&self, condition: &Condition, body: Vec<Node>, at: Location) -> Vec<Node> {
        let condition = self.simplified(condition);
        if condition.is_true() {
            return body;
        }
        vec![Node::If(Branch { condition, then: body, otherwise: Vec::new(), at })]
    }

    pub fn simplified(&self, condition: &Condition) -> Condition {
        Condition::all(condition.conjuncts().iter().filter(|part| !self.ranges.prove(part)).cloned())
    }
}
