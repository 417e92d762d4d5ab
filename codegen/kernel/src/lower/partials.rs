//! The partial results that a thread keeps while a reduction is under way.

use fusescope_ir::{AccessKind, LoopMode, Reduction};
use fusescope_transform::write;

use super::control::scalar_access;
use super::memory::{Element, Place};
use super::{Lowering, arithmetic};
use crate::{Expr, Slot};

impl Lowering<'_> {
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
            let old = self.load(&Element::of(&read));
            let new = self.combine(reduction, &old, &total);
            self.store(&Element::of(&write), new);
        }
    }

    pub(super) fn combine(&mut self, reduction: &Reduction, a: &Expr, b: &Expr) -> Expr {
        self.binary(reduction.op, [self.rewriter.buffer(reduction.buffer).element; 2], a, b)
    }

    /// As a tree, whose branches can run at once.
    pub(super) fn combine_all(&mut self, reduction: &Reduction, mut parts: Vec<Expr>) -> Expr {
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
    pub reduction: &'r Reduction,
    pub vector: Slot,
    pub scalar: Slot,
    /// Where its total is.
    home: Option<Place>,
}
