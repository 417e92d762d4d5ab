//! Vectors that are read from, or written to, memrefs and tensors.

use fusescope_ir::{BinaryOp, Index, LoopOrigin, ScalarType};
use fusescope_mlir::{AffineExpr, Container, Layout, Operation, ValueId};

use crate::build::{Scalar, View};
use crate::guards::Test;
use crate::memref::as_dimension;
use crate::operands::{integers, leading, map, result, segments, senseless};
use crate::shapes::check_rank;
use crate::{Lowered, Lowering, malformed, require, unmodelled};

/// Which element of an array each lane of a vector stands for.
struct Transfer {
    array: View,
    start: Vec<Scalar>,
    shape: Vec<Index>,
    /// For each dimension of the vector, the array's dimension that it runs along.
    along: Vec<Option<usize>>,
    /// The array's dimensions that lanes may leave.
    checked: Vec<usize>,
    /// In the vector's shape.
    mask: Option<View>,
    /// For a gather, how far each lane is along the last dimension.
    offsets: Option<View>,
}

impl Lowering<'_> {
    /// A vector that covers the innermost dimensions.
    fn contiguous(&mut self, array: View, start: &[Scalar], vector: ValueId) -> Lowered<Transfer> {
        check_rank(&array, start)?;
        require(self.is(vector, Container::Vector), "it needs a vector")?;
        require(self.element(vector)? == array.element, "its element types differ")?;
        // A vector's lanes have no padding between them, while an element of an array takes a power of two of bytes.
        if array.element.bits() as usize != 8 * array.element.bytes() {
            return Err(unmodelled(format!("LLVM packs a vector of `{}` in memory, unlike an array", array.element)));
        }
        let shape = self.shape_from(vector, &[])?;
        let along = (0..shape.len()).map(|position| (array.rank() + position).checked_sub(shape.len())).collect();
        Ok(Transfer { array, start: start.to_vec(), shape, along, checked: Vec::new(), mask: None, offsets: None })
    }

    /// A transfer's `permutation_map`, `in_bounds` and mask.
    fn permuted(
        &mut self,
        op: &Operation,
        array: View,
        start: &[ValueId],
        vector: ValueId,
        mask: Option<View>,
    ) -> Lowered<Transfer> {
        let mut transfer = self.contiguous(array, &self.indices(start)?, vector)?;
        let (results, rank) = (&map(op, "permutation_map")?.results, transfer.array.rank());
        let is_plain = |result| as_dimension(result).map_or(*result == AffineExpr::Constant(0), |along| along < rank);
        if results.len() != transfer.shape.len() || !results.iter().all(is_plain) {
            return Err(senseless("permutation_map"));
        }
        transfer.along = results.iter().map(as_dimension).collect();
        let in_bounds = integers(op, "in_bounds").unwrap_or_default();
        let may_leave = |(position, along): (usize, &Option<usize>)| {
            let (along, start) = ((*along)?, self.ir.as_affine(transfer.start[(*along)?]));
            let room = start.map(|start| &transfer.array.shape[along] - start - &transfer.shape[position]);
            let is_inside = room.is_some_and(|room| self.ir.is_never_negative(&room));
            (!is_inside && in_bounds.get(position).is_none_or(|promise| *promise == 0)).then_some(along)
        };
        transfer.checked = transfer.along.iter().enumerate().filter_map(may_leave).collect();
        if let Some(mask) = mask {
            // A mask's dimensions are in the array's order, without those that are broadcast.
            let mut order: Vec<usize> = (0..results.len()).filter(|at| transfer.along[*at].is_some()).collect();
            order.sort_by_key(|at| transfer.along[*at]);
            let mut axes: Vec<_> = order.iter().map(|at| self.ir.axis(0, Some(*at))).collect();
            let mut shape: Vec<Index> = order.iter().map(|at| transfer.shape[*at].clone()).collect();
            if order.is_empty() && mask.rank() == 1 {
                (axes, shape) = (vec![self.ir.axis(0, None)], vec![1.into()]);
            }
            require(mask.shape == shape && mask.element == ScalarType::BOOL, "its mask does not match its vector")?;
            transfer.mask = Some(mask.mapped(transfer.shape.clone(), axes));
        }
        Ok(transfer)
    }

    /// An operand with one lane for each of the vector's.
    fn lane_for_lane(&self, value: ValueId, transfer: &Transfer, fits: impl Fn(ScalarType) -> bool) -> Lowered<View> {
        let view = self.view(value)?;
        require(view.shape == transfer.shape && fits(view.element), "the types of its vectors do not match")
            .map(|()| view)
    }

    /// The element of a lane, and whether the lane is transferred.
    fn locate(&mut self, transfer: &Transfer, lane: &[Scalar]) -> (Vec<Scalar>, Test) {
        let (mut at, mut test) = (transfer.start.clone(), Test::default());
        let steps: Vec<(usize, Scalar)> = match (&transfer.offsets, at.len().checked_sub(1)) {
            (Some(offsets), Some(last)) => {
                let offset = self.ir.read(offsets, lane);
                vec![(last, self.ir.convert(offset, ScalarType::Index, false))]
            }
            _ => transfer.along.iter().zip(lane).filter_map(|(along, step)| Some(((*along)?, *step))).collect(),
        };
        for (along, step) in steps {
            at[along] = self.ir.exact(BinaryOp::AddI, at[along], step);
        }
        for along in &transfer.checked {
            test.require_below(&mut self.ir, at[*along], &transfer.array.shape[*along]);
        }
        if let Some(mask) = &transfer.mask {
            let is_set = self.ir.read(mask, lane);
            test.require(&mut self.ir, is_set);
        }
        (at, test)
    }

    /// Lanes that are not transferred come from `fallback`.
    fn read_lanes(&mut self, value: ValueId, transfer: &Transfer, fallback: Option<View>) -> Lowered<View> {
        let Some(fallback) = fallback.filter(|_| transfer.mask.is_some() || !transfer.checked.is_empty()) else {
            return self.tabulate(value, transfer.shape.clone(), |this, lane| {
                let (at, _) = this.locate(transfer, lane);
                let element = this.ir.read(&transfer.array, &at);
                this.ir.keep(element);
                Ok(element)
            });
        };
        let vector = self.storage(value, transfer.array.element, transfer.shape.clone());
        self.loops(transfer.shape.iter().enumerate(), LoopOrigin::Lanes, |this, lane| {
            let (at, test) = this.locate(transfer, lane);
            this.assign(&vector, lane, test, |this, is_read| {
                Ok(if is_read { this.ir.read(&transfer.array, &at) } else { this.ir.read(&fallback, lane) })
            })
        })?;
        Ok(vector)
    }

    fn write_lanes(&mut self, value: ValueId, transfer: &Transfer) -> Lowered {
        let vector = self.lane_for_lane(value, transfer, |_| true)?;
        let write = |this: &mut Self, lane: &[Scalar]| {
            let (at, test) = this.locate(transfer, lane);
            this.when(test, |this| this.copy_element(&vector, lane, &transfer.array, &at))
        };
        if transfer.mask.is_none() && transfer.checked.is_empty() {
            return self.each_lane(&transfer.shape, write);
        }
        self.loops(transfer.shape.iter().enumerate(), LoopOrigin::Lanes, write)
    }

    pub fn load_vector(&mut self, value: ValueId, memref: ValueId, start: &[Scalar]) -> Lowered<View> {
        let transfer = self.contiguous(self.memory(memref)?, start, value)?;
        self.read_lanes(value, &transfer, None)
    }

    pub fn store_vector(&mut self, value: ValueId, memref: ValueId, start: &[Scalar]) -> Lowered {
        let transfer = self.contiguous(self.memory(memref)?, start, value)?;
        self.write_lanes(value, &transfer)
    }

    /// An array, its subscripts, and the operands after them.
    fn subscripted<'o>(&self, operands: &'o [ValueId]) -> Lowered<(View, Vec<Scalar>, &'o [ValueId])> {
        let (array, rest) = operands.split_first().ok_or_else(|| malformed("it has too few operands"))?;
        let array = self.view(*array)?;
        let (start, rest) =
            rest.split_at_checked(array.rank()).ok_or_else(|| malformed("it has too few subscripts"))?;
        Ok((array, self.indices(start)?, rest))
    }

    pub(super) fn vector_load(&mut self, op: &Operation) -> Lowered {
        let (array, start, rest) = self.subscripted(&op.operands)?;
        let mut transfer = self.contiguous(array, &start, result(op)?)?;
        let masked = match (&*op.name, rest) {
            ("vector.load", []) => None,
            ("vector.maskedload", &[mask, fallback]) => Some((mask, fallback)),
            ("vector.gather", &[offsets, mask, fallback]) => {
                transfer.offsets = Some(self.lane_for_lane(offsets, &transfer, |ty| !ty.is_float())?);
                // Offsets run on into the next row, and so into whatever lies between the two.
                let layout = self.tree.type_of(op.operands[0]).as_shaped().map(|shaped| &shaped.layout);
                if start.len() > 1 && layout != Some(&Layout::Identity) {
                    return Err(unmodelled("its offsets may reach memory between the rows of its operand"));
                }
                let flat = self.ir.regrouped(&transfer.array, vec![i64::MAX.into()], &[(start.len(), 1)]);
                let (extents, zero) = (self.ir.indices(&transfer.array.shape), self.ir.index(0));
                let first = start
                    .iter()
                    .zip(extents)
                    .fold(zero, |sum, (next, extent)| self.ir.plus_product(*next, sum, extent));
                (transfer.array, transfer.start) = (flat, vec![first]);
                Some((mask, fallback))
            }
            _ => return Err(malformed("its subscripts do not match its operand's rank")),
        };
        transfer.mask =
            masked.map(|(mask, _)| self.lane_for_lane(mask, &transfer, |ty| ty == ScalarType::BOOL)).transpose()?;
        let fallback = masked.map(|(_, fallback)| self.lane_for_lane(fallback, &transfer, |_| true)).transpose()?;
        let vector = self.read_lanes(result(op)?, &transfer, fallback)?;
        self.give(op, vector)
    }

    pub(super) fn vector_store(&mut self, op: &Operation) -> Lowered {
        if &*op.name == "vector.store" {
            let ([value, memref], start) = leading(op)?;
            return self.store_vector(value, memref, &self.indices(start)?);
        }
        let (_, start, &[mask, value]) = self.subscripted(&op.operands)? else {
            return Err(malformed("its subscripts do not match its operand's rank"));
        };
        let mut transfer = self.contiguous(self.memory(op.operands[0])?, &start, value)?;
        transfer.mask = Some(self.lane_for_lane(mask, &transfer, |ty| ty == ScalarType::BOOL)?);
        self.write_lanes(value, &transfer)
    }

    pub(super) fn transfer_read(&mut self, op: &Operation, around: Option<View>) -> Lowered {
        let [&[array], start, &[padding], mask] = segments(op)? else { return Err(senseless("operandSegmentSizes")) };
        let mask = mask.first().map(|mask| self.view(*mask)).transpose()?.or(around);
        let transfer = self.permuted(op, self.view(array)?, start, result(op)?, mask)?;
        let padding = self.ir.splat(self.scalar_of_type(padding, transfer.array.element)?, transfer.shape.clone());
        let vector = self.read_lanes(result(op)?, &transfer, Some(padding))?;
        self.give(op, vector)
    }

    pub(super) fn transfer_write(&mut self, op: &Operation, around: Option<View>) -> Lowered {
        let [&[value], &[array], start, mask] = segments(op)? else { return Err(senseless("operandSegmentSizes")) };
        let mask = mask.first().map(|mask| self.view(*mask)).transpose()?.or(around);
        let is_tensor = self.is(array, Container::Tensor);
        let target = if is_tensor { self.updatable(op, array, result(op)?)? } else { self.memory(array)? };
        let transfer = self.permuted(op, target, start, value, mask)?;
        self.write_lanes(value, &transfer)?;
        self.define_all(&op.results, is_tensor.then_some(transfer.array))
    }
}
