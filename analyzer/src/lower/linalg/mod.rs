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
use crate::ir::{Index, LoopOrigin};
use crate::mlir::{AffineExpr, AffineMap, Container, Operation, ValueId};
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
        let extents = self.loop_extents(&structure.indexing, &views)?;
        let (targets, results) = self.targets(op, structure, &extents)?;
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
                let bounds = [0.into(), extents[dimension].clone()];
                let open = self.enter_loop(&format!("%i{dimension}"), bounds, 1, LoopOrigin::Operation)?;
                iteration[dimension] = self.ir.index(open.counter());
                loops.push(open);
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

    /// Also gives the operation's results.
    fn targets<'s>(
        &mut self,
        op: &Operation,
        structure: &'s Structure,
        extents: &[Index],
    ) -> Lowered<(Vec<Target<'s>>, Vec<View>)> {
        let maps = &structure.indexing.maps[structure.inputs.len()..];
        let used: Vec<BTreeSet<usize>> = maps.iter().map(|map| used_loops(map)).collect();
        let may_reorder = used.windows(2).all(|pair| pair[0] == pair[1]) && !self.body_touches_memory(op);
        let (mut targets, mut results) = (Vec::new(), Vec::new());
        for (position, (output, map)) in structure.outputs.iter().zip(maps).enumerate() {
            if !self.is(*output, Container::Tensor) {
                let memory = self.memory(*output)?;
                targets.push(Target { map, old: memory.clone(), new: memory, start: None });
                continue;
            }
            let result = *op.results.get(results.len()).ok_or_else(|| malformed("it has too few results"))?;
            let (first, used) = (self.view(*output)?, &used[position]);
            let mut others = (0..extents.len()).filter(|at| !used.contains(at)).map(|at| extents[at].as_constant());
            let (is_read, is_covered) = (self.reads_output(op, structure, position), covers(map, &first.shape));
            let (old, new, start) = if is_covered && !is_read && others.all(|trips| trips > Some(0)) {
                let new = self.storage(result, first.element, first.shape.clone());
                (first, new, None)
            } else if self.may_overwrite(op, *output)
                && (used.len() < extents.len() || !is_covered || self.ir.level() > 0)
            {
                (first.clone(), first, None)
            } else if is_covered && used.len() == extents.len() {
                let new = self.storage(result, first.element, first.shape.clone());
                (first, new, None)
            } else if is_covered && may_reorder && !self.ir.is_empty(&first) {
                let new = self.storage(result, first.element, first.shape.clone());
                (new.clone(), new, Some(first))
            } else {
                let new = self.duplicate(result, &first)?;
                (new.clone(), new, None)
            };
            results.push(new.clone());
            targets.push(Target { map, old, new, start });
        }
        Ok((targets, results))
    }

    fn body_touches_memory(&self, op: &Operation) -> bool {
        let mut touches = false;
        for inner in op.children() {
            self.tree.walk(inner, &mut |inner| {
                touches |= &*inner.name == "func.call"
                    || inner.operands.iter().any(|value| self.is(*value, Container::MemRef));
            });
        }
        touches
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
                vec![self.payload(payload, &elements[..inputs.len()], elements[inputs.len()], structure.is_unsigned)?]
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
    map.results.iter().filter_map(as_dimension).collect()
}

/// Whether the loops that the map uses reach each element exactly once.
fn covers(map: &AffineMap, shape: &[Index]) -> bool {
    let is_unit = |(result, extent): &(&AffineExpr, &Index)| {
        **result == AffineExpr::Constant(0) && extent.as_constant() == Some(1)
    };
    map.results.iter().zip(shape).filter(is_unit).count() + used_loops(map).len() == shape.len()
}
