//! What the plan does with a pair, and the figures behind it.

use fusescope_planner::Target;
use fusescope_words::{bytes, counted, duration, listed, runs, shortened};

use super::Note;
use crate::report::{self, Candidate, Figures, Kernel, Outcome, Strategy, Verdict};

/// `depths` are the candidates of one pair.
pub fn notes(function: &report::Function, depths: &[Candidate]) -> Vec<Note> {
    let candidate = Candidate::foremost(depths);
    let plan = match function.plan.target {
        Target::Cpu => "The plan for a CPU",
        _ => "The plan for a GPU",
    };
    let mut notes = decision(function, depths, plan);
    let is_theirs =
        |kernel: &&Kernel| [candidate.source, candidate.destination].iter().all(|id| kernel.nests.contains(id));
    if function.plan.kernels.iter().flatten().filter(is_theirs).any(|kernel| kernel.rescaled) {
        let text = "They run in one kernel that is rescaled: it keeps a running maximum, and corrects its sums \
                    whenever that grows. This changes rounding, so --exact and `fuse` never use it.";
        notes.push(Note::new("kernel", text));
    }
    notes
}

fn decision(function: &report::Function, depths: &[Candidate], plan: &str) -> Vec<Note> {
    let candidate = Candidate::foremost(depths);
    let Some(outcome) = &candidate.plan else {
        let why = if candidate.verdict.is_possible() {
            ": it weighs only pairs that would keep data close, and found none here"
        } else {
            ""
        };
        return vec![Note::new("plan", format!("{plan} leaves them apart{why}."))];
    };
    let how = listed(outcome.strategies.iter().map(|&strategy| manner(strategy)));
    let how = if how.is_empty() { how } else { format!(" ({how})") };
    let text = match outcome.why_apart() {
        Some(refusal) => format!("{plan} leaves them apart: {refusal}."),
        None => {
            let (company, aside) = (company(function, candidate), aside(outcome, depths));
            let splits = match &candidate.details.splits[..] {
                [] => String::new(),
                splits => format!(" Its first step is to {}, so that each part can fuse by itself.", listed(splits)),
            };
            format!("{plan} fuses them at depth {}{how}{company}.{splits}{aside}", outcome.depth)
        }
    };
    let is_possible = candidate.verdict.is_possible() || outcome.is_split();
    let figures = Some(figures(&outcome.figures)).filter(|figures| !figures.is_empty() && is_possible);
    let costs = figures.map(|figures| {
        let way = if outcome.fused { "Fusing".to_owned() } else { format!("The best fusion that it considered{how}") };
        Note::new("costs", format!("{way} {}.", listed(figures)))
    });
    let lacks_sizes = !function.plan.missing_sizes.is_empty() && candidate.verdict.is_possible();
    let advice =
        format!("The costs are unknown without a value for {}; see --param.", listed(&function.plan.missing_sizes));
    [Note::new("plan", text)].into_iter().chain(costs.or(lacks_sizes.then(|| Note::new("costs", advice)))).collect()
}

fn manner(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Align => "iteration by iteration",
        Strategy::Shift => "with a shift",
        Strategy::Interchange => "with an interchange",
        Strategy::Reverse => "with a loop reversed",
        Strategy::Tile => "with a loop cut into strips",
        Strategy::Recompute => "by recomputing a slice",
        Strategy::Inline => "by computing each value where it is used",
        Strategy::Split => "after a split",
        _ => "to share their reads",
    }
}

/// For a plan that seems to disagree with the verdicts.
fn aside(outcome: &Outcome, depths: &[Candidate]) -> &'static str {
    let is_plain = outcome.strategies.iter().all(|it| matches!(it, Strategy::Align | Strategy::Sibling));
    match depths.iter().find(|it| it.depth == outcome.depth) {
        None if outcome.strategies.contains(&Strategy::Tile) => " The loop over the strips counts in that depth.",
        _ if outcome.is_split() && depths.iter().any(|it| it.depth <= outcome.depth && !it.verdict.is_possible()) => {
            " The verdict is about the whole nests, and only a part fuses."
        }
        Some(it) if it.verdict == Verdict::Legal && !is_plain => {
            " That change is made for speed; they need none to fuse."
        }
        _ => "",
    }
}

fn company(function: &report::Function, candidate: &Candidate) -> String {
    let pair = [candidate.source, candidate.destination];
    let mut groups = function.plan.groups.iter().chain(&function.plan.inner);
    let group = groups.find(|group| pair.iter().all(|id| group.contains(id)));
    let mut others: Vec<usize> = group
        .into_iter()
        .flatten()
        .copied()
        .filter(|id| !pair.contains(id) && !function.plan.removed.contains(id))
        .collect();
    others.sort_unstable();
    match others.len() {
        0 => String::new(),
        1 => format!(", in one loop with nest {}", others[0]),
        _ => format!(", in one loop with nests {}", shortened(&runs(&others), 60)),
    }
}

fn figures(figures: &Figures) -> Vec<String> {
    let time = figures.seconds_saved.map(|saved| match saved {
        0.0 => "takes as long".to_owned(),
        _ => format!("{} {}", if saved > 0.0 { "saves" } else { "loses" }, duration(saved.abs())),
    });
    let traffic = figures.bytes_saved.map(|saved| match saved {
        0 => "moves as much data".to_owned(),
        _ => format!("moves {} {}", bytes(saved.unsigned_abs()), if saved > 0 { "less" } else { "more" }),
    });
    let positive = |figure: Option<u64>| figure.filter(|figure| *figure > 0);
    let parallelism =
        figures.parallelism_before.zip(figures.parallelism_after).filter(|(before, after)| after < before);
    let all = [
        time,
        traffic,
        positive(figures.extra_work).map(|work| format!("repeats {}", counted(work, "operation"))),
        positive(figures.footprint)
            .map(|held| format!("keeps about {} in fast memory (of {})", bytes(held), bytes(figures.capacity))),
        parallelism
            .map(|(before, after)| format!("cuts the iterations that can run in parallel from {before} to {after}")),
        positive(figures.strided_bytes).map(|strided| format!("walks {} with a stride", bytes(strided))),
    ];
    all.into_iter().flatten().collect()
}
