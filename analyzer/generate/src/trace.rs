//! Lists every access that a program executes. It shares no logic with the analyses that it is an oracle for.

use std::collections::BTreeMap;

use fusescope_ir::{Access, BufferId, Index, Node, Program, Statement, VarId};

/// One execution of one access.
#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub statement: &'a Statement,
    /// If it has a `when`, it may not have happened.
    pub access: &'a Access,
    /// The values of [`Statement::instance`].
    pub iteration: Vec<i64>,
    /// `None` where a subscript depends on data.
    pub element: Vec<Option<i64>>,
    /// How many times the buffer had been allocated. Events that differ in this touch different memory.
    pub allocation: usize,
}

impl Event<'_> {
    /// Whether the two may touch the same cell.
    pub fn may_meet(&self, other: &Event) -> bool {
        let agree = |(ours, theirs): (&Option<i64>, &Option<i64>)| ours.is_none() || theirs.is_none() || ours == theirs;
        (self.access.buffer, self.allocation) == (other.access.buffer, other.allocation)
            && self.element.iter().zip(&other.element).all(agree)
    }
}

/// The events in order of execution, bounds unchecked. `None` if they depend on opaque code or on a symbol that has
/// no value.
pub fn trace<'a>(program: &'a Program, symbols: &BTreeMap<VarId, i64>) -> Option<Vec<Event<'a>>> {
    let mut tracer = Tracer { values: symbols.clone(), allocations: BTreeMap::new(), events: Vec::new() };
    tracer.block(&program.body)?;
    Some(tracer.events)
}

struct Tracer<'a> {
    values: BTreeMap<VarId, i64>,
    allocations: BTreeMap<BufferId, usize>,
    events: Vec<Event<'a>>,
}

impl<'a> Tracer<'a> {
    fn evaluate(&self, index: &Index) -> Option<i64> {
        index.evaluate(&|var| self.values.get(&var).copied())
    }

    fn block(&mut self, block: &'a [Node]) -> Option<()> {
        for node in block {
            match node {
                Node::Loop(inner) => {
                    for value in
                        (self.evaluate(&inner.lower)?..self.evaluate(&inner.upper)?).step_by(inner.step as usize)
                    {
                        self.values.insert(inner.var, value);
                        self.block(&inner.body)?;
                    }
                }
                Node::If(branch) => {
                    let holds = branch.condition.evaluate(&|var| self.values.get(&var).copied())?;
                    self.block(if holds { &branch.then } else { &branch.otherwise })?;
                }
                Node::Statement(statement) => self.statement(statement)?,
                Node::Allocate(buffer) => *self.allocations.entry(*buffer).or_default() += 1,
                Node::Call(call) => self.block(&call.body)?,
                Node::Define(_) => {}
                Node::Opaque(_) => return None,
            }
        }
        Some(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Option<()> {
        let iteration: Vec<i64> = statement.instance.iter().map(|index| self.evaluate(index)).collect::<Option<_>>()?;
        for access in &statement.accesses {
            let element = access.subscripts.iter().map(|subscript| self.evaluate(subscript.as_affine()?)).collect();
            let allocation = self.allocations.get(&access.buffer).copied().unwrap_or(0);
            self.events.push(Event { statement, access, iteration: iteration.clone(), element, allocation });
        }
        Some(())
    }
}
