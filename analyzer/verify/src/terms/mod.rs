//! Compares two programs at fixed sizes and for all data: each runs with terms in place of numbers, and the terms that
//! they leave in visible memory must be the same.

mod memory;
mod parting;
mod run;
mod simplify;
mod table;

use fusescope_ir::{Id, Statement, StatementId};
use rustc_hash::FxHashSet;

pub use run::Stop;
pub use simplify::orders_like;

use crate::pair::Pair;
use crate::sizes::Sizes;
use run::{End, Run};
use table::{Term, Terms};

/// The instructions and the cells of one program's run.
pub const MOST_STEPS: u64 = (1 << 25) / crate::work::SLOWDOWN;

/// Of both runs together. With the cells, that keeps to less than a gigabyte.
pub const MOST_TERMS: usize = 12_000_000;

/// Both programs, run to their end.
pub struct Comparison<'a> {
    pair: &'a Pair<'a>,
    sizes: &'a Sizes,
    terms: Terms,
    /// How many terms the first program made. It never computed a later one.
    first_count: usize,
    ends: [End; 2],
    /// The statements of the second program that have run.
    pub ran: FxHashSet<StatementId>,
}

/// An element that the caller sees.
#[derive(Clone, Copy)]
pub struct Cell {
    /// Among the pair's `visible`.
    pub output: usize,
    /// Row-major.
    pub position: usize,
}

impl<'a> Comparison<'a> {
    /// Fails with the side that stopped.
    pub fn new(pair: &'a Pair<'a>, sizes: &'a Sizes) -> Result<Self, (usize, Stop)> {
        let (mut terms, mut ran, [ours, theirs]) = (Terms::default(), FxHashSet::default(), &pair.sides);
        let first = Run::new(ours, &pair.inputs, &mut terms, &mut |_, _| {}).finish(sizes).map_err(|stop| (0, stop))?;
        let (first_count, mut note) = (terms.count(), |statement: &Statement, _: &[Term]| _ = ran.insert(statement.id));
        let second = Run::new(theirs, &pair.inputs, &mut terms, &mut note).finish(sizes).map_err(|stop| (1, stop))?;
        Ok(Self { pair, sizes, terms, first_count, ends: [first, second], ran })
    }

    /// The first element whose terms differ. Of a result whose shape differs, that is its first.
    pub fn difference(&mut self) -> Option<Cell> {
        (0..self.pair.visible.len()).find_map(|output| {
            let buffers = self.buffers(output);
            let [ours, theirs] = [0, 1].map(|side| self.ends[side].stores[buffers[side]].count());
            if self.ends[0].shapes[output] != self.ends[1].shapes[output] || ours != theirs {
                return Some(Cell { output, position: 0 });
            }
            (0..ours).map(|position| Cell { output, position }).find(|cell| {
                let [first, second] = [0, 1].map(|side| &self.ends[side].stores[buffers[side]]);
                !first.is_untouched_like(second, cell.position) && self.terms_of(*cell).is_none_or(|[a, b]| a != b)
            })
        })
    }

    fn buffers(&self, output: usize) -> [usize; 2] {
        self.pair.sides.each_ref().map(|side| side.program.results[output].buffer.position())
    }

    fn terms_of(&mut self, cell: Cell) -> Option<[Term; 2]> {
        let buffers = self.buffers(cell.output);
        let [first, second] = [0, 1].map(|side| {
            let store = &mut self.ends[side].stores[buffers[side]];
            (cell.position < store.count()).then(|| store.cell(cell.position, &mut self.terms, &self.pair.inputs))
        });
        first.zip(second).map(Into::into)
    }

    /// Whether, in each dimension of each argument that has a `?` there, the second program goes no further than the
    /// first surely does. It then stays inside every argument that is large enough for the first.
    pub fn stays_within_reach(&self) -> bool {
        let [first, second] = &self.pair.sides;
        first.arguments().zip(second.arguments()).all(|((_, ours), (_, theirs))| {
            let needed = &self.ends[0].stores[ours.position()].sure_reach;
            let reaches = needed.iter().zip(&self.ends[1].stores[theirs.position()].reach);
            let mut dimensions = first.program.buffers[ours].shape.iter().zip(reaches);
            dimensions.all(|(extent, (needed, reach))| extent.as_constant().is_some() || reach <= needed)
        })
    }
}
