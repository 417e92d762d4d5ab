//! Shows that each read, and the caller, finds the value of the same write as in the original.
//!
//! Of the new writes to a read's place that stand for its original element: none comes from the original's future,
//! they keep their original order, and one is at least as late as each original write before the read. So the last
//! of them is the original's last. And no write that stands for another element takes the place in between.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use fusescope_ir::Condition;
use fusescope_ir::boxes::ElementBox;
use fusescope_isl::Answer;

use crate::class::Class;
use crate::event::{Event, running};
use crate::prover::{Exists, Prover, unstated};
use crate::runs::{Places, Writes};
use crate::{Fault, marks, require};

/// The events of a class that lie in one storage class of the new program.
struct Storage<'a> {
    reads: Vec<&'a Event>,
    /// Over the first copy of their variables.
    writes: Writes,
    /// The same, over the third.
    other_writes: Vec<Event>,
    /// Over the second, in the order of their text.
    originals: &'a [Event],
    /// Each of `originals` is in one.
    sources: Vec<Source>,
    source_places: Places,
}

/// Original writes that a read may have to see.
enum Source {
    /// Those whose only copies make up this run, and whether those stand for all their instances.
    Run(usize, OnceCell<bool>),
    Single(usize),
}

impl<'a> Storage<'a> {
    fn new(events: Vec<&'a Event>, originals: &'a [Event]) -> Self {
        let (writes, reads): (Vec<_>, Vec<_>) = events.into_iter().partition(|event| event.is_write);
        let [writes, other_writes] = [1, 3].map(|copy| writes.iter().map(|write| write.primed(copy)).collect());
        let writes = Writes::new(writes);
        let (mut sources, mut boxes) = (Vec::new(), Vec::new());
        // Only reads ask for sources.
        let originals = if reads.is_empty() { &[] } else { originals };
        let box_of = |position: usize| originals[position].box_of(&originals[position].was);
        let mut is_in_run = vec![false; originals.len()];
        for (number, run) in writes.runs.iter().enumerate() {
            let own: Option<Vec<usize>> = run.iter().map(|&it| original_of(&writes.all[it], originals)).collect();
            let Some(own) = own.filter(|own| writes.copies_of(&originals[own[0]]).len() == 1) else { continue };
            own.iter().for_each(|&it| is_in_run[it] = true);
            boxes.push(own.iter().map(|&it| box_of(it)).reduce(ElementBox::hull).unwrap_or_default());
            sources.push(Source::Run(number, OnceCell::new()));
        }
        for single in (0..originals.len()).filter(|&it| !is_in_run[it]) {
            boxes.push(box_of(single));
            sources.push(Source::Single(single));
        }
        let source_places = Places::new(boxes, originals.iter().map(|it| &it.was));
        Self { reads, writes, other_writes, originals, sources, source_places }
    }
}

