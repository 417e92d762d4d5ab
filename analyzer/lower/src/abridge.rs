//! Summaries of deep trees of calls, which are made once for each function and composed.
//!
//! Nests that touch the same elements of the arguments, and look alike otherwise, are kept once, in a loop that counts
//! them. So the dependences on a call stay exact and its time stays about right, but its summary cannot be run.

use std::collections::BTreeMap;

use fusescope_ir::excerpt::{Excerpt, structure};
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::source::{Location, OpId};
use fusescope_ir::{
    Access, AccessKind, Buffer, BufferId, BufferKind, Call, Condition, Index, Instruction, Loop, LoopOrigin, Node, Op,
    Opaque, Program, Statement, VarId, VariableKind, allocations, any_node, for_each_buffer, for_each_statement_mut,
    map_indices, statement_ids, walk_mut,
};
use fusescope_mlir::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::operands::Item;
use super::symbols;

/// By their functions.
pub type Summaries = FxHashMap<OpId, Summary>;

pub struct Summary {
    /// The tables of the function. Its body has each kind of node once, in the order of the first of each.
    program: Program,
    /// How many of each kind the function runs.
    counts: Vec<i64>,
}

/// An access to an argument: where it happens, and its element, whether it writes and whether it is exact.
type Touch = (BufferId, Condition, Vec<Option<Index>>, [bool; 2]);

/// Equal for nodes that a caller could not tell apart. Variables are numbered afresh, and the map names the symbols.
type Kind = (u64, BTreeMap<VarId, VarId>, Vec<Touch>);

impl Summary {
    /// `None` if the function holds something opaque, loads a size, or reaches memory that it was not given.
    pub fn of(function: &Program) -> Option<Self> {
        let mut is_closed = !any_node(&function.body, &|node| matches!(node, Node::Opaque(_) | Node::Define(_)));
        for_each_buffer(&function.body, &mut |buffer, _| {
            let buffer = &function.buffers[buffer];
            is_closed &= matches!(buffer.kind, BufferKind::Argument(_)) || (buffer.is_allocated() && !buffer.live_out);
        });
        is_closed.then(|| {
            let mut summary = Self { program: Program { body: Vec::new(), ..function.clone() }, counts: Vec::new() };
            summary.add(&function.body, 1, &mut FxHashMap::default());
            summary
        })
    }

    fn add(&mut self, block: &[Node], times: i64, kinds: &mut FxHashMap<Kind, usize>) {
        for node in block {
            match node {
                Node::Allocate(_) => {}
                Node::Call(call) if call.abridged.is_none() => self.add(&call.body, times, kinds),
                Node::Call(call) => call.body.iter().filter_map(Node::as_loop).for_each(|counter| {
                    self.add(&counter.body, times.saturating_mul(counter.upper.constant_term()), kinds);
                }),
                _ => {
                    let position = *kinds.entry(kind(&self.program, node)).or_insert(self.counts.len());
                    if position == self.counts.len() {
                        self.program.body.push(node.clone());
                        self.counts.push(0);
                    }
                    self.counts[position] = self.counts[position].saturating_add(times).min(MOST_REPEATS);
                }
            }
        }
    }
}

/// Far more than any program could run, and far below an overflow.
const MOST_REPEATS: i64 = 1 << 40;

fn kind(program: &Program, node: &Node) -> Kind {
    let mut excerpt = Excerpt::default();
    let alone = excerpt.program(program, vec![node.clone()]);
    let symbols = excerpt.variables().filter(|(old, _)| program.variables[*old].kind != VariableKind::Loop).collect();
    let arguments = excerpt.buffers().filter(|(old, _)| !program.buffers[*old].is_allocated());
    let arguments: FxHashMap<_, _> = arguments.map(|(old, new)| (new, old)).collect();
    let mut touches = Vec::new();
    for stmt in PolyStatement::all(&alone) {
        touches.extend(stmt.accesses.iter().filter_map(|it| {
            Some((*arguments.get(&it.buffer)?, stmt.domain.clone(), it.element.clone(), [it.is_write(), it.exact]))
        }));
    }
    (structure(&alone), symbols, touches)
}

/// A call whose summary is filled in once the function's own statements are made.
pub struct Pending<'a> {
    summary: &'a Summary,
    /// The caller's, for the callee's arguments and symbols.
    buffers: FxHashMap<BufferId, BufferId>,
    values: FxHashMap<VarId, Index>,
    /// Those that hold the scalars which the caller computes and passes.
    registers: Vec<BufferId>,
}

