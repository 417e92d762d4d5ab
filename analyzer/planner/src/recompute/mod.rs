//! Fusion with recomputation: a producer moves into each of its consumers, and its temporaries never reach memory.

mod inline;
mod price;
mod producer;
mod slice;
mod tile;
mod users;

use std::collections::BTreeSet;

use fusescope_dependence::cover::is_covered;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferId, Condition, Loop, Node, StatementId, for_each_statement, guarded};
use rustc_hash::FxHashSet;

use super::block::{Block, Item};
use super::draft::{Draft, Scope};
use super::ledger::Entry;
use super::{Strategy, tree};
use inline::Inliner;
use price::Choice;
use producer::Producer;
use users::{Touched, Users};

/// The work and the traffic of feeding one consumer, for one execution of the block.
struct Offer {
    strategy: Strategy,
    /// How many of the consumer's loops stand around the producer's code.
    depth: usize,
    work: f64,
    /// What the consumer no longer reads from memory.
    bytes_read: f64,
    strided: f64,
    footprint: f64,
}

impl Offer {
    fn new(strategy: Strategy) -> Self {
        Self { strategy, depth: 0, work: 0.0, bytes_read: 0.0, strided: 0.0, footprint: 0.0 }
    }
}

#[derive(Clone)]
enum Way {
    Inline,
    /// With the consumer's new shape, if it is cut into tiles for this.
    Slice(Vec<Node>, Option<Box<Loop>>),
}

/// Returns whether anything changed.
pub(super) fn recompute(draft: &mut Draft, block: &mut Block, scope: &Scope) -> bool {
    let has_pins = !draft.settings.decisions.is_empty();
    if block.items.len() < 2 || (block.allocations.is_empty() && !has_pins) {
        return false;
    }
    let mut users = Users::default();
    for (position, touched) in block.items.iter().map(Touched::of).enumerate() {
        users.add(&draft.program, position, &touched.reads, &touched.writes);
    }
    let local = block.allocations.iter().copied().filter(|&buffer| draft.program.buffers[buffer].is_temporary());
    let mut pass = Pass { local: local.collect(), items: &mut block.items, users, scope, moved: FxHashSet::default() };
    // From the last, so that each producer sees all that its consumers have come to need.
    let changed = (0..pass.items.len()).rev().fold(false, |changed, position| pass.visit(draft, position) | changed);
    let (moved, mut positions) = (pass.moved, 0..);
    block.items.retain(|_| positions.next().is_some_and(|position| !moved.contains(&position)));
    changed
}

struct Pass<'a> {
    items: &'a mut [Item],
    /// The temporaries that this block allocates.
    local: FxHashSet<BufferId>,
    users: Users,
    scope: &'a Scope<'a>,
    moved: FxHashSet<usize>,
}

