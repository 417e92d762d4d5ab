//! The steps of a function's block, and what each does to buffers.

use std::ops::Range;

use fusescope_check::Prover;
use fusescope_ir::source::OpId;
use fusescope_ir::{BufferId, BufferKind, Id, LoopMode, Node, Program, for_each_buffer, walk_mut};
use fusescope_mlir::Operation;
use fusescope_poly::Solver;

use super::effects::assertions;
use super::finish::finished;
use super::kept::{Kept, choose};
use super::lineage::Lineages;
use super::source::Source;
use super::{Form, Meaning, Style};

pub struct Survey<'a> {
    source: &'a Source<'a>,
    /// With the variables and buffers that the steps add.
    pub program: Program,
    pub steps: Vec<Step<'a>>,
    pub lineages: Lineages,
    facts: Vec<Facts>,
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

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// An operation that keeps its text, or the caller, sees it.
    pub is_exposed: bool,
    /// Something stores to it through a memref.
    pub is_rewritten: bool,
    pub last_touch: usize,
    pub last_write: Option<usize>,
}

/// The operation of a call or an opaque node.
pub fn anchor_of(node: &Node) -> Option<OpId> {
    match node {
        Node::Call(call) => Some(call.at.op),
        Node::Opaque(opaque) => Some(opaque.at.op),
        _ => None,
    }
}

pub fn has_anchor(block: &[Node]) -> bool {
    block.iter().any(|node| anchor_of(node).is_some() || node.blocks().into_iter().any(has_anchor))
}

/// Whether the buffer holds a scalar value of the source.
pub fn is_register(program: &Program, buffer: BufferId) -> bool {
    let entry = &program.buffers[buffer];
    matches!(entry.kind, BufferKind::Register) && entry.shape.is_empty()
}

/// Whether the buffer needs no memory, unless an operation that keeps its text sees it.
pub fn may_be_value(program: &Program, buffer: BufferId) -> bool {
    let entry = &program.buffers[buffer];
    let is_single = entry.shape.iter().all(|extent| extent.as_constant() == Some(1));
    is_register(program, buffer) || is_single && entry.is_temporary()
}

impl<'a> Survey<'a> {
    pub(super) fn new(source: &'a Source<'a>, fused: &Program, style: Style) -> Self {
        let (steps, lineages, facts) = Default::default();
        let mut survey = Self { source, program: fused.clone(), steps, lineages, facts };
        survey.list_new_buffers();
        // What leaves a `linalg.generic` is a tensor, even one of a single element.
        for node in fused.body.iter().filter(|_| style.form == Form::Linalg) {
            if let Node::Allocate(buffer) = node {
                survey.facts[buffer.position()].is_exposed = true;
            }
        }
        // What has been proved of a loop does not change it.
        let mut body = fused.body.clone();
        walk_mut(&mut body, &mut |node| {
            if let Node::Loop(inner) = node {
                inner.mode = LoopMode::Sequential;
            }
        });
        let kept = choose(source, fused, &body, style.form);
        survey.order(fused, body, kept, style);
        survey
    }

    fn list_new_buffers(&mut self) {
        let new = (self.facts.len()..self.program.buffers.len()).map(|id| &self.program.buffers[BufferId::new(id)]);
        self.facts.extend(new.map(|it| Facts { is_exposed: it.fixed || it.live_out, ..Facts::default() }));
    }

    pub fn facts(&self, buffer: BufferId) -> Facts {
        self.facts[buffer.position()]
    }

    /// Whether the buffer needs no memory.
    pub fn is_scalar(&self, buffer: BufferId) -> bool {
        is_register(&self.program, buffer) || may_be_value(&self.program, buffer) && !self.facts(buffer).is_exposed
    }

    /// Lists the steps, and notes what each does to buffers.
    fn order(&mut self, fused: &Program, body: Vec<Node>, mut kept: Vec<(Range<usize>, Kept<'a>)>, style: Style) {
        let (prover, solver) = (Prover::new(style.budget), Solver::new(style.budget));
        let mut assertions = assertions(self.source, &body);
        let terminator = self.source.terminator().map(Operation::id);
        for (position, node) in body.into_iter().enumerate() {
            // An operation that keeps its text is one step, which comes at the end of its nodes.
            let done = kept.last().map_or(position, |(range, _)| range.start.min(position));
            self.assert(&mut assertions, done);
            // A terminator that is not modelled still comes last.
            if terminator.is_some() && anchor_of(&node) == terminator {
                continue;
            }
            let is_kept = kept.last().is_some_and(|(range, _)| range.contains(&position));
            if is_kept && !matches!(node, Node::Allocate(_)) {
                // Allocations among its nodes become steps before it, so its own number is not yet known.
                if let Some((nodes, keeps)) = kept.pop_if(|(range, _)| range.end == position + 1) {
                    self.note_touches(&fused.body[nodes.clone()], Some(&keeps.exported));
                    self.steps.push(Step { work: Work::Keep(keeps), nodes });
                }
                continue;
            }
            let parts = match style.form {
                Form::Loops => finished(self.source, &mut self.program, node, (&prover, &solver), &mut self.lineages),
                Form::Linalg => vec![node],
            };
            self.list_new_buffers();
            for part in parts {
                self.note_touches(std::slice::from_ref(&part), None);
                self.steps.push(Step { work: Work::Write(part), nodes: position..position + 1 });
            }
        }
        self.assert(&mut assertions, usize::MAX);
    }

    /// Adds the assertions that wait for no more nodes than are `done`.
    fn assert(&mut self, waiting: &mut Vec<(usize, &'a Operation)>, done: usize) {
        while let Some((_, op)) = waiting.pop_if(|(count, _)| *count <= done) {
            self.steps.push(Step { work: Work::Assert(op), nodes: 0..0 });
        }
    }

    /// `exported` is given for an operation that keeps its text.
    fn note_touches(&mut self, nodes: &[Node], exported: Option<&[BufferId]>) {
        let step = self.steps.len();
        for node in nodes {
            let results = anchor_of(node).map(|op| self.source.results_of(op));
            if results.is_none() && exported.is_none() && !matches!(node, Node::Statement(_) | Node::Define(_)) {
                node.blocks().into_iter().for_each(|inner| self.note_touches(inner, None));
                continue;
            }
            for_each_buffer(std::slice::from_ref(node), &mut |buffer, is_write| {
                let is_result = |result| self.source.origins.values.get(result) == Some(&Meaning::Buffer(buffer));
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
