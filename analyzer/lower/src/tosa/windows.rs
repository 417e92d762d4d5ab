//! Convolutions and poolings, over images whose batch is first and whose channels are last.

use fusescope_ir::{BinaryOp, Index, ScalarType, UnaryOp};
use fusescope_mlir::{Attribute, Operation};

use super::elementwise::extremes;
use super::quantized::{WIDE, clipped, scaled};
use super::reduction::{accumulator, centred, give_sums, start};
use super::{input, optional_element};
use crate::arrays::{Padding, Window, amounts};
use crate::build::{Scalar, View};
use crate::operands::{leading, result};
use crate::table::short_name;
use crate::{Lowered, Lowering, require};

/// A padded image, and the windows that slide over it.
struct Image {
    view: View,
    windows: Vec<Window>,
    padding: Vec<Padding>,
}

impl Image {
    /// For a window of these sizes. The padding is copies of the only element of `fill`.
    fn of(this: &mut Lowering, op: &Operation, sizes: &[Index], fill: &View) -> Lowered<Self> {
        let (view, count) = (input(this, op)?, sizes.len());
        require(view.rank() == count + 2, "its input has the wrong rank")?;
        let is_transposed = short_name(op) == "transpose_conv2d";
        let edges = match is_transposed {
            true => amounts(op, "out_pad", 2 * count, i64::MIN, None)?,
            false => amounts(op, "pad", 2 * count, 0, None)?,
        };
        let (strides, dilations) =
            (amounts(op, "stride", count, 1, None)?, amounts(op, "dilation", count, 1, Some(1))?);
        let (mut padding, mut windows) = (vec![Padding::default(); count + 2], Vec::new());
        for (axis, size) in sizes.iter().enumerate() {
            // A transposed convolution is a plain one over an input that is spread out by the stride.
            let (margin, interior, stride) = match size.as_constant().filter(|size| *size < 1 << 31) {
                Some(size) if is_transposed => (size - 1, strides[axis] - 1, 1),
                _ => require(!is_transposed, "the size of its kernel is not known").map(|()| (0, 0, strides[axis]))?,
            };
            padding[axis + 1] = Padding { low: edges[2 * axis] + margin, interior, high: edges[2 * axis + 1] + margin };
            windows.push(Window { size: size.clone(), stride, dilation: dilations[axis] });
        }
        Ok(Self { view: this.padded_input(&view, fill, &padding)?, windows, padding })
    }

    fn output_shape(&self, this: &mut Lowering, channels: &Index) -> Lowered<Vec<Index>> {
        let places = self.windows.iter().zip(&self.view.shape[1..]).map(|(window, extent)| window.count(extent));
        this.checked_shape(
            &[self.view.shape[0].clone()].into_iter().chain(places).chain([channels.clone()]).collect::<Vec<_>>(),
        )
    }

    /// The element at some offsets in the window of an output.
    fn element(&self, this: &mut Lowering, output: &[Scalar], offsets: &[Scalar], channel: Scalar) -> Vec<Scalar> {
        let axes = self.windows.iter().zip(&output[1..]).zip(offsets);
        let within = axes.map(|((window, place), offset)| this.in_window(window, *place, *offset));
        [output[0]].into_iter().chain(within).chain([channel]).collect()
    }
}

/// The zero point at a position, as padding.
fn zero_point(this: &mut Lowering, op: &Operation, position: usize) -> Lowered<View> {
    let input = input(this, op)?;
    match op.operands.get(position).filter(|_| !input.element.is_float()) {
        Some(operand) => this.view(*operand),
        None => optional_element(this, op, usize::MAX, &input).map(|zero| this.ir.splat(zero, Vec::new())),
    }
}

fn sum_type(this: &Lowering, op: &Operation) -> Lowered<ScalarType> {
    let own = this.element(result(op)?)?;
    let ty = op.attribute("acc_type").and_then(Attribute::as_type).map_or(Some(own), |ty| ty.scalar());
    ty.filter(|ty| ty.is_float() == own.is_float()).ok_or_else(|| crate::operands::senseless("acc_type"))
}

