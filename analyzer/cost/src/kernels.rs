//! The price of each kernel of a mapping.

use fusescope_ir::excerpt::{Excerpt, structure};
use fusescope_ir::{BufferId, LoopMode, StatementId, allocations};
use fusescope_mapping::storage::{self, Storage};
use fusescope_mapping::{HostStep, Target, Task, Variant, WARP};
use fusescope_transform::Rewriter;

use crate::estimate::Sizes;
use crate::instruction::Pricer;
use crate::samples::Samples;
use crate::traffic::Model;
use crate::{Bound, Hardware, Price, effort, roofline, tile_forms};

/// The threads that a card's multiprocessor needs to hide the latency of arithmetic, and that of memory.
const BUSY_THREADS: f64 = 256.0;
const STREAMING_THREADS: f64 = 512.0;

/// In the order of the manifest.
pub fn of_kernels(
    rewriter: &Rewriter,
    steps: &[HostStep],
    target: &Target,
    hardware: &Hardware,
    sizes: &Sizes,
) -> Vec<Price> {
    let mut host = Host { rewriter, target, hardware, prices: Vec::new() };
    host.steps(steps, sizes, 1.0);
    host.prices
}

/// The figures of one launch of a kernel.
pub(crate) struct Launch {
    pub groups: f64,
    pub threads: i64,
    pub bytes: f64,
    pub boundary_bytes: [f64; 2],
    pub operations: f64,
    pub seconds: f64,
    pub bound: Bound,
}

struct Host<'a> {
    rewriter: &'a Rewriter,
    target: &'a Target,
    hardware: &'a Hardware,
    prices: Vec<Price>,
}

impl Host<'_> {
    fn steps(&mut self, steps: &[HostStep], sizes: &Sizes, runs: f64) {
        for step in steps {
            match step {
                HostStep::Launch(task, statements) => self.prices.push(self.kernel(task, statements, sizes, runs)),
                HostStep::Loop(axis, steps) => {
                    let inside = sizes.inside(axis.var, &0.into(), &axis.count);
                    self.steps(steps, &inside, runs * sizes.value(&axis.count).max(0.0));
                }
                HostStep::If(condition, then, otherwise) => {
                    let shares = Samples::new(sizes).branches(condition).map(|side| side.runs());
                    self.steps(then, sizes, runs * shares[0]);
                    self.steps(otherwise, sizes, runs * shares[1]);
                }
                HostStep::Allocate(_) | HostStep::Read(_) => {}
            }
        }
    }

    fn kernel(&self, task: &Task, statements: &[StatementId], sizes: &Sizes, runs: f64) -> Price {
        let Self { rewriter, target, hardware, .. } = *self;
        let fits = |it: &&Variant| it.rows.iter().all(|row| sizes.value(&(*row).into()) % it.multiple as f64 == 0.0);
        let task = task.variant.as_deref().filter(fits).map_or(task, |variant| &variant.task);
        let best = tile_forms::launches(rewriter, target, task, hardware, sizes).into_iter().next();
        let Launch { groups, threads, bytes, boundary_bytes, operations, seconds, bound } =
            best.map_or_else(|| self.in_threads(task, sizes), |(_, launch)| launch);
        let loops = task.band.clone().into_loops(&LoopMode::Parallel);
        Price {
            statements: statements.to_vec(),
            shape: task.style.name(),
            is_rescaled: task.style.is_rescaled(),
            groups,
            threads,
            bytes: bytes * runs,
            boundary_bytes: boundary_bytes.map(|bytes| bytes * runs),
            operations: operations * runs,
            seconds: seconds * runs,
            bound,
            structure: structure(&Excerpt::default().program(&rewriter.program, loops)),
        }
    }

    fn in_threads(&self, task: &Task, sizes: &Sizes) -> Launch {
        let Self { rewriter, target, hardware, .. } = *self;
        let program = &rewriter.program;
        let (private, scratch) = (allocations(&task.band.body), self.scratch(task));
        let points: f64 = task.point_counts().iter().map(|count| sizes.value(count)).product();
        let most = if scratch.is_empty() { f64::MAX } else { task.most_groups_with_scratch() as f64 };
        let groups = (points / task.points_per_group(target) as f64).ceil().min(most);

        let loops = task.band.clone().into_loops(&LoopMode::Parallel);
        let stays_near = |buffer| private.contains(&buffer);
        let model = Model { program, cache: hardware.reuse_bytes(), stays_near: &stays_near, will_be_tiled: false };
        // Each point writes its scratch and reads it back.
        let spilled = scratch.iter().map(|&it| (it, 2.0 * points * sizes.buffer_bytes(&program.buffers[it])));
        let traffic = model.block(&loops, sizes).add(spilled);
        let effort = effort::of_task(&Pricer { program, hardware, sizes }, rewriter, target, task);

        let [memory_fill, compute_fill] = fill(hardware, groups.max(1.0), task.threads as f64);
        let (seconds, bound) = roofline(
            hardware.launch_nanoseconds as f64 * 1e-9,
            traffic.seconds(program, sizes, hardware) / memory_fill,
            effort.slots / (hardware.issue_rate() * hardware.units.get() as f64 * compute_fill),
        );
        Launch {
            groups,
            threads: task.threads,
            bytes: traffic.bytes(),
            boundary_bytes: traffic.at_boundary(program, &loops),
            operations: effort.operations,
            seconds,
            bound,
        }
    }

    /// The private buffers that are too large for registers, a stack or shared memory.
    fn scratch(&self, task: &Task) -> Vec<BufferId> {
        let shared = if task.team > 1 { storage::plan(self.rewriter, self.target, task) } else { Default::default() };
        let mut buffers = allocations(&task.band.body);
        buffers.retain(|buffer| match shared.get(buffer) {
            Some(storage) => *storage == Storage::Scratch,
            None => {
                let element = self.rewriter.buffer(*buffer).element.bytes() as i64;
                self.rewriter.elements(*buffer).is_none_or(|count| count > self.target.thread_bytes() / element)
            }
        });
        buffers
    }
}

/// The shares of the machine's bandwidth and of its arithmetic that a grid can use.
pub fn fill(hardware: &Hardware, groups: f64, threads: f64) -> [f64; 2] {
    let units = hardware.units.get() as f64;
    let waves = (groups / units).ceil();
    let busy = groups / (waves * units);
    if hardware.is_cpu {
        // One core gets more than its share of an idle bus.
        return [(groups / units).sqrt().min(1.0), busy];
    }
    let streaming = (groups * threads / STREAMING_THREADS).min(2.0 * groups) / units;
    let hidden = (waves * threads / BUSY_THREADS).min(threads / WARP as f64).min(1.0);
    [streaming.min(1.0), busy * hidden]
}
