//! The scans, scatters and gathers that torch-mlir (`tm_tensor`) and IREE (`iree_linalg_ext`) add to linalg, and the
//! `tensor` dialect's own gather and scatter.

use fusescope_ir::{BinaryOp, Condition, Index, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Container, Operation, ValueId};

use super::build::{Scalar, View};
use super::operands::{attribute, dimension, dimensions, operands, result};
use super::{Lowered, Lowering, malformed, opaque, require, unmodelled};

/// How the elements of a batch of slices find their places in a whole array.
struct Slices {
    /// Its leading dimensions are the batch's. A further one, if there is one, runs over `indexed`.
    indices: View,
    batch_rank: usize,
    /// The dimensions of the whole that the indices give.
    indexed: Vec<usize>,
    /// The dimension of the whole along which each dimension of a slice runs.
    spanned: Vec<usize>,
    whole_rank: usize,
}

impl<'a> Lowering<'a> {
    pub fn linalg_ext(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match (name, &op.operands[..]) {
            ("scan", _) => self.scan(op),
            ("scatter", &[updates, indices, original]) => {
                let updates = self.view(updates)?;
                let slices = self.trailing_slices(op, indices, &updates, &self.view(original)?)?;
                let target = self.destination(op, original, 0, true)?;
                self.sweep(&updates.shape, |this, at| {
                    let place = this.place_of(&slices, at);
                    let pair = [this.ir.read(&updates, at), this.ir.read(&target, &place)];
                    let combined = this.scalar_region(op, 0, &pair)?;
                    this.write_checked(&target, &place, combined)
                })?;
                self.define_all(&op.results, op.results.first().map(|_| target))
            }
            ("gather", &[source, indices, output]) => {
                let (source, target) = (self.view(source)?, self.destination(op, output, 0, false)?);
                let slices = self.trailing_slices(op, indices, &target, &source)?;
                self.gather_slices(&slices, &source, &target)?;
                self.define_all(&op.results, op.results.first().map(|_| target))
            }
            ("scatter" | "gather", _) => Err(unmodelled("only the form with two inputs and one output is modelled")),
            _ => Err(opaque::unknown(op)),
        }
    }

    /// Where an `outs` operand is written: a memref itself, or the storage of the result at this position.
    fn destination(&mut self, op: &Operation, output: ValueId, position: usize, is_update: bool) -> Lowered<View> {
        if !self.is(output, Container::Tensor) {
            return self.memory(output);
        }
        let (value, old) =
            (op.results.get(position).ok_or_else(|| malformed("it has too few results"))?, self.view(output)?);
        if is_update { self.updatable(op, output, *value) } else { Ok(self.storage(*value, old.element, old.shape)) }
    }

    /// The accumulator starts an exclusive scan, and takes every element but the first.
    fn scan(&mut self, op: &'a Operation) -> Lowered {
        let [input, output, accumulator] = operands(op)?;
        let is_inclusive = attribute(op, "inclusive", Attribute::as_integer)? != 0;
        let (input, output) = (self.view(input)?, self.destination(op, output, 0, false)?);
        let shape = self.common_shape(&input, &output)?;
        let axis = dimension(op, "dimension", shape.len())?;
        let is_wanted = op.results.get(1).is_none_or(|total| self.usage.of(*total).count > 0);
        let total = if is_wanted { self.destination(op, accumulator, 1, true)? } else { self.view(accumulator)? };
        require(total.rank() + 1 == shape.len(), "its accumulator does not have one dimension less than its input")?;
        self.along_axis(&shape, axis, |this, at, before| {
            let others = [&at[..axis], &at[axis + 1..]].concat();
            let Some(before) = before else {
                let (first, place) = if is_inclusive { (&input, at) } else { (&total, &others[..]) };
                return this.copy_element(first, place, &output, at);
            };
            let pair = [this.ir.read(&output, before), this.ir.read(&input, if is_inclusive { at } else { before })];
            let next = this.scalar_region(op, 0, &pair)?;
            this.write_checked(&output, at, next)?;
            if is_wanted { this.write_checked(&total, &others, next) } else { Ok(()) }
        })?;
        self.define_all(&op.results, [output, total].into_iter().take(op.results.len()))
    }

    /// One nest over a shape, with `axis` innermost. `step` gets an element, and the one before it unless it is first.
    pub fn along_axis(
        &mut self,
        shape: &[Index],
        axis: usize,
        mut step: impl FnMut(&mut Self, &[Scalar], Option<&[Scalar]>) -> Lowered,
    ) -> Lowered {
        let others = shape.iter().enumerate().filter(|(position, _)| *position != axis);
        self.loops(others, LoopOrigin::Operation, |this, others| {
            let open =
                this.enter_loop(&format!("%i{axis}"), [0.into(), shape[axis].clone()], 1, LoopOrigin::Operation)?;
            let element = |position| [&others[..axis], &[position], &others[axis..]].concat();
            let (at, before) = (element(this.ir.index(open.counter())), element(this.ir.index(open.counter() - 1)));
            let is_later = Condition::less(&Index::default(), &open.counter());
            this.choose(is_later, |this, is_later| step(this, &at, is_later.then_some(&before[..])))?;
            this.leave_loops(vec![open]);
            Ok(())
        })
    }

