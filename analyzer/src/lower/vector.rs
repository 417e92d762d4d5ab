use super::build::{Scalar, View};
use super::{Lowered, Lowering, opaque, require};
use crate::mlir::{Operation, ValueId};
use crate::ir::BinaryOp;
impl<'a> Lowering<'a> {
    pub fn vector(&mut self, op: &'a Operation, _: &str) -> Lowered { Err(opaque::unknown(op)) }
    fn lane_address(&mut self, start: &[Scalar], lane: &[Scalar]) -> Vec<Scalar> {
        let mut at = start.to_vec();
        for (coordinate, offset) in at.iter_mut().rev().zip(lane.iter().rev()) {
            *coordinate = self.ir.exact(BinaryOp::AddI, *coordinate, *offset);
        }
        at
    }
    pub fn load_vector(&mut self, value: ValueId, memref: ValueId, start: &[Scalar], _: Option<()>) -> Lowered<View> {
        let shape = self.shape_from(value, &[])?;
        self.tabulate(value, shape, |this, lane| {
            let at = this.lane_address(start, lane);
            this.element_of(memref, &at)
        })
    }
    pub fn store_vector(&mut self, value: ValueId, to: &View, start: &[Scalar], _: Option<()>) -> Lowered {
        let from = self.view(value)?;
        require(start.len() == to.rank(), "its subscripts do not match its memref")?;
        self.each_lane(&from.shape, |this, lane| {
            let at = this.lane_address(start, lane);
            this.copy_element(&from, lane, to, &at)
        })
    }
}
