//! Modelled memory traffic of a whole program.

use std::cell::Cell;

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferKind, Node, Program};

use super::Settings;
use super::cost::Machine;
use super::estimate::{Footprint, Sizes};

/// Each nest moves what it touches once. A loop whose single iteration overflows the cache pays for every
/// iteration. `None` while a size is unknown, or if the sum overflows.
pub(super) fn bytes(program: &Program, settings: &Settings) -> Option<u64> {
    let assumed = Cell::new(false);
    let model = Model { program, cache: Machine::of(settings.target).cache };
    let total = model.block(&program.body, &Sizes::new(&settings.sizes, &assumed));
    (!assumed.get() && total < u64::MAX as f64).then_some(total as u64)
}

struct Model<'a> {
    program: &'a Program,
    cache: f64,
}

impl Model<'_> {
    fn block(&self, block: &[Node], sizes: &Sizes) -> f64 {
        block.iter().map(|node| self.node(node, sizes)).sum()
    }

    fn node(&self, node: &Node, sizes: &Sizes) -> f64 {
        let stmts = PolyStatement::within(self.program, std::slice::from_ref(node));
        let once = self.moved(&stmts, sizes, false);
        match node {
            _ if once <= self.cache => once,
            Node::Loop(inner) if self.is_revisited(&stmts, sizes) => {
                let inside = sizes.inside(inner.var, &inner.lower, &inner.upper);
                once.max(sizes.value(&inner.trip_count()) * self.block(&inner.body, &inside))
            }
            Node::Call(call) => self.block(&call.body, sizes),
            Node::If(branch) if self.is_revisited(&stmts, sizes) => {
                self.block(&branch.then, sizes).max(self.block(&branch.otherwise, sizes))
            }
            _ => once,
        }
    }

    /// Whether one iteration of the outermost loop is too large for the next to find its data in the cache.
    fn is_revisited(&self, stmts: &[PolyStatement], sizes: &Sizes) -> bool {
        self.moved(stmts, sizes, true) > self.cache
    }

    fn moved(&self, stmts: &[PolyStatement], sizes: &Sizes, one_iteration: bool) -> f64 {
        let (mut read, mut written) = (Footprint::default(), Footprint::default());
        for stmt in stmts {
            let extents = sizes.extents(stmt);
            let held = stmt.vars.first().copied().filter(|_| one_iteration);
            for relation in &stmt.accesses {
                let buffer = &self.program.buffers[relation.buffer];
                let size = || buffer.shape.iter().map(|extent| sizes.value(extent)).product::<f64>();
                let stays_near = matches!(buffer.kind, BufferKind::Register)
                    || (buffer.replaces.is_some() && size() * buffer.element.bytes() as f64 <= self.cache);
                // What the nest has itself written is not fetched again.
                if relation.is_write() && !stays_near {
                    written.add(&extents, relation, held, self.program);
                } else if !stays_near && (read.holds(relation.buffer) || !written.holds(relation.buffer)) {
                    read.add(&extents, relation, held, self.program);
                }
            }
        }
        read.bytes(self.program) + written.bytes(self.program)
    }
}
