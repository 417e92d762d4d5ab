//! One access, seen twice: when and where it happens in the fused program, and in the original.

use super::structure::Copy;
use crate::dependence::site::{Site, Touch, primed};
use crate::ir::{Condition, Index, VarId};

/// An access in some iteration, in the time and the memory of one program.
#[derive(Clone)]
pub(super) struct Point<'a> {
    pub site: &'a Site<'a>,
    pub touch: &'a Touch,
    iteration: Vec<Index>,
    element: Vec<Option<Index>>,
}

#[derive(Clone)]
pub(super) struct Event<'a> {
    pub domain: Condition,
    /// The variables that range over the domain.
    pub vars: Vec<VarId>,
    pub now: Point<'a>,
    pub was: Point<'a>,
    pub intact: Option<VarId>,
}

impl<'a> Point<'a> {
    fn new(site: &'a Site<'a>, touch: &'a Touch, translate: &impl Fn(&Index) -> Index) -> Self {
        Self { site, touch, iteration: site.iteration(), element: touch.element.clone() }.mapped(translate)
    }

    fn mapped(&self, change: &impl Fn(&Index) -> Index) -> Self {
        let element = self.element.iter().map(|subscript| subscript.as_ref().map(change)).collect();
        Self { iteration: self.iteration.iter().map(change).collect(), element, ..*self }
    }

    fn shared_loops(&self, other: &Self) -> usize {
        self.site.vars.iter().zip(&other.site.vars).take_while(|(a, b)| a == b).count()
    }

    pub fn is_before(&self, other: &Self) -> Condition {
        let shared = self.shared_loops(other);
        let in_text = (self.site.order, self.touch.position) < (other.site.order, other.touch.position);
        Condition::lex_less(&self.iteration[..shared], &other.iteration[..shared], in_text)
    }

    /// The opposite of `other.is_before(self)`.
    pub fn is_not_after(&self, other: &Self) -> Condition {
        let shared = self.shared_loops(other);
        let in_text = (self.site.order, self.touch.position) <= (other.site.order, other.touch.position);
        Condition::lex_less(&self.iteration[..shared], &other.iteration[..shared], in_text)
    }

    pub fn is_same_iteration(&self, other: &Self) -> Condition {
        Condition::all_equal(&self.iteration, &other.iteration)
    }

    /// Both see the same allocation of one buffer.
    pub fn shares_buffer(&self, other: &Self) -> Condition {
        if self.touch.buffer != other.touch.buffer {
            return (self.touch.class == other.touch.class).into();
        }
        Condition::all_equal(&self.iteration[..self.touch.scope], &other.iteration)
    }

    /// Whether constant subscripts keep them apart, as they do the lanes of an unrolled vector.
    pub fn is_apart(&self, other: &Self) -> bool {
        let constant = |subscript: &Option<Index>| subscript.as_ref()?.as_constant();
        let mut pairs = self.element.iter().zip(&other.element).filter_map(|(a, b)| constant(a).zip(constant(b)));
        self.touch.buffer == other.touch.buffer && pairs.any(|(a, b)| a != b)
    }

    /// They may be at one element. Where both touches are exact, they are.
    pub fn meets(&self, other: &Self) -> Condition {
        let subscripts = self.element.iter().zip(&other.element).filter(|_| self.touch.buffer == other.touch.buffer);
        let equal = subscripts.filter_map(|(a, b)| Some(Condition::equal(a.as_ref()?, b.as_ref()?)));
        Condition::all([self.shares_buffer(other)].into_iter().chain(equal))
    }

    pub fn is_affine(&self) -> bool {
        self.element.iter().all(Option::is_some)
    }
}

impl<'a> Event<'a> {
    pub fn of_copy(copy: &Copy<'a>, position: usize) -> Self {
        let mut event = Self::of_original(copy.site, position);
        event.was = Point::new(copy.origin, &copy.origin.touches[position], &|index| copy.translate(index));
        event.intact = copy.intact;
        event
    }

    pub fn of_original(site: &'a Site<'a>, position: usize) -> Self {
        let point = Point::new(site, &site.touches[position], &Index::clone);
        Self { domain: site.domain.clone(), vars: site.vars.clone(), now: point.clone(), was: point, intact: None }
    }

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
            intact: self.intact,
        }
    }

    /// Both lie in one loop that is as it was, so their order and their elements are too.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.intact.is_some() && self.intact == other.intact
    }

    /// Whether its element in the fused program is, by construction, its element in the original.
    pub fn is_in_place(&self) -> bool {
        self.now.touch.buffer == self.was.touch.buffer
    }

    pub fn line(&self) -> u32 {
        self.was.touch.at.line
    }
}
