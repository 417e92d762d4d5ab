//! Decides which operations of the function's own block keep their text.

use std::ops::Range;

use fusescope_ir::source::OpId;
use fusescope_ir::{BufferId, BufferKind, Node, Program, VarId, VariableKind, for_each_buffer};
use fusescope_mlir::{Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::source::{Source, base_of};
use super::survey::{anchor_of, is_register};
use super::values::{is_memref, is_tensor};
use super::{Form, Meaning};

pub struct Kept<'a> {
    pub op: &'a Operation,
    pub written: Vec<BufferId>,
    /// The buffers that its results stand for.
    pub exported: Vec<BufferId>,
    /// The tensors of which it uses only the shape. What computed them may be gone.
    pub unread: Vec<ValueId>,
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

/// Where things happen in the fused program's body.
#[derive(Default)]
struct Positions {
    nodes: FxHashMap<(OpId, u32), Vec<usize>>,
    first_writes: FxHashMap<BufferId, usize>,
    last_writes: FxHashMap<BufferId, usize>,
    last_reads: FxHashMap<BufferId, usize>,
    definitions: FxHashMap<VarId, usize>,
}

struct Chooser<'a, 'b> {
    source: &'b Source<'a>,
    fused: &'b Program,
    body: &'b [Node],
    positions: Positions,
    form: Form,
}

/// The operations that keep their text, last first, each with the nodes of `body` that it stands for.
pub fn choose<'a>(source: &Source<'a>, fused: &Program, body: &[Node], form: Form) -> Vec<(Range<usize>, Kept<'a>)> {
    let chooser = Chooser { source, fused, body, positions: Positions::of(body), form };
    let made = made(source);
    let mut intact: Vec<_> = made.iter().filter_map(|made| Some((chooser.place(made)?, made))).collect();
    intact.sort_by_key(|(range, _)| range.start);

    // A tensor that later loops update in place is better made by loops too, which spares a copy.
    let (mut kept, mut rewritten, mut done) = (Vec::new(), FxHashSet::default(), body.len());
    for (range, made) in intact.into_iter().rev() {
        let Some(between) = body.get(range.end..done) else { continue };
        for_each_buffer(between, &mut |buffer, is_write| rewritten.extend(is_write.then_some(buffer)));
        done = range.end;
        let is_final =
            |buffer: &BufferId| form == Form::Linalg || is_register(fused, *buffer) || !rewritten.contains(buffer);
        if let Some(keeps) = chooser.kept(made, &range).filter(|it| it.exported.iter().all(is_final)) {
            done = range.start;
            kept.push((range, keeps));
        }
    }
    kept
}

/// Groups the original's nodes by the operation that made them.
fn made<'a>(source: &Source<'a>) -> Vec<Made<'a>> {
    let mut all: Vec<Made> = Vec::new();
    for (node, owner) in source.original.body.iter().zip(&source.origins.top_level) {
        if all.last().is_none_or(|made| made.op.id() != *owner) {
            let (leading, nodes, allocated) = Default::default();
            all.push(Made { op: &source.tree[*owner], leading, nodes, allocated });
        }
        let Some(made) = all.last_mut() else { continue };
        match node {
            Node::Allocate(buffer) => made.allocated.push(*buffer),
            Node::Define(_) if made.nodes.is_empty() => {}
            Node::Statement(statement)
                if made.nodes.is_empty()
                    && statement.accesses.iter().all(|it| is_register(source.original, it.buffer)) =>
            {
                made.leading.push(node);
            }
            _ => made.nodes.push(node),
        }
    }
    all
}

impl Positions {
    fn of(body: &[Node]) -> Self {
        let mut found = Self::default();
        for (position, node) in body.iter().enumerate() {
            identity(node).into_iter().for_each(|key| found.nodes.entry(key).or_default().push(position));
            if let Node::Define(define) = node {
                found.definitions.insert(define.symbol, position);
            }
            for_each_buffer(std::slice::from_ref(node), &mut |buffer, is_write| match is_write {
                true => {
                    found.first_writes.entry(buffer).or_insert(position);
                    found.last_writes.insert(buffer, position);
                }
                false => _ = found.last_reads.insert(buffer, position),
            });
        }
        found
    }

    fn is_written_before(&self, buffer: BufferId, position: usize) -> bool {
        self.first_writes.get(&buffer).is_some_and(|first| *first < position)
    }
}

