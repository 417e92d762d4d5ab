//! Finds the last axes of a band that together walk memory as one long row.

use fusescope_ir::{Index, Node, Subscript};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::locality;

/// The position of the first of them.
pub fn first_of_row(rewriter: &Rewriter, band: &Band) -> usize {
    let continues = |pair: &&[Axis]| are_one_row(rewriter, &band.body, &pair[0], &pair[1]);
    band.axes.len().saturating_sub(1 + band.axes.windows(2).rev().take_while(continues).count())
}

fn are_one_row(rewriter: &Rewriter, body: &[Node], outer: &Axis, inner: &Axis) -> bool {
    let Some(length) = inner.count.as_constant() else { return false };
    let moves = |index: &Index| index.uses(outer.var) || index.uses(inner.var);
    let is_linear = |index: &Index| index.is_linear_in(outer.var) && index.is_linear_in(inner.var);
    body.iter().all(|node| {
        let Node::Statement(statement) = node else { return false };
        !statement.indices.iter().any(moves)
            && statement.accesses.iter().all(|access| {
                let mut subscripts = access.subscripts.iter().filter_map(Subscript::as_affine);
                let is_even = |offset: Index| {
                    offset.coefficient(inner.var).checked_mul(length) == Some(offset.coefficient(outer.var))
                };
                !subscripts.clone().any(moves)
                    || (subscripts.all(is_linear) && locality::flat_offset(rewriter, access).is_some_and(is_even))
            })
    })
}
