//! Chooses the shape of the kernels for one band.

use fusescope_ir::{LoopMode, has_loop};

use super::{Step, Style, Task, ceil_div, power_of_two, team, tiles, vector};
use crate::rewrite::band::{Around, Band};
use crate::rewrite::touch::{self, Locality};
use crate::rewrite::{Draft, accumulate, coalesce, jam, rows, split, unroll};
use crate::target::Target;

/// Threads that keep a card's memory busy.
pub const FULL_DEVICE: i64 = 1 << 16;

/// Elements of a row that one thread may keep in registers.
const ROW_REGISTERS: i64 = 32;

/// Rows that one thread takes at once.
const JAMMED_ROWS: i64 = 4;

pub fn steps(draft: &mut Draft, target: &Target, mut band: Band) -> Vec<Step> {
    draft.tidy(&mut band.body);
    accumulate::in_scalars(draft, &mut band.body);
    draft.tidy(&mut band.body);
    if band.body.is_empty() {
        return Vec::new();
    }
    if let Some(task) = tiles::task(draft, target, &band) {
        return vec![Step::Launch(task)];
    }
    unroll::short_loops(draft, &mut band.body);
    vector::put_best_axis_last(draft, &mut band);
    let Some(split) = chunk(draft, target, &band).and_then(|chunk| split::reduction(draft, &band, chunk)) else {
        return vec![Step::Launch(task(draft, target, band))];
    };
    let first = Task { style: Style::Partials, ..task(draft, target, split.first) };
    let launches = [first, task(draft, target, split.second)].map(Step::Launch);
    split.partials.into_iter().map(Step::Allocate).chain(launches).collect()
}

/// Whether neighbouring points are better neighbours in memory than the iterations of the loops inside.
fn runs_across(draft: &Draft, band: &Band) -> bool {
    let along = band.axes.last().map(|axis| Locality::along(draft, &band.body, axis.var));
    along.is_some_and(|along| along.score() >= Locality::inside(draft, &band.body).score())
}

/// The iterations for each partial result, if the band has too few points to be run as it stands.
fn chunk(draft: &Draft, target: &Target, band: &Band) -> Option<i64> {
    let reduction = Around::of(draft, &band.body)?.reduction;
    let points = band.points(draft)?;
    let length = Band::of(draft, reduction).points(draft);
    let work = length.map_or(i64::MAX, |length| length.saturating_mul(points));
    if work < 16 * target.launch_work() {
        return None;
    }
    match (runs_across(draft, band), target.shape.is_serial()) {
        // A processor prefetches only so many rows at once.
        (true, true) => (points <= 1 << 14).then_some(16),
        (true, false) => (points < FULL_DEVICE / 4).then(|| power_of_two(work / (4 * FULL_DEVICE), 128).max(16)),
        (false, true) => (points < 16).then_some(1 << 15),
        (false, false) => (points < 128).then_some(32 * target.shape.threads),
    }
}

fn task(draft: &mut Draft, target: &Target, mut band: Band) -> Task {
    draft.tidy(&mut band.body);
    coalesce::axes(draft, &mut band);
    let style = match has_loop(&band.body) {
        _ if band.axes.is_empty() => Style::Single,
        false => Style::Pointwise,
        true if runs_across(draft, &band) => Style::Columns,
        true => Style::Rows,
    };
    if target.shape.is_serial() {
        return in_strips(draft, target, band, style);
    }
    let is_sparse = band.points(draft).is_some_and(|points| points < 16 * target.shape.threads);
    let wants_team = style != Style::Columns || is_sparse || vector::has_large_arrays(draft, &band.body);
    match team::longest(draft, &band.body).filter(|_| wants_team && !target.shape.is_plain()) {
        Some(longest) if longest.points(draft).is_none_or(|points| points >= 16) => {
            in_teams(draft, target, band, &longest)
        }
        _ => in_threads(draft, target, band, style),
    }
}

/// For a processor: each work-group is one thread, which runs a strip of points.
fn in_strips(draft: &mut Draft, target: &Target, mut band: Band, mut style: Style) -> Task {
    if jam::shares_loads(draft, &band, JAMMED_ROWS) {
        jam::rows(draft, &mut band, JAMMED_ROWS);
        style = Style::Stencil;
    }
    let lanes = vector::widest(draft, target, &band.body);
    let work =
        if matches!(style, Style::Pointwise | Style::Stencil) { Some(1) } else { touch::work(draft, &band.body) };
    let mut length = work.map_or(1, |work| target.shape.strip * lanes / work.max(1));
    if style != Style::Rows {
        length = ceil_div(length.max(1), lanes) * lanes;
    }
    while length > 1 && !band.axes.is_empty() {
        let count = band.axes.len();
        let within = band.cut(draft, count - 1, length);
        let taken = draft.most(&within.count).unwrap_or(length);
        band.body = vec![within.around(std::mem::take(&mut band.body), LoopMode::Parallel, band.at)];
        length = if band.axes.len() < count { length / taken.max(1) } else { 1 };
    }
    Task { band, style, threads: 1, team: 1, lanes: 1 }
}

fn in_threads(draft: &mut Draft, target: &Target, mut band: Band, mut style: Style) -> Task {
    let points = band.points(draft).unwrap_or(i64::MAX);
    let is_plentiful = points >= 2 * FULL_DEVICE;
    let lanes = if is_plentiful || style == Style::Pointwise { vector::aligned(draft, target, &band) } else { 1 };
    // A thread with a single narrow load in flight cannot hide the latency of memory.
    let wants_more_loads =
        lanes == 1 && is_plentiful && target.shape.vector > 4 && jam::is_possible(&band, JAMMED_ROWS);
    let is_stencil = jam::shares_loads(draft, &band, JAMMED_ROWS);
    if is_stencil || wants_more_loads {
        jam::rows(draft, &mut band, JAMMED_ROWS);
    }
    if is_stencil || style == Style::Rows {
        style = if is_stencil { Style::Stencil } else { Style::Columns };
    }
    let threads = power_of_two(ceil_div(band.points(draft).unwrap_or(i64::MAX), lanes), target.shape.threads);
    Task { band, style, threads, team: 1, lanes }
}

fn in_teams(draft: &mut Draft, target: &Target, mut band: Band, longest: &Band) -> Task {
    let most = target.shape.threads;
    rows::read_once(draft, &mut band.body, ROW_REGISTERS * most);
    let lanes = vector::aligned(draft, target, longest);
    let elements = longest.points(draft).unwrap_or(i64::MAX);
    let points = band.points(draft).unwrap_or(i64::MAX);
    // With many rows, small teams wait less at barriers. With few, every thread counts.
    let each = if points.saturating_mul(elements) >= 16 * FULL_DEVICE { 16 * target.shape.strip } else { lanes };
    let team = power_of_two(ceil_div(elements, lanes), 32).max(power_of_two(ceil_div(elements, each), most)).min(most);
    let teams = if team::all_agree(draft, &band, team) { power_of_two(points, most / team) } else { 1 };
    let style = if band.axes.is_empty() { Style::Single } else { Style::Rows };
    Task { band, style, threads: team * teams, team, lanes: if team > 1 { lanes } else { 1 } }
}
