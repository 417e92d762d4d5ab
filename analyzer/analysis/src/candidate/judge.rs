//! Judges two nests by themselves, whatever stands between them.

use fusescope_dependence::nest_pair::{AccessPair, NestPair};
use fusescope_dependence::unit::AccessId;
use fusescope_poly::{Answer, Solver, Unknown};

use super::frame::{Frame, Level};
use super::recompute::can_recompute;
use super::search;
use super::slice::Slice;
use super::violation::ViolatedDependence;

/// Held by position, so that it serves every pair of one shape.
#[derive(Debug)]
pub struct Judgement {
    /// For each buffer through which the nests meet, an access of each.
    pub buffers: Vec<[AccessId; 2]>,
    /// No dependence links them.
    pub is_free: bool,
    /// The slots of the variables of each nest's spine.
    pub spines: [Vec<usize>; 2],
    /// How many loops of each spine stand around all of the nest's statements.
    pub bands: [usize; 2],
    /// From depth 1 of their own loops. Never empty.
    pub depths: Vec<AtDepth>,
}

#[derive(Debug)]
pub struct AtDepth {
    pub slice: Slice,
    pub can_recompute: bool,
    /// The least pair that fusing iteration by iteration would flip.
    pub violation: Option<ViolatedDependence>,
    pub ruling: Ruling,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Legal,
    Rearrange(Vec<Level>),
    Recompute,
    Illegal,
    Unknown(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    Solver(Unknown),
    /// These accesses of the source and the destination may or may not meet.
    Accesses([AccessId; 2]),
    /// Both nests hold operations that are not modelled.
    Opaque,
}

/// The nests with their dependences, or else with the reads that they share.
pub fn frame<'a, 'p>(nest_pair: NestPair<'a, 'p>, solver: &Solver, budget: u64) -> (Frame<'a, 'p>, Answer<()>) {
    match nest_pair.access_pairs(true, solver, budget) {
        Ok(access_pairs) if access_pairs.is_empty() => {
            let shared_reads = nest_pair.access_pairs(false, solver, budget).unwrap_or_default();
            (Frame::new(nest_pair, shared_reads), Ok(()))
        }
        Ok(access_pairs) => (Frame::new(nest_pair, access_pairs), Ok(())),
        Err(why) => (Frame::new(nest_pair, Vec::new()), Err(why)),
    }
}

impl Judgement {
    pub fn new(nest_pair: NestPair, solver: &Solver, budget: u64) -> Self {
        let (frame, linked) = frame(nest_pair, solver, budget);
        let mut judge = Judge { frame: &frame, solver, budget, repairs: [None, None] };
        let depths = (1..).zip(Slice::all(&frame, solver, linked.is_ok())).map(|(depth, slice)| {
            let can_recompute = can_recompute(&frame, &slice);
            let aligned = Level::aligned(depth);
            let flipped = |access_pair: &_| frame.flipped(access_pair, &aligned);
            let violation =
                linked.and_then(|()| ViolatedDependence::least(&frame.nest_pair, frame.dependences(), flipped, solver));
            let ruling = violation.clone().and_then(|violation| judge.rule(depth, violation.as_ref(), can_recompute));
            let ruling = ruling.unwrap_or_else(|why| Ruling::Unknown(Doubt::Solver(why)));
            AtDepth { slice, can_recompute, violation: violation.ok().flatten(), ruling }
        });
        let buffer = |access_pair: &AccessPair| frame.nest_pair.first.access(access_pair.from).buffer;
        let mut access_pairs: Vec<&AccessPair> = frame.access_pairs.iter().collect();
        access_pairs.sort_by_key(|access_pair| (buffer(access_pair), access_pair.kind));
        access_pairs.dedup_by_key(|access_pair| buffer(access_pair));
        access_pairs.sort_by_key(|access_pair| (access_pair.kind, access_pair.from));
        Self {
            buffers: access_pairs.iter().map(|access_pair| [access_pair.from, access_pair.to]).collect(),
            is_free: linked.is_ok() && frame.dependences().next().is_none(),
            spines: frame.spines.each_ref().map(|it| it.loops.iter().map(|it| frame.nest_pair.slot(it.var)).collect()),
            bands: frame.spines.each_ref().map(|spine| spine.band),
            depths: depths.collect(),
        }
    }
}

struct Judge<'f, 'a, 'p> {
    frame: &'f Frame<'a, 'p>,
    solver: &'f Solver,
    budget: u64,
    /// What the search found with all dependences, and with only the certain ones.
    repairs: [Option<Answer<Vec<Vec<Level>>>>; 2],
}

impl Judge<'_, '_, '_> {
    fn rule(&mut self, depth: usize, violation: Option<&ViolatedDependence>, can_recompute: bool) -> Answer<Ruling> {
        let ruling = match violation {
            None => Ruling::Legal,
            Some(violation) => match self.repair(depth, false) {
                Ok(Some(levels)) => Ruling::Rearrange(levels),
                _ if can_recompute => Ruling::Recompute,
                Err(why) => return Err(why),
                Ok(None) => self.refuse(depth, violation)?,
            },
        };
        let both_opaque = self.frame.nest_pair.first.opaque().and(self.frame.nest_pair.second.opaque()).is_some();
        let is_possible = matches!(ruling, Ruling::Legal | Ruling::Rearrange(_));
        Ok(if both_opaque && is_possible { Ruling::Unknown(Doubt::Opaque) } else { ruling })
    }

    /// Illegal only if the dependences that are certain already leave no repair.
    fn refuse(&mut self, depth: usize, violation: &ViolatedDependence) -> Answer<Ruling> {
        if !violation.certain {
            return Ok(Ruling::Unknown(Doubt::Accesses(violation.access_ids)));
        }
        let frame = self.frame;
        let Some(hope) = frame.dependences().any(|access_pair| !access_pair.exact).then(|| self.repair(depth, true))
        else {
            return Ok(Ruling::Illegal);
        };
        let Some(levels) = hope? else { return Ok(Ruling::Illegal) };
        let doubtful = frame.dependences().filter(|access_pair| !access_pair.exact);
        let culprit = ViolatedDependence::least(
            &frame.nest_pair,
            doubtful,
            |access_pair| frame.flipped(access_pair, &levels),
            self.solver,
        )?;
        Ok(culprit.map_or(Ruling::Illegal, |culprit| Ruling::Unknown(Doubt::Accesses(culprit.access_ids))))
    }

    fn repair(&mut self, depth: usize, hopeful: bool) -> Answer<Option<Vec<Level>>> {
        let search = || search::repairs(self.frame, hopeful, self.solver, self.budget);
        let found = self.repairs[usize::from(hopeful)].get_or_insert_with(search);
        Ok(found.as_ref().map_err(|why| *why)?.get(depth - 1).cloned())
    }
}
