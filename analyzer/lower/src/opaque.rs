//! Operations that are not modelled, and what they may touch.

mod fir;
mod iree;
mod pure;
mod regions;
mod wrappers;

pub use pure::is_named;
pub use regions::Surroundings;
pub use wrappers::{EnteredRegion, Wrappers};

use fusescope_ir::source::OpId;
use fusescope_ir::{
    BufferId, BufferKind, Define, Id, Index, Node, Opaque, Program, ScalarType, VariableKind, walk_mut,
};
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{Container, Operation, Syntax, Tree, ValueId};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callers::may_be_memory;
use super::operands::{Item, overlaps_itself};
use super::usage::{is_view, only_reads};
use super::{Lowering, Refusal, unmodelled};

/// What code that is not modelled knows of a function's memory.
#[derive(Default)]
pub struct Exposure {
    /// The buffers that unknown code may have kept, each with the first operation that could keep it.
    escaped: FxHashMap<BufferId, OpId>,
    /// The escaped buffers that are not yet known to overlap what unknown code returns.
    unlinked: Vec<BufferId>,
    /// A buffer that unknown code returned.
    returned: Option<BufferId>,
    /// The operations that may run any code.
    unbounded: FxHashSet<OpId>,
    overlaps: Vec<(BufferId, BufferId)>,
    /// Several threads run the function at once.
    pub is_threaded: bool,
    /// A buffer of each of IREE's bindings, by its number.
    bindings: FxHashMap<i64, BufferId>,
    /// The operations of the dispatch that is being lowered.
    dispatch_block: Option<Vec<OpId>>,
    /// Whether the function has any, once that has been asked.
    has_dispatches: Option<bool>,
    /// Likewise, its Fortran variables.
    fortran: Option<fir::Variables>,
}

impl Exposure {
    pub fn new(function: &Operation) -> Self {
        Self { is_threaded: function.dialect() == "gpu", ..Self::default() }
    }

    /// `since` is an operation of the function's own block, or the function.
    fn escape(&mut self, buffer: BufferId, since: OpId) {
        let first = self.escaped.entry(buffer).or_insert_with(|| {
            self.unlinked.push(buffer);
            since
        });
        *first = since.min(*first);
    }

    pub fn may_overlap(&mut self, first: BufferId, second: BufferId) {
        self.overlaps.push((first, second));
    }

    /// Unknown code may return any buffer that it has seen.
    fn note_returned(&mut self, buffer: BufferId, since: OpId) {
        self.escape(buffer, since);
        let first = *self.returned.get_or_insert(buffer);
        self.overlaps.extend(self.unlinked.drain(..).map(|escaped| (first, escaped)));
    }
}

const UNKNOWN: &str = "its meaning is not known";
pub const BODILESS: &str = "the callee has no body";

/// The refusal of an operation that nothing here knows. It names a command only where that was seen to help.
pub fn unknown(op: &Operation) -> Refusal {
    let (to, command) = match op.name.split_once('.').unwrap_or_default() {
        _ if op.syntax == Syntax::Broken => return unmodelled("it could not be read"),
        ("tosa", name) if name != "custom" => (
            "linalg",
            "mlir-opt --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,\
             tosa-to-arith,cse))'",
        ),
        ("chlo", _) | ("stablehlo", "einsum" | "rng_bit_generator") => ("linalg", "iree-compile --compile-to=input"),
        ("torch" | "torch_c", _) => ("linalg", "torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline"),
        ("hlfir", _) => ("fir", "flang -fc1 -emit-fir -O2"),
        _ => return unmodelled(UNKNOWN),
    };
    unmodelled(format!("it must first be lowered to {to}, with `{command}`"))
}

/// Whether the operation, its regions aside, touches only its operands and keeps none of them.
pub fn is_bounded(tree: &Tree, op: &Operation) -> bool {
    let holds_memrefs = |value: &ValueId| tree.type_of(*value).element().container() == Some(Container::MemRef);
    let (dialect, name) = op.name.split_once('.').unwrap_or_default();
    match dialect {
        _ if op.syntax == Syntax::Broken || op.operands.iter().any(holds_memrefs) => false,
        _ if matches!(name, "get_global" | "extract_aligned_pointer_as_index" | "custom_call" | "custom") => false,
        // A transfer goes on until a wait that does not name its buffers.
        _ if name.starts_with("dma_") => false,
        "affine" | "arith" | "bufferization" | "cf" | "complex" | "index" | "linalg" | "math" | "memref" | "scf" => {
            true
        }
        "shape" | "tensor" | "ub" | "vector" | "tosa" | "stablehlo" | "chlo" | "mhlo" => true,
        "gpu" => name.ends_with("_id") || name.ends_with("_dim") || matches!(name, "terminator" | "alloc" | "dealloc"),
        _ => false,
    }
}