impl Pass<'_> {
    fn visit(&mut self, draft: &mut Draft, position: usize) -> bool {
        let touched = Touched::of(&self.items[position]);
        let is_private = touched.writes.iter().all(|x| self.local.contains(x) && self.users.is_sole_writer(*x));
        if !self.items[position].is_free() || (!is_private && draft.settings.decisions.is_empty()) {
            return false;
        }
        let readers = touched.writes.iter().flat_map(|&output| self.users.readers(output));
        let readers: BTreeSet<usize> = readers.filter(|&reader| reader != position).collect();
        // No call or opaque operation refers to a private buffer, so a host can be given another in its place.
        let may_change = |item: &Item| item.is_free() || (is_private && item.is_host(draft));
        let is_open =
            |&reader: &usize| may_change(&self.items[reader]) && self.can_take(draft, position, &touched, reader);
        let open: Vec<usize> = readers.iter().copied().filter(is_open).collect();
        let can_leave = is_private && !open.is_empty() && open.len() == readers.len();
        let pinned: Vec<usize> = open
            .iter()
            .copied()
            .filter(|&consumer| self.decision(draft, position, consumer, 0) == Some(true))
            .collect();
        if pinned.is_empty() && (!can_leave || draft.settings.only_pinned) {
            return false;
        }
        let outputs = touched.writes.iter().copied().collect();
        let Some(producer) = Producer::new(draft, &self.items[position], outputs, self.scope) else { return false };
        let (consumers, is_pinned) = if pinned.is_empty() { (open, false) } else { (pinned, true) };
        if !is_private && !consumers.iter().all(|&consumer| self.defines_all(draft, &producer, position, consumer)) {
            return false;
        }
        let leaves = can_leave && consumers.len() == readers.len();
        let ways = consumers.iter().map(|&consumer| self.best_way(draft, &producer, [position, consumer], is_pinned));
        let Some(ways) = ways.collect::<Option<Vec<_>>>() else { return false };
        let mut entry = self.weigh(draft, &producer, position, &consumers, &ways, leaves);
        entry.refusal.take_if(|_| is_pinned);
        for (&consumer, Choice { offer, way, .. }) in consumers.iter().zip(ways) {
            entry.strategies = vec![offer.strategy];
            self.record(draft, &producer, consumer, offer.depth, &entry);
            if entry.refusal.is_none() {
                let is_slice = matches!(way, Way::Slice(..));
                way.apply(draft, &producer, &mut self.items[consumer], offer.depth, self.scope);
                if let Node::Loop(nest) = &self.items[consumer].node {
                    draft.tiled.extend((is_slice && draft.is_gpu()).then_some((nest.var, offer.footprint)));
                    draft.inherit(nest.var, producer.nest.var);
                }
                self.users.add(&draft.program, consumer, &(&touched.reads - &touched.writes), &BTreeSet::new());
            }
        }
        if entry.refusal.is_none() && leaves {
            self.users.forget_reads(&draft.program, position, &touched.reads);
            self.moved.insert(position);
        }
        entry.refusal.is_none()
    }

    /// What the user has decided of two items, `below` loops down: true for a pin.
    fn decision(&self, draft: &Draft, first: usize, second: usize, below: usize) -> Option<bool> {
        let pairs = draft.decided(&[&self.items[first].node, &self.items[second].node], self.scope.level + below);
        pairs.iter().map(|pair| pair.2).min()
    }

    /// Whether the producer, run inside the consumer, would see what it sees now.
    fn can_take(&self, draft: &Draft, position: usize, touched: &Touched, consumer: usize) -> bool {
        let mut classes = touched.reads.union(&touched.writes).map(|&buffer| draft.program.storage_class(buffer));
        consumer > position
            && !classes.any(|class| self.users.is_written_between(class, position, consumer))
            && self.decision(draft, position, consumer, 0) != Some(false)
    }

    /// Whether the producer and the consumer read nothing of the outputs but what the producer has written.
    fn defines_all(&self, draft: &Draft, producer: &Producer, position: usize, consumer: usize) -> bool {
        let both = [position, consumer].map(|item| &self.items[item]);
        let both: Vec<Node> = both.iter().flat_map(|x| guarded(x.guard.clone(), x.nodes().to_vec())).collect();
        let stmts = PolyStatement::within(&draft.program, &both);
        producer.outputs.iter().all(|&output| {
            let uses = stmts.iter().flat_map(|stmt| stmt.accesses.iter().map(move |relation| (stmt, relation)));
            let (writes, reads): (Vec<_>, Vec<_>) =
                uses.filter(|(_, relation)| relation.buffer == output).partition(|(_, relation)| relation.is_write());
            draft.program.buffers[output].alias_class.is_none()
                && reads.into_iter().all(|read| is_covered(read, &writes, 0, &self.scope.context, draft.solver))
        })
    }

    /// The ways to feed a consumer are tried from the deepest, until one does no work twice.
    fn best_way(&self, draft: &mut Draft, producer: &Producer, pair: [usize; 2], is_pinned: bool) -> Option<Choice> {
        let item = &self.items[pair[1]];
        let (nest, scope) = (item.node.as_loop()?, self.scope.given(item.guard.clone()));
        let mut is_affine = true;
        for_each_statement(item.nodes(), &mut |statement| {
            let reads = statement.accesses.iter().filter(|access| producer.feeds(access));
            is_affine &= reads.flat_map(|read| &read.subscripts).all(|subscript| subscript.as_affine().is_some());
        });
        if !is_affine {
            return None;
        }
        let is_allowed = |draft: &Draft, depth: usize| {
            !is_pinned || self.decision(draft, pair[0], pair[1], depth.saturating_sub(1)) == Some(true)
        };
        let mut best: Option<Choice> = None;
        let mut is_settled = |draft: &mut Draft, found: Option<(Offer, Way)>| {
            let Some((offer, way)) = found else { return false };
            let is_last = is_pinned || (offer.work <= producer.work && offer.strided == 0.0);
            let choice = self.choice(draft, producer, pair[1], offer, way);
            if best.as_ref().is_none_or(|old| choice.is_better_than(old)) {
                best = Some(choice);
            }
            is_last
        };
        let inlined = Inliner::new(producer).and_then(|inliner| inliner.offer(draft, item, &scope));
        let inlined = inlined.filter(|offer| is_allowed(draft, offer.depth)).map(|offer| (offer, Way::Inline));
        // A slice of mere positions would hide from the kernel that a mask is affine.
        let is_positional = draft.is_gpu() && inlined.is_some() && producer.bytes_read == 0.0;
        if is_settled(draft, inlined)
            || is_positional
            || !draft.may_divide(&scope)
            || !(is_pinned || slice::is_plain(draft, producer, nest))
        {
            return best;
        }
        if draft.is_gpu() && !is_pinned {
            let found = self.work_group_slice(draft, producer, nest, &scope);
            is_settled(draft, found);
            return best;
        }
        let path = slice::path(producer, nest);
        for depth in (1..=path.len()).rev() {
            let found = is_allowed(draft, depth).then(|| slice::offer(draft, producer, &path[..depth], &scope));
            if is_settled(draft, found.flatten().map(|(offer, part)| (offer, Way::Slice(part, None)))) {
                break;
            }
        }
        best
    }

    /// A slice for each work-group of the consumer's kernel.
    fn work_group_slice(
        &self,
        draft: &mut Draft,
        producer: &Producer,
        nest: &Loop,
        scope: &Scope,
    ) -> Option<(Offer, Way)> {
        if scope.threads > 1.0 {
            return None;
        }
        let levels = Some(tile::parallel_levels(draft, nest, scope)).filter(|&levels| levels > 0)?;
        let has_groups = draft.tiled.contains_key(&nest.var) || tile::has_rows(draft, nest, levels, scope);
        let tiled = if has_groups { None } else { Some(tile::tile(draft, producer, nest, levels, scope)?) };
        let band = tree::band(tiled.as_ref().unwrap_or(nest));
        let (mut offer, part) = slice::offer(draft, producer, &band[..levels], scope)?;
        offer.footprint += draft.tiled.get(&nest.var).unwrap_or(&0.0);
        Some((offer, Way::Slice(part, tiled.map(Box::new))))
    }

    fn record(&self, draft: &mut Draft, producer: &Producer, consumer: usize, depth: usize, entry: &Entry) {
        let touching = |block: &[Node], is_write: bool| {
            let mut found: BTreeSet<(BufferId, StatementId)> = BTreeSet::new();
            for_each_statement(block, &mut |statement| {
                let accesses = statement.accesses.iter().filter(|x| producer.feeds(x) && x.is_write() == is_write);
                found.extend(accesses.map(|access| (access.buffer, statement.id)));
            });
            found
        };
        let readers = touching(self.items[consumer].nodes(), false);
        for (output, writer) in touching(&producer.nest.body, true) {
            for &(_, reader) in readers.iter().filter(|reader| reader.0 == output) {
                draft.ledger.record((writer, reader), self.scope.level..self.scope.level + depth, entry);
            }
        }
    }
}

impl Way {
    /// `depth` of the consumer's loops will stand around the producer's code.
    fn apply(self, draft: &mut Draft, producer: &Producer, consumer: &mut Item, depth: usize, scope: &Scope) {
        let Node::Loop(nest) = &mut consumer.node else { return };
        match self {
            Way::Inline => {
                let context = Condition::all([scope.context.clone(), consumer.guard.clone(), nest.domain()]);
                if let Some(inliner) = Inliner::new(producer) {
                    inliner.apply(draft, &mut nest.body, &context);
                }
            }
            Way::Slice(part, tiled) => {
                if let Some(tiled) = tiled {
                    draft.inherit(tiled.var, nest.var);
                    *nest = *tiled;
                }
                slice::insert(draft, producer, nest, depth, part);
                consumer.planned &= draft.is_gpu();
            }
        }
    }
}
