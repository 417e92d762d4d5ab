//! The diagnostics that an analysis adds to those of the reader.

use std::collections::BTreeMap;

use fusescope_dependence::bounds;
use fusescope_ir::{Id, NestId, Program};
use fusescope_lower::document::Function;
use fusescope_planner::Plan;
use fusescope_poly::Solver;

use super::describe::opaque_operations;
use crate::report::{self, Decision, DecisionStatus, Diagnostic, DiagnosticKind, Severity, Verdict};

pub fn of_plan(program: &Program, plan: &Plan, decisions: &[Decision]) -> Vec<Diagnostic> {
    let warning = |at, kind, message| Diagnostic::at(at, Severity::Warning, kind, message);
    let unfollowed = decisions.iter().filter_map(|decision| {
        let (choice, reason) = (if decision.pinned { "pin" } else { "forbid" }, decision.reason.as_ref()?);
        let (at, message) = match (decision.status, decision.source, decision.destination) {
            (DecisionStatus::Refused, Some(source), Some(destination)) => (
                program.nests[NestId::new(destination)].at,
                format!("the {choice} of nests {source} and {destination} is refused: {reason}"),
            ),
            _ => (program.at, format!("a {choice} no longer applies: {reason}")),
        };
        Some(warning(at, DiagnosticKind::Decision, message))
    });
    let checked = plan.warnings.iter().map(|message| warning(program.at, DiagnosticKind::Plan, message.clone()));
    unfollowed.chain(checked).collect()
}

pub fn out_of_bounds(program: &Program, solver: &Solver) -> Vec<Diagnostic> {
    let violations = bounds::check(program, solver).into_iter();
    violations
        .map(|it| Diagnostic::at(it.at, Severity::Warning, DiagnosticKind::OutOfBounds, it.message(program)))
        .collect()
}

pub fn of_function(function: &Function, report: &report::Function, solver: &Solver) -> Vec<Diagnostic> {
    let program = &function.program;
    let mut kinds = BTreeMap::new();
    for op in opaque_operations(function) {
        kinds.entry((&op.name, report::kind_of_reason(&op.reason))).or_insert((op, 0)).1 += 1;
    }
    let opaque = kinds.into_values().map(|(first, count)| {
        let others = if count > 1 { format!(" ({count} times in @{})", program.name) } else { String::new() };
        let message = format!("{} is not modelled{others}: {}", first.name, first.reason);
        Diagnostic::at(first.at, Severity::Note, DiagnosticKind::Opaque, message)
    });
    let undecided = report.pairs().filter_map(|depths| {
        let it = depths.iter().find(|it| it.verdict == Verdict::Unknown)?;
        let (source, destination, depth, reason) = (it.source, it.destination, it.depth, it.reason.as_ref()?);
        let message = format!("whether nests {source} and {destination} fuse at depth {depth} is unknown: {reason}");
        Some(Diagnostic::at(
            program.nests[NestId::new(destination)].at,
            Severity::Note,
            DiagnosticKind::Unknown,
            message,
        ))
    });
    out_of_bounds(program, solver).into_iter().chain(opaque).chain(undecided).collect()
}
