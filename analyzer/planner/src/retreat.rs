//! What the planner gives up when the checker cannot confirm its plan.

use std::collections::BTreeSet;

use fusescope_check::Failure;
use fusescope_ir::{LoopOrigin, Node, Program, find, walk, walk_mut};
use rustc_hash::FxHashMap;

use super::{Outcome, Refusal};

#[derive(Default)]
pub(super) struct Retreat {
    /// No strips, slices or interchanges of triangular loops.
    pub is_plain: bool,
    /// The nodes of the function's body, by position, that stay as they are.
    held: BTreeSet<usize>,
}

impl Retreat {
    /// Gives up more; false if that could not help. A few nests of many are given up before the bolder strategies.
    pub fn widen(&mut self, program: &Program, failures: &[Failure]) -> bool {
        let blamed: BTreeSet<_> = failures.iter().filter_map(|failure| failure.statement).collect();
        let is_blamed = |node: &Node| matches!(node, Node::Statement(statement) if blamed.contains(&statement.id));
        let holds_blamed = |node: &Node| node.blocks().into_iter().any(|inner| find(inner, &is_blamed).is_some());
        let nodes = (0..program.body.len()).filter(|&position| holds_blamed(&program.body[position]));
        let nodes: Vec<usize> = nodes.filter(|position| !self.held.contains(position)).collect();
        if !self.is_plain && (nodes.is_empty() || nodes.len() * 8 > program.nests.len()) {
            self.is_plain = true;
            return true;
        }
        self.held.extend(&nodes);
        !nodes.is_empty()
    }

    /// Marks the loops of the held nodes, which the planner then leaves whole.
    pub fn hold(&self, body: &mut [Node]) {
        for &position in &self.held {
            walk_mut(&mut body[position..=position], &mut |node| {
                if let Node::Loop(it) = node {
                    it.origin = LoopOrigin::Held;
                }
            });
        }
    }

    pub fn release(&self, original: &Program, body: &mut [Node]) {
        let mut origins = FxHashMap::default();
        for &position in &self.held {
            walk(&original.body[position..=position], &mut |node| {
                origins.extend(node.as_loop().map(|it| (it.var, it.origin)))
            });
        }
        walk_mut(body, &mut |node| {
            if let Node::Loop(it) = node {
                it.origin = origins.get(&it.var).copied().unwrap_or(it.origin);
            }
        });
    }

    /// Gives the true reason for the pairs that a held nest is in.
    pub fn explain(&self, program: &Program, outcomes: &mut [Outcome]) {
        let held = self.held.iter().filter_map(|&position| program.body[position].as_loop()?.nest);
        let held: BTreeSet<_> = held.collect();
        for outcome in outcomes.iter_mut().filter(|it| held.contains(&it.source) || held.contains(&it.destination)) {
            outcome.refusal = Some(Refusal::Unconfirmed);
        }
    }
}
