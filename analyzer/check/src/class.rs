//! All that a proof may know of one storage class.
//!
//! Variables, buffers and places in the text are numbered afresh for each class. So the layers that a model repeats
//! give equal classes, and one proof serves them all.

use std::cell::RefCell;
use std::collections::BTreeMap;

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{Atom, Buffer, BufferId, Condition, Index, Program, VarId, threads};
use rustc_hash::FxHashMap;

use crate::event::{Event, Point};
use crate::flow::Proof;
use crate::prover::Prover;
use crate::structure::Copy;
use crate::{Failure, blame, marks};

#[derive(PartialEq, Eq, Hash)]
pub struct Class {
    pub original_writes: Vec<Event>,
    /// The reads and writes of the new program.
    pub copies: Vec<Event>,
    /// The number of the class itself, among the buffers of its points.
    pub own: usize,
    pub is_temporary: bool,
    pub is_allocated: bool,
}

/// So few gain more from what the caller's prover remembers than from a second thread.
const FEW_CLASSES: usize = 16;

pub fn failures(
    original: &Program,
    before: &[PolyStatement],
    copies: &[Copy],
    is_marked: bool,
    prover: &Prover,
) -> Vec<Failure> {
    let classes: Vec<_> = by_class(before, copies).into_iter().collect();
    let prove = |classes: &[(BufferId, Accesses)], prover: &Prover| -> Vec<Failure> {
        let mut failures = Vec::new();
        for (id, accesses) in classes {
            let origins = accesses.origins();
            let class = accesses.class(*id, &original.buffers[*id], &origins, is_marked);
            if prover.proved.borrow().contains(&class) {
                continue;
            }
            match (Proof { prover, line: &|event| origins[event.was.order].1.at.line }).first_fault(&class) {
                Some((rank, fault)) => failures.extend(blame(origins[rank].0, Err(fault))),
                None => _ = prover.proved.borrow_mut().insert(class),
            }
        }
        failures
    };
    if classes.len() <= FEW_CLASSES {
        return prove(&classes, prover);
    }
    let ((early, late), budget) = (classes.split_at(classes.len() / 2), prover.budget);
    let (first, second) = threads::beside(before.len(), || prove(early, &Prover::new(budget)), || prove(late, prover));
    [first, second].concat()
}

type Origin<'a> = (&'a PolyStatement<'a>, &'a AccessRelation);

/// The accesses to one storage class of the original, each list in the order of its program's text.
#[derive(Default)]
struct Accesses<'a> {
    writes: Vec<Origin<'a>>,
    /// Each with its position among the accesses of its statement.
    copies: Vec<(&'a Copy<'a>, usize)>,
}

