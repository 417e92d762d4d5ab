//! A verdict is a fact about two nests: no target, solver or decision changes it, and a pin applies its repair.

use std::path::Path;

use fusescope_analyzer::report::{DecisionStatus, DiagnosticKind, Function, Repair, Report, Strategy, Verdict};
use fusescope_analyzer::{Choice, Decision, NestName, Options, SolverKind, Target, analyze, fuse};
use fusescope_generate::{program, tensor_program};

use crate::support::{files, for_each_program, seeds, shared};

/// Of each function, so many pairs are pinned for every hundred seeds.
const PAIRS: u64 = 3;

struct Subject<'a> {
    text: &'a str,
    free: &'a Function,
}

impl Subject<'_> {
    fn options(&self, target: Target, decision: Option<([usize; 2], Choice)>) -> Options {
        let mut options = Options::default();
        (options.target, options.function, options.chunk) =
            (target, Some(self.free.name.clone()), Some(self.free.chunk));
        options.decisions.extend(decision.map(|([a, b], it)| Decision::new(NestName::Id(a), NestName::Id(b), it)));
        options
    }

    /// Fails if a verdict differs from that under the default options.
    fn analyze(&self, options: &Options) -> Result<Report, String> {
        let report = analyze("input.mlir", self.text, options);
        for it in self.function(&report).candidates.iter() {
            let free = self.free.candidates_of(it.source, it.destination).iter().find(|free| free.depth == it.depth);
            if free.is_some_and(|free| (free.verdict, &free.witness) != (it.verdict, &it.witness)) {
                return Err(format!("the verdict on {} and {} changes with {options:?}", it.source, it.destination));
            }
        }
        Ok(report)
    }

    fn function<'r>(&self, report: &'r Report) -> &'r Function {
        report.functions.iter().find(|it| it.line == self.free.line).expect("the options select it")
    }

    fn check_pair(&self, pair @ [source, destination]: [usize; 2], turn: usize) -> Result<(), String> {
        let target = [Target::Cpu, Target::Gpu][turn % 2];
        let apart = self.analyze(&self.options(target, Some((pair, Choice::Forbid))))?;
        let depths = self.free.candidates_of(source, destination);
        let possible: Vec<usize> = (0..depths.len()).filter(|&at| depths[at].verdict.is_possible()).collect();
        let depth = possible.get(turn % (possible.len() + 1)).map(|at| at + 1);
        let options = self.options(target, Some((pair, Choice::Pin { depth })));
        let report = self.analyze(&options)?;
        let pinned = self.function(&report);
        let fail = |what: &str| Err(format!("{what}: --pin {source},{destination} at {depth:?} for {target:?}"));
        if possible.is_empty() {
            return Ok(());
        }
        let complaints = fuse(self.text, &options).diagnostics;
        if let Some(it) =
            complaints.iter().find(|it| matches!(it.kind, DiagnosticKind::Plan | DiagnosticKind::Decision))
        {
            return fail(&it.message);
        }
        if pinned.decisions[0].status != DecisionStatus::Applied {
            return fail("the report refuses it");
        }
        let repair =
            |function: &Function| Some(function.candidates_of(source, destination).get(depth? - 1)?.repair.clone());
        match repair(self.function(&apart)).zip(repair(pinned)) {
            Some((offered, applied)) if offered != applied && !is_joined(pinned, pair, offered.as_ref()) => {
                fail(&format!("{applied:?} is not {offered:?}"))
            }
            _ => Ok(()),
        }
    }
}

/// Whether the plan brings other nests into a pinned loop, for which it may turn that loop as a whole.
fn is_joined(function: &Function, pair: [usize; 2], repair: Option<&Repair>) -> bool {
    let own = pair.len() + repair.map_or(0, |it| it.along_with.len());
    function.plan.groups.iter().any(|group| group.contains(&pair[0]) && group.len() > own)
}

/// Checks at most `most` pairs of each function, spread over all of them.
fn check(text: &str, most: usize) -> Result<(), String> {
    for free in &analyze("input.mlir", text, &Options::default()).functions {
        let subject = Subject { text, free };
        subject.analyze(&subject.options(Target::Gpu, None))?;
        let mut slowly = subject.options(Target::Cpu, None);
        slowly.solver = SolverKind::Isl;
        if subject.function(&subject.analyze(&slowly)?).plan.groups != free.plan.groups {
            return Err(format!("@{}: the plan changes with the solver", free.name));
        }
        let pairs: Vec<_> = free.pairs().map(|depths| [depths[0].source, depths[0].destination]).collect();
        for (turn, &pair) in (text.len()..).zip(&pairs).step_by(pairs.len().div_ceil(most).max(1)) {
            subject.check_pair(pair, turn).map_err(|fault| format!("@{}: {fault}", free.name))?;
        }
    }
    Ok(())
}

