//! The units that must run after one unit and before another.

use petgraph::Direction;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::graph::{Graph, Tie};

/// What must follow one unit, as far as some later unit.
pub struct Followers<'g> {
    graph: &'g Graph,
    source: usize,
    /// For the source and each unit after it: whether a path leads there, and whether a certain one does.
    reached: Vec<Option<bool>>,
}

impl Graph {
    /// The ties into or out of a unit, each with the unit at its other end.
    pub fn ties(&self, unit: usize, direction: Direction) -> impl Iterator<Item = (usize, Tie)> {
        self.order.edges_directed(NodeIndex::new(unit), direction).map(move |edge| {
            let other = if direction == Direction::Outgoing { edge.target() } else { edge.source() };
            (other.index(), *edge.weight())
        })
    }

    pub fn followers(&self, source: usize, last: usize) -> Followers<'_> {
        let mut reached = vec![None; last - source + 1];
        reached[0] = Some(true);
        for unit in source..last {
            let Some(certain) = reached[unit - source] else { continue };
            for (later, tie) in self.ties(unit, Direction::Outgoing).filter(|(later, _)| *later <= last) {
                reached[later - source] = reached[later - source].max(Some(certain && tie.is_certain()));
            }
        }
        Followers { graph: self, source, reached }
    }
}

impl Followers<'_> {
    /// The ties that lead to a unit from the source or its followers. With `certain`, only along certain paths.
    pub fn ties_into(&self, unit: usize, certain: bool) -> impl Iterator<Item = (usize, Tie)> {
        self.graph.ties(unit, Direction::Incoming).filter(move |&(earlier, tie)| {
            let reached = earlier.checked_sub(self.source).and_then(|offset| self.reached[offset]);
            reached.is_some_and(|surely| !certain || (surely && tie.is_certain()))
        })
    }

    pub fn contains(&self, unit: usize) -> bool {
        self.reached[unit - self.source].is_some()
    }

    /// The units on a path from the source to `destination`, in order.
    pub fn between(&self, destination: usize, certain: bool) -> Vec<usize> {
        let mut leads_there = vec![false; destination - self.source + 1];
        for unit in (self.source + 1..=destination).rev() {
            if unit == destination || leads_there[unit - self.source] {
                self.ties_into(unit, certain).for_each(|(earlier, _)| leads_there[earlier - self.source] = true);
            }
        }
        (self.source + 1..destination).filter(|unit| leads_there[unit - self.source]).collect()
    }
}
