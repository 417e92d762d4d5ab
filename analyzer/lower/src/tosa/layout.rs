//! Operations that arrange, pick or resample elements.

use fusescope_ir::{BinaryOp, Index, ScalarType};
use fusescope_mlir::{Attribute, Operation};

use super::{constant_list, input, optional_element};
use crate::arrays::{Padding, checked_amounts};
use crate::build::{Scalar, View};
use crate::operands::{attribute, dimension, operands, result, senseless};
use crate::{Lowered, Lowering, require, unmodelled};

/// A [`constant_list`] of `count` amounts of at least `least`.
fn amounts(
    this: &Lowering,
    op: &Operation,
    (name, position): (&str, usize),
    count: usize,
    least: i64,
) -> Lowered<Vec<i64>> {
    checked_amounts(Some(constant_list(this, op, name, position)?), count, least).ok_or_else(|| senseless(name))
}

/// One size may be -1, which takes what is left.
pub fn reshape(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, value) = (input(this, op)?, result(op)?);
    if let Ok(shape) = this.fixed_shape(value) {
        return this.give_reshaped(op, &view, shape);
    }
    let sizes = constant_list(this, op, "new_shape", 1)?;
    let known: Vec<Index> = sizes.iter().filter(|size| **size >= 0).map(|size| Index::from(*size)).collect();
    require(known.len() + 1 >= sizes.len() && !sizes.contains(&0), "its shape is ambiguous")?;
    let (all, part) = (this.ir.product(&view.shape), this.ir.product(&known));
    let rest = this.ir.exact(BinaryOp::FloorDivSI, all, part);
    let extents: Vec<Scalar> = sizes.iter().map(|size| if *size < 0 { rest } else { this.ir.index(*size) }).collect();
    let shape = this.sizes(&extents)?;
    this.give_reshaped(op, &view, shape)
}

pub fn transpose(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = input(this, op)?;
    let order: Vec<usize> =
        amounts(this, op, ("perms", 1), view.rank(), 0)?.into_iter().map(|it| it as usize).collect();
    require((0..view.rank()).all(|old| order.contains(&old)), "its `perms` is not a permutation")?;
    let transposed = this.transposed(&view, &order);
    this.give(op, transposed)
}

pub fn reverse(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = input(this, op)?;
    let reversed = this.reversed(&view, &[dimension(op, "axis", view.rank())?]);
    this.give(op, reversed)
}

/// A size of -1 reaches to the end.
pub fn slice(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = input(this, op)?;
    let (starts, sizes) =
        (amounts(this, op, ("start", 1), view.rank(), 0)?, amounts(this, op, ("size", 2), view.rank(), -1)?);
    let extent = |at: usize| if sizes[at] < 0 { &view.shape[at] - starts[at] } else { sizes[at].into() };
    let shape = this.checked_shape(&(0..view.rank()).map(extent).collect::<Vec<_>>())?;
    let is_inside = |at: usize| (&view.shape[at] - &shape[at]).as_constant().is_none_or(|room| starts[at] <= room);
    require((0..view.rank()).all(is_inside), "a range of it is outside its operand")?;
    let starts: Vec<Scalar> = starts.iter().map(|start| this.ir.index(*start)).collect();
    let sliced = this.spaced(&view, &starts, &vec![1; view.rank()], shape);
    this.give(op, sliced)
}

/// A broadcast with a new dimension before each old one, and then a reshape that merges the pairs.
pub fn tile(this: &mut Lowering, op: &Operation) -> Lowered {
    let view = input(this, op)?;
    let multiples = amounts(this, op, ("multiples", 1), view.rank(), 1)?;
    let pairs = view.shape.iter().zip(multiples);
    let shape = this.checked_shape(&pairs.clone().map(|(extent, times)| extent * times).collect::<Vec<_>>())?;
    let apart: Vec<Index> = pairs.flat_map(|(extent, times)| [times.into(), extent.clone()]).collect();
    let repeated = this.stretched(&view, &apart, &(1..apart.len()).step_by(2).collect::<Vec<_>>())?;
    this.give_reshaped(op, &repeated, shape)
}

pub fn pad(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, value) = (input(this, op)?, result(op)?);
    let edges = amounts(this, op, ("padding", 1), 2 * view.rank(), 0)?;
    let padding: Vec<Padding> =
        edges.chunks(2).map(|pair| Padding { low: pair[0], interior: 0, high: pair[1] }).collect();
    let fill = match op.operands.get(2) {
        Some(fill) => this.view(*fill)?,
        None => optional_element(this, op, 2, &view).map(|zero| this.ir.splat(zero, Vec::new()))?,
    };
    let padded = this.padded((&view, &fill), &padding, |this, shape| this.storage(value, view.element, shape))?;
    this.give(op, padded)
}

