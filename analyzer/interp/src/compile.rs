//! Turns a top-level node into code for the machine, with sizes folded in and addresses flattened.

use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::{
    Access, Atom, Branch, BufferId, Define, Id, Index, Instruction, Loop, Node, Op, Opaque, Program, Statement, Value,
    VarId, walk,
};
use rustc_hash::FxHashSet;

use super::lanes::{Batching, LANES, slope};
use super::operation::{self, Operation};
use super::{Argument, Inputs};

pub enum Code<'a> {
    Loop { source: &'a Loop, is_batched: bool, body: Vec<Code<'a>> },
    If { source: &'a Branch, varies_by_lane: bool, then: Vec<Code<'a>>, otherwise: Vec<Code<'a>> },
    Routine(Routine<'a>),
    Allocate { buffer: BufferId, copies: usize },
    Define(&'a Define),
    Opaque(&'a Opaque),
}

/// A compiled statement.
pub struct Routine<'a> {
    pub source: &'a Statement,
    /// The loop variables around it, for messages.
    pub around: Vec<VarId>,
    /// Where its registers start. Each instruction has `width` of them, one for each lane.
    base: usize,
    width: usize,
    /// Each with the first register that it fills or stores. Constants need no step.
    pub steps: Vec<(usize, Step<'a>)>,
}

pub enum Step<'a> {
    Index(&'a Index),
    Compute(Operation, [usize; 3]),
    Access(&'a Access, Address),
}

pub enum Address {
    /// Shown to stay inside the buffer: the cell is `constant + Σ coefficient · variable + lane · stride`.
    Flat { constant: i64, terms: Vec<(usize, i64)>, stride: isize },
    /// Lanes are evenly spaced, so checking the first and the last checks all.
    Even,
    /// Each lane is worked out and checked by itself.
    Irregular,
}

impl Routine<'_> {
    pub fn register(&self, value: Value) -> usize {
        self.base + value.0 as usize * self.width
    }
}

pub struct Compiler<'a, 'm> {
    program: &'a Program,
    inputs: &'a Inputs,
    intervals: &'m Intervals,
    registers: &'m mut Vec<u64>,
    around: Vec<VarId>,
    batched: Option<&'a Loop>,
    private: FxHashSet<BufferId>,
}

/// `intervals` holds the symbols' values, and gains the node's loops.
pub fn compile<'a>(
    program: &'a Program,
    inputs: &'a Inputs,
    node: &'a Node,
    intervals: &mut Intervals,
    registers: &mut Vec<u64>,
) -> Vec<Code<'a>> {
    let block = std::slice::from_ref(node);
    walk(block, &mut |node| node.as_loop().into_iter().for_each(|inner| intervals.enter(inner)));
    registers.clear();
    let (around, private) = Default::default();
    Compiler { program, inputs, intervals, registers, around, batched: None, private }.block(block)
}

impl<'a> Compiler<'a, '_> {
    fn block(&mut self, block: &'a [Node]) -> Vec<Code<'a>> {
        let mut code = Vec::with_capacity(block.len());
        for node in block {
            match node {
                Node::Loop(inner) => code.push(self.looped(inner)),
                Node::If(branch) if self.intervals.prove(&branch.condition) => code.extend(self.block(&branch.then)),
                Node::If(source) => code.push(Code::If {
                    source,
                    varies_by_lane: self.batched.is_some_and(|batched| source.condition.uses(batched.var)),
                    then: self.block(&source.then),
                    otherwise: self.block(&source.otherwise),
                }),
                Node::Statement(statement) => code.push(Code::Routine(self.routine(statement))),
                Node::Allocate(buffer) => {
                    self.private.extend(self.batched.map(|_| *buffer));
                    code.push(Code::Allocate { buffer: *buffer, copies: self.width() });
                }
                Node::Define(define) => code.push(Code::Define(define)),
                Node::Call(call) if let Some(opaque) = &call.abridged => code.push(Code::Opaque(opaque)),
                Node::Call(call) => code.extend(self.block(&call.body)),
                Node::Opaque(opaque) => code.push(Code::Opaque(opaque)),
            }
        }
        code
    }

    fn looped(&mut self, source: &'a Loop) -> Code<'a> {
        let batching = Batching { program: self.program, intervals: self.intervals };
        let is_batched = self.batched.is_none() && batching.is_best(source);
        if is_batched {
            self.batched = Some(source);
        }
        self.around.push(source.var);
        let body = self.block(&source.body);
        self.around.pop();
        if is_batched {
            self.batched = None;
            self.private.clear();
        }
        Code::Loop { source, is_batched, body }
    }

    /// The most lanes that run at once here.
    fn width(&self) -> usize {
        self.batched.map_or(1, |inner| self.intervals.of(&inner.trip_count()).max.clamp(1, LANES as i64) as usize)
    }

    fn routine(&mut self, source: &'a Statement) -> Routine<'a> {
        let (base, width) = (self.registers.len(), self.width());
        let mut routine = Routine { source, around: self.around.clone(), base, width, steps: Vec::new() };
        for (position, instruction) in source.body.iter().enumerate() {
            let constant = match instruction.op {
                Op::Constant(bits) => bits,
                Op::Parameter(position) => match self.inputs.arguments[position] {
                    Argument::Scalar(bits) => bits,
                    _ => 0,
                },
                _ => 0,
            };
            self.registers.extend(std::iter::repeat_n(constant, width));
            let value = if let Op::Store(_, stored) = instruction.op { stored } else { Value(position as u32) };
            let step = self.step(&routine, instruction);
            routine.steps.extend(step.map(|step| (routine.register(value), step)));
        }
        routine
    }

    fn step(&self, routine: &Routine<'a>, &Instruction { op, ty }: &Instruction) -> Option<Step<'a>> {
        let source = routine.source;
        let type_of = |value: Value| source.body[value.0 as usize].ty;
        let (operation, operands) = match op {
            Op::Index(position) => return Some(Step::Index(&source.indices[position])),
            Op::Load(position) | Op::Store(position, _) => {
                let access = &source.accesses[position];
                return Some(Step::Access(access, self.address(access)));
            }
            _ => operation::of(op, ty, type_of)?,
        };
        Some(Step::Compute(operation, operands.map(|operand| routine.register(operand))))
    }

    fn address(&self, access: &Access) -> Address {
        let is_even = |index: &Index| self.batched.is_none_or(|batched| slope(index, batched.var).is_some());
        if access.when.is_some() || !access.subscripts.iter().all(|it| it.as_affine().is_some_and(is_even)) {
            return Address::Irregular;
        }
        self.flat_address(access).unwrap_or(Address::Even)
    }

    fn flat_address(&self, access: &Access) -> Option<Address> {
        let mut cell = Index::default();
        for (subscript, extent) in access.subscripts.iter().zip(&self.program.buffers[access.buffer].shape) {
            let (subscript, Interval { min, max: extent }) = (subscript.as_affine()?, self.intervals.of(extent));
            if min != extent || !self.intervals.of(subscript).is_within(0, extent.checked_sub(1)?) {
                return None;
            }
            cell = cell * extent + subscript;
        }
        let is_private = self.private.contains(&access.buffer);
        let cell = if is_private { cell * self.width() as i64 } else { cell };
        let stride = self.batched.map_or(Some(0), |batched| cell.coefficient(batched.var).checked_mul(batched.step))?;
        let terms = cell.terms().iter().map(|term| match *term {
            (Atom::Var(var), coefficient) => Some((var.position(), coefficient)),
            _ => None,
        });
        let terms = terms.collect::<Option<_>>()?;
        Some(Address::Flat { constant: cell.constant_term(), terms, stride: stride as isize + isize::from(is_private) })
    }
}
