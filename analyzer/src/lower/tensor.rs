use super::{Lowered, Lowering, opaque};
use crate::mlir::{Operation, ValueId};
impl<'a> Lowering<'a> {
    pub fn tensor(&mut self, op: &'a Operation, name: &str) -> Lowered { self.shaped(op, name).unwrap_or_else(|| Err(opaque::unknown(op))) }
    pub fn parallel_insert_slice(&mut self, op: &Operation, _: &[ValueId]) -> Lowered { Err(opaque::unknown(op)) }
}
