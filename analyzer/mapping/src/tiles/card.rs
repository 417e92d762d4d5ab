//! Tiles for a team of threads.

use fusescope_transform::Band;

use crate::contraction::Matrices;
use crate::mapper::Mapper;
use crate::passes::stage::{self, Sizes};
use crate::storage::REGISTERS;
use crate::{Style, Task, ceil_div, power_of_two};

pub fn task(mapper: &mut Mapper, band: &Band, matrices: &Matrices) -> Option<Task> {
    let target = mapper.target;
    let [rows, columns, depth, batch] = matrices.extents(&mapper.rewriter);
    let bytes = matrices.product.element.bytes().max(4);
    let lanes = target.lanes(bytes).min(power_of_two(columns, 16));
    let [mut height, mut width, mut slab] = target.shape.tile;
    let [mut block_rows, block_columns] = target.shape.registers;
    let mut vectors = (block_columns * 4 / bytes as i64 / lanes).clamp(1, ceil_div(columns, lanes));
    // A block of 8-byte sums has half the columns, and so must the tile if its sums are to stay in registers.
    width = width * 4 / bytes as i64;
    let tiles = batch.saturating_mul(ceil_div(rows, height)).saturating_mul(ceil_div(columns, width.max(1)));
    if !target.is_serial() && tiles < target.units {
        (height, width, block_rows, vectors) = (height / 2, width / 2, ceil_div(block_rows, 2), ceil_div(vectors, 2));
    }
    let fitted = |size: i64, extent: i64, block: i64| ceil_div(size.min(extent).max(1), block) * block;
    (height, width) = (fitted(height, rows, block_rows), fitted(width, columns, vectors * lanes));
    slab = slab.min(depth);
    while slab > 1 && (height * (slab + 4) + slab * width) * bytes as i64 > target.shared_bytes() {
        slab /= 2;
    }
    let threads = power_of_two(height / block_rows * (width / vectors / lanes), target.shape.threads);
    let share = |elements: i64| ceil_div(elements, threads * lanes) * lanes * bytes as i64 / 4;
    let registers = share(height * width) + share(height * slab) + share(slab * width);
    let fetches_ahead = threads > 1 && depth > slab && slab % lanes == 0 && registers <= REGISTERS;
    let sizes = Sizes { tile: [height, width, slab], block: [block_rows, vectors], fetches_ahead };
    let tiled = super::cut(mapper, band, matrices, sizes.tile)?;
    let band = stage::factors(&mut mapper.rewriter, &tiled, sizes)?;
    Some(Task::in_teams(band, Style::Tiles, [threads, 1], lanes))
}
