//! Puts the engine's verdicts on a pair, and the plan's word on it, into the report's terms.

use fusescope_dependence::unit::AccessId;
use fusescope_ir::{Index, LoopOrigin, NestId, VarId};
use fusescope_legality::between::Between;
use fusescope_legality::frame::{DESTINATION, SOURCE, runs_once};
use fusescope_legality::judge::{AtDepth, Doubt, Judgement, Ruling};
use fusescope_legality::slice::Slice;
use fusescope_legality::{Dependences, Legality, Schedule, Siblings};
use fusescope_words::listed;

use super::wording::{self, Names};
use super::{Assessor, witness};
use crate::report::{Candidate, Details, Outcome, Repair, Strategy, Verdict};

/// The candidates of a pair, before the plan has had its word.
#[derive(Clone, Debug)]
pub struct Unplanned {
    all: Vec<Candidate>,
    pair: Siblings,
    /// The source, the units between and the destination.
    group: Vec<usize>,
}

pub fn unplanned(assessor: &Assessor, pair: Siblings, between: Option<Between>) -> Unplanned {
    let (engine, judgement) = (&assessor.engine, assessor.engine.judge(pair));
    let names = Names::new(engine, pair, &judgement);
    let group = between.as_ref().map_or_else(|| vec![pair.source, pair.destination], |it| it.group(false));
    let repeating = repeating_loops(&names, &judgement);
    let mut obstacles = [None, None];
    let mut all: Vec<Candidate> = Vec::new();
    for (at, verdict) in judgement.depths.iter().zip(engine.verdicts(pair, between.as_ref())) {
        let mut candidate = by_themselves(&names, &judgement, at);
        candidate.details.has_gap = pair.destination > pair.source + 1;
        candidate.details.is_trivial = repeating.iter().all(|loops| loops.first().is_none_or(|&it| it > all.len()));
        if let Some(between) = between.as_ref().filter(|_| verdict.is_for_group) {
            let certain = !matches!(verdict.ruling, Ruling::Unknown(_)) && !between.along(true).is_empty();
            let obstacle =
                obstacles[usize::from(certain)].get_or_insert_with(|| assessor.obstacle(pair, between, certain));
            if candidate.witness.as_ref().is_none_or(|witness| !witness.certain) {
                candidate.witness = obstacle.before_destination.clone().or_else(|| obstacle.after_source.clone());
                candidate.details.witness_is_tie = true;
            }
            candidate.obstacle = Some(obstacle.clone());
        }
        match verdict.ruling {
            Ruling::Legal => {}
            Ruling::Rearrange(it) => set_repair(&mut candidate, names.rearrangement(&group, &it), it.of_ends()),
            Ruling::Recompute(_) => {
                set_repair(&mut candidate, names.recomputation(Strategy::Recompute), Schedule::default())
            }
            // A tie through a size alone has no element to show.
            Ruling::Illegal if candidate.witness.is_some() => set_refusal(&mut candidate, Verdict::Illegal),
            Ruling::Illegal | Ruling::Unknown(Doubt::Between) => set_refusal(&mut candidate, Verdict::Unknown),
            Ruling::Unknown(doubt) => {
                (candidate.verdict, candidate.reason) = (Verdict::Unknown, Some(names.doubt(doubt)))
            }
        }
        all.push(candidate);
    }
    Unplanned { all, pair, group }
}

