//! MLIR text as a tree of operations, and back.
//!
//! The tree has one shape for custom form, generic form and old spellings: operation names, operand order, attribute
//! names and implicit terminators are those that `mlir-opt-22 --mlir-print-op-generic` prints. Properties and
//! attributes are one list, and aliases are resolved. The exceptions:
//!
//! - A chunk lists its top-level operations as they are written; no `builtin.module` is made up around them.
//! - An attribute that has a default (`fastmath`, `overflowFlags`, `strides`, `dilations`, `cast`, `kind`, `in_bounds`,
//!   the `indexing_maps` of a matmul) may be absent. `permutation_map` is always there.
//! - A named linalg operation in custom form has no region. `generic`, `map` and `reduce` always have one; that of
//!   `map` may lack the argument for its output.
//! - `iterator_types` may hold strings; [`Attribute::keyword`] reads both spellings, and [`Attribute::integers`] reads
//!   `array<…>`, `[…]` and `dense<…>` alike.
//! - An `expand_shape` in its old spelling has `?` in `static_output_shape` without an operand for it.
//! - Old names become today's: `to_memref` is `to_buffer`, `maxf` is `maximumf`, `init_tensor` is `tensor.empty`,
//!   `matmul_transpose_b` is `matmul` with `indexing_maps`, and `elemwise_unary` and `elemwise_binary` are
//!   `elementwise` with a `kind` and `indexing_maps` (their operands may need a `cast` to the output's type).
//! - An operation whose syntax is [`Syntax::Unknown`] or [`Syntax::Broken`] has as operands every value that it names,
//!   and as attributes only `sym_name` and `symbols`, the symbols that it names. Its results and block arguments have
//!   the type that its text or their first use gives them, or else [`Type::Unknown`].
//!
//! Every operand is defined somewhere in its function, but nothing more is verified: counts, ranks and attributes may
//! make no sense.

mod affine;
mod attribute;
mod bulk;
pub mod diagnostic;
mod elements;
pub mod lexer;
mod parser;
pub mod printer;
mod tree;
mod types;

pub use affine::{AffineExpr, AffineMap, AffineOp, Constraint, IntegerSet};
pub use attribute::{
    ATOMIC_KINDS, Attribute, DYNAMIC, Elements, ElementsData, FLOAT_PREDICATES, INTEGER_PREDICATES, Number,
};
pub use parser::{banner, parse, parse_shared};
pub use tree::{Block, Chunk, Definition, Name, Operation, Region, Syntax, Tree, Value, ValueId};
pub use types::{Container, FunctionType, Layout, Shaped, Signedness, Type};

/// How deeply regions, brackets and expressions may nest.
pub const NESTING_LIMIT: usize = 256;

/// The largest input, in bytes.
pub const SIZE_LIMIT: usize = 1 << 30;
