//! Estimates what a run will take, so that one past a limit is never started.

use fusescope_ir::{Id, Index, Loop, Node, Program, VarId, walk};
use rustc_hash::FxHashSet;

/// The limits on runs are so many times smaller under a fuzzer, whose probes make each step far slower.
#[allow(unexpected_cfgs)]
pub const SLOWDOWN: u64 = if cfg!(fuzzing) { 1 << 10 } else { 1 };

/// The iterations that stand for a loop whose iterations differ in length.
const SAMPLES: u64 = 12;

/// A program that takes more nodes than this to estimate is too long to run.
const MOST_VISITS: u64 = 1 << 22;

/// Instructions executed, and elements of the arrays that are given or made. A loop that runs to a value of the data
/// counts as one iteration.
pub fn estimate(program: &Program, values: Vec<Option<i64>>) -> u64 {
    let mut steering = FxHashSet::default();
    let mut note = |index: &Index| index.for_each_var(&mut |var| _ = steering.insert(var));
    walk(&program.body, &mut |node| match node {
        Node::Loop(inner) => note(&inner.trip_count()),
        Node::If(branch) => branch.condition.for_each_index(&mut |index| note(index)),
        _ => {}
    });
    let mut estimator = Estimator { program, values, steering, visits: 0 };
    let given = program.buffers.iter().filter(|(_, buffer)| !buffer.is_allocated());
    let given = given.map(|(_, buffer)| estimator.elements(&buffer.shape)).fold(0, u64::saturating_add);
    estimator.block(&program.body).saturating_add(given)
}

struct Estimator<'a> {
    program: &'a Program,
    values: Vec<Option<i64>>,
    /// The variables on which the length of a loop or the way of a branch depends.
    steering: FxHashSet<VarId>,
    visits: u64,
}

impl Estimator<'_> {
    fn value(&self, index: &Index) -> Option<i64> {
        index.evaluate(&|var| self.values[var.position()])
    }

    fn elements(&self, shape: &[Index]) -> u64 {
        shape.iter().map(|extent| self.value(extent).unwrap_or(1).max(0) as u64).fold(1, u64::saturating_mul)
    }

    fn block(&mut self, block: &[Node]) -> u64 {
        self.visits += 1 + block.len() as u64;
        if self.visits > MOST_VISITS {
            return u64::MAX;
        }
        block.iter().map(|node| self.node(node)).fold(1, u64::saturating_add)
    }

    fn node(&mut self, node: &Node) -> u64 {
        match node {
            Node::Statement(statement) => statement.body.len() as u64,
            Node::Allocate(buffer) => self.elements(&self.program.buffers[*buffer].shape),
            Node::Loop(inner) => self.looped(inner),
            Node::If(branch) if let Some(holds) = branch.condition.evaluate(&|var| self.values[var.position()]) => {
                self.block(if holds { &branch.then } else { &branch.otherwise })
            }
            _ => node.blocks().into_iter().map(|inner| self.block(inner)).fold(0, u64::saturating_add),
        }
    }

    fn looped(&mut self, inner: &Loop) -> u64 {
        let lower = self.value(&inner.lower);
        let trips = match lower.zip(self.value(&inner.upper)) {
            Some((lower, upper)) if upper <= lower => return 0,
            Some((lower, upper)) => upper.abs_diff(lower).div_ceil(inner.step as u64),
            None => 1,
        };
        let samples = if self.steering.contains(&inner.var) { trips.min(SAMPLES) } else { 1 };
        let mut sum = 0u128;
        for sample in 0..u128::from(samples) {
            let trip = (2 * sample + 1) * u128::from(trips) / u128::from(2 * samples);
            let offset = trip as i128 * i128::from(inner.step);
            self.values[inner.var.position()] = lower.map(|lower| (i128::from(lower) + offset) as i64);
            sum += u128::from(self.block(&inner.body));
        }
        u64::try_from(sum.saturating_mul(trips.into()) / u128::from(samples)).unwrap_or(u64::MAX)
    }
}
