//! Cuts blocks into statements.

use fusescope_ir::source::{Location, OpId};
use fusescope_ir::{
    Access, AccessKind, BufferId, CastOp, Index, Instruction, LoopOrigin, Node, Op, ScalarType, Statement, Subscript,
    Value, VariableKind,
};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scalar::{Place, Term};
use super::{Builder, Piece, Scalar};

/// A part of a block whose statements are known but not yet written.
enum Cut {
    Statement(Vec<Scalar>),
    Node(Box<Node>, [Vec<Cut>; 2]),
}

impl Builder {
    /// Completes the program's body, and returns for each of its nodes the operation that was credited with it.
    pub fn finish(&mut self) -> Vec<OpId> {
        let pieces = self.close();
        let live = self.live_values(&pieces);
        let mut parts: Vec<(OpId, Vec<Piece>)> = Vec::new();
        for (owner, piece) in std::mem::take(&mut self.owners).into_iter().zip(pieces) {
            match parts.last_mut() {
                Some((last, part)) if *last == owner => part.push(piece),
                _ => parts.push((owner, vec![piece])),
            }
        }
        let parts: Vec<_> = parts.into_iter().map(|(owner, part)| (owner, self.cut(part, &live))).collect();
        let mut homes = vec![None; self.expressions.len()];
        parts.iter().for_each(|(_, part)| self.give_registers(part, &mut homes));
        let mut owners = Vec::new();
        for (owner, part) in parts {
            let nodes = self.nodes(part);
            self.program.body.extend(nodes);
            owners.resize(self.program.body.len(), owner);
        }
        owners
    }

    fn live_values(&self, pieces: &[Piece]) -> Vec<bool> {
        let mut live = vec![false; self.expressions.len()];
        let mut blocks = vec![pieces];
        while let Some(block) = blocks.pop() {
            for piece in block {
                match piece {
                    Piece::Work(value) => {
                        live[value.0 as usize] = self[*value].is_kept || self.registers.contains_key(value)
                    }
                    Piece::Node(_, inner) => blocks.extend(inner.iter().map(Vec::as_slice)),
                }
            }
        }
        for (position, expression) in self.expressions.iter().enumerate().rev() {
            if live[position] {
                expression.term.for_each_operand(|operand| live[operand.0 as usize] = true);
            }
        }
        live
    }

    fn cut(&self, pieces: Vec<Piece>, live: &[bool]) -> Vec<Cut> {
        let is_finely_cut = holds_loops(&pieces);
        let (mut cuts, mut run) = (Vec::new(), Vec::new());
        let flush = |run: &mut Vec<Scalar>, cuts: &mut Vec<Cut>| match std::mem::take(run) {
            run if is_finely_cut => {
                let parts = run.chunk_by(|a, b| !self.is_store(*a) || self[*a].at.op == self[*b].at.op);
                cuts.extend(parts.flat_map(|part| self.unrelated_parts(part)).map(Cut::Statement));
            }
            run => cuts.extend((!run.is_empty()).then_some(Cut::Statement(run))),
        };
        for piece in pieces {
            match piece {
                Piece::Work(value) => run.extend(live[value.0 as usize].then_some(value)),
                Piece::Node(node, blocks) => {
                    // Work that is under way cannot use a buffer that is only now allocated.
                    if !matches!(*node, Node::Allocate(_)) {
                        flush(&mut run, &mut cuts);
                    }
                    cuts.push(Cut::Node(node, blocks.map(|block| self.cut(block, live))));
                }
            }
        }
        flush(&mut run, &mut cuts);
        cuts
    }

    fn is_store(&self, value: Scalar) -> bool {
        matches!(self[value].term, Term::Store(..))
    }

