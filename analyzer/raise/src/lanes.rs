//! Unrolls the loops over lanes, so that `packs` can find their vector operations again.
//!
//! A run of statements and such loops becomes one statement, in which each instruction is done for all lanes before
//! the next. Guards become masks, and the temporaries that only the run touches become values.

use std::collections::VecDeque;

use fusescope_ir::source::OpId;
use fusescope_ir::{
    Access, BinaryOp, BufferId, BufferKind, Condition, Index, Instruction, IntPredicate, Node, Op, Program, ScalarType,
    Statement, Subscript, Value, VarId, allocations, for_each_statement, outer_buffers,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lineage::Lineages;
use crate::packs::{Packs, is_positional, vector_type};
use crate::source::Source;
use crate::survey::may_be_value;

const MOST_INSTRUCTIONS: usize = 1 << 16;
/// How many more scalar operations than before a run may be left with. Past that, it stays loops.
const MOST_STRAGGLERS: usize = 64;

pub fn straighten(source: &Source, program: &Program, block: &mut Vec<Node>, lineages: &mut Lineages) {
    sink_vectors(program, block);
    let mut rest = VecDeque::from(std::mem::take(block));
    while !rest.is_empty() {
        let length = rest.iter().take_while(|node| is_straight(node, lineages, false)).count();
        let mut run: Vec<Node> = rest.drain(..length.max(1)).collect();
        if length > 0 {
            run = unrolled(source, program, &run, rest.make_contiguous(), lineages).unwrap_or(run);
        } else if !matches!(run[0], Node::Call(_)) {
            run[0].blocks_mut().for_each(|inner| straighten(source, program, inner, lineages));
        }
        block.append(&mut run);
    }
}

/// Allocates each vector that only one guard of the block uses under that guard, where its run is.
fn sink_vectors(program: &Program, block: &mut Vec<Node>) {
    let is_vector = |node: &Node| match node {
        Node::Allocate(own) => Some(*own).filter(|it| {
            let buffer = &program.buffers[*it];
            matches!(buffer.kind, BufferKind::Register) && !buffer.shape.is_empty() && buffer.is_temporary()
        }),
        _ => None,
    };
    for vector in block.iter().filter_map(is_vector).collect::<Vec<_>>() {
        let mut users = block.iter_mut().filter(|node| outer_buffers(std::slice::from_ref(node)).contains(&vector));
        if let (Some(Node::If(branch)), None) = (users.next(), users.next())
            && branch.otherwise.is_empty()
        {
            branch.then.insert(0, Node::Allocate(vector));
            block.retain(|node| *node != Node::Allocate(vector));
        }
    }
}

fn is_straight(node: &Node, lineages: &Lineages, is_in_lanes: bool) -> bool {
    let holds_straight = || node.blocks().into_iter().flatten().all(|inner| is_straight(inner, lineages, true));
    match node {
        Node::Statement(_) | Node::Allocate(_) => true,
        Node::Loop(inner) => lineages.loops.get(&inner.var).is_some_and(|it| it.is_lanes) && holds_straight(),
        Node::If(_) => is_in_lanes && holds_straight(),
        _ => false,
    }
}

/// The run as one statement, after the allocations that it still needs. `later` is the rest of its block.
fn unrolled(
    source: &Source,
    program: &Program,
    run: &[Node],
    later: &[Node],
    lineages: &mut Lineages,
) -> Option<Vec<Node>> {
    let (mut has_vectors, mut size) = (false, 0);
    for_each_statement(run, &mut |statement| {
        has_vectors |= source.origins_of(statement).iter().flatten().any(|op| vector_type(source.tree, *op).is_some());
        size += statement.body.len();
    });
    if !has_vectors {
        return None;
    }
    let (needed, own) = (outer_buffers(later), allocations(run));
    let mut values: FxHashSet<BufferId> =
        own.iter().copied().filter(|it| program.buffers[*it].is_temporary() && !needed.contains(it)).collect();
    let (statement, origins) = loop {
        let mut unroller = Unroller {
            source,
            values: &values,
            code: Code::default(),
            held: FxHashMap::default(),
            depths: FxHashMap::default(),
        };
        match unroller.block(run, &[Lane::default()]) {
            Ok(()) => break unroller.code.finish(run),
            Err(Failure::NeedsMemory(buffer)) => _ = values.remove(&buffer),
            Err(Failure::Irregular) => return None,
        }
    };
    let packs = Packs::find(source.tree, &statement, &origins, |buffer| !may_be_value(program, buffer));
    let scalars = (0..).map(Value).zip(statement.body.iter());
    if scalars.filter(|(value, it)| !packs.places.contains_key(value) && !is_positional(it.op)).count()
        > size + MOST_STRAGGLERS
    {
        return None;
    }
    lineages.note_origins(&statement, origins);
    let memory = own.into_iter().filter(|buffer| !values.contains(buffer)).map(Node::Allocate);
    Some(memory.chain([Node::Statement(statement)]).collect())
}

enum Failure {
    /// Not every element of it is known.
    NeedsMemory(BufferId),
    Irregular,
}

/// One iteration of the loops that are being unrolled.
#[derive(Clone, Default)]
struct Lane {
    counters: Vec<(VarId, i64)>,
    /// It runs if this `i1` has this value.
    guard: Option<(Value, bool)>,
}

impl Lane {
    fn at(&self, index: &Index) -> Index {
        index.substitute(&|var| self.counters.iter().find(|(own, _)| *own == var).map(|(_, value)| (*value).into()))
    }
}

/// A statement that is being built, with the origin of each instruction.
#[derive(Default)]
struct Code {
    body: Vec<(Instruction, Option<OpId>)>,
    accesses: Vec<Access>,
    indices: Vec<Index>,
}

impl Code {
    fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self.body[value.0 as usize].0.op { Some(bits) } else { None }
    }

    /// Folds the comparisons that lanes make of their own numbers.
    fn push(&mut self, mut op: Op, ty: ScalarType, origin: Option<OpId>) -> Value {
        let type_of = |value: Value| self.body[value.0 as usize].0.ty;
        if let Op::CompareInt(predicate, left, right) = op
            && type_of(left) == ScalarType::Index
            && let Some((left, right)) = self.constant(left).zip(self.constant(right))
        {
            op = match predicate {
                IntPredicate::Eq => Op::Constant((left == right).into()),
                IntPredicate::Sge => Op::Constant((left as i64 >= right as i64).into()),
                _ => op,
            }
        }
        self.body.push((Instruction { op, ty }, origin));
        Value(self.body.len() as u32 - 1)
    }

    fn index(&mut self, index: Index) -> Value {
        let op = index.as_constant().map_or(Op::Index(self.indices.len()), |it| Op::Constant(it as u64));
        self.indices.push(index);
        self.push(op, ScalarType::Index, None)
    }

    fn truth(&mut self, condition: &Condition, lane: &Lane, origin: OpId) -> Value {
        let (parts, join) = match condition {
            Condition::AtLeastZero(index) | Condition::Zero(index) => {
                let predicate =
                    if matches!(condition, Condition::Zero(_)) { IntPredicate::Eq } else { IntPredicate::Sge };
                let (left, zero) = (self.index(lane.at(index)), self.index(0.into()));
                return self.push(Op::CompareInt(predicate, left, zero), ScalarType::BOOL, None);
            }
            Condition::All(parts) => (parts, BinaryOp::And),
            Condition::Any(parts) => (parts, BinaryOp::Or),
        };
        let parts: Vec<Value> = parts.iter().map(|part| self.truth(part, lane, origin)).collect();
        let joined = parts.into_iter().reduce(|a, b| self.push(Op::Binary(join, a, b), ScalarType::BOOL, Some(origin)));
        joined.unwrap_or_else(|| self.push(Op::Constant(condition.is_true().into()), ScalarType::BOOL, None))
    }

    fn holds(&mut self, (truth, wanted): (Value, bool), origin: OpId) -> Value {
        if wanted {
            return truth;
        }
        let yes = self.push(Op::Constant(1), ScalarType::BOOL, None);
        self.push(Op::Binary(BinaryOp::Xor, truth, yes), ScalarType::BOOL, Some(origin))
    }

    fn both(&mut self, guards: [Option<(Value, bool)>; 2], origin: OpId) -> Option<(Value, bool)> {
        let [Some(first), Some(second)] = guards else { return guards[0].or(guards[1]) };
        let [first, second] = [first, second].map(|guard| self.holds(guard, origin));
        Some((self.push(Op::Binary(BinaryOp::And, first, second), ScalarType::BOOL, Some(origin)), true))
    }

    /// Without the instructions that no store needs.
    fn finish(self, run: &[Node]) -> (Statement, Vec<Option<OpId>>) {
        let (body, origins): (Vec<_>, Vec<_>) = self.body.into_iter().unzip();
        let all = Statement::new(run[run.len() - 1].at(), body, self.accesses, self.indices);
        let mut is_live = vec![false; all.body.len()];
        for (position, instruction) in all.body.iter().enumerate().rev() {
            is_live[position] |= matches!(instruction.op, Op::Store(..));
            if is_live[position] {
                all.operands(instruction.op).for_each(|operand| is_live[operand.0 as usize] = true);
            }
        }
        let (mut places, mut body, mut accesses) = (Vec::new(), Vec::new(), Vec::new());
        for (instruction, is_live) in all.body.iter().zip(&is_live) {
            places.push(Value(body.len() as u32));
            if *is_live {
                let moved = |value: Value| places[value.0 as usize];
                let mut op = instruction.op.map_operands(moved);
                if let Op::Load(access) | Op::Store(access, _) = &mut op {
                    accesses.push(all.accesses[*access].map_operands(moved));
                    *access = accesses.len() - 1;
                }
                body.push(Instruction { op, ty: instruction.ty });
            }
        }
        let origins = origins.into_iter().zip(is_live).filter_map(|(origin, is_live)| is_live.then_some(origin));
        (Statement::new(all.at, body, accesses, all.indices), origins.collect())
    }
}

