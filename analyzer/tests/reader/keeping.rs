//! What `fuse` keeps for the next pass.

use fusescope_analyzer::{Choice, Decision, Llvm, NestName, Options, analyze, fuse};

use crate::raising::assert_same_results;
use crate::support::{assert_counts, case, fused, options};

fn pinned() -> Options {
    options(|it| it.decisions.push(Decision::new(NestName::Id(0), NestName::Id(1), Choice::Pin { depth: None })))
}

/// The output must compute the same, and have each part so many times. Returns the warnings.
#[track_caller]
fn check(text: &str, options: &Options, parts: &[(&str, usize)]) -> Vec<String> {
    let (output, said) = fused(text, options);
    assert_eq!(assert_same_results("the case", text, &output, &[]), 1);
    assert_counts(&output, parts);
    said
}

#[test]
fn each_iteration_of_a_parallel_loop_has_scratch_of_its_own() {
    let parts = [("affine.parallel (%i)", 1), ("affine.for", 0), ("    %t = memref.alloc() : memref<512xf32>", 1)];
    check(&case("kept/parallel_rows"), &Options::default(), &parts);
}

#[test]
fn a_parallel_reduction_stays_one() {
    let parts = [("scf.parallel (%i, %j)", 1), ("scf.reduce(", 1), ("alloc", 0), ("fastmath<fast>", 1)];
    assert_eq!(check(&case("kept/parallel_sum"), &Options::default(), &parts), [""; 0]);
}

#[test]
fn only_a_pin_makes_a_parallel_loop_sequential() {
    let text = case("kept/parallel_stencil");
    check(&text, &Options::default(), &[("scf.forall", 1), ("affine.parallel", 1)]);
    let said = check(&text, &pinned(), &[("affine.for %i = 0 to 4096", 1), ("affine.parallel", 0)]);
    assert_eq!(said.iter().filter(|it| it.contains("becomes sequential")).count(), 2, "{said:?}");
}

#[test]
fn vectors_stay_vectors() {
    let no_scalars = [("vector.extract", 0), ("from_elements", 0), (".load", 0), ("alloc", 0)];
    let with = |parts: &[(&'static str, usize)]| [parts, &no_scalars].concat();
    let parts = with(&[("scf.parallel", 1), (".for", 0), ("transfer_write", 2), (": vector<8xf32>", 4)]);
    check(&case("kept/parallel_vectors"), &Options::default(), &parts);
    let parts = with(&[(".for", 1), ("create_mask", 1), ("fastmath<nnan,contract> : vector<8xf32>", 1)]);
    check(&case("kept/masked_tail"), &Options::default(), &parts);
    let past_the_end = case("kept/long_vectors").replace("0 to 256 step", "0 to 20 step").replace("64x256", "64x20");
    check(&past_the_end, &Options::default(), &[("scf.if", 0), ("vector.extract", 0), ("arith.addf", 1)]);
    let parts = with(&[(".for", 2), ("mask", 0), ("arith.mulf", 1), ("vector.transfer_", 2)]);
    check(&case("kept/long_vectors"), &Options::default(), &parts);
}

#[test]
fn a_shrunk_temporary_keeps_its_memory_space() {
    let parts = [("memref<2x6xf32, #spirv.storage_class<StorageBuffer>>", 5), ("memref<2x6xf32>", 0)];
    check(&case("kept/memory_space"), &Options::default(), &parts);
}

#[test]
fn attributes_survive_while_they_are_true() {
    let text = case("kept/loop_attributes");
    let parts = [("{loop_name = \"c\", pipeline_ii = 1 : i32}", 1), ("loop_name = \"r\"", 1), ("{to = ", 2)];
    let said = check(&text, &pinned(), &parts);
    assert!(matches!(&said[..], [only] if only.contains("lacks this loop's `op_name`")), "{said:?}");

    let promising = case("kept/parallel_stencil")
        .replace("scf.forall (%i) in (4098)", "affine.for %i = 0 to 4098")
        .replace("affine.parallel (%i) = (0) to (4096)", "affine.for %i = 0 to 4096")
        .replace("\n  }", "\n  } {hls.independent, hls.unroll = 2}");
    let (output, _) = fused(&promising.replace("4098", "66").replace("4096", "64"), &pinned());
    assert_counts(&output, &[("hls.independent", 0), ("hls.unroll = 2", 1)]);
}

fn product(depth: usize, result: &str) -> String {
    let (left, right, square) =
        (format!("tensor<40x{depth}xf32>"), format!("tensor<{depth}x40xf32>"), "tensor<40x40xf32>");
    format!(
        "func.func @f(%a: {left}, %b: {right}) -> {square} {{
           %zero = arith.constant 0.0 : f32
           %empty = tensor.empty() : {square}
           %filled = linalg.fill ins(%zero : f32) outs(%empty : {square}) -> {square}
           %product = linalg.matmul ins(%a, %b : {left}, {right}) outs(%filled : {square}) -> {square}
           %negated = arith.negf %product : {square}
           %squared = arith.mulf %negated, %negated : {square}
           return {result} : {square}
         }}"
    )
}

