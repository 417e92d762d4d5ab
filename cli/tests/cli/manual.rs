//! Runs the manual's examples as they are written. They need Graphviz, GNU parallel and an OpenCL device.

use crate::Desk;

/// Runs a page's `sh` blocks in order, in one folder.
fn follow(page: &str) -> Desk {
    let blocks: Vec<_> = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let desk = Desk::with(&[]);
    desk.shell(&format!("set -exo pipefail\nPATH=$(dirname \"$0\"):$PATH\n{}", blocks.concat())).exits(0);
    desk
}

#[test]
fn the_examples_of_commands_work() {
    let desk = follow(include_str!("../../../docs/commands.md"));
    assert!(desk.read("harris.svg").contains("<svg"));
    assert_eq!(desk.read("all.jsonl"), desk.read("baseline.jsonl"));
    assert_eq!(desk.read("joined.jsonl"), desk.read("baseline.jsonl"));
}

#[test]
fn the_examples_of_sessions_work() {
    assert_eq!(follow(include_str!("../../../docs/sessions.md")).groups("work.ron"), "[[0,1,2]]");
}
