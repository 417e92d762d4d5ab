//! Judges two nests by themselves, whatever stands between them.

use super::clash::Clash;
use super::frame::{Frame, Level};
use super::recompute::can_recompute;
use super::search;
use super::slice::Slice;
use crate::dependence::link::{Link, Meeting};
use crate::dependence::unit::Spot;
use crate::poly::{Answer, Solver, Unknown};

/// Held by position, so that it serves every pair of one shape.
#[derive(Debug)]
pub struct Judgement {
    /// For each buffer through which the nests meet, an access of each.
    pub buffers: Vec<[Spot; 2]>,
    /// No dependence links them.
    pub is_free: bool,
    /// The slots of the variables of each nest's spine.
    pub spines: [Vec<usize>; 2],
    /// How many loops of each spine stand around all of the nest's sites.
    pub bands: [usize; 2],
    /// From depth 1 of their own loops. Never empty.
    pub depths: Vec<AtDepth>,
}

#[derive(Debug)]
pub struct AtDepth {
    pub slice: Slice,
    pub can_recompute: bool,
    /// The least pair that fusing iteration by iteration would flip.
    pub clash: Option<Clash>,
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
    Accesses([Spot; 2]),
    /// Both nests hold operations that are not modelled.
    Opaque,
}

/// The nests with their dependences, or else with the reads that they share.
pub fn frame<'a, 'p>(meeting: Meeting<'a, 'p>, solver: &Solver, budget: u64) -> (Frame<'a, 'p>, Answer<()>) {
    match meeting.links(true, solver, budget) {
        Ok(links) if links.is_empty() => {
            let shared_reads = meeting.links(false, solver, budget).unwrap_or_default();
            (Frame::new(meeting, shared_reads), Ok(()))
        }
        Ok(links) => (Frame::new(meeting, links), Ok(())),
        Err(why) => (Frame::new(meeting, Vec::new()), Err(why)),
    }
}

impl Judgement {
    pub fn new(meeting: Meeting, solver: &Solver, budget: u64) -> Self {
        let (frame, linked) = frame(meeting, solver, budget);
        let mut judge = Judge { frame: &frame, solver, budget, repairs: [None, None] };
        let depths = (1..).zip(Slice::all(&frame, solver, linked.is_ok())).map(|(depth, slice)| {
            let can_recompute = can_recompute(&frame, &slice);
            let aligned = Level::aligned(depth);
            let flipped = |link: &_| frame.flipped(link, &aligned);
            let clash = linked.and_then(|()| Clash::least(&frame.meeting, frame.dependences(), flipped, solver));
            let ruling = clash.clone().and_then(|clash| judge.rule(depth, clash.as_ref(), can_recompute));
            let ruling = ruling.unwrap_or_else(|why| Ruling::Unknown(Doubt::Solver(why)));
            AtDepth { slice, can_recompute, clash: clash.ok().flatten(), ruling }
        });
        let buffer = |link: &Link| frame.meeting.first.touch(link.from).buffer;
        let mut links: Vec<&Link> = frame.links.iter().collect();
        links.sort_by_key(|link| (buffer(link), link.kind));
        links.dedup_by_key(|link| buffer(link));
        links.sort_by_key(|link| (link.kind, link.from));
        Self {
            buffers: links.iter().map(|link| [link.from, link.to]).collect(),
            is_free: linked.is_ok() && frame.dependences().next().is_none(),
            spines: frame.spines.each_ref().map(|it| it.loops.iter().map(|it| frame.meeting.slot(it.var)).collect()),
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
    fn rule(&mut self, depth: usize, clash: Option<&Clash>, can_recompute: bool) -> Answer<Ruling> {
        let ruling = match clash {
            None => Ruling::Legal,
            Some(clash) => match self.repair(depth, false) {
                Ok(Some(levels)) => Ruling::Rearrange(levels),
                _ if can_recompute => Ruling::Recompute,
                Err(why) => return Err(why),
                Ok(None) => self.refuse(depth, clash)?,
            },
        };
        let both_opaque = self.frame.meeting.first.opaque().and(self.frame.meeting.second.opaque()).is_some();
        let is_possible = matches!(ruling, Ruling::Legal | Ruling::Rearrange(_));
        Ok(if both_opaque && is_possible { Ruling::Unknown(Doubt::Opaque) } else { ruling })
    }

    /// Illegal only if the dependences that are certain already leave no repair.
    fn refuse(&mut self, depth: usize, clash: &Clash) -> Answer<Ruling> {
        if !clash.certain {
            return Ok(Ruling::Unknown(Doubt::Accesses(clash.spots)));
        }
        let frame = self.frame;
        let Some(hope) = frame.dependences().any(|link| !link.exact).then(|| self.repair(depth, true)) else {
            return Ok(Ruling::Illegal);
        };
        let Some(levels) = hope? else { return Ok(Ruling::Illegal) };
        let doubtful = frame.dependences().filter(|link| !link.exact);
        let culprit = Clash::least(&frame.meeting, doubtful, |link| frame.flipped(link, &levels), self.solver)?;
        Ok(culprit.map_or(Ruling::Illegal, |culprit| Ruling::Unknown(Doubt::Accesses(culprit.spots))))
    }

    fn repair(&mut self, depth: usize, hopeful: bool) -> Answer<Option<Vec<Level>>> {
        let search = || search::repairs(self.frame, hopeful, self.solver, self.budget);
        let found = self.repairs[usize::from(hopeful)].get_or_insert_with(search);
        Ok(found.as_ref().map_err(|why| *why)?.get(depth - 1).cloned())
    }
}
