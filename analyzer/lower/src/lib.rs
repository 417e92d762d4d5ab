//! Turns the functions of an operation tree into programs.
//!
//! Each dialect's file gives its operations a meaning through the [`Builder`]. An operation that has none, or whose
//! operands and attributes make no sense, is refused: what it built is taken back, and it becomes an opaque node.

mod abridge;
mod accounting;
mod affine;
mod arith;
mod arrays;
mod bufferization;
mod build;
mod callers;
mod carried;
mod counted;
mod dead;
pub mod document;
mod factored;
mod func;
mod guards;
mod inline;
mod linalg;
mod linalg_ext;
mod meaning;
mod memref;
mod nests;
mod opaque;
mod operands;
mod origins;
mod pools;
mod scf;
mod shapes;
mod stablehlo;
mod strided;
mod symbols;
mod table;
mod tensor;
mod tosa;
mod usage;
mod vector;

use rustc_hash::{FxHashMap, FxHashSet};

pub use linalg::{Indexing, Structure};
pub use meaning::{Meaning, Origins};
pub use opaque::{EnteredRegion, Wrappers, is_named};
pub use vector::Contractions;

use crate::document::{Function, Reading};
use abridge::{Pending, Summaries, Summary};
use build::{Builder, Scalar, View};
use callers::Context;
use fusescope_ir::source::OpId;
use fusescope_ir::{BufferId, VarId};
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{Block, Operation, Tree, ValueId};
use opaque::Exposure;
use operands::Item;
use strided::Distance;
use symbols::Symbols;
use usage::Usage;

/// The most loops, branches and inlined calls around one statement, and the longest chain of views.
const DEEPEST: usize = fusescope_mlir::NESTING_LIMIT;

/// Every function with a body, in text order, and warnings about operations that make no sense.
pub fn lower(tree: &Tree, reading: &Reading) -> (Vec<Function>, Vec<Diagnostic>) {
    let (symbols, usage) = (Symbols::new(tree), Usage::new(tree));
    let contexts = callers::contexts(tree, &symbols, &usage, reading.may_alias);
    let (mut functions, mut warnings) = (Vec::new(), Vec::new());
    let mut lower_one = |function: OpId, summaries: &Summaries, inlining_left: &mut usize| {
        let is_used = reading
            .only
            .as_deref()
            .is_none_or(|only| symbols::name(&tree[function]).is_none_or(|name| is_wanted(name, only)));
        let budget = if is_used { func::inlining_budget(tree).min(*inlining_left) } else { 0 };
        let fresh = Lowering::new(tree, &symbols, &usage, &tree[function], &contexts[&function], reading, budget);
        let mut lowering = Lowering { summaries, ..fresh };
        lowering.function();
        *inlining_left -= budget - lowering.inlining_left;
        warnings.append(&mut lowering.warnings);
        (lowering.ir.program, lowering.origins)
    };
    // A function that gets a summary is needed before its callers.
    let (mut summaries, mut early) = (Summaries::default(), FxHashMap::default());
    let mut inlining_left = [func::inlining_budget(tree) * 8; 2];
    let mut deep = Vec::from_iter(contexts.iter().filter_map(|(function, context)| Some((context.turn?, *function))));
    deep.sort_unstable();
    for (_, function) in deep.into_iter().filter(|_| reading.abridges_calls) {
        let lowered = lower_one(function, &summaries, &mut inlining_left[0]);
        summaries.extend(Summary::of(&lowered.0).map(|summary| (function, summary)));
        early.insert(function, lowered);
    }
    let surroundings = opaque::Surroundings { tree, symbols: &symbols, usage: &usage, reading };
    for &(chunk, function) in symbols.functions() {
        let (program, origins) =
            early.remove(&function).unwrap_or_else(|| lower_one(function, &summaries, &mut inlining_left[1]));
        functions.extend(surroundings.with_regions(Function { chunk, program, origins }, &contexts[&function]));
    }
    // An operation is met again wherever its function is inlined.
    warnings.sort_by_key(|warning| warning.span);
    warnings.dedup();
    (functions, warnings)
}

/// Whether a user means this function by `wanted`, which may start with `@`.
pub fn is_wanted(name: &str, wanted: &str) -> bool {
    wanted == name || wanted.strip_prefix('@') == Some(name)
}

static NO_SUMMARIES: Summaries = Summaries::with_hasher(rustc_hash::FxBuildHasher);

