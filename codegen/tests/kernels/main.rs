//! Kernels are run, and held against the interpreter.

mod attention;
mod checking;
mod contractions;
mod cuda;
mod files;
mod functions;
mod graph;
mod models;
#[cfg(target_os = "linux")]
mod oclgrind;
mod operations;
mod programs;
mod reductions;
mod refusals;
mod released;
mod shapes;
mod support;
mod triton;
mod variants;
