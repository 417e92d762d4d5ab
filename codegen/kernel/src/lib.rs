//! What one thread of a kernel runs, and the lowering of mapped loops to it.

mod code;
mod error;
mod expr;
mod lower;
mod unused;

pub use code::{Array, Cells, For, Kernel, Scalar, Slot, Space, Stmt, Type, Variable};
pub use error::{Error, Position, refused};
pub use expr::{Builtin, Expr, ExprKind, Operator, Primitive};
pub use lower::{Global, Lowered, lines, lower, lower_variant, summary};
