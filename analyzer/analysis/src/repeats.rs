//! Finds the layers that a model repeats.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::report::Repeat;

/// Folding that hides fewer nests than this costs a reader more than it saves.
const LEAST_HIDDEN: usize = 16;

/// Only the commonest distances between like nests are tried as the length of a layer.
const LENGTHS_TRIED: usize = 48;

/// Runs are sought beside runs only so deep, which keeps the time linear.
const DEEPEST: usize = 6;

/// In text order. `kinds` is equal for nests that are alike.
pub fn find(kinds: &[usize]) -> Vec<Repeat> {
    within(kinds, 0, DEEPEST)
}

fn within(kinds: &[usize], offset: usize, depth: usize) -> Vec<Repeat> {
    let hidden = |it: &Repeat| it.length * (it.count - 1);
    let runs = lengths(kinds).into_iter().filter_map(|length| longest_run(kinds, length));
    let best = runs.max_by_key(|it| (hidden(it), Reverse(it.length)));
    let Some(best) = best.filter(|it| hidden(it) >= LEAST_HIDDEN && depth > 0) else { return Vec::new() };
    let best = with_first_layer(kinds, &best).unwrap_or(best);
    let end = best.nests().end;
    let mut all = within(&kinds[..best.first], offset, depth - 1);
    all.push(Repeat { first: offset + best.first, shared: best.shared.iter().map(|it| offset + it).collect(), ..best });
    all.extend(within(&kinds[end..], offset + end, depth - 1));
    all
}

/// The run with one more layer before it, which holds other nests too. The run then starts where a layer does not, and
/// the rest of its last layer follows it.
fn with_first_layer(kinds: &[usize], run: &Repeat) -> Option<Repeat> {
    let rest = (run.nests().end..kinds.len()).take_while(|&at| kinds[at] == kinds[at - run.length]).count();
    let (mut first, mut shared) = (run.first, Vec::new());
    for wanted in kinds[run.first..][rest..run.length].iter().rev() {
        let found = kinds[..first].iter().rposition(|kind| kind == wanted)?;
        shared.extend((found + 1..first).rev());
        first = found;
        (shared.len() <= run.length / 2).then_some(())?;
    }
    shared.reverse();
    Some(Repeat { first, length: run.length, count: run.count + 1, shared })
}

fn lengths(kinds: &[usize]) -> Vec<usize> {
    // A layer may hold every kind several times, so a nest's first occurrence counts as well as its last.
    let (mut seen, mut counts) = (BTreeMap::new(), BTreeMap::<usize, usize>::new());
    for (position, kind) in kinds.iter().enumerate() {
        let (first, last) = seen.entry(kind).or_insert((position, position));
        for earlier in [*first, std::mem::replace(last, position)].into_iter().filter(|&it| it < position) {
            *counts.entry(position - earlier).or_default() += 1;
        }
    }
    let mut lengths: Vec<usize> = counts.keys().copied().collect();
    lengths.sort_by_key(|length| Reverse(counts[length]));
    lengths.truncate(LENGTHS_TRIED);
    lengths
}

fn longest_run(kinds: &[usize], length: usize) -> Option<Repeat> {
    let (mut start, mut best) = (0, (0, Reverse(0)));
    for (position, (kind, next)) in kinds.iter().zip(&kinds[length..]).enumerate() {
        if kind == next {
            best = best.max(((position + 1 - start) / length, Reverse(start)));
        } else {
            start = position + 1;
        }
    }
    (best.0 > 0).then_some(Repeat { first: best.1.0, length, count: best.0 + 1, shared: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_stage_between_what_does_not_repeat() {
        let kinds = [vec![9], [1, 2, 1, 3].repeat(7), vec![8, 7], [4, 5, 6].repeat(10), vec![4]].concat();
        let repeat = |first, length, count| Repeat { first, length, count, shared: Vec::new() };
        assert_eq!(find(&kinds), [repeat(1, 4, 7), repeat(31, 3, 10)]);
    }

    #[test]
    fn the_first_layer_may_hold_what_all_share() {
        let kinds = [vec![9, 1, 8, 2, 3, 7, 4, 5], [1, 2, 3, 4, 5].repeat(5), vec![6]].concat();
        let found = find(&kinds);
        assert_eq!(found, [Repeat { first: 1, length: 5, count: 6, shared: vec![2, 5] }]);
        assert_eq!((0..5).map(|at| found[0].nest_at(at)).collect::<Vec<_>>(), [1, 3, 4, 6, 7]);
        assert_eq!(found[0].nests(), 1..kinds.len() - 1);
    }

    #[test]
    fn leaves_a_short_or_irregular_function_alone() {
        assert_eq!(find(&[1, 2].repeat(4)), []);
        assert_eq!(find(&(0..100).collect::<Vec<_>>()), []);
        assert_eq!(find(&[]), []);
    }
}
