//! Shows that each read, and the caller, finds the value of the same write as in the original.
//!
//! Of the fused writes to a read's place that stand for its original element: none comes from the original's future,
//! they keep their original order, and one is at least as late as each original write before the read. So the last
//! of them is the original's last. And no write that stands for another element takes the place in between.

use std::collections::BTreeMap;

use fusescope_dependence::statement::{AccessRelation, PolyStatement};
use fusescope_ir::{BufferId, Condition, Program, threads};
use fusescope_poly::{Answer, Solver};
use rustc_hash::FxHashSet;

use super::class::{self, Class, Touches};
use super::event::Event;
use super::structure::Copy;
use super::{Failure, Fault, blame, require};

/// The events of a class that lie in one storage class of the fused program.
#[derive(Default)]
struct Place<'a> {
    reads: Vec<&'a Event>,
    /// Over the first copy of their variables.
    writes: Vec<Event>,
    /// The same, over the third.
    other_writes: Vec<Event>,
}

pub(super) fn failures(original: &Program, before: &[PolyStatement], copies: &[Copy], solver: &Solver) -> Vec<Failure> {
    let classes: Vec<_> = class::accesses(before, copies).into_iter().collect();
    let prove = |classes: &[(BufferId, Touches)], solver: &Solver| -> Vec<Failure> {
        let (mut proved, mut failures) = (FxHashSet::default(), Vec::new());
        for (id, accesses) in classes {
            let class = accesses.class(*id, &original.buffers[*id]);
            if !proved.contains(&class) {
                match (Proof { solver, origins: accesses.origins() }).class(&class) {
                    Some(failure) => failures.push(failure),
                    None => _ = proved.insert(class),
                }
            }
        }
        failures
    };
    let ((early, late), budget) = (classes.split_at(classes.len() / 2), solver.budget());
    let (first, second) =
        threads::beside(original.nests.len(), || prove(early, &Solver::new(budget)), || prove(late, solver));
    [first, second].concat()
}

struct Proof<'a> {
    solver: &'a Solver,
    /// Only to say where a fault is.
    origins: Vec<(&'a PolyStatement<'a>, &'a AccessRelation)>,
}

