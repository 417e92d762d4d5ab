//! What a whole program costs before and after its plan, and each fusion's share of the difference.

use std::collections::BTreeMap;

use fusescope_cost::Price;
use fusescope_ir::{Id, NestId, Program, StatementId};
use petgraph::unionfind::UnionFind;

use crate::Outcome;

#[derive(Clone, Debug)]
pub struct Forecast {
    /// One price for each kernel or loop, with nothing fused.
    pub before: Vec<Price>,
    pub after: Vec<Price>,
    /// The seconds that no plan can beat.
    pub floor: f64,
}

/// The seconds of some kernels or loops in all.
pub fn seconds(prices: &[Price]) -> f64 {
    prices.iter().fold(0.0, |sum, price| sum + price.seconds)
}

/// `None` if the sum overflows.
pub fn bytes(prices: &[Price]) -> Option<u64> {
    prices.iter().try_fold(0u64, |sum, price| sum.checked_add(price.bytes as u64).filter(|sum| *sum < u64::MAX))
}

/// What the plan saves in each set of outermost nests that share kernels or loops.
pub(super) struct Savings {
    /// For each nest, the nest that names its set.
    sets: Vec<usize>,
    /// Seconds and bytes.
    saved: BTreeMap<usize, [f64; 2]>,
}

impl Savings {
    pub fn new(program: &Program, forecast: &Forecast, outcomes: &[Outcome]) -> Self {
        let mut owners = BTreeMap::new();
        let mut sets = UnionFind::new(program.nests.len());
        for (id, nest) in program.nests.iter() {
            match nest.parent {
                Some(parent) => _ = sets.union(parent.position(), id.position()),
                None => owners.extend(nest.statements.clone().map(|it| (StatementId(it), id.position()))),
            }
        }
        let nests =
            |price: &Price| price.statements.iter().filter_map(|it| owners.get(it).copied()).collect::<Vec<_>>();
        for price in forecast.before.iter().chain(&forecast.after) {
            nests(price).windows(2).for_each(|pair| _ = sets.union(pair[0], pair[1]));
        }
        for outcome in outcomes.iter().filter(|outcome| outcome.refusal.is_none()) {
            sets.union(outcome.source.position(), outcome.destination.position());
        }
        let (sets, mut saved) = (sets.into_labeling(), BTreeMap::<usize, [f64; 2]>::new());
        for (prices, sign) in [(&forecast.before, 1.0), (&forecast.after, -1.0)] {
            for price in prices {
                let Some(&nest) = nests(price).first() else { continue };
                let [seconds, bytes] = saved.entry(sets[nest]).or_default();
                (*seconds, *bytes) = (*seconds + sign * price.seconds, *bytes + sign * price.bytes.floor());
            }
        }
        Self { sets, saved }
    }

    /// The nests of each set that would take longer than it did.
    pub fn losers(&self, forecast: &Forecast) -> impl Iterator<Item = NestId> {
        let noise = seconds(&forecast.before) * 1e-6;
        let loses = move |set: &usize| self.saved.get(set).is_some_and(|saved| saved[0] < -noise);
        self.sets.iter().enumerate().filter(move |(_, set)| loses(set)).map(|(nest, _)| NestId::new(nest))
    }

    /// Each fusion was priced against the groups of its moment. This scales their figures so that they add up.
    pub fn share_out(&self, outcomes: &mut [Outcome], bandwidth: f64) {
        let mut fused: BTreeMap<usize, Vec<&mut Outcome>> = BTreeMap::new();
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.refusal.is_none()) {
            fused.entry(self.sets[outcome.source.position()]).or_default().push(outcome);
        }
        for (set, mut outcomes) in fused {
            let [all_seconds, all_bytes] = self.saved.get(&set).copied().unwrap_or_default();
            let bytes = |outcome: &Outcome| outcome.figures.bytes_saved.unwrap_or(0) as f64;
            let seconds = |outcome: &Outcome| outcome.figures.seconds_saved.unwrap_or(bytes(outcome) / bandwidth);
            let seconds = shares(outcomes.iter().map(|it| seconds(it)).collect(), all_seconds);
            let bytes = shares(outcomes.iter().map(|it| bytes(it)).collect(), all_bytes);
            let mut sum = 0.0f64;
            for ((outcome, seconds), bytes) in outcomes.iter_mut().zip(seconds).zip(bytes) {
                // Rounding the running sum loses no byte.
                let whole = (sum + bytes).round() - sum.round();
                sum += bytes;
                (outcome.figures.seconds_saved, outcome.figures.bytes_saved) = (Some(seconds), Some(whole as i64));
            }
        }
    }
}

/// The parts, each moved in proportion to its size until they add up to `total`.
fn shares(parts: Vec<f64>, total: f64) -> Vec<f64> {
    let (missing, size) = (total - parts.iter().sum::<f64>(), parts.iter().map(|part| part.abs()).sum::<f64>());
    let weight = |part: f64| if size > 0.0 { part.abs() / size } else { 1.0 / parts.len() as f64 };
    parts.iter().map(|&part| part + missing * weight(part)).collect()
}
