//! Removes what no output depends on.

use std::collections::BTreeSet;

use fusescope_ir::{
    BufferId, Instruction, LoopMode, Node, Op, Program, Statement, Value, accesses, allocations, for_each_buffer,
    outer_buffers, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::HostStep;

/// The buffers whose final contents the caller may see.
pub fn outputs(program: &Program) -> BTreeSet<BufferId> {
    let visible = program.buffers.iter().filter(|(_, buffer)| buffer.live_out || buffer.alias_class.is_some());
    visible.map(|(id, _)| id).chain(program.results.iter().map(|result| result.buffer)).collect()
}

/// Drops the stores that cannot reach a buffer that `is_output`, and all that only they need.
pub fn dead_code(block: &mut Vec<Node>, is_output: impl Fn(BufferId) -> bool) {
    let needed = needed_buffers(block, is_output);
    sweep(block, &needed);
}

/// Adds the buffers that kernels or the host read.
pub fn note_reads(steps: &[HostStep], read: &mut BTreeSet<BufferId>) {
    for step in steps {
        match step {
            HostStep::Launch(task, _) => {
                let private: BTreeSet<_> = allocations(&task.band.body).into_iter().collect();
                for_each_buffer(&task.band.body, &mut |buffer, is_written| {
                    read.extend((!is_written && !private.contains(&buffer)).then_some(buffer));
                });
            }
            HostStep::Loop(_, steps) => note_reads(steps, read),
            HostStep::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|it| note_reads(it, read)),
            HostStep::Read(define) => _ = read.insert(define.from),
            HostStep::Allocate(_) => {}
        }
    }
}

/// Drops the stores that no kernel reads, which are left where a kernel has taken the stored value directly.
pub fn dead_stores(steps: &mut Vec<HostStep>, read: &BTreeSet<BufferId>) {
    steps.retain_mut(|step| {
        match step {
            HostStep::Launch(task, _) => {
                if !outer_buffers(&task.band.body).is_subset(read) {
                    let variants = task.variant.iter_mut().map(|variant| &mut variant.task.band);
                    for band in variants.chain([&mut task.band]) {
                        dead_code(&mut band.body, |buffer| read.contains(&buffer));
                    }
                }
                return !task.band.body.is_empty();
            }
            HostStep::Allocate(buffer) => return read.contains(buffer),
            HostStep::Loop(_, steps) => dead_stores(steps, read),
            HostStep::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|it| dead_stores(it, read)),
            HostStep::Read(_) => {}
        }
        true
    });
}

fn needed_buffers(block: &[Node], is_output: impl Fn(BufferId) -> bool) -> FxHashSet<BufferId> {
    // Each store is a statement's number and a value. Each statement has a mark for every value that is needed.
    let (mut stores, mut statements) = (FxHashMap::<BufferId, Vec<(usize, Value)>>::default(), Vec::new());
    let mut waiting = allocations(block);
    waiting.extend(accesses(block).iter().map(|access| access.buffer));
    waiting.retain(|buffer| is_output(*buffer));
    walk(block, &mut |node| match node {
        Node::Statement(statement) => {
            for (position, instruction) in statement.body.iter().enumerate() {
                if let Op::Store(access, _) = instruction.op {
                    let store = (statements.len(), Value(position as u32));
                    stores.entry(statement.accesses[access].buffer).or_default().push(store);
                }
            }
            statements.push((statement, vec![false; statement.body.len()]));
        }
        Node::Define(define) => waiting.push(define.from),
        Node::Opaque(opaque) => waiting.extend(&opaque.reads),
        _ => {}
    });
    let mut needed = FxHashSet::default();
    while let Some(buffer) = waiting.pop() {
        needed.insert(buffer);
        let mut values = stores.remove(&buffer).unwrap_or_default();
        while let Some((number, value)) = values.pop() {
            let (statement, is_live) = &mut statements[number];
            if !std::mem::replace(&mut is_live[value.0 as usize], true) {
                let op = statement.op(value);
                values.extend(statement.operands(op).map(|operand| (number, operand)));
                if let Op::Load(access) = op {
                    waiting.push(statement.accesses[access].buffer);
                }
            }
        }
    }
    needed
}

fn sweep(block: &mut Vec<Node>, needed: &FxHashSet<BufferId>) {
    block.retain_mut(|node| {
        node.blocks_mut().for_each(|inner| sweep(inner, needed));
        match node {
            Node::Statement(statement) => {
                *statement = keeping(statement, |access| needed.contains(&statement.accesses[access].buffer));
                !statement.body.is_empty()
            }
            Node::Allocate(buffer) => needed.contains(buffer),
            Node::Loop(inner) => {
                if let LoopMode::Reduction(reductions) = &mut inner.mode {
                    reductions.retain(|reduction| needed.contains(&reduction.buffer));
                    if reductions.is_empty() {
                        inner.mode = LoopMode::Parallel;
                    }
                }
                !inner.body.is_empty()
            }
            Node::If(_) | Node::Call(_) => node.blocks().iter().any(|inner| !inner.is_empty()),
            Node::Define(_) | Node::Opaque(_) => true,
        }
    });
}

/// The stores whose accesses, by position, `keep` picks, and the instructions that they need.
pub fn keeping(statement: &Statement, keep: impl Fn(usize) -> bool) -> Statement {
    needed_by(statement, |value| matches!(statement.op(value), Op::Store(access, _) if keep(access)))
}

/// The instructions that compute one value, which is the last of them.
pub fn computing(statement: &Statement, value: Value) -> Statement {
    needed_by(statement, |other| other == value)
}

fn needed_by(statement: &Statement, is_root: impl Fn(Value) -> bool) -> Statement {
    let mut live = vec![false; statement.body.len()];
    for (position, instruction) in statement.body.iter().enumerate().rev() {
        live[position] |= is_root(Value(position as u32));
        if live[position] {
            statement.operands(instruction.op).for_each(|value| live[value.0 as usize] = true);
        }
    }
    let (mut body, mut accesses, mut indices) = (Vec::new(), Vec::new(), Vec::new());
    let mut values = vec![Value(0); live.len()];
    for (position, instruction) in statement.body.iter().enumerate().filter(|(position, _)| live[*position]) {
        let renamed = |value: Value| values[value.0 as usize];
        let mut op = instruction.op.map_operands(renamed);
        match &mut op {
            Op::Load(access) | Op::Store(access, _) => {
                accesses.push(statement.accesses[*access].map_operands(renamed));
                *access = accesses.len() - 1;
            }
            Op::Index(index) => {
                indices.push(statement.indices[*index].clone());
                *index = indices.len() - 1;
            }
            _ => {}
        }
        values[position] = Value(body.len() as u32);
        body.push(Instruction { op, ..*instruction });
    }
    Statement { body: body.into(), accesses, indices, instance: statement.instance.clone(), ..*statement }
}
