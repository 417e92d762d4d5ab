//! The dependences that the fused loops chosen so far have not yet put in order.

use std::rc::Rc;

use fusescope_dependence::nest_pair::{AccessPair, NestPair};
use fusescope_ir::polyhedral::{AccessRelation, primed};
use fusescope_ir::{Condition, Index, VarId};
use fusescope_poly::{Answer, Range, Solver};

use crate::LoopChoice;
use crate::dependences::flips_outright;
use crate::join::{Crossing, fixed_distance};
use crate::memory::Memory;

/// A dependence, with those of its instances that fall in one iteration of the fused loops so far.
#[derive(Clone)]
pub struct Open<'a, 'p> {
    pub nests: [usize; 2],
    pub nest_pair: &'a NestPair<'p, 'p>,
    pub access_pair: &'a AccessPair,
    /// `None` for all of them.
    pub left: Option<Rc<Condition>>,
}

impl<'p> Open<'_, 'p> {
    pub fn accesses(&self) -> [&'p AccessRelation; 2] {
        [self.nest_pair.first.access(self.access_pair.from), self.nest_pair.second.access(self.access_pair.to)]
    }

    fn instances(&self) -> &Condition {
        self.left.as_deref().unwrap_or(&self.access_pair.overlap)
    }

    /// Names it in a [`Memory`], which the instances outlive.
    pub fn id(&self) -> *const Condition {
        self.instances()
    }

    /// What one more fused loop leaves of it.
    pub fn tied(&self, choices: [&LoopChoice; 2], memory: &Memory, solver: &Solver) -> Answer<Option<Self>> {
        let ([first, second], unchanged) = (choices, || Some(self.left.clone()));
        let left = memory.ties.get((self.id(), [first.clone(), second.clone()]), || {
            if flips_outright(self.nest_pair, self.access_pair, choices).is_some() {
                return Ok(None);
            }
            let gap = second.time() - first.time();
            if let Some(distance) = fixed_distance(&gap, second.var, self.accesses()) {
                return Ok(unchanged().filter(|_| distance == 0));
            }
            let gap = Timed { open: self, choices, solver }.localize(&gap);
            let instances = self.instances().clone().and(Condition::zero(gap));
            Ok(solver.is_satisfiable(&instances)?.then(|| Some(Rc::new(instances))))
        })?;
        Ok(left.map(|left| Self { left, ..*self }))
    }
}

/// An open dependence between two chosen loops.
pub struct Timed<'a, 'p> {
    pub open: &'a Open<'a, 'p>,
    pub choices: [&'a LoopChoice; 2],
    pub solver: &'a Solver,
}

impl Timed<'_, '_> {
    fn localize(&self, index: &Index) -> Index {
        index.rename(&|var| if var == self.choices[1].var { primed(var, 1) } else { var })
    }
}

impl Crossing for Timed<'_, '_> {
    fn choices(&self) -> [&LoopChoice; 2] {
        self.choices
    }

    fn access_pairs(&self) -> impl Iterator<Item = (usize, [&AccessRelation; 2])> {
        std::iter::once((0, self.open.accesses()))
    }

    fn range(&self, _: usize, index: &Index) -> Answer<Option<Range>> {
        self.solver.range(self.open.instances(), &self.localize(index))
    }

    fn binds(&self, var: VarId) -> bool {
        self.open.nest_pair.first.binds(var) || self.open.nest_pair.second.binds(var)
    }
}
