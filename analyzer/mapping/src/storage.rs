//! Where a team keeps the buffers that belong to its point.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::{Access, BufferId, Index, LoopMode, Node, Subscript, accesses, walk};
use fusescope_transform::{Band, Rewriter};

use crate::team::Part;
use crate::{Target, Task, ceil_div, team, vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A scalar, of which every thread has a copy.
    Replicated,
    /// Each element is touched by one thread only, which keeps it in a register. The last `rank` subscripts are
    /// shared out, in so many `rounds`.
    Owned {
        rank: usize,
        rounds: i64,
    },
    Shared,
    /// In device memory, in a slot for each team that runs at once.
    Scratch,
}

/// Elements that one thread may own.
pub(crate) const REGISTERS: i64 = 96;

pub fn plan(rewriter: &Rewriter, target: &Target, task: &Task) -> BTreeMap<BufferId, Storage> {
    let parts = team::parts(rewriter, &task.band.body, task.team);
    let mut shared = target.shared_bytes() - exchange_bytes(rewriter, task);
    let mut registers = REGISTERS;
    let mut plan = BTreeMap::new();
    for part in &parts {
        let Part::Together(Node::Allocate(buffer)) = part else { continue };
        let words = rewriter.buffer(*buffer).element.bytes().max(4) as i64 / 4;
        let all_teams = |elements: i64| aligned(elements.saturating_mul(4 * words * task.threads / task.team));
        let bytes = rewriter.elements(*buffer).map(all_teams);
        let storage = if is_replicated(rewriter, &task.band.body, *buffer, task.team) {
            Storage::Replicated
        } else if let Some((storage, elements)) = owned(rewriter, task, &parts, *buffer)
            && elements * words <= registers
        {
            registers -= elements * words;
            storage
        } else if let Some(bytes) = bytes.filter(|bytes| *bytes <= shared) {
            shared -= bytes;
            Storage::Shared
        } else {
            Storage::Scratch
        };
        plan.insert(*buffer, storage);
    }
    plan
}

/// The shared memory that reductions need: a cell for each thread and type.
fn exchange_bytes(rewriter: &Rewriter, task: &Task) -> i64 {
    let mut types = BTreeSet::new();
    walk(&task.band.body, &mut |node| {
        if let Some(LoopMode::Reduction(all)) = node.as_loop().map(|inner| &inner.mode) {
            types.extend(all.iter().map(|reduction| rewriter.buffer(reduction.buffer).element));
        }
    });
    types.iter().map(|ty| aligned(ty.bytes().max(4) as i64 * task.threads)).sum()
}

/// Each shared array starts at a whole vector.
fn aligned(bytes: i64) -> i64 {
    ceil_div(bytes, 16).saturating_mul(16)
}

/// Whether it is a scalar that no shared-out loop writes, other than by a reduction.
fn is_replicated(rewriter: &Rewriter, block: &[Node], buffer: BufferId, team: i64) -> bool {
    rewriter.buffer(buffer).shape.is_empty()
        && block.iter().all(|node| match node.as_loop().filter(|inner| team::spread(rewriter, inner, team).is_some()) {
            Some(inner)
                if let LoopMode::Reduction(all) = &inner.mode
                    && all.iter().any(|it| it.buffer == buffer) =>
            {
                true
            }
            Some(inner) => !accesses(&inner.body).iter().any(|it| it.buffer == buffer && it.is_write()),
            None => node.blocks().iter().all(|inner| is_replicated(rewriter, inner, buffer, team)),
        })
}

/// With the number of elements that each thread then holds.
fn owned(rewriter: &Rewriter, task: &Task, parts: &[Part], buffer: BufferId) -> Option<(Storage, i64)> {
    let shape = rewriter.buffer(buffer).shape.iter().map(Index::as_constant).collect::<Option<Vec<_>>>()?;
    let mut rank = None;
    for part in parts {
        let block = match part {
            Part::Together(node @ Node::Statement(_)) => std::slice::from_ref(*node),
            Part::Together(_) => continue,
            Part::Spread(band) => &band.body,
        };
        for access in accesses(block).into_iter().filter(|access| access.buffer == buffer) {
            let Part::Spread(band) = part else { return None };
            let is_usual = *rank.get_or_insert(band.axes.len()) == band.axes.len();
            if !is_usual || !follows(access, band, &shape) || !vector::is_possible(rewriter, block) {
                return None;
            }
        }
    }
    let (own, spread) = shape.split_at(shape.len() - rank?);
    let (last, outer) = spread.split_last()?;
    let product = |extents: &[i64]| extents.iter().fold(1i64, |product, extent| product.saturating_mul(*extent));
    let rounds = ceil_div(product(outer).saturating_mul(ceil_div(*last, task.lanes)), task.team);
    let elements = product(&[product(own), rounds, task.lanes]);
    (elements <= REGISTERS).then_some((Storage::Owned { rank: rank?, rounds }, elements))
}

/// Whether the last subscripts are the band's own variables over their whole extents, and the others use none.
fn follows(access: &Access, band: &Band, shape: &[i64]) -> bool {
    let Some(first) = shape.len().checked_sub(band.axes.len()) else { return false };
    let is_fixed = |subscript: &Subscript| {
        subscript.as_affine().is_some_and(|index| !band.axes.iter().any(|axis| index.uses(axis.var)))
    };
    let mut spread = access.subscripts[first..].iter().zip(&shape[first..]).zip(&band.axes);
    access.subscripts[..first].iter().all(is_fixed)
        && spread.all(|((subscript, extent), axis)| {
            subscript.as_affine() == Some(&axis.index()) && axis.count.as_constant() == Some(*extent)
        })
}
