//! Splitting: cuts nests into parts before they are planned, where a part can fuse and the whole cannot.
//!
//! A split gains nothing by itself, so it has no trial of its own. The function is planned again with it, and that plan
//! is kept if it is better and the checker passes it.

mod distribute;
mod range;
mod seam;

pub(super) use range::rejoin;

use std::collections::BTreeSet;

use fusescope_cost::Price;
use fusescope_cost::estimate::Sizes;
use fusescope_ir::{BufferId, BufferKind, Index, LoopMode, NestId, Node, Program, allocations, walk_mut};
use fusescope_mapping::Style;

use crate::forecast::{Forecast, seconds};
use crate::groups::Groups;
use crate::retreat::Retreat;
use crate::trial::{LARGE_CONTRACTION, TIE};
use crate::{Plan, Planner, Strategy};

/// Parts make more code, so unless they spare an array, a plan with them may take at most this share of the time.
const CLEARLY: f64 = 0.95;

/// The share of a plan's traffic that a split must have at stake.
const LEAST_STAKE: f64 = 0.04;

/// A function is planned again at most so often, and only while its nests add up to so many.
const MOST_PLANS: usize = 4;
const MOST_NESTS_PLANNED: usize = 400;

/// One cut through a loop of a nest.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub nest: NestId,
    /// The name of the loop's variable.
    pub variable: String,
    /// The value with which the later part starts; `None` if the loop is distributed over its statements.
    pub at: Option<Index>,
}

/// Where to start splitting.
#[derive(Clone, Copy)]
enum Seed {
    Temporary(BufferId),
    Nest(NestId),
}

impl Planner<'_> {
    /// Replaces a finished plan by one with splits, if that is better. It took `unjoined` seconds before its kernels
    /// were joined.
    pub(super) fn split(&self, plan: &mut Plan, forecast: &mut Forecast, mut unjoined: f64) {
        let mut plans_left = (MOST_NESTS_PLANNED / self.program.nests.len().max(1)).min(MOST_PLANS);
        // A pin applies the repair of its verdict, which is about whole nests.
        if self.settings.has_pins() || self.settings.only_pinned || plans_left == 0 {
            return;
        }
        let mut kept = None;
        for seed in self.seeds(plan, forecast) {
            if plans_left == 0 {
                break;
            }
            let mut parts = kept.as_ref().unwrap_or(self.program).clone();
            let splits = match seed {
                Seed::Temporary(buffer) => range::split(&mut parts, buffer, self.solver),
                Seed::Nest(nest) => distribute::distribute(&mut parts, nest).map(|split| vec![split]),
            };
            let Some(splits) = splits else { continue };
            plans_left -= 1;
            forget_modes(&mut parts.body);
            let mut next = forecast.clone();
            let Some(mut other) = self.plan_parts(&parts, plan, &mut next, unjoined) else { continue };
            other.splits.extend(splits);
            name_strategy(self.program, &mut other);
            let other_unjoined = seconds(&next.after);
            self.finish(&mut other, &mut next);
            if is_better([&forecast.after, &next.after], stored(&other).len() < stored(plan).len()) {
                (*plan, *forecast, unjoined, kept) = (other, next, other_unjoined, Some(parts));
            }
        }
    }

    /// The temporaries that a plan still stores, and the nests that it keeps from a partner: the most at stake first.
    fn seeds(&self, plan: &Plan, forecast: &Forecast) -> Vec<Seed> {
        let (program, sizes) = (self.program, Sizes::new(&self.settings.sizes));
        // A temporary is written, and read at least once.
        let temporaries = stored(plan).into_iter().map(|it| (2.0 * sizes.buffer_bytes(&program.buffers[it]), it));
        let mut seeds: Vec<_> = temporaries.map(|(bytes, it)| (bytes, Seed::Temporary(it))).collect();

        let refused = plan.outcomes.iter().filter(|it| it.refusal.is_some());
        let mut nests: Vec<NestId> = refused.flat_map(|it| [it.source, it.destination]).collect();
        nests.sort_unstable();
        nests.dedup();
        let least = LEAST_STAKE * forecast.after.iter().map(|price| price.bytes).sum::<f64>();
        let heavy: Vec<&Price> = forecast.after.iter().filter(|price| price.bytes >= least).collect();
        for nest in nests {
            let ids = &program.nests[nest].statements;
            let own = heavy.iter().filter(|price| price.statements.iter().any(|id| ids.contains(&id.0)));
            seeds.push((own.map(|price| price.bytes).sum(), Seed::Nest(nest)));
        }
        seeds.retain(|seed| seed.0 >= least);
        seeds.sort_by(|a, b| b.0.total_cmp(&a.0));
        seeds.into_iter().map(|seed| seed.1).collect()
    }

    /// The plan of a split program, if it takes at most `bound` seconds and equals the original. Sets its prices.
    fn plan_parts(&self, parts: &Program, earlier: &Plan, forecast: &mut Forecast, bound: f64) -> Option<Plan> {
        let proposal = Planner { program: parts, ..*self }.without_losses(&Retreat::default(), forecast);
        let (fused, Groups { outer, inner, removed }) =
            proposal.change.filter(|_| seconds(&forecast.after) <= bound * (1.0 + TIE))?;
        Some(Plan {
            fused: fusescope_check::verify(self.program, fused, self.settings.budget).ok()?,
            changed: true,
            groups: outer,
            inner,
            removed,
            splits: earlier.splits.clone(),
            outcomes: proposal.outcomes,
            forecast: None,
            missing: Vec::new(),
            warnings: Vec::new(),
            kernels: self.pricing.kernels,
        })
    }
}

