//! One item of a block, and the loops along which it could fuse.

use std::cell::OnceCell;

use fusescope_cost::estimate::{self, CACHE_LINE, Extents, Footprint, NEAREST_CACHE};
use fusescope_dependence::carried::{is_update, neighbours, stays_apart};
use fusescope_dependence::pair::StatementPair;
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{Condition, Index, Loop, VarId};
use fusescope_legality::join::Span;
use fusescope_poly::Solver;
use fusescope_transform::fuse;

use crate::block::Item;
use crate::draft::{Draft, Scope};
use crate::tree;

/// How freely the iterations of a loop may be ordered, once it is outermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Sequential,
    Reduction,
    Parallel,
}

pub(super) struct Member<'a> {
    pub stmts: Vec<PolyStatement<'a>>,
    pub extents: Vec<Extents<'a>>,
    /// The item's guard.
    pub guard: &'a Condition,
    /// Its perfectly nested outer loops; only the first of a host or of a repair, and none if it may not fuse.
    pub band: Vec<&'a Loop>,
    pub is_host: bool,
    pub work: f64,
    axes: OnceCell<Vec<Axis>>,
}

/// A loop of the band that may legally be brought outermost.
#[derive(Clone)]
pub(super) struct Axis {
    pub level: usize,
    pub var: VarId,
    /// Bounds over all values of the loops that it passes.
    pub span: Span,
    pub order: Order,
    pub is_host: bool,
    /// Traffic that the change of the innermost loop adds; negative if it helps.
    pub strided: f64,
    /// Bytes that every iteration touches again.
    pub reused: f64,
}

impl<'a> Member<'a> {
    pub fn new(draft: &Draft, item: &'a Item, scope: &'a Scope) -> Self {
        let stmts = PolyStatement::within(&draft.program, item.nodes());
        let extents: Vec<_> = stmts.iter().map(|stmt| scope.sizes.extents(stmt)).collect();
        let is_host = item.is_host(draft);
        let band = match item.node.as_loop() {
            Some(outer) if is_host || (item.is_free() && draft.ordered.contains(&outer.var)) => vec![outer],
            Some(outer) if item.is_free() => tree::band(outer),
            _ => Vec::new(),
        };
        let of_stmt = |(stmt, extents): (&PolyStatement, &Extents)| {
            Some(estimate::operations(stmt.statement()?).max(1.0) * extents.iterations())
        };
        let work = stmts.iter().zip(&extents).filter_map(of_stmt).sum();
        Self { stmts, extents, guard: &item.guard, band, is_host, work, axes: OnceCell::new() }
    }

    pub fn is_leaf(&self) -> bool {
        self.stmts.iter().all(|stmt| stmt.loops.len() == 1)
    }

    pub fn axes(&self, draft: &Draft, scope: &Scope) -> &[Axis] {
        self.axes.get_or_init(|| {
            let context = scope.context.clone().and(self.guard.clone());
            let orders = super::orders(draft, &self.stmts, &context);
            let axis = |level| self.axis(level, &orders, draft, scope, &context);
            let mut axes: Vec<Axis> = (0..self.band.len()).filter_map(axis).collect();
            if draft.is_gpu() {
                let best = if axes.iter().any(|axis| axis.order == Order::Parallel) {
                    Order::Parallel
                } else {
                    Order::Reduction
                };
                if axes.iter().any(|axis| axis.order == best) {
                    axes.retain(|axis| axis.order == best);
                } else {
                    axes.truncate(1);
                }
            }
            axes
        })
    }

