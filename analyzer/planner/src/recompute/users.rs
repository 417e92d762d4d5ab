//! Which items of a block read and write each buffer.

use std::collections::BTreeSet;

use fusescope_ir::{BufferId, Node, Program, for_each_buffer, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::block::Item;

/// Keyed by storage class.
#[derive(Default)]
pub(super) struct Users {
    readers: FxHashMap<BufferId, BTreeSet<usize>>,
    writers: FxHashMap<BufferId, BTreeSet<usize>>,
}

/// The buffers from outside that an item touches.
#[derive(Default)]
pub(super) struct Touched {
    pub reads: BTreeSet<BufferId>,
    pub writes: BTreeSet<BufferId>,
}

impl Touched {
    pub fn of(item: &Item) -> Self {
        let mut own = FxHashSet::default();
        walk(item.nodes(), &mut |node| {
            if let Node::Allocate(buffer) = node {
                own.insert(*buffer);
            }
        });
        let mut touched = Self::default();
        for_each_buffer(item.nodes(), &mut |buffer, is_write| {
            let side = if is_write { &mut touched.writes } else { &mut touched.reads };
            side.extend((!own.contains(&buffer)).then_some(buffer));
        });
        touched
    }
}

impl Users {
    pub fn add(&mut self, program: &Program, item: usize, reads: &BTreeSet<BufferId>, writes: &BTreeSet<BufferId>) {
        for (users, buffers) in [(&mut self.readers, reads), (&mut self.writers, writes)] {
            for &buffer in buffers {
                users.entry(program.storage_class(buffer)).or_default().insert(item);
            }
        }
    }

    pub fn forget_reads(&mut self, program: &Program, item: usize, reads: &BTreeSet<BufferId>) {
        for &buffer in reads {
            self.readers.entry(program.storage_class(buffer)).or_default().remove(&item);
        }
    }

    pub fn readers(&self, class: BufferId) -> impl Iterator<Item = usize> {
        self.readers.get(&class).into_iter().flatten().copied()
    }

    pub fn is_sole_writer(&self, class: BufferId) -> bool {
        self.writers.get(&class).is_some_and(|writers| writers.len() == 1)
    }

    /// Whether an item after `first`, up to and including `last`, writes the class.
    pub fn is_written_between(&self, class: BufferId, first: usize, last: usize) -> bool {
        self.writers.get(&class).is_some_and(|writers| writers.range(first + 1..=last).next().is_some())
    }
}
