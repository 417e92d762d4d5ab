//! What a block touches, and how its accesses move through memory.

use std::collections::BTreeSet;

use fusescope_ir::{Access, Atom, BufferId, Index, Node, Subscript, VarId, find, for_each_buffer, walk};

use super::Draft;
use super::bound::is_multiple;

/// The buffers that a block reads and writes, leaving out those that it allocates inside its loops and branches.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub reads: BTreeSet<BufferId>,
    pub writes: BTreeSet<BufferId>,
}

impl Footprint {
    /// Buffers that may overlap count as one.
    pub fn of(draft: &Draft, block: &[Node]) -> Self {
        let inner: BTreeSet<_> = block.iter().flat_map(Node::blocks).flat_map(allocations).collect();
        let mut footprint = Self::with_private(draft, block);
        footprint.retain(|buffer| !inner.contains(&buffer));
        footprint
    }

    /// With those that it allocates, too.
    pub fn with_private(draft: &Draft, block: &[Node]) -> Self {
        let mut footprint = Self::default();
        accesses(block).into_iter().for_each(|access| footprint.extend(&Self::of_access(draft, access)));
        footprint
    }

    pub fn of_access(draft: &Draft, access: &Access) -> Self {
        let class = BTreeSet::from([draft.program.storage_class(access.buffer)]);
        if access.is_write() {
            Self { writes: class, ..Self::default() }
        } else {
            Self { reads: class, ..Self::default() }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(BufferId) -> bool) {
        self.reads.retain(|buffer| keep(*buffer));
        self.writes.retain(|buffer| keep(*buffer));
    }

    pub fn extend(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
    }

    /// Whether the order of the two can matter.
    pub fn conflicts(&self, other: &Self) -> bool {
        let overwrites = |a: &Self, b: &Self| !a.writes.is_disjoint(&b.reads) || !a.writes.is_disjoint(&b.writes);
        overwrites(self, other) || overwrites(other, self)
    }
}

pub fn accesses(block: &[Node]) -> Vec<&Access> {
    let mut all = Vec::new();
    walk(block, &mut |node| {
        if let Node::Statement(statement) = node {
            all.extend(&statement.accesses);
        }
    });
    all
}

pub fn allocations(block: &[Node]) -> Vec<BufferId> {
    let mut all = Vec::new();
    walk(block, &mut |node| {
        if let Node::Allocate(buffer) = node {
            all.push(*buffer);
        }
    });
    all
}

/// The buffers that a block touches and does not allocate.
pub fn outer_buffers(block: &[Node]) -> BTreeSet<BufferId> {
    let mut all = BTreeSet::new();
    for_each_buffer(block, &mut |buffer, _| _ = all.insert(buffer));
    allocations(block).iter().for_each(|buffer| _ = all.remove(buffer));
    all
}

pub fn any_node(block: &[Node], test: &impl Fn(&Node) -> bool) -> bool {
    find(block, test).is_some()
}

/// At most how many statements a block runs, unless that is up to a symbol.
pub fn work(draft: &Draft, block: &[Node]) -> Option<i64> {
    block.iter().try_fold(0i64, |sum, node| {
        let [first, second] = node.blocks();
        let part = match node {
            Node::Loop(inner) => draft.most(&inner.upper)?.saturating_mul(work(draft, first)?),
            Node::Statement(_) => 1,
            _ => work(draft, first)?.max(work(draft, second)?),
        };
        Some(sum.saturating_add(part))
    })
}

pub fn is_element(access: &Access, buffer: BufferId, element: &[Index]) -> bool {
    access.buffer == buffer && access.subscripts.iter().map(Subscript::as_affine).eq(element.iter().map(Some))
}

/// Whether `var` stands in `index` only as a plain term.
pub fn is_linear_in(index: &Index, var: VarId) -> bool {
    !index.terms().iter().flat_map(|(atom, _)| Atom::operands(atom)).any(|operand| operand.uses(var))
}

/// The position of the element in its buffer, if that is an index: no subscript is computed, no stride a symbol.
pub fn flat_offset(draft: &Draft, access: &Access) -> Option<Index> {
    let mut dimensions = access.subscripts.iter().zip(&draft.buffer(access.buffer).shape);
    let offset = dimensions.try_fold(Index::default(), |outer, (subscript, extent)| {
        let stride = if outer == Index::default() { 0 } else { extent.as_constant()? };
        Some(subscript.as_affine()?.plus_scaled(&outer, stride))
    })?;
    Some(rejoined(draft.reduced(&offset)))
}

/// Turns `d · (x floordiv d) + x mod d` back into `x`, as where a reshaped buffer is walked in order.
fn rejoined(offset: Index) -> Index {
    let simpler = offset.terms().iter().find_map(|(atom, coefficient)| {
        let Atom::Mod(inner, divisor) = atom else { return None };
        let quotient = (Atom::FloorDiv(inner.clone(), *divisor), coefficient.checked_mul(*divisor)?);
        let parts = inner.modulo(*divisor).plus_scaled(&inner.floor_div(*divisor), *divisor);
        offset.terms().contains(&quotient).then(|| offset.plus_scaled(&(&**inner - parts), *coefficient))
    });
    simpler.map_or(offset, rejoined)
}

/// Whether `lanes` neighbouring values of `var`, from a multiple of `lanes`, touch one aligned vector.
pub fn is_aligned(draft: &Draft, access: &Access, var: VarId, lanes: i64) -> bool {
    let by_rows = || {
        let (subscript, extent) = (access.subscripts.last()?.as_affine()?, draft.buffer(access.buffer).shape.last()?);
        is_multiple(extent, lanes).then(|| subscript.clone())
    };
    let offset = flat_offset(draft, access).or_else(by_rows);
    Stride::of(draft, access, var) == Stride::One && offset.is_some_and(|offset| is_multiple(&(offset - var), lanes))
}

/// How far an access moves when a variable grows by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Zero,
    One,
    Other,
}

