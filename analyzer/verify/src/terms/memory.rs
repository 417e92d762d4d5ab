//! Buffers whose cells hold terms.

use fusescope_ir::{BinaryOp, IntPredicate, Op, ScalarType, Value};

use super::table::{Form, Term, Terms};
use crate::pair::{Initial, Input};

/// In a cell that still holds its initial value, which has no term until it is read.
const UNTOUCHED: Term = Value(u32::MAX);

/// A gather from more cells of an untouched input than this names the input, and not each cell.
const LONGEST_LIST: usize = 256;

/// One subscript of an access.
#[derive(Clone, Copy)]
pub enum Coordinate {
    Known(i64),
    Data(Term),
}

#[derive(Clone)]
pub struct Store {
    pub shape: Vec<usize>,
    /// In each dimension, one past the last subscript that an access has surely had, and that one may have had.
    pub sure_reach: Vec<usize>,
    pub reach: Vec<usize>,
    /// The condition on data under which it was allocated.
    pub guard: Option<Term>,
    element: ScalarType,
    initial: Initial,
    cells: Vec<Term>,
    is_written: bool,
}

impl Store {
    /// It has no cells until it is [`reset`](Self::reset).
    pub fn new(element: ScalarType, initial: Initial) -> Self {
        let (shape, sure_reach, reach, cells) = Default::default();
        Self { shape, sure_reach, reach, guard: None, element, initial, cells, is_written: false }
    }

    /// Makes it anew, in the shape that it has been given.
    pub fn reset(&mut self) {
        self.cells.clear();
        self.cells.resize(self.shape.iter().product(), UNTOUCHED);
        [&mut self.sure_reach, &mut self.reach].into_iter().for_each(|reach| reach.resize(self.shape.len(), 0));
        self.is_written = false;
    }

    pub fn count(&self) -> usize {
        self.cells.len()
    }

    /// Whether the cell holds what the same cell of the other does, though neither has been looked at.
    pub fn is_untouched_like(&self, other: &Self, cell: usize) -> bool {
        self.initial == other.initial && self.cells[cell] == UNTOUCHED && other.cells[cell] == UNTOUCHED
    }

    pub fn cell(&mut self, cell: usize, terms: &mut Terms, inputs: &[Input]) -> Term {
        if self.cells[cell] == UNTOUCHED {
            self.cells[cell] = match self.initial {
                Initial::Unwritten => terms.make(Form::Unwritten, self.element),
                Initial::Splat(bits) => terms.constant(bits, self.element),
                Initial::Input(input) => match &inputs[input].data {
                    Some(data) => terms.constant(data.bits(cell), self.element),
                    None => terms.make(Form::Input(input as u32, cell as u32), self.element),
                },
            };
        }
        self.cells[cell]
    }

    /// Notes how far an access reaches, and counts the cells that it may touch. `None` if it is outside.
    pub fn touch(&mut self, place: &[Coordinate], is_sure: bool) -> Option<usize> {
        let mut count = 1;
        for (dimension, coordinate) in place.iter().enumerate() {
            let extent = self.shape[dimension];
            let end = match *coordinate {
                Coordinate::Known(subscript) => {
                    usize::try_from(subscript).ok().filter(|it| *it < extent).map(|it| it + 1)
                }
                Coordinate::Data(_) => {
                    count *= extent;
                    (extent > 0).then_some(usize::MAX)
                }
            };
            self.reach[dimension] = self.reach[dimension].max(end.unwrap_or(usize::MAX));
            if is_sure && end? != usize::MAX {
                self.sure_reach[dimension] = self.sure_reach[dimension].max(end?);
            }
            end?;
        }
        Some(count)
    }

    /// The input that a gather from `count` cells can name instead of them.
    pub fn whole_input(&self, count: usize) -> Option<usize> {
        match self.initial {
            Initial::Input(input) if count > LONGEST_LIST && !self.is_written => Some(input),
            _ => None,
        }
    }

    /// The place must have been [`touch`](Self::touch)ed, which gave `count`.
    pub fn load(&mut self, place: &[Coordinate], count: usize, terms: &mut Terms, inputs: &[Input]) -> Term {
        let Some(input) = self.whole_input(count) else { return self.gather(place, 0, terms, inputs) };
        place.iter().fold(terms.make(Form::Array(input as u32), self.element), |array, coordinate| {
            let subscript = match *coordinate {
                Coordinate::Known(subscript) => terms.constant(subscript as u64, ScalarType::Index),
                Coordinate::Data(subscript) => subscript,
            };
            terms.make(Form::Pick(array, subscript), self.element)
        })
    }

    /// `row` is the row-major position that the subscripts before `place` give.
    fn gather(&mut self, place: &[Coordinate], row: usize, terms: &mut Terms, inputs: &[Input]) -> Term {
        let Some((first, rest)) = place.split_first() else { return self.cell(row, terms, inputs) };
        let extent = self.shape[self.shape.len() - place.len()];
        match *first {
            Coordinate::Known(subscript) => self.gather(rest, row * extent + subscript as usize, terms, inputs),
            Coordinate::Data(subscript) => {
                let mut list = self.gather(rest, row * extent, terms, inputs);
                for next in 1..extent {
                    let next = self.gather(rest, row * extent + next, terms, inputs);
                    list = terms.make(Form::List(list, next), self.element);
                }
                terms.make(Form::Pick(list, subscript), self.element)
            }
        }
    }

    /// Stores the value in each cell that the place may be, on the condition that it is and that the guard holds.
    pub fn scatter(&mut self, place: &[Coordinate], row: usize, value: Guarded, terms: &mut Terms, inputs: &[Input]) {
        let Some((first, rest)) = place.split_first() else {
            self.cells[row] = value.guard.map_or(value.term, |guard| {
                let old = self.cell(row, terms, inputs);
                terms.select(guard, value.term, old)
            });
            self.is_written = true;
            return;
        };
        let extent = self.shape[self.shape.len() - place.len()];
        match *first {
            Coordinate::Known(subscript) => self.scatter(rest, row * extent + subscript as usize, value, terms, inputs),
            Coordinate::Data(subscript) => {
                for next in 0..extent {
                    let here = terms.constant(next as u64, ScalarType::Index);
                    let is_here = terms.apply(Op::CompareInt(IntPredicate::Eq, subscript, here), ScalarType::BOOL);
                    let guard = Some(both(terms, value.guard, is_here));
                    self.scatter(rest, row * extent + next, Guarded { guard, ..value }, terms, inputs);
                }
            }
        }
    }
}

/// A value to store, where a condition on data holds.
#[derive(Clone, Copy)]
pub struct Guarded {
    pub term: Term,
    pub guard: Option<Term>,
}

pub fn both(terms: &mut Terms, truth: Option<Term>, also: Term) -> Term {
    truth.map_or(also, |truth| terms.binary(BinaryOp::And, truth, also))
}
