//! The loops and branches that one thread runs, in scalars or in vectors.

use fusescope_ir::source::Location;
use fusescope_ir::{Access, AccessKind, Branch, BufferId, Define, Loop, LoopMode, Node, Reduction, VarId, accesses};
use fusescope_mapping::{Transposition, vector};
use fusescope_transform::{Axis, bound, write};

use super::memory::{Element, Place};
use super::{Lanes, Lowering, arithmetic};
use crate::{Expr, Operator, Primitive, Slot, Stmt};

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
        let value = self.load(&Element { access: &access, computed: Vec::new(), when: None });
        let value = arithmetic::as_index(self.rewriter.buffer(define.from).element, &value);
        let value = self.constant(self.rewriter.name(define.symbol), value);
        self.values.insert(define.symbol, value);
    }

    fn thread_loop(&mut self, inner: &Loop) {
        if !self.target.is_serial() || self.lanes.is_some() {
            return self.plain_loop(inner, |_| {});
        }
        if let Some(copy) = Transposition::of(self.rewriter, self.target, inner) {
            return self.transpose(inner, &copy);
        }
        let lanes = vector::serial(self.rewriter, self.target, inner);
        if lanes == 1 {
            return self.plain_loop(inner, |_| {});
        }
        if let Some(first) = self.first_streamed(inner, lanes).filter(|_| inner.mode == LoopMode::Parallel) {
            return self.peeled_loop(inner, lanes, first);
        }
        let partials = self.open_reductions(&inner.mode, lanes);
        let (name, count) = (self.rewriter.name(inner.var), self.count(&inner.upper));
        let is_even = bound::is_multiple(&self.rewriter.simplify(&inner.upper), lanes);
        let whole = self.named(&format!("{name}_end"), if is_even { count.clone() } else { &count / lanes * lanes });
        let done = self.in_chains(inner, lanes, &count, &partials);
        if done.as_index().is_none() || done.as_index() != whole.as_index() {
            self.repeat(name, [done, whole.clone(), lanes.into()], false, |this, first| {
                this.one_vector(inner, lanes, first)
            });
        }
        if !is_even {
            let done = self.narrower_vector(inner, lanes).unwrap_or(whole);
            if done.as_index().is_none() || done.as_index() != count.as_index() {
                self.one_by_one(inner, [done, count]);
            }
        }
        self.close_reductions(partials, |_, total, _| total);
    }

    /// Runs in vectors from iteration `first` on.
    fn peeled_loop(&mut self, inner: &Loop, lanes: i64, first: Expr) {
        let (name, count) = (self.rewriter.name(inner.var), self.count(&inner.upper));
        let first = self.named(&format!("{name}_start"), first.apply(Primitive::Min, &[&count]));
        let end = self.named(&format!("{name}_end"), (&count - &first) / lanes * lanes + &first);
        self.one_by_one(inner, [0.into(), first.clone()]);
        self.is_peeled = true;
        self.repeat(name, [first, end.clone(), lanes.into()], false, |this, first| {
            this.one_vector(inner, lanes, first)
        });
        self.is_peeled = false;
        self.one_by_one(inner, [end, count]);
    }

    /// Runs most of what whole vectors leave of a parallel loop. Gives the number of iterations that are then done.
    fn narrower_vector(&mut self, inner: &Loop, lanes: i64) -> Option<Expr> {
        let count = inner.upper.as_constant().filter(|count| inner.mode == LoopMode::Parallel && count % lanes >= 4)?;
        let (first, lanes) = (count - count % lanes, 1 << (count % lanes).ilog2());
        let range = [first, first + lanes, lanes].map(Expr::from);
        self.repeat(self.rewriter.name(inner.var), range, false, |this, first| this.one_vector(inner, lanes, first));
        Some((first + lanes).into())
    }

    /// The few iterations that are left are not worth vectors of their own.
    fn one_by_one(&mut self, inner: &Loop, [from, below]: [Expr; 2]) {
        self.repeat(self.rewriter.name(inner.var), [from, below, 1.into()], false, |this, value| {
            this.values.insert(inner.var, value);
            this.in_vectors(inner.var, 1, |this| this.block(&inner.body));
        });
    }

    fn one_vector(&mut self, inner: &Loop, lanes: i64, first: Expr) {
        self.values.insert(inner.var, first);
        self.prefetch(inner.var);
        self.in_vectors(inner.var, lanes, |this| this.block(&inner.body));
    }

    /// Runs the start of a reduction in several chains of partial results, which do not wait for each other. Gives the
    /// number of iterations that are then done.
    fn in_chains(&mut self, inner: &Loop, lanes: i64, count: &Expr, partials: &[Partial]) -> Expr {
        let chains = vector::chains(self.rewriter, inner, lanes);
        if chains == 1 {
            return 0.into();
        }
        let name = self.rewriter.name(inner.var);
        let done = self.named(&format!("{name}_chained"), count / (lanes * chains) * (lanes * chains));
        let mut all = vec![Vec::from_iter(partials.iter().map(|it| it.vector))];
        for _ in 1..chains {
            all.push(partials.iter().map(|it| self.mutable("chain", self.read(it.vector))).collect());
        }
        let choose = |this: &mut Self, vectors: &[Slot]| {
            for (Partial { reduction, scalar, .. }, &vector) in partials.iter().zip(vectors) {
                this.places.insert(reduction.buffer, Place::Partials { vector, scalar: *scalar });
            }
        };
        self.repeat(name, [0.into(), done.clone(), (lanes * chains).into()], false, |this, first| {
            for (vectors, chain) in all.iter().zip(0..) {
                choose(this, vectors);
                this.one_vector(inner, lanes, &first + chain * lanes);
            }
        });
        choose(self, &all[0]);
        for (position, partial) in partials.iter().enumerate() {
            let total = self.combine_all(partial.reduction, all.iter().map(|it| self.read(it[position])).collect());
            self.push(Stmt::Set(partial.vector, total));
        }
        done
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

    /// Until they are closed, the loop's reductions go into partial results of this thread.
    pub(super) fn open_reductions<'r>(&mut self, mode: &'r LoopMode, lanes: i64) -> Vec<Partial<'r>> {
        let LoopMode::Reduction(reductions) = mode else { return Vec::new() };
        let open = |reduction: &'r Reduction| {
            let buffer = self.rewriter.buffer(reduction.buffer);
            let neutral = arithmetic::constant(buffer.element, write::identity(reduction.op, buffer.element));
            let neutral = neutral.convert(arithmetic::held(buffer.element));
            let scalar = self.mutable(&format!("{}_part", buffer.name), neutral.clone());
            let vector = match lanes {
                1 => scalar,
                _ => self.mutable(&format!("{}_parts", buffer.name), neutral.splat(lanes as usize)),
            };
            let home = self.places.insert(reduction.buffer, Place::Partials { vector, scalar });
            Partial { reduction, vector, scalar, home }
        };
        reductions.iter().map(open).collect()
    }

    /// Adds each partial result to its total, once `exchange` has brought in those of other threads.
    pub(super) fn close_reductions(
        &mut self,
        partials: Vec<Partial>,
        exchange: impl Fn(&mut Self, Expr, &Reduction) -> Expr,
    ) {
        for Partial { reduction, vector, scalar, home } in partials {
            let lanes = if vector == scalar { 0 } else { self.read(vector).ty.lanes };
            let parts = (0..lanes).map(|lane| self.read(vector).lane(lane)).chain([self.read(scalar)]).collect();
            let own = self.combine_all(reduction, parts);
            let total = exchange(self, own, reduction);
            self.places.remove(&reduction.buffer);
            self.places.extend(home.map(|home| (reduction.buffer, home)));
            let [read, write] =
                [AccessKind::Read, AccessKind::Write].map(|kind| scalar_access(kind, reduction.buffer, self.at));
            let old = self.load(&Element { access: &read, computed: Vec::new(), when: None });
            let new = self.combine(reduction, &old, &total);
            self.store(&Element { access: &write, computed: Vec::new(), when: None }, new);
        }
    }

    pub(super) fn combine(&mut self, reduction: &Reduction, a: &Expr, b: &Expr) -> Expr {
        self.binary(reduction.op, [self.rewriter.buffer(reduction.buffer).element; 2], a, b)
    }

    /// As a tree, whose branches can run at once.
    fn combine_all(&mut self, reduction: &Reduction, mut parts: Vec<Expr>) -> Expr {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let (count, second) = (parts.len(), parts.split_off(parts.len() / 2));
        let (first, second) = (self.combine_all(reduction, parts), self.combine_all(reduction, second));
        let both = self.combine(reduction, &first, &second);
        if count > 3 { self.named("t", both) } else { both }
    }
}

/// A reduction that is under way.
pub struct Partial<'r> {
    reduction: &'r Reduction,
    vector: Slot,
    scalar: Slot,
    /// Where its total is.
    home: Option<Place>,
}

fn scalar_access(kind: AccessKind, buffer: BufferId, at: Location) -> Access {
    Access { kind, buffer, subscripts: Vec::new(), when: None, at }
}
