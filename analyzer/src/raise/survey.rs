//! Decides which operations keep their text, and gathers what the writing needs to know beforehand.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::peel::peeled;
use super::quote::free_values;
use super::values::{is_memref, is_tensor};
use super::writer::Key;
use super::{Meaning, Origins};
use crate::document::Function;
use crate::ir::{BufferId, BufferKind, Id, LoopMode, Node, Program, VariableKind, walk, walk_mut};
use crate::mlir::{Attribute, Definition, Layout, NESTING_LIMIT, Operation, Tree, ValueId};
use crate::source::OpId;

pub struct Survey<'a> {
    tree: &'a Tree,
    origins: &'a Origins,
    original: &'a Program,
    fused: &'a Program,
    /// What the function's block does, in order.
    pub steps: Vec<Step<'a>>,
    facts: Vec<Facts>,
    /// The source's own names for constants and sizes.
    pub ambient: FxHashMap<Key, ValueId>,
    /// The allocations that the source frees, and whether it always does.
    pub freed: FxHashMap<ValueId, bool>,
    /// A memref without a rank is cast to one with a layout.
    pub has_strided_cast: bool,
    /// The operations that stand in the program as calls or opaque nodes.
    anchors: FxHashSet<OpId>,
    /// For each value that was asked about, the length of the chain of operations that computes it again.
    chains: RefCell<FxHashMap<ValueId, Option<usize>>>,
}

pub struct Step<'a> {
    pub work: Work<'a>,
    /// The nodes of the fused program's body that it stands for.
    pub nodes: Range<usize>,
}

pub enum Work<'a> {
    Write(Node),
    Keep(Kept<'a>),
    Assert(&'a Operation),
}

pub struct Kept<'a> {
    pub op: &'a Operation,
    pub written: Vec<BufferId>,
    /// The buffers that its results stand for.
    pub exported: Vec<BufferId>,
    /// The tensors of which it uses only the shape. What computed them may be gone.
    pub unread: Vec<ValueId>,
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// An operation that keeps its text, or the caller, sees it.
    pub is_exposed: bool,
    /// Something stores to it through a memref.
    pub is_rewritten: bool,
    pub last_touch: usize,
    pub last_write: Option<usize>,
}

/// Each buffer that a block touches, once for each touch, and whether it is written.
pub fn for_each_touch(block: &[Node], visit: &mut impl FnMut(BufferId, bool)) {
    walk(block, &mut |node| match node {
        Node::Statement(statement) => statement.accesses.iter().for_each(|one| visit(one.buffer, one.is_write())),
        Node::Define(define) => visit(define.from, false),
        Node::Opaque(opaque) => {
            opaque.reads.iter().for_each(|buffer| visit(*buffer, false));
            opaque.writes.iter().for_each(|buffer| visit(*buffer, true));
        }
        _ => {}
    });
}

fn anchor_of(node: &Node) -> Option<OpId> {
    match node {
        Node::Call(call) => Some(call.at.op),
        Node::Opaque(opaque) => Some(opaque.at.op),
        _ => None,
    }
}

pub fn has_anchor(block: &[Node]) -> bool {
    block.iter().any(|node| anchor_of(node).is_some() || node.blocks().into_iter().any(has_anchor))
}

/// Tells a node from those near it.
fn identity(node: &Node) -> Option<(OpId, u32)> {
    match node {
        Node::Loop(inner) => Some((inner.at.op, inner.var.0)),
        Node::If(branch) => Some((branch.at.op, u32::MAX)),
        Node::Statement(statement) => Some((statement.at.op, statement.id.0)),
        _ => None,
    }
}

/// The nodes that one operation of the function's block made.
struct Made<'a> {
    op: &'a Operation,
    /// Leading statements between registers, such as those that start an `iter_args`. They are always written anew.
    leading: Vec<&'a Node>,
    /// The rest, allocations aside.
    nodes: Vec<&'a Node>,
    allocated: Vec<BufferId>,
}

