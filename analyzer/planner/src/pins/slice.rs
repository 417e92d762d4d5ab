//! Runs a verdict's slice of the source in each iteration of the destination.

use fusescope_dependence::nest_pair::variable_in;
use fusescope_ir::{
    BufferId, Condition, Index, Loop, LoopOrigin, Node, VarId, find, for_each_buffer, guarded, walk_mut,
};
use fusescope_legality::frame::DESTINATION;
use fusescope_legality::recompute::Recomputation;
use fusescope_legality::{Engine, Siblings};
use fusescope_transform::copy::redirect;
use fusescope_transform::fuse::change_loop;
use fusescope_transform::normalize::restrict;

use crate::draft::Draft;

pub(super) struct SliceCopy {
    /// The destination's loop that it stands in.
    inside: VarId,
    /// Under which the source runs.
    guard: Condition,
    /// Those of each loop of the source that it narrows.
    bounds: Vec<(VarId, [Index; 2])>,
    copied: Vec<BufferId>,
    written: Vec<BufferId>,
}

impl SliceCopy {
    pub fn new(engine: &Engine, pair: Siblings, depth: usize, recomputation: &Recomputation) -> Self {
        let ([source, destination], frame, judgement) = (engine.units_of(pair), engine.frame(pair), engine.judge(pair));
        let around = &source.stmts[0].loops[..source.level];
        let fixed: Vec<VarId> =
            around.iter().chain(&frame.spines[DESTINATION].loops[..depth]).map(|it| it.var).collect();
        let named = |VarId(at): VarId| match (at as usize).checked_sub(fixed.len()) {
            Some(slot) => variable_in(slot, source, destination),
            None => fixed[at as usize],
        };
        let loops = source.loops().into_iter().zip(&judgement.depths[depth - 1].slice.bounds[source.level..]);
        let narrowed = loops.zip(&recomputation.may_narrow).filter(|((_, bounds), may)| **may && !bounds.is_whole);
        let outside = source.stmts[0].domain.conjuncts().iter().filter(|part| {
            let mut is_inside = around.iter().any(|it| it.domain().conjuncts().contains(part));
            part.for_each_var(&mut |var| is_inside |= source.binds(var));
            !is_inside && source.stmts.iter().all(|stmt| stmt.domain.conjuncts().contains(part))
        });
        Self {
            inside: fixed[fixed.len() - 1],
            guard: Condition::all(outside.cloned()),
            bounds: narrowed
                .map(|(((it, _), ends), _)| (it.var, [&ends.lower, &ends.upper].map(|it| it.rename(&named))))
                .collect(),
            copied: recomputation.copied.iter().map(|&write| source.access(write).buffer).collect(),
            written: source.buffers(true),
        }
    }

    /// `heads` are the outermost loops of the source and the destination. The source goes if nothing else needs it.
    pub fn insert(&self, draft: &mut Draft, body: &mut Vec<Node>, heads: [VarId; 2]) -> Option<()> {
        let source = find(body, &|node| node.as_loop().is_some_and(|it| it.var == heads[0]))?.clone();
        let mut part = guarded(self.guard.clone(), vec![source]);
        walk_mut(&mut part, &mut |node| {
            if let Node::Loop(it) = node
                && let Some((_, [lower, upper])) = self.bounds.iter().find(|bounds| bounds.0 == it.var)
            {
                restrict(it, lower, upper);
            }
        });
        let buffers = draft.make_private(&mut part, &self.copied);
        change_loop(body, self.inside, &mut |mut it| {
            redirect(&mut it.body, &buffers);
            it.body.splice(0..0, std::mem::take(&mut part));
            vec![Node::Loop(Loop { origin: LoopOrigin::Fused, ..it })]
        });
        draft.inherit(heads[1], heads[0]);
        let mut without = body.clone();
        change_loop(&mut without, heads[0], &mut |_| Vec::new());
        let mut is_needed = self.written.iter().any(|&buffer| !draft.program.buffers[buffer].is_temporary());
        for_each_buffer(&without, &mut |buffer, _| is_needed |= self.written.contains(&buffer));
        if !is_needed {
            *body = without;
        }
        Some(())
    }
}
