//! Fused programs that stay on tensors.

use fusescope_analyzer::{Form, Options, fuse};
use fusescope_generate as generate;
use fusescope_testing::seeds;

use crate::raising::assert_same_results;
use crate::support::{assert_counts, case, fused, mlir_opt, options};

fn linalg() -> Options {
    options(|it| it.form = Form::Linalg)
}

/// The output must stay on tensors, compute the same, and have each part so many times. Returns the notes.
#[track_caller]
fn check(text: &str, parts: &[(&str, usize)]) -> Vec<String> {
    let (output, said) = fused(text, &linalg());
    assert!(assert_same_results("the case", text, &output, &[]) > 0);
    assert_counts(&output, &[parts, &[("memref", 0), ("bufferization", 0), ("affine.for", 0)]].concat());
    said
}

#[test]
fn a_producer_with_two_users_is_one_operation_with_two_results() {
    let text = case("kept/back_to_iree").replace("util.func public", "func.func").replace("util.", "func.");
    let text = text.replace("196608", "96").replace("384", "8").replace("512", "12");
    assert_eq!(check(&text, &[("linalg.generic", 1), ("-> (tensor<8x12xf32>, tensor<8xf32>)", 1)]), [""; 0]);
}

#[test]
fn a_note_says_which_fusions_the_form_cannot_express() {
    let said = check(include_str!("../../../samples/attention.mlir"), &[("linalg.matmul", 2)]);
    for why in ["stays the operation that it is", "a reduction must end before its result is used"] {
        assert!(
            said.iter().any(|note| note.contains("cannot express the fusion of nests") && note.contains(why)),
            "{said:?}"
        );
    }
}

#[test]
fn a_tensor_of_one_element_stays_a_tensor() {
    let text = "\
func.func @f(%x: tensor<1x64xf32>) -> tensor<1xf32> {
  %zero = arith.constant dense<0.0> : tensor<1xf32>
  %squares = arith.mulf %x, %x : tensor<1x64xf32>
  %sum = linalg.reduce { arith.addf } ins(%squares : tensor<1x64xf32>) outs(%zero : tensor<1xf32>) dimensions = [1]
  %root = math.sqrt %sum : tensor<1xf32>
  %negated = arith.negf %root : tensor<1xf32>
  return %negated : tensor<1xf32>
}";
    check(text, &[("linalg.generic", 2)]);
}

#[test]
fn a_scan_and_the_views_that_feed_other_dialects_keep_their_text() {
    let text = "\
func.func @f(%x: tensor<8xf32>, %y: tensor<8x8xf32>) -> (tensor<8xf32>, tensor<8x8xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8xf32>
  %none = tensor.empty() : tensor<f32>
  %negated = arith.negf %x : tensor<8xf32>
  %squares = arith.mulf %negated, %x : tensor<8xf32>
  %sums = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %total = linalg.fill ins(%zero : f32) outs(%none : tensor<f32>) -> tensor<f32>
  %scan:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%squares : tensor<8xf32>)
      outs(%sums, %total : tensor<8xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tm_tensor.yield %c : f32
  } -> tensor<8xf32>, tensor<f32>
  %rows = stablehlo.broadcast_in_dim %scan#0, dims = [0] : (tensor<8xf32>) -> tensor<8x8xf32>
  %scaled = stablehlo.multiply %rows, %y : tensor<8x8xf32>
  return %scan#0, %scaled : tensor<8xf32>, tensor<8x8xf32>
}";
    let output = fuse(text, &linalg()).text.unwrap();
    assert_eq!(assert_same_results("scan", text, &output, &[]), 1);
    assert_counts(&output, &[("linalg.generic", 1), ("tm_tensor.scan", 1), ("broadcast_in_dim", 1), ("generate", 0)]);
}

#[test]
fn a_branch_and_a_call_that_cannot_be_merged_keep_their_text_and_their_operands() {
    let text = "\
func.func @f(%x: tensor<4x4xf32>, %wanted: tensor<i1>) -> (tensor<16xf32>, tensor<4x4xf32>) {
  %negated = stablehlo.negate %x : tensor<4x4xf32>
  %squares = stablehlo.multiply %negated, %x : tensor<4x4xf32>
  %roots = stablehlo.abs %x : tensor<4x4xf32>
  %flat, %same = call @flat_product(%squares, %roots) : (tensor<4x4xf32>, tensor<4x4xf32>) -> (tensor<16xf32>, tensor<4x4xf32>)
  %twice = stablehlo.add %flat, %flat : tensor<16xf32>
  %chosen = \"stablehlo.if\"(%wanted) ({
    stablehlo.return %same : tensor<4x4xf32>
  }, {
    %other = stablehlo.negate %same : tensor<4x4xf32>
    stablehlo.return %other : tensor<4x4xf32>
  }) : (tensor<i1>) -> tensor<4x4xf32>
  return %twice, %chosen : tensor<16xf32>, tensor<4x4xf32>
}
func.func private @flat_product(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) -> (tensor<16xf32>, tensor<4x4xf32>) {
  %product = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %flat = stablehlo.reshape %product : (tensor<4x4xf32>) -> tensor<16xf32>
  return %flat, %b : tensor<16xf32>, tensor<4x4xf32>
}";
    let fused = fuse(text, &linalg());
    let output = fused.text.unwrap();
    assert_eq!(assert_same_results("held", text, &output, &[]), 2);
    assert!(!fused.diagnostics.iter().any(|it| it.message.contains("unfused")), "{:?}", fused.diagnostics);
    assert_counts(&output, &[("linalg.generic", 1), ("call @flat_product", 1), ("stablehlo.if", 1), ("memref", 0)]);
}

#[test]
fn unsigned_arithmetic_keeps_its_text() {
    let text = "\
func.func @f(%x: tensor<64xui32>) -> tensor<64xui32> {
  %twice = stablehlo.add %x, %x : tensor<64xui32>
  %mixed = stablehlo.xor %twice, %x : tensor<64xui32>
  return %mixed : tensor<64xui32>
}";
    let fused = fuse(text, &linalg());
    assert!(fused.text.unwrap() == text && fused.diagnostics[0].message.contains("no arithmetic on `ui32`"));
    assert_counts(&fuse(&text.replace("ui32", "i32"), &linalg()).text.unwrap(), &[("linalg.generic", 1)]);
}

#[test]
fn a_function_on_memrefs_becomes_loops_with_a_note() {
    let text = case("kept/memory_space");
    let (output, said) = fused(&text, &linalg());
    assert_eq!(output, fused(&text, &Options::default()).0);
    assert!(matches!(&said[..], [note] if note.contains("printed as loops")), "{said:?}");
}

#[test]
fn generated_programs_stay_on_tensors_and_keep_their_results() {
    let (mut outputs, mut changed) = (Vec::new(), 0);
    for seed in seeds(100) {
        let text = generate::tensor_program(seed);
        let fused = fuse(&text, &linalg());
        let output = fused.text.unwrap();
        assert!(
            !fused.diagnostics.iter().any(|it| it.message.contains("unfused")),
            "seed {seed}: {:?}",
            fused.diagnostics
        );
        assert!(text.contains("memref") || !output.contains("memref"), "seed {seed}:\n{output}");
        assert!(assert_same_results(&format!("seed {seed}"), &text, &output, &[("n", 5), ("m", 7)]) > 0);
        changed += usize::from(output != text);
        outputs.push(output);
    }
    assert!(3 * changed >= outputs.len(), "only {changed} programs were changed");
    if let Some(Err(errors)) = mlir_opt(&outputs.join("// -----\n"), &[]) {
        panic!("{errors}");
    }
}