/// The shape of the rows that `indices` picks from `values`.
fn picked_shape(this: &mut Lowering, values: &View, indices: &View) -> Lowered<Vec<Index>> {
    require(
        values.rank() == 3 && indices.rank() == 2 && !indices.element.is_float(),
        "its operands have the wrong types",
    )?;
    Ok(vec![
        this.common_extent(&values.shape[0], &indices.shape[0])?,
        indices.shape[1].clone(),
        values.shape[2].clone(),
    ])
}

fn picked_element(this: &mut Lowering, indices: &View, at: &[Scalar]) -> [Scalar; 3] {
    let row = this.ir.read(indices, &at[..2]);
    [at[0], this.ir.convert(row, ScalarType::Index, false), at[2]]
}

pub fn gather(this: &mut Lowering, op: &Operation) -> Lowered {
    let views = this.views(&operands::<2>(op)?)?;
    let shape = picked_shape(this, &views[0], &views[1])?;
    let gathered = this.tabulate(result(op)?, shape, |this, at| {
        let from = picked_element(this, &views[1], at);
        Ok(this.ir.read(&views[0], &from))
    })?;
    this.give(op, gathered)
}

pub fn scatter(this: &mut Lowering, op: &Operation) -> Lowered {
    let views = this.views(&operands::<3>(op)?)?;
    let mut picked = views[2].clone();
    picked.shape = picked_shape(this, &views[0], &views[1])?;
    let (shape, target) = (this.common_shape(&picked, &views[2])?, this.updatable(op, op.operands[0], result(op)?)?);
    this.sweep(&shape, |this, at| {
        let to = picked_element(this, &views[1], at);
        this.copy_element(&views[2], at, &target, &to)
    })?;
    this.give(op, target)
}

/// Along each axis of the image, output `o` lies at `(o · denominator + offset) / numerator` in the input.
pub fn resize(this: &mut Lowering, op: &Operation) -> Lowered {
    let (view, value) = (input(this, op)?, result(op)?);
    require(view.rank() == 4, "its input does not have rank 4")?;
    let (scales, offsets) = (amounts(this, op, ("scale", 1), 4, 1)?, amounts(this, op, ("offset", 2), 2, i64::MIN)?);
    let (borders, ty) = (amounts(this, op, ("border", 3), 2, i64::MIN)?, this.element(value)?);
    let is_bilinear = attribute(op, "mode", Attribute::keyword)? == "BILINEAR";
    if is_bilinear && !(ty.is_float() && ty == view.element) {
        return Err(unmodelled("only floats are interpolated"));
    }
    let mut shape = view.shape.clone();
    for axis in 0..2 {
        let span = (&view.shape[axis + 1] - 1) * scales[2 * axis] - offsets[axis] + borders[axis];
        shape[axis + 1] = span.floor_div(scales[2 * axis + 1]) + 1;
    }
    let shape = this.checked_shape(&shape)?;
    let resized = this.tabulate(value, shape, |this, at| {
        // The neighbours before and after, and how far the output is from the first.
        let [rows, columns] = [0, 1].map(|axis| {
            let (numerator, last) = (scales[2 * axis], &view.shape[axis + 1] - 1);
            let nudge = if is_bilinear { 0 } else { numerator / 2 };
            let [start, step, divisor, one] =
                [offsets[axis] + nudge, scales[2 * axis + 1], numerator, 1].map(|amount| this.ir.index(amount));
            let position = this.ir.plus_product(start, at[axis + 1], step);
            // Before the first input, both neighbours are that one, and only the rounding depends on the rest's sign.
            let (before, rest) =
                (this.ir.split(position, divisor).0, this.ir.binary(BinaryOp::RemSI, position, divisor));
            let after = this.ir.plus_product(before, one, one);
            ([before, after].map(|neighbour| this.clamped(neighbour, &last)), rest, numerator, last == 0.into())
        });
        let element =
            |this: &mut Lowering, y: usize, x: usize| this.ir.read(&view, &[at[0], rows.0[y], columns.0[x], at[3]]);
        if !is_bilinear {
            return Ok(element(this, 0, 0));
        }
        let between = |this: &mut Lowering,
                       [first, second]: [Scalar; 2],
                       (_, rest, numerator, is_single): (_, Scalar, i64, bool)| {
            if is_single {
                return first;
            }
            let (rest, [one, whole]) =
                (this.ir.convert(rest, ty, false), [1.0, numerator as f64].map(|it| this.number(it, ty)));
            let far = this.ir.binary(BinaryOp::DivF, rest, whole);
            let near = this.ir.binary(BinaryOp::SubF, one, far);
            let [first, second] = [(first, near), (second, far)].map(|(a, b)| this.ir.binary(BinaryOp::MulF, a, b));
            this.ir.binary(BinaryOp::AddF, first, second)
        };
        let lines = [0, 1].map(|y| {
            let pair = [0, 1].map(|x| element(this, y, x));
            between(this, pair, columns)
        });
        Ok(between(this, lines, rows))
    })?;
    this.give(op, resized)
}
