//! Where each buffer's contents are: in a memref, or in a tensor or vector that the source's own text made.

use std::collections::BTreeMap;

use fusescope_ir::{Buffer, BufferId, BufferKind, Index, VariableKind};
use fusescope_mlir::printer::list;
use fusescope_mlir::{Container, Layout, Operation, Shaped, Type, ValueId};
use rustc_hash::FxHashMap;

use super::lineage::{annotations, dictionary};
use super::values::{coordinates, is_memref, is_tensor};
use super::writer::{Key, PROLOGUE, TOP, Typed};
use super::{Form, Raised, Raiser};

/// The most bytes of stack for one buffer, and for a function.
const STACK_BUFFER: i64 = 32 << 10;
const STACK_TOTAL: i64 = 256 << 10;

/// More elements than any address space holds.
pub const ENDLESS: i64 = 1 << 48;

/// Lets MLIR's deallocation passes, which refuse any other `dealloc`, run on the output.
const MANUAL: &str = "bufferization.manual_deallocation";

#[derive(Default)]
pub struct Storage {
    states: FxHashMap<BufferId, State>,
    /// The `dealloc`s that are due in each scope after each step.
    releases: BTreeMap<(usize, usize), Vec<(BufferId, String)>>,
    stack_bytes: i64,
    /// How many operations on tensors have been quoted. Each may have been bufferized in place.
    pub epoch: u32,
}

#[derive(Default)]
struct State {
    /// The scope of its allocation or its value; 0 if it exists before the function starts.
    level: usize,
    /// The tensor or vector that holds its contents, until something stores to it.
    held: Option<Typed>,
    /// Grows with each change of its contents.
    version: u32,
    /// Grows each time that a tensor takes over from its memory.
    generation: u32,
    /// A tensor may share its memory.
    is_lent: bool,
}

impl<'a> Raiser<'a> {
    fn state(&mut self, buffer: BufferId) -> &mut State {
        self.storage.states.entry(buffer).or_default()
    }

    pub(super) fn version(&mut self, buffer: BufferId) -> u32 {
        self.state(buffer).version
    }

    fn home(&mut self, buffer: BufferId) -> usize {
        self.state(buffer).level.max(TOP)
    }

    /// Memory is made only when it is first used.
    pub(super) fn allocate(&mut self, buffer: BufferId) {
        if self.survey.is_scalar(buffer) {
            self.scalars.insert(buffer, None);
        } else {
            self.state(buffer).level = self.out.level();
        }
    }

    /// From here on, a buffer's contents are this tensor or vector.
    pub(super) fn hold(&mut self, buffer: BufferId, value: Typed) {
        let level = self.out.level();
        let state = self.state(buffer);
        (state.level, state.held) = (level, Some(value));
        (state.version, state.generation) = (state.version + 1, state.generation + 1);
    }

    fn held(&mut self, buffer: BufferId) -> Raised<Option<Typed>> {
        match (&self.program.buffers[buffer].kind, self.origins.buffers.get(&buffer)) {
            (BufferKind::Initialized(_), Some(constant)) if !is_memref(self.tree.type_of(*constant)) => {
                self.value(*constant).map(Some)
            }
            _ => Ok(self.state(buffer).held.clone()),
        }
    }

    /// Moves a buffer's contents into memory if they are in a value.
    pub(super) fn will_write(&mut self, buffer: BufferId) -> Raised {
        if self.state(buffer).held.is_some() && self.survey.facts(buffer).is_rewritten {
            self.memory(buffer)?;
            self.state(buffer).held = None;
        }
        self.state(buffer).version += 1;
        Ok(())
    }

    /// The source's value that is all of the buffer, unless fusion has given it another shape.
    fn origin(&self, buffer: BufferId) -> Option<ValueId> {
        let is_intact = |old: &Buffer| old.shape == self.program.buffers[buffer].shape;
        self.origins
            .buffers
            .get(&buffer)
            .copied()
            .filter(|_| self.source.original.buffers.get(buffer).is_some_and(is_intact))
    }

