//! The bytes that a block moves between a unit and the memory that all units share.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferId, BufferKind, Loop, LoopMode, Node, Program, for_each_buffer};

use crate::Hardware;
use crate::estimate::{Footprint, Sizes};

/// By buffer.
#[derive(Default)]
pub struct Traffic(pub BTreeMap<BufferId, f64>);

impl Traffic {
    pub fn bytes(&self) -> f64 {
        self.0.values().fold(0.0, |sum, bytes| sum + bytes)
    }

    /// The bytes of inputs and weights, and those of outputs. An argument is an output where the block writes it.
    pub fn at_boundary(&self, program: &Program, block: &[Node]) -> [f64; 2] {
        let (mut written, mut sums) = (BTreeSet::new(), [0.0; 2]);
        for_each_buffer(block, &mut |buffer, is_write| written.extend(is_write.then_some(buffer)));
        for (id, bytes) in &self.0 {
            let buffer = &program.buffers[*id];
            match buffer.kind {
                _ if buffer.live_out && (buffer.is_allocated() || written.contains(id)) => sums[1] += bytes,
                BufferKind::Argument(_) | BufferKind::Initialized(_) => sums[0] += bytes,
                _ => {}
            }
        }
        sums
    }

    pub fn add(mut self, other: impl IntoIterator<Item = (BufferId, f64)>) -> Self {
        other.into_iter().for_each(|(buffer, bytes)| *self.0.entry(buffer).or_default() += bytes);
        self
    }

    /// With all of the machine at work. A small buffer is still in the cache from its last use.
    pub fn seconds(&self, program: &Program, sizes: &Sizes, hardware: &Hardware) -> f64 {
        let rate = |buffer: BufferId| {
            let is_small = sizes.buffer_bytes(&program.buffers[buffer]) <= hardware.cache_bytes.get() as f64 / 8.0;
            (if is_small { hardware.cache_bandwidth } else { hardware.memory_bandwidth }).get() as f64
        };
        self.0.iter().fold(0.0, |sum, (&buffer, bytes)| sum + bytes / rate(buffer))
    }
}

/// For each buffer, at most how many iterations of the statements' outermost loop their guards let touch it.
fn visits(stmts: &[PolyStatement], sizes: &Sizes) -> BTreeMap<BufferId, f64> {
    let mut visits = BTreeMap::new();
    for stmt in stmts {
        let trips = sizes.extents(stmt).outer_trips();
        stmt.accesses.iter().for_each(|relation| *visits.entry(relation.buffer).or_default() += trips);
    }
    visits
}

/// A nest moves what it touches once. A loop whose single iteration overflows the cache pays for every iteration.
pub struct Model<'a> {
    pub program: &'a Program,
    pub cache: f64,
    /// Private buffers that never leave their unit.
    pub stays_near: &'a dyn Fn(BufferId) -> bool,
    /// The loops go to a compiler, which tiles those that share an operand, as a product's do.
    pub will_be_tiled: bool,
}

impl Model<'_> {
    pub fn block(&self, block: &[Node], sizes: &Sizes) -> Traffic {
        block.iter().fold(Traffic::default(), |sum, node| sum.add(self.node(node, sizes).0))
    }

    fn node(&self, node: &Node, sizes: &Sizes) -> Traffic {
        let stmts = PolyStatement::within(self.program, std::slice::from_ref(node));
        let mut once = self.moved(&stmts, sizes, false);
        match node {
            _ if once.bytes() <= self.cache => {}
            Node::Loop(inner) if self.moved(&stmts, sizes, true).bytes() > self.cache => {
                let each = self.block(&inner.body, &sizes.inside(inner.var, &inner.lower, &inner.upper));
                let (trips, visits) = (sizes.value(&inner.trip_count()), visits(&stmts, sizes));
                for (buffer, bytes) in each.0 {
                    let trips = visits.get(&buffer).copied().filter(|few| 2.0 * few < trips).unwrap_or(trips);
                    let fetches = (trips / self.reuses(inner, buffer, &stmts)).ceil();
                    let total = once.0.entry(buffer).or_default();
                    *total = total.max(fetches * bytes);
                }
            }
            Node::Call(call) => once = self.block(&call.body, sizes),
            Node::If(branch) => {
                let [then, otherwise] = [&branch.then, &branch.otherwise].map(|side| self.block(side, sizes));
                once = if then.bytes() >= otherwise.bytes() { then } else { otherwise };
            }
            _ => {}
        }
        once
    }

    /// The iterations of a loop that one fetch of a buffer serves.
    fn reuses(&self, outer: &Loop, buffer: BufferId, stmts: &[PolyStatement]) -> f64 {
        let mut uses = stmts.iter().flat_map(|stmt| &stmt.accesses).filter(|relation| relation.buffer == buffer);
        let mut is_shared =
            || uses.all(|it| !it.is_write() && !it.element.iter().flatten().any(|index| index.uses(outer.var)));
        if !self.will_be_tiled || outer.mode != LoopMode::Parallel || !is_shared() {
            return 1.0;
        }
        // Three square tiles fill the cache.
        (self.cache / 3.0 / self.program.buffers[buffer].element.bytes() as f64).sqrt().max(1.0)
    }

    fn moved(&self, stmts: &[PolyStatement], sizes: &Sizes, one_iteration: bool) -> Traffic {
        let (mut read, mut written) = (Footprint::default(), Footprint::default());
        for stmt in stmts {
            let extents = sizes.extents(stmt);
            let held = stmt.vars.first().copied().filter(|_| one_iteration);
            for relation in stmt.accesses.iter().filter(|relation| !(self.stays_near)(relation.buffer)) {
                // What the nest has itself written is not fetched again.
                if relation.is_write() {
                    written.add(&extents, relation, held, self.program);
                } else if read.holds(relation.buffer) || !written.holds(relation.buffer) {
                    read.add(&extents, relation, held, self.program);
                }
            }
        }
        Traffic::default().add(read.by_buffer(self.program)).add(written.by_buffer(self.program))
    }
}
