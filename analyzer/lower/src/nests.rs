//! Loops and branches, and the nests that stand for operations on whole arrays.

use fusescope_ir::{Branch, BufferId, BufferKind, Condition, Index, Loop, LoopOrigin, Node, ScalarType};
use fusescope_mlir::{Container, Operation, ValueId};

use super::build::{Scalar, View};
use super::usage::Position;
use super::{DEEPEST, Lowered, Lowering, require, unmodelled};

/// The longest vector whose lanes are spelled out in one statement.
const MOST_LANES: i64 = 16;

/// A loop whose body is the current block.
pub struct OpenLoop(Loop);

impl OpenLoop {
    pub fn counter(&self) -> Index {
        self.0.var.into()
    }
}

impl Lowering<'_> {
    pub fn enter_loop(
        &mut self,
        name: &str,
        [lower, upper]: [Index; 2],
        step: i64,
        origin: LoopOrigin,
    ) -> Lowered<OpenLoop> {
        require(step > 0, "its step is not positive")?;
        require(!(&upper - &lower).is_overflowed(), "its bounds overflow 64 bits")?;
        if self.ir.level() >= DEEPEST {
            return Err(unmodelled(format!("its loops are more than {DEEPEST} deep")));
        }
        self.ir.open();
        let var = self.ir.counter(name, &lower, &upper);
        Ok(OpenLoop(Loop { step, ..Loop::new(var, lower, upper, Vec::new(), self.ir.at, origin) }))
    }

    /// Closes loops that are given outermost first.
    pub fn leave_loops(&mut self, loops: Vec<OpenLoop>) {
        for OpenLoop(open) in loops.into_iter().rev() {
            let body = self.ir.close();
            self.ir.push_around(Node::Loop(open), body, Vec::new());
        }
    }

    /// A loop from zero to each extent, named after its dimension.
    pub fn loops<'e>(
        &mut self,
        extents: impl IntoIterator<Item = (usize, &'e Index)>,
        origin: LoopOrigin,
        body: impl FnOnce(&mut Self, &[Scalar]) -> Lowered,
    ) -> Lowered {
        let (mut loops, mut counters) = (Vec::new(), Vec::new());
        for (dimension, extent) in extents {
            let stem = if origin == LoopOrigin::Lanes { "lane" } else { "i" };
            let open = self.enter_loop(&format!("%{stem}{dimension}"), [0.into(), extent.clone()], 1, origin)?;
            counters.push(self.ir.index(open.counter()));
            loops.push(open);
        }
        body(self, &counters)?;
        self.leave_loops(loops);
        Ok(())
    }

    /// One nest over a shape. With rank 0 it is a loop of one trip.
    pub fn sweep(&mut self, shape: &[Index], body: impl FnOnce(&mut Self, &[Scalar]) -> Lowered) -> Lowered {
        match shape {
            [] => self.loops([(0, &1.into())], LoopOrigin::Operation, |this, _| body(this, &[])),
            _ => self.loops(shape.iter().enumerate(), LoopOrigin::Operation, body),
        }
    }

    /// The coordinates of every lane, in row-major order, if there are few.
    pub fn few_lanes(&mut self, shape: &[Index]) -> Option<Vec<Vec<Scalar>>> {
        let mut lanes = vec![Vec::new()];
        for extent in shape {
            let count = extent.as_constant().filter(|count| count.saturating_mul(lanes.len() as i64) <= MOST_LANES)?;
            let numbers: Vec<Scalar> = (0..count).map(|number| self.ir.index(number)).collect();
            lanes = lanes.iter().flat_map(|outer| numbers.iter().map(move |n| [&outer[..], &[*n]].concat())).collect();
        }
        Some(lanes)
    }

    pub fn each_lane(&mut self, shape: &[Index], mut body: impl FnMut(&mut Self, &[Scalar]) -> Lowered) -> Lowered {
        match self.few_lanes(shape) {
            Some(lanes) => lanes.iter().try_for_each(|lane| body(self, lane)),
            None => self.loops(shape.iter().enumerate(), LoopOrigin::Lanes, body),
        }
    }

    pub fn branch(&mut self, condition: Condition, mut side: impl FnMut(&mut Self, bool) -> Lowered) -> Lowered {
        let mut block = |this: &mut Self, is_then| {
            this.ir.open();
            side(this, is_then).map(|()| this.ir.close())
        };
        let (then, otherwise) = (block(self, true)?, block(self, false)?);
        let branch = Branch { condition, then: Vec::new(), otherwise: Vec::new(), at: self.ir.at };
        self.ir.push_around(Node::If(branch), then, otherwise);
        Ok(())
    }

    /// Like [`branch`](Self::branch), but with only one side where the ranges of the variables decide it.
    pub fn choose(&mut self, condition: Condition, mut side: impl FnMut(&mut Self, bool) -> Lowered) -> Lowered {
        match self.ir.decided(condition) {
            known if known.is_true() || known.is_false() => side(self, known.is_true()),
            open => self.branch(open, side),
        }
    }

    /// New storage for a value.
    pub fn storage(&mut self, value: ValueId, element: ScalarType, shape: Vec<Index>) -> View {
        if self.is(value, Container::Vector) {
            return self.vector_register(value, element, shape);
        }
        let buffer = self.ir.allocate(self.name(value), element, shape, BufferKind::Local);
        self.origins.buffers.insert(buffer, value);
        if !self.is(value, Container::MemRef) {
            self.temporaries.insert(buffer, Position::default());
        }
        self.ir.view(buffer)
    }

    pub fn vector_register(&mut self, value: ValueId, element: ScalarType, shape: Vec<Index>) -> View {
        let buffer = self.ir.allocate(self.name(value), element, shape, BufferKind::Register);
        self.temporaries.insert(buffer, Position::default());
        self.ir.view(buffer)
    }

    /// New storage for a value, with each element computed from its coordinates.
    pub fn tabulate(
        &mut self,
        value: ValueId,
        shape: Vec<Index>,
        mut element_at: impl FnMut(&mut Self, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered<View> {
        let (element, is_vector) = (self.element(value)?, self.is(value, Container::Vector));
        let mut checked = |this: &mut Self, at: &[Scalar]| {
            let computed = element_at(this, at)?;
            if this.ir[computed].ty == element { Ok(computed) } else { Err(this.mistyped(value, this.ir[computed].ty)) }
        };
        if let Some(lanes) = is_vector.then(|| self.few_lanes(&shape)).flatten() {
            let lanes: Vec<Scalar> = lanes.iter().map(|lane| checked(self, lane)).collect::<Lowered<_>>()?;
            lanes.iter().for_each(|lane| self.ir.suggest_name(*lane, &self.tree[value].name));
            return Ok(self.ir.lanes(lanes, element, shape));
        }
        let target = self.storage(value, element, shape);
        let fill =
            |this: &mut Self, at: &[Scalar]| checked(this, at).map(|computed| this.ir.write(&target, at, computed));
        if is_vector { self.each_lane(&target.shape, fill) } else { self.sweep(&target.shape, fill) }?;
        Ok(target)
    }

    pub fn copy_element(&mut self, from: &View, source: &[Scalar], to: &View, destination: &[Scalar]) -> Lowered {
        require(from.element == to.element, "its element types differ")?;
        let element = self.ir.read(from, source);
        self.ir.write(to, destination, element);
        Ok(())
    }

    /// One nest, or lanes if the target holds a vector.
    pub fn copy(&mut self, from: &View, to: &View) -> Lowered {
        let shape = self.common_shape(from, to)?;
        let is_vector = to.buffer().is_some_and(|to| matches!(self.ir.program.buffers[to].kind, BufferKind::Register));
        let step = |this: &mut Self, at: &[Scalar]| this.copy_element(from, at, to, at);
        match from {
            _ if self.ir.is_empty(from) => Ok(()),
            _ if is_vector => self.each_lane(&shape, step),
            _ => self.sweep(&shape, step),
        }
    }

    /// New storage for a value, with the contents of a view.
    pub fn duplicate(&mut self, value: ValueId, view: &View) -> Lowered<View> {
        let copy = self.storage(value, view.element, view.shape.clone());
        self.copy(view, &copy)?;
        Ok(copy)
    }

    /// Whether the operation may overwrite this operand's buffer, since nothing else can read it any more.
    pub fn may_overwrite(&self, op: &Operation, value: ValueId) -> bool {
        let buffer_of = |value: &ValueId| self.view(*value).ok().and_then(|view| view.buffer());
        let is_dead = |buffer: BufferId| {
            self.temporaries.get(&buffer).is_some_and(|last| *last <= Position::of(op))
                && !self.ir.program.buffers[buffer].fixed
                && op.operands.iter().filter(|other| buffer_of(other) == Some(buffer)).count() == 1
        };
        self.view(value).is_ok_and(|view| view.is_whole && view.buffer().is_some_and(is_dead))
    }

    /// Storage for `value` that starts as the operand `old`: the same buffer if it may be overwritten.
    pub fn updatable(&mut self, op: &Operation, old: ValueId, value: ValueId) -> Lowered<View> {
        let view = self.view(old)?;
        if self.may_overwrite(op, old) { Ok(view) } else { self.duplicate(value, &view) }
    }
}
