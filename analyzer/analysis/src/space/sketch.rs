//! Enumerates the points and arrows inside two windows.

use std::collections::BTreeMap;

use fusescope_dependence::nest_pair::AccessPair;
use fusescope_ir::{BufferId, Condition, Index};
use fusescope_legality::frame::{DESTINATION, SOURCE};
use fusescope_legality::{LoopChoice, Schedule};
use fusescope_poly::Answer;
use num_integer::lcm;

use super::projection::{Projection, at_point, holds};
use super::setting::Setting;
use super::{Arrow, Axis, Grid, LARGEST_WINDOW, Point, Reach, Repaired, Spaces, Touched, Window};
use crate::report::{Candidate, DependenceKind, Strategy};

/// The rows and columns of a window that nobody has sized.
const USUAL_SIZE: [usize; 2] = [7, 8];

pub fn sketch(
    projection: &Projection,
    candidate: &Candidate,
    setting: &Setting,
    windows: Option<[Window; 2]>,
    budget: u64,
) -> Answer<Spaces> {
    let (program, schedule) = (projection.frame.nest_pair.program, &candidate.details.schedule);
    let depth = candidate.depth - projection.frame.nest_pair.first.level;
    let place = |side: usize| -> Answer<(Grid, Option<usize>)> {
        let loops = projection.axes(side)?;
        let witness = |window: &Window| witness_at(projection, setting, side, window);
        let window = match windows {
            Some(windows) => within(windows[side], &loops),
            None => around(usual_window(&loops, depth), &loops, witness),
        };
        let grid = grid(projection, side, loops, window, schedule)?;
        let marked = witness(&window).and_then(|at| grid.points.iter().position(|point| point.at == at));
        Ok((grid, marked))
    };
    let ((source, from), (destination, to)) = (place(SOURCE)?, place(DESTINATION)?);
    let grids = [source, destination];
    let repaired = match &candidate.repair {
        Some(_) if schedule.depth() > 0 => Repaired::Moved,
        Some(repair) if matches!(repair.strategies[..], [Strategy::Recompute | Strategy::Inline, ..]) => {
            Repaired::Recomputed
        }
        _ => Repaired::Unchanged,
    };
    let aligned = projection.frame.aligned(depth);
    let after = match repaired {
        Repaired::Unchanged => &aligned,
        Repaired::Moved => schedule,
        Repaired::Recomputed => &Schedule::default(),
    };
    let (arrows, buffers) = arrows(projection, &grids, [&aligned, after])?;
    Ok(Spaces {
        grids,
        arrows,
        buffers: buffers.into_iter().map(|buffer| program.buffers[buffer].name.clone()).collect(),
        values: setting.values.iter().map(|(&var, &value)| (program.variables[var].name.clone(), value)).collect(),
        witness: setting.violation.as_ref().map(|(_, witness)| witness.clone()),
        witness_points: from.zip(to).map(Into::into),
        repaired,
        budget,
    })
}

/// The two innermost loops that would be shared, leaving out those of one iteration.
fn usual_window(loops: &[Axis], depth: usize) -> Window {
    let moving: Vec<usize> = (0..loops.len()).filter(|&at| loops[at].first < loops[at].last).collect();
    let shown = moving.partition_point(|&at| at < depth).max(2).min(moving.len());
    let (rows, columns) = match moving[..shown] {
        [.., rows, columns] => (Some(rows), columns),
        [columns] => (None, columns),
        [] => (None, 0),
    };
    let size = if rows.is_some() { USUAL_SIZE } else { [1, 2 * USUAL_SIZE[1]] };
    within(Window { rows, columns, origin: [i64::MIN; 2], size }, loops)
}

/// The window, moved to hold the witness if it does not.
fn around(mut window: Window, loops: &[Axis], witness: impl Fn(&Window) -> Option<[i64; 2]>) -> Window {
    let Some(at) = witness(&window) else { return window };
    for (axis, shown) in [window.rows, Some(window.columns)].into_iter().enumerate() {
        if let Some(it) = shown.map(|position| &loops[position])
            && !values(&window, loops, axis).any(|value| value == at[axis])
        {
            window.origin[axis] = at[axis].saturating_sub(it.step.saturating_mul(window.size[axis] as i64 / 2));
        }
    }
    within(window, loops)
}

/// The nearest window that shows only values that the loops take.
fn within(mut window: Window, loops: &[Axis]) -> Window {
    window.columns = window.columns.min(loops.len() - 1);
    window.rows = window.rows.filter(|&rows| rows < loops.len() && rows != window.columns);
    for (axis, shown) in [window.rows, Some(window.columns)].into_iter().enumerate() {
        let [first, last, step] =
            shown.map_or([0, 0, 1], |at| [loops[at].first, loops[at].last, loops[at].step]).map(i128::from);
        let count = ((last - first).div_euclid(step) + 1).max(1);
        let size = count.min(window.size[axis].clamp(1, LARGEST_WINDOW) as i128);
        let skipped = (i128::from(window.origin[axis]) - first).div_euclid(step).clamp(0, count - size);
        (window.origin[axis], window.size[axis]) = ((first + skipped * step) as i64, size as usize);
    }
    window
}

fn values(window: &Window, loops: &[Axis], axis: usize) -> impl Iterator<Item = i64> + use<> {
    let step = [window.rows, Some(window.columns)][axis].map_or(1, |position| loops[position].step);
    std::iter::successors(Some(window.origin[axis]), move |value| value.checked_add(step)).take(window.size[axis])
}

