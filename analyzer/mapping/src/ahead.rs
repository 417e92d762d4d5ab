//! On a processor, fetches the next row from memory while a later pass over this one keeps the core busy.

use fusescope_ir::{Access, Index, Loop, Node, Subscript, VarId, has_loop, outer_buffers};
use fusescope_transform::{Band, Rewriter};

use crate::locality::Stride;

/// A longer row would leave the cache before its turn.
const LONGEST_ROW: i64 = 1 << 15;

/// Elements to prefetch, each in the loop with this variable.
pub fn prefetches(rewriter: &Rewriter, band: &Band) -> Vec<(VarId, Access)> {
    let loops: Vec<&Loop> = band.body.iter().filter_map(Node::as_loop).collect();
    let (Some(row), [first, later @ ..]) = (band.axes.last(), &loops[..]) else { return Vec::new() };
    let alike = later.iter().filter(|other| other.upper == first.upper && !has_loop(&other.body));
    let is_short = rewriter.most(&first.upper).is_none_or(|length| length <= LONGEST_ROW);
    let Some(busiest) = alike.max_by_key(|other| effort(other)).filter(|_| is_short && !has_loop(&first.body)) else {
        return Vec::new();
    };
    let (outer, next) = (outer_buffers(&band.body), Index::min_of([row.index() + 1, &row.count - 1]));
    let statements = first.body.iter().filter_map(|node| if let Node::Statement(it) = node { Some(it) } else { None });
    let streams = statements.flat_map(|statement| &statement.accesses).filter(|access| {
        let strides = [first.var, row.var].map(|var| Stride::of(rewriter, access, var));
        access.is_exact()
            && !access.is_write()
            && outer.contains(&access.buffer)
            && strides == [Stride::One, Stride::Other]
    });
    let moved =
        |index: &Index| Subscript::Affine(index.replace(first.var, &busiest.var.into()).replace(row.var, &next));
    let ahead = |access: &Access| {
        let subscripts = access.subscripts.iter().filter_map(Subscript::as_affine).map(moved).collect();
        (busiest.var, Access { subscripts, ..access.clone() })
    };
    streams.map(ahead).collect()
}

fn effort(inner: &Loop) -> usize {
    inner.body.iter().map(|node| if let Node::Statement(statement) = node { statement.body.len() } else { 1 }).sum()
}
