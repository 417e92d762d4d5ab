//! The `tensor` dialect.
//!
//! A slice, a reshape or a cast is a view of its operand's buffer. An update overwrites that buffer only if nothing
//! can read it afterwards.

use fusescope_ir::{BinaryOp, CastOp, Index};
use fusescope_mlir::{Operation, ValueId};

use super::arith::Elementwise;
use super::build::{Scalar, View};
use super::guards::Test;
use super::operands::{dimension, integers, leading, result, segments};
use super::{Lowered, Lowering, malformed, opaque, require};

impl<'a> Lowering<'a> {
    pub fn tensor(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "empty" => self.empty(op, &op.operands),
            "splat" => {
                let ([value], sizes) = leading(op)?;
                let shape = self.shape_from(result(op)?, sizes)?;
                self.give(op, self.ir.splat(self.scalar(value)?, shape))
            }
            "from_elements" => self.listed_elements(op),
            "generate" => {
                let shape = self.shape_from(result(op)?, &op.operands)?;
                let generated = self.tabulate(result(op)?, shape, |this, at| this.scalar_region(op, 0, at))?;
                self.give(op, generated)
            }
            "bitcast" => {
                let ty = self.element(result(op)?)?;
                self.elementwise(op, |this, operands| this.apply(Elementwise::Cast(CastOp::Bits), operands, ty))
            }
            "extract" => self.load(op),
            "insert" => {
                let ([value, old], subscripts) = leading(op)?;
                let new = self.updatable(op, old, result(op)?)?;
                self.set_element(&new, &self.indices(subscripts)?, value)?;
                self.give(op, new)
            }
            "insert_slice" => self.insert_slice(op),
            "pad" => self.pad(op),
            "concat" => self.concat(op, "dim"),
            "gather" => self.tensor_gather(op),
            "scatter" => self.tensor_scatter(op),
            _ => self.shaped(op, name).unwrap_or_else(|| Err(opaque::unknown(op))),
        }
    }

    pub fn empty(&mut self, op: &Operation, sizes: &[ValueId]) -> Lowered {
        let (shape, element) = (self.shape_from(result(op)?, sizes)?, self.element(result(op)?)?);
        let undefined = self.ir.undefined(element);
        self.give(op, self.ir.splat(undefined, shape))
    }

    /// Also `vector.from_elements`.
    pub fn listed_elements(&mut self, op: &Operation) -> Lowered {
        let (shape, element) = (self.shape_from(result(op)?, &[])?, self.element(result(op)?)?);
        let elements =
            op.operands.iter().map(|value| self.scalar_of_type(*value, element)).collect::<Lowered<Vec<_>>>()?;
        let count: i64 = shape.iter().filter_map(Index::as_constant).product();
        require(count == elements.len() as i64, "its operands do not match its result's shape")?;
        if self.few_lanes(&shape).is_some() {
            let lanes = self.ir.lanes(elements, element, shape);
            return self.give(op, lanes);
        }
        let whole = self.storage(result(op)?, element, shape);
        let flat = self.ir.reshaped(&whole, vec![count.into()]);
        for (position, element) in (0..).zip(elements) {
            let position = self.ir.index(position);
            self.ir.write(&flat, &[position], element);
        }
        self.give(op, whole)
    }

    fn insert_slice(&mut self, op: &Operation) -> Lowered {
        let ([source, old], slice) = (leading(op)?.0, self.slice(op, 2)?);
        let (part, around) = (self.view(source)?, self.view(old)?);
        let kept = self.kept_dimensions(&slice, &around, source)?;
        let all_are = |values: &[Scalar], wanted| values.iter().all(|value| self.ir.as_integer(*value) == Some(wanted));
        let (is_dense, starts_first) = (all_are(&slice.strides, 1), all_are(&slice.offsets, 0));
        let sizes = self.sizes(&slice.sizes)?;
        if is_dense && starts_first && sizes == around.shape {
            let groups: Vec<_> = kept.iter().map(|kept| (usize::from(kept.is_some()), 1)).collect();
            self.sliced(&around, &slice, source).and_then(|place| self.common_shape(&place, &part))?;
            let whole = self.ir.regrouped(&part, sizes, &groups);
            return self.give(op, whole);
        }
        if !is_dense || self.ir.is_empty(&around) || self.may_overwrite(op, old) {
            let new = self.updatable(op, old, result(op)?)?;
            let place = self.sliced(&new, &slice, source)?;
            self.copy(&part, &place)?;
            return self.give(op, new);
        }
        self.sliced(&around, &slice, source).and_then(|place| self.common_shape(&place, &part))?;
        let new = self.storage(result(op)?, around.element, around.shape.clone());
        self.sweep(&around.shape, |this, at| {
            let (from, inside) = this.position_in_box(at, &slice.offsets, &sizes);
            let from: Vec<Scalar> =
                from.into_iter().zip(&kept).filter_map(|(from, kept)| kept.and(Some(from))).collect();
            this.assign(&new, at, inside, |this, is_inside| {
                Ok(if is_inside { this.ir.read(&part, &from) } else { this.ir.read(&around, at) })
            })
        })?;
        self.give(op, new)
    }

    /// The terminator of an `scf.forall`, whose shared outputs are `outputs`. Its insertions happen at once: each
    /// inserts what the outputs held before any of them.
    pub fn parallel_insertions(&mut self, terminator: &Operation, outputs: &[ValueId]) -> Lowered {
        let (outer, mut insertions) = (self.ir.at, Vec::new());
        for op in terminator.children().map(|op| &self.tree[op]) {
            if &*op.name != "tensor.parallel_insert_slice" || !op.is_understood() {
                return Err(opaque::unknown(op).within(op));
            }
            let ([source, output], slice) = (leading(op)?.0, self.slice(op, 2)?);
            require(outputs.contains(&output), "it inserts into a tensor that is not one of its shared outputs")?;
            self.ir.at = op.at;
            let (mut part, whole) = (self.view(source)?, self.view(output)?);
            let place = self.sliced(&whole, &slice, source)?;
            let is_overwritten = |(_, _, place): &(_, View, View)| place.source == part.source;
            if place.source == part.source || insertions.iter().any(is_overwritten) {
                part = self.duplicate(source, &part)?;
            }
            insertions.push((op.at, part, place));
        }
        for (at, part, place) in insertions {
            self.ir.at = at;
            self.copy(&part, &place)?;
        }
        self.ir.at = outer;
        Ok(())
    }

    /// Coordinates that count from a box's corner, and whether they are inside it.
    fn position_in_box(&mut self, at: &[Scalar], corner: &[Scalar], shape: &[Index]) -> (Vec<Scalar>, Test) {
        let (mut position, mut inside) = (Vec::new(), Test::default());
        for ((coordinate, start), extent) in at.iter().zip(corner).zip(shape) {
            let offset = self.ir.exact(BinaryOp::SubI, *coordinate, *start);
            let offset = self.ir.subscript(offset, false);
            inside.require_within(&mut self.ir, offset, extent);
            position.push(offset);
        }
        (position, inside)
    }

    fn pad(&mut self, op: &'a Operation) -> Lowered {
        let ([source], [_, low, high]) = (leading(op)?.0, segments(op)?);
        let (source, low) = (self.view(source)?, self.mixed(&integers(op, "static_low")?, low)?);
        let high = self.mixed(&integers(op, "static_high")?, high)?;
        let declared = self.declared_shape(result(op)?)?;
        require(
            [low.len(), high.len(), declared.len()] == [source.rank(); 3],
            "its padding does not match its operand's rank",
        )?;
        let (mut corner, mut extents) = (Vec::new(), Vec::new());
        for (position, extent) in source.shape.iter().enumerate() {
            let (before, after) = (self.ir.bound(low[position]), self.ir.bound(high[position]));
            let padded = extent + &before + after;
            extents.push(
                self.ir
                    .index(declared[position].filter(|_| padded.as_constant().is_none()).map_or(padded, Index::from)),
            );
            corner.push(self.ir.index(before));
        }
        let shape = self.sizes(&extents)?;
        let padded = self.storage(result(op)?, source.element, shape);
        self.sweep(&padded.shape, |this, at| {
            let (from, inside) = this.position_in_box(at, &corner, &source.shape);
            this.assign(&padded, at, inside, |this, is_inside| {
                if is_inside { Ok(this.ir.read(&source, &from)) } else { this.scalar_region(op, 0, at) }
            })
        })?;
        self.give(op, padded)
    }

    /// Along the dimension that the attribute of this name gives.
    pub fn concat(&mut self, op: &Operation, name: &str) -> Lowered {
        let parts = self.views(&op.operands)?;
        let mut shape = parts.first().ok_or_else(|| malformed("it has no operands"))?.shape.clone();
        let axis = dimension(op, name, shape.len())?;
        let mut starts = vec![Index::default()];
        for part in &parts {
            require(part.rank() == shape.len(), "the ranks of its operands differ")?;
            for (position, extent) in shape.iter_mut().enumerate().filter(|(position, _)| *position != axis) {
                *extent = self.common_extent(&part.shape[position], extent)?;
            }
            starts.push(&starts[starts.len() - 1] + &part.shape[axis]);
        }
        shape[axis] = starts[parts.len()].clone();
        let (extents, starts) = (self.ir.indices(&shape), self.ir.indices(&starts));
        let shape = self.sizes(&extents)?;
        let whole = self.storage(result(op)?, parts[0].element, shape);
        self.sweep(&whole.shape, |this, at| {
            parts.iter().zip(starts).try_for_each(|(part, start)| {
                let (offset, inside) = this.position_in_box(&at[axis..], &[start], &part.shape[axis..]);
                let from = [&at[..axis], &offset, &at[axis + 1..]].concat();
                this.when(inside, |this| this.copy_element(part, &from, &whole, at))
            })
        })?;
        self.give(op, whole)
    }
}