/// Adds what the plan did. A verdict stays as it is, and a repair becomes the one that the plan applied.
pub fn planned(assessor: &Assessor, Unplanned { mut all, pair, group }: Unplanned) -> Vec<Candidate> {
    let judgement = assessor.engine.judge(pair);
    let names = Names::new(&assessor.engine, pair, &judgement);
    let ([source, destination], level) = (names.ids.map(|id| NestId(id as u32)), names.units[SOURCE].level);
    let mut outcome = assessor.outcomes.of(source, destination, Candidate::foremost(&all).verdict);
    offer_rescaling(assessor, &names, [source, destination], &mut all);
    if let Some(outcome) = outcome.as_mut().filter(|outcome| outcome.fused) {
        // The planner does not count loops of one iteration, and candidates do.
        let repeating = repeating_loops(&names, &judgement);
        let counted = repeating.iter().filter_map(|loops| loops.get(outcome.depth.checked_sub(level + 1)?)).min();
        outcome.depth = counted.map_or(outcome.depth.max(level + 1), |position| level + position + 1);
        // A split of a nest between the two may be what lets them meet.
        if !assessor.outcomes.splits(&nests_of(assessor, pair, &group)).is_empty() {
            show_splits(assessor, &names, pair, &group, &mut all, outcome);
        } else if all.iter().any(|it| it.repair.is_some() && it.depth <= outcome.depth) {
            show_applied(assessor, &names, pair, &group, &mut all, outcome);
        }
    }
    all.iter_mut().for_each(|candidate| candidate.plan.clone_from(&outcome));
    all
}

/// At the depths where no exact repair helps, or only one that computes a whole reduction again.
fn offer_rescaling(assessor: &Assessor, names: &Names, nests: [NestId; 2], all: &mut [Candidate]) {
    let is_maximum_and_sum = assessor.running_maxima.contains(&nests.into());
    if !is_maximum_and_sum && !assessor.outcomes.share_a_rescaled_kernel(nests) {
        return;
    }
    for candidate in all.iter_mut().filter(|it| it.obstacle.as_ref().is_none_or(|obstacle| obstacle.nest.is_some())) {
        let repeats_work = candidate.repair.as_ref().is_some_and(|it| it.strategies == [Strategy::Recompute]);
        if candidate.verdict == Verdict::Illegal || repeats_work {
            candidate.relaxed_repair = Some(names.rescaling(is_maximum_and_sum));
        }
    }
}

/// Where the plan fuses parts of nests, its repair is the splits, and then what brings those parts together.
fn show_splits(
    assessor: &Assessor,
    names: &Names,
    pair: Siblings,
    group: &[usize],
    all: &mut [Candidate],
    outcome: &mut Outcome,
) {
    let (outcomes, block) = (&assessor.outcomes, &assessor.engine.units.blocks[pair.block]);
    let splits = outcomes.splits(&nests_of(assessor, pair, group));
    let ends = names.ids.map(|id| NestId(id as u32));
    let joins =
        |&unit: &usize| block[unit].nest().is_some_and(|it| ends.iter().all(|&end| outcomes.share_a_loop(it, end)));
    let between = group[1..group.len() - 1].iter().copied().filter(joins);
    let group: Vec<usize> = [pair.source].into_iter().chain(between).chain([pair.destination]).collect();
    let applied = outcomes.schedule(&group.iter().map(|&unit| &block[unit]).collect::<Vec<_>>());
    let add_split = |strategies: &mut Vec<Strategy>| {
        strategies.retain(|it| ![Strategy::Align, Strategy::Split].contains(it));
        strategies.push(Strategy::Split);
    };
    add_split(&mut outcome.strategies);
    all.iter_mut().for_each(|candidate| candidate.details.splits.clone_from(&splits));
    for (depth, candidate) in (1..).zip(all).filter(|(_, it)| it.repair.is_some() && it.depth <= outcome.depth) {
        let (mut repair, schedule) = match recomputation(outcome) {
            Some(strategy) => (names.recomputation(strategy), Schedule::default()),
            None if depth <= applied.depth() => {
                let schedule = applied.prefix(depth);
                let ends = Some(schedule.of_ends()).filter(|ends| can_be_drawn(assessor, pair, candidate, ends));
                (names.rearrangement(&group, &schedule), ends.unwrap_or_default())
            }
            None => (Repair { strategies: outcome.strategies.clone(), ..Repair::default() }, Schedule::default()),
        };
        add_split(&mut repair.strategies);
        let rest = if repair.text.is_empty() { "fuse the parts that meet" } else { &repair.text };
        repair.text = format!("{}, then {rest}", listed(&splits));
        set_repair(candidate, repair, schedule);
    }
}

