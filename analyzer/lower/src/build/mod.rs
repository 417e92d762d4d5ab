//! Builds a [`Program`] from values that flow freely, as they do in SSA form. It knows nothing of MLIR.
//!
//! Scalars are nodes of one graph. Those that touch memory or may trap are pinned to their place in a block; cheap
//! pure ones float, and are computed again wherever they are used. Only [`Builder::finish`] cuts blocks into
//! statements, and gives a register to each value that crosses from one to another.

mod emit;
mod extents;
mod integer;
mod interval;
mod scalar;
mod view;

use rustc_hash::FxHashMap;

pub use scalar::Scalar;
pub use view::{Axis, Source, View};

use fusescope_ir::interval::{Interval, WideInterval};
use fusescope_ir::simplify::Ranges;
use fusescope_ir::source::{Location, OpId};
use fusescope_ir::{
    Buffer, BufferId, BufferKind, Define, Index, Node, Program, ScalarType, Table, VarId, VariableKind,
};
use interval::{SIZES, values_of};
use scalar::{Expression, Term};

/// A part of an unfinished block.
pub enum Piece {
    /// Computes this value here.
    Work(Scalar),
    /// A node, and what its blocks will hold.
    Node(Box<Node>, [Vec<Piece>; 2]),
}

/// What is known of a variable.
struct Facts {
    /// How many blocks stand around its definition.
    level: usize,
    range: WideInterval,
    /// The range holds only if 64-bit symbols are as small as sizes are.
    is_assumed: bool,
    /// It is an `i64` of the source, or counts up from one, so it need not be a size at all.
    is_arbitrary: bool,
    /// The upper bound of a loop's variable.
    end: Option<Index>,
}

#[derive(Default)]
pub struct Builder {
    pub program: Program,
    /// The operation that is being lowered.
    pub at: Location,
    /// Accesses and divisions happen only if this `i1` is true.
    pub guard: Option<Scalar>,
    /// The blocks that are open, outermost first.
    blocks: Vec<Vec<Piece>>,
    /// For each piece of the outermost block, the operation there that made it.
    owners: Vec<OpId>,
    expressions: Vec<Expression>,
    floating: FxHashMap<(Term, ScalarType), Scalar>,
    facts: Table<VarId, Facts>,
    registers: FxHashMap<Scalar, BufferId>,
    symbols: FxHashMap<Scalar, VarId>,
    /// Whether each of those symbols has only ever been asked for as one side of a minimum or a maximum.
    pub is_choice: FxHashMap<VarId, bool>,
    /// Extents that an operation forces to equal an earlier one.
    equal_extents: FxHashMap<VarId, VarId>,
    products: FxHashMap<Index, Vec<Index>>,
    /// For each statement that is finished, the operation that alone computes each of its instructions.
    pub instructions: Vec<Vec<Option<OpId>>>,
}

/// A state to return to when an operation turns out not to be modelled.
pub struct Checkpoint {
    /// How many each open block had. An operation may add to those around its own, to define a symbol.
    pieces: Vec<usize>,
    buffers: usize,
    variables: usize,
    guard: Option<Scalar>,
}

impl Builder {
    pub fn new(name: String, at: Location) -> Self {
        Self { program: Program { name, at, ..Program::default() }, at, blocks: vec![Vec::new()], ..Self::default() }
    }

    /// How many blocks stand around the current one.
    pub fn level(&self) -> usize {
        self.blocks.len() - 1
    }

    pub fn open(&mut self) {
        self.blocks.push(Vec::new());
    }

    pub fn close(&mut self) -> Vec<Piece> {
        self.blocks.pop().unwrap_or_default()
    }

    fn add(&mut self, level: usize, piece: Piece) {
        self.blocks[level].push(piece);
    }

    pub fn push(&mut self, node: Node) {
        self.push_around(node, Vec::new(), Vec::new());
    }

    /// Adds a loop, a call or a branch, with the contents of its blocks.
    pub fn push_around(&mut self, node: Node, first: Vec<Piece>, second: Vec<Piece>) {
        self.add(self.level(), Piece::Node(Box::new(node), [first, second]));
    }

    pub fn extend(&mut self, pieces: Vec<Piece>) {
        pieces.into_iter().for_each(|piece| self.add(self.level(), piece));
    }

    /// Suspends the blocks inside `level`, so that what is added next comes before them.
    pub fn step_out(&mut self, level: usize) -> Vec<Vec<Piece>> {
        self.blocks.split_off(level + 1)
    }

    pub fn step_back_in(&mut self, suspended: Vec<Vec<Piece>>) {
        self.blocks.extend(suspended);
    }

    /// Everything added to the outermost block since the last call came from `op`.
    pub fn credit(&mut self, op: OpId) {
        self.owners.resize(self.blocks[0].len(), op);
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let (buffers, variables) = (self.program.buffers.len(), self.facts.len());
        Checkpoint { pieces: self.blocks.iter().map(Vec::len).collect(), buffers, variables, guard: self.guard }
    }

