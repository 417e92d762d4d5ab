//! Conditions on two iterations at once.

use fusescope_ir::{Condition, Index};

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement, unprimed};

/// Two statements of one list, over different copies of their variables: `StatementPair::new(a, &b.primed(1))`.
#[derive(Clone, Copy)]
pub struct StatementPair<'a, 'p> {
    pub first: &'a PolyStatement<'p>,
    pub second: &'a PolyStatement<'p>,
    /// How many loops stand around both.
    pub shared: usize,
}

impl<'a, 'p> StatementPair<'a, 'p> {
    pub fn new(first: &'a PolyStatement<'p>, second: &'a PolyStatement<'p>) -> Self {
        let shared = first.loops.iter().zip(&second.loops).take_while(|(a, b)| a.var == b.var).count();
        Self { first, second, shared }
    }

    /// The second's value of the loop variable at `level`, less the first's.
    pub fn distance(&self, level: usize) -> Index {
        Index::from(self.second.vars[level]) - self.first.vars[level]
    }

    /// The iterations agree on their first `depth` loop variables.
    pub fn agree(&self, depth: usize) -> Condition {
        Condition::all((0..depth).map(|level| Condition::zero(self.distance(level))))
    }

    /// Both iterations run.
    pub fn domains(&self) -> Condition {
        // Within one execution of its definition, a symbol has one value.
        let same_symbols = self.first.varying.iter().zip(&self.second.varying).filter_map(|(a, b)| {
            let equal = Condition::equal(&a.0.into(), &b.0.into());
            (unprimed(a.0) == unprimed(b.0)).then(|| Condition::any([self.agree(a.1).negated(), equal]))
        });
        Condition::all([self.first.domain.clone(), self.second.domain.clone()].into_iter().chain(same_symbols))
    }

    /// An access of the first and an access of the second may be at one element.
    pub fn same_element(&self, a: &AccessRelation, b: &AccessRelation) -> Condition {
        if a.buffer != b.buffer {
            return (a.class == b.class).into();
        }
        let subscripts = a.element.iter().zip(&b.element);
        let equal = subscripts.filter_map(|(a, b)| Some(Condition::equal(a.as_ref()?, b.as_ref()?)));
        Condition::all(equal.chain([self.agree(a.scope.min(self.shared))]))
    }

    /// `{ first[i] -> second[j] }`: both run, and the accesses may be at one element, in either order.
    pub fn overlap(&self, a: &AccessRelation, b: &AccessRelation) -> Condition {
        let same = self.same_element(a, b);
        if same.is_false() { same } else { self.domains().and(same) }
    }

    /// The first's access happens before the second's.
    pub fn before(&self, a: &AccessRelation, b: &AccessRelation) -> Condition {
        let (first, second) = (self.first.iteration(), self.second.iteration());
        let in_text = (self.first.order, a.position) < (self.second.order, b.position);
        Condition::lex_less(&first[..self.shared], &second[..self.shared], in_text)
    }

    /// The iterations agree above the shared loop at `level`, and the second's is later in that loop.
    pub fn carried_by(&self, level: usize) -> Condition {
        self.agree(level).and(Condition::at_least_zero(self.distance(level) - 1))
    }

    /// `{ first[i] -> second[j] }`: the dependence from `a` to `b`, if either writes.
    pub fn dependence(&self, a: &AccessRelation, b: &AccessRelation) -> Condition {
        self.overlap(a, b).and(self.before(a, b))
    }
}
