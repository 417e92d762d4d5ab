//! The arguments that a call in the same file makes overlap. Its callee may not take those to be disjoint.

use fusescope_ir::BufferId;
use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Operation};
use rustc_hash::FxHashMap;

use super::Lowering;

/// What a function's memref argument may share memory with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Memory {
    Argument(usize),
    Global(OpId),
}

/// A memref operand of a call.
pub struct Passed {
    position: usize,
    buffer: BufferId,
    is_written: bool,
}

impl Lowering<'_> {
    /// Notes which buffers a call passes.
    pub fn note_call(&mut self, call: &Operation) {
        let Some(callee) = self.symbols.find(self.tree, call, "callee") else { return };
        let Some(entry) = callee.regions.first().and_then(|region| region.blocks.first()) else { return };
        let pairs = call.operands.iter().zip(&entry.arguments).enumerate();
        let passed = pairs.filter_map(|(position, (operand, argument))| {
            let buffer = self.item(*operand).buffer().filter(|_| self.is(*operand, Container::MemRef))?;
            Some(Passed { position, buffer, is_written: self.usage.of(*argument).last_write.is_some() })
        });
        let passed = passed.collect();
        self.calls.push((callee.id(), passed));
    }

    /// Once buffers have their alias classes: each callee, with two memories that one of its calls lets overlap.
    pub fn overlaps_in_callees(&self) -> Vec<(OpId, [Memory; 2])> {
        let (program, mut found) = (&self.ir.program, Vec::new());
        let mut globals: FxHashMap<BufferId, Vec<OpId>> = FxHashMap::default();
        for (global, buffer) in self.globals.iter().filter(|(_, buffer)| program.buffers[**buffer].live_out) {
            globals.entry(program.storage_class(*buffer)).or_default().push(*global);
        }
        for (callee, passed) in &self.calls {
            // Overlap matters only beside an argument that is written, so one of those stands for each class.
            let written = passed.iter().filter(|it| it.is_written);
            let writers: FxHashMap<_, _> = written.map(|it| (program.storage_class(it.buffer), it.position)).collect();
            for Passed { position, buffer, .. } in passed {
                let class = program.storage_class(*buffer);
                let writer = writers.get(&class).filter(|writer| *writer != position).map(|at| Memory::Argument(*at));
                let globals = globals.get(&class).into_iter().flatten().map(|global| Memory::Global(*global));
                found.extend(globals.chain(writer).map(|other| (*callee, [Memory::Argument(*position), other])));
            }
        }
        found
    }

    /// The buffer of an argument of the function, or of a global that it has used.
    pub fn buffer_of(&self, memory: Memory) -> Option<BufferId> {
        match memory {
            Memory::Argument(position) => {
                let entry = self.callers[0].regions.first()?.blocks.first()?;
                self.item(*entry.arguments.get(position)?).buffer()
            }
            Memory::Global(global) => self.globals.get(&global).copied(),
        }
    }
}
