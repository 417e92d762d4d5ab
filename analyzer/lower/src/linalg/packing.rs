//! `linalg.pack` and `linalg.unpack`.

use fusescope_mlir::{Attribute, Operation, ValueId};

use crate::build::{Scalar, View};
use crate::guards::Test;
use crate::operands::{dimensions, integers, leading, permutation, segments};
use crate::{Lowered, Lowering, require};

/// How the dimensions of a packed array come from those of a plain one.
struct Tiling {
    /// The plain dimension of each outer one.
    outer: Vec<usize>,
    /// The plain dimension and the size of each tile.
    tiles: Vec<(usize, Scalar)>,
}

impl Lowering<'_> {
    fn tiling(&mut self, op: &Operation, plain: &View, packed: &View, sizes: &[ValueId]) -> Lowered<Tiling> {
        let outer = match op.attribute("outer_dims_perm").map(Attribute::integers).as_ref() {
            None => (0..plain.rank()).collect(),
            Some(Some(order)) if order.is_empty() => (0..plain.rank()).collect(),
            _ => permutation(op, "outer_dims_perm", plain.rank())?,
        };
        let tiled = dimensions(op, "inner_dims_pos", plain.rank())?;
        let sizes = self.mixed(&integers(op, "static_inner_tiles")?, sizes)?;
        let is_even = tiled.len() == sizes.len() && plain.rank() + tiled.len() == packed.rank();
        require(is_even, "its tiles do not match its operands' ranks")?;
        let is_positive = sizes.iter().all(|size| self.ir.as_integer(*size).is_none_or(|size| size > 0));
        require(is_positive, "the size of a tile of it is not positive")?;
        Ok(Tiling { outer, tiles: tiled.into_iter().zip(sizes).collect() })
    }

    pub(super) fn pack(&mut self, op: &Operation) -> Lowered {
        let ([source, destination], [_, _, padding, sizes]) = (leading(op)?.0, segments(op)?);
        let (plain, (packed, results)) = (self.view(source)?, self.overwritten(op, destination)?);
        let tiling = self.tiling(op, &plain, &packed, sizes)?;
        let padding = padding.first().map(|value| self.scalar_of_type(*value, plain.element)).transpose()?;
        self.sweep(&packed.shape, |this, at| {
            let (outer, inner) = at.split_at(plain.rank());
            let mut from: Vec<Scalar> =
                super::inverse(&tiling.outer).into_iter().map(|position| outer[position]).collect();
            let mut inside = Test::default();
            for ((dimension, size), offset) in tiling.tiles.iter().zip(inner) {
                from[*dimension] = this.ir.plus_product(*offset, from[*dimension], *size);
                if padding.is_some() {
                    inside.require_below(&mut this.ir, from[*dimension], &plain.shape[*dimension]);
                }
            }
            this.assign(&packed, at, inside, |this, is_inside| {
                Ok(padding.filter(|_| !is_inside).unwrap_or_else(|| this.ir.read(&plain, &from)))
            })
        })?;
        self.define_all(&op.results, results)
    }

    pub(super) fn unpack(&mut self, op: &Operation) -> Lowered {
        let ([source, destination], sizes) = leading(op)?;
        let (packed, (plain, results)) = (self.view(source)?, self.overwritten(op, destination)?);
        let tiling = self.tiling(op, &plain, &packed, sizes)?;
        self.sweep(&plain.shape, |this, at| {
            let (mut outer, mut inner) = (at.to_vec(), Vec::new());
            for (dimension, size) in &tiling.tiles {
                let (tile, offset) = this.ir.split(at[*dimension], *size);
                outer[*dimension] = tile;
                inner.push(offset);
            }
            let from: Vec<Scalar> = tiling.outer.iter().map(|dimension| outer[*dimension]).chain(inner).collect();
            this.copy_element(&packed, &from, &plain, at)
        })?;
        self.define_all(&op.results, results)
    }
}
