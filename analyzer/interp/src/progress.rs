//! Tells a watcher how far a run has come, counted in statement instances.

use std::ops::ControlFlow;

use fusescope_ir::interval::Intervals;
use fusescope_ir::source::Location;
use fusescope_ir::{Node, Program};

use super::{RunError, RunErrorKind};

/// Takes the share of the run that is done, from 0 to 1, and may stop it.
pub type Watcher<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// Instances between two reports: a few milliseconds' worth.
const STRIDE: usize = 1 << 20;

pub struct Progress<'a> {
    watcher: Watcher<'a>,
    at: Location,
    /// For each top-level node that has yet to start, an estimate of its instances.
    ahead: std::vec::IntoIter<f64>,
    total: f64,
    done: f64,
    /// Where `done` stands when the current node ends.
    goal: f64,
    unreported: usize,
}

impl<'a> Progress<'a> {
    /// `intervals` holds the symbols' values.
    pub fn new(program: &Program, mut intervals: Intervals, watcher: Watcher<'a>) -> Self {
        let ahead: Vec<_> = program.body.iter().map(|node| instances(node, &mut intervals)).collect();
        let total = ahead.iter().sum::<f64>().max(1.0);
        Self { watcher, at: program.at, ahead: ahead.into_iter(), total, done: 0.0, goal: 0.0, unreported: 0 }
    }

    pub fn start_node(&mut self) -> Result<(), RunError> {
        (self.done, self.unreported) = (self.goal, 0);
        self.goal += self.ahead.next().unwrap_or_default();
        self.report()
    }

    #[inline]
    pub fn advance(&mut self, instances: usize) -> Result<(), RunError> {
        self.unreported += instances;
        if self.unreported < STRIDE { Ok(()) } else { self.report() }
    }

    #[cold]
    fn report(&mut self) -> Result<(), RunError> {
        self.done = self.goal.min(self.done + std::mem::take(&mut self.unreported) as f64);
        let stopped = || RunError::new(RunErrorKind::Cancelled, self.at, "the run was cancelled");
        (self.watcher)(self.done / self.total).continue_value().ok_or_else(stopped)
    }
}

/// Takes each loop at its longest, and one whose length only the run can tell as a single iteration.
fn instances(node: &Node, intervals: &mut Intervals) -> f64 {
    let iterations = node.as_loop().map_or(1, |inner| {
        intervals.enter(inner);
        Some(intervals.of(&inner.trip_count()).max.max(0)).filter(|most| *most <= i64::from(u32::MAX)).unwrap_or(1)
    });
    let inside: f64 = node.blocks().into_iter().flatten().map(|inner| instances(inner, intervals)).sum();
    iterations as f64 * inside + f64::from(matches!(node, Node::Statement(_)))
}
