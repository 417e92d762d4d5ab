//! Products of matrices, and convolutions. Each is a fill and one nest, and sums in the type of its result.

use fusescope_ir::Index;
use fusescope_mlir::{Attribute, Operation, ValueId};

use super::{Numbers, angled};
use crate::arrays::{Padding, Window, amounts, others, picked};
use crate::build::{Scalar, View};
use crate::operands::{attribute, operands, result, senseless};
use crate::{Lowered, Lowering, require};

fn zeros(this: &mut Lowering, value: ValueId, shape: Vec<Index>) -> Lowered<View> {
    let zero = this.ir.constant(0, this.element(value)?);
    this.duplicate(value, &this.ir.splat(zero, shape))
}

/// Adds the product of an element of each operand to one of the result.
fn accumulate(this: &mut Lowering, op: &Operation, views: [&View; 3], places: [&[Scalar]; 3]) -> Lowered {
    let factors = [0, 1].map(|side| {
        let element = this.ir.read(views[side], places[side]);
        this.ir.convert(element, views[2].element, this.is_unsigned(op.operands[side]))
    });
    this.add_product(views[2], places[2], factors)
}

pub fn dot(this: &mut Lowering, op: &Operation) -> Lowered {
    let [left, right] = operands(op)?;
    let (left, right) = (this.view(left)?, this.view(right)?);
    let (batching, contracting) = if op.name.ends_with("general") {
        #[rustfmt::skip]
        let fields =
            ["lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions", "rhs_contracting_dimensions"];
        let numbers = Numbers::of(op, "dot_dimension_numbers", &fields)?;
        let pair = |at: usize| {
            Ok([numbers.dimensions(fields[at], left.rank())?, numbers.dimensions(fields[at + 1], right.rank())?])
        };
        (pair(0)?, pair(2)?)
    } else {
        require(left.rank() > 0 && right.rank() > 0, "an operand of it has rank 0")?;
        ([Vec::new(), Vec::new()], [vec![left.rank() - 1], vec![0]])
    };
    let (batch, depth) = (batching[0].len(), contracting[0].len());
    // With their dimensions in the order batch, free, contracting.
    let mut sides = Vec::new();
    for ((view, batching), contracting) in [left, right].iter().zip(batching).zip(contracting) {
        let order =
            [&batching[..], &others(view.rank(), &[&batching[..], &contracting].concat()), &contracting].concat();
        let fits = (batching.len(), contracting.len(), order.len()) == (batch, depth, view.rank());
        require(fits, "its dimension numbers do not match its operands")?;
        sides.push(this.transposed(view, &order));
    }
    let left_end = sides[0].rank() - depth;
    let mut extents = [&sides[0].shape[..left_end], &sides[1].shape[batch..]].concat();
    let rank = extents.len() - depth;
    for (at, extent) in (0..batch).zip(&sides[1].shape).chain((rank..).zip(&sides[0].shape[left_end..])) {
        extents[at] = this.common_extent(&extents[at], extent)?;
    }
    let shape = this.checked_shape(&extents[..rank])?;
    let target = zeros(this, result(op)?, shape)?;
    this.sweep(&extents, |this, at| {
        let places = [[&at[..left_end], &at[rank..]].concat(), [&at[..batch], &at[left_end..]].concat()];
        accumulate(this, op, [&sides[0], &sides[1], &target], [&places[0], &places[1], &at[..rank]])
    })?;
    this.give(op, target)
}

/// From `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`: where the input and the output have their batch, their feature and
/// each spatial dimension, and the kernel its output feature, its input feature and each spatial dimension.
fn layouts(op: &Operation, rank: usize) -> Option<Vec<Vec<usize>>> {
    let lists = angled(op, "dimension_numbers")?.split('[').skip(1).map(|list| list.split(']').next());
    let layout = |(list, letters): (Option<&str>, [&str; 2])| {
        let labels: Vec<&str> = list?.split(',').map(str::trim).collect();
        let wanted = letters.map(str::to_owned).into_iter().chain((0..rank.checked_sub(2)?).map(|at| at.to_string()));
        let positions = wanted.map(|label| labels.iter().position(|other| *other == label));
        positions.collect::<Option<Vec<usize>>>().filter(|_| labels.len() == rank)
    };
    lists.zip([["b", "f"], ["o", "i"], ["b", "f"]]).map(layout).collect::<Option<Vec<_>>>().filter(|all| all.len() == 3)
}

