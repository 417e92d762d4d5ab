//! Small programs, each with one way to be read or printed wrongly. LLVM runs the `@f` of each.
//!
//! Comments say more of what `fuse` gives: `// Prints: TEXT`, `// Lacks: TEXT` and `// Warns: TEXT`. With
//! `// Unjudged: WHY`, the output only has to be valid.

use std::path::Path;

use fusescope_analysis::compare;
use fusescope_analyzer::{Options, Target, fuse};
use fusescope_interp::Params;

use super::judge::{Subject, Trial, Verdict, judge};
use crate::llvm;
use crate::rewriting::{CHOICES, rewritten};
use crate::support::{files, read};

fn cases() -> Vec<(String, String)> {
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles/pipelines/cases"))
}

/// Fused for each target, and with each choice of nests printed anew.
fn versions(text: &str) -> Vec<String> {
    let fused = [Target::Cpu, Target::Gpu].map(|target| {
        let mut options = Options::default();
        options.target = target;
        fuse(text, &options).text.unwrap()
    });
    let mut texts: Vec<String> =
        CHOICES.map(|which| rewritten(&read(text), which).text).into_iter().chain(fused).collect();
    texts.sort();
    texts.dedup();
    texts
}

#[test]
fn llvm_accepts_each_output_and_gets_the_same_results() {
    let (unjudged, judged): (Vec<_>, Vec<_>) =
        cases().into_iter().partition(|(_, text)| text.contains("// Unjudged: "));
    let subjects: Vec<_> = judged.iter().map(|(_, text)| Subject::new(text, "f", |_| Params::new())).collect();
    let (mut names, mut trials) = (Vec::new(), Vec::new());
    for ((name, _), (subject, before)) in judged.iter().zip(&subjects) {
        trials.extend(versions(before).into_iter().map(|after| Trial { subject, before, after }));
        names.resize(trials.len(), name);
    }
    let verdicts = names.iter().zip(&trials).zip(judge(&trials).unwrap_or_default());
    let faults = verdicts.filter(|(_, verdict)| *verdict != Verdict::Same);
    let mut faults: Vec<String> =
        faults.map(|((name, trial), verdict)| format!("{name}: {verdict:?}\n{}", trial.after)).collect();
    for (name, text) in &unjudged {
        let versions = versions(text);
        let checked = llvm::transformed(&versions.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        faults.extend(checked.into_iter().flatten().filter_map(Result::err).map(|error| format!("{name}: {error}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn fuse_prints_and_warns_of_what_each_file_says() {
    for (name, text) in cases() {
        let (comments, code): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with("//"));
        let fused = fuse(&code.join("\n"), &Options::default());
        let (output, warnings) = (fused.text.unwrap(), fused.diagnostics);
        for (key, part) in comments.iter().filter_map(|line| line.split_once(": ")) {
            let holds = match key {
                "// Prints" => output.contains(part),
                "// Lacks" => !output.contains(part),
                "// Warns" => warnings.iter().any(|warning| warning.message.contains(part)),
                _ => true,
            };
            assert!(holds, "{name}: {key}: {part}\n{output}\n{warnings:?}");
        }
    }
}

fn difference(first: &str, second: &str) -> Option<String> {
    let (first, second) = (read(first), read(second));
    let comparison = compare::programs(&first.functions[0].program, &second.functions[0].program, &Params::new(), 0);
    comparison.unwrap().difference.map(|difference| difference.to_string())
}

#[test]
fn the_outputs_of_a_forall_change_at_once() {
    let function =
        |body: &str| format!("!t = tensor<8xf32>\nfunc.func @f(%a: !t, %b: !t) -> !t {{\n{body}\nreturn %d : !t\n}}");
    for swapped in versions(include_str!("cases/forall_swap.mlir")) {
        assert_eq!(difference(&function("%d = arith.subf %b, %a : !t"), &swapped), None, "{swapped}");
    }
    let unwritten = "%d = scf.forall (%i) in (8) shared_outs(%x = %a) -> !t {
        %v = tensor.extract %b[%i] : !t
        %unused = tensor.insert %v into %x[%i] : !t
      }";
    assert_eq!(difference(&function("%d = tensor.cast %a : !t to !t"), &function(unwritten)), None);
}

#[test]
fn compare_sees_a_global_that_either_program_changes() {
    let adds = include_str!("cases/compare_ignores_global.mlir");
    let idle = "func.func @f(%a: memref<8xf32>) {\nreturn\n}";
    for (first, second) in [(adds, &adds.replace("linalg.add", "linalg.mul")[..]), (adds, idle), (idle, adds)] {
        assert!(difference(first, second).is_some_and(|said| said.starts_with("@G[0] is ")), "{first}\n{second}");
    }
    assert_eq!(difference(&adds.replace("linalg.add", "// linalg.add"), idle), None);
}
