//! Holds the shortcuts to isl's answers, and both to brute force.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

const VARS: u32 = 3;
const REACH: i64 = 4;

fn index(random: &mut SmallRng, depth: u32) -> Index {
    let mut sum = Index::from(random.random_range(-5..=5));
    for _ in 0..random.random_range(1..=2) {
        let term = match random.random_range(0..if depth == 0 { 1 } else { 10 }) {
            6 => index(random, depth - 1).floor_div(random.random_range(2..5)),
            7 => index(random, depth - 1).modulo(random.random_range(2..5)),
            8 => Index::min_of([index(random, depth - 1), index(random, depth - 1)]),
            9 => Index::max_of([index(random, depth - 1), index(random, depth - 1)]),
            _ => VarId(random.random_range(0..VARS)).into(),
        };
        sum = sum + term * [1, 1, 1, -1, -1, -1, 2, -3][random.random_range(0..8)];
    }
    sum
}

fn condition(random: &mut SmallRng, depth: u32) -> Condition {
    match random.random_range(0..if depth == 0 { 3 } else { 7 }) {
        0 => Condition::zero(index(random, 1)),
        1 | 2 => Condition::at_least_zero(index(random, 1)),
        3 => Condition::any([condition(random, depth - 1), condition(random, depth - 1)]),
        _ => Condition::all([condition(random, depth - 1), condition(random, depth - 1)]),
    }
}

fn points() -> impl Iterator<Item = [i64; 3]> {
    let axis = || -REACH..=REACH;
    axis().flat_map(move |a| axis().flat_map(move |b| axis().map(move |c| [a, b, c])))
}

fn holds(condition: &Condition, point: [i64; 3]) -> bool {
    condition.evaluate(&|var| Some(point[var.0 as usize])).unwrap()
}

#[test]
fn shortcuts_isl_and_brute_force_agree() {
    let seeds = fusescope_testing::seeds(400);
    let cases = seeds.end - seeds.start;
    let (solver, isl) = (Solver::new(u64::MAX), Solver::of_kind(SolverKind::Isl, u64::MAX));
    let vars = [VarId(0), VarId(1), VarId(2)];
    let in_box = Condition::all(vars.map(|var| Condition::within(&var.into(), &(-REACH).into(), &(REACH + 1).into())));
    let mut shortcuts = 0;
    for seed in seeds {
        let random = &mut SmallRng::seed_from_u64(seed);
        let (open, objective) = (condition(random, 2), index(random, 1));
        assert_eq!(solver.range(&open, &objective), isl.range(&open, &objective), "seed {seed}");

        let set = open.and(in_box.clone());
        let inside: Vec<_> = points().filter(|&point| holds(&set, point)).collect();
        shortcuts += u64::from(cases::is_satisfiable(&set, u64::MAX).is_some());
        assert_eq!(solver.is_satisfiable(&set), Ok(!inside.is_empty()), "seed {seed}");
        assert_eq!(isl.is_satisfiable(&set), Ok(!inside.is_empty()), "seed {seed}");
        assert_eq!(solver.least_point(&set, &vars), Ok(inside.first().map(|point| point.to_vec())), "seed {seed}");

        let values = inside.iter().map(|point| objective.evaluate(&|var| Some(point[var.0 as usize])).unwrap());
        assert_eq!(bisect::least(&set, &objective, u64::MAX), values.clone().min(), "seed {seed}");
        assert_eq!(solver.range(&set, &objective), Ok(values.map(Range::exactly).reduce(Range::hull)), "seed {seed}");

        let shadows = [solver.eliminate(&set, &vars[..1]).unwrap(), isl.eliminate(&set, &vars[..1]).unwrap()];
        for point in points().filter(|point| point[0] == 0) {
            let expected = inside.iter().any(|other| other[1..] == point[1..]);
            assert_eq!(shadows.each_ref().map(|shadow| holds(shadow, point)), [expected; 2], "seed {seed}");
        }

        let simpler = solver.simplify(&objective, &set);
        let mut kept = Condition::equal(&simpler, &objective);
        for solver in [&solver, &isl] {
            let bounds = solver.bounds(&set, vars[1], &vars[..1], &Condition::TRUE).ok().flatten();
            kept = kept
                .and(Condition::all(bounds.map(|(lower, upper)| Condition::within(&vars[1].into(), &lower, &upper))));
        }
        assert!(inside.iter().all(|&point| holds(&kept, point)), "seed {seed}");
    }
    assert!(shortcuts > cases / 2, "only {shortcuts} of {cases} questions took the shortcut");
}

/// Large coefficients make elimination inexact, and many clauses make the search branch.
#[test]
fn the_search_for_a_point_agrees_with_brute_force() {
    let seeds = fusescope_testing::seeds(400);
    let cases = seeds.end - seeds.start;
    let vars = [VarId(0), VarId(1), VarId(2)];
    let in_box = vars.map(|var| Condition::within(&var.into(), &(-REACH).into(), &(REACH + 1).into()));
    let mut satisfiable = 0;
    for seed in seeds {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut parts = in_box.to_vec();
        for _ in 0..2 {
            let first = Index::from(random.random_range(-20..=20));
            let sum = vars.iter().fold(first, |sum, &var| sum + Index::from(var) * random.random_range(-13..=13));
            parts.push(Condition::within(&sum, &0.into(), &random.random_range(1..6).into()));
        }
        parts.extend((0..seed % 5).map(|_| Condition::any([0, 0, 1].map(|depth| condition(random, depth)))));
        let set = Condition::all(parts);
        let expected = points().any(|point| holds(&set, point));
        satisfiable += u64::from(expected);
        assert_eq!(cases::is_satisfiable(&set, u64::MAX), Some(expected), "seed {seed}");
    }
    assert!((cases / 10..cases * 9 / 10).contains(&satisfiable), "{satisfiable} of {cases} are satisfiable");
}

#[test]
fn a_spent_budget_is_unknown_and_the_next_question_is_answered() {
    let (x, y) = (Index::from(VarId(0)), Index::from(VarId(1)));
    let hard = Condition::all([
        Condition::zero((&x * 3 + &y * 5).modulo(7) - (&x * 2).floor_div(3)),
        Condition::within(&x, &0.into(), &100.into()),
        Condition::within(&y, &x, &(&x * 2)),
    ]);
    let solver = Solver::new(5);
    assert_eq!(solver.is_satisfiable(&hard), Err(Unknown::Budget));
    assert_eq!(solver.is_satisfiable(&Condition::zero(x)), Ok(true));
    assert_eq!(Solver::new(DEFAULT_BUDGET).is_satisfiable(&hard), Ok(true));
}

#[test]
fn overflow_is_unknown() {
    let huge = Index::from(VarId(0)) * i64::MAX * 2;
    assert_eq!(Solver::new(DEFAULT_BUDGET).is_satisfiable(&Condition::zero(huge)), Err(Unknown::Overflow));
}