    fn is_source_memref(&self, buffer: BufferId) -> bool {
        let original = self.program.buffers[buffer].replaces.unwrap_or(buffer);
        self.origins.buffers.get(&original).is_some_and(|value| is_memref(self.tree.type_of(*value)))
    }

    /// Whether a buffer that is no scalar value must stay a tensor.
    pub(super) fn is_tensor(&self, buffer: BufferId) -> bool {
        self.style.form == Form::Linalg && !self.is_source_memref(buffer)
    }

    /// The buffer as a memref of its own shape.
    pub(super) fn memory(&mut self, buffer: BufferId) -> Raised<Typed> {
        let key = Key::Memory(buffer, self.state(buffer).generation);
        if let Some(known) = self.out.recall(&key) {
            return Ok(known);
        }
        if let Some(memref) = self.origin(buffer).filter(|value| is_memref(self.tree.type_of(*value))) {
            if self.tree.type_of(memref).shape().is_none() {
                let row = self.as_row(memref)?;
                return Ok(self.out.remember(PROLOGUE, key, row));
            }
            if self.out.recall(&Key::Value(memref, 0)).is_some() || !self.program.buffers[buffer].is_allocated() {
                return self.value(memref);
            }
            if let Some(op) = self.allocation_to_keep(buffer, memref) {
                return self.allocate_as_written(buffer, memref, op);
            }
        }
        if self.is_tensor(buffer) {
            return Err(format!("{} would need a buffer", self.program.buffers[buffer].name));
        }
        let held = self.held(buffer)?;
        if let Some(tensor) =
            held.as_ref().filter(|held| is_tensor(&held.ty) && !self.survey.facts(buffer).is_rewritten)
        {
            return self.read_only(buffer, tensor);
        }
        let (memory, level) = self.allocate_anew(buffer, held.is_some())?;
        if let Some(held) = held {
            self.fill(buffer, &memory, &held)?;
        }
        Ok(self.out.remember(level, key, memory))
    }

    /// An argument without a rank is a pointer to one row, whose end nothing needs.
    fn as_row(&mut self, argument: ValueId) -> Raised<Typed> {
        let Typed { name, ty } = self.value(argument)?;
        let unranked = ty.as_shaped().filter(|_| !self.source.has_strided_cast);
        let unranked = unranked.ok_or_else(|| format!("{name} has no rank, and may have a layout"))?;
        let row = Type::from(Shaped { shape: Some(vec![None]), ..unranked.clone() });
        let size = self.index(&ENDLESS.into())?;
        let cast =
            format!("memref.reinterpret_cast {name} to offset: [0], sizes: [{size}], strides: [1] : {ty} to {row}");
        Ok(Typed { name: self.out.define_at(PROLOGUE, &format!("{name}_row"), &cast), ty: row })
    }

    fn read_only(&mut self, buffer: BufferId, tensor: &Typed) -> Raised<Typed> {
        // Bufferization takes `to_buffer` as the read, so it must come after whatever may reuse the tensor's memory.
        let is_constant = matches!(self.program.buffers[buffer].kind, BufferKind::Initialized(_));
        let (level, epoch) =
            if is_constant { (TOP, 0) } else { (self.home(buffer).max(self.anchored), self.storage.epoch) };
        let key = Key::ReadOnly(buffer, epoch);
        if let Some(known) = self.out.recall(&key) {
            return Ok(known);
        }
        let shape = tensor.ty.shape().ok_or_else(|| format!("{} has no rank", tensor.name))?;
        let ty = Type::from(Shaped::new(Container::MemRef, shape.to_vec(), tensor.ty.element().clone()));
        let operation = format!("bufferization.to_buffer {} read_only : {} to {ty}", tensor.name, tensor.ty);
        let name = self.out.define_at(level, &format!("{}_buffer", tensor.name), &operation);
        Ok(self.out.remember(level, key, Typed { name, ty }))
    }

