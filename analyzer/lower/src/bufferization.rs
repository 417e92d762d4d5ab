//! The `bufferization` dialect. A tensor and a memref share a buffer wherever no write can tell.

use fusescope_mlir::{Container, Layout, Operation, ValueId};

use super::operands::{leading, operands, result, segments};
use super::usage::{Position, is_view};
use super::{Lowered, Lowering, opaque, require};

impl Lowering<'_> {
    pub fn bufferization(&mut self, op: &Operation, name: &str) -> Lowered {
        match name {
            "to_tensor" => {
                let [memref] = operands(op)?;
                let view = self.memory(memref)?;
                // `restrict` promises that nothing else writes the memref while the tensor is in use.
                let is_shared = op.attribute("restrict").is_some() || self.is_final(op, memref);
                let tensor = if is_shared { view } else { self.duplicate(result(op)?, &view)? };
                self.give(op, tensor)
            }
            "to_buffer" => self.tensor_to_buffer(op),
            "clone" => {
                let copy = self.duplicate(result(op)?, &self.memory(operands::<1>(op)?[0])?)?;
                self.give(op, copy)
            }
            "alloc_tensor" => match segments(op)? {
                [_, [copied], _] => self.give(op, self.view(*copied)?),
                [sizes, ..] => self.empty(op, sizes),
            },
            "dealloc_tensor" => Ok(()),
            "materialize_in_destination" => self.materialize(op),
            _ => Err(opaque::unknown(op)),
        }
    }

    /// Whether the memref is an allocation or an argument, or a view of one, that nothing writes from here on.
    fn is_final(&self, op: &Operation, memref: ValueId) -> bool {
        let viewed = |view: &ValueId| self.tree.producer(*view).filter(|op| is_view(op))?.operands.first().copied();
        let base = std::iter::successors(Some(memref), viewed).take(super::DEEPEST).last().unwrap_or(memref);
        let is_own = match self.tree.producer(base) {
            Some(producer) => producer.name.starts_with("memref.alloc") && producer.regions.is_empty(),
            None => self.callers[0].body(0).is_some_and(|block| block.arguments.contains(&base)),
        };
        is_own && self.usage.of(base).last_write < Some(Position::of(op))
    }

    fn tensor_to_buffer(&mut self, op: &Operation) -> Lowered {
        let ([tensor], memref) = (leading(op)?.0, result(op)?);
        require(
            self.is(tensor, Container::Tensor) && self.is(memref, Container::MemRef),
            "it needs a tensor and a memref",
        )?;
        let view = self.view(tensor)?;
        let is_read_only = op.attribute("read_only").is_some() || self.usage.of(memref).last_write.is_none();
        let is_strided = self.tree.type_of(memref).as_shaped().is_some_and(|shaped| shaped.layout != Layout::Identity);
        let is_shared = is_read_only && view.buffer().is_some() && (view.is_whole || is_strided);
        let memory = if is_shared { view } else { self.updatable(op, tensor, memref)? };
        if let Some(buffer) = memory.buffer().filter(|_| !is_shared) {
            self.temporaries.remove(&buffer);
        }
        self.give(op, memory)
    }

    fn materialize(&mut self, op: &Operation) -> Lowered {
        let [source, destination] = operands(op)?;
        let (from, to) = (self.view(source)?, self.view(destination)?);
        let owner = to.buffer().and_then(|buffer| self.origins.buffers.get(&buffer));
        if !self.is(destination, Container::MemRef) && !owner.is_some_and(|owner| self.is(*owner, Container::MemRef)) {
            self.common_shape(&from, &to)?;
            return self.give(op, from);
        }
        require(to.buffer().is_some(), "its destination has no buffer")?;
        let from = if from.source == to.source { self.duplicate(source, &from)? } else { from };
        self.copy(&from, &to)?;
        self.define_all(&op.results, op.results.first().map(|_| to))
    }
}
