//! What became of the user's pins and forbids.

use fusescope_lower::document::Function;
use fusescope_planner::{self as fusion, Choice};

use crate::candidate::Assessor;
use crate::options::{Options, Resolved};
use crate::report::{self, Decision, DecisionStatus, Witness};

pub fn statuses(resolved: &[Resolved], options: &Options, assessor: &Assessor) -> Vec<Decision> {
    let status = |it: &Resolved| {
        let (status, reason, witness) = match it.decision().map(|decision| refusal(decision, assessor)) {
            Some(None) => (DecisionStatus::Applied, None, None),
            Some(Some((reason, witness))) => (DecisionStatus::Refused, Some(reason), witness),
            None => {
                let named = &options.decisions[it.index];
                let end = usize::from(it.nests[0].is_some());
                let missing = match named.stood {
                    Some(stood) => format!("{} (line {})", stood[end].0, stood[end].1),
                    None => [&named.source, &named.destination][end].to_string(),
                };
                (DecisionStatus::Stale, Some(format!("nest {missing} has changed or is gone")), None)
            }
        };
        let [source, destination] = it.nests.map(|nest| Some(nest?.0 as usize));
        Decision { index: it.index, pinned: it.choice != Choice::Forbid, source, destination, status, reason, witness }
    };
    resolved.iter().map(status).collect()
}

/// The pair that has taken the place of one that has changed since it was decided, if there is such a pair.
pub fn successors(options: &Options, function: &report::Function, stale: &Decision) -> Option<[usize; 2]> {
    let [source, destination] = options.decisions[stale.index].stood?.map(|(id, _)| id);
    // An edit above them has moved both as far as the one that is still known.
    let (then, now) = match (stale.source, stale.destination) {
        (Some(_), Some(_)) => return None,
        (Some(now), None) => (source, now),
        (None, Some(now)) => (destination, now),
        (None, None) => (0, 0),
    };
    let [source, destination] = [(source + now).checked_sub(then)?, (destination + now).checked_sub(then)?];
    let pair = [source.min(destination), source.max(destination)];
    (!function.candidates_of(pair[0], pair[1]).is_empty()).then_some(pair)
}

/// Why the plan does not follow a decision, if it does not.
fn refusal(decision: fusion::Decision, assessor: &Assessor) -> Option<(String, Option<Witness>)> {
    let fusion::Decision { source, destination, choice } = decision;
    if source == destination {
        return Some(("it names one nest twice".to_owned(), None));
    }
    let is_fused = assessor.outcomes.share_a_loop(source, destination);
    if choice == Choice::Forbid {
        return is_fused.then(|| ("pinned fusions bring them together".to_owned(), None));
    }
    if is_fused {
        return None;
    }
    let candidate =
        assessor.engine.siblings(source, destination).and_then(|pair| assessor.candidates_of(pair).into_iter().next());
    Some(match candidate {
        None => ("they do not stand side by side in one loop body, or one of them does nothing".to_owned(), None),
        Some(it) if !it.verdict.is_possible() => (it.reason.unwrap_or_default(), it.witness),
        Some(it) => (it.plan.and_then(|plan| plan.refusal).unwrap_or("the planner found no way".to_owned()), None),
    })
}

/// A warning for each decision that none of these functions has a word about, though the options ask for it.
pub fn unmatched<'a>(options: &Options, functions: impl Iterator<Item = &'a Function> + Clone) -> Vec<String> {
    let is_narrowed = options.function.is_some() || options.chunk.is_some();
    let unmatched = options.decisions.iter().filter(|decision| match &decision.function {
        Some(_) => !is_narrowed && !functions.clone().any(|it| decision.is_about(&it.program.name, it.chunk)),
        None => {
            let alone = Options { decisions: vec![(*decision).clone()], ..Options::default() };
            functions.clone().all(|function| alone.resolve(function).is_empty())
        }
    });
    let warning = |decision: &crate::Decision| {
        let choice = if decision.choice == Choice::Forbid { "forbid" } else { "pin" };
        let why = match &decision.function {
            Some(name) => format!("there is no function named {name}"),
            None => "no function has both nests".to_owned(),
        };
        format!("the {choice} of nests {} and {} does not apply: {why}", decision.source, decision.destination)
    };
    unmatched.map(warning).collect()
}
