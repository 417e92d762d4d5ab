//! What the threads of a team do together: shared-out loops, barriers, and reductions across threads.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::{Access, BufferId, Loop, Node, Reduction, accesses, allocations, has_loop};
use fusescope_mapping::storage::Storage;
use fusescope_mapping::{Backend, Footprint, WARP, ceil_div, storage, team, vector};
use fusescope_transform::Band;

use super::grid::{Points, unless_even};
use super::memory::in_array;
use super::{Lowering, arithmetic};
use crate::{Array, Cells, Expr, Operator, Primitive, Scalar, Slot, Space, Stmt};

/// A shared-out loop with at most so many rounds is unrolled, which puts all of its loads in flight at once.
const UNROLLED_ROUNDS: i64 = 8;

/// Without shuffles, so many threads each combine a part of the team's values, and all combine their results.
const GATHERERS: i64 = 16;

pub struct Team {
    pub storage: BTreeMap<BufferId, Storage>,
    /// The private buffers that no other thread sees.
    unshared: BTreeSet<BufferId>,
    /// This thread's number in its team.
    member: Expr,
    /// False for a team past the last point.
    active: Option<Expr>,
    /// Inside a shared-out loop: how many chunks this thread has had before.
    round: Option<Expr>,
    unsynchronized: Unsynchronized,
    /// The arrays that reductions pass values through.
    exchanges: Vec<Slot>,
}

/// What other threads may have done since the last barrier.
#[derive(Clone, Default)]
pub struct Unsynchronized {
    touched: Footprint,
    reads_exchange: bool,
}

