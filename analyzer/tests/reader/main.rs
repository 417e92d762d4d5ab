//! Reading MLIR, and printing it back.

mod corpus;
mod errors;
mod forms;
mod fortran;
mod keeping;
mod limits;
mod linalg_form;
mod raising;
mod rewriting;
mod spellings;
mod support;
mod wrapping;
