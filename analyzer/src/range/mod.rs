//! Ranges of integers: of the source's values at their own width, and of a program's indices.

mod affine;
mod arithmetic;
mod gpu;
mod index;
mod integer;
mod values;

pub use gpu::id_or_size;
pub use index::{Interval, Intervals, index_range};
pub use integer::IntegerRange;
pub use values::ValueRanges;
