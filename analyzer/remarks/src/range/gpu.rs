//! The ranges of the `gpu` dialect's ids and sizes.

use fusescope_mlir::{Attribute, Operation, Tree, ValueId};

use super::IntegerRange;

const LARGEST_DIMENSION: i128 = u32::MAX as i128;
const LARGEST_CLUSTER: i128 = 8;
const LARGEST_SUBGROUP: i128 = 128;

/// What a launch sets the size of, in the order of its operands.
#[derive(Clone, Copy)]
enum Level {
    Grid,
    Block,
    Cluster,
}

fn between(min: i128, max: i128) -> IntegerRange {
    IntegerRange::unsigned(64, [Some(min), Some(max)])
}

/// `None` unless the operation gives an id or a size.
pub fn id_or_size(tree: &Tree, op: &Operation) -> Option<IntegerRange> {
    let stated = op.attribute("upper_bound").and_then(Attribute::as_integer).map(|bound| i128::from(bound as u64));
    let known = |level| known_size(tree, op, level);
    let size = |known: Option<i128>, largest| between(known.unwrap_or(1), known.or(stated).unwrap_or(largest));
    let id = |known: Option<i128>, largest| between(0, stated.or(known).unwrap_or(largest) - 1);
    Some(match op.name.strip_prefix("gpu.")? {
        "grid_dim" => size(known(Level::Grid), LARGEST_DIMENSION),
        "block_id" => id(known(Level::Grid), LARGEST_DIMENSION),
        "block_dim" => size(known(Level::Block), LARGEST_DIMENSION),
        "thread_id" => id(known(Level::Block), LARGEST_DIMENSION),
        "cluster_dim_blocks" => size(known(Level::Cluster), LARGEST_CLUSTER),
        "cluster_block_id" => id(known(Level::Cluster), LARGEST_CLUSTER),
        "cluster_dim" | "num_subgroups" => size(None, LARGEST_DIMENSION),
        "cluster_id" | "subgroup_id" => id(None, LARGEST_DIMENSION),
        "subgroup_size" => size(None, LARGEST_SUBGROUP),
        "lane_id" => id(None, LARGEST_SUBGROUP),
        "global_id" => {
            let [grid, block] = [Level::Grid, Level::Block].map(|level| known(level).unwrap_or(LARGEST_DIMENSION));
            id(None, grid.saturating_mul(block))
        }
        _ => return None,
    })
}

/// The size along the operation's axis, from the launch or the function around it.
fn known_size(tree: &Tree, op: &Operation, level: Level) -> Option<i128> {
    let axis =
        ["x", "y", "z"].iter().position(|axis| op.attribute("dimension").and_then(Attribute::keyword) == Some(axis))?;
    let name = ["gpu.known_grid_size", "gpu.known_block_size", "gpu.known_cluster_size"][level as usize];
    let mut ancestors = std::iter::successors(op.parent, |id| tree[*id].parent).map(|id| &tree[id]);
    let size = ancestors.find_map(|around| {
        if &*around.name == "gpu.launch" {
            let constant = tree.producer(launch_size(around, level, axis)?)?;
            return constant.attribute("value").filter(|_| constant.name.ends_with(".constant"))?.as_integer();
        }
        let inherent = around.attribute(&name["gpu.".len()..]).filter(|_| &*around.name == "gpu.func");
        inherent.or(around.attribute(name))?.integers()?.get(axis).copied()
    });
    size.map(|size| (size as u64).into())
}

fn launch_size(launch: &Operation, level: Level, axis: usize) -> Option<ValueId> {
    // The first segment holds the tokens that the launch waits for.
    launch.segments()?.get(1 + 3 * level as usize + axis)?.first().copied()
}

/// The range of the argument at `position` of a launch's region.
pub fn launch_argument(
    launch: &Operation,
    position: usize,
    range_of: impl Fn(ValueId) -> Option<IntegerRange>,
) -> Option<IntegerRange> {
    use Level::*;
    let (level, is_id) = *[(Grid, true), (Block, true), (Grid, false), (Block, false)].get(position / 3)?;
    let operand = range_of(launch_size(launch, level, position % 3)?).filter(|range| range.bits == 64)?;
    let size = operand.intersection(between(1, LARGEST_DIMENSION));
    Some(if is_id { between(0, size.umax - 1) } else { size })
}