#[test]
fn a_contraction_that_would_gain_next_to_nothing_stays_named() {
    let deep = product(32, "%squared");
    check(&deep, &Options::default(), &[("linalg.matmul", 1), ("affine.for", 2)]);
    let report = analyze("deep", &deep, &Options::default());
    let mut refusals = report.functions[0].candidates.iter().filter_map(|it| it.plan.as_ref()?.refusal.as_ref());
    assert!(refusals.any(|it| it.contains("named operation")));
    check(&deep, &pinned(), &[("linalg.matmul", 0)]);
    check(&product(2, "%squared"), &Options::default(), &[("linalg.matmul", 0)]);
    let alone: Vec<_> =
        product(2, "%product").lines().filter(|line| !line.contains("%negated")).map(str::to_owned).collect();
    check(&alone.join("\n"), &Options::default(), &[("linalg.matmul", 1), ("linalg.fill", 1)]);
}

#[test]
fn the_spelling_is_the_inputs_unless_another_is_asked_for() {
    let text = case("wrappers/llvm24_spelling");
    let spelled = |text: &str, llvm| fuse(text, &options(|it| it.llvm = llvm)).text.unwrap();
    assert_counts(&spelled(&text, None), &[("{alignment", 0), ("dense<2.000000e+00> alignment = 64", 1)]);
    let (old, _) = fused(&text, &options(|it| it.llvm = Some(Llvm::V22)));
    assert_eq!(assert_same_results("for LLVM 22", &text, &old, &[]), 1);
    assert_eq!(
        analyze("old", &old, &Options::default()).functions[0].nests.iter().filter(|it| it.parent.is_none()).count(),
        1
    );

    let untold = case("kept/parallel_rows");
    assert_counts(&spelled(&untold, None), &[("alignment", 0)]);
    assert_counts(&spelled(&untold, Some(Llvm::V22)), &[("alloc() {alignment = 64 : i64} :", 1)]);
    assert_counts(&spelled(&untold, Some(Llvm::V24)), &[("alloc() alignment = 64 :", 1)]);
}

#[test]
fn what_is_not_fused_is_respelled_too() {
    let old = "\
func.func @f(%x: memref<8xf32>, %i: index) {
  %t = memref.alloc() {alignment = 32 : i64, note} : memref<8xf32>
  %v = memref.load %x[%i] {nontemporal = true} : memref<8xf32>
  linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  return
}
";
    let spelled = |text: &str, llvm| fuse(text, &options(|it| it.llvm = Some(llvm))).text.unwrap();
    let new = spelled(old, Llvm::V24);
    assert_counts(
        &new,
        &[("alloc() alignment = 32 {note} :", 1), ("] nontemporal(true) :", 1), ("elementwise <exp> ins", 1)],
    );
    assert_eq!(spelled(&new, Llvm::V22), old);
    assert_eq!(spelled(&old.replace("elementwise kind=#linalg.elementwise_kind<exp>", "exp"), Llvm::V24), new);
}

#[test]
fn a_new_name_stays_apart_from_what_follows_it() {
    let text = "\
func.func @f(%x: tensor<8xf32>) -> f32 {
  %a = math.exp %x : tensor<8xf32>
  %0 = math.sin %a : tensor<8xf32>
  %r = my.last %0-1 : tensor<8xf32> -> f32
  return %r : f32
}
";
    assert_counts(&fuse(text, &Options::default()).text.unwrap(), &[("my.last %t0_tensor -1 :", 1)]);
}