fn most_pairs() -> usize {
    (PAIRS * seeds(100).count() as u64 / 100).max(1) as usize
}

#[test]
fn verdicts_on_loops_hold_and_can_be_pinned() {
    for_each_program(100, program, |text| check(text, most_pairs()));
}

#[test]
fn verdicts_on_tensors_hold_and_can_be_pinned() {
    for_each_program(30, tensor_program, |text| check(text, most_pairs()));
}

#[test]
fn verdicts_on_the_corpus_hold_and_can_be_pinned() {
    let own = ["tests/oracles/hazards", "tests/planner/traps"].map(|it| Path::new(env!("CARGO_MANIFEST_DIR")).join(it));
    let mut folders: Vec<_> =
        own.into_iter().chain(shared("corpus").filter(|_| most_pairs() > PAIRS as usize)).collect();
    let mut faults = Vec::new();
    while let Some(folder) = folders.pop() {
        folders.extend(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()));
        for (name, text) in files(&folder) {
            for chunk in text.split("\n// -----") {
                faults.extend(check(chunk, most_pairs()).err().map(|fault| format!("{name}: {fault}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_slice_never_puts_back_an_older_value() {
    let text = include_str!("verdicts/rewritten_in_place.mlir");
    let function = &analyze("input.mlir", text, &Options::default()).functions[0];
    assert!(function.candidates.iter().flat_map(|it| &it.repair).all(|it| it.strategies != [Strategy::Recompute]));
    check(text, 1).unwrap();
}

#[test]
fn hard_pairs_have_one_verdict() {
    let cases = [
        (include_str!("verdicts/attention_pin.mlir"), [2, 16], Verdict::Repairable),
        (include_str!("verdicts/illegal_but_pinned.mlir"), [0, 1], Verdict::Illegal),
        (include_str!("verdicts/pin_refuses_repairable.mlir"), [0, 1], Verdict::Repairable),
    ];
    for (text, pair @ [source, destination], verdict) in cases {
        let options = Options::default();
        let explained =
            fusescope_analyzer::explain("input.mlir", text, &options, source, destination, Some(1)).unwrap();
        assert_eq!(explained.sections[0].verdict, verdict);
        let subject = Subject { text, free: &analyze("input.mlir", text, &options).functions[0] };
        for target in [Target::Cpu, Target::Gpu] {
            let pinned = subject.analyze(&subject.options(target, Some((pair, Choice::Pin { depth: None })))).unwrap();
            assert_eq!(pinned.functions[0].decisions[0].status == DecisionStatus::Applied, verdict.is_possible());
        }
    }
}

#[test]
fn a_sum_is_not_offered_for_recomputation_in_place() {
    [7114, 8933].into_iter().for_each(|seed| check(&program(seed), 100).unwrap());
}

#[test]
fn a_nest_between_two_loops_of_one_long_step_runs_once() {
    let text = "func.func @f(%out: memref<12x12xf32>, %at: memref<6xindex>, %copy: memref<4x6xf32>, %x: f32) {
      affine.for %i = 2 to 4 step 3 {
        affine.for %j = 2 to 6 {
          affine.store %x, %out[11 - %i, %j] : memref<12x12xf32>
        }
      }
      affine.for %i = 0 to 4 {
        affine.for %j = 0 to 6 {
          %row = affine.load %at[%j] : memref<6xindex>
          %value = memref.load %out[%row, %j] : memref<12x12xf32>
          %negated = arith.negf %value : f32
          affine.store %negated, %out[%i, %j] : memref<12x12xf32>
        }
      }
      affine.for %tile = 0 to 4 step 4 {
        affine.for %i = affine_map<(t) -> (t)>(%tile) to affine_map<(t) -> (t + 4)>(%tile) {
          affine.for %j = 0 to 6 {
            %value = affine.load %out[%i, %j] : memref<12x12xf32>
            affine.store %value, %copy[%i, %j] : memref<4x6xf32>
          }
        }
      }
      return
    }";
    check(text, 3).unwrap();
}
