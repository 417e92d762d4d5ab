//! Tiles for one core each: the side that runs in vectors, the block of registers, and the tile's sizes.
//!
//! They are chosen by a rough count of the instructions that one core issues.

use fusescope_transform::{Band, Rewriter};

use crate::contraction::Matrices;
use crate::factor::Grain;
use crate::mapper::Mapper;
use crate::passes::blocks::Block;
use crate::passes::pack::{self, Layout};
use crate::{Style, Target, Task, ceil_div, power_of_two};

/// Each row of a block takes a register for its address.
const MOST_ROWS: i64 = 8;
/// Two pipes need so many sums that do not wait for each other.
const INDEPENDENT_SUMS: i64 = 8;
/// For one element: in vectors, in vectors that are then transposed, and one by one.
const COPIED: f64 = 0.25;
const TRANSPOSED: f64 = 1.0;
const GATHERED: f64 = 4.0;
/// Starting a tile.
const TILE: f64 = 1000.0;

pub fn task(mapper: &mut Mapper, band: &Band, matrices: &Matrices) -> Option<Task> {
    let sides = [matrices.clone(), matrices.transposed()];
    let layouts = sides.iter().filter_map(|it| Some((it, best_layout(&mapper.rewriter, mapper.target, it)?)));
    let (matrices, (_, layout)) = layouts.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
    let tiled = super::cut(mapper, band, matrices, layout.tile)?;
    let band = pack::panels(&mut mapper.rewriter, &tiled, &layout)?;
    Some(Task::in_threads(band, Style::Tiles, 1, 1))
}

/// The blocks that fit the registers, for so many columns of elements of this size.
pub fn blocks(target: &Target, bytes: usize, columns: i64) -> impl Iterator<Item = Block> {
    let ([rows, width], bytes) = (target.shape.registers, bytes.max(4));
    let lanes = target.lanes(bytes).min(power_of_two(columns, 16));
    let most = (width * 4 / bytes as i64 / target.lanes(bytes)).max(1);
    (1..=most.min(ceil_div(columns, lanes))).flat_map(move |vectors| {
        let tallest = (rows * most / vectors).min(MOST_ROWS.max(rows));
        (tallest.min(4)..=tallest).map(move |rows| Block { rows, vectors, lanes })
    })
}

/// The instructions for one term of so many rows and columns.
pub fn effort(block: Block, rows: i64, columns: i64) -> f64 {
    let (sums, loads) = (block.rows * block.vectors, block.rows + block.vectors);
    let each = sums.max(loads).max(INDEPENDENT_SUMS) as f64 + loads as f64 / 4.0;
    each * ceil_div(rows, block.rows) as f64 * ceil_div(columns, block.width()) as f64
}

/// With its instructions.
fn best_layout(rewriter: &Rewriter, target: &Target, matrices: &Matrices) -> Option<(f64, Layout)> {
    let (point, [rows, columns, depth, batch]) = (matrices.point(rewriter)?, matrices.extents(rewriter));
    let [left, right] = &point.factors;
    let is_in_place = left.in_place(rewriter).is_some();
    let left = match left.grain(rewriter) {
        _ if is_in_place => COPIED,
        Grain::Neither => GATHERED,
        _ => 2.0 * COPIED,
    };
    let right = match right.grain(rewriter) {
        Grain::Along => COPIED,
        Grain::Terms => TRANSPOSED,
        Grain::Neither => GATHERED,
    };
    let [down, across] = point.localities(rewriter);
    let is_turned = down.score() > across.score();
    let result = if is_turned { TRANSPOSED + GATHERED * down.scattered } else { GATHERED * across.scattered };

    let ([tallest, widest, deepest], bytes) = (target.shape.tile, matrices.product.element.bytes().max(4));
    // What the tuning allows is meant for 4-byte elements.
    let [tallest, deepest] = [tallest, deepest].map(|most| ceil_div(most * 4, bytes as i64));
    let mut best: Option<(f64, Block, [i64; 2])> = None;
    for block in blocks(target, bytes, columns) {
        let fewest = ceil_div(rows, tallest);
        for parts in (fewest..fewest + 4).chain([2 * fewest + 4, 4 * fewest + 4]) {
            let unit = if is_turned && parts > 1 { num_integer::lcm(block.rows, block.lanes) } else { block.rows };
            let height = (ceil_div(ceil_div(rows, parts), unit) * unit).min(rows);
            for panels in 1..=(widest / block.width()).clamp(1, ceil_div(columns, block.width())) {
                let width = panels * block.width();
                let copies = left * height as f64 + right * width as f64;
                let each = (effort(block, height, width) + copies) * depth as f64 + result * (height * width) as f64;
                let tiles = batch as f64 * ceil_div(rows, height) as f64 * ceil_div(columns, width) as f64;
                let total = (tiles / target.units as f64).ceil() * (each + TILE);
                if best.is_none_or(|best| total < best.0) {
                    best = Some((total, block, [height, width]));
                }
            }
        }
    }
    let (total, block, [height, width]) = best?;
    // The sums, and a panel of them once it is turned; then the copies that one term needs.
    let room = target.thread_bytes() / bytes as i64 - (height + 2 * block.lanes) * (width + block.width());
    let each_term = 2 * block.width() + if is_in_place { 0 } else { height + block.lanes };
    let (slab, window) = slab(matrices, depth, deepest.min(room / each_term - 2 * block.lanes).max(1), block.lanes);
    Some((total, Layout { tile: [height, width, slab], block, window }))
}

/// Even slabs of at most `deepest` terms, in whole windows and if possible in whole vectors.
fn slab(matrices: &Matrices, depth: i64, deepest: i64, lanes: i64) -> (i64, Vec<i64>) {
    let mut window: Vec<i64> = matrices.depth[1..].iter().map(|count| count.constant_term()).collect();
    while window.iter().product::<i64>() > deepest {
        let outer = window.remove(0);
        if window.is_empty() {
            // Then no slab crosses into the next window.
            return (
                (1..=deepest).rev().find(|slab| outer % slab == 0 && 4 * slab > deepest).unwrap_or(deepest),
                window,
            );
        }
    }
    let run: i64 = window.iter().product();
    let unit = Some(num_integer::lcm(run, lanes)).filter(|unit| *unit <= deepest).unwrap_or(run);
    let slabs = ceil_div(depth, deepest / unit * unit);
    ((ceil_div(ceil_div(depth, slabs), unit) * unit).min(depth), window)
}
