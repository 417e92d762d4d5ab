//! `verify`: from two texts, or a dump, to verdicts.

mod dumps;
mod ourselves;
mod pairs;
mod passes;

use std::ops::ControlFlow;
use std::path::Path;

use fusescope_verify::{Event, Options, Outcome, Scope, Source, Verdict, files};

fn events(run: impl FnOnce(&mut dyn FnMut(Event) -> ControlFlow<()>) -> ControlFlow<()>) -> Vec<Event> {
    let mut events = Vec::new();
    let _ = run(&mut |event| {
        events.push(event);
        ControlFlow::Continue(())
    });
    events
}

/// Fails if a text has errors.
fn verdicts(before: &str, after: &str, options: &Options) -> Vec<Verdict> {
    let sources = [Source { name: "a", text: before }, Source { name: "b", text: after }];
    let verdicts = events(|report| files(&sources, options, report)).into_iter().map(|event| match event {
        Event::Verdict(verdict) => verdict,
        other => panic!("{other:?}"),
    });
    verdicts.collect()
}

/// `all sizes`, `these sizes`, `differs` or `unknown`.
fn gist(verdict: &Verdict) -> &'static str {
    match (verdict.result, verdict.scope) {
        (Outcome::Proved, Some(Scope::AllSizes)) => "all sizes",
        (Outcome::Proved, _) => "these sizes",
        (Outcome::Differs, _) => "differs",
        (Outcome::Unknown, _) => "unknown",
    }
}

/// The name and the text of each.
fn traps() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/planner/traps");
    let answers = std::fs::read_to_string(folder.join("ANSWERS.tsv")).unwrap();
    let names = answers.lines().skip(1).filter_map(|row| row.split('\t').next());
    names.map(|name| (name.to_owned(), std::fs::read_to_string(folder.join(format!("{name}.mlir"))).unwrap())).collect()
}