/// Why an operation is opaque.
#[derive(Debug)]
pub enum Refusal {
    Unmodelled(String),
    /// Its operands or attributes make no sense, which deserves a warning.
    Malformed(String),
}

type Lowered<T = ()> = Result<T, Refusal>;

fn unmodelled(reason: impl Into<String>) -> Refusal {
    Refusal::Unmodelled(reason.into())
}

fn malformed(reason: impl Into<String>) -> Refusal {
    Refusal::Malformed(reason.into())
}

/// Refuses the operation as malformed unless something `holds`.
fn require(holds: bool, reason: &str) -> Lowered {
    if holds { Ok(()) } else { Err(malformed(reason)) }
}

/// The state of one function's lowering.
struct Lowering<'a> {
    tree: &'a Tree,
    symbols: &'a Symbols,
    usage: &'a Usage,
    context: &'a Context,
    reading: &'a Reading,
    summaries: &'a Summaries,
    /// By their calls.
    pending: FxHashMap<OpId, Pending<'a>>,
    ir: Builder,
    items: FxHashMap<ValueId, Item>,
    /// The buffers that only tensor or vector values refer to, each with the last use of any of those.
    temporaries: FxHashMap<BufferId, usage::Position>,
    globals: FxHashMap<OpId, BufferId>,
    exposure: Exposure,
    /// The values that rest on an offset or a stride that only the run knows. They have no other meaning.
    distances: FxHashMap<ValueId, Distance>,
    /// The tensor arguments of inlined callees that stand in a caller's memref.
    lent_arguments: FxHashSet<ValueId>,
    /// The function, then each callee that is being inlined into it.
    callers: Vec<&'a Operation>,
    /// The operation of the function's own block that is being lowered.
    outermost: OpId,
    /// How many more operations may be inlined.
    inlining_left: usize,
    /// How many of `callers` have become part of the function's own nests. Nothing in those may be opaque.
    inlined_depth: usize,
    /// The callees for which that has failed.
    kept_apart: FxHashSet<OpId>,
    /// The views of each pool of bytes.
    pools: FxHashMap<BufferId, Vec<pools::Cluster>>,
    /// The current operation is in a region that combines elements, where a tensor of rank 0 is a scalar.
    is_in_combiner: bool,
    /// What `linalg.index` gives.
    iteration: Vec<Scalar>,
    /// The current operation is part of another, which must be opaque if this one is.
    is_inseparable: bool,
    origins: Origins,
    /// The values that one sharing has led to, and how many of them are under way.
    shared: FxHashSet<ValueId>,
    depth_of_sharing: usize,
    /// The values that sharing has given a buffer, in order, each with what it was before.
    spelled_out: Vec<(ValueId, View)>,
    /// The variables in which [`Origins`] describes views.
    coordinates: Vec<VarId>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Lowering<'a> {
    fn new(
        tree: &'a Tree,
        symbols: &'a Symbols,
        usage: &'a Usage,
        function: &'a Operation,
        context: &'a Context,
        reading: &'a Reading,
        budget: usize,
    ) -> Self {
        Self {
            tree,
            symbols,
            usage,
            context,
            reading,
            summaries: &NO_SUMMARIES,
            pending: FxHashMap::default(),
            ir: Builder::new(symbols::name(function).unwrap_or_default().to_owned(), function.at),
            items: FxHashMap::default(),
            temporaries: FxHashMap::default(),
            globals: FxHashMap::default(),
            exposure: Exposure::new(function),
            distances: FxHashMap::default(),
            lent_arguments: FxHashSet::default(),
            callers: vec![function],
            outermost: function.id(),
            inlining_left: budget,
            inlined_depth: 0,
            kept_apart: FxHashSet::default(),
            pools: FxHashMap::default(),
            is_in_combiner: false,
            iteration: Vec::new(),
            is_inseparable: false,
            origins: Origins::default(),
            shared: FxHashSet::default(),
            depth_of_sharing: 0,
            spelled_out: Vec::new(),
            coordinates: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Lowers all but the terminator, which it returns.
    fn block(&mut self, block: &'a Block) -> Lowered<&'a Operation> {
        let (last, rest) = block.operations.split_last().ok_or_else(|| malformed("its block is empty"))?;
        let terminator = &self.tree[*last];
        require(is_terminator(terminator), "its block does not end in a terminator")?;
        rest.iter().try_for_each(|op| self.operation(&self.tree[*op]))?;
        Ok(terminator)
    }

    /// Like [`block`](Self::block), for a region that has no meaning apart from its operation.
    fn inseparable_block(&mut self, block: &'a Block) -> Lowered<&'a Operation> {
        let outer = std::mem::replace(&mut self.is_inseparable, true);
        let terminator = self.block(block);
        self.is_inseparable = outer;
        terminator
    }

    /// Fails only inside an operation from which it is inseparable.
    fn operation(&mut self, op: &'a Operation) -> Lowered {
        let (checkpoint, outer) = (self.ir.checkpoint(), std::mem::replace(&mut self.ir.at, op.at));
        let spelled_out = self.spelled_out.len();
        let outcome = match self.modelled(op).or_else(|why| self.assumed_pure(op, why, (&checkpoint, spelled_out))) {
            Ok(()) => Ok(()),
            Err(Refusal::Unmodelled(_)) if self.usage.is_dead(op) && !self.reading.is_first_release => {
                self.ir.roll_back(&checkpoint);
                self.forget_spelled_out(spelled_out);
                op.results.iter().for_each(|result| self.bind(*result, Item::Other(None)));
                Ok(())
            }
            Err(refusal) if self.is_inseparable || self.inlined_depth > 0 => Err(refusal.within(op)),
            Err(refusal) => {
                self.ir.roll_back(&checkpoint);
                self.forget_spelled_out(spelled_out);
                self.opaque(op, refusal);
                Ok(())
            }
        };
        self.ir.at = outer;
        outcome
    }

    fn modelled(&mut self, op: &'a Operation) -> Lowered {
        let (dialect, name) = op.name.split_once('.').unwrap_or_default();
        if let Some(outcome) = self.wrapper(op) {
            return outcome;
        }
        if !op.is_understood() || self.reading.is_first_release && came_later(op) {
            return Err(opaque::unknown(op));
        }
        if !op.regions.is_empty() && self.ir.level() + self.callers.len() > DEEPEST {
            return Err(unmodelled(format!("it is nested more than {DEEPEST} deep")));
        }
        for result in &op.results {
            self.items.remove(result);
            self.distances.remove(result);
        }
        match dialect {
            _ if let Some(rows) = table::of(dialect) => table::lower(self, op, rows),
            _ if self.is_distance_arithmetic(op) => self.distance_arithmetic(op),
            "affine" => self.affine(op, name),
            "arith" | "math" | "index" | "llvm" | "ub" => self.arith(op),
            "bufferization" => self.bufferization(op, name),
            "builtin" if name == "unrealized_conversion_cast" => self.conversion_cast(op),
            "func" if name == "call" => self.call(op),
            "linalg" => self.linalg(op, name),
            "tm_tensor" | "iree_linalg_ext" => self.linalg_ext(op, name),
            "memref" => self.memref(op, name),
            "scf" => self.scf(op, name),
            "tensor" => self.tensor(op, name),
            "vector" => self.vector(op, name),
            "cf" if name == "assert" => self.assertion(op),
            _ => Err(opaque::unknown(op)),
        }?;
        if table::of(dialect).is_none() {
            accounting::check(self.tree, op)?;
        }
        require(op.results.iter().all(|result| self.items.contains_key(result)), "it has too many results")
    }
}

/// Whether the first release left the operation opaque in every case.
fn came_later(op: &Operation) -> bool {
    table::of(op.dialect()).is_some()
        || matches!(op.dialect(), "tm_tensor" | "iree_linalg_ext")
        || matches!(&*op.name, "memref.view" | "scf.while" | "tensor.gather" | "tensor.scatter")
}

impl Refusal {
    /// The refusal of the operation around `inner`, which this one refused.
    fn within(self, inner: &Operation) -> Self {
        let cause = |reason| format!("it holds `{}` (line {}), and {reason}", inner.name, inner.at.line);
        match self {
            Self::Unmodelled(reason) | Self::Malformed(reason) if reason.starts_with("it holds `") => {
                unmodelled(reason)
            }
            Self::Unmodelled(reason) => Self::Unmodelled(cause(reason)),
            Self::Malformed(reason) => Self::Malformed(cause(reason)),
        }
    }
}

pub fn is_terminator(op: &Operation) -> bool {
    matches!(op.name.rsplit('.').next(), Some("yield" | "return" | "reduce" | "in_parallel" | "result"))
        && op.results.is_empty()
}
