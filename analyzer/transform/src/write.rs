//! Writes new statements.

use fusescope_ir::source::Location;
use fusescope_ir::{
    Access, AccessKind, BinaryOp, BufferId, Index, Instruction, Node, Op, ScalarType, Statement, Subscript, UnaryOp,
    Value,
};

/// A statement in the making. Its new values all have the type that was last set.
pub struct Writer {
    at: Location,
    ty: ScalarType,
    body: Vec<Instruction>,
    accesses: Vec<Access>,
    indices: Vec<Index>,
}

impl Writer {
    pub fn new(ty: ScalarType, at: Location) -> Self {
        Self { at, ty, body: Vec::new(), accesses: Vec::new(), indices: Vec::new() }
    }

    /// Goes on where `statement` ends.
    pub fn after(statement: &Statement, ty: ScalarType) -> Self {
        let Statement { at, body, accesses, indices, .. } = statement.clone();
        Self { at, ty, body: body.to_vec(), accesses, indices }
    }

    pub fn of_type(&mut self, ty: ScalarType) -> &mut Self {
        self.ty = ty;
        self
    }

    /// Sets the source line of the accesses that follow.
    pub fn at(&mut self, at: Location) -> &mut Self {
        self.at = at;
        self
    }

    /// The value of the last instruction.
    pub fn last(&self) -> Value {
        Value(self.body.len() as u32 - 1)
    }

    pub fn index(&mut self, index: Index) -> Value {
        self.indices.push(index);
        self.push(Op::Index(self.indices.len() - 1))
    }

    pub fn push(&mut self, op: Op) -> Value {
        self.body.push(Instruction { op, ty: self.ty });
        self.last()
    }

    fn access(&mut self, kind: AccessKind, buffer: BufferId, element: &[Index]) -> usize {
        let subscripts = element.iter().cloned().map(Subscript::Affine).collect();
        self.accesses.push(Access { kind, buffer, subscripts, when: None, at: self.at });
        self.accesses.len() - 1
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        self.push(Op::Unary(op, operand))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op, left, right))
    }

    pub fn load(&mut self, buffer: BufferId, element: &[Index]) -> Value {
        let access = self.access(AccessKind::Read, buffer, element);
        self.push(Op::Load(access))
    }

    pub fn store(&mut self, buffer: BufferId, element: &[Index], value: Value) {
        let access = self.access(AccessKind::Write, buffer, element);
        self.push(Op::Store(access, value));
    }

    pub fn copy(&mut self, from: (BufferId, &[Index]), to: (BufferId, &[Index])) {
        let value = self.load(from.0, from.1);
        self.store(to.0, to.1, value);
    }

    /// `scalar = scalar op value`.
    pub fn update(&mut self, scalar: BufferId, op: BinaryOp, value: Value) {
        let old = self.load(scalar, &[]);
        let new = self.binary(op, old, value);
        self.store(scalar, &[], new);
    }

    /// Sets an element to the value that `op` leaves its other operand unchanged by.
    pub fn clear(&mut self, buffer: BufferId, element: &[Index], op: BinaryOp) {
        let value = self.push(Op::Constant(identity(op, self.ty)));
        self.store(buffer, element, value);
    }

    pub fn finish(self) -> Statement {
        Statement::new(self.at, self.body, self.accesses, self.indices)
    }
}

/// The statement that `write` makes.
pub fn statement(ty: ScalarType, at: Location, write: impl FnOnce(&mut Writer)) -> Node {
    let mut writer = Writer::new(ty, at);
    write(&mut writer);
    Node::Statement(writer.finish())
}

/// The bits of a reduction's neutral value.
pub fn identity(op: BinaryOp, ty: ScalarType) -> u64 {
    let float = |value: f64| if ty == ScalarType::F64 { value.to_bits() } else { (value as f32).to_bits().into() };
    let ones = u64::MAX >> (64 - ty.bits());
    match op {
        BinaryOp::AddF => float(-0.0),
        BinaryOp::MulF => float(1.0),
        BinaryOp::MaximumF => float(f64::NEG_INFINITY),
        BinaryOp::MinimumF => float(f64::INFINITY),
        BinaryOp::MaxNumF | BinaryOp::MinNumF => float(f64::NAN),
        BinaryOp::MulI => 1,
        BinaryOp::MaxSI => 1 << (ty.bits() - 1),
        BinaryOp::MinSI => ones >> 1,
        BinaryOp::MinUI | BinaryOp::And => ones,
        _ => 0,
    }
}
