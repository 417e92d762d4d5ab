//! The analyses, the interpreter and the planner, each against an independent judge: MLIR, LLVM or brute force.

mod brute_force;
mod comparing;
mod differences;
mod fusing;
mod interpreter;
mod llvm;
mod lowering;
mod original;
mod parity;
mod pinning;
mod pipelines;
mod ranges;
#[path = "../reader/rewriting.rs"]
mod rewriting;
mod support;
