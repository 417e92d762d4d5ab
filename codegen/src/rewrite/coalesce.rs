//! Joins the last axes of a band where together they walk memory as one long row.

use fusescope_ir::{Index, Node, Subscript};

use super::band::{Axis, Band, substitute};
use super::{Draft, touch};

/// Afterwards a last subscript may pass its extent, and still names the right element of the flat buffer.
pub fn axes(draft: &mut Draft, band: &mut Band) {
    while let [.., outer, inner] = &band.axes[..]
        && let Some(length) = inner.count.as_constant()
        && are_one_row(draft, &band.body, outer, inner, length)
    {
        let joined = draft.axis(draft.name(inner.var).to_owned(), &outer.count * length);
        substitute(&mut band.body, &[(outer.var, 0.into()), (inner.var, joined.index())]);
        band.axes.truncate(band.axes.len() - 2);
        band.axes.push(joined);
    }
}

fn are_one_row(draft: &Draft, body: &[Node], outer: &Axis, inner: &Axis, length: i64) -> bool {
    let moves = |index: &Index| index.uses(outer.var) || index.uses(inner.var);
    let is_linear = |index: &Index| touch::is_linear_in(index, outer.var) && touch::is_linear_in(index, inner.var);
    body.iter().all(|node| {
        let Node::Statement(statement) = node else { return false };
        !statement.indices.iter().any(moves)
            && statement.accesses.iter().all(|access| {
                let mut subscripts = access.subscripts.iter().filter_map(Subscript::as_affine);
                let is_even = |offset: Index| {
                    offset.coefficient(inner.var).checked_mul(length) == Some(offset.coefficient(outer.var))
                };
                !subscripts.clone().any(moves)
                    || (subscripts.all(is_linear) && touch::flat_offset(draft, access).is_some_and(is_even))
            })
    })
}
