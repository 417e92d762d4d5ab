//! From a task's tile-level form to code over blocks.

mod arithmetic;
mod builder;
mod control;
mod grid;
mod index;
mod memory;
mod reduction;
mod statement;

use std::collections::BTreeMap;

use fusescope_ir::source::Location;
use fusescope_ir::{BufferId, Index, VarId, accesses, outer_buffers};
use fusescope_kernel::{Error, Global, refused};
use fusescope_manifest::{Symbol, Symbols};
use fusescope_mapping::tile_form::{Configuration, Dimensions, TileForm};
use fusescope_mapping::{Footprint, Target, Task};
use fusescope_transform::Rewriter;
use rustc_hash::FxHashMap;

use crate::code::{Array, Kernel, Op, Stmt, Type, Value};

/// A kernel, with what its launch needs.
pub struct Lowered {
    pub kernel: Kernel,
    /// One for each of its arrays, and one for each of its scalars.
    pub globals: Vec<Global>,
    pub symbols: Vec<Symbol>,
    pub index_bits: u32,
}

/// The task must have a tile-level form, of which these are some configurations.
pub fn lower(
    rewriter: &Rewriter,
    target: &Target,
    task: &Task,
    configurations: Vec<Configuration>,
    host: &mut Symbols,
) -> Result<Lowered, Error> {
    let form = task.form.as_deref().expect("Triton's tasks have one");
    let globals = globals(task);
    let array = |global: &Global| {
        let buffer = rewriter.buffer(global.buffer);
        let is_read = (global.read && !form.scratch.contains(&global.buffer)) || buffer.alias_class.is_some();
        Array { label: buffer.name.clone(), is_updated: global.written && is_read }
    };
    let (arrays, dimensions) = (globals.iter().map(array).collect(), form.dimensions.clone());
    let mut lowering = Lowering {
        rewriter,
        form,
        exact: target.exact,
        kernel: Kernel { arrays, dimensions, configurations, takes_tf32: target.tf32, ..Kernel::default() },
        index: Type::Signed(if index::is_narrow(rewriter, task) { 32 } else { 64 }),
        globals,
        symbols: Vec::new(),
        blocks: vec![Vec::new()],
        known: FxHashMap::default(),
        positions: FxHashMap::default(),
        variables: BTreeMap::new(),
        masks: Vec::new(),
        around: 0,
        written: Footprint::of(rewriter, &task.band.body).writes.into_iter().collect(),
        unsynchronized: Footprint::default(),
        at: task.band.at,
        refusal: None,
    };
    lowering.enter_grid(task, host);
    lowering.block(&task.band.body);
    lowering.check_scratch(task);
    let Lowering { mut kernel, globals, symbols, mut blocks, index, refusal, .. } = lowering;
    refusal.map_or(Ok(()), Err)?;
    kernel.body = blocks.remove(0);
    kernel.drop_unused();
    Ok(Lowered { kernel, globals, symbols, index_bits: index.bits() })
}

fn globals(task: &Task) -> Vec<Global> {
    let all = accesses(&task.band.body);
    let global = |buffer| {
        let [read, written] =
            [false, true].map(|kind| all.iter().any(|it| it.buffer == buffer && it.is_write() == kind));
        Global { buffer, read: read || !written, written, copies: None }
    };
    outer_buffers(&task.band.body).into_iter().map(global).collect()
}

/// A private scalar, or an array that is one tensor.
#[derive(Clone)]
struct Variable {
    /// `None` until it is first set. It may lack some of its dimensions.
    value: Option<Value>,
    dimensions: Dimensions,
    /// It has no meaning where one of so many outermost masks is false.
    masks: usize,
    /// It holds the terms of a reduction that is under way.
    is_partial: bool,
}

/// The points of a block that take part.
#[derive(Clone)]
struct Mask {
    value: Value,
    /// If it cuts a block at the end of its loop: the loop's count, which is the same for all points.
    end: Option<Index>,
}

struct Lowering<'a> {
    rewriter: &'a Rewriter,
    form: &'a TileForm,
    exact: bool,
    kernel: Kernel,
    index: Type,
    globals: Vec<Global>,
    symbols: Vec<Symbol>,
    /// Those that are being written, the outermost first.
    blocks: Vec<Vec<Stmt>>,
    known: FxHashMap<(Op, Type, Dimensions), Value>,
    /// The value of each loop's variable.
    positions: FxHashMap<VarId, Value>,
    variables: BTreeMap<BufferId, Variable>,
    masks: Vec<Mask>,
    /// The dimensions of the loops around.
    around: Dimensions,
    /// The storage classes that the kernel writes.
    written: Vec<BufferId>,
    /// What other threads may have done since the last barrier.
    unsynchronized: Footprint,
    /// The operation that is being written.
    at: Location,
    refusal: Option<Error>,
}

impl Lowering<'_> {
    fn refuse(&mut self, what: &str) {
        self.refusal.get_or_insert(refused(self.at, format!("Triton {what}; use --target cuda")));
    }
}
