//! Each construct gives the dependences that it has, and no others.

use fusescope_analyzer::Options;
use fusescope_analyzer::report::{LoopKind, Verdict};

use crate::support::{dependences, function, program, report};

/// One nest runs `first` over `%i` in `range`, and then another reads `%A[read]` over the same range.
#[track_caller]
fn check(range: &str, first: &str, read: &str, expected: &[&str]) {
    let text = program(&format!(
        "
  affine.for %i = {range} {{ {first} }}
  affine.for %i = {range} {{
    %v = affine.load %A[{read}] : M
    affine.store %v, %B[%i] : M
  }}"
    ));
    assert_eq!(dependences(&function(&text)), expected, "{text}");
}

fn store(subscript: &str) -> String {
    format!("affine.store %x, %A[{subscript}] : M")
}

#[test]
fn divisions_and_remainders() {
    check("0 to 10", &store("%i mod 4"), "%i", &["0 flow 1 %A (-8..0)"]);
    check("0 to 10", &store("%i mod 4"), "%i + 4", &[]);
    check("0 to 10", &store("%i floordiv 2"), "%i", &["0 flow 1 %A (-5..0)"]);
    check("0 to 10", &store("%i ceildiv 3"), "%i + 3", &["0 flow 1 %A (-9..-7)"]);
    check("0 to 10", &store("%i * 2"), "%i * 4 + 1", &[]);
}

#[test]
fn steps_and_bounds() {
    check("0 to 20 step 2", &store("%i + 1"), "%i", &[]);
    check("%n to 20 step 2", &store("%i + 1"), "%i", &[]);
    check("0 to 20 step 2", &store("%i + 2"), "%i", &["0 flow 1 %A (2)"]);
    let clipped = "max affine_map<()[s0] -> (4, s0)>()[%n] to min affine_map<()[s0] -> (9, s0 + 2)>()[%n]";
    check(clipped, &store("%i"), "%i + 1", &["0 flow 1 %A (-1)"]);
    check(clipped, &store("%i"), "%i + 2", &[]);
}

#[test]
fn symbols() {
    check("0 to %n", &store("%i"), "%i + symbol(%n)", &[]);
    check("0 to %n", &store("%i"), "symbol(%n) - 1", &["0 flow 1 %A (-inf..0)"]);
}

#[test]
fn an_else_branch_takes_the_negated_condition() {
    let guarded = format!("affine.if affine_set<(d0) : (d0 >= 5)>(%i) {{}} else {{ {} }}", store("%i"));
    check("0 to 10", &guarded, "2", &["0 flow 1 %A (-2..7)"]);
    check("0 to 10", &guarded, "7", &[]);
}

#[test]
fn a_vector_touches_all_its_lanes() {
    let wide = "%w = arith.constant dense<1.0> : vector<4xf32>  affine.vector_store %w, %A[%i * 8] : M, vector<4xf32>";
    check("0 to 4", wide, "%i * 8 + 3", &["0 flow 1 %A (0)"]);
    check("0 to 4", wide, "%i * 8 + 4", &[]);
}

#[test]
fn plain_stores_with_affine_indices() {
    let plain = "%two = arith.constant 2 : index  %k = arith.muli %i, %two : index  memref.store %x, %A[%k] : M";
    check("0 to 10", plain, "%i * 2 + 2", &["0 flow 1 %A (-1)"]);
    check("0 to 10", plain, "%i * 2 + 1", &[]);
}

#[test]
fn views_resolve_to_their_buffer() {
    let view = "memref<8xf32, strided<[2], offset: 16>>";
    let through = format!("%V = memref.subview %A[16] [8] [2] : M to {view}  affine.store %x, %V[%i] : {view}");
    check("0 to 8", &through, "%i * 2 + 16", &["0 flow 1 %A (0)"]);
    check("0 to 8", &through, "%i * 2 + 17", &[]);
}

#[test]
fn an_index_from_data_may_be_anything() {
    let scatter = "%k = affine.load %I[%i] : memref<64xindex>  memref.store %x, %A[%k] : M";
    check("0 to 8", scatter, "%i", &["0 flow 1 %A (-7..7)?"]);
}

#[test]
fn an_index_from_data_leaves_the_other_dimensions_exact() {
    let function = function(
        "func.func @f(%A: memref<8x8xf32>, %I: memref<8xindex>, %x: f32) {
  affine.for %i = 0 to 8 {
    %k = affine.load %I[%i] : memref<8xindex>
    memref.store %x, %A[%i, %k] : memref<8x8xf32>
  }
  affine.for %i = 0 to 8 { affine.store %x, %A[%i, 3] : memref<8x8xf32> }
  return
}",
    );
    assert_eq!(dependences(&function), ["0 output 1 %A (0)?"]);
    assert_eq!(function.candidates[0].verdict, Verdict::Legal);
}

#[test]
fn parallel_loops_and_copies_are_nests() {
    let text = program(
        "
  affine.parallel (%i) = (0) to (32) step (2) { affine.store %x, %A[%i] : M }
  memref.copy %A, %B : M to memref<64xf32>
  affine.for %i = 0 to 32 step 2 { affine.store %x, %A[%i + 1] : M }",
    );
    assert_eq!(dependences(&function(&text)), ["0 flow 1 %A (0)", "1 anti 2 %A (-1)"]);
}

