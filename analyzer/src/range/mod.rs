//! Ranges of integers.

mod index;

pub use index::{Interval, Intervals, index_range};
