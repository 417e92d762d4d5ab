//! From text to text, with LLVM as the judge. The interpreter shares the lowering, so it would share its faults.

mod cases;
mod judge;

use std::fmt::Write;

use fusescope_analyzer::{Options, Target, fuse};
use fusescope_generate::{module_program, program, tensor_program};

use crate::llvm;
use crate::rewriting::{CHOICES, rewritten};
use crate::support::{read, seeds, sizes};
use judge::{Subject, Trial, Verdict, judge};

const BUFFERIZE: &str = "--one-shot-bufferize=bufferize-function-boundaries,allow-return-allocs-from-loops";
const BUFFERIZE_DENSE: &str = "--one-shot-bufferize=bufferize-function-boundaries,allow-return-allocs-from-loops,\
                               function-boundary-type-conversion=identity-layout-map";

/// Each stage is passes of `mlir-opt` and sequences of `schedules.mlir`. A comma separates the options of a pass.
type Pipeline = &'static [&'static [&'static str]];

const OF_TENSORS: &[Pipeline] = &[
    &[&["@tile"], &[BUFFERIZE, "--canonicalize"], &["--expand-strided-metadata"]],
    &[&["@tile_ragged", "--canonicalize"], &[BUFFERIZE, "--cse", "--canonicalize", "--convert-linalg-to-loops"]],
    &[&["@tile_forall"], &[BUFFERIZE_DENSE, "--scf-forall-to-parallel", "--convert-linalg-to-parallel-loops"]],
    &[&["@vectorize"], &[BUFFERIZE_DENSE, "--canonicalize"]],
    &[&["@tile", "@vectorize", "--canonicalize"], &[BUFFERIZE, "--canonicalize", "--fold-memref-alias-ops"]],
    &[&["@tile_ragged", "@vectorize_masked"], &["--lower-vector-mask", BUFFERIZE_DENSE, "--canonicalize"]],
    &[
        &["--linalg-fuse-elementwise-ops", "--linalg-fold-unit-extent-dims"],
        &[BUFFERIZE_DENSE, "--buffer-deallocation-pipeline"],
        &["--convert-linalg-to-affine-loops", "--affine-loop-tile=tile-size=3"],
    ],
    &[&[BUFFERIZE, "--expand-strided-metadata"], &["--convert-linalg-to-loops", "--lower-affine", "--canonicalize"]],
];

const OF_LOOPS: &[Pipeline] = &[
    &[&["--convert-linalg-to-affine-loops", "--affine-loop-tile=tile-size=3"], &["--lower-affine", "--canonicalize"]],
    &[&["--affine-parallelize"], &["--lower-affine", "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=2"]],
    &[&["--affine-super-vectorize=virtual-vector-size=4"], &["--convert-vector-to-scf=full-unroll", "--lower-affine"]],
    &[
        &["--pass-pipeline=builtin.module(func.func(affine-loop-unroll{unroll-factor=2}))"],
        &["--affine-scalrep", "--affine-loop-normalize", "--cse"],
    ],
    &[&["--expand-strided-metadata"], &["--lower-affine", "--scf-for-loop-peeling", "--loop-invariant-code-motion"]],
];

const OF_MODULES: &[Pipeline] = &[
    &[&[], &["--expand-strided-metadata", "--cse"]],
    &[&["@tile_ragged"], &["--expand-strided-metadata", "--convert-linalg-to-loops", "--lower-affine"]],
    &[&[], &[BUFFERIZE, "--inline", "--convert-linalg-to-affine-loops"]],
    &[&["@tile_forall"], &[BUFFERIZE, "--fold-memref-alias-ops", "--convert-linalg-to-parallel-loops"]],
    &[&[], &[BUFFERIZE, "@vectorize"]],
];

type Generator = fn(u64) -> String;

const FAMILIES: [(Generator, &[Pipeline]); 3] =
    [(tensor_program, OF_TENSORS), (program, OF_LOOPS), (module_program, OF_MODULES)];

fn flags(stage: &[&str]) -> Vec<String> {
    let schedules = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/pipelines/schedules.mlir");
    let flag = |step: &&str| match step.strip_prefix('@') {
        Some(sequence) => format!("--transform-interpreter=entry-point={sequence}"),
        None => step.replace(',', " "),
    };
    let has_sequence = stage.iter().any(|step| step.starts_with('@'));
    has_sequence
        .then(|| format!("--transform-preload-library=transform-library-paths={schedules}"))
        .into_iter()
        .chain(stage.iter().map(flag))
        .collect()
}

/// What `fuse` prints. Where it finds nothing to fuse, some nests are printed anew all the same.
fn printed(text: &str, choice: usize, tally: &mut Tally) -> Result<String, String> {
    let mut options = Options::default();
    options.target = [Target::Cpu, Target::Gpu][choice % 2];
    let fused = std::panic::catch_unwind(|| fuse(text, &options)).map_err(|_| "a panic")?;
    let output = fused.text.ok_or_else(|| format!("it is not read: {:?}", fused.diagnostics))?;
    tally.fused += usize::from(output != text);
    Ok(if output != text { output } else { rewritten(&read(text), CHOICES[3 - choice % 3]).text })
}

#[derive(Debug, Default)]
struct Tally {
    /// Programs of which LLVM ran at least one stage, before and after.
    programs: usize,
    stages: usize,
    /// The stages that `fuse` changed.
    fused: usize,
    /// The stages that LLVM ran, before and after.
    judged: usize,
    /// The stages whose results differ since a pass has broken them.
    excused: Vec<String>,
    /// Each with the text that shows it.
    faults: Vec<(String, String)>,
}

/// `None` if LLVM is not installed.
fn push_through(seeds: &[u64], generate: Generator, pipeline: Pipeline, tally: &mut Tally) -> Option<()> {
    let subject = |seed: &u64| {
        let params = |program: &_| sizes(program).into_iter().cycle().nth(*seed as usize / 7).unwrap();
        Subject::new(&generate(*seed), "generated", params)
    };
    let (subjects, texts): (Vec<_>, Vec<_>) = seeds.iter().map(subject).unzip();
    let (mut current, mut stages): (Vec<(usize, String)>, _) = (texts.into_iter().enumerate().collect(), Vec::new());
    for (number, stage) in pipeline.iter().enumerate() {
        let (texts, flags) = (current.iter().map(|it| &it.1[..]).collect::<Vec<_>>(), flags(stage));
        let next = llvm::transformed(&texts, &flags.iter().map(String::as_str).collect::<Vec<_>>())?;
        // A pass may refuse a program.
        current = current.iter().zip(next).filter_map(|((which, _), text)| Some((*which, text.ok()?))).collect();
        // The affine vectoriser pads with poison, and may then store that.
        current.iter_mut().for_each(|(_, text)| *text = text.replace("ub.poison : f32", "arith.constant 0.25 : f32"));
        stages.extend(current.iter().map(|(which, text)| (*which, number, text.clone())));
    }
    let (mut trials, mut names, mut is_judged) = (Vec::new(), Vec::new(), vec![false; seeds.len()]);
    for (which, number, before) in &stages {
        let name = format!("seed {}, stage {number}", seeds[*which]);
        match printed(before, seeds[*which] as usize / 11 + number, tally) {
            Ok(after) => {
                trials.push(Trial { subject: &subjects[*which], before, after });
                names.push((*which, name));
            }
            Err(fault) => tally.faults.push((format!("{name}: {fault}"), before.clone())),
        }
    }
    for ((trial, (which, name)), verdict) in trials.iter().zip(names).zip(judge(&trials)?) {
        tally.judged += usize::from(verdict == Verdict::Same);
        is_judged[which] |= verdict == Verdict::Same;
        match verdict {
            Verdict::Same | Verdict::Unjudged(_) => {}
            Verdict::Excused(why) => tally.excused.push(format!("{name}: {why}")),
            Verdict::Fault(fault) => {
                tally.faults.push((format!("{name}: {fault}"), format!("{}\n{}", trial.before, trial.after)));
            }
        }
    }
    tally.stages += stages.len();
    tally.programs += is_judged.into_iter().filter(|it| *it).count();
    Some(())
}

#[test]
fn every_stage_of_a_pipeline_keeps_its_results_when_fused() {
    let (all, mut tally) = (seeds(48).collect::<Vec<u64>>(), Tally::default());
    for (family, (generate, pipelines)) in (0..).zip(FAMILIES) {
        for (position, pipeline) in (0..).zip(pipelines) {
            let is_its = |seed: &u64| seed % 3 == family && seed / 3 % pipelines.len() as u64 == position;
            for batch in all.iter().copied().filter(is_its).collect::<Vec<_>>().chunks(10) {
                let Some(()) = push_through(batch, generate, pipeline, &mut tally) else { return };
            }
        }
    }
    let mut faults = std::mem::take(&mut tally.faults);
    println!("{tally:?}");
    faults.sort_by_key(|(_, text)| text.len());
    if let Some((fault, text)) = faults.first() {
        let mut headlines = String::new();
        faults.iter().for_each(|(fault, _)| _ = writeln!(headlines, "{}", fault.lines().next().unwrap_or_default()));
        panic!("{} stages fail:\n{headlines}\n{text}\n{fault}", faults.len());
    }
    assert!(10 * tally.programs >= 8 * all.len() && 2 * tally.fused >= tally.stages, "too little was tested");
}