/// The weights are `[outputs, window…, inputs]`, or `[window…, inputs, multiplier]` if each input has its own.
pub fn convolution(this: &mut Lowering, op: &Operation) -> Lowered {
    let (views, ty, name) = (this.views(&leading::<3>(op)?.0)?, sum_type(this, op)?, short_name(op));
    let (rank, is_depthwise, bias) = (if name == "conv3d" { 5 } else { 4 }, name == "depthwise_conv2d", &views[2]);
    require(views[1].rank() == rank && bias.rank() == 1, "its weights or its bias have the wrong rank")?;
    let weights = this.reversed(&views[1], if name == "transpose_conv2d" { &[1, 2] } else { &[] });
    let sizes = if is_depthwise { &weights.shape[..2] } else { &weights.shape[1..rank - 1] };
    let fill = zero_point(this, op, 3)?;
    let image = Image::of(this, op, sizes, &fill)?;
    let inputs =
        this.common_extent(&image.view.shape[rank - 1], &weights.shape[if is_depthwise { 2 } else { rank - 1 }])?;
    let outputs = if is_depthwise { this.ir.product(&weights.shape[2..]) } else { this.ir.index(&weights.shape[0]) };
    let outputs = this.ir.bound(outputs);
    let shape = image.output_shape(this, &outputs)?;
    let bias = this.stretched(bias, &shape, &[rank - 1])?;
    let with_bias = |this: &mut Lowering, at: &[Scalar]| {
        let bias = this.ir.read(&bias, at);
        this.ir.convert(bias, ty, false)
    };
    let accumulate = |this: &mut Lowering, sums: &View, [to, from, weight]: [&[Scalar]; 3]| {
        let factors = [centred(this, op, (&image.view, from), 3, ty)?, centred(this, op, (&weights, weight), 4, ty)?];
        this.add_product(sums, to, factors)
    };
    if !is_depthwise {
        let is_own = ty == this.element(result(op)?)?;
        let sums =
            if is_own { this.storage(result(op)?, ty, shape.clone()) } else { this.scratch("%sum", ty, shape.clone()) };
        this.sweep(&shape, |this, at| {
            let first = with_bias(this, at);
            this.write_checked(&sums, at, first)
        })?;
        this.sweep(&[&shape, sizes, &[inputs]].concat(), |this, at| {
            let (to, summed) = at.split_at(rank);
            let from = image.element(this, to, summed, summed[rank - 2]);
            accumulate(this, &sums, [to, &from, &[&[to[rank - 1]], summed].concat()])
        })?;
        return give_sums(this, op, sums);
    }
    // The bias comes last here, and each input channel's outputs have a loop of their own.
    let apart = [&shape[..3], &[inputs, weights.shape[3].clone()]].concat();
    let (sums, zero) = (this.scratch("%sum", ty, apart.clone()), this.ir.constant(0, ty));
    this.copy(&this.ir.splat(zero, apart.clone()), &sums)?;
    this.sweep(&[&apart, sizes].concat(), |this, at| {
        let (to, offsets) = at.split_at(5);
        let from = image.element(this, to, offsets, to[3]);
        accumulate(this, &sums, [to, &from, &[offsets, &to[3..]].concat()])
    })?;
    let (sums, own) = (this.ir.reshaped(&sums, shape.clone()), this.element(result(op)?)?);
    let biased = this.tabulate(result(op)?, shape, |this, at| {
        let [bias, sum] = [this.ir.read(&bias, at), this.ir.read(&sums, at)].map(|it| this.ir.convert(it, own, false));
        this.combine(if own.is_float() { BinaryOp::AddF } else { BinaryOp::AddI }, bias, sum)
    })?;
    this.give(op, biased)
}

