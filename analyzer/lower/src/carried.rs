//! Values that leave a region: those that loops carry, and the results of branches and reductions.

use fusescope_ir::{BufferId, Condition, Id, Index, LoopOrigin};
use fusescope_mlir::{Block, Container, Operation, ValueId};

use super::build::{Scalar, View};
use super::nests::OpenLoop;
use super::operands::{Item, body};
use super::{Lowered, Lowering, require, unmodelled};

/// Where such a value is kept.
pub enum Slot {
    Register(BufferId),
    /// The storage of a tensor or a vector.
    Storage(View),
    /// A memref, which must stay the same.
    Memory(ValueId),
}

impl<'a> Lowering<'a> {
    /// Opens a loop of the source, and gives its variable a meaning.
    pub fn enter_counted(
        &mut self,
        counter: ValueId,
        bounds: [Index; 2],
        step: i64,
        origin: LoopOrigin,
    ) -> Lowered<OpenLoop> {
        let ty = self.element(counter)?;
        require(!ty.is_float() && ty.bits() > 1, "its loop variable is not an integer")?;
        let open = self.enter_loop(self.name(counter), bounds, step, origin)?;
        let value = self.ir.affine(open.counter(), ty);
        self.define(counter, value.into()).map(|()| open)
    }

    /// A register named after a value, with its first contents.
    pub fn register_with(&mut self, named: ValueId, first: Scalar) -> BufferId {
        let register = self.ir.allocate_register(self.name(named), self.ir[first].ty);
        self.ir.store(register, Vec::new(), first);
        register
    }

    /// Slots for a loop's block `arguments`, holding its `initial` operands.
    pub fn carry(&mut self, op: &Operation, initial: &[ValueId], arguments: &[ValueId]) -> Lowered<Vec<Slot>> {
        let is_even = initial.len() == arguments.len() && initial.len() == op.results.len();
        require(is_even, "its initial values, block arguments and results do not match")?;
        let carried = initial.iter().zip(arguments).zip(&op.results);
        carried.map(|((first, argument), result)| self.slot_for(op, *first, *argument, *result)).collect()
    }

    /// The slot of one carried value, holding the `first`.
    pub fn slot_for(&mut self, op: &Operation, first: ValueId, argument: ValueId, result: ValueId) -> Lowered<Slot> {
        Ok(match self.item(first) {
            Item::Scalar(scalar) => {
                let named = if self.usage.of(result).count > 0 { result } else { argument };
                Slot::Register(self.register_with(named, scalar))
            }
            Item::Shaped(_) if self.is(first, Container::MemRef) => Slot::Memory(first),
            Item::Shaped(_) => Slot::Storage(self.updatable(op, first, result)?),
            Item::Other(_) => return Err(self.unmodelled_type(first)),
        })
    }

    fn is_same_memory(&self, first: ValueId, second: ValueId) -> bool {
        let views = self.view(first).ok().zip(self.view(second).ok());
        !self.reading.is_first_release && views.is_some_and(|(first, second)| first.is_same(&second))
    }

    /// What slots hold, inside the loop that carries them or once they are final.
    pub fn contents(&mut self, slots: &[Slot], is_final: bool) -> Vec<Item> {
        let held = slots.iter().map(|slot| match slot {
            Slot::Register(register) if is_final => self.ir.settled(*register).into(),
            Slot::Register(register) => self.ir.fleeting(*register).into(),
            Slot::Storage(view) => view.clone().into(),
            Slot::Memory(first) => self.item(*first),
        });
        held.collect()
    }

    /// Lowers the body of open loops whose last block arguments are carried, closes them, and gives the results.
    pub fn carried_body(&mut self, op: &Operation, block: &'a Block, slots: &[Slot], loops: Vec<OpenLoop>) -> Lowered {
        let arguments = &block.arguments[block.arguments.len() - slots.len()..];
        let held = self.contents(slots, false);
        self.define_all(arguments, held)?;
        let yielded = &self.block(block)?.operands;
        self.hand_over(slots, arguments, yielded)?;
        self.leave_loops(loops);
        let results = self.contents(slots, true);
        self.define_all(&op.results, results)
    }

    /// Puts values in the slots, all at once: one may be read from another's slot. `arguments` are what the slots
    /// held at the start of the block.
    pub fn hand_over(&mut self, slots: &[Slot], arguments: &[ValueId], values: &[ValueId]) -> Lowered {
        require(slots.len() == values.len(), "what it yields does not match its results")?;
        let Moves { copies, stores } = self.prepare_moves(slots, arguments, values)?;
        copies.iter().try_for_each(|(from, to)| self.copy(from, to))?;
        stores.into_iter().for_each(|(value, register)| self.ir.store(register, Vec::new(), value));
        Ok(())
    }