impl<'a> Chooser<'a, '_> {
    /// Where an operation's nodes stand, if they are unchanged and still together.
    fn place(&self, made: &Made) -> Option<Range<usize>> {
        let body = self.body;
        let find =
            |node: &Node| self.positions.nodes.get(&identity(node)?)?.iter().copied().find(|at| body[*at] == *node);
        let start = find(made.nodes.first()?)?;
        let mut rest = (start..body.len()).filter(|at| !matches!(body[*at], Node::Allocate(_)));
        let last = made.nodes.iter().try_fold(start, |_, node| rest.next().filter(|at| body[*at] == **node))?;
        made.leading.iter().all(|node| find(node).is_some()).then_some(start..last + 1)
    }

    /// How an operation whose nodes are unchanged keeps its text, if it can.
    fn kept(&self, made: &Made<'a>, range: &Range<usize>) -> Option<Kept<'a>> {
        let (Source { tree, origins, original, .. }, op, nodes) = (self.source, made.op, &self.body[range.clone()]);
        let (mut touched, mut written) = (FxHashSet::default(), Vec::new());
        for_each_buffer(nodes, &mut |buffer, is_write| {
            touched.insert(buffer);
            written.extend(is_write.then_some(buffer));
        });
        written.sort_unstable();
        written.dedup();
        let is_intact = |buffer: &BufferId| original.buffers[*buffer].shape == self.fused.buffers[*buffer].shape;
        let is_plain =
            |node: &Node| (self.form == Form::Linalg || !matches!(node, Node::Define(_))) && anchor_of(node).is_none();
        let is_terminator = self.source.terminator().is_some_and(|it| it.id() == op.id());
        let is_ordinary = !is_terminator && op.id() != self.source.owner && !origins.write_backs.contains(&op.id());
        if !is_ordinary || self.frees_outer_memory(op) || !nodes.iter().all(is_plain) || !touched.iter().all(is_intact)
        {
            return None;
        }

        let is_exportable = |result: &&ValueId| {
            let ty = tree.type_of(**result);
            is_tensor(ty) || ty.container().is_none()
        };
        let whole = op.results.iter().filter(is_exportable).filter_map(|result| match origins.values.get(result) {
            Some(Meaning::Buffer(buffer)) if written.binary_search(buffer).is_ok() => Some(*buffer),
            _ => None,
        });
        let exported: Vec<BufferId> = whole.collect();
        let is_accounted_for = |buffer: &BufferId| {
            let is_own = made.allocated.contains(buffer);
            if exported.contains(buffer) {
                // A new tensor would lack what a later update has written, if that has moved before it.
                return !is_own
                    || is_register(self.fused, *buffer)
                    || !self.positions.is_written_before(*buffer, range.start);
            }
            let is_memory = origins.buffers.get(buffer).is_some_and(|value| is_memref(tree.type_of(*value)));
            let is_read_later = self.positions.last_reads.get(buffer).is_some_and(|last| *last >= range.end);
            // There, only operations that keep their text go on to read it, through this one's results.
            let is_viewed = self.form == Form::Linalg && !is_register(self.fused, *buffer);
            is_viewed || is_memory && !is_own || !is_read_later && !self.fused.buffers[*buffer].live_out
        };
        if !written.iter().all(is_accounted_for) {
            return None;
        }

        // Its tensor would be made anew, and a write to that would miss the memref.
        let is_written_memory = |value: &ValueId| {
            let buffer =
                origins.values.get(value).and_then(Meaning::buffer).filter(|it| written.binary_search(it).is_ok());
            is_tensor(tree.type_of(*value))
                && buffer.and_then(|it| origins.buffers.get(&it)).is_some_and(|it| is_memref(tree.type_of(*it)))
        };
        let free = tree.free_values(&[op.id()]);
        if free.iter().any(is_written_memory) {
            return None;
        }

        let is_unread = |value: &ValueId| self.is_mere_destination(op, *value, &touched);
        let (unread, used): (Vec<_>, Vec<_>) = free.into_iter().partition(is_unread);
        let is_ready = |value: &ValueId| self.is_ready(*value, range.start, &touched);
        self.source.ingredients(used)?.iter().all(is_ready).then_some(Kept { op, written, exported, unread })
    }

    fn frees_outer_memory(&self, op: &Operation) -> bool {
        let (tree, mut frees) = (self.source.tree, false);
        let is_outer =
            |memref: &ValueId| tree.producer(base_of(tree, *memref)).is_none_or(|alloc| alloc.id() < op.id());
        tree.walk(op.id(), &mut |inner| {
            frees |= &*inner.name == "memref.dealloc" && inner.operands.iter().any(is_outer)
        });
        frees
    }

    /// Whether a value is a tensor that the operation only overwrites.
    fn is_mere_destination(&self, op: &Operation, value: ValueId, touched: &FxHashSet<BufferId>) -> bool {
        let is_untouched = |buffer| !touched.contains(&buffer) && self.fused.buffers[buffer].is_allocated();
        let buffer = self.source.origins.values.get(&value).and_then(Meaning::buffer);
        let first_use = op.operands.iter().position(|operand| *operand == value);
        let is_output = first_use.is_some_and(|position| position + op.results.len() >= op.operands.len());
        is_output && matches!(op.dialect(), "linalg" | "tm_tensor" | "iree_linalg_ext")
            && is_tensor(self.source.tree.type_of(value))
            // A splat that opaque code uses has such a buffer, which its other readers do without.
            && buffer.is_some_and(|buffer| is_untouched(buffer) && !self.fused.buffers[buffer].fixed)
    }

    /// Whether a buffer has had its last write before a position. In the linalg form that one makes all of it.
    fn is_complete(&self, buffer: BufferId, position: usize) -> bool {
        self.positions.last_writes.get(&buffer).is_some_and(|last| *last < position)
    }

    /// Whether a value's meaning holds at a position, for nodes that touch these buffers.
    fn is_ready(&self, value: ValueId, position: usize, touched: &FxHashSet<BufferId>) -> bool {
        let is_late = |var| {
            self.fused.variables[var].kind == VariableKind::Defined
                && self.positions.definitions.get(&var).is_none_or(|defined| *defined > position)
        };
        match self.source.origins.values.get(&value) {
            None => true,
            Some(Meaning::Index(index)) => !index.any_var(&mut |var| is_late(var)),
            Some(Meaning::Buffer(buffer)) if is_register(self.fused, *buffer) => {
                self.positions.is_written_before(*buffer, position)
            }
            Some(Meaning::Buffer(buffer) | Meaning::View { buffer, .. } | Meaning::Reshaped { buffer, .. }) => {
                let kind = &self.fused.buffers[*buffer].kind;
                let is_complete = self.form == Form::Linalg && self.is_complete(*buffer, position);
                is_complete
                    || touched.contains(buffer)
                    || matches!(kind, BufferKind::Argument(_) | BufferKind::Initialized(_))
            }
        }
    }
}
