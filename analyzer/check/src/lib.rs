//! Proves that a transformed program computes what the original does. It asks isl alone, and cannot see the planner.
//!
//! Each statement of the new program says which instance of which original statement it is. `structure` checks that
//! claim. `flow` then shows that every read finds the value of the write that it read in the original, and that what
//! the caller sees keeps its last write. By induction over the original order, every value is the same. `marks` shows
//! that loops which are to run in parallel may.

mod anchors;
mod class;
mod event;
mod flow;
mod marks;
mod prover;
mod runs;
mod scopes;
mod structure;

use fusescope_ir::excerpt::Excerpt;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Condition, LoopMode, Node, Program, StatementId, any_node, guarded};
use fusescope_isl::Unknown;

pub use prover::Prover;

/// What the checker has passed. Nothing else can make or change one.
#[derive(Clone, Debug)]
pub struct Verified(Program);

impl Verified {
    /// A program is equal to itself.
    pub fn unchanged(original: &Program) -> Self {
        Self(original.clone())
    }
}

impl std::ops::Deref for Verified {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

/// Why a program is not confirmed. Each line is of the original source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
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
    #[error("the access on line {0} races with another iteration of a loop that is marked parallel")]
    Race(u32),
    #[error("{0}")]
    Unknown(#[from] Unknown),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub fault: Fault,
    /// The original statement whose copies have it, if it is one statement's.
    pub statement: Option<StatementId>,
}

/// Proves `candidate` equal to `original` for all sizes and all data. `budget` is isl's, for one question. The list of
/// failures is never empty.
pub fn verify(original: &Program, candidate: Program, budget: u64) -> Result<Verified, Vec<Failure>> {
    prove(original, &candidate, false, &Prover::new(budget)).map(|()| Verified(candidate))
}

/// Proves that the nodes `after` may take the place of those `before`, wherever `given` holds, with their marks if
/// they have any. The statements of `before` are the originals. Each side's ids are those of the program beside it.
pub fn verify_replacement(
    given: &Condition,
    before: (&Program, Vec<Node>),
    after: (&Program, Vec<Node>),
    prover: &Prover,
) -> Result<(), Fault> {
    let is_marked = any_node(&after.1, &|node| node.as_loop().is_some_and(|it| it.mode != LoopMode::Sequential));
    let mut excerpt = Excerpt::default();
    let [original, candidate] = [before, after].map(|side| excerpt.program(side.0, guarded(given.clone(), side.1)));
    prove(&original, &candidate, is_marked, prover).map_err(|failures| failures[0].fault)
}

fn prove(original: &Program, candidate: &Program, is_marked: bool, prover: &Prover) -> Result<(), Vec<Failure>> {
    let in_general = |fault| vec![Failure { fault, statement: None }];
    scopes::check(candidate, original).map_err(in_general)?;
    let (before, after) = (PolyStatement::all(original), PolyStatement::all(candidate));
    let copies = structure::copies([original, candidate], &before, &after, prover)?;
    anchors::keep_their_order(&copies, is_marked, prover).map_err(in_general)?;
    let failures = class::failures(original, &before, &copies, is_marked, prover);
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

fn blame(stmt: &PolyStatement, outcome: Result<(), Fault>) -> Option<Failure> {
    Some(Failure { fault: outcome.err()?, statement: stmt.statement().map(|statement| statement.id) })
}

fn require(holds: bool, otherwise: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(otherwise) }
}
