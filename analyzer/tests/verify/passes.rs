//! The output of `mlir-opt`'s own passes.

use std::process::Command;

use fusescope_analysis::{compare, samples};
use fusescope_lower::document::Document;
use fusescope_testing::{run_tool, shared};
use fusescope_verify::{Event, Outcome, Source, dump};

use crate::{events, gist, traps, verdicts};

/// Its output and its messages. `None` if it is missing.
fn mlir_opt(text: &str, flags: &[&str]) -> Option<[String; 2]> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let done = run_tool(Command::new("mlir-opt-22").arg(file.path()).args(flags))?;
    let printed = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(done.status.success(), "{}", printed[1]);
    Some(printed)
}

#[test]
fn each_pass_on_each_trap_is_proved_or_refuted_as_the_interpreter_finds() {
    let text = traps().into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("// -----\n");
    let mut refuted = 0;
    for pass in ["affine-loop-fusion", "affine-loop-tile{tile-size=4}", "affine-loop-unroll", "affine-scalrep,cse"] {
        let pipeline = format!("--pass-pipeline=builtin.module(func.func({pass}))");
        let Some([after, _]) = mlir_opt(&text, &["--split-input-file", &pipeline]) else { return };
        let documents = [&text, &after].map(|text| Document::read(text, false));
        let runs = compare::documents(&documents[0], &documents[1], |_, _| true, &Default::default(), 0);
        let verdicts = verdicts(&text, &after, &Default::default());
        assert_eq!(verdicts.len(), runs.len());
        for (verdict, run) in verdicts.iter().zip(runs) {
            let is_same = run.outcome.is_ok_and(|comparison| comparison.difference.is_none());
            assert_eq!(
                verdict.result,
                if is_same { Outcome::Proved } else { Outcome::Differs },
                "{pass}: {verdict:#?}"
            );
            refuted += usize::from(!is_same);
        }
    }
    assert!(refuted >= 5, "MLIR falls into only {refuted} traps");
}

#[test]
fn tensors_may_become_memrefs_and_results_arguments() {
    let text = samples::find("softmax").unwrap().source;
    let identity = "function-boundary-type-conversion=identity-layout-map";
    let bufferize = format!("--one-shot-bufferize=bufferize-function-boundaries {identity}");
    let lower = ["--convert-linalg-to-affine-loops", "--canonicalize", "--affine-loop-tile=tile-size=8"];
    let to_arguments = ["--buffer-results-to-out-params=modify-public-functions"];
    for rest in [&[][..], &lower, &to_arguments] {
        let Some([after, _]) = mlir_opt(text, &[&[&*bufferize], rest].concat()) else { return };
        let verdict = verdicts(text, &after, &Default::default()).remove(0);
        assert_eq!(gist(&verdict), "all sizes", "{rest:?}: {verdict:#?}");
    }
}

#[test]
fn a_dump_of_fdtd_names_the_fusion() {
    let Some(path) = shared("corpus/polybench/const/fdtd-2d.mlir") else { return };
    let flags = ["--cse", "--affine-loop-fusion", "--cse", "--mlir-print-ir-after-all"];
    let Some([_, text]) = mlir_opt(&std::fs::read_to_string(path).unwrap(), &flags) else { return };
    let events = events(|report| dump(&[Source { name: "dump", text: &text }], &Default::default(), report));
    let [Event::Unjudged { .. }, Event::Verdict(fusion), Event::Verdict(last)] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!((fusion.pass.as_deref(), gist(fusion)), (Some("affine-loop-fusion"), "differs"));
    assert_eq!((last.pass.as_deref(), gist(last)), (Some("cse"), "all sizes"));
}
