//! Pairs of loops that the operations between them keep apart, by MLIR's rules: subscripts play no part.

use fusescope_ir::source::OpId;
use fusescope_lower::document::Document;
use fusescope_mlir::{Block, Operation, Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Remark;
use super::accesses::AffineAccess;

/// An `affine.for` that only others stand around.
pub struct Nest<'d> {
    pub op: &'d Operation,
    block: &'d Block,
    /// The first later operation of its block that must stay after it.
    first_dependent: Option<OpId>,
    /// The last earlier operation of its block that must stay before it.
    last_needed: Option<OpId>,
}

/// Two loops of one block, with their numbers among all loops of their level.
pub struct NestPair<'a, 'd> {
    pub source: (usize, &'a Nest<'d>),
    pub destination: (usize, &'a Nest<'d>),
    pub level: usize,
    /// The depths at which MLIR tries to fuse them, counted from the function's outermost loop.
    pub depths: std::ops::RangeInclusive<usize>,
}

impl<'d> NestPair<'_, 'd> {
    pub fn is_backward(&self) -> bool {
        self.source.0 < self.destination.0
    }

    pub fn in_text_order(&self) -> [&Nest<'d>; 2] {
        if self.is_backward() { [self.source.1, self.destination.1] } else { [self.destination.1, self.source.1] }
    }

    /// Whether the fused loop would have to stand both above one operation and below it or a later one.
    pub fn is_blocked(&self) -> bool {
        let [earlier, later] = self.in_text_order();
        earlier.first_dependent.zip(later.last_needed).is_some_and(|(above, below)| above <= below)
    }
}

pub fn remarks(document: &Document) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for_each_pair(&document.tree, |pair| {
        let NestPair { source: (source, nest), destination: (destination, _), level, .. } = pair;
        let text = format!(
            "block-level dependence preventing fusion of loop nest {source} into loop nest {destination} at depth {level}"
        );
        remarks.extend(pair.depths.clone().filter(|_| pair.is_blocked()).map(|_| Remark::new(nest.op.at, &text)));
    });
    remarks
}

/// Visits every ordered pair of loops that share a block of a `func.func`, in MLIR's order.
pub fn for_each_pair<'d>(tree: &'d Tree, mut visit: impl FnMut(&NestPair<'_, 'd>)) {
    for top in tree.chunks.iter().flat_map(|chunk| &chunk.operations) {
        tree.walk(*top, &mut |op| {
            if &*op.name == "func.func" {
                for_each_pair_in(tree, op, &mut visit);
            }
        });
    }
}

fn for_each_pair_in<'d>(tree: &'d Tree, function: &'d Operation, visit: &mut impl FnMut(&NestPair<'_, 'd>)) {
    let inside = |op: &'d Operation| op.regions.iter().flat_map(|it| &it.blocks).flat_map(|block| nests(tree, block));
    let outermost: Vec<Nest> = inside(function).collect();
    let next_level = |level: &Vec<Nest<'d>>| {
        Some(level.iter().flat_map(|nest| inside(nest.op)).collect::<Vec<_>>()).filter(|inner| !inner.is_empty())
    };
    let levels: Vec<Vec<Nest>> = std::iter::successors(Some(outermost), next_level).collect();
    for (level, nests) in levels.iter().enumerate() {
        for source in nests.iter().enumerate() {
            let others = nests.iter().enumerate().filter(|other| other.0 != source.0);
            for destination in others.filter(|other| std::ptr::eq(other.1.block, source.1.block)) {
                visit(&NestPair { source, destination, level, depths: level + 1..=levels.len() });
            }
        }
    }
}

fn nests<'d>(tree: &'d Tree, block: &'d Block) -> Vec<Nest<'d>> {
    let ops = &block.operations;
    let touched: Vec<_> = ops.iter().map(|op| touched_memrefs(tree, *op)).collect();
    let conflict = |a: usize, b: usize| {
        touched[a].iter().any(|(memref, writes)| touched[b].get(memref).is_some_and(|other| *writes || *other))
    };
    let loops = ops.iter().enumerate().filter(|(_, op)| &*tree[**op].name == "affine.for");
    let nests = loops.map(|(position, op)| {
        let mut used = FxHashSet::<ValueId>::default();
        tree[*op].children().for_each(|child| tree.walk(child, &mut |inner| used.extend(&inner.operands)));
        let feeds = |op: &Operation| AffineAccess::new(op).is_none() && op.results.iter().any(|it| used.contains(it));
        let first_dependent = (position + 1..ops.len()).find(|other| conflict(*other, position));
        let last_needed = (0..position).rfind(|other| conflict(*other, position) || feeds(&tree[ops[*other]]));
        let [first_dependent, last_needed] = [first_dependent, last_needed].map(|other| other.map(|at| ops[at]));
        Nest { op: &tree[*op], block, first_dependent, last_needed }
    });
    nests.collect()
}

/// Each memref of an operation's affine accesses, and whether one of them writes it.
fn touched_memrefs(tree: &Tree, op: OpId) -> FxHashMap<ValueId, bool> {
    let mut touched = FxHashMap::default();
    for access in AffineAccess::under(tree, op) {
        *touched.entry(access.memref).or_default() |= access.is_write;
    }
    touched
}
