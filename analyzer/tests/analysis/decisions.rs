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

#[test]
fn a_revised_analysis_is_the_one_that_a_fresh_start_gives() {
    use fusescope_analysis::{Analysis, samples};
    use fusescope_analyzer::Target;

    let go_on = &mut |_| std::ops::ControlFlow::Continue(());
    for name in ["attention", "unsharp", "jacobi", "symbolic_sizes"] {
        let (text, mut options) = (samples::find(name).unwrap().source, Options::default());
        let mut analysis = Analysis::watched(name, text, &options, go_on).unwrap();
        let function = analysis.functions[0].report.clone();
        let [first, last] = [&function.candidates[0], function.candidates.last().unwrap()];
        let changes: [&dyn Fn(&mut Options); 6] = [
            &|it| it.decide(&function, last.source, last.destination, Some(Choice::Pin { depth: Some(1) })),
            &|it| it.target = Target::Gpu,
            &|it| it.decide(&function, first.source, first.destination, Some(Choice::Forbid)),
            &|it| it.params.extend(["rows", "columns"].map(|size| (size.to_owned(), "512".to_owned()))),
            &|it| it.machine = Some("a100".parse().unwrap()),
            &|it| it.may_alias = true,
        ];
        for (step, change) in changes.into_iter().enumerate() {
            change(&mut options);
            analysis = analysis.revised(&options, go_on).unwrap();
            assert!(analysis.report() == Analysis::new(name, text, &options).report(), "{name}, change {step}");
        }
    }
}
