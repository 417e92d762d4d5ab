//! Subscripts, loads, stores and the arithmetic between them.

use fusescope_ir::Index;
use rand::Rng;
use rand::seq::SliceRandom;

use super::buffers::{Memref, POSITIONS, Role};
use super::{Counter, Generator, Size, applied_map, is_symbol, variable_name};

/// Above every seeded integer, be it the interpreter's or `equiv`'s.
const POSITION_LIMIT: i64 = 4;

impl Generator {
    /// An element that the open loops keep inside the buffer. `None` if the buffer may be empty while they run.
    pub(super) fn element(&mut self, memref: &Memref) -> Option<Vec<Index>> {
        let mut counters = self.loops.clone();
        if self.risk(0.7) {
            counters.shuffle(&mut self.random);
        } else if counters.len() > memref.shape.len() && self.chance(0.4) {
            counters.remove(0);
        }
        let subscripts = memref.shape.iter().enumerate().map(|(dimension, extent)| {
            let subscript = match counters.get(dimension).filter(|_| !self.risk(0.15)) {
                Some(counter) => self.subscript(*counter, *extent),
                None => self.fixed_subscript(*extent),
            };
            let stray =
                if self.features.out_of_bounds && self.chance(0.15) { self.pick(&[-2, -1, 1, 2, 6]) } else { 0 };
            Some(subscript? + stray)
        });
        subscripts.collect()
    }

    fn fixed_subscript(&mut self, extent: Size) -> Option<Index> {
        (extent.least > 0).then(|| self.pick(&[0.into(), extent.index() - 1, (extent.least / 2).into()]))
    }

    fn subscript(&mut self, counter: Counter, extent: Size) -> Option<Index> {
        let (var, margin) = (Index::from(counter.var), extent.margin_over(counter.limit));
        if margin >= -counter.first && !self.risk(0.7) {
            let nearest = margin.min(0);
            let shifts = self.chance(if margin > 2 { self.hazard } else { 0.6 });
            return Some(var + if shifts { self.random.random_range(-counter.first..=margin.min(2)) } else { nearest });
        }
        let loops = self.loops.clone();
        let (other, last) = (self.pick(&loops), counter.limit.most() - 1);
        let modulus = self.pick(&[2, 3, 4, extent.least]);
        let choices = [
            (margin >= 0, counter.limit.index() - 1 - &var),
            (margin >= 0, extent.index() - 1 - &var),
            (2 * last + 1 < extent.least, &var * 2 + self.pick(&[0, 1])),
            (margin >= 0 || last / 2 < extent.least, var.floor_div(2)),
            (margin >= 0, var.ceil_div(3)),
            ((1..=extent.least).contains(&modulus), (&var + self.pick(&[0, 1, 2])).modulo(modulus)),
            (last + other.limit.most() <= extent.least, &var + other.var),
        ];
        let fitting: Vec<Index> = choices.into_iter().filter(|choice| choice.0).map(|choice| choice.1).collect();
        if fitting.is_empty() { self.fixed_subscript(extent) } else { Some(self.pick(&fitting)) }
    }

    /// The dialect of the operation, and `%memref[…] : type`.
    fn place(&mut self, memref: &Memref, element: &[Index], may_scatter: bool) -> (&'static str, String) {
        let is_plain = !(self.features.indirection && self.risk(0.3));
        let mut subscripts = Vec::new();
        for (subscript, extent) in element.iter().zip(&memref.shape) {
            subscripts.push(if !is_plain && may_scatter && extent.least >= POSITION_LIMIT && self.chance(0.5) {
                self.position()
            } else if subscript.as_var().is_none() && (!is_plain || self.risk(0.5)) {
                self.value(format!("affine.apply {}", applied_map(std::slice::from_ref(subscript))))
            } else if is_plain {
                inline(subscript)
            } else {
                subscript.text(&variable_name)
            });
        }
        let dialect = if is_plain { "affine" } else { "memref" };
        (dialect, format!("{}[{}] : {}", memref.name, subscripts.join(", "), memref.ty))
    }

    /// A subscript that depends on data.
    fn position(&mut self) -> String {
        let at = self.loops.last().map_or("0".to_owned(), |counter| variable_name(counter.var));
        let loaded = self.value(format!("affine.load {}[{at}] : {}", POSITIONS.0, POSITIONS.1));
        self.value(format!("arith.index_cast {loaded} : i32 to index"))
    }

    pub(super) fn load(&mut self, memref: &Memref, element: &[Index], may_gather: bool) -> String {
        let (dialect, place) = self.place(memref, element, may_gather);
        self.value(format!("{dialect}.load {place}"))
    }

    pub(super) fn store(&mut self, value: &str, memref: &Memref, element: &[Index], may_scatter: bool) {
        let (dialect, place) = self.place(memref, element, may_scatter);
        self.line(format!("{dialect}.store {value}, {place}"));
    }

    /// The position in `memrefs` of something to read: mostly what was made last and is still unread.
    pub(super) fn source(&mut self) -> usize {
        let weight = |memref: &Memref| match (memref.role, memref.is_read) {
            (Role::Output, _) => usize::from(self.hazard > 0.1),
            (Role::Input, _) | (_, true) => 2,
            (_, false) => 12,
        };
        let weighted = self.memrefs.iter().enumerate().flat_map(|(at, memref)| std::iter::repeat_n(at, weight(memref)));
        self.pick(&weighted.collect::<Vec<_>>())
    }

    pub(super) fn read(&mut self, source: usize) -> String {
        let memref = self.memrefs[source].clone();
        let Some(element) = self.element(&memref) else { return self.read(0) };
        self.memrefs[source].is_read = true;
        self.load(&memref, &element, true)
    }

    fn counter_value(&mut self) -> String {
        let counter = variable_name(self.pick(&self.loops.clone()).var);
        let integer = self.value(format!("arith.index_cast {counter} : index to i32"));
        self.value(format!("arith.sitofp {integer} : i32 to f32"))
    }

    /// A value computed from `source`, and perhaps from more. Weights keep values bounded and make order matter.
    pub(super) fn expression(&mut self, source: usize) -> String {
        let first = self.read(source);
        let mut sum = self.value(format!("arith.mulf {first}, %large : f32"));
        for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
            let term = match self.pick(&["same", "same", "other", "other", "scalar", "counter"]) {
                "counter" if !self.loops.is_empty() && self.chance(0.4) => self.counter_value(),
                "scalar" if !self.scalars.is_empty() => self.pick(&self.scalars.clone()),
                "same" => self.read(source),
                _ => {
                    let other = self.source();
                    self.read(other)
                }
            };
            let (weighted, op) = (self.value(format!("arith.mulf {term}, %small : f32")), self.pick(&["addf", "subf"]));
            sum = self.value(format!("arith.{op} {sum}, {weighted} : f32"));
        }
        sum
    }
}

pub(super) fn inline(subscript: &Index) -> String {
    subscript.text(&|var| if is_symbol(var) { format!("symbol({})", variable_name(var)) } else { variable_name(var) })
}
