//! What other compilers put around and between nests.

use fusescope_analyzer::report::{DiagnosticKind, Function, Verdict};
use fusescope_analyzer::{Options, analyze, fuse};

use crate::raising::assert_same_results;
use crate::support::{assert_counts, case, fused, options};

fn reported(text: &str, options: &Options) -> Function {
    let mut report = analyze("case", text, options);
    assert!(!report.has_errors() && report.functions.len() == 1, "{:?}", report.diagnostics);
    report.functions.remove(0)
}

#[test]
fn nests_fuse_inside_an_unknown_region() {
    let text = case("wrappers/loops_in_unknown_region");
    let (output, _) = fused(&text, &Options::default());
    assert_counts(
        &output,
        &[("\"hls.dataflow.task\"() ({", 1), ("hls.dataflow.yield", 1), ("affine.for %i", 1), ("alloc", 0)],
    );
    let unwrapped =
        |text: &str| text.replace("\"hls.dataflow.task", "\"scf.execute_region").replace("hls.dataflow", "scf");
    assert_eq!(assert_same_results("region", &unwrapped(&text), &unwrapped(&output), &[]), 1);
}

#[test]
fn what_enters_a_region_may_overlap() {
    let text = "\
func.func @f() {
  \"hls.task\"() ({
  ^bb0(%x: memref<64xf32>, %y: memref<64xf32>, %z: memref<64xf32>):
    linalg.copy ins(%x : memref<64xf32>) outs(%y : memref<64xf32>)
    linalg.copy ins(%y : memref<64xf32>) outs(%z : memref<64xf32>)
    \"hls.yield\"() : () -> ()
  }) : () -> ()
  return
}";
    let function = reported(text, &Options::default());
    assert!(function.candidates.iter().all(|it| !matches!(it.verdict, Verdict::Legal | Verdict::Repairable)));
    assert!(function.nests.len() == 2 && function.assumptions.iter().any(|it| it.contains("may overlap")));
    assert_eq!(fused(text, &Options::default()).0, text);
}

#[test]
fn the_report_says_whether_iree_had_to_split() {
    let text = case("wrappers/iree_dispatches");
    let function = reported(&text, &Options::default());
    let nests: Vec<_> = function.dispatches.iter().map(|it| (it.line, &it.nests[..])).collect();
    assert_eq!((&nests[..], function.opaque.len()), (&[(7, &[0][..]), (24, &[1, 2][..])][..], 0));
    assert!(
        matches!(&function.dispatches[1].boundaries[..], [it] if it.from == 0 && it.finding.contains("did not have to"))
    );

    // The first dispatch now reduces, and every row of the second needs its result.
    let reducing = text
        .replace(
            "affine_map<(d0) -> (d0)>], iterator_types = [\"parallel\"]",
            "affine_map<(d0) -> (0)>], iterator_types = [\"reduction\"]",
        )
        .replace("arith.mulf %in, %cst", "arith.addf %in, %out")
        .replace("[affine_map<(d0, d1) -> (d0, d1)>,", "[affine_map<(d0, d1) -> (0, d1)>,");
    let function = reported(&reducing, &Options::default());
    assert!(
        function.dispatches[1].boundaries[0].finding.starts_with("IREE had to split here"),
        "{:?}",
        function.dispatches
    );

    let output = fuse(&text, &Options::default());
    assert!(output.text == Some(text) && output.diagnostics[0].message.contains("--form linalg"));
}

