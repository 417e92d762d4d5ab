//! Every access of one execution, and the pairs of them that meet.

use std::collections::BTreeMap;

use fusescope_generate::{Event, trace};
use fusescope_ir::{Id, Loop, LoopOrigin, NestId, Node, Program, StatementId, VarId, VariableKind};

use crate::report::{DependenceKind, Symbols};

pub struct Run<'p> {
    pub program: &'p Program,
    pub sizes: Symbols,
    pub events: Vec<Event<'p>>,
    /// The loops that a user sees around each statement.
    loops: BTreeMap<StatementId, Vec<&'p Loop>>,
}

/// Two events, by their position in the run.
pub type EventPair = [usize; 2];

impl<'p> Run<'p> {
    pub fn new(program: &'p Program, sizes: &Symbols) -> Self {
        let symbols = program.variables.iter().filter(|(_, it)| it.kind != VariableKind::Loop);
        let values = symbols.filter_map(|(var, it)| Some((var, *sizes.get(&it.name)?))).collect();
        let mut loops = BTreeMap::new();
        list_loops(&program.body, &mut Vec::new(), true, &mut loops);
        Self { program, sizes: sizes.clone(), events: trace(program, &values).expect("nothing is opaque"), loops }
    }

    /// The same program, with some sizes changed.
    pub fn with(&self, changes: &Symbols) -> Self {
        Self::new(self.program, &self.sizes.clone().into_iter().chain(changes.clone()).collect())
    }

    /// Whether the run shows all that the program can do.
    pub fn is_only_one(&self) -> bool {
        self.program.variables.iter().all(|(_, it)| it.kind == VariableKind::Loop)
    }

    pub fn name(&self, var: VarId) -> &str {
        &self.program.variables[var].name
    }

    pub fn level(&self, nest: usize) -> usize {
        self.program.nests[NestId::new(nest)].level
    }

    pub fn loops(&self, event: usize) -> &[&'p Loop] {
        &self.loops[&self.events[event].statement.id]
    }

    pub fn iteration(&self, event: usize) -> &[i64] {
        &self.events[event].iteration[..self.loops(event).len()]
    }

    /// The value of a loop around an event.
    pub fn value(&self, event: usize, name: &str) -> Option<i64> {
        Some(self.iteration(event)[self.loops(event).iter().position(|it| self.name(it.var) == name)?])
    }

    /// The same by variable, since the loops of two operations may share a name.
    pub fn value_of(&self, event: usize, var: VarId) -> Option<i64> {
        Some(self.iteration(event)[self.loops(event).iter().position(|it| it.var == var)?])
    }

    /// The loops around and in a nest, in the order of the text.
    pub fn loops_of(&self, nest: usize) -> Vec<&'p Loop> {
        let mut all: Vec<&Loop> = Vec::new();
        for statement in self.program.nests[NestId::new(nest)].statements.clone() {
            for it in &self.loops[&StatementId(statement)] {
                all.extend(all.iter().all(|other| other.var != it.var).then_some(it));
            }
        }
        all
    }

    /// Of an index over the symbols and the loops around an event.
    pub fn evaluate(&self, event: usize, index: &fusescope_ir::Index) -> i64 {
        let value_of = |var| self.value(event, self.name(var)).or(self.sizes.get(self.name(var)).copied());
        index.evaluate(&value_of).expect("every variable has a value")
    }

    pub fn of(&self, nest: usize) -> Vec<usize> {
        let statements = &self.program.nests[NestId::new(nest)].statements;
        (0..self.events.len()).filter(|&event| statements.contains(&self.events[event].statement.id.0)).collect()
    }

    /// Every pair of one of `first` and one of `second` that may touch one element.
    pub fn event_pairs(&self, first: &[usize], second: &[usize]) -> Vec<EventPair> {
        let (mut cells, mut anywhere) = (BTreeMap::<_, Vec<usize>>::new(), Vec::new());
        let cell = |event: usize| {
            let event = &self.events[event];
            (!event.element.contains(&None)).then_some((event.access.buffer, event.allocation, &event.element))
        };
        for &event in second {
            cell(event).map_or(&mut anywhere, |cell| cells.entry(cell).or_default()).push(event);
        }
        let mut all = Vec::new();
        for &a in first {
            let others: Vec<usize> = match cell(a) {
                Some(cell) => cells.get(&cell).into_iter().flatten().chain(&anywhere).copied().collect(),
                None => second.to_vec(),
            };
            all.extend(others.into_iter().filter(|&b| self.events[a].may_meet(&self.events[b])).map(|b| [a, b]));
        }
        all
    }

    /// The event_pairs of two nests within one iteration of the loops around them.
    pub fn overlaps(&self, source: usize, destination: usize) -> Vec<EventPair> {
        let level = self.level(source);
        let mut all = self.event_pairs(&self.of(source), &self.of(destination));
        all.retain(|&[a, b]| self.iteration(a)[..level] == self.iteration(b)[..level]);
        all
    }

    pub fn dependences(&self, source: usize, destination: usize) -> Vec<EventPair> {
        self.overlaps(source, destination).into_iter().filter(|&event_pair| self.kind(event_pair).is_some()).collect()
    }

    pub fn kind(&self, event_pair: EventPair) -> Option<DependenceKind> {
        match event_pair.map(|event| self.events[event].access.is_write()) {
            [true, false] => Some(DependenceKind::Flow),
            [false, true] => Some(DependenceKind::Anti),
            [true, true] => Some(DependenceKind::Output),
            [false, false] => None,
        }
    }

    pub fn is_exact(&self, event_pair: EventPair) -> bool {
        event_pair.iter().all(|&event| self.events[event].access.is_exact())
    }

    pub fn buffer(&self, event: usize) -> &str {
        &self.program.buffers[self.events[event].access.buffer].name
    }

    /// Whether a statement stands before a loop in the text.
    pub fn precedes(&self, event: usize, it: &Loop) -> bool {
        let inside = self.loops.iter().find(|(_, loops)| loops.iter().any(|other| other.var == it.var));
        self.events[event].statement.id < *inside.expect("the loop holds a statement").0
    }
}

fn list_loops<'p>(
    block: &'p [Node],
    around: &mut Vec<&'p Loop>,
    is_seen: bool,
    all: &mut BTreeMap<StatementId, Vec<&'p Loop>>,
) {
    for node in block {
        match node {
            Node::Statement(statement) => drop(all.insert(statement.id, around.clone())),
            Node::Loop(inner) if is_seen && inner.origin != LoopOrigin::Lanes => {
                around.push(inner);
                list_loops(&inner.body, around, true, all);
                around.pop();
            }
            _ => {
                let is_seen = is_seen && matches!(node, Node::If(_));
                node.blocks().into_iter().for_each(|inner| list_loops(inner, around, is_seen, all));
            }
        }
    }
}
