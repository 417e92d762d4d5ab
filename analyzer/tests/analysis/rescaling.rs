//! Rescaling as a repair that changes rounding.

use fusescope_analyzer::report::{Function, Strategy};
use fusescope_analyzer::{Options, Target, explain};

use crate::support::{function, report};

const SOFTMAX: &str = include_str!("../../../samples/softmax.mlir");
const ATTENTION: &str = include_str!("../../../samples/attention.mlir");

/// Two passes over each row, which keep their results in values.
const LOG_SUM_EXP: &str = "func.func @f(%x: memref<8x8xf32>, %z: memref<8x8xf32>, %y: memref<8xf32>, %c: f32) {
  affine.for %i = 0 to 8 {
    %m = affine.for %j = 0 to 8 iter_args(%most = %c) -> f32 {
      %a = affine.load %x[%i, %j] : memref<8x8xf32>
      %b = arith.mulf %a, %c : f32
      %next = arith.maximumf %b, %most : f32
      affine.yield %next : f32
    }
    %s = affine.for %k = 0 to 8 iter_args(%sum = %c) -> f32 {
      %a = affine.load %x[%i, %k] : memref<8x8xf32>
      %b = arith.mulf %a, %c : f32
      %d = arith.subf %b, %m : f32
      %e = math.exp %d : f32
      %next = arith.addf %sum, %e : f32
      affine.yield %next : f32
    }
    affine.store %s, %y[%i] : memref<8xf32>
  }
  return
}";

/// The source, the destination and the depth of each candidate that has one.
fn relaxed(function: &Function) -> Vec<[usize; 3]> {
    let offers = function.candidates.iter().filter_map(|it| Some((it, it.relaxed_repair.as_ref()?)));
    let offers = offers.inspect(|(_, repair)| assert_eq!(repair.strategies, [Strategy::Rescale]));
    offers.map(|(it, _)| [it.source, it.destination, it.depth]).collect()
}

#[test]
fn a_maximum_and_its_sum_of_exponentials_could_be_rescaled() {
    assert_eq!(relaxed(&function(SOFTMAX)), [[0, 2, 2]]);
    assert_eq!(relaxed(&function(LOG_SUM_EXP)), [[1, 2, 2]]);
    assert_eq!(relaxed(&function(ATTENTION)), [[3, 6, 2]]);
    let selected = "%is_more = arith.cmpf ogt, %most, %b : f32\n%next = arith.select %is_more, %most, %b";
    assert_eq!(relaxed(&function(&LOG_SUM_EXP.replace("%next = arith.maximumf %b, %most", selected))), [[1, 2, 2]]);
    let explained = explain("test.mlir", SOFTMAX, &Options::default(), 0, 2, None).unwrap();
    assert!(explained.summary.ends_with("Rescaling would fuse them at depth 2, but changes rounding."));
    let note = explained.sections[1].notes.iter().find(|it| it.topic == "relaxed repair").unwrap();
    assert!(note.text.starts_with("Rescale the sum of nest 2 whenever the maximum of nest 0 grows."));
    assert!(note.text.ends_with("--exact and `fuse` never use it."));
}

#[test]
fn what_only_looks_like_them_could_not() {
    let changes = [
        ("maximumf", "minimumf"),
        ("math.exp", "math.sin"),
        ("subf %b, %m", "subf %m, %b"),
        ("subf %b, %m", "subf %a, %m"),
        ("addf %sum", "mulf %sum"),
        ("%x[%i, %k]", "%x[%k, %i]"),
        ("%x[%i, %k]", "%z[%i, %k]"),
        ("%k = 0 to 8", "%k = 0 to 4"),
    ];
    for (old, new) in changes {
        assert_eq!(relaxed(&function(&LOG_SUM_EXP.replace(old, new))), [[0; 3]; 0], "{new}");
    }
}

#[test]
fn exact_kernels_are_priced_without_it_and_keep_their_verdicts() {
    let text = ATTENTION.replace("24", "65536").replace("40", "2560").replace("exp %scaled", "exp %shifted");
    let mut options = Options::default();
    options.target = Target::Gpu;
    let free = report(&text, &options).functions.remove(0);
    let kernel = free.plan.kernels.iter().flatten().find(|it| it.rescaled).unwrap();
    assert!(free.headline().ends_with(" loops in 1 kernel"), "{}", free.headline());
    let [first, last] = [kernel.nests[0], kernel.nests[kernel.nests.len() - 1]];
    let notes = explain("test.mlir", &text, &options, first, last, None).unwrap().plan;
    assert!(notes.iter().any(|it| it.topic == "kernel" && it.text.contains("changes rounding")), "{notes:?}");

    options.exact = true;
    let exact = report(&text, &options).functions.remove(0);
    assert!(exact.plan.kernels.iter().flatten().all(|it| !it.rescaled));
    assert!(exact.plan.seconds_after > free.plan.seconds_after);
    for depths in free.pairs() {
        let others = exact.candidates_of(depths[0].source, depths[0].destination);
        assert!(depths.iter().zip(others).all(|(a, b)| a.verdict == b.verdict));
    }
}
