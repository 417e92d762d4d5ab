//! A statement: straight-line scalar code with its loads and stores.

use std::sync::Arc;

use super::{BinaryOp, BufferId, CastOp, FloatPredicate, Index, IntPredicate, ScalarType, StatementId, UnaryOp};
use crate::source::Location;

/// The result of the instruction at this position of the same body. No value crosses statements: what must, goes
/// through a [`Register`](super::BufferKind::Register) buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

/// Fusion copies statements and rewrites their `accesses`, `indices` and `instance`. It never changes a `body`.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub id: StatementId,
    pub at: Location,
    /// Runs in order.
    pub body: Arc<[Instruction]>,
    /// One for each load and store of the body, in the body's order.
    pub accesses: Vec<Access>,
    /// What [`Op::Index`] refers to.
    pub indices: Vec<Index>,
    /// Which iteration of the original statement this is: the value of each loop variable around it there,
    /// outermost first. [`Program::number`](super::Program::number) fills it in.
    pub instance: Vec<Index>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    /// Of the result; for a store, of the stored value.
    pub ty: ScalarType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The value's bits in its own type, extended with zeros.
    Constant(u64),
    /// Any value. The interpreter and kernels use zero.
    Undefined,
    /// The scalar parameter at this position of the function's signature.
    Parameter(usize),
    /// The entry at this position of the statement's `indices`, as an `index`.
    Index(usize),
    /// Reads through the access at this position of the statement's `accesses`.
    Load(usize),
    Store(usize, Value),
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    CompareInt(IntPredicate, Value, Value),
    CompareFloat(FloatPredicate, Value, Value),
    /// Condition, value if true, value if false.
    Select(Value, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    Cast(CastOp, Value),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub kind: AccessKind,
    /// Always a base buffer: views are resolved into the subscripts.
    pub buffer: BufferId,
    pub subscripts: Vec<Subscript>,
    /// The access happens only if this `i1` is true. A load that does not happen gives zero.
    pub when: Option<Value>,
    pub at: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessKind {
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subscript {
    Affine(Index),
    /// An `index` computed by the body. To the analysis it may be anything.
    Computed(Value),
}

impl Subscript {
    pub fn as_affine(&self) -> Option<&Index> {
        match self {
            Self::Affine(index) => Some(index),
            Self::Computed(_) => None,
        }
    }
}

impl Access {
    pub fn is_write(&self) -> bool {
        self.kind == AccessKind::Write
    }

    fn operands(&self) -> impl Iterator<Item = Value> {
        let computed = self.subscripts.iter().filter_map(|subscript| match subscript {
            Subscript::Computed(value) => Some(*value),
            Subscript::Affine(_) => None,
        });
        computed.chain(self.when)
    }

    pub fn map_operands(&self, new: impl Fn(Value) -> Value) -> Self {
        let subscripts = self.subscripts.iter().map(|subscript| match subscript {
            Subscript::Computed(value) => Subscript::Computed(new(*value)),
            Subscript::Affine(_) => subscript.clone(),
        });
        Self { subscripts: subscripts.collect(), when: self.when.map(&new), ..*self }
    }

    pub fn is_at(&self, buffer: BufferId, element: &[Index]) -> bool {
        self.buffer == buffer && self.subscripts.iter().map(Subscript::as_affine).eq(element.iter().map(Some))
    }

    /// Whether the access surely happens, and its element follows from the loop variables and symbols.
    pub fn is_exact(&self) -> bool {
        self.when.is_none() && self.subscripts.iter().all(|subscript| subscript.as_affine().is_some())
    }
}

impl Op {
    /// The operands, apart from those that a load or store has in its access.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        let slots = match self {
            Op::Constant(_) | Op::Undefined | Op::Parameter(_) | Op::Index(_) | Op::Load(_) => [None; 3],
            Op::Store(_, a) | Op::Unary(_, a) | Op::Cast(_, a) => [Some(a), None, None],
            Op::Binary(_, a, b) | Op::CompareInt(_, a, b) | Op::CompareFloat(_, a, b) => [Some(a), Some(b), None],
            Op::Select(a, b, c) | Op::Fma(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        slots.into_iter().flatten()
    }

    pub fn map_operands(self, new: impl Fn(Value) -> Value) -> Self {
        match self {
            Op::Constant(_) | Op::Undefined | Op::Parameter(_) | Op::Index(_) | Op::Load(_) => self,
            Op::Store(access, a) => Op::Store(access, new(a)),
            Op::Unary(op, a) => Op::Unary(op, new(a)),
            Op::Cast(op, a) => Op::Cast(op, new(a)),
            Op::Binary(op, a, b) => Op::Binary(op, new(a), new(b)),
            Op::CompareInt(predicate, a, b) => Op::CompareInt(predicate, new(a), new(b)),
            Op::CompareFloat(predicate, a, b) => Op::CompareFloat(predicate, new(a), new(b)),
            Op::Select(a, b, c) => Op::Select(new(a), new(b), new(c)),
            Op::Fma(a, b, c) => Op::Fma(new(a), new(b), new(c)),
        }
    }
}

impl Statement {
    pub fn has_exp(&self) -> bool {
        self.body.iter().any(|it| matches!(it.op, Op::Unary(UnaryOp::Exp, _)))
    }

    /// A statement that [`Program::number`](super::Program::number) has yet to number.
    pub fn new(at: Location, body: Vec<Instruction>, accesses: Vec<Access>, indices: Vec<Index>) -> Self {
        Self { id: StatementId::default(), at, body: body.into(), accesses, indices, instance: Vec::new() }
    }

    pub fn op(&self, value: Value) -> Op {
        self.body[value.0 as usize].op
    }

    /// Every value that an instruction or an access uses, once for each use.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.body.iter().flat_map(|instruction| self.operands(instruction.op))
    }

    /// The values that one of its operations needs, those in the operation's access included.
    pub fn operands(&self, op: Op) -> impl Iterator<Item = Value> {
        let access = if let Op::Load(access) | Op::Store(access, _) = op { Some(&self.accesses[access]) } else { None };
        op.operands().chain(access.into_iter().flat_map(Access::operands))
    }

    pub fn for_each_index(&self, visit: &mut impl FnMut(&Index)) {
        let subscripts = self.accesses.iter().flat_map(|access| &access.subscripts).filter_map(Subscript::as_affine);
        subscripts.chain(&self.indices).chain(&self.instance).for_each(visit);
    }

    pub fn map_indices(&mut self, change: &impl Fn(&Index) -> Index) {
        for subscript in self.accesses.iter_mut().flat_map(|access| &mut access.subscripts) {
            if let Subscript::Affine(index) = subscript {
                *index = change(index);
            }
        }
        for index in self.indices.iter_mut().chain(&mut self.instance) {
            *index = change(index);
        }
    }
}
