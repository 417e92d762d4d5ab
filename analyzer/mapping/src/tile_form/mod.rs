//! The tile-level form of a kernel, for Triton: which loops take a block of iterations at once, and in which sizes.
//!
//! A value inside such loops is a tensor, with one dimension for each. Threads, vectors and shared memory are left to
//! Triton's compiler.

mod blocking;
pub mod products;
mod registers;

use std::collections::BTreeMap;

use fusescope_ir::{BufferId, ScalarType, VarId};
use fusescope_transform::Band;

pub use blocking::task;

use crate::{Style, Task, WARP};

#[derive(Clone, Debug, Default)]
pub struct TileForm {
    /// The name of each, in the order in which tensors have them.
    pub dimensions: Vec<String>,
    /// The dimension of each axis or loop that takes blocks. The others take one iteration at a time.
    pub loops: BTreeMap<VarId, usize>,
    /// The loops that are the depth of a matrix product, each with the type that its factors are rounded to.
    pub products: BTreeMap<VarId, ScalarType>,
    /// The loop whose body is under a guard that only saves work: a block may run it for all its points.
    pub skipping: Option<VarId>,
    /// The dimensions of each private array, which is one tensor.
    pub registers: BTreeMap<BufferId, Dimensions>,
    /// The other private arrays have become these temporaries, with a part for each point.
    pub scratch: Vec<BufferId>,
    /// Each gives right results. The likeliest comes first.
    pub configurations: Vec<Configuration>,
}

/// A set of them, with a bit for each.
pub type Dimensions = u64;

#[derive(Clone, Debug, PartialEq)]
pub struct Configuration {
    /// A power of two for each dimension.
    pub sizes: Vec<i64>,
    pub warps: i64,
    /// The slabs of a product that are on their way at once.
    pub stages: i64,
    /// What its products are expected to need.
    pub shared_bytes: i64,
}

impl TileForm {
    pub fn into_task(self, band: Band, style: Style) -> Task {
        let threads = self.configurations[0].warps * WARP;
        Task { form: Some(Box::new(self)), ..Task::in_threads(band, style, threads, 1) }
    }

    /// The iterations that a loop takes at once.
    pub fn block(&self, var: VarId, configuration: &Configuration) -> i64 {
        self.loops.get(&var).map_or(1, |dimension| configuration.sizes[*dimension])
    }
}
