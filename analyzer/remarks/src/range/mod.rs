//! Ranges of the source's integer values, at their own width.

mod affine;
mod arithmetic;
mod gpu;
mod integer;
mod values;

pub use gpu::id_or_size;
pub use integer::IntegerRange;
pub use values::ValueRanges;
