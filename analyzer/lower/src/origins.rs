//! Records what values stand for, so that the program can be printed around the operations that stay as they are.

use fusescope_ir::{BufferId, Index, VariableKind};
use fusescope_mlir::{Operation, ValueId};

use super::build::{Scalar, Source, View};
use super::operands::Item;
use super::usage::is_view;
use super::{DEEPEST, Lowering};
use crate::Meaning;

impl Lowering<'_> {
    /// Makes a value available to an operation that stays as it is, and returns the buffer that holds it.
    pub fn share(&mut self, value: ValueId) -> Option<BufferId> {
        let buffer = match self.item(value) {
            Item::Scalar(scalar) if self.ir.as_affine(scalar).is_some() || self.ir.is_literal(scalar) => None,
            Item::Scalar(scalar) => Some(self.ir.register_of(scalar)),
            Item::Shaped(view) => view.buffer().or_else(|| self.spell_out(value, &view)),
            Item::Other(stand_in) => stand_in,
        };
        self.describe(value);
        self.share_sources(value);
        self.ir.program.buffers[buffer?].fixed = true;
        buffer
    }

    /// A view of a memref, and a value without a meaning, are printed as the operations that made them.
    fn share_sources(&mut self, value: ValueId) {
        let is_quoted = |op: &&Operation| match self.item(value) {
            Item::Other(_) => is_view(op) || self.distances.contains_key(&value),
            // Only as an `affine.apply` may other affine operations use it.
            Item::Scalar(scalar) if &*op.name == "affine.apply" => self.ir.as_affine(scalar).is_none(),
            _ => is_view(op) || !self.origins.values.contains_key(&value) && op.regions.is_empty(),
        };
        let Some(op) = self.tree.producer(value).filter(is_quoted) else { return };
        if self.depth_of_sharing < DEEPEST && self.shared.insert(value) {
            self.depth_of_sharing += 1;
            op.operands.iter().for_each(|operand| _ = self.share(*operand));
            self.depth_of_sharing -= 1;
        }
        if self.depth_of_sharing == 0 {
            self.shared.clear();
        }
    }

    /// Gives a buffer to a value that has none, as far out as the value exists, unless it is a constant.
    fn spell_out(&mut self, value: ValueId, view: &View) -> Option<BufferId> {
        if matches!(view.source, Source::Splat(scalar) if self.ir[scalar].is_closed) {
            return None;
        }
        let suspended = self.ir.step_out(self.ir.view_level(view));
        let level = self.ir.level();
        let copy = self.duplicate(value, view);
        self.ir.step_out(level);
        self.ir.step_back_in(suspended);
        let copy = copy.ok()?;
        self.spelled_out.push((value, view.clone()));
        self.bind(value, copy.clone().into());
        copy.buffer()
    }

    /// Takes back the buffers of all but the first `kept` values, since the copies into them were rolled back.
    pub fn forget_spelled_out(&mut self, kept: usize) {
        for (value, view) in self.spelled_out.drain(kept..) {
            self.origins.values.remove(&value);
            self.items.insert(value, view.into());
        }
    }

    /// Records a value's meaning, if it has one that does not need its operation.
    pub fn describe(&mut self, value: ValueId) {
        let meaning = match self.item(value) {
            Item::Scalar(scalar) => self.scalar_meaning(scalar),
            Item::Shaped(view) => self.view_meaning(&view),
            Item::Other(_) => None,
        };
        if let Some(meaning) = meaning {
            self.origins.values.insert(value, meaning);
        }
    }

    pub fn scalar_meaning(&self, scalar: Scalar) -> Option<Meaning> {
        let index = self.ir.as_affine(scalar).cloned().map(Meaning::Index);
        index.or_else(|| self.ir.known_register(scalar).map(Meaning::Buffer))
    }

    pub fn view_meaning(&mut self, view: &View) -> Option<Meaning> {
        if let Some(buffer) = view.as_buffer() {
            return Some(Meaning::Buffer(buffer));
        }
        let buffer = view.buffer()?;
        while self.coordinates.len() < view.rank() {
            let suspended = self.ir.step_out(0);
            let coordinate = self.ir.extent(&format!("d{}", self.coordinates.len()), VariableKind::Loop);
            self.ir.step_back_in(suspended);
            self.coordinates.push(coordinate);
        }
        let coordinates = self.coordinates[..view.rank()].to_vec();
        let element: Vec<Scalar> = coordinates.iter().map(|coordinate| self.ir.index(*coordinate)).collect();
        let resolved = self.ir.resolve(view, &element);
        let subscripts: Option<Vec<Index>> = resolved.iter().map(|part| self.ir.as_affine(*part).cloned()).collect();
        match (subscripts, view.shape.clone()) {
            (Some(subscripts), shape) => Some(Meaning::View { buffer, shape, coordinates, subscripts }),
            (None, shape) => view.is_whole.then_some(Meaning::Reshaped { buffer, shape }),
        }
    }
}
