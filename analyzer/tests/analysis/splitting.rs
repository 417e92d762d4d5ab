//! How a plan's splits are reported, explained and drawn.

use fusescope_analysis::Analysis;
use fusescope_analyzer::report::{Strategy, Verdict};
use fusescope_analyzer::{Choice, Decision, NestName, Options, explain};

use crate::support::{function, report};

const RUNNING_DECAY: &str = include_str!("../planner/splits/running_decay.mlir");
const TWO_JOBS: &str = include_str!("../planner/splits/two_jobs.mlir");

#[test]
fn the_repair_of_a_fused_part_starts_with_its_split() {
    let function = function(RUNNING_DECAY);
    let splits = serde_json::to_value(&function.plan.splits).unwrap();
    assert_eq!(splits, serde_json::json!([{"nest": 2, "variable": "%i", "at": ["1"]}]));
    let repair = function.candidates_of(2, 4)[0].repair.clone().unwrap();
    assert_eq!(repair.text, "split nest 2 at %i = 1, then fuse the parts that meet");
    assert_eq!(repair.strategies, [Strategy::Split]);
    let plan = explain("test.mlir", RUNNING_DECAY, &Options::default(), 2, 4, None).unwrap().plan;
    assert!(plan[0].text.contains("Its first step is to split nest 2 at %i = 1"), "{plan:?}");
}

#[test]
fn a_split_changes_no_verdict() {
    let mut pinned = Options::default();
    pinned.decisions.push(Decision::new(NestName::Id(1), NestName::Id(2), Choice::Pin { depth: None }));
    let (split, whole) = (function(RUNNING_DECAY), report(RUNNING_DECAY, &pinned).functions.remove(0));
    assert_eq!(whole.plan.splits, []);
    for depths in split.pairs() {
        let others = whole.candidates_of(depths[0].source, depths[0].destination);
        assert!(depths.iter().zip(others).all(|(a, b)| (a.verdict, &a.witness) == (b.verdict, &b.witness)));
    }
    let explained = explain("test.mlir", TWO_JOBS, &Options::default(), 0, 1, None).unwrap();
    assert_eq!(explained.sections[0].verdict, Verdict::Illegal);
    let plan = &explained.plan[0].text;
    assert!(plan.contains("distribute loop %i of nest 0") && plan.contains("only a part fuses"), "{plan}");
}

#[test]
fn the_picture_tells_the_parts_apart() {
    let analysis = Analysis::new("test.mlir", RUNNING_DECAY, &Options::default());
    let candidate = &analysis.functions[0].report.candidates_of(2, 4)[0];
    let [cut, whole] = analysis.spaces(0, candidate, None).unwrap().grids;
    assert!(cut.is_split() && !whole.is_split());
    assert!(cut.points.iter().enumerate().all(|(position, point)| cut.part(position) == usize::from(point.at[0] >= 1)));
}
