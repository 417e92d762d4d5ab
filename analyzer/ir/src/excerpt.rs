//! A few nodes as a small program of their own, so that work on them costs nothing for the rest.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::interval::{Interval, Intervals};
use crate::{
    Buffer, BufferId, BufferKind, Index, LoopMode, Node, Op, Parameter, ParameterKind, Program, VarId, VariableKind,
    map_indices, walk, walk_mut,
};

/// Numbers variables and buffers afresh, by first use, and drops their names. A variable that the nodes do not bind
/// becomes a symbol. A buffer that they do not allocate is seen from outside.
#[derive(Default)]
pub struct Excerpt {
    tables: RefCell<Program>,
    vars: RefCell<FxHashMap<VarId, VarId>>,
    buffers: FxHashMap<BufferId, BufferId>,
}

impl Excerpt {
    /// A program with this body, whose ids are those of `source`. Later calls number alike what they share with it.
    pub fn program(&mut self, source: &Program, mut body: Vec<Node>) -> Program {
        walk(&body, &mut |node| match node {
            Node::Loop(inner) => _ = self.variable(source, inner.var, true),
            Node::Define(define) => _ = self.variable(source, define.symbol, true),
            _ => {}
        });
        walk_mut(&mut body, &mut |node| self.renumber(source, node));
        map_indices(&mut body, &|index| self.index(source, index));
        Program { body, ..self.tables.get_mut().clone() }
    }

    /// Each variable of the source, with its number here.
    pub fn variables(&mut self) -> impl Iterator<Item = (VarId, VarId)> {
        self.vars.get_mut().iter().map(|(old, new)| (*old, *new))
    }

    /// Each buffer of the source, with its number here.
    pub fn buffers(&self) -> impl Iterator<Item = (BufferId, BufferId)> {
        self.buffers.iter().map(|(old, new)| (*old, *new))
    }

    fn renumber(&mut self, source: &Program, node: &mut Node) {
        let mut used = |buffer: &mut BufferId| *buffer = self.buffer(source, *buffer);
        match node {
            Node::Loop(inner) => {
                if let LoopMode::Reduction(all) = &mut inner.mode {
                    all.iter_mut().for_each(|reduction| used(&mut reduction.buffer));
                }
                inner.var = self.variable(source, inner.var, true);
            }
            Node::Statement(statement) => statement.accesses.iter_mut().for_each(|access| used(&mut access.buffer)),
            Node::Opaque(opaque) => opaque.reads.iter_mut().chain(&mut opaque.writes).for_each(used),
            Node::Define(define) => {
                used(&mut define.from);
                define.symbol = self.variable(source, define.symbol, true);
            }
            Node::Allocate(buffer) => {
                let entry = &source.buffers[*buffer];
                used(buffer);
                let shape = entry.shape.iter().map(|extent| self.index(source, extent)).collect();
                let own = &mut self.tables.get_mut().buffers[*buffer];
                (own.shape, own.kind, own.live_out) = (shape, entry.kind.clone(), entry.live_out);
            }
            Node::If(_) | Node::Call(_) => {}
        }
    }

    fn index(&self, source: &Program, index: &Index) -> Index {
        index.rename(&|var| self.variable(source, var, false))
    }

    fn variable(&self, source: &Program, var: VarId, is_bound: bool) -> VarId {
        *self.vars.borrow_mut().entry(var).or_insert_with(|| {
            let mut tables = self.tables.borrow_mut();
            let mut parameter = |kind| {
                tables.parameters.push(Parameter { name: String::new(), kind });
                VariableKind::Parameter(tables.parameters.len() - 1)
            };
            let kind = match source.variables[var].kind {
                VariableKind::Parameter(position) => parameter(source.parameters[position].kind),
                VariableKind::Loop | VariableKind::Defined if !is_bound => parameter(ParameterKind::Other),
                kind => kind,
            };
            tables.new_variable(String::new(), kind)
        })
    }

