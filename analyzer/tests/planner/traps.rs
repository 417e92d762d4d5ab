//! Programs that trip loop fusers, with the model-labelled answers in `traps/ANSWERS.tsv`.

use std::path::Path;

use fusescope_lower::document::Document;
use fusescope_planner::Target;

use crate::support::{on, verified};

#[test]
fn every_trap_is_right_and_reaches_its_count() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/planner/traps");
    let answers = std::fs::read_to_string(folder.join("ANSWERS.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = answers.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), 30);
    for row in rows {
        let (name, goal) = (row[0], row[4].parse::<usize>().unwrap());
        let document = Document::read(&std::fs::read_to_string(folder.join(format!("{name}.mlir"))).unwrap(), false);
        let program = &document.functions.iter().find(|it| it.program.name == name).unwrap().program;
        verified(program, &on(Target::Gpu));
        let groups = verified(program, &on(Target::Cpu)).groups;
        assert!(groups.len() <= goal, "{name}: the groups are {groups:?}");
    }
}
