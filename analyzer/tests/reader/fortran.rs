//! Flang's loops.

use fusescope_analyzer::report::Verdict;
use fusescope_analyzer::{Options, analyze, fuse};

use crate::raising::assert_same_results;
use crate::support::case;

#[test]
fn an_array_assignment_is_two_nests_that_may_fuse() {
    let text = case("wrappers/flang_loops");
    let function = &analyze("case", &text, &Options::default()).functions[0];
    assert_eq!((function.nests.len(), function.opaque.len(), function.candidates[0].verdict), (2, 0, Verdict::Legal));
    let fused = fuse(&text, &Options::default());
    assert!(fused.text == Some(text) && fused.diagnostics[0].message.contains("read, but not printed"));
}

#[test]
fn a_do_variable_is_the_counter_of_its_loop() {
    let report = analyze("case", &case("wrappers/flang_do_loops"), &Options::default());
    assert!(report.functions.iter().all(|it| it.opaque.is_empty()), "{:?}", report.diagnostics);
    let smooth = &report.functions[0];
    assert_eq!(Vec::from_iter(smooth.dependences.iter().map(|it| &it.buffer[..])), ["%t"]);
    assert_eq!(smooth.candidates[0].verdict, Verdict::Repairable);
}

#[test]
fn they_compute_what_the_fortran_says() {
    let by_hand = "
func.func @_QPsmooth(%x: memref<10xf32>, %y: memref<8xf32>, %s: memref<f32>) {
  affine.for %i = 1 to 9 {
    %left = affine.load %x[%i - 1] : memref<10xf32>
    %here = affine.load %x[%i] : memref<10xf32>
    %right = affine.load %x[%i + 1] : memref<10xf32>
    %0 = arith.mulf %left, %left : f32
    %1 = arith.mulf %right, %right : f32
    %sum = arith.addf %0, %1 : f32
    affine.store %sum, %y[%i - 1] : memref<8xf32>
    %is_more = arith.cmpf ogt, %sum, %here : f32
    scf.if %is_more {
      %old = affine.load %s[] : memref<f32>
      %new = arith.addf %old, %sum : f32
      affine.store %new, %s[] : memref<f32>
    }
  }
  return
}
func.func @_QPbackwards(%arg0: memref<?x?xf32>, %b: memref<3x4xf32>) {
  affine.for %j = 0 to 3 {
    %counted = affine.apply affine_map<(j) -> (j + 1)>(%j)
    %integer = arith.index_cast %counted : index to i32
    %real = arith.sitofp %integer : i32 to f32
    affine.for %i = 0 to 4 {
      %0 = affine.load %arg0[%j, %i] : memref<?x?xf32>
      %1 = arith.addf %0, %real : f32
      affine.store %1, %b[%j, %i] : memref<3x4xf32>
    }
  }
  affine.for %i = 0 to 3 {
    %0 = affine.load %b[1, %i] : memref<3x4xf32>
    affine.store %0, %arg0[0, %i + 1] : memref<?x?xf32>
  }
  return
}";
    assert_eq!(
        assert_same_results("Fortran", by_hand, &case("wrappers/flang_do_loops"), &[("arg0.0", 4), ("arg0.1", 5)]),
        2
    );
}

#[test]
fn a_do_variable_that_is_read_after_its_loop_stays_in_memory() {
    let text = case("wrappers/flang_do_loops");
    let declared = text.lines().find(|line| line.contains("fir.declare") && line.contains("smoothEi")).unwrap();
    let variable = declared.split_whitespace().next().unwrap();
    let text = text.replacen("  return", &format!("  %last = fir.load {variable} : !fir.ref<i32>\n  return"), 1);
    let smooth = &analyze("case", &text, &Options::default()).functions[0];
    assert!(
        smooth.opaque.is_empty() && smooth.dependences.iter().any(|it| it.buffer == "%i"),
        "{:?}",
        smooth.dependences
    );
}

#[test]
fn what_may_be_reached_by_other_ways_is_opaque() {
    let text = case("wrappers/flang_do_loops")
        .replace("{uniq_name = \"_QFsmoothEy", "{fortran_attrs = #fir.var_attrs<target>, uniq_name = \"_QFsmoothEy");
    let smooth = &analyze("case", &text, &Options::default()).functions[0];
    assert!(matches!(&smooth.opaque[..], [it] if it.reason.contains("`target`")), "{:?}", smooth.opaque);
}
