//! All that a proof may know of one storage class.
//!
//! Variables, buffers and places in the text are numbered afresh for each class. So the layers that a model repeats
//! give equal classes, and one proof serves them all.

use std::cell::RefCell;
use std::collections::BTreeMap;

use fusescope_dependence::statement::{AccessRelation, PolyStatement};
use fusescope_ir::{Buffer, BufferId, Index, VarId};
use rustc_hash::FxHashMap;

use super::event::{Event, Point};
use super::structure::Copy;

/// The accesses of one storage class of the original, each list in the order of its program's text.
#[derive(Default)]
pub(super) struct Touches<'a> {
    writes: Vec<(&'a PolyStatement<'a>, &'a AccessRelation)>,
    /// Each with its position among the accesses of its statement.
    copies: Vec<(&'a Copy<'a>, usize)>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Class {
    pub original_writes: Vec<Event>,
    /// The reads and writes of the fused program.
    pub copies: Vec<Event>,
    /// The number of the class itself, among the buffers of its points.
    pub own: usize,
    pub is_temporary: bool,
    pub is_allocated: bool,
}

/// Leaves out the inputs that nothing writes or replaces.
pub(super) fn accesses<'a>(before: &'a [PolyStatement], copies: &'a [Copy]) -> BTreeMap<BufferId, Touches<'a>> {
    let mut classes: BTreeMap<BufferId, Touches> = BTreeMap::new();
    for stmt in before {
        for relation in stmt.accesses.iter().filter(|relation| relation.is_write()) {
            classes.entry(relation.class).or_default().writes.push((stmt, relation));
        }
    }
    for copy in copies {
        for (now, was) in copy.stmt.accesses.iter().zip(&copy.origin.accesses) {
            if now.buffer != was.buffer || classes.contains_key(&was.class) {
                classes.entry(was.class).or_default().copies.push((copy, now.position));
            }
        }
    }
    classes
}

impl<'a> Touches<'a> {
    /// The original accesses in the order of the text. An event's `was.order` is a position in this list.
    pub fn origins(&self) -> Vec<(&'a PolyStatement<'a>, &'a AccessRelation)> {
        let copied = self.copies.iter().map(|&(copy, position)| (copy.origin, &copy.origin.accesses[position]));
        let mut all: Vec<_> = copied.chain(self.writes.iter().copied()).collect();
        all.sort_by_key(|&(stmt, relation)| (stmt.order, relation.position));
        all.dedup_by_key(|&mut (stmt, relation)| (stmt.order, relation.position));
        all
    }

    pub fn class(&self, id: BufferId, buffer: &Buffer) -> Class {
        let (names, origins) = (Names::default(), self.origins());
        let rank = |stmt: &PolyStatement, relation: &AccessRelation| {
            origins.partition_point(|(other, its)| (other.order, its.position) < (stmt.order, relation.position))
        };
        let original =
            |&(stmt, relation): &(&PolyStatement, &AccessRelation)| names.event(stmt, relation, rank(stmt, relation));
        let copied = |(order, &(copy, position)): (usize, &(&Copy, usize))| {
            let relation = &copy.origin.accesses[position];
            let translate = |index: &Index| names.index(&copy.translate(index));
            Event {
                was: names.point(copy.origin, relation, rank(copy.origin, relation), &translate),
                intact: copy.intact.map(|var| names.var(var)),
                ..names.event(copy.stmt, &copy.stmt.accesses[position], order)
            }
        };
        Class {
            original_writes: self.writes.iter().map(original).collect(),
            copies: self.copies.iter().enumerate().map(copied).collect(),
            own: names.buffer(id),
            is_temporary: buffer.is_temporary(),
            is_allocated: buffer.is_allocated(),
        }
    }
}

/// Numbers variables and buffers in the order in which they are met.
#[derive(Default)]
struct Names {
    vars: RefCell<FxHashMap<VarId, usize>>,
    buffers: RefCell<FxHashMap<BufferId, usize>>,
}

fn number<K: Eq + std::hash::Hash>(known: &RefCell<FxHashMap<K, usize>>, key: K) -> usize {
    let next = known.borrow().len();
    *known.borrow_mut().entry(key).or_insert(next)
}

impl Names {
    fn var(&self, var: VarId) -> VarId {
        VarId(number(&self.vars, var) as u32)
    }

    fn buffer(&self, buffer: BufferId) -> usize {
        number(&self.buffers, buffer)
    }

    fn index(&self, index: &Index) -> Index {
        index.rename(&|var| self.var(var))
    }

    fn point(
        &self,
        stmt: &PolyStatement,
        relation: &AccessRelation,
        order: usize,
        translate: &impl Fn(&Index) -> Index,
    ) -> Point {
        Point {
            order,
            loops: stmt.vars.iter().map(|&var| self.var(var)).collect(),
            iteration: stmt.vars.iter().map(|&var| translate(&var.into())).collect(),
            buffer: self.buffer(relation.buffer),
            class: self.buffer(relation.class),
            scope: relation.scope,
            element: relation.element.iter().map(|subscript| subscript.as_ref().map(translate)).collect(),
        }
    }

    /// An access that stands for itself.
    fn event(&self, stmt: &PolyStatement, relation: &AccessRelation, order: usize) -> Event {
        let point = self.point(stmt, relation, order, &|index| self.index(index));
        Event {
            domain: stmt.domain.map_indices(&|index| self.index(index)),
            vars: point.loops.clone(),
            now: point.clone(),
            was: point,
            intact: None,
            is_write: relation.is_write(),
            is_exact: relation.exact,
            is_varying: !stmt.varying.is_empty(),
        }
    }
}
