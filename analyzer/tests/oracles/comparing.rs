//! What `compare` says of two programs.

use fusescope_analysis::compare::{self, Side};
use fusescope_interp::Params;

use crate::support::read;

const SCALE: &str = "func.func @f(%A: memref<4x6xf32>, %B: memref<4x6xf32>) -> f32 {
  %x = arith.constant 2.0 : f32
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 6 {
      affine.store %x, %B[%i, %j] : memref<4x6xf32>
    }
  }
  %y = arith.constant 3.0 : f32
  return %y : f32
}";

fn verdict(first: &str, second: &str) -> String {
    let mut comparisons = compare::documents(&read(first), &read(second), |_, _| true, &Params::new(), 0);
    match comparisons.remove(0).outcome {
        Ok(comparison) => comparison.difference.map_or("same".to_owned(), |difference| difference.to_string()),
        Err(stopped) => format!("{}: {stopped}", if stopped.side == Side::First { "first" } else { "second" }),
    }
}

#[test]
fn another_order_of_independent_iterations_is_the_same() {
    assert_eq!(verdict(SCALE, &SCALE.replace("[%i, %j]", "[3 - %i, 5 - %j]")), "same");
}

#[test]
fn the_first_element_that_differs_is_named() {
    let said = verdict(SCALE, &SCALE.replace("0 to 6", "0 to 5"));
    assert!(said.starts_with("%B[0, 5] is 2.0 in the first program and "), "{said}");
    assert!(said.ends_with("(4 of 24 elements differ)"), "{said}");
}

#[test]
fn results_are_compared() {
    let said = verdict(SCALE, &SCALE.replace("3.0", "3.0000002"));
    assert_eq!(said, "result0 is 3.0 in the first program and 3.0000002 in the second");
}

#[test]
fn nan_matches_nan_and_zeros_keep_their_sign() {
    assert_eq!(verdict(&SCALE.replace("2.0", "0x7FC00000"), &SCALE.replace("2.0", "0xFFC00001")), "same");
    assert!(verdict(&SCALE.replace("2.0", "0.0"), &SCALE.replace("2.0", "-0.0")).starts_with("%B[0, 0] is 0.0 in"));
}

#[test]
fn signatures_and_names_must_match() {
    assert!(verdict(SCALE, &SCALE.replace("4x6", "4x7")).starts_with("the signature is (memref<4x6xf32>, "));
    assert_eq!(verdict(SCALE, &SCALE.replace("@f", "@g")), "the second program has no function of this name");
}

#[test]
fn the_program_that_cannot_run_is_named() {
    let broken = SCALE.replace("0 to 6", "0 to 7");
    let cause = "write to %B[0, 6] is outside its shape [4, 6], when %i = 0, %j = 6";
    assert_eq!(verdict(SCALE, &broken), format!("second: {cause}"));
    assert_eq!(verdict(&broken, SCALE), format!("first: {cause}"));
}