    pub fn roll_back(&mut self, to: &Checkpoint) {
        self.blocks.truncate(to.pieces.len());
        self.blocks.iter_mut().zip(&to.pieces).for_each(|(block, pieces)| block.truncate(*pieces));
        self.guard = to.guard;
        if self.program.buffers.len() > to.buffers {
            self.registers.retain(|_, register| (register.0 as usize) < to.buffers);
        }
        if self.facts.len() > to.variables {
            self.symbols.retain(|_, symbol| (symbol.0 as usize) < to.variables);
        }
    }

    pub fn buffer(&mut self, name: &str, element: ScalarType, shape: Vec<Index>, kind: BufferKind) -> BufferId {
        self.program.buffers.push(Buffer::new(name.to_owned(), element, shape, kind, self.at))
    }

    /// A new buffer that lasts to the end of the current block.
    pub fn allocate(&mut self, name: &str, element: ScalarType, shape: Vec<Index>, kind: BufferKind) -> BufferId {
        let buffer = self.buffer(name, element, shape, kind);
        self.push(Node::Allocate(buffer));
        buffer
    }

    pub fn allocate_register(&mut self, name: &str, ty: ScalarType) -> BufferId {
        self.allocate(name, ty, Vec::new(), BufferKind::Register)
    }

    fn variable(&mut self, name: &str, kind: VariableKind, facts: Facts) -> VarId {
        self.facts.push(facts);
        self.program.new_variable(name, kind)
    }

    /// A symbol of the current block that may have any value of its type.
    pub fn symbol(&mut self, name: &str, kind: VariableKind, ty: ScalarType) -> VarId {
        let range = values_of(ty).clamped(SIZES);
        let is_assumed = range != values_of(ty);
        let is_arbitrary = is_assumed && ty != ScalarType::Index;
        self.variable(name, kind, Facts { level: self.level(), range, is_assumed, is_arbitrary, end: None })
    }

    /// A symbol of the current block that counts elements in memory.
    pub fn extent(&mut self, name: &str, kind: VariableKind) -> VarId {
        let range = Interval { min: 0, ..SIZES };
        self.variable(
            name,
            kind,
            Facts { level: self.level(), range, is_assumed: false, is_arbitrary: false, end: None },
        )
    }

    /// The variable of a loop whose body is the current block.
    pub fn counter(&mut self, name: &str, lower: &Index, upper: &Index) -> VarId {
        let (min, end) = (self.range(lower).min, self.range(upper).max);
        let range = Interval { min, max: min.max(if end == i128::MAX { end } else { end.saturating_sub(1) }) };
        let (is_assumed, is_arbitrary) = (self.is_assumed(lower) || self.is_assumed(upper), self.is_arbitrary(lower));
        let facts = Facts { level: self.level(), range, is_assumed, is_arbitrary, end: Some(upper.clone()) };
        self.variable(name, VariableKind::Loop, facts)
    }

    /// A rank-0 buffer that holds the value, from as early as the value exists.
    pub fn register_of(&mut self, value: Scalar) -> BufferId {
        if let Some(register) = self.known_register(value) {
            return register;
        }
        if !self[value].is_pinned() {
            self.add(self[value].level, Piece::Work(value));
        }
        self.new_register(value)
    }

    /// The register that holds the value, if it has one.
    pub fn known_register(&self, value: Scalar) -> Option<BufferId> {
        match self[value].term {
            Term::Register(register) => Some(register),
            _ => self.registers.get(&value).copied(),
        }
    }

    fn new_register(&mut self, value: Scalar) -> BufferId {
        let Expression { ty, at, .. } = self[value];
        let buffer = Buffer::new(self.name(value).to_owned(), ty, Vec::new(), BufferKind::Register, at);
        let register = self.program.buffers.push(buffer);
        self.registers.insert(value, register);
        register
    }

    /// A symbol for an integer that no [`Index`] can say, defined as far out as the integer exists.
    fn define(&mut self, value: Scalar, is_choice: bool) -> VarId {
        let symbol = self.symbols.get(&value).copied().unwrap_or_else(|| self.new_symbol(value));
        *self.is_choice.entry(symbol).or_insert(true) &= is_choice;
        symbol
    }

    fn new_symbol(&mut self, value: Scalar) -> VarId {
        let (from, name) = (self.register_of(value), self.name(value).to_owned());
        let suspended = self.step_out(self[value].level);
        let symbol = self.symbol(&name, VariableKind::Defined, self[value].ty);
        self.push(Node::Define(Define { symbol, from, at: self.at, instance: Vec::new() }));
        self.step_back_in(suspended);
        self.symbols.insert(value, symbol);
        symbol
    }

    /// The level of the innermost variable.
    pub fn level_of(&self, index: &Index) -> usize {
        let mut level = 0;
        index.for_each_var(&mut |var| level = level.max(self.facts[var].level));
        level
    }
}
