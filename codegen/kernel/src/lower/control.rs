//! The blocks, loops and branches that one thread runs, for all lanes at once or lane by lane.

use fusescope_ir::source::Location;
use fusescope_ir::{Access, AccessKind, Branch, BufferId, Define, Loop, Node, VarId, accesses};
use fusescope_mapping::vector;
use fusescope_transform::{Axis, bound};

use super::memory::{Element, Place};
use super::{Lanes, Lowering, arithmetic};
use crate::{Expr, Operator, Stmt};

/// A loop that runs at most so many statements is unrolled.
const UNROLLED_WORK: i64 = 16;

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &[Node]) {
        for (position, node) in block.iter().enumerate() {
            let splits = self.lanes.as_ref().is_some_and(|it| it.lane.is_none() && vector::splits_lanes(node, it.var));
            match node {
                Node::Allocate(buffer) => self.allocate(*buffer, &block[position + 1..]),
                Node::If(branch) if splits => self.divergent(branch, node),
                _ if splits => self.lane_by_lane(|this| this.block(std::slice::from_ref(node))),
                Node::Statement(statement) => self.statement(statement),
                Node::Loop(inner) if self.is_together() => self.team_loop(inner),
                Node::Loop(inner) => self.thread_loop(inner),
                Node::If(branch) => self.branch(branch),
                Node::Define(define) => self.define(define),
                Node::Call(call) => self.block(&call.body),
                Node::Opaque(opaque) => self.refuse(format!("no kernel can run '{}'", opaque.name)),
            }
        }
    }

    fn branch(&mut self, branch: &Branch) {
        let condition = self.condition(&branch.condition);
        let before = self.unsynchronized();
        let then = self.nested(|this| this.arm(&branch.then));
        let after = self.resume_from(before);
        let otherwise = self.nested(|this| this.arm(&branch.otherwise));
        self.also_unsynchronized(&after);
        self.push(Stmt::If(condition, then, otherwise));
    }

    /// A branch that lanes may take differently. They stay a vector wherever they agree.
    fn divergent(&mut self, branch: &Branch, node: &Node) {
        let Some(Lanes { var, count, .. }) = self.lanes else { return };
        let mut rest = self.nested(|this| this.lane_by_lane(|this| this.block(std::slice::from_ref(node))));
        for (condition, block) in
            [(branch.condition.negated(), &branch.otherwise), (branch.condition.clone(), &branch.then)]
        {
            let everywhere = bound::throughout(&condition, var, count as i64);
            if !everywhere.is_false() && (!block.is_empty() || self.target.is_cpu_code()) {
                let condition = self.condition(&self.rewriter.unproved(&everywhere));
                rest = vec![Stmt::If(condition, self.nested(|this| this.block(block)), rest)];
            }
        }
        self.kernel.body.extend(rest);
    }

    fn define(&mut self, define: &Define) {
        let access = scalar_access(AccessKind::Read, define.from, define.at);
        let value = self.load(&Element::of(&access));
        let value = arithmetic::as_index(self.rewriter.buffer(define.from).element, &value);
        let value = self.constant(self.rewriter.name(define.symbol), value);
        self.values.insert(define.symbol, value);
    }

    /// `end` writes what follows the body in each iteration.
    pub(super) fn plain_loop(&mut self, inner: &Loop, end: impl FnOnce(&mut Self)) {
        if inner.upper.as_constant() == Some(1) {
            self.values.insert(inner.var, 0.into());
            return self.block(&inner.body);
        }
        let work = inner.upper.as_constant().zip(self.rewriter.work(&inner.body));
        let is_short = work.is_some_and(|(count, work)| count.saturating_mul(work) <= UNROLLED_WORK);
        let owns = |access: &&Access| {
            let is_owned = matches!(self.places.get(&access.buffer), Some(Place::Owned { .. }));
            is_owned && access.subscripts.iter().filter_map(|it| it.as_affine()).any(|index| index.uses(inner.var))
        };
        let picks_registers = work.is_some() && accesses(&inner.body).iter().any(owns);
        let unroll = picks_registers || (is_short && !self.is_together() && !self.target.is_cpu_code());
        let name = self.rewriter.name(inner.var);
        let count = self.index(&inner.upper);
        let count = self.named(&format!("{name}_end"), count);
        self.repeat(name, [0.into(), count, 1.into()], unroll, |this, value| {
            this.values.insert(inner.var, value);
            this.block(&inner.body);
            end(this);
        });
    }

    pub(super) fn in_vectors(&mut self, var: VarId, lanes: i64, write: impl FnOnce(&mut Self)) {
        self.lanes = Some(Lanes { var, count: lanes as usize, lane: (lanes == 1).then(|| 0.into()) });
        write(self);
        self.lanes = None;
    }

    /// Runs `body` for `lanes` values of the axis from its present one, as far as they are below its count.
    pub(super) fn chunk(&mut self, axis: &Axis, lanes: i64, body: &[Node]) {
        if lanes == 1 {
            return self.block(body);
        }
        self.in_vectors(axis.var, lanes, |this| {
            if bound::is_multiple(&this.rewriter.simplify(&axis.count), lanes) {
                return this.block(body);
            }
            let count = this.index(&axis.count);
            let is_whole = (&this.values[&axis.var] + lanes).operate(Operator::Le, &count);
            let whole = this.nested(|this| this.block(body));
            let rest = this.nested(|this| {
                this.lane_by_lane(|this| {
                    this.only_if(Some(this.values[&axis.var].operate(Operator::Lt, count)), |this| this.block(body));
                });
            });
            this.push(Stmt::If(is_whole, whole, rest));
        });
    }

    fn lane_by_lane(&mut self, write: impl FnOnce(&mut Self)) {
        let range = [0.into(), (self.width() as i64).into(), 1.into()];
        self.repeat("part", range, !self.target.is_cpu_code(), |this, lane| this.in_lane(lane, write));
    }

    /// Writes code for one lane of the loop in vectors.
    pub(super) fn in_lane<T>(&mut self, lane: Expr, write: impl FnOnce(&mut Self) -> T) -> T {
        let Some(all) = self.lanes.clone() else { return write(self) };
        let first = self.values[&all.var].clone();
        self.values.insert(all.var, &first + &lane);
        self.lanes = Some(Lanes { lane: Some(lane), ..all });
        let result = write(self);
        self.values.insert(all.var, first);
        self.lanes = Some(all);
        result
    }

    /// A vector of what `value` gives in each lane.
    pub(super) fn gather(&mut self, label: &str, value: impl Fn(&mut Self) -> Expr) -> Expr {
        let lanes = (0..self.width() as i64).map(|lane| self.in_lane(lane.into(), &value)).collect();
        self.constant(label, Expr::pack(lanes))
    }
}

pub fn scalar_access(kind: AccessKind, buffer: BufferId, at: Location) -> Access {
    Access { kind, buffer, subscripts: Vec::new(), when: None, at }
}
