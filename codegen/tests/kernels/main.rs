//! Kernels are run, and held against the interpreter.

mod checking;
mod cuda;
mod files;
mod models;
#[cfg(target_os = "linux")]
mod oclgrind;
mod operations;
mod programs;
mod refusals;
mod released;
mod shapes;
mod support;
