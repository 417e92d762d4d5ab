//! Lets a kernel over rows start the sums of their columns, so that memory is read once for both.
//!
//! ```text
//! for each strip of rows, in parallel:
//!     for each row of the strip: the work on it
//!     for each column: its partial sum over the strip, which is still in the cache
//! for each column, in parallel: the total of its partial sums
//! ```

use fusescope_ir::{
    BufferId, Index, Loop, LoopMode, Node, Program, Statement, Subscript, accesses, any_node, replace, walk_mut,
};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::contraction::Around;
use crate::host::Ready;
use crate::mapper::Mapper;
use crate::passes::{prune, rows, split};
use crate::steps::statements;
use crate::{FULL_DEVICE, Footprint, HostStep, Style, WARP, ceil_div, power_of_two, task, tiles};

/// The two loops have at most so many nodes between them.
const FARTHEST: usize = 16;
/// The rows of a strip. Fewer leave too many partial sums; a processor prefetches no more at once.
const SHORTEST_STRIP: i64 = 4;
const LONGEST_STRIP: i64 = 16;

/// False only if no statement updates a vector from the columns of an array.
pub fn is_possible(program: &Program) -> bool {
    let sums_columns = |statement: &Statement| {
        let mut updated = statement.accesses.iter().filter(|write| {
            write.is_write() && statement.accesses.iter().any(|read| !read.is_write() && read.buffer == write.buffer)
        });
        updated.any(|write| {
            let mut moving = write.subscripts.iter().filter_map(Subscript::as_affine);
            let column = moving.find(|index| index.as_constant().is_none());
            let is_array = |subscripts: &[Subscript]| matches!(subscripts, [_, .., last] if last.as_affine() == column);
            moving.next().is_none()
                && statement.accesses.iter().any(|read| read.buffer != write.buffer && is_array(&read.subscripts))
        })
    };
    any_node(&program.body, &|node| matches!(node, Node::Statement(statement) if sums_columns(statement)))
}

/// Each joined pair runs where the later of its loops stood.
pub fn join(mapper: &mut Mapper, block: &mut Vec<Node>, ready: &mut Ready) {
    let footprint = |node| Footprint::of(&mapper.rewriter, std::slice::from_ref(node));
    let mut footprints: Vec<_> = block.iter().map(footprint).collect();
    let (outputs, mut later) = (prune::outputs(&mapper.rewriter.program), 0);
    while later < block.len() {
        let is_free = |inner: &&Loop| inner.mode == LoopMode::Parallel && !ready.contains_key(&inner.var);
        let joined = (later.saturating_sub(FARTHEST)..later).rev().find_map(|earlier| {
            let [first, second] = [earlier, later].map(|position| block[position].as_loop().filter(is_free));
            let (first, second, ours, theirs) = (first?, second?, &footprints[earlier], &footprints[later]);
            let passed: Vec<_> = ours.writes.intersection(&theirs.reads).copied().collect();
            let mut rest = ours.clone();
            rest.retain(|buffer| !passed.contains(&buffer));
            let must_stay =
                footprints[earlier + 1..later].iter().any(|it| it.conflicts(ours)) || rest.conflicts(theirs);
            if must_stay || (passed.is_empty() && ours.reads.is_disjoint(&theirs.reads)) {
                return None;
            }
            let is_needed = |buffer: BufferId| {
                let mut others = footprints.iter().enumerate().filter(|it| it.0 != earlier && it.0 != later);
                outputs.contains(&buffer)
                    || others.any(|(_, it)| it.reads.contains(&buffer) || it.writes.contains(&buffer))
            };
            let steps = steps(mapper, [first, second], &passed, &is_needed)
                .or_else(|| passed.is_empty().then(|| steps(mapper, [second, first], &[], &is_needed))?)?;
            Some((earlier, second.var, steps))
        });
        match joined {
            Some((earlier, var, steps)) => {
                ready.insert(var, steps);
                block.remove(earlier);
                let moved = footprints.remove(earlier);
                footprints[later - 1].extend(&moved);
            }
            None => later += 1,
        }
    }
}

