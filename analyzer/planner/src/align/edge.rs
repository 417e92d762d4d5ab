//! The pairs of items that touch the same memory.

use std::collections::BTreeMap;

use fusescope_dependence::pair::StatementPair;
use fusescope_dependence::unit::AccessId;
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{BufferId, BufferKind, Condition, Node, StatementId, for_each_buffer, for_each_index};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::partners::User;
use crate::tree;

pub(super) struct Edge {
    /// The earlier item.
    pub from: usize,
    pub to: usize,
    /// The second must follow the first. Otherwise they only read the same data, or the user pinned them.
    pub is_dependence: bool,
    pub is_pinned: bool,
    /// A temporary flows along it, which could shrink.
    pub carries_temporary: bool,
    /// Traffic that fusing the two saves, in bytes.
    pub gain: f64,
    /// The accesses that may meet, those with a write first.
    pub access_pairs: Vec<AccessPair>,
}

#[derive(Clone, Copy)]
pub(super) struct AccessPair {
    pub first: AccessId,
    pub second: AccessId,
    pub has_write: bool,
}

impl Edge {
    fn new(from: usize, to: usize) -> Self {
        Self {
            from,
            to,
            is_dependence: false,
            is_pinned: false,
            carries_temporary: false,
            gain: 0.0,
            access_pairs: vec![],
        }
    }
}

impl<'a> Survey<'a> {
    pub fn access(&self, item: usize, AccessId { stmt, access }: AccessId) -> (&PolyStatement<'a>, &AccessRelation) {
        let stmt = &self.members[item].stmts[stmt];
        (stmt, &stmt.accesses[access])
    }

    /// `{ from[i], to[j] }`: the iterations in which the two accesses are at one element.
    pub fn overlap(&self, edge: &Edge, access_pair: AccessPair) -> Condition {
        let ((first, a), (second, b)) =
            (self.access(edge.from, access_pair.first), self.access(edge.to, access_pair.second));
        let around = [&self.scope.context, self.members[edge.from].guard, self.members[edge.to].guard];
        Condition::all([StatementPair::new(first, second).overlap(a, b)].into_iter().chain(around.into_iter().cloned()))
    }

    pub fn statements(&self, edge: &Edge) -> Vec<(StatementId, StatementId)> {
        let id = |item: usize, stmt: usize| self.members[item].stmts.get(stmt)?.statement().map(|one| one.id);
        let stmts = edge.access_pairs.iter().map(|access_pair| (access_pair.first.stmt, access_pair.second.stmt));
        let stmts = stmts.chain(edge.access_pairs.is_empty().then_some((0, 0)));
        let mut pairs: Vec<_> = stmts.filter_map(|(a, b)| id(edge.from, a).zip(id(edge.to, b))).collect();
        pairs.dedup();
        pairs
    }

    /// In the order of their items.
    pub fn edges(&self, pins: &[(usize, usize)]) -> Vec<Edge> {
        let mut edges: BTreeMap<(usize, usize), Edge> = BTreeMap::new();
        for users in self.users().values() {
            for ((from, first), (to, second)) in self.partners(users).into_iter().map(|(a, b)| (&users[a], &users[b])) {
                let edge = edges.entry((*from, *to)).or_insert_with(|| Edge::new(*from, *to));
                self.add_access_pairs(edge, first, second);
            }
        }
        for (from, to) in self.fixed_orders() {
            edges.entry((from, to)).or_insert_with(|| Edge::new(from, to)).is_dependence = true;
        }
        for &(from, to) in pins {
            edges.entry((from, to)).or_insert_with(|| Edge::new(from, to)).is_pinned = true;
        }
        let mut edges: Vec<Edge> = edges.into_values().collect();
        edges.retain(|edge| edge.is_dependence || edge.is_pinned || !edge.access_pairs.is_empty());
        edges.iter_mut().for_each(|edge| edge.access_pairs.sort_by_key(|access_pair| !access_pair.has_write));
        edges
    }

    /// For each class of buffers, the items that touch it, each with its distinct accesses.
    fn users(&self) -> BTreeMap<BufferId, Vec<User>> {
        let mut users: BTreeMap<BufferId, Vec<User>> = BTreeMap::new();
        let mut seen = FxHashSet::default();
        for (item, member) in self.members.iter().enumerate() {
            for (position, stmt) in member.stmts.iter().enumerate() {
                for relation in stmt.accesses.iter().filter(|relation| relation.scope == 0) {
                    if !seen.insert((item, position, relation.buffer, relation.is_write(), &relation.element)) {
                        continue;
                    }
                    let of_class = users.entry(relation.class).or_default();
                    match of_class.last_mut() {
                        Some((last, ids)) if *last == item => {
                            ids.push(AccessId { stmt: position, access: relation.position })
                        }
                        _ => of_class.push((item, vec![AccessId { stmt: position, access: relation.position }])),
                    }
                }
            }
        }
        users
    }

    fn add_access_pairs(&self, edge: &mut Edge, firsts: &[AccessId], seconds: &[AccessId]) {
        let program = &self.draft.program;
        let both_loops = [edge.from, edge.to].iter().all(|&item| self.items[item].node.as_loop().is_some());
        let mut gain: f64 = 0.0;
        for (&first, &second) in firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second))) {
            let ((first_stmt, a), (second_stmt, b)) = (self.access(edge.from, first), self.access(edge.to, second));
            let access_pair = AccessPair { first, second, has_write: a.is_write() || b.is_write() };
            let buffer = &program.buffers[a.buffer];
            let shares_memory = a.buffer == b.buffer && !matches!(buffer.kind, BufferKind::Register);
            if !(access_pair.has_write || both_loops && shares_memory)
                || StatementPair::new(first_stmt, second_stmt).same_element(a, b).is_false()
            {
                continue;
            }
            if access_pair.has_write && !edge.is_dependence {
                if self.draft.solver.is_satisfiable(&self.overlap(edge, access_pair)) == Ok(false) {
                    continue;
                }
                edge.is_dependence = true;
            }
            let bytes = |item: usize, id: AccessId, relation| {
                self.members[item].extents[id.stmt].bytes(relation, None, program)
            };
            // A temporary is spared its write as well as its read.
            let is_temporary = a.is_write() && !b.is_write() && buffer.is_temporary();
            let passes = if is_temporary { 2.0 } else { 1.0 };
            gain = gain.max(passes * bytes(edge.from, first, a).min(bytes(edge.to, second, b)));
            edge.carries_temporary |= is_temporary;
            edge.access_pairs.push(access_pair);
        }
        edge.gain += gain * self.scope.executions;
    }

    /// Opaque operations, calls and definitions keep their order, and a symbol's users follow its definition.
    fn fixed_orders(&self) -> Vec<(usize, usize)> {
        let anchored: Vec<usize> =
            (0..self.items.len()).filter(|&item| tree::anchor(&self.items[item].node).is_some()).collect();
        let mut orders: Vec<_> = anchored.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let mut defined = FxHashMap::default();
        for (position, item) in self.items.iter().enumerate() {
            if let Node::Define(define) = &item.node {
                defined.insert(define.symbol, position);
            } else if !defined.is_empty() {
                let mut uses = |var| orders.extend(defined.get(&var).map(|&definition| (definition, position)));
                item.guard.for_each_var(&mut uses);
                for_each_index(item.nodes(), &mut |index| index.for_each_var(&mut uses));
                for_each_buffer(item.nodes(), &mut |buffer, _| {
                    self.draft.program.buffers[buffer].shape.iter().for_each(|extent| extent.for_each_var(&mut uses));
                });
            }
        }
        orders
    }
}
