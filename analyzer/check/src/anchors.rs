//! Calls, opaque operations and definitions of symbols: each must stand exactly once. Calls and opaque operations are
//! printed as they were written, so they stay unchanged, inside loops that bind their original loop variables.

use fusescope_ir::polyhedral::{PolyStatement, primed};
use fusescope_ir::source::OpId;
use fusescope_ir::{Condition, Index, LoopMode, Node, StatementId};
use rustc_hash::FxHashMap;

use crate::prover::{Exists, Prover};
use crate::structure::Copy;
use crate::{Fault, require};

pub fn is_anchor(stmt: &PolyStatement) -> bool {
    stmt.statement().is_none() || stmt.call.is_some()
}

/// Names a statement alike in both programs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Plain(StatementId),
    /// By the call, and by how many definitions and opaque operations come before it: it may use their results.
    InCall(StatementId, OpId, usize),
    /// A definition or an opaque operation, by how many such come before it.
    Ordered(usize),
}

pub fn keys(stmts: &[PolyStatement]) -> Vec<Key> {
    let mut ordered = 0;
    let key = |stmt: &PolyStatement| match (stmt.statement(), stmt.call) {
        (Some(statement), None) => Key::Plain(statement.id),
        (Some(statement), Some(call)) => Key::InCall(statement.id, call.at.op, ordered),
        (None, _) => {
            ordered += 1;
            Key::Ordered(ordered)
        }
    };
    stmts.iter().map(key).collect()
}

/// Whether an anchor is as it was, and runs for exactly the iterations that it had.
pub fn check(copy: &Copy, prover: &Prover) -> Result<(), Fault> {
    let Copy { stmt, origin, .. } = copy;
    let moved = Fault::Moved(stmt.node.at().line);
    require(stmt.node == origin.node && origin.vars.iter().all(|var| stmt.vars.contains(var)), moved)?;
    let others = stmt.vars.iter().copied().filter(|var| !origin.vars.contains(var)).collect();
    let runs = Exists { vars: others, condition: stmt.domain.clone() };
    require(prover.implies(&stmt.domain, &origin.domain)? && prover.is_covered(&origin.domain, vec![runs])?, moved)
}

/// What an opaque operation does cannot be seen, so all of them must run once each, and in their original order.
pub fn keep_their_order(copies: &[Copy], is_marked: bool, prover: &Prover) -> Result<(), Fault> {
    // Where two share a loop in neither program, the order of the text decides, and that is unchanged.
    let mut by_loop: FxHashMap<_, Vec<&Copy>> = FxHashMap::default();
    for copy in copies.iter().filter(|copy| matches!(copy.stmt.node, Node::Opaque(_))) {
        let is_sequential = copy.stmt.loops.iter().all(|it| it.mode == LoopMode::Sequential);
        require(is_sequential || !is_marked, Fault::Race(copy.stmt.node.at().line))?;
        for (program, stmt) in [copy.origin, copy.stmt].into_iter().enumerate() {
            stmt.vars.first().into_iter().for_each(|var| by_loop.entry((program, *var)).or_default().push(copy));
        }
    }
    let is_in_its_loops = |copy: &Copy| copy.stmt.vars == copy.origin.vars;
    let mut groups: Vec<_> = by_loop.into_iter().collect();
    groups.sort_by_key(|group| group.0);
    for (_, group) in groups.iter().filter(|(_, group)| !group.iter().all(|copy| is_in_its_loops(copy))) {
        for (first, second) in group.iter().flat_map(|first| group.iter().map(move |second| (first, second))) {
            require(!prover.is_satisfiable(&overtakes(first, second))?, Fault::Moved(first.stmt.node.at().line))?;
        }
    }
    Ok(())
}

/// `{ first[i] -> second[j] : i runs before j, and did not in the original }`.
fn overtakes(first: &Copy, second: &Copy) -> Condition {
    let runs_before = |first: &PolyStatement, second: &PolyStatement| {
        let shared = first.vars.iter().zip(&second.vars).take_while(|(a, b)| a == b).count();
        let later: Vec<Index> = second.vars[..shared].iter().map(|&var| primed(var, 1).into()).collect();
        Condition::lex_less(&first.iteration()[..shared], &later, first.order < second.order)
    };
    let domains = first.stmt.domain.clone().and(second.stmt.primed(1).domain);
    Condition::all([domains, runs_before(first.stmt, second.stmt), runs_before(first.origin, second.origin).negated()])
}
