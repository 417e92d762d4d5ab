//! For a processor: a loop as whole vectors, and the iterations that they leave.

use fusescope_ir::{Loop, LoopMode};
use fusescope_mapping::{Transposition, vector};
use fusescope_transform::bound;

use super::Lowering;
use super::memory::Place;
use super::partials::Partial;
use crate::{Expr, Slot, Stmt};

impl Lowering<'_> {
    pub(super) fn thread_loop(&mut self, inner: &Loop) {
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

    /// Runs most of what whole vectors leave of a parallel loop. Gives the number of iterations that are then done.
    fn narrower_vector(&mut self, inner: &Loop, lanes: i64) -> Option<Expr> {
        let count = inner.upper.as_constant().filter(|count| inner.mode == LoopMode::Parallel && count % lanes >= 4)?;
        let (first, lanes) = (count - count % lanes, 1 << (count % lanes).ilog2());
        let range = [first, first + lanes, lanes].map(Expr::from);
        self.repeat(self.rewriter.name(inner.var), range, false, |this, first| this.one_vector(inner, lanes, first));
        Some((first + lanes).into())
    }

    /// The few iterations that are left are not worth vectors of their own.
    pub(super) fn one_by_one(&mut self, inner: &Loop, [from, below]: [Expr; 2]) {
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
}