/// The buffers of the original of which a plan keeps more than a scalar.
fn stored(plan: &Plan) -> BTreeSet<BufferId> {
    let buffers = allocations(&plan.fused.body).into_iter().map(|id| (id, &plan.fused.buffers[id]));
    let arrays = buffers.filter(|(_, it)| matches!(it.kind, BufferKind::Local) && !it.shape.is_empty());
    arrays.map(|(id, it)| it.replaces.unwrap_or(id)).collect()
}

/// A gain counts only if something has fused. The same work in other pieces differs by the model's error alone.
fn is_better(prices @ [before, after]: [&[Price]; 2], spares_an_array: bool) -> bool {
    let [bytes_before, bytes_after] = prices.map(|it| it.iter().map(|price| price.bytes).sum::<f64>());
    let is_faster =
        seconds(after) < CLEARLY * seconds(before) && (after.len() < before.len() || bytes_after < bytes_before);
    let is_smaller = spares_an_array && after.len() <= before.len() && seconds(after) <= seconds(before) * (1.0 + TIE);
    (is_faster || is_smaller) && keeps_tiles(before, after)
}

/// A reduction's mark names a buffer, which may now be in pieces.
fn forget_modes(body: &mut [Node]) {
    walk_mut(body, &mut |node| {
        if let Node::Loop(it) = node {
            it.mode = LoopMode::Sequential;
        }
    });
}

fn name_strategy(program: &Program, plan: &mut Plan) {
    for outcome in plan.outcomes.iter_mut().filter(|it| it.refusal.is_none()) {
        let pair = [outcome.source, outcome.destination];
        if plan.splits.iter().any(|split| pair.iter().any(|&nest| split.lies_in(program, nest))) {
            outcome.strategies.retain(|&strategy| strategy != Strategy::Align);
            outcome.strategies.push(Strategy::Split);
        }
    }
}

/// Parts of a contraction are counted by their operations, which also hold those of what has joined them.
fn keeps_tiles(before: &[Price], after: &[Price]) -> bool {
    let tiled = |prices: &[Price], least: f64| -> f64 {
        let tiled = prices.iter().filter(|it| it.shape == Style::Tiles.name() && it.operations >= least);
        tiled.map(|it| it.operations).sum()
    };
    tiled(after, 0.0) >= CLEARLY * tiled(before, LARGE_CONTRACTION)
}

impl Split {
    /// Whether it cuts this nest or one inside it.
    pub fn lies_in(&self, program: &Program, nest: NestId) -> bool {
        std::iter::successors(Some(self.nest), |&it| program.nests[it].parent).any(|it| it == nest)
    }
}
