//! IREE's dispatches and bindings.
//!
//! A dispatch is lowered in line, as work on the tensors that it is given, so that nests meet across the places where
//! IREE split the program. What passes tensors and buffers in and out of a function keeps its place as a boundary.

use fusescope_ir::{BufferId, Opaque};
use fusescope_mlir::lexer::tokens;
use fusescope_mlir::{Attribute, Block, Container, DYNAMIC, Operation, ValueId};

use super::keep_alive;
use crate::build::{Scalar, View};
use crate::operands::{Item, body, integers, leading, result, segments};
use crate::{DEEPEST, Lowered, Lowering, malformed, require, symbols, unmodelled};

fn is_dispatch(op: &Operation) -> bool {
    matches!(&*op.name, "flow.dispatch" | "flow.dispatch.workgroups" | "flow.dispatch.region")
}

/// The name of an operation on a dispatch's own operands, which has moved from one dialect to another.
fn dispatch_operation(op: &Operation) -> Option<&str> {
    op.name.strip_prefix("iree_tensor_ext.dispatch.").or_else(|| op.name.strip_prefix("flow.dispatch."))
}

/// Whether it only passes a tensor, a size or a handle into or out of a function.
pub fn is_boundary(op: &Operation) -> bool {
    let is_transfer =
        matches!(dispatch_operation(op), Some("tensor.load" | "tensor.store" | "tie_shape" | "workload.ordinal"));
    is_transfer
        || matches!(&*op.name, "hal.tensor.import" | "hal.tensor.export" | "hal.buffer_view.dim" | "util.assume.int")
        || matches!(&*op.name, "hal.interface.constant.load" | "hal.interface.binding.subspan")
}

impl<'a> Lowering<'a> {
    pub(super) fn iree(&mut self, op: &'a Operation) -> Option<Lowered> {
        if is_dispatch(op) {
            return Some(self.dispatch(op));
        }
        // Elsewhere these keep their text, which IREE's later passes need.
        if let Some(name) = dispatch_operation(op).filter(|_| self.exposure.dispatch_block.is_some()) {
            return match name {
                "tensor.load" if op.is_understood() => Some(self.dispatch_load(op)),
                "tensor.store" if op.is_understood() => Some(self.dispatch_store(op)),
                "workload.ordinal" => Some(self.pass_on(op)),
                "tie_shape" => Some(result(op).map(|handle| self.bind(handle, Item::Other(None)))),
                _ => None,
            };
        }
        let (tree, function) = (self.tree, self.callers[0]);
        let has_dispatches = || function.children().any(|op| is_dispatch(&tree[op]));
        match op.name.strip_prefix("flow.tensor.")? {
            _ if !*self.exposure.has_dispatches.get_or_insert_with(has_dispatches) => None,
            "clone" | "tie_shape" => Some(self.pass_on(op)),
            name @ ("reshape" | "splat" | "empty") => Some(self.flow_tensor(op, name)),
            _ => None,
        }
    }

    fn pass_on(&mut self, op: &Operation) -> Lowered {
        self.give(op, self.item(leading::<1>(op)?.0[0]))
    }

    /// The last operands are the result's `?` extents.
    fn flow_tensor(&mut self, op: &Operation, name: &str) -> Lowered {
        let value = result(op)?;
        let count = self.declared_shape(value)?.iter().filter(|extent| extent.is_none()).count();
        let sizes = &op.operands[op.operands.len().saturating_sub(count)..];
        if name == "empty" {
            return self.empty(op, sizes);
        }
        let ([source], shape) = (leading(op)?.0, self.shape_from(value, sizes)?);
        let view = match name {
            "splat" => self.ir.splat(self.scalar(source)?, shape),
            _ => self.same_elements(&self.view(source)?, shape)?,
        };
        self.give(op, view)
    }

    fn dispatch(&mut self, op: &'a Operation) -> Lowered {
        require(self.exposure.dispatch_block.is_none(), "it stands in another dispatch")?;
        if &*op.name == "flow.dispatch.region" {
            let returned = self.inseparable_block(body(op, 0)?)?.operands.iter().map(|value| self.item(*value));
            self.define_all(&op.results, returned.collect::<Vec<_>>())?;
        } else {
            let block = if op.regions.is_empty() { self.entry_point(op)? } else { body(op, 0)? };
            let outputs = self.pass_to_dispatch(op, block)?;
            self.exposure.dispatch_block = Some(block.operations.clone());
            let outcome = self.inseparable_block(block);
            self.exposure.dispatch_block = None;
            outcome?;
            self.define_all(&op.results, outputs.iter().map(|handle| self.item(*handle)).collect::<Vec<_>>())?;
        }
        self.origins.wrappers.dispatches.insert(op.id());
        Ok(())
    }

