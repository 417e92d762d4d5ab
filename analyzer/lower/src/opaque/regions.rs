//! The regions of opaque operations, each as a program of its own.
//!
//! Nothing says how often such a region runs, or beside what. But each run goes through its block in order, so nests
//! may fuse within it, as long as nothing is assumed of what enters it.

use std::collections::BTreeSet;

use fusescope_ir::source::OpId;
use fusescope_ir::{Node, Opaque, Program, walk};
use fusescope_mlir::{Block, Definition, Operation, Syntax, Tree, ValueId};

use super::wrappers::EnteredRegion;
use super::{is_bounded, keep_alive};
use crate::callers::{Context, arguments};
use crate::document::{Function, Reading};
use crate::symbols::Symbols;
use crate::usage::{Usage, is_view};
use crate::{Lowering, func};

/// What the lowering of any function of a file needs.
pub struct Surroundings<'a> {
    pub tree: &'a Tree,
    pub symbols: &'a Symbols,
    pub usage: &'a Usage,
    pub reading: &'a Reading,
}

impl Surroundings<'_> {
    /// A function, and then its regions that hold nests, which are named `f#1`, `f#2`, …. A function that is nothing
    /// but a wrapper gives way to them, and the first takes its name.
    pub fn with_regions(&self, function: Function, context: &Context) -> Vec<Function> {
        if !self.reading.enters_regions {
            return vec![function];
        }
        let context = Context {
            turn: None,
            may_inline: false,
            overlaps: context.overlaps.clone(),
            shared: context.shared.clone(),
            is_concurrent: true,
        };
        let (name, mut all) = (function.program.name.clone(), Vec::new());
        self.collect(function, &context, &mut all);
        for (number, region) in all.iter_mut().enumerate().skip(1) {
            region.program.name = format!("{name}#{number}");
        }
        all
    }

    /// Adds a program and its regions. Returns whether any of them has a nest.
    fn collect(&self, outer: Function, context: &Context, all: &mut Vec<Function>) -> bool {
        let (function, chunk) = (&self.tree[outer.program.at.op], outer.chunk);
        let own = outer.origins.wrappers.region.as_ref().map(|region| region.op);
        let mut opaque = opaque_operations(&outer.program);
        opaque.retain(|op| Some(*op) != own);
        let (place, has_nests, mut entered) = (all.len(), !outer.program.nests.is_empty(), 0);
        all.push(outer);
        for op in opaque.iter().map(|op| &self.tree[*op]).filter(|op| self.is_wrapper(function, op)) {
            let before = all.len();
            for position in (0..op.regions.len()).filter(|at| op.body(*at).is_some_and(|it| self.may_hold_nests(it))) {
                let budget = func::inlining_budget(self.tree);
                let mut lowering =
                    Lowering::new(self.tree, self.symbols, self.usage, function, context, self.reading, budget);
                lowering.region(op, position);
                let (inner, kept) =
                    (Function { chunk, program: lowering.ir.program, origins: lowering.origins }, all.len());
                if !self.collect(inner, context, all) {
                    all.truncate(kept);
                }
            }
            entered += usize::from(all.len() > before);
        }
        if !has_nests && entered > 0 && (entered == opaque.len() || own.is_some()) {
            all.remove(place);
        }
        has_nests || entered > 0
    }

    /// A callee's operations are entered where the callee itself is lowered.
    fn is_wrapper(&self, function: &Operation, op: &Operation) -> bool {
        let is_control = matches!(&*op.name, "scf.while" | "scf.index_switch");
        (is_control || !is_bounded(self.tree, op))
            && op.syntax != Syntax::Broken
            && !op.name.ends_with(".func")
            && self.usage.holds(function, op.id())
    }

    fn may_hold_nests(&self, block: &Block) -> bool {
        let is_shaped = |value: &ValueId| self.tree.type_of(*value).container().is_some();
        let mut operations = block.operations.iter().map(|op| &self.tree[*op]);
        operations.any(|op| !op.regions.is_empty() || op.operands.iter().any(is_shaped))
    }
}

fn opaque_operations(program: &Program) -> BTreeSet<OpId> {
    let mut all = BTreeSet::new();
    walk(&program.body, &mut |node| {
        if let Node::Opaque(opaque) = node {
            all.insert(opaque.at.op);
        }
    });
    all
}