pub fn is_parallel_loop(op: &Operation) -> bool {
    matches!(&*op.name, "affine.parallel" | "scf.parallel" | "scf.forall")
}

/// Whether the operation shows that other threads run the code around it.
pub fn implies_threads(op: &Operation) -> bool {
    let is_meeting = |word: &str| matches!(word, "barrier" | "barrier0" | "fence" | "flush" | "sync");
    op.name.split(['.', '_']).any(is_meeting) || op.dialect() == "gpu" && op.name.ends_with("_id")
}

impl Lowering<'_> {
    pub fn opaque(&mut self, op: &Operation, refusal: Refusal) {
        if iree::is_boundary(op) && op.syntax != Syntax::Broken && !self.reading.is_first_release {
            return self.boundary(op);
        }
        let reason = match refusal {
            Refusal::Unmodelled(reason) => reason,
            Refusal::Malformed(reason) => {
                self.warnings.push(Diagnostic::warning(op.at, format!("`{}` is opaque: {reason}", op.name)));
                reason
            }
        };
        let mut is_contained = true;
        self.tree.walk(op.id(), &mut |inner| {
            is_contained &= is_bounded(self.tree, inner);
            self.exposure.is_threaded |= implies_threads(inner) && &*op.name != "gpu.launch";
        });
        self.opaque_node(op, reason, &self.outer_uses(op), is_contained, &op.results);
    }

    /// Each use that an operation or its regions make of a value from outside, and whether it may write through that.
    fn outer_uses(&self, op: &Operation) -> Vec<(ValueId, bool)> {
        let mut uses = Vec::new();
        self.tree.walk(op.id(), &mut |inner| {
            for (position, value) in inner.operands.iter().enumerate() {
                let is_own_view = inner.id() == op.id() && is_view(op);
                let may_write = !is_own_view && !only_reads(inner, position);
                uses.extend((!self.usage.is_inside(self.tree, *value, op)).then_some((*value, may_write)));
            }
        });
        uses
    }

    /// Adds a node that defines values of which only the types are known.
    fn define_unknown(&mut self, mut node: Opaque, values: &[ValueId]) {
        let mut definitions = Vec::new();
        values.iter().for_each(|value| _ = self.foreign(*value, &mut node, &mut definitions));
        self.ir.push(Node::Opaque(node));
        definitions.into_iter().for_each(|definition| self.ir.push(Node::Define(definition)));
    }

    /// `uses` has each value that it uses, and whether it may write through that value.
    pub fn opaque_node(
        &mut self,
        op: &Operation,
        reason: String,
        uses: &[(ValueId, bool)],
        is_bounded: bool,
        results: &[ValueId],
    ) {
        let mut node = Opaque { name: op.name.to_string(), reason, reads: Vec::new(), writes: Vec::new(), at: op.at };
        let mut memories = Vec::new();
        for &(value, may_write) in uses {
            let Some(buffer) = self.share(value) else { continue };
            node.reads.push(buffer);
            if self.may_be_memory(value) || self.lend_in_place(op, value) {
                node.writes.extend(may_write.then_some(buffer));
                memories.push(buffer);
            }
        }
        let since = self.outermost;
        if !is_bounded {
            self.exposure.unbounded.insert(op.id());
            memories.iter().for_each(|buffer| self.exposure.escape(*buffer, since));
        }
        let mut definitions = Vec::new();
        for result in results {
            let Some(buffer) = self.foreign(*result, &mut node, &mut definitions) else { continue };
            if self.may_be_memory(*result) {
                // It may be any operand, or any other result.
                memories.drain(..).for_each(|other| self.exposure.may_overlap(buffer, other));
                memories.push(buffer);
                if !is_bounded {
                    self.exposure.note_returned(buffer, since);
                }
            }
        }
        self.ir.push(Node::Opaque(node));
        definitions.into_iter().for_each(|definition| self.ir.push(Node::Define(definition)));
    }

    /// Lets barriers order the accesses to what other threads see: arguments, and allocations in a memory space.
    pub fn expose_to_threads(&mut self, arguments: &[BufferId]) {
        let has_space = |value: &ValueId| {
            let shaped = self.tree.type_of(*value).as_shaped();
            shaped.is_some_and(|shaped| shaped.container == Container::MemRef && shaped.space.is_some())
        };
        let allocations = self.origins.buffers.iter().filter(|(_, value)| has_space(value)).map(|(buffer, _)| buffer);
        for buffer in allocations.filter(|it| self.ir.program.buffers[**it].is_allocated()).chain(arguments) {
            self.exposure.escape(*buffer, self.callers[0].id());
        }
    }

    fn may_be_memory(&self, value: ValueId) -> bool {
        may_be_memory(self.tree.type_of(value))
    }

    /// Gives a result of an opaque node a meaning, and returns the buffer that holds it.
    fn foreign(&mut self, result: ValueId, node: &mut Opaque, definitions: &mut Vec<Define>) -> Option<BufferId> {
        let (name, ty) = (self.name(result), self.tree.type_of(result));
        let (buffer, item) = match (ty.scalar(), self.declared_shape(result), self.element(result)) {
            (Some(ty), _, _) => {
                let register = self.ir.allocate_register(name, ty);
                (register, Item::Scalar(self.ir.settled(register)))
            }
            (_, Ok(declared), Ok(element)) if !overlaps_itself(ty) => {
                let extents = declared.iter().enumerate().map(|(dimension, extent)| {
                    extent.map_or_else(|| self.foreign_extent(result, dimension, node, definitions), Index::from)
                });
                let shape = extents.collect();
                let buffer = self.ir.buffer(name, element, shape, BufferKind::Foreign);
                self.origins.buffers.insert(buffer, result);
                (buffer, Item::Shaped(self.ir.view(buffer)))
            }
            _ => {
                let stand_in = self.stand_in(result);
                self.bind(result, Item::Other(stand_in));
                (stand_in?, Item::Other(stand_in))
            }
        };
        self.bind(result, item);
        self.ir.program.buffers[buffer].fixed = true;
        self.describe(result);
        node.writes.push(buffer);
        Some(buffer)
    }

    /// A buffer for a value of a type that is not modelled, if that may be memory or a tensor.
    pub fn stand_in(&mut self, value: ValueId) -> Option<BufferId> {
        let is_array = self.may_be_memory(value) || self.is(value, Container::Tensor);
        is_array.then(|| self.ir.buffer(self.name(value), ScalarType::Int(8), Vec::new(), BufferKind::Foreign))
    }

    fn foreign_extent(
        &mut self,
        result: ValueId,
        dimension: usize,
        node: &mut Opaque,
        definitions: &mut Vec<Define>,
    ) -> Index {
        let name = super::func::extent_name(self.name(result), dimension);
        let (from, symbol) =
            (self.ir.allocate_register(&name, ScalarType::Index), self.ir.extent(&name, VariableKind::Defined));
        self.ir.program.buffers[from].fixed = true;
        self.origins.extents.insert(from, (result, dimension));
        node.writes.push(from);
        definitions.push(Define { symbol, from, at: node.at, instance: Vec::new() });
        symbol.into()
    }

    /// Once the program is built: lets arguments overlap what its callers may pass for them.
    pub fn expose_to_callers(&mut self) {
        let buffer_of = |this: &Self, argument: &ValueId| this.item(*argument).buffer();
        for pair in &self.context.overlaps {
            if let [Some(first), Some(second)] = pair.each_ref().map(|argument| buffer_of(self, argument)) {
                self.exposure.may_overlap(first, second);
            }
        }
        for (argument, reach) in &self.context.shared {
            let Some(buffer) = buffer_of(self, argument) else { continue };
            let is_mutable = |global: &BufferId| self.ir.program.buffers[*global].live_out;
            let globals = self.globals.iter().filter(|(global, _)| reach.is_unknown || reach.globals.contains(global));
            let globals: Vec<BufferId> = globals.map(|(_, global)| *global).filter(is_mutable).collect();
            for other in globals.into_iter().chain(self.exposure.returned) {
                self.exposure.may_overlap(buffer, other);
            }
            if !self.exposure.unbounded.is_empty() {
                self.exposure.escape(buffer, self.callers[0].id());
            }
        }
    }

    /// Once the program is built: gives buffers their alias classes, and unknown code the buffers that escaped.
    pub fn settle_exposure(&mut self) {
        let (program, exposure) = (&mut self.ir.program, &mut self.exposure);
        if !exposure.unbounded.is_empty() {
            let mut globals: Vec<BufferId> = self.globals.values().copied().collect();
            globals.sort_unstable();
            for global in globals.into_iter().filter(|global| program.buffers[*global].live_out) {
                exposure.escape(global, program.at.op);
                exposure.overlaps.extend(exposure.returned.map(|returned| (returned, global)));
            }
        }
        let mut escaped: Vec<(OpId, BufferId)> =
            exposure.escaped.iter().map(|(buffer, since)| (*since, *buffer)).collect();
        escaped.sort_unstable();
        escaped.iter().for_each(|(_, buffer)| keep_alive(program, *buffer));
        assign_classes(program, &exposure.overlaps);
        let mut body = std::mem::take(&mut program.body);
        let mut reach = Reach {
            program,
            unbounded: &exposure.unbounded,
            known: Vec::new(),
            classes: FxHashSet::default(),
            made: FxHashSet::default(),
        };
        let mut escaped = escaped.into_iter().peekable();
        for (node, owner) in body.iter_mut().zip(&self.origins.top_level) {
            while let Some((_, buffer)) = escaped.next_if(|(since, _)| since <= owner) {
                reach.learn(buffer);
            }
            reach.widen(std::slice::from_mut(node));
            if let Node::Allocate(buffer) = node {
                reach.made.insert(*buffer);
            }
        }
        walk_mut(&mut body, &mut |node| {
            if let Node::Opaque(opaque) = node {
                for list in [&mut opaque.reads, &mut opaque.writes] {
                    list.sort_unstable();
                    list.dedup();
                }
            }
        });
        program.body = body;
    }
}

