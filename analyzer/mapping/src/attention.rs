//! Finds the attention in a function, and sizes its tiles.

use std::collections::BTreeSet;

use fusescope_ir::{Access, BufferId, LoopMode, Node, Program, VarId, any_node, contraction, statement_ids};
use fusescope_transform::Band;
use rustc_hash::FxHashSet;

use crate::contraction::Matrices;
use crate::host::Ready;
use crate::mapper::Mapper;
use crate::passes::blocks::Block;
use crate::passes::pack::Layout;
use crate::passes::{prune, rescale};
use crate::tiles::processor;
use crate::{Footprint, HostStep, Style, Target, Task, ceil_div, power_of_two, task, tiles};

/// The longest inner product, and the most values of a key, that a tile has room for.
const DEEPEST: i64 = 256;
/// The most queries of a tile, and the keys of a slab on a processor or tensor cores, and on the rest of a card.
const QUERIES: i64 = 64;
const KEYS: [i64; 2] = [64, 32];

/// False only if a function has nothing to rescale.
pub fn is_possible(program: &Program) -> bool {
    has_exp(&program.body)
}

/// Puts one loop in place of the nests of each attention.
pub fn rescale(mapper: &mut Mapper, block: &mut Vec<Node>, ready: &mut Ready) {
    let outputs = prune::outputs(&mapper.rewriter.program);
    let (mut footprints, mut position, mut weights) = (Vec::new(), 0, BTreeSet::new());
    while position < block.len() {
        let touched = |node| Footprint::with_private(&mapper.rewriter, std::slice::from_ref(node));
        footprints.extend(block[footprints.len()..=position].iter().map(touched));
        let may_weigh = follow_weights(&mapper.rewriter.program, &block[position], &footprints[position], &mut weights);
        position += 1;
        if !may_weigh {
            continue;
        }
        let Some((task, replaced)) = task(mapper, &block[..position], &footprints) else { continue };
        let (var, mut rest) = (task.band.axes[0].var, block.clone());
        rest[position - 1] = task.band.clone().into_loops(&LoopMode::Parallel).remove(0);
        prune::dead_code(&mut rest, |buffer| outputs.contains(&buffer));
        let is_loop = |node: &Node, var| node.as_loop().is_some_and(|inner| inner.var == var);
        // If something else needs the scores, nothing is gained.
        let Some(own) =
            rest.iter().position(|it| is_loop(it, var)).filter(|_| !any_node(&rest, &|it| is_loop(it, replaced)))
        else {
            continue;
        };
        let staying: FxHashSet<_> = statement_ids(&rest[..own]).into_iter().collect();
        let mut gone = statement_ids(&block[..position - 1]);
        gone.retain(|it| !staying.contains(it));
        gone.extend(statement_ids(&block[position - 1..position]));
        ready.insert(var, vec![HostStep::Launch(task, gone)]);
        (*block, position) = (rest, own + 1);
        footprints.clear();
    }
}

/// Whether a node computes exponentials, or reads any of the `weights` that come from some. What it writes joins those,
/// unless it is a product that sums them away.
fn follow_weights(program: &Program, node: &Node, touched: &Footprint, weights: &mut BTreeSet<BufferId>) -> bool {
    let has_exp = has_exp(std::slice::from_ref(node));
    if !has_exp && touched.reads.is_disjoint(weights) {
        return false;
    }
    let is_weight = |factor: &&Access| weights.contains(&program.storage_class(factor.buffer));
    let product = node.as_loop().and_then(contraction::recognize);
    if has_exp || !product.is_some_and(|it| it.left.iter().chain(&it.right).any(is_weight)) {
        weights.extend(&touched.writes);
    }
    true
}

fn has_exp(block: &[Node]) -> bool {
    any_node(block, &|node| matches!(node, Node::Statement(it) if it.has_exp()))
}