impl Lowering<'_> {
    /// Builds the program of one region of an operation in the function.
    fn region(&mut self, wrapper: &Operation, position: usize) {
        let (function, tree) = (self.callers[0], self.tree);
        let Some(block) = wrapper.body(position) else { return };
        let memories = self.parameters(arguments(function));
        memories.iter().for_each(|buffer| self.exposure.escape(*buffer, function.id()));
        let entering = self.entering(block);
        let mut recipes = BTreeSet::new();
        let is_unknown = |value: &ValueId| !self.derive(*value, &entering, &mut recipes, 0);
        let unknown: Vec<ValueId> = entering.iter().copied().filter(is_unknown).collect();
        self.enter(wrapper, &unknown);
        for op in recipes.into_iter().map(|op| &tree[op]) {
            if self.operation(op).is_ok() {
                op.results.iter().for_each(|result| self.describe(*result));
            }
        }
        self.ir.credit(wrapper.id());
        let entering = entering.into_iter().collect();
        self.origins.wrappers.region = Some(EnteredRegion { op: wrapper.id(), position, entering, unknown });
        self.function_body(block);
        self.expose_to_callers();
        if self.exposure.is_threaded {
            self.expose_to_threads(&memories);
        }
        self.complete(function);
    }

    fn entering(&self, block: &Block) -> BTreeSet<ValueId> {
        let function = self.callers[0].id();
        let is_parameter =
            |value: &ValueId| matches!(self.tree[*value].definition, Definition::Argument(op, _) if op == function);
        let free = self.tree.free_values(&block.operations).into_iter().filter(|value| !is_parameter(value));
        block.arguments.iter().copied().chain(free).collect()
    }

    /// Whether a value is a constant, a size or a view of what the region can name. If so, adds the operations that
    /// give it.
    fn derive(&self, value: ValueId, named: &BTreeSet<ValueId>, recipes: &mut BTreeSet<OpId>, depth: usize) -> bool {
        const LONGEST: usize = 8;
        let Some(op) = self.tree.producer(value) else { return arguments(self.callers[0]).contains(&value) };
        let is_plain = matches!(
            &*op.name,
            "arith.constant" | "memref.get_global" | "krnl.global" | "memref.dim" | "tensor.dim" | "affine.apply"
        );
        let mut needed = BTreeSet::from([op.id()]);
        let mut is_known =
            |operand: &ValueId| named.contains(operand) || self.derive(*operand, named, &mut needed, depth + 1);
        let is_derived = (is_plain || is_view(op)) && depth < LONGEST && op.operands.iter().all(&mut is_known);
        if is_derived {
            recipes.append(&mut needed);
        }
        is_derived
    }

    /// Defines what enters a region. Memory that is not a whole allocation may be any memory that the function has.
    fn enter(&mut self, wrapper: &Operation, unknown: &[ValueId]) {
        let reason = "its meaning is not known, so nests fuse only within its region".to_owned();
        let node =
            Opaque { name: wrapper.name.to_string(), reason, reads: Vec::new(), writes: Vec::new(), at: wrapper.at };
        self.define_unknown(node, unknown);
        let is_allocation = |value: &ValueId| {
            self.tree.producer(*value).is_some_and(|op| matches!(&*op.name, "memref.alloc" | "memref.alloca"))
        };
        let memories = unknown.iter().copied().filter(|value| self.may_be_memory(*value));
        let (allocations, others): (Vec<_>, Vec<_>) = memories.partition(is_allocation);
        let since = self.callers[0].id();
        for value in &allocations {
            let Some(buffer) = self.item(*value).buffer() else { continue };
            keep_alive(&mut self.ir.program, buffer);
            self.exposure.escape(buffer, since);
        }
        for value in &others {
            let Some(buffer) = self.item(*value).buffer() else { continue };
            self.exposure.note_returned(buffer, since);
        }
        let (name, line) = (&wrapper.name, wrapper.at.line);
        let order = format!("each run of the region of {name} on line {line} goes through its operations in order");
        let overlap = (!others.is_empty()).then(|| "the memrefs that enter the region may overlap".to_owned());
        self.origins.wrappers.assumptions.extend(overlap.into_iter().chain([order]));
    }
}
