//! For a processor: stores the results of a row while the next one is computed, so that neither waits for the other.
//!
//! ```text
//! for each row of the strip, in order:
//!     …; for each element: the last loop's work on the row before; the busiest loop's work on this one; …
//! the last loop's work on the last row
//! ```

use fusescope_ir::{
    BufferId, Condition, Index, Loop, LoopMode, Node, accesses, allocations, guarded, has_define, replace,
};
use fusescope_transform::{Rewriter, accumulator, write};

use crate::{Footprint, ahead};

/// The rows of a strip. Only the last of them is stored on its own.
pub const ROWS: i64 = 16;

/// The position of the loop that can take the work of a row's last loop, if that streams its results.
pub fn host_loop(rewriter: &Rewriter, row: &[Node]) -> Option<usize> {
    let [rest @ .., Node::Loop(last)] = row else { return None };
    let is_flat = |inner: &Loop| inner.upper == last.upper && matches!(inner.body[..], [Node::Statement(_)]);
    let loops = rest.iter().enumerate().filter_map(|(position, node)| Some((position, node.as_loop()?)));
    let (position, busiest) = loops.filter(|it| is_flat(it.1)).max_by_key(|it| ahead::effort(it.1))?;
    let (private, earlier) = (allocations(row), Footprint::with_private(rewriter, &rest[..position]));
    let [mut ours, others] = [&last.body[..], rest].map(|block| Footprint::with_private(rewriter, block));
    // The row before is still there, until the busiest loop comes to the same element.
    let is_kept = |buffer: &BufferId| {
        let follows = |inner: &Loop| {
            accesses(&inner.body).iter().all(|it| it.buffer != *buffer || it.is_at(*buffer, &[inner.var.into()]))
        };
        rewriter.buffer(*buffer).shape.is_empty()
            || (!earlier.writes.contains(buffer) && follows(last) && follows(busiest))
    };
    let fits = last.mode == LoopMode::Parallel
        && is_flat(last)
        && !has_define(row)
        && ahead::effort(busiest) > ahead::effort(last)
        && ours.writes.iter().all(|buffer| !private.contains(buffer) && ahead::may_stream(rewriter, *buffer))
        && ours.reads.iter().filter(|buffer| private.contains(buffer)).all(is_kept);
    ours.retain(|buffer| !private.contains(&buffer));
    (fits && !ours.conflicts(&others)).then_some(position)
}

/// `strip` is one parallel loop over rows.
pub fn delay_stores(rewriter: &mut Rewriter, strip: &mut Vec<Node>) {
    let [Node::Loop(rows)] = &mut strip[..] else { return };
    let Some(position) = host_loop(rewriter, &rows.body) else { return };
    let private = allocations(&rows.body);
    let Some(Node::Loop(mut last)) = rows.body.pop_if(|last| last.as_loop().is_some_and(|it| !it.upper.uses(rows.var)))
    else {
        return;
    };
    let mut kept = Vec::new();
    for buffer in Footprint::with_private(rewriter, &last.body).reads.into_iter().filter(|it| private.contains(it)) {
        let source = rewriter.buffer(buffer).clone();
        if !source.shape.is_empty() {
            kept.push(buffer);
            continue;
        }
        let copy = rewriter.temporary(&format!("{}_before", source.name), source.element, Vec::new(), last.at);
        accumulator::redirect(&mut last.body, (buffer, &[]), copy);
        rows.body.push(write::statement(source.element, last.at, |it| it.copy((buffer, &[]), (copy, &[]))));
        kept.push(copy);
    }
    if let Node::Loop(busiest) = &mut rows.body[position] {
        let mut delayed = last.body.clone();
        replace(&mut delayed, last.var, &busiest.var.into());
        replace(&mut delayed, rows.var, &(Index::from(rows.var) - 1));
        busiest.body.splice(0..0, guarded(Condition::less(&0.into(), &rows.var.into()), delayed));
    }
    rows.body.retain(|node| !matches!(node, Node::Allocate(buffer) if kept.contains(buffer)));
    rows.mode = LoopMode::Sequential;
    replace(&mut last.body, rows.var, &(&rows.upper - 1));
    let end = rewriter.guarded(&Condition::less(&0.into(), &rows.upper), vec![Node::Loop(last)]);
    strip.splice(0..0, kept.into_iter().map(Node::Allocate));
    strip.extend(end);
}