struct Unroller<'a> {
    source: &'a Source<'a>,
    /// The buffers whose elements are values.
    values: &'a FxHashSet<BufferId>,
    code: Code,
    /// What each of their elements holds. Its subscripts follow the counters around its allocation.
    held: FxHashMap<(BufferId, Vec<i64>), Value>,
    depths: FxHashMap<BufferId, usize>,
}

impl Unroller<'_> {
    fn block(&mut self, block: &[Node], lanes: &[Lane]) -> Result<(), Failure> {
        for node in block.iter().filter(|_| !lanes.is_empty()) {
            match node {
                Node::Statement(statement) => self.statement(statement, lanes)?,
                Node::Allocate(buffer) if self.values.contains(buffer) || lanes[0].counters.is_empty() => {
                    self.depths.insert(*buffer, lanes[0].counters.len());
                }
                Node::Loop(inner) => {
                    let is_short = |(first, end): &(i64, i64)| {
                        end.saturating_sub(*first).saturating_mul(lanes.len() as i64) <= MOST_INSTRUCTIONS as i64
                    };
                    let (first, end) = inner
                        .lower
                        .as_constant()
                        .zip(inner.upper.as_constant())
                        .filter(is_short)
                        .ok_or(Failure::Irregular)?;
                    let further = |lane: &Lane, counter| Lane {
                        counters: [&lane.counters[..], &[(inner.var, counter)]].concat(),
                        ..*lane
                    };
                    let all = lanes
                        .iter()
                        .flat_map(|lane| (first..end).step_by(inner.step as usize).map(move |it| further(lane, it)));
                    self.block(&inner.body, &all.collect::<Vec<_>>())?;
                }
                Node::If(branch) => {
                    let varies = lanes[0].counters.iter().any(|(var, _)| branch.condition.uses(*var));
                    let tested = if varies { lanes } else { &lanes[..1] };
                    let truths: Vec<Value> =
                        tested.iter().map(|lane| self.code.truth(&branch.condition, lane, branch.at.op)).collect();
                    for (side, wanted) in [(&branch.then, true), (&branch.otherwise, false)] {
                        let guarded = |(lane, truth): (&Lane, &Value)| Lane {
                            guard: self.code.both([lane.guard, Some((*truth, wanted))], branch.at.op),
                            counters: lane.counters.clone(),
                        };
                        let lanes: Vec<Lane> = lanes.iter().zip(truths.iter().cycle()).map(guarded).collect();
                        self.block(side, &lanes)?;
                    }
                }
                _ => return Err(Failure::Irregular),
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, lanes: &[Lane]) -> Result<(), Failure> {
        use BinaryOp::*;
        let may_trap = |it: &Instruction| {
            matches!(it.op, Op::Binary(DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI | IPowI, ..))
        };
        if self.code.body.len() + statement.body.len() * lanes.len() > MOST_INSTRUCTIONS
            || lanes[0].guard.is_some() && statement.body.iter().any(may_trap)
        {
            return Err(Failure::Irregular);
        }
        let origins = self.source.origins_of(statement);
        let mut values: Vec<Vec<Value>> = Vec::new();
        for (position, Instruction { op, ty }) in statement.body.iter().copied().enumerate() {
            let (origin, mut column) = (origins.get(position).copied().flatten(), Vec::new());
            // That is how a loop picks a lane of a short vector. Other choices stay, so that their vector is whole.
            let picks = matches!(op, Op::Select(choice, ..) if matches!(statement.op(choice), Op::CompareInt(IntPredicate::Eq, ..)));
            let is_uniform = self.is_uniform(statement, op, lanes, &values);
            for (number, lane) in lanes.iter().enumerate().take(if is_uniform { 1 } else { usize::MAX }) {
                let own = |value: Value| values[value.0 as usize][number];
                column.push(match op.map_operands(own) {
                    Op::Index(index) => self.code.index(lane.at(&statement.indices[index])),
                    Op::Load(access) => {
                        self.access(statement.accesses[access].map_operands(own), None, ty, lane, origin)?
                    }
                    Op::Store(access, stored) => {
                        self.access(statement.accesses[access].map_operands(own), Some(stored), ty, lane, origin)?
                    }
                    Op::Select(choice, yes, no) if picks && let Some(bits) = self.code.constant(choice) => {
                        [no, yes][bits as usize]
                    }
                    op => self.code.push(op, ty, origin),
                });
            }
            column.resize(lanes.len(), column[0]);
            values.push(column);
        }
        Ok(())
    }

    /// Whether an instruction gives the same in every lane.
    fn is_uniform(&self, statement: &Statement, op: Op, lanes: &[Lane], values: &[Vec<Value>]) -> bool {
        let stays = |index: &Index| !lanes[0].counters.iter().any(|(var, _)| index.uses(*var));
        let is_steady = match op {
            Op::Store(..) => false,
            Op::Index(index) => stays(&statement.indices[index]),
            Op::Load(access) => {
                let Access { buffer, subscripts, .. } = &statement.accesses[access];
                let is_shared = self.depths.get(buffer).is_none_or(|depth| *depth == 0);
                lanes[0].guard.is_none() && is_shared && subscripts.iter().filter_map(Subscript::as_affine).all(stays)
            }
            _ => true,
        };
        is_steady
            && statement.operands(op).map(|it| &values[it.0 as usize]).all(|all| all.iter().all(|it| *it == all[0]))
    }

    fn access(
        &mut self,
        mut access: Access,
        stored: Option<Value>,
        ty: ScalarType,
        lane: &Lane,
        origin: Option<OpId>,
    ) -> Result<Value, Failure> {
        for subscript in &mut access.subscripts {
            if let Subscript::Affine(index) = subscript {
                *index = lane.at(index);
            }
        }
        let (buffer, op, when) = (access.buffer, access.at.op, access.when.map(|truth| (truth, true)));
        if !self.values.contains(&buffer) {
            // A scalar can be read at any time.
            let guard = lane.guard.filter(|_| stored.is_some() || !access.subscripts.is_empty());
            access.when = self.code.both([guard, when], op).map(|guard| self.code.holds(guard, op));
            let position = self.code.accesses.len();
            self.code.accesses.push(access);
            return Ok(self.code.push(stored.map_or(Op::Load(position), |it| Op::Store(position, it)), ty, origin));
        }
        let outer = lane.counters.iter().take(self.depths.get(&buffer).copied().unwrap_or(0)).map(|(_, it)| Some(*it));
        let element =
            outer.chain(access.subscripts.iter().map(|it| it.as_affine()?.as_constant())).collect::<Option<_>>();
        let key = (buffer, element.ok_or(Failure::NeedsMemory(buffer))?);
        let old = self.held.get(&key).copied();
        let Some(new) = stored else {
            let zero = self.code.push(Op::Constant(0), ty, None);
            let old = old.unwrap_or(zero);
            return Ok(access.when.map_or(old, |truth| self.code.push(Op::Select(truth, old, zero), ty, Some(op))));
        };
        let kept = match old.zip(self.code.both([lane.guard, when], op)) {
            Some((old, (truth, true))) => self.code.push(Op::Select(truth, new, old), ty, Some(op)),
            Some((old, (truth, false))) => self.code.push(Op::Select(truth, old, new), ty, Some(op)),
            None => new,
        };
        self.held.insert(key, kept);
        Ok(new)
    }
}
