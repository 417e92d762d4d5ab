//! Operations that only arrange elements.

use fusescope_ir::Index;
use fusescope_mlir::{Attribute, Operation};

use crate::arrays::{Padding, amounts};
use crate::build::View;
use crate::operands::{attribute, dimension, dimensions, integers, operands, permutation, result};
use crate::{Lowered, Lowering, require};

fn operand(this: &Lowering, op: &Operation) -> Lowered<View> {
    this.view(operands::<1>(op)?[0])
}

pub fn iota(this: &mut Lowering, op: &Operation) -> Lowered {
    this.fixed_shape(result(op)?).and_then(|shape| counted(this, op, shape))
}

/// Gives the result, as each of its elements, one coordinate of that element.
pub fn counted(this: &mut Lowering, op: &Operation, shape: Vec<Index>) -> Lowered {
    let (ty, axis) = (this.element(result(op)?)?, dimension(op, "iota_dimension", shape.len())?);
    let counted = this.tabulate(result(op)?, shape, |this, at| Ok(this.ir.convert(at[axis], ty, false)))?;
    this.give(op, counted)
}

/// A constant in the shape of the operand.
pub fn constant_like(this: &mut Lowering, op: &Operation) -> Lowered {
    let (shape, ty) = (operand(this, op)?.shape, this.element(result(op)?)?);
    let bits = attribute(op, "value", |value| match value {
        Attribute::Number(number, written) if written.scalar() == Some(ty) => Some(number.bits(ty)),
        _ => None,
    })?;
    let constant = this.ir.constant(bits, ty);
    this.give(op, this.ir.splat(constant, shape))
}

pub fn broadcast(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = operand(this, op)?;
    let shape: Vec<Index> =
        integers(op, "broadcast_sizes")?.into_iter().map(Index::from).chain(view.shape.clone()).collect();
    let (places, shape) = ((shape.len() - view.rank()..shape.len()).collect::<Vec<_>>(), this.checked_shape(&shape)?);
    let stretched = this.stretched(&view, &shape, &places)?;
    this.give(op, stretched)
}

pub fn broadcast_in_dim(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, shape) = (operand(this, op)?, this.fixed_shape(result(op)?)?);
    let stretched = this.stretched(&view, &shape, &dimensions(op, "broadcast_dimensions", shape.len())?)?;
    this.give(op, stretched)
}

pub fn reshape(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, shape) = (operand(this, op)?, this.fixed_shape(result(op)?)?);
    this.give_reshaped(op, &view, shape)
}

pub fn transpose(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = operand(this, op)?;
    let transposed = this.transposed(&view, &permutation(op, "permutation", view.rank())?);
    this.give(op, transposed)
}

pub fn reverse(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = operand(this, op)?;
    let reversed = this.reversed(&view, &dimensions(op, "dimensions", view.rank())?);
    this.give(op, reversed)
}

pub fn slice(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, starts, limits) = (operand(this, op)?, integers(op, "start_indices")?, integers(op, "limit_indices")?);
    let strides = amounts(op, "strides", view.rank(), 1, None)?;
    require([starts.len(), limits.len()] == [view.rank(); 2], "its ranges do not match its operand's rank")?;
    let mut shape = Vec::new();
    for (((start, limit), stride), extent) in starts.iter().zip(limits).zip(&strides).zip(&view.shape) {
        let is_inside = (0..=limit).contains(start) && extent.as_constant().is_none_or(|extent| limit <= extent);
        require(is_inside, "a range of it is outside its operand")?;
        shape.push(Index::from(limit - start).ceil_div(*stride));
    }
    let starts: Vec<_> = starts.iter().map(|start| this.ir.index(*start)).collect();
    let sliced = this.spaced(&view, &starts, &strides, shape);
    this.give(op, sliced)
}

pub fn pad(this: &mut Lowering, op: &Operation) -> Lowered {
    let ([view, fill], value) = (operands(op)?, result(op)?);
    let (view, fill) = (this.view(view)?, this.view(fill)?);
    let list = |name, least| amounts(op, name, view.rank(), least, None);
    let (low, high) = (list("edge_padding_low", i64::MIN)?, list("edge_padding_high", i64::MIN)?);
    let padding = |(at, interior)| Padding { low: low[at], interior, high: high[at] };
    let padding: Vec<Padding> = list("interior_padding", 0)?.into_iter().enumerate().map(padding).collect();
    let padded = this.padded((&view, &fill), &padding, |this, shape| this.storage(value, view.element, shape))?;
    this.give(op, padded)
}
