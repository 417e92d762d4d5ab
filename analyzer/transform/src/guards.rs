//! Sorts a long run of guards on one variable into a search tree, as the parts of a concatenation need. An iteration then
//! tests a few of them, and not all.

use fusescope_ir::boxes::ElementBox;
use fusescope_ir::interval::Interval;
use fusescope_ir::{Atom, Branch, BufferId, Condition, Index, Node, Program, VarId, for_each_buffer};
use rustc_hash::FxHashMap;

/// Fewer are tested as quickly one after another.
const FEWEST_LEAVES: usize = 8;

/// Guarded nodes in their order, and the least value at which any of them runs. No two leaves run at one value.
struct Leaf {
    from: i64,
    nodes: Vec<Node>,
}

pub fn sort_into_trees(program: &Program, block: &mut Vec<Node>) {
    for node in block.iter_mut().filter(|node| !matches!(node, Node::Call(_))) {
        node.blocks_mut().for_each(|inner| sort_into_trees(program, inner));
    }
    if block.iter().filter(|node| matches!(node, Node::If(_))).count() < FEWEST_LEAVES {
        return;
    }
    let mut uses: FxHashMap<BufferId, usize> = FxHashMap::default();
    for_each_buffer(block, &mut |buffer, _| *uses.entry(buffer).or_default() += 1);
    let can_move = |node: &Node| matches!(node, Node::Allocate(it) if program.buffers[*it].shape.iter().all(|it| it.as_constant().is_some()));
    let mut rest = std::mem::take(block).into_iter().peekable();
    while rest.peek().is_some() {
        let (mut run, mut tested) = (Vec::new(), None);
        while let Some(node) = rest.next_if(|node| {
            tested = tested.or_else(|| variable_of(node));
            can_move(node) || tested.is_some_and(|var| values(node, var).is_some())
        }) {
            run.push(node);
        }
        match tested {
            _ if run.is_empty() => block.extend(rest.next()),
            Some(var) => block.extend(as_tree(run, var, &uses)),
            None => block.extend(run),
        }
    }
}

fn guard(node: &Node) -> Option<&Condition> {
    match node {
        Node::If(branch) if branch.otherwise.is_empty() => Some(&branch.condition),
        _ => None,
    }
}

/// The first variable that a guard compares with a constant.
fn variable_of(node: &Node) -> Option<VarId> {
    guard(node)?.conjuncts().iter().find_map(|part| match part {
        Condition::AtLeastZero(row) | Condition::Zero(row) if let [(Atom::Var(var), 1 | -1)] = row.terms() => {
            Some(*var)
        }
        _ => None,
    })
}

/// Those at which a node may run, if its guard bounds them.
fn values(node: &Node, var: VarId) -> Option<Interval> {
    Some(ElementBox::around(&[Some(var.into())], &[guard(node)?]).side(0)).filter(|it| *it != Interval::ALL)
}

/// `run` has guards on `var`, and allocations. `uses` counts the touches of each buffer in the whole block.
fn as_tree(run: Vec<Node>, var: VarId, uses: &FxHashMap<BufferId, usize>) -> Vec<Node> {
    let mut ranges: Vec<_> = run.iter().filter_map(|node| values(node, var)).collect();
    ranges.sort_by_key(|range| range.min);
    let (mut leaves, mut reached) = (Vec::new(), None);
    for range in ranges {
        leaves.extend((Some(range.min) > reached).then(|| Leaf { from: range.min, nodes: Vec::new() }));
        reached = reached.max(Some(range.max.max(range.min)));
    }
    if leaves.len() < FEWEST_LEAVES {
        return run;
    }
    let (mut allocated, mut homes) = (Vec::new(), FxHashMap::default());
    for node in run {
        let Some(range) = values(&node, var) else {
            allocated.push(node);
            continue;
        };
        let leaf = leaves.partition_point(|leaf| leaf.from <= range.min) - 1;
        for_each_buffer(std::slice::from_ref(&node), &mut |buffer, _| {
            let (home, touches) = homes.entry(buffer).or_insert((leaf, 0));
            *touches += usize::from(*home == leaf);
        });
        leaves[leaf].nodes.push(node);
    }
    // A value that only one leaf needs would otherwise be handed up through every branch.
    let mut outside = Vec::new();
    for node in allocated.into_iter().rev() {
        match node {
            Node::Allocate(buffer)
                if let Some(&(leaf, touches)) = homes.get(&buffer)
                    && touches == uses[&buffer] =>
            {
                leaves[leaf].nodes.insert(0, node);
            }
            _ => outside.push(node),
        }
    }
    outside.into_iter().rev().chain(search(leaves, var)).collect()
}

fn search(mut leaves: Vec<Leaf>, var: VarId) -> Vec<Node> {
    if leaves.len() == 1 {
        return leaves.remove(0).nodes;
    }
    let upper = leaves.split_off(leaves.len() / 2);
    let condition = Condition::less(&Index::from(var), &upper[0].from.into());
    let at = upper[0].nodes.last().map(Node::at).unwrap_or_default();
    vec![Node::If(Branch { condition, then: search(leaves, var), otherwise: search(upper, var), at })]
}
