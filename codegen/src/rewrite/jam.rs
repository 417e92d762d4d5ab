//! Gives each point several neighbouring rows, in one statement, so that a stencil loads each value once for all.

use fusescope_ir::{Branch, Condition, Index, LoopMode, Node};

use super::band::{Band, substitute};
use super::{Draft, touch};

/// A longer statement has no registers to spare.
const LONGEST_STATEMENT: usize = 400;

pub fn is_possible(band: &Band, rows: i64) -> bool {
    let ([.., outer, _], [Node::Statement(statement)]) = (&band.axes[..], &band.body[..]) else { return false };
    statement.body.len() <= LONGEST_STATEMENT && outer.count.as_constant().is_none_or(|count| count >= rows)
}

/// Whether so many rows together need clearly fewer loads than apart.
pub fn shares_loads(draft: &Draft, band: &Band, rows: i64) -> bool {
    let loads = |block: &[Node]| touch::accesses(block).iter().filter(|access| !access.is_write()).count() as f64;
    let together = || loads(&copies(draft, band, &band.axes[band.axes.len() - 2].index(), rows));
    is_possible(band, rows) && loads(&band.body) > 2.0 && together() <= 0.72 * rows as f64 * loads(&band.body)
}

/// The band must be one for which this [`is_possible`].
pub fn rows(draft: &mut Draft, band: &mut Band, rows: i64) {
    let position = band.axes.len() - 2;
    let whole = band.axes[position].clone();
    let name = draft.name(whole.var).to_owned();
    let strips = draft.axis(format!("{name}_strip"), whole.count.ceil_div(rows));
    let first = strips.index() * rows;
    let then = copies(draft, band, &first, rows);
    let rest = draft.axis(name, Index::min_of([&whole.count - &first, (rows - 1).into()]));
    substitute(&mut band.body, &[(whole.var, &first + rest.var)]);
    let otherwise = vec![rest.around(std::mem::take(&mut band.body), LoopMode::Sequential, band.at)];
    let condition = Condition::at_most(&(first + rows), &whole.count);
    let is_even = draft.ranges.prove(&condition);
    band.body = if is_even { then } else { vec![Node::If(Branch { condition, then, otherwise, at: band.at })] };
    band.axes[position] = strips;
}

fn copies(draft: &Draft, band: &Band, first: &Index, rows: i64) -> Vec<Node> {
    let var = band.axes[band.axes.len() - 2].var;
    let mut all = Vec::new();
    for row in 0..rows {
        let start = all.len();
        all.extend_from_slice(&band.body);
        substitute(&mut all[start..], &[(var, first + row)]);
    }
    draft.tidy(&mut all);
    all
}
