//! TOSA 1.0 and the spellings before it. Each operation rounds as `mlir-opt`'s lowering of it to linalg does.

mod elementwise;
mod layout;
mod quantized;
mod reduction;
mod windows;

use fusescope_mlir::{Attribute, Operation};

use crate::build::{Scalar, View};
use crate::operands::{Item, leading, result};
use crate::table::{Row, short_name};
use crate::{Lowered, Lowering, unmodelled};

#[rustfmt::skip]
pub const OPERATIONS: &[Row] = &[
    ("const", "value values", 0, |this, op| this.constant(op, if op.attribute("value").is_some() { "value" } else { "values" })),
    // What takes a shape reads it from this operation.
    ("const_shape", "value values", 0, |this, op| result(op).map(|shape| this.bind(shape, Item::Other(None)))),
    ("abs bitwise_not ceil clz cos erf exp floor log logical_not reciprocal rsqrt sigmoid sin tanh", "", 0, elementwise::unary),
    ("add bitwise_and bitwise_or bitwise_xor equal greater greater_equal int_div intdiv logical_and logical_left_shift
      logical_or logical_right_shift logical_xor maximum minimum pow sub", "nan_mode", 0, elementwise::binary),
    ("arithmetic_right_shift", "round", 0, elementwise::arithmetic_right_shift),
    ("mul", "shift", 0, elementwise::mul),
    ("negate", "", 0, elementwise::negate),
    ("select", "", 0, elementwise::select),
    ("clamp", "min_val max_val min_fp max_fp min_int max_int nan_mode", 0, elementwise::clamp),
    ("cast", "", 0, elementwise::cast),
    ("rescale", "scale32 rounding_mode per_channel input_unsigned output_unsigned", 0, quantized::rescale),
    ("table", "", 0, quantized::table),
    ("identity", "", 0, |this, op| this.give(op, input(this, op)?)),
    ("reshape", "new_shape", 0, layout::reshape),
    ("transpose", "perms", 0, layout::transpose),
    ("reverse", "axis", 0, layout::reverse),
    ("slice", "start size", 0, layout::slice),
    ("tile", "multiples", 0, layout::tile),
    ("pad", "", 0, layout::pad),
    ("concat", "axis", 0, |this, op| this.concat(op, "axis")),
    ("gather", "", 0, layout::gather),
    ("scatter", "", 0, layout::scatter),
    ("resize", "mode scale offset border", 0, layout::resize),
    ("reduce_all reduce_any reduce_max reduce_min reduce_prod reduce_product reduce_sum", "axis nan_mode", 0, reduction::reduce),
    ("argmax", "axis nan_mode", 0, reduction::argmax),
    ("matmul", "", 0, reduction::matmul),
    ("conv2d conv3d depthwise_conv2d transpose_conv2d", "pad out_pad out_shape stride dilation acc_type local_bound", 0,
        windows::convolution),
    ("max_pool2d", "kernel stride pad nan_mode", 0, windows::max_pool),
    ("avg_pool2d", "kernel stride pad acc_type", 0, windows::average_pool),
];

fn input(this: &Lowering, op: &Operation) -> Lowered<View> {
    this.view(leading::<1>(op)?.0[0])
}

/// A list that was once the attribute `name`, and is today a constant operand; or the other way round.
fn constant_list(this: &Lowering, op: &Operation, name: &str, position: usize) -> Lowered<Vec<i64>> {
    let of_operand = || {
        let constant =
            this.tree.producer(*op.operands.get(position)?).filter(|op| short_name(op).starts_with("const"))?;
        constant.attribute("values").or(constant.attribute("value"))
    };
    let list = op.attribute(name).or_else(of_operand).and_then(Attribute::integers);
    list.ok_or_else(|| unmodelled(format!("its `{name}` is not a constant")))
}

/// Whether a maximum or a minimum passes over a NaN.
fn ignores_nan(op: &Operation) -> bool {
    op.attribute("nan_mode").and_then(Attribute::keyword) == Some("IGNORE")
}

/// The operand at this position, which has one element; or zero of the type of `like`, if there is no such operand.
fn optional_element(this: &mut Lowering, op: &Operation, position: usize, like: &View) -> Lowered<Scalar> {
    if ["quantization_info", "input_zp", "input1_zp"].iter().any(|name| op.attribute(name).is_some()) {
        return Err(unmodelled("its zero points are attributes, as they were before TOSA 1.0"));
    }
    match op.operands.get(position) {
        Some(operand) => this.only_element(&this.view(*operand)?),
        None => Ok(this.ir.constant(0, like.element)),
    }
}
