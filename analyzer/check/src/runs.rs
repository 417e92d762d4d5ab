//! Picks out the few writes that a proof must compare with an access, where a buffer has thousands.
//!
//! Writes whose boxes miss the access's are left out. Of writes that put the same question, one is asked.

use fusescope_ir::boxes::{BoxIndex, ElementBox};
use rustc_hash::FxHashMap;

use crate::event::{Event, Point};

/// Numbered boxes in one program's memory.
pub struct Places {
    boxes: BoxIndex,
    /// The buffer of them all, if they have only one. The boxes of two buffers cannot be compared.
    buffer: Option<usize>,
}

impl Places {
    pub fn new<'a>(boxes: impl IntoIterator<Item = ElementBox>, mut points: impl Iterator<Item = &'a Point>) -> Self {
        let buffer = points.next().map(|it| it.buffer).filter(|&first| points.all(|it| it.buffer == first));
        Self { boxes: BoxIndex::new(boxes.into_iter().enumerate()), buffer }
    }

    /// The numbers of those that one of an event's two points may meet.
    pub fn meeting(&self, event: &Event, point: &Point) -> Vec<usize> {
        self.boxes.meeting(&if self.buffer == Some(point.buffer) { event.box_of(point) } else { ElementBox::default() })
    }
}

/// The new writes to one storage class.
pub struct Writes {
    /// In the order of the new text.
    pub all: Vec<Event>,
    /// Positions of writes that differ only in where they stand, and that stand in the same order in both texts.
    pub runs: Vec<Vec<usize>>,
    /// Of the runs, in the new program and in the original.
    places: [Places; 2],
    /// By the rank of their original.
    copies: FxHashMap<usize, Vec<usize>>,
}

impl Writes {
    pub fn new(all: Vec<Event>) -> Self {
        let mut copies: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        all.iter().enumerate().for_each(|(position, write)| copies.entry(write.was.order).or_default().push(position));
        let (mut runs, mut open) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        for (position, write) in all.iter().enumerate() {
            let kind = (write.placeless(), write.intact.is_some(), copies[&write.was.order].len() == 1);
            let run = open.entry(kind).or_insert(runs.len());
            let is_in_order = |run: &&mut Vec<usize>| all[run[run.len() - 1]].was.order < write.was.order;
            match runs.get_mut(*run).filter(is_in_order) {
                Some(run) => run.push(position),
                None => {
                    *run = runs.len();
                    runs.push(vec![position]);
                }
            }
        }
        let firsts = || runs.iter().map(|run| &all[run[0]]);
        let places = [
            Places::new(firsts().map(|it| it.box_of(&it.now)), firsts().map(|it| &it.now)),
            Places::new(firsts().map(|it| it.box_of(&it.was)), firsts().map(|it| &it.was)),
        ];
        Self { all, runs, places, copies }
    }

    pub fn copies_of(&self, original: &Event) -> impl ExactSizeIterator<Item = &Event> {
        self.copies.get(&original.was.order).map_or(&[][..], Vec::as_slice).iter().map(|&it| &self.all[it])
    }

    /// In order, both ends of each stretch that may be at an event's place in the new program.
    pub fn near(&self, event: &Event) -> impl Iterator<Item = &Event> {
        self.ends(self.places[0].meeting(event, &event.now), event)
    }

    /// The same for its element in the original. A shrunk buffer has few places for many elements.
    pub fn near_before(&self, event: &Event) -> impl Iterator<Item = &Event> {
        self.ends(self.places[1].meeting(event, &event.was), event)
    }

    /// The last one may come after a third write that the first one precedes, and so clobber what that stored.
    fn ends(&self, runs: Vec<usize>, event: &Event) -> impl Iterator<Item = &Event> {
        let stretches = runs.into_iter().flat_map(|run| self.stretches(run, event));
        let mut ends: Vec<usize> = stretches.flat_map(|stretch| [stretch[0], stretch[stretch.len() - 1]]).collect();
        ends.sort_unstable();
        ends.dedup();
        ends.into_iter().map(|end| &self.all[end])
    }

    /// Cuts a run where its writes' relation to an event changes, so that a question about the event and one write
    /// has one answer in each stretch. A relation never comes back: on either side of the event, the nearer a write
    /// stands in a text, the more loops it shares.
    pub fn stretches(&self, run: usize, event: &Event) -> impl Iterator<Item = &[usize]> {
        let relation = move |&position: &usize| {
            let write: &Event = &self.all[position];
            let sides = [(&write.now, &event.now), (&write.was, &event.was)];
            (
                sides.map(|(ours, theirs)| (ours.order.cmp(&theirs.order), ours.shared_loops(theirs))),
                write.is_beside(event),
            )
        };
        let mut rest = &self.runs[run][..];
        std::iter::from_fn(move || {
            let first = relation(rest.first()?);
            rest.split_off(..rest.partition_point(|position| relation(position) == first))
        })
    }
}
