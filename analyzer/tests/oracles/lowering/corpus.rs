//! The shared files.

use std::path::Path;

use fusescope_lower::document::Document;
use fusescope_remarks::{Kind, remarks};

use super::{opaque_nodes, rewritten, well_formed};
use crate::support::{files, read, shared};

/// The maps of each operation of this name in MLIR's output, in our wording.
pub fn printed_maps(printed: &str, name: &str) -> Vec<String> {
    let wording = |line: &str| {
        let (maps, kinds) =
            line.split_once(&format!("{name} {{indexing_maps = "))?.1.split_once(", iterator_types = ")?;
        let maps = maps.replace("affine_map<", "").replace(")>", ")");
        Some(format!("indexing_maps = {maps} iterator_types = {}]", kinds.split(']').next()?.replace('"', "")))
    };
    printed.lines().filter_map(wording).collect()
}

/// How many remarks there are, all of which must be what MLIR prints after the pass.
fn agreeing(file: &str, kind: Kind, pass: &str, name: &str) -> Option<usize> {
    let text = std::fs::read_to_string(shared(&format!("corpus/llvm/{file}.mlir"))?).unwrap();
    let theirs = printed_maps(&rewritten(&text, &["--verify-diagnostics", pass])?.concat(), name);
    let ours = remarks(kind, &Document::read(&text, false), 0);
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(&ours.text, theirs, "{file}:{}", ours.line);
    }
    assert_eq!(ours.len(), theirs.len(), "{file}");
    Some(ours.len())
}

#[test]
fn maps_are_those_of_the_generalized_operations() {
    let count =
        |file| agreeing(&format!("linalg/{file}"), Kind::Maps, "--linalg-generalize-named-ops", "linalg.generic");
    let total: Option<usize> =
        ["generalize-named-ops", "generalize-named-polymorphic-ops", "named-ops"].map(count).into_iter().sum();
    assert!(total.is_none_or(|total| total == 294), "{total:?}");
}

#[test]
fn contractions_are_those_of_the_vector_patterns() {
    let pass = "--test-vector-reduction-to-contract-patterns";
    let total = agreeing("vector/vector-reduce-to-contract", Kind::Contractions, pass, "vector.contract");
    assert!(total.is_none_or(|total| total == 10), "{total:?}");
}

#[test]
fn only_calls_without_a_body_are_opaque_in_linalg_models_and_kernels() {
    let folders = ["corpus/models/linalg", "corpus/polybench/const", "corpus/polybench/symbolic", "traps"];
    let mut faults = Vec::new();
    for (name, text) in folders.into_iter().filter_map(shared).flat_map(|folder| files(&folder)) {
        for function in read(&text).functions {
            let others = opaque_nodes(&function.program)
                .into_iter()
                .filter(|node| !node.reason.starts_with("the callee has no body"));
            faults.extend(others.map(|node| format!("{name}:{}: {}: {}", node.at.line, node.name, node.reason)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_file_gives_well_formed_programs() {
    let Some(corpus) = shared("corpus") else { return };
    let folders =
        |parent: &Path| parent.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let all: Vec<_> = folders(&corpus).flat_map(|group| folders(&group)).flat_map(|folder| files(&folder)).collect();
    assert_eq!(all.len(), 108);
    for (name, text) in all {
        for function in read(&text).functions {
            assert_eq!(well_formed::check(&function.program), Ok(()), "{name}, @{}", function.program.name);
        }
    }
}

#[test]
fn no_tosa_operation_is_opaque_in_the_models() {
    for (name, text) in
        ["mixed", "affine"].iter().filter_map(|it| shared(&format!("corpus/models/{it}"))).flat_map(|it| files(&it))
    {
        for function in read(&text).functions {
            let tosa = opaque_nodes(&function.program).into_iter().find(|node| node.name.starts_with("tosa."));
            assert_eq!(tosa.map(|node| &node.reason), None, "{name}");
        }
    }
}
