//! One access, seen twice: when and where it happens in the fused program, and in the original.

use fusescope_dependence::statement::primed;
use fusescope_ir::{Condition, Index, VarId};

/// An access in some iteration, in the time and the memory of one program.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Point {
    /// Its rank in the program's text.
    pub order: usize,
    /// Names for the loops around it, outermost first, and the value of each.
    pub loops: Vec<VarId>,
    pub iteration: Vec<Index>,
    pub buffer: usize,
    pub class: usize,
    /// Iterations that differ in this many outer loops have different copies of the buffer.
    pub scope: usize,
    /// `None` where the subscript may be anything.
    pub element: Vec<Option<Index>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Event {
    pub domain: Condition,
    /// The variables that range over the domain.
    pub vars: Vec<VarId>,
    pub now: Point,
    pub was: Point,
    /// The outermost loop around it, if that is exactly as it was.
    pub intact: Option<VarId>,
    pub is_write: bool,
    /// It surely happens, at exactly its element.
    pub is_exact: bool,
    /// A symbol around it changes as the loops run.
    pub is_varying: bool,
}

impl Point {
    fn mapped(&self, change: &impl Fn(&Index) -> Index) -> Self {
        let element = self.element.iter().map(|subscript| subscript.as_ref().map(change)).collect();
        Self { iteration: self.iteration.iter().map(change).collect(), element, loops: self.loops.clone(), ..*self }
    }

    fn shared_loops(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }

    pub fn is_before(&self, other: &Self) -> Condition {
        let shared = self.shared_loops(other);
        Condition::lex_less(&self.iteration[..shared], &other.iteration[..shared], self.order < other.order)
    }

    /// The opposite of `other.is_before(self)`.
    pub fn is_not_after(&self, other: &Self) -> Condition {
        let shared = self.shared_loops(other);
        Condition::lex_less(&self.iteration[..shared], &other.iteration[..shared], self.order <= other.order)
    }

    pub fn is_same_iteration(&self, other: &Self) -> Condition {
        Condition::all_equal(&self.iteration, &other.iteration)
    }

    /// Both see the same allocation of one buffer.
    pub fn shares_buffer(&self, other: &Self) -> Condition {
        if self.buffer != other.buffer {
            return (self.class == other.class).into();
        }
        Condition::all_equal(&self.iteration[..self.scope], &other.iteration)
    }

    /// Whether constant subscripts keep them apart, as they do the lanes of an unrolled vector.
    pub fn is_apart(&self, other: &Self) -> bool {
        let constant = |subscript: &Option<Index>| subscript.as_ref()?.as_constant();
        let mut pairs = self.element.iter().zip(&other.element).filter_map(|(a, b)| constant(a).zip(constant(b)));
        self.buffer == other.buffer && pairs.any(|(a, b)| a != b)
    }

    /// They may be at one element. Where both accesses are exact, they are.
    pub fn meets(&self, other: &Self) -> Condition {
        let subscripts = self.element.iter().zip(&other.element).filter(|_| self.buffer == other.buffer);
        let equal = subscripts.filter_map(|(a, b)| Some(Condition::equal(a.as_ref()?, b.as_ref()?)));
        Condition::all([self.shares_buffer(other)].into_iter().chain(equal))
    }

    pub fn is_affine(&self) -> bool {
        self.element.iter().all(Option::is_some)
    }
}

impl Event {
    /// The same event over another copy of its loop variables. Symbols that vary belong to one intact loop, whose
    /// events are never compared with each other.
    pub fn primed(&self, copy: u32) -> Self {
        let rename =
            |index: &Index| index.rename(&|var| if self.vars.contains(&var) { primed(var, copy) } else { var });
        Self {
            domain: self.domain.map_indices(&rename),
            vars: self.vars.iter().map(|&var| primed(var, copy)).collect(),
            now: self.now.mapped(&rename),
            was: self.was.mapped(&rename),
            ..*self
        }
    }

    /// Both lie in one loop that is as it was, so their order and their elements are too.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.intact.is_some() && self.intact == other.intact
    }

    /// Whether its element in the fused program is, by construction, its element in the original.
    pub fn is_in_place(&self) -> bool {
        self.now.buffer == self.was.buffer
    }

    pub fn is_copy_of(&self, original: &Self) -> bool {
        self.was.order == original.was.order
    }
}
