//! Whether a legal merge is worth making.

use super::Grouping;
use crate::align::layout::{Crossing, Summary, Way};
use crate::align::member::{Member, Order};
use crate::ledger::Entry;
use crate::trial::{self, Cost};
use crate::{Figures, Refusal};

/// Larger groups are priced by the nests where they meet and by their costliest, so that planning stays linear.
/// Without a reduction no nest decides the shape of the rest, and fewer will do.
const MOST_PRICED: usize = 48;
const MOST_PRICED_POINTWISE: usize = 6;
/// The same holds of loops for one core, whose trials hold further trials for each level inside.
const MOST_PRICED_LOOPS: usize = 3;

/// A nest with more partners and more accesses than this has its merges priced only together, with the whole plan.
const HUB: usize = 64;

pub(super) fn is_hub(member: &Member, partners: usize) -> bool {
    partners > HUB && member.stmts.iter().map(|stmt| stmt.accesses.len()).sum::<usize>() > HUB
}

impl Grouping<'_> {
    pub(super) fn best_merge(&self, ends: [usize; 2]) -> (Entry, Vec<Way>) {
        let (draft, scope) = (self.survey.draft, self.survey.scope);
        let crossings = self.crossings(ends);
        let is_pinned = crossings.iter().any(|crossing| crossing.edge.is_pinned);
        let (found, serializes) = match self.combinations(ends, &crossings, is_pinned) {
            Err(Refusal::Parallelism) => (self.combinations(ends, &crossings, true), true),
            found => (found, false),
        };
        let found = match found {
            Ok(found) => found,
            Err(refusal) => return (Entry::refused(refusal), Vec::new()),
        };
        let (best, parts) = (&found[0].1, ends.map(|end| &self.groups[end].layouts[0].summary));
        let edges = crossings.iter().map(|crossing| crossing.edge);
        let gain: f64 = edges.filter(|edge| best.is_linked || edge.is_dependence).map(|edge| edge.gain).sum();
        let before = ends.map(|end| parallelism(self.groups[end].layouts.iter().map(|layout| &layout.summary)));
        let mut figures = Figures {
            seconds_saved: None,
            bytes_saved: Some(gain as i64),
            extra_work: Some(0),
            footprint: Some((best.summary.reused + best.summary.window).ceil() as u64),
            capacity: draft.capacity() as u64,
            parallelism_before: Some(before[0].min(before[1])),
            parallelism_after: Some(parallelism(found.iter().map(|(_, one)| &one.summary))),
            strided_bytes: Some((best.summary.strided - parts[0].strided - parts[1].strided).max(0.0) as u64),
        };
        // Inside a loop, nests that do not keep in step would gain only guards.
        let is_pointless = scope.level > 0 && !best.is_linked && best.summary.is_ragged;
        let mut refusal = serializes.then_some(Refusal::Parallelism).or(is_pointless.then_some(Refusal::Dependence));
        let meeting = [crossings[0].edge.from, crossings[0].edge.to];
        if draft.is_priced(scope)
            && meeting
                .iter()
                .all(|&item| !self.is_hub[item] && trial::is_affordable(draft, &self.survey.items[item], gain))
            && !(scope.is_in_group && self.is_plain(ends, &best.summary))
        {
            let [before, after] = self.costs(ends, &crossings[0]);
            figures = after.saving(before, scope, figures);
            let is_barred = self.is_barred(ends);
            figures.seconds_saved.take_if(|saved| is_barred && *saved > 0.0);
            let is_worse = after.is_slower_than(before) || after.loses_tiles(before) || is_barred;
            refusal = refusal.or(is_worse.then(|| self.cause([before, after], &figures)));
        }
        let refusal = refusal.filter(|_| !is_pinned && !scope.merges_all);
        (Entry { strategies: best.strategies.clone(), figures, refusal }, found)
    }

    fn is_barred(&self, ends: [usize; 2]) -> bool {
        let mut items = ends.iter().flat_map(|&end| &self.groups[end].items);
        !self.survey.draft.barred.is_empty()
            && items.any(|&item| self.survey.draft.is_barred(&self.survey.items[item].node))
    }

    /// Parallel loops over one range, as they stand, lose nothing by becoming one.
    fn is_plain(&self, ends: [usize; 2], merged: &Summary) -> bool {
        let [first, second] = ends.map(|end| &self.groups[end]);
        let [one, other] = [first, second].map(|group| self.survey.members[group.items[0]].guard);
        merged.order == Order::Parallel
            && !merged.is_ragged
            && merged.distortion == 0
            && first.is_leaf == second.is_leaf
            && one == other
    }

    fn cost(&self, items: impl IntoIterator<Item = usize>) -> Cost {
        let mut items: Vec<usize> = items.into_iter().collect();
        items.sort_unstable();
        items.dedup();
        *self.costs.borrow_mut().entry(items).or_insert_with_key(|items| {
            trial::cost(self.survey.draft, items.iter().map(|&item| &self.survey.items[item]), self.survey.scope)
        })
    }

    /// The items by which each of two groups is priced.
    fn priced_items(&self, ends: [usize; 2], slots: [usize; 2]) -> [Vec<usize>; 2] {
        let groups = ends.map(|end| &self.groups[end]);
        let has_reduction = groups.iter().any(|group| group.has_reduction);
        let most = match self.survey.draft.pricing.kernels {
            None => MOST_PRICED_LOOPS,
            Some(_) if has_reduction => MOST_PRICED,
            Some(_) => MOST_PRICED_POINTWISE,
        };
        let work = |item: &usize| self.survey.members[*item].work;
        [0, 1].map(|side| {
            let items = &groups[side].items;
            if groups[0].items.len() + groups[1].items.len() <= most {
                return items.clone();
            }
            let costliest = items.iter().copied().filter(|_| has_reduction).max_by(|a, b| work(a).total_cmp(&work(b)));
            costliest.into_iter().chain([items[slots[side]]]).collect()
        })
    }

    /// Of two groups apart, and merged.
    fn costs(&self, ends: [usize; 2], crossing: &Crossing) -> [Cost; 2] {
        let sides = self.priced_items(ends, crossing.slots);
        [sides.iter().map(|side| self.cost(side.clone())).sum(), self.cost(sides.concat())]
    }

    /// What it would save to fuse the ends of an edge that something other than their price has kept apart.
    pub(super) fn figures_apart(&self, items: [usize; 2], refusal: &Refusal, figures: Figures) -> Figures {
        let (draft, scope) = (self.survey.draft, self.survey.scope);
        if !matches!(refusal, Refusal::Forbidden | Refusal::OtherFusions)
            || !draft.is_priced(scope)
            || scope.is_in_group
            || items.iter().any(|&item| self.is_hub[item])
        {
            return figures;
        }
        let sides = self.priced_items(items.map(|item| self.homes[item].0), items.map(|item| self.homes[item].1));
        let before: Cost = sides.iter().map(|side| self.cost(side.clone())).sum();
        if *refusal == Refusal::Forbidden {
            return self.cost(sides.concat()).saving(before, scope, figures);
        }
        // The two would leave their groups for a loop of their own.
        let pair = self.cost(items);
        let rest = sides.into_iter().map(|side| self.cost(side.into_iter().filter(|item| !items.contains(item))));
        if pair.parts == 1 { rest.chain([pair]).sum::<Cost>().saving(before, scope, figures) } else { figures }
    }

    /// The likeliest reason why a merge takes longer.
    fn cause(&self, [before, after]: [Cost; 2], figures: &Figures) -> Refusal {
        let is_loop = self.survey.draft.pricing.kernels.is_none();
        match () {
            () if after.loses_tiles(before) => Refusal::KernelShape,
            () if !after.is_slower_than(before) => Refusal::Slower,
            () if !is_loop && figures.parallelism_after < figures.parallelism_before => Refusal::Parallelism,
            () if is_loop && figures.strided_bytes > Some(0) => Refusal::Stride,
            () if after.bytes > before.bytes => Refusal::Footprint,
            () if is_loop && after.seconds > 1.25 * before.seconds => Refusal::Vectorization,
            () => Refusal::Slower,
        }
    }
}

/// How many iterations of a group's outer loops can run at once.
fn parallelism<'a>(layouts: impl Iterator<Item = &'a Summary>) -> u64 {
    layouts.filter(|layout| layout.order == Order::Parallel).map(|layout| layout.trips).product::<f64>() as u64
}