    fn buffer(&mut self, source: &Program, old: BufferId) -> BufferId {
        if let Some(new) = self.buffers.get(&old) {
            return *new;
        }
        let entry = &source.buffers[old];
        let shape = entry.shape.iter().map(|extent| self.index(source, extent)).collect();
        let copy = Buffer::new(String::new(), entry.element, shape, BufferKind::Foreign, entry.at);
        let new = self.tables.get_mut().buffers.push(Buffer { live_out: true, fixed: entry.fixed, ..copy });
        self.buffers.insert(old, new);
        self.tables.get_mut().buffers[new].alias_class = entry.alias_class.map(|class| self.buffer(source, class));
        new
    }
}

type Dimension = (BufferId, usize);

/// Layers or time steps that keep their data in one array each take another slot of it.
#[derive(Default)]
struct Slots {
    /// By a dimension of a buffer and the least subscript: the greatest, the slot's number, and its first offset.
    all: BTreeMap<(Dimension, i64), (i64, usize, i64)>,
}

impl Slots {
    /// The slot that a subscript over `range` reaches into, and its `offset` against the first that did.
    fn place(&mut self, dimension: Dimension, offset: i64, range: Interval) -> (usize, i64) {
        let below = self.all.range((dimension, i64::MIN)..=(dimension, range.max)).next_back();
        if let Some((_, &(_, slot, first))) = below.filter(|(_, (greatest, ..))| *greatest >= range.min) {
            return (slot, offset.wrapping_sub(first));
        }
        let slot = self.all.len();
        self.all.insert((dimension, range.min), (range.max, slot, offset));
        (slot, 0)
    }
}

/// For hashes that stand in for what is hashed: all 64 bits are well mixed, and every run gives the same.
pub fn hasher() -> impl Hasher {
    foldhash::quality::FixedState::default().build_hasher()
}

/// Equal for excerpts that differ only in their places in the source and in their constants, as a model's layers do.
pub fn structure(excerpt: &Program) -> u64 {
    let mut hasher = hasher();
    for (_, buffer) in excerpt.buffers.iter() {
        (&buffer.shape, buffer.element, buffer.is_temporary(), buffer.is_allocated(), buffer.alias_class)
            .hash(&mut hasher);
    }
    let (mut slots, mut ranges) = (Slots::default(), Intervals::default());
    walk(&excerpt.body, &mut |node| {
        (std::mem::discriminant(node), node.blocks().map(<[Node]>::len)).hash(&mut hasher);
        match node {
            Node::Loop(inner) => {
                ranges.enter(inner);
                (&inner.lower, &inner.upper, inner.step).hash(&mut hasher);
            }
            Node::If(branch) => branch.condition.hash(&mut hasher),
            Node::Allocate(buffer) => buffer.hash(&mut hasher),
            Node::Opaque(opaque) => (&opaque.reads, &opaque.writes).hash(&mut hasher),
            Node::Statement(statement) => {
                let computed = statement.body.iter().filter(|it| !matches!(it.op, Op::Constant(_) | Op::Parameter(_)));
                computed.for_each(|instruction| instruction.hash(&mut hasher));
                for access in &statement.accesses {
                    (access.buffer, access.when).hash(&mut hasher);
                    for (dimension, subscript) in access.subscripts.iter().enumerate() {
                        // Where a row starts decides how it lies in vectors.
                        let is_outer = dimension + 1 < access.subscripts.len();
                        match subscript.as_affine().filter(|index| is_outer || index.as_constant().is_some()) {
                            Some(index) => {
                                let place =
                                    slots.place((access.buffer, dimension), index.constant_term(), ranges.of(index));
                                (index.terms(), place).hash(&mut hasher);
                            }
                            None => subscript.hash(&mut hasher),
                        }
                    }
                }
            }
            Node::Define(_) | Node::Call(_) => {}
        }
    });
    hasher.finish()
}
