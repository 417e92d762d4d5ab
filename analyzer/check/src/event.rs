//! One access, seen twice: when and where it happens in the new program, and in the original.

use fusescope_ir::boxes::ElementBox;
use fusescope_ir::polyhedral::{primed, unprimed};
use fusescope_ir::{Condition, Index, VarId};

use crate::marks::Mark;

/// An access in some iteration, in the time and the memory of one program.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Point {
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
pub struct Event {
    pub domain: Condition,
    /// The variables that range over the domain: those of its loops, and its `symbols`.
    pub vars: Vec<VarId>,
    /// The symbols that are defined inside its original loops, each with the number of original loops around that.
    pub symbols: Vec<(VarId, usize)>,
    pub now: Point,
    pub was: Point,
    /// The outermost loop around it, if that is exactly as it was.
    pub intact: Option<VarId>,
    pub is_write: bool,
    /// It surely happens, at exactly its element.
    pub is_exact: bool,
    /// For each loop around it, if marks are to be proved.
    pub marks: Vec<Mark>,
}

impl Point {
    fn mapped(&self, change: &impl Fn(&Index) -> Index) -> Self {
        let element = self.element.iter().map(|subscript| subscript.as_ref().map(change)).collect();
        Self { iteration: self.iteration.iter().map(change).collect(), element, loops: self.loops.clone(), ..*self }
    }

    pub fn shared_loops(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }

    /// Where `given` holds: this runs before the other.
    pub fn is_before(&self, other: &Self, given: &Condition) -> Condition {
        self.precedes(other, given, self.order < other.order)
    }

    /// Where `given` holds: the opposite of `other.is_before(self)`.
    pub fn is_not_after(&self, other: &Self, given: &Condition) -> Condition {
        self.precedes(other, given, self.order <= other.order)
    }

    /// Leaves out the loops in which `given` says that they agree. Few are left, and each doubles isl's cases.
    fn precedes(&self, other: &Self, given: &Condition, on_tie: bool) -> Condition {
        let values = self.iteration.iter().zip(&other.iteration).take(self.shared_loops(other));
        let leads: Vec<Index> = values.map(|(ours, theirs)| stated(ours - theirs, given)).collect();
        Condition::lex_less(&leads, &vec![Index::default(); leads.len()], on_tie)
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

/// The constant that one of the equalities of `given` says an index is, or else the index.
pub fn stated(index: Index, given: &Condition) -> Index {
    let value = |part: &Condition| match part {
        Condition::Zero(zero) if zero.terms().len() == index.terms().len() => {
            [-1, 1].into_iter().find_map(|sign| index.plus_scaled(zero, sign).as_constant())
        }
        _ => None,
    };
    given.conjuncts().iter().find_map(value).map_or(index.clone(), Index::from)
}

impl Event {
    /// The same event over another copy of its variables.
    pub fn primed(&self, copy: u32) -> Self {
        let rename =
            |index: &Index| index.rename(&|var| if self.vars.contains(&var) { primed(var, copy) } else { var });
        Self {
            domain: self.domain.map_indices(&rename),
            vars: self.vars.iter().map(|&var| primed(var, copy)).collect(),
            symbols: self.symbols.iter().map(|&(symbol, depth)| (primed(symbol, copy), depth)).collect(),
            now: self.now.mapped(&rename),
            was: self.was.mapped(&rename),
            marks: self.marks.clone(),
            ..*self
        }
    }

    /// Equal for events that differ only in where they stand: their ranks, and which loops are around them. The second
    /// copy of the variables must be free.
    pub fn placeless(&self) -> Self {
        let loops = &self.vars[..self.now.loops.len()];
        let by_level = |var| loops.iter().position(|&it| it == var).map_or(var, |level| primed(VarId(level as u32), 2));
        let rename = |index: &Index| index.rename(&by_level);
        let point = |point: &Point| Point { order: 0, loops: Vec::new(), ..point.mapped(&rename) };
        Self {
            domain: self.domain.map_indices(&rename),
            vars: Vec::new(),
            symbols: self.symbols.clone(),
            now: point(&self.now),
            was: point(&self.was),
            intact: None,
            marks: self.marks.clone(),
            ..*self
        }
    }

    /// Around the iterations that tell which allocation of its buffer a point is in, and its element there.
    pub fn box_of(&self, point: &Point) -> ElementBox {
        let allocation = point.iteration[..point.scope].iter().cloned().map(Some);
        ElementBox::around(&allocation.chain(point.element.iter().cloned()).collect::<Vec<_>>(), &[&self.domain])
    }

    /// Within one execution of its definition, a symbol has one value.
    pub fn agrees_on_symbols(&self, other: &Self) -> Condition {
        let pairs = self.symbols.iter().flat_map(|ours| other.symbols.iter().map(move |theirs| (*ours, theirs.0)));
        Condition::all(pairs.filter(|(ours, theirs)| unprimed(ours.0) == unprimed(*theirs)).map(|(ours, theirs)| {
            let is_one_execution = Condition::all_equal(&self.was.iteration[..ours.1], &other.was.iteration);
            Condition::any([is_one_execution.negated(), Condition::equal(&ours.0.into(), &theirs.into())])
        }))
    }

    /// For two events of one original access: they stand for the same instance of it.
    pub fn is_same_instance(&self, other: &Self) -> Condition {
        Condition::all_equal(&self.was.iteration, &other.was.iteration).and(self.agrees_on_symbols(other))
    }

    /// Both lie in one loop that is as it was, so their order and their elements are too.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.intact.is_some() && self.intact == other.intact
    }

    /// Whether its element in the new program is, by construction, its element in the original.
    pub fn is_in_place(&self) -> bool {
        self.now.buffer == self.was.buffer
    }
}

/// `{ events' iterations : condition }`, where each event runs.
pub fn running(events: &[&Event], condition: Condition) -> Condition {
    if condition.is_false() {
        return condition;
    }
    let pairs = events.iter().enumerate().flat_map(|(at, first)| events[..at].iter().map(move |other| (first, other)));
    let symbols = pairs.map(|(first, other)| first.agrees_on_symbols(other));
    Condition::all([condition].into_iter().chain(events.iter().map(|event| event.domain.clone())).chain(symbols))
}
