//! Functions, their results, and calls.

use fusescope_ir::{
    BufferId, BufferKind, Call, Id, Index, NestId, Node, Output, Parameter, ParameterKind, ScalarType, VariableKind,
    map_indices,
};
use fusescope_mlir::{Block, Container, Operation, Tree, ValueId};

use super::arith::Elementwise;
use super::build::Piece;
use super::carried::Slot;
use super::opaque::keep_alive;
use super::operands::{Item, body, overlaps_itself};
use super::{DEEPEST, Lowered, Lowering, is_terminator, malformed, require, symbols, unmodelled};

/// How many operations may be inlined into one function: every other function once, and a margin for repeated calls.
pub fn inlining_budget(tree: &Tree) -> usize {
    tree.operation_count() + 50_000
}

pub fn extent_name(value: &str, dimension: usize) -> String {
    format!("{value}.dim{dimension}")
}

impl<'a> Lowering<'a> {
    /// Builds the whole program.
    pub fn function(&mut self) {
        let function = self.callers[0];
        let arguments = super::callers::arguments(function);
        let memories = self.parameters(arguments);
        match function.regions.iter().flat_map(|region| &region.blocks).collect::<Vec<_>>()[..] {
            [block] => self.function_body(block),
            _ => self.unstructured_body(function, arguments),
        }
        self.expose_to_callers();
        if self.exposure.is_threaded {
            self.expose_to_threads(&memories);
        }
        self.complete(function);
    }

    /// Returns the buffers of the memref arguments.
    pub fn parameters(&mut self, arguments: &[ValueId]) -> Vec<BufferId> {
        let mut memories = Vec::new();
        for (position, argument) in arguments.iter().copied().enumerate() {
            let (item, kind) = self.parameter(position, argument);
            if let Some(buffer) = item.buffer().filter(|_| self.is(argument, Container::MemRef)) {
                self.ir.program.buffers[buffer].live_out = true;
                memories.push(buffer);
            }
            self.ir.program.parameters.push(Parameter { name: self.name(argument).to_owned(), kind });
            self.bind(argument, item);
            self.describe(argument);
        }
        memories
    }

    fn parameter(&mut self, position: usize, argument: ValueId) -> (Item, ParameterKind) {
        let (name, ty) = (self.name(argument), self.tree.type_of(argument));
        match self.element(argument) {
            Ok(element) if ty.container().is_none() => {
                let value = if element.is_float() || element == ScalarType::BOOL {
                    self.ir.parameter(position, element)
                } else {
                    let symbol = self.ir.symbol(name, VariableKind::Parameter(position), element);
                    self.ir.affine(symbol.into(), element)
                };
                (value.into(), ParameterKind::Scalar(element))
            }
            Ok(element) if !overlaps_itself(ty) => {
                let buffer = self.ir.buffer(name, element, Vec::new(), BufferKind::Argument(position));
                // What has no rank is taken as one row.
                for (dimension, declared) in ty.shape().unwrap_or(&[None]).iter().enumerate() {
                    let kind = VariableKind::Extent(buffer, dimension);
                    let extent = declared
                        .map_or_else(|| self.ir.extent(&extent_name(name, dimension), kind).into(), Index::from);
                    self.ir.program.buffers[buffer].shape.push(extent);
                }
                self.origins.buffers.insert(buffer, argument);
                (self.ir.view(buffer).into(), ParameterKind::Buffer(buffer))
            }
            _ => (Item::Other(self.stand_in(argument)), ParameterKind::Other),
        }
    }

    pub fn function_body(&mut self, block: &Block) {
        for (position, id) in block.operations.iter().enumerate() {
            let op = &self.tree[*id];
            self.outermost = *id;
            if is_terminator(op) && position + 1 == block.operations.len() {
                self.ir.at = op.at;
                op.operands.iter().for_each(|value| self.output(*value));
            } else if self.operation(op).is_ok() {
                op.results.iter().for_each(|result| self.describe(*result));
            }
            self.ir.credit(*id);
        }
    }

    /// A body of several blocks is one opaque node.
    fn unstructured_body(&mut self, function: &Operation, arguments: &[ValueId]) {
        let uses: Vec<(ValueId, bool)> = arguments.iter().map(|argument| (*argument, true)).collect();
        let reason = "its body has several blocks; structure it with `mlir-opt --lift-cf-to-scf`".to_owned();
        self.opaque_node(function, reason, &uses, false, &[]);
        self.ir.credit(function.id());
    }

