//! The contractions that stay the named operations that they are.
//!
//! The next compiler tiles a `linalg.matmul`, or calls a library for it, and does neither for plain loops.

use fusescope_cost::estimate::Sizes;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Node, Program, StatementId, contraction, for_each_statement, statement_ids};
use rustc_hash::{FxHashMap, FxHashSet};

/// With so many products for each element that fusion could keep from memory, it would save a few percent at most.
const PRODUCTS_PER_ELEMENT: f64 = 32.0;

const NAMES: [&str; 6] = ["conv", "dot", "matmul", "matvec", "mmt4d", "vecmat"];

/// Their statements.
pub(super) fn contractions(program: &Program, sizes: &Sizes) -> FxHashSet<StatementId> {
    let is_named = |node: &&Node| {
        let Some((outer, nest)) = node.as_loop().and_then(|outer| Some((outer, outer.nest?))) else { return false };
        let name = &program.nests[nest].terms.operation;
        (name == "contract" || NAMES.iter().any(|part| name.contains(part)))
            && contraction::sums_of_products(outer).iter().any(|it| !it.reduced.is_empty())
    };
    let named: Vec<&[Node]> = program.body.iter().filter(is_named).map(std::slice::from_ref).collect();
    // A fill is no partner worth having: every compiler fuses that itself.
    let mut partners = FxHashMap::<_, Vec<StatementId>>::default();
    for_each_statement(if named.is_empty() { &[] } else { &program.body }, &mut |statement| {
        if statement.body.len() > 2 || statement.accesses.len() > 1 {
            statement.accesses.iter().for_each(|access| partners.entry(access.buffer).or_default().push(statement.id));
        }
    });
    let gains_little = |nest: &&[Node]| {
        let (own, stmts) = (statement_ids(nest), PolyStatement::within(program, nest));
        let is_shared = |buffer| partners.get(&buffer).is_some_and(|all| all.iter().any(|it| !own.contains(it)));
        let (mut products, mut elements) = (0f64, 0f64);
        for stmt in &stmts {
            let extents = sizes.extents(stmt);
            products = products.max(extents.iterations());
            for relation in stmt.accesses.iter().filter(|it| is_shared(it.buffer)) {
                let size = program.buffers[relation.buffer].element.bytes() as f64;
                elements = elements.max(extents.bytes(relation, None, program) / size);
            }
        }
        products >= PRODUCTS_PER_ELEMENT * elements
    };
    named.into_iter().filter(gains_little).flat_map(statement_ids).collect()
}
