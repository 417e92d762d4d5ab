//! Loops, and what stands in and between them.

use fusescope_ir::{Index, VarId};
use rand::Rng;

use super::access::inline;
use super::buffers::{Memref, Role};
use super::{Counter, Generator, Size, applied, applied_map, variable_name};

/// A loop bound: the maximum or minimum of `choices`.
fn bound(extreme: &str, choices: &[Index]) -> String {
    match choices {
        [only] if only.as_constant().is_some() || only.as_var().is_some_and(super::is_symbol) => {
            only.text(&variable_name)
        }
        [_] => applied_map(choices),
        _ => format!("{extreme} {}", applied_map(choices)),
    }
}

pub(super) fn loop_header(var: VarId, lower: &[Index], upper: &[Index], step: i64) -> String {
    let step = if step == 1 { String::new() } else { format!(" step {step}") };
    format!("affine.for {} = {} to {}{step}", variable_name(var), bound("max", lower), bound("min", upper))
}

impl Generator {
    /// Writes `count` nests over data of mostly this rank. The last one writes an argument.
    pub(super) fn nests(&mut self, count: usize, rank: usize) {
        let timed = self.chance(0.18).then(|| self.random.random_range(0..count - 1));
        let timed = timed.map_or(0..0, |first| first..self.random.random_range(first + 2..=count));
        for position in 0..count {
            if timed.contains(&position) && position == timed.start {
                self.begin_outer();
            }
            let is_last = position + 1 == count;
            if is_last || self.chance(0.1) || self.risk(1.0) {
                self.update(is_last);
            } else {
                self.produce(rank);
            }
            if position + 1 == timed.end {
                self.end();
                self.memrefs.retain(|memref| memref.role != Role::Scratch);
            }
            if !is_last {
                self.between();
            }
        }
    }

    /// A loop around several nests: over time, or over a batch, which subscripts use.
    fn begin_outer(&mut self) {
        let (var, steps) = (self.new_variable(), self.pick(&[2, 3]));
        self.open(loop_header(var, &[0.into()], &[steps.into()], 1));
        if self.chance(0.5) {
            self.loops.push(Counter { var, first: 0, limit: Size::constant(steps) });
        }
    }

    fn between(&mut self) {
        if self.risk(0.6) {
            let source = self.source();
            let value = self.read(source);
            if self.depth == 1 && self.chance(0.5) {
                self.scalars.push(value);
            } else {
                let target = self.target();
                self.overwrite(&target, &value);
            }
        }
        if self.features.indirection && self.depth == 1 && self.risk(0.9) {
            self.view();
        }
        if self.features.indirection && self.risk(0.8) {
            self.other_operation();
        }
        if self.depth == 1 && self.risk(0.3) {
            self.total();
        }
        if self.depth == 1 && self.risk(0.5) {
            self.free_early();
        }
    }

    /// A loop whose result later nests may use.
    fn total(&mut self) {
        let source = self.source();
        let limit = self.limits(source, 1)[0];
        let (counter, header) = self.partial_loop(limit);
        let result = self.carry(counter, &header, source, "%zero", "addf");
        self.scalars.push(result);
    }

    pub(super) fn target(&mut self) -> Memref {
        self.pick(&self.memrefs.clone())
    }

    /// Loop limits that follow a source's shape, some cut short to make room for a stencil.
    fn limits(&mut self, source: usize, rank: usize) -> Vec<Size> {
        let Memref { shape, role, .. } = self.memrefs[source].clone();
        let limits = (0..rank).map(|depth| {
            let followed = shape.get(depth).filter(|_| role.is_temporary() && !self.risk(0.4));
            let limit = followed.copied().unwrap_or(self.sizes[depth.min(2)]);
            let cut = if self.chance(0.25) { self.pick(&[1, 2, 2]) } else { 0 };
            let floor = if limit.symbol.is_some() { 0 } else { 1 };
            Size { least: (limit.least - cut).max(floor), ..limit }
        });
        limits.collect()
    }

    pub(super) fn begin(&mut self, counter: Counter, header: String) {
        self.open(header);
        self.loops.push(counter);
    }

    pub(super) fn end(&mut self) {
        self.loops.pop();
        self.close();
    }

