//! The price of a kernel in its tile-level form, at each of its configurations.

use fusescope_ir::{BufferId, Index, LoopMode, Node, ScalarType, Statement, VarId, allocations};
use fusescope_mapping::locality::Stride;
use fusescope_mapping::tile_form::{Configuration, TileForm};
use fusescope_mapping::{Target, Task, WARP};
use fusescope_transform::{Axis, Rewriter};

use crate::estimate::Sizes;
use crate::instruction::{Form, Pricer, operations};
use crate::kernels::{Launch, fill};
use crate::samples::Samples;
use crate::traffic::Model;
use crate::{Hardware, roofline};

/// The configurations that a kernel is tuned over.
const TUNED: usize = 3;
/// The shared memory that a work-group has on every card that Triton serves.
const SMALL_CARD: i64 = 64 << 10;
/// A program waits so long for a load, unless others run meanwhile; and so many threads of a unit do.
const LATENCY: f64 = 4e-7;
const RESIDENT_THREADS: f64 = 1024.0;
/// What a load fetches for an element that has no neighbour in its block.
const SECTOR: f64 = 32.0;
/// The share of their peak that tensor cores reach, and the slots of a multiply-add without them.
const TENSOR_SHARE: f64 = 0.7;
const MULTIPLY_ADD: f64 = 1.25;

/// A statement, and how often it runs in all.
struct Part {
    runs: f64,
    slots: f64,
    /// The dimensions around it, each with the length of its loop.
    around: Vec<(usize, f64)>,
    /// For each buffer in device memory: the bytes of an element, and the dimensions over which it is shared.
    fetches: Vec<(f64, Vec<usize>)>,
    /// For a product: the slots of a multiply-add.
    product: Option<f64>,
}

struct Survey<'a> {
    pricer: Pricer<'a>,
    rewriter: &'a Rewriter,
    target: &'a Target,
    form: &'a TileForm,
    private: Vec<BufferId>,
    around: Vec<(VarId, f64)>,
    parts: Vec<Part>,
    operations: f64,
}

/// The few that are worth timing on a device, the best first. One of them fits every card.
pub fn configurations(
    rewriter: &Rewriter,
    target: &Target,
    task: &Task,
    hardware: &Hardware,
    sizes: &Sizes,
) -> Vec<Configuration> {
    let mut best: Vec<_> = launches(rewriter, target, task, hardware, sizes).into_iter().map(|it| it.0).collect();
    let mut rest = best.split_off(best.len().min(TUNED));
    if best.iter().all(|it| it.shared_bytes > SMALL_CARD) {
        rest.sort_by_key(|it| it.shared_bytes.max(SMALL_CARD));
        best.extend(rest.into_iter().next());
    }
    best
}

/// One for each configuration of the task's form, the fastest first.
pub(crate) fn launches(
    rewriter: &Rewriter,
    target: &Target,
    task: &Task,
    hardware: &Hardware,
    sizes: &Sizes,
) -> Vec<(Configuration, Launch)> {
    let Some(form) = task.form.as_deref() else { return Vec::new() };
    let (program, private) = (&rewriter.program, allocations(&task.band.body));
    let loops = task.band.clone().into_loops(&LoopMode::Parallel);
    let stays_near = |buffer| private.contains(&buffer);
    let will_be_tiled = !form.products.is_empty();
    let traffic =
        Model { program, cache: hardware.reuse_bytes(), stays_near: &stays_near, will_be_tiled }.block(&loops, sizes);
    let (pricer, memory) = (Pricer { program, hardware, sizes }, traffic.seconds(program, sizes, hardware));
    let mut survey =
        Survey { pricer, rewriter, target, form, private, around: Vec::new(), parts: Vec::new(), operations: 0.0 };
    survey.block(&loops, &Samples::new(sizes));

    let boundary_bytes = traffic.at_boundary(program, &loops);
    let launch = |configuration: &Configuration| {
        let blocks = |axis: &Axis| sizes.value(&axis.count).max(0.0) / form.block(axis.var, configuration) as f64;
        let groups: f64 = task.band.axes.iter().map(|axis| blocks(axis).ceil()).product();
        let (threads, units) = ((configuration.warps * WARP) as f64, hardware.units.get() as f64);
        let [slots, fetched, waits] = totals(&survey.parts, configuration);
        // A thread of a product has many independent sums, so fewer threads keep a unit busy.
        let [memory_fill, compute_fill] =
            fill(hardware, groups.max(1.0), if will_be_tiled { 4.0 * threads } else { threads });
        let waiting = waits * LATENCY / groups.clamp(1.0, units * RESIDENT_THREADS / threads);
        let (seconds, bound) = roofline(
            hardware.launch_nanoseconds as f64 * 1e-9,
            (memory.max(fetched / hardware.cache_bandwidth.get() as f64) / memory_fill).max(waiting),
            slots / (hardware.issue_rate() * units * compute_fill),
        );
        let (bytes, operations) = (traffic.bytes(), survey.operations);
        (
            configuration.clone(),
            Launch { groups, threads: configuration.warps * WARP, bytes, boundary_bytes, operations, seconds, bound },
        )
    };
    let mut all: Vec<_> = form.configurations.iter().map(launch).collect();
    // The model cannot tell times that are this close apart, and the form has its likeliest first.
    let level = 1.05 * all.iter().map(|it| it.1.seconds).fold(f64::INFINITY, f64::min);
    all.sort_by(|a, b| a.1.seconds.max(level).total_cmp(&b.1.seconds.max(level)));
    all
}

