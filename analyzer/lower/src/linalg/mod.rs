//! The `linalg` dialect. Each operation is one nest.

mod named;
mod packing;
mod payload;
mod softmax;
mod structure;

use std::collections::BTreeSet;

pub use structure::{Indexing, Structure, input_count, inverse};

use super::build::View;
use super::memref::as_dimension;
use super::operands::{body, dimension};
use super::{Lowered, Lowering, malformed, require, unmodelled};
use fusescope_ir::{Index, LoopOrigin};
use fusescope_mlir::{AffineExpr, AffineMap, Container, Operation, ValueId};
use named::Payload;

/// Where an output's elements are written, and where they come from.
struct Target<'a> {
    map: &'a AffineMap,
    /// What the body reads as the output's element.
    old: View,
    new: View,
    /// What each element of `new` starts as, before the loops that the map leaves out.
    start: Option<View>,
}

impl<'a> Lowering<'a> {
    pub fn linalg(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "index" => self.give(op, self.iteration[dimension(op, "dim", self.iteration.len())?]),
            "softmax" => self.softmax(op),
            "pack" => self.pack(op),
            "unpack" => self.unpack(op),
            _ => self.structured(op, &Structure::of(self.tree, op)?),
        }
    }

    fn structured(&mut self, op: &'a Operation, structure: &Structure) -> Lowered {
        if let Some(vector) = op.operands.iter().find(|operand| self.is(**operand, Container::Vector)) {
            return Err(self.unmodelled_type(*vector));
        }
        let views = op.operands.iter().map(|operand| self.view_or_scalar(*operand)).collect::<Lowered<Vec<_>>>()?;
        let casts = views.windows(2).any(|pair| pair[0].element != pair[1].element);
        if &*op.name == "linalg.batch_reduce_matmul" && structure.signs.casts_unsigned && casts && op.regions.is_empty()
        {
            return Err(unmodelled("its `cast` is unsigned, and LLVM 22 casts its operands as signed all the same"));
        }
        let extents = self.loop_extents(&structure.indexing, &views)?;
        let factors = self.factored_loops(op, structure, &extents, &views);
        let (targets, results) = self.targets(op, structure, &extents, &factors)?;
        // The loops of the outputs go outermost where an element must start as a copy.
        let first = targets.iter().find(|target| target.start.is_some()).map(|target| used_loops(target.map));
        let (outer, inner): (Vec<_>, Vec<_>) =
            (0..extents.len()).partition(|at| first.as_ref().is_none_or(|first| first.contains(at)));
        let mut iteration = vec![self.ir.index(0); extents.len()];
        let mut loops = Vec::new();
        if outer.is_empty() {
            loops.push(self.enter_loop("%i", [0.into(), 1.into()], 1, LoopOrigin::Operation)?);
        }
        for (dimensions, is_outer) in [(outer, true), (inner, false)] {
            for dimension in dimensions {
                iteration[dimension] = self.enter_factors(dimension, &factors[dimension], &mut loops)?;
            }
            for target in targets.iter().filter(|_| is_outer) {
                if let Some(start) = &target.start {
                    let at = self.evaluate(target.map, &iteration)?;
                    self.copy_element(start, &at, &target.new, &at)?;
                }
            }
        }
        let around = std::mem::replace(&mut self.iteration, iteration);
        let outcome = self.iterate(op, structure, &views[..structure.inputs.len()], &targets);
        self.iteration = around;
        outcome?;
        self.leave_loops(loops);
        self.define_all(&op.results, results)
    }

    /// Each loop runs over a dimension that it subscripts alone.
    pub fn loop_extents(&mut self, indexing: &Indexing, views: &[View]) -> Lowered<Vec<Index>> {
        let mut extents: Vec<Option<Index>> = vec![None; indexing.is_reduction.len()];
        for (map, view) in indexing.maps.iter().zip(views) {
            require(map.results.len() == view.rank(), "a map of it does not match its operand's rank")?;
            for (result, extent) in map.results.iter().zip(&view.shape) {
                if let Some(slot) = as_dimension(result).and_then(|dimension| extents.get_mut(dimension)) {
                    *slot = Some(
                        slot.as_ref().map_or_else(|| Ok(extent.clone()), |first| self.common_extent(extent, first))?,
                    );
                }
            }
        }
        extents
            .into_iter()
            .map(|extent| extent.ok_or_else(|| malformed("no operand gives the size of a loop of it")))
            .collect()
    }

    /// For each loop, the loops that it becomes. Only outputs that can be laid out anew allow several.
    fn factored_loops(
        &self,
        op: &Operation,
        structure: &Structure,
        extents: &[Index],
        views: &[View],
    ) -> Vec<Vec<Index>> {
        let mut outputs = structure.outputs.iter().zip(structure.output_maps()).zip(&views[structure.inputs.len()..]);
        let is_free =
            outputs.all(|((output, map), view)| self.is(*output, Container::Tensor) && covers(map, &view.shape));
        let is_free = is_free && self.may_reorder(op, structure);
        extents
            .iter()
            .map(|extent| if is_free { self.loop_factors(extent, views) } else { vec![extent.clone()] })
            .collect()
    }

    /// Also gives the operation's results.
    fn targets<'s>(
        &mut self,
        op: &Operation,
        structure: &'s Structure,
        extents: &[Index],
        factors: &[Vec<Index>],
    ) -> Lowered<(Vec<Target<'s>>, Vec<View>)> {
        let may_reorder = self.may_reorder(op, structure);
        let (mut targets, mut results) = (Vec::new(), Vec::new());
        for (position, (output, map)) in structure.outputs.iter().zip(structure.output_maps()).enumerate() {
            if !self.is(*output, Container::Tensor) {
                let memory = self.memory(*output)?;
                targets.push(Target { map, old: memory.clone(), new: memory, start: None });
                continue;
            }
            let result = *op.results.get(results.len()).ok_or_else(|| malformed("it has too few results"))?;
            let (first, used) = (self.view(*output)?, used_loops(map));
            let mut others = (0..extents.len()).filter(|at| !used.contains(at)).map(|at| extents[at].as_constant());
            let (is_covered, is_reduced) = (covers(map, &first.shape), used.len() < extents.len());
            let is_replaced =
                is_covered && !self.reads_output(op, structure, position) && others.all(|trips| trips > Some(0));
            let fresh = |this: &mut Self| {
                // What a loop carries must keep the extents that it came with.
                let is_free = |at: &usize| this.ir.level() == 0 || factors[*at].len() > 1;
                let dimension = |(result, own): (&AffineExpr, &Index)| match as_dimension(result).filter(is_free) {
                    Some(at) => (if this.ir.level() == 0 { &extents[at] } else { own }.clone(), factors[at].clone()),
                    None => (own.clone(), vec![own.clone()]),
                };
                let (shape, factors): (_, Vec<_>) = map.results.iter().zip(&first.shape).map(dimension).unzip();
                this.factored_storage(result, first.element, shape, &factors)
            };
            // In a loop, an update in place spares the copy into what the loop carries.
            let is_update = is_reduced || !is_covered || self.ir.level() > 0;
            let (old, new, start) = if !is_replaced && is_update && self.may_overwrite(op, *output) {
                (first.clone(), first, None)
            } else if is_replaced || is_covered && !is_reduced {
                (first.clone(), fresh(self), None)
            } else if is_covered && may_reorder {
                let new = fresh(self);
                (new.clone(), new, Some(first).filter(|first| !self.ir.is_empty(first)))
            } else {
                let new = self.duplicate(result, &first)?;
                (new.clone(), new, None)
            };
            results.push(new.clone());
            targets.push(Target { map, old, new, start });
        }
        Ok((targets, results))
    }

    /// Whether the loops of the outputs may move outermost: each element then keeps the order of its updates.
    fn may_reorder(&self, op: &Operation, structure: &Structure) -> bool {
        let mut touches = false;
        for inner in op.children() {
            self.tree.walk(inner, &mut |inner| {
                touches |= &*inner.name == "func.call"
                    || inner.operands.iter().any(|value| self.is(*value, Container::MemRef));
            });
        }
        !touches && structure.output_maps().windows(2).all(|pair| used_loops(&pair[0]) == used_loops(&pair[1]))
    }

    fn reads_output(&self, op: &Operation, structure: &Structure, position: usize) -> bool {
        match op.body(0) {
            Some(block) => {
                let argument = block.arguments.get(structure.inputs.len() + position);
                argument.is_some_and(|argument| self.usage.of(*argument).count > 0)
            }
            None => matches!(structure.payload, Some(Payload::Contract | Payload::Pool(_))),
        }
    }

    /// The work of one iteration.
    fn iterate(&mut self, op: &'a Operation, structure: &Structure, inputs: &[View], targets: &[Target]) -> Lowered {
        let (iteration, mut elements, mut places) = (self.iteration.clone(), Vec::new(), Vec::new());
        for (map, view) in
            structure.indexing.maps.iter().zip(inputs.iter().chain(targets.iter().map(|target| &target.old)))
        {
            let at = self.evaluate(map, &iteration)?;
            elements.push(self.ir.read(view, &at));
            places.push(at);
        }
        let yielded = match (structure.payload, op.children().next()) {
            (Some(payload), None) => {
                vec![self.payload(payload, &elements[..inputs.len()], elements[inputs.len()], structure.signs)?]
            }
            _ => {
                let block = body(op, 0)?;
                if &*op.name == "linalg.map" && block.arguments.len() == inputs.len() {
                    elements.truncate(inputs.len());
                }
                self.define_all(&block.arguments, elements)?;
                let yielded = &self.inseparable_block(block)?.operands;
                require(yielded.len() == targets.len(), "what it yields does not match its outputs")?;
                let pairs = yielded.iter().zip(targets);
                pairs.map(|(value, target)| self.scalar_of_type(*value, target.new.element)).collect::<Lowered<_>>()?
            }
        };
        for ((target, at), value) in targets.iter().zip(&places[inputs.len()..]).zip(yielded) {
            self.ir.write(&target.new, at, value);
        }
        Ok(())
    }

    /// Where an operation that writes every element of its output puts them, and its results.
    fn overwritten(&mut self, op: &Operation, output: ValueId) -> Lowered<(View, Vec<View>)> {
        match op.results[..] {
            [] => Ok((self.memory(output)?, Vec::new())),
            [result] if self.is(output, Container::Tensor) => {
                let old = self.view(output)?;
                let new = self.storage(result, old.element, old.shape);
                Ok((new.clone(), vec![new]))
            }
            _ => Err(unmodelled("its results are not one tensor")),
        }
    }
}

/// The loops that are subscripts by themselves.
fn used_loops(map: &AffineMap) -> BTreeSet<usize> {
    map.results.iter().filter_map(as_dimension).filter(|at| *at < map.dims).collect()
}

/// Whether the loops that the map uses reach each element exactly once.
fn covers(map: &AffineMap, shape: &[Index]) -> bool {
    let is_unit = |(result, extent): &(&AffineExpr, &Index)| {
        **result == AffineExpr::Constant(0) && extent.as_constant() == Some(1)
    };
    map.results.iter().zip(shape).filter(is_unit).count() + used_loops(map).len() == shape.len()
}