/// For a loop over rows and one over columns, which reads the `passed` buffers that the first writes. Those that
/// nothing else needs shrink to one strip.
fn steps(
    mapper: &mut Mapper,
    loops: [&Loop; 2],
    passed: &[BufferId],
    is_needed: &dyn Fn(BufferId) -> bool,
) -> Option<Vec<HostStep>> {
    let [mut strips, mut columns] = loops.map(|it| Band::of(&mapper.rewriter, it));
    let (own, all) = (statements(&columns.body), [statements(&strips.body), statements(&columns.body)].concat());
    let (rank, count) = rows_of(&mapper.rewriter, &strips, &columns, passed)?;
    let rows = strips.axes[..rank].to_vec();
    for band in [&mut strips, &mut columns] {
        task::with_private_sums(mapper, band);
        if tiles::recognize(&mut mapper.rewriter, mapper.target, band).is_some() {
            return None;
        }
    }
    let length = power_of_two(count / (4 * mapper.target.units), LONGEST_STRIP).max(SHORTEST_STRIP);
    let is_joined = mapper.transform("the rows of a sum of columns", &mut columns, |rewriter, band| {
        for node in &mut band.body {
            let Node::Loop(reduction) = node else { continue };
            let mut inner = Band::of(rewriter, reduction);
            inner.coalesce(rewriter, 0..rank);
            *node = inner.into_loops(&reduction.mode).remove(0);
        }
    });
    let mut split = split::reduction(&mut mapper.rewriter, &columns, length).filter(|_| is_joined)?;
    if !mapper.target.is_serial() {
        rows::read_once(&mut mapper.rewriter, &mut strips.body, mapper.target.row_registers());
    }
    let is_cut = mapper.transform("the strips of rows", &mut strips, |rewriter, band| {
        let inner = Band { axes: band.axes.split_off(rank), body: std::mem::take(&mut band.body), at: band.at };
        band.body = inner.into_loops(&LoopMode::Parallel);
        band.coalesce(rewriter, 0..rank);
        let within = band.strip_mine(rewriter, 0, length);
        band.body = vec![within.around(std::mem::take(&mut band.body), LoopMode::Parallel, band.at)];
    });
    let chunks = split.first.axes.remove(0);
    if !is_cut || chunks.count != strips.axes[0].count {
        return None;
    }
    let mut partials = split.first.into_loops(&LoopMode::Parallel);
    replace(&mut partials, chunks.var, &strips.axes[0].index());
    strips.body.extend(partials);
    for &buffer in passed.iter().filter(|buffer| !is_needed(**buffer)) {
        shrink(&mut mapper.rewriter, &mut strips, buffer, &rows, length);
    }
    let mut first = task::task(mapper, strips).with_style(Style::RowsAndColumns);
    if let Some(width) = columns.points(&mapper.rewriter).filter(|_| first.team > WARP) {
        // A team waits at barriers for each of its rows, so it is no larger than it takes to fill the device.
        let needed = (FULL_DEVICE / ceil_div(count, length)).max(width / 16).max(WARP);
        first.team = power_of_two(needed, first.team);
        first.threads = first.team;
    }
    let launches = [HostStep::Launch(first, all), HostStep::Launch(task::task(mapper, split.second), own)];
    Some(split.partials.into_iter().map(HostStep::Allocate).chain(launches).collect())
}

/// Puts a buffer of one strip in place of one whose first subscripts are the `rows`.
fn shrink(rewriter: &mut Rewriter, strips: &mut Band, buffer: BufferId, rows: &[Axis], length: i64) {
    let whole = rewriter.buffer(buffer).clone();
    let shape = [&[length.into()], &whole.shape[rows.len()..]].concat();
    let (strip, first) =
        (rewriter.temporary(&whole.name, whole.element, shape, whole.at), strips.axes[0].index() * length);
    walk_mut(&mut strips.body, &mut |node| {
        let Node::Statement(statement) = node else { return };
        for access in statement.accesses.iter_mut().filter(|access| access.buffer == buffer) {
            let digits = access.subscripts.iter().filter_map(Subscript::as_affine).zip(rows);
            let row = digits.fold(Index::default(), |outer, (digit, axis)| outer * axis.count.constant_term() + digit);
            let within = rewriter.simplify(&(row.rejoined() - &first));
            access.subscripts.splice(..rows.len(), [Subscript::Affine(within)]);
            access.buffer = strip;
        }
    });
    strips.body.insert(0, Node::Allocate(strip));
}

/// If one band sums along the first axes of the other: how many those are, and their points. Each term may need
/// only its own row of the `passed` buffers.
fn rows_of(rewriter: &Rewriter, strips: &Band, columns: &Band, passed: &[BufferId]) -> Option<(usize, i64)> {
    let around = Around::of(rewriter, &columns.body)?;
    let summed = Band::of(rewriter, around.reduction);
    let stays_in_row = |block: &[Node], axes: &[Axis]| {
        let row: Vec<_> = axes.iter().take(summed.axes.len()).map(|axis| Subscript::Affine(axis.index())).collect();
        accesses(block).iter().all(|access| !passed.contains(&access.buffer) || access.subscripts.starts_with(&row))
    };
    let outside = Footprint::of(rewriter, &[around.before, around.after].concat());
    let is_plain = |buffer: &BufferId| {
        rewriter.buffer(*buffer).alias_class.is_none()
            && !outside.reads.contains(buffer)
            && !Footprint::of(rewriter, &columns.body).writes.contains(buffer)
    };
    let counts = |axes: &[Axis]| axes.iter().map(|axis| axis.count.clone()).collect::<Vec<_>>();
    let fits = counts(&strips.axes).starts_with(&counts(&summed.axes))
        && summed.axes[1..].iter().all(|axis| axis.count.as_constant().is_some())
        && !matches!((&strips.body[..], &summed.body[..]), ([Node::If(_)], _) | (_, [Node::If(_)]))
        && passed.iter().all(is_plain)
        && stays_in_row(&strips.body, &strips.axes)
        && stays_in_row(&summed.body, &summed.axes)
        && task::runs_across(rewriter, columns);
    fits.then(|| (summed.axes.len(), summed.points(rewriter).unwrap_or(i64::MAX)))
}
