//! Judges two nests by themselves, whatever stands between them.

use std::rc::Rc;

use fusescope_dependence::nest_pair::AccessPair;
use fusescope_dependence::unit::AccessId;
use fusescope_ir::VarId;
use fusescope_poly::{Answer, Solver, Unknown};

use crate::frame::Frame;
use crate::memory::Memory;
use crate::recompute::Recomputation;
use crate::slice::Slice;
use crate::{Dependences, Legality, Schedule, ViolatedDependence, search};

/// Held by position, so that it serves every pair of one shape. Its variables are the pair's slots.
#[derive(Debug)]
pub struct Judgement {
    /// For each buffer through which the nests meet, an access of each.
    pub buffers: Vec<[AccessId; 2]>,
    /// Neither depends on the other.
    pub is_free: bool,
    /// The variables of each nest's spine.
    pub spines: [Vec<usize>; 2],
    /// From depth 1 of their own loops. Never empty.
    pub depths: Vec<AtDepth>,
}

#[derive(Debug)]
pub struct AtDepth {
    pub slice: Slice,
    /// The least pair that fusing iteration by iteration would flip.
    pub violation: Option<ViolatedDependence>,
    pub ruling: Ruling,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    /// As they stand.
    Legal,
    Rearrange(Schedule),
    Recompute(Recomputation),
    Illegal,
    Unknown(Doubt),
}

impl Ruling {
    pub fn is_possible(&self) -> bool {
        !matches!(self, Self::Illegal | Self::Unknown(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Solver(Unknown),
    /// These accesses of the source and the destination may or may not meet.
    Accesses([AccessId; 2]),
    /// Both nests hold operations that are not modelled.
    Opaque,
    /// Something may have to run between them.
    Between,
}

impl Judgement {
    pub(crate) fn new(frame: &Rc<Frame>, solver: &Solver) -> Self {
        let dependences = Dependences::of_pair(frame.clone());
        let mut judge = Judge { frame, dependences: &dependences, solver, repairs: [None, None] };
        let depths = (1..).zip(Slice::all(frame, solver)).map(|(depth, slice)| {
            let (violation, ruling) = match dependences.check(&frame.aligned(depth), solver) {
                Legality::Legal => (None, Ok(Ruling::Legal)),
                Legality::Violated(_, violation) => (Some(violation.clone()), judge.repair(depth, &violation, &slice)),
                Legality::Unknown(why) => (None, Err(why)),
            };
            let ruling = match ruling.unwrap_or_else(|why| Ruling::Unknown(Doubt::Solver(why))) {
                ruling if ruling.is_possible() && judge.are_both_opaque() => Ruling::Unknown(Doubt::Opaque),
                ruling => ruling,
            };
            AtDepth { slice, violation, ruling }
        });
        let buffer = |access_pair: &AccessPair| frame.nest_pair.first.access(access_pair.from).buffer;
        let mut access_pairs: Vec<&AccessPair> = frame.access_pairs.iter().collect();
        access_pairs.sort_by_key(|access_pair| (buffer(access_pair), access_pair.kind));
        access_pairs.dedup_by_key(|access_pair| buffer(access_pair));
        access_pairs.sort_by_key(|access_pair| (access_pair.kind, access_pair.from));
        Self {
            buffers: access_pairs.iter().map(|access_pair| [access_pair.from, access_pair.to]).collect(),
            is_free: frame.is_complete.is_ok() && frame.dependences().next().is_none(),
            spines: frame.spines.each_ref().map(|it| it.loops.iter().map(|it| frame.nest_pair.slot(it.var)).collect()),
            depths: depths.collect(),
        }
    }
}

struct Judge<'a, 'p> {
    frame: &'a Frame<'p>,
    dependences: &'a Dependences<'p>,
    solver: &'a Solver,
    /// What the search found with all dependences, and with only the certain ones.
    repairs: [Option<Answer<Vec<Schedule>>>; 2],
}

impl Judge<'_, '_> {
    fn are_both_opaque(&self) -> bool {
        self.frame.nest_pair.first.opaque().and(self.frame.nest_pair.second.opaque()).is_some()
    }

    fn repair(&mut self, depth: usize, violation: &ViolatedDependence, slice: &Slice) -> Answer<Ruling> {
        let found = self.search(depth, false);
        if let Ok(Some(schedule)) = &found {
            return Ok(Ruling::Rearrange(schedule.renamed(&|var| VarId(self.frame.nest_pair.slot(var) as u32))));
        }
        match Recomputation::find(self.frame, slice, self.solver) {
            Some(recomputation) => Ok(Ruling::Recompute(recomputation)),
            None => found.and_then(|_| self.refuse(depth, violation)),
        }
    }

    /// Illegal only if the dependences that are certain already leave no repair.
    fn refuse(&mut self, depth: usize, violation: &ViolatedDependence) -> Answer<Ruling> {
        if !violation.certain {
            return Ok(Ruling::Unknown(Doubt::Accesses(violation.access_ids)));
        }
        if self.frame.dependences().all(|access_pair| access_pair.exact) {
            return Ok(Ruling::Illegal);
        }
        Ok(match self.search(depth, true)?.map(|hope| self.dependences.check(&hope, self.solver)) {
            Some(Legality::Violated([0, 1], culprit)) => Ruling::Unknown(Doubt::Accesses(culprit.access_ids)),
            Some(Legality::Unknown(why)) => return Err(why),
            _ => Ruling::Illegal,
        })
    }

    fn search(&mut self, depth: usize, hopeful: bool) -> Answer<Option<Schedule>> {
        let search =
            || search::schedules(self.dependences, self.frame.depth(), hopeful, &Memory::default(), self.solver);
        let found = self.repairs[usize::from(hopeful)].get_or_insert_with(search);
        Ok(found.as_ref().map_err(|why| *why)?.get(depth - 1).cloned())
    }
}
