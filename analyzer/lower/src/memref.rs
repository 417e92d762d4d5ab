//! The `memref` dialect.

use fusescope_ir::{BufferId, BufferKind, Contents};
use fusescope_mlir::{AffineExpr, Attribute, Container, Elements, ElementsData, Number, Operation, ValueId};

use super::arith::atomic_kind;
use super::build::View;
use super::operands::{attribute, leading, map, operands, overlaps_itself, result};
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
            "view" => self.pool_view(op),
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
        if self.context.is_concurrent {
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
