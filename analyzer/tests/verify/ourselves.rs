//! Verifies the text that `fuse` prints. The checker has passed the plan; this also covers the printing.

use fusescope_analysis::samples;
use fusescope_analyzer::{Options, Target, fuse};
use fusescope_generate::{program, tensor_program};
use fusescope_testing::seeds;

use crate::{gist, traps, verdicts};

/// The least that is known of any function: `all sizes` or `these sizes`.
#[track_caller]
fn proved_scope(name: &str, text: &str, target: Target) -> &'static str {
    let mut options = Options::default();
    options.target = target;
    let fused = fuse(text, &options).text.unwrap();
    let verdicts = verdicts(text, &fused, &Default::default());
    for verdict in &verdicts {
        // A program that leaves its buffers only at the edge is proved for other sizes, with a note.
        let is_sound = gist(verdict).ends_with("sizes") && !verdict.notes.iter().any(|it| it.contains("undefined"));
        assert!(is_sound, "{name} for {target:?}: {verdict:#?}\n{text}\n{fused}");
    }
    verdicts.iter().map(gist).max().unwrap()
}

#[test]
fn the_fused_samples_are_proved_for_all_sizes() {
    for sample in samples::ALL {
        for target in [Target::Cpu, Target::Gpu] {
            assert_eq!(proved_scope(sample.name, sample.source, target), "all sizes", "{}", sample.name);
        }
    }
}

#[test]
fn the_fused_traps_are_proved_for_all_sizes() {
    for (name, text) in traps() {
        for target in [Target::Cpu, Target::Gpu] {
            assert_eq!(proved_scope(&name, &text, target), "all sizes", "{name}");
        }
    }
}

#[test]
fn fused_generated_programs_are_proved() {
    let scopes = seeds(120).map(|seed| {
        let text = if seed % 3 == 2 { tensor_program(seed) } else { program(seed) };
        proved_scope(&format!("seed {seed}"), &text, [Target::Cpu, Target::Gpu][seed as usize % 2])
    });
    let scopes: Vec<_> = scopes.collect();
    let general = scopes.iter().filter(|scope| **scope == "all sizes").count();
    assert!(10 * general >= 9 * scopes.len(), "only {general} of {} proofs hold for all sizes", scopes.len());
}
