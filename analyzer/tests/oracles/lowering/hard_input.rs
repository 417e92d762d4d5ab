//! Operations that make no sense, and programs that are built to be large.

use fusescope_ir::walk;
use fusescope_lower::document::Document;
use fusescope_remarks::{Kind, remarks};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::{SEPARATOR, fixtures, opaque_nodes, rewritten};
use crate::support::for_each_program;

#[test]
fn nonsense_is_reported_at_its_line() {
    let cases = [
        ("%v = affine.load %m[%n floordiv 0, 0] : memref<4x4xf32>", "divides by 0"),
        ("%v = affine.load %m[%n mod -2, 0] : memref<4x4xf32>", "divides by -2"),
        ("%v = affine.apply affine_map<(i) -> ((i * 4294967296 + 1) * 4294967296)>(%n)", "overflows"),
        ("affine.for %i = -9223372036854775807 to 9223372036854775807 {}", "overflow"),
        ("%a = memref.alloc() : memref<4294967296x4294967296xf32>", "overflows"),
        ("%v = \"memref.load\"(%m, %n) : (memref<4x4xf32>, index) -> f32", "1 subscripts for a value of rank 2"),
        ("%v = arith.addi %n, %nothing : index", "%nothing"),
        ("%v = arith.addi %v, %n : index", "%v"),
        ("func.call @f(%m, %t, %n) : (memref<4x4xf32>, tensor<3xf32>, index) -> ()", "recursive"),
        ("linalg.matvec ins(%m, %m : memref<4x4xf32>, memref<4x4xf32>) outs(%m : memref<4x4xf32>)", "rank"),
        ("linalg.transpose ins(%m : memref<4x4xf32>) outs(%m : memref<4x4xf32>) permutation = [1, 1]", "`permutation`"),
        (
            "%r = tensor.expand_shape %t [[0, 1]] output_shape [2, 2] : tensor<3xf32> into tensor<2x2xf32>",
            "number of elements",
        ),
        ("%r = tensor.concat dim(1) %t, %t : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>", "`dim`"),
        ("%r = linalg.index 0 : index", "`dim`"),
    ];
    for (line, words) in cases {
        let text = format!("func.func @f(%m: memref<4x4xf32>, %t: tensor<3xf32>, %n: index) {{\n{line}\nreturn\n}}");
        let document = Document::read(&text, false);
        let is_reported = document.diagnostics.iter().any(|it| it.line == 2 && it.message.contains(words));
        assert!(is_reported, "{line}: {:?}", document.diagnostics);
        assert!(document.has_errors() || opaque_nodes(&document.functions[0].program).len() == 1, "{line}");
    }
}

#[test]
fn calls_that_double_at_each_level_are_summarised_only_so_far() {
    let mut text = "func.func @f0(%m: memref<f32>) {\n%v = affine.load %m[] : memref<f32>\nreturn\n}\n".to_owned();
    for level in 1..60 {
        let call = format!("func.call @f{}(%m) : (memref<f32>) -> ()\n", level - 1);
        text = format!("func.func @f{level}(%m: memref<f32>) {{\n{call}{call}return\n}}\n{text}");
    }
    let document = Document::read(&text, false);
    let (program, mut nodes) = (&document.functions[0].program, 0);
    walk(&program.body, &mut |_| nodes += 1);
    assert!(nodes < 100_000, "{nodes}");
    assert!(opaque_nodes(program).iter().any(|node| node.reason.contains("too large")));
}

/// Generic form lets through any operands, types and attributes.
#[test]
fn fixtures_with_changed_numbers_and_operands_give_well_formed_programs() {
    let text = fixtures();
    let mut chunks = rewritten(&text, &["--mlir-print-op-generic"]).unwrap_or_default();
    chunks.extend(text.split(SEPARATOR).map(str::to_owned));
    check_changes_to(&chunks);
}

pub fn check_changes_to(chunks: &[String]) {
    for_each_program(
        2000,
        |seed| changed(chunks, seed),
        |text| {
            let document = Document::read(text, false);
            [Kind::Maps, Kind::Contractions].into_iter().for_each(|kind| _ = remarks(kind, &document, 0));
            document.functions.iter().try_for_each(|function| super::well_formed::check(&function.program))
        },
    );
}

/// A chunk in which a number, a value or a type's shape is replaced, in one place or wherever it stands.
fn changed(chunks: &[String], seed: u64) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut text = chunks.choose(&mut random).unwrap().clone();
    for _ in 0..random.random_range(1..3) {
        let words: Vec<&str> = text.split_inclusive([' ', ',', '(', ')', '[', ']', '<', '>', '\n']).collect();
        let kind = |word: &str| match &word[..word.len() - 1] {
            word if word.starts_with('%') => 0,
            word if word.parse::<i64>().is_ok() => 1,
            word if word.ends_with("32") => 2,
            word if word.len() == 2 && word.starts_with('d') => 3,
            word if word.contains('.') => 4,
            _ => 5,
        };
        let wanted = random.random_range(0..5);
        let places: Vec<usize> = (0..words.len()).filter(|at| kind(words[*at]) == wanted).collect();
        let (Some(&place), Some(&other)) = (places.choose(&mut random), places.choose(&mut random)) else { continue };
        let bare = |at: usize| &words[at][..words[at].len() - 1];
        let odd: &[&str] = match wanted {
            1 => &["0", "1", "-1", "7", "9223372036854775807", "-9223372036854775807", "4294967296"],
            2 => &["f32", "i1", "?xf32", "*xf32", "0xf32", "0x9xf32", "1x1x1xf32", "9223372036854775807x2xf32"],
            _ => &[],
        };
        let new = odd.choose(&mut random).filter(|_| random.random()).copied().unwrap_or(bare(other));
        let everywhere = wanted == 2 || wanted == 1 && random.random();
        let word = |at: usize| match at == place || everywhere && bare(at) == bare(place) {
            true => format!("{new}{}", &words[at][bare(at).len()..]),
            false => words[at].to_owned(),
        };
        text = (0..words.len()).map(word).collect();
    }
    text
}
