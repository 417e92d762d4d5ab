//! On a processor, fetches the next row from memory while work on this one keeps the core busy, and writes large
//! results past the caches.

use fusescope_ir::{
    Access, BufferId, Index, Loop, Node, Op, Subscript, VarId, accesses, for_each_statement, has_loop, outer_buffers,
    walk,
};
use fusescope_transform::{Band, Rewriter};

use crate::locality::{Stride, flat_offset, is_aligned};

/// A longer row would leave the cache before its turn.
const LONGEST_ROW: i64 = 1 << 15;

/// An output of this size would not stay in a processor's cache anyway.
pub const STREAMED_BYTES: i64 = 16 << 20;

/// Whether a buffer is that large, or has a symbolic size.
pub fn may_stream(rewriter: &Rewriter, buffer: BufferId) -> bool {
    rewriter
        .elements(buffer)
        .is_none_or(|count| count >= STREAMED_BYTES / rewriter.buffer(buffer).element.bytes() as i64)
}

/// Elements to prefetch, each in the loop with this variable.
pub fn prefetches(rewriter: &Rewriter, band: &Band) -> Vec<(VarId, Access)> {
    let outer = outer_buffers(&band.body);
    let mut rows = Vec::from_iter(band.axes.last().map(|axis| (axis.var, &band.body[..])));
    walk(&band.body, &mut |node| rows.extend(node.as_loop().map(|inner| (inner.var, &inner.body[..]))));
    let found = rows.into_iter().flat_map(|(row, body)| of_row(rewriter, row, body));
    found.filter(|(_, access)| outer.contains(&access.buffer)).collect()
}

fn of_row(rewriter: &Rewriter, row: VarId, body: &[Node]) -> Vec<(VarId, Access)> {
    let loops: Vec<&Loop> = body.iter().filter_map(Node::as_loop).collect();
    let [first, later @ ..] = &loops[..] else { return Vec::new() };
    if has_loop(&first.body) || rewriter.most(&first.upper).is_some_and(|length| length > LONGEST_ROW) {
        return Vec::new();
    }
    let whole_row = first.body.iter().filter(|node| !matches!(node, Node::If(it) if it.condition.uses(first.var)));
    let mut streams: Vec<_> = whole_row.flat_map(|node| accesses(std::slice::from_ref(node))).collect();
    streams.retain(|access| {
        let strides = [first.var, row].map(|var| Stride::of(rewriter, access, var));
        access.is_exact() && !access.is_write() && strides == [Stride::One, Stride::Other]
    });
    let alike = later.iter().filter(|other| other.upper == first.upper && !has_loop(&other.body));
    let host = alike.max_by_key(|other| effort(other)).unwrap_or(first);
    if host.var == first.var {
        // In a single pass, only a stencil defeats the hardware's prefetcher. Its last row is the one that is new.
        let offset = |access: &Access| flat_offset(rewriter, access).map(|offset| offset.constant_term());
        let all = streams.clone();
        streams.retain(|access| {
            let mut others =
                all.iter().filter(|other| other.buffer == access.buffer && offset(other) != offset(access)).peekable();
            may_stream(rewriter, access.buffer)
                && others.peek().is_some()
                && others.all(|other| offset(other) < offset(access))
        });
    }
    let ahead = |access: &Access| {
        let subscripts =
            access.subscripts.iter().filter_map(Subscript::as_affine).zip(&rewriter.buffer(access.buffer).shape);
        let moved = subscripts.map(|(index, extent)| {
            let next = index.replace(first.var, &host.var.into()).replace(row, &(Index::from(row) + 1));
            Subscript::Affine(if index.uses(row) { Index::min_of([next, extent - 1]) } else { next })
        });
        (host.var, Access { subscripts: moved.collect(), ..access.clone() })
    };
    streams.into_iter().map(ahead).collect()
}

/// The instructions of an iteration. A function counts as many.
pub fn effort(inner: &Loop) -> usize {
    let mut sum = 0;
    for_each_statement(&inner.body, &mut |statement| {
        sum += statement.body.iter().map(|it| if matches!(it.op, Op::Unary(..)) { 8 } else { 1 }).sum::<usize>();
    });
    sum
}

/// Whether the one result of a band is large, and its rows start anywhere in a cache line. Rows that ran together
/// could not each be streamed from the start of a line.
pub fn streams_ragged_rows(rewriter: &Rewriter, band: &Band, lanes: i64) -> bool {
    let mut writes = accesses(&band.body).into_iter().filter(|access| access.is_write());
    let (Some(write), None, Some(axis)) = (writes.next(), writes.next(), band.axes.last()) else { return false };
    rewriter.elements(write.buffer).is_some()
        && may_stream(rewriter, write.buffer)
        && Stride::of(rewriter, write, axis.var) == Stride::One
        && !is_aligned(rewriter, write, axis.var, lanes, 1)
}
