//! From a mapped task to the kernel IR.

mod arithmetic;
mod control;
mod grid;
mod index;
mod memory;
mod partials;
mod reach;
mod statement;
mod streaming;
mod team;
mod transpose;
mod vectors;

use std::collections::{BTreeMap, HashMap};

use fusescope_ir::source::Location;
use fusescope_ir::{Access, BufferId, Index, Node, VarId, walk};
use fusescope_manifest::{Formula, Symbol, Symbols};
use fusescope_mapping::{Backend, Style, Target, Task, Variant, ahead};
use fusescope_transform::Rewriter;

use crate::{Error, Expr, ExprKind, For, Kernel, Scalar, Slot, Stmt, Type, Variable, refused};

pub use memory::Global;

/// A kernel, with what its launch needs.
pub struct Lowered {
    pub kernel: Kernel,
    pub groups: Formula,
    /// One for each global array of the kernel.
    pub globals: Vec<Global>,
    /// One for each of its parameters.
    pub symbols: Vec<Symbol>,
    pub lines: Vec<u32>,
    /// It may be launched only if each of these is at least zero.
    pub tests: Vec<Formula>,
}

/// The kernel for all sizes.
pub fn lower(
    rewriter: &Rewriter,
    target: &Target,
    task: &Task,
    name: String,
    host: &mut Symbols,
) -> Result<Lowered, Error> {
    lower_for(rewriter, target, (task, None), name, host)
}

/// A faster kernel for the usual sizes, if they are symbols: with aligned vectors, and with 32-bit indices on a card
/// or streamed results on a processor.
pub fn lower_variant(
    rewriter: &Rewriter,
    target: &Target,
    task: &Task,
    name: String,
    host: &mut Symbols,
) -> Option<Lowered> {
    let (task, rows, multiple) = match task.variant.as_deref() {
        Some(Variant { task, rows, multiple }) => (task, Vec::from_iter(rows), *multiple),
        None => (task, Vec::new(), 1),
    };
    let mut lowered = lower_for(rewriter, target, (task, Some(multiple)), name, host).ok()?;
    // A processor loads vectors from anywhere, so alignment alone gains it nothing.
    if lowered.tests.is_empty() && (rows.is_empty() || target.is_cpu_code()) {
        return None;
    }
    let remainder = |row: &VarId| host.formula(&rewriter.program, &-Index::from(*row).modulo(multiple));
    lowered.tests.extend(rows.into_iter().map(remainder));
    Some(lowered)
}

fn lower_for(
    rewriter: &Rewriter,
    target: &Target,
    (task, row_multiple): (&Task, Option<i64>),
    name: String,
    host: &mut Symbols,
) -> Result<Lowered, Error> {
    let lines = lines(task);
    let kernel = Kernel {
        name,
        summary: summary(task, &lines),
        threads: task.threads,
        // Left to itself, ptxas spills a few of a tile's registers to fit more groups.
        resident_groups: matches!(task.style, Style::Tiles | Style::Rescaled).then_some(1),
        index: Scalar::I64,
        arrays: Default::default(),
        variables: Default::default(),
        parameters: Vec::new(),
        body: Vec::new(),
    };
    let mut lowering = Lowering::new(rewriter, target, task, kernel, row_multiple);
    let groups = lowering.grid(host);
    let Lowering { mut kernel, globals, symbols, reach, streamed, refusal, .. } = lowering;
    refusal.map_or(Ok(()), Err)?;
    kernel.drop_unused_variables();
    let mut tests = Vec::from_iter(streamed.into_iter().map(|it| streaming::streaming_test(rewriter, it, host)));
    // A processor would widen the index of each row again for every term of a sum.
    let sums_blocks = target.is_cpu_code() && matches!(task.style, Style::Tiles | Style::Rescaled);
    if (reach.is_narrow() && !sums_blocks) || target.backend == Backend::Wgsl {
        kernel.index = Scalar::I32;
    } else if row_multiple.is_some()
        && !target.is_cpu_code()
        && let Some(limits) = reach.narrow_tests(rewriter, &task.band, host)
    {
        kernel.index = Scalar::I32;
        tests.extend(limits);
    }
    Ok(Lowered { kernel, groups, globals, symbols, lines, tests })
}

/// A sentence on where a kernel comes from and how it spreads its work.
pub fn summary(task: &Task, lines: &[u32]) -> String {
    let span = match lines {
        [first, .., last] => format!("Lines {first} to {last}"),
        _ => format!("Line {}", task.band.at.line),
    };
    format!("{span}: {}.", task.style.description())
}

