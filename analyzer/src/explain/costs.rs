//! What the plan does with a pair, and the figures behind it.

use super::Note;
use crate::fusion::Target;
use crate::report::words::{bytes, counted, listed, runs, shortened};
use crate::report::{self, Candidate, Figures};

pub fn notes(function: &report::Function, candidate: &Candidate) -> Vec<Note> {
    let plan = match function.plan.target {
        Target::Cpu => "The plan for a CPU",
        Target::Gpu => "The plan for a GPU",
    };
    let Some(outcome) = &candidate.plan else {
        let why = if candidate.verdict.is_possible() {
            ": it weighs only pairs that would keep data close, and found none here"
        } else {
            ""
        };
        return vec![Note::new("plan", format!("{plan} leaves them apart{why}."))];
    };
    let how = if outcome.strategies.is_empty() { String::new() } else { format!(" ({})", listed(&outcome.strategies)) };
    let text = match &outcome.refusal {
        Some(refusal) => format!("{plan} leaves them apart: {refusal}."),
        None => format!("{plan} fuses them at depth {}{how}{}.", outcome.depth, company(function, candidate)),
    };
    let figures =
        Some(figures(&outcome.figures)).filter(|figures| !figures.is_empty() && candidate.verdict.is_possible());
    let costs = figures.map(|figures| {
        let way = if outcome.fused { "Fusing".to_owned() } else { format!("The best way that it weighed{how}") };
        Note::new("costs", format!("{way} {}.", listed(figures)))
    });
    let lacks_sizes = function.plan.bytes_before.is_none() && candidate.verdict.is_possible();
    let advice = "They depend on sizes that have no value yet; --param gives them one.";
    [Note::new("plan", text)].into_iter().chain(costs.or(lacks_sizes.then(|| Note::new("costs", advice)))).collect()
}

fn company(function: &report::Function, candidate: &Candidate) -> String {
    let pair = [candidate.source, candidate.destination];
    let mut groups = function.plan.groups.iter().chain(&function.plan.inner);
    let group = groups.find(|group| pair.iter().all(|id| group.contains(id)));
    let mut others: Vec<usize> = group.into_iter().flatten().copied().filter(|id| !pair.contains(id)).collect();
    others.sort_unstable();
    match others.len() {
        0 => String::new(),
        1 => format!(", in one loop with nest {}", others[0]),
        _ => format!(", in one loop with nests {}", shortened(&runs(&others), 60)),
    }
}

fn figures(figures: &Figures) -> Vec<String> {
    let traffic = figures.bytes_saved.map(|saved| match saved {
        0 => "saves no memory traffic".to_owned(),
        _ => format!("{} {} of memory traffic", if saved > 0 { "saves" } else { "adds" }, bytes(saved.unsigned_abs())),
    });
    let positive = |figure: Option<u64>| figure.filter(|figure| *figure > 0);
    let parallelism =
        figures.parallelism_before.zip(figures.parallelism_after).filter(|(before, after)| before != after);
    let all = [
        traffic,
        positive(figures.extra_work).map(|work| format!("repeats {}", counted(work, "operation"))),
        positive(figures.footprint)
            .map(|held| format!("keeps {} live (fast memory holds {})", bytes(held), bytes(figures.capacity))),
        parallelism
            .map(|(before, after)| format!("takes the iterations that can run at once from {before} to {after}")),
        positive(figures.strided_bytes).map(|strided| format!("walks {} with a stride", bytes(strided))),
    ];
    all.into_iter().flatten().collect()
}
