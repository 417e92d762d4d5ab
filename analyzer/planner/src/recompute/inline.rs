//! Computes one iteration of a producer right before each statement that reads it.

use fusescope_cost::estimate::NEAREST_CACHE;
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{Access, BufferId, Condition, Index, Loop, Node, guarded, map_indices, walk};
use fusescope_transform::normalize::simplify;
use rustc_hash::FxHashMap;

use super::Offer;
use super::producer::{Producer, Tie};
use crate::align::step_bytes;
use crate::block::Item;
use crate::draft::{Draft, Scope};
use crate::{Strategy, tree};

/// Past this many new instructions in one consumer, the code outgrows registers and readers.
const LARGEST_GROWTH: usize = 1024;

pub(super) struct Inliner<'a> {
    producer: &'a Producer,
    ties: Vec<&'a Tie>,
    headers: Vec<&'a Loop>,
}

impl<'a> Inliner<'a> {
    pub fn new(producer: &'a Producer) -> Option<Self> {
        let ties: Vec<&Tie> = producer.ties.iter().map_while(Option::as_ref).collect();
        let mut headers = tree::band(&producer.nest);
        headers.truncate(ties.len());
        (!ties.is_empty()).then_some(Self { producer, ties, headers })
    }

    fn body(&self) -> &'a [Node] {
        &self.headers[self.headers.len() - 1].body
    }

    fn iteration(&self, read: &Access) -> Option<Vec<Index>> {
        self.ties.iter().map(|tie| self.producer.iteration(tie, read)).collect()
    }

    pub fn offer(&self, draft: &Draft, consumer: &Item, scope: &Scope) -> Option<Offer> {
        let (mut size, mut branches) = (0, 0.0);
        walk(self.body(), &mut |node| match node {
            Node::Statement(statement) => size += statement.body.len(),
            Node::If(branch) => branches += branch.condition.conjuncts().len() as f64,
            _ => {}
        });
        let own = self.headers.iter().fold(scope.clone(), |around, header| around.inside(header, false));
        let each = (self.producer.work * scope.executions / own.executions).max(1.0) + branches;
        let inputs = PolyStatement::within(&draft.program, self.body());
        let moving = |relation: &&AccessRelation| {
            !self.producer.outputs.contains(&relation.buffer)
                && relation.element.iter().flatten().any(|index| index.uses(self.ties[self.ties.len() - 1].var))
        };
        let mut streams: Vec<BufferId> =
            inputs.iter().flat_map(|stmt| &stmt.accesses).filter(moving).map(|relation| relation.buffer).collect();
        streams.sort_unstable();
        streams.dedup();

        let mut offer = Offer::new(Strategy::Inline);
        let mut seen = Vec::new();
        for stmt in &PolyStatement::within(&draft.program, consumer.nodes()) {
            let reads = stmt.statement().into_iter().flat_map(|statement| &statement.accesses).zip(&stmt.accesses);
            for (read, relation) in reads.filter(|(read, _)| self.producer.feeds(read)) {
                let place = (stmt.vars.last().copied(), self.iteration(read)?);
                if seen.contains(&place) {
                    continue;
                }
                seen.push(place);
                let extents = scope.sizes.extents(stmt);
                let (runs, bytes) = (extents.iterations(), extents.bytes(relation, None, &draft.program));
                let element = draft.program.buffers[relation.buffer].element.bytes() as f64;
                offer.work += each * runs;
                offer.bytes_read = offer.bytes_read.max(bytes);
                offer.depth = offer.depth.max(stmt.vars.len());
                if !draft.is_gpu() && bytes > NEAREST_CACHE {
                    // Each input of the producer is now walked as its output was.
                    let waste = (step_bytes(relation, *stmt.vars.last()?, element) - element).max(0.0);
                    offer.strided += waste * runs * (streams.len() as f64 - 1.0).max(0.0);
                }
            }
        }
        (seen.len() == 1 || seen.len() * size <= LARGEST_GROWTH).then_some(offer)
    }

    pub fn apply(&self, draft: &mut Draft, block: &mut Vec<Node>, context: &Condition) {
        let mut computed: FxHashMap<Vec<Index>, FxHashMap<BufferId, BufferId>> = FxHashMap::default();
        for mut node in std::mem::take(block) {
            match &mut node {
                Node::Loop(inner) => {
                    let inside = context.clone().and(inner.domain());
                    self.apply(draft, &mut inner.body, &inside);
                }
                Node::If(branch) => {
                    self.apply(draft, &mut branch.then, &context.clone().and(branch.condition.clone()));
                    self.apply(draft, &mut branch.otherwise, &context.clone().and(branch.condition.negated()));
                }
                Node::Statement(statement) => {
                    for read in &mut statement.accesses {
                        let Some(iteration) = self.iteration(read) else { continue };
                        let buffers = computed.entry(iteration).or_insert_with_key(|iteration| {
                            let mut part = self.part(draft, iteration, context);
                            let buffers = draft.make_private(&mut part, &self.producer.outputs);
                            block.append(&mut part);
                            buffers
                        });
                        read.buffer = buffers[&read.buffer];
                    }
                }
                _ => {}
            }
            block.push(node);
        }
    }

    fn at(&self, iteration: &[Index], index: &Index) -> Index {
        index.substitute(&|var| Some(iteration[self.ties.iter().position(|tie| tie.var == var)?].clone()))
    }

    /// One iteration of the producer, if it has that one.
    fn part(&self, draft: &Draft, iteration: &[Index], context: &Condition) -> Vec<Node> {
        let domain = Condition::all(self.headers.iter().map(|header| header.domain()));
        let mut part = guarded(self.producer.guard.clone().and(domain), self.body().to_vec());
        map_indices(&mut part, &|index| self.at(iteration, index));
        simplify(&mut part, context, draft.solver);
        part
    }
}
