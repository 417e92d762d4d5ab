//! Deals the points of a band out to work-groups and threads.

use fusescope_ir::{Index, outer_buffers};
use fusescope_manifest::{Formula, Symbols};
use fusescope_mapping::{Backend, WGSL_GROUPS, ceil_div, chunk_counts};
use fusescope_transform::Axis;

use super::Lowering;
use crate::{Builtin, Expr, For, Operator, Primitive, Scalar, Stmt};

/// The points of a box in row-major order, with the last axis in chunks of `lanes`.
pub struct Points<'a> {
    pub axes: &'a [Axis],
    pub lanes: i64,
}

impl Points<'_> {
    fn counts(&self) -> Vec<Index> {
        chunk_counts(self.axes, self.lanes)
    }
}

impl Lowering<'_> {
    /// Writes the whole kernel, and gives the number of its work-groups.
    pub(super) fn grid(&mut self, host: &mut Symbols) -> Formula {
        let task = self.task;
        outer_buffers(&task.band.body).into_iter().for_each(|buffer| _ = self.global(buffer, None));
        let points = Points { axes: &task.band.axes, lanes: task.point_lanes() };
        let (rounds, each_group) = (task.rounds(self.target), task.points_per_group(self.target));
        let total = self.total(&points);
        let (slot, group) = self.declare("group", Scalar::Index.lanes(1));
        let mut body = self.nested(|this| match task.team {
            1 => this.unrolled("turn", rounds, |this, round| {
                let point = this.named("point", (&group * rounds + round) * task.threads + this.thread());
                this.only_if(unless_even(&point, &total, each_group), |this| {
                    this.enter(&points, point);
                    match task.band.axes.last() {
                        Some(axis) => this.chunk(axis, points.lanes, &task.band.body),
                        None => this.block(&task.band.body),
                    }
                });
            }),
            _ => {
                let point = this.named("point", &group * each_group + this.team_in_group());
                let active = unless_even(&point, &total, each_group).map(|active| this.constant("active", active));
                // A team without a point still has to reach every barrier.
                let point = if active.is_some() { point.apply(Primitive::Min, &[&(&total - 1)]) } else { point };
                this.enter(&points, point);
                this.together(active, &task.band.body);
            }
        });
        let counts = points
            .counts()
            .into_iter()
            .map(|count| host.formula(&self.rewriter.program, &self.rewriter.simplify(&count)));
        let mut groups = Formula::product(counts).ceil_div(each_group);
        let needed = (total + (each_group - 1)) / each_group;
        if self.globals.iter().any(|global| global.copies.is_some()) {
            groups = Formula::least([groups, task.most_groups_with_scratch().into()]);
            body.extend((task.team > 1).then_some(Stmt::Barrier));
            let (from, step) = (Builtin::Group.into(), Builtin::Groups.into());
            self.push(Stmt::For(For { counter: slot, from, below: needed, step, unroll: false, body }));
        } else {
            self.push(Stmt::Let(slot, Builtin::Group.into()));
            let is_folded = self.target.backend == Backend::Wgsl && needed.as_index().is_none_or(|it| it > WGSL_GROUPS);
            self.only_if(is_folded.then(|| group.operate(Operator::Lt, needed)), |this| this.kernel.body.extend(body));
        }
        groups
    }

    pub(super) fn thread(&self) -> Expr {
        if self.task.threads == 1 { 0.into() } else { Builtin::Thread.into() }
    }

    pub(super) fn team_in_group(&self) -> Expr {
        if self.task.team == self.task.threads { 0.into() } else { self.thread() / self.task.team }
    }

    pub(super) fn total(&mut self, points: &Points) -> Expr {
        let counts = points.counts();
        self.note_product(&counts);
        let total = counts.iter().fold(Expr::from(1), |total, count| total * self.index(count));
        self.named("points", total)
    }

    /// Gives each axis its value at the point with this number.
    pub(super) fn enter(&mut self, points: &Points, mut number: Expr) {
        let mut values = Vec::new();
        for (position, count) in points.counts().iter().enumerate().rev() {
            if position == 0 {
                values.push(number);
                break;
            }
            let count = self.index(count);
            number = self.named("rest", number);
            values.push(&number % &count);
            number = number / count;
        }
        for (position, (axis, value)) in points.axes.iter().zip(values.into_iter().rev()).enumerate() {
            let value = if position + 1 == points.axes.len() { value * points.lanes } else { value };
            let value = self.constant(self.rewriter.name(axis.var), value);
            self.values.insert(axis.var, value);
        }
    }
}

/// That `point` is below `total`, unless points that come in batches of this size always are.
pub fn unless_even(point: &Expr, total: &Expr, batch: i64) -> Option<Expr> {
    let is_even =
        batch == 1 || total.as_index().is_some_and(|total| ceil_div(total, batch).saturating_mul(batch) == total);
    (!is_even).then(|| point.operate(Operator::Lt, total))
}
