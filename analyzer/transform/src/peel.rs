//! Takes guards out of innermost loops, so that a compiler can vectorise them.
//!
//! Such a loop becomes a prologue, a steady part in which the guards at its edges hold, and an epilogue. Loops further
//! out are never copied, so the text grows by a constant factor at most.

use fusescope_ir::interval::Intervals;
use fusescope_ir::{Branch, Condition, Index, Loop, Node, Program, any_node};

use crate::copy::renew;
use crate::guards::sort_into_trees;
use crate::normalize::dissolve;

/// A shorter loop gains too little to pay for its copies.
const FEWEST_TRIPS: i64 = 16;

/// An outermost loop stays one loop, as the plan says, unless it is known to be at least this long.
const LONG: i64 = 1024;

pub fn peeled(program: &mut Program, mut node: Node) -> Vec<Node> {
    if !matches!(node, Node::Call(_)) {
        node.blocks_mut().for_each(|inner| sort_into_trees(program, inner));
    }
    let is_short = |outer: &Loop| outer.trip_count().as_constant().is_none_or(|trips| trips < LONG);
    if node.as_loop().is_some_and(|outer| is_short(outer) && guards(&outer.body).is_some()) {
        return vec![node];
    }
    block(program, vec![node], &mut Intervals::default())
}

fn block(program: &mut Program, nodes: Vec<Node>, ranges: &mut Intervals) -> Vec<Node> {
    let mut done = Vec::with_capacity(nodes.len());
    for mut node in nodes {
        if let Node::Loop(inner) = &node {
            ranges.enter(inner);
            if let Some(parts) = split(program, inner, ranges) {
                done.extend(parts);
                continue;
            }
        }
        if !matches!(node, Node::Call(_)) {
            node.blocks_mut().for_each(|inside| *inside = block(program, std::mem::take(inside), ranges));
        }
        done.push(node);
    }
    done
}

/// The constraints `index >= 0` that would settle guards of an innermost loop. `None` for any other loop.
fn guards(body: &[Node]) -> Option<Vec<Index>> {
    let mut found = Vec::new();
    for node in body {
        match node {
            Node::Statement(_) | Node::Allocate(_) => {}
            Node::If(branch) => {
                branch.condition.conjuncts().iter().for_each(|part| match part {
                    Condition::AtLeastZero(index) => found.extend([index.clone(), -index - 1]),
                    Condition::Zero(index) => found.extend([index - 1, -index - 1]),
                    _ => {}
                });
                found.extend(guards(&branch.then)?.into_iter().chain(guards(&branch.otherwise)?));
            }
            _ => return None,
        }
    }
    Some(found)
}

fn split(program: &mut Program, inner: &Loop, ranges: &mut Intervals) -> Option<Vec<Node>> {
    let candidates = guards(&inner.body).filter(|_| inner.step == 1 && !is_search(&inner.body))?;
    let (mut lower, mut upper) = (inner.lower.clone(), inner.upper.clone());
    // What holds in the steady part, and which of that the loop's variable has no part in.
    let (mut facts, mut invariants) = (Vec::new(), Vec::new());
    let enough = (ranges.of(&(&upper - &lower)).max.min(1 << 20) / 2).max(FEWEST_TRIPS);
    for guard in candidates {
        let slope = guard.coefficient(inner.var);
        let rest = guard.plus_scaled(&inner.var.into(), -slope);
        if rest.uses(inner.var) || facts.contains(&guard) || facts.contains(&(-&guard - 1)) {
            continue;
        }
        let (from, to) = match slope {
            0 => (lower.clone(), upper.clone()),
            1.. => (Index::max_of([lower.clone(), (-rest).ceil_div(slope)]), upper.clone()),
            _ => (lower.clone(), Index::min_of([upper.clone(), rest.floor_div(slope.checked_neg()?) + 1])),
        };
        let (values, trips) = (ranges.of(&guard), &to - &from);
        let holds_mostly = slope != 0 || values.max >= values.min.saturating_neg();
        if holds_mostly && !trips.is_overflowed() && most(&trips, ranges) >= enough {
            (lower, upper) = (from, to);
            invariants.extend((slope == 0 && values.min < 0).then(|| Condition::at_least_zero(guard.clone())));
            facts.push(guard);
        }
    }
    if facts.is_empty() {
        return None;
    }
    let prologue_end = Index::min_of([lower.clone(), inner.upper.clone()]);
    let epilogue_start = Index::max_of([lower.clone(), upper.clone()]);
    let mut parts = Vec::new();
    if lower != inner.lower {
        parts.extend(part(program, inner, &inner.lower, &prologue_end, &[], ranges));
    }
    parts.extend(part(program, inner, &lower, &upper, &facts, ranges));
    if upper != inner.upper {
        parts.extend(part(program, inner, &epilogue_start, &inner.upper, &[], ranges));
    }
    if invariants.is_empty() {
        return Some(parts);
    }
    let (condition, otherwise) = (Condition::all(invariants), vec![Node::Loop(inner.clone())]);
    Some(vec![Node::If(Branch { condition, then: parts, otherwise, at: inner.at })])
}

