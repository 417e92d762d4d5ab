//! Proves that a fused program computes what the original does. It shares no logic with the planner.
//!
//! Each statement of the fused program says which iteration of which original statement it is. `structure` checks
//! that claim. `flow` then shows that every read finds the value of the write that it read in the original, and
//! that what the caller sees keeps its last write. By induction over the original order, every value is the same.

mod class;
mod event;
mod flow;
mod structure;
#[cfg(test)]
mod tests;

use fusescope_dependence::statement::PolyStatement;
use fusescope_ir::{Program, StatementId};
use fusescope_poly::{Solver, Unknown};

/// Why a fused program is not confirmed. Each line is of the original source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("the statement on line {0} is not a faithful copy")]
    Altered(u32),
    #[error("line {0} uses a variable or a buffer outside its scope")]
    OutOfScope(u32),
    #[error("the call, opaque operation or data-dependent loop on line {0} has moved")]
    Moved(u32),
    #[error("the statement on line {0} runs for an iteration that it did not have")]
    NewIteration(u32),
    #[error("the access on line {0} leaves its shrunk buffer")]
    OutOfBounds(u32),
    #[error("the read on line {0} sees a write that came after it")]
    ReadsTooLate(u32),
    #[error("the read on line {0} misses a write that came before it")]
    ReadsTooEarly(u32),
    #[error("the write on line {0} changes places with another")]
    WritesSwapped(u32),
    #[error("the value that line {0} reads is overwritten in its shrunk buffer")]
    Clobbered(u32),
    #[error("a visible write on line {0} is lost")]
    WriteLost(u32),
    #[error("{0}")]
    Unknown(#[from] Unknown),
}

/// A fault, and the original statement whose copies have it, if it is one statement's.
pub(super) type Failure = (Fault, Option<StatementId>);

/// Empty if the fused program is confirmed.
pub(super) fn failures(original: &Program, fused: &Program, solver: &Solver) -> Vec<Failure> {
    if let Err(fault) = structure::check_scopes(fused, original) {
        return vec![(fault, None)];
    }
    let (before, after) = (PolyStatement::all(original), PolyStatement::all(fused));
    match structure::copies([original, fused], &before, &after, solver) {
        Ok(copies) => flow::failures(original, &before, &copies, solver),
        Err(failures) => failures,
    }
}

fn blame(stmt: &PolyStatement, outcome: Result<(), Fault>) -> Option<Failure> {
    Some((outcome.err()?, stmt.statement().map(|statement| statement.id)))
}

fn require(holds: bool, otherwise: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(otherwise) }
}
