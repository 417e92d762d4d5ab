//! Operations that take their sizes from operands, as `jax.export` prints them for symbolic shapes.

use fusescope_ir::{BinaryOp, Index, ScalarType};
use fusescope_mlir::{Attribute, Operation, ValueId};

use super::layout::counted;
use crate::arrays::checked_amounts;
use crate::build::{Scalar, Source};
use crate::operands::{dimension, dimensions, operands, result};
use crate::table::short_name;
use crate::{Lowered, Lowering, malformed, require, unmodelled};

/// The size is an `i32` by the specification, so it fits one.
pub fn dimension_size(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = this.view(operands::<1>(op)?[0])?;
    let extent = view.shape[dimension(op, "dimension", view.rank())?].clone();
    require(extent.as_constant().is_none_or(|extent| extent <= i32::MAX.into()), "the size does not fit its result")?;
    let extent = this.ir.affine(extent, ScalarType::Int(32));
    this.give(op, this.ir.splat(extent, Vec::new()))
}

/// A short list of integers that follow from sizes is kept as those integers, and needs no nest.
pub fn concatenate(this: &mut Lowering, op: &Operation) -> Lowered {
    let parts = this.views(&op.operands)?;
    let (element, shape) = (this.element(result(op)?)?, vec![Index::from(parts.len() as i64)]);
    let sizes = parts.iter().map(|part| match part.source {
        Source::Splat(size) if part.shape == [1.into()] && this.ir[size].is_closed && part.element == element => {
            Some(size)
        }
        _ => None,
    });
    match sizes.collect::<Option<Vec<Scalar>>>() {
        Some(sizes) if !element.is_float() && this.few_lanes(&shape).is_some() => {
            let list = this.ir.lanes(sizes, element, shape);
            this.give(op, list)
        }
        _ => this.concat(op, "dimension"),
    }
}

/// The `count` elements of a list of sizes, as indices.
pub fn listed(this: &mut Lowering, list: ValueId, count: usize) -> Lowered<Vec<Scalar>> {
    let view = this.view(list)?;
    require(
        view.shape == [(count as i64).into()] && !view.element.is_float(),
        "a list of its sizes has the wrong type",
    )?;
    let constant = this.tree.producer(list).filter(|op| short_name(op) == "constant");
    if let Some(sizes) = constant.and_then(|op| op.attribute("value")?.integers()).filter(|sizes| sizes.len() == count)
    {
        return Ok(sizes.into_iter().map(|size| this.ir.index(size)).collect());
    }
    let size = |position| {
        let position = this.ir.index(position);
        let size = this.ir.read(&view, &[position]);
        this.ir.as_size(size)
    };
    Ok((0..count as i64).map(size).collect())
}

/// The result's extents: those of its type, and the list's in place of each `?`.
fn extents(this: &mut Lowering, op: &Operation, list: ValueId) -> Lowered<Vec<Scalar>> {
    let declared = this.declared_shape(result(op)?)?;
    let given = listed(this, list, declared.len())?;
    Ok(declared.iter().zip(given).map(|(declared, given)| declared.map_or(given, |size| this.ir.index(size))).collect())
}

fn shape(this: &mut Lowering, op: &Operation, list: ValueId) -> Lowered<Vec<Index>> {
    extents(this, op, list).and_then(|extents| this.sizes(&extents))
}

pub fn iota(this: &mut Lowering, op: &Operation) -> Lowered {
    shape(this, op, operands::<1>(op)?[0]).and_then(|shape| counted(this, op, shape))
}

pub fn reshape(this: &mut Lowering, op: &Operation) -> Lowered {
    let [operand, list] = operands(op)?;
    let (view, extents) = (this.view(operand)?, extents(this, op, list)?);
    let shape = this.sizes(&extents)?;
    this.ir.find_products(&view.shape, &extents, &shape);
    this.give_reshaped(op, &view, shape)
}

/// A `?` size that is not known to be the result's may turn out to be 1.
pub fn broadcast_in_dim(this: &mut Lowering, op: &Operation) -> Lowered {
    let [operand, list] = operands(op)?;
    let (view, shape) = (this.view(operand)?, shape(this, op, list)?);
    let places = dimensions(op, "broadcast_dimensions", shape.len())?;
    require(places.len() == view.rank(), "its dimensions do not match its operand's rank")?;
    let is_known = |(own, place): (&Index, &usize)| {
        own.as_constant().is_some() || this.ir.unified(own) == this.ir.unified(&shape[*place])
    };
    let stretched = match view.shape.iter().zip(&places).all(is_known) {
        true => this.stretched(&view, &shape, &places)?,
        false => {
            this.tabulate(result(op)?, shape.clone(), |this, at| Ok(this.read_stretched(&view, &shape, &places, at)))?
        }
    };
    this.give(op, stretched)
}

pub fn slice(this: &mut Lowering, op: &Operation) -> Lowered {
    let [operand, starts, limits, strides] = operands(op)?;
    let view = this.view(operand)?;
    let [starts, limits, strides] = [starts, limits, strides].map(|list| listed(this, list, view.rank()));
    let (starts, limits, strides) = (starts?, limits?, strides?.iter().map(|it| this.ir.as_integer(*it)).collect());
    let strides =
        checked_amounts(strides, view.rank(), 1).ok_or_else(|| unmodelled("its strides are not positive constants"))?;
    let extent = |((start, limit), stride): ((&Scalar, Scalar), &i64)| {
        let (span, stride) = (this.ir.exact(BinaryOp::SubI, limit, *start), this.ir.index(*stride));
        this.ir.exact(BinaryOp::CeilDivSI, span, stride)
    };
    let extents: Vec<Scalar> = starts.iter().zip(limits).zip(&strides).map(extent).collect();
    let shape = this.sizes(&extents)?;
    let sliced = this.spaced(&view, &starts, &strides, shape);
    this.give(op, sliced)
}

/// Like a `cf.assert`, an assertion on shapes is taken to hold.
pub fn custom_call(_: &mut Lowering, op: &Operation) -> Lowered {
    let target = op.attribute("call_target_name").and_then(|name| name.as_symbol().or(Attribute::as_str(name)));
    match target.ok_or_else(|| malformed("it names no target"))? {
        "shape_assertion" => Ok(()),
        _ => Err(unmodelled("it runs code that the file does not hold")),
    }
}