fn nests_of(assessor: &Assessor, pair: Siblings, group: &[usize]) -> Vec<NestId> {
    group.iter().filter_map(|&unit| assessor.engine.units.blocks[pair.block][unit].nest()).collect()
}

fn recomputation(outcome: &Outcome) -> Option<Strategy> {
    outcome.strategies.iter().copied().find(|it| matches!(it, Strategy::Recompute | Strategy::Inline))
}

/// Whether a schedule of the two whole nests is in their candidate's loops, and legal. Where the plan also runs some
/// instances twice, or in another loop, a schedule does not tell all.
fn can_be_drawn(assessor: &Assessor, pair: Siblings, candidate: &Candidate, ends: &Schedule) -> bool {
    let engine = &assessor.engine;
    let is_shown =
        |side: usize| ends.of(side).all(|it| candidate.details.spines[side].get(it.position) == Some(&it.var));
    is_shown(SOURCE)
        && is_shown(DESTINATION)
        && Dependences::of_pair(engine.frame(pair)).check(ends, engine.solver) == Legality::Legal
}

fn show_applied(
    assessor: &Assessor,
    names: &Names,
    pair: Siblings,
    group: &[usize],
    all: &mut [Candidate],
    outcome: &mut Outcome,
) {
    let engine = &assessor.engine;
    let again = recomputation(outcome);
    let units: Vec<_> = group.iter().map(|&unit| &engine.units.blocks[pair.block][unit]).collect();
    let applied = if again.is_some() { Schedule::default() } else { assessor.outcomes.schedule(&units) };
    for (depth, candidate) in (1..).zip(all).filter(|(_, it)| it.repair.is_some() && it.depth <= outcome.depth) {
        if let Some(strategy) = again {
            set_repair(candidate, names.recomputation(strategy), Schedule::default());
        } else if depth <= applied.depth() {
            let schedule = applied.prefix(depth);
            let (repair, ends) = (names.rearrangement(group, &schedule), schedule.of_ends());
            if candidate.repair.as_ref() != Some(&repair) {
                if !can_be_drawn(assessor, pair, candidate, &ends) {
                    continue;
                }
                set_repair(candidate, repair, ends);
            }
            outcome.strategies = candidate.repair.iter().flat_map(|it| it.strategies.clone()).collect();
        }
    }
}

/// The positions in each spine of the loops that may run more than once.
fn repeating_loops(names: &Names, judgement: &Judgement) -> [Vec<usize>; 2] {
    [SOURCE, DESTINATION].map(|side| {
        let (loops, spine) = (names.units[side].loops(), &judgement.spines[side]);
        let is_single = |var| loops.iter().any(|(it, _)| it.var == var && runs_once(it));
        (0..spine.len()).filter(|&position| !is_single(names.variable(spine[position]))).collect()
    })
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
        witness: at.violation.as_ref().map(|violation| witness::of(violation, names.program, first, second)),
        repair: None,
        relaxed_repair: None,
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
    let judgement = assessor.engine.judge(turned);
    let names = Names::new(&assessor.engine, turned, &judgement);
    set_slice(candidate, &names, &judgement.depths[depth].slice);
    let host = names.variable(judgement.spines[DESTINATION][depth]);
    let loops = names.units[DESTINATION].loops();
    let written = loops.iter().find(|(it, _)| it.var == host && it.origin == LoopOrigin::Written);
    let body = written.and_then(|(it, _)| assessor.tree[it.at.op].body(0));
    candidate.insert_point[1] = body.map_or(1, |body| body.operations.len().saturating_sub(1));
}

fn set_repair(candidate: &mut Candidate, repair: Repair, schedule: Schedule) {
    candidate.details.schedule = schedule;
    candidate.verdict = Verdict::Repairable;
    candidate.reason = Some(format!("{}; to repair that, {}", wording::problem(candidate), repair.text));
    candidate.repair = Some(repair);
}

fn set_refusal(candidate: &mut Candidate, verdict: Verdict) {
    candidate.verdict = verdict;
    candidate.reason = Some(wording::problem(candidate));
}
