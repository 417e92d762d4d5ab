//! Which values of a function may be the same memory. It ignores order, and which part of a buffer a view has.

use std::collections::BTreeSet;

use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Operation, Tree, Type, ValueId};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::graph::Call;
use crate::is_terminator;
use crate::opaque::is_bounded;
use crate::symbols::Symbols;
use crate::usage::{is_tensor_view, is_view};

/// How memory can be reached other than through a function's own values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// The mutable globals that it may be.
    pub globals: BTreeSet<OpId>,
    /// Unknown code has seen it.
    pub is_escaped: bool,
    /// Unknown code gave it, so it may be any global, and anything that has escaped.
    pub is_unknown: bool,
}

impl Reach {
    pub const UNKNOWN: Self = Self { globals: BTreeSet::new(), is_escaped: true, is_unknown: true };

    pub fn is_shared(&self) -> bool {
        self.is_escaped || !self.globals.is_empty()
    }

    /// Returns whether that changed anything.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = (self.globals.len(), self.is_escaped, self.is_unknown);
        self.globals.extend(&other.globals);
        (self.is_escaped, self.is_unknown) = (before.1 || other.is_escaped, before.2 || other.is_unknown);
        before != (self.globals.len(), self.is_escaped, self.is_unknown)
    }
}

pub struct Aliases<'a> {
    tree: &'a Tree,
    classes: UnionFind<u32>,
    /// By class.
    reaches: FxHashMap<u32, Reach>,
}

pub fn may_be_memory(ty: &Type) -> bool {
    ty.container() == Some(Container::MemRef) || *ty == Type::Unknown
}

impl<'a> Aliases<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, classes: UnionFind::new(tree.value_count()), reaches: FxHashMap::default() }
    }

    pub fn class(&self, value: ValueId) -> u32 {
        self.classes.find(value.0)
    }

    pub fn reach(&self, value: ValueId) -> Reach {
        self.reaches.get(&self.class(value)).cloned().unwrap_or_default()
    }

    pub fn widen(&mut self, value: ValueId, reach: &Reach) {
        if reach.is_shared() {
            self.reaches.entry(self.class(value)).or_default().absorb(reach);
        }
    }

    pub fn join(&mut self, values: impl IntoIterator<Item = ValueId>) {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return };
        for other in values {
            let reaches = [first, other].map(|value| self.reaches.remove(&self.class(value)));
            self.classes.union(first.0, other.0);
            reaches.iter().flatten().for_each(|reach| self.widen(first, reach));
        }
    }

    /// Gives a call's operands and results the relations that its callee, which is done, has left between its own.
    pub fn follow_call(&mut self, call: &Call) {
        let (tree, mut firsts) = (self.tree, FxHashMap::default());
        let exits = tree[call.callee].children().map(|op| &tree[op]).filter(|op| is_terminator(op));
        let returned = exits.flat_map(|exit| tree[call.op].results.iter().copied().zip(exit.operands.iter().copied()));
        for (outer, inner) in call.passed.iter().copied().chain(returned) {
            self.widen(outer, &self.reach(inner));
            let first = *firsts.entry(self.class(inner)).or_insert(outer);
            self.join([first, outer]);
        }
    }

    /// Follows memory through any operation but a call whose callee is done.
    pub fn follow(&mut self, op: &Operation, symbols: &Symbols) {
        let tree = self.tree;
        let is_memory = |value: &ValueId| may_be_memory(tree.type_of(*value));
        let source = |position: usize| op.results.first().into_iter().chain(op.operands.get(position)).copied();
        let blocks = || op.regions.iter().flat_map(|region| &region.blocks);
        let exits = || blocks().filter_map(|block| block.operations.last()).map(|last| &tree[*last]);
        match &*op.name {
            _ if is_view(op) || is_tensor_view(op) => self.join(source(0)),
            "bufferization.to_tensor" | "bufferization.to_buffer" => self.join(source(0)),
            "bufferization.materialize_in_destination" => self.join(source(1)),
            "bufferization.clone" => {}
            "memref.get_global" => {
                let global = symbols.find(tree, op, "name").filter(|global| global.attribute("constant").is_none());
                let reach = Reach { globals: global.map(Operation::id).into_iter().collect(), ..Reach::default() };
                op.results.iter().for_each(|result| self.widen(*result, &reach));
            }
            "scf.for" | "affine.for" => {
                let carried = blocks().map(|block| &block.arguments).chain(exits().map(|exit| &exit.operands));
                for values in carried.chain([&op.operands]) {
                    let pairs = op.results.iter().rev().zip(values.iter().rev()).filter(|pair| is_memory(pair.0));
                    pairs.for_each(|(result, value)| self.join([*result, *value]));
                }
            }
            // Its parent follows what it hands on.
            _ if is_terminator(op) || !op.successors.is_empty() && op.dialect() == "cf" => {}
            _ => {
                let arguments = blocks().flat_map(|block| &block.arguments);
                let made: Vec<ValueId> = op.results.iter().chain(arguments).copied().filter(is_memory).collect();
                let yielded = exits().filter(|exit| {
                    is_terminator(exit) || &*exit.name == "scf.condition" || !exit.successors.is_empty()
                });
                let used = op.operands.iter().chain(yielded.flat_map(|exit| &exit.operands)).copied().filter(is_memory);
                if !is_bounded(tree, op) {
                    used.clone().for_each(|value| self.widen(value, &Reach { is_escaped: true, ..Reach::default() }));
                    made.iter().for_each(|value| self.widen(*value, &Reach::UNKNOWN));
                }
                if !made.is_empty() {
                    self.join(made.into_iter().chain(used));
                }
            }
        }
    }

    /// Follows memory from one block of a function's body to another.
    pub fn follow_branches(&mut self, function: &Operation) {
        let (tree, blocks) = (self.tree, function.regions.iter().flat_map(|region| &region.blocks));
        let branches = function.children().map(|op| &tree[op]).filter(|op| !op.successors.is_empty());
        let values = blocks.skip(1).flat_map(|block| &block.arguments).chain(branches.flat_map(|op| &op.operands));
        self.join(values.copied().filter(|value| may_be_memory(tree.type_of(*value))));
    }
}
