//! All that a proof may know of one storage class.
//!
//! Variables, buffers and places in the text are numbered afresh for each class. So the layers that a model repeats
//! give equal classes, and one proof serves them all.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::event::{Event, Point};
use super::structure::Copy;
use crate::dependence::site::{Site, Touch};
use crate::ir::{Buffer, BufferId, Index, VarId};

/// The touches of one storage class of the original, each list in the order of its program's text.
#[derive(Default)]
pub(super) struct Touches<'a> {
    writes: Vec<(&'a Site<'a>, &'a Touch)>,
    /// Each with its position among the touches of its site.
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
pub(super) fn touches<'a>(before: &'a [Site], copies: &'a [Copy]) -> BTreeMap<BufferId, Touches<'a>> {
    let mut classes: BTreeMap<BufferId, Touches> = BTreeMap::new();
    for site in before {
        for touch in site.touches.iter().filter(|touch| touch.is_write()) {
            classes.entry(touch.class).or_default().writes.push((site, touch));
        }
    }
    for copy in copies {
        for (now, was) in copy.site.touches.iter().zip(&copy.origin.touches) {
            if now.buffer != was.buffer || classes.contains_key(&was.class) {
                classes.entry(was.class).or_default().copies.push((copy, now.position));
            }
        }
    }
    classes
}

impl<'a> Touches<'a> {
    /// The original touches in the order of the text. An event's `was.order` is a position in this list.
    pub fn origins(&self) -> Vec<(&'a Site<'a>, &'a Touch)> {
        let copied = self.copies.iter().map(|&(copy, position)| (copy.origin, &copy.origin.touches[position]));
        let mut all: Vec<_> = copied.chain(self.writes.iter().copied()).collect();
        all.sort_by_key(|&(site, touch)| (site.order, touch.position));
        all.dedup_by_key(|&mut (site, touch)| (site.order, touch.position));
        all
    }

    pub fn class(&self, id: BufferId, buffer: &Buffer) -> Class {
        let (names, origins) = (Names::default(), self.origins());
        let rank = |site: &Site, touch: &Touch| {
            origins.partition_point(|(other, its)| (other.order, its.position) < (site.order, touch.position))
        };
        let original = |&(site, touch): &(&Site, &Touch)| names.event(site, touch, rank(site, touch));
        let copied = |(order, &(copy, position)): (usize, &(&Copy, usize))| {
            let touch = &copy.origin.touches[position];
            let translate = |index: &Index| names.index(&copy.translate(index));
            Event {
                was: names.point(copy.origin, touch, rank(copy.origin, touch), &translate),
                intact: copy.intact.map(|var| names.var(var)),
                ..names.event(copy.site, &copy.site.touches[position], order)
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

    fn point(&self, site: &Site, touch: &Touch, order: usize, translate: &impl Fn(&Index) -> Index) -> Point {
        Point {
            order,
            loops: site.vars.iter().map(|&var| self.var(var)).collect(),
            iteration: site.vars.iter().map(|&var| translate(&var.into())).collect(),
            buffer: self.buffer(touch.buffer),
            class: self.buffer(touch.class),
            scope: touch.scope,
            element: touch.element.iter().map(|subscript| subscript.as_ref().map(translate)).collect(),
        }
    }

    /// A touch that stands for itself.
    fn event(&self, site: &Site, touch: &Touch, order: usize) -> Event {
        let point = self.point(site, touch, order, &|index| self.index(index));
        Event {
            domain: site.domain.map_indices(&|index| self.index(index)),
            vars: point.loops.clone(),
            now: point.clone(),
            was: point,
            intact: None,
            is_write: touch.is_write(),
            is_exact: touch.exact,
            is_varying: !site.varying.is_empty(),
        }
    }
}
