//! The public files.

use fusescope_analyzer::mlir::parse;

use crate::raising::{Rewritten, rewritten};
use crate::support::{assert_same_programs, files, mlir_opt, read, shared};

#[test]
fn every_file_is_read_without_an_error() {
    let mut errors = Vec::new();
    for (name, text) in files(&shared()) {
        errors.extend(parse(&text).1.iter().take(3).map(|error| error.render(&name, &text, false)));
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

/// Every file but most of PolyBench, whose kernels are all spelled alike.
fn varied_files() -> Vec<(String, String)> {
    let mut all = files(&shared().join("corpus"));
    all.retain(|(name, _)| !name.contains("polybench") || name.contains("adi"));
    all
}

#[test]
fn generic_and_located_forms_give_the_same_programs() {
    for (name, text) in varied_files() {
        let expected = read(&name, &text);
        for flags in [&["--mlir-print-op-generic"][..], &["--mlir-print-debuginfo", "--mlir-print-local-scope"]] {
            // Some files hold errors on purpose, or dialects that only their own tools know.
            let Some(Ok(other)) = mlir_opt(&text, flags) else { break };
            assert_same_programs(&format!("{name} with {flags:?}"), &expected, &read(&name, &other));
        }
    }
}

#[test]
fn mlir_accepts_every_file_when_its_nests_are_written_anew() {
    let count = |outcome: &Result<String, String>| outcome.as_ref().err().map_or(0, |it| it.matches("error:").count());
    for (name, text) in varied_files() {
        let document = read(&name, &text);
        let Some(before) = mlir_opt(&rewritten(&document, Rewritten::Nothing).text, &[]) else { return };
        assert!(before.is_ok() || !name.contains("old-syntax"), "{name}: {before:?}");
        for which in [Rewritten::All, Rewritten::Odd] {
            let Some(after) = mlir_opt(&rewritten(&document, which).text, &[]) else { return };
            assert_eq!(count(&after), count(&before), "{name}, {which:?}: {after:.2000?}");
        }
    }
}