/// Over all programs: the slots that they issue, the bytes that they fetch from the cache, and their waits for those.
fn totals(parts: &[Part], configuration: &Configuration) -> [f64; 3] {
    let (size, mut totals) = (|dimension: &usize| configuration.sizes[*dimension] as f64, [0.0; 3]);
    for part in parts {
        let padding = part.around.iter().map(|(it, count)| (count / size(it)).ceil() * size(it) / count.max(1.0));
        let points = part.runs * padding.product::<f64>();
        let volume: f64 = part.around.iter().map(|it| size(&it.0)).product();
        totals[0] += points
            * match part.product {
                // Each factor is computed once for a whole row or column of the block.
                Some(each) => each + part.slots / part.around.iter().map(|it| size(&it.0)).fold(1.0, f64::max),
                None => part.slots * ((configuration.warps * WARP) as f64 / volume).max(1.0),
            };
        let fetched = part.fetches.iter().map(|(bytes, shared)| bytes / shared.iter().map(size).product::<f64>());
        totals[1] += points * fetched.sum::<f64>();
        totals[2] += if part.fetches.is_empty() { 0.0 } else { points / volume / configuration.stages as f64 };
    }
    totals
}

impl Survey<'_> {
    fn block(&mut self, block: &[Node], samples: &Samples) {
        for node in block {
            match node {
                Node::Statement(statement) => self.statement(statement, samples),
                Node::Loop(inner) => {
                    let inside = samples.inside(inner.var, &Index::default(), &inner.upper, 1);
                    self.around.push((inner.var, inside.runs() / samples.runs().max(f64::MIN_POSITIVE)));
                    self.block(&inner.body, &inside);
                    self.around.pop();
                }
                Node::If(branch) => {
                    let sides = samples.branches(&branch.condition);
                    node.blocks().into_iter().zip(&sides).for_each(|(block, side)| self.block(block, side));
                }
                _ => {}
            }
        }
    }

    fn statement(&mut self, statement: &Statement, samples: &Samples) {
        let blocked = self.around.iter().filter_map(|&(var, count)| Some((var, *self.form.loops.get(&var)?, count)));
        let blocked: Vec<_> = blocked.collect();
        let mut fetches = Vec::new();
        for (position, access) in statement.accesses.iter().enumerate() {
            // A stencil's other loads find their lines in the unit's own cache.
            let is_first = statement.accesses[..position].iter().all(|other| other.buffer != access.buffer);
            if is_first && !self.private.contains(&access.buffer) {
                let strides: Vec<_> =
                    blocked.iter().map(|it| (Stride::of(self.rewriter, access, it.0), it.1)).collect();
                let is_dense = !access.is_exact() || strides.iter().any(|it| it.0 == Stride::One);
                let bytes = if is_dense { self.rewriter.buffer(access.buffer).element.bytes() as f64 } else { SECTOR };
                let shared = strides.iter().filter(|it| it.0 == Stride::Zero && access.is_exact()).map(|it| it.1);
                fetches.push((bytes, shared.collect()));
            }
        }
        let form = Form {
            vector: None,
            across: None,
            innermost: None,
            contracts: !self.target.exact,
            has_vector_functions: true,
        };
        let operand = self.around.last().and_then(|(var, _)| self.form.products.get(var));
        self.operations += operations(statement) * samples.runs();
        self.parts.push(Part {
            runs: samples.runs(),
            slots: if operand.is_some() {
                operations(statement) - 2.0
            } else {
                self.pricer.statement(statement, form, samples)
            },
            around: blocked.iter().map(|it| (it.1, it.2)).collect(),
            fetches,
            product: operand.map(|operand| self.multiply_add(*operand)),
        });
    }

    fn multiply_add(&self, operand: ScalarType) -> f64 {
        let hardware = self.pricer.hardware;
        let tensor_cores = hardware.f32_operations.get() as f64 / hardware.tensor_rate() / TENSOR_SHARE;
        match operand {
            ScalarType::F64 => {
                MULTIPLY_ADD * hardware.f32_operations.get() as f64 / hardware.f64_operations.get() as f64
            }
            ScalarType::F32 if !self.target.tf32 => MULTIPLY_ADD,
            _ => tensor_cores * operand.bytes() as f64 / 2.0,
        }
    }
}
