//! The report lists every dependence between siblings, with its distances, and no other.

use std::collections::BTreeMap;

use super::run::Run;
use super::{Tally, count};
use crate::report::{DependenceKind, Distance, Function};

/// Source, destination, buffer, kind, and the loop that carries it.
type Key<'a> = (usize, usize, &'a str, DependenceKind, Option<&'a str>);

pub fn check(run: &Run, report: &Function, tally: &mut Tally) {
    let found = brute_force(run, report);
    let listed = report.dependences.iter().map(|it| {
        (
            (it.source, it.destination, it.buffer.as_str(), it.kind, it.carried_by.as_deref()),
            (it.exact, it.distances.clone()),
        )
    });
    let listed: BTreeMap<Key, _> = listed.collect();
    if run.is_only_one() {
        assert_eq!(listed, found);
    }
    for (key, (exact, distances)) in &found {
        let (is_exact, ranges) = listed.get(key).unwrap_or_else(|| panic!("{key:?} is not listed"));
        assert!(is_exact >= exact, "{key:?} is certain");
        for (range, seen) in ranges.iter().zip(distances) {
            assert!(range.min <= seen.min && range.max.is_none_or(|max| Some(max) >= seen.max), "{key:?}: {range}");
        }
        count(tally, "dependence");
    }
}

fn brute_force<'a>(run: &'a Run, report: &Function) -> BTreeMap<Key<'a>, (bool, Vec<Distance>)> {
    let mut found = BTreeMap::<Key, (bool, Vec<Distance>)>::new();
    let events: Vec<_> = report.nests.iter().map(|nest| run.of(nest.id)).collect();
    let pairs = report.nests.iter().flat_map(|first| report.nests.iter().map(move |second| (first, second)));
    for (first, second) in pairs.filter(|(a, b)| a.id != b.id && (a.parent, a.level) == (b.parent, b.level)) {
        for [a, b] in run.event_pairs(&events[first.id], &events[second.id]).into_iter().filter(|[a, b]| a < b) {
            let Some(kind) = run.kind([a, b]) else { continue };
            let distances: Vec<i64> = run.iteration(a).iter().zip(run.iteration(b)).map(|(a, b)| b - a).collect();
            let carrier = (0..first.level).find(|&level| distances[level] != 0);
            let key =
                (first.id, second.id, run.buffer(a), kind, carrier.map(|level| run.name(run.loops(a)[level].var)));
            let point = |&it: &i64| Distance { min: Some(it), max: Some(it) };
            let (exact, ranges) = found.entry(key).or_insert_with(|| (false, distances.iter().map(point).collect()));
            *exact |= run.is_exact([a, b]);
            ranges.truncate(distances.len());
            for (range, &distance) in ranges.iter_mut().zip(&distances) {
                *range = Distance { min: range.min.min(Some(distance)), max: range.max.max(Some(distance)) };
            }
        }
    }
    found
}