impl Stride {
    pub fn of(draft: &Draft, access: &Access, var: VarId) -> Self {
        if let Some(offset) = flat_offset(draft, access).filter(|offset| is_linear_in(offset, var)) {
            return match offset.coefficient(var) {
                0 => Self::Zero,
                1 => Self::One,
                _ => Self::Other,
            };
        }
        let mut stride = Self::Zero;
        let mut is_last = true;
        for (subscript, extent) in access.subscripts.iter().zip(&draft.buffer(access.buffer).shape).rev() {
            if let Some(index) = subscript.as_affine().filter(|index| index.uses(var)) {
                let is_unit = is_last && index.coefficient(var) == 1 && is_linear_in(index, var);
                stride = if is_unit && stride == Self::Zero { Self::One } else { Self::Other };
            }
            is_last &= extent.as_constant() == Some(1);
        }
        stride
    }
}

/// How many of a block's accesses are contiguous along a variable, and how many are scattered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Locality {
    pub contiguous: f64,
    pub scattered: f64,
}

/// The trip count assumed of a loop whose bound is a symbol.
const LIKELY_COUNT: i64 = 1024;

impl Locality {
    pub fn along(draft: &Draft, block: &[Node], var: VarId) -> Self {
        let mut locality = Self::default();
        weigh(draft, block, 1.0, &mut Vec::new(), &mut |access, weight, _| locality.add(draft, access, var, weight));
        locality
    }

    /// The same, each access along the best of the loops around it that may be spread.
    pub fn inside(draft: &Draft, block: &[Node]) -> Self {
        let mut locality = Self::default();
        weigh(draft, block, 1.0, &mut Vec::new(), &mut |access, weight, around| {
            let unit = around.iter().find(|var| Stride::of(draft, access, **var) == Stride::One);
            if let Some(var) = unit.or(around.last()) {
                locality.add(draft, access, *var, weight);
            }
        });
        locality
    }

    pub fn score(self) -> f64 {
        self.contiguous - self.scattered
    }

    fn add(&mut self, draft: &Draft, access: &Access, var: VarId, weight: f64) {
        match Stride::of(draft, access, var) {
            Stride::Zero => {}
            Stride::One => self.contiguous += weight,
            Stride::Other => self.scattered += weight,
        }
    }
}

/// Loops shorter than this are not worth spreading on their own.
const SHORT: i64 = 8;

/// Visits each access with how often it runs, and the long loops around it that may be spread.
fn weigh(
    draft: &Draft,
    block: &[Node],
    weight: f64,
    around: &mut Vec<VarId>,
    visit: &mut impl FnMut(&Access, f64, &[VarId]),
) {
    for node in block {
        match node {
            Node::Statement(statement) => statement.accesses.iter().for_each(|access| visit(access, weight, around)),
            Node::Loop(inner) => {
                let count = draft.most(&inner.upper).unwrap_or(LIKELY_COUNT);
                let depth = around.len();
                around.extend((count >= SHORT && draft.may_spread(inner)).then_some(inner.var));
                weigh(draft, &inner.body, weight * count as f64, around, visit);
                around.truncate(depth);
            }
            _ => node.blocks().into_iter().for_each(|inner| weigh(draft, inner, weight, around, visit)),
        }
    }
}
