//! Whether a legal merge is worth making.

use super::Grouping;
use crate::align::layout::Layout;
use crate::cost::{Gain, Side};
use crate::ledger::Entry;
use crate::{Figures, Refusal};

impl Grouping<'_> {
    fn side(&self, id: usize) -> Side<'_> {
        let group = &self.groups[id];
        Side {
            layouts: group.layouts.iter().map(|layout| &layout.summary).collect(),
            work: group.work,
            is_leaf: group.is_leaf,
            has_reduction: group.has_reduction,
            contractions: group.contractions,
        }
    }

    pub(super) fn best_merge(&self, ends: [usize; 2]) -> (Entry, Vec<Layout>) {
        let (machine, scope) = (&self.survey.draft.machine, self.survey.scope);
        let crossings = self.crossings(ends);
        let found = match self.combinations(ends, &crossings) {
            Ok(found) => found,
            Err(refusal) => return (Entry::refused(refusal), Vec::new()),
        };
        let best = &found[0].1;
        let parts = ends.map(|end| self.side(end));
        let merged = Side {
            layouts: found.iter().map(|(_, one)| &one.summary).collect(),
            work: parts[0].work + parts[1].work,
            is_leaf: parts[0].is_leaf && parts[1].is_leaf,
            has_reduction: parts[0].has_reduction || parts[1].has_reduction,
            contractions: parts[0].contractions + parts[1].contractions,
        };
        let edges = || crossings.iter().map(|crossing| crossing.edge);
        let guards = ends.map(|end| self.survey.members[self.groups[end].items[0]].guard);
        let gain = Gain {
            bytes: edges().filter(|edge| best.is_linked || edge.is_dependence).map(|edge| edge.gain).sum(),
            shrinks_temporary: edges().any(|edge| edge.carries_temporary),
            adds_guards: guards[0] != guards[1],
        };
        let mut added = machine.penalties(&best.summary, scope);
        for part in &parts {
            let before = machine.penalties(part.layouts[0], scope);
            added.iter_mut().zip(before).for_each(|(after, before)| after.0 -= before.0);
        }
        let saved = gain.bytes - added[0].0 - added[1].0;
        let [stride, footprint] = added;
        let too_costly = (saved < 0.0).then_some(if stride.0 > footprint.0 { stride.1 } else { footprint.1 });
        // Inside a loop, nests that do not keep in step would gain only guards.
        let is_pointless = scope.level > 0 && !best.is_linked && best.summary.is_ragged;
        let refusal = too_costly
            .or(is_pointless.then_some(Refusal::Dependence))
            .or_else(|| machine.objection([&parts[0], &parts[1]], &merged, gain, scope));
        let refusal = refusal.filter(|_| !edges().any(|edge| edge.is_pinned));
        let figures = Figures {
            bytes_saved: Some(saved as i64),
            extra_work: Some(0),
            footprint: Some((best.summary.reused + best.summary.window).ceil() as u64),
            capacity: machine.capacity as u64,
            parallelism_before: Some(parts[0].parallelism().min(parts[1].parallelism()) as u64),
            parallelism_after: Some(merged.parallelism() as u64),
            strided_bytes: Some(stride.0.max(0.0) as u64),
        };
        let entry = Entry { strategies: best.strategies.clone(), figures, refusal };
        let kept = found.into_iter().filter(|_| entry.refusal.is_none());
        let layouts = kept.map(|(layouts, one)| Layout::combined(layouts, one)).collect();
        (entry, layouts)
    }
}
