//! Boxes around the elements of accesses, indexed so that disjoint slices of a buffer never have to be compared.

use std::collections::BTreeMap;

use crate::interval::{Interval, Intervals};
use crate::{Atom, Condition, Index};

/// An interval for each dimension. One that it lacks is unbounded, so the default meets every box.
#[derive(Clone, Debug, Default)]
pub struct ElementBox(Vec<Interval>);

impl ElementBox {
    /// Holds `element` wherever all of `domains` hold. Only their bounds on single variables count.
    pub fn around(element: &[Option<Index>], domains: &[&Condition]) -> Self {
        let mut intervals = Intervals::default();
        for part in domains.iter().flat_map(|domain| domain.conjuncts()) {
            let (Condition::AtLeastZero(row) | Condition::Zero(row)) = part else { continue };
            let &[(Atom::Var(var), sign @ (1 | -1))] = row.terms() else { continue };
            let (known, end) = (intervals.get(var), row.constant_term().saturating_mul(-sign));
            let is_equality = matches!(part, Condition::Zero(_));
            let min = if sign > 0 || is_equality { known.min.max(end) } else { known.min };
            let max = if sign < 0 || is_equality { known.max.min(end) } else { known.max };
            intervals.set(var, Interval { min, max });
        }
        Self(element.iter().map(|index| index.as_ref().map_or(Interval::ALL, |it| intervals.of(it))).collect())
    }

    pub fn hull(self, other: Self) -> Self {
        Self(self.0.into_iter().zip(other.0).map(|(a, b)| a.hull(b)).collect())
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.min <= b.max && b.min <= a.max)
    }

    pub fn side(&self, dimension: usize) -> Interval {
        self.0.get(dimension).copied().unwrap_or(Interval::ALL)
    }
}

/// Numbered boxes, sorted along the dimension in which they differ most.
pub struct BoxIndex {
    dimension: usize,
    /// By the bits of their widths, since those bound how far before a box one that meets it can start.
    by_width: BTreeMap<u32, Vec<(usize, ElementBox)>>,
}

impl BoxIndex {
    pub fn new(boxes: impl IntoIterator<Item = (usize, ElementBox)>) -> Self {
        let mut boxes: Vec<_> = boxes.into_iter().collect();
        let distinct_starts = |&dimension: &usize| {
            let mut starts: Vec<i64> = boxes.iter().map(|it| it.1.side(dimension).min).collect();
            starts.sort_unstable();
            starts.dedup();
            starts.len()
        };
        let rank = boxes.iter().map(|it| it.1.0.len()).max().unwrap_or(0);
        let dimension = (0..rank).max_by_key(distinct_starts).unwrap_or(0);
        boxes.sort_by_key(|it| it.1.side(dimension).min);
        let mut by_width: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for it in boxes {
            let side = it.1.side(dimension);
            by_width.entry(u64::BITS - side.max.abs_diff(side.min).leading_zeros()).or_default().push(it);
        }
        Self { dimension, by_width }
    }

    /// The numbers of the boxes that meet one, in order.
    pub fn meeting(&self, other: &ElementBox) -> Vec<usize> {
        let (side, mut found) = (other.side(self.dimension), Vec::new());
        let start = |it: &(usize, ElementBox)| it.1.side(self.dimension).min;
        for (&bits, boxes) in &self.by_width {
            let first = boxes.partition_point(|it| i128::from(start(it)) + (1 << bits) <= side.min.into());
            let near = boxes[first..].iter().take_while(|it| start(it) <= side.max);
            found.extend(near.filter(|it| it.1.meets(other)).map(|it| it.0));
        }
        found.sort_unstable();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::VarId;

    #[test]
    fn the_index_finds_what_a_scan_finds() {
        let ends = [i64::MIN, -9, -1, 0, 1, 2, 4, 7, 8, 40, i64::MAX];
        let sides = || ends.into_iter().flat_map(|min| ends.map(|max| Interval { min, max }));
        let boxes = sides().zip(sides().skip(17).chain(sides())).map(|(a, b)| ElementBox(vec![a, b]));
        let boxes: Vec<_> = boxes.chain([ElementBox::default()]).collect();
        let index = BoxIndex::new(boxes.iter().cloned().enumerate());
        for one in &boxes {
            let scanned: Vec<_> = (0..boxes.len()).filter(|&other| boxes[other].meets(one)).collect();
            assert_eq!(index.meeting(one), scanned);
        }
    }

    #[test]
    fn a_box_holds_every_element_of_its_domain() {
        let [i, j, k] = [0, 1, 2].map(|var| Index::from(VarId(var)));
        let domain = Condition::all([
            Condition::within(&i, &(-2).into(), &5.into()),
            Condition::equal(&j, &3.into()),
            Condition::at_least_zero(&k - &i),
        ]);
        let found = ElementBox::around(&[Some(&j - &i), Some(k), None], &[&domain]);
        assert_eq!(found.0, [Interval { min: -1, max: 5 }, Interval::ALL, Interval::ALL]);
    }
}