/// The kernel of the last of the `top` nodes, and the variable of the loop whose scores it computes again.
fn task(mapper: &mut Mapper, top: &[Node], footprints: &[Footprint]) -> Option<(Task, VarId)> {
    let mut band = Band::of(&mapper.rewriter, top.last()?.as_loop().filter(|it| it.mode == LoopMode::Parallel)?);
    band.body
        .iter()
        .any(|node| node.as_loop().is_some_and(|it| matches!(it.mode, LoopMode::Reduction(_))))
        .then_some(())?;
    task::with_private_sums(mapper, &mut band);
    let matrices = tiles::recognize(&mut mapper.rewriter, mapper.target, &mut band)?;
    let (matrices, attention) = [matrices.transposed(), matrices].into_iter().find_map(|matrices| {
        let factors = matrices.point(&mapper.rewriter)?.factors;
        Some((matrices, rescale::recognize(&mut mapper.rewriter, top, footprints, &factors)?))
    })?;
    let (target, depth) = (mapper.target, attention.depth.count.as_constant().filter(|it| (1..=DEEPEST).contains(it))?);
    if target.has_tile_form() {
        let [values, _, keys, _] = matrices.extents(&mapper.rewriter);
        // Wide factors are multiplied without tensor cores, in registers of which a long slab would take too many.
        let is_narrow = rescale::form::has_narrow_factors(&attention) && depth.max(values) <= DEEPEST / 2;
        let sizes = [values.min(DEEPEST), keys.min(KEYS[usize::from(!is_narrow)])];
        let tiled = tiles::cut(mapper, &band, &matrices, [sizes[0], 1, sizes[1]])?;
        let mut task = rescale::form::task(&mut mapper.rewriter, &attention, &tiled, sizes)?;
        mapper.tidy(&mut task.band);
        return Some((task, attention.replaces));
    }
    let (layout, key_rows) = layout(target, &matrices, matrices.extents(&mapper.rewriter), depth)?;
    let tiled = tiles::cut(mapper, &band, &matrices, layout.tile)?;
    let mut band = rescale::tiles(&mut mapper.rewriter, &attention, &tiled, &layout, key_rows, target.is_cpu_code())?;
    mapper.tidy(&mut band);
    let lanes = target.lanes(matrices.product.element.bytes()).min(layout.block.lanes);
    let threads = power_of_two(ceil_div(layout.tile[2], key_rows) * layout.block.lanes / lanes, target.shape.threads);
    Some((Task::in_teams(band, Style::Rescaled, [threads, 1], lanes), attention.replaces))
}

/// With the rows of a block of scores.
fn layout(
    target: &Target,
    matrices: &Matrices,
    [values, queries, keys, batch]: [i64; 4],
    depth: i64,
) -> Option<(Layout, i64)> {
    let (height, bytes) = (values.min(DEEPEST), matrices.product.element.bytes());
    let slab = keys.min(KEYS[usize::from(!target.is_cpu_code())]);
    let (mut width, window) = (power_of_two(queries, QUERIES), Vec::new());
    if !target.is_cpu_code() {
        // The queries, their sums and their scores; then the keys and the values, in case they are copied.
        let elements = |width: i64| width * (depth + height + slab + 8) + (slab + 1) * (depth + height + 2) / 2;
        while width > 16 && elements(width) * bytes as i64 > target.shared_bytes() {
            width /= 2;
        }
        // A thread has a vector of scores in each of its rows. Fewer rows load more, but make more threads.
        let threads = batch.saturating_mul(queries).saturating_mul(slab) / 16;
        let block =
            Block { rows: if threads < target.units * target.shape.threads { 2 } else { 4 }, vectors: 1, lanes: width };
        return Some((Layout { tile: [height, width, slab], block, window }, block.rows));
    }
    let best = |rows: i64, fits: &dyn Fn(&Block) -> bool| {
        let effort = |block: &Block| processor::effort(*block, rows, width);
        processor::blocks(target, bytes, width).filter(fits).min_by(|a, b| effort(a).total_cmp(&effort(b)))
    };
    let block = best(height, &|it| width % it.width() == 0)?;
    let key_rows = best(slab, &|it| it.vectors == block.vectors)?.rows;
    Some((Layout { tile: [height, width, slab], block, window }, key_rows))
}
