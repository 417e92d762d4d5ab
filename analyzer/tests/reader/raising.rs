//! Programs written back as MLIR, whichever of their nests keep their text.

use std::process::Command;

use fusescope_analysis::compare;
use fusescope_analyzer::{Options, fuse};
use fusescope_generate as generate;
use fusescope_testing::{seeds, shared};

use crate::rewriting::{CHOICES, Rewritten, rewritten};
use crate::support::{mlir_opt, programs, read, saved};

/// The text with each choice of rewritten nests, and fused.
fn versions(name: &str, text: &str) -> Vec<String> {
    let document = read(name, text);
    let printed = CHOICES.map(|which| rewritten(&document, which));
    printed.iter().for_each(|it| assert!(it.warnings.is_empty(), "{name}: {:?}", it.warnings));
    let mut texts: Vec<String> =
        printed.into_iter().map(|it| it.text).chain(fuse(text, &Options::default()).text).collect();
    texts.sort();
    texts.dedup();
    texts
}

/// Returns how many functions the interpreter could run.
pub fn assert_same_results(name: &str, text: &str, output: &str, sizes: &[(&str, i64)]) -> usize {
    let params = sizes.iter().map(|(name, size)| ((*name).to_owned(), size.to_string())).collect();
    let comparisons = compare::documents(&read(name, text), &read("the output", output), |_, _| true, &params, 1);
    let is_run = |it: &&compare::FunctionComparison| match &it.outcome {
        Err(error) if error.side == compare::Side::First => false,
        outcome => {
            assert_eq!(
                outcome.clone().map(|it| it.difference),
                Ok(None),
                "{name}, @{} at {sizes:?}:\n{output}",
                it.name
            );
            true
        }
    };
    comparisons.iter().filter(is_run).count()
}

#[test]
fn llvm_finds_our_programs_unchanged() {
    let equiv = shared("tools/equiv");
    let text: String = programs().into_iter().map(|(_, text)| text).collect();
    for output in versions("programs", &text) {
        assert!(assert_same_results("programs", &text, &output, &[]) >= 15);
        let (Some(_), Some(equiv)) = (mlir_opt(&output, &[]).map(Result::unwrap), &equiv) else { continue };
        let (first, second) = (saved(&text), saved(&output));
        let judged = Command::new(equiv).args([first.path(), second.path()]).output().unwrap();
        let said = String::from_utf8_lossy(&judged.stdout) + String::from_utf8_lossy(&judged.stderr);
        assert!(judged.status.success(), "{said}\n{output}");
    }
}

#[test]
fn generated_programs_keep_their_results() {
    let mut outputs = Vec::new();
    for seed in seeds(25) {
        for text in [generate::program(seed), generate::tensor_program(seed)] {
            for output in versions(&format!("seed {seed}"), &text) {
                assert!(assert_same_results(&format!("seed {seed}"), &text, &output, &[("n", 5), ("m", 7)]) > 0);
                outputs.push(output);
            }
        }
    }
    if let Some(Err(errors)) = mlir_opt(&outputs.join("// -----\n"), &[]) {
        panic!("{errors}");
    }
}

const GUARDS: &str = include_str!("programs/guards.mlir");

#[test]
fn peeling_is_right_at_every_size() {
    let output = rewritten(&read("guards", GUARDS), Rewritten::All).text;
    for (n, m) in (-1..7).flat_map(|n| (-1..9).map(move |m| (n, m))) {
        assert_eq!(assert_same_results("guards", GUARDS, &output, &[("n", n), ("m", m)]), 3);
    }
}

#[test]
fn the_steady_part_of_a_loop_has_no_guard() {
    let output = rewritten(&read("guards", GUARDS), Rewritten::All).text;
    let has_plain_loop = |head: &str| {
        let body = output.split_once(head).map(|(_, rest)| rest.split('}').next().unwrap());
        assert!(body.is_some_and(|body| !body.contains(".if")), "{head}\n{output}");
    };
    ["%j = 1 to 38", "%i = 0 to 1024", "%i = 1024 to 2048", "%i = 2 to min"].into_iter().for_each(has_plain_loop);
}

