//! Which calls are inlined, and what `fuse` prints for them.

use fusescope_analyzer::report::Verdict;
use fusescope_analyzer::{Options, fuse};
use fusescope_ir::{Node, Program, walk};

use crate::support::read;

/// A function of two nests that fuse, which then calls another `count` times.
fn layer(name: &str, callee: &str, count: usize) -> String {
    let call = format!("func.call @{callee}(%y, %x) : (memref<8xf32>, memref<8xf32>) -> ()\n");
    let copy = |from, to| {
        format!(
            "affine.for %i = 0 to 8 {{
               %v = affine.load {from}[%i] : memref<8xf32>
               affine.store %v, {to}[%i] : memref<8xf32>
             }}\n"
        )
    };
    let (first, second, calls) = (copy("%x", "%t"), copy("%t", "%y"), call.repeat(count));
    format!(
        "func.func @{name}(%x: memref<8xf32>, %y: memref<8xf32>) {{\n%t = memref.alloc() : memref<8xf32>\n{first}{second}{calls}return\n}}\n"
    )
}

fn call_count(program: &Program) -> usize {
    let mut count = 0;
    walk(&program.body, &mut |node| count += usize::from(matches!(node, Node::Call(_))));
    count
}

fn fused(text: &str) -> String {
    fuse(text, &Options::default()).text.unwrap()
}

#[test]
fn nests_fuse_across_a_call() {
    let output = fused(&(layer("f", "g", 1) + &layer("g", "", 0)));
    assert_eq!([output.matches("affine.for").count(), output.matches("call").count()], [2, 0], "{output}");
}

#[test]
fn a_function_that_fuses_nothing_across_its_calls_keeps_them() {
    let forward = "func.func @f(%x: memref<8xf32>, %y: memref<8xf32>) {
      func.call @g(%x, %y) : (memref<8xf32>, memref<8xf32>) -> ()
      return
    }\n";
    let output = fused(&(forward.to_owned() + &layer("g", "", 0)));
    assert!(output.starts_with(forward) && output.matches("affine.for").count() == 1, "{output}");
}

#[test]
fn a_call_stays_if_it_says_so_or_if_its_callee_holds_something_opaque() {
    let text = layer("f", "g", 1) + &layer("g", "", 0);
    let marked = text.replace("(%y, %x) :", "(%y, %x) {no_inline} :");
    let opaque =
        layer("f", "g", 1) + &layer("g", "", 0).replace("return", "\"some.use\"(%y) : (memref<8xf32>) -> ()\nreturn");
    assert_eq!([text, marked, opaque].map(|text| call_count(&read(&text).functions[0].program)), [0, 1, 1]);
}

#[test]
fn views_of_a_pool_that_a_call_sees_are_still_freed() {
    let text =
        include_str!("calls.mlir").split(super::SEPARATOR).find(|chunk| chunk.contains("@pool_and_call")).unwrap();
    let output = fused(
        &text
            .replace("8xf32", "80000xf32")
            .replace("128xi8", "1280000xi8")
            .replace("constant 64", "constant 400000")
            .replace("constant 96", "constant 800000"),
    );
    assert!(!output.contains("memref.view"), "{output}");
    assert_eq!(output.matches("memref.alloc(").count(), output.matches("memref.dealloc").count(), "{output}");
}

#[test]
fn inlining_grows_in_step_with_the_file() {
    let nests = |length: usize, count: usize| {
        let function =
            |at: usize| layer(&format!("f{at}"), &format!("f{}", at + 1), if at < length { count } else { 0 });
        let document = read(&(0..=length).map(function).collect::<String>());
        let own = |program: &Program| program.body.iter().filter_map(Node::as_loop).count();
        (own(&document.functions[0].program), document.functions.iter().map(|it| own(&it.program)).sum::<usize>())
    };
    let (first, all) = nests(50, 1);
    assert!(first == 102 && all < 1200, "{first} {all}");
    let (first, all) = nests(11, 2);
    assert!(first == 2 && all < 1000, "{first} {all}");
}

