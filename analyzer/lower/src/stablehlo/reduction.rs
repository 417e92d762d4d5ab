//! Reductions over dimensions and over windows, and what picks among elements.

use fusescope_ir::{BinaryOp, Index, IntPredicate, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Operation, ValueId};

use super::combined;
use super::elementwise::ordinal;
use crate::arrays::{Padding, Window, amounts, others, picked};
use crate::build::{Scalar, View};
use crate::guards::Test;
use crate::operands::{attribute, dimensions, operands, result};
use crate::{Lowered, Lowering, malformed, require};

/// The inputs, which have one shape, and the value that each result starts from.
fn inputs_and_starts(this: &mut Lowering, op: &Operation) -> Lowered<(Vec<View>, Vec<View>)> {
    let count = op.results.len();
    require(count > 0 && op.operands.len() == 2 * count, "its operands do not match its results")?;
    let (mut inputs, starts) = (this.views(&op.operands[..count])?, this.views(&op.operands[count..])?);
    inputs[0].shape = this.shape_of_all(&inputs)?;
    Ok((inputs, starts))
}

/// Storage for each value, filled in one nest with the only element of its start.
fn filled(this: &mut Lowering, values: &[ValueId], starts: &[View], shape: &[Index]) -> Lowered<Vec<View>> {
    let storage = |value: &ValueId| Ok(this.storage(*value, this.element(*value)?, shape.to_vec()));
    let targets = values.iter().map(storage).collect::<Lowered<Vec<View>>>()?;
    this.sweep(shape, |this, at| {
        for ((target, start), value) in targets.iter().zip(starts).zip(values) {
            let start = this.only_element(start)?;
            let start = this.ir.convert(start, target.element, this.is_unsigned(*value));
            this.ir.write(target, at, start);
        }
        Ok(())
    })?;
    Ok(targets)
}

/// Combines an element of each input into one of each target.
fn fold<'a>(
    this: &mut Lowering<'a>,
    op: &'a Operation,
    (targets, to): (&[View], &[Scalar]),
    (inputs, from): (&[View], &[Scalar]),
) -> Lowered {
    let elements = targets.iter().map(|target| (target, to)).chain(inputs.iter().map(|input| (input, from)));
    let arguments: Vec<Scalar> = elements.map(|(view, at)| this.ir.read(view, at)).collect();
    let new = combined(this, op, 0, &arguments)?;
    this.write_each(targets, to, &new)
}

pub fn reduce<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let (inputs, starts) = inputs_and_starts(this, op)?;
    let shape = &inputs[0].shape;
    let kept = others(shape.len(), &dimensions(op, "dimensions", shape.len())?);
    let targets = filled(this, &op.results, &starts, &picked(shape, &kept))?;
    this.sweep(shape, |this, at| fold(this, op, (&targets, &picked(at, &kept)), (&inputs, at)))?;
    this.define_all(&op.results, targets)
}

fn windows(op: &Operation, rank: usize) -> Lowered<(Vec<Window>, Vec<Padding>)> {
    let list = |name| amounts(op, name, rank, 1, Some(1));
    let (sizes, strides, dilations) = (list("window_dimensions")?, list("window_strides")?, list("window_dilations")?);
    let (edges, spacings) = (amounts(op, "padding", 2 * rank, i64::MIN, Some(0))?, list("base_dilations")?);
    let dimension = |at: usize| {
        let window = Window { size: sizes[at].into(), stride: strides[at], dilation: dilations[at] };
        (window, Padding { low: edges[2 * at], interior: spacings[at] - 1, high: edges[2 * at + 1] })
    };
    Ok((0..rank).map(dimension).unzip())
}

/// The dimensions in which a window has several elements.
fn spanned(windows: &[Window]) -> Vec<usize> {
    (0..windows.len()).filter(|at| windows[*at].size != 1.into()).collect()
}

/// The element at some `offsets`, one for each spanned dimension, in the window at a place.
fn in_windows(this: &mut Lowering, windows: &[Window], place: &[Scalar], offsets: &[Scalar]) -> Vec<Scalar> {
    let mut all = vec![this.ir.index(0); windows.len()];
    spanned(windows).into_iter().zip(offsets).for_each(|(dimension, offset)| all[dimension] = *offset);
    windows.iter().zip(place).zip(all).map(|((window, place), offset)| this.in_window(window, *place, offset)).collect()
}

