//! The `bufferization` dialect. A tensor and a memref share a buffer wherever no write can tell.

use fusescope_mlir::{Container, Layout, Operation, ValueId};

use super::opaque::keep_alive;
use super::operands::{leading, operands, result, segments};
use super::usage::{Position, is_tensor_view, viewed};
use super::{DEEPEST, Lowered, Lowering, malformed, opaque, require};

/// Memory that others can see, in which bufferization is bound to keep a tensor.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// That of a tensor argument. A program cannot write it, so `raise` does, last of all.
    Argument,
    /// A memref, whose buffer the tensor shares.
    MemRef,
}

impl Lowering<'_> {
    pub fn bufferization(&mut self, op: &Operation, name: &str) -> Lowered {
        match name {
            "to_tensor" => {
                let [memref] = operands(op)?;
                let view = self.memory(memref)?;
                // `restrict` promises that nothing else writes the memref while the tensor is in use.
                let is_shared = ["restrict", "writable"].iter().any(|flag| op.attribute(flag).is_some())
                    || self.is_final(op, memref);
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
        let base = viewed(self.tree, memref);
        let is_own = match self.tree.producer(base) {
            Some(producer) => producer.name.starts_with("memref.alloc") && producer.regions.is_empty(),
            None => {
                let is_shared = self.context.shared.contains_key(&base)
                    || self.context.overlaps.iter().any(|pair| pair.contains(&base));
                !is_shared && super::callers::arguments(self.callers[0]).contains(&base)
            }
        };
        is_own && self.usage.of(base).last_write < Some(Position::of(op))
    }

    /// With a `last_user`, only if nothing reads the tensor after that: bufferization would give that one a copy.
    fn home<'s>(&'s self, mut tensor: ValueId, mut last_user: Option<&'s Operation>) -> Option<Home> {
        let is_shared = self.item(tensor).buffer().and_then(|buffer| self.memref_origin(buffer)).is_some();
        for _ in 0..DEEPEST {
            if !self.is(tensor, Container::Tensor)
                || last_user.is_some_and(|user| self.usage.of(tensor).last > self.usage.end(user))
            {
                return None;
            }
            let Some(op) = self.tree.producer(tensor) else {
                let is_own = super::callers::arguments(self.callers[0]).contains(&tensor);
                let is_lent = is_shared && self.lent_arguments.contains(&tensor);
                return if is_own { Some(Home::Argument) } else { is_lent.then_some(Home::MemRef) };
            };
            tensor = match &*op.name {
                "bufferization.to_tensor" => {
                    return (is_shared && op.attribute("writable").is_some()).then_some(Home::MemRef);
                }
                "bufferization.materialize_in_destination" => *op.operands.get(1)?,
                _ => *op.operands.first().filter(|_| is_tensor_view(op))?,
            };
            last_user = last_user.and(Some(op));
        }
        None
    }

    /// Whether a call or an opaque operation is given a memref's own memory as this tensor, and so may write it.
    pub fn lend_in_place(&mut self, op: &Operation, tensor: ValueId) -> bool {
        let is_lent = self.home(tensor, Some(op)) == Some(Home::MemRef);
        if let Some(buffer) = self.item(tensor).buffer().filter(|_| is_lent) {
            self.origins.lent_in_place.insert((op.id(), buffer));
        }
        is_lent
    }

    /// Keeps a value to the end of the function, where `raise` lets the operation put it in a tensor argument.
    fn write_back(&mut self, op: &Operation, value: ValueId) {
        if let Some(buffer) = self.share(value) {
            keep_alive(&mut self.ir.program, buffer);
        }
        op.operands.iter().for_each(|operand| _ = self.share(*operand));
        self.origins.write_backs.push(op.id());
    }

    fn tensor_to_buffer(&mut self, op: &Operation) -> Lowered {
        let ([tensor], memref) = (leading(op)?.0, result(op)?);
        let shaped = self.tree.type_of(memref).as_shaped().filter(|shaped| shaped.container == Container::MemRef);
        let shaped = shaped.filter(|_| self.is(tensor, Container::Tensor));
        let shaped = shaped.ok_or_else(|| malformed("it needs a tensor and a memref"))?;
        // Without `restrict` only folding can lower the pair, and that gives the memref back.
        let is_plain =
            |source: &&Operation| &*source.name == "bufferization.to_tensor" && source.attribute("restrict").is_none();
        if let Some(&[original]) = self.tree.producer(tensor).filter(is_plain).map(|source| &source.operands[..])
            && self.tree.type_of(original) == self.tree.type_of(memref)
            && self.usage.of(memref).last_write.is_some()
        {
            return self.give(op, self.memory(original)?);
        }
        let view = self.view(tensor)?;
        let is_read_only = op.attribute("read_only").is_some() || self.usage.of(memref).last_write.is_none();
        let home = self.home(tensor, Some(op)).filter(|_| !is_read_only);
        let fits = view.buffer().is_some() && (view.is_whole || shaped.layout != Layout::Identity);
        if fits && (is_read_only && shaped.space.is_none() || home == Some(Home::MemRef)) {
            return self.give(op, view);
        }
        let is_alike = shaped.space.is_none();
        let memory = if is_alike { self.updatable(op, tensor, memref)? } else { self.duplicate(memref, &view)? };
        if let Some(buffer) = memory.buffer() {
            self.temporaries.remove(&buffer);
        }
        self.give(op, memory)?;
        if home == Some(Home::Argument) {
            self.write_back(op, memref);
        }
        Ok(())
    }

    fn materialize(&mut self, op: &Operation) -> Lowered {
        let [source, destination] = operands(op)?;
        let (from, to, home) = (self.view(source)?, self.view(destination)?, self.home(destination, None));
        if !self.is(destination, Container::MemRef) && home != Some(Home::MemRef) {
            self.common_shape(&from, &to)?;
            if home == Some(Home::Argument) {
                self.write_back(op, source);
            }
            return self.give(op, self.view(source)?);
        }
        require(to.buffer().is_some(), "its destination has no buffer")?;
        let from = if from.source == to.source { self.duplicate(source, &from)? } else { from };
        self.copy(&from, &to)?;
        self.define_all(&op.results, op.results.first().map(|_| to))
    }
}