    fn prepare_moves(&mut self, slots: &[Slot], arguments: &[ValueId], values: &[ValueId]) -> Lowered<Moves> {
        let mut moves = Moves::default();
        for (position, (slot, value)) in slots.iter().zip(values).enumerate() {
            match slot {
                _ if arguments.get(position) == Some(value) => {}
                Slot::Memory(first) if first == value || self.is_same_memory(*first, *value) => {}
                Slot::Memory(_) => return Err(unmodelled("which buffer it yields changes as it runs")),
                Slot::Register(register) => {
                    let next = self.scalar_of_type(*value, self.ir.program.buffers[*register].element)?;
                    moves.stores.push((self.ir.snapshot(next), *register));
                }
                Slot::Storage(target) => {
                    let mut next = self.view(*value)?;
                    if !self.have_one_shape(&next, target) {
                        return Err(unmodelled("the shape of what it yields may change as it runs"));
                    }
                    if next.is_whole && next.source == target.source {
                        continue;
                    }
                    if slots.iter().any(|slot| matches!(slot, Slot::Storage(other) if other.source == next.source)) {
                        next = self.duplicate(*value, &next)?;
                    }
                    moves.copies.push((next, target.clone()));
                }
            }
        }
        Ok(moves)
    }

    /// Combines each register with its value, closes the loops, and gives the registers as results.
    pub fn reduce_into(
        &mut self,
        op: &Operation,
        registers: &[BufferId],
        values: &[ValueId],
        loops: Vec<OpenLoop>,
        mut combine: impl FnMut(&mut Self, usize, Scalar, Scalar) -> Lowered<Scalar>,
    ) -> Lowered {
        require(values.len() == registers.len(), "what it yields does not match its results")?;
        for (position, (register, value)) in registers.iter().zip(values).enumerate() {
            let (old, value) = (self.ir.load(*register, Vec::new()), self.scalar(*value)?);
            let new = combine(self, position, old, value)?;
            require(self.ir[new].ty == self.ir[old].ty, "a reduction of it changes type")?;
            self.ir.store(*register, Vec::new(), new);
        }
        self.leave_loops(loops);
        let results: Vec<Scalar> = registers.iter().map(|register| self.ir.settled(*register)).collect();
        self.define_all(&op.results, results)
    }

    /// An operation whose first region runs if the condition holds, and whose second runs otherwise.
    pub fn conditional(&mut self, op: &'a Operation, condition: Condition) -> Lowered {
        let (level, first_own, mut slots) = (self.ir.level(), self.ir.program.buffers.len(), Vec::new());
        self.branch(condition, |this, is_then| {
            if !is_then && op.results.is_empty() && op.regions.get(1).is_none_or(|region| region.blocks.is_empty()) {
                return Ok(());
            }
            let yielded = &this.block(body(op, usize::from(!is_then))?)?.operands;
            if is_then {
                let slot = |(result, value): (&ValueId, &ValueId)| match this.memory(*value) {
                    // The other side must yield the same one.
                    Ok(view)
                        if view.buffer().is_some_and(|buffer| buffer.position() < first_own)
                            && this.ir.view_level(&view) <= level
                            && !this.reading.is_first_release =>
                    {
                        Ok(Slot::Memory(*value))
                    }
                    _ => this.slot_outside(level, *result, *value),
                };
                slots = op.results.iter().zip(yielded).map(slot).collect::<Lowered<_>>()?;
            }
            this.hand_over(&slots, &[], yielded)
        })?;
        let results = self.contents(&slots, true);
        self.define_all(&op.results, results)
    }

    /// An empty slot in the block at `level`, for a result that is shaped like a value of the current block.
    pub fn slot_outside(&mut self, level: usize, result: ValueId, value: ValueId) -> Lowered<Slot> {
        let suspended = self.ir.step_out(level);
        let slot = self.slot_like(result, value);
        self.ir.step_back_in(suspended);
        slot
    }

    fn slot_like(&mut self, result: ValueId, value: ValueId) -> Lowered<Slot> {
        let element = self.element(result)?;
        match self.item(value) {
            Item::Scalar(_) => Ok(Slot::Register(self.ir.allocate_register(self.name(result), element))),
            Item::Shaped(_) if self.is(value, Container::MemRef) => Err(unmodelled("it chooses between buffers")),
            Item::Shaped(view) if view.shape.iter().all(|extent| self.ir.level_of(extent) <= self.ir.level()) => {
                Ok(Slot::Storage(self.storage(result, element, view.shape)))
            }
            Item::Shaped(_) => Err(unmodelled("the shape of its result is computed inside it")),
            Item::Other(_) => Err(self.unmodelled_type(value)),
        }
    }
}

#[derive(Default)]
struct Moves {
    copies: Vec<(View, View)>,
    stores: Vec<(Scalar, BufferId)>,
}
