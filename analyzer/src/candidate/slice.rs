//! The iterations of the source that one iteration of the destination needs.

use super::frame::{DESTINATION, Frame};
use crate::dependence::link::Link;
use crate::dependence::site::{primed, unprimed};
use crate::ir::{Condition, Index, Loop, VarId, VariableKind};
use crate::poly::{Answer, Solver};

/// A box around `{ destination[d0, d1, …] -> source[i] }`.
#[derive(Debug)]
pub struct Slice {
    /// How many loop variables of the destination are fixed, those around both nests included.
    pub depth: usize,
    /// For each loop around and in the source. Variable `k` is `dk` below `depth`, and then the slot `k - depth`.
    pub bounds: Vec<Bounds>,
}

#[derive(Debug)]
pub struct Bounds {
    pub lower: Index,
    /// Exclusive.
    pub upper: Index,
    /// The slice needs every iteration of the loop.
    pub is_whole: bool,
}

impl Slice {
    /// At `depth` of the destination's own loops. A loop that the solver cannot narrow keeps its own bounds.
    pub fn new(frame: &Frame, depth: usize, solver: &Solver) -> Self {
        let (source, level) = (frame.meeting.first, frame.meeting.first.level);
        let around = source.loops_of(0)[..level].iter().chain(&frame.spines[DESTINATION].loops[..depth]);
        let fixed: Vec<VarId> = around.map(|it| primed(it.var, 1)).collect();
        let by_position = |index: &Index| {
            index.rename(&|var| {
                let position = fixed.iter().position(|&other| unprimed(other) == unprimed(var));
                VarId(position.unwrap_or_else(|| fixed.len() + frame.meeting.slot(var)) as u32)
            })
        };
        let cutter = Cutter { frame, solver, context: frame.domain(DESTINATION, depth - 1), fixed: &fixed };
        let shared = (0..level as u32).map(|k| Bounds {
            lower: VarId(k).into(),
            upper: Index::from(VarId(k)) + 1,
            is_whole: false,
        });
        let own = source.loops().into_iter().map(|(it, level)| {
            let whole = [&it.lower, &it.upper].map(by_position);
            let narrowed = cutter.narrow(it, level).ok().flatten();
            let [lower, upper] = narrowed.map_or_else(|| whole.clone(), |ends| ends.each_ref().map(by_position));
            Bounds { is_whole: lower == whole[0] && upper == whole[1], lower, upper }
        });
        Self { depth: fixed.len(), bounds: shared.chain(own).collect() }
    }

    /// Whether it moves with the destination's own loops, which start at `level`.
    pub fn moves(&self, level: usize) -> bool {
        let own = level as u32..self.depth as u32;
        let mut ends = self.bounds.iter().flat_map(|bounds| [&bounds.lower, &bounds.upper]);
        ends.any(|end| end.any_var(&mut |var| own.contains(&var.0)))
    }
}

struct Cutter<'f, 'a, 'p> {
    frame: &'f Frame<'a, 'p>,
    solver: &'f Solver,
    /// The values of `fixed`.
    context: Condition,
    fixed: &'f [VarId],
}

impl Cutter<'_, '_, '_> {
    /// `None` if no linked access stands in the loop.
    fn narrow(&self, it: &Loop, level: usize) -> Answer<Option<[Index; 2]>> {
        let meeting = &self.frame.meeting;
        let is_inside = |link: &&Link| meeting.first.sites[link.from.site].vars.get(level) == Some(&it.var);
        let mut needed = Vec::new();
        for link in self.frame.links.iter().filter(is_inside) {
            let pair = meeting.pair(link);
            let varying = pair.first.varying.iter().chain(&pair.second.varying).map(|symbol| &symbol.0);
            let others = pair.first.vars.iter().chain(&pair.second.vars).chain(varying).copied();
            let others: Vec<VarId> = others.filter(|var| *var != it.var && !self.fixed.contains(var)).collect();
            let shadow = self.solver.eliminate(&link.overlap, &others)?;
            if !needed.contains(&shadow) {
                needed.push(shadow);
            }
        }
        let Some((lower, upper)) = self.solver.bounds(&Condition::any(needed), it.var, &[], &self.context)? else {
            return Ok(None);
        };
        // Where the destination needs nothing, the bounds must not stray out of the loop.
        let variables = &meeting.program.variables;
        let is_steady = |end: &&Index| !end.any_var(&mut |var| variables[var].kind == VariableKind::Loop);
        let lower = Index::max_of([&lower].into_iter().chain(Some(&it.lower).filter(is_steady)).cloned());
        let upper = Index::min_of([&upper].into_iter().chain(Some(&it.upper).filter(is_steady)).cloned());
        Ok(Some([self.solver.simplify(&lower, &self.context)?, self.solver.simplify(&upper, &self.context)?]))
    }
}
