//! Runs compiled code.

use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::source::Location;
use fusescope_ir::{Access, Branch, Define, Id, Index, Loop, Node, Program, Subscript, VarId};

use super::compile::{Address, Code, Routine, Step, compile};
use super::lanes::LANES;
use super::memory::Memory;
use super::number::signed;
use super::progress::{Progress, Watcher};
use super::{Inputs, RunError, RunErrorKind};

pub struct Machine<'a> {
    program: &'a Program,
    inputs: &'a Inputs,
    pub memory: Memory<'a>,
    /// Of each variable. That of a batched loop has its value in the first active lane.
    pub values: Vec<i64>,
    pub progress: Progress<'a>,
    intervals: Intervals,
    registers: Vec<u64>,
}

/// The active lanes: consecutive iterations of the batched loop, or a single lane outside one.
#[derive(Clone, Copy)]
struct Batch {
    var: Option<VarId>,
    step: i64,
    /// Which copy of a private buffer the first active lane owns.
    first: usize,
    count: usize,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, inputs: &'a Inputs, watcher: Watcher<'a>) -> Self {
        let mut values = vec![0; program.variables.len()];
        let mut intervals = Intervals::default();
        for (symbol, value) in inputs.symbols(program) {
            values[symbol.position()] = value;
            intervals.set(symbol, Interval::point(value));
        }
        let progress = Progress::new(program, intervals.clone(), watcher);
        Self {
            program,
            inputs,
            memory: Memory::new(program, inputs),
            values,
            progress,
            intervals,
            registers: Vec::new(),
        }
    }

    pub fn run_outermost(&mut self, node: &'a Node) -> Result<(), RunError> {
        let code = compile(self.program, self.inputs, node, &mut self.intervals, &mut self.registers);
        self.block(&code, Batch { var: None, step: 0, first: 0, count: 1 })?;
        if let Node::Define(define) = node {
            self.intervals.set(define.symbol, Interval::point(self.values[define.symbol.position()]));
        }
        Ok(())
    }

    fn block(&mut self, block: &[Code], batch: Batch) -> Result<(), RunError> {
        for code in block {
            match code {
                Code::Routine(routine) => self.routine(routine, batch)?,
                Code::Loop { source, is_batched, body } => self.looped(source, *is_batched, body, batch)?,
                Code::If { source, varies_by_lane: true, then, otherwise } => {
                    self.split(source, then, otherwise, batch)?;
                }
                Code::If { source, then, otherwise, .. } => {
                    self.block(if self.holds(source, batch, 0)? { then } else { otherwise }, batch)?;
                }
                Code::Allocate { buffer, copies } => self.memory.allocate(*buffer, *copies, &self.values)?,
                Code::Define(define) => self.define(define),
                Code::Opaque(opaque) => {
                    let message = format!("cannot run '{}': {}", opaque.name, opaque.reason);
                    return Err(RunError::new(RunErrorKind::Opaque, opaque.at, message));
                }
            }
        }
        Ok(())
    }

    fn looped(&mut self, source: &Loop, is_batched: bool, body: &[Code], mut batch: Batch) -> Result<(), RunError> {
        let mut value = self.evaluate(&source.lower, batch, 0, source.at)?;
        let upper = self.evaluate(&source.upper, batch, 0, source.at)?;
        let mut advance = source.step;
        while value < upper {
            self.values[source.var.position()] = value;
            if is_batched {
                let count = upper.abs_diff(value).div_ceil(source.step as u64).min(LANES as u64) as usize;
                batch = Batch { var: Some(source.var), step: source.step, first: 0, count };
                advance = source.step.saturating_mul(count as i64);
            }
            self.block(body, batch)?;
            value = value.saturating_add(advance);
        }
        Ok(())
    }

    /// Runs each stretch of lanes that agree on the condition as a batch of its own.
    fn split(&mut self, source: &Branch, then: &[Code], otherwise: &[Code], batch: Batch) -> Result<(), RunError> {
        let var = batch.var.expect("only a batch has lanes that differ").position();
        let origin = self.values[var];
        let mut start = 0;
        while start < batch.count {
            let holds = self.holds(source, batch, start)?;
            let mut end = start + 1;
            while end < batch.count && self.holds(source, batch, end)? == holds {
                end += 1;
            }
            self.values[var] = origin + start as i64 * batch.step;
            let stretch = Batch { first: batch.first + start, count: end - start, ..batch };
            self.block(if holds { then } else { otherwise }, stretch)?;
            self.values[var] = origin;
            start = end;
        }
        Ok(())
    }

    fn define(&mut self, define: &Define) {
        let mut bits = [0];
        self.memory.store(define.from).read(0, 0, &mut bits);
        self.values[define.symbol.position()] = signed(bits[0], self.program.buffers[define.from].element.bits());
    }

    fn value(&self, var: VarId, batch: Batch, lane: usize) -> i64 {
        self.values[var.position()] + if batch.var == Some(var) { lane as i64 * batch.step } else { 0 }
    }

    fn evaluate(&self, index: &Index, batch: Batch, lane: usize, at: Location) -> Result<i64, RunError> {
        index.evaluate(&|var| Some(self.value(var, batch, lane))).ok_or_else(|| overflow(at))
    }

    fn holds(&self, branch: &Branch, batch: Batch, lane: usize) -> Result<bool, RunError> {
        branch.condition.evaluate(&|var| Some(self.value(var, batch, lane))).ok_or_else(|| overflow(branch.at))
    }

    fn routine(&mut self, routine: &Routine, batch: Batch) -> Result<(), RunError> {
        let count = batch.count;
        self.progress.advance(count)?;
        for &(register, ref step) in &routine.steps {
            match step {
                Step::Compute(operation, [a, b, c]) => {
                    let (earlier, results) = self.registers.split_at_mut(register);
                    let operands = [&earlier[*a..][..count], &earlier[*b..][..count], &earlier[*c..][..count]];
                    if let Err(lane) = operation(&mut results[..count], operands) {
                        return Err(self.undefined("division by zero".into(), routine.source.at, routine, batch, lane));
                    }
                }
                Step::Access(access, Address::Flat { constant, terms, stride }) => {
                    let add = |sum: i64, &(var, factor): &(usize, i64)| {
                        sum.wrapping_add(self.values[var].wrapping_mul(factor))
                    };
                    let cell = terms.iter().fold(*constant, add) as usize;
                    let copy = if self.memory.store(access.buffer).copies > 1 { batch.first } else { 0 };
                    self.transfer(access, cell + copy, *stride, register, count);
                }
                Step::Access(access, Address::Even) => self.even_access(routine, access, register, batch)?,
                Step::Access(access, Address::Irregular) => self.irregular_access(routine, access, register, batch)?,
                Step::Index(index) => {
                    for lane in 0..count {
                        self.registers[register + lane] = self.evaluate(index, batch, lane, routine.source.at)? as u64;
                    }
                }
            }
        }
        Ok(())
    }

    fn transfer(&mut self, access: &Access, cell: usize, stride: isize, register: usize, count: usize) {
        let (store, values) = (self.memory.store(access.buffer), &mut self.registers[register..][..count]);
        if access.is_write() { store.write(cell, stride, values) } else { store.read(cell, stride, values) }
    }

    fn even_access(
        &mut self,
        routine: &Routine,
        access: &Access,
        register: usize,
        batch: Batch,
    ) -> Result<(), RunError> {
        let first = self.cell(routine, access, batch, 0)?;
        let stride = match batch.count - 1 {
            0 => 0,
            last => match self.cell(routine, access, batch, last) {
                Ok(cell) => (cell as isize - first as isize) / last as isize,
                // Lane by lane, so that the error names the first iteration to leave the buffer.
                Err(_) => return self.irregular_access(routine, access, register, batch),
            },
        };
        self.transfer(access, first, stride, register, batch.count);
        Ok(())
    }

    fn irregular_access(
        &mut self,
        routine: &Routine,
        access: &Access,
        register: usize,
        batch: Batch,
    ) -> Result<(), RunError> {
        for lane in 0..batch.count {
            if access.when.is_none_or(|when| self.registers[routine.register(when) + lane] != 0) {
                let cell = self.cell(routine, access, batch, lane)?;
                self.transfer(access, cell, 0, register + lane, 1);
            } else if !access.is_write() {
                self.registers[register + lane] = 0;
            }
        }
        Ok(())
    }

    fn subscript(&self, routine: &Routine, subscript: &Subscript, batch: Batch, lane: usize) -> Result<i64, RunError> {
        match subscript {
            Subscript::Affine(index) => self.evaluate(index, batch, lane, routine.source.at),
            Subscript::Computed(value) => Ok(self.registers[routine.register(*value) + lane] as i64),
        }
    }

    /// The cell that one lane accesses, checked in every dimension.
    fn cell(&mut self, routine: &Routine, access: &Access, batch: Batch, lane: usize) -> Result<usize, RunError> {
        let mut element = 0;
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let subscript = self.subscript(routine, subscript, batch, lane)? as usize;
            let extent = self.memory.store(access.buffer).shape[dimension];
            if subscript >= extent {
                return Err(self.out_of_bounds(routine, access, batch, lane));
            }
            element = usize::wrapping_add(extent.wrapping_mul(element), subscript);
        }
        let copies = self.memory.store(access.buffer).copies;
        Ok(if copies > 1 { element * copies + batch.first + lane } else { element })
    }

    #[cold]
    fn out_of_bounds(&mut self, routine: &Routine, access: &Access, batch: Batch, lane: usize) -> RunError {
        let subscripts = access.subscripts.iter().map(|subscript| self.subscript(routine, subscript, batch, lane));
        let element: Vec<i64> = match subscripts.collect() {
            Ok(element) => element,
            Err(overflow) => return overflow,
        };
        let verb = if access.is_write() { "write to" } else { "read of" };
        let (name, shape) = (&self.program.buffers[access.buffer].name, &self.memory.store(access.buffer).shape);
        let what = format!("{verb} {name}{element:?} is outside its shape {shape:?}");
        self.undefined(what, access.at, routine, batch, lane)
    }

    #[cold]
    fn undefined(&self, what: String, at: Location, routine: &Routine, batch: Batch, lane: usize) -> RunError {
        let name = |var: &VarId| format!("{} = {}", self.program.variables[*var].name, self.value(*var, batch, lane));
        let iteration: Vec<_> = routine.around.iter().map(name).collect();
        let message = if iteration.is_empty() { what } else { format!("{what}, when {}", iteration.join(", ")) };
        RunError::new(RunErrorKind::Undefined, at, message)
    }
}

#[cold]
fn overflow(at: Location) -> RunError {
    RunError::new(RunErrorKind::Undefined, at, "an index does not fit 64 bits")
}
