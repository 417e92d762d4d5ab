//! Loads and stores under their masks, and the variables that hold private buffers.

use fusescope_ir::{Access, BufferId, Index, Subscript};
use fusescope_mapping::Footprint;
use fusescope_mapping::locality::flat_offset;
use fusescope_mapping::tile_form::Dimensions;

use super::{Lowering, Mask, Variable};
use crate::code::{Cells, Op, Stmt, Type, Value};

/// An access, with the values that its statement computes for it.
pub struct Element<'a> {
    pub access: &'a Access,
    /// One for each subscript.
    pub computed: Vec<Option<Value>>,
    pub when: Option<Value>,
}

impl Lowering<'_> {
    pub(super) fn allocate(&mut self, buffer: BufferId) {
        let dimensions = self.form.registers.get(&buffer).copied().unwrap_or(self.around);
        self.variables.insert(buffer, Variable { value: None, dimensions, masks: self.masks.len(), is_partial: false });
    }

    pub(super) fn read(&mut self, buffer: BufferId) -> Value {
        let ty = Type::of(self.rewriter.buffer(buffer).element);
        self.variables[&buffer].value.unwrap_or_else(|| self.number(ty, 0))
    }

    /// The same, where it is about to be printed. A sum's neutral -0 has no literal in Triton, and 0 will do.
    pub(super) fn read_plainly(&mut self, buffer: BufferId) -> Value {
        let value = self.read(buffer);
        let is_neutral = self.variables[&buffer].is_partial && self.as_float(value) == Some(0.0);
        if is_neutral { self.number(self.ty(value), 0) } else { value }
    }

    /// Sets a variable at the points that take part.
    pub(super) fn assign(&mut self, buffer: BufferId, mut value: Value, when: Option<Value>) {
        let (source, variable) = (self.rewriter.buffer(buffer), &self.variables[&buffer]);
        // Nothing reads what lies past the end of an array.
        let is_whole = |mask: &&Mask| matches!(&source.shape[..], [length] if mask.end.as_ref() == Some(length));
        let tests = self.masks[variable.masks..].iter().filter(|mask| !is_whole(mask)).map(|mask| mask.value);
        let tests: Vec<_> = tests.chain(when).filter(|_| variable.value.is_some()).collect();
        if !variable.is_partial {
            self.label(value, &source.name);
        }
        if let Some(test) = self.all(tests) {
            let old = self.read_plainly(buffer);
            value = self.select(test, value, old);
        }
        self.variables.entry(buffer).and_modify(|variable| variable.value = Some(value));
    }

    fn offset(&mut self, Element { access, computed, .. }: &Element) -> Value {
        if let Some(offset) = flat_offset(self.rewriter, access) {
            return self.index(&offset);
        }
        let mut offset = self.number(self.index, 0);
        for ((subscript, computed), extent) in
            access.subscripts.iter().zip(computed).zip(&self.rewriter.buffer(access.buffer).shape)
        {
            if self.as_literal(offset) != Some(0) {
                let extent = self.index(extent);
                offset = self.operate("*", offset, extent);
            }
            let own = match subscript {
                Subscript::Affine(index) => self.index(index),
                Subscript::Computed(_) => self.convert(computed.expect("it was computed"), self.index),
            };
            offset = self.operate("+", offset, own);
        }
        offset
    }

    /// A loop's end does not matter to an element that its variable does not move, so long as the loop runs at all.
    fn cells(&mut self, element: &Element, stored: Dimensions) -> Cells {
        let offset = self.offset(element);
        let (access, mut dimensions) = (element.access, self.dimensions(offset) | stored);
        let is_inside = |(subscript, extent): (&Subscript, &Index)| {
            let range = subscript.as_affine().map(|index| self.rewriter.ranges.of(index));
            range.zip(extent.as_constant()).is_some_and(|(range, extent)| range.is_within(0, extent - 1))
        };
        let is_harmless = !access.is_write()
            && dimensions == 0
            && access.subscripts.iter().zip(&self.rewriter.buffer(access.buffer).shape).all(is_inside);
        let masks = if is_harmless { Vec::new() } else { self.masks.clone() };
        let conditions = masks.iter().filter(|mask| mask.end.is_none()).map(|mask| mask.value).chain(element.when);
        dimensions |= conditions.fold(0, |all, it| all | self.dimensions(it));
        let mut tests = Vec::new();
        for Mask { value, end } in masks {
            match end.filter(|_| self.dimensions(value) & !dimensions != 0) {
                Some(end) if self.rewriter.ranges.of(&end).min < 1 && !self.is_of_grid(value) => {
                    let end = self.index(&end);
                    tests.push(self.operate_with(">", end, 0));
                }
                Some(_) => {}
                None => tests.push(value),
            }
        }
        let mask = self.all(tests.into_iter().chain(element.when)).map(|mask| self.spreadable(mask, dimensions));
        let array = self.globals.iter().position(|it| it.buffer == access.buffer).expect("it is not private");
        Cells { array, offset: self.broadcast(offset, dimensions), mask }
    }

    /// Whether a mask is that of a block that is known to have a point: the program's, or that of a loop over blocks.
    fn is_of_grid(&self, mask: Value) -> bool {
        matches!(self.op(mask), Op::Operator(_, position, _) if matches!(self.op(*position), Op::Operator(..)))
    }

    pub(super) fn load(&mut self, element: &Element) -> Value {
        let (access, source) = (element.access, self.rewriter.buffer(element.access.buffer));
        if self.variables.contains_key(&access.buffer) {
            let (value, zero) = (self.read(access.buffer), self.number(Type::of(source.element), 0));
            return element.when.map_or(value, |when| self.select(when, value, zero));
        }
        self.synchronize(Footprint::of_access(self.rewriter, access));
        let cells = self.cells(element, 0);
        let key = (Op::Load(cells.clone()), Type::of(source.element), self.dimensions(cells.offset));
        let value = self.known.get(&key).copied().unwrap_or_else(|| self.define(key.0.clone(), key.1, key.2));
        if !self.written.contains(&self.rewriter.program.storage_class(access.buffer)) {
            self.known.insert(key, value);
        }
        self.kernel.values[value].line.get_or_insert(access.at.line);
        self.label(value, &source.name);
        self.wrap(source.element, value)
    }

    pub(super) fn store(&mut self, element: &Element, value: Value) {
        let access = element.access;
        if self.variables.contains_key(&access.buffer) {
            return self.assign(access.buffer, value, element.when);
        }
        self.synchronize(Footprint::of_access(self.rewriter, access));
        let source = self.rewriter.buffer(access.buffer);
        self.label(value, &source.name);
        let (value, cells) = (self.stored(source.element, value), self.cells(element, self.dimensions(value)));
        self.push(Stmt::Store(cells, value, access.at.line));
    }

    /// Triton does not say which thread has which element, so even one element's accesses need a barrier between them.
    fn synchronize(&mut self, next: Footprint) {
        self.synchronize_with(&next);
        self.unsynchronized.extend(&next);
    }

    pub(super) fn synchronize_with(&mut self, next: &Footprint) {
        if self.unsynchronized.conflicts(next) {
            self.unsynchronized = Footprint::default();
            self.push(Stmt::Barrier);
        }
    }
}
