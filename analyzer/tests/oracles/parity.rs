//! Remarks against those of `mlir-opt-22`.

use fusescope_generate::program;
use fusescope_remarks::Kind;

use crate::support::{files, mlir_ranges, mlir_remarks, our_ranges, our_remarks, seeds, shared};

/// Keeps the lines that split a file into chunks.
fn without_comments(text: &str) -> String {
    let code =
        |line| if str::starts_with(line, "// -----") { line } else { line.split("//").next().unwrap_or_default() };
    text.lines().flat_map(|line| [code(line), "\n"]).collect()
}

fn llvm_test(name: &str) -> Option<String> {
    Some(without_comments(&std::fs::read_to_string(shared(&format!("corpus/llvm/{name}.mlir"))?).unwrap()))
}

/// Ours, then MLIR's.
fn both(kind: Kind, name: &str) -> Option<(Vec<String>, Vec<String>)> {
    let text = llvm_test(name)?;
    Some((our_remarks(kind, &text), mlir_remarks(kind, &text)?))
}

#[test]
fn slices_of_llvms_test() {
    let Some((ours, theirs)) = both(Kind::Slices, "affine/loop-fusion-slice-computation") else { return };
    assert_eq!(ours, theirs);
    assert_eq!(ours.len(), 20);
}

#[test]
fn blockers_of_llvms_test() {
    let Some((ours, theirs)) = both(Kind::Blockers, "affine/loop-fusion-dependence-check") else { return };
    assert_eq!(ours, theirs);
    assert_eq!(ours.len(), 20);
}

#[test]
fn dependences_of_llvms_test_with_three_tighter() {
    let Some((ours, theirs)) = both(Kind::Dependences, "affine/memref-dependence-check") else { return };
    assert_eq!((ours.len(), theirs.len()), (373, 373));
    let differing = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs).map(|(ours, theirs)| {
        let [ours, theirs] = [ours, theirs].map(|remark| remark.split_once(" = ").unwrap());
        assert_eq!(ours.0, theirs.0);
        (ours.1, theirs.1)
    });
    let tighter = [
        ("[2, 8]", "[2, 9]"),
        ("[1, 3][-6, 6][-3, 3]", "[1, 3][-7, 7][-3, 3]"),
        ("[0, 0][2, 6][-3, 3]", "[0, 0][2, 7][-3, 3]"),
    ];
    assert_eq!(differing.collect::<Vec<_>>(), tighter);
}

#[test]
fn bound_errors_of_llvms_test() {
    let Some((ours, theirs)) = both(Kind::Bounds, "affine/memref-bound-check") else { return };
    assert_eq!(ours, theirs);
    assert_eq!(ours.iter().filter(|error| error.contains("bound access")).count(), 19);
}

#[test]
fn ranges_of_llvms_test() {
    let Some(text) = llvm_test("gpu/int-range-interface") else { return };
    let Some(theirs) = mlir_ranges(&text) else { return };
    assert_eq!(our_ranges(&text), theirs);
    assert_eq!(theirs.len(), 76);
}

/// Fails unless both sides print the same, apart from remarks at the `excused` places. Returns how many that is.
fn agreements(kind: Kind, files: impl IntoIterator<Item = (String, String)>, excused: &[&str]) -> Option<usize> {
    let mut count = 0;
    for (name, text) in files {
        let [ours, theirs] = [our_remarks(kind, &text), mlir_remarks(kind, &text)?].map(|remarks| {
            let placed = remarks.into_iter().map(|remark| format!("{name}:{remark}"));
            placed.filter(|remark| !excused.iter().any(|place| remark.starts_with(place))).collect::<Vec<_>>()
        });
        assert_eq!(ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs), None);
        assert_eq!(ours.len(), theirs.len(), "{name}");
        count += ours.len();
    }
    Some(count)
}

/// MLIR's pass does not enter a nested module.
const IN_NESTED_MODULE: [&str; 3] = ["loop-fusion-4:696:", "loop-fusion-4:707:", "loop-fusion-4:730:"];

/// LLVM's other fusion tests, PolyBench and the traps.
fn other_files() -> Vec<(String, String)> {
    let folder = |name: &str| shared(name).map(|folder| files(&folder)).unwrap_or_default();
    let joined = |name: &str| {
        let texts: Vec<String> = folder(name).into_iter().map(|(_, text)| text).collect();
        (name.to_owned(), texts.join("\n// -----\n"))
    };
    let fusion_tests = folder("corpus/llvm/affine").into_iter().filter(|(name, _)| name.starts_with("loop-fusion"));
    let all = fusion_tests.chain(["corpus/polybench/const", "corpus/polybench/symbolic", "traps"].map(joined));
    all.map(|(name, text)| (name, without_comments(&text))).collect()
}

#[test]
fn blockers_of_other_programs() {
    let texts: Vec<String> = seeds(100).map(program).collect();
    let files = other_files().into_iter().chain([("generated".to_owned(), texts.join("// -----\n"))]);
    assert_ne!(agreements(Kind::Blockers, files, &IN_NESTED_MODULE), Some(0));
}

#[test]
fn slices_of_other_programs() {
    // MLIR's box misses iterations at the first, has other spellings at the second, and mixes up loops at the third.
    let excused = ["loop-fusion:694:", "loop-fusion:709:", "corpus/polybench/const:630:"];
    let files = other_files();
    if !files.is_empty()
        && let Some(count) = agreements(Kind::Slices, files, &[excused, IN_NESTED_MODULE].concat())
    {
        assert_eq!(count, 819);
    }
}
