//! Brings the nests of a pin side by side. What stood between them goes before or after them.

use std::ops::Range;

use fusescope_dependence::unit::Unit;
use fusescope_ir::{Condition, Node, walk};
use fusescope_transform::fuse::{Part, append};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Before,
    Member,
    After,
}

/// Consecutive units, each by the positions of its statements in the text.
pub(super) struct Order(Vec<(Range<usize>, Role)>);

type Build<'a> = dyn FnMut(Vec<Part>, &Condition) -> Option<Vec<Node>> + 'a;

impl Order {
    pub fn new<'a>(units: impl Iterator<Item = (&'a Unit<'a>, Role)>) -> Self {
        Self(units.map(|(unit, role)| (unit.stmts[0].order..unit.stmts[0].order + unit.stmts.len(), role)).collect())
    }

    /// Puts what `build` makes of the members, given what holds around them, in their place.
    pub fn gather(&self, body: &mut Vec<Node>, build: &mut Build) -> Option<()> {
        self.descend(body, 0, Condition::TRUE, build)
    }

    fn statements(&self) -> Range<usize> {
        self.0[0].0.start..self.0[self.0.len() - 1].0.end
    }

    /// Finds the innermost block that holds all the units. `start` is the position of the block's first statement.
    fn descend(&self, block: &mut Vec<Node>, start: usize, context: Condition, build: &mut Build) -> Option<()> {
        let (all, mut next) = (self.statements(), start);
        for node in block.iter_mut() {
            let given = match &*node {
                Node::Loop(it) => vec![it.domain()],
                Node::If(it) => vec![it.condition.clone(), it.condition.negated()],
                _ => Vec::new(),
            };
            let mut first = next;
            next += statements(std::slice::from_ref(node));
            for (inner, given) in node.blocks_mut().zip(given) {
                let end = first + statements(inner);
                if first <= all.start && all.end <= end {
                    return self.descend(inner, first, context.and(given), build);
                }
                first = end;
            }
        }
        let mut sorted = Sorted { next: start, ..Sorted::default() };
        self.sort(std::mem::take(block), &Condition::TRUE, &mut sorted);
        *block = [sorted.before, build(sorted.members, &context)?, sorted.after].concat();
        Some(())
    }

    fn sort(&self, block: Vec<Node>, guard: &Condition, sorted: &mut Sorted) {
        let all = self.statements();
        for node in block {
            let own = sorted.next..sorted.next + statements(std::slice::from_ref(&node));
            let unit = self.0.iter().find(|unit| !own.is_empty() && unit.0.contains(&own.start));
            let role = unit.map_or(if own.start < all.end { Role::Before } else { Role::After }, |unit| unit.1);
            match (node, role) {
                (Node::If(it), _) if own.start < all.end && all.start < own.end => {
                    self.sort(it.then, &guard.clone().and(it.condition.clone()), sorted);
                    self.sort(it.otherwise, &guard.clone().and(it.condition.negated()), sorted);
                }
                (node @ Node::Allocate(_), Role::Before) => sorted.before.push(node),
                (node, Role::Member) => sorted.members.push(Part { guard: guard.clone(), body: vec![node] }),
                (node, Role::Before) => append(&mut sorted.before, guard.clone(), vec![node]),
                (node, Role::After) => append(&mut sorted.after, guard.clone(), vec![node]),
            }
            sorted.next = own.end;
        }
    }
}

#[derive(Default)]
struct Sorted {
    before: Vec<Node>,
    members: Vec<Part>,
    after: Vec<Node>,
    /// The position of the next statement.
    next: usize,
}

fn statements(block: &[Node]) -> usize {
    let mut count = 0;
    walk(block, &mut |node| {
        count += usize::from(matches!(node, Node::Statement(_) | Node::Opaque(_) | Node::Define(_)))
    });
    count
}
