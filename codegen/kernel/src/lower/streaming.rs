//! For a processor: stores that bypass the caches, and the prefetches and loads that keep up with them.

use fusescope_ir::{Access, BufferId, Loop, Node, VarId, accesses};
use fusescope_manifest::{Formula, Symbols};
use fusescope_mapping::ahead::STREAMED_BYTES;
use fusescope_mapping::locality::{self, Stride};
use fusescope_mapping::vector;
use fusescope_transform::Rewriter;

use super::Lowering;
use super::memory::{Element, Place};
use crate::{Expr, Kernel, Operator, Primitive, Slot, Space, Stmt};

/// A shorter loop would lose more at its ends than streaming gains.
const STREAMED_VECTORS: i64 = 32;

/// Loads that overlap along a row, as a stencil's do. Each would cross a cache line, so only the foremost reads memory.
/// The others are cut from its vector and the one before.
struct Window<'a> {
    /// Each with how many elements it lies behind the foremost, which comes first.
    loads: Vec<(&'a Access, usize)>,
    before: Slot,
}

impl Lowering<'_> {
    /// A variant is for large sizes, at which the results of the highest rank are large.
    pub(super) fn is_likely_large(&self, buffer: BufferId) -> bool {
        let shape = |buffer| &self.rewriter.buffer(buffer).shape;
        self.row_multiple.is_some()
            && !shape(buffer).iter().any(|extent| extent.any_var(&mut |var| self.values.contains_key(&var)))
            && accesses(&self.task.band.body)
                .iter()
                .all(|it| !it.is_write() || it.subscripts.len() <= shape(buffer).len())
    }

    /// If the one store of a long loop can be streamed from some iteration on: that iteration, the first of a line.
    pub(super) fn first_streamed(&mut self, inner: &Loop, lanes: i64) -> Option<Expr> {
        let [Node::Statement(statement)] = &inner.body[..] else { return None };
        let mut writes = statement.accesses.iter().filter(|access| access.is_write());
        let (access, None) = (writes.next()?, writes.next()) else { return None };
        let Place::Array { array, .. } = self.place(access.buffer) else { return None };
        let fits = matches!(self.kernel.arrays[array].space, Space::Global { streams: true, .. })
            && !self.places.contains_key(&access.buffer)
            && self.rewriter.most(&inner.upper).is_none_or(|count| count >= STREAMED_VECTORS * lanes)
            && Stride::of(self.rewriter, access, inner.var) == Stride::One
            && !locality::is_aligned(self.rewriter, access, inner.var, lanes, self.row_multiple.unwrap_or(1));
        fits.then(|| {
            self.values.insert(inner.var, 0.into());
            let offset = self.offset(&Element::of(access));
            (Expr::from(lanes) - offset % lanes) % lanes
        })
    }

    /// Puts the streamed stores from `start` on behind the rest. Where a line takes two instructions, a compiler would
    /// otherwise spread them among the arithmetic, and lines would leave for memory half written.
    pub(super) fn stream_last(&mut self, start: usize) {
        let Kernel { arrays, body, .. } = &mut self.kernel;
        let is_streamed = |statement: &Stmt| {
            matches!(statement, Stmt::Store(cells, _)
                if matches!(arrays[cells.array].space, Space::Global { streams: true, may_alias: false, .. }))
        };
        let is_plain = |statement: &Stmt| matches!(statement, Stmt::Let(..) | Stmt::Store(..) | Stmt::Line(_));
        if body.get(start..).is_none_or(|own| !own.iter().all(is_plain) || !own.iter().any(is_streamed)) {
            return;
        }
        let mut stores = Vec::new();
        for statement in body.split_off(start) {
            if is_streamed(&statement) {
                stores.extend(body.pop_if(|last| matches!(last, Stmt::Line(_))).into_iter().chain([statement]));
            } else {
                body.push(statement);
            }
        }
        body.extend(stores);
    }

    pub(super) fn prefetch(&mut self, var: VarId) {
        for (_, access) in self.prefetches.clone().iter().filter(|(inside, _)| *inside == var) {
            let element = Element::of(access);
            let place = self.place(access.buffer);
            let cells = self.cells(&place, &element);
            self.kernel.body.extend(cells.map(Stmt::Prefetch));
        }
    }

    /// Runs in vectors from iteration `first` on.
    pub(super) fn peeled_loop(&mut self, inner: &Loop, lanes: i64, first: Expr) {
        let (name, count) = (self.rewriter.name(inner.var), self.count(&inner.upper));
        let first = self.named(&format!("{name}_start"), first.apply(Primitive::Min, &[&count]));
        let end = self.named(&format!("{name}_end"), (&count - &first) / lanes * lanes + &first);
        self.one_by_one(inner, [0.into(), first.clone()]);
        self.is_peeled = true;
        self.only_if(Some(first.operate(Operator::Lt, &end)), |this| {
            let mut windows = Vec::new();
            this.values.insert(inner.var, first.clone());
            this.in_vectors(inner.var, lanes, |this| windows = this.open_windows(inner));
            this.repeat(name, [first, end.clone(), lanes.into()], false, |this, first| {
                this.values.insert(inner.var, first);
                this.prefetch(inner.var);
                this.in_vectors(inner.var, lanes, |this| {
                    windows.iter().for_each(|window| this.slide(window));
                    this.block(&inner.body);
                    this.in_windows.clear();
                });
            });
        });
        self.is_peeled = false;
        self.one_by_one(inner, [end, count]);
    }

    /// The windows of a parallel loop, as they stand before its first vector.
    fn open_windows<'a>(&mut self, inner: &'a Loop) -> Vec<Window<'a>> {
        let (lanes, mut loads) = (self.width(), accesses(&inner.body));
        loads.retain(|access| {
            !access.is_write()
                && !vector::splits_lanes(&inner.body[0], inner.var)
                && Stride::of(self.rewriter, access, inner.var) == Stride::One
        });
        let placed = loads.into_iter().filter_map(|it| Some((it, locality::flat_offset(self.rewriter, it)?)));
        let (mut placed, mut windows) = (Vec::from_iter(placed), Vec::new());
        placed.sort_by_key(|(_, offset)| offset.constant_term());
        while let Some((foremost, front)) = placed.pop() {
            let mut loads = vec![(foremost, 0)];
            placed.retain(|(access, offset)| {
                let behind = (&front - offset).as_constant().map(|behind| behind as usize);
                let behind = behind.filter(|behind| access.buffer == foremost.buffer && *behind < lanes);
                loads.extend(behind.map(|behind| (*access, behind)));
                behind.is_none()
            });
            if let Some(&(hindmost, behind)) = loads.get(1) {
                let start = self.load(&Element::of(hindmost));
                let start = self.named("t", start);
                let picks = (0..lanes).map(|lane| start.lane((lane + behind) % lanes)).collect();
                windows.push(Window { loads, before: self.mutable("before", Expr::pack(picks)) });
            }
        }
        windows
    }

    fn slide(&mut self, Window { loads, before }: &Window) {
        let (lanes, front) = (self.width(), self.load(&Element::of(loads[0].0)));
        let both = [self.read(*before), self.named("t", front)];
        for &(access, behind) in loads {
            let picks = (lanes - behind..2 * lanes - behind).map(|at| both[at / lanes].lane(at % lanes));
            let value = if behind == 0 { both[1].clone() } else { self.constant("t", Expr::pack(picks.collect())) };
            self.in_windows.push((access.clone(), value));
        }
        self.push(Stmt::Set(*before, both[1].clone()));
    }
}

/// At least zero if a result is large enough to be streamed.
pub fn streaming_test(rewriter: &Rewriter, buffer: BufferId, host: &mut Symbols) -> Formula {
    let buffer = rewriter.buffer(buffer);
    let elements = Formula::product(buffer.shape.iter().map(|extent| host.formula(&rewriter.program, extent)));
    Formula::sum([elements, (-STREAMED_BYTES / buffer.element.bytes() as i64).into()])
}
