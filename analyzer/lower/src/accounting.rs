//! What an operation may carry besides the parts that its dialect's file has read. Anything more makes it opaque.
//!
//! An attribute outside the properties is an annotation: MLIR's own passes may drop it, so no result depends on it.

use fusescope_mlir::{Operation, Tree};

use super::opaque::{implies_threads, is_parallel_loop};
use super::{Lowered, require, unmodelled};

/// The properties that lowering reads, on each operation that has them.
#[rustfmt::skip]
const READ: &[&str] = &[
    "callee", "cast", "condition", "dilations", "dim", "dimension", "dimensions", "in_bounds", "indexing_maps",
    "inner_dims_pos", "iterator_types", "kind", "lowerBoundMap", "lowerBoundsGroups", "lowerBoundsMap", "map", "mask",
    "mask_dim_sizes", "name", "offsets", "operandSegmentSizes", "outer_dims_perm", "overflowFlags", "permutation",
    "permutation_map", "pred", "predicate", "read_only", "reassociation", "reduction_dims", "reductions", "restrict",
    "roundingmode", "staticLowerBound", "staticStep", "staticUpperBound", "static_basis", "static_high",
    "static_inner_tiles", "static_low", "static_offsets", "static_output_shape", "static_position", "static_sizes",
    "static_strides", "step", "steps", "strides", "unsignedCmp", "upperBoundMap", "upperBoundsGroups", "upperBoundsMap",
    "value", "writable", "dimension_map", "gather_dims", "inclusive", "scatter_dims",
];

/// Hints, promises and repetitions of a type. An operation computes the same without them.
#[rustfmt::skip]
const IDLE: &[&str] = &[
    "alignment", "arg_attrs", "disjoint", "doc", "fastmath", "inbounds", "invariant", "isDataCache", "isExact", "isWrite",
    "library_call", "localityHint", "mapping", "memory_space", "msg", "no_inline", "nofold", "nonNeg", "nontemporal",
    "res_attrs", "sizes", "unique", "unique_indices",
];

/// For an operation that is modelled otherwise.
pub fn check(tree: &Tree, op: &Operation) -> Lowered {
    check_parts(op, |name| READ.contains(&name) || IDLE.contains(&name), region_count(op))?;
    let mut needs_threads = false;
    if is_parallel_loop(op) {
        tree.walk(op.id(), &mut |inner| needs_threads |= implies_threads(inner));
    }
    if needs_threads { Err(unmodelled("its iterations are threads that may wait for each other")) } else { Ok(()) }
}

pub fn check_parts(op: &Operation, is_known: impl Fn(&str) -> bool, most_regions: usize) -> Lowered {
    let mut properties = op.attributes.iter().take(op.property_count).map(|(name, _)| &**name);
    if let Some(name) = properties.find(|name| !is_known(name)) {
        return Err(unmodelled(format!("its property `{name}` is not known")));
    }
    require(op.regions.len() <= most_regions, "it has too many regions")?;
    require(op.successors.is_empty(), "it has a successor")
}

fn region_count(op: &Operation) -> usize {
    match op.name.split_once('.').unwrap_or_default() {
        ("affine" | "scf", "if") | ("scf", "while") => 2,
        ("affine" | "scf", "for" | "parallel" | "forall" | "execute_region") => 1,
        ("linalg", "index" | "softmax" | "pack" | "unpack") => 0,
        ("linalg", _) | ("memref", "alloca_scope") | ("tensor", "generate" | "pad") | ("vector", "mask") => 1,
        ("tm_tensor" | "iree_linalg_ext", "scan" | "scatter") => 1,
        _ => 0,
    }
}