#[test]
fn a_call_touches_what_its_body_does() {
    let verdict = |cell: u32| {
        let caller = program(
            "
  affine.for %i = 0 to 8 { affine.store %x, %A[%i] : M }
  func.call @poke(%A, %x) : (memref<64xf32>, f32) -> ()
  affine.for %i = 0 to 8 { %v = affine.load %A[%i] : M  affine.store %v, %B[%i] : M }",
        );
        let callee = format!(
            "func.func private @poke(%P: memref<64xf32>, %x: f32) {{ affine.store %x, %P[{cell}] : memref<64xf32>  return }}"
        );
        function(&(caller + &callee)).candidates[0].verdict
    };
    assert_eq!([verdict(7), verdict(8)], [Verdict::Illegal, Verdict::Legal]);
}

#[test]
fn dependences_cross_the_loops_around_inner_nests() {
    let text = program(
        "
  affine.for %t = 0 to 4 {
    affine.for %i = 1 to 63 { %v = affine.load %A[%i + 1] : M  affine.store %v, %B[%i] : M }
    affine.for %i = 1 to 63 { %v = affine.load %B[%i] : M  affine.store %v, %A[%i] : M }
  }",
    );
    let listed = dependences(&function(&text));
    for expected in ["1 flow 2 %B (0, 0)", "1 anti 2 %A (0, 1)", "2 flow 1 %A (1..3, -1) across %t"] {
        assert!(listed.contains(&expected.to_owned()), "{expected} is not among {listed:#?}");
    }
}

#[test]
fn loops_are_parallel_reductions_or_sequential() {
    let text = program(
        "
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %v = affine.load %A[%i] : M  %t = arith.addf %s, %v : f32  affine.yield %t : f32
  }
  affine.for %i = 1 to 8 { %v = affine.load %A[%i - 1] : M  affine.store %v, %A[%i] : M }
  affine.for %i = 0 to 8 { affine.for %j = 0 to 8 {
    %v = affine.load %B[%j] : M  %t = arith.addf %v, %sum : f32  affine.store %t, %B[%j] : M
  } }",
    );
    let kinds: Vec<_> = function(&text).nests.iter().flat_map(|nest| &nest.loops).map(|it| it.kind).collect();
    assert_eq!(kinds, [LoopKind::Reduction, LoopKind::Sequential, LoopKind::Reduction, LoopKind::Parallel]);
}

#[test]
fn a_compare_and_select_is_a_reduction_if_its_order_cannot_matter() {
    let kind = |ty: &str, compare: &str, select: &str, more: &str| {
        let text = format!(
            "func.func @f(%A: memref<64x{ty}>, %R: memref<{ty}>, %Where: memref<64xi1>) {{
               affine.for %i = 0 to 64 {{
                 %old = affine.load %R[] : memref<{ty}>
                 %new = affine.load %A[%i] : memref<64x{ty}>
                 %test = arith.{compare} : {ty}
                 %best = arith.select %test, {select} : {ty}
                 affine.store %best, %R[] : memref<{ty}>
                 {more}
               }}
               return
             }}"
        );
        function(&text).nests[0].loops[0].kind
    };
    let reductions = [
        ("i32", "cmpi sgt, %old, %new", "%old, %new"),
        ("i32", "cmpi ule, %old, %new", "%new, %old"),
        ("f32", "cmpf ogt, %new, %old", "%new, %old"),
        ("f32", "cmpf ult, %old, %new", "%old, %new"),
    ];
    for (ty, compare, select) in reductions {
        assert_eq!(kind(ty, compare, select, ""), LoopKind::Reduction, "{compare}");
        let tells_where = "affine.store %test, %Where[%i] : memref<64xi1>";
        assert_eq!(kind(ty, compare, select, tells_where), LoopKind::Sequential, "{compare}");
    }
    // In the first two, a NaN takes the accumulator's place, and the next value takes the NaN's.
    let others = [
        ("f32", "cmpf ogt, %old, %new", "%old, %new"),
        ("f32", "cmpf ugt, %new, %old", "%new, %old"),
        ("i32", "cmpi eq, %old, %new", "%old, %new"),
    ];
    for (ty, compare, select) in others {
        assert_eq!(kind(ty, compare, select, ""), LoopKind::Sequential, "{compare}");
    }
}

#[test]
fn arguments_overlap_only_on_request() {
    let text = program(
        "
  affine.for %i = 0 to 8 { affine.store %x, %A[%i] : M }
  affine.for %i = 0 to 8 { affine.store %x, %B[%i] : M }",
    );
    let apart = function(&text);
    assert!(apart.dependences.is_empty() && apart.assumptions[0].contains("do not overlap"));
    let mut options = Options::default();
    options.may_alias = true;
    let overlapping = report(&text, &options).functions.swap_remove(0);
    assert!(overlapping.assumptions.is_empty());
    assert_eq!(overlapping.candidates[0].verdict, Verdict::Unknown);
    assert_eq!(overlapping.candidates[0].reason.as_deref(), Some("%A and %B may overlap in memory"));
}

#[test]
fn a_slice_says_whether_its_bounds_are_reached() {
    let slice = |reads: [&str; 2]| {
        let [first, second] = reads;
        let text = program(&format!(
            "
  affine.for %i = 0 to 8 {{ affine.store %x, %A[%i] : M }}
  affine.for %i = 0 to 16 {{ %a = affine.load %A[{first}] : M  %b = affine.load %A[{second}] : M
    %c = arith.addf %a, %b : f32  affine.store %c, %B[%i] : M }}"
        ));
        let candidate = function(&text).candidates.swap_remove(0);
        (candidate.bounds[0].join(" .. "), candidate.tight)
    };
    assert_eq!(slice(["%i mod 4", "%i mod 4 + 2"]), ("d0 mod 4 .. d0 mod 4 + 3".to_owned(), true));
    // From 8 on, the first read misses the source, and the slice jumps back to one iteration.
    assert!(!slice(["%i", "3"]).1);
}