    fn output(&mut self, value: ValueId) {
        let checkpoint = self.ir.checkpoint();
        let (buffer, shape) = self.output_buffer(value).unwrap_or_else(|_| {
            self.ir.roll_back(&checkpoint);
            let stand_in = self.share(value);
            let name = self.name(value);
            (
                stand_in.unwrap_or_else(|| self.ir.buffer(name, ScalarType::Int(8), Vec::new(), BufferKind::Foreign)),
                Vec::new(),
            )
        });
        self.ir.program.buffers[buffer].live_out = true;
        self.ir.program.results.push(Output { buffer, shape });
    }

    fn output_buffer(&mut self, value: ValueId) -> Lowered<(BufferId, Vec<Index>)> {
        if let Ok(scalar) = self.scalar(value) {
            return Ok((self.ir.register_of(scalar), Vec::new()));
        }
        let (view, is_memory) = (self.view(value)?, self.is(value, Container::MemRef));
        let may_be_result = |buffer: &BufferId| {
            let buffer = &self.ir.program.buffers[*buffer];
            buffer.is_allocated() || matches!(buffer.kind, BufferKind::Foreign) || is_memory && buffer.live_out
        };
        if let Some(buffer) = view.buffer().filter(|buffer| view.is_whole && may_be_result(buffer)) {
            return Ok((buffer, view.shape));
        }
        // The caller of a function that returns part of a memref can reach all of it.
        view.buffer().filter(|_| is_memory).into_iter().for_each(|base| keep_alive(&mut self.ir.program, base));
        let copy = self.duplicate(value, &view)?.buffer().ok_or_else(|| self.unmodelled_type(value))?;
        // The memref stays a view of its base, and is not this copy.
        if is_memory {
            self.origins.buffers.remove(&copy);
        }
        Ok((copy, view.shape))
    }

    pub fn complete(&mut self, function: &Operation) {
        self.origins.top_level = self.ir.finish();
        self.origins.instructions = std::mem::take(&mut self.ir.instructions);
        self.fill_in_summaries();
        self.origins
            .clamped
            .extend(self.ir.is_choice.iter().filter_map(|(symbol, is_choice)| is_choice.then_some(symbol)));
        for result in function.children().flat_map(|op| &self.tree[op].results) {
            if let Some(meaning) = self.scalar(*result).ok().and_then(|scalar| self.scalar_meaning(scalar)) {
                self.origins.values.insert(*result, meaning);
            }
        }
        self.settle_exposure();
        self.unify_extents();
        let program = &mut self.ir.program;
        program.number();
        for nest in (0..program.nests.len()).map(NestId::new) {
            program.nests[nest].label = self.tree[program.nests[nest].at.op].label.as_deref().map(str::to_owned);
        }
        program.name_nests(|at| (&self.tree[at.op].name, self.tree[at.op].provenance.clone()));
    }

    /// Replaces each extent that must equal an earlier one.
    fn unify_extents(&mut self) {
        if !self.ir.has_equal_extents() {
            return;
        }
        let mut program = std::mem::take(&mut self.ir.program);
        let unified = |index: &Index| self.ir.unified(index);
        let unify = |index: &mut Index| *index = unified(index);
        for buffer in (0..program.buffers.len()).map(BufferId::new) {
            program.buffers[buffer].shape.iter_mut().for_each(unify);
        }
        program.results.iter_mut().flat_map(|output| &mut output.shape).for_each(unify);
        map_indices(&mut program.body, &unified);
        self.ir.program = program;
    }

    pub fn call(&mut self, op: &'a Operation) -> Lowered {
        self.call_named(op, "callee")
    }

    /// Calls the function that the attribute of this name gives.
    pub fn call_named(&mut self, op: &'a Operation, attribute: &str) -> Lowered {
        let callee = self.symbols.find(self.tree, op, attribute).filter(|callee| symbols::has_body(callee));
        let callee = callee.ok_or_else(|| unmodelled(super::opaque::BODILESS))?;
        let block = body(callee, 0).map_err(|_| unmodelled("the callee's body has several blocks"))?;
        if self.callers.iter().any(|caller| caller.id() == callee.id()) {
            return Err(malformed("the call is recursive"));
        }
        if block.arguments.len() == op.operands.len() && self.try_abridge(op, callee).is_some() {
            return Ok(());
        }
        let left = self.inlining_left.checked_sub(self.usage.size(callee));
        let left = left.filter(|_| self.ir.level() + self.callers.len() < DEEPEST);
        self.inlining_left = left.ok_or_else(|| unmodelled("the callee is too large or too deep to summarise"))?;
        require(block.arguments.len() == op.operands.len(), "its operands do not match the callee's arguments")?;
        self.callers.push(callee);
        let outcome = match self.is_pure(block) {
            true => self.splice(op, block),
            false if self.try_inline(op, callee, block) => Ok(()),
            false if self.inlined_depth > 0 => Err(unmodelled("the callee stays a call")),
            false => self.summarise(op, callee, block),
        };
        self.callers.pop();
        outcome
    }

