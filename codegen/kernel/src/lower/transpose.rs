//! Turns a square of vectors in registers.

use fusescope_ir::Loop;
use fusescope_mapping::Transposition;

use super::Lowering;
use super::memory::Element;
use crate::Expr;

impl Lowering<'_> {
    pub(super) fn transpose(&mut self, outer: &Loop, copy: &Transposition) {
        let (inner, lanes) = (copy.inner, copy.lanes);
        let [rows, columns] = [outer, inner].map(|it| [0.into(), self.count(&it.upper), lanes.into()]);
        self.repeat(self.rewriter.name(outer.var), rows, false, |this, row| {
            this.repeat(this.rewriter.name(inner.var), columns, false, |this, column| {
                let mut square = Vec::new();
                for within in 0..lanes {
                    this.values.extend([(outer.var, &row + within), (inner.var, column.clone())]);
                    this.in_vectors(inner.var, lanes, |this| square.push(this.load(&Element::of(copy.from))));
                }
                for (within, vector) in (0i64..).zip(this.turned(square)) {
                    this.values.extend([(outer.var, row.clone()), (inner.var, &column + within)]);
                    this.in_vectors(outer.var, lanes, |this| this.store(&Element::of(copy.to), vector));
                }
            });
        });
    }

    /// Each round swaps the two off-diagonal quarters of every square of half the size, by one shuffle for each vector.
    fn turned(&mut self, mut square: Vec<Expr>) -> Vec<Expr> {
        let size = square.len();
        for half in (0..size.ilog2()).map(|bit| 1 << bit) {
            let shuffled = |row: usize| {
                let source = |lane: usize| square[row & !half | lane & half].lane(lane & !half | row & half);
                self.constant("t", Expr::pack((0..size).map(source).collect()))
            };
            square = (0..size).map(shuffled).collect();
        }
        square
    }
}
