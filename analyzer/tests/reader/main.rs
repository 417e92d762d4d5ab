//! Reading MLIR, and printing it back.

mod corpus;
mod support;