    /// Opens a loop, or a pair of tile loops, over all of `0..limit`.
    fn begin_whole(&mut self, limit: Size, may_tile: bool) -> Index {
        let (var, mut lower, mut upper) = (self.new_variable(), Index::default(), vec![limit.index()]);
        if may_tile && self.risk(0.3) {
            let (tile, width) = (self.new_variable(), self.pick(&[2, 3, 4]));
            self.open(loop_header(tile, &[lower], &upper, width));
            lower = tile.into();
            upper.push(&lower + width);
        }
        self.begin(Counter { var, first: 0, limit }, loop_header(var, &[lower], &upper, 1));
        var.into()
    }

    /// The header of a loop over some of `0..limit`.
    fn partial_loop(&mut self, limit: Size) -> (Counter, String) {
        let (var, first) =
            (self.new_variable(), if self.chance(0.1) || self.risk(0.7) { self.pick(&[1, 2]) } else { 0 });
        let (mut lower, mut upper) = (vec![Index::from(first)], vec![limit.index()]);
        if let Some(outer) = self.loops.last().copied().filter(|_| self.risk(0.8)) {
            match self.pick(&["above", "below", "band"]) {
                "above" => lower = vec![Index::from(outer.var) + first],
                "below" if limit.margin_over(outer.limit) >= 0 => upper = vec![Index::from(outer.var) + 1],
                _ => {
                    lower.push(Index::from(outer.var) - 1);
                    upper.push(Index::from(outer.var) + 2);
                }
            }
        }
        let step = if self.risk(0.6) { self.pick(&[2, 2, 3]) } else { 1 };
        (Counter { var, first, limit }, loop_header(var, &lower, &upper, step))
    }

    /// Opens an `affine.parallel` over all of `0..limit`.
    fn begin_parallel(&mut self, limit: Size) -> Index {
        let var = self.new_variable();
        let header = format!("affine.parallel ({}) = (0) to ({})", variable_name(var), inline(&limit.index()));
        self.begin(Counter { var, first: 0, limit }, header);
        var.into()
    }

    /// Closes all that was opened since there were so many blocks and loops.
    fn close_to(&mut self, (depth, loops): (usize, usize)) {
        self.loops.truncate(loops);
        while self.depth > depth {
            self.close();
        }
    }

    /// A nest that writes every cell of a new temporary.
    fn produce(&mut self, rank: usize) {
        let (source, outside) = (self.source(), (self.depth, self.loops.len()));
        let reduces = self.chance(0.2);
        let rank = if reduces { self.pick(&[rank - 1, rank.min(2)]) } else { rank };
        let limits = self.limits(source, rank);
        let mut order: Vec<usize> = (0..rank).collect();
        if self.risk(0.5) {
            order.reverse();
        }
        let temporary = self.allocate(order.iter().map(|at| limits[*at]).collect());
        let is_parallel = self.features.indirection && self.risk(0.3);
        let mut position = Vec::new();
        for (level, limit) in limits.iter().enumerate() {
            let var = if is_parallel {
                self.begin_parallel(*limit)
            } else {
                self.begin_whole(*limit, level == 0 && rank < 3)
            };
            position.push(if self.risk(0.25) { limit.index() - 1 - var } else { var });
        }
        let element: Vec<Index> = order.iter().map(|at| position[*at].clone()).collect();
        let write = |this: &mut Self, source: usize| {
            let value = this.expression(source);
            this.store(&value, &temporary, &element, false);
        };
        if reduces {
            self.reduce(source, &temporary, &element, true);
        } else if self.risk(0.4) {
            self.branch(true, |this, is_then| write(this, if is_then { source } else { 0 }));
        } else {
            write(self, source);
        }
        if !is_parallel && self.risk(0.3) {
            self.side_effect();
        }
        self.close_to(outside);
        self.memrefs.push(temporary);
    }