impl Proof<'_> {
    fn class(&self, class: &Class) -> Option<Failure> {
        // Over the second copy of their variables.
        let original_writes: Vec<Event> = class.original_writes.iter().map(|write| write.primed(2)).collect();
        let mut places: BTreeMap<usize, Place> = BTreeMap::new();
        for event in &class.copies {
            let place = places.entry(event.now.class).or_default();
            if event.is_write {
                place.writes.push(event.primed(1));
                place.other_writes.push(event.primed(3));
            } else {
                place.reads.push(event);
            }
        }
        let blame = |event: &Event, outcome| blame(self.origins[event.was.order].0, outcome);
        let of_place = |place: &Place| {
            let swapped =
                place.other_writes.iter().find_map(|write| blame(write, self.keeps_order(write, &place.writes)));
            let check = |read| self.read(read, place, &original_writes, class.is_allocated);
            swapped.or_else(|| place.reads.iter().find_map(|read| blame(read, check(read))))
        };
        let visible = places.get(&class.own).map_or(&[][..], |place| &place.writes);
        let is_kept = |write: &Event| require(self.is_kept(write, visible)?, Fault::WriteLost(self.line(write)));
        let mut seen_outside = original_writes.iter().filter(|_| !class.is_temporary);
        places.values().find_map(of_place).or_else(|| seen_outside.find_map(|write| blame(write, is_kept(write))))
    }

    fn line(&self, event: &Event) -> u32 {
        self.origins[event.was.order].1.at.line
    }

    /// Whether some iterations of the events meet all the conditions.
    fn can_be(&self, conditions: &[&dyn Fn() -> Condition], events: &[&Event]) -> Answer<bool> {
        let bare = Condition::all(conditions.iter().map(|condition| condition()));
        // Most questions are settled by subscripts and order alone.
        let vars: Vec<_> = events.iter().flat_map(|event| &event.vars).copied().collect();
        if bare.is_false() || self.solver.substituted(&bare, &vars).is_false() {
            return Ok(false);
        }
        self.solver.is_satisfiable(&Condition::all(events.iter().map(|event| event.domain.clone()).chain([bare])))
    }

    fn keeps_order(&self, second: &Event, writes: &[Event]) -> Result<(), Fault> {
        for first in writes.iter().filter(|first| !first.is_beside(second) && !first.now.is_apart(&second.now)) {
            let swapped = self.can_be(
                &[
                    &|| second.was.is_before(&first.was),
                    &|| first.now.is_before(&second.now),
                    &|| first.was.meets(&second.was),
                    &|| first.now.meets(&second.now),
                ],
                &[first, second],
            );
            require(!swapped?, Fault::WritesSwapped(self.line(first)))?;
        }
        Ok(())
    }

    fn read(&self, read: &Event, place: &Place, original_writes: &[Event], is_allocated: bool) -> Result<(), Fault> {
        for write in place.writes.iter().filter(|write| !write.is_beside(read) && !write.now.is_apart(&read.now)) {
            let is_from_future = self.can_be(
                &[
                    &|| read.was.is_before(&write.was),
                    &|| write.now.is_before(&read.now),
                    &|| write.was.meets(&read.was),
                    &|| write.now.meets(&read.now),
                ],
                &[write, read],
            );
            require(!is_from_future?, Fault::ReadsTooLate(self.line(read)))?;
            require(!self.clobbers(write, read, &place.other_writes)?, Fault::Clobbered(self.line(read)))?;
        }
        for original in original_writes.iter().filter(|original| !original.was.is_apart(&read.was)) {
            require(self.sees(read, original, &place.writes)?, Fault::ReadsTooEarly(self.line(read)))?;
        }
        // A stand-in does not hold what the buffer held at the start.
        let needs_writer = !read.is_in_place() && !is_allocated;
        let is_written = || self.is_written(read, &Condition::TRUE, None, &place.writes);
        require(!needs_writer || is_written()?, Fault::ReadsTooEarly(self.line(read)))
    }

    /// Whether `intruder` can take the read's place for another element, after the read's own was put there.
    fn clobbers(&self, intruder: &Event, read: &Event, writes: &[Event]) -> Answer<bool> {
        if read.is_in_place() && read.was.scope == 0 {
            return Ok(false);
        }
        let intrudes = intruder.was.meets(&read.was).negated().and(intruder.now.meets(&read.now));
        if self.solver.substituted(&intrudes, &intruder.vars).is_false() {
            return Ok(false);
        }
        let intrudes = || intrudes.clone().and(intruder.now.is_before(&read.now));
        if writes.len() > 1 && !self.can_be(&[&intrudes], &[intruder, read])? {
            return Ok(false);
        }
        for own in writes.iter().filter(|own| !own.was.is_apart(&read.was)) {
            let is_own = || own.was.meets(&read.was).and(own.now.meets(&read.now));
            let is_earlier = || own.now.is_before(&intruder.now);
            if self.can_be(&[&is_earlier, &is_own, &intrudes], &[own, intruder, read])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether each iteration of `original` that wrote the read's element before it still does, or is overwritten.
    fn sees(&self, read: &Event, original: &Event, writes: &[Event]) -> Answer<bool> {
        let due = Condition::all([original.was.is_before(&read.was), original.was.meets(&read.was)]);
        if due.is_false() {
            return Ok(true);
        }
        let given = Condition::all([read.domain.clone(), original.domain.clone(), due.clone()]);
        let mut ways = Vec::new();
        for copy in writes.iter().filter(|write| write.is_copy_of(original)) {
            if copy.is_beside(read) {
                return Ok(true);
            }
            let place = if read.is_in_place() { copy.now.shares_buffer(&read.now) } else { copy.now.meets(&read.now) };
            let parts = [copy.was.is_same_iteration(&original.was), place, copy.now.is_before(&read.now)];
            ways.push(self.solver.project(&Condition::all(parts).and(copy.domain.clone()), &copy.vars)?);
        }
        let counterexample = self.solver.substituted(&given.and(Condition::any(ways).negated()), &original.vars);
        Ok(!self.solver.is_satisfiable(&counterexample)?
            || self.is_written(read, &due.and(original.domain.clone()), Some(original), writes)?)
    }

    /// Whether, under `given`, a sure write puts the read's element in its place in time, no earlier than `since`.
    fn is_written(&self, read: &Event, given: &Condition, since: Option<&Event>, writes: &[Event]) -> Answer<bool> {
        let mut ways = Vec::new();
        for write in writes
            .iter()
            .filter(|write| write.is_exact && !write.was.is_apart(&read.was) && write.now.buffer == read.now.buffer)
        {
            let is_late = since.map_or(Condition::TRUE, |since| since.was.is_not_after(&write.was));
            let parts =
                [write.was.meets(&read.was), write.now.meets(&read.now), write.now.is_before(&read.now), is_late];
            ways.push(self.solver.project(&Condition::all(parts).and(write.domain.clone()), &write.vars)?);
        }
        let is_certain = read.was.is_affine() && !read.is_varying;
        let reached = if is_certain { Condition::any(ways) } else { Condition::FALSE };
        self.solver.implies(&read.domain.clone().and(given.clone()), &reached)
    }

    /// Whether every iteration of a write to visible memory still happens there.
    fn is_kept(&self, original: &Event, writes: &[Event]) -> Answer<bool> {
        let mut ways = Vec::new();
        for copy in writes.iter().filter(|write| write.is_copy_of(original)) {
            if copy.intact.is_some() {
                return Ok(true);
            }
            let same = copy.was.is_same_iteration(&original.was);
            ways.push(self.solver.project(&same.and(copy.domain.clone()), &copy.vars)?);
        }
        self.solver.implies(&original.domain, &Condition::any(ways))
    }
}
