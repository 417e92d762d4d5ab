//! Pins and forbids, and the figures behind the planner's own choices.

use fusescope_analyzer::report::{DecisionStatus, DiagnosticKind, Function};
use fusescope_analyzer::{Choice, Decision, NestName, Options, Report, fuse};

use crate::support::{MUST_NOT_FUSE, NEEDS_SHIFT, POINTWISE, function, report};

fn deciding(source: usize, destination: usize, choice: Choice) -> Options {
    let mut options = Options::default();
    options.decisions.push(Decision::new(NestName::Id(source), NestName::Id(destination), choice));
    options
}

fn only(report: &Report) -> &Function {
    &report.functions[0]
}

#[test]
fn an_illegal_pin_is_refused_with_its_witness() {
    let options = deciding(0, 1, Choice::Pin { depth: None });
    let report = report(MUST_NOT_FUSE, &options);
    let decision = &only(&report).decisions[0];
    let witness = decision.witness.as_ref().unwrap();
    assert_eq!((decision.status, witness.buffer.as_str()), (DecisionStatus::Refused, "%total"));
    assert_eq!((&witness.source[..], &witness.destination[..]), (&[1][..], &[0][..]));
    assert_eq!(only(&report).plan.groups, [[0], [1]]);
    let warning = fuse(MUST_NOT_FUSE, &options).diagnostics.swap_remove(0);
    assert_eq!((warning.kind, &warning), (DiagnosticKind::Decision, &report.diagnostics[0]));
    assert!(warning.message.contains("would read %total at %i = 0"), "{}", warning.message);
}

#[test]
fn a_repairable_pin_is_followed() {
    let report = report(NEEDS_SHIFT, &deciding(1, 0, Choice::Pin { depth: None }));
    assert_eq!(only(&report).decisions[0].status, DecisionStatus::Applied);
    assert_eq!(only(&report).plan.groups, [[0, 1]]);
}

#[test]
fn a_forbidden_pair_stays_apart_and_says_why() {
    let report = report(POINTWISE, &deciding(0, 1, Choice::Forbid));
    assert_eq!(only(&report).plan.groups, [vec![0], vec![1, 2]]);
    let outcome = only(&report).candidates_of(0, 1)[0].plan.as_ref().unwrap();
    assert_eq!((outcome.fused, outcome.refusal.as_deref()), (false, Some("a decision forbids it")));
}

#[test]
fn a_decision_by_fingerprint_survives_an_edit_elsewhere() {
    let mut options = Options::default();
    options.decide(&function(POINTWISE), 1, 2, Some(Choice::Forbid));
    let edited = report(&format!("// A new first line.\n{POINTWISE}"), &options);
    assert_eq!(only(&edited).plan.groups, [vec![0, 1], vec![2]]);
    assert_eq!(options.choice(only(&edited), 2, 1), Some(Choice::Forbid));
    let replaced = report(&NEEDS_SHIFT.replace("@needs_shift", "@pointwise"), &options);
    assert_eq!(only(&replaced).decisions[0].status, DecisionStatus::Stale);
}

#[test]
fn every_dependent_pair_has_the_plans_word_and_its_figures() {
    for depths in function(POINTWISE).pairs().filter(|depths| !depths[0].sibling) {
        let outcome = depths[0].plan.as_ref().unwrap();
        assert!(outcome.fused && outcome.figures.bytes_saved > Some(0), "{outcome:?}");
    }
}