/// Combines the elements of each window into storage that `allocate` fills from a view. Padding is `first` too.
fn pooled<'a>(
    this: &mut Lowering<'a>,
    op: &Operation,
    (combining, ty): (BinaryOp, ScalarType),
    allocate: impl FnOnce(&mut Lowering<'a>, &View) -> Lowered<View>,
) -> Lowered<(Image, View)> {
    let sizes: Vec<Index> = amounts(op, "kernel", 2, 1, None)?.into_iter().map(Index::from).collect();
    let (fill, first) = (start(this, combining, input(this, op)?.element), start(this, combining, ty));
    let image = Image::of(this, op, &sizes, &this.ir.splat(fill, Vec::new()))?;
    let shape = image.output_shape(this, &image.view.shape[3])?;
    let totals = allocate(this, &this.ir.splat(first, shape.clone()))?;
    this.sweep(&[shape, sizes].concat(), |this, at| {
        let from = image.element(this, &at[..4], &at[4..], at[3]);
        let element = this.ir.read(&image.view, &from);
        let element = this.ir.convert(element, ty, false);
        this.update(&totals, &at[..4], |this, old| this.combine(combining, old, element))
    })?;
    Ok((image, totals))
}

pub fn max_pool(this: &mut Lowering, op: &Operation) -> Lowered {
    let ty = input(this, op)?.element;
    let combining = match extremes(op, true) {
        _ if this.is_unsigned(op.operands[0]) => BinaryOp::MaxUI,
        either => either[usize::from(!ty.is_float())],
    };
    let (_, largest) = pooled(this, op, (combining, ty), |this, first| accumulator(this, op, first))?;
    this.give(op, largest)
}

/// Padding does not count among a window's elements.
pub fn average_pool(this: &mut Lowering, op: &Operation) -> Lowered {
    let (input, ty, own) = (input(this, op)?, sum_type(this, op)?, this.element(result(op)?)?);
    let combining = if ty.is_float() { BinaryOp::AddF } else { BinaryOp::AddI };
    let (image, sums) = pooled(this, op, (combining, ty), |this, first| {
        let sums = this.scratch("%sum", ty, first.shape.clone());
        this.copy(first, &sums).map(|()| sums)
    })?;
    let averages = this.tabulate(result(op)?, sums.shape.clone(), |this, at| {
        let [rows, columns] = [0, 1].map(|axis| {
            let (window, low) = (&image.windows[axis], image.padding[axis + 1].low);
            let [first, last] = [Index::from(-low), &window.size - low].map(|offset| {
                let offset = this.ir.index(offset);
                let edge = this.in_window(window, at[axis + 1], offset);
                this.clamped(edge, &input.shape[axis + 1])
            });
            this.ir.exact(BinaryOp::SubI, last, first)
        });
        let (count, sum) = (this.ir.exact(BinaryOp::MulI, rows, columns), this.ir.read(&sums, at));
        if !ty.is_float() {
            return integer_average(this, op, &input, sum, count)
                .and_then(|average| clipped(this, average, own, false));
        }
        let count = this.ir.convert(count, ty, false);
        this.combine(BinaryOp::DivF, sum, count).map(|average| this.ir.convert(average, own, false))
    })?;
    this.give(op, averages)
}

/// Divides by multiplying with a reciprocal of 31 bits.
fn integer_average(this: &mut Lowering, op: &Operation, input: &View, sum: Scalar, count: Scalar) -> Lowered<Scalar> {
    use BinaryOp::{AddI, DivUI, MulI, ShiftLeft, SubI};
    let parts = [sum, count, optional_element(this, op, 1, input)?, optional_element(this, op, 2, input)?];
    let [sum, count, before, after] = parts.map(|part| this.ir.convert(part, WIDE, false));
    let [one, thirty, width, unit] = [1, 30, 32, (1 << 30) + 1].map(|number| this.ir.constant(number, WIDE));
    let (offset, less) = (this.combine(MulI, count, before)?, this.combine(SubI, count, one)?);
    let less = this.ir.convert(less, ScalarType::Int(32), false);
    let zeros = this.function_of(UnaryOp::CountLeadingZeros, less)?;
    let zeros = this.ir.convert(zeros, WIDE, true);
    let (centred, bits) = (this.combine(SubI, sum, offset)?, this.combine(SubI, width, zeros)?);
    let (numerator, shift) = (this.combine(ShiftLeft, unit, bits)?, this.combine(AddI, bits, thirty)?);
    let multiplier = this.combine(DivUI, numerator, count)?;
    let average = scaled(this, centred, multiplier, shift, false)?;
    this.combine(AddI, average, after)
}