#[test]
fn distinct_bindings_do_not_overlap() {
    let binding = |number| {
        format!(
            "%b{number} = hal.interface.binding.subspan layout(#layout) binding({number}) alignment(64) : memref<64xf32>"
        )
    };
    let text = |last| {
        format!(
            "#layout = #hal.pipeline.layout<bindings = []>
             func.func @f() {{
               {}
               {}
               {}
               linalg.copy ins(%b0 : memref<64xf32>) outs(%b1 : memref<64xf32>)
               linalg.copy ins(%b1 : memref<64xf32>) outs(%b2 : memref<64xf32>)
               return
             }}",
            binding(0),
            binding(1),
            binding(2).replace("binding(2)", last)
        )
    };
    let verdict = |text: &str, options: &Options| reported(text, options).candidates[0].verdict;
    assert_eq!(verdict(&text("binding(2)"), &Options::default()), Verdict::Legal);
    assert_ne!(verdict(&text("binding(0)"), &Options::default()), Verdict::Legal);
    assert_ne!(verdict(&text("binding(2)"), &options(|it| it.may_alias = true)), Verdict::Legal);
    let output = fuse(&text("binding(2)"), &Options::default()).text.unwrap();
    assert_counts(&output, &[("binding.subspan", 3), ("affine.for", 1), ("linalg.copy", 0)]);
}

#[test]
fn an_opaque_kind_is_told_once_with_a_remedy_that_works() {
    let text = case("wrappers/scalar_helper");
    let report = analyze("case", &text, &Options::default());
    let notes: Vec<_> = report.diagnostics.iter().filter(|it| it.kind == DiagnosticKind::Opaque).collect();
    assert!(
        matches!(&notes[..], [it] if it.message.contains("2 times") && it.message.ends_with("`--assume-pure @scale`")),
        "{notes:?}"
    );

    let assuming = options(|it| it.assume_pure.push("@scale".to_owned()));
    let function = reported(&text, &assuming);
    assert!(
        function.opaque.is_empty() && function.assumptions.iter().any(|it| it.starts_with("@scale touches no memory"))
    );
    let (output, _) = fused(&text, &assuming);
    assert_counts(&output, &[("affine.for", 1), ("call @scale", 2), ("alloc", 0)]);
    let body = "@scale(%x: f32) -> f32 {\n %y = math.exp %x : f32\n return %y : f32\n}";
    let defined = |text: &str| text.replace("private @scale(f32) -> f32", body);
    assert_eq!(assert_same_results("pure", &defined(&text), &defined(&output), &[]), 2);
}

#[test]
fn a_name_that_is_assumed_pure_must_be_in_the_file() {
    let (_, said) = fused(&case("wrappers/scalar_helper"), &options(|it| it.assume_pure.push("scale".to_owned())));
    assert!(said.iter().any(|it| it.contains("no operation or callee is named scale")), "{said:?}");
}

#[test]
fn weights_stand_in_no_fusions_way() {
    let text = case("wrappers/weights_between");
    let (output, _) = fused(&text, &Options::default());
    assert_counts(&output, &[("krnl.global", 2), ("affine.for %i", 1)]);
    assert_eq!(assert_same_results("weights", &text, &output, &[]), 1);
}

#[test]
fn a_transform_script_is_printed_as_it_was() {
    let text = case("wrappers/with_transform_script");
    let (output, _) = fused(&text, &Options::default());
    assert!(output.ends_with(&text[text.find("module attributes").unwrap()..]));
    assert_counts(&output, &[("affine.for", 1)]);
}

#[test]
fn a_region_keeps_the_name_of_a_value_that_a_graph_defines_later() {
    let text = "\
func.func @f(%x: memref<8xf32>, %y: memref<8xf32>, %c: f32) {
  my.graph {
    my.node {
      affine.for %i = 0 to 8 { affine.store %c, %x[%i] : memref<8xf32> }
      affine.for %i = 0 to 8 {
        %v = affine.load %x[%i] : memref<8xf32>
        affine.store %v, %y[%i] : memref<8xf32>
      }
      my.use %late : !my.thing
      my.end
    }
    %late = my.make : !my.thing
    my.end
  }
  return
}
";
    assert_counts(
        &fuse(text, &Options::default()).text.unwrap(),
        &[("affine.for", 1), ("my.use %late :", 1), ("%late =", 1)],
    );
}