fn original_of(copy: &Event, originals: &[Event]) -> Option<usize> {
    originals.binary_search_by_key(&copy.was.order, |original| original.was.order).ok()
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
        let mut events: BTreeMap<usize, Vec<&Event>> = BTreeMap::new();
        class.copies.iter().for_each(|event| events.entry(event.now.class).or_default().push(event));
        events.entry(class.own).or_default();
        let storages: BTreeMap<usize, Storage> =
            events.into_iter().map(|(class, events)| (class, Storage::new(events, &original_writes))).collect();
        let blame = |event: &Event, outcome: Result<(), Fault>| Some((event.was.order, outcome.err()?));
        let of_storage = |storage: &Storage| {
            let mut all = storage.other_writes.iter().chain(storage.reads.iter().copied());
            all.find_map(|event| {
                let flow = match event.is_write {
                    true => self.keeps_order(event, &storage.writes),
                    false => self.read(event, storage, class.is_allocated),
                };
                blame(event, flow.and_then(|()| self.keeps_marks(event, &storage.writes)))
            })
        };
        let visible = &storages[&class.own].writes;
        let is_kept = |write: &Event| require(self.is_kept(write, visible)?, Fault::WriteLost((self.line)(write)));
        let mut seen_outside = original_writes.iter().filter(|_| !class.is_temporary);
        storages.values().find_map(of_storage).or_else(|| seen_outside.find_map(|write| blame(write, is_kept(write))))
    }

    fn can_be(&self, events: &[&Event], condition: Condition) -> Answer<bool> {
        self.prover.is_satisfiable(&running(events, condition))
    }

    fn keeps_marks(&self, event: &Event, writes: &Writes) -> Result<(), Fault> {
        if event.marks.is_empty() {
            return Ok(());
        }
        for write in writes.near(event).filter(|write| !write.now.is_apart(&event.now)) {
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

    fn keeps_order(&self, second: &Event, writes: &Writes) -> Result<(), Fault> {
        for first in
            writes.near_before(second).filter(|first| !first.is_beside(second) && !first.now.is_apart(&second.now))
        {
            require(!self.overtakes(first, second)?, Fault::WritesSwapped((self.line)(first)))?;
        }
        Ok(())
    }

    fn read(&self, read: &Event, storage: &Storage, is_allocated: bool) -> Result<(), Fault> {
        let line = (self.line)(read);
        for write in storage.writes.near(read).filter(|write| !write.is_beside(read) && !write.now.is_apart(&read.now))
        {
            require(!self.overtakes(write, read)?, Fault::ReadsTooLate(line))?;
            require(!self.clobbers(write, read, &storage.other_writes)?, Fault::Clobbered(line))?;
        }
        for source in storage.source_places.meeting(read, &read.was) {
            require(self.sees_all(read, &storage.sources[source], storage)?, Fault::ReadsTooEarly(line))?;
        }
        // A stand-in does not hold what the buffer held at the start.
        let needs_writer = !read.is_in_place() && !is_allocated;
        require(
            !needs_writer || self.is_written(read, &read.domain, None, &storage.writes.all)?,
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

    fn sees_all(&self, read: &Event, source: &Source, storage: &Storage) -> Answer<bool> {
        let Storage { writes, originals, .. } = storage;
        let (run, is_whole) = match source {
            Source::Single(original) => return self.sees(read, &originals[*original], writes),
            Source::Run(run, is_whole) => (*run, is_whole),
        };
        let original = |&copy: &usize| {
            &originals[original_of(&writes.all[copy], originals).expect("a source's run has all its originals")]
        };
        let are_kept = || writes.runs[run].iter().all(|copy| self.is_kept(original(copy), writes) == Ok(true));
        for stretch in writes.stretches(run, read) {
            let first = &writes.all[stretch[0]];
            if stretch.len() > 1
                && (first.is_beside(read) || (self.is_in_time(first, read) && *is_whole.get_or_init(are_kept)))
            {
                continue;
            }
            for copy in stretch {
                if !self.sees(read, original(copy), writes)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether each instance of `original` that wrote the read's element before it still does, or is overwritten.
    fn sees(&self, read: &Event, original: &Event, writes: &Writes) -> Answer<bool> {
        let meets = original.was.meets(&read.was);
        let due = running(&[original, read], original.was.is_before(&read.was, &meets).and(meets));
        let copies = || writes.copies_of(original);
        if original.was.is_apart(&read.was) || due.is_false() || copies().any(|copy| copy.is_beside(read)) {
            return Ok(true);
        }
        // Where nothing is computed twice, every instance has a copy, and each copy is in time. That is much the
        // easier proof, and its first half serves all reads.
        if let [copy] = copies().collect::<Vec<_>>()[..]
            && self.is_in_time(copy, read)
            && self.is_kept(original, writes) == Ok(true)
        {
            return Ok(true);
        }
        let cover = copies().map(|copy| some_instance(copy, copy.is_same_instance(original).and(reaches(copy, read))));
        Ok(self.prover.is_covered(&due, cover.collect())?
            || self.is_written(read, &due, Some(original), &writes.all)?)
    }

    /// Whether it is shown that a copy reaches the read wherever its original did.
    fn is_in_time(&self, copy: &Event, read: &Event) -> bool {
        let meets = copy.was.meets(&read.was);
        let is_due = copy.was.is_before(&read.was, &meets).and(meets);
        let is_missed = is_due.clone().and(unstated(&is_due, &reaches(copy, read)).negated());
        self.can_be(&[copy, read], is_missed) == Ok(false)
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
    fn is_kept(&self, original: &Event, writes: &Writes) -> Answer<bool> {
        let copies = || writes.copies_of(original);
        let cover = || copies().map(|copy| some_instance(copy, copy.is_same_instance(original))).collect();
        Ok(copies().any(|copy| copy.intact.is_some()) || self.prover.is_covered(&original.domain, cover())?)
    }
}

/// `{ copy[i] -> read[j] : i writes j's place before j runs }`.
fn reaches(copy: &Event, read: &Event) -> Condition {
    let is_there = if read.is_in_place() { copy.now.shares_buffer(&read.now) } else { copy.now.meets(&read.now) };
    let is_in_time = copy.now.is_before(&read.now, &copy.was.meets(&read.was).and(is_there.clone()));
    is_there.and(is_in_time)
}

fn some_instance(event: &Event, condition: Condition) -> Exists {
    Exists { vars: event.vars.clone(), condition: condition.and(event.domain.clone()) }
}
