//! Calls whose callees' nests become the caller's own, so that they fuse with its others.

use fusescope_mlir::{Block, Container, Operation, ValueId};
use rustc_hash::FxHashMap;

use super::operands::Item;
use super::usage::{Position, viewed};
use super::{Lowered, Lowering, require};

impl<'a> Lowering<'a> {
    /// Inlines the innermost of `callers` if all of it is modelled, and says whether it did.
    pub fn try_inline(&mut self, op: &Operation, callee: &Operation, block: &'a Block) -> bool {
        let is_in_summary = self.callers.len() > self.inlined_depth + 2;
        if self.is_inseparable || is_in_summary || self.kept_apart.contains(&callee.id()) || !self.suits(op, callee) {
            return false;
        }
        let (checkpoint, first_own) = (self.ir.checkpoint(), self.ir.program.buffers.len());
        // Positions in the callee's text say nothing of the caller's, so it may overwrite only what the call is the
        // last to use.
        let is_spent = |buffer: &_| self.temporaries.get(buffer).is_some_and(|last| *last <= Position::of(op));
        let spent = op.operands.iter().filter_map(|operand| self.item(*operand).buffer()).filter(is_spent);
        let spent: FxHashMap<_, _> = spent.map(|buffer| (buffer, Position::default())).collect();
        let outer = std::mem::replace(&mut self.temporaries, spent);
        self.inlined_depth += 1;
        let results = self.inlined_results(op, block);
        self.inlined_depth -= 1;
        for buffer in std::mem::replace(&mut self.temporaries, outer).into_keys() {
            self.temporaries.entry(buffer).or_default();
        }
        // The callee's allocations are not in the caller's text, and another call makes them again.
        for own in (first_own..self.ir.program.buffers.len()).map(fusescope_ir::Id::new) {
            let is_memory = self.origins.buffers.get(&own).is_some_and(|value| self.is(*value, Container::MemRef));
            if is_memory && self.ir.program.buffers[own].is_allocated() {
                self.origins.buffers.remove(&own);
            }
        }
        let is_inlined = results.and_then(|results| self.define_all(&op.results, results)).is_ok();
        if !is_inlined {
            self.ir.roll_back(&checkpoint);
            self.kept_apart.insert(callee.id());
        }
        is_inlined
    }

    /// Whether the callee works on arrays, and has no effect that only its own text keeps.
    fn suits(&self, op: &Operation, callee: &Operation) -> bool {
        let is_array = |value: &ValueId| self.is(*value, Container::Tensor) || self.is(*value, Container::MemRef);
        let is_own_memory = |memref: &ValueId| {
            self.tree.producer(viewed(self.tree, *memref)).is_some_and(|op| op.name.starts_with("memref.alloc"))
        };
        let mut has_effects = false;
        self.tree.walk(callee.id(), &mut |inner| {
            has_effects |= match inner.name.split_once('.').unwrap_or_default() {
                ("bufferization", "to_buffer") => inner.attribute("read_only").is_none(),
                ("bufferization", "to_tensor") | ("memref", "dealloc") => !inner.operands.iter().all(is_own_memory),
                ("bufferization" | "cf" | "flow" | "krnl", _) | ("memref", "alloca_scope") => true,
                _ => super::is_named(inner, &self.reading.assume_pure),
            };
        });
        op.operands.iter().chain(&op.results).any(is_array)
            && self.context.may_inline
            && !self.reading.is_first_release
            && !op.results.iter().any(|result| self.is(*result, Container::MemRef))
            && [op, callee].iter().all(|op| op.attribute("no_inline").is_none())
            && callee.parent == self.callers[0].parent
            && !super::is_named(op, &self.reading.assume_pure)
            && !has_effects
    }

    /// Each has a meaning of its own, so that printing it never needs the call again.
    fn inlined_results(&mut self, op: &Operation, block: &'a Block) -> Lowered<Vec<Item>> {
        self.pass_arguments(op, block)?;
        let returned = &self.block(block)?.operands;
        require(returned.len() == op.results.len(), "its results do not match the callee's")?;
        let result = |(value, result): (&ValueId, &ValueId)| match self.item(*value) {
            Item::Scalar(scalar) if self.ir.as_affine(scalar).is_none() => {
                self.ir.register_of(scalar);
                Ok(scalar.into())
            }
            Item::Shaped(view) if self.view_meaning(&view).is_none() => self.duplicate(*result, &view).map(Item::from),
            item => Ok(item),
        };
        returned.iter().zip(&op.results).map(result).collect()
    }
}
