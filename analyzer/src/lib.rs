//! Exact dependence and loop-fusion analysis of MLIR.

#![deny(unsafe_code)]

#[doc(hidden)]
pub mod bounds;

#[doc(hidden)]
pub mod compare;

#[doc(hidden)]
pub mod contraction;

#[doc(hidden)]
pub mod dependence;

#[doc(hidden)]
pub mod fusion;

#[doc(hidden)]
pub mod generate;

#[doc(hidden)]
pub mod interp;

#[doc(hidden)]
pub mod ir;

#[doc(hidden)]
pub mod poly;

#[doc(hidden)]
pub mod range;

#[doc(hidden)]
pub mod remarks;

#[doc(hidden)]
pub mod samples;

#[doc(hidden)]
pub mod session;

#[doc(hidden)]
pub mod source;

#[doc(hidden)]
pub mod analysis;

#[doc(hidden)]
pub mod space;

mod api;
mod candidate;
pub mod explain;
mod options;
pub mod report;

pub use api::{Fused, analyze, explain, fuse};
pub use fusion::{Choice, Target};
pub use options::{Decision, NestName, Options};
pub use report::Report;

#[doc(hidden)]
pub mod diagnostic;

#[doc(hidden)]
pub mod document;

#[doc(hidden)]
pub mod mlir;

#[doc(hidden)]
pub mod raise;

mod lower;
