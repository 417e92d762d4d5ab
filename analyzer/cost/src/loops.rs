//! The price of loops that a compiler turns into code for one core, and the least that any code could cost.

use std::collections::BTreeMap;

use fusescope_ir::excerpt::{Excerpt, structure};
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferId, BufferKind, Node, Program, accesses, statement_ids};

use crate::estimate::{Footprint, Sizes};
use crate::instruction::Pricer;
use crate::kernels::fill;
use crate::traffic::{Model, Traffic};
use crate::{Hardware, Price, effort, roofline};

/// Allocating what an outermost loop writes, and fetching its code and its first data.
const START: f64 = 1e-6;

/// A large allocation comes fresh from the system, which maps and clears each page at its first write.
const FRESH_BYTES: f64 = (4 << 20) as f64;
const SECONDS_PER_FRESH_BYTE: f64 = 0.25e-9;

pub(crate) const SHAPE: &str = "loop";

/// Where a block finds its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Residence {
    /// It stands alone.
    Memory,
    /// It is part of an iteration of a loop that has paid for what fits in the cache.
    Cache,
}

/// A block as one entry. Its loops must have their modes.
pub fn of_loops(program: &Program, block: &[Node], hardware: &Hardware, sizes: &Sizes, residence: Residence) -> Price {
    let cache = hardware.reuse_bytes();
    let stays_near = |id: BufferId| {
        let buffer = &program.buffers[id];
        matches!(buffer.kind, BufferKind::Register)
            || (buffer.replaces.is_some() && sizes.buffer_bytes(buffer) <= cache)
    };
    let mut traffic = Model { program, cache, stays_near: &stays_near, will_be_tiled: true }.block(block, sizes);
    if residence == Residence::Cache && traffic.bytes() <= cache {
        traffic = Traffic::default();
    }
    let effort = effort::of_loops(&Pricer { program, hardware, sizes }, block);
    let (seconds, bound) = roofline(
        if residence == Residence::Memory { START } else { 0.0 },
        traffic.seconds(program, sizes, hardware) / fill(hardware, 1.0, 1.0)[0],
        effort.slots / hardware.issue_rate(),
    );
    let fresh = if residence == Residence::Memory { fresh_bytes(program, block, sizes) } else { 0.0 };
    Price {
        statements: statement_ids(block),
        shape: SHAPE,
        is_rescaled: false,
        groups: 1.0,
        threads: 1,
        bytes: traffic.bytes(),
        boundary_bytes: traffic.at_boundary(program, block),
        operations: effort.operations,
        seconds: seconds + fresh * SECONDS_PER_FRESH_BYTE,
        bound,
        structure: structure(&Excerpt::default().program(program, block.to_vec())),
    }
}

/// Of the large allocations that a block writes before it reads them.
fn fresh_bytes(program: &Program, block: &[Node], sizes: &Sizes) -> f64 {
    let mut is_written_first = BTreeMap::new();
    for access in accesses(block) {
        is_written_first.entry(access.buffer).or_insert(access.is_write());
    }
    let written = is_written_first.into_iter().filter(|it| it.1).map(|it| &program.buffers[it.0]);
    written.filter(|it| it.is_allocated()).map(|it| sizes.buffer_bytes(it)).filter(|bytes| *bytes >= FRESH_BYTES).sum()
}

/// The seconds in which the whole machine could move each input and output once, and do each operation once.
pub fn floor(program: &Program, hardware: &Hardware, sizes: &Sizes) -> f64 {
    let (mut read, mut written) = (Footprint::default(), Footprint::default());
    for stmt in &PolyStatement::all(program) {
        let extents = sizes.extents(stmt);
        for relation in &stmt.accesses {
            let buffer = &program.buffers[relation.buffer];
            if relation.is_write() && buffer.live_out {
                written.add(&extents, relation, None, program);
            } else if !buffer.is_allocated() && !relation.is_write() && !written.holds(relation.buffer) {
                read.add(&extents, relation, None, program);
            }
        }
    }
    let traffic = Traffic::default().add(read.by_buffer(program)).add(written.by_buffer(program));
    let operations = effort::of_loops(&Pricer { program, hardware, sizes }, &program.body).operations;
    traffic.seconds(program, sizes, hardware).max(operations / hardware.f32_operations.get() as f64)
}

/// The seconds that one core loses at the least if it does more operations to move fewer bytes.
pub fn least_loss(hardware: &Hardware, operations: f64, bytes: f64) -> f64 {
    let peak = hardware.f32_operations.get() as f64 / hardware.units.get() as f64;
    operations / peak - bytes / (hardware.memory_bandwidth.get() as f64 * fill(hardware, 1.0, 1.0)[0])
}
