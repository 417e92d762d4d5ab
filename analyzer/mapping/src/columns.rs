//! Lets a kernel over rows start the sums of their columns, so that memory is read once for both.
//!
//! ```text
//! for each strip of rows, in parallel:
//!     for each row of the strip: the work on it
//!     for each column: its partial sum over the strip, which is still in the cache
//! for each column, in parallel: the total of its partial sums
//! ```

use std::collections::BTreeSet;

use fusescope_ir::{
    Buffer, BufferId, Index, Loop, LoopMode, Node, Program, Statement, Subscript, accesses, any_node, replace,
    statement_ids, walk_mut,
};
use fusescope_transform::{Axis, Band, Rewriter};

use crate::contraction::Around;
use crate::host::Ready;
use crate::mapper::Mapper;
use crate::passes::split::{self, Split};
use crate::passes::{prune, rows};
use crate::{FULL_DEVICE, Footprint, HostStep, Style, Target, WARP, ceil_div, power_of_two, task, tiles};

/// The loops over columns lie within so many nodes of the loop over rows.
const FARTHEST: usize = 24;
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

/// A loop over rows and the loops over columns that join it run where the last of them stood.
pub fn join(mapper: &mut Mapper, block: &mut Vec<Node>, ready: &mut Ready) {
    let footprint = |node| Footprint::of(&mapper.rewriter, std::slice::from_ref(node));
    let mut footprints: Vec<_> = block.iter().map(footprint).collect();
    let (outputs, mut rows) = (prune::outputs(&mapper.rewriter.program), 0);
    while rows < block.len() {
        let band = |position: usize| {
            let is_free = |inner: &&Loop| inner.mode == LoopMode::Parallel && !ready.contains_key(&inner.var);
            Some(Band::of(&mapper.rewriter, block[position].as_loop().filter(is_free)?))
        };
        let group = band(rows).and_then(|strips| Group::around(&mapper.rewriter, (rows, strips), &footprints, &band));
        let joined = group.and_then(|mut group| {
            let others = footprints.iter().enumerate().filter(|it| !group.positions.contains(&it.0));
            others.for_each(|(_, it)| {
                group.passed.retain(|buffer| !it.reads.contains(buffer) && !it.writes.contains(buffer))
            });
            group.passed.retain(|buffer| !outputs.contains(buffer));
            Some((group.positions.clone(), group.steps(mapper)?))
        });
        let Some((mut positions, steps)) = joined else {
            rows += 1;
            continue;
        };
        let last = positions.pop_last().expect("a group has members");
        ready.extend(block[last].as_loop().map(|inner| (inner.var, steps)));
        let mut moved = footprints[last].clone();
        for &position in positions.iter().rev() {
            block.remove(position);
            moved.extend(&footprints.remove(position));
        }
        footprints[last - positions.len()] = moved;
        rows = positions.first().map_or(last, |first| *first);
    }
}

struct Group {
    strips: Band,
    columns: Vec<Band>,
    /// Of all those, in their block.
    positions: BTreeSet<usize>,
    /// How many axes of `strips` count its rows.
    rank: usize,
    /// The buffers that pass from the rows to the sums.
    passed: BTreeSet<BufferId>,
}

impl Group {
    fn around(
        rewriter: &Rewriter,
        (rows, strips): (usize, Band),
        footprints: &[Footprint],
        band: &dyn Fn(usize) -> Option<Band>,
    ) -> Option<Self> {
        let (own, positions) = (&footprints[rows], BTreeSet::from([rows]));
        let mut group = Self { strips, columns: Vec::new(), positions, rank: 0, passed: BTreeSet::new() };
        // What the loops over columns touch in all, and in their terms, which move ahead of every total.
        let [mut sums, mut terms] = [(); 2].map(|()| Footprint::default());
        let later = rows + 1..footprints.len().min(rows + FARTHEST);
        for position in (rows.saturating_sub(FARTHEST)..rows).rev().chain(later) {
            let (theirs, mut rest) = (&footprints[position], own.clone());
            let passed: Vec<_> = own.writes.intersection(&theirs.reads).copied().collect();
            rest.retain(|buffer| !passed.contains(&buffer));
            let shares_memory = !passed.is_empty() || !own.reads.is_disjoint(&theirs.reads);
            let is_held = rest.conflicts(theirs)
                || terms.conflicts(theirs)
                || (position..rows).any(|before| footprints[before + 1].conflicts(theirs));
            let columns = (shares_memory && !is_held)
                .then(|| band(position))
                .flatten()
                .filter(|it| !of_terms(rewriter, it).conflicts(&sums));
            let rank = columns.as_ref().and_then(|columns| rank_of_rows(rewriter, &group.strips, columns, &passed));
            if let Some(rank) = rank.filter(|rank| group.columns.is_empty() || *rank == group.rank) {
                group.rank = rank;
                columns.iter().for_each(|it| terms.extend(&of_terms(rewriter, it)));
                group.columns.extend(columns);
                group.positions.insert(position);
                group.passed.extend(passed);
                sums.extend(theirs);
            } else if position > rows && (own.conflicts(theirs) || sums.conflicts(theirs)) {
                break;
            }
        }
        (!group.columns.is_empty()).then_some(group)
    }

