//! What `explain` says.

use std::path::Path;

use fusescope_analyzer::explain::ExplainError;
use fusescope_analyzer::{Options, explain};

use crate::support::{BLUR, MUST_NOT_FUSE, NEEDS_SHIFT, program};

fn explained(text: &str, source: usize, destination: usize, depth: Option<usize>) -> Result<String, ExplainError> {
    Ok(explain("test.mlir", text, &Options::default(), source, destination, depth)?.render("test.mlir", text, false))
}

#[test]
fn a_repair_and_a_refusal() {
    insta::assert_snapshot!("needs_shift", explained(NEEDS_SHIFT, 0, 1, None).unwrap());
    insta::assert_snapshot!("must_not_fuse", explained(MUST_NOT_FUSE, 0, 1, None).unwrap());
}

#[test]
fn an_operation_between_the_nests() {
    let text = program(
        "
  affine.for %i = 0 to 8 {
    affine.store %x, %A[%i] : M
  }
  %last = affine.load %A[7] : M
  affine.for %i = 0 to 8 {
    %v = affine.load %A[%i] : M
    %share = arith.divf %v, %last : f32
    affine.store %share, %A[%i] : M
  }",
    );
    insta::assert_snapshot!("between", explained(&text, 0, 1, None).unwrap());
}

#[test]
fn a_batch_of_one_is_not_taken_for_a_fusion() {
    let text = program(
        "
  affine.for %b = 0 to 1 { affine.for %i = 0 to 8 { affine.store %x, %A[%i] : M } }
  affine.for %b = 0 to 1 { affine.for %i = 0 to 8 { %v = affine.load %A[%i] : M  affine.store %v, %B[%i] : M } }",
    );
    let explanation = explained(&text, 0, 1, None).unwrap();
    assert!(explanation.contains("runs only once") && explanation.contains("fuses them at depth 2"), "{explanation}");
}

#[test]
fn the_later_nest_can_be_the_one_that_is_cut() {
    let text = explained(BLUR, 1, 0, Some(1)).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("of nest 0 is needed only by iterations of nest 1 with max(0, d0 - 2) <= %y < min(35, d0 + 1)"),
        "{text}"
    );
}

#[test]
fn a_question_that_makes_no_sense_is_told_why() {
    let complaint = |source, destination, depth| explained(BLUR, source, destination, depth).unwrap_err().to_string();
    assert_eq!(complaint(0, 2, None), "there is no nest 2: @blur has 2 nests, numbered from 0");
    assert_eq!(complaint(1, 1, None), "nest 1 is named twice; name two different nests");
    assert_eq!(complaint(0, 1, Some(3)), "nests 0 and 1 have no depth 3 to fuse at, only 1 and 2");
    assert!(matches!(explained("func.func @f(", 0, 1, None), Err(ExplainError::Input(_))));
    assert!(explained(&[BLUR, NEEDS_SHIFT].concat(), 0, 1, None).unwrap_err().to_string().contains("--func"));
}

/// For each trap: two nests, a depth, and how that section starts. They agree with the traps' own answers.
const TRAPS: &[(&str, [usize; 3], &str)] = &[
    // The callee's nest is inlined as nest 1, so the call is no obstacle.
    ("call_between", [0, 2, 1], "repairable: fuse nest 1 along with them: shift nest 1 by 1"),
    ("call_in_producer", [0, 1, 1], "illegal"),
    ("cast_patch_between", [0, 1, 1], "unknown: memref.store on line 16 may have to run between"),
    ("collapse_mirror_read", [0, 1, 1], "illegal"),
    ("column_sums_early", [0, 2, 1], "repairable: fuse nest 1 along with them: interchange nest 1 "),
    ("column_sums_early", [1, 2, 1], "repairable: interchange nest 1 to start with %j and interchange nest 2"),
    ("concat_halves", [1, 2, 1], "legal"),
    ("dealloc_between", [2, 3, 1], "legal"),
    ("even_half_returned", [0, 1, 1], "repairable: run loop %i of nest 0 at 2 times the pace"),
    ("gather_consumer", [0, 1, 1], "unknown: an index on line 18 depends on data"),
    ("guard_else_producer", [0, 1, 1], "repairable: shift nest 1 by 1 "),
    ("inplace_top_rows", [0, 1, 2], "legal"),
    ("iter_args_logsumexp", [1, 2, 1], "illegal"),
    ("matmul_bias_relu", [1, 2, 2], "legal"),
    ("overwrite_input_ahead", [0, 1, 1], "repairable: shift nest 1 by 1 "),
    ("parallel_between", [0, 2, 2], "repairable: fuse nest 1 along with them"),
    ("ragged_tiles", [0, 1, 2], "legal"),
    ("rank0_sum_order", [0, 1, 2], "repairable: interchange nest 1 "),
    ("reversed_consumer", [0, 1, 1], "repairable: reverse loop %i of nest 1 "),
    ("siblings_offset", [0, 1, 1], "legal"),
    ("softmax_rows", [1, 2, 2], "illegal"),
    ("square_then_triangle", [0, 1, 2], "legal"),
    (
        "stencil_chain",
        [0, 2, 1],
        "repairable: fuse nest 1 along with them: shift nest 1 by 1 along %i and shift nest 2 by 2 ",
    ),
    ("steps_two_three", [0, 1, 1], "legal"),
    ("subview_overwrite", [0, 1, 1], "repairable: shift nest 1 by 8 "),
    ("symbolic_difference", [0, 1, 1], "repairable: shift nest 1 by 1 "),
    ("transposed_temp", [0, 1, 1], "repairable: interchange nest 1 "),
    ("two_matmuls", [0, 1, 1], "legal"),
    ("vector_overlap", [0, 1, 1], "repairable: shift nest 1 by 1 "),
    ("wrapped_in_place", [0, 1, 1], "repairable: shift nest 1 by 24 "),
    ("zero_trip_writer", [0, 2, 1], "legal"),
];

fn trap(name: &str, source: usize, destination: usize, depth: Option<usize>) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/planner/traps");
    let text = std::fs::read_to_string(folder.join(name).with_extension("mlir")).unwrap();
    explained(&text, source, destination, depth).unwrap()
}

#[test]
fn what_would_puzzle_a_reader_is_said() {
    let cases = [
        ("column_sums_early", [1, 2], "= problem: As at depth 1."),
        ("concat_halves", [1, 2], "Each nest still runs only at the values that its own loops take."),
        ("concat_halves", [1, 2], "That change is made for speed"),
        ("gather_consumer", [0, 1], "nest 0 writes %X[1] at %i = 1, and later nest 1 may read it at %i = 0."),
        ("iter_args_logsumexp", [0, 2], "The nest itself also stays where it is"),
        ("ragged_tiles", [0, 1], "iterations of nest 0 with %t = d0, %i = d1."),
        ("steps_two_three", [0, 1], "The loop over the strips counts in that depth."),
        ("zero_trip_writer", [0, 2], "What stands between them can move"),
    ];
    for (name, [source, destination], expected) in cases {
        let text = trap(name, source, destination, None).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn the_traps() {
    for &(name, [source, destination, depth], expected) in TRAPS {
        let explanation = trap(name, source, destination, Some(depth));
        assert!(explanation.contains(&format!("\ndepth {depth}, {expected}")), "{explanation}");
    }
}
