//! Which loops carry dependences, and which of those carry only reductions.

use std::collections::BTreeMap;

use fusescope_ir::boxes::{BoxIndex, ElementBox};
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{BufferId, Condition, Index, Loop, LoopMode, Node, Program, Reduction, VarId, walk_mut};
use fusescope_poly::{Answer, Solver, Unknown};
use rustc_hash::FxHashMap;

use super::nest_pair::pair_cost;
use super::pair::StatementPair;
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

/// For each access to one class in turn, the positions of those that it may meet in some two iterations.
pub fn neighbours(accesses: &[(&PolyStatement, &AccessRelation)]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let is_one_buffer = accesses.iter().all(|(_, relation)| relation.buffer == accesses[0].1.buffer);
    let box_of = |(stmt, relation): &(&PolyStatement, &AccessRelation)| match is_one_buffer {
        true => ElementBox::around(&relation.element, &[&stmt.domain]),
        false => ElementBox::default(),
    };
    let boxes: Vec<_> = accesses.iter().map(box_of).collect();
    let index = BoxIndex::new(boxes.iter().cloned().enumerate());
    boxes.into_iter().map(move |one| index.meeting(&one))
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
    if let Some(update) = &roles[0]
        && roles.iter().all(|role| *role == roles[0])
        && accesses.iter().any(|(stmt, _)| plainly_repeats(stmt, level))
    {
        updates.extend((!updates.contains(update)).then(|| update.clone()));
        return Ok(true);
    }
    // A load meets nothing that a store of its statement to the same element does not.
    let is_covered = |at: usize| {
        let (stmt, load) = accesses[at];
        let mut others =
            accesses.iter().zip(&roles).skip(at + 1).take_while(|((other, _), _)| other.order == stmt.order);
        !load.is_write()
            && others.any(|((_, it), role)| {
                it.is_write() && (it.buffer, &it.element) == (load.buffer, &load.element) && *role == roles[at]
            })
    };
    let (accesses, roles): (Vec<_>, Vec<_>) =
        (0..accesses.len()).filter(|&at| !is_covered(at)).map(|at| (accesses[at], &roles[at])).unzip();
    let mut strangers = Vec::new();
    for ((&(later_stmt, later), later_role), near) in accesses.iter().zip(&roles).zip(neighbours(&accesses)) {
        let later_stmt = later_stmt.primed_with(1, std::slice::from_ref(later));
        let later = &later_stmt.accesses[0];
        for ((stmt, relation), role) in near.into_iter().map(|at| (accesses[at], &roles[at])) {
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

/// Whether a statement runs over a box that is not empty, with several iterations of the loop at `level`.
fn plainly_repeats(stmt: &PolyStatement, level: usize) -> bool {
    let is_long_enough = |(at, it): (usize, &&Loop)| {
        it.step == 1 && it.lower.as_constant().is_some() && it.trip_count().as_constant() > Some(i64::from(at == level))
    };
    stmt.domain.conjuncts().len() == 2 * stmt.loops.len() && stmt.loops.iter().enumerate().all(is_long_enough)
}

/// Whether an access is the load or store of an update that stays at one element while `var` runs.
pub fn is_update(stmt: &PolyStatement, relation: &AccessRelation, var: VarId) -> bool {
    update_of(stmt, relation, var).is_some()
}

/// The update whose load or store this access is, if its element does not vary with `var`.
fn update_of(stmt: &PolyStatement, relation: &AccessRelation, var: VarId) -> Option<Reduction> {
    let update = stmt.statement()?.update(relation.position).filter(|_| relation.exact)?;
    (!update.element.iter().any(|index| index.uses(var))).then_some(update)
}