    /// Slices that run along the last dimensions of the whole.
    fn trailing_slices(&self, op: &Operation, indices: ValueId, batch: &View, whole: &View) -> Lowered<Slices> {
        let (indices, indexed) = (self.view(indices)?, dimensions(op, "dimension_map", whole.rank())?);
        // IREE leaves out the last dimension of the indices where each is one number.
        let is_bare = op.dialect() != "tm_tensor"
            && indexed.len() == 1
            && indices.rank() + whole.rank() == batch.rank() + 1
            && !differ(&indices.shape, &batch.shape);
        let batch_rank = indices.rank().saturating_sub(usize::from(!is_bare));
        let first = (whole.rank() + batch_rank).checked_sub(batch.rank());
        let spanned = (first.ok_or_else(|| malformed("its slices have too many dimensions"))?..whole.rank()).collect();
        Slices { indices, batch_rank, indexed, spanned, whole_rank: whole.rank() }.checked(batch)
    }

    /// The slices of `tensor.gather` and `tensor.scatter`, which keep or drop all the indexed dimensions.
    fn unit_slices(&self, op: &Operation, name: &str, indices: ValueId, batch: &View, whole: &View) -> Lowered<Slices> {
        let (indices, indexed) = (self.view(indices)?, dimensions(op, name, whole.rank())?);
        let batch_rank = indices.rank().saturating_sub(1);
        let keeps_units = batch.rank() == batch_rank + whole.rank();
        let spanned = (0..whole.rank()).filter(|dimension| keeps_units || !indexed.contains(dimension)).collect();
        Slices { indices, batch_rank, indexed, spanned, whole_rank: whole.rank() }.checked(batch)
    }

    pub fn tensor_gather(&mut self, op: &Operation) -> Lowered {
        let ([source, indices], value) = (operands(op)?, result(op)?);
        let source = self.view(source)?;
        let mut shape = self.view(indices)?.shape;
        shape.pop();
        let indexed = dimensions(op, "gather_dims", source.rank())?;
        let keeps_units = self.declared_shape(value)?.len() == shape.len() + source.rank();
        for (dimension, extent) in source.shape.iter().enumerate() {
            shape.extend(if indexed.contains(&dimension) {
                keeps_units.then(|| 1.into())
            } else {
                Some(extent.clone())
            });
        }
        let target = self.storage(value, source.element, shape);
        let slices = self.unit_slices(op, "gather_dims", indices, &target, &source)?;
        self.gather_slices(&slices, &source, &target)?;
        self.give(op, target)
    }

    pub fn tensor_scatter(&mut self, op: &Operation) -> Lowered {
        let [source, original, indices] = operands(op)?;
        let source = self.view(source)?;
        let slices = self.unit_slices(op, "scatter_dims", indices, &source, &self.view(original)?)?;
        let target = self.updatable(op, original, result(op)?)?;
        self.sweep(&source.shape, |this, at| {
            let place = this.place_of(&slices, at);
            this.copy_element(&source, at, &target, &place)
        })?;
        self.give(op, target)
    }

    fn gather_slices(&mut self, slices: &Slices, source: &View, target: &View) -> Lowered {
        self.sweep(&target.shape, |this, at| {
            let place = this.place_of(slices, at);
            this.copy_element(source, &place, target, at)
        })
    }

    /// Where in the whole an element of the batch of slices lies.
    fn place_of(&mut self, slices: &Slices, at: &[Scalar]) -> Vec<Scalar> {
        let (batch, within) = at.split_at(slices.batch_rank);
        let mut place = vec![self.ir.index(0); slices.whole_rank];
        slices.spanned.iter().zip(within).for_each(|(dimension, offset)| place[*dimension] = *offset);
        for (number, dimension) in (0..).zip(&slices.indexed) {
            let entry = [batch, &[self.ir.index(number)]].concat();
            let start = self.ir.read(&slices.indices, &entry[..slices.indices.rank()]);
            let start = self.ir.convert(start, ScalarType::Index, false);
            place[*dimension] = match self.ir.as_integer(place[*dimension]) {
                Some(0) => start,
                _ => self.ir.exact(BinaryOp::AddI, start, place[*dimension]),
            };
        }
        place
    }
}

impl Slices {
    fn checked(self, batch: &View) -> Lowered<Self> {
        let (leading, depth) = self.indices.shape.split_at(self.batch_rank);
        let fits = batch.rank() == self.batch_rank + self.spanned.len()
            && !differ(leading, &batch.shape)
            && !differ(depth, &[(self.indexed.len() as i64).into()])
            && (!depth.is_empty() || self.indexed.len() == 1)
            && !self.indices.element.is_float();
        require(fits, "its indices do not match its slices").map(|()| self)
    }
}

/// Whether two shapes surely disagree in a dimension that both have.
fn differ(first: &[Index], second: &[Index]) -> bool {
    first.iter().zip(second).any(|(a, b)| a.as_constant().zip(b.as_constant()).is_some_and(|(a, b)| a != b))
}
