//! Exact dependence and loop-fusion analysis of MLIR.
//!
//! [`analyze`] reports the nests, dependences, candidates and plan of each function, [`explain()`] says why two nests do
//! or do not fuse, and [`fuse`] returns the fused program. All three take text and return plain data.
//!
//! ```
//! use fusescope_analyzer::report::Verdict;
//! use fusescope_analyzer::{Options, analyze};
//!
//! let text = "func.func @f(%a: memref<9xf32>, %b: memref<8xf32>, %x: f32) {
//!   affine.for %i = 0 to 9 { affine.store %x, %a[%i] : memref<9xf32> }
//!   affine.for %i = 0 to 8 {
//!     %next = affine.load %a[%i + 1] : memref<9xf32>
//!     affine.store %next, %b[%i] : memref<8xf32>
//!   }
//!   return
//! }";
//! let report = analyze("f.mlir", text, &Options::default());
//! let candidate = &report.functions[0].candidates[0];
//! assert_eq!(candidate.verdict, Verdict::Repairable);
//! assert_eq!(candidate.repair.as_ref().unwrap().text, "shift nest 1 by 1 along %i");
//! ```

#![deny(unsafe_code)]

mod analysis;
mod api;
mod bounds;
mod candidate;
mod compare;
mod contraction;
mod dependence;
mod diagnostic;
mod document;
mod fusion;
mod generate;
mod interp;
mod ir;
mod lower;
mod mlir;
mod options;
mod poly;
mod raise;
mod range;
mod remarks;
mod samples;
mod session;
mod source;
mod space;
mod threads;

pub mod explain;
pub mod report;
#[doc(hidden)]
pub mod unstable;

pub use api::{Fused, analyze, explain, fuse};
pub use fusion::{Choice, Target};
pub use options::{Decision, NestName, Options};
pub use report::Report;