    /// Whether a function's body only computes scalars from scalars.
    fn is_pure(&self, block: &Block) -> bool {
        let are_scalars = |values: &[ValueId]| values.iter().all(|value| self.tree.type_of(*value).scalar().is_some());
        let is_plain =
            |op: &Operation| is_terminator(op) || &*op.name == "arith.constant" || Elementwise::of(op).is_ok();
        let mut operations = block.operations.iter().map(|op| &self.tree[*op]);
        are_scalars(&block.arguments) && operations.all(|op| is_plain(op) && are_scalars(&op.results))
    }

    pub fn pass_arguments(&mut self, op: &Operation, block: &Block) -> Lowered {
        block.arguments.iter().zip(&op.operands).try_for_each(|(argument, operand)| match self.item(*operand) {
            other @ Item::Other(_) => {
                self.bind(*argument, other);
                Ok(())
            }
            item => {
                let is_alike = self.is(*argument, Container::MemRef) == self.is(*operand, Container::MemRef);
                require(is_alike, "its operands do not match the callee's arguments")?;
                self.define(*argument, item)
            }
        })
    }

    fn splice(&mut self, op: &Operation, block: &'a Block) -> Lowered {
        self.pass_arguments(op, block)?;
        let returned = &self.inseparable_block(block)?.operands;
        self.define_all(&op.results, returned.iter().map(|value| self.item(*value)).collect::<Vec<_>>())
    }

    /// A call that stays a call, with the callee's body in the caller's terms.
    fn summarise(&mut self, op: &Operation, callee: &Operation, block: &'a Block) -> Lowered {
        for (operand, argument) in op.operands.iter().zip(&block.arguments) {
            self.share(*operand);
            match self.lend_in_place(op, *operand) {
                true => self.lent_arguments.insert(*argument),
                false => self.lent_arguments.remove(argument),
            };
        }
        self.pass_arguments(op, block)?;
        let (level, first_own) = (self.ir.level(), self.ir.program.buffers.len());
        self.ir.open();
        let terminator = self.block(block)?;
        require(terminator.operands.len() == op.results.len(), "its results do not match the callee's")?;
        let mut lifted = Vec::new();
        let results = op.results.iter().zip(&terminator.operands);
        let results = results.map(|(result, value)| self.returned(level, first_own, *result, *value, &mut lifted));
        let slots = results.collect::<Lowered<Vec<_>>>()?;
        let is_lifted = |piece: &Piece| matches!(piece, Piece::Node(node, _) if matches!(**node, Node::Allocate(own) if lifted.contains(&own)));
        let (allocations, summary): (Vec<_>, Vec<_>) = self.ir.close().into_iter().partition(is_lifted);
        self.ir.extend(allocations);
        let call = Call {
            callee: symbols::name(callee).unwrap_or_default().to_owned(),
            body: Vec::new(),
            abridged: None,
            at: op.at,
        };
        self.ir.push_around(Node::Call(call), summary, Vec::new());
        for own in (first_own..self.ir.program.buffers.len()).map(BufferId::new) {
            self.ir.program.buffers[own].fixed = true;
        }
        let results = self.contents(&slots, true);
        self.define_all(&op.results, results)?;
        op.results.iter().for_each(|result| self.describe(*result));
        Ok(())
    }

    /// Where a call's result is found in the block at `level`. Buffers from `first_own` on are the callee's; one that
    /// becomes the result is added to `lifted`, since it must outlive the call.
    fn returned(
        &mut self,
        level: usize,
        first_own: usize,
        result: ValueId,
        value: ValueId,
        lifted: &mut Vec<BufferId>,
    ) -> Lowered<Slot> {
        if let Ok(view) = self.view(value)
            && let Some(buffer) = view.buffer()
            && self.ir.view_level(&view) <= level
        {
            let is_own = buffer.position() >= first_own && self.ir.program.buffers[buffer].is_allocated();
            if is_own && view.as_buffer().is_some() && !lifted.contains(&buffer) {
                lifted.push(buffer);
                if !self.is(result, Container::Vector) {
                    self.origins.buffers.insert(buffer, result);
                }
                return Ok(Slot::Storage(view));
            }
            if self.is(value, Container::MemRef) && (!is_own || lifted.contains(&buffer)) {
                return Ok(Slot::Memory(value));
            }
        }
        if self.is(value, Container::MemRef) {
            return Err(unmodelled("the callee returns a view whose shape or buffer it computes"));
        }
        let slot = self.slot_outside(level, result, value)?;
        self.hand_over(std::slice::from_ref(&slot), &[], &[value]).map(|()| slot)
    }
}
