//! Shows that each read, and the caller, finds the value of the same write as in the original.
//!
//! Of the new writes to a read's place that stand for its original element: none comes from the original's future,
//! they keep their original order, and one is at least as late as each original write before the read. So the last
//! of them is the original's last. And no write that stands for another element takes the place in between.

use std::collections::BTreeMap;

use fusescope_ir::Condition;
use fusescope_isl::Answer;

use crate::class::Class;
use crate::event::{Event, running};
use crate::prover::{Exists, Prover, unstated};
use crate::{Fault, marks, require};

/// The events of a class that lie in one storage class of the new program.
#[derive(Default)]
struct Storage<'a> {
    reads: Vec<&'a Event>,
    /// Over the first copy of their variables.
    writes: Vec<Event>,
    /// The same, over the third.
    other_writes: Vec<Event>,
}

pub struct Proof<'a> {
    pub prover: &'a Prover,
    /// The source line of an event.
    pub line: &'a dyn Fn(&Event) -> u32,
}

impl Proof<'_> {
    /// The first fault, with the rank in the original text of the access that has it.
    pub fn first_fault(&self, class: &Class) -> Option<(usize, Fault)> {
        // Over the second copy of their variables.
        let original_writes: Vec<Event> = class.original_writes.iter().map(|write| write.primed(2)).collect();
        let mut storages: BTreeMap<usize, Storage> = BTreeMap::new();
        for event in &class.copies {
            let storage = storages.entry(event.now.class).or_default();
            if event.is_write {
                storage.writes.push(event.primed(1));
                storage.other_writes.push(event.primed(3));
            } else {
                storage.reads.push(event);
            }
        }
        let blame = |event: &Event, outcome: Result<(), Fault>| Some((event.was.order, outcome.err()?));
        let of_storage = |storage: &Storage| {
            let mut all = storage.other_writes.iter().chain(storage.reads.iter().copied());
            all.find_map(|event| {
                let flow = match event.is_write {
                    true => self.keeps_order(event, &storage.writes),
                    false => self.read(event, storage, &original_writes, class.is_allocated),
                };
                blame(event, flow.and_then(|()| self.keeps_marks(event, &storage.writes)))
            })
        };
        let visible = storages.get(&class.own).map_or(&[][..], |storage| &storage.writes);
        let is_kept = |write: &Event| require(self.is_kept(write, visible)?, Fault::WriteLost((self.line)(write)));
        let mut seen_outside = original_writes.iter().filter(|_| !class.is_temporary);
        storages.values().find_map(of_storage).or_else(|| seen_outside.find_map(|write| blame(write, is_kept(write))))
    }

    fn can_be(&self, events: &[&Event], condition: Condition) -> Answer<bool> {
        self.prover.is_satisfiable(&running(events, condition))
    }

    fn keeps_marks(&self, event: &Event, writes: &[Event]) -> Result<(), Fault> {
        for write in writes.iter().filter(|write| !event.marks.is_empty() && !write.now.is_apart(&event.now)) {
            require(!self.can_be(&[write, event], marks::race(write, event))?, Fault::Race((self.line)(event)))?;
        }
        Ok(())
    }

    /// `{ write[i] -> other[j] : one element, i now runs before j, and ran after it in the original }`.
    fn overtakes(&self, write: &Event, other: &Event) -> Answer<bool> {
        let meets = write.was.meets(&other.was).and(write.now.meets(&other.now));
        let (was_later, is_earlier) =
            (other.was.is_before(&write.was, &meets), write.now.is_before(&other.now, &meets));
        let is_same_order = || write.was.is_before(&other.was, &meets) == is_earlier;
        if was_later.is_false() || is_earlier.is_false() || is_same_order() {
            return Ok(false);
        }
        self.can_be(&[write, other], Condition::all([meets, was_later, is_earlier]))
    }

    fn keeps_order(&self, second: &Event, writes: &[Event]) -> Result<(), Fault> {
        for first in writes.iter().filter(|first| !first.is_beside(second) && !first.now.is_apart(&second.now)) {
            require(!self.overtakes(first, second)?, Fault::WritesSwapped((self.line)(first)))?;
        }
        Ok(())
    }

    fn read(&self, read: &Event, storage: &Storage, originals: &[Event], is_allocated: bool) -> Result<(), Fault> {
        let line = (self.line)(read);
        for write in storage.writes.iter().filter(|write| !write.is_beside(read) && !write.now.is_apart(&read.now)) {
            require(!self.overtakes(write, read)?, Fault::ReadsTooLate(line))?;
            require(!self.clobbers(write, read, &storage.other_writes)?, Fault::Clobbered(line))?;
        }
        for original in originals.iter().filter(|original| !original.was.is_apart(&read.was)) {
            require(self.sees(read, original, &storage.writes)?, Fault::ReadsTooEarly(line))?;
        }
        // A stand-in does not hold what the buffer held at the start.
        let needs_writer = !read.is_in_place() && !is_allocated;
        require(
            !needs_writer || self.is_written(read, &read.domain, None, &storage.writes)?,
            Fault::ReadsTooEarly(line),
        )
    }

    /// Whether `intruder` can take the read's place for another element, after the read's own was put there.
    fn clobbers(&self, intruder: &Event, read: &Event, writes: &[Event]) -> Answer<bool> {
        if read.is_in_place() && read.was.scope == 0 {
            return Ok(false);
        }
        let is_there = intruder.now.meets(&read.now);
        let is_other_element = unstated(&is_there, &intruder.was.meets(&read.was)).negated();
        let intrudes = Condition::all([is_other_element, intruder.now.is_before(&read.now, &is_there), is_there]);
        if intrudes.is_false() || (writes.len() > 1 && !self.can_be(&[intruder, read], intrudes.clone())?) {
            return Ok(false);
        }
        for own in writes.iter().filter(|own| !own.was.is_apart(&read.was)) {
            let is_own = own.was.meets(&read.was).and(own.now.meets(&read.now));
            let is_earlier = own.now.is_before(&intruder.now, &own.now.meets(&intruder.now));
            if self.can_be(&[own, intruder, read], Condition::all([is_own, intrudes.clone(), is_earlier]))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether each instance of `original` that wrote the read's element before it still does, or is overwritten.
    fn sees(&self, read: &Event, original: &Event, writes: &[Event]) -> Answer<bool> {
        let meets = original.was.meets(&read.was);
        let due = running(&[original, read], original.was.is_before(&read.was, &meets).and(meets));
        let copies = || writes.iter().filter(|write| write.is_copy_of(original));
        if due.is_false() || copies().any(|copy| copy.is_beside(read)) {
            return Ok(true);
        }
        let reaches = |copy: &Event| {
            let is_there =
                if read.is_in_place() { copy.now.shares_buffer(&read.now) } else { copy.now.meets(&read.now) };
            let is_in_time = copy.now.is_before(&read.now, &copy.was.meets(&read.was).and(is_there.clone()));
            is_there.and(is_in_time)
        };
        // Where nothing is computed twice, every instance has a copy, and each copy is in time. That is much the
        // easier proof, and its first half serves all reads.
        if let [copy] = copies().collect::<Vec<_>>()[..] {
            let meets = copy.was.meets(&read.was);
            let is_due = copy.was.is_before(&read.was, &meets).and(meets);
            let is_missed = is_due.clone().and(unstated(&is_due, &reaches(copy)).negated());
            if self.can_be(&[copy, read], is_missed) == Ok(false) && self.is_kept(original, writes) == Ok(true) {
                return Ok(true);
            }
        }
        let cover = copies().map(|copy| some_instance(copy, copy.is_same_instance(original).and(reaches(copy))));
        Ok(self.prover.is_covered(&due, cover.collect())? || self.is_written(read, &due, Some(original), writes)?)
    }

    /// Whether, all over `given`, a sure write puts the read's element in its place in time, no earlier than `since`.
    fn is_written(&self, read: &Event, given: &Condition, since: Option<&Event>, writes: &[Event]) -> Answer<bool> {
        let is_sure = |write: &&Event| {
            write.is_exact
                && read.was.is_affine()
                && !write.was.is_apart(&read.was)
                && write.now.buffer == read.now.buffer
        };
        let cover = writes.iter().filter(is_sure).map(|write| {
            let meets = write.was.meets(&read.was).and(write.now.meets(&read.now));
            let is_late = since.map_or(Condition::TRUE, |since| since.was.is_not_after(&write.was, &Condition::TRUE));
            some_instance(write, Condition::all([write.now.is_before(&read.now, &meets), meets, is_late]))
        });
        self.prover.is_covered(given, cover.collect())
    }

    /// Whether every instance of an original write has a copy among `writes`.
    fn is_kept(&self, original: &Event, writes: &[Event]) -> Answer<bool> {
        let copies = || writes.iter().filter(|write| write.is_copy_of(original));
        let cover = || copies().map(|copy| some_instance(copy, copy.is_same_instance(original))).collect();
        Ok(copies().any(|copy| copy.intact.is_some()) || self.prover.is_covered(&original.domain, cover())?)
    }
}

fn some_instance(event: &Event, condition: Condition) -> Exists {
    Exists { vars: event.vars.clone(), condition: condition.and(event.domain.clone()) }
}