pub fn reduce_window<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let (inputs, starts) = inputs_and_starts(this, op)?;
    let rank = inputs[0].rank();
    let (windows, padding) = windows(op, rank)?;
    if let Some((axis, is_backward)) = as_scan(&inputs[0].shape, &windows, &padding) {
        return scan(this, op, (&inputs, &starts), axis, is_backward);
    }
    let padded = inputs.iter().zip(&starts).map(|(input, start)| this.padded_input(input, start, &padding));
    let inputs = padded.collect::<Lowered<Vec<View>>>()?;
    let shape: Vec<Index> = windows.iter().zip(&inputs[0].shape).map(|(window, extent)| window.count(extent)).collect();
    let shape = this.checked_shape(&shape)?;
    let targets = filled(this, &op.results, &starts, &shape)?;
    let extents: Vec<Index> =
        shape.into_iter().chain(spanned(&windows).iter().map(|at| windows[*at].size.clone())).collect();
    this.sweep(&extents, |this, at| {
        let from = in_windows(this, &windows, &at[..rank], &at[rank..]);
        fold(this, op, (&targets, &at[..rank]), (&inputs, &from))
    })?;
    this.define_all(&op.results, targets)
}

/// JAX writes a cumulative sum as windows that each end at one element and are as long as the axis. Gives that axis,
/// and whether they start at the element instead.
fn as_scan(shape: &[Index], windows: &[Window], padding: &[Padding]) -> Option<(usize, bool)> {
    let [axis] = spanned(windows)[..] else { return None };
    let (edge, none) = (shape[axis].as_constant()? - 1, Padding::default());
    let is_plain = windows.iter().all(|window| window.stride == 1 && window.dilation == 1)
        && windows[axis].size == shape[axis]
        && others(shape.len(), &[axis]).iter().all(|other| padding[*other] == none);
    let direction =
        [Padding { low: edge, ..none }, Padding { high: edge, ..none }].iter().position(|it| *it == padding[axis]);
    direction.filter(|_| is_plain).map(|direction| (axis, direction == 1))
}

/// Each window's total follows from its neighbour's. The specification leaves open how often the start is combined.
fn scan<'a>(
    this: &mut Lowering<'a>,
    op: &'a Operation,
    (inputs, starts): (&[View], &[View]),
    axis: usize,
    is_backward: bool,
) -> Lowered {
    let shape = &inputs[0].shape;
    let storage = |value: &ValueId| Ok(this.storage(*value, this.element(*value)?, shape.clone()));
    let results = op.results.iter().map(storage).collect::<Lowered<Vec<View>>>()?;
    let backward: Vec<usize> = is_backward.then_some(axis).into_iter().collect();
    let [targets, inputs] =
        [&results[..], inputs].map(|views| views.iter().map(|view| this.reversed(view, &backward)).collect::<Vec<_>>());
    this.along_axis(shape, axis, |this, at, before| {
        let mut arguments = match before {
            Some(before) => targets.iter().map(|target| this.ir.read(target, before)).collect(),
            None => starts.iter().map(|start| this.only_element(start)).collect::<Lowered<Vec<_>>>()?,
        };
        arguments.extend(inputs.iter().map(|input| this.ir.read(input, at)));
        let new = combined(this, op, 0, &arguments)?;
        this.write_each(&targets, at, &new)
    })?;
    this.define_all(&op.results, results)
}

/// Registers that hold the best candidate so far, and whether there is one.
struct Choice {
    has_one: View,
    parts: Vec<View>,
}

impl Choice {
    fn new(this: &mut Lowering, types: impl IntoIterator<Item = ScalarType>) -> Self {
        let mut register = |name, ty| {
            let (register, zero) = (this.ir.allocate_register(name, ty), this.ir.constant(0, ty));
            this.ir.store(register, Vec::new(), zero);
            this.ir.view(register)
        };
        Self {
            has_one: register("%found", ScalarType::BOOL),
            parts: types.into_iter().map(|ty| register("%best", ty)).collect(),
        }
    }

    fn best(&self, this: &mut Lowering) -> Vec<Scalar> {
        self.parts.iter().map(|part| this.ir.read(part, &[])).collect()
    }

    /// Takes a candidate if it is the first, or unless `stays` holds of the best one.
    fn offer<'a>(
        &self,
        this: &mut Lowering<'a>,
        candidate: &[Scalar],
        stays: impl FnOnce(&mut Lowering<'a>, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered {
        let (best, has_one, yes) = (self.best(this), this.ir.read(&self.has_one, &[]), this.ir.truth(true));
        let stays = stays(this, &best)?;
        let stays = this.combine(BinaryOp::And, has_one, stays)?;
        let new: Vec<Scalar> =
            best.iter().zip(candidate).map(|(best, new)| this.ir.select(stays, *best, *new)).collect();
        this.ir.write(&self.has_one, &[], yes);
        this.write_each(&self.parts, &[], &new)
    }
}

