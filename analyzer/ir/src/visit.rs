//! Walks over blocks of nodes.

use std::collections::BTreeSet;

use super::{Access, BufferId, Index, Node, Statement, StatementId};

/// Visits every node of a block, parents first.
pub fn walk<'a>(block: &'a [Node], visit: &mut impl FnMut(&'a Node)) {
    for node in block {
        visit(node);
        node.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn walk_mut(block: &mut [Node], visit: &mut impl FnMut(&mut Node)) {
    for node in block {
        visit(node);
        node.blocks_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

/// The first node, at any depth, that passes a test.
pub fn find<'a>(block: &'a [Node], test: &impl Fn(&Node) -> bool) -> Option<&'a Node> {
    let inside = |node: &'a Node| node.blocks().into_iter().find_map(|inner| find(inner, test));
    block.iter().find_map(|node| if test(node) { Some(node) } else { inside(node) })
}

pub fn any_node(block: &[Node], test: &impl Fn(&Node) -> bool) -> bool {
    find(block, test).is_some()
}

pub fn has_loop(block: &[Node]) -> bool {
    any_node(block, &|node| matches!(node, Node::Loop(_)))
}

/// Whether it reads a symbol from memory.
pub fn has_define(block: &[Node]) -> bool {
    any_node(block, &|node| matches!(node, Node::Define(_)))
}

pub fn statement_ids(block: &[Node]) -> Vec<StatementId> {
    let mut ids = Vec::new();
    for_each_statement(block, &mut |statement| ids.push(statement.id));
    ids
}

pub fn for_each_statement<'a>(block: &'a [Node], visit: &mut impl FnMut(&'a Statement)) {
    walk(block, &mut |node| {
        if let Node::Statement(statement) = node {
            visit(statement);
        }
    });
}

pub fn for_each_statement_mut(block: &mut [Node], visit: &mut impl FnMut(&mut Statement)) {
    walk_mut(block, &mut |node| {
        if let Node::Statement(statement) = node {
            visit(statement);
        }
    });
}

pub fn for_each_index(block: &[Node], visit: &mut impl FnMut(&Index)) {
    walk(block, &mut |node| match node {
        Node::Loop(inner) => [&inner.lower, &inner.upper].into_iter().for_each(&mut *visit),
        Node::If(branch) => branch.condition.for_each_index(&mut |index| visit(index)),
        Node::Statement(statement) => statement.for_each_index(visit),
        _ => {}
    });
}

pub fn accesses(block: &[Node]) -> Vec<&Access> {
    let mut all = Vec::new();
    for_each_statement(block, &mut |statement| all.extend(&statement.accesses));
    all
}

pub fn allocations(block: &[Node]) -> Vec<BufferId> {
    let mut all = Vec::new();
    walk(block, &mut |node| {
        if let Node::Allocate(buffer) = node {
            all.push(*buffer);
        }
    });
    all
}

/// Each buffer that a block touches, once for each touch, and whether it is written.
pub fn for_each_buffer(block: &[Node], visit: &mut impl FnMut(BufferId, bool)) {
    walk(block, &mut |node| match node {
        Node::Statement(statement) => statement.accesses.iter().for_each(|one| visit(one.buffer, one.is_write())),
        Node::Define(define) => visit(define.from, false),
        Node::Opaque(opaque) => {
            opaque.reads.iter().for_each(|&buffer| visit(buffer, false));
            opaque.writes.iter().for_each(|&buffer| visit(buffer, true));
        }
        _ => {}
    });
}

/// The buffers that a block touches and does not allocate.
pub fn outer_buffers(block: &[Node]) -> BTreeSet<BufferId> {
    let mut all = BTreeSet::new();
    for_each_buffer(block, &mut |buffer, _| _ = all.insert(buffer));
    allocations(block).iter().for_each(|buffer| _ = all.remove(buffer));
    all
}
