//! A report for a person at a terminal.

use std::collections::BTreeMap;

use fusescope_planner::Target;
use fusescope_words::{bytes, counted, duration, joined, listed, percent, printable, runs};

use super::table::{Row, Table};
use super::{Advice, Candidate, Decision, DecisionStatus, Dependence, Function, HotSpot, Nest, Report, Verdict};

/// A function with more nests than this is summed up, unless the full report is asked for.
const LISTED_NESTS: usize = 16;

/// The rows of each list in a summary.
const SUMMARY_ROWS: usize = 5;

impl Report {
    /// What `analyze` prints: for each function, where its time goes and what to change. A small function also has its
    /// nests, dependences, candidates and plan. Diagnostics are left out.
    pub fn text(&self) -> String {
        self.printed(false)
    }

    /// What `analyze --full` prints: the same, with every list whole for a function of any size.
    pub fn full_text(&self) -> String {
        self.printed(true)
    }

    fn printed(&self, is_full: bool) -> String {
        let text = |function: &Function| {
            let rest =
                if is_full || function.nests.len() <= LISTED_NESTS { details(function) } else { digest(function) };
            let tables: String = answer(function, is_full).iter().chain(&rest).map(Table::text).collect();
            format!("{}\n{tables}", printable(&title(&self.file, function)))
        };
        self.functions.iter().map(text).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn title(file: &str, function: &Function) -> String {
    let plan = &function.plan;
    let lead = format!("{file}:{}: @{}: {}", function.line, function.name, function.headline().replace('→', "->"));
    let target = if plan.target == Target::Cpu { "cpu" } else { "gpu" };
    let traffic = match (plan.bytes_before, plan.bytes_after) {
        _ if function.nests.is_empty() => return lead,
        (Some(before), Some(after)) if before == after => format!("memory traffic {}", bytes(before)),
        (Some(before), Some(after)) => format!("memory traffic {} -> {}", bytes(before), bytes(after)),
        _ if plan.missing_sizes.is_empty() => "memory traffic too large to count".to_owned(),
        _ => format!("time and memory traffic unknown (no value for {}; see --param)", listed(&plan.missing_sizes)),
    };
    format!("{lead} for {target}, {traffic}")
}

/// Where the time goes, and what to do next.
pub(super) fn answer(function: &Function, is_full: bool) -> [Table; 3] {
    let (summary, limit) = (&function.summary, if is_full { usize::MAX } else { SUMMARY_ROWS });
    let spots = summary.hot_spots.iter().filter_map(|spot| hot_spot_row(function, spot));
    [
        Table::new("predicted time", time_rows(function).into_iter().flatten().map(|line| vec![line])),
        Table::new("where it goes", spots).at_most(limit),
        Table::new("what would gain most", summary.advice.iter().flat_map(|it| advice_rows(function, it))),
    ]
}

pub(super) fn details(function: &Function) -> Vec<Table> {
    let lists = [
        Table::new("nests", function.nests.iter().map(nest_row)),
        Table::new("dependences", function.dependences.iter().map(dependence_row)),
        Table::new("candidates", pair_rows(function)),
        Table::new("plan", plan_rows(function)),
    ];
    lists.into_iter().chain(caveats(function)).collect()
}

fn digest(function: &Function) -> Vec<Table> {
    let layers = function.repeats.iter().map(|it| {
        let (first, last) = (&function.nests[it.first], &function.nests[it.nest_at(it.length - 1)]);
        vec![
            format!("×{}", it.count),
            format!("nests {}-{}, lines {}-{}", first.id, last.id, first.line, last.end_line),
        ]
    });
    let lists = [
        Table::new("repeated layers", layers),
        Table::new("pairs of nests, at their outermost loop that repeats", [vec![verdict_counts(function)]]),
    ];
    lists.into_iter().chain(caveats(function)).map(|it| it.at_most(SUMMARY_ROWS)).collect()
}

fn caveats(function: &Function) -> [Table; 4] {
    let mut kinds = BTreeMap::new();
    for it in &function.opaque {
        kinds.entry((&it.op, super::kind_of_reason(&it.reason))).or_insert((it, 0)).1 += 1;
    }
    let mut kinds: Vec<_> = kinds.into_values().collect();
    kinds.sort_by_key(|(first, _)| first.line);
    let opaque = kinds
        .into_iter()
        .map(|(it, count)| vec![format!("line {}{}", it.line, times(count)), it.op.clone(), it.reason.clone()]);
    [
        Table::new("dispatches", super::dispatch::rows(function)),
        Table::new("decisions", function.decisions.iter().map(decision_row)),
        Table::new("not modelled", opaque),
        Table::new("assumptions", function.assumptions.iter().map(|assumption| vec![assumption.clone()])),
    ]
}

/// ` ×28`, or nothing for one.
fn times(count: usize) -> String {
    if count > 1 { format!(" ×{count}") } else { String::new() }
}

fn time_rows(function: &Function) -> Option<[String; 3]> {
    let (plan, traffic) = (&function.plan, function.plan.traffic?);
    let [before, after, floor] = [plan.seconds_before?, plan.seconds_after?, plan.seconds_floor?].map(duration);
    let form = if plan.unit() == "loop" { "one core of " } else { "" };
    let share = |(name, part): (&str, u64)| format!("{} {name}", percent(part as f64 / traffic.total().max(1) as f64));
    Some([
        format!("{before} -> {after} on {form}{}; the machine's floor is {floor}", plan.machine.as_ref()?),
        format!("the traffic that is left is {}", listed(traffic.parts().map(share))),
        function.summary.conclusion.clone()?,
    ])
}

fn hot_spot_row(function: &Function, spot: &HotSpot) -> Option<Row> {
    let kernel = &function.plan.kernels.as_ref()?[spot.kernels[0]];
    let place = kernel.main.map(|id| format!("nest {id}, line {}", function.nests[id].line));
    Some(vec![
        percent(spot.seconds / function.plan.seconds_after?),
        duration(spot.seconds) + &times(spot.kernels.len()),
        format!("{}-bound {}", kernel.bound, kernel.shape),
        place.unwrap_or_default(),
        kernel.name.clone(),
    ])
}

fn advice_rows(function: &Function, advice: &Advice) -> [Row; 3] {
    let names = advice.nests.iter().map(|&id| format!("nest {id} is {}", function.nests[id].name));
    [
        vec![format!("up to {}{}", duration(advice.seconds), times(advice.count)), advice.finding.clone()],
        vec![String::new(), advice.change.clone()],
        vec![String::new(), format!("({})", names.collect::<Vec<_>>().join("; "))],
    ]
}

fn nest_row(nest: &Nest) -> Row {
    let loops = nest.loops.iter().map(|it| {
        let step = if it.step == 1 { String::new() } else { format!(" step {}", it.step) };
        format!("{} {}..{}{step} {}", it.variable, it.lower, it.upper, it.kind)
    });
    let parent = nest.parent.map(|parent| format!(", in {parent}")).unwrap_or_default();
    vec![nest.id.to_string(), format!("line {}{parent}", nest.line), nest.name.clone(), joined(loops)]
}

fn dependence_row(dependence: &Dependence) -> Row {
    let distance = format!("distance ({})", joined(&dependence.distances));
    let notes = [
        (!dependence.distances.is_empty()).then_some(distance),
        dependence.carried_by.as_ref().map(|variable| format!("across iterations of {variable}")),
        (!dependence.exact).then(|| "possible, not certain".to_owned()),
        dependence.overwritten.then(|| "overwritten in between".to_owned()),
    ];
    vec![
        format!("{} -> {}", dependence.source, dependence.destination),
        dependence.kind.to_string(),
        dependence.buffer.clone(),
        joined(notes.into_iter().flatten()),
    ]
}

/// For each pair: its verdicts, with depths that read alike merged, and then the plan's word.
fn pair_rows(function: &Function) -> Vec<Row> {
    let mut rows = Vec::new();
    for depths in function.pairs() {
        let first = Candidate::foremost(depths);
        let mut name = format!("{} -> {}", first.source, first.destination);
        for alike in depths.chunk_by(|a, b| (a.verdict, detail(a)) == (b.verdict, detail(b))) {
            let depth = match alike {
                [first, .., last] => format!("depth {}-{}", first.depth, last.depth),
                _ => format!("depth {}", alike[0].depth),
            };
            rows.push(vec![std::mem::take(&mut name), depth, alike[0].verdict.to_string(), detail(&alike[0])]);
            let relaxed = alike.iter().find_map(|it| Some((it.depth, it.relaxed_repair.as_ref()?)));
            rows.extend(relaxed.map(|(depth, repair)| {
                let text = format!("{}; that changes rounding", repair.text);
                vec![String::new(), format!("depth {depth}"), "relaxed".to_owned(), text]
            }));
        }
        if let Some(outcome) = first.plan.as_ref().filter(|it| first.verdict.is_possible() || it.is_split()) {
            let gain = match outcome.figures.seconds_saved {
                Some(saved) if saved > 0.0 && outcome.fused => format!(", saves {}", duration(saved)),
                Some(saved) if saved < 0.0 && outcome.fused => format!(", loses {}", duration(-saved)),
                _ => String::new(),
            };
            rows.push(vec![String::new(), "plan".to_owned(), format!("{outcome}{gain}")]);
        }
    }
    rows
}

fn detail(candidate: &Candidate) -> String {
    match (&candidate.repair, &candidate.reason) {
        (Some(repair), _) => repair.text.clone(),
        (_, Some(reason)) => reason.clone(),
        _ if candidate.sibling && candidate.buffers.is_empty() => "no dependence".to_owned(),
        _ if candidate.sibling => format!("no dependence; both read {}", joined(&candidate.buffers)),
        _ => String::new(),
    }
}

fn verdict_counts(function: &Function) -> String {
    let count = |verdict| function.pairs().filter(|depths| Candidate::foremost(depths).verdict == verdict).count();
    let verdicts = [Verdict::Legal, Verdict::Repairable, Verdict::Illegal, Verdict::Unknown];
    let fused = function.pairs().filter(|depths| depths[0].plan.as_ref().is_some_and(|plan| plan.fused)).count();
    let counts = joined(verdicts.map(|verdict| format!("{} {verdict}", count(verdict))));
    format!("{counts}; the plan fuses {}; --full lists them", counted(fused, "pair"))
}

fn plan_rows(function: &Function) -> Vec<Row> {
    let plan = &function.plan;
    let fused = plan.loops().into_iter().filter(|nests| nests.len() > 1);
    let row = |action: &str, ids: &[usize], remark: &str| {
        let mut ids = ids.to_vec();
        ids.sort_unstable();
        let (first, last) = (&function.nests[ids[0]], &function.nests[ids[ids.len() - 1]]);
        vec![format!("{action} {}", runs(&ids)), format!("lines {}-{}{remark}", first.line, last.end_line)]
    };
    let removed = (!plan.removed.is_empty()).then(|| row("drop", &plan.removed, "; nothing reads what they write"));
    let splits = plan.splits.iter().map(|split| vec![split.to_string()]);
    removed.into_iter().chain(splits).chain(fused.map(|nests| row("fuse", &nests, ""))).collect()
}

fn decision_row(decision: &Decision) -> Row {
    let nest = |id: Option<usize>| id.map_or("?".to_owned(), |id| id.to_string());
    let choice = if decision.pinned { "pin" } else { "forbid" };
    let status = match decision.status {
        DecisionStatus::Applied => "applied",
        DecisionStatus::Refused => "refused",
        DecisionStatus::Stale => "no longer applies",
    };
    vec![
        format!("{choice} {} -> {}", nest(decision.source), nest(decision.destination)),
        status.to_owned(),
        decision.reason.clone().unwrap_or_default(),
    ]
}