fn witness_at(projection: &Projection, setting: &Setting, side: usize, window: &Window) -> Option<[i64; 2]> {
    let (violation, witness) = setting.violation.as_ref()?;
    let (stmt, iteration) = (violation.access_ids[side].stmt, [&witness.source, &witness.destination][side]);
    let vars = projection.stmt(side, stmt).vars;
    let value_of = |var| iteration.get(vars.iter().position(|&other| other == var)?).copied();
    let [row, column] = projection.position(side, stmt, window).map(|index| index.evaluate(&value_of));
    Some([row?, column?])
}

fn grid(projection: &Projection, side: usize, loops: Vec<Axis>, window: Window, schedule: &Schedule) -> Answer<Grid> {
    let (program, unit) = (projection.frame.nest_pair.program, projection.frame.unit(side));
    let (mut runs, mut accesses) = (Vec::new(), Vec::new());
    for position in 0..unit.stmts.len() {
        let stmt = projection.stmt(side, position);
        let iterations = projection.fixed(&stmt.domain).and(projection.drawn_at(side, position, &window));
        runs.push(projection.shadow(&iterations)?);
        accesses.extend(stmt.accesses.iter().filter(|relation| relation.scope <= unit.level).map(|relation| {
            let buffer = program.buffers[relation.buffer].name.clone();
            Reach {
                access: Touched { buffer, writes: relation.is_write(), line: relation.at.line, ranges: Vec::new() },
                iterations: iterations.clone(),
                element: relation.element.iter().map(|index| Some(projection.fix(index.as_ref()?))).collect(),
            }
        }));
    }
    let runs = Condition::any(runs);
    let axes = [window.rows, Some(window.columns)];
    let rank = |axis: Option<usize>| schedule.of(side).position(|choice| Some(choice.position) == axis);
    let outermost = |axis: Option<usize>| (rank(axis).unwrap_or(schedule.depth()), axis);
    let is_transposed = window.rows.is_some() && (outermost(axes[1]) < outermost(axes[0])) != (axes[1] < axes[0]);
    let times: [Option<Index>; 2] = axes.map(|axis| Some(projection.fix(&drawn_time(schedule, rank(axis)?, side)?)));
    let point = |at: [i64; 2]| {
        let time = |axis: usize| times[axis].as_ref().and_then(|time| time.evaluate(&|_| Some(at[axis])));
        let after = if is_transposed { [1, 0] } else { [0, 1] }.map(|axis| time(axis).unwrap_or(at[axis]));
        Point { at, after }
    };
    let all = values(&window, &loops, 0).flat_map(|row| values(&window, &loops, 1).map(move |column| [row, column]));
    let points = all.filter(|&at| holds(&runs, side, at)).map(point).collect();
    Ok(Grid { loops, window, points, is_transposed, accesses, cuts: Vec::new() })
}

/// When a loop's iteration runs, in steps so fine that those of one strip stay apart. The destination's come last.
fn drawn_time(schedule: &Schedule, depth: usize, side: usize) -> Option<Index> {
    let (own, other) = (schedule.of(side).nth(depth)?, schedule.of(1 - side).nth(depth)?);
    let steps = lcm(own.strip, other.strip) / own.strip;
    Some(LoopChoice { strip: 1, ..own.clone() }.time() * steps + if side == SOURCE { 0 } else { steps - 1 })
}

/// Where access pairs of one kind on one buffer meet, are flipped by fusion, and are flipped after the repair.
type Bundles = BTreeMap<(BufferId, Option<DependenceKind>, bool), [Vec<Condition>; 3]>;

fn bundles(projection: &Projection, grids: &[Grid; 2], orders: [&Schedule; 2]) -> Answer<Bundles> {
    let frame = projection.frame;
    let mut bundles = Bundles::new();
    for access_pair in &frame.access_pairs {
        let ends = [(SOURCE, access_pair.from.stmt), (DESTINATION, access_pair.to.stmt)];
        let drawn = ends.map(|(side, stmt)| projection.drawn_at(side, stmt, &grids[side].window));
        let meets = Condition::all(drawn).and(access_pair.overlap.clone());
        let flipped = |access_pair: &AccessPair, schedule| {
            if access_pair.kind.is_some() { frame.flipped(access_pair, schedule) } else { Condition::FALSE }
        };
        let bundle = bundles
            .entry((frame.nest_pair.first.access(access_pair.from).buffer, access_pair.kind, access_pair.exact))
            .or_default();
        for (all, wanted) in
            bundle.iter_mut().zip([Condition::TRUE, flipped(access_pair, orders[0]), flipped(access_pair, orders[1])])
        {
            all.push(projection.shadow(&meets.clone().and(wanted))?);
        }
    }
    Ok(bundles)
}

fn arrows(projection: &Projection, grids: &[Grid; 2], orders: [&Schedule; 2]) -> Answer<(Vec<Arrow>, Vec<BufferId>)> {
    let (mut arrows, mut buffers) = (Vec::new(), Vec::new());
    for ((buffer, kind, exact), conditions) in bundles(projection, grids, orders)? {
        buffers.extend((buffers.last() != Some(&buffer)).then_some(buffer));
        let conditions = conditions.map(Condition::any);
        for (destination, to) in grids[DESTINATION].points.iter().enumerate() {
            let [meets, before, after] = conditions.each_ref().map(|it| at_point(it, DESTINATION, to.at));
            let sources = grids[SOURCE].points.iter().enumerate().filter(|(_, from)| holds(&meets, SOURCE, from.at));
            arrows.extend(sources.map(|(source, from)| Arrow {
                source,
                destination,
                kind,
                buffer: buffers.len() - 1,
                exact,
                backward: holds(&before, SOURCE, from.at),
                backward_after: holds(&after, SOURCE, from.at),
            }));
        }
    }
    arrows.sort_by_key(|arrow| arrow.destination);
    Ok((arrows, buffers))
}
