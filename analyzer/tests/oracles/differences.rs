//! Where MLIR's passes are loose or wrong: our exact answer, and theirs. `docs/remarks.md` has the same table.

use fusescope_analyzer::report::Verdict;
use fusescope_analyzer::{Options, analyze};
use fusescope_remarks::Kind;

use crate::support::{mlir_remarks, our_remarks};

fn function(body: &str) -> String {
    let parameters = "%A: memref<100xf32>, %S: memref<10xf32>, %D: memref<?xf32>, %x: f32, %n: index";
    format!("func.func @f({parameters}) {{\n{body}\nreturn\n}}\n")
}

/// Checks what `pick` takes from our remarks, and from MLIR's where it is installed.
#[track_caller]
fn check(kind: Kind, body: &str, pick: impl Fn(&str) -> Option<&str>, exact: &[&str], mlirs: &[&str]) {
    let text = function(body);
    let picked = |remarks: Vec<String>| remarks.iter().filter_map(|it| pick(it)).map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(picked(our_remarks(kind, &text)), exact);
    if let Some(theirs) = mlir_remarks(kind, &text) {
        assert_eq!(picked(theirs), mlirs, "MLIR's answer");
    }
}

/// `question` is such as `0 to 1 at depth 1`.
#[track_caller]
fn dependence(body: &str, question: &str, exact: &str, mlirs: &str) {
    let lead = format!("from {question} = ");
    check(Kind::Dependences, body, |remark| Some(remark.split_once(&lead)?.1), &[exact], &[mlirs]);
}

#[track_caller]
fn bound_errors(body: &str, exact: &[&str], mlirs: &[&str]) {
    check(Kind::Bounds, body, |remark| remark.split_once("out of ")?.1.split(' ').next(), exact, mlirs);
}

/// The remark follows MLIR's rules. The report has the exact answer.
#[track_caller]
fn blocker(body: &str, remark_count: usize) -> Verdict {
    let remarks = vec!["blocked"; remark_count];
    check(Kind::Blockers, body, |_| Some("blocked"), &remarks, &remarks);
    analyze("input", &function(body), &Options::default()).functions[0].candidates_of(0, 1)[0].verdict
}

#[test]
fn a_cast_is_the_same_memory() {
    let body = "%B = memref.cast %A : memref<100xf32> to memref<?xf32>
        affine.store %x, %A[3] : memref<100xf32>
        %0 = affine.load %B[3] : memref<?xf32>";
    dependence(body, "0 to 1 at depth 1", "true", "false");
}

#[test]
fn a_subview_is_the_same_memory_at_its_offset() {
    let body = "%B = memref.subview %A[2] [8] [1] : memref<100xf32> to memref<8xf32, strided<[1], offset: 2>>
        affine.store %x, %A[3] : memref<100xf32>
        %0 = affine.load %B[1] : memref<8xf32, strided<[1], offset: 2>>
        %1 = affine.load %B[3] : memref<8xf32, strided<[1], offset: 2>>";
    dependence(body, "0 to 1 at depth 1", "true", "false");
    dependence(body, "0 to 2 at depth 1", "false", "false");
}

#[test]
fn an_else_block_has_the_negated_condition() {
    let body = "affine.for %i = 0 to 10 {
          affine.if affine_set<(d0) : (d0 - 5 >= 0)>(%i) {
          } else {
            affine.store %x, %A[%i] : memref<100xf32>
          }
        }
        %0 = affine.load %A[2] : memref<100xf32>
        %1 = affine.load %A[7] : memref<100xf32>";
    dependence(body, "0 to 1 at depth 1", "true", "false");
    dependence(body, "0 to 2 at depth 1", "false", "true");
}

#[test]
fn steps_count_under_any_lower_bound_and_in_parallel_loops() {
    for header in ["affine.for %i = %n to 20 step 2", "affine.parallel (%i) = (0) to (20) step (2)"] {
        let body = format!(
            "{header} {{
              affine.store %x, %A[%i + 1] : memref<100xf32>
              %0 = affine.load %A[%i] : memref<100xf32>
            }}"
        );
        dependence(&body, "0 to 1 at depth 1", "false", "[1, 1]");
    }
}

#[test]
fn distances_are_tight_on_the_integers() {
    let body = "affine.for %i = 0 to 10 { affine.store %x, %A[%i mod 4] : memref<100xf32> }";
    dependence(body, "0 to 0 at depth 1", "[4, 8]", "[4, 9]");
}