    /// Splits work whose stores all belong to its last operation into parts that share no value. Each part stands
    /// where it ends, so that loads of other parts stay before the stores.
    fn unrelated_parts(&self, work: &[Scalar]) -> Vec<Vec<Scalar>> {
        let positions: FxHashMap<Scalar, usize> = work.iter().copied().zip(0..).collect();
        let mut related = UnionFind::new(work.len());
        for (position, value) in work.iter().enumerate() {
            self.for_each_source(*value, &mut |source| {
                related.union(position, positions.get(&source).copied().unwrap_or(position));
            });
            if position > 0 && self[work[position - 1]].at.op == self[*value].at.op {
                related.union(position, position - 1);
            }
        }
        let mut parts = vec![Vec::new(); work.len()];
        work.iter().enumerate().for_each(|(position, value)| parts[related.find(position)].push(*value));
        parts.retain(|part| !part.is_empty());
        parts.sort_by_key(|part| part.last().map(|last| positions[last]));
        parts
    }

    /// Visits the pinned values that a value is computed from.
    fn for_each_source(&self, value: Scalar, visit: &mut impl FnMut(Scalar)) {
        self[value].term.for_each_operand(|operand| match &self[operand] {
            source if source.is_pinned() => visit(operand),
            source if source.is_closed => {}
            _ => self.for_each_source(operand, visit),
        });
    }

    /// A statement is named in `homes` by its first value.
    fn give_registers(&mut self, block: &[Cut], homes: &mut [Option<Scalar>]) {
        for cut in block {
            match cut {
                Cut::Node(_, blocks) => blocks.iter().for_each(|inner| self.give_registers(inner, homes)),
                Cut::Statement(work) => {
                    let mut sources = Vec::new();
                    for value in work {
                        homes[value.0 as usize] = Some(work[0]);
                        self.for_each_source(*value, &mut |source| sources.push(source));
                    }
                    for source in sources {
                        if homes[source.0 as usize] != Some(work[0]) && !self.registers.contains_key(&source) {
                            self.new_register(source);
                        }
                    }
                }
            }
        }
    }

    fn nodes(&mut self, block: Vec<Cut>) -> Vec<Node> {
        let mut nodes = Vec::with_capacity(block.len());
        for cut in block {
            match cut {
                Cut::Node(mut node, blocks) => {
                    node.blocks_mut().zip(blocks).for_each(|(slot, inner)| *slot = self.nodes(inner));
                    nodes.push(*node);
                }
                Cut::Statement(work) => {
                    nodes
                        .extend(work.iter().filter_map(|value| self.registers.get(value)).copied().map(Node::Allocate));
                    let (statement, origins) = Writer::statement(self, &work);
                    self.instructions.push(origins);
                    nodes.push(Node::Statement(statement));
                }
            }
        }
        nodes
    }
}

fn holds_loops(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| match piece {
        Piece::Work(_) => false,
        Piece::Node(node, blocks) => match &**node {
            Node::Loop(inner) => inner.origin != LoopOrigin::Lanes,
            _ => blocks.iter().any(|block| holds_loops(block)),
        },
    })
}

/// Writes one statement.
struct Writer<'a> {
    ir: &'a Builder,
    /// The operation whose operands are being written.
    at: Location,
    body: Vec<Instruction>,
    accesses: Vec<Access>,
    indices: Vec<Index>,
    written: FxHashMap<Scalar, Value>,
}

impl<'a> Writer<'a> {
    fn statement(ir: &'a Builder, work: &[Scalar]) -> (Statement, Vec<Option<OpId>>) {
        let at = work.iter().rfind(|value| ir.is_store(**value)).or(work.last()).map_or(ir.at, |last| ir[*last].at);
        let (body, accesses, indices, written) = Default::default();
        let mut writer = Self { ir, at, body, accesses, indices, written };
        for value in work {
            writer.at = ir[*value].at;
            let result = writer.compute(*value);
            if let Some(register) = ir.registers.get(value) {
                let access = writer.register(AccessKind::Write, *register);
                writer.push(Op::Store(access, result), ir[*value].ty);
            }
        }
        let (mut origins, computed) = (vec![None; writer.body.len()], FxHashSet::from_iter(work));
        for (value, written) in &writer.written {
            let is_own = match ir[*value].term {
                Term::Affine(_) | Term::Register(_) => false,
                _ => !ir[*value].is_closed && (!ir[*value].is_pinned() || computed.contains(value)),
            };
            origins[written.0 as usize] = is_own.then_some(ir[*value].at.op);
        }
        (Statement::new(at, writer.body, writer.accesses, writer.indices), origins)
    }

