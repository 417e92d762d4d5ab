//! Gives scratch that a loop allocates one shape for all iterations, so that the loops around it are free to change.

use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Condition, Index, Node, VarId};

use super::draft::Draft;

pub(super) fn widen(draft: &mut Draft, block: &[Node], loops: &mut Vec<VarId>, domain: &Condition) {
    for node in block {
        match node {
            Node::Loop(inner) => {
                loops.push(inner.var);
                widen(draft, &inner.body, loops, &domain.clone().and(inner.domain()));
                loops.pop();
            }
            Node::If(_) => node.blocks().into_iter().for_each(|inner| widen(draft, inner, loops, domain)),
            Node::Allocate(buffer) if draft.program.buffers[*buffer].is_temporary() => {
                let widest = |extent: &Index| largest(draft, extent, loops, domain).unwrap_or_else(|| extent.clone());
                draft.program.buffers[*buffer].shape =
                    draft.program.buffers[*buffer].shape.iter().map(widest).collect();
            }
            _ => {}
        }
    }
}

/// The largest value of an extent that changes with the loops, as a constant or in terms of the symbols.
fn largest(draft: &Draft, extent: &Index, loops: &[VarId], domain: &Condition) -> Option<Index> {
    let is_varying = |index: &Index| index.any_var(&mut |var| loops.contains(&var));
    let value = primed(*loops.first().filter(|_| is_varying(extent))?, 1);
    if let Some(most) = draft.solver.range(domain, extent).ok()??.max {
        return Some(most.into());
    }
    let values = domain.clone().and(Condition::equal(&value.into(), extent));
    Some(draft.solver.bounds(&values, value, loops, &Condition::TRUE).ok()??.1 - 1)
}