    fn axis(
        &self,
        level: usize,
        orders: &dyn Fn(usize) -> Option<Order>,
        draft: &Draft,
        scope: &Scope,
        context: &Condition,
    ) -> Option<Axis> {
        let header = self.band[level];
        let passed: Vec<VarId> = self.band[..level].iter().map(|outer| outer.var).collect();
        if passed.iter().any(|&var| header.lower.uses(var) || header.upper.uses(var)) {
            let domain = Condition::all(self.band[..=level].iter().map(|one| one.domain()));
            let is_triangular = |part: &Condition| matches!(part, Condition::AtLeastZero(row) if row.is_linear() && row.terms().iter().all(|term| term.1.unsigned_abs() == 1));
            if !draft.may_divide(scope) || !domain.conjuncts().iter().all(is_triangular) {
                return None;
            }
        }
        let span = fuse::values(&self.band[..=level], draft.solver, context)?;
        let order = if self.is_host { Order::Sequential } else { orders(level)? };
        let (mut strided, mut reused) = (0.0, Footprint::default());
        for (stmt, extents) in self.stmts.iter().zip(&self.extents) {
            for relation in stmt.accesses.iter().filter(|relation| relation.scope == 0) {
                if level > 0 && stmt.vars.len() == level + 1 {
                    let size = draft.program.buffers[relation.buffer].element.bytes() as f64;
                    let change =
                        step_bytes(relation, stmt.vars[level - 1], size) - step_bytes(relation, header.var, size);
                    let stays_cached = extents.bytes(relation, None, &draft.program) <= NEAREST_CACHE;
                    // Below the cache, the change only breaks ties.
                    strided += change * if stays_cached { f64::MIN_POSITIVE } else { extents.iterations() };
                }
                if !relation.element.iter().flatten().any(|index| index.uses(header.var)) {
                    reused.add(extents, relation, None, &draft.program);
                }
            }
        }
        let reused = reused.bytes(&draft.program);
        Some(Axis { level, var: header.var, span, order, is_host: self.is_host, strided, reused })
    }
}

/// The bytes that one step of the innermost loop brings in for an access.
pub(crate) fn step_bytes(relation: &AccessRelation, innermost: VarId, element: f64) -> f64 {
    let moves = |subscript: &Option<Index>| subscript.as_ref().is_some_and(|index| index.uses(innermost));
    match relation.element.split_last() {
        Some((_, leading)) if leading.iter().any(moves) => CACHE_LINE,
        Some((Some(last), _)) if last.uses(innermost) => {
            (last.coefficient(innermost).unsigned_abs().max(1) as f64 * element).min(CACHE_LINE)
        }
        _ => 0.0,
    }
}

/// The freedom of the band's loop at `level` as the outermost one; `None` if a dependence would then run backwards.
pub(crate) fn order_of(stmts: &[PolyStatement], level: usize, context: &Condition, solver: &Solver) -> Option<Order> {
    let mut accesses: Vec<(&PolyStatement, &AccessRelation)> =
        stmts.iter().flat_map(|stmt| stmt.accesses.iter().map(move |relation| (stmt, relation))).collect();
    accesses.retain(|(_, relation)| relation.scope == 0);
    accesses.sort_by_key(|(_, relation)| relation.class);
    let mut order = Order::Parallel;
    for class in accesses.chunk_by(|a, b| a.1.class == b.1.class).filter(|class| !stays_apart(class, 0, level)) {
        for (&(later_stmt, later), near) in class.iter().zip(neighbours(class)) {
            let primed = later_stmt.primed_with(1, std::slice::from_ref(later));
            for (stmt, relation) in
                near.into_iter().map(|at| class[at]).filter(|(_, relation)| relation.is_write() || later.is_write())
            {
                let pair = StatementPair::new(stmt, &primed);
                let dependence = context.clone().and(pair.dependence(relation, &primed.accesses[0]));
                let can_be = |distance: Index| {
                    solver.is_satisfiable(&dependence.clone().and(Condition::at_least_zero(distance - 1))) != Ok(false)
                };
                if level > 0 && can_be(-pair.distance(level)) {
                    return None;
                }
                let var = stmt.vars[level];
                let updates = is_update(stmt, relation, var) && is_update(later_stmt, later, var);
                let carried =
                    if updates && relation.element == later.element { Order::Reduction } else { Order::Sequential };
                if carried < order && can_be(pair.distance(level)) {
                    order = carried;
                }
            }
        }
    }
    Some(order)
}
