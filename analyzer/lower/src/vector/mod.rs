//! The `vector` dialect. Operations that only move lanes are views; the rest compute lane by lane.

mod contractions;
mod reduce;
mod transfer;

pub use contractions::Contractions;

use fusescope_ir::{CastOp, Index, ScalarType};
use fusescope_mlir::{Container, Operation, ValueId};

use super::arith::Elementwise;
use super::build::{Axis, Scalar, View};
use super::operands::{body, integers, leading, operands, permutation, result, senseless};
use super::{Lowered, Lowering, accounting, malformed, opaque, require, unmodelled};

impl<'a> Lowering<'a> {
    pub fn vector(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "load" | "maskedload" | "gather" => self.vector_load(op),
            "store" | "maskedstore" => self.vector_store(op),
            "transfer_read" => self.transfer_read(op, None),
            "transfer_write" => self.transfer_write(op, None),
            "reduction" | "multi_reduction" => self.reduction(op, None),
            "contract" => self.contract(op, None),
            "outerproduct" => self.outer_product(op),
            "mask" => self.masked(op),
            "fma" => {
                self.elementwise(op, |this, operands| this.apply(Elementwise::VectorFma, operands, ScalarType::BOOL))
            }
            "bitcast" => self.vector_bitcast(op),
            "from_elements" => self.listed_elements(op),
            "extract" | "extract_strided_slice" => {
                let part = self.part(op, &self.view(leading::<1>(op)?.0[0])?, result(op)?, 1)?;
                self.give_lanes(op, part)
            }
            "insert" | "insert_strided_slice" => self.insert_lanes(op),
            _ => self.rearranged(op, name).and_then(|view| self.give(op, view)),
        }
    }

    fn rearranged(&mut self, op: &Operation, name: &str) -> Lowered<View> {
        let shape = |this: &mut Self| this.shape_from(result(op)?, &[]);
        let source = |this: &Self| this.view_or_scalar(leading::<1>(op)?.0[0]);
        match name {
            "broadcast" => shape(self).and_then(|shape| self.broadcast(&source(self)?, shape)),
            "shape_cast" => shape(self).and_then(|shape| self.same_elements(&source(self)?, shape)),
            "transpose" => {
                let view = source(self)?;
                Ok(self.transposed(&view, &permutation(op, "permutation", view.rank())?))
            }
            "create_mask" | "constant_mask" => {
                let (shape, written) = (shape(self)?, integers(op, "mask_dim_sizes"));
                let ends =
                    if name == "create_mask" { self.indices(&op.operands)? } else { self.mixed(&written?, &[])? };
                require(ends.len() == shape.len().max(1), "it does not have one size for each dimension")?;
                Ok(self.ir.mask(ends, shape))
            }
            "step" => {
                let shape = shape(self)?;
                require(shape.len() == 1, "its result does not have rank 1")?;
                self.tabulate(result(op)?, shape, |_, at| Ok(at[0]))
            }
            "shuffle" => self.shuffle(op),
            _ => Err(opaque::unknown(op)),
        }
    }

    /// Gives a vector result these lanes, or a scalar result the only one.
    fn give_lanes(&mut self, op: &Operation, lanes: View) -> Lowered {
        if self.is(result(op)?, Container::Vector) {
            return self.give(op, lanes);
        }
        require(lanes.rank() == 0, "its result should be a vector")?;
        let only = self.ir.read(&lanes, &[]);
        self.give(op, only)
    }

    fn broadcast(&mut self, view: &View, shape: Vec<Index>) -> Lowered<View> {
        let added = shape.len().checked_sub(view.rank()).ok_or_else(|| malformed("it drops dimensions"))?;
        let mut axes = Vec::new();
        for (position, extent) in (added..).zip(&view.shape) {
            let is_stretched = *extent != shape[position];
            require(!is_stretched || extent.as_constant() == Some(1), "it stretches a dimension whose size is not 1")?;
            axes.push(self.ir.axis(0, (!is_stretched).then_some(position)));
        }
        Ok(view.mapped(shape, axes))
    }

    /// The lanes of `whole` that an extraction or an insertion names, in the shape of `value`. Operands after the
    /// first `skipped` are dynamic positions.
    fn part(&mut self, op: &Operation, whole: &View, value: ValueId, skipped: usize) -> Lowered<View> {
        let shape = if self.is(value, Container::Vector) { self.shape_from(value, &[])? } else { Vec::new() };
        let name = if op.name.ends_with("slice") { "offsets" } else { "static_position" };
        let offsets = self.mixed(&integers(op, name)?, &op.operands[skipped..])?;
        let fixed = whole.rank().checked_sub(shape.len()).filter(|_| offsets.len() <= whole.rank());
        let fixed = fixed.ok_or_else(|| senseless(name))?;
        let mut axes = Vec::new();
        for (position, extent) in whole.shape.iter().enumerate() {
            let Axis { offset: zero, strides } = self.ir.axis(0, position.checked_sub(fixed));
            let offset = offsets.get(position).copied().unwrap_or(zero);
            let size = position.checked_sub(fixed).map_or(1.into(), |own| shape[own].clone());
            let fits = |start: i64| start >= 0 && self.ir.is_never_negative(&(extent - &size - start));
            if !self.ir.as_integer(offset).is_none_or(fits) {
                return Err(unmodelled("it names lanes that its vector does not have"));
            }
            axes.push(Axis { offset, strides });
        }
        Ok(whole.mapped(shape, axes))
    }

    fn insert_lanes(&mut self, op: &Operation) -> Lowered {
        let [source, old] = leading(op)?.0;
        let (part, around) = (self.view_or_scalar(source)?, self.view(old)?);
        require(part.element == around.element, "its element types differ")?;
        if let Some(lanes) = self.with_lanes_replaced(op, &part, &around)? {
            return self.give(op, lanes);
        }
        let new = self.updatable(op, old, result(op)?)?;
        let place = self.part(op, &new, source, 2)?;
        self.copy(&part, &place)?;
        self.give(op, new)
    }

    /// A short vector after an insertion at a constant position.
    fn with_lanes_replaced(&mut self, op: &Operation, part: &View, around: &View) -> Lowered<Option<View>> {
        let Some(all) = self.few_lanes(&around.shape).filter(|_| op.operands.len() == 2) else { return Ok(None) };
        let mut lanes: Vec<Scalar> = all.iter().map(|lane| self.ir.read(around, lane)).collect();
        let numbers = (0..all.len() as i64).map(|number| self.ir.index(number)).collect();
        let numbers = self.ir.lanes(numbers, ScalarType::Index, around.shape.clone());
        let replaced = self.part(op, &numbers, op.operands[0], 2)?;
        for lane in self.few_lanes(&part.shape).unwrap_or_default() {
            let number = self.ir.read(&replaced, &lane);
            let slot = self.ir.as_integer(number).and_then(|number| lanes.get_mut(number as usize));
            *slot.ok_or_else(|| malformed("it names lanes that its vector does not have"))? = self.ir.read(part, &lane);
        }
        Ok(Some(self.ir.lanes(lanes, around.element, around.shape.clone())))
    }

    fn shuffle(&mut self, op: &Operation) -> Lowered<View> {
        let ([first, second], picks) = (operands(op)?, integers(op, "mask")?);
        let (sides, shape) = ([self.view(first)?, self.view(second)?], self.shape_from(result(op)?, &[])?);
        let fits = |side: &View| side.rank() > 0 && side.shape.get(1..) == shape.get(1..);
        require(sides.iter().all(fits) && shape[0] == (picks.len() as i64).into(), "its shapes do not match")?;
        let counts = sides.each_ref().map(|side| side.shape[0].as_constant().unwrap_or_default());
        require(
            picks.iter().all(|pick| (-1..counts[0] + counts[1]).contains(pick)),
            "it names lanes that its vectors do not have",
        )?;
        let picked = |this: &mut Self, pick: i64, rest: &[Scalar]| {
            let (side, row) = if pick < counts[0] { (0, pick.max(0)) } else { (1, pick - counts[0]) };
            let row = this.ir.index(row);
            this.ir.read(&sides[side], &[&[row], rest].concat())
        };
        if self.few_lanes(&shape).is_some() {
            return self.tabulate(result(op)?, shape, |this, at| {
                Ok(picked(this, picks[this.ir.as_integer(at[0]).unwrap_or_default() as usize], &at[1..]))
            });
        }
        require(sides[0].element == sides[1].element, "its element types differ")?;
        let shuffled = self.storage(result(op)?, sides[0].element, shape);
        for (row, pick) in (0..).zip(&picks) {
            self.each_lane(&shuffled.shape[1..], |this, rest| {
                let (row, lane) = (this.ir.index(row), picked(this, *pick, rest));
                this.ir.write(&shuffled, &[&[row], rest].concat(), lane);
                Ok(())
            })?;
        }
        Ok(shuffled)
    }

    fn vector_bitcast(&mut self, op: &Operation) -> Lowered {
        let (from, to) = (self.element(operands::<1>(op)?[0])?, self.element(result(op)?)?);
        if from.bits() != to.bits() {
            return Err(unmodelled("it splits or joins lanes"));
        }
        self.elementwise(op, |this, operands| this.apply(Elementwise::Cast(CastOp::Bits), operands, to))
    }

    fn masked(&mut self, op: &'a Operation) -> Lowered {
        let ([mask], [inner, terminator]) = (leading(op)?.0, &body(op, 0)?.operations[..]) else {
            return Err(unmodelled("it does not hold one operation"));
        };
        let (mask, inner) = (self.view(mask)?, &self.tree[*inner]);
        require(mask.element == ScalarType::BOOL, "its mask is not of `i1`")?;
        let outcome = match &*inner.name {
            _ if op.operands.len() > 1 || !inner.is_understood() => {
                Err(unmodelled("it is not modelled under this mask"))
            }
            "vector.transfer_read" => self.transfer_read(inner, Some(mask)),
            "vector.transfer_write" => self.transfer_write(inner, Some(mask)),
            "vector.reduction" | "vector.multi_reduction" => self.reduction(inner, Some(mask)),
            "vector.contract" => self.contract(inner, Some(mask)),
            _ => Err(unmodelled("it is not modelled under a mask")),
        };
        outcome.and_then(|()| accounting::check(self.tree, inner)).map_err(|refusal| refusal.within(inner))?;
        let yielded = self.tree[*terminator].operands.iter().map(|value| self.item(*value));
        self.define_all(&op.results, yielded.collect::<Vec<_>>())
    }
}
