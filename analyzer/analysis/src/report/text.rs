//! A report for a person at a terminal.

use std::cmp::Reverse;

use fusescope_planner::Target;
use fusescope_words::{bytes, counted, duration, joined, listed, printable, runs, shortened};

use super::{Candidate, Decision, DecisionStatus, Dependence, Function, Nest, Report, Verdict};

/// A function with more nests than this gets a digest in place of full lists.
const LISTED_NESTS: usize = 40;

/// The rows of each table of a digest.
const DIGEST_ROWS: usize = 12;

type Row = Vec<String>;

impl Report {
    /// The functions' nests, dependences, candidates and plans, as `analyze` prints them. Diagnostics are left out.
    pub fn text(&self) -> String {
        self.functions.iter().map(|function| function_text(&self.file, function)).collect::<Vec<_>>().join("\n")
    }
}

fn function_text(file: &str, function: &Function) -> String {
    let mut text = printable(&format!("{file}:{}: @{}: {}", function.line, function.name, headline(function))) + "\n";
    let is_digest = function.nests.len() > LISTED_NESTS;
    let mut table = |title: &str, rows: Vec<Row>| {
        push_table(&mut text, title, rows, if is_digest { DIGEST_ROWS } else { usize::MAX });
    };
    if is_digest {
        table("pairs of nests, at their outermost loop that repeats", verdict_counts(function));
        table("largest missed gains", missed_rows(function));
        table("undecided", pair_rows(function, |first| first.verdict == Verdict::Unknown));
    } else {
        table("nests", function.nests.iter().map(nest_row).collect());
        table("dependences", function.dependences.iter().map(dependence_row).collect());
        table("candidates", pair_rows(function, |_| true));
    }
    table("predicted time", time_rows(function));
    table("plan", plan_rows(function, is_digest));
    table("decisions", function.decisions.iter().map(decision_row).collect());
    let opaque = function.opaque.iter().map(|op| vec![format!("line {}", op.line), op.op.clone(), op.reason.clone()]);
    table("not modelled", opaque.collect());
    table("assumptions", function.assumptions.iter().map(|assumption| vec![assumption.clone()]).collect());
    text
}

fn headline(function: &Function) -> String {
    let plan = &function.plan;
    let outermost = function.nests.iter().filter(|nest| nest.parent.is_none()).count();
    if outermost == 0 {
        return "no loop nests".to_owned();
    }
    let target = match plan.target {
        Target::Cpu => "cpu",
        _ => "gpu",
    };
    let loops = plan.groups.iter().filter(|group| !group.iter().all(|id| plan.removed.contains(id))).count();
    let traffic = match (plan.bytes_before, plan.bytes_after) {
        (Some(before), Some(after)) if before == after => format!("memory traffic {}", bytes(before)),
        (Some(before), Some(after)) => format!("memory traffic {} -> {}", bytes(before), bytes(after)),
        _ if plan.missing_sizes.is_empty() => "memory traffic too large to count".to_owned(),
        _ => format!("time and memory traffic unknown (no value for {}; see --param)", listed(&plan.missing_sizes)),
    };
    format!("{} -> {} for {target}, {traffic}", counted(outermost, "nest"), counted(loops, "loop"))
}

fn time_rows(function: &Function) -> Vec<Row> {
    let plan = &function.plan;
    let row = || {
        let [before, after, floor] = [plan.seconds_before?, plan.seconds_after?, plan.seconds_floor?].map(duration);
        let kernels = plan.kernels.as_ref().filter(|kernels| !kernels.is_empty())?;
        let form = if kernels[0].shape == "loop" { "one core of " } else { "" };
        Some(vec![format!("{before} -> {after} on {form}{}; the machine's floor is {floor}", plan.machine.as_ref()?)])
    };
    row().into_iter().collect()
}

