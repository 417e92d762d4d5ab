//! Each strategy, each reason to refuse, and the user's decisions.

use fusescope_ir::{Id, LoopMode, NestId, Program};
use fusescope_planner::{Choice, Decision, Refusal, Settings, Strategy, Target};
use fusescope_poly::{DEFAULT_BUDGET, Solver};

use crate::support::{groups, on, outcome, planned, read, squares, verified};

const COPY: (usize, &str) = (0, "T[%i, %j] = A[%i, %j]");
const CROSS: (usize, &str) = (1, "B[%i, %j] = T[%i - 1, %j] + T[%i + 1, %j] + T[%i, %j - 1] + T[%i, %j + 1]");
const HEAVY: (usize, &str) = (
    0,
    "T[%i, %j] = A[%i, %j] + C[%i, %j] + D[%i, %j] + A[0, %j] + C[0, %j] + D[0, %j] + A[%i, 0] + C[%i, 0] + D[%i, 0]",
);

fn strategies(program: &Program, target: Target) -> Vec<Strategy> {
    let plan = verified(program, &on(target));
    assert_eq!(groups(&plan), [[0, 1]]);
    outcome(&plan, 0, 1).strategies.clone()
}

fn deciding(choice: Choice, source: usize, destination: usize) -> Settings {
    let decision = Decision { source: NestId::new(source), destination: NestId::new(destination), choice };
    Settings { decisions: vec![decision], ..Settings::default() }
}

#[test]
fn each_way_of_reading_has_its_strategy() {
    let after_copy = |consumer| strategies(&squares(24, &[COPY, consumer]), Target::Cpu);
    assert_eq!(after_copy((0, "B[%i, %j] = T[%i, %j]")), [Strategy::Align]);
    assert_eq!(after_copy(CROSS), [Strategy::Shift]);
    assert_eq!(after_copy((0, "B[%i, %j] = T[%j, %i]")), [Strategy::Interchange]);
    assert!(after_copy((0, "B[%i, %j] = T[23 - %i, %j]")).contains(&Strategy::Reverse));
    let siblings = squares(24, &[(0, "B[%i, %j] = A[%i, %j]"), (0, "C[%i, %j] = A[%i, %j]")]);
    assert_eq!(strategies(&siblings, Target::Cpu), [Strategy::Sibling]);
}

#[test]
fn a_gpu_recomputes_where_a_cpu_shifts() {
    for (producer, strategy) in [(COPY, Strategy::Inline), (HEAVY, Strategy::Recompute)] {
        verified(&squares(150, &[producer, CROSS]), &on(Target::Gpu));
        // A card would hide the heavy producer's work behind its traffic.
        let settings = Settings { machine: Some("cpu".parse().unwrap()), ..on(Target::Gpu) };
        let plan = planned(&squares(512, &[producer, CROSS]), &settings);
        assert_eq!((groups(&plan), &outcome(&plan, 0, 1).strategies), (vec![vec![0, 1]], &vec![strategy]));
        let mut fused = Program::clone(&plan.fused);
        fusescope_dependence::carried::classify(&mut fused, &Solver::new(DEFAULT_BUDGET));
        assert_eq!(fused.body.iter().find_map(|node| node.as_loop()).unwrap().mode, LoopMode::Parallel);
    }
}

#[test]
fn a_producer_is_not_recomputed_from_overwritten_input() {
    let program = squares(24, &[COPY, (1, "A[%i, %j] = T[%i - 1, %j - 1] + T[%i + 1, %j + 1]")]);
    let plan = verified(&program, &on(Target::Gpu));
    assert_eq!(outcome(&plan, 0, 1).refusal, Some(Refusal::Parallelism));
}

#[test]
fn an_independent_nest_moves_out_of_the_way() {
    let program = squares(24, &[COPY, (0, "D[%i, %j] = C[%i, %j]"), (0, "B[%i, %j] = T[%i, %j]")]);
    assert_eq!(groups(&verified(&program, &on(Target::Cpu))), [vec![1], vec![0, 2]]);
}

#[test]
fn strides_past_the_cache_outweigh_a_saved_read() {
    let nests = [(0, "B[%i, %j] = A[%i, %j] + D[%i, %j]"), (0, "C[%i, %j] = B[%j, %i] + C[%i, %j] + D[%i, %j]")];
    assert_eq!(groups(&verified(&squares(24, &nests), &on(Target::Cpu))), [[0, 1]]);
    let large = squares(4096, &nests);
    assert_eq!(outcome(&planned(&large, &on(Target::Cpu)), 0, 1).refusal, Some(Refusal::Stride));
    assert_eq!(groups(&planned(&large, &deciding(Choice::Pin { depth: None }, 0, 1))), [[0, 1]]);
}

#[test]
fn a_forbidden_pair_is_not_joined_through_a_third_nest() {
    let program = squares(24, &[COPY, (0, "U[%i, %j] = T[%i, %j]"), (0, "B[%i, %j] = U[%i, %j]")]);
    let plan = verified(&program, &deciding(Choice::Forbid, 0, 2));
    assert_eq!(groups(&plan), [vec![0, 1], vec![2]]);
    assert_eq!(outcome(&plan, 1, 2).refusal, Some(Refusal::Forbidden));
}

#[test]
fn a_pin_fuses_to_its_depth_and_no_further() {
    let program = squares(24, &[COPY, (0, "B[%i, %j] = T[%i, %j]")]);
    for depth in [1, 2] {
        let plan = verified(&program, &deciding(Choice::Pin { depth: Some(depth) }, 0, 1));
        assert_eq!(outcome(&plan, 0, 1).depth, depth);
    }
}

#[test]
fn an_illegal_pin_changes_nothing() {
    let nests = [(1, "A[%i, %j] = A[%i - 1, %j - 1] + A[%i - 1, %j + 1]"), (0, "B[%i, %j] = A[22, 22] + A[%i, %j]")];
    let plan = verified(&squares(24, &nests), &deciding(Choice::Pin { depth: None }, 0, 1));
    assert!(!plan.changed);
    assert_eq!(outcome(&plan, 0, 1).refusal, Some(Refusal::Dependence));
}

#[test]
fn a_producer_that_gathers_from_its_own_scratch_is_not_copied() {
    let program = read(
        "func.func @f(%at: memref<8xindex>, %out: memref<8xf32>, %x: f32) {
          %T = memref.alloc() : memref<8xf32>
          affine.for %i = 0 to 8 {
            %own = memref.alloc() : memref<8xf32>
            %position = affine.load %at[%i] : memref<8xindex>
            memref.store %x, %own[%position] : memref<8xf32>
            %v = memref.load %own[%position] : memref<8xf32>
            affine.store %v, %T[%i] : memref<8xf32>
          }
          affine.for %i = 0 to 7 {
            %a = affine.load %T[%i] : memref<8xf32>
            %b = affine.load %T[%i + 1] : memref<8xf32>
            %sum = arith.addf %a, %b : f32
            affine.store %sum, %out[%i] : memref<8xf32>
          }
          return
        }",
    );
    assert_eq!(groups(&planned(&program, &on(Target::Gpu))), [[0], [1]]);
}
