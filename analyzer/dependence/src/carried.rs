//! Which loops carry dependences, and which of those carry only reductions.

use std::collections::BTreeMap;

use fusescope_ir::{
    BinaryOp, BufferId, Condition, FloatPredicate, Index, IntPredicate, Loop, LoopMode, Node, Op, Program, Reduction,
    Statement, Value, VarId, walk_mut,
};
use fusescope_poly::{Answer, Solver, Unknown};
use rustc_hash::FxHashMap;

use super::nest_pair::pair_cost;
use super::pair::StatementPair;
use super::statement::{AccessRelation, PolyStatement};
use crate::LoopKind;

/// What passes from one iteration of a loop to a later one.
#[derive(Clone, Debug, PartialEq)]
pub enum Carried {
    Nothing,
    /// Only updates that could be reordered. Their elements may vary with inner loops.
    Updates(Vec<Reduction>),
    /// Something else, or the solver could not tell.
    Other,
}

/// Sets the mode of every loop.
pub fn classify(program: &mut Program, solver: &Solver) {
    let mut modes = FxHashMap::default();
    for_each_loop(&PolyStatement::all(program), &mut |inside, level| {
        let varies = |index: &Index| inside.iter().any(|stmt| stmt.vars[level..].iter().any(|&var| index.uses(var)));
        let mode = match carried_by(inside, level, solver) {
            Carried::Nothing => LoopMode::Parallel,
            Carried::Updates(all) if !all.iter().flat_map(|one| &one.element).any(varies) => LoopMode::Reduction(all),
            _ => LoopMode::Sequential,
        };
        modes.insert(inside[0].vars[level], mode);
    });
    walk_mut(&mut program.body, &mut |node| {
        if let Node::Loop(inner) = node {
            inner.mode = modes.remove(&inner.var).unwrap_or(LoopMode::Parallel);
        }
    });
}

/// The kind of a classified loop. Its mode leaves out reductions whose element varies with inner loops, such as column
/// sums taken row by row.
pub fn kind(program: &Program, it: &Loop, solver: &Solver) -> LoopKind {
    let only_accumulates = || {
        let stmts = PolyStatement::under(program, it);
        !stmts.is_empty() && matches!(carried_by(&stmts, 0, solver), Carried::Updates(_))
    };
    match it.mode {
        LoopMode::Parallel => LoopKind::Parallel,
        LoopMode::Sequential if !only_accumulates() => LoopKind::Sequential,
        _ => LoopKind::Reduction,
    }
}

/// What each loop carries, by its variable. A loop without statements is absent.
pub fn carried(stmts: &[PolyStatement], solver: &Solver) -> FxHashMap<VarId, Carried> {
    let mut all = FxHashMap::default();
    for_each_loop(stmts, &mut |inside, level| {
        drop(all.insert(inside[0].vars[level], carried_by(inside, level, solver)))
    });
    all
}

fn for_each_loop(stmts: &[PolyStatement], visit: &mut impl FnMut(&[PolyStatement], usize)) {
    for level in 0..stmts.iter().map(|stmt| stmt.vars.len()).max().unwrap_or(0) {
        let loops = stmts.chunk_by(|a, b| a.vars.get(level) == b.vars.get(level));
        loops.filter(|inside| inside[0].vars.len() > level).for_each(|inside| visit(inside, level));
    }
}

/// What the loop at `level` carries, given all the statements inside it.
pub fn carried_by(inside: &[PolyStatement], level: usize, solver: &Solver) -> Carried {
    if inside.iter().any(|stmt| matches!(stmt.node, Node::Opaque(_))) {
        return Carried::Other;
    }
    if inside[0].loops[level].trip_count().as_constant().is_some_and(|trips| trips <= 1) {
        return Carried::Nothing;
    }
    let mut by_class: BTreeMap<BufferId, Vec<(&PolyStatement, &AccessRelation)>> = BTreeMap::new();
    for stmt in inside {
        for relation in stmt.accesses.iter().filter(|relation| relation.scope <= level) {
            by_class.entry(relation.class).or_default().push((stmt, relation));
        }
    }
    let mut updates = Vec::new();
    for accesses in by_class.values().filter(|accesses| !stays_apart(accesses, level + 1, level)) {
        if collect_updates(accesses, level, solver, &mut updates) != Ok(true) {
            return Carried::Other;
        }
    }
    if updates.is_empty() { Carried::Nothing } else { Carried::Updates(updates) }
}