impl Lowering<'_> {
    pub(super) fn together(&mut self, active: Option<Expr>, body: &[Node]) {
        let storage = storage::plan(self.rewriter, self.target, self.task);
        let is_shared = |buffer: &BufferId| matches!(storage.get(buffer), Some(Storage::Shared | Storage::Scratch));
        let unshared = allocations(body).into_iter().filter(|buffer| !is_shared(buffer)).collect();
        let member = if self.task.team == self.task.threads { self.thread() } else { self.thread() % self.task.team };
        let member = self.constant("member", member);
        let (unsynchronized, exchanges) = Default::default();
        self.team = Some(Team { storage, unshared, member, active, round: None, unsynchronized, exchanges });
        self.block(body);
    }

    /// The team, where all of its threads run the same code.
    fn whole_team(&mut self) -> Option<&mut Team> {
        self.team.as_mut().filter(|team| team.round.is_none())
    }

    pub(super) fn is_together(&self) -> bool {
        self.team.as_ref().is_some_and(|team| team.round.is_none())
    }

    pub(super) fn round(&self) -> Expr {
        self.team.as_ref().and_then(|team| team.round.clone()).unwrap_or_else(|| 0.into())
    }

    pub(super) fn activity(&mut self) -> Option<Expr> {
        self.whole_team()?.active.clone()
    }

    /// Picks the one thread that stores what all have computed.
    pub(super) fn leader(&mut self) -> Option<Expr> {
        let team = self.whole_team()?;
        team.active.iter().cloned().chain([team.member.operate(Operator::Eq, 0)]).reduce(|a, b| a & b)
    }

    fn member(&self) -> Expr {
        self.team.as_ref().map_or(0.into(), |team| team.member.clone())
    }

    pub(super) fn unsynchronized(&mut self) -> Unsynchronized {
        self.whole_team().map(|team| team.unsynchronized.clone()).unwrap_or_default()
    }

    /// Goes back to an earlier state, as for the other arm of a branch, and gives the present one.
    pub(super) fn resume_from(&mut self, earlier: Unsynchronized) -> Unsynchronized {
        self.whole_team().map(|team| std::mem::replace(&mut team.unsynchronized, earlier)).unwrap_or_default()
    }

    pub(super) fn also_unsynchronized(&mut self, more: &Unsynchronized) {
        if let Some(team) = self.whole_team() {
            team.unsynchronized.touched.extend(&more.touched);
            team.unsynchronized.reads_exchange |= more.reads_exchange;
        }
    }

    fn barrier(&mut self) {
        self.resume_from(Unsynchronized::default());
        self.push(Stmt::Barrier);
    }

    /// One side of a branch. If it has a barrier, it also ends in one: otherwise PoCL lets the first thread decide for
    /// all the branches that follow that barrier.
    pub(super) fn arm(&mut self, block: &[Node]) {
        self.block(block);
        if self.target.backend == Backend::OpenCl
            && has_barrier(&self.kernel.body)
            && !matches!(self.kernel.body.last(), Some(Stmt::Barrier))
        {
            self.barrier();
        }
    }

    fn visible(&self, mut footprint: Footprint) -> Footprint {
        footprint.retain(|buffer| self.team.as_ref().is_some_and(|team| !team.unshared.contains(&buffer)));
        footprint
    }

    /// Waits, if need be, until other threads have finished with what comes next.
    fn before(&mut self, footprint: Footprint) {
        let footprint = self.visible(footprint);
        if self.whole_team().is_some_and(|team| team.unsynchronized.touched.conflicts(&footprint)) {
            self.barrier();
        }
        self.also_unsynchronized(&Unsynchronized { touched: footprint, reads_exchange: false });
    }

    pub(super) fn before_access(&mut self, access: &Access) {
        if self.is_together() {
            self.before(Footprint::of_access(self.rewriter, access));
        }
    }

    pub(super) fn team_loop(&mut self, inner: &Loop) {
        if let Some(band) = team::spread(self.rewriter, inner, self.task.team) {
            return self.spread(inner, band);
        }
        let touched = self.visible(Footprint::with_private(self.rewriter, &inner.body));
        let before = self.unsynchronized();

        self.plain_loop(inner, |this| {
            let left = this.unsynchronized();
            if left.reads_exchange || left.touched.conflicts(&touched) {
                this.barrier();
            }
        });
        // The loop may not run at all.
        self.also_unsynchronized(&before);
    }

    fn spread(&mut self, source: &Loop, mut band: Band) {
        self.at = source.at;
        let is_owned =
            |buffer| matches!(self.team.as_ref().and_then(|it| it.storage.get(buffer)), Some(Storage::Owned { .. }));
        let owns = accesses(&band.body).iter().any(|access| is_owned(&access.buffer));
        if !owns {
            vector::put_best_axis_last(self.rewriter, &mut band);
        }
        let lanes = if owns {
            self.task.lanes
        } else {
            vector::aligned(self.rewriter, self.target, &band, self.row_multiple.unwrap_or(1))
        };
        self.before(Footprint::of(self.rewriter, &band.body));
        let partials = self.open_reductions(&source.mode, lanes);
        let (points, size) = (Points { axes: &band.axes, lanes }, self.task.team);
        let total = self.total(&points);
        let run = |this: &mut Self, round: Expr, point: Expr| {
            this.team.iter_mut().for_each(|team| team.round = Some(round.clone()));
            this.enter(&points, point);
            band.axes.last().into_iter().for_each(|axis| this.chunk(axis, lanes, &band.body));
            this.team.iter_mut().for_each(|team| team.round = None);
        };
        let rounds = total.as_index().map(|total| ceil_div(total, size));
        let rounds =
            rounds.filter(|rounds| owns || *rounds == 1 || (*rounds <= UNROLLED_ROUNDS && !has_loop(&band.body)));
        let active = self.activity();
        self.only_if(active, |this| match rounds {
            Some(rounds) => this.unrolled("turn", rounds, |this, round| {
                let point = this.named("share", &round * size + this.member());
                this.only_if(unless_even(&point, &total, size), |this| run(this, round, point));
            }),
            None => this
                .repeat("share", [this.member(), total, size.into()], false, |this, point| run(this, 0.into(), point)),
        });
        self.close_reductions(partials, Self::across_team);
    }

    /// The combination of all members' values, in every member.
    fn across_team(&mut self, own: Expr, reduction: &Reduction) -> Expr {
        let source = self.rewriter.buffer(reduction.buffer);
        let (held, size) = (arithmetic::held(source.element), self.task.team);
        let total = self.mutable(&format!("{}_all", source.name), own);
        let include = |this: &mut Self, other: Expr| {
            let both = this.combine(reduction, &this.read(total), &other.convert(held));
            this.push(Stmt::Set(total, both));
        };
        let value = self.read(total).convert(in_array(held));
        let shuffles = self.target.backend == Backend::Cuda && self.task.threads >= WARP;
        if shuffles {
            for distance in (0..size.min(WARP).ilog2()).rev() {
                let other = value.apply(Primitive::Shuffle(1 << distance), &[]);
                // Every thread must shuffle, and `||` may skip its right side.
                let other = if held == Scalar::Bool { self.constant("other", other) } else { other };
                include(self, other);
            }
            if size <= WARP {
                return self.read(total);
            }
        }
        let array = self.exchange(&value);
        let cell = |offset: Expr| Cells { array, offset, lanes: 1, aligned: false };
        let first = self.team_in_group() * size;
        let (parts, stride) = if shuffles { (size / WARP, WARP) } else { (size.min(GATHERERS), 1) };
        self.push(Stmt::Store(cell(self.thread()), value.clone()));
        self.barrier();
        if !shuffles && size > parts {
            self.only_if(Some(self.member().operate(Operator::Lt, parts)), |this| {
                this.repeat("other", [parts.into(), size.into(), parts.into()], false, |this, other| {
                    include(this, this.fetch(cell(this.thread() + other)));
                });
                this.push(Stmt::Store(cell(this.thread()), value));
            });
            self.barrier();
        }
        self.push(Stmt::Set(total, self.fetch(cell(first.clone())).convert(held)));
        self.repeat("other", [1.into(), parts.into(), 1.into()], true, |this, other| {
            include(this, this.fetch(cell(first + other * stride)));
        });
        self.also_unsynchronized(&Unsynchronized { reads_exchange: true, ..Unsynchronized::default() });
        self.read(total)
    }

    /// A shared cell for each thread, which no other thread still reads.
    fn exchange(&mut self, value: &Expr) -> Slot {
        if self.unsynchronized().reads_exchange {
            self.barrier();
        }
        let scalar = value.ty.scalar;
        let mut known = self.team.iter().flat_map(|team| &team.exchanges).copied();
        known.find(|array| self.kernel.arrays[*array].scalar == scalar).unwrap_or_else(|| {
            let space = Space::Shared(self.task.threads);
            let array =
                self.kernel.arrays.push(Array { label: "exchange".to_owned(), scalar, bytes: scalar.bytes(), space });
            self.team.iter_mut().for_each(|team| team.exchanges.push(array));
            array
        })
    }
}

fn has_barrier(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::For(inner) => has_barrier(&inner.body),
        Stmt::If(_, then, otherwise) => has_barrier(then) || has_barrier(otherwise),
        _ => matches!(statement, Stmt::Barrier),
    })
}