/// The gradient of a pooling: each element of the source goes to the element that its window selects.
pub fn select_and_scatter<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let [input, source, start] = operands(op)?;
    let (input, source, start) = (this.view(input)?, this.view(source)?, this.view(start)?);
    require(source.rank() == input.rank(), "the ranks of its operands differ")?;
    let (windows, padding) = windows(op, input.rank())?;
    let (targets, spanned) = (filled(this, &[result(op)?], &[start], &input.shape)?, spanned(&windows));
    let locate = |this: &mut Lowering, place: &[Scalar], offsets: &[Scalar]| {
        let (mut element, mut inside) = (in_windows(this, &windows, place, offsets), Test::default());
        for ((coordinate, padding), extent) in element.iter_mut().zip(&padding).zip(&input.shape) {
            let low = this.ir.index(padding.low);
            *coordinate = this.ir.exact(BinaryOp::SubI, *coordinate, low);
            inside.require_within(&mut this.ir, *coordinate, extent);
        }
        (element, inside)
    };
    this.sweep(&source.shape, |this, place| {
        let choice = Choice::new(this, [input.element].into_iter().chain(spanned.iter().map(|_| ScalarType::Index)));
        let sizes = spanned.iter().map(|at| (input.rank() + at, &windows[*at].size));
        this.loops(sizes, LoopOrigin::Operation, |this, offsets| {
            let (element, inside) = locate(this, place, offsets);
            this.when(inside, |this| {
                let value = this.ir.read(&input, &element);
                choice.offer(this, &[&[value], offsets].concat(), |this, best| {
                    combined(this, op, 0, &[best[0], value])?.pop().ok_or_else(|| malformed("it selects by nothing"))
                })
            })
        })?;
        // Where the window has no element, its first place is outside too.
        let best = choice.best(this);
        let (element, inside) = locate(this, place, &best[1..]);
        this.when(inside, |this| {
            let arguments = [this.ir.read(&targets[0], &element), this.ir.read(&source, place)];
            let new = combined(this, op, 1, &arguments)?;
            this.write_each(&targets, &element, &new)
        })
    })?;
    this.define_all(&op.results, targets)
}

/// One pass over the row for each of the `k` largest. Equal elements keep their order.
pub fn top_k(this: &mut Lowering, op: &Operation) -> Lowered {
    let ([operand], &[values, positions]) = (operands(op)?, &op.results[..]) else {
        return Err(malformed("it needs two results"));
    };
    let (input, position_type) = (this.view(operand)?, this.element(positions)?);
    let (length, rows) = input.shape.split_last().ok_or_else(|| malformed("its operand has rank 0"))?;
    let fits = |k: &i64| *k >= 0 && length.as_constant().is_none_or(|length| *k <= length);
    let shape = [rows, &[attribute(op, "k", |k: &Attribute| k.as_integer().filter(fits))?.into()]].concat();
    require(!position_type.is_float(), "its indices are not integers")?;
    let targets =
        [this.storage(values, input.element, shape.clone()), this.storage(positions, position_type, shape.clone())];
    let [above, equal] =
        [if this.is_unsigned(operand) { IntPredicate::Ugt } else { IntPredicate::Sgt }, IntPredicate::Eq];
    let precedes = |this: &mut Lowering, first: &[Scalar], second: &[Scalar]| {
        let mut key = |value| if input.element.is_float() { ordinal(this, value) } else { Ok(value) };
        let (a, b) = (key(first[0])?, key(second[0])?);
        let [is_above, is_equal] = [above, equal].map(|predicate| this.ir.compare(predicate, a, b));
        let is_earlier = this.ir.compare(IntPredicate::Slt, first[1], second[1]);
        let wins_tie = this.ir.both(Some(is_equal), is_earlier);
        this.combine(BinaryOp::Or, is_above, wins_tie)
    };
    this.along_axis(&shape, rows.len(), |this, at, before| {
        let choice = Choice::new(this, [input.element, position_type]);
        this.loops([(shape.len(), length)], LoopOrigin::Operation, |this, position| {
            let value = this.ir.read(&input, &[&at[..rows.len()], position].concat());
            let (candidate, mut is_left) =
                ([value, this.ir.convert(position[0], position_type, false)], Test::default());
            if let Some(before) = before {
                let last = targets.each_ref().map(|target| this.ir.read(target, before));
                let follows = precedes(this, &last, &candidate)?;
                is_left.require(&mut this.ir, follows);
            }
            this.when(is_left, |this| choice.offer(this, &candidate, |this, best| precedes(this, best, &candidate)))
        })?;
        let best = choice.best(this);
        this.write_each(&targets, at, &best)
    })?;
    this.define_all(&op.results, targets)
}
