//! What the uses of a function in the same file say about it: which of its arguments may overlap, and whether threads
//! share it. It reads the operations themselves, so it also sees the calls in code that is opaque.

mod aliases;
mod graph;
mod growth;

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::source::OpId;
use fusescope_mlir::{Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

pub use aliases::may_be_memory;
pub use graph::arguments;

use crate::opaque::implies_threads;
use crate::symbols::Symbols;
use crate::usage::Usage;
use aliases::{Aliases, Reach};
use graph::{Call, CallGraph};

/// What one function may not take for granted.
#[derive(Default)]
pub struct Context {
    /// Arguments that may overlap.
    pub overlaps: BTreeSet<[ValueId; 2]>,
    /// The arguments that can also be reached in another way.
    pub shared: BTreeMap<ValueId, Reach>,
    /// Several threads may run it at once.
    pub is_concurrent: bool,
    /// It stays small enough with its callees inlined.
    pub may_inline: bool,
    /// If it is worth a summary: a number above those of its callees.
    pub turn: Option<usize>,
}

/// Something that two operands of a call overlap through, if both have it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Meeting {
    Class(u32),
    Global(OpId),
    Unknown,
}

/// The context of each function with a body. With `assume_aliasing`, all arguments may overlap.
pub fn contexts(tree: &Tree, symbols: &Symbols, usage: &Usage, assume_aliasing: bool) -> FxHashMap<OpId, Context> {
    let graph = CallGraph::new(tree, symbols, usage);
    let mut aliases = summarised(tree, symbols, &graph);
    let mut contexts = FxHashMap::default();
    for function in graph.bottom_up.iter().map(|function| &tree[*function]) {
        let is_unfollowed = graph.unfollowed.contains(&function.id());
        let mut context = Context { is_concurrent: is_unfollowed || function.dialect() == "gpu", ..Context::default() };
        tree.walk(function.id(), &mut |op| context.is_concurrent |= implies_threads(op));
        if is_unfollowed || assume_aliasing {
            let memories = arguments(function).iter().copied().filter(|it| may_be_memory(tree.type_of(*it)));
            context.overlaps.extend(memories.clone().zip(memories.clone().skip(1)).map(<[_; 2]>::from));
            context.shared.extend(memories.map(|argument| (argument, Reach::UNKNOWN)));
        }
        contexts.insert(function.id(), context);
    }
    let growth = growth::Growth::new(tree, usage, &graph);
    for function in growth.may_inline(tree, &graph) {
        contexts.entry(function).or_default().may_inline = true;
    }
    for (turn, function) in graph.bottom_up.iter().enumerate().filter(|it| growth.is_deep(tree, *it.1)) {
        contexts.entry(*function).or_default().turn = Some(turn);
    }
    // Callers come first, so only recursion takes a function up again.
    let mut waiting = graph.bottom_up.clone();
    let mut is_waiting: FxHashSet<OpId> = waiting.iter().copied().collect();
    while let Some(function) = waiting.pop() {
        is_waiting.remove(&function);
        let Context { overlaps, shared, is_concurrent, .. } = &contexts[&function];
        overlaps.iter().for_each(|pair| aliases.join(*pair));
        shared.iter().for_each(|(argument, reach)| aliases.widen(*argument, reach));
        let is_concurrent = *is_concurrent;
        for call in graph.calls_in(function) {
            let callee: &mut Context = contexts.entry(call.callee).or_default();
            if callee.learn(tree, usage, &aliases, call, is_concurrent) && is_waiting.insert(call.callee) {
                waiting.push(call.callee);
            }
        }
    }
    contexts
}

/// The aliases that each function makes by itself and through its callees.
fn summarised<'a>(tree: &'a Tree, symbols: &Symbols, graph: &CallGraph) -> Aliases<'a> {
    let (mut aliases, mut done) = (Aliases::new(tree), FxHashSet::default());
    for function in &graph.bottom_up {
        let mut calls = graph.calls_in(*function).iter().peekable();
        aliases.follow_branches(&tree[*function]);
        for op in tree[*function].children() {
            tree.walk(op, &mut |op| match calls.next_if(|call| call.op == op.id()) {
                Some(call) if done.contains(&call.callee) => aliases.follow_call(call),
                _ => aliases.follow(op, symbols),
            });
        }
        done.insert(*function);
    }
    aliases
}

impl Context {
    /// Takes in one call of the function. Returns whether that changed anything.
    fn learn(&mut self, tree: &Tree, usage: &Usage, aliases: &Aliases, call: &Call, is_concurrent: bool) -> bool {
        let before = (self.overlaps.len(), self.is_concurrent);
        self.is_concurrent |= is_concurrent || call.is_concurrent;
        let (mut meetings, mut is_changed) = (BTreeMap::<Meeting, Vec<ValueId>>::new(), false);
        let memories = call.passed.iter().filter(|(_, argument)| may_be_memory(tree.type_of(*argument)));
        let has_unknown = memories.clone().any(|(operand, _)| aliases.reach(*operand).is_unknown);
        for (operand, argument) in memories {
            let reach = aliases.reach(*operand);
            let shared = reach.globals.iter().copied().map(Meeting::Global);
            let shared = shared.chain((has_unknown && reach.is_shared()).then_some(Meeting::Unknown));
            for meeting in shared.chain([Meeting::Class(aliases.class(*operand))]) {
                meetings.entry(meeting).or_default().push(*argument);
            }
            is_changed |= reach.is_shared() && self.shared.entry(*argument).or_default().absorb(&reach);
        }
        // Overlap matters only beside an argument that is written.
        for met in meetings.values().filter(|met| met.iter().any(|it| usage.of(*it).last_write.is_some())) {
            self.overlaps.extend(met[1..].iter().map(|other| [met[0], *other]));
        }
        is_changed || before != (self.overlaps.len(), self.is_concurrent)
    }
}
