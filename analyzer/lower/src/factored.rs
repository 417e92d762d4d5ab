//! Nests and tensors that keep merged symbolic dimensions apart, so that their subscripts stay affine.

use fusescope_ir::{Index, LoopOrigin, ScalarType};
use fusescope_mlir::ValueId;

use super::build::{Scalar, View};
use super::nests::OpenLoop;
use super::{Lowered, Lowering};

impl Lowering<'_> {
    /// The loops to run for an extent: one for each factor, unless an operand holds those elements in one dimension.
    pub fn loop_factors(&self, extent: &Index, operands: &[View]) -> Vec<Index> {
        let mut buffers = operands.iter().filter_map(View::buffer);
        let is_flat = buffers.any(|buffer| self.ir.program.buffers[buffer].shape.contains(extent));
        if is_flat { vec![extent.clone()] } else { self.ir.factors(extent) }
    }

    /// Opens the loops of one dimension, and gives the position in it.
    pub fn enter_factors(&mut self, dimension: usize, factors: &[Index], loops: &mut Vec<OpenLoop>) -> Lowered<Scalar> {
        let mut position = self.ir.index(0);
        for (number, factor) in factors.iter().enumerate() {
            let name = if factors.len() > 1 { format!("%i{dimension}_{number}") } else { format!("%i{dimension}") };
            let open = self.enter_loop(&name, [0.into(), factor.clone()], 1, LoopOrigin::Operation)?;
            let (counter, factor) = (self.ir.index(open.counter()), self.ir.index(factor));
            position = self.ir.plus_product(counter, position, factor);
            loops.push(open);
        }
        Ok(position)
    }

    /// New storage for a tensor, with a dimension for each factor of each extent.
    pub fn factored_storage(
        &mut self,
        value: ValueId,
        element: ScalarType,
        shape: Vec<Index>,
        factors: &[Vec<Index>],
    ) -> View {
        let storage = self.storage(value, element, factors.concat());
        let groups: Vec<_> = factors.iter().map(|factors| (factors.len(), 1)).collect();
        self.ir.regrouped(&storage, shape, &groups)
    }

    /// Like [`tabulate`](Self::tabulate), where each element comes from the same place of each operand.
    pub fn tabulate_from(
        &mut self,
        value: ValueId,
        shape: Vec<Index>,
        operands: &[View],
        element_at: impl Fn(&mut Self, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered<View> {
        let factors: Vec<Vec<Index>> = shape.iter().map(|extent| self.loop_factors(extent, operands)).collect();
        if factors.iter().all(|factors| factors.len() == 1) {
            return self.tabulate(value, shape, element_at);
        }
        let (target, mut loops) = (self.factored_storage(value, self.element(value)?, shape, &factors), Vec::new());
        let at =
            factors.iter().enumerate().map(|(dimension, factors)| self.enter_factors(dimension, factors, &mut loops));
        let at = at.collect::<Lowered<Vec<_>>>()?;
        self.assign(&target, &at, Default::default(), |this, _| element_at(this, &at))?;
        self.leave_loops(loops);
        Ok(target)
    }
}
