//! Chooses the blocks of a kernel that is no contraction.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::{BufferId, Loop, LoopMode, Node, VarId, accesses, allocations, has_loop};
use fusescope_transform::{Axis, Band, Rewriter};

use super::{Configuration, TileForm, registers};
use crate::locality::Stride;
use crate::{Style, Task, power_of_two, task};

/// The elements of the largest tensor, and of one that is large enough to keep memory busy.
const LARGEST: i64 = 1 << 14;
const USUAL: i64 = 1 << 10;
const HIGHEST_RANK: usize = 3;
/// The side of a block whose inputs lie across its results.
const TRANSPOSED_SIDE: i64 = 64;
const MOST_WARPS: i64 = 16;

/// The elements that the tensors of some loops may have: if one block holds all iterations, and otherwise.
#[derive(Clone, Copy)]
struct Room {
    whole: i64,
    chunk: i64,
}

impl Room {
    /// Several loops over one row hand it on in registers, if it fits.
    fn of(rewriter: &Rewriter, band: &Band) -> Self {
        let passes = band.body.iter().filter(|node| node.as_loop().is_some()).count();
        let is_long = band.points(rewriter).is_none_or(|points| points >= 16);
        match (is_long && task::runs_across(rewriter, band), passes > 1) {
            (true, is_reread) => Self { whole: if is_reread { 128 } else { 32 }, chunk: 32 },
            (false, true) => Self { whole: LARGEST, chunk: 2 * USUAL },
            (false, false) => Self { whole: 4 * USUAL, chunk: 2 * USUAL },
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Block {
    size: i64,
    /// It holds all iterations of its loop.
    is_whole: bool,
}

/// The largest tensor of a block of code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    volume: i64,
    rank: usize,
}

struct Chooser<'a> {
    rewriter: &'a Rewriter,
    private: BTreeSet<BufferId>,
    blocks: BTreeMap<VarId, Block>,
    form: TileForm,
    /// The block of each dimension.
    sizes: Vec<Block>,
}

pub fn task(rewriter: &mut Rewriter, mut band: Band, style: Style) -> Task {
    let private = allocations(&band.body).into_iter().collect();
    let mut chooser =
        Chooser { rewriter, private, blocks: BTreeMap::new(), form: TileForm::default(), sizes: Vec::new() };
    let inside = chooser.size_loops(&band.body, Room::of(rewriter, &band));
    let (axes, volume) = chooser.size_axes(&band, inside);
    for (axis, size) in &axes {
        chooser.add_dimension(axis.var, Block { size: *size, is_whole: false });
    }
    chooser.name_dimensions(&band.body, &mut Vec::from_iter(0..axes.len()));
    let Chooser { mut form, sizes, .. } = chooser;
    let longest = axes.first().map_or(LARGEST, |(axis, _)| rewriter.most(&axis.count).unwrap_or(LARGEST));
    form.configurations = configurations(&sizes, volume, power_of_two(longest, LARGEST));
    registers::place(rewriter, &mut band, &mut form, &|dimension| sizes[dimension].is_whole);
    form.into_task(band, style)
}

/// The first dimension that is not whole may have other sizes, up to `longest`.
fn configurations(blocks: &[Block], volume: i64, longest: i64) -> Vec<Configuration> {
    let sizes: Vec<_> = blocks.iter().map(|block| block.size).collect();
    let warps = |volume: i64| (volume / if volume > 2 * USUAL { 512 } else { 256 }).clamp(1, MOST_WARPS);
    let first = Configuration { sizes, warps: warps(volume), stages: 1, shared_bytes: 0 };
    let mut all = vec![first.clone()];
    if let Some(free) = blocks.iter().position(|block| !block.is_whole) {
        for eighths in [16, 4, 32, 2, 1] {
            let (size, volume) = (first.sizes[free] * eighths / 8, volume * eighths / 8);
            let mut other = Configuration { warps: warps(volume), ..first.clone() };
            other.sizes[free] = size;
            all.extend(((1..=longest).contains(&size) && (32..=LARGEST / 2).contains(&volume)).then_some(other));
        }
    }
    let others = [2 * first.warps, first.warps / 2].into_iter().filter(|_| volume >= USUAL / 4);
    all.extend(others.filter(|it| (1..=MOST_WARPS).contains(it)).map(|warps| Configuration { warps, ..first.clone() }));
    all
}

impl Chooser<'_> {
    /// A scalar from outside has no place for each iteration's value, unless that is reduced.
    fn may_block(&self, inner: &Loop) -> bool {
        let own = allocations(&inner.body);
        let is_total =
            |buffer| matches!(&inner.mode, LoopMode::Reduction(all) if all.iter().any(|it| it.buffer == buffer));
        let mut scalars = accesses(&inner.body).into_iter().filter(|it| it.is_write() && it.subscripts.is_empty());
        self.rewriter.may_spread(inner)
            && scalars.all(|it| !self.private.contains(&it.buffer) || own.contains(&it.buffer) || is_total(it.buffer))
    }