    /// The body of the function that `@executable::@export` names.
    fn entry_point(&self, op: &Operation) -> Lowered<&'a Block> {
        let find = || {
            let [Attribute::Symbol(path)] = op.attribute("entry_points")?.as_array()? else { return None };
            let executable = self.symbols.named_by(self.tree, op).first()?.parent?;
            let mut found = None;
            self.tree.walk(executable, &mut |inner| {
                if inner.name.ends_with(".func") && symbols::name(inner) == path.last().map(|name| &**name) {
                    found = inner.body(0);
                }
            });
            found
        };
        find().ok_or_else(|| unmodelled("the function that it dispatches is not in the file"))
    }

    /// Gives each argument of a dispatch's block the tensor or scalar behind it. Returns those that become results.
    fn pass_to_dispatch(&mut self, op: &Operation, block: &Block) -> Lowered<Vec<ValueId>> {
        let mismatch = || malformed("its operands and results do not match the arguments of its body");
        let [_, operands, _, mut sizes] = segments(op)?;
        let (inputs, mut untied) = block.arguments.split_at_checked(operands.len()).ok_or_else(mismatch)?;
        for (argument, operand) in inputs.iter().zip(operands) {
            self.bind_handle(*argument, self.item(*operand));
        }
        let (tied, mut outputs) = (integers(op, "tied_operands").unwrap_or_default(), Vec::new());
        for (position, value) in op.results.iter().enumerate() {
            let count = self.declared_shape(*value)?.iter().filter(|extent| extent.is_none()).count();
            let own_sizes = sizes.split_off(..count).ok_or_else(mismatch)?;
            outputs.push(match tied.get(position).and_then(|operand| usize::try_from(*operand).ok()) {
                Some(operand) => *inputs.get(operand).ok_or_else(mismatch)?,
                None => {
                    let (handle, shape) =
                        (*untied.split_off_first().ok_or_else(mismatch)?, self.shape_from(*value, own_sizes)?);
                    let undefined = self.ir.undefined(self.element(*value)?);
                    self.bind_handle(handle, self.ir.splat(undefined, shape).into());
                    handle
                }
            });
        }
        Ok(outputs)
    }

    /// A handle may be loaded from at any time, so nothing may update its tensor in place.
    fn bind_handle(&mut self, handle: ValueId, item: Item) {
        item.buffer().into_iter().for_each(|buffer| _ = self.temporaries.remove(&buffer));
        self.bind(handle, item);
    }

    fn untied(&self, handle: ValueId) -> ValueId {
        let is_tie = |op: &&Operation| dispatch_operation(op) == Some("tie_shape");
        let source = |handle: &ValueId| self.tree.producer(*handle).filter(is_tie)?.operands.first().copied();
        std::iter::successors(Some(handle), source).take(DEEPEST).last().unwrap_or(handle)
    }

    /// The part of `whole` that a load or a store moves, in the shape of `value`; `None` if that is all of it.
    fn moved_part(&mut self, op: &Operation, whole: &View, value: ValueId) -> Lowered<Option<View>> {
        let lists =
            ["static_offsets", "static_sizes", "static_strides"].map(|name| integers(op, name).unwrap_or_default());
        if lists.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let given = lists.iter().flatten().filter(|entry| **entry == DYNAMIC).count();
        let slice = self.slice(op, op.operands.len().saturating_sub(given))?;
        let part = self.sliced(whole, &slice, value)?;
        let all_are = |values: &[Scalar], wanted| values.iter().all(|it| self.ir.as_integer(*it) == Some(wanted));
        let is_whole = all_are(&slice.offsets, 0) && all_are(&slice.strides, 1) && self.have_one_shape(&part, whole);
        Ok((!is_whole).then_some(part))
    }

    fn dispatch_load(&mut self, op: &Operation) -> Lowered {
        let whole = self.view(self.untied(leading::<1>(op)?.0[0]))?;
        let part = self.moved_part(op, &whole, result(op)?)?;
        self.give(op, part.unwrap_or(whole))
    }

    fn dispatch_store(&mut self, op: &Operation) -> Lowered {
        if self.exposure.dispatch_block.as_ref().is_none_or(|block| block.binary_search(&op.id()).is_err()) {
            return Err(unmodelled("it stores from inside a loop or a branch"));
        }
        let [value, handle] = leading(op)?.0;
        let (handle, mut stored) = (self.untied(handle), self.view(value)?);
        let old = self.view(handle)?;
        if self.moved_part(op, &old, value)?.is_some() {
            let new = self.duplicate(handle, &old)?;
            let place = self.moved_part(op, &new, value)?.unwrap_or_else(|| new.clone());
            self.copy(&stored, &place)?;
            stored = new;
        }
        self.bind_handle(handle, stored.into());
        Ok(())
    }

    /// An opaque node that reads its operands and makes its results, and does nothing else.
    pub(super) fn boundary(&mut self, op: &Operation) {
        let reason = "it passes a value between the function and IREE's runtime".to_owned();
        let mut node = Opaque { name: op.name.to_string(), reason, reads: Vec::new(), writes: Vec::new(), at: op.at };
        for operand in &op.operands {
            node.reads.extend(self.share(*operand));
        }
        self.define_unknown(node, &op.results);
        self.origins.wrappers.boundaries.insert(op.id());
        let memories = op.results.iter().filter(|value| self.is(**value, Container::MemRef));
        for buffer in memories.filter_map(|value| self.item(*value).buffer()).collect::<Vec<_>>() {
            self.bind_buffer(op, buffer);
        }
    }

    /// As with a function's arguments, memory of different bindings is taken not to overlap.
    fn bind_buffer(&mut self, op: &Operation, buffer: BufferId) {
        keep_alive(&mut self.ir.program, buffer);
        match self.binding_number(op).filter(|_| !self.reading.may_alias) {
            Some(number) => {
                self.exposure.escape(buffer, self.outermost);
                let first = *self.exposure.bindings.entry(number).or_insert(buffer);
                self.exposure.may_overlap(first, buffer);
                let assumption = "distinct bindings do not overlap (--may-alias withdraws this)";
                self.origins.wrappers.assumptions.insert(assumption.to_owned());
            }
            None => self.exposure.note_returned(buffer, self.outermost),
        }
    }

    /// The `N` of `binding(N)`.
    fn binding_number(&self, op: &Operation) -> Option<i64> {
        op.attribute("binding").and_then(Attribute::as_integer).or_else(|| {
            let words: Vec<&str> = tokens(self.tree.text().get(op.at.span.range())?).map(|token| token.text).collect();
            words.windows(3).find(|words| words[..2] == ["binding", "("])?[2].parse().ok()
        })
    }
}