/// The common case, without the solver: nothing writes, or one subscript gives each iteration its own elements.
/// The loops from `first_unsteady` inwards may differ between the two iterations.
pub fn stays_apart(accesses: &[(&PolyStatement, &AccessRelation)], first_unsteady: usize, level: usize) -> bool {
    let Some(&(stmt, write)) = accesses.iter().find(|(_, relation)| relation.is_write()) else { return true };
    write.element.iter().enumerate().any(|(dimension, subscript)| {
        let Some(index) = subscript else { return false };
        let loops = stmt.vars[first_unsteady..].iter().filter(|&&var| var != stmt.vars[level]);
        let mut unsteady = loops.chain(stmt.varying.iter().map(|symbol| &symbol.0));
        index.is_linear()
            && index.uses(stmt.vars[level])
            && !unsteady.any(|&var| index.uses(var))
            && accesses.iter().all(|(_, other)| other.buffer == write.buffer && other.element[dimension] == *subscript)
    })
}

/// Adds the updates that the loop carries among these accesses; false if it carries anything else.
fn collect_updates(
    accesses: &[(&PolyStatement, &AccessRelation)],
    level: usize,
    solver: &Solver,
    updates: &mut Vec<Reduction>,
) -> Answer<bool> {
    if accesses.iter().any(|(stmt, _)| pair_cost(2 * stmt.vars.len()) > solver.budget()) {
        return Err(Unknown::Budget);
    }
    let var = accesses[0].0.vars[level];
    let roles: Vec<_> = accesses.iter().map(|(stmt, relation)| update_of(stmt, relation, var)).collect();
    let mut strangers = Vec::new();
    for (&(later_stmt, later), later_role) in accesses.iter().zip(&roles) {
        let later_stmt = later_stmt.primed(1);
        let later = &later_stmt.accesses[later.position];
        for (&(stmt, relation), role) in accesses.iter().zip(&roles) {
            if !relation.is_write() && !later.is_write() {
                continue;
            }
            let pair = StatementPair::new(stmt, &later_stmt);
            let overlap = pair.overlap(relation, later);
            let is_carried = solver.is_satisfiable(&overlap.clone().and(pair.carried_by(level)))?;
            match role {
                Some(update) if role == later_role => {
                    updates.extend((is_carried && !updates.contains(update)).then(|| update.clone()));
                }
                _ if is_carried => return Ok(false),
                Some(update) => strangers.push((update, overlap.and(pair.agree(level)))),
                None => {}
            }
        }
    }
    let intrusions = strangers.into_iter().filter(|(update, _)| updates.contains(update));
    Ok(!solver.is_satisfiable(&Condition::any(intrusions.map(|(_, overlap)| overlap)))?)
}

/// Whether an access is the load or store of an update that stays at one element while `var` runs.
pub fn is_update(stmt: &PolyStatement, relation: &AccessRelation, var: VarId) -> bool {
    update_of(stmt, relation, var).is_some()
}

/// The update whose load or store this access is, if its element does not vary with `var`.
fn update_of(stmt: &PolyStatement, relation: &AccessRelation, var: VarId) -> Option<Reduction> {
    let statement = stmt.statement()?;
    let element: Vec<Index> = relation.element.iter().cloned().collect::<Option<_>>()?;
    if !relation.exact || element.iter().any(|index| index.uses(var)) {
        return None;
    }
    let is_here = |other: usize| {
        let other = &stmt.accesses[other];
        other.exact && other.buffer == relation.buffer && other.element == relation.element
    };
    // Between the load and the store, nothing else of the statement may touch the element.
    let adjacent = |load: usize, store: usize| !(load + 1..store).any(is_here);
    statement.body.iter().find_map(|instruction| {
        let Op::Store(store, value) = instruction.op else { return None };
        let (op, load) = match combining_op(statement.op(value)) {
            _ if !is_here(store) => return None,
            Some(op) => (op, accumulator(statement, value, op, &is_here, 0)?),
            None => selected_extreme(statement, value, &is_here)?,
        };
        (adjacent(load, store) && [load, store].contains(&relation.position)).then(|| Reduction {
            buffer: relation.buffer,
            element: element.clone(),
            op,
        })
    })
}