    /// A nest that writes some cells of something that already has values.
    fn update(&mut self, is_last: bool) {
        let (source, outside) = (self.source(), (self.depth, self.loops.len()));
        let outputs: Vec<Memref> = self.memrefs.iter().filter(|memref| memref.role == Role::Output).cloned().collect();
        let target = match self.pick(&["source", "any", "output"]) {
            "any" if is_last && self.risk(2.0) => self.memrefs[0].clone(),
            "source" if !is_last => self.memrefs[source].clone(),
            "any" if !is_last => self.target(),
            _ => self.pick(&[&outputs[0], &outputs[0], &outputs[1]]).clone(),
        };
        let rank = target.shape.len().max(self.memrefs[source].shape.len()).max(1);
        for (level, limit) in self.limits(source, rank).into_iter().enumerate() {
            if level > 0 && self.risk(0.4) {
                self.side_effect();
            }
            let (counter, header) = self.partial_loop(limit);
            self.begin(counter, header);
        }
        let write = |this: &mut Self| {
            let value = this.expression(source);
            this.overwrite(&target, &value);
        };
        if self.risk(0.6) {
            let has_else = self.chance(0.4);
            self.branch(has_else, |this, _| write(this));
        } else if let Some(element) = self.element(&target).filter(|_| rank < 3 && self.chance(0.12)) {
            let starts_afresh = self.chance(0.5);
            self.reduce(source, &target, &element, starts_afresh);
        } else {
            write(self);
        }
        self.end();
        if rank > 1 && self.risk(0.4) {
            self.side_effect();
        }
        self.close_to(outside);
    }

    fn side_effect(&mut self) {
        if self.features.indirection && self.chance(0.15) {
            return self.call();
        }
        let (source, target) = (self.source(), self.target());
        let value = self.read(source);
        self.overwrite(&target, &value);
    }

    /// Stores a value, or adds it in place.
    fn overwrite(&mut self, target: &Memref, value: &str) {
        let Some(element) = self.element(target) else { return };
        if self.loops.len() <= element.len() && !self.chance(0.25) {
            return self.store(value, target, &element, true);
        }
        let old = self.load(target, &element, false);
        let sum = self.value(format!("arith.addf {old}, {value} : f32"));
        self.store(&sum, target, &element, false);
    }

    /// An inner loop that sums into one element, through memory or through `iter_args`.
    fn reduce(&mut self, source: usize, target: &Memref, element: &[Index], starts_afresh: bool) {
        let limit = self.limits(source, self.loops.len() + 1)[self.loops.len()];
        let ((counter, header), op) = (self.partial_loop(limit), self.pick(&["addf", "addf", "addf", "maximumf"]));
        if self.chance(0.4) {
            let start = if starts_afresh { "%zero".to_owned() } else { self.load(target, element, false) };
            let result = self.carry(counter, &header, source, &start, op);
            return self.store(&result, target, element, false);
        }
        if starts_afresh {
            self.store("%zero", target, element, false);
        }
        self.begin(counter, header);
        let (term, partial) = (self.expression(source), self.load(target, element, false));
        let next = self.value(format!("arith.{op} {partial}, {term} : f32"));
        self.store(&next, target, element, false);
        self.end();
    }

    /// A loop that folds values of `source` through `iter_args`. Returns its result.
    fn carry(&mut self, counter: Counter, header: &str, source: usize, start: &str, op: &str) -> String {
        let (result, partial) = (self.name("v"), self.name("v"));
        self.begin(counter, format!("{result} = {header} iter_args({partial} = {start}) -> (f32)"));
        let term = self.expression(source);
        let next = self.value(format!("arith.{op} {partial}, {term} : f32"));
        self.line(format!("affine.yield {next} : f32"));
        self.end();
        result
    }

    /// An `affine.if` on the open loops. `fill` is told whether it fills the first block.
    fn branch(&mut self, has_else: bool, fill: impl Fn(&mut Self, bool)) {
        let loops = self.loops.clone();
        let (counter, other) = (self.pick(&loops), self.pick(&loops));
        let var = Index::from(counter.var);
        let (constraints, relation) = self.pick(&[
            (vec![&var - 2], " >= 0"),
            (vec![counter.limit.index() - 3 - &var], " >= 0"),
            (vec![&var - 1, -&var + 3], " >= 0"),
            (vec![&var * 2 - other.var - 1], " >= 0"),
            (vec![var.modulo(2)], " == 0"),
            (vec![&var - 1], " == 0"),
        ]);
        self.open(format!("affine.if {}", applied("affine_set", ":", &constraints, relation)));
        fill(self, true);
        if has_else {
            self.depth -= 1;
            self.open("} else");
            fill(self, false);
        }
        self.close();
    }
}
