//! Flang's loops over arrays. Subscripts are reversed and count from 0, as those of a memref do.

mod variables;

pub use variables::Variables;

use fusescope_ir::{BinaryOp, Index, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Layout, Operation, Signedness, Type, ValueId};

use crate::build::{Axis, Scalar, View};
use crate::operands::{Item, body, leading, operands, result};
use crate::{Lowered, Lowering, malformed, require, unmodelled};

/// An array as an operation on it gives it.
struct Array<'a> {
    view: View,
    /// The subscript of the first element, in Fortran's order.
    origins: Vec<Scalar>,
    /// In the view's order, if the operation states them.
    extents: Option<Vec<Index>>,
    slice: Option<&'a Operation>,
    subscripts: Vec<ValueId>,
}

impl<'a> Lowering<'a> {
    pub(super) fn fir(&mut self, op: &'a Operation) -> Option<Lowered> {
        let outcome = match op.name.strip_prefix("fir.").filter(|_| op.is_understood())? {
            "alloca" | "allocmem" => self.fir_allocation(op),
            "array_coor" => self.coordinates(op).and_then(|(view, axes)| self.give(op, view.mapped(Vec::new(), axes))),
            "box_addr" | "embox" | "rebox" => self.array_section(op),
            "box_dims" => self.box_extent(op),
            "convert" => self.fir_convert(op),
            "declare" => self.declare(op),
            "do_loop" => self.do_loop(op),
            // Their users read their operands.
            "dummy_scope" | "shape" | "shape_shift" | "shift" | "slice" | "undefined" => {
                result(op).map(|value| self.bind(value, Item::Other(None)))
            }
            "freemem" => self.memref(op, "dealloc"),
            "if" => self.scf(op, "if"),
            "load" => self.fir_load(op),
            "no_reassoc" => operands(op).and_then(|[value]| self.give(op, self.scalar(value)?)),
            "store" => self.fir_store(op),
            _ => return None,
        };
        self.origins.wrappers.is_fortran |= outcome.is_ok();
        Some(outcome)
    }

    fn variables(&mut self) -> &Variables {
        self.exposure.fortran.get_or_insert_with(|| Variables::of(self.tree, self.usage, self.callers[0]))
    }

    fn as_index(&mut self, value: ValueId) -> Lowered<Scalar> {
        let integer = self.scalar(value)?;
        require(!self.ir[integer].ty.is_float(), "an extent or a subscript of it is not an integer")?;
        Ok(self.ir.convert(integer, ScalarType::Index, false))
    }

    fn fir_allocation(&mut self, op: &Operation) -> Lowered {
        let sizes: Vec<ValueId> = op.operands.iter().rev().copied().collect();
        let value = result(op)?;
        let shape = self.shape_from(value, &sizes).map_err(|_| self.unmodelled_type(value))?;
        let view = self.storage(value, self.element(value)?, shape);
        let name = op.attribute("bindc_name").and_then(Attribute::as_str);
        if let Some((buffer, name)) = view.buffer().zip(name) {
            self.ir.program.buffers[buffer].name = format!("%{}", name.trim_start_matches('.'));
        }
        self.give(op, view)
    }

    fn fir_convert(&mut self, op: &Operation) -> Lowered {
        let ([from], to) = (operands(op)?, result(op)?);
        let [source, target] = [from, to].map(|value| self.tree.type_of(value));
        let is_unsigned = |ty: &Type| matches!(ty, Type::Integer(1, _) | Type::Integer(_, Signedness::Unsigned));
        match (source.scalar(), target.scalar()) {
            _ if source == target && source.container().is_some() => self.give(op, self.view(from)?),
            (None, None) if let Some(element) = self.tree.producer(from).filter(|it| &*it.name == "fir.array_coor") => {
                let row = self.row_from(element, to)?;
                self.give(op, row)
            }
            // Fortran wants the result of `size` to fit its kind.
            (Some(ScalarType::Index), Some(ScalarType::Int(32..)))
                if self.tree.producer(from).is_some_and(|op| &*op.name == "fir.box_dims")
                    && let Some(extent) = self.ir.as_affine(self.scalar(from)?).cloned() =>
            {
                self.define_integers(&[to], &extent)
            }
            (Some(old), Some(new)) if new != ScalarType::BOOL => {
                let converted =
                    self.ir.convert(self.scalar(from)?, new, is_unsigned(if old.is_float() { target } else { source }));
                self.give(op, converted)
            }
            _ => Err(unmodelled("it converts something other than a number")),
        }
    }

