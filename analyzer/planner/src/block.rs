//! Plans one block, and then the blocks inside it.
//!
//! Fusion goes level by level: nests are merged along one loop each, and the body of the merged loop is the next
//! block to plan. Depth, and fusion inside time loops, both follow from that.

use fusescope_ir::{BufferId, Condition, Loop, Node, for_each_buffer, guarded, has_loop};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Scope};
use super::{align, recompute, tree};

/// A node of a block, under the guards that fusion further out has put around it.
#[derive(Clone)]
pub(super) struct Item {
    pub guard: Condition,
    pub node: Node,
    /// The blocks inside it have been planned.
    pub planned: bool,
    /// It is a loop that carries no dependence. Only worked out for a GPU.
    pub is_parallel: bool,
}

pub(super) struct Block {
    pub items: Vec<Item>,
    /// Put back before their first uses when the order is settled.
    pub allocations: Vec<BufferId>,
}

/// Recomputation lets more nests align, and the other way round; little is found after this many turns.
const ROUNDS: usize = 3;

impl Item {
    pub fn new(guard: Condition, node: Node) -> Self {
        Self { guard, node, planned: false, is_parallel: false }
    }

    pub fn nodes(&self) -> &[Node] {
        std::slice::from_ref(&self.node)
    }

    /// Whether it is a loop that fusion may rearrange.
    pub fn is_free(&self) -> bool {
        matches!(self.node, Node::Loop(Loop { step: 1, .. })) && tree::anchor(&self.node).is_none()
    }

    /// Whether it is a loop around a call or an opaque operation that other nests may join. Its own iterations keep
    /// their variable, their values and their order. A kernel would gain nothing, since such a loop is sequential.
    pub fn is_host(&self, draft: &Draft) -> bool {
        matches!(self.node, Node::Loop(Loop { step: 1, .. }))
            && !draft.is_gpu()
            && !self.is_free()
            && !tree::is_frozen(&self.node)
    }
}

pub(super) fn plan(draft: &mut Draft, nodes: Vec<Node>, scope: &Scope) -> Vec<Node> {
    if !has_loop(&nodes) {
        return nodes;
    }
    let mut block = Block { items: Vec::new(), allocations: Vec::new() };
    let mut places = Vec::new();
    block.absorb(draft, nodes, &Condition::TRUE, &mut places);
    if draft.is_gpu() && block.items.len() > 1 {
        // Fusing inside a nest first can bare more of its parallel loops.
        for item in block.items.iter_mut().filter(|item| is_imperfect(&item.node)) {
            plan_inside(draft, item, scope);
            item.planned = false;
        }
    }
    let mut changed = false;
    for round in 1..=ROUNDS {
        let aligned = align::align(draft, &mut block.items, scope, round > 1);
        block.items.iter_mut().for_each(|item| plan_inside(draft, item, scope));
        let recomputed = round < ROUNDS && recompute::recompute(draft, &mut block, scope);
        changed |= aligned.changed || recomputed;
        if !recomputed && !aligned.has_waiting_siblings {
            break;
        }
    }
    if changed {
        places = block.first_uses();
    }
    block.into_nodes(&places)
}

/// The items in as few loops as alignment can make of them, each planned inside.
pub(super) fn merged(draft: &mut Draft, mut items: Vec<Item>, scope: &Scope) -> Vec<Node> {
    align::align(draft, &mut items, scope, true);
    items.iter_mut().for_each(|item| plan_inside(draft, item, scope));
    Block { items, allocations: Vec::new() }.into_nodes(&[])
}

fn is_imperfect(node: &Node) -> bool {
    node.as_loop().and_then(|outer| tree::band(outer).pop()).is_some_and(|last| has_loop(&last.body))
}

fn plan_inside(draft: &mut Draft, item: &mut Item, scope: &Scope) {
    if std::mem::replace(&mut item.planned, true) || tree::is_frozen(&item.node) {
        return;
    }
    let scope = Scope { merges_all: false, ..scope.given(item.guard.clone()) };
    match &mut item.node {
        Node::Loop(inner) if has_loop(&inner.body) => {
            let inside = scope.inside(inner, item.is_parallel);
            inner.body = plan(draft, std::mem::take(&mut inner.body), &inside);
        }
        Node::If(branch) => {
            branch.then = plan(draft, std::mem::take(&mut branch.then), &scope.given(branch.condition.clone()));
            let otherwise = scope.given(branch.condition.negated());
            branch.otherwise = plan(draft, std::mem::take(&mut branch.otherwise), &otherwise);
        }
        _ => {}
    }
}

impl Block {
    /// Adds nodes as items, and notes before which item each allocation stood.
    fn absorb(&mut self, draft: &Draft, nodes: Vec<Node>, guard: &Condition, places: &mut Vec<usize>) {
        // An allocation that leaves its guard must have a size that makes sense outside it.
        let is_sized = |node: &Node| match node {
            Node::Allocate(buffer) => draft.program.buffers[*buffer].shape.iter().all(|x| x.as_constant().is_some()),
            _ => tree::anchor(node).is_none(),
        };
        for node in nodes {
            match node {
                Node::Allocate(buffer) => {
                    self.allocations.push(buffer);
                    places.push(self.items.len());
                }
                Node::If(branch)
                    if branch.otherwise.is_empty() && has_loop(&branch.then) && branch.then.iter().all(is_sized) =>
                {
                    self.absorb(draft, branch.then, &guard.clone().and(branch.condition), places);
                }
                node => self.items.push(Item::new(guard.clone(), node)),
            }
        }
    }

    fn first_uses(&self) -> Vec<usize> {
        let mut first = FxHashMap::default();
        for (position, item) in self.items.iter().enumerate() {
            for_each_buffer(item.nodes(), &mut |buffer, _| _ = first.entry(buffer).or_insert(position));
        }
        self.allocations.iter().map(|buffer| first.get(buffer).copied().unwrap_or(self.items.len())).collect()
    }

    fn into_nodes(self, places: &[usize]) -> Vec<Node> {
        let mut allocations: Vec<_> = places.iter().copied().zip(self.allocations).collect();
        allocations.sort_by_key(|allocation| allocation.0);
        let mut allocations = allocations.into_iter().peekable();
        let mut items = self.items.into_iter().enumerate().peekable();
        let mut nodes = Vec::new();
        while let Some((mut last, Item { guard, node, .. })) = items.next() {
            let mut run = vec![node];
            while let Some((position, next)) = items.next_if(|(_, next)| !guard.is_true() && next.guard == guard) {
                last = position;
                run.push(next.node);
            }
            while let Some((_, buffer)) = allocations.next_if(|allocation| allocation.0 <= last) {
                nodes.push(Node::Allocate(buffer));
            }
            nodes.extend(guarded(guard, run));
        }
        nodes.extend(allocations.map(|(_, buffer)| Node::Allocate(buffer)));
        nodes
    }
}
