//! Readies the loops that are written anew for a compiler that will vectorise them.

use std::collections::BTreeMap;

use fusescope_check::{Prover, verify_replacement};
use fusescope_ir::{
    Access, BufferId, Condition, Index, Loop, LoopOrigin, Node, Program, Subscript, accesses, allocations, any_node,
    for_each_statement, for_each_statement_mut, guarded, number_statements,
};
use fusescope_poly::Solver;
use fusescope_transform::{accumulator, normalize, peel};

use crate::lanes::straighten;
use crate::lineage::Lineages;
use crate::source::{Source, list_statements};
use crate::survey::may_be_value;

/// A shorter loop is unrolled, and saves next to nothing.
const FEWEST_TRIPS: i64 = 4;

/// The nodes to write for one of the function's body.
pub fn finished(
    source: &Source,
    program: &mut Program,
    node: Node,
    (prover, solver): (&Prover, &Solver),
    lineages: &mut Lineages,
) -> Vec<Node> {
    let mut nodes = unguarded(source, program, node, prover, solver);
    lineages.trace(source, program, &nodes, prover);
    promote_accumulators(program, &mut nodes, &mut Vec::new());
    straighten(source, program, &mut nodes, lineages);
    nodes
}

/// Without guards in its innermost loops, if the checker confirms that. Those of lanes become masks, and go only if
/// they always hold.
fn unguarded(source: &Source, program: &mut Program, node: Node, prover: &Prover, solver: &Solver) -> Vec<Node> {
    let fused = vec![node];
    if !any_node(&fused, &|node| matches!(node, Node::If(_))) {
        return fused;
    }
    let mut whole = fused.clone();
    number_statements(&mut whole, &[]);
    let mut has_lanes = false;
    for_each_statement(&fused, &mut |statement| {
        has_lanes |= source.loops_around(statement).iter().any(|it| it.origin == LoopOrigin::Lanes);
    });
    let mut parts = if has_lanes { whole.clone() } else { peel::peeled(program, whole[0].clone()) };
    if has_lanes {
        normalize::simplify(&mut parts, &Condition::TRUE, solver);
    }
    let verify = || verify_replacement(&Condition::TRUE, (program, whole.clone()), (program, parts.clone()), prover);
    if parts == whole || verify().is_err() {
        return fused;
    }
    // The check took the fused statements for the originals. From here on they name the source's again.
    let mut copied = Vec::new();
    list_statements(&fused, &mut Vec::new(), &mut copied);
    for_each_statement_mut(&mut parts, &mut |statement| {
        let (unpeeled, around) = &copied[statement.id.0 as usize];
        let value = |var| Some(statement.instance[around.iter().position(|it| it.var == var)?].clone());
        statement.instance = unpeeled.instance.iter().map(|index| index.substitute(&value)).collect();
        statement.id = unpeeled.id;
    });
    parts
}

/// Keeps the element that an innermost loop updates again and again in a value, and stores it once.
///
/// A compiler does this itself only if it knows that no other store of the loop reaches the element. It seldom knows
/// that of arguments, and a fused loop has the stores of several nests. `known` holds the condition under which each
/// loop around the block runs at all.
fn promote_accumulators(program: &mut Program, block: &mut Vec<Node>, known: &mut Vec<Condition>) {
    for mut node in std::mem::take(block) {
        let (elements, runs) = match &node {
            Node::Loop(inner) => (accumulators(program, inner), Condition::less(&inner.lower, &inner.upper)),
            _ => (Vec::new(), Condition::TRUE),
        };
        if elements.is_empty() {
            if !matches!(node, Node::Call(_)) {
                known.push(runs);
                node.blocks_mut().for_each(|inner| promote_accumulators(program, inner, known));
                known.pop();
            }
            block.push(node);
            continue;
        }
        let (at, mut nodes) = (node.at(), vec![node]);
        for (buffer, element) in elements {
            accumulator::promote(program, &mut nodes, (buffer, &element), &Condition::TRUE, at);
        }
        // The element of a loop that does not run may not exist.
        block.extend(if known.contains(&runs) { nodes } else { guarded(runs, nodes) });
    }
}

/// Each element that the loop updates in every iteration, where it touches no other of that buffer.
fn accumulators(program: &Program, inner: &Loop) -> Vec<(BufferId, Vec<Index>)> {
    let is_plain = |node: &Node| matches!(node, Node::Statement(_) | Node::If(_) | Node::Allocate(_));
    let is_short = inner.trip_count().as_constant().is_some_and(|trips| trips < FEWEST_TRIPS);
    if is_short || any_node(&inner.body, &|node| !is_plain(node)) {
        return Vec::new();
    }
    let (mut classes, own) = (BTreeMap::<BufferId, Vec<&Access>>::new(), allocations(&inner.body));
    for access in accesses(&inner.body) {
        classes.entry(program.storage_class(access.buffer)).or_default().push(access);
    }
    let unguarded = inner.body.iter().flat_map(|node| match node {
        Node::Statement(statement) => &statement.accesses[..],
        _ => &[],
    });
    let stays = |subscript: &Subscript| subscript.as_affine().filter(|index| !index.uses(inner.var)).cloned();
    let accumulator = |store: &Access| {
        let element = store.subscripts.iter().map(stays).collect::<Option<Vec<_>>>()?;
        // Taking the class out leaves each buffer with one store.
        let all = classes.remove(&program.storage_class(store.buffer))?;
        let is_alike = |access: &&Access| access.is_at(store.buffer, &element) && access.when.is_none();
        let is_in_memory = !own.contains(&store.buffer) && !may_be_value(program, store.buffer);
        (is_in_memory && !all[0].is_write() && all.iter().all(is_alike)).then_some((store.buffer, element))
    };
    unguarded.filter(|access| access.is_write()).filter_map(accumulator).collect()
}