pub fn convolution(this: &mut Lowering, op: &Operation) -> Lowered {
    let [input, kernel] = operands(op)?;
    let (input, kernel) = (this.view(input)?, this.view(kernel)?);
    let rank = input.rank();
    let layouts = layouts(op, rank).filter(|_| kernel.rank() == rank).ok_or_else(|| senseless("dimension_numbers"))?;
    let (of_input, of_kernel, of_output) = (&layouts[0], &layouts[1], &layouts[2]);
    let list = |name, least, default| amounts(op, name, rank - 2, least, Some(default));
    let (strides, dilations, spacings) =
        (list("window_strides", 1, 1)?, list("rhs_dilation", 1, 1)?, list("lhs_dilation", 1, 1)?);
    let (edges, is_reversed) =
        (amounts(op, "padding", 2 * (rank - 2), i64::MIN, Some(0))?, list("window_reversal", 0, 0)?);

    let (mut padding, mut windows, mut reversed) = (vec![Padding::default(); rank], Vec::new(), Vec::new());
    for at in 0..rank - 2 {
        padding[of_input[at + 2]] = Padding { low: edges[2 * at], interior: spacings[at] - 1, high: edges[2 * at + 1] };
        windows.push(Window {
            size: kernel.shape[of_kernel[at + 2]].clone(),
            stride: strides[at],
            dilation: dilations[at],
        });
        reversed.extend((is_reversed[at] != 0).then_some(of_kernel[at + 2]));
    }
    let zero = this.ir.constant(0, input.element);
    let (input, kernel) =
        (this.padded_input(&input, &this.ir.splat(zero, Vec::new()), &padding)?, this.reversed(&kernel, &reversed));

    let group_count = |name| attribute(op, name, |count: &Attribute| count.as_integer().filter(|count| *count > 0));
    let (feature_groups, batch_groups) = (group_count("feature_group_count")?, group_count("batch_group_count")?);
    let groups = feature_groups.max(batch_groups);
    let share = |extent: &Index, parts: i64| {
        let is_even = parts == 1 || extent.as_constant().is_some_and(|extent| extent % parts == 0);
        require(is_even && feature_groups.min(batch_groups) == 1, "its groups do not divide its operands")?;
        Ok(extent.floor_div(parts))
    };
    let (batch, outputs) =
        (share(&input.shape[of_input[0]], batch_groups)?, share(&kernel.shape[of_kernel[0]], groups)?);
    let inputs = this.common_extent(&share(&input.shape[of_input[1]], feature_groups)?, &kernel.shape[of_kernel[1]])?;
    let mut shape = vec![batch.clone(); rank];
    shape[of_output[1]] = kernel.shape[of_kernel[0]].clone();
    for (at, window) in windows.iter().enumerate() {
        shape[of_output[at + 2]] = window.count(&input.shape[of_input[at + 2]]);
    }
    let shape = this.checked_shape(&shape)?;
    let target = zeros(this, result(op)?, shape.clone())?;

    // The loops are the output's, with one more for its groups, and then those of the kernel's that are summed.
    let (feature, summed) = (of_output[1], others(rank, &[of_kernel[0]]));
    let is_split = groups > 1 && outputs != 1.into();
    let mut extents = [shape, picked(&kernel.shape, &summed)].concat();
    if is_split {
        extents.splice(feature..=feature, [groups.into(), outputs.clone()]);
    }
    this.sweep(&extents, |this, at| {
        let mut at = at.to_vec();
        let group = if groups > 1 { at[feature] } else { this.ir.index(0) };
        let in_group = |this: &mut Lowering, offset, size: &Index| {
            let size = this.ir.index(size);
            this.ir.plus_product(offset, group, size)
        };
        if is_split {
            let offset = at.remove(feature + 1);
            at[feature] = in_group(this, offset, &outputs);
        }
        let mut of_weight = at.split_off(rank);
        of_weight.insert(of_kernel[0], at[feature]);
        let mut from = vec![at[of_output[0]]; rank];
        from[of_input[1]] = of_weight[of_kernel[1]];
        let (grouped, size) = if batch_groups > 1 { (of_input[0], &batch) } else { (of_input[1], &inputs) };
        from[grouped] = in_group(this, from[grouped], size);
        for (position, window) in (2..).zip(&windows) {
            from[of_input[position]] = this.in_window(window, at[of_output[position]], of_weight[of_kernel[position]]);
        }
        accumulate(this, op, [&input, &kernel, &target], [&from, &of_weight, &at])
    })?;
    this.give(op, target)
}
