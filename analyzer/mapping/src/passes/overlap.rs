//! For a processor: reads the next row and stores the one before while this one is computed, so that none waits.
//!
//! ```text
//! the first loop's work on the first row
//! for each row of the strip, in order:
//!     …; for each element: the last loop's work on the row before, the busiest loop's on this one, and the first
//!         loop's on the next; …
//! the last loop's work on the last row
//! ```

use fusescope_ir::{
    BufferId, Condition, Index, Loop, LoopMode, Node, VarId, accesses, allocations, guarded, has_define, replace,
};
use fusescope_transform::{Rewriter, accumulator, copy, write};
use rustc_hash::FxHashMap;

use crate::{Footprint, ahead};

/// The rows of a strip. Only the first of them is read on its own, and only the last stored.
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
    let (private, host) = (allocations(&rows.body), rows.body[position].as_loop().map(|busiest| busiest.var));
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
    let start = host.and_then(|host| advance_first_loop(rewriter, rows, host, &private)).unwrap_or_default();
    strip.splice(0..0, kept.into_iter().map(Node::Allocate).chain(start));
    strip.extend(end);
}

/// If a row starts by reducing inputs to scalars, lets the `busiest` loop do that for the next row. Gives what must then
/// run before the first.
fn advance_first_loop(
    rewriter: &mut Rewriter,
    rows: &mut Loop,
    busiest: VarId,
    private: &[BufferId],
) -> Option<Vec<Node>> {
    let busiest = rows.body.iter().rposition(|node| node.as_loop().is_some_and(|it| it.var == busiest))?;
    let first = rows.body[..busiest].iter().position(|node| node.as_loop().is_some())?;
    let (allocated, mut head): (Vec<_>, Vec<_>) =
        rows.body[..=first].iter().cloned().partition(|node| matches!(node, Node::Allocate(_)));
    let [ours, all] = [&head, &rows.body].map(|block| Footprint::with_private(rewriter, block));
    let [reducing, host] = [first, busiest].map(|position| rows.body[position].as_loop());
    let fits = reducing.zip(host).is_some_and(|(reducing, host)| {
        reducing.upper == host.upper
            && matches!((&reducing.mode, &reducing.body[..]), (LoopMode::Reduction(_), [Node::Statement(_)]))
            && [reducing, host].iter().all(|it| rewriter.may_spread(it))
    });
    let is_scalar = |buffer: &BufferId| private.contains(buffer) && rewriter.buffer(*buffer).shape.is_empty();
    if !fits
        || !ours.writes.iter().all(is_scalar)
        || !ours.reads.intersection(&all.writes).all(|it| ours.writes.contains(it))
    {
        return None;
    }
    let (mut start, mut taken, mut next) = (Vec::new(), Vec::new(), FxHashMap::default());
    for &scalar in &ours.writes {
        let source = rewriter.buffer(scalar).clone();
        let ahead = rewriter.temporary(&format!("{}_next", source.name), source.element, Vec::new(), rows.at);
        start.push(Node::Allocate(ahead));
        taken.push(write::statement(source.element, rows.at, |it| it.copy((ahead, &[]), (scalar, &[]))));
        next.insert(scalar, ahead);
    }
    copy::redirect(&mut head, &next);
    let mut first_row = head.clone();
    replace(&mut first_row, rows.var, &0.into());
    start.extend(rewriter.guarded(&Condition::less(&0.into(), &rows.upper), first_row));

    let following = Index::from(rows.var) + 1;
    let has_next = Condition::less(&following, &rows.upper);
    replace(&mut head, rows.var, &following);
    let (Some(Node::Loop(mut reducing)), Node::Loop(host)) = (head.pop(), &mut rows.body[busiest]) else { return None };
    replace(&mut reducing.body, reducing.var, &host.var.into());
    host.body.extend(guarded(has_next.clone(), reducing.body));
    match (&mut host.mode, reducing.mode) {
        (LoopMode::Reduction(all), LoopMode::Reduction(more)) => all.extend(more),
        (mode, more) => *mode = more,
    }
    rows.body.splice(..=first, [allocated, taken, guarded(has_next, head)].concat());
    Some(start)
}
