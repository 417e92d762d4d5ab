//! Cuts a consumer into tiles, so that a work-group can share the slice that its threads need.

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Index, Loop, LoopOrigin, Node, VarId, replace};
use fusescope_transform::copy::variable_like;

use super::producer::Producer;
use crate::align::{Order, orders};
use crate::draft::{Draft, Scope};
use crate::tree;

/// The points of a tile: a few for each thread of a work-group.
const POINTS: i64 = 1024;
/// A row of a tile spans whole memory transactions.
const ROW: i64 = 64;

/// How many of a nest's outer loops are parallel and rectangular.
pub(super) fn parallel_levels(draft: &Draft, nest: &Loop, scope: &Scope) -> usize {
    let (band, stmts) = (tree::band(nest), PolyStatement::under(&draft.program, nest));
    let orders = orders(draft, &stmts, &scope.context);
    let is_free = |&level: &usize| {
        !band[..level].iter().any(|outer| band[level].lower.uses(outer.var) || band[level].upper.uses(outer.var))
            && orders(level) == Some(Order::Parallel)
    };
    (0..band.len()).take_while(is_free).count()
}

/// Whether one iteration of the parallel loops is itself enough for a work-group.
pub(super) fn has_rows(draft: &Draft, nest: &Loop, levels: usize, scope: &Scope) -> bool {
    let band = tree::band(nest);
    let inside = band[..levels].iter().fold(scope.clone(), |around, header| around.inside(header, true));
    let stmts = PolyStatement::within(&draft.program, &band[levels - 1].body);
    stmts.iter().any(|stmt| inside.sizes.extents(stmt).iterations() >= ROW as f64)
}

/// The nest with `levels` loops over tiles outside its first `levels` loops.
pub(super) fn tile(draft: &mut Draft, producer: &Producer, nest: &Loop, levels: usize, scope: &Scope) -> Option<Loop> {
    let sizes = tile_sizes(draft, producer, nest, levels, scope);
    let (headers, mut body) = tree::unwrap_band(nest.clone(), levels);
    let (mut tiles, mut points) = (Vec::new(), Vec::new());
    for (header, size) in headers.into_iter().zip(sizes) {
        let mut fresh = |upper: Index| {
            Loop::new(
                variable_like(&mut draft.program, header.var),
                0.into(),
                upper,
                Vec::new(),
                header.at,
                LoopOrigin::Fused,
            )
        };
        let tile = fresh(header.trip_count().ceil_div(size));
        let mut value = Index::from(tile.var) * size;
        if size > 1 {
            let is_even = header.trip_count().modulo(size).as_constant() == Some(0);
            let point =
                fresh(if is_even { size.into() } else { Index::min_of([size.into(), header.trip_count() - &value]) });
            value = value + point.var;
            points.push(point);
        }
        replace(&mut body, header.var, &(value + &header.lower));
        tiles.push(tile);
    }
    tiles.append(&mut points);
    match tree::wrap_band(tiles, body).pop()? {
        Node::Loop(tiled) => Some(tiled),
        _ => None,
    }
}

fn tile_sizes(draft: &Draft, producer: &Producer, nest: &Loop, levels: usize, scope: &Scope) -> Vec<i64> {
    let (band, stmts) = (tree::band(nest), PolyStatement::under(&draft.program, nest));
    let reads =
        stmts.iter().flat_map(|stmt| &stmt.accesses).filter(|relation| producer.outputs.contains(&relation.buffer));
    let subscripts: Vec<&Index> = reads.flat_map(|relation| relation.element.iter().flatten()).collect();
    // Neighbouring iterations of such a loop need some of the same elements.
    let overlaps = |var: VarId| {
        let mut using = subscripts.iter().filter(|index| index.uses(var));
        using.next().is_some_and(|first| first.terms().len() > 1 || using.any(|other| other != first))
    };
    let cut: Vec<usize> = (0..levels).filter(|&level| level + 2 >= levels || overlaps(band[level].var)).collect();
    let (mut sizes, mut room) = (vec![1; levels], POINTS);
    for (outer, &level) in cut.iter().enumerate().rev() {
        let share = match outer {
            0 => room,
            1 if level + 1 == levels => ROW,
            _ => 1 << (room.ilog2().div_ceil(outer as u32 + 1)),
        };
        sizes[level] = share.min(scope.sizes.value(&band[level].trip_count()) as i64).max(1);
        room = (room / sizes[level]).max(1);
    }
    sizes
}
