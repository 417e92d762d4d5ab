//! The linalg form: fused programs that stay on tensors.
//!
//! `merge` joins the nests of a plan's groups as far as one `linalg.generic` can hold them, and has that checked.
//! `shape` says what a nest is as such an operation, `operand` how each tensor gets into it, and `print` writes it.

mod merge;
mod operand;
mod print;
mod shape;

pub use merge::{Merged, merged};

use fusescope_ir::outer_buffers;
use fusescope_lower::document::Function;
use fusescope_mlir::Tree;

use crate::values::is_memref;

/// Whether no nest of the function touches a memref.
pub fn is_on_tensors(tree: &Tree, function: &Function) -> bool {
    let nests = function.program.nest_loops().into_iter().flat_map(|nest| outer_buffers(&nest.body));
    !nests.filter_map(|buffer| function.origins.buffers.get(&buffer)).any(|value| is_memref(tree.type_of(*value)))
}