    fn array(&mut self, op: &Operation) -> Lowered<Array<'a>> {
        let ([memory], rest) = leading(op)?;
        let (view, tree) = (self.memory(memory)?, self.tree);
        let origins = vec![self.ir.index(1); view.rank()];
        let mut array = Array { view, origins, extents: None, slice: None, subscripts: Vec::new() };
        for value in rest {
            let Some(part) = tree.producer(*value).filter(|_| tree.type_of(*value).scalar().is_none()) else {
                array.subscripts.push(*value);
                continue;
            };
            let mut every = |first: usize, step: usize| {
                let picked = part.operands.iter().skip(first).step_by(step);
                picked.map(|value| self.as_index(*value)).collect::<Lowered<Vec<_>>>()
            };
            let mut extents = None;
            match &*part.name {
                "fir.shape" => extents = Some(every(0, 1)?),
                "fir.shift" => array.origins = every(0, 1)?,
                "fir.shape_shift" => (array.origins, extents) = (every(0, 2)?, Some(every(1, 2)?)),
                "fir.slice" if part.is_understood() => array.slice = Some(part),
                "fir.dummy_scope" => {}
                _ => return Err(self.unmodelled_type(*value)),
            }
            if let Some(extents) = extents {
                array.extents = Some(extents.into_iter().rev().map(|extent| self.ir.bound(extent)).collect());
            }
        }
        let ranks = [array.origins.len(), array.extents.as_ref().map_or(array.origins.len(), Vec::len)];
        if ranks == [array.view.rank(); 2] { Ok(array) } else { Err(unmodelled("it changes the rank of an array")) }
    }

    /// An array whose stated extents, but for the slowest, are those that it has. Others would move its elements.
    fn array_as_it_is(&mut self, op: &Operation) -> Lowered<Array<'a>> {
        let array = self.array(op)?;
        match &array.extents {
            Some(extents) if extents.get(1..) != array.view.shape.get(1..) => {
                Err(unmodelled("it gives an array another shape"))
            }
            _ => Ok(array),
        }
    }

    fn declare(&mut self, op: &Operation) -> Lowered {
        let (([memory], _), declared) = (leading(op)?, result(op)?);
        if let Some(Attribute::Other(said)) = op.attribute("fortran_attrs")
            && let Some(word) = ["asynchronous", "target", "volatile"].into_iter().find(|word| said.contains(word))
        {
            return Err(unmodelled(format!("a variable that is `{word}` may change by other ways")));
        }
        if self.variables().is_counter(declared) {
            self.bind(declared, Item::Other(None));
            return Ok(());
        }
        if self.variables().is_constant(declared) && !self.reading.may_alias {
            let loaded = self.element_of(memory, &[])?;
            self.ir.suggest_name(loaded, &self.tree[memory].name);
            let symbol = self.ir.bound(loaded);
            let value = self.ir.affine(symbol, self.ir[loaded].ty);
            self.bind(declared, value.into());
            return Ok(());
        }
        // Nothing else tells the extents of an argument.
        let is_only_use = self.tree.producer(memory).is_none() && self.usage.of(memory).count == 1;
        let Array { view, extents, .. } = if is_only_use { self.array(op)? } else { self.array_as_it_is(op)? };
        let axes = (0..view.rank()).map(|position| self.ir.axis(0, Some(position))).collect();
        self.give(op, extents.map_or(view.clone(), |extents| view.mapped(extents, axes)))
    }

    /// The array of a `fir.array_coor`, and where in it the element is.
    fn coordinates(&mut self, op: &Operation) -> Lowered<(View, Vec<Axis>)> {
        let Array { view, origins, slice, subscripts, .. } = self.array_as_it_is(op)?;
        if slice.is_some() || subscripts.len() != view.rank() {
            return Err(unmodelled("it has a slice, or a type with parameters"));
        }
        let axes = subscripts.iter().zip(origins).rev().map(|(subscript, origin)| {
            let subscript = self.as_index(*subscript)?;
            Ok(Axis { offset: self.ir.exact(BinaryOp::SubI, subscript, origin), strides: Vec::new() })
        });
        Ok((view, axes.collect::<Lowered<_>>()?))
    }

    /// The address of an element as that of a row which starts there. It must not run on into the next column.
    fn row_from(&mut self, element: &Operation, row: ValueId) -> Lowered<View> {
        let (view, mut axes) = self.coordinates(element)?;
        let is_dense =
            self.tree.type_of(element.operands[0]).as_shaped().is_some_and(|it| it.layout == Layout::Identity);
        let Some(((fastest, extent), &[length])) =
            axes.last_mut().zip(view.shape.last()).zip(self.tree.type_of(row).shape()).filter(|_| is_dense)
        else {
            return Err(unmodelled("it gives an array another shape"));
        };
        let room = extent - &self.ir.bound(fastest.offset);
        if view.rank() > 1 && !length.is_some_and(|length| self.ir.is_never_negative(&(&room - length))) {
            return Err(unmodelled("the row that it gives may run on into the next column"));
        }
        fastest.strides.push((0, self.ir.index(1)));
        Ok(view.mapped(vec![length.map_or(room, Index::from)], axes))
    }

    /// Each dimension of a slice is `first, last, step`. Where `last` is undefined, it is one element and no dimension.
    fn array_section(&mut self, op: &Operation) -> Lowered {
        let Array { view, origins, slice, .. } = self.array_as_it_is(op)?;
        let Some(slice) = slice else { return self.give(op, view) };
        let (triples, rest) = slice.operands.as_chunks();
        require(rest.is_empty() && triples.len() == view.rank(), "its slice does not have the rank of its array")?;
        let (mut shape, mut axes) = (Vec::new(), Vec::new());
        for ([first, last, step], origin) in triples.iter().zip(origins).rev() {
            let (first, mut strides) = (self.as_index(*first)?, Vec::new());
            if self.tree.producer(*last).is_none_or(|op| &*op.name != "fir.undefined") {
                let (last, step) = (self.as_index(*last)?, self.as_index(*step)?);
                strides.push((shape.len(), step));
                shape.push(self.trips([first, last, step])?);
            }
            axes.push(Axis { offset: self.ir.exact(BinaryOp::SubI, first, origin), strides });
        }
        self.give(op, view.mapped(shape, axes))
    }

    /// How many values a range has that includes its last; negative if it is empty.
    fn trips(&mut self, [first, last, step]: [Scalar; 3]) -> Lowered<Index> {
        let step = self.ir.as_integer(step).filter(|step| *step != 0 && *step != i64::MIN);
        let step = step.ok_or_else(|| unmodelled("its step is not a constant"))?;
        let span = (&self.ir.bound(last) - &self.ir.bound(first)) * step.signum();
        Ok(span.floor_div(step.abs()) + 1)
    }

    fn box_extent(&mut self, op: &Operation) -> Lowered {
        let ([array, dimension], &[origin, extent, stride]) = (operands(op)?, &op.results[..]) else {
            return Err(malformed("it needs three results"));
        };
        let (view, dimension) = (self.view(array)?, self.scalar(dimension)?);
        let known = self.ir.as_integer(dimension).and_then(|at| view.shape.iter().rev().nth(usize::try_from(at).ok()?));
        let is_used = |value: &ValueId| self.usage.of(*value).count > 0;
        let known = known.filter(|_| ![origin, stride].iter().any(is_used));
        let known = known.ok_or_else(|| unmodelled("more than an extent is taken from the descriptor"))?;
        // A section's count of elements is negative where it is empty.
        let known = self.ir.index(if view.is_whole { known.clone() } else { Index::max_of([known.clone(), 0.into()]) });
        [origin, stride].into_iter().for_each(|unused| self.bind(unused, Item::Other(None)));
        self.define(extent, known.into())
    }

    fn fir_load(&mut self, op: &Operation) -> Lowered {
        let [from] = operands(op)?;
        let held = self.variables().loaded_by(op).unwrap_or(from);
        match self.item(held) {
            Item::Scalar(value) => {
                let value = self.ir.snapshot(value);
                self.give(op, value)
            }
            _ => self.load(op),
        }
    }

    fn fir_store(&mut self, op: &Operation) -> Lowered {
        let [value, to] = operands(op)?;
        if self.variables().is_counter(to) { Ok(()) } else { self.set_element(&self.memory(to)?, &[], value) }
    }

    fn do_loop(&mut self, op: &'a Operation) -> Lowered {
        let ((range, initial), block) = (leading::<3>(op)?, body(op, 0)?);
        let (counter, carried) = block.arguments.split_first().ok_or_else(|| malformed("it has no loop variable"))?;
        let (finals, results) = op.results.split_at(op.results.len().saturating_sub(carried.len()));
        if initial.len() != carried.len() || results.len() != carried.len() || finals.len() > 1 {
            return Err(unmodelled("it has a `reduce` clause"));
        }
        let [first, last, step] = [self.as_index(range[0])?, self.as_index(range[1])?, self.as_index(range[2])?];
        let (trips, start) = (self.trips([first, last, step])?, self.ir.bound(first));
        let stride = self.ir.as_integer(step).unwrap_or(1);
        let is_counter = self.counts_along(op, [first, step]);
        let values = initial.iter().zip(carried).zip(results).filter(|_| !is_counter);
        let slots = values.map(|((first, argument), result)| self.slot_for(op, *first, *argument, *result));
        let slots = slots.collect::<Lowered<Vec<_>>>()?;

        let bounds = if stride > 0 { [start.clone(), self.ir.bound(last) + 1] } else { [0.into(), trips.clone()] };
        let open = self.enter_loop(self.name(*counter), bounds, stride.max(1), LoopOrigin::Written)?;
        let now = if stride > 0 { open.counter() } else { start.plus_scaled(&open.counter(), stride) };
        let held = self.contents(&slots, false);
        let (counters, others) = block.arguments.split_at(block.arguments.len() - slots.len());
        self.define_integers(counters, &now)?;
        self.define_all(others, held)?;
        let yielded = &self.block(block)?.operands;
        self.hand_over(&slots, others, &yielded[yielded.len().saturating_sub(slots.len())..])?;
        self.leave_loops(vec![open]);

        let (counters, others) = op.results.split_at(op.results.len() - slots.len());
        self.define_integers(counters, &start.plus_scaled(&Index::max_of([trips, 0.into()]), stride))?;
        let held = self.contents(&slots, true);
        self.define_all(others, held)
    }

    fn define_integers(&mut self, values: &[ValueId], index: &Index) -> Lowered {
        values.iter().try_for_each(|value| {
            let ty = self.element(*value)?;
            require(!ty.is_float() && ty.bits() > 1, "its loop variable is not an integer")?;
            let integer = self.ir.affine(index.clone(), ty);
            self.define(*value, integer.into())
        })
    }

    /// Whether all that a loop carries is its own counter, in the type of the source's variable.
    fn counts_along(&mut self, op: &Operation, [first, step]: [Scalar; 2]) -> bool {
        let tree = self.tree;
        let (&[lower, upper, _, initial], Some(block)) = (&op.operands[..], op.body(0)) else { return false };
        let widened = |value: ValueId| tree.producer(value).filter(|op| &*op.name == "fir.convert")?.operands.first();
        let next = block.operations.last().and_then(|last| tree.producer(*tree[*last].operands.last()?));
        let Some(&[old, added]) = next.filter(|op| &*op.name == "arith.addi").map(|op| &op.operands[..]) else {
            return false;
        };
        let old = tree.producer(old).and_then(|load| self.variables().loaded_by(load)).unwrap_or(old);
        let Ok(initial) = self.scalar(initial) else { return false };
        let ty = self.ir[initial].ty;
        let integer = |value: ValueId| {
            let constant =
                tree.producer(widened(value).copied().unwrap_or(value)).filter(|op| op.name.ends_with(".constant"));
            constant?.attribute("value")?.as_integer()
        };
        let fits = |bound: ValueId| {
            integer(bound).is_some_and(|it| matches!(it >> (ty.bits() - 1), 0 | -1))
                || widened(bound).is_some_and(|narrow| tree.type_of(*narrow).scalar() == Some(ty))
        };
        let counts = block.arguments.last() == Some(&old)
            && integer(added).is_some_and(|it| Some(it) == self.ir.as_integer(step));
        let starts = self.ir.as_affine(first).is_some_and(|it| Some(it) == self.ir.as_affine(initial))
            || widened(op.operands[3]) == Some(&lower);
        counts && starts && !ty.is_float() && fits(lower) && fits(upper)
    }
}
