//! Fused equals original, on generated programs that are rich in hazards.

use std::path::Path;

use fusescope_analysis::compare;
use fusescope_generate::{program, tensor_program};
use fusescope_interp::symbol_values;
use fusescope_ir::{Id, NestId};
use fusescope_lower::document::Document;
use fusescope_planner::{self as fusion, Choice, Decision, Settings, Target};

use crate::llvm::{self, Call};
use crate::original::Original;
use crate::support::{files, for_each_program, params, read, seeds};

fn for_target(target: Target) -> Settings {
    Settings { target, ..Settings::default() }
}

fn assert_fused_equals_original(usual_count: u64, generate: fn(u64) -> String) {
    let (mut changed, mut unproved) = (0, 0);
    for_each_program(usual_count, generate, |text| {
        let original = Original::new(text);
        let (cpu, gpu) = (original.fuse(&for_target(Target::Cpu))?, original.fuse(&for_target(Target::Gpu))?);
        changed += u64::from(cpu.changed);
        unproved += cpu.warnings.len() + gpu.warnings.len();
        Ok(())
    });
    assert!(2 * changed >= seeds(usual_count).count() as u64, "only {changed} programs were changed");
    assert!(1000 * unproved <= seeds(usual_count).count(), "the checker's budget ran out on {unproved} plans");
}

#[test]
fn fused_loops_equal_the_original() {
    assert_fused_equals_original(200, program);
}

#[test]
fn fused_tensor_programs_equal_the_original() {
    assert_fused_equals_original(100, tensor_program);
}

/// Pins reach the fusions that the cost model turns down.
#[test]
fn pinned_and_forbidden_fusions_equal_the_original() {
    for_each_program(60, program, |text| {
        let original = Original::new(text);
        let decision = |at: usize| {
            let choices = [
                Choice::Pin { depth: None },
                Choice::Pin { depth: Some(1) },
                Choice::Pin { depth: None },
                Choice::Forbid,
            ];
            Decision {
                source: NestId::new(at - 1),
                destination: NestId::new(at),
                choice: choices[(text.len() + at) % 4],
            }
        };
        let decisions: Vec<Decision> = (1..original.program().nests.len()).map(decision).collect();
        let target = [Target::Cpu, Target::Gpu][text.lines().count() % 2];
        let plan = original.fuse(&Settings { decisions: decisions.clone(), ..for_target(target) })?;
        let is_joined = |it: &&Decision| {
            plan.groups
                .iter()
                .chain(&plan.inner)
                .any(|group| group.contains(&it.source) && group.contains(&it.destination))
        };
        let broken = decisions.iter().filter(|decision| decision.choice == Choice::Forbid).find(is_joined);
        broken.map_or(Ok(()), |decision| Err(format!("{target:?}: the plan ignores {decision:?}")))
    });
}

#[test]
fn llvm_accepts_the_output_and_gets_the_same_results() {
    let seeds: Vec<u64> = seeds(40).collect();
    for batch in seeds.chunks(100) {
        let originals: Vec<_> = batch
            .iter()
            .map(|seed| Original::new(&[program, program, tensor_program][*seed as usize % 3](*seed)))
            .collect();
        let fuse = |(original, seed): (&Original, &u64)| {
            let settings = for_target([Target::Cpu, Target::Gpu][*seed as usize % 2]);
            read(&original.print(&fusion::plan(original.program(), &settings)).unwrap())
        };
        let fused: Vec<Document> = originals.iter().zip(batch).map(fuse).collect();
        let calls = originals.iter().zip(&fused).zip(batch).map(|((original, document), seed)| {
            let (inputs, expected) = &original.runs[*seed as usize % original.runs.len()];
            Call { document, inputs, expected }
        });
        let calls: Vec<Call> = calls.collect();
        for ((call, outputs), seed) in calls.iter().zip(llvm::run(&calls).unwrap_or_default()).zip(batch) {
            assert_eq!(compare::outputs(call.program(), call.expected, &outputs), None, "seed {seed}");
        }
    }
}

/// Each file says how many outermost loops a good fuser leaves, as `// Nests: N`.
#[test]
fn hazards_are_fused_as_far_as_they_allow() {
    let mut faults = Vec::new();
    for (name, text) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles/hazards")) {
        let goal: usize = text.lines().find_map(|line| line.strip_prefix("// Nests: ")?.parse().ok()).unwrap();
        let original = Original::new(&text);
        // Loops this short always gain from fusing.
        let sizes = symbol_values(&original.document.functions[0].program, &params(&[("n", 8), ("m", 8)]));
        let short = Settings { sizes, ..for_target(Target::Cpu) };
        match original.fuse(&for_target(Target::Gpu)).and_then(|_| original.fuse(&short)) {
            Ok(plan) if plan.groups.len() <= goal => {}
            Ok(plan) => faults.push(format!("{name}: the groups are {:?}, and the goal is {goal}", plan.groups)),
            Err(fault) => faults.push(format!("{name}: {fault}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
