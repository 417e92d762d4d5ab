use super::{Lowered, Lowering, opaque};
use crate::mlir::Operation;
pub fn input_count(op: &Operation) -> Option<usize> { Some(op.segments()?.first()?.len()) }
impl Lowering<'_> {
    pub fn linalg(&mut self, op: &Operation, _: &str) -> Lowered { Err(opaque::unknown(op)) }
}
