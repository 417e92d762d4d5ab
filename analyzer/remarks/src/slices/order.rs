//! Which loops MLIR takes to be sequential when it slices for two loads.

use rustc_hash::FxHashSet;

use fusescope_dependence::pair::StatementPair;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Loop, VarId};
use fusescope_mlir::{Container, Operation, Tree};
use fusescope_poly::Solver;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Parallel,
    /// Only its `iter_args` link its iterations, and each is a plain reduction.
    Reduction,
    Sequential,
}

/// `sites` are those of the whole outline.
pub fn order(tree: &Tree, sites: &[PolyStatement], inner: &Loop, solver: &Solver) -> Order {
    let (op, mut has_effects) = (&tree[inner.at.op], false);
    tree.walk(op.id(), &mut |inside| has_effects |= has_other_effects(tree, inside));
    if has_effects || carries_dependence(sites, inner.var, solver) {
        return Order::Sequential;
    }
    match op.results.len() {
        0 => Order::Parallel,
        _ if only_reduces(tree, op) == Some(true) => Order::Reduction,
        _ => Order::Sequential,
    }
}

/// Whether it may touch memory other than by an affine access or an allocation.
fn has_other_effects(tree: &Tree, op: &Operation) -> bool {
    let takes_memref = op.operands.iter().any(|value| tree.type_of(*value).container() == Some(Container::MemRef));
    match op.name.split_once('.').unwrap_or_default() {
        ("affine", name) => name.starts_with("dma") || name == "prefetch",
        ("memref", name) => matches!(name, "load" | "store" | "copy" | "dealloc") || name.contains("atomic"),
        ("llvm", name) => matches!(name, "load" | "store" | "call"),
        ("arith" | "builtin" | "complex" | "index" | "linalg" | "math" | "scf" | "tensor" | "ub" | "vector", _) => {
            takes_memref
        }
        _ => true,
    }
}

fn carries_dependence(sites: &[PolyStatement], var: VarId, solver: &Solver) -> bool {
    let inside: Vec<&PolyStatement> = sites.iter().filter(|site| site.vars.contains(&var)).collect();
    inside.iter().any(|second| {
        let (later, level) = (second.primed(1), second.vars.iter().take_while(|outer| **outer != var).count());
        inside.iter().any(|first| {
            let (pair, a, b) = (StatementPair::new(first, &later), &first.accesses[0], &later.accesses[0]);
            (a.is_write() || b.is_write())
                && solver.is_satisfiable(&pair.overlap(a, b).and(pair.carried_by(level))) != Ok(false)
        })
    })
}

/// Whether each carried value has one use, in a reducing operation that gives its next value.
fn only_reduces(tree: &Tree, op: &Operation) -> Option<bool> {
    const REDUCING: &str =
        "addf mulf maximumf minimumf maxnumf minnumf addi muli andi ori xori maxsi minsi maxui minui";
    let body = op.body(0)?;
    let (mut once, mut again) = (FxHashSet::default(), FxHashSet::default());
    tree.walk(op.id(), &mut |inside| {
        again.extend(inside.operands.iter().copied().filter(|value| !once.insert(*value)))
    });
    let mut carried = body.arguments.get(1..)?.iter().zip(&tree[*body.operations.last()?].operands);
    Some(carried.all(|(old, new)| {
        let combiner = tree.producer(*new).filter(|combiner| combiner.operands.contains(old));
        let name = combiner.and_then(|combiner| combiner.name.strip_prefix("arith."));
        !again.contains(old) && !again.contains(new) && REDUCING.split(' ').any(|reducing| Some(reducing) == name)
    }))
}
