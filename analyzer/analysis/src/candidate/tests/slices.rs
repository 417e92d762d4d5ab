//! A slice holds the source iterations that each destination iteration meets, and its bounds touch them.

use std::collections::BTreeMap;

use super::bounds_text::evaluate;
use super::run::Run;
use super::{Tally, count};
use crate::report::{Candidate, Strategy};

pub fn check(run: &Run, candidate: &Candidate, tally: &mut Tally) {
    let (source, destination) = (candidate.source, candidate.destination);
    let overlaps =
        if candidate.sibling { run.overlaps(source, destination) } else { run.dependences(source, destination) };
    let source_loops = run.loops_of(source);
    assert!(source_loops.iter().map(|it| run.name(it.var)).eq(&candidate.source_loops));
    let mut needs = BTreeMap::<Vec<i64>, Vec<usize>>::new();
    // A destination access that stands outside the shared loops belongs to no one iteration of them.
    let mut has_strays = false;
    for [a, b] in overlaps {
        match candidate.destination_loops.iter().map(|name| run.value(b, name)).collect() {
            Some(fixed) => needs.entry(fixed).or_default().push(a),
            None => has_strays = true,
        }
    }
    for (fixed, needed) in &needs {
        let bound = |event: usize, text: &str| {
            let value_of = |name: &str| match name.strip_prefix('d') {
                Some(position) => Some(fixed[position.parse::<usize>().unwrap()]),
                None => run.sizes.get(name).copied().or(run.value(event, name)),
            };
            evaluate(text, &value_of).unwrap_or_else(|| panic!("{text} has no value"))
        };
        let loops = || source_loops.iter().zip(&candidate.bounds);
        for (it, [lower, upper]) in loops() {
            let name = run.name(it.var);
            let values = || needed.iter().filter_map(|&event| Some((run.value_of(event, it.var)?, event)));
            let Some(((least, event), (most, _))) = values().min().zip(values().max()) else { continue };
            let reported = bound(event, lower)..bound(event, upper);
            assert!(reported.start <= least && most < reported.end, "{name} at {fixed:?}");
            let is_tight = reported.start == least && reported.end <= most + it.step;
            assert!(is_tight || has_strays || !candidate.tight, "{name} at {fixed:?} is {least}..={most}");
        }
        count(tally, if candidate.tight { "slice" } else { "enclosing slice" });
        if candidate.repair.as_ref().is_some_and(|repair| repair.text.starts_with("recompute")) {
            assert_eq!(candidate.repair.as_ref().unwrap().strategies, [Strategy::Recompute]);
            let holds = |event: usize| {
                loops().all(|(it, [lower, upper])| {
                    run.value_of(event, it.var)
                        .is_none_or(|value| (bound(event, lower)..bound(event, upper)).contains(&value))
                })
            };
            assert_stands_alone(run, candidate, &holds);
            count(tally, "recomputation");
        }
    }
}

/// Each read of a slice sees what it saw in the whole nest, whatever other slices have written.
fn assert_stands_alone(run: &Run, candidate: &Candidate, holds: &dyn Fn(usize) -> bool) {
    let (reads, writes): (Vec<usize>, Vec<usize>) =
        run.of(candidate.source).into_iter().partition(|&event| !run.events[event].access.is_write());
    let reads: Vec<usize> = reads.into_iter().filter(|&event| holds(event)).collect();
    for event_pairs in run.event_pairs(&reads, &writes).chunk_by(|a, b| a[0] == b[0]) {
        let last = event_pairs.iter().filter(|[read, write]| write < read).map(|[_, write]| *write).max();
        assert!(last.is_some_and(holds), "{:?} reads from outside its slice", run.iteration(event_pairs[0][0]));
    }
}