/// Makes a buffer live out and fixed. An argument is live out only if it is a memref.
pub fn keep_alive(program: &mut Program, buffer: BufferId) {
    let buffer = &mut program.buffers[buffer];
    buffer.fixed = true;
    buffer.live_out |= buffer.is_allocated() || matches!(buffer.kind, BufferKind::Foreign);
}

fn assign_classes(program: &mut Program, overlaps: &[(BufferId, BufferId)]) {
    let mut classes = UnionFind::new(program.buffers.len());
    let pairs = overlaps.iter().filter(|(first, second)| first != second);
    let mut members: Vec<BufferId> = pairs.clone().flat_map(|(first, second)| [*first, *second]).collect();
    pairs.for_each(|(first, second)| _ = classes.union(first.position(), second.position()));
    members.sort_unstable();
    let (mut names, mut live) = (FxHashMap::default(), FxHashSet::default());
    for member in &members {
        let class = *names.entry(classes.find(member.position())).or_insert(*member);
        program.buffers[*member].alias_class = Some(class);
        live.extend(program.buffers[*member].live_out.then_some(class));
    }
    for member in members {
        if live.contains(&program.storage_class(member))
            && !matches!(program.buffers[member].kind, BufferKind::Argument(_))
        {
            keep_alive(program, member);
        }
    }
}

