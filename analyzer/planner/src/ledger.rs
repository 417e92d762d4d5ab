//! Keeps, for each pair of original nests, what the planner did with it.

use std::collections::BTreeMap;

use fusescope_ir::{NestId, Program, StatementId};
use fusescope_legality::LoopChoice;

use super::{Figures, Outcome, Refusal, Strategy};

pub(super) struct Ledger {
    /// For each statement, the nests around it, outermost first.
    around: Vec<Vec<NestId>>,
    /// With each outcome, the levels at which the pair shares a loop.
    entries: BTreeMap<(NestId, NestId), (Outcome, Vec<usize>)>,
}

/// One weighing of two statements' nests.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub strategies: Vec<Strategy>,
    pub figures: Figures,
    pub refusal: Option<Refusal>,
}

impl Entry {
    pub fn refused(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }
}

impl Ledger {
    pub fn new(program: &Program) -> Self {
        let mut around: Vec<Vec<NestId>> = Vec::new();
        for (id, nest) in program.nests.iter() {
            around.resize(around.len().max(nest.statements.end as usize), Vec::new());
            nest.statements.clone().for_each(|statement| around[statement as usize].push(id));
        }
        Self { around, entries: BTreeMap::new() }
    }

    /// The sibling nests that two statements stand in.
    fn nests(&self, a: StatementId, b: StatementId) -> Option<(NestId, NestId)> {
        let (a, b) = (self.around.get(a.0 as usize)?, self.around.get(b.0 as usize)?);
        a.iter().zip(b).find(|(a, b)| a != b).map(|(&a, &b)| (a.min(b), a.max(b)))
    }

    /// Records a refusal, or a fusion at some levels. What was fused further out stays fused.
    pub fn record(&mut self, statements: (StatementId, StatementId), levels: std::ops::Range<usize>, entry: &Entry) {
        let Some((source, destination)) = self.nests(statements.0, statements.1) else { return };
        let (outcome, shared) = self.entries.entry((source, destination)).or_insert_with(|| {
            let figures = Figures::default();
            (Outcome { source, destination, strategies: Vec::new(), depth: 0, figures, refusal: None }, Vec::new())
        });
        let replaces = match (&outcome.refusal, &entry.refusal) {
            _ if !shared.is_empty() => false,
            // A way that was weighed and found too costly says more than a later way that was not open at all.
            (Some(_), Some(_)) => outcome.strategies.is_empty() && !entry.strategies.is_empty(),
            _ => true,
        };
        if replaces {
            (outcome.figures, outcome.refusal) = (entry.figures, entry.refusal.clone());
            outcome.strategies.clone_from(&entry.strategies);
        }
        if entry.refusal.is_none() {
            outcome.strategies.extend(&entry.strategies);
            shared.extend(levels);
        }
    }

    pub fn outcomes(self) -> Vec<Outcome> {
        let finish = |(mut outcome, mut levels): (Outcome, Vec<usize>)| {
            levels.sort_unstable();
            levels.dedup();
            outcome.depth = levels.len();
            outcome.strategies.sort_unstable();
            outcome.strategies.dedup();
            if outcome.strategies.len() > 1 {
                outcome.strategies.retain(|&strategy| strategy != Strategy::Align);
            }
            outcome
        };
        self.entries.into_values().map(finish).collect()
    }
}

/// In the user's words, how two nests lie against each other in the fused loop at `depth` of their own.
pub(super) fn strategies([first, second]: [&LoopChoice; 2], depth: usize, is_dependence: bool) -> Vec<Strategy> {
    let is_plain = (first.scale, first.strip) == (second.scale, second.strip);
    let found = [
        (true, Strategy::Align),
        (is_plain && first.offset != second.offset, Strategy::Shift),
        (first.position != depth || second.position != depth, Strategy::Interchange),
        (first.is_reversed() != second.is_reversed(), Strategy::Reverse),
        ((first.scale.abs(), first.strip) != (second.scale.abs(), second.strip), Strategy::Tile),
        (!is_dependence, Strategy::Sibling),
    ];
    found.into_iter().filter_map(|(applies, strategy)| applies.then_some(strategy)).collect()
}
