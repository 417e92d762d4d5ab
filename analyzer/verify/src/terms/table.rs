//! Hash-consed terms: two values that are computed alike have one number.

use std::hash::BuildHasher;

use fusescope_ir::{Op, ScalarType, Value};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Terms take the place of a statement's values, so that an [`Op`] over them is itself a term.
pub type Term = Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Never a load, a store or an index.
    Computed(Op),
    /// The element at a row-major position of one of the pair's inputs.
    Input(u32, u32),
    /// What a cell holds that nothing has written.
    Unwritten,
    /// What a load outside its buffer would give, if its guard let it happen.
    Outside,
    /// All of an input.
    Array(u32),
    /// A list, or its first element, with one more element at its end.
    List(Term, Term),
    /// The element of a list or of an array at a position that depends on data.
    Pick(Term, Term),
}

#[derive(Default)]
pub struct Terms {
    entries: Vec<(Form, ScalarType)>,
    numbers: HashTable<u32>,
}

impl Terms {
    /// Terms are numbered in the order in which they are first made.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn form(&self, term: Term) -> Form {
        self.entries[term.0 as usize].0
    }

    pub fn ty(&self, term: Term) -> ScalarType {
        self.entries[term.0 as usize].1
    }

    pub fn op(&self, term: Term) -> Option<Op> {
        if let Form::Computed(op) = self.form(term) { Some(op) } else { None }
    }

    /// The bits of a constant.
    pub fn bits(&self, term: Term) -> Option<u64> {
        if let Form::Computed(Op::Constant(bits)) = self.form(term) { Some(bits) } else { None }
    }

    pub fn constant(&mut self, bits: u64, ty: ScalarType) -> Term {
        self.make(Form::Computed(Op::Constant(fusescope_interp::truncate(bits, ty.bits()))), ty)
    }

    pub fn make(&mut self, form: Form, ty: ScalarType) -> Term {
        let (Self { entries, numbers }, entry) = (self, (form, ty));
        let hash = |entry: &(Form, ScalarType)| FxBuildHasher.hash_one(entry);
        let found = numbers.entry(hash(&entry), |at| entries[*at as usize] == entry, |at| hash(&entries[*at as usize]));
        let number = *found.or_insert(entries.len() as u32).get();
        if number as usize == entries.len() {
            entries.push(entry);
        }
        Value(number)
    }
}
