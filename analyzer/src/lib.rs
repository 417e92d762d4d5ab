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

/// Why two nests do or do not fuse, in plain words.
pub mod explain {
    pub use fusescope_analysis::explain::{ExplainError, Explanation, Mark, Note, Section};
}

/// The results of an analysis, as plain data. Serialised, a [`Report`] is one line of `analyze --format json`.
pub mod report {
    pub use fusescope_analysis::report::{
        Advice, Bound, Boundary, Candidate, Decision, DecisionStatus, Dependence, DependenceKind, Diagnostic,
        DiagnosticKind, Dispatch, Distance, FORMAT, Figures, Function, HotSpot, Kernel, Loop, LoopKind, Nest, Obstacle,
        Opaque, Outcome, Peaks, Plan, Repair, Repeat, Report, Rival, Severity, Shift, Split, Strategy, Summary,
        Symbols, Traffic, Verdict, Witness,
    };
}

pub use fusescope_analysis::api::{Fused, analyze, explain, fuse};
pub use fusescope_analysis::{Decision, Form, Llvm, NestName, Options};
pub use fusescope_cost::Machine;
pub use fusescope_planner::{Choice, Target};
pub use fusescope_poly::SolverKind;
pub use report::Report;
