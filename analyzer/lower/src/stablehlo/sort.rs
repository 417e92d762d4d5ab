//! A stable merge sort, with one nest for each doubling of the runs.
//!
//! Each element of a merge finds its own source by binary search, so all of them are independent. No subscript leaves
//! its row, whatever the comparator answers.

use fusescope_ir::BinaryOp::{AddI, And, MaxSI, MinSI, Or, ShiftRightUnsigned, SubI};
use fusescope_ir::{Index, IntPredicate, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Operation, ValueId};

use super::combined;
use crate::build::{Scalar, View};
use crate::operands::senseless;
use crate::{Lowered, Lowering, require, unmodelled};

/// The row of each input that holds one element.
struct Rows<'v> {
    inputs: &'v [View],
    at: &'v [Scalar],
    axis: usize,
}

impl Rows<'_> {
    fn elements(&self, this: &mut Lowering, position: Scalar) -> Vec<Scalar> {
        let mut from = self.at.to_vec();
        from[self.axis] = this.clamped(position, &(&self.inputs[0].shape[self.axis] - 1));
        self.inputs.iter().map(|input| this.ir.read(input, &from)).collect()
    }

    /// Whether the elements at `early` may stay before those at `late`.
    fn in_order<'a>(&self, this: &mut Lowering<'a>, op: &'a Operation, early: Scalar, late: Scalar) -> Lowered<Scalar> {
        let (late, early) = (self.elements(this, late), self.elements(this, early));
        let arguments: Vec<Scalar> = late.into_iter().zip(early).flat_map(<[Scalar; 2]>::from).collect();
        let answer = combined(this, op, 0, &arguments)?;
        require(answer.len() == 1 && this.ir[answer[0]].ty == ScalarType::BOOL, "its comparator gives no truth")?;
        Ok(this.ir.not(answer[0]))
    }

    /// Where the element comes from, when runs of `2^level` elements are merged in pairs.
    fn source<'a>(&self, this: &mut Lowering<'a>, op: &'a Operation, level: u32) -> Lowered<Scalar> {
        let [one, width, pair] = [1, 1i64 << level, 2 << level].map(|number| this.ir.index(number));
        let (own, length) = (self.at[self.axis], this.ir.index(&self.inputs[0].shape[self.axis]));
        let rank = this.ir.modulo(own, pair);
        let start = this.ir.exact(SubI, own, rank);
        let [middle, end] = [width, pair].map(|size| {
            let end = this.ir.exact(AddI, start, size);
            this.ir.exact(MinSI, end, length)
        });
        // The positions that the merge has reached in its two runs always add up to this.
        let sum = this.ir.exact(AddI, middle, own);
        let (least, most) = (this.ir.exact(SubI, sum, end), this.ir.exact(MinSI, own, middle));
        let least = this.ir.exact(MaxSI, least, start);
        let reached = this.ir.allocate_register("%reached", ScalarType::Index);
        this.ir.store(reached, Vec::new(), least);
        let steps = Index::from(i64::from(level) + 1);
        this.loops([(self.at.len(), &steps)], LoopOrigin::Operation, |this, counter| {
            let (old, step) =
                (this.ir.load(reached, Vec::new()), this.ir.binary(ShiftRightUnsigned, width, counter[0]));
            let further = this.ir.binary(AddI, old, step);
            let (taken, left) = (this.ir.binary(SubI, further, one), this.ir.binary(SubI, sum, further));
            let (fits, is_ordered) =
                (this.ir.compare(IntPredicate::Sle, further, most), self.in_order(this, op, taken, left)?);
            let advances = this.ir.binary(And, fits, is_ordered);
            let new = this.ir.select(advances, further, old);
            this.ir.store(reached, Vec::new(), new);
            Ok(())
        })?;
        let first = this.ir.load(reached, Vec::new());
        let second = this.ir.binary(SubI, sum, first);
        let (has_first, is_ordered) =
            (this.ir.compare(IntPredicate::Slt, first, middle), self.in_order(this, op, first, second)?);
        let (wins, is_alone) =
            (this.ir.binary(And, has_first, is_ordered), this.ir.compare(IntPredicate::Sge, second, end));
        let takes_first = this.ir.binary(Or, wins, is_alone);
        Ok(this.ir.select(takes_first, first, second))
    }
}

pub fn sort<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    require(!op.results.is_empty() && op.results.len() == op.operands.len(), "its operands do not match its results")?;
    let mut inputs = this.views(&op.operands)?;
    let shape = this.shape_of_all(&inputs)?;
    let (rank, axis) = (shape.len() as i64, op.attribute("dimension").map_or(Some(-1), Attribute::as_integer));
    let axis = axis.filter(|axis| (-rank..rank).contains(axis)).ok_or_else(|| senseless("dimension"))?;
    let axis = axis.rem_euclid(rank) as usize;
    let length = inputs[0].shape[axis].as_constant().ok_or_else(|| unmodelled("it sorts along a `?` size"))?;
    let levels = (length as u64).next_power_of_two().ilog2();
    for level in 0..levels {
        let storage = |(value, input): (&ValueId, &View)| match level + 1 == levels {
            true => this.storage(*value, input.element, shape.clone()),
            false => this.scratch("%runs", input.element, shape.clone()),
        };
        let merged: Vec<View> = op.results.iter().zip(&inputs).map(storage).collect();
        this.sweep(&shape, |this, at| {
            let rows = Rows { inputs: &inputs, at, axis };
            let source = rows.source(this, op, level)?;
            let elements = rows.elements(this, source);
            this.write_each(&merged, at, &elements)
        })?;
        inputs = merged;
    }
    this.define_all(&op.results, inputs)
}
