//! Chooses the shape of the kernels for one band.

use fusescope_ir::{BufferId, Node, any_node, has_loop, statement_ids};
use fusescope_transform::{Band, Rewriter, unroll};

use crate::contraction::Around;
use crate::locality::Locality;
use crate::mapper::Mapper;
use crate::passes::{accumulate, gather, online, rows, split, widen};
use crate::{
    HostStep, Style, Target, Task, ceil_div, coalesce, jam, power_of_two, strips, team, tile_form, tiles, variant,
    vector,
};

/// Threads that keep a card's memory busy.
pub const FULL_DEVICE: i64 = 1 << 16;

/// A body whose loops are all this short, and that runs so few statements, is written out.
const UNROLLED_ITERATIONS: i64 = 7;
const UNROLLED_STATEMENTS: i64 = 96;

pub fn steps(mapper: &mut Mapper, mut band: Band) -> Vec<HostStep> {
    let statements = statement_ids(&band.body);
    let launch = |task| HostStep::Launch(task, statements.clone());
    with_private_sums(mapper, &mut band);
    if band.body.is_empty() {
        return Vec::new();
    }
    if let Some((partials, tasks)) = in_tiles(mapper, &mut band) {
        return partials.into_iter().map(HostStep::Allocate).chain(tasks.into_iter().map(launch)).collect();
    }
    if has_only_short_loops(&mapper.rewriter, &band.body) {
        mapper.transform("the unrolled loops", &mut band, |rewriter, band| {
            band.body = unroll::fully(&mut rewriter.program, std::mem::take(&mut band.body));
        });
        mapper.tidy(&mut band);
    }
    let is_cpu_code = mapper.target.is_cpu_code();
    mapper.transform("the order of loops", &mut band, |rewriter, band| {
        if is_cpu_code {
            vector::follow_results(rewriter, band);
        }
        vector::put_best_axis_last(rewriter, band);
    });
    if !mapper.target.has_tile_form()
        && let Some(task) = tiles::transposing::task(mapper, &band)
    {
        return vec![launch(task)];
    }
    if mapper.target.joins.softmax && online::softmax(&mut mapper.rewriter, mapper.target, &mut band.body) {
        return vec![launch(task(mapper, band).with_style(Style::RescaledRows))];
    }
    let chunk = chunk(&mapper.rewriter, mapper.target, &band);
    let Some(split) = chunk.and_then(|chunk| split::reduction(&mut mapper.rewriter, &band, chunk)) else {
        return vec![launch(task(mapper, band))];
    };
    let first = task(mapper, split.first).with_style(Style::Partials);
    let launches = [first, task(mapper, split.second)].map(launch);
    split.partials.into_iter().map(HostStep::Allocate).chain(launches).collect()
}

/// Leaves few statements, and a private scalar for each reduction.
pub fn with_private_sums(mapper: &mut Mapper, band: &mut Band) {
    mapper.tidy(band);
    gather::from_sources(&mapper.rewriter, &mut band.body, online::lengths(mapper.target)[0]);
    accumulate::in_scalars(&mut mapper.rewriter, &mut band.body);
    widen::sums(&mut mapper.rewriter, &mut band.body);
    mapper.tidy(band);
}

/// The kernels of a contraction, and the partial sums between them if it is split.
fn in_tiles(mapper: &mut Mapper, band: &mut Band) -> Option<(Vec<BufferId>, Vec<Task>)> {
    let matrices = tiles::recognize(&mut mapper.rewriter, mapper.target, band)?;
    if let Some(chunk) = tiles::chunk(&mapper.rewriter, mapper.target, &matrices)
        && let Some(mut split) = split::reduction(&mut mapper.rewriter, band, chunk)
        && let Some(parts) = tiles::recognize(&mut mapper.rewriter, mapper.target, &mut split.first)
        && let Some(first) = tiles::task(mapper, &split.first, &parts)
    {
        return Some((split.partials, vec![first, task(mapper, split.second)]));
    }
    Some((Vec::new(), vec![tiles::task(mapper, band, &matrices)?]))
}

/// As a filter's window has. Written out, they become one statement.
fn has_only_short_loops(rewriter: &Rewriter, body: &[Node]) -> bool {
    let is_obstacle = |node: &Node| match node {
        Node::Loop(inner) => inner.upper.as_constant().is_none_or(|count| count > UNROLLED_ITERATIONS),
        Node::Statement(_) | Node::Allocate(_) => false,
        _ => true,
    };
    has_loop(body)
        && !any_node(body, &is_obstacle)
        && rewriter.work(body).is_some_and(|work| work <= UNROLLED_STATEMENTS)
}

/// Whether neighbouring points are better neighbours in memory than the iterations of the loops inside.
pub fn runs_across(rewriter: &Rewriter, band: &Band) -> bool {
    let along = band.axes.last().map(|axis| Locality::along(rewriter, &band.body, axis.var));
    along.is_some_and(|along| along.score() >= Locality::inside(rewriter, &band.body).score())
}