fn combining_op(op: Op) -> Option<BinaryOp> {
    match op {
        Op::Binary(BinaryOp::SubF, ..) | Op::Fma(..) => Some(BinaryOp::AddF),
        Op::Binary(BinaryOp::SubI, ..) => Some(BinaryOp::AddI),
        Op::Binary(op, ..) => op.is_reduction().then_some(op),
        _ => None,
    }
}

/// A maximum or a minimum written as a comparison and a `select`, and the load of its accumulator.
fn selected_extreme(
    statement: &Statement,
    value: Value,
    is_element: &impl Fn(usize) -> bool,
) -> Option<(BinaryOp, usize)> {
    use BinaryOp::{MaxSI, MaxUI, MaximumF, MinSI, MinUI, MinimumF};
    use {FloatPredicate as Float, IntPredicate as Int};
    let Op::Select(test, yes, no) = statement.op(value) else { return None };
    // The operation if the left operand is selected where the test holds, then if the right one is. Where a NaN is
    // met, the accumulator must stay: a NaN that took its place would make it forget all that came before.
    let (ops, left, right, may_accumulate) = match statement.op(test) {
        Op::CompareInt(Int::Sgt | Int::Sge, left, right) => ([MaxSI, MinSI], left, right, [yes, no]),
        Op::CompareInt(Int::Slt | Int::Sle, left, right) => ([MinSI, MaxSI], left, right, [yes, no]),
        Op::CompareInt(Int::Ugt | Int::Uge, left, right) => ([MaxUI, MinUI], left, right, [yes, no]),
        Op::CompareInt(Int::Ult | Int::Ule, left, right) => ([MinUI, MaxUI], left, right, [yes, no]),
        Op::CompareFloat(Float::Ogt | Float::Oge, left, right) => ([MaximumF, MinimumF], left, right, [no; 2]),
        Op::CompareFloat(Float::Olt | Float::Ole, left, right) => ([MinimumF, MaximumF], left, right, [no; 2]),
        Op::CompareFloat(Float::Ugt | Float::Uge, left, right) => ([MaximumF, MinimumF], left, right, [yes; 2]),
        Op::CompareFloat(Float::Ult | Float::Ule, left, right) => ([MinimumF, MaximumF], left, right, [yes; 2]),
        _ => return None,
    };
    let op = ops[[(left, right), (right, left)].iter().position(|&order| order == (yes, no))?];
    let load = may_accumulate.into_iter().find_map(|old| match statement.op(old) {
        Op::Load(access) if is_element(access) && use_count(statement, old) == 2 => Some(access),
        _ => None,
    })?;
    (use_count(statement, value) == 1 && use_count(statement, test) == 1).then_some((op, load))
}

fn use_count(statement: &Statement, value: Value) -> usize {
    statement.uses().filter(|&used| used == value).count()
}

/// The longest chain of operations between an accumulator's load and its store that is looked for.
const LONGEST_CHAIN: usize = 16;

/// The load of the element from which `value` is reached by `op` alone, through values with no other use.
fn accumulator(
    statement: &Statement,
    value: Value,
    op: BinaryOp,
    is_element: &impl Fn(usize) -> bool,
    length: usize,
) -> Option<usize> {
    if length > LONGEST_CHAIN || use_count(statement, value) != 1 {
        return None;
    }
    let follow = |operand| accumulator(statement, operand, op, is_element, length + 1);
    match statement.op(value) {
        Op::Load(access) => is_element(access).then_some(access),
        other if combining_op(other) != Some(op) => None,
        Op::Binary(BinaryOp::SubF | BinaryOp::SubI, operand, _) | Op::Fma(_, _, operand) => follow(operand),
        Op::Binary(_, left, right) => follow(left).or_else(|| follow(right)),
        _ => None,
    }
}
