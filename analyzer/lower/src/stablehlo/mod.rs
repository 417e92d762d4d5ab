//! StableHLO, as its specification defines it. Where that leaves a result open, it is what XLA gives.
//!
//! A broadcast, a transpose, a slice, a reversal and a reshape are views. Anything else is the nests that linalg
//! would have for it.

mod contraction;
mod control;
mod dynamic;
mod elementwise;
mod indexing;
mod layout;
mod reduction;
mod sort;
mod special;

use fusescope_mlir::{Attribute, Operation};

use crate::build::Scalar;
use crate::operands::{body, senseless};
use crate::table::Row;
use crate::{Lowered, Lowering, require};

#[rustfmt::skip]
pub const OPERATIONS: &[Row] = &[
    ("constant", "value", 0, |this, op| this.constant(op, "value")),
    ("abs cbrt ceil cosine count_leading_zeros exponential exponential_minus_one floor is_finite log log_plus_one
      logistic negate not popcnt round_nearest_afz round_nearest_even rsqrt sign sine sqrt tan tanh",
        "result_accuracy", 0, elementwise::unary),
    ("add and atan2 divide maximum minimum multiply or power remainder shift_left shift_right_arithmetic
      shift_right_logical subtract xor", "", 0, elementwise::binary),
    ("compare", "comparison_direction compare_type", 0, elementwise::compare),
    ("select", "", 0, elementwise::select),
    ("clamp", "", 0, elementwise::clamp),
    ("convert", "", 0, elementwise::convert),
    ("bitcast_convert", "", 0, elementwise::bitcast),
    ("reduce_precision", "exponent_bits mantissa_bits", 0, special::reduce_precision),
    ("iota", "iota_dimension", 0, layout::iota),
    ("get_dimension_size", "dimension", 0, dynamic::dimension_size),
    ("broadcast", "broadcast_sizes", 0, layout::broadcast),
    ("broadcast_in_dim", "broadcast_dimensions", 0, layout::broadcast_in_dim),
    ("reshape", "", 0, layout::reshape),
    ("transpose", "permutation", 0, layout::transpose),
    ("reverse", "dimensions", 0, layout::reverse),
    ("slice", "start_indices limit_indices strides", 0, layout::slice),
    ("pad", "edge_padding_low edge_padding_high interior_padding", 0, layout::pad),
    ("concatenate", "dimension", 0, dynamic::concatenate),
    ("dynamic_slice", "slice_sizes", 0, indexing::dynamic_slice),
    ("dynamic_update_slice", "", 0, indexing::dynamic_update_slice),
    ("gather dynamic_gather", "dimension_numbers slice_sizes indices_are_sorted", 0, indexing::gather),
    ("scatter", "scatter_dimension_numbers indices_are_sorted unique_indices", 1, indexing::scatter),
    ("dot dot_general", "dot_dimension_numbers precision_config algorithm", 0, contraction::dot),
    ("convolution", "dimension_numbers window_strides padding lhs_dilation rhs_dilation window_reversal
        feature_group_count batch_group_count precision_config", 0, contraction::convolution),
    ("reduce", "dimensions", 1, reduction::reduce),
    ("reduce_window", "window_dimensions window_strides base_dilations window_dilations padding", 1,
        reduction::reduce_window),
    ("select_and_scatter", "window_dimensions window_strides padding", 2, reduction::select_and_scatter),
    ("sort", "dimension is_stable", 1, sort::sort),
    ("dynamic_iota", "iota_dimension", 0, dynamic::iota),
    ("dynamic_reshape", "", 0, dynamic::reshape),
    ("dynamic_broadcast_in_dim", "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions", 0,
        dynamic::broadcast_in_dim),
    ("real_dynamic_slice", "", 0, dynamic::slice),
    ("custom_call", "call_target_name has_side_effect backend_config api_version called_computations", 0, dynamic::custom_call),
    ("while", "", 2, control::counted_while),
    ("case if", "", usize::MAX, control::case),
    ("optimization_barrier", "", 0, |this, op| this.define_all(&op.results, this.views(&op.operands)?)),
    ("composite", "name composite_attributes decomposition version", 0, |this, op| this.call_named(op, "decomposition")),
];

#[rustfmt::skip]
pub const CHLO_OPERATIONS: &[Row] = &[
    ("constant", "value", 0, |this, op| this.constant(op, "value")),
    ("acos acosh asin asinh atan atanh cosh digamma erf erfc erf_inv is_inf is_neg_inf is_pos_inf lgamma sinh square tan", "", 0,
        elementwise::unary),
    ("next_after", "", 0, special::next_after),
    ("top_k", "k", 0, reduction::top_k),
    ("constant_like", "value", 0, layout::constant_like),
    ("broadcast_add broadcast_divide broadcast_maximum broadcast_minimum broadcast_multiply broadcast_power
      broadcast_subtract", "broadcast_dimensions", 0, elementwise::binary),
    ("broadcast_compare", "broadcast_dimensions comparison_direction compare_type", 0, elementwise::compare),
];

/// Where the elements lie on a mesh of devices does not change them.
pub const SHARDY_OPERATIONS: &[Row] =
    &[("sharding_constraint", "sharding", 0, |this, op| this.define_all(&op.results, this.views(&op.operands)?))];

/// What a region over tensors of rank 0 returns for these scalars.
fn combined<'a>(
    this: &mut Lowering<'a>,
    op: &'a Operation,
    region: usize,
    arguments: &[Scalar],
) -> Lowered<Vec<Scalar>> {
    let block = body(op, region)?;
    require(block.arguments.len() == arguments.len(), "its region has the wrong number of arguments")?;
    for (argument, scalar) in block.arguments.iter().zip(arguments) {
        // A region may work in a wider type than its operation's inputs have.
        let scalar = this.ir.convert(*scalar, this.element(*argument)?, this.is_unsigned(*argument));
        this.define(*argument, this.ir.splat(scalar, Vec::new()).into())?;
    }
    let outer = std::mem::replace(&mut this.is_in_combiner, true);
    let terminator = this.inseparable_block(block);
    this.is_in_combiner = outer;
    this.views(&terminator?.operands)?.iter().map(|view| this.only_element(view)).collect()
}

/// An attribute such as `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`.
struct Numbers<'a> {
    name: &'a str,
    fields: Vec<(&'a str, Vec<usize>)>,
}

impl<'a> Numbers<'a> {
    /// It may have only the `known` fields.
    fn of(op: &'a Operation, name: &'a str, known: &[&str]) -> Lowered<Self> {
        let read = || {
            let mut fields: Vec<(&str, Vec<usize>)> = Vec::new();
            let words = angled(op, name)?.split(|next: char| !next.is_ascii_alphanumeric() && !"_-".contains(next));
            for word in words.filter(|word| !word.is_empty()) {
                match known.contains(&word) {
                    true => fields.push((word, Vec::new())),
                    false => fields.last_mut()?.1.push(word.parse().ok()?),
                }
            }
            Some(Self { name, fields })
        };
        read().ok_or_else(|| senseless(name))
    }

    /// Different dimensions below `rank`. An absent list is empty.
    fn dimensions(&self, field: &str, rank: usize) -> Lowered<Vec<usize>> {
        let list = self.fields.iter().find(|(name, _)| *name == field).map_or(&[][..], |(_, list)| list);
        let is_valid = list.iter().enumerate().all(|(at, entry)| *entry < rank && !list[..at].contains(entry));
        if is_valid { Ok(list.to_vec()) } else { Err(senseless(self.name)) }
    }
}

/// The text between the angle brackets of a dialect's attribute.
fn angled<'a>(op: &'a Operation, name: &str) -> Option<&'a str> {
    let Attribute::Other(text) = op.attribute(name)? else { return None };
    text.split_once('<')?.1.strip_suffix('>')
}
