//! Any structured operation as the `linalg.generic` that it stands for.

use std::borrow::Cow;

use fusescope_mlir::{AffineMap, Attribute, Operation, Syntax, Tree, ValueId};

use super::named::{self, Layout, Payload};
use crate::memref::as_dimension;
use crate::operands::{attribute, dimensions, permutation, senseless};
use crate::{Lowered, malformed, opaque, require};

/// Where the generic form of a named operation may repeat its maps.
const MEMOIZED: &str = "linalg.memoized_indexing_maps";

/// The loops of an operation, and the element of each operand that an iteration uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Indexing<'a> {
    /// For the inputs, then the outputs. Each has one dimension for each loop.
    pub maps: Vec<Cow<'a, AffineMap>>,
    pub is_reduction: Vec<bool>,
}

pub struct Structure<'a> {
    pub indexing: Indexing<'a>,
    pub inputs: &'a [ValueId],
    pub outputs: &'a [ValueId],
    /// What it computes if it has no region.
    pub payload: Option<Payload>,
    pub signs: Signs,
}

/// Whether a named operation takes integers to be unsigned.
#[derive(Clone, Copy)]
pub struct Signs {
    pub casts_unsigned: bool,
    pub computes_unsigned: bool,
}

pub fn input_count(op: &Operation) -> Option<usize> {
    let count = op.operands.len();
    match op.name.strip_prefix("linalg.")? {
        "reduce" => Some(count / 2),
        "pack" | "unpack" => Some(1),
        "map" | "broadcast" | "transpose" | "softmax" => count.checked_sub(1),
        _ => op.segments()?.first().map(|inputs| inputs.len()),
    }
}

impl<'a> Indexing<'a> {
    /// As `indexing_maps` and `iterator_types` spell it out.
    pub fn written(op: &'a Operation) -> Lowered<Self> {
        let is_reduction = attribute(op, "iterator_types", |kinds| {
            let is_reduction = |kind: &Attribute| match kind.keyword()? {
                "parallel" => Some(false),
                "reduction" | "window" => Some(true),
                _ => None,
            };
            kinds.as_array()?.iter().map(is_reduction).collect()
        })?;
        Self { maps: written_maps(op)?, is_reduction }.checked()
    }

    /// A loop is a reduction if the last map leaves it out.
    fn inferred(maps: Vec<Cow<'a, AffineMap>>) -> Self {
        let (dims, results) = maps.last().map_or((0, &[][..]), |output| (output.dims, &output.results));
        let mut is_reduction = vec![true; dims];
        for dimension in results.iter().filter_map(as_dimension).filter(|dimension| *dimension < dims) {
            is_reduction[dimension] = false;
        }
        Self { maps, is_reduction }
    }

    fn of_maps(maps: impl IntoIterator<Item = AffineMap>) -> Self {
        Self::inferred(maps.into_iter().map(Cow::Owned).collect())
    }

    fn checked(self) -> Lowered<Self> {
        let fits = |map: &Cow<AffineMap>| map.dims == self.is_reduction.len() && map.symbols == 0;
        require(self.maps.iter().all(fits), "its maps do not have one dimension for each of its loops")?;
        Ok(self)
    }
}

impl std::fmt::Display for Indexing<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let maps: Vec<String> = self.maps.iter().map(ToString::to_string).collect();
        let kinds = self.is_reduction.iter().map(|is_reduction| if *is_reduction { "reduction" } else { "parallel" });
        write!(f, "indexing_maps = [{}] iterator_types = [{}]", maps.join(", "), kinds.collect::<Vec<_>>().join(", "))
    }
}

fn written_maps(op: &Operation) -> Lowered<Vec<Cow<'_, AffineMap>>> {
    attribute(op, "indexing_maps", |maps| maps.as_array()?.iter().map(|map| map.as_map().map(Cow::Borrowed)).collect())
}

impl<'a> Structure<'a> {
    pub fn output_maps(&self) -> &[Cow<'a, AffineMap>] {
        &self.indexing.maps[self.inputs.len()..]
    }

