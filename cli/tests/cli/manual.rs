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
fn the_example_of_triton_works_in_its_interpreter() {
    let page = include_str!("../../../docs/triton.md");
    let example = page.split("```python\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let script = example.replace("\"cuda\"", "\"cpu\"") + "torch.testing.assert_close(out, (a @ b + bias).relu())";
    let desk = follow(page);
    let mut python = desk.command(concat!(env!("CARGO_MANIFEST_DIR"), "/../.torch/bin/python"));
    let output = fusescope_testing::run_tool(python.env("TRITON_INTERPRET", "1").args(["-c", &script]));
    output.into_iter().for_each(|output| _ = crate::Outcome::from(output).exits(0));
}

#[test]
fn the_examples_of_sessions_work() {
    assert_eq!(follow(include_str!("../../../docs/sessions.md")).groups("work.ron"), "[[0,1,2]]");
}