pub fn lines(task: &Task) -> Vec<u32> {
    let mut lines = vec![task.band.at.line];
    walk(&task.band.body, &mut |node| match node {
        Node::Loop(inner) => lines.push(inner.at.line),
        Node::Statement(statement) => lines.extend(statement.accesses.iter().map(|access| access.at.line)),
        _ => {}
    });
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// The loop that runs in vectors.
#[derive(Clone)]
struct Lanes {
    var: VarId,
    count: usize,
    /// Where the code runs one lane at a time: which.
    lane: Option<Expr>,
}

struct Lowering<'a> {
    rewriter: &'a Rewriter,
    target: &'a Target,
    task: &'a Task,
    /// Its body is the block that is being written.
    kernel: Kernel,
    /// The variable of a loop in vectors has its value in the first lane, or in the one lane that runs.
    values: HashMap<VarId, Expr>,
    places: HashMap<BufferId, memory::Place>,
    /// The arrays of private buffers, by their lanes. A block may be written more than once.
    arrays: BTreeMap<(BufferId, usize), Slot>,
    globals: Vec<Global>,
    symbols: Vec<Symbol>,
    lanes: Option<Lanes>,
    /// The loop in vectors starts where its store is aligned, and not at a multiple of its lanes.
    is_peeled: bool,
    /// The loads of this vector whose values were cut from others.
    in_windows: Vec<(Access, Expr)>,
    team: Option<team::Team>,
    /// What to prefetch in the loop with each variable.
    prefetches: Vec<(VarId, Access)>,
    /// What is left of the memory for a thread's own arrays.
    thread_bytes: i64,
    reach: reach::Reach,
    /// In a variant: a number that divides the length of each row, where that is a symbol.
    row_multiple: Option<i64>,
    /// In a variant: the results of symbolic size that are written past the caches.
    streamed: Vec<BufferId>,
    /// The operation that is being written.
    at: Location,
    /// The first thing that the target cannot do.
    refusal: Option<Error>,
}

impl<'a> Lowering<'a> {
    fn new(
        rewriter: &'a Rewriter,
        target: &'a Target,
        task: &'a Task,
        kernel: Kernel,
        row_multiple: Option<i64>,
    ) -> Self {
        Self {
            rewriter,
            target,
            task,
            kernel,
            values: HashMap::new(),
            places: HashMap::new(),
            arrays: BTreeMap::new(),
            globals: Vec::new(),
            symbols: Vec::new(),
            lanes: None,
            is_peeled: false,
            in_windows: Vec::new(),
            team: None,
            prefetches: if target.is_cpu_code() { ahead::prefetches(rewriter, &task.band) } else { Vec::new() },
            thread_bytes: target.thread_bytes(),
            reach: Default::default(),
            row_multiple,
            streamed: Vec::new(),
            at: task.band.at,
            refusal: None,
        }
    }

    fn refuse(&mut self, message: String) {
        self.refusal.get_or_insert(refused(self.at, message));
    }

    fn push(&mut self, statement: Stmt) {
        self.kernel.body.push(statement);
    }

    fn declare(&mut self, label: &str, ty: Type) -> (Slot, Expr) {
        let slot = self.kernel.variables.push(Variable { label: label.to_owned(), ty });
        (slot, Expr::new(ty, ExprKind::Variable(slot)))
    }

    fn read(&self, slot: Slot) -> Expr {
        Expr::new(self.kernel.variables[slot].ty, ExprKind::Variable(slot))
    }

    /// A constant that holds the value as it is now.
    fn constant(&mut self, label: &str, value: Expr) -> Expr {
        let (slot, name) = self.declare(label, value.ty);
        self.push(Stmt::Let(slot, value));
        name
    }

    /// The value in a form that costs nothing to repeat.
    fn named(&mut self, label: &str, value: Expr) -> Expr {
        if value.is_leaf() { value } else { self.constant(label, value) }
    }

    fn mutable(&mut self, label: &str, start: Expr) -> Slot {
        let (slot, _) = self.declare(label, start.ty);
        self.push(Stmt::Var(slot, start));
        slot
    }

    /// What `write` writes, as a block of its own.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.kernel.body);
        write(self);
        std::mem::replace(&mut self.kernel.body, outer)
    }

    fn only_if(&mut self, condition: Option<Expr>, write: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return write(self) };
        let then = self.nested(write);
        self.push(Stmt::If(condition, then, Vec::new()));
    }

    /// `range` is the first value, the end and the step.
    fn repeat(&mut self, label: &str, range: [Expr; 3], unroll: bool, write: impl FnOnce(&mut Self, Expr)) {
        let [from, below, step] = range;
        let (counter, value) = self.declare(label, Scalar::Index.lanes(1));
        let body = self.nested(|this| write(this, value));
        self.push(Stmt::For(For { counter, from, below, step, unroll, body }));
    }

    fn unrolled(&mut self, label: &str, count: i64, write: impl FnOnce(&mut Self, Expr)) {
        if count == 1 {
            return write(self, 0.into());
        }
        self.repeat(label, [0.into(), count.into(), 1.into()], true, write);
    }

    /// The lanes of the values that are being written.
    fn width(&self) -> usize {
        self.lanes.as_ref().filter(|lanes| lanes.lane.is_none()).map_or(1, |lanes| lanes.count)
    }
}
