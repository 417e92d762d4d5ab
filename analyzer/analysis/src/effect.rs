//! What a change of decisions or sizes did to a function's plan.

use std::collections::BTreeSet;

use crate::report::Function;

/// Each figure before and after; `None` where a size is unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub seconds: [Option<f64>; 2],
    pub bytes: [Option<u64>; 2],
    /// Kernels, or loops on one core.
    pub kernels: [usize; 2],
    pub unit: &'static str,
    /// The pairs that now share a loop and did not, apart from those that a decision names.
    pub joined: Vec<[usize; 2]>,
    /// The same for those that no longer do.
    pub parted: Vec<[usize; 2]>,
}

impl Effect {
    /// Both reports must be of the same text.
    pub fn between(before: &Function, after: &Function) -> Self {
        let both = [before, after];
        let [was, is] = both.map(|function| {
            let fused = function.candidates.iter().filter(|it| it.plan.as_ref().is_some_and(|plan| plan.fused));
            fused.map(|it| [it.source, it.destination]).collect::<BTreeSet<_>>()
        });
        let decisions = both.into_iter().flat_map(|function| &function.decisions);
        let decided: BTreeSet<_> = decisions.filter_map(|it| Some([it.source?, it.destination?])).collect();
        // Which pairs are listed depends a little on what the planner has weighed.
        let is_news = |pair: &[usize; 2]| {
            !decided.contains(pair) && both.iter().all(|it| !it.candidates_of(pair[0], pair[1]).is_empty())
        };
        Self {
            seconds: both.map(|it| it.plan.seconds_after),
            bytes: both.map(|it| it.plan.bytes_after),
            kernels: both.map(|it| it.plan.kernels.as_ref().map_or_else(|| it.plan.groups.len(), Vec::len)),
            unit: after.plan.unit(),
            joined: is.difference(&was).copied().filter(is_news).collect(),
            parted: was.difference(&is).copied().filter(is_news).collect(),
        }
    }
}
