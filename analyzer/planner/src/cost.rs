//! The cost model: what a target gains and loses by a fusion, in bytes of memory traffic.

use super::align::{Order, Summary};
use super::draft::Scope;
use super::{Refusal, Target};

/// Round figures for a kind of machine. The choices that they steer are not close ones.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub target: Target,
    /// Data of this size is not fetched twice.
    pub cache: f64,
    /// Data of this size can be walked in any order.
    pub nearest_cache: f64,
    /// What a fused loop may keep near: the cache of a core, or the shared memory of a work-group.
    pub capacity: f64,
    /// Simple operations that take as long as moving one byte.
    pub operations_per_byte: f64,
}

const KIB: f64 = 1024.0;
/// Threads enough to fill a device.
const FULL_DEVICE: f64 = 65_536.0;
/// Work-groups enough to keep a device busy.
const ENOUGH_GROUPS: f64 = 32.0;
/// Less work than this takes about as long as launching a kernel.
const LAUNCH_WORK: f64 = 2_000_000.0;
/// A loop shorter than this gains little from vector instructions.
const SHORT_LOOP: f64 = 16.0;
/// A row shorter than this is worth a scalar loop if its temporary then shrinks.
const SHORT_ROW: f64 = 128.0;
/// A vector loop does about this many simple operations in the time that a scalar loop does one.
const VECTOR_GAIN: f64 = 4.0;

/// One side of a merge, or its result.
pub(super) struct Side<'a> {
    /// Its layouts, the best first.
    pub layouts: Vec<&'a Summary>,
    /// Simple operations in one execution.
    pub work: f64,
    /// No loop stands inside the fused one.
    pub is_leaf: bool,
    /// Some nest of it has loops that cannot run in parallel.
    pub has_reduction: bool,
    pub contractions: usize,
}

impl Side<'_> {
    /// How many iterations of its outer loops can run at once.
    pub fn parallelism(&self) -> f64 {
        self.parallel_layouts().map(|layout| layout.trips).product()
    }

    fn parallel_layouts(&self) -> impl Iterator<Item = &&Summary> {
        self.layouts.iter().filter(|layout| layout.order == Order::Parallel)
    }
}

impl Machine {
    pub fn of(target: Target) -> Self {
        let (cache, capacity, operations_per_byte) = match target {
            Target::Cpu => (1024.0 * KIB, 1024.0 * KIB, 0.5),
            Target::Gpu => (16384.0 * KIB, 32.0 * KIB, 4.0),
        };
        Self { target, cache, nearest_cache: 32.0 * KIB, capacity, operations_per_byte }
    }

    /// Traffic that a layout adds by its strides, and by keeping more than the cache holds.
    pub fn penalties(&self, layout: &Summary, scope: &Scope) -> [(f64, Refusal); 2] {
        let kept = layout.reused + layout.window;
        let (strided, spilled) = match self.target {
            // The kernel mapper chooses which loop neighbouring threads walk.
            Target::Gpu => (0.0, 0.0),
            Target::Cpu if kept > self.capacity => (layout.strided, kept * layout.trips * scope.executions),
            Target::Cpu => (layout.strided, 0.0),
        };
        [(strided.max(0.0).floor(), Refusal::Stride), (spilled, Refusal::Footprint)]
    }

    pub fn penalty(&self, layout: &Summary, scope: &Scope) -> f64 {
        self.penalties(layout, scope).iter().map(|penalty| penalty.0).sum()
    }

    /// Whether a layout keeps what parallelism the target needs of the two that it was made from.
    pub fn keeps_order(&self, merged: &Summary, parts: [&Summary; 2], scope: &Scope) -> bool {
        self.target == Target::Cpu
            || merged.order >= parts[0].order.max(parts[1].order).min(Order::Reduction)
            || scope.threads >= FULL_DEVICE
    }

    /// What the target holds against a merge, apart from its traffic.
    pub fn objection(&self, parts: [&Side; 2], merged: &Side, gain: Gain, scope: &Scope) -> Option<Refusal> {
        match self.target {
            Target::Cpu => self.loses_vectors(parts, merged, gain, scope).then_some(Refusal::Vectorization),
            Target::Gpu => starves_device(parts, merged, scope),
        }
    }

    /// Guards, calls and carried dependences stop a compiler from vectorising an innermost loop.
    fn loses_vectors(&self, parts: [&Side; 2], merged: &Side, gain: Gain, scope: &Scope) -> bool {
        let layout = merged.layouts[0];
        let is_clean = |layout: &Summary| !layout.is_ragged && !layout.has_host && layout.window == 0.0;
        let vectorised = parts.iter().filter(|part| part.is_leaf && is_clean(part.layouts[0]));
        let at_stake: f64 =
            vectorised.filter(|part| part.layouts[0].order == Order::Parallel).map(|part| part.work).sum();
        // Even a short loop loses by guards that bring it nothing.
        let is_short = layout.trips < SHORT_LOOP && !(scope.level > 0 && gain.adds_guards);
        if at_stake == 0.0 || is_short || (merged.is_leaf && is_clean(layout) && !gain.adds_guards) {
            return false;
        }
        if scope.level > 0 {
            // The loops further out have already saved the traffic, or repeat the loss many times.
            return !(gain.shrinks_temporary && layout.trips < SHORT_ROW);
        }
        let lost = at_stake * (1.0 - 1.0 / VECTOR_GAIN) / self.operations_per_byte;
        merged.is_leaf && at_stake > self.cache && !gain.shrinks_temporary && lost > gain.bytes * VECTOR_GAIN
    }

    /// Whether doing `extra` operations again is a fair price for the traffic saved.
    pub fn repays(&self, extra: f64, bytes_saved: f64, work: f64) -> bool {
        /// Work that hides behind the rest, whatever the traffic.
        const TOLERATED: f64 = 0.3;
        bytes_saved >= 0.0 && extra <= (bytes_saved * self.operations_per_byte).max(TOLERATED * work)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Gain {
    pub bytes: f64,
    pub shrinks_temporary: bool,
    /// The nests stand under different guards, which would move inside the fused loop.
    pub adds_guards: bool,
}

/// The layouts that a group keeps are the parallel loops that its kernel will have.
fn starves_device(parts: [&Side; 2], merged: &Side, scope: &Scope) -> Option<Refusal> {
    let kept = merged.parallel_layouts().count();
    let [narrow, wide] = {
        let mut by_width = parts;
        by_width.sort_by_key(|part| part.parallel_layouts().count());
        by_width
    };
    if scope.threads > 1.0 {
        // The kernel's shape was settled further out.
        return None;
    }
    let loses_tiles = |part: &&Side| part.contractions > 0 && kept < part.parallel_layouts().count();
    if parts.iter().any(loses_tiles) || merged.contractions > 1 {
        return Some(Refusal::KernelShape);
    }
    if kept >= wide.parallel_layouts().count() || merged.layouts[0].order == Order::Reduction && merged.is_leaf {
        return None;
    }
    let is_small = merged.work <= LAUNCH_WORK;
    let is_interchanged = merged.layouts[0].distortion > parts.iter().map(|part| part.layouts[0].distortion).sum();
    let starves = kept < narrow.parallel_layouts().count()
        || (kept > 0 && merged.parallelism() < ENOUGH_GROUPS && !is_small)
        || (is_interchanged && !(narrow.has_reduction && is_small));
    starves.then_some(Refusal::Parallelism)
}
