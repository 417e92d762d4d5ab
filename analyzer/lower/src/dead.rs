//! Operations that have no effect, and whose results nothing needs.

use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Operation, Syntax, Tree};

use super::table::short_name;
use super::usage::Usage;

/// Whether the operation, its regions aside, does nothing but give its results.
fn is_pure(tree: &Tree, op: &Operation) -> bool {
    /// Words in the names of operations that talk to other devices, keep state, or run unknown code.
    #[rustfmt::skip]
    const EFFECTS: [&str; 14] = [
        "assert", "collective", "composite", "custom", "infeed", "outfeed", "recv", "rng", "send", "variable", "while",
        "trace", "async", "cstr",
    ];
    let name = short_name(op);
    let is_collective = name.starts_with("all_") || name == "reduce_scatter" || name == "ragged_all_to_all";
    let has_memory =
        op.operands.iter().chain(&op.results).any(|it| tree.type_of(*it).container() == Some(Container::MemRef));
    let is_known = match op.dialect() {
        "arith" | "complex" | "index" | "math" | "shape" | "tensor" | "ub" => true,
        "tosa" | "stablehlo" | "chlo" | "mhlo" => !is_collective,
        "linalg" | "tm_tensor" | "iree_linalg_ext" => op.is_understood(),
        _ => false,
    };
    is_known && op.syntax != Syntax::Broken && !has_memory && !name.split('_').any(|word| EFFECTS.contains(&word))
}

/// For each operation, whether it is pure and only such dead operations use its results.
pub fn find(tree: &Tree, usage: &Usage) -> Vec<bool> {
    let (mut is_dead, mut dead_uses) = (vec![true; tree.operation_count()], vec![0; tree.value_count()]);
    // Backwards, so that an operation's users and the operations inside it come first.
    for position in (0..tree.operation_count()).rev() {
        let op = &tree[OpId(position as u32)];
        let has_no_effect = is_dead[position] && is_pure(tree, op);
        if let Some(parent) = op.parent {
            is_dead[parent.0 as usize] &= has_no_effect;
        }
        let is_unused = op.results.iter().all(|result| dead_uses[result.0 as usize] == usage.of(*result).count);
        is_dead[position] = has_no_effect && is_unused && !op.results.is_empty();
        op.operands.iter().for_each(|operand| dead_uses[operand.0 as usize] += u32::from(is_dead[position]));
    }
    is_dead
}
