//! Loops in their plainest form: counted from 0 in steps of 1, and without what their context decides.

use fusescope_ir::{Branch, Condition, Index, Loop, Node, Program, has_loop, map_indices};
use fusescope_poly::Solver;

use crate::copy::reindex;
use crate::{Axis, Rewriter, bound};

/// Afterwards the subscripts say how fast the loop moves through memory.
pub fn count_from_zero(program: &mut Program, inner: &mut Loop) {
    if inner.step == 1 && inner.lower == Index::default() {
        return;
    }
    let (var, value) = (inner.var, Index::from(inner.var) * inner.step + &inner.lower);
    reindex(program, &mut inner.body, &|index| index.replace(var, &value));
    let ends = if inner.lower.is_linear() { inner.upper.min_choices() } else { vec![inner.upper.clone()] };
    let counts = ends.into_iter().map(|end| (end - &inner.lower).ceil_div(inner.step));
    (inner.upper, inner.lower, inner.step) = (Index::min_of(counts), 0.into(), 1);
}

/// The body of a loop that runs once.
pub fn dissolve(program: &mut Program, mut inner: Loop) -> Vec<Node> {
    reindex(program, &mut inner.body, &|index| index.replace(inner.var, &inner.lower));
    inner.body
}

/// Counts every loop from 0, drops what the ranges show never runs, and gives each private buffer one shape for all
/// iterations of the loops `around`.
pub fn block(rewriter: &mut Rewriter, nodes: Vec<Node>, around: &mut Vec<Axis>) -> Vec<Node> {
    let mut done = Vec::with_capacity(nodes.len());
    for mut node in nodes {
        match node {
            Node::Loop(mut inner) => {
                count_from_zero(&mut rewriter.program, &mut inner);
                inner.upper = rewriter.simplify(&inner.upper);
                if rewriter.ranges.of(&inner.upper).max > 0 {
                    rewriter.enter(&Axis::of(&inner));
                    around.push(Axis::of(&inner));
                    let body = block(rewriter, std::mem::take(&mut inner.body), around);
                    around.pop();
                    // A loop of one iteration would hide that its statements merely follow their neighbours.
                    if inner.upper.as_constant() == Some(1) && !around.is_empty() && !has_loop(&body) {
                        done.extend(dissolve(&mut rewriter.program, Loop { body, ..inner }));
                    } else {
                        done.push(simplified(rewriter, Node::Loop(inner), body));
                    }
                }
            }
            Node::If(Branch { condition, then, otherwise, at }) => {
                let condition = rewriter.unproved(&condition.map_indices(&|index| rewriter.simplify(index)));
                if condition.is_true() || rewriter.ranges.prove(&condition.negated()) {
                    done.extend(block(rewriter, if condition.is_true() { then } else { otherwise }, around));
                } else {
                    let (then, otherwise) = (block(rewriter, then, around), block(rewriter, otherwise, around));
                    done.push(Node::If(Branch { condition, then, otherwise, at }));
                }
            }
            Node::Allocate(buffer) if !around.is_empty() => {
                let roomy = |extent: &Index| {
                    let extent = rewriter.simplify(extent);
                    rewriter.most(&extent).map_or_else(|| bound::ceiling(&extent, around), Index::from)
                };
                rewriter.program.buffers[buffer].shape = rewriter.buffer(buffer).shape.iter().map(roomy).collect();
                done.push(node);
            }
            _ => {
                map_indices(std::slice::from_mut(&mut node), &|index| rewriter.simplify(index));
                done.push(node);
            }
        }
    }
    done
}

/// A loop around a body that is simplified already. Its reductions must go on spelling their elements as that does.
fn simplified(rewriter: &Rewriter, mut header: Node, body: Vec<Node>) -> Node {
    map_indices(std::slice::from_mut(&mut header), &|index| rewriter.simplify(index));
    header.blocks_mut().zip([body]).for_each(|(block, body)| *block = body);
    header
}

/// Removes the divisions, choices and guards that the loops around them decide.
pub fn simplify(block: &mut Vec<Node>, context: &Condition, solver: &Solver) {
    let simpler = |index: &Index| solver.simplify(index, context);
    for mut node in std::mem::take(block) {
        match &mut node {
            Node::Statement(statement) => statement.map_indices(&simpler),
            Node::Loop(inner) => {
                (inner.lower, inner.upper) = (simpler(&inner.lower), simpler(&inner.upper));
                let inside = context.clone().and(inner.domain());
                simplify(&mut inner.body, &inside, solver);
            }
            Node::If(branch) => {
                let condition = branch.condition.map_indices(&simpler);
                branch.condition = solver.gist(&condition, context).unwrap_or(condition);
                simplify(&mut branch.then, &context.clone().and(branch.condition.clone()), solver);
                if branch.condition.is_true() {
                    block.append(&mut branch.then);
                    continue;
                }
                simplify(&mut branch.otherwise, &context.clone().and(branch.condition.negated()), solver);
            }
            _ => {}
        }
        block.push(node);
    }
}

/// Leaves a loop only its iterations with `lower <= var < upper`.
pub fn restrict(it: &mut Loop, lower: &Index, upper: &Index) {
    let start = Index::max_of([it.lower.clone(), lower.clone()]);
    it.lower = it.lower.plus_scaled(&(start - &it.lower).ceil_div(it.step), it.step);
    it.upper = Index::min_of([it.upper.clone(), upper.clone()]);
}
