use super::{Lowered, Lowering, opaque};
use crate::mlir::Operation;
impl Lowering<'_> {
    pub fn bufferization(&mut self, op: &Operation, _: &str) -> Lowered { Err(opaque::unknown(op)) }
}
