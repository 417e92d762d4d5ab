//! Triton: code over whole blocks from a kernel's tile-level form, and the Python module that holds and launches it.

mod code;
mod lower;
mod print;
mod unused;

pub use code::Kernel;
pub use lower::{Lowered, lower};
pub use print::module;