impl<'a> Survey<'a> {
    pub fn new(tree: &'a Tree, function: &'a Function, fused: &'a Program) -> Self {
        let (original, origins) = (&function.program, &function.origins);
        let facts =
            fused.buffers.iter().map(|(_, it)| Facts { is_exposed: it.fixed || it.live_out, ..Facts::default() });
        let (steps, ambient, freed, has_strided_cast, anchors, chains) = Default::default();
        let facts = facts.collect();
        let mut survey =
            Self { tree, origins, original, fused, steps, facts, ambient, freed, has_strided_cast, anchors, chains };
        walk(&original.body, &mut |node| survey.anchors.extend(anchor_of(node)));
        tree.walk(original.at.op, &mut |op| survey.note(op));
        let mut body = fused.body.clone();
        walk_mut(&mut body, &mut |node| {
            if let Node::Loop(inner) = node {
                inner.mode = LoopMode::Sequential;
            }
        });
        let kept = survey.choose(&body);
        survey.order(body, kept);
        survey
    }

    pub fn facts(&self, buffer: BufferId) -> Facts {
        self.facts[buffer.position()]
    }

    /// Whether the buffer needs no memory.
    pub fn is_scalar(&self, buffer: BufferId) -> bool {
        let entry = &self.fused.buffers[buffer];
        let is_single = entry.shape.iter().all(|extent| extent.as_constant() == Some(1));
        self.is_register(buffer) || is_single && entry.is_temporary() && !self.facts(buffer).is_exposed
    }

    fn is_register(&self, buffer: BufferId) -> bool {
        let entry = &self.fused.buffers[buffer];
        matches!(entry.kind, BufferKind::Register) && entry.shape.is_empty()
    }

    fn note(&mut self, op: &Operation) {
        if let ("memref.cast", [from], [to]) = (&*op.name, &op.operands[..], &op.results[..]) {
            let has_layout = self.tree.type_of(*to).as_shaped().is_some_and(|to| to.layout != Layout::Identity);
            self.has_strided_cast |= has_layout && self.tree.type_of(*from).shape().is_none();
        }
        if let ("memref.dealloc", Some(mut memref)) = (&*op.name, op.operands.first().copied()) {
            let is_view = |view: &&Operation| view.dialect() == "memref" && !view.name.contains("alloc");
            while let Some(base) = self.tree.producer(memref).filter(is_view).and_then(|view| view.operands.first())
                && *base < memref
            {
                memref = *base;
            }
            let is_always = self.tree.producer(memref).is_some_and(|alloc| alloc.parent == op.parent);
            if !self.anchors.contains(&op.id()) {
                *self.freed.entry(memref).or_default() |= is_always;
            }
        }
        let ([result], true) = (&op.results[..], op.parent == Some(self.original.at.op) && self.is_ambient(op)) else {
            return;
        };
        let Some(ty) = self.tree.type_of(*result).scalar().filter(|ty| *self.tree.type_of(*result) == (*ty).into())
        else {
            return;
        };
        let key = match (op.attribute("value"), self.origins.values.get(result)) {
            (Some(Attribute::Number(number, _)), _) => Key::Constant(number.bits(ty), ty),
            (_, Some(Meaning::Index(index))) if ty == crate::ir::ScalarType::Index => Key::Index(index.clone()),
            _ => return,
        };
        self.ambient.entry(key).or_insert(*result);
    }

    /// Whether the operation can stand at the very start of the function.
    pub fn is_ambient(&self, op: &Operation) -> bool {
        let is_constant = |op: &Operation| matches!(&*op.name, "arith.constant" | "memref.get_global");
        let is_given = |value: &ValueId| match self.tree[*value].definition {
            Definition::Argument(owner, _) => owner == self.original.at.op,
            Definition::Result(op, _) => is_constant(&self.tree[op]) && !self.anchors.contains(&op),
            Definition::Missing => false,
        };
        (is_constant(op) || matches!(&*op.name, "arith.index_cast" | "memref.dim" | "tensor.dim"))
            && !self.anchors.contains(&op.id())
            && op.operands.iter().all(is_given)
    }

