//! The `memref` dialect.

use fusescope_ir::{BufferId, BufferKind, Contents, Index};
use fusescope_mlir::{AffineExpr, Attribute, Container, Elements, ElementsData, Layout, Number, Operation, ValueId};

use super::arith::atomic_kind;
use super::build::{Axis, View};
use super::operands::{Item, attribute, leading, map, operands, overlaps_itself, result, senseless};
use super::{Lowered, Lowering, malformed, opaque, require, unmodelled};

impl<'a> Lowering<'a> {
    pub fn memref(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "alloc" | "alloca" => self.alloc(op),
            "dealloc" => self.dealloc(op),
            "load" => self.load(op),
            "store" => {
                let ([value, memref], subscripts) = leading(op)?;
                self.set_element(&self.memory(memref)?, &self.indices(subscripts)?, value)
            }
            "atomic_rmw" => self.atomic_rmw(op),
            "copy" => {
                let [from, to] = operands(op)?;
                self.copy(&self.memory(from)?, &self.memory(to)?)
            }
            "get_global" => self.get_global(op),
            "reinterpret_cast" => self.reinterpret_cast(op),
            "extract_strided_metadata" => self.strided_metadata(op),
            "transpose" => self.memref_transpose(op),
            "assume_alignment" if op.results.is_empty() => Ok(()),
            "assume_alignment" => self.give(op, self.memory(operands::<1>(op)?[0])?),
            "prefetch" => Ok(()),
            "alloca_scope" => self.inline_region(op),
            "view" => Err(unmodelled("it reads bytes as another type")),
            _ => self.shaped(op, name).unwrap_or_else(|| Err(opaque::unknown(op))),
        }
    }

    /// Also `tensor.extract`.
    pub fn load(&mut self, op: &Operation) -> Lowered {
        let ([source], subscripts) = leading(op)?;
        let element = self.element_of(source, &self.indices(subscripts)?)?;
        self.give(op, element)
    }

    fn alloc(&mut self, op: &Operation) -> Lowered {
        let value = result(op)?;
        require(self.is(value, Container::MemRef), "its result is not a memref")?;
        if overlaps_itself(self.tree.type_of(value)) {
            return Err(unmodelled("its layout puts several elements in one place"));
        }
        // Operands beyond the sizes are the symbols of the layout.
        let count = self.declared_shape(value)?.iter().filter(|extent| extent.is_none()).count();
        let shape = self.shape_from(value, op.operands.get(..count).unwrap_or_default())?;
        let view = self.storage(value, self.element(value)?, shape);
        self.give(op, view)
    }

    fn dealloc(&mut self, op: &Operation) -> Lowered {
        let buffer = self.memory(operands::<1>(op)?[0])?.buffer().map(|buffer| &self.ir.program.buffers[buffer]);
        let owner = buffer.filter(|buffer| buffer.is_allocated()).map(|buffer| buffer.at.op);
        match self.callers.last().zip(owner) {
            Some((function, owner)) if self.usage.holds(function, owner) => Ok(()),
            _ => Err(unmodelled("it frees a buffer that its function did not allocate")),
        }
    }

    fn atomic_rmw(&mut self, op: &Operation) -> Lowered {
        if self.exposure.is_threaded {
            return Err(unmodelled("other threads may update the element at the same time"));
        }
        let ([value, memref], subscripts) = leading(op)?;
        let (view, subscripts) = (self.memory(memref)?, self.indices(subscripts)?);
        let (old, value) = (self.element_of(memref, &subscripts)?, self.scalar_of_type(value, view.element)?);
        let new = attribute(op, "kind", atomic_kind)?.map_or(Ok(value), |kind| self.combine(kind, old, value))?;
        self.ir.write(&view, &subscripts, new);
        self.give(op, old)
    }

    fn get_global(&mut self, op: &Operation) -> Lowered {
        let global = self.symbols.find(self.tree, op, "name").ok_or_else(|| malformed("its global is not declared"))?;
        let buffer = match self.globals.get(&global.id()) {
            Some(buffer) => *buffer,
            None => self.global(global, result(op)?)?,
        };
        self.give(op, self.ir.view(buffer))
    }

    fn global(&mut self, global: &Operation, value: ValueId) -> Lowered<BufferId> {
        let (element, shape) = (self.element(value)?, self.shape_from(value, &[])?);
        let name = format!("@{}", super::symbols::name(global).unwrap_or_default());
        let contents = match global.attribute("initial_value") {
            Some(Attribute::Elements(elements)) => self.tree.contents(global.id(), elements),
            Some(_) => {
                let zeros =
                    Elements { ty: self.tree.type_of(value).clone(), data: ElementsData::Splat(Number::Integer(0)) };
                self.tree.contents(global.id(), &zeros)
            }
            None => Contents::Elided(name.clone()),
        };
        let buffer = self.ir.buffer(&name, element, shape, BufferKind::Initialized(contents));
        self.ir.program.buffers[buffer].live_out = global.attribute("constant").is_none();
        self.globals.insert(global.id(), buffer);
        self.origins.buffers.insert(buffer, value);
        Ok(buffer)
    }

    /// Its offset and strides count from the start of the base buffer, whatever view the operand is.
    fn reinterpret_cast(&mut self, op: &Operation) -> Lowered {
        let base = self.memory(leading::<1>(op)?.0[0])?.buffer().filter(|base| self.is_row_major(*base));
        let base =
            self.ir.view(base.ok_or_else(|| unmodelled("its base buffer's layout is not known to be row-major"))?);
        let slice = self.slice(op, 1)?;
        let [offset] = slice.offsets[..] else { return Err(senseless("static_offsets")) };
        require(slice.sizes.len() == slice.strides.len(), "its sizes do not match its strides")?;
        // Nothing needs the extent of the flat view.
        let flat = self.ir.regrouped(&base, vec![Index::from(i64::MAX)], &[(base.rank(), 1)]);
        let axis = Axis { offset, strides: slice.strides.into_iter().enumerate().collect() };
        let view = flat.mapped(self.sizes(&slice.sizes)?, vec![axis]);
        self.give(op, view)
    }

    /// The first element, the offset, the sizes and the strides of a whole row-major buffer.
    fn strided_metadata(&mut self, op: &Operation) -> Lowered {
        let view = self.memory(operands::<1>(op)?[0])?;
        if !view.as_buffer().is_some_and(|buffer| self.is_row_major(buffer)) {
            return Err(unmodelled("its operand is not a whole row-major buffer"));
        }
        let corner = (0..view.rank()).map(|_| self.ir.axis(0, None)).collect();
        let mut numbers = vec![self.ir.index(0)];
        numbers.extend(self.ir.indices(&view.shape));
        numbers.extend((1..=view.rank()).map(|inner| self.ir.product(&view.shape[inner..])));
        let first = Item::Shaped(view.mapped(Vec::new(), corner));
        self.define_all(&op.results, std::iter::once(first).chain(numbers.into_iter().map(Item::Scalar)))
    }

    fn is_row_major(&self, buffer: BufferId) -> bool {
        let ty = self.origins.buffers.get(&buffer).and_then(|value| self.tree.type_of(*value).as_shaped());
        ty.is_some_and(|shaped| shaped.layout == Layout::Identity)
    }

    fn memref_transpose(&mut self, op: &Operation) -> Lowered {
        let view: View = self.memory(operands::<1>(op)?[0])?;
        let order = picked_dimensions(&map(op, "permutation")?.results).unwrap_or_default();
        let is_permutation = order.len() == view.rank() && (0..view.rank()).all(|old| order.contains(&old));
        require(is_permutation, "its map is not a permutation of its operand's dimensions")?;
        let transposed = self.transposed(&view, &order);
        self.give(op, transposed)
    }
}

/// The dimension that each expression is, if each is one.
pub fn picked_dimensions(expressions: &[AffineExpr]) -> Option<Vec<usize>> {
    expressions.iter().map(as_dimension).collect()
}

pub fn as_dimension(expression: &AffineExpr) -> Option<usize> {
    match expression {
        AffineExpr::Dim(dimension) => Some(*dimension),
        _ => None,
    }
}
