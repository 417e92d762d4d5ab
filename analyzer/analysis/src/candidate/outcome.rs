//! What a plan did with a pair of nests.

use fusescope_ir::{NestId, Node, Program, StatementId, VarId};
use fusescope_planner::{self as fusion, Plan, Refusal};
use rustc_hash::FxHashMap;

use crate::report::{Outcome, Verdict};

/// How many statement copies of each nest are compared to see how deeply they are fused.
const COMPARED_COPIES: usize = 32;

pub struct Outcomes<'p> {
    program: &'p Program,
    plan: &'p Plan,
    groups: FxHashMap<NestId, Vec<usize>>,
    /// The loops around each statement copy of the fused program, sorted.
    copies: Vec<(StatementId, Vec<VarId>)>,
}

impl<'p> Outcomes<'p> {
    pub fn new(program: &'p Program, plan: &'p Plan) -> Self {
        let mut groups: FxHashMap<NestId, Vec<usize>> = FxHashMap::default();
        for (position, group) in plan.groups.iter().chain(&plan.inner).enumerate() {
            group.iter().for_each(|&nest| groups.entry(nest).or_default().push(position));
        }
        let mut copies = Vec::new();
        list_copies(&plan.fused.body, &mut Vec::new(), &mut copies);
        copies.sort();
        Self { program, plan, groups, copies }
    }

    pub fn weighed(&self) -> impl Iterator<Item = (NestId, NestId)> {
        self.plan.outcomes.iter().map(|outcome| (outcome.source, outcome.destination))
    }

    pub fn share_a_loop(&self, source: NestId, destination: NestId) -> bool {
        let groups = self.groups.get(&source).zip(self.groups.get(&destination));
        groups.is_some_and(|(ours, theirs)| theirs.iter().any(|group| ours.binary_search(group).is_ok()))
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
            depth: depth.max(level + 1),
            strategies,
            figures,
            refusal: None,
        };
        let apart =
            |strategies, refusal| Outcome { fused: false, depth: 0, strategies, figures, refusal: Some(refusal) };
        match recorded.map(|it| (it, &it.refusal)) {
            Some((it, None)) => Some(fused(level + it.depth, it.strategies.clone())),
            _ if self.share_a_loop(source, destination) => {
                Some(fused(self.shared_loops(source, destination), Vec::new()))
            }
            Some((it, Some(refusal))) => Some(apart(it.strategies.clone(), refusal_text(refusal, verdict))),
            None => {
                let dropped = [source, destination].into_iter().find(|nest| self.plan.removed.contains(nest))?;
                Some(apart(Vec::new(), format!("nest {} is dropped, since nothing reads what it writes", dropped.0)))
            }
        }
    }

    fn shared_loops(&self, source: NestId, destination: NestId) -> usize {
        let copies = |nest: NestId| {
            let statements = &self.program.nests[nest].statements;
            let position = |id: u32| self.copies.partition_point(|copy| copy.0.0 < id);
            self.copies[position(statements.start)..position(statements.end)].iter().rev().take(COMPARED_COPIES)
        };
        let shared = |ours: &[VarId], theirs: &[VarId]| ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        copies(source)
            .flat_map(|ours| copies(destination).map(move |theirs| shared(&ours.1, &theirs.1)))
            .max()
            .unwrap_or(0)
    }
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

fn list_copies(block: &[Node], around: &mut Vec<VarId>, copies: &mut Vec<(StatementId, Vec<VarId>)>) {
    for node in block {
        match node {
            Node::Statement(statement) => copies.push((statement.id, around.clone())),
            Node::Loop(inner) => {
                around.push(inner.var);
                list_copies(&inner.body, around, copies);
                around.pop();
            }
            _ => node.blocks().into_iter().for_each(|inner| list_copies(inner, around, copies)),
        }
    }
}