#[test]
fn a_dependence_needs_an_integer_point() {
    let body = "affine.for %i = 0 to 10 {
          affine.for %j = 0 to 10 { affine.store %x, %A[3 * %i + 5 * %j] : memref<100xf32> }
        }
        %0 = affine.load %A[7] : memref<100xf32>";
    dependence(body, "0 to 1 at depth 1", "false", "true");
}

#[test]
fn a_load_of_another_element_blocks_nothing() {
    let body = "affine.for %i = 0 to 10 { affine.store %x, %A[%i] : memref<100xf32> }
        %0 = affine.load %A[50] : memref<100xf32>
        affine.store %0, %S[0] : memref<10xf32>
        affine.for %i = 0 to 10 { affine.store %x, %A[%i] : memref<100xf32> }";
    assert_eq!(blocker(body, 2), Verdict::Legal);
}

#[test]
fn a_plain_store_between_nests_blocks_them() {
    let body = "%c5 = arith.constant 5 : index
        affine.for %i = 0 to 10 { affine.store %x, %A[%i] : memref<100xf32> }
        memref.store %x, %A[%c5] : memref<100xf32>
        affine.for %i = 0 to 10 {
          %0 = affine.load %A[%i] : memref<100xf32>
          affine.store %0, %S[%i] : memref<10xf32>
        }";
    assert_eq!(blocker(body, 0), Verdict::Illegal);
}

#[test]
fn a_value_loaded_between_nests_blocks_them() {
    let body = "affine.for %i = 0 to 10 {
          %0 = affine.load %A[%i] : memref<100xf32>
          %1 = arith.addf %0, %x : f32
          affine.store %1, %A[%i] : memref<100xf32>
        }
        %last = affine.load %A[9] : memref<100xf32>
        affine.for %i = 0 to 10 {
          %0 = affine.load %A[%i] : memref<100xf32>
          %1 = arith.addf %0, %last : f32
          affine.store %1, %S[%i] : memref<10xf32>
        }";
    assert_eq!(blocker(body, 0), Verdict::Illegal);
}

#[test]
fn a_guard_keeps_an_access_in_bounds() {
    let body = "affine.for %i = 0 to 20 {
          affine.if affine_set<(d0) : (9 - d0 >= 0)>(%i) { affine.store %x, %S[%i] : memref<10xf32> }
        }";
    bound_errors(body, &[], &["upper"]);
}

#[test]
fn a_loop_that_never_runs_stays_in_bounds() {
    bound_errors("affine.for %i = 0 to 0 { affine.store %x, %S[20] : memref<10xf32> }", &[], &["upper"]);
}

#[test]
fn an_unknown_extent_is_not_an_error() {
    bound_errors("affine.store %x, %D[0] : memref<?xf32>", &[], &["upper"]);
}

#[test]
fn a_step_keeps_an_access_in_bounds() {
    let body = "affine.parallel (%i) = (0) to (12) step (4) { affine.store %x, %S[%i] : memref<10xf32> }";
    bound_errors(body, &[], &["upper"]);
}

#[test]
fn every_lane_of_a_vector_must_be_in_bounds() {
    bound_errors("%0 = affine.vector_load %S[9] : memref<10xf32>, vector<4xf32>", &["upper"], &[]);
    bound_errors("%0 = affine.vector_load %S[6] : memref<10xf32>, vector<4xf32>", &[], &[]);
}

#[test]
fn a_view_has_bounds_of_its_own() {
    let view = "%B = memref.subview %A[2] [8] [1] : memref<100xf32> to memref<8xf32, strided<[1], offset: 2>>";
    for (subscript, errors) in [("8", &["upper"][..]), ("-1", &["lower"]), ("7", &[])] {
        let body = format!("{view}\naffine.store %x, %B[{subscript}] : memref<8xf32, strided<[1], offset: 2>>");
        bound_errors(&body, errors, errors);
    }
}

#[test]
fn each_iteration_allocates_a_buffer_of_its_own() {
    let body = "affine.for %i = 0 to 10 {
          %T = memref.alloca() : memref<f32>
          affine.store %x, %T[] : memref<f32>
        }";
    dependence(body, "0 to 0 at depth 1", "false", "[1, 9]");
}

#[test]
fn accesses_in_opaque_code_are_still_compared() {
    let body = "%C = memref.alloc() : memref<10xcomplex<f32>>
        affine.for %i = 0 to 10 {
          %0 = affine.load %C[%i] : memref<10xcomplex<f32>>
          affine.store %0, %C[%i + 2] : memref<10xcomplex<f32>>
        }";
    dependence(body, "1 to 0 at depth 1", "[2, 2]", "[2, 2]");
    bound_errors(body, &["upper"], &["upper"]);
}
