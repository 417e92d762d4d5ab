//! The public files.

use fusescope_mlir::parse;

use crate::rewriting::{Rewritten, rewritten};
use crate::support::{assert_same_accesses, mlir_opt, read, run_mlir_opt, shared_files};

#[test]
fn every_file_is_read_without_an_error() {
    let mut errors = Vec::new();
    for (name, text) in ["corpus", "traps", "workloads"].into_iter().flat_map(shared_files) {
        errors.extend(parse(&text).1.iter().take(3).map(|error| error.render(&name, &text, false)));
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

/// The files that `mlir-opt-22` can read as one, with a chunk or more for each. PolyBench's are all spelled alike.
fn joined(is_wanted: impl Fn(&str) -> bool) -> String {
    let all = shared_files("corpus").into_iter();
    let wanted = all.filter(|(name, _)| is_wanted(name) && (!name.contains("polybench") || name.contains("adi")));
    wanted.map(|(_, text)| text).collect::<Vec<_>>().join("\n// -----\n")
}

#[test]
fn generic_and_located_forms_give_the_same_loops_and_accesses() {
    let text = joined(|_| true);
    let mut expected = read("the corpus", &text);
    for flags in [&["--mlir-print-op-generic"][..], &["--mlir-print-debuginfo", "--mlir-print-local-scope"]] {
        let Some(printed) = run_mlir_opt(&text, flags) else { return };
        let other = read(flags[0], &String::from_utf8_lossy(&printed.stdout));
        // Some chunks hold errors on purpose, old spellings, or dialects that only their own tools know.
        let before = expected.functions.len();
        expected.functions.retain(|function| !other.tree.chunks[function.chunk].operations.is_empty());
        assert!(expected.functions.len() * 10 >= before * 9);
        assert_same_accesses(flags[0], &expected, &other);
    }
}

#[test]
fn mlir_accepts_the_corpus_when_its_nests_are_written_anew() {
    let errors = |text: &str| {
        let messages = mlir_opt(text, &[])?.err().unwrap_or_default();
        // After any error, it also lists the `expected-…` comments that were not met.
        let is_real = |line: &&str| line.contains(": error: ") && !line.ends_with("was not produced");
        let without_place = |line: &str| line.split_once(": error: ").unwrap().1.to_owned();
        Some(messages.lines().filter(is_real).map(without_place).collect::<Vec<_>>())
    };
    let Some(before) = errors(&joined(|name| !name.contains("old-syntax"))) else { return };
    let document = read("the corpus", &joined(|_| true));
    for which in [Rewritten::All, Rewritten::Odd] {
        let mut new = errors(&rewritten(&document, which).text).unwrap();
        new.retain(|error| !before.contains(error));
        assert!(new.is_empty(), "{which:?}: {new:#?}");
    }
}
