//! A picture has an arrow wherever two shown iterations meet, and it points the way that fusion would run them.

use std::collections::BTreeMap;

use super::run::Run;
use super::verdicts::Fusion;
use super::{Tally, count};
use crate::report::Candidate;
use crate::space::{Repaired, Spaces};

pub fn check(run: &Run, candidate: &Candidate, spaces: &Spaces, tally: &mut Tally) {
    let run = run.with(&spaces.values.iter().cloned().collect());
    let (source, destination, level) = (candidate.source, candidate.destination, run.level(candidate.source));
    let mut overlaps =
        if candidate.sibling { run.overlaps(source, destination) } else { run.dependences(source, destination) };
    overlaps.retain(|&[a, _]| {
        run.loops(a)[..level].iter().zip(run.iteration(a)).all(|(it, value)| run.sizes[run.name(it.var)] == *value)
    });
    let fusion = Fusion::new(&run, candidate);
    let aligned = fusion.aligned(candidate.depth - level);
    let position = |side: usize, event: usize| {
        let (grid, window) = (&spaces.grids[side], spaces.grids[side].window);
        let value = |axis: usize| run.value(event, &grid.loops[axis].name);
        Some([window.rows.map_or(Some(0), value)?, value(window.columns)?])
    };
    let mut expected = BTreeMap::new();
    for [a, b] in overlaps {
        // An access outside a shown loop is drawn at one end of it, which is a matter of taste.
        let Some((from, to)) = position(0, a).zip(position(1, b)) else { return };
        let point = |side: usize, at| spaces.grids[side].points.iter().position(|point| point.at == at);
        let Some((from, to)) = point(0, from).zip(point(1, to)) else { continue };
        let kind = run.kind([a, b]);
        let backward = expected.entry((from, to, kind, run.buffer(a), run.is_exact([a, b]))).or_insert(false);
        *backward |= kind.is_some() && fusion.flips([a, b], &aligned);
        let is_listed = |side: usize, point: usize, event: usize| {
            spaces.touched(side, point).iter().filter(|it| it.buffer == run.buffer(event)).any(|it| {
                let mut subscripts = it.ranges.iter().zip(&run.events[event].element);
                subscripts
                    .all(|(range, value)| range.zip(*value).is_none_or(|([min, max], it)| (min..=max).contains(&it)))
            })
        };
        assert!(expected.len() > 2 || (is_listed(0, from, a) && is_listed(1, to, b)));
    }
    let drawn = spaces
        .arrows
        .iter()
        .map(|it| ((it.source, it.destination, it.kind, &spaces.buffers[it.buffer][..], it.exact), it.backward));
    assert_eq!(drawn.collect::<BTreeMap<_, _>>(), expected);
    for arrow in &spaces.arrows {
        assert_eq!(arrow.backward_after, arrow.backward && spaces.repaired == Repaired::Unchanged);
        count(tally, "arrow");
    }
    assert_eq!(spaces.witness.is_some(), spaces.witness_points.is_some());
}
