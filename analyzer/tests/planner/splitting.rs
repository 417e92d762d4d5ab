//! Nests that are cut, or distributed, so that a part can fuse.

use fusescope_ir::{Id, NestId, Program};
use fusescope_planner::{Choice, Decision, Plan, Settings, Strategy, Target};

use crate::support::{groups, on, outcome, planned, read, scratch, verified};

const RUNNING_DECAY: &str = include_str!("splits/running_decay.mlir");
const TWO_JOBS: &str = include_str!("splits/two_jobs.mlir");

fn splits(plan: &Plan) -> Vec<(usize, &str, Option<i64>)> {
    let cuts = plan.splits.iter();
    cuts.map(|it| (it.nest.position(), &*it.variable, it.at.as_ref().and_then(|at| at.as_constant()))).collect()
}

fn arrays(plan: &Plan) -> Vec<Vec<i64>> {
    scratch(plan).into_iter().filter(|shape| !shape.is_empty()).collect()
}

/// Each nest is its range of `%j`, in 64 rows, and a line such as `T[%i, %j] = A[%i, %j]`, which squares the element.
fn columns(nests: &[(&str, &str)]) -> Program {
    let ty = "memref<64x512xf32>";
    let mut text = format!("func.func @f(%A: {ty}, %B: {ty}, %C: {ty}, %n: index) {{\n%T = memref.alloc() : {ty}\n");
    for (range, line) in nests {
        let (stored, loaded) = line.split_once(" = ").unwrap();
        text += &format!("affine.for %i = 0 to 64 {{\naffine.for %j = {range} {{\n%v = affine.load %{loaded} : {ty}\n");
        text += &format!("%w = arith.mulf %v, %v : f32\naffine.store %w, %{stored} : {ty}\n}}\n}}\n");
    }
    read(&(text + "return\n}\n"))
}

fn deciding(choice: Choice, source: usize, destination: usize) -> Settings {
    let decision = Decision { source: NestId::new(source), destination: NestId::new(destination), choice };
    Settings { decisions: vec![decision], ..Settings::default() }
}

#[test]
fn a_first_row_is_cut_off_and_the_temporaries_go() {
    // A thread could keep shorter columns to itself.
    let program = read(&RUNNING_DECAY.replace("24", "160"));
    for (target, wanted) in
        [(Target::Cpu, vec![vec![0, 2, 3], vec![1, 2, 4]]), (Target::Gpu, vec![vec![0, 1, 2, 3, 4]])]
    {
        let plan = verified(&program, &on(target));
        assert_eq!((splits(&plan), groups(&plan)), (vec![(2, "%i", Some(1))], wanted));
        assert_eq!(arrays(&plan), [[0; 0]; 0]);
        assert!(outcome(&plan, 2, 4).strategies.contains(&Strategy::Split));
        assert_eq!(plan.forecast.unwrap().after.len(), plan.groups.len());
    }
}

#[test]
fn a_reader_of_two_halves_is_cut_where_it_crosses_over() {
    let halves = [("0 to 200", "T[%i, %j] = A[%i, %j]"), ("200 to 512", "T[%i, %j] = A[%i, %j - 200]")];
    for (reader, at) in [("C[%i, %j] = T[%i, %j]", 200), ("C[%i, %j] = T[%i, 511 - %j]", 312)] {
        let plan = verified(&columns(&[halves[0], halves[1], ("0 to 512", reader)]), &on(Target::Cpu));
        assert_eq!((splits(&plan), arrays(&plan)), (vec![(2, "%j", Some(at))], vec![]));
    }
}

#[test]
fn writers_that_overlap_have_no_seam() {
    let nests = [
        ("0 to 300", "T[%i, %j] = A[%i, %j]"),
        ("200 to 512", "T[%i, %j] = B[%i, %j]"),
        ("0 to 512", "C[%i, %j] = T[%i, %j]"),
    ];
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(splits(&verified(&columns(&nests), &on(target))), []);
    }
}

#[test]
fn a_split_that_gains_nothing_is_not_made() {
    let nests = [("0 to 512", "T[%i, %j] = A[%i, %j]"), ("0 to 512", "C[%i, %j] = T[%i, %j]")];
    assert_eq!(splits(&verified(&columns(&nests), &on(Target::Cpu))), []);
}

#[test]
fn a_recurrence_is_not_unrolled() {
    assert_eq!(splits(&verified(&read(include_str!("traps/transposed_temp.mlir")), &on(Target::Cpu))), []);
}

#[test]
fn a_split_holds_for_every_number_of_rows() {
    let text = RUNNING_DECAY.replace("to 24", "to %n").replace("%start: f32", "%start: f32, %n: index");
    let program = read(&text);
    let sizes = fusescope_interp::symbol_values(&program, &[("n".to_owned(), "24".to_owned())].into());
    let plan = planned(&program, &Settings { sizes, ..on(Target::Cpu) });
    assert_eq!(splits(&plan), [(2, "%i", Some(1))]);
    for rows in [1, 2, 24] {
        let params = [("n".to_owned(), rows.to_string())].into();
        assert_eq!(fusescope_analysis::compare::programs(&program, &plan.fused, &params, 0).unwrap().difference, None);
    }
}

#[test]
fn independent_statements_are_distributed_so_that_one_can_fuse() {
    let plan = verified(&read(TWO_JOBS), &on(Target::Cpu));
    assert_eq!((splits(&plan), groups(&plan)), (vec![(0, "%i", None)], vec![vec![0], vec![0, 1]]));
    assert_eq!(arrays(&plan), [[0; 0]; 0]);
    let linked = TWO_JOBS.replace("%term = affine.load %x", "%term = affine.load %squares");
    assert_eq!(splits(&verified(&read(&linked), &on(Target::Cpu))), []);
}

#[test]
fn no_part_joins_a_forbidden_nest_and_a_pin_keeps_nests_whole() {
    let program = read(RUNNING_DECAY);
    let plan = verified(&program, &deciding(Choice::Forbid, 2, 3));
    assert!(groups(&plan).iter().all(|group| !(group.contains(&2) && group.contains(&3))));
    assert_eq!(splits(&verified(&program, &deciding(Choice::Pin { depth: None }, 1, 2))), []);
}