    pub fn of(tree: &Tree, op: &'a Operation) -> Lowered<Self> {
        let name = op.name.strip_prefix("linalg.").filter(|_| op.is_understood()).ok_or_else(|| opaque::unknown(op))?;
        let function = if name == "elementwise" { attribute(op, "kind", Attribute::keyword)? } else { name };
        // On any other operation, MLIR takes these attributes for annotations.
        let is_product = matches!(name, "matmul" | "batch_matmul" | "batch_reduce_matmul" | "contract");
        let takes_maps = is_product || name == "elementwise";
        let takes_cast = is_product || name == "copy" || name == "elementwise" && op.syntax == Syntax::Old;
        let takes_strides = !matches!(name, "conv_1d" | "conv_2d" | "conv_3d");
        let computes_unsigned = function.ends_with("_unsigned");
        let casts_unsigned = match op.attribute("cast").filter(|_| takes_cast).map(Attribute::keyword) {
            None => computes_unsigned && !takes_cast,
            Some(Some(cast @ ("cast_signed" | "cast_unsigned"))) => cast == "cast_unsigned",
            Some(_) => return Err(senseless("cast")),
        };
        let function = function.trim_end_matches("_unsigned").trim_end_matches("_signed");
        let rank_of =
            |value: Option<&ValueId>| value.and_then(|value| tree.type_of(*value).shape()).map_or(0, <[_]>::len);
        let (count, rank) = (op.operands.len(), rank_of(op.operands.last()));
        let without =
            |rank, dropped: Vec<usize>| AffineMap::projection(rank, (0..rank).filter(|kept| !dropped.contains(kept)));
        let (mut indexing, payload) = match name {
            "generic" => (Indexing::written(op)?, None),
            "map" => (Indexing::of_maps(vec![AffineMap::identity(rank); count]), None),
            "reduce" => {
                let rank = rank_of(op.operands.first());
                let sides = [AffineMap::identity(rank), without(rank, dimensions(op, "dimensions", rank)?)];
                (Indexing::of_maps(sides.into_iter().flat_map(|side| vec![side; count / 2])), None)
            }
            "broadcast" => {
                let input = without(rank, dimensions(op, "dimensions", rank)?);
                (Indexing::of_maps([input, AffineMap::identity(rank)]), Some(Payload::Copy))
            }
            "transpose" => {
                let input = AffineMap::projection(rank, inverse(&permutation(op, "permutation", rank)?));
                (Indexing::of_maps([input, AffineMap::identity(rank)]), Some(Payload::Copy))
            }
            "contract" => (Indexing::inferred(written_maps(op)?), Some(Payload::Contract)),
            _ if let Some(payload) = named::elementwise(function) => {
                let map = |value| {
                    AffineMap::projection(rank, 0..if tree.type_of(value).as_shaped().is_some() { rank } else { 0 })
                };
                (Indexing::of_maps(op.operands.iter().copied().map(map)), Some(payload))
            }
            _ => {
                let layout =
                    Layout::of(function).filter(|_| name != "elementwise").ok_or_else(|| opaque::unknown(op))?;
                let [strides, dilations] = ["strides", "dilations"].map(|name| {
                    factors(op.attribute(name).filter(|_| takes_strides), layout.window_count())
                        .ok_or_else(|| senseless(name))
                });
                (Indexing::of_maps(layout.maps(&strides?, &dilations?)), Some(layout.payload))
            }
        };
        if op.attribute("indexing_maps").is_some() && takes_maps {
            indexing.maps = written_maps(op)?;
        }
        // With `indexing_maps`, it may hold the default maps.
        if let (Some(memoized), None) =
            (op.attribute(MEMOIZED).and_then(Attribute::as_array), op.attribute("indexing_maps"))
        {
            let is_same = memoized.iter().map(Attribute::as_map).eq(indexing.maps.iter().map(|map| Some(&**map)));
            is_same.then_some(()).ok_or_else(|| senseless(MEMOIZED))?;
        }
        require(indexing.maps.len() == count, "it does not have one map for each of its operands")?;
        let split = input_count(op).and_then(|inputs| op.operands.split_at_checked(inputs));
        let (inputs, outputs) = split.ok_or_else(|| senseless("operandSegmentSizes"))?;
        if payload.is_some() && outputs.len() != 1 {
            return Err(malformed("it needs one output"));
        }
        Ok(Self {
            indexing: indexing.checked()?,
            inputs,
            outputs,
            payload,
            signs: Signs { casts_unsigned, computes_unsigned },
        })
    }
}

/// The strides or the dilations, which are 1 by default.
fn factors(given: Option<&Attribute>, count: usize) -> Option<Vec<i64>> {
    let Some(given) = given.filter(|_| count > 0) else { return Some(vec![1; count]) };
    given.integers().filter(|all| all.len() == count && all.iter().all(|factor| *factor > 0))
}

pub fn inverse(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(position, target)| inverse[*target] = position);
    inverse
}
