//! Puts a pair's judgement, what stands between its nests and the plan's word into the report's terms.

use fusescope_dependence::unit::AccessId;
use fusescope_ir::{Index, LoopOrigin, NestId, VarId};

use super::between::{Between, Standing};
use super::frame::{DESTINATION, Level, SOURCE};
use super::judge::{AtDepth, Doubt, Judgement, Ruling};
use super::slice::Slice;
use super::wording::{self, Names};
use super::{Assessor, Siblings};
use crate::report::{Candidate, Details, Outcome, Repair, Verdict};

/// The candidates of a pair, before the plan has had its word.
pub struct Unplanned {
    all: Vec<Candidate>,
    nests: [NestId; 2],
    level: usize,
    repeating: [Vec<usize>; 2],
}

pub fn unplanned(assessor: &Assessor, pair: Siblings, between: Option<Between>) -> Unplanned {
    let judgement = assessor.judge(pair);
    let names = Names::new(assessor, pair, &judgement);
    let mut all: Vec<Candidate> = Vec::new();
    for (depth, at) in (1..).zip(&judgement.depths) {
        let mut candidate = by_themselves(&names, &judgement, at);
        candidate.details.has_gap = pair.destination > pair.source + 1;
        if let Some(between) = &between {
            weigh_between(&mut candidate, assessor, &names, between, at, depth);
        }
        all.push(candidate);
    }
    let repeating = [SOURCE, DESTINATION].map(|side| repeating_loops(&names, side, &judgement.spines[side]));
    for (position, candidate) in all.iter_mut().enumerate() {
        candidate.details.is_trivial =
            repeating.iter().all(|loops| loops.first().is_none_or(|&first| first > position));
    }
    Unplanned { all, nests: names.ids.map(|id| NestId(id as u32)), level: names.units[SOURCE].level, repeating }
}

pub fn planned(assessor: &Assessor, unplanned: Unplanned) -> Vec<Candidate> {
    let Unplanned { mut all, nests: [source, destination], level, repeating } = unplanned;
    let mut outcome = assessor.outcomes.of(source, destination, Candidate::foremost(&all).verdict);
    if let Some(outcome) = outcome.as_mut().filter(|outcome| outcome.fused) {
        // The planner does not count loops of one iteration, and candidates do.
        let counted = repeating.iter().filter_map(|loops| loops.get(outcome.depth - level - 1)).min();
        outcome.depth = counted.map_or(outcome.depth, |position| level + position + 1);
    }
    for candidate in &mut all {
        if let Some(outcome) = outcome.as_ref().filter(|outcome| candidate.depth <= outcome.depth) {
            follow_plan(candidate, outcome);
        }
        candidate.plan.clone_from(&outcome);
    }
    all
}

/// The positions in a spine of the loops that may run more than once.
fn repeating_loops(names: &Names, side: usize, spine: &[usize]) -> Vec<usize> {
    let loops = names.units[side].loops();
    let runs_once = |var| loops.iter().any(|(it, _)| it.var == var && it.trip_count().as_constant() == Some(1));
    (0..spine.len()).filter(|&position| !runs_once(names.variable(spine[position]))).collect()
}

fn by_themselves(names: &Names, judgement: &Judgement, at: &AtDepth) -> Candidate {
    let [first, second] = names.units;
    let buffer = |access_ids: &[AccessId; 2]| names.program.buffers[first.access(access_ids[0]).buffer].name.clone();
    let access_ids = match at.ruling {
        Ruling::Unknown(Doubt::Accesses(access_ids)) => Some(access_ids),
        _ => judgement.buffers.first().copied(),
    };
    let accesses = access_ids.map(|[from, to]| [first.access(from), second.access(to)]);
    let mut candidate = Candidate {
        source: names.ids[SOURCE],
        destination: names.ids[DESTINATION],
        depth: at.slice.depth,
        insert_point: [at.slice.depth, 0],
        bounds: Vec::new(),
        tight: true,
        verdict: Verdict::Legal,
        reason: None,
        witness: at.violation.as_ref().map(|violation| violation.witness(names.program, first, second)),
        repair: None,
        obstacle: None,
        source_loops: Vec::new(),
        destination_loops: Vec::new(),
        buffers: judgement.buffers.iter().map(buffer).collect(),
        sibling: judgement.is_free,
        plan: None,
        details: Details {
            accesses: accesses.map(|accesses| accesses.map(|relation| (relation.kind, relation.at))),
            buffer: access_ids.as_ref().map(buffer).unwrap_or_default(),
            spines: judgement.spines.each_ref().map(|slots| slots.iter().map(|&slot| names.variable(slot)).collect()),
            ..Details::default()
        },
    };
    set_slice(&mut candidate, names, &at.slice);
    match &at.ruling {
        Ruling::Legal => {}
        Ruling::Rearrange(levels) => set_repair(&mut candidate, names.rearrangement(levels), levels),
        Ruling::Recompute => set_repair(&mut candidate, names.recomputation(), &[]),
        Ruling::Illegal => set_refusal(&mut candidate, Verdict::Illegal),
        Ruling::Unknown(doubt) => (candidate.verdict, candidate.reason) = (Verdict::Unknown, Some(names.doubt(*doubt))),
    }
    candidate
}