    /// The operation to quote for a value, where that is better than its meaning or the only way.
    pub fn recipe(&self, value: ValueId) -> Option<&'a Operation> {
        self.chain(value, 0).filter(|length| *length > 0).and(self.tree.producer(value))
    }

    /// How many operations deep a value is computed again; `None` if it cannot be had at all.
    fn chain(&self, value: ValueId, depth: usize) -> Option<usize> {
        if let Some(known) = self.chains.borrow().get(&value) {
            return *known;
        }
        let (meaning, ty) = (self.origins.values.get(&value), self.tree.type_of(value));
        let is_bound = match self.tree[value].definition {
            Definition::Argument(owner, _) => owner == self.original.at.op,
            Definition::Result(op, _) => self.anchors.contains(&op),
            Definition::Missing => false,
        };
        let is_worth_quoting = |op: &&Operation| {
            let source = op.operands.first().and_then(|source| self.origins.values.get(source));
            let is_view = self.is_view(op) && source.and_then(Meaning::buffer) == meaning.and_then(Meaning::buffer);
            match meaning {
                _ if is_bound || depth >= NESTING_LIMIT => false,
                _ if self.is_ambient(op) => true,
                None => self.is_pure(op),
                Some(Meaning::Index(_)) => false,
                Some(Meaning::Buffer(_)) => is_view && is_memref(ty),
                Some(Meaning::View { .. } | Meaning::Reshaped { .. }) => is_view,
            }
        };
        let quoted = self.tree.producer(value).filter(is_worth_quoting).and_then(|op| {
            let mut lengths = op.operands.iter().map(|operand| self.chain(*operand, depth + 1));
            lengths.try_fold(1, |longest: usize, length| Some(longest.max(length? + 1)))
        });
        let has_meaning = meaning.is_some_and(|meaning| {
            !(is_memref(ty) && matches!(meaning, Meaning::View { .. } | Meaning::Reshaped { .. }))
        });
        let length = quoted.filter(|length| *length <= NESTING_LIMIT).or((is_bound || has_meaning).then_some(0));
        self.chains.borrow_mut().insert(value, length);
        length
    }

    /// Whether its result is made of its first operand's elements.
    fn is_view(&self, op: &Operation) -> bool {
        let (dialect, name) = op.name.split_once('.').unwrap_or_default();
        let is_reshape = matches!(name, "expand_shape" | "collapse_shape") || name.ends_with("cast");
        match dialect {
            "memref" => is_reshape || matches!(name, "subview" | "transpose" | "reshape" | "assume_alignment"),
            "tensor" => is_reshape || name == "extract_slice",
            _ => false,
        }
    }

    /// Whether it gives the same result wherever it stands.
    fn is_pure(&self, op: &Operation) -> bool {
        let touches_memory = op.operands.iter().chain(&op.results).any(|value| is_memref(self.tree.type_of(*value)));
        op.regions.is_empty() && (!touches_memory || self.is_view(op))
    }

    /// Groups the original's nodes by the operation that made them.
    fn made(&self) -> Vec<Made<'a>> {
        let mut all: Vec<Made> = Vec::new();
        for (node, owner) in self.original.body.iter().zip(&self.origins.top_level) {
            if all.last().is_none_or(|made| made.op.id() != *owner) {
                all.push(Made {
                    op: &self.tree[*owner],
                    leading: Vec::new(),
                    nodes: Vec::new(),
                    allocated: Vec::new(),
                });
            }
            let Some(made) = all.last_mut() else { continue };
            match node {
                Node::Allocate(buffer) => made.allocated.push(*buffer),
                Node::Define(_) if made.nodes.is_empty() => {}
                Node::Statement(statement)
                    if made.nodes.is_empty() && statement.accesses.iter().all(|it| self.is_register(it.buffer)) =>
                {
                    made.leading.push(node);
                }
                _ => made.nodes.push(node),
            }
        }
        all
    }

    /// The operations that keep their text, last first, each with the nodes of `body` that it stands for.
    fn choose(&self, body: &[Node]) -> Vec<(Range<usize>, Kept<'a>)> {
        let mut positions: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        let mut last_reads = vec![0; self.facts.len()];
        for (position, node) in body.iter().enumerate() {
            identity(node).into_iter().for_each(|key| positions.entry(key).or_default().push(position));
            for_each_touch(std::slice::from_ref(node), &mut |buffer, is_write| {
                let last = &mut last_reads[buffer.position()];
                *last = if is_write { *last } else { position };
            });
        }
        let find = |node: &Node| positions.get(&identity(node)?)?.iter().copied().find(|at| body[*at] == *node);
        let place = |made: &Made| {
            let start = find(made.nodes.first()?)?;
            let mut rest = (start..body.len()).filter(|at| !matches!(body[*at], Node::Allocate(_)));
            let last = made.nodes.iter().try_fold(start, |_, node| rest.next().filter(|at| body[*at] == **node))?;
            made.leading.iter().all(|node| find(node).is_some()).then_some(start..last + 1)
        };
        let made = self.made();
        let mut intact: Vec<_> = made.iter().filter_map(|made| Some((place(made)?, made))).collect();
        intact.sort_by_key(|(range, _)| range.start);

        // A tensor that later loops update in place is better made by loops too, which spares a copy.
        let (mut kept, mut rewritten, mut done) = (Vec::new(), FxHashSet::default(), body.len());
        for (range, made) in intact.into_iter().rev() {
            let Some(between) = body.get(range.end..done) else { continue };
            for_each_touch(between, &mut |buffer, is_write| rewritten.extend(is_write.then_some(buffer)));
            done = range.end;
            let is_read_later = |buffer: BufferId| last_reads[buffer.position()] >= range.end;
            let is_final = |buffer: &BufferId| self.is_register(*buffer) || !rewritten.contains(buffer);
            if let Some(keeps) =
                self.kept(made, &body[range.clone()], is_read_later).filter(|it| it.exported.iter().all(is_final))
            {
                done = range.start;
                kept.push((range, keeps));
            }
        }
        kept
    }

    /// How an operation whose nodes are unchanged keeps its text, if it can.
    fn kept(&self, made: &Made<'a>, nodes: &[Node], is_read_later: impl Fn(BufferId) -> bool) -> Option<Kept<'a>> {
        let (tree, op) = (self.tree, made.op);
        let (mut touched, mut written) = (FxHashSet::default(), Vec::new());
        for_each_touch(nodes, &mut |buffer, is_write| {
            touched.insert(buffer);
            written.extend(is_write.then_some(buffer));
        });
        written.sort_unstable();
        written.dedup();
        let is_intact = |buffer: &BufferId| self.original.buffers[*buffer].shape == self.fused.buffers[*buffer].shape;
        let (mut frees, mut asserts, mut defines) = (false, false, false);
        tree.walk(op.id(), &mut |inner| {
            let is_outer = |memref: &ValueId| tree.producer(*memref).is_none_or(|alloc| alloc.id() < op.id());
            frees |= &*inner.name == "memref.dealloc" && inner.operands.iter().any(is_outer);
            asserts |= &*inner.name == "cf.assert";
        });
        nodes.iter().for_each(|node| defines |= matches!(node, Node::Define(_)) || anchor_of(node).is_some());
        if frees
            || defines
            || op.name.ends_with(".return")
            || op.id() == self.original.at.op
            || !touched.iter().all(is_intact)
        {
            return None;
        }

        let is_exportable =
            |result: &&ValueId| is_tensor(tree.type_of(**result)) || tree.type_of(**result).container().is_none();
        let whole =
            op.results.iter().filter(is_exportable).filter_map(|result| match self.origins.values.get(result) {
                Some(Meaning::Buffer(buffer)) if written.binary_search(buffer).is_ok() => Some(*buffer),
                _ => None,
            });
        let exported: Vec<BufferId> = whole.collect();
        let is_accounted_for = |buffer: &BufferId| {
            let entry = &self.fused.buffers[*buffer];
            let is_memory = self.origins.buffers.get(buffer).is_some_and(|value| is_memref(tree.type_of(*value)));
            exported.contains(buffer)
                || is_memory && !made.allocated.contains(buffer)
                || !is_read_later(*buffer) && !entry.live_out
        };
        if !written.iter().all(is_accounted_for) {
            return None;
        }

        let mut unread = Vec::new();
        for value in free_values(tree, op) {
            self.chain(value, 0)?;
            let (ty, meaning) = (tree.type_of(value), self.origins.values.get(&value));
            if asserts && meaning.is_none() && !self.is_closed(value) {
                return None;
            }
            let is_made = |buffer: &BufferId| {
                !matches!(self.fused.buffers[*buffer].kind, BufferKind::Argument(_) | BufferKind::Initialized(_))
            };
            match meaning.and_then(Meaning::buffer).filter(|buffer| !touched.contains(buffer) && is_made(buffer)) {
                Some(_) if asserts => return None,
                Some(_) if is_tensor(ty) => unread.push(value),
                Some(_) if ty.container().is_some() => return None,
                _ => {}
            }
        }
        Some(Kept { op, written, exported, unread })
    }

    /// Whether a value follows from the function's arguments alone, without reading memory.
    fn is_closed(&self, value: ValueId) -> bool {
        let (mut waiting, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = waiting.pop() {
            let is_defined = |var| self.fused.variables[var].kind == VariableKind::Defined;
            match (self.recipe(value), self.origins.values.get(&value)) {
                (Some(op), _) => waiting.extend(op.operands.iter().filter(|operand| seen.insert(**operand))),
                _ if matches!(self.tree[value].definition, Definition::Argument(..)) => {}
                (None, Some(Meaning::Index(index))) if !index.any_var(&mut |var| is_defined(var)) => {}
                _ => return false,
            }
        }
        true
    }

    /// Lists the steps, and notes what each does to buffers.
    fn order(&mut self, body: Vec<Node>, mut kept: Vec<(Range<usize>, Kept<'a>)>) {
        let function = &self.tree[self.original.at.op];
        for op in function.children().map(|op| &self.tree[op]).filter(|op| &*op.name == "cf.assert") {
            if !self.anchors.contains(&op.id()) && op.operands.iter().all(|value| self.is_closed(*value)) {
                self.steps.push(Step { work: Work::Assert(op), nodes: 0..0 });
            }
        }
        let terminator = function.children().last();
        for (position, node) in body.into_iter().enumerate() {
            // A terminator that is not modelled still comes last.
            if anchor_of(&node) == terminator {
                continue;
            }
            let is_kept = kept.last().is_some_and(|(range, _)| range.contains(&position));
            if is_kept && !matches!(node, Node::Allocate(_)) {
                // Allocations among its nodes become steps before it, so its own number is not yet known.
                if let Some((nodes, keeps)) = kept.pop_if(|(range, _)| range.end == position + 1) {
                    self.note_touches(&self.fused.body[nodes.clone()], Some(&keeps.exported));
                    self.steps.push(Step { work: Work::Keep(keeps), nodes });
                }
                continue;
            }
            for part in peeled(node) {
                self.note_touches(std::slice::from_ref(&part), None);
                self.steps.push(Step { work: Work::Write(part), nodes: position..position + 1 });
            }
        }
    }

    /// `exported` is given for an operation that keeps its text.
    fn note_touches(&mut self, nodes: &[Node], exported: Option<&[BufferId]>) {
        let step = self.steps.len();
        for node in nodes {
            let results = anchor_of(node).map(|op| &self.tree[op].results);
            if results.is_none() && exported.is_none() && !matches!(node, Node::Statement(_) | Node::Define(_)) {
                node.blocks().into_iter().for_each(|inner| self.note_touches(inner, None));
                continue;
            }
            for_each_touch(std::slice::from_ref(node), &mut |buffer, is_write| {
                let is_result = |result| self.origins.values.get(result) == Some(&Meaning::Buffer(buffer));
                let is_exported = exported.is_some_and(|exported| exported.contains(&buffer))
                    || results.is_some_and(|results| results.iter().any(is_result));
                let facts = &mut self.facts[buffer.position()];
                facts.is_exposed |= exported.is_some() || results.is_some();
                facts.is_rewritten |= is_write && !is_exported;
                facts.last_touch = step;
                facts.last_write = facts.last_write.max(is_write.then_some(step));
            });
        }
    }
}
