//! Reading MLIR, and printing it back.

mod corpus;
mod errors;
mod forms;
mod limits;
mod raising;
mod rewriting;
mod spellings;
mod support;