/// Leaves out the inputs that nothing writes or replaces.
fn by_class<'a>(before: &'a [PolyStatement], copies: &'a [Copy]) -> BTreeMap<BufferId, Accesses<'a>> {
    let mut classes: BTreeMap<BufferId, Accesses> = BTreeMap::new();
    for stmt in before {
        for write in stmt.accesses.iter().filter(|access| access.is_write()) {
            classes.entry(write.class).or_default().writes.push((stmt, write));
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

impl<'a> Accesses<'a> {
    /// The original accesses in the order of the text. An event's `was.order` is a position in this list.
    fn origins(&self) -> Vec<Origin<'a>> {
        let copied = self.copies.iter().map(|&(copy, position)| (copy.origin, &copy.origin.accesses[position]));
        let mut all: Vec<_> = copied.chain(self.writes.iter().copied()).collect();
        all.sort_by_key(|&(stmt, access)| (stmt.order, access.position));
        all.dedup_by_key(|&mut (stmt, access)| (stmt.order, access.position));
        all
    }

    fn class(&self, id: BufferId, buffer: &Buffer, origins: &[Origin], is_marked: bool) -> Class {
        let (names, unshifted) = (Names::shifting(self.copies.iter().map(|it| it.0)), FxHashMap::default());
        let rank = |stmt: &PolyStatement, access: &AccessRelation| {
            origins.partition_point(|(other, its)| (other.order, its.position) < (stmt.order, access.position))
        };
        let original = |&(stmt, write): &Origin| names.event([stmt, stmt], write, rank(stmt, write), &unshifted);
        let copied = |(order, &(copy, position)): (usize, &(&Copy, usize))| {
            let was = &copy.origin.accesses[position];
            let translate = |index: &Index| names.index(&copy.translate(index), &names.shifts);
            Event {
                was: names.point(copy.origin, was, rank(copy.origin, was), &translate),
                intact: copy.intact.map(|var| names.var(var)),
                marks: if is_marked { marks::of(copy.stmt, position) } else { Vec::new() },
                ..names.event([copy.stmt, copy.origin], &copy.stmt.accesses[position], order, &names.shifts)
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

type Shifts = FxHashMap<VarId, i64>;

/// Numbers variables and buffers in the order in which they are met.
#[derive(Default)]
struct Names {
    vars: RefCell<FxHashMap<VarId, usize>>,
    buffers: RefCell<FxHashMap<BufferId, usize>>,
    /// Each new loop is counted so that its first statement is not shifted. Then the stages of a pipeline, each a
    /// little behind the last, give equal classes too.
    shifts: Shifts,
}

fn number<K: Eq + std::hash::Hash>(known: &RefCell<FxHashMap<K, usize>>, key: K) -> usize {
    let next = known.borrow().len();
    *known.borrow_mut().entry(key).or_insert(next)
}

impl Names {
    fn shifting<'a>(copies: impl Iterator<Item = &'a Copy<'a>>) -> Self {
        let mut shifts = Shifts::default();
        for copy in copies {
            for value in &copy.instance {
                if let [(Atom::Var(var), 1)] = value.terms()
                    && copy.stmt.vars.contains(var)
                {
                    shifts.entry(*var).or_insert(value.constant_term());
                }
            }
        }
        shifts.retain(|_, shift| *shift != 0);
        Self { shifts, ..Self::default() }
    }

    fn var(&self, var: VarId) -> VarId {
        VarId(number(&self.vars, var) as u32)
    }

    fn buffer(&self, buffer: BufferId) -> usize {
        number(&self.buffers, buffer)
    }

    fn index(&self, index: &Index, shifts: &Shifts) -> Index {
        if shifts.is_empty() {
            return index.rename(&|var| self.var(var));
        }
        index.substitute(&|var| Some(Index::from(self.var(var)) - shifts.get(&var).copied().unwrap_or(0)))
    }

    fn point(
        &self,
        stmt: &PolyStatement,
        access: &AccessRelation,
        order: usize,
        translate: &impl Fn(&Index) -> Index,
    ) -> Point {
        Point {
            order,
            loops: stmt.vars.iter().map(|&var| self.var(var)).collect(),
            iteration: stmt.vars.iter().map(|&var| translate(&var.into())).collect(),
            buffer: self.buffer(access.buffer),
            class: self.buffer(access.class),
            scope: access.scope,
            element: access.element.iter().map(|subscript| subscript.as_ref().map(translate)).collect(),
        }
    }

    /// An access that stands for itself.
    fn event(&self, [stmt, origin]: [&PolyStatement; 2], access: &AccessRelation, order: usize, by: &Shifts) -> Event {
        let mut point = self.point(stmt, access, order, &|index| self.index(index, by));
        let was = point.clone();
        // Only the differences between two iterations of a loop matter, and a shift leaves those as they are.
        point.iteration = point.loops.iter().map(|&var| var.into()).collect();
        let symbols: Vec<_> = origin.varying.iter().map(|&(symbol, depth)| (self.var(symbol), depth)).collect();
        Event {
            domain: tightest(&stmt.domain).map_indices(&|index| self.index(index, by)),
            vars: point.loops.iter().copied().chain(symbols.iter().map(|it| it.0)).collect(),
            symbols,
            now: point,
            was,
            intact: None,
            is_write: access.is_write(),
            is_exact: access.exact,
            marks: Vec::new(),
        }
    }
}

/// The same set, without the bounds that a parallel one makes idle.
fn tightest(domain: &Condition) -> Condition {
    let mut kept: Vec<&Condition> = domain.conjuncts().iter().collect();
    kept.sort_unstable();
    kept.dedup_by(|looser, tighter| match (looser, tighter) {
        (Condition::AtLeastZero(looser), Condition::AtLeastZero(tighter)) => looser.terms() == tighter.terms(),
        _ => false,
    });
    Condition::all(kept.into_iter().cloned())
}