const CHAIN: &str = "\
func.func @chain(%A: memref<64xf32>, %B: memref<64xf32>, %C: memref<8x8xf32>, %n: index) {
  %half = arith.constant 0.5 : f32
  %c4 = arith.constant 4 : index
  %enough = arith.cmpi sge, %n, %c4 : index
  cf.assert %enough, \"too short\"
  %T = memref.alloc() : memref<64xf32>
  affine.for %i = 0 to 64 {
    %a = affine.load %A[%i] : memref<64xf32>
    %t = arith.mulf %a, %half : f32
    affine.store %t, %T[%i] : memref<64xf32>
  } loc(\"scale\")
  linalg.fill   ins(%half : f32) outs(%C : memref<8x8xf32>)
  affine.for %i = 0 to 64 {
    %t = affine.load %T[%i] : memref<64xf32>
    affine.store %t, %B[%i] : memref<64xf32>
  } loc(\"copy\")
  memref.dealloc %T : memref<64xf32>
  return
}
";

fn fused(text: &str) -> String {
    fuse(text, &Options::default()).text.unwrap()
}

#[test]
fn a_fused_temporary_needs_no_memory_and_other_operations_keep_their_text() {
    let output = fused(CHAIN);
    assert_eq!((output.matches("affine.for").count(), output.matches("alloc").count()), (1, 0), "{output}");
    for kept in [
        "linalg.fill   ins(%half : f32) outs(%C : memref<8x8xf32>)",
        "cf.assert %enough, \"too short\"",
        "loc(\"copy\")",
    ] {
        assert!(output.contains(kept), "{kept}\n{output}");
    }
}

#[test]
fn line_endings_are_kept_and_a_byte_order_mark_is_dropped() {
    assert_eq!(fused(&format!("\u{feff}{}", CHAIN.replace('\n', "\r\n"))), fused(CHAIN).replace('\n', "\r\n"));
}

#[test]
fn a_function_on_one_line_or_in_generic_form_is_fused() {
    let generic = mlir_opt(CHAIN, &["--mlir-print-op-generic"]).map(Result::unwrap);
    for text in generic.into_iter().chain([CHAIN.replace('\n', " ")]) {
        let output = fused(&text);
        assert_eq!(output.matches("affine.for").count(), 1, "{output}");
        assert_eq!(assert_same_results("chain", &text, &output, &[("n", 4)]), 1);
        assert!(mlir_opt(&output, &[]).is_none_or(|accepted| accepted.is_ok()), "{output}");
    }
}

#[test]
fn an_allocation_leaves_the_loops_that_do_not_change_its_size() {
    let text = include_str!("programs/data_dependent.mlir");
    let output = rewritten(&read("data_dependent", text), Rewritten::All).text;
    let function = output.split("func.func").find(|function| function.starts_with(" @rows_of_any_length")).unwrap();
    let place = |what| function.find(what).unwrap_or_else(|| panic!("{what}\n{function}"));
    assert!(place("%row = memref.alloc") < place("affine.for") && place("\n  }") < place("memref.dealloc %row"));
}

#[test]
fn an_updated_element_stays_in_a_value_if_its_loop_runs() {
    let text = include_str!("programs/accumulators.mlir");
    let output = rewritten(&read("accumulators", text), Rewritten::All).text;
    let first = |part: &str| output.find(part).unwrap_or_else(|| panic!("no {part} in {output}"));
    assert!(first("affine.if") < first("affine.load %sums") && first("affine.load %sums") < first("iter_args"));
    assert_eq!((output.matches("%sums[").count(), output.matches("iter_args").count()), (2, 1));
}

#[test]
fn links_lead_to_the_outermost_loops() {
    let printed = rewritten(&read("chain", CHAIN), Rewritten::Odd);
    let texts: Vec<&str> = printed.links.iter().map(|link| &printed.text[link.bytes.clone()]).collect();
    assert_eq!(texts.len(), 3);
    for (text, own) in texts.iter().zip(["loc(\"scale\")", "outs(%C : memref<8x8xf32>)", "loc(\"copy\")"]) {
        assert!(text.trim_end().ends_with(own), "{text}");
    }
}

#[test]
fn a_function_that_cannot_be_written_stays_as_it_is_with_a_warning() {
    let text = "\
func.func @f(%x: tensor<*xf32>) -> tensor<4xf32> {
  %0 = tensor.cast %x : tensor<*xf32> to tensor<4xf32>
  %1 = arith.negf %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}";
    let printed = rewritten(&read("unranked", text), Rewritten::All);
    assert_eq!(printed.text, text);
    assert_eq!(printed.warnings[0].message, "@f is printed unfused: %x has no rank");
}
