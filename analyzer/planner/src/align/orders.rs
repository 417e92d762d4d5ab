//! Remembers how freely the loops of each shape of nest may be ordered. A model repeats its layers, and each round and
//! trial of a plan asks again.

use fusescope_dependence::shape::Shapes;
use fusescope_ir::Condition;
use fusescope_ir::polyhedral::PolyStatement;
use rustc_hash::FxHashMap;

use super::member::{Order, order_of};
use crate::draft::Draft;

#[derive(Default)]
pub(crate) struct Orders {
    shapes: Shapes,
    /// Numbers each shape, with which of its accesses are updates.
    kinds: FxHashMap<(usize, Vec<bool>), usize>,
    /// By a kind and a level.
    known: FxHashMap<(usize, usize), Option<Order>>,
}

/// [`order_of`] at each level.
pub(crate) fn orders(draft: &Draft, stmts: &[PolyStatement], context: &Condition) -> impl Fn(usize) -> Option<Order> {
    let is_pointwise =
        |it: &PolyStatement| it.accesses.iter().all(|x| !x.is_write() || x.element.len() >= it.loops.len());
    // Without a reduction, the answer takes less than the key.
    let kind = (context.is_true() && !matches!(stmts, [only] if is_pointwise(only))).then(|| {
        let Orders { shapes, kinds, .. } = &mut *draft.pricing.orders.borrow_mut();
        let visible: Vec<usize> = stmts.iter().map(|stmt| stmt.loops.len()).collect();
        let updates = stmts.iter().filter_map(PolyStatement::statement);
        let updates = updates.flat_map(|it| (0..it.accesses.len()).map(|position| it.update(position).is_some()));
        let next = kinds.len();
        *kinds.entry((shapes.of(&draft.program, stmts, &visible, 0).id, updates.collect())).or_insert(next)
    });
    move |level| {
        let work_out = || order_of(stmts, level, context, draft.solver);
        let remembered = |kind| *draft.pricing.orders.borrow_mut().known.entry((kind, level)).or_insert_with(work_out);
        kind.map_or_else(work_out, remembered)
    }
}