fn set_slice(candidate: &mut Candidate, names: &Names, slice: &Slice) {
    let name = |var: VarId| match (var.0 as usize).checked_sub(slice.depth) {
        Some(slot) => names.of_slot(slot).to_owned(),
        None => format!("d{}", var.0),
    };
    let is_single = |lower: &Index, upper: &Index| (upper - lower).as_constant() == Some(1);
    let source = names.units[SOURCE];
    let around = || source.loops_of(0)[..source.level].iter().map(|it| it.var);
    let variable = |var: VarId| names.program.variables[var].name.clone();
    let own = (0..slice.depth - source.level).map(|position| names.of_loop(DESTINATION, position).to_owned());
    candidate.bounds = slice.bounds.iter().map(|it| [it.lower.text(&name), it.upper.text(&name)]).collect();
    candidate.tight = slice.is_tight;
    candidate.details.is_single = slice.bounds.iter().map(|it| is_single(&it.lower, &it.upper)).collect();
    candidate.source_loops = around().chain(source.loops().iter().map(|(it, _)| it.var)).map(variable).collect();
    candidate.destination_loops = around().map(variable).chain(own).collect();
}

/// Gives a candidate the slice of the pair taken the other way round, at `depth` from 0.
pub fn turn_slice(assessor: &Assessor, turned: Siblings, depth: usize, candidate: &mut Candidate) {
    let judgement = assessor.judge(turned);
    let names = Names::new(assessor, turned, &judgement);
    set_slice(candidate, &names, &judgement.depths[depth].slice);
    let host = names.variable(judgement.spines[DESTINATION][depth]);
    let loops = names.units[DESTINATION].loops();
    let written = loops.iter().find(|(it, _)| it.var == host && it.origin == LoopOrigin::Written);
    let body = written.and_then(|(it, _)| assessor.tree[it.at.op].body(0));
    candidate.insert_point[1] = body.map_or(1, |body| body.operations.len().saturating_sub(1));
}

fn set_repair(candidate: &mut Candidate, repair: Repair, levels: &[Level]) {
    candidate.details.levels = levels.to_vec();
    candidate.verdict = Verdict::Repairable;
    candidate.reason = Some(format!("{}; to repair that, {}", wording::problem(candidate), repair.text));
    candidate.repair = Some(repair);
}

fn set_refusal(candidate: &mut Candidate, verdict: Verdict) {
    (candidate.verdict, candidate.repair) = (verdict, None);
    candidate.details.levels.clear();
    candidate.reason = Some(wording::problem(candidate));
}

fn weigh_between(
    candidate: &mut Candidate,
    assessor: &Assessor,
    names: &Names,
    between: &Between,
    at: &AtDepth,
    depth: usize,
) {
    if at.ruling == Ruling::Illegal {
        return;
    }
    let standing = between.standing(assessor, depth);
    let is_unknown = candidate.verdict == Verdict::Unknown;
    if is_unknown && !matches!(standing, Standing::Blocks) {
        return;
    }
    let obstacle = between.obstacle(assessor, !matches!(standing, Standing::MayBlock) && between.is_certain());
    if candidate.witness.as_ref().is_none_or(|witness| !witness.certain) {
        candidate.witness = obstacle.before_destination.clone().or_else(|| obstacle.after_source.clone());
        candidate.details.witness_is_tie = true;
    }
    candidate.obstacle = Some(obstacle);
    match standing {
        // A tie through a size alone has no element to show.
        _ if candidate.witness.is_none() => set_refusal(candidate, Verdict::Unknown),
        Standing::Joins(group) => set_repair(candidate, names.group(assessor, &group), &group.levels),
        _ if at.can_recompute && !between.disturbs_source(assessor) => {
            set_repair(candidate, names.recomputation(), &[])
        }
        Standing::Blocks => set_refusal(candidate, Verdict::Illegal),
        Standing::MayBlock => set_refusal(candidate, Verdict::Unknown),
    }
}

/// The planner weighs whole groups, and so finds ways that a pair alone does not show. Its plan has passed the checker.
fn follow_plan(candidate: &mut Candidate, outcome: &Outcome) {
    if !candidate.verdict.is_possible() && candidate.witness.is_some() {
        set_repair(candidate, wording::as_planned(outcome, candidate), &[]);
    }
}
