//! Runs, in each iteration of a consumer's loop, the box of the producer's iterations that it needs.

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Condition, Index, Loop, LoopOrigin, Node, guarded, replace};
use fusescope_transform::copy::redirect;
use fusescope_transform::normalize::{restrict, simplify};

use super::Offer;
use super::producer::{Producer, Tie};
use crate::draft::{Draft, Scope};
use crate::{Strategy, tree};
use fusescope_cost::estimate::{self, Footprint};

/// The consumer's loops that hold every read, outermost first.
pub(super) fn path<'a>(producer: &Producer, consumer: &'a Loop) -> Vec<&'a Loop> {
    let next = |outer: &&'a Loop| {
        let mut readers = outer.body.iter().filter(|node| producer.is_read_in(node));
        readers.next()?.as_loop().filter(|_| readers.next().is_none())
    };
    std::iter::successors(Some(consumer), next).collect()
}

/// Whether the bounds of a slice would be simple enough to prove and to run.
pub(super) fn is_plain(draft: &Draft, producer: &Producer, consumer: &Loop) -> bool {
    /// Each division or choice multiplies the cases of every bound.
    const MOST: usize = 1;
    let of_stmt = |stmt: &PolyStatement| {
        let subscripts = stmt.accesses.iter().flat_map(|relation| relation.element.iter().flatten());
        let mut count: usize = subscripts.map(Index::divisions_and_extrema).sum();
        stmt.domain.for_each_index(&mut |index| count += index.divisions_and_extrema());
        count
    };
    let mut readers = PolyStatement::under(&draft.program, consumer);
    readers.retain(|stmt| producer.is_read_in(stmt.node));
    readers.iter().chain(&PolyStatement::under(&draft.program, &producer.nest)).all(|stmt| of_stmt(stmt) <= MOST)
}

/// The slice for the last loop of `path`, and what it costs.
pub(super) fn offer(draft: &Draft, producer: &Producer, path: &[&Loop], scope: &Scope) -> Option<(Offer, Vec<Node>)> {
    let inside = path.iter().fold(scope.clone(), |around, header| around.inside(header, false));
    let mut readers = PolyStatement::within(&draft.program, &path.last()?.body);
    readers.retain(|stmt| producer.is_read_in(stmt.node));
    let (mut headers, mut body) = tree::unwrap_band(producer.nest.clone(), producer.ties.len());
    let mut origins = Vec::new();
    for (header, tie) in headers.iter_mut().zip(&producer.ties) {
        let needed = tie.as_ref().and_then(|tie| needed(draft, producer, tie, &readers, &inside.context));
        if let Some((lower, upper)) = needed {
            origins
                .extend(lower.max_choices().into_iter().rfind(|x| x.as_constant().is_none()).map(|x| (header.var, x)));
            restrict(header, &lower, &upper);
        }
    }
    // Each loop counts from the corner of the box, as the threads of a work-group do.
    for mut header in headers.into_iter().rev() {
        if let Some((var, origin)) = origins.iter().find(|entry| entry.0 == header.var) {
            replace(&mut body, *var, &(origin + *var));
            header.lower = Index::max_of(header.lower.max_choices().iter().map(|choice| choice - origin));
            header.upper = Index::min_of(header.upper.min_choices().iter().map(|choice| choice - origin));
        }
        body = vec![Node::Loop(Loop { body, origin: LoopOrigin::Fused, ..header })];
    }
    let mut part = guarded(producer.guard.clone(), body);
    simplify(&mut part, &inside.context, draft.solver);
    let part = without_single_iterations(part);

    let stmts = PolyStatement::within(&draft.program, &part);
    let mut held = Footprint::default();
    for stmt in &stmts {
        let extents = inside.sizes.extents(stmt);
        let outputs = stmt.accesses.iter().filter(|relation| producer.outputs.contains(&relation.buffer));
        outputs.for_each(|relation| held.add(&extents, relation, None, &draft.program));
    }
    let runs = inside.executions / scope.executions;
    let footprint = held.bytes(&draft.program);
    let offer = Offer {
        depth: path.len(),
        work: estimate::work(&stmts, &inside.sizes) * runs,
        bytes_read: producer.bytes_written.min(footprint * runs),
        footprint,
        ..Offer::new(Strategy::Recompute)
    };
    Some((offer, part))
}

/// The bounds of a tied loop over the iterations that some reader needs.
fn needed(
    draft: &Draft,
    producer: &Producer,
    tie: &Tie,
    readers: &[PolyStatement],
    context: &Condition,
) -> Option<(Index, Index)> {
    let mut cases = Vec::new();
    for stmt in readers {
        let reads = stmt.statement()?.accesses.iter().filter(|access| producer.feeds(access));
        let mut values: Vec<Index> = reads.map(|read| producer.iteration(tie, read)).collect::<Option<_>>()?;
        values.sort_unstable();
        // Of values that differ by a constant, only the ends matter.
        for run in values.chunk_by(|a, b| a.terms() == b.terms()) {
            let between = Condition::within(&tie.var.into(), &run[0], &(&run[run.len() - 1] + 1));
            let case = draft.solver.eliminate(&between.and(stmt.domain.clone()), &stmt.vars).ok()?;
            cases.extend((!cases.contains(&case)).then_some(case));
        }
    }
    draft.solver.bounds(&Condition::any(cases), tie.var, &[], context).ok()?
}

fn without_single_iterations(block: Vec<Node>) -> Vec<Node> {
    let mut done = Vec::with_capacity(block.len());
    for mut node in block {
        node.blocks_mut().for_each(|inner| *inner = without_single_iterations(std::mem::take(inner)));
        match node {
            Node::Loop(mut inner) if inner.trip_count().as_constant() == Some(1) => {
                replace(&mut inner.body, inner.var, &inner.lower);
                done.append(&mut inner.body);
            }
            node => done.push(node),
        }
    }
    done
}

/// Puts a slice before the first read in the loop at `depth` of the consumer's path.
pub(super) fn insert(draft: &mut Draft, producer: &Producer, consumer: &mut Loop, depth: usize, mut part: Vec<Node>) {
    let Some(first) = consumer.body.iter().position(|node| producer.is_read_in(node)) else { return };
    match &mut consumer.body[first] {
        Node::Loop(inner) if depth > 1 => insert(draft, producer, inner, depth - 1, part),
        _ => {
            let buffers = draft.make_private(&mut part, &producer.outputs);
            redirect(&mut consumer.body, &buffers);
            consumer.body.splice(first..first, part);
        }
    }
}
