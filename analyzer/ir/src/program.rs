//! One function as a tree of loops, branches and statements.

use super::{BinaryOp, Buffer, BufferId, Condition, Index, Nest, NestId, ScalarType, Statement, Table, VarId};
use crate::source::Location;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Without the `@`.
    pub name: String,
    pub at: Location,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Output>,
    pub variables: Table<VarId, Variable>,
    /// A fused program keeps the original's buffers and variables under their ids, used or not, and adds its own.
    pub buffers: Table<BufferId, Buffer>,
    /// The nests of the original program.
    pub nests: Table<NestId, Nest>,
    pub body: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParameterKind {
    Scalar(ScalarType),
    /// A memref if the buffer is live out; otherwise a tensor or a vector.
    Buffer(BufferId),
    /// Of a type that only opaque operations use.
    Other,
}

/// A returned value: the elements of a live-out buffer, in row-major order, under `shape`. A scalar has rank 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub buffer: BufferId,
    pub shape: Vec<Index>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// As the source names it, such as `%i`. Names need not be unique.
    pub name: String,
    pub kind: VariableKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariableKind {
    /// Bound by exactly one [`Loop`].
    Loop,
    /// The integer parameter at this position, with its sign extended.
    Parameter(usize),
    /// The `?` extent of an argument in one dimension. It is never negative.
    Extent(BufferId, usize),
    /// Bound by a [`Define`].
    Defined,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Loop(Loop),
    If(Branch),
    Statement(Statement),
    /// Makes a buffer with undefined contents, which lasts to the end of this block. Inside a loop, each iteration
    /// has its own. Nothing frees a buffer explicitly.
    Allocate(BufferId),
    Define(Define),
    Call(Call),
    Opaque(Opaque),
}

/// Runs `body` for `var = lower, lower + step, …` below `upper`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub var: VarId,
    pub lower: Index,
    pub upper: Index,
    /// At least 1.
    pub step: i64,
    pub body: Vec<Node>,
    pub at: Location,
    pub origin: LoopOrigin,
    /// In an original program, the nest that this loop heads.
    pub nest: Option<NestId>,
    pub mode: LoopMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopOrigin {
    /// A sequential loop of the source.
    Written,
    /// One dimension of a parallel loop of the source.
    WrittenParallel,
    /// A dimension of an operation that stands for a nest, such as a linalg operation or a copy.
    Operation,
    /// The lanes of a vector value. It is never a nest, and reports leave it out.
    Lanes,
    /// Made by fusion.
    Fused,
    /// While a plan is made: it and all that it holds must stay as they are.
    Held,
}

/// What has been proved of a loop's iterations.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LoopMode {
    /// Nothing.
    #[default]
    Sequential,
    /// It carries no dependence.
    Parallel,
    /// It carries only these updates, and nothing else inside it touches their elements.
    Reduction(Vec<Reduction>),
}

/// `x = x op …`, where the element `x` stays the same all through the loop and its old value has no other use.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    pub buffer: BufferId,
    pub element: Vec<Index>,
    pub op: BinaryOp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Condition,
    pub then: Vec<Node>,
    pub otherwise: Vec<Node>,
    pub at: Location,
}

/// Gives a symbol, to the end of this block, the value of a rank-0 integer buffer. Only what no [`Index`] can say
/// needs one: a loaded bound, a product of sizes, a condition on data around a loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Define {
    pub symbol: VarId,
    pub from: BufferId,
    pub at: Location,
    /// As for a [`Statement`].
    pub instance: Vec<Index>,
}

/// A call that stays a call, with the callee's body in the caller's terms as its exact summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: String,
    pub body: Vec<Node>,
    /// If the body only touches what the callee touches, and computes something else: why it cannot be run.
    pub abridged: Option<Box<Opaque>>,
    pub at: Location,
}

/// An operation that is not modelled. It keeps its order among its kind, and the loops around it keep their iterations.
#[derive(Clone, Debug, PartialEq)]
pub struct Opaque {
    /// Such as `func.call`.
    pub name: String,
    pub reason: String,
    /// It may read any element of these.
    pub reads: Vec<BufferId>,
    /// It may write any element of these.
    pub writes: Vec<BufferId>,
    pub at: Location,
}

impl Loop {
    pub fn new(var: VarId, lower: Index, upper: Index, body: Vec<Node>, at: Location, origin: LoopOrigin) -> Self {
        Self { var, lower, upper, step: 1, body, at, origin, nest: None, mode: LoopMode::Sequential }
    }

    /// The values that the variable takes.
    pub fn domain(&self) -> Condition {
        let var = Index::from(self.var);
        let within = Condition::within(&var, &self.lower, &self.upper);
        if self.step == 1 { within } else { within.and(Condition::zero((var - &self.lower).modulo(self.step))) }
    }

    pub fn trip_count(&self) -> Index {
        let length = &self.upper - &self.lower;
        if self.step == 1 { length } else { length.ceil_div(self.step) }
    }
}

impl Node {
    /// The blocks directly inside.
    pub fn blocks(&self) -> [&[Node]; 2] {
        match self {
            Node::Loop(Loop { body, .. }) | Node::Call(Call { body, .. }) => [body, &[]],
            Node::If(branch) => [&branch.then, &branch.otherwise],
            _ => [&[], &[]],
        }
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Node>> {
        let blocks = match self {
            Node::Loop(Loop { body, .. }) | Node::Call(Call { body, .. }) => [Some(body), None],
            Node::If(branch) => [Some(&mut branch.then), Some(&mut branch.otherwise)],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// An allocation has no place of its own.
    pub fn at(&self) -> Location {
        match self {
            Node::Loop(inner) => inner.at,
            Node::If(branch) => branch.at,
            Node::Statement(statement) => statement.at,
            Node::Define(define) => define.at,
            Node::Call(call) => call.at,
            Node::Opaque(opaque) => opaque.at,
            Node::Allocate(_) => Location::default(),
        }
    }

    /// The operation, if nothing can run it.
    pub fn as_unrunnable(&self) -> Option<&Opaque> {
        match self {
            Node::Opaque(opaque) => Some(opaque),
            Node::Call(call) => call.abridged.as_deref(),
            _ => None,
        }
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        match self {
            Node::Loop(inner) => Some(inner),
            _ => None,
        }
    }
}

impl Program {
    pub fn new_variable(&mut self, name: impl Into<String>, kind: VariableKind) -> VarId {
        self.variables.push(Variable { name: name.into(), kind })
    }

    /// Accesses can meet only if their buffers give the same answer here.
    pub fn storage_class(&self, buffer: BufferId) -> BufferId {
        self.buffers[buffer].alias_class.unwrap_or(buffer)
    }

    pub fn index_text(&self, index: &Index) -> String {
        index.text(&|var| self.variables[var].name.clone())
    }
}
