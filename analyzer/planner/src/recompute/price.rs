//! Whether computing a producer again is worth it.

use super::producer::Producer;
use super::{Offer, Pass, Way};
use crate::draft::Draft;
use crate::ledger::Entry;
use crate::trial::{self, Cost};
use crate::{Figures, Refusal};

/// A way further out keeps more data and has harder bounds, so it must be clearly faster.
const CLEARLY: f64 = 0.9;

/// Inside a kernel or a trial, the simple operations that are a fair price for a byte that a thread no longer keeps.
const OPERATIONS_PER_BYTE: f64 = 4.0;

/// So many more operations for each byte outlast moving it even at a core's peak, and need no trial.
const HOPELESS: f64 = 16.0;

/// A way to feed one consumer.
pub(super) struct Choice {
    pub offer: Offer,
    pub way: Way,
    /// Of the consumer afterwards, where fusions are priced.
    cost: Option<Cost>,
}

impl Choice {
    pub fn is_better_than(&self, deeper: &Self) -> bool {
        match self.cost.zip(deeper.cost) {
            Some((own, other)) => own.seconds < CLEARLY * other.seconds,
            None => self.offer.work < deeper.offer.work,
        }
    }
}

impl Pass<'_> {
    pub(super) fn choice(
        &self,
        draft: &mut Draft,
        producer: &Producer,
        consumer: usize,
        offer: Offer,
        way: Way,
    ) -> Choice {
        let is_hopeless = draft.pricing.kernels.is_none()
            && offer.work - producer.work > HOPELESS * (producer.bytes_written + offer.bytes_read);
        let cost = (draft.is_priced(self.scope)
            && !draft.is_trial
            && !is_hopeless
            && trial::is_affordable(draft, &self.items[consumer], producer.bytes_written * self.scope.executions))
        .then(|| {
            let mut item = self.items[consumer].clone();
            way.clone().apply(draft, producer, &mut item, offer.depth, self.scope);
            trial::cost(draft, [&item], self.scope)
        });
        Choice { offer, way, cost }
    }

    /// The producer stands at `position`, and `leaves` if no other reader needs it there.
    pub(super) fn weigh(
        &self,
        draft: &Draft,
        producer: &Producer,
        position: usize,
        consumers: &[usize],
        choices: &[Choice],
        leaves: bool,
    ) -> Entry {
        let sum = |figure: fn(&Offer) -> f64| choices.iter().map(|choice| figure(&choice.offer)).sum::<f64>();
        let spared = if leaves { 1.0 } else { 0.0 };
        let extra = (sum(|offer| offer.work) - producer.work * spared).max(0.0);
        let (reread, strided) = (producer.bytes_read * (choices.len() as f64 - spared), sum(|offer| offer.strided));
        let saved = producer.bytes_written * spared + sum(|offer| offer.bytes_read) - reread - strided;
        let footprint = choices.iter().map(|choice| choice.offer.footprint).fold(0.0, f64::max);
        let mut figures = Figures {
            bytes_saved: Some((saved * self.scope.executions) as i64),
            extra_work: Some((extra * self.scope.executions) as u64),
            footprint: Some(footprint as u64),
            capacity: draft.capacity() as u64,
            strided_bytes: Some((strided * self.scope.executions) as u64),
            ..Figures::default()
        };
        let (mut is_worse, mut loses_tiles) = (extra > saved * OPERATIONS_PER_BYTE, false);
        if let Some(after) = choices.iter().map(|choice| choice.cost).sum::<Option<Cost>>() {
            let changed = consumers.iter().chain(leaves.then_some(&position));
            let before: Cost = changed.map(|&item| trial::cost(draft, [&self.items[item]], self.scope)).sum();
            figures = after.saving(before, self.scope, figures);
            (is_worse, loses_tiles) = (after.is_slower_than(before), after.loses_tiles(before));
        } else if draft.is_priced(self.scope) {
            let least = fusescope_cost::least_loss(&draft.pricing.hardware, extra, saved);
            figures.seconds_saved = Some(-least * self.scope.executions).filter(|saved| *saved < 0.0);
        }
        let is_barred = draft.is_barred(&self.items[position].node);
        figures.seconds_saved.take_if(|saved| is_barred && *saved > 0.0);
        let stays_named =
            consumers.iter().chain([&position]).any(|it| draft.stays_named(&self.items[*it].node, self.scope));
        figures.seconds_saved.take_if(|saved| stays_named && *saved > 0.0);
        let refusal = match () {
            () if stays_named => Some(Refusal::NamedOperation),
            () if loses_tiles => Some(Refusal::KernelShape),
            () if is_worse && saved < 0.0 && strided > 0.0 => Some(Refusal::Stride),
            () if is_worse && extra > 0.0 => Some(Refusal::Recomputation),
            () if footprint > draft.capacity() => Some(Refusal::Footprint),
            () if is_worse || is_barred => Some(Refusal::Slower),
            () => None,
        };
        Entry { strategies: Vec::new(), figures, refusal }
    }
}
