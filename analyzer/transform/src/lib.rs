//! Transformations of loops. Each keeps the origin of every statement instance, so that the checker can judge its
//! result. None decides whether it is legal or worth it.

pub mod accumulator;
mod band;
pub mod bound;
pub mod copy;
pub mod fuse;
pub mod guards;
pub mod normalize;
pub mod peel;
mod rewriter;
pub mod unroll;
pub mod write;

pub use band::{Axis, Band};
pub use rewriter::Rewriter;