/// Whether a body picks one of many parts, none of which is a steady one.
fn is_search(body: &[Node]) -> bool {
    let forks =
        |node: &Node| node.blocks().iter().all(|side| matches!(side, [Node::If(it)] if !it.otherwise.is_empty()));
    body.iter().any(forks)
}

/// An upper bound of a trip count, in which equal symbols of its two ends cancel.
fn most(trips: &Index, ranges: &Intervals) -> i64 {
    let choices = trips.min_choices();
    let own = ranges.of(trips).max;
    if choices.len() == 1 { own } else { choices.iter().map(|choice| most(choice, ranges)).fold(own, i64::min) }
}

/// The iterations from `lower` to below `upper`, without the guards that are settled there.
fn part(
    program: &mut Program,
    inner: &Loop,
    lower: &Index,
    upper: &Index,
    facts: &[Index],
    ranges: &mut Intervals,
) -> Vec<Node> {
    let mut part = Loop { lower: lower.clone(), upper: upper.clone(), ..inner.clone() };
    ranges.enter(&part);
    part.body = settled(std::mem::take(&mut part.body), facts, ranges);
    let is_idle = !any_node(&part.body, &|node| matches!(node, Node::Statement(_)));
    let mut nodes = match part.trip_count().as_constant() {
        _ if is_idle => Vec::new(),
        Some(..=0) => Vec::new(),
        Some(1) => {
            renew(program, &mut part.body);
            // A branch that is always taken ends the allocations inside it, and prints as its contents.
            let (at, then) = (part.at, dissolve(program, part));
            return vec![Node::If(Branch { condition: Condition::TRUE, then, otherwise: Vec::new(), at })];
        }
        _ => vec![Node::Loop(part)],
    };
    renew(program, &mut nodes);
    nodes
}

fn settled(nodes: Vec<Node>, facts: &[Index], ranges: &Intervals) -> Vec<Node> {
    let is_known = |index: &Index| {
        let follows = |fact: &Index| (index - fact).as_constant().is_some_and(|slack| slack >= 0);
        ranges.of(index).min >= 0 || facts.iter().any(follows)
    };
    let decide = |part: &Condition| match part {
        Condition::AtLeastZero(index) if is_known(index) => Condition::TRUE,
        Condition::AtLeastZero(index) if is_known(&(-index - 1)) => Condition::FALSE,
        Condition::Zero(index) if is_known(&(index - 1)) || is_known(&(-index - 1)) => Condition::FALSE,
        _ if ranges.prove(part) => Condition::TRUE,
        _ => part.clone(),
    };
    let mut done = Vec::with_capacity(nodes.len());
    for node in nodes {
        let Node::If(branch) = node else {
            done.push(node);
            continue;
        };
        let condition = Condition::all(branch.condition.conjuncts().iter().map(decide));
        let (then, otherwise) = (settled(branch.then, facts, ranges), settled(branch.otherwise, facts, ranges));
        match condition {
            _ if condition.is_true() => done.extend(then),
            _ if condition.is_false() => done.extend(otherwise),
            _ => done.push(Node::If(Branch { condition, then, otherwise, at: branch.at })),
        }
    }
    done
}
