//! Bad input gets a message at its place, and never a panic.

use fusescope_analysis::samples;
use fusescope_analyzer::{Options, fuse};
use fusescope_lower::document::Document;
use fusescope_mlir::lexer::tokens;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::programs;

fn diagnostics(text: &str) -> Vec<String> {
    Document::read(text, false).diagnostics.iter().map(ToString::to_string).collect()
}

/// `body` is line 2 of a function.
#[track_caller]
fn check(body: &str, expected: &str) {
    let text = format!("func.func @f(%A: memref<4xf32>, %i: index, %x: f32) {{\n{body}\nreturn\n}}\n");
    assert_eq!(diagnostics(&text), [expected]);
}

#[test]
fn values_must_be_defined_once_and_used_at_their_type() {
    check("%0 = arith.addf %x, %y : f32", "2:21: error: `%y` is not defined here");
    check("%x = arith.constant 1.0 : f32", "2:1: error: `%x` is already defined");
    check("%0 = arith.addf %x, %x : f64", "2:26: error: `%x` has type `f32`, but is used as `f64`");
    check("%0, %1 = arith.negf %x : f32", "2:10: error: `arith.negf` has 1 results here, but 2 are named");
    check("%0 = affine.apply #missing(%i)", "2:19: error: `#missing` is not defined");
}

#[test]
fn numbers_must_fit() {
    check("%0 = arith.constant 256 : i8", "2:21: error: `256` is not a value of type `i8`");
    check("affine.for %j = 0 to 99999999999999999999 {}", "2:22: error: this integer does not fit in 64 bits");
}

#[test]
fn stray_characters_are_named() {
    let colour = "2:17: error: expected a value, found a terminal colour code; save the file without colours";
    check("%0 = arith.negf \u{1b}[1m%x : f32", colour);
    check("%0 = arith.negf\u{a0}%x : f32", "2:16: error: expected a value, found the character U+00A0");
    check("%0 = arith.constant \u{2212}1.0 : f32", "2:21: error: expected an attribute, found the character U+2212");
}

#[test]
fn only_an_unknown_dialect_lends_its_name_to_a_region() {
    let body = |holder: &str| format!("\"{holder}\"() ({{\nstray * %x\n}}) : () -> ()");
    let read = |holder| diagnostics(&format!("func.func @f(%x: f32) {{\n{}\nreturn\n}}", body(holder)));
    assert_eq!(read("stablehlo.if").last().unwrap(), "3:1: error: expected an operation, found `stray`");
    assert!(read("own.holder").iter().all(|it| !it.contains("error")));
}

#[test]
fn senseless_operations_are_opaque_with_a_warning() {
    for body in [
        "%0 = affine.load %A[%i floordiv 0] : memref<4xf32>",
        "%0 = affine.load %A[%i, %i] : memref<4xf32>",
        "%0 = memref.alloc() : memref<4611686018427387904x4xf32>",
        "func.call @f(%A, %i, %x) : (memref<4xf32>, index, f32) -> ()",
    ] {
        let found = diagnostics(&format!("func.func @f(%A: memref<4xf32>, %i: index, %x: f32) {{\n{body}\nreturn\n}}"));
        assert!(found.len() == 1 && found[0].starts_with("2:") && found[0].contains("is opaque"), "{body}: {found:?}");
    }
}

#[test]
fn a_file_that_is_cut_short_says_what_is_open() {
    let expected = "2:31: error: expected the `}` of `affine.for` on line 2, but the input ends here";
    assert_eq!(diagnostics("func.func @f() {\n  affine.for %index = 0 to 4 {\n")[0], expected);
}

#[test]
fn one_bad_function_does_not_hide_the_next() {
    let document =
        Document::read("func.func @a() {\n  %0 = arith.addf ,\n  return\n}\nfunc.func @b() {\n  return\n}", false);
    assert_eq!(document.diagnostics.iter().map(|error| error.line).collect::<Vec<_>>(), [2]);
    assert_eq!(document.functions.iter().map(|it| &*it.program.name).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn bytecode_names_the_command_that_makes_text() {
    let found = diagnostics(&String::from_utf8_lossy(b"ML\xefR\x0dMLIR22"));
    assert_eq!(found, ["1:1: error: this is MLIR bytecode; turn it into text with `mlir-opt FILE -o FILE.mlir`"]);
}

#[test]
fn an_error_in_a_very_long_line_is_shown_in_part() {
    let text = format!("#a = [{}é]", "1, ".repeat(100_000));
    let shown = Document::read(&text, false).diagnostics[0].render("long.mlir", &text, false);
    assert!(shown.starts_with("long.mlir:1:300007: error") && shown.contains('é') && shown.len() < 1000, "{shown}");
}

#[test]
fn a_sample_with_one_wrong_token_gives_located_errors_or_output_that_reads() {
    let extremes = ["0", "-1", "9223372036854775807", "-9223372036854775808", "4294967296", "?", "", "é"];
    let programs = programs();
    let sources = samples::ALL.iter().map(|sample| sample.source).chain(programs.iter().map(|(_, text)| &**text));
    let sources: Vec<&str> = sources.collect();
    for seed in fusescope_testing::seeds(150) {
        let mut random = SmallRng::seed_from_u64(seed);
        let source = *sources.choose(&mut random).unwrap();
        let all: Vec<_> = tokens(source).collect();
        let old = all.choose(&mut random).unwrap();
        let alike: Vec<_> = all.iter().filter(|token| token.kind == old.kind).map(|token| token.text).collect();
        let new = if random.random_bool(0.7) { &alike[..] } else { &extremes }.choose(&mut random).unwrap();
        let text = [&source[..old.start], new, &source[old.end()..]].concat();
        let fused = fuse(&text, &Options::default());
        let lines = 1..=text.lines().count() as u32;
        assert!(fused.diagnostics.iter().all(|it| lines.contains(&it.line)), "seed {seed}: {:?}", fused.diagnostics);
        match fused.text {
            Some(output) => assert!(!Document::read(&output, false).has_errors(), "seed {seed}:\n{output}"),
            None => assert!(fused.diagnostics.iter().any(|it| it.is_error()), "seed {seed}"),
        }
    }
}