    /// From the inside out.
    fn size_loops(&mut self, block: &[Node], room: Room) -> Extent {
        let mut largest = Extent { volume: 1, rank: 0 };
        for node in block {
            let extents = match node {
                Node::Loop(inner) => [self.size_loop(inner, room); 2],
                _ => node.blocks().map(|inner| self.size_loops(inner, room)),
            };
            for Extent { volume, rank } in extents {
                largest = Extent { volume: largest.volume.max(volume), rank: largest.rank.max(rank) };
            }
        }
        largest
    }

    fn size_loop(&mut self, inner: &Loop, room: Room) -> Extent {
        let count = self.rewriter.most(&inner.upper);
        if !self.may_block(inner) || count.is_some_and(|count| count <= 1) {
            return self.size_loops(&inner.body, room);
        }
        let own =
            Room::of(self.rewriter, &Band { axes: vec![Axis::of(inner)], body: inner.body.clone(), at: inner.at });
        let inside = self.size_loops(&inner.body, if own.chunk < room.chunk { own } else { room });
        let most = if inside.rank == 0 { room.whole } else { room.whole.min(LARGEST / 2) };
        let whole = count.map(|count| power_of_two(count, 2 * LARGEST)).filter(|size| size * inside.volume <= most);
        let size = whole.unwrap_or(room.chunk / inside.volume);
        if size < 2 || inside.rank + 1 >= HIGHEST_RANK {
            return inside;
        }
        self.blocks.insert(inner.var, Block { size, is_whole: whole.is_some() });
        Extent { volume: inside.volume * size, rank: inside.rank + 1 }
    }

    /// The axes that take blocks, each with its size, and the volume of the largest tensor.
    fn size_axes<'b>(&self, band: &'b Band, inside: Extent) -> (Vec<(&'b Axis, i64)>, i64) {
        let length = |axis: &Axis| power_of_two(self.rewriter.most(&axis.count).unwrap_or(LARGEST), LARGEST);
        if let Some(sides) = self.transposed_sides(band) {
            let sides = sides.map(|axis| (axis, length(axis).min(TRANSPOSED_SIDE)));
            return (sides.into(), sides[0].1 * sides[1].1);
        }
        let (mut axes, mut volume) = (Vec::new(), inside.volume);
        let wanted = if inside.rank == 0 { USUAL } else { 2 * USUAL };
        for axis in band.axes.iter().rev() {
            let size = length(axis).min(wanted / volume);
            if size > 1 && axes.len() + inside.rank < HIGHEST_RANK {
                axes.insert(0, (axis, size));
                volume *= size;
            }
        }
        (axes, volume)
    }

    /// An axis along which some input lies, and the last one, if the input lies across that.
    fn transposed_sides<'b>(&self, band: &'b Band) -> Option<[&'b Axis; 2]> {
        let (last, others) = band.axes.split_last().filter(|_| !has_loop(&band.body))?;
        let is_turned = |down: &&Axis| {
            let strides = |access| [down.var, last.var].map(|var| Stride::of(self.rewriter, access, var));
            accesses(&band.body).into_iter().any(|access| strides(access) == [Stride::One, Stride::Other])
        };
        Some([others.iter().rfind(is_turned)?, last])
    }

    fn add_dimension(&mut self, var: VarId, block: Block) -> usize {
        self.form.dimensions.push(self.rewriter.name(var).to_owned());
        self.form.loops.insert(var, self.sizes.len());
        self.sizes.push(block);
        self.sizes.len() - 1
    }

    /// Loops with equal blocks share a dimension, unless one stands in the other. Then they can share tensors.
    fn name_dimensions(&mut self, block: &[Node], around: &mut Vec<usize>) {
        for node in block {
            let depth = around.len();
            if let Some((var, &own)) = node.as_loop().and_then(|it| Some((it.var, self.blocks.get(&it.var)?))) {
                let known = (0..self.sizes.len()).find(|it| self.sizes[*it] == own && !around.contains(it));
                let dimension = known.unwrap_or_else(|| self.add_dimension(var, own));
                self.form.loops.insert(var, dimension);
                around.push(dimension);
            }
            node.blocks().into_iter().for_each(|inner| self.name_dimensions(inner, around));
            around.truncate(depth);
        }
    }
}