impl<'a> Lowering<'a> {
    /// Gives a call its callee's summary, if that has one and the call passes whole buffers and affine sizes.
    pub fn try_abridge(&mut self, op: &Operation, callee: &Operation) -> Option<()> {
        let is_own = self.callers.len() == 1 && self.ir.level() == 0 && !self.context.may_inline;
        let summary = self.summaries.get(&callee.id()).filter(|_| is_own && op.results.is_empty())?;
        let (tables, mut pending) = (
            &summary.program,
            Pending { summary, buffers: Default::default(), values: Default::default(), registers: Vec::new() },
        );
        let operands: Vec<Item> = op.operands.iter().map(|operand| self.item(*operand)).collect();
        for (id, buffer) in tables.buffers.iter() {
            let BufferKind::Argument(position) = buffer.kind else { continue };
            let Item::Shaped(view) = operands.get(position)? else { return None };
            let fits = view.element == buffer.element && view.rank() == buffer.shape.len();
            pending.buffers.insert(id, view.as_buffer().filter(|_| fits)?);
        }
        for (var, variable) in tables.variables.iter() {
            let value = match variable.kind {
                VariableKind::Loop => continue,
                VariableKind::Extent(buffer, dimension) => {
                    &self.ir.program.buffers[*pending.buffers.get(&buffer)?].shape[dimension]
                }
                VariableKind::Parameter(position) if let Item::Scalar(scalar) = operands.get(position)? => {
                    self.ir.as_affine(*scalar)?
                }
                _ => return None,
            };
            pending.values.insert(var, value.clone());
        }
        if operands.iter().any(|operand| matches!(operand, Item::Other(_))) {
            return None;
        }
        for (operand, item) in op.operands.iter().zip(&operands) {
            pending.registers.extend(self.share(*operand).filter(|_| matches!(item, Item::Scalar(_))));
        }
        let reason =
            "its callees are too many to show here; `fusescope emit` and `fusescope run` expand them".to_owned();
        let abridged = Opaque { name: op.name.to_string(), reason, reads: Vec::new(), writes: Vec::new(), at: op.at };
        let callee = symbols::name(callee).unwrap_or_default().to_owned();
        self.ir.push(Node::Call(Call { callee, body: Vec::new(), abridged: Some(Box::new(abridged)), at: op.at }));
        self.pending.insert(op.id(), pending);
        Some(())
    }

    pub fn fill_in_summaries(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let mut body = std::mem::take(&mut self.ir.program.body);
        let mut origins = std::mem::take(&mut self.origins.instructions).into_iter();
        for node in &mut body {
            let own = statement_ids(std::slice::from_ref(node)).len();
            self.origins.instructions.extend(origins.by_ref().take(own));
            if let Node::Call(call @ Call { abridged: Some(_), .. }) = node
                && let Some(pending) = self.pending.remove(&call.at.op)
            {
                call.body = pending.in_terms_of(&mut self.ir.program, call.at);
                self.origins.instructions.extend(statement_ids(&call.body).into_iter().map(|_| Vec::new()));
            }
        }
        self.ir.program.body = body;
    }
}

impl Pending<'_> {
    fn in_terms_of(self, caller: &mut Program, at: Location) -> Vec<Node> {
        let Self { summary: Summary { program: callee, counts }, mut buffers, mut values, registers } = self;
        let mut nodes = callee.body.clone();
        walk_mut(&mut nodes, &mut |node| {
            if let Node::Loop(inner) = node {
                let var = caller.new_variable(callee.variables[inner.var].name.clone(), VariableKind::Loop);
                values.insert(std::mem::replace(&mut inner.var, var), var.into());
                inner.nest = None;
            }
        });
        let translated = |index: &Index| index.substitute(&|var| values.get(&var).cloned());
        map_indices(&mut nodes, &translated);

        let (inner, mut outer): (FxHashSet<_>, _) = (allocations(&nodes).into_iter().collect(), Vec::new());
        let mut own = |id: &mut BufferId| {
            *id = *buffers.entry(*id).or_insert_with(|| {
                let shape = callee.buffers[*id].shape.iter().map(translated).collect();
                let copy = caller.buffers.push(Buffer {
                    shape,
                    fixed: true,
                    alias_class: None,
                    ..callee.buffers[*id].clone()
                });
                outer.extend((!inner.contains(id)).then_some(Node::Allocate(copy)));
                copy
            });
        };
        walk_mut(&mut nodes, &mut |node| match node {
            Node::Allocate(buffer) => own(buffer),
            Node::Statement(statement) => statement.accesses.iter_mut().for_each(|access| own(&mut access.buffer)),
            _ => {}
        });
        // The callee's scalar arguments are not the caller's, and no value of a summary matters.
        let closed = |it: &Instruction| Instruction {
            op: if let Op::Parameter(_) = it.op { Op::Constant(0) } else { it.op },
            ..*it
        };
        for_each_statement_mut(&mut nodes, &mut |statement| {
            statement.body = statement.body.iter().map(closed).collect()
        });
        let load = |buffer: BufferId| {
            let access = Access { kind: AccessKind::Read, buffer, subscripts: Vec::new(), when: None, at };
            let instruction = Instruction { op: Op::Load(0), ty: caller.buffers[buffer].element };
            (Node::Statement(Statement::new(at, vec![instruction], vec![access], Vec::new())), &1)
        };
        let loads: Vec<_> = registers.into_iter().map(load).collect();
        for (node, &count) in loads.into_iter().chain(nodes.into_iter().zip(counts)) {
            let (var, at) = (caller.new_variable("%call", VariableKind::Loop), node.at());
            outer.push(Node::Loop(Loop::new(var, 0.into(), count.into(), vec![node], at, LoopOrigin::Operation)));
        }
        outer
    }
}
