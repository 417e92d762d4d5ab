//! What a block touches.

use std::collections::BTreeSet;

use fusescope_ir::{Access, BufferId, Node, accesses, allocations};
use fusescope_transform::Rewriter;

/// The buffers that a block reads and writes, leaving out those that it allocates inside its loops and branches.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub reads: BTreeSet<BufferId>,
    pub writes: BTreeSet<BufferId>,
}

impl Footprint {
    /// Buffers that may overlap count as one.
    pub fn of(rewriter: &Rewriter, block: &[Node]) -> Self {
        let inner: BTreeSet<_> = block.iter().flat_map(Node::blocks).flat_map(allocations).collect();
        let mut footprint = Self::with_private(rewriter, block);
        footprint.retain(|buffer| !inner.contains(&buffer));
        footprint
    }

    /// With those that it allocates, too.
    pub fn with_private(rewriter: &Rewriter, block: &[Node]) -> Self {
        let mut footprint = Self::default();
        accesses(block).into_iter().for_each(|access| footprint.extend(&Self::of_access(rewriter, access)));
        footprint
    }

    pub fn of_access(rewriter: &Rewriter, access: &Access) -> Self {
        let class = BTreeSet::from([rewriter.program.storage_class(access.buffer)]);
        if access.is_write() {
            Self { writes: class, ..Self::default() }
        } else {
            Self { reads: class, ..Self::default() }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(BufferId) -> bool) {
        self.reads.retain(|buffer| keep(*buffer));
        self.writes.retain(|buffer| keep(*buffer));
    }

    pub fn extend(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
    }

    /// Whether the order of the two can matter.
    pub fn conflicts(&self, other: &Self) -> bool {
        let overwrites = |a: &Self, b: &Self| !a.writes.is_disjoint(&b.reads) || !a.writes.is_disjoint(&b.writes);
        overwrites(self, other) || overwrites(other, self)
    }
}