    fn fill(&mut self, buffer: BufferId, memory: &Typed, Typed { name, ty }: &Typed) -> Raised {
        let (level, Typed { name: target, ty: target_type }) = (self.home(buffer), memory);
        if is_tensor(ty) {
            let operands = format!("{name} in writable {target} : ({ty}, {target_type}) -> ()");
            self.out.line_at(level, &format!("bufferization.materialize_in_destination {operands}"));
            return Ok(());
        }
        for at in coordinates(ty)? {
            let extract = format!("vector.extract {name}[{}] : {} from {ty}", list(&at), ty.element());
            let lane = self.out.define_at(level, "%v", &extract);
            self.out.line_at(level, &format!("affine.store {lane}, {target}[{}] : {target_type}", list(&at)));
        }
        Ok(())
    }

    /// The source's `alloc` or `alloca`, unless it stands in a loop and may leave it.
    fn allocation_to_keep(&mut self, buffer: BufferId, memref: ValueId) -> Option<&'a Operation> {
        let op = self.tree.producer(memref).filter(|op| matches!(&*op.name, "memref.alloc" | "memref.alloca"))?;
        let is_outermost = self.home(buffer) == TOP && op.parent == Some(self.source.owner);
        (is_outermost || !self.program.buffers[buffer].is_temporary() && !self.is_scoped(buffer)).then_some(op)
    }

    /// Whether a `memref.alloca_scope` ends the buffer's life. New text has no such scopes, so the `alloca` cannot stay.
    fn is_scoped(&self, buffer: BufferId) -> bool {
        let op = self.origins.buffers.get(&buffer).and_then(|memref| self.tree.producer(*memref));
        let parent = op.filter(|op| &*op.name == "memref.alloca").and_then(|op| op.parent);
        std::iter::successors(parent, |op| self.tree[*op].parent)
            .any(|op| &*self.tree[op].name == "memref.alloca_scope")
    }

    fn allocate_as_written(&mut self, buffer: BufferId, memref: ValueId, op: &Operation) -> Raised<Typed> {
        let (level, entry) = (self.home(buffer), &self.program.buffers[buffer]);
        let declared = self.tree.type_of(memref).shape().unwrap_or_default();
        let dynamic = entry.shape.iter().zip(declared).filter(|(_, declared)| declared.is_none());
        let sizes = op.operands.iter().zip(dynamic).map(|(size, (extent, _))| Ok((*size, self.index(extent)?)));
        let sizes = sizes.collect::<Raised<Vec<_>>>()?;
        self.quote(op, level, &sizes)?;
        let memory = self.value(memref)?;
        if self.source.freed.get(&memref).is_some_and(|is_always| *is_always || entry.is_temporary()) {
            self.schedule_release(buffer, level, format!("memref.dealloc {} : {}", memory.name, memory.ty));
        }
        Ok(memory)
    }

    /// New memory, and the scope that has it. One buffer serves every iteration of the loops that it can leave.
    fn allocate_anew(&mut self, buffer: BufferId, has_contents: bool) -> Raised<(Typed, usize)> {
        let (entry, home) = (&self.program.buffers[buffer], self.home(buffer));
        let is_shared = self.survey.facts(buffer).is_exposed && self.origins.buffers.contains_key(&buffer);
        // Operations that keep their text may hand these on, so nothing here knows when they end.
        let outlives = entry.live_out || is_shared && (home == TOP || self.is_source_memref(buffer));
        // A view of a pool is never freed under its own name, so only its buffer's facts tell whether it lives on.
        let is_pooled =
            self.origin(buffer).and_then(|it| self.tree.producer(it)).is_some_and(|op| &*op.name == "memref.view");
        let ends_here = is_pooled && !entry.live_out && entry.alias_class.is_none();
        let outlives = outlives && !self.is_scoped(buffer) && !ends_here;
        let shape: Vec<Index> =
            entry.shape.iter().map(|extent| if is_shared { extent.clone() } else { self.widened(extent) }).collect();
        let declared = self.origin(buffer).and_then(|value| self.tree.type_of(value).as_shaped());
        let element = declared.map_or(entry.element.into(), |declared| declared.element.clone());
        let mut ty = Shaped::new(Container::MemRef, shape.iter().map(Index::as_constant).collect(), element);
        let original =
            self.origins.buffers.get(&entry.replaces.unwrap_or(buffer)).filter(|_| self.is_source_memref(buffer));
        ty.space = original.and_then(|memref| self.tree.type_of(*memref).as_shaped()?.space.clone());
        if let Some(old) = declared.filter(|_| (outlives || is_shared) && self.is_source_memref(buffer)) {
            // No cast gives a row-major buffer other constant strides.
            if !ty.can_be_cast_to(old)
                && matches!(&old.layout, Layout::Strided { strides, offset: Some(_) } if !strides.contains(&None))
            {
                ty.layout.clone_from(&old.layout);
            }
        }
        let allocation =
            original.and_then(|memref| self.tree.producer(*memref)).filter(|op| op.name.starts_with("memref.alloc"));
        let mut said: BTreeMap<String, String> = allocation.into_iter().flat_map(annotations).collect();
        // No spelling of an alignment suits every version.
        said.extend(self.style.llvm.map(|_| ("alignment".to_owned(), "alignment = 64 : i64".to_owned())));
        // Each iteration of a parallel loop needs scratch of its own, and a memory space may have no stack.
        let private = self.parallel_scopes.iter().copied().rfind(|scope| *scope <= home);
        let has_stack =
            private.is_none() && (ty.space.is_none() || allocation.is_some_and(|op| &*op.name == "memref.alloca"));
        let ty = Type::from(ty);

        let bytes =
            shape.iter().try_fold(entry.element.bytes() as i64, |all, next| all.checked_mul(next.as_constant()?));
        let room = STACK_BUFFER.min(STACK_TOTAL - self.storage.stack_bytes);
        if let Some(bytes) = bytes.filter(|bytes| has_stack && !outlives && (0..=room).contains(bytes)) {
            self.storage.stack_bytes += bytes;
            let name = self.out.claim(PROLOGUE, &entry.name);
            said.remove(MANUAL);
            self.out.line_at(PROLOGUE, &format!("{name} = memref.alloca(){} : {ty}", dictionary(said.into_values())));
            return Ok((Typed { name, ty }, if has_contents { home } else { PROLOGUE }));
        }

        let level = if outlives || has_contents { home } else { self.level_of(&shape)?.max(private.unwrap_or(TOP)) };
        let sizes: Vec<Index> =
            shape.iter().filter(|extent| extent.as_constant().is_none()).map(|x| self.natural(x)).collect();
        let (sizes, name) = (self.indices(&sizes)?, self.out.claim(level, &entry.name));
        if !outlives && !original.is_some_and(|memref| self.source.freed.contains_key(memref)) {
            said.insert(MANUAL.to_owned(), MANUAL.to_owned());
        }
        let attribute = dictionary(said.get(MANUAL).cloned());
        self.out.line_at(level, &format!("{name} = memref.alloc({sizes}){} : {ty}", dictionary(said.into_values())));
        if !outlives {
            self.schedule_release(buffer, level, format!("memref.dealloc {name}{attribute} : {ty}"));
        }
        Ok((Typed { name, ty }, level))
    }

    /// At least the extent, and the same in every iteration if a minimum allows that.
    fn widened(&self, extent: &Index) -> Index {
        let is_inner = |var| self.variables.get(&var).is_some_and(|operand| operand.level > TOP);
        let mut choices = extent.min_choices();
        choices.retain(|choice| !choice.any_var(&mut |var| is_inner(var)));
        if choices.is_empty() { extent.clone() } else { Index::min_of(choices) }
    }

    /// Outside the loops and guards that it has left, a size may be negative.
    fn natural(&self, extent: &Index) -> Index {
        match extent.as_var().map(|var| self.program.variables[var].kind) {
            Some(VariableKind::Extent(..)) => extent.clone(),
            _ => Index::max_of([extent.clone(), 0.into()]),
        }
    }

    fn schedule_release(&mut self, buffer: BufferId, level: usize, line: String) {
        let is_early = level == TOP && self.program.buffers[buffer].is_temporary();
        let step = if is_early { self.survey.facts(buffer).last_touch } else { usize::MAX };
        self.storage.releases.entry((level, step)).or_default().push((buffer, line));
    }

    /// Frees what a scope no longer needs after a step; `usize::MAX` is the scope's end.
    pub(super) fn release(&mut self, level: usize, step: usize) {
        let due: Vec<_> = self.storage.releases.range((level, 0)..=(level, step)).map(|(key, _)| *key).collect();
        for key in due {
            for (buffer, line) in self.storage.releases.remove(&key).unwrap_or_default() {
                if self.state(buffer).is_lent && step != usize::MAX {
                    self.storage.releases.entry((level, usize::MAX)).or_default().push((buffer, line));
                } else {
                    self.out.line_at(level, &line);
                }
            }
        }
    }

    /// Hands a buffer's memory, if it has any, to the operation that is about to update it as a tensor.
    pub(super) fn donate(&mut self, buffer: BufferId) {
        let key = Key::Memory(buffer, self.state(buffer).generation);
        if let Some(memory) = self.out.recall(&key).filter(|_| self.state(buffer).held.is_none()) {
            let tensor = self.lend(buffer, &memory, "restrict writable");
            self.state(buffer).held = Some(tensor);
        }
    }

    /// Lets the operation that is about to run write a memref through the tensor that shares it.
    pub(super) fn lend_in_place(&mut self, buffer: BufferId) -> Raised {
        let memory = self.memory(buffer)?;
        let tensor = self.lend(buffer, &memory, "restrict writable");
        let state = self.state(buffer);
        (state.held, state.version) = (Some(tensor), state.version + 1);
        Ok(())
    }

    fn lend(&mut self, buffer: BufferId, memory: &Typed, promises: &str) -> Typed {
        let shape = memory.ty.shape().unwrap_or_default().to_vec();
        let ty = Type::from(Shaped::new(Container::Tensor, shape, memory.ty.element().clone()));
        let operation = format!("bufferization.to_tensor {} {promises} : {} to {ty}", memory.name, memory.ty);
        self.state(buffer).is_lent = true;
        let level = self.home(buffer);
        Typed { name: self.out.define_at(level, &format!("{}_tensor", memory.name), &operation), ty }
    }

    /// The buffer as a tensor of its own shape, if that needs no copy.
    pub(super) fn tensor(&mut self, buffer: BufferId) -> Raised<Option<Typed>> {
        let key = Key::Tensor(buffer, self.version(buffer));
        if let Some(known) = self.held(buffer)?.filter(|held| is_tensor(&held.ty)).or_else(|| self.out.recall(&key)) {
            return Ok(Some(known));
        }
        if self.survey.facts(buffer).last_write.is_some_and(|last| last >= self.step) {
            return Ok(None);
        }
        let memory = self.memory(buffer)?;
        let (tensor, level) = (self.lend(buffer, &memory, "restrict"), self.home(buffer));
        Ok(Some(self.out.remember(level, key, tensor)))
    }

    /// Whether nothing has given the buffer memory or contents.
    pub(super) fn is_blank(&mut self, buffer: BufferId) -> bool {
        self.program.buffers[buffer].is_allocated() && self.version(buffer) == 0 && !self.is_source_memref(buffer)
    }
}
