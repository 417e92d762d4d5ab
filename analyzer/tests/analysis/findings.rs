//! What the analysis reports and then goes on from.

use fusescope_analyzer::report::{DiagnosticKind, Severity, Verdict};
use fusescope_analyzer::{Options, analyze};
use fusescope_dependence::carried::classify;
use fusescope_ir::LoopMode;
use fusescope_lower::document::Document;
use fusescope_poly::Solver;

use crate::support::{BLUR, function, program, report};

#[test]
fn an_access_out_of_bounds_is_a_warning_with_its_iteration() {
    let text = program(
        "
  affine.for %i = 0 to 64 { affine.store %x, %A[%i] : M }
  affine.for %i = 0 to 64 { %v = affine.load %A[%i + 2] : M  affine.store %v, %B[%i] : M }",
    );
    let report = report(&text, &Options::default());
    let [found] = &report.diagnostics[..] else { panic!("{:?}", report.diagnostics) };
    assert_eq!((found.severity, found.kind, found.line), (Severity::Warning, DiagnosticKind::OutOfBounds, 3));
    assert!(found.message.contains("%i = 62"), "{}", found.message);
    assert_eq!(report.functions[0].candidates[0].verdict, Verdict::Repairable);
}

#[test]
fn a_spent_budget_makes_one_verdict_unknown() {
    let hard = "(%i * 7 + %j * 11) mod 13 + (%i * 5 + %j * 3) floordiv 17";
    let text = program(&format!(
        "
  affine.for %i = 0 to 40 {{ affine.for %j = 0 to 40 {{ affine.store %x, %A[{hard}] : M }} }}
  affine.for %j = 0 to 40 {{ affine.for %i = 0 to 40 {{ affine.store %x, %A[{hard}] : M }} }}
  affine.for %i = 0 to 64 {{ affine.store %x, %B[%i] : M }}
  affine.for %i = 0 to 64 {{ %v = affine.load %B[%i] : M  affine.store %v, %B[%i] : M }}"
    ));
    let mut options = Options::default();
    options.budget = 1000;
    let starved = report(&text, &options);
    let [hard, easy] = [(0, 1), (2, 3)].map(|(first, second)| &starved.functions[0].candidates_of(first, second)[0]);
    assert_eq!((hard.verdict, easy.verdict), (Verdict::Unknown, Verdict::Legal));
    assert!(hard.reason.as_ref().unwrap().contains("budget"));
    assert!(starved.diagnostics.iter().any(|it| it.kind == DiagnosticKind::Unknown));
    assert_eq!(function(&text).candidates_of(0, 1)[0].verdict, Verdict::Illegal);
}

#[test]
fn a_loop_too_deep_for_the_budget_counts_as_sequential() {
    let outermost_mode = |depth: usize| {
        let loops: String = (0..depth).map(|level| format!("affine.for %i{level} = 0 to 2 {{\n")).collect();
        let update = "%v = affine.load %A[0] : M  %w = arith.addf %v, %x : f32  affine.store %w, %A[0] : M";
        let mut document = Document::read(&program(&format!("{loops}{update}{}", "}".repeat(depth))), false);
        let program = &mut document.functions[0].program;
        classify(program, &Solver::new(Options::default().budget));
        program.nest_loops()[0].mode.clone()
    };
    assert!(matches!(outermost_mode(8), LoopMode::Reduction(_)));
    assert_eq!(outermost_mode(48), LoopMode::Sequential);
}

#[test]
fn a_smaller_budget_never_gives_another_answer() {
    let full = function(BLUR);
    for budget in [1, 10, 100, 1000] {
        let mut options = Options::default();
        options.budget = budget;
        let starved = report(BLUR, &options).functions.swap_remove(0);
        assert_eq!(starved.dependences.len(), full.dependences.len(), "at {budget}");
        assert!(!starved.candidates.is_empty());
        for (starved, full) in starved.candidates.iter().zip(&full.candidates) {
            assert!([Verdict::Unknown, full.verdict].contains(&starved.verdict), "at {budget}: {starved:?}");
        }
    }
}

#[test]
fn an_opaque_operation_keeps_apart_only_what_it_can_reach() {
    let verdict = |argument: &str| {
        let text = program(&format!(
            "
  affine.for %i = 0 to 8 {{ affine.store %x, %A[%i] : M }}
  \"vendor.touch\"({argument}) : (memref<64xf32>) -> ()
  affine.for %i = 0 to 8 {{ %v = affine.load %A[%i] : M  affine.store %v, %A[%i] : M }}"
        ));
        let function = function(&text);
        assert_eq!((function.opaque[0].op.as_str(), function.opaque[0].line), ("vendor.touch", 3));
        function.candidates[0].verdict
    };
    assert_eq!([verdict("%A"), verdict("%B")], [Verdict::Unknown, Verdict::Legal]);
}

#[test]
fn sizes_at_the_end_of_the_integers_get_an_answer_or_an_unknown() {
    let text = program(
        "
  affine.for %i = -9223372036854775807 to 9223372036854775807 { affine.store %x, %A[%i * 4611686018427387904] : M }
  affine.for %i = 0 to 9223372036854775807 { %v = affine.load %A[%i + 9223372036854775807] : M  affine.store %v, %A[0] : M }",
    );
    assert!(function(&text).candidates.iter().all(|it| it.verdict != Verdict::Legal));
}

#[test]
fn options_and_inputs_that_would_do_nothing_say_so() {
    let mut options = Options::default();
    options.params.insert("n".to_owned(), "1.5".to_owned());
    let error = analyze("test.mlir", &program(""), &options).diagnostics.swap_remove(0);
    assert_eq!(
        (error.severity, error.message.as_str()),
        (Severity::Error, "--param n=1.5: expected a value of type index")
    );
    assert_eq!(report("module {}", &Options::default()).diagnostics[0].message, "there is no function with a body");
}

#[test]
fn traffic_past_64_bits_is_unknown() {
    let mut options = Options::default();
    options.params = ["rows", "columns"].map(|name| (name.to_owned(), "9000000000000000000".to_owned())).into();
    let function = report(include_str!("../../../samples/symbolic_sizes.mlir"), &options).functions.swap_remove(0);
    assert_eq!((function.plan.bytes_before, function.dependences[0].bytes), (None, None));
    assert_eq!(function.candidates[0].plan.as_ref().unwrap().figures.bytes_saved, None);
}

#[test]
fn scaled_sizes_give_the_same_verdicts() {
    let scaled =
        BLUR.replace("37", "37000002").replace("35", "37000000").replace("53", "53000002").replace("51", "53000000");
    let answers = |text: &str| function(text).candidates.into_iter().map(|it| (it.bounds[0].clone(), it.reason));
    assert!(answers(&scaled).eq(answers(BLUR)));
}

#[test]
fn many_updates_of_one_buffer_do_not_list_every_pair() {
    let update = "\n  affine.for %i = 0 to 64 { affine.store %x, %A[%i] : M }";
    let function = function(&program(&update.repeat(40)));
    let partners = function.candidates.iter().filter(|candidate| candidate.source == 0);
    assert!(partners.map(|candidate| candidate.destination).eq(1..=16));
}