/// The buffers that unknown code can reach, as a walk through the program finds them.
struct Reach<'a> {
    program: &'a Program,
    unbounded: &'a FxHashSet<OpId>,
    known: Vec<BufferId>,
    /// The classes of which `known` has a member that exists all through the function. One stands for the rest.
    classes: FxHashSet<BufferId>,
    /// The allocations that are in scope.
    made: FxHashSet<BufferId>,
}

impl Reach<'_> {
    fn learn(&mut self, buffer: BufferId) {
        if self.program.buffers[buffer].is_allocated() || self.classes.insert(self.program.storage_class(buffer)) {
            self.known.push(buffer);
        }
    }

    fn widen(&mut self, block: &mut [Node]) {
        for node in block.iter_mut() {
            match node {
                Node::Allocate(buffer) => _ = self.made.insert(*buffer),
                Node::Opaque(opaque) if self.unbounded.contains(&opaque.at.op) => {
                    let exists = |buffer: &&BufferId| {
                        !self.program.buffers[**buffer].is_allocated() || self.made.contains(buffer)
                    };
                    opaque.reads.extend(self.known.iter().filter(exists));
                    opaque.writes.extend(self.known.iter().filter(exists));
                }
                _ => node.blocks_mut().for_each(|inner| self.widen(inner)),
            }
        }
        for node in block {
            if let Node::Allocate(buffer) = node {
                self.made.remove(buffer);
            }
        }
    }
}
