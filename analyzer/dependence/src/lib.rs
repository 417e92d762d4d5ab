//! Which statement instances touch the same memory, and in which order.

pub mod bounds;
pub mod carried;
pub mod cover;
pub mod distance;
pub mod graph;
mod kinds;
pub mod nest_pair;
pub mod pair;
pub mod paths;
pub mod reach;
pub mod shape;
pub mod unit;

pub use kinds::{DependenceKind, LoopKind};
