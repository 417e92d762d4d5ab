//! What a plan did with a pair of nests.

use fusescope_dependence::unit::Unit;
use fusescope_ir::{NestId, Node, Program, Statement, VarId};
use fusescope_legality::Schedule;
use fusescope_planner::{self as fusion, Plan, Refusal};
use rustc_hash::FxHashMap;

use super::applied;
use crate::describe_plan;
use crate::report::{Outcome, Rival, Split, Verdict};

/// How many statement copies of each nest are compared to see how deeply they are fused.
const COMPARED_COPIES: usize = 32;

/// Nests whose numbers differ by at most this are near each other.
const NEAR: u32 = 32;

pub struct Outcomes<'p> {
    program: &'p Program,
    plan: &'p Plan,
    groups: FxHashMap<NestId, Vec<usize>>,
    /// Sorted by their originals.
    copies: Vec<Copy<'p>>,
    /// The sorted statements of each rescaled kernel.
    rescaled: Vec<Vec<u32>>,
    /// For each nest, the fusion of it that saves most.
    best: FxHashMap<NestId, &'p fusion::Outcome>,
}

/// A statement of the fused program, and the loops around it.
pub struct Copy<'p> {
    pub statement: &'p Statement,
    loops: Vec<VarId>,
}

impl<'p> Outcomes<'p> {
    pub fn new(program: &'p Program, plan: &'p Plan) -> Self {
        let mut groups: FxHashMap<NestId, Vec<usize>> = FxHashMap::default();
        for (position, group) in plan.groups.iter().chain(&plan.inner).enumerate() {
            group.iter().for_each(|&nest| groups.entry(nest).or_default().push(position));
        }
        let mut copies = Vec::new();
        list_copies(&plan.fused.body, &mut Vec::new(), &mut copies);
        copies.sort_by_key(|copy| copy.statement.id);
        let prices = plan.forecast.iter().flat_map(|it| &it.after).filter(|price| price.is_rescaled);
        let mut rescaled: Vec<Vec<u32>> = prices.map(|it| it.statements.iter().map(|id| id.0).collect()).collect();
        rescaled.iter_mut().for_each(|kernel| kernel.sort_unstable());
        let mut best: FxHashMap<NestId, &fusion::Outcome> = FxHashMap::default();
        for outcome in plan.outcomes.iter().filter(|it| it.refusal.is_none()) {
            for nest in [outcome.source, outcome.destination] {
                let known = best.entry(nest).or_insert(outcome);
                *known = if outcome.figures.seconds_saved > known.figures.seconds_saved { outcome } else { known };
            }
        }
        Self { program, plan, groups, copies, rescaled, best }
    }

    /// Without the distant pairs that the planner turned down unweighed, for what stands between them.
    pub fn weighed(&self) -> impl Iterator<Item = (NestId, NestId)> {
        let is_near = |it: &fusion::Outcome| it.destination.0 - it.source.0 <= NEAR;
        let weighed = self
            .plan
            .outcomes
            .iter()
            .filter(move |it| is_near(it) || !matches!(it.refusal, Some(Refusal::Between { .. })));
        weighed.map(|outcome| (outcome.source, outcome.destination))
    }

    pub fn share_a_loop(&self, source: NestId, destination: NestId) -> bool {
        let groups = self.groups.get(&source).zip(self.groups.get(&destination));
        groups.is_some_and(|(ours, theirs)| theirs.iter().any(|group| ours.binary_search(group).is_ok()))
    }

    /// The plan's splits of some nests.
    pub fn splits(&self, nests: &[NestId]) -> Vec<Split> {
        let is_theirs = |cut: &&fusion::Split| nests.iter().any(|&nest| cut.lies_in(self.program, nest));
        describe_plan::splits(self.program, self.plan.splits.iter().filter(is_theirs))
    }

    pub fn share_a_rescaled_kernel(&self, nests: [NestId; 2]) -> bool {
        let runs = |kernel: &[u32], nest: NestId| {
            let ids = &self.program.nests[nest].statements;
            kernel.get(kernel.partition_point(|id| *id < ids.start)).is_some_and(|id| ids.contains(id))
        };
        self.rescaled.iter().any(|kernel| nests.iter().all(|&nest| runs(kernel, nest)))
    }

