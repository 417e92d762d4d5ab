//! Perfect nests of loops whose iterations can be spread as one set.

use fusescope_ir::source::Location;
use fusescope_ir::{Condition, Index, Loop, LoopMode, LoopOrigin, Node, VarId, number_statements, replace, substitute};

use crate::{Rewriter, bound};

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

    /// The points of several axes, of which only the first may have a symbolic count.
    pub fn joint_count(axes: &[Axis]) -> Index {
        let first = axes.first().map_or(1.into(), |axis| axis.count.clone());
        axes.iter().skip(1).fold(first, |count, axis| count * axis.count.constant_term())
    }

    pub fn around(&self, body: Vec<Node>, mode: LoopMode, at: Location) -> Node {
        Node::Loop(Loop { mode, ..Loop::new(self.var, 0.into(), self.count.clone(), body, at, LoopOrigin::Fused) })
    }
}

/// A box of points, and what runs at each. No count uses a variable of the band.
#[derive(Clone, Debug, PartialEq)]
pub struct Band {
    pub axes: Vec<Axis>,
    pub body: Vec<Node>,
    pub at: Location,
}

impl Band {
    /// `outermost`, and the loops of its mode that are perfectly nested in it. Other shapes than a box get a guard.
    pub fn of(rewriter: &Rewriter, outermost: &Loop) -> Self {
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
        Self { axes, body: rewriter.guarded(&Condition::all(guards), body.to_vec()), at }
    }

    /// The most points that it has, unless that is up to a symbol.
    pub fn points(&self, rewriter: &Rewriter) -> Option<i64> {
        rewriter.volume(self.axes.iter().map(|axis| &axis.count))
    }

    pub fn into_loops(self, mode: &LoopMode) -> Vec<Node> {
        self.axes.iter().rev().fold(self.body, |body, axis| vec![axis.around(body, mode.clone(), self.at)])
    }

    /// Makes its statements the originals that the checker holds a transformation of it against.
    pub fn number_statements(&mut self) {
        number_statements(&mut self.body, &self.axes.iter().map(|axis| axis.var).collect::<Vec<_>>());
    }

    /// Cuts the axis at `position` into strips of `length`. The band keeps the strips; the result runs along one.
    pub fn strip_mine(&mut self, rewriter: &mut Rewriter, position: usize, length: i64) -> Axis {
        let whole = self.axes[position].clone();
        let name = rewriter.name(whole.var).to_owned();
        let strips = rewriter.axis(format!("{name}_strip"), whole.count.ceil_div(length));
        let start = strips.index() * length;
        let is_even = bound::is_multiple(&whole.count, length);
        let count = if is_even { length.into() } else { Index::min_of([length.into(), &whole.count - &start]) };
        let within = rewriter.axis(name, count);
        replace(&mut self.body, whole.var, &(start + within.var));
        self.axes[position] = strips;
        within
    }

    /// The same, but an axis that fits in one strip leaves the band whole.
    pub fn cut(&mut self, rewriter: &mut Rewriter, position: usize, length: i64) -> Axis {
        if rewriter.most(&self.axes[position].count).is_some_and(|most| most <= length) {
            return self.axes.remove(position);
        }
        self.strip_mine(rewriter, position, length)
    }

    /// Cuts its last axes into tiles of these sizes. The band keeps the tiles; the result runs over the points of one.
    pub fn tile<const N: usize>(&mut self, rewriter: &mut Rewriter, sizes: [i64; N]) -> [Axis; N] {
        let first = self.axes.len() - N;
        std::array::from_fn(|position| self.strip_mine(rewriter, first + position, sizes[position]))
    }

    /// Counts neighbouring axes as one, in the same order. Only the first may have a symbolic count.
    pub fn coalesce(&mut self, rewriter: &mut Rewriter, axes: std::ops::Range<usize>) {
        let [first, inner @ ..] = &self.axes[axes.clone()] else { return };
        let Some(last) = inner.last() else { return };
        let joined = rewriter.axis(rewriter.name(last.var).to_owned(), Axis::joint_count(&self.axes[axes.clone()]));
        let (mut position, mut values) = (joined.index(), Vec::new());
        for axis in inner.iter().rev() {
            values.push((axis.var, position.modulo(axis.count.constant_term())));
            position = position.floor_div(axis.count.constant_term());
        }
        values.push((first.var, position));
        substitute(&mut self.body, &values);
        self.axes.splice(axes, [joined]);
    }
}