/// The iterations for each partial result, if the band has too few points to be run as it stands.
fn chunk(rewriter: &Rewriter, target: &Target, band: &Band) -> Option<i64> {
    let reduction = Around::of(rewriter, &band.body)?.reduction;
    let points = band.points(rewriter)?;
    let length = Band::of(rewriter, reduction).points(rewriter);
    let work = length.map_or(i64::MAX, |length| length.saturating_mul(points));
    if work < 16 * target.launch_work() {
        return None;
    }
    match (runs_across(rewriter, band), target.is_serial()) {
        // A processor prefetches only so many rows at once.
        (true, true) => (points <= 1 << 14).then_some(16),
        (true, false) => (points < FULL_DEVICE / 4).then(|| power_of_two(work / (4 * FULL_DEVICE), 128).max(16)),
        (false, true) => (points < 16).then_some(1 << 15),
        (false, false) => (points < 128).then_some(32 * target.shape.threads),
    }
}

/// One kernel that is not a contraction.
pub fn task(mapper: &mut Mapper, mut band: Band) -> Task {
    mapper.tidy(&mut band);
    if mapper.target.has_tile_form() {
        return spread(mapper, band, 1);
    }
    let variant = variant::of(mapper, &band, spread).map(Box::new);
    Task { variant, ..spread(mapper, band, 1) }
}

/// Rows whose length is a symbol may be taken to hold a multiple of `row_multiple` elements.
fn spread(mapper: &mut Mapper, mut band: Band, row_multiple: i64) -> Task {
    let row = coalesce::first_of_row(&mapper.rewriter, &band)..band.axes.len();
    mapper.transform("the coalesced loops", &mut band, |rewriter, band| band.coalesce(rewriter, row));
    let (rewriter, target) = (&mapper.rewriter, mapper.target);
    let style = match has_loop(&band.body) {
        _ if band.axes.is_empty() => Style::Single,
        false => Style::Pointwise,
        true if runs_across(rewriter, &band) => Style::Columns,
        true => Style::Rows,
    };
    if target.has_tile_form() {
        return tile_form::task(&mut mapper.rewriter, band, style);
    }
    if target.is_serial() {
        return strips::task(mapper, band, style);
    }
    let is_sparse = band.points(rewriter).is_some_and(|points| points < 16 * target.shape.threads);
    let wants_team = style != Style::Columns || is_sparse || vector::has_large_arrays(rewriter, &band.body);
    match team::longest(rewriter, &band.body).filter(|_| wants_team && !target.shape.is_plain()) {
        Some(longest) if longest.points(rewriter).is_none_or(|points| points >= 16) => {
            in_teams(&mut mapper.rewriter, target, band, &longest, row_multiple)
        }
        _ => in_threads(mapper, band, style, row_multiple),
    }
}

fn in_threads(mapper: &mut Mapper, mut band: Band, mut style: Style, row_multiple: i64) -> Task {
    let (rewriter, target) = (&mapper.rewriter, mapper.target);
    let points = band.points(rewriter).unwrap_or(i64::MAX);
    let is_plentiful = points >= 2 * FULL_DEVICE;
    let lanes = if is_plentiful || style == Style::Pointwise {
        vector::aligned(rewriter, target, &band, row_multiple)
    } else {
        1
    };
    // A thread with a single narrow load in flight cannot hide the latency of memory.
    let wants_more_loads = lanes == 1 && is_plentiful && target.shape.vector > 4 && jam::is_possible(&band);
    let is_stencil = jam::shares_loads(rewriter, &band);
    if is_stencil || wants_more_loads {
        jam::rows(mapper, &mut band);
    }
    if is_stencil || style == Style::Rows {
        style = if is_stencil { Style::Stencil } else { Style::Columns };
    }
    let threads =
        power_of_two(ceil_div(band.points(&mapper.rewriter).unwrap_or(i64::MAX), lanes), target.shape.threads);
    Task::in_threads(band, style, threads, lanes)
}

fn in_teams(rewriter: &mut Rewriter, target: &Target, mut band: Band, longest: &Band, row_multiple: i64) -> Task {
    let most = target.shape.threads;
    rows::read_once(rewriter, &mut band.body, target.row_registers());
    let lanes = vector::aligned(rewriter, target, longest, row_multiple);
    let elements = longest.points(rewriter).unwrap_or(i64::MAX);
    let points = band.points(rewriter).unwrap_or(i64::MAX);
    // With many rows, small teams wait less at barriers. With few, every thread counts.
    let each = if points.saturating_mul(elements) >= 16 * FULL_DEVICE { 16 * target.shape.strip } else { lanes };
    let team = power_of_two(ceil_div(elements, lanes), 32).max(power_of_two(ceil_div(elements, each), most)).min(most);
    let teams = if team::all_agree(rewriter, &band, team) { power_of_two(points, most / team) } else { 1 };
    let style = if band.axes.is_empty() { Style::Single } else { Style::Rows };
    Task::in_teams(band, style, [team, teams], lanes)
}