    fn push(&mut self, op: Op, ty: ScalarType) -> Value {
        self.body.push(Instruction { op, ty });
        Value(self.body.len() as u32 - 1)
    }

    fn operand(&mut self, value: Scalar) -> Value {
        if let Some(known) = self.written.get(&value) {
            return *known;
        }
        if !self.ir[value].is_pinned() {
            return self.compute(value);
        }
        let access = self.register(AccessKind::Read, self.ir.registers[&value]);
        let loaded = self.push(Op::Load(access), self.ir[value].ty);
        self.written.insert(value, loaded);
        loaded
    }

    fn compute(&mut self, value: Scalar) -> Value {
        let (expression, user) = (&self.ir[value], self.at);
        if !matches!(expression.term, Term::Register(_)) {
            self.at = expression.at;
        }
        let op = match &expression.term {
            Term::Affine(index) => self.integer(index, expression.ty),
            Term::Register(register) => Op::Load(self.register(AccessKind::Read, *register)),
            Term::Load(place) => Op::Load(self.access(AccessKind::Read, place, expression.at)),
            Term::Store(place, stored) => {
                let stored = self.operand(*stored);
                Op::Store(self.access(AccessKind::Write, place, expression.at), stored)
            }
            Term::Op(op) => match *op {
                Op::Unary(op, a) => Op::Unary(op, self.operand(a)),
                Op::Cast(op, a) => Op::Cast(op, self.operand(a)),
                Op::Binary(op, a, b) => Op::Binary(op, self.operand(a), self.operand(b)),
                Op::CompareInt(op, a, b) => Op::CompareInt(op, self.operand(a), self.operand(b)),
                Op::CompareFloat(op, a, b) => Op::CompareFloat(op, self.operand(a), self.operand(b)),
                Op::Select(a, b, c) => Op::Select(self.operand(a), self.operand(b), self.operand(c)),
                Op::Fma(a, b, c) => Op::Fma(self.operand(a), self.operand(b), self.operand(c)),
                leaf => leaf,
            },
        };
        self.at = user;
        let result = self.push(op, expression.ty);
        self.written.insert(value, result);
        result
    }

    fn integer(&mut self, index: &Index, ty: ScalarType) -> Op {
        let program = &self.ir.program;
        if let Some(constant) = index.as_constant() {
            return Op::Constant(constant as u64 & u64::MAX >> (64 - ty.bits()));
        }
        if let Some(VariableKind::Parameter(position)) = index.as_var().map(|var| program.variables[var].kind)
            && program.parameters[position].kind == fusescope_ir::ParameterKind::Scalar(ty)
        {
            return Op::Parameter(position);
        }
        self.indices.push(index.clone());
        let wide = Op::Index(self.indices.len() - 1);
        if ty == ScalarType::Index { wide } else { Op::Cast(CastOp::Signed, self.push(wide, ScalarType::Index)) }
    }

    fn register(&mut self, kind: AccessKind, buffer: BufferId) -> usize {
        self.access(kind, &Place { buffer, subscripts: Vec::new(), when: None }, self.at)
    }

    fn access(&mut self, kind: AccessKind, place: &Place, at: Location) -> usize {
        let subscripts = place.subscripts.iter().map(|subscript| match self.ir.as_affine(*subscript) {
            Some(index) => Subscript::Affine(index.clone()),
            None => Subscript::Computed(self.operand(*subscript)),
        });
        let subscripts = subscripts.collect();
        let when = place.when.map(|when| self.operand(when));
        self.accesses.push(Access { kind, buffer: place.buffer, subscripts, when, at });
        self.accesses.len() - 1
    }
}