/// Two nests that write `%z`, and between them a tree of calls on `%x` and `%y`.
fn over_a_tree(depth: usize) -> String {
    let names: Vec<_> = (0..=depth).map(|level| format!("f{level}")).collect();
    let tree: String = names.windows(2).map(|pair| layer(&pair[0], &pair[1], 2)).collect();
    let main = "func.func @main(%x: memref<8xf32>, %y: memref<8xf32>, %z: memref<8xf32>, %s: f32) {
           affine.for %i = 0 to 8 { affine.store %s, %z[%i] : memref<8xf32> }
           func.call @f0(%x, %y) : (memref<8xf32>, memref<8xf32>) -> ()
           affine.for %i = 0 to 8 {
             %v = affine.load %y[%i] : memref<8xf32>
             affine.store %v, %z[%i] : memref<8xf32>
           }
           return
         }\n";
    main.to_owned() + &tree + &layer(&names[depth], "", 0)
}

#[test]
fn a_deep_tree_of_calls_is_summarised_exactly() {
    let mut options = Options::default();
    options.function = Some("main".to_owned());
    let main = |text: &str| fusescope_analyzer::analyze("", text, &options).functions.remove(0);
    let free = over_a_tree(24);
    assert!(main(&free).opaque.is_empty());
    assert_eq!(main(&free).candidates[0].verdict, Verdict::Legal);
    let held = main(&free.replacen("affine.store %s, %z", "affine.store %s, %x", 1).replacen("%v, %z", "%v, %x", 1));
    assert_eq!(held.candidates[0].verdict, Verdict::Illegal);
    // Every call still counts in the time.
    let seconds = |depth| main(&over_a_tree(depth)).plan.seconds_before.unwrap();
    assert!((1.9..2.1).contains(&(seconds(25) / seconds(24))));
}

#[test]
fn a_summary_is_never_run() {
    let analysis = fusescope_analysis::Analysis::new("", &over_a_tree(12), &Options::default());
    let program = analysis.program(0);
    let inputs = fusescope_interp::Inputs::choose(program, &Default::default(), Vec::new(), 0).unwrap();
    let error = fusescope_interp::run(program, &inputs).unwrap_err();
    assert_eq!(error.kind, fusescope_interp::RunErrorKind::Opaque);
}

#[test]
fn an_abridged_call_waits_for_the_scalar_that_it_is_passed() {
    let with_scalar = |text: String| {
        let text = text.replace("%y: memref<8xf32>) {", "%y: memref<8xf32>, %s: f32) {");
        text.replace(") : (memref<8xf32>, memref<8xf32>)", ", %s) : (memref<8xf32>, memref<8xf32>, f32)")
    };
    let tree: String = (0..9).map(|level| layer(&format!("f{level}"), &format!("f{}", level + 1), 2)).collect();
    let text = "func.func @main(%x: memref<8xf32>, %y: memref<8xf32>, %z: memref<8xf32>, %start: f32) {
           %s = affine.for %i = 0 to 8 iter_args(%sum = %start) -> f32 {
             %v = affine.load %z[%i] : memref<8xf32>
             %next = arith.addf %sum, %v : f32
             affine.yield %next : f32
           }
           func.call @f0(%x, %y, %s) : (memref<8xf32>, memref<8xf32>, f32) -> ()
           affine.for %i = 0 to 8 {
             %v = affine.load %y[%i] : memref<8xf32>
             affine.store %v, %z[%i] : memref<8xf32>
           }
           return
         }\n"
    .to_owned()
        + &with_scalar(tree + &layer("f9", "", 0));
    let analysis = fusescope_analysis::Analysis::new("", &text, &Options::default());
    assert!(analysis.program(0).body.iter().any(|node| matches!(node, Node::Call(call) if call.abridged.is_some())));
    let candidates = analysis.functions[0].report.candidates_of(0, 1);
    assert!(!candidates.is_empty() && candidates.iter().all(|it| !it.verdict.is_possible()));
}
