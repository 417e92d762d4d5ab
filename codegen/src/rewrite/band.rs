//! Perfect nests of loops whose iterations can be spread as one set.

use fusescope_ir::source::Location;
use fusescope_ir::{Condition, Index, Loop, LoopMode, LoopOrigin, Node, VarId, walk_mut};

use super::touch::any_node;
use super::{Draft, bound};

/// A variable that takes the values 0, 1, … below `count`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub var: VarId,
    pub count: Index,
}

impl Axis {
    pub fn of(inner: &Loop) -> Self {
        Self { var: inner.var, count: inner.upper.clone() }
    }

    pub fn index(&self) -> Index {
        self.var.into()
    }

    pub fn around(&self, body: Vec<Node>, mode: LoopMode, at: Location) -> Node {
        Node::Loop(Loop { mode, ..Loop::new(self.var, 0.into(), self.count.clone(), body, at, LoopOrigin::Fused) })
    }
}

/// A box of points, and what runs at each. No count uses a variable of the band.
#[derive(Clone, Debug)]
pub struct Band {
    pub axes: Vec<Axis>,
    pub body: Vec<Node>,
    pub at: Location,
}

impl Band {
    /// `outermost`, and the loops of its mode that are perfectly nested in it. Other shapes than a box get a guard.
    pub fn of(draft: &Draft, outermost: &Loop) -> Self {
        let mut axes = vec![Axis::of(outermost)];
        let mut guards = Vec::new();
        let mut body = &outermost.body[..];
        loop {
            match body {
                [Node::Loop(inner)] if inner.mode == outermost.mode => {
                    let count = bound::ceiling(&inner.upper, &axes);
                    if count != inner.upper {
                        guards.push(Condition::less(&inner.var.into(), &inner.upper));
                    }
                    axes.push(Axis { var: inner.var, count });
                    body = &inner.body;
                }
                [Node::If(branch)] if branch.otherwise.is_empty() => {
                    guards.push(branch.condition.clone());
                    body = &branch.then;
                }
                _ => break,
            }
        }
        let at = outermost.at;
        Self { axes, body: draft.guarded(&Condition::all(guards), body.to_vec(), at), at }
    }

    /// The most points that it has, unless that is up to a symbol.
    pub fn points(&self, draft: &Draft) -> Option<i64> {
        draft.volume(self.axes.iter().map(|axis| &axis.count))
    }

    pub fn into_loops(self, mode: &LoopMode) -> Vec<Node> {
        self.axes.iter().rev().fold(self.body, |body, axis| vec![axis.around(body, mode.clone(), self.at)])
    }

    /// Cuts the axis at `position` into strips of `length`. The band keeps the strips; the result runs along one.
    pub fn cut(&mut self, draft: &mut Draft, position: usize, length: i64) -> Axis {
        let whole = self.axes[position].clone();
        if draft.most(&whole.count).is_some_and(|most| most <= length) {
            return self.axes.remove(position);
        }
        let name = draft.name(whole.var).to_owned();
        let strips = draft.axis(format!("{name}_strip"), whole.count.ceil_div(length));
        let start = strips.index() * length;
        let within = draft.axis(name, remaining(&whole.count, &start, length));
        substitute(&mut self.body, &[(whole.var, start + within.var)]);
        self.axes[position] = strips;
        within
    }
}

/// How much of a strip of `length` lies below `count`, if it begins at `start`, a multiple of `length`.
pub fn remaining(count: &Index, start: &Index, length: i64) -> Index {
    if bound::is_multiple(count, length) { length.into() } else { Index::min_of([length.into(), count - start]) }
}

/// Replaces variables all through a block.
pub fn substitute(block: &mut [Node], values: &[(VarId, Index)]) {
    let change = |index: &Index| index.substitute(&|var| values.iter().find(|it| it.0 == var).map(|it| it.1.clone()));
    walk_mut(block, &mut |node| match node {
        Node::Loop(inner) => {
            inner.upper = change(&inner.upper);
            if let LoopMode::Reduction(reductions) = &mut inner.mode {
                reductions.iter_mut().flat_map(|it| &mut it.element).for_each(|index| *index = change(index));
            }
        }
        Node::If(branch) => branch.condition = branch.condition.map_indices(&change),
        Node::Statement(statement) => statement.map_indices(&change),
        Node::Allocate(_) | Node::Define(_) | Node::Call(_) | Node::Opaque(_) => {}
    });
}

/// A body with one loop that reduces, and no other loop.
pub struct Around<'a> {
    pub before: &'a [Node],
    pub reduction: &'a Loop,
    pub after: &'a [Node],
}

impl<'a> Around<'a> {
    pub fn of(draft: &Draft, body: &'a [Node]) -> Option<Self> {
        let position = body.iter().position(|node| node.as_loop().is_some())?;
        let (before, reduction, after) = (&body[..position], body[position].as_loop()?, &body[position + 1..]);
        let is_plain = |block| !any_node(block, &|node| matches!(node, Node::Loop(_) | Node::Define(_)));
        let reduces = matches!(reduction.mode, LoopMode::Reduction(_)) && draft.may_spread(reduction);
        let fits = reduces && is_plain(before) && is_plain(after);
        fits.then_some(Self { before, reduction, after })
    }
}
