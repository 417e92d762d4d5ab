//! What earlier searches have worked out. The groups between the pairs of a model overlap for the most part, so a search
//! through hundreds of nests meets few steps that are new.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use fusescope_ir::Condition;
use fusescope_poly::Answer;
use rustc_hash::FxHashMap;

use crate::LoopChoice;
use crate::lineup::{Step, Ways};

/// It changes no answer. The frames that it was used with must live as long as it does.
#[derive(Default)]
pub struct Memory {
    pub steps: RefCell<FxHashMap<Step, Rc<Ways>>>,
    /// The instances of an open dependence that stay open under a choice for each of its nests, if any do.
    pub ties: Table<(*const Condition, [LoopChoice; 2]), Option<Tied>>,
    /// Whether the nests of one shape keep their own dependences under choices of its slots; with true, only the certain
    /// ones.
    pub orders: Table<(usize, Vec<LoopChoice>, bool), bool>,
}

/// `None` stands for all that the dependence has.
type Tied = Option<Rc<Condition>>;

pub struct Table<K, V>(RefCell<FxHashMap<K, Answer<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Clone> Table<K, V> {
    pub fn get(&self, key: K, work_out: impl FnOnce() -> Answer<V>) -> Answer<V> {
        self.0.borrow_mut().entry(key).or_insert_with(work_out).clone()
    }
}