    /// Nothing else needs the buffers that are passed, so they shrink to one strip.
    fn steps(self, mapper: &mut Mapper) -> Option<Vec<HostStep>> {
        let Self { mut strips, columns, rank, passed, .. } = self;
        let (rows, mut all) = (strips.axes[..rank].to_vec(), statement_ids(&strips.body));
        let count = mapper.rewriter.volume(rows.iter().map(|axis| &axis.count)).unwrap_or(i64::MAX);
        let length = strip_length(&mapper.rewriter, mapper.target, count, &passed, rank);
        prepare(mapper, &mut strips)?;
        if !mapper.target.is_serial() && !mapper.target.has_tile_form() {
            rows::read_once(&mut mapper.rewriter, &mut strips.body, mapper.target.row_registers());
        }
        let is_cut = mapper.transform("the strips of rows", &mut strips, |rewriter, band| {
            let inner = Band { axes: band.axes.split_off(rank), body: std::mem::take(&mut band.body), at: band.at };
            band.body = inner.into_loops(&LoopMode::Parallel);
            band.coalesce(rewriter, 0..rank);
            let within = band.strip_mine(rewriter, 0, length);
            band.body = vec![within.around(std::mem::take(&mut band.body), LoopMode::Parallel, band.at)];
        });
        let (mut steps, mut totals, mut width) = (Vec::new(), Vec::new(), 0);
        for band in columns {
            let own = statement_ids(&band.body);
            width = width.max(band.points(&mapper.rewriter).unwrap_or(i64::MAX));
            let Split { partials, mut first, second } = in_chunks(mapper, band, length).filter(|_| is_cut)?;
            let chunks = Some(first.axes.remove(0)).filter(|chunks| chunks.count == strips.axes[0].count)?;
            replace(&mut first.body, chunks.var, &strips.axes[0].index());
            strips.body.extend(first.into_loops(&LoopMode::Parallel));
            steps.extend(partials.into_iter().map(HostStep::Allocate));
            all.extend(&own);
            totals.push(HostStep::Launch(task::task(mapper, second), own));
        }
        passed.into_iter().for_each(|buffer| shrink(&mut mapper.rewriter, &mut strips, buffer, &rows, length));
        let mut first = task::task(mapper, strips).with_style(Style::RowsAndColumns);
        if first.team > WARP {
            // A team waits at barriers for each of its rows, so it is no larger than it takes to fill the device.
            let needed = (FULL_DEVICE / ceil_div(count, length).max(1)).max(width / 16).max(WARP);
            first.team = power_of_two(needed, first.team);
            first.threads = first.team;
        }
        steps.push(HostStep::Launch(first, all));
        steps.extend(totals);
        Some(steps)
    }
}

/// What the loops of a band touch, apart from the totals of their reductions.
fn of_terms(rewriter: &Rewriter, columns: &Band) -> Footprint {
    let mut all = Footprint::default();
    for inner in columns.body.iter().filter_map(Node::as_loop) {
        let mut own = Footprint::of(rewriter, &inner.body);
        if let LoopMode::Reduction(totals) = &inner.mode {
            own.retain(|buffer| {
                totals.iter().all(|it| it.buffer != buffer || rewriter.buffer(buffer).alias_class.is_some())
            });
        }
        all.extend(&own);
    }
    all
}

/// Fails for a contraction, which is better off in tiles.
fn prepare(mapper: &mut Mapper, band: &mut Band) -> Option<()> {
    task::with_private_sums(mapper, band);
    tiles::recognize(&mut mapper.rewriter, mapper.target, band).is_none().then_some(())
}

/// With a partial sum for each `length` rows.
fn in_chunks(mapper: &mut Mapper, mut columns: Band, length: i64) -> Option<Split> {
    prepare(mapper, &mut columns)?;
    let is_one_loop = mapper.transform("the rows of a sum of columns", &mut columns, |rewriter, band| {
        for node in &mut band.body {
            let Node::Loop(reduction) = node else { continue };
            let mut inner = Band::of(rewriter, reduction);
            inner.coalesce(rewriter, 0..inner.axes.len());
            *node = inner.into_loops(&reduction.mode).remove(0);
        }
    });
    split::reduction(&mut mapper.rewriter, &columns, length).filter(|_| is_one_loop)
}

/// Short enough to keep the device busy, and for its rows of the `private` buffers to stay in fast memory.
fn strip_length(rewriter: &Rewriter, target: &Target, rows: i64, private: &BTreeSet<BufferId>, rank: usize) -> i64 {
    let bytes = |buffer: &BufferId| {
        let Buffer { shape, element, .. } = rewriter.buffer(*buffer);
        rewriter.volume(&shape[rank..]).unwrap_or(0).saturating_mul(element.bytes().max(4) as i64)
    };
    let room = if target.is_cpu_code() { target.thread_bytes() } else { target.shared_bytes() };
    let fitting = room / 2 / private.iter().map(bytes).fold(1, i64::saturating_add);
    power_of_two(fitting.min(rows / (4 * target.units)), LONGEST_STRIP).max(SHORTEST_STRIP)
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

/// If one band sums along the first axes of the other: how many those are. Each term may need
/// only its own row of the `passed` buffers.
fn rank_of_rows(rewriter: &Rewriter, strips: &Band, columns: &Band, passed: &[BufferId]) -> Option<usize> {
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
    fits.then_some(summed.axes.len())
}
