//! Chooses the tiles of a contraction.

use fusescope_ir::LoopMode;
use fusescope_transform::Band;

use crate::contraction::Contraction;
use crate::mapper::Mapper;
use crate::passes::stage::{self, Sizes};
use crate::{Style, Task, ceil_div, power_of_two, vector};

/// With fewer rows, columns or terms, copying the factors costs more than it saves.
const SMALLEST_EXTENT: i64 = 4;

/// Work-groups that give every multiprocessor of a card something to do.
const ENOUGH_TILES: i64 = 128;

pub fn task(mapper: &mut Mapper, band: &mut Band) -> Option<Task> {
    let (rewriter, target) = (&mapper.rewriter, mapper.target);
    let contraction = Contraction::recognize(rewriter, band).filter(|_| !target.shape.is_plain())?;
    let [rows, columns, depth, batch] = contraction.extents(rewriter).map(|extent| extent.unwrap_or(1 << 20));
    if rows.min(columns).min(depth) < SMALLEST_EXTENT {
        return None;
    }
    let bytes = contraction.product.element.bytes().max(4);
    let lanes = target.lanes(bytes).min(power_of_two(columns, 16));
    let [mut height, mut width, mut slab] = target.shape.tile;
    let [mut block_rows, block_columns] = target.shape.registers;
    let mut vectors = (block_columns * 4 / bytes as i64 / lanes).clamp(1, ceil_div(columns, lanes));
    let is_serial = target.is_serial();
    let tiles = batch.saturating_mul(ceil_div(rows, height)).saturating_mul(ceil_div(columns, width));
    if !is_serial && tiles < ENOUGH_TILES {
        (height, width, block_rows, vectors) = (height / 2, width / 2, ceil_div(block_rows, 2), ceil_div(vectors, 2));
    }
    let fitted = |size: i64, extent: i64, block: i64| ceil_div(size.min(extent).max(1), block) * block;
    (height, width) = (fitted(height, rows, block_rows), fitted(width, columns, vectors * lanes));
    slab = slab.min(depth);
    let room = if target.is_cpu_code() { target.thread_bytes() / 2 } else { target.shared_bytes() };
    while slab > 1 && (height * (slab + 4) + slab * width) * bytes as i64 > room {
        slab /= 2;
    }
    let sizes = Sizes { tile: [height, width, slab], block: [block_rows, vectors], is_serial };
    band.number_statements();
    let tiled = contraction.tile(&mut mapper.rewriter, band, sizes.tile);
    let sides = || [band.clone().into_loops(&LoopMode::Parallel), tiled.clone().into_loops()];
    if !mapper.confirms("the tiles of a contraction", sides) {
        return None;
    }
    let mut band = stage::factors(&mut mapper.rewriter, &tiled, contraction.product, sizes)?;
    mapper.tidy(&mut band);
    if is_serial {
        vector::put_best_loops_innermost(&mapper.rewriter, target, &mut band.body);
    }
    let threads = power_of_two(height / block_rows * (width / vectors / lanes), target.shape.threads);
    Some(Task { band, style: Style::Tiles, threads, team: threads, lanes: if threads > 1 { lanes } else { 1 } })
}