/// Aligns all but the last cell of each row.
fn push_table(text: &mut String, title: &str, mut rows: Vec<Row>, limit: usize) {
    if rows.is_empty() {
        return;
    }
    let left_out = rows.len().saturating_sub(limit);
    rows.truncate(limit);
    rows.iter_mut().flatten().for_each(|cell| *cell = printable(cell));
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        let aligned = widths.iter_mut().zip(&row[..row.len() - 1]);
        aligned.for_each(|(width, cell)| *width = cell.chars().count().min(60).max(*width));
    }
    *text += &format!("  {title}\n");
    for row in rows {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        *text += &format!("  {}\n", cells.trim_end());
    }
    if left_out > 0 {
        *text += &format!("    ... and {left_out} more; --format json has them all\n");
    }
}

fn nest_row(nest: &Nest) -> Row {
    let loops = nest.loops.iter().map(|it| {
        let step = if it.step == 1 { String::new() } else { format!(" step {}", it.step) };
        format!("{} {}..{}{step} {}", it.variable, it.lower, it.upper, it.kind)
    });
    let parent = nest.parent.map(|parent| format!(", in {parent}")).unwrap_or_default();
    vec![nest.id.to_string(), format!("line {}{parent}", nest.line), nest_title(nest), joined(loops)]
}

fn nest_title(nest: &Nest) -> String {
    match &nest.label {
        Some(label) => format!("{} ({})", nest.op, shortened(label, 32)),
        None => nest.op.clone(),
    }
}

fn dependence_row(dependence: &Dependence) -> Row {
    let distance = format!("distance ({})", joined(&dependence.distances));
    let notes = [
        (!dependence.distances.is_empty()).then_some(distance),
        dependence.carried_by.as_ref().map(|variable| format!("across iterations of {variable}")),
        (!dependence.exact).then(|| "possible, not certain".to_owned()),
    ];
    vec![
        format!("{} -> {}", dependence.source, dependence.destination),
        dependence.kind.to_string(),
        dependence.buffer.clone(),
        joined(notes.into_iter().flatten()),
    ]
}

/// For each pair: its verdicts, with depths that read alike merged, and then the plan's word.
fn pair_rows(function: &Function, wanted: impl Fn(&Candidate) -> bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for depths in function.pairs().filter(|depths| wanted(Candidate::foremost(depths))) {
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

fn verdict_counts(function: &Function) -> Vec<Row> {
    let count = |verdict| function.pairs().filter(|depths| Candidate::foremost(depths).verdict == verdict).count();
    let verdicts = [Verdict::Legal, Verdict::Repairable, Verdict::Illegal, Verdict::Unknown];
    let fused = function.pairs().filter(|depths| depths[0].plan.as_ref().is_some_and(|plan| plan.fused)).count();
    let counts = joined(verdicts.map(|verdict| format!("{} {verdict}", count(verdict))));
    vec![vec![format!("{counts}; the plan fuses {}", counted(fused, "pair"))]]
}

fn missed_rows(function: &Function) -> Vec<Row> {
    let rows = function.missed_gains().into_iter().map(|(saved, candidate, outcome)| {
        let (source, destination) = (&function.nests[candidate.source], &function.nests[candidate.destination]);
        vec![
            format!("{} -> {}", source.id, destination.id),
            format!("lines {}, {}", source.line, destination.line),
            duration(saved),
            outcome.refusal.clone().unwrap_or_default(),
        ]
    });
    rows.collect()
}

fn plan_rows(function: &Function, largest_first: bool) -> Vec<Row> {
    let plan = &function.plan;
    let mut fused: Vec<_> = plan.groups.iter().chain(&plan.inner).filter(|group| group.len() > 1).collect();
    if largest_first {
        fused.sort_by_key(|group| Reverse(group.len()));
    }
    let row = |action: &str, ids: &[usize], remark: &str| {
        let mut ids = ids.to_vec();
        ids.sort_unstable();
        let (first, last) = (&function.nests[ids[0]], &function.nests[ids[ids.len() - 1]]);
        vec![
            format!("{action} {}", shortened(&runs(&ids), 56)),
            format!("lines {}-{}{remark}", first.line, last.end_line),
        ]
    };
    let removed = (!plan.removed.is_empty()).then(|| row("drop", &plan.removed, "; nothing reads what they write"));
    let splits = plan.splits.iter().map(|split| vec![split.to_string()]);
    removed.into_iter().chain(splits).chain(fused.into_iter().map(|group| row("fuse", group, ""))).collect()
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
