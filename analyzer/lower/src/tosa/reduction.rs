//! Reductions along one axis, and products of matrices.

use fusescope_ir::{BinaryOp, FloatPredicate, Index, IntPredicate, ScalarType};
use fusescope_mlir::Operation;

use super::elementwise::extremes;
use super::{ignores_nan, input, optional_element};
use crate::arrays::{others, picked};
use crate::build::{Scalar, View};
use crate::operands::{dimension, leading, result};
use crate::table::short_name;
use crate::{Lowered, Lowering, require};

/// What a reduction starts from. A maximum of floats starts from the least finite one.
pub fn start(this: &mut Lowering, op: BinaryOp, ty: ScalarType) -> Scalar {
    match op {
        BinaryOp::MaximumF | BinaryOp::MinimumF => this.largest_finite(ty, op == BinaryOp::MaximumF),
        _ => this.identity(op, ty),
    }
}

/// Storage in which the result is summed, starting as `first`: its own if that has the same element type.
pub fn accumulator(this: &mut Lowering, op: &Operation, first: &View) -> Lowered<View> {
    let value = result(op)?;
    if this.element(value)? == first.element {
        return this.duplicate(value, first);
    }
    let sums = this.scratch("%sum", first.element, first.shape.clone());
    this.copy(first, &sums).map(|()| sums)
}

/// Gives the result what an [`accumulator`] holds.
pub fn give_sums(this: &mut Lowering, op: &Operation, sums: View) -> Lowered {
    let ty = this.element(result(op)?)?;
    if ty == sums.element {
        return this.give(op, sums);
    }
    let narrowed = this.tabulate(result(op)?, sums.shape.clone(), |this, at| {
        let sum = this.ir.read(&sums, at);
        Ok(this.ir.convert(sum, ty, false))
    })?;
    this.give(op, narrowed)
}

pub fn reduce(this: &mut Lowering, op: &Operation) -> Lowered {
    use BinaryOp::*;
    let view = input(this, op)?;
    let axis = dimension(op, "axis", view.rank())?;
    let combining = match short_name(op) {
        "reduce_all" => [And; 2],
        "reduce_any" => [Or; 2],
        "reduce_sum" => [AddF, AddI],
        name @ ("reduce_max" | "reduce_min") => extremes(op, name == "reduce_max"),
        _ => [MulF, MulI],
    }[usize::from(!view.element.is_float())];
    let ty = if (combining, view.element) == (AddF, ScalarType::BF16) { ScalarType::F32 } else { view.element };
    let (first, mut shape) = (start(this, combining, ty), view.shape.clone());
    shape[axis] = 1.into();
    let totals = accumulator(this, op, &this.ir.splat(first, shape))?;
    this.sweep(&view.shape, |this, at| {
        let (element, mut to) = (this.ir.read(&view, at), at.to_vec());
        to[axis] = this.ir.index(0);
        let element = this.ir.convert(element, ty, false);
        this.update(&totals, &to, |this, old| this.combine(combining, element, old))
    })?;
    give_sums(this, op, totals)
}

/// The first of the largest elements. Unless NaNs are ignored, the first NaN is larger than any.
pub fn argmax(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, value) = (input(this, op)?, result(op)?);
    let (axis, ty) = (dimension(op, "axis", view.rank())?, this.element(value)?);
    let kept = others(view.rank(), &[axis]);
    let shape = picked(&view.shape, &kept);
    let targets = [this.scratch("%largest", view.element, shape.clone()), this.storage(value, ty, shape.clone())];
    let least = start(this, if view.element.is_float() { BinaryOp::MaximumF } else { BinaryOp::MaxSI }, view.element);
    let first = [least, this.ir.constant(0, ty)];
    this.sweep(&shape, |this, at| this.write_each(&targets, at, &first))?;
    this.sweep(&view.shape, |this, at| {
        let (to, new) = (picked(at, &kept), [this.ir.read(&view, at), this.ir.convert(at[axis], ty, false)]);
        let old = targets.each_ref().map(|target| this.ir.read(target, &to));
        let is_larger = match view.element.is_float() {
            false => this.ir.compare(IntPredicate::Sgt, new[0], old[0]),
            true if ignores_nan(op) => this.ir.compare_floats(FloatPredicate::Ogt, new[0], old[0]),
            true => {
                let is_number = this.ir.compare_floats(FloatPredicate::Ord, old[0], old[0]);
                let may_be_larger = this.ir.compare_floats(FloatPredicate::Ugt, new[0], old[0]);
                this.ir.both(Some(may_be_larger), is_number)
            }
        };
        let best = [0, 1].map(|part| this.ir.select(is_larger, new[part], old[part]));
        this.write_each(&targets, &to, &best)
    })?;
    this.give(op, targets[1].clone())
}

/// An element in the type of the sum, less the zero point that is the operand at `position`. That of a float is zero.
pub fn centred(
    this: &mut Lowering,
    op: &Operation,
    (view, at): (&View, &[Scalar]),
    position: usize,
    ty: ScalarType,
) -> Lowered<Scalar> {
    let parts = [this.ir.read(view, at), optional_element(this, op, position, view)?];
    let [element, zero_point] = parts.map(|part| this.ir.convert(part, ty, false));
    let is_zero = ty.is_float() || this.ir.as_integer(zero_point) == Some(0);
    if is_zero { Ok(element) } else { this.combine(BinaryOp::SubI, element, zero_point) }
}

pub fn matmul(this: &mut Lowering, op: &Operation) -> Lowered {
    let (sides, ty) = (this.views(&leading::<2>(op)?.0)?, this.element(result(op)?)?);
    let ([left_batch, rows, left_depth], [batch, depth, columns]) = (&sides[0].shape[..], &sides[1].shape[..]) else {
        return require(false, "its operands do not have rank 3");
    };
    let (batch, depth) = (this.common_extent(left_batch, batch)?, this.common_extent(left_depth, depth)?);
    let extents: [Index; 4] = [batch, rows.clone(), columns.clone(), depth];
    let (zero, shape) = (this.ir.constant(0, ty), this.checked_shape(&extents[..3])?);
    let sums = accumulator(this, op, &this.ir.splat(zero, shape))?;
    this.sweep(&extents, |this, at| {
        let left = centred(this, op, (&sides[0], &picked(at, &[0, 1, 3])), 2, ty)?;
        let right = centred(this, op, (&sides[1], &picked(at, &[0, 3, 2])), 3, ty)?;
        this.add_product(&sums, &at[..3], [left, right])
    })?;
    this.give(op, sums)
}