    fn recorded(&self, source: NestId, destination: NestId) -> Option<&'p fusion::Outcome> {
        let outcomes = &self.plan.outcomes;
        let position = outcomes.binary_search_by_key(&(source, destination), |it| (it.source, it.destination));
        position.ok().map(|position| &outcomes[position])
    }

    /// In words that agree with `verdict`, the pair's own at the outermost depth that repeats.
    pub fn of(&self, source: NestId, destination: NestId, verdict: Verdict) -> Option<Outcome> {
        let level = self.program.nests[source].level;
        let recorded = self.recorded(source, destination);
        let figures = recorded.map(|it| it.figures.without_overflow()).unwrap_or_default();
        let fused = |depth: usize, strategies| Outcome {
            fused: true,
            depth,
            strategies,
            figures,
            refusal: None,
            rivals: Vec::new(),
        };
        let apart = |strategies, refusal| Outcome {
            fused: false,
            depth: 0,
            strategies,
            figures,
            refusal: Some(refusal),
            rivals: Vec::new(),
        };
        let dropped = [source, destination].into_iter().find(|nest| self.plan.removed.binary_search(nest).is_ok());
        if let Some(nest) = dropped {
            let refusal = format!("nest {} is dropped, since nothing reads what it writes", nest.0);
            return Some(Outcome { figures: Default::default(), ..apart(Vec::new(), refusal) });
        }
        match recorded.map(|it| (it, &it.refusal)) {
            Some((it, None)) => Some(fused(level + it.depth, it.strategies.clone())),
            _ if self.share_a_loop(source, destination) => {
                Some(fused(self.shared_loops(source, destination).len(), Vec::new()))
            }
            Some((it, Some(refusal))) => {
                let rivals = if is_for_cost(refusal) && verdict.is_possible() { self.rivals(it) } else { Vec::new() };
                Some(Outcome { rivals, ..apart(it.strategies.clone(), refusal_text(refusal, verdict)) })
            }
            None => None,
        }
    }

    fn rivals(&self, refused: &fusion::Outcome) -> Vec<Rival> {
        let best = [refused.source, refused.destination].into_iter().filter_map(|nest| self.best.get(&nest));
        let rival = |it: &&fusion::Outcome| Rival {
            source: it.source.0 as usize,
            destination: it.destination.0 as usize,
            seconds_saved: it.figures.without_overflow().seconds_saved,
        };
        best.map(rival).collect()
    }

    fn copies_of(&self, nest: NestId) -> impl Iterator<Item = &Copy<'p>> {
        let statements = &self.program.nests[nest].statements;
        let position = |id: u32| self.copies.partition_point(|copy| copy.statement.id.0 < id);
        self.copies[position(statements.start)..position(statements.end)].iter().rev().take(COMPARED_COPIES)
    }

    /// The most loops that stand around a statement of each nest.
    fn shared_loops(&self, source: NestId, destination: NestId) -> &[VarId] {
        let pairs = self.copies_of(source).flat_map(|ours| self.copies_of(destination).map(move |it| (ours, it)));
        pairs.map(|(ours, theirs)| ours.shared(&theirs.loops)).max_by_key(|shared| shared.len()).unwrap_or_default()
    }

    /// How some nests run in the loops that the first and the last share.
    pub fn schedule(&self, units: &[&Unit]) -> Schedule {
        let read = || {
            let shared = self.shared_loops(units[0].nest()?, units[units.len() - 1].nest()?);
            let deepest = |&unit| {
                let copies = self.copies_of(Unit::nest(unit)?);
                Some((unit, copies.max_by_key(|it| (it.shared(shared).len(), it.statement.instance.len()))?))
            };
            Some(applied::schedule(&self.plan.fused, &units.iter().map(deepest).collect::<Option<Vec<_>>>()?, shared))
        };
        read().unwrap_or_default()
    }
}

impl Copy<'_> {
    fn shared(&self, other: &[VarId]) -> &[VarId] {
        &self.loops[..self.loops.iter().zip(other).take_while(|(a, b)| a == b).count()]
    }
}

fn is_for_cost(refusal: &Refusal) -> bool {
    use Refusal::*;
    !matches!(refusal, Forbidden | NotPinned | NamedOperation | Between { .. } | Rigid { .. } | Budget | Unconfirmed)
}

/// The planner sees a pair among its other fusions, so where it finds no way, the pair alone may have one.
fn refusal_text(refusal: &Refusal, verdict: Verdict) -> String {
    match (refusal, verdict) {
        (Refusal::Forbidden, _) => refusal.to_string(),
        (_, Verdict::Illegal) => "the fusion is illegal".to_owned(),
        (_, Verdict::Unknown) => "the fusion cannot be shown to be legal".to_owned(),
        (Refusal::Dependence, _) => "the planner found no loop for them to share beside its other fusions".to_owned(),
        (Refusal::OtherFusions, _) => "it would rule out other fusions that gain more".to_owned(),
        (Refusal::Between { line }, _) => format!("in this plan, line {line} stays between them"),
        _ => refusal.to_string(),
    }
}

fn list_copies<'p>(block: &'p [Node], around: &mut Vec<VarId>, copies: &mut Vec<Copy<'p>>) {
    for node in block {
        match node {
            Node::Statement(statement) => copies.push(Copy { statement, loops: around.clone() }),
            Node::Loop(inner) => {
                around.push(inner.var);
                list_copies(&inner.body, around, copies);
                around.pop();
            }
            _ => node.blocks().into_iter().for_each(|inner| list_copies(inner, around, copies)),
        }
    }
}
