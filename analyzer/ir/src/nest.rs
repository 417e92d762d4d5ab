//! Numbers the statements and nests of an original program.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Index, Loop, LoopOrigin, NestId, Node, Program, StatementId, Table, Terms, VarId};
use crate::source::Location;

/// An outermost loop, or one of several loops in a loop's body.
#[derive(Clone, Debug, PartialEq)]
pub struct Nest {
    pub at: Location,
    pub parent: Option<NestId>,
    /// How many loops stand around it.
    pub level: usize,
    /// The ids of its statements, which are consecutive.
    pub statements: std::ops::Range<u32>,
    /// The layer or line of the model that the source's `loc(…)` names.
    pub label: Option<String>,
    /// [`Program::name_nests`] fills them in.
    pub terms: Arc<Terms>,
}

impl Program {
    /// Completes a newly built program: statement ids and instances, and the table of nests.
    pub fn number(&mut self) {
        number_statements(&mut self.body, &[]);
        self.nests = Table::default();
        // Breadth first, so that outermost nests are numbered before inner ones.
        let mut blocks = VecDeque::from([(&mut self.body, None, 0)]);
        while let Some((block, parent, level)) = blocks.pop_front() {
            let mut loops = Vec::new();
            collect_loops(block, &mut loops);
            let several = loops.iter().filter(|inner| inner.origin != LoopOrigin::Lanes).count() > 1;
            for inner in loops {
                let is_nest = inner.origin != LoopOrigin::Lanes && (level == 0 || several);
                inner.nest = is_nest.then(|| {
                    let statements = statement_ids(&inner.body);
                    self.nests.push(Nest {
                        at: inner.at,
                        parent,
                        level,
                        statements,
                        label: None,
                        terms: Arc::default(),
                    })
                });
                blocks.push_back((&mut inner.body, inner.nest.or(parent), level + 1));
            }
        }
    }

    /// The loop that heads each nest of an original program, in the order of their ids.
    pub fn nest_loops(&self) -> Vec<&Loop> {
        let mut loops = Vec::with_capacity(self.nests.len());
        super::walk(&self.body, &mut |node| loops.extend(node.as_loop().filter(|inner| inner.nest.is_some())));
        loops.sort_by_key(|inner| inner.nest);
        loops
    }
}

/// The loops of a block, those under its branches included.
fn collect_loops<'a>(block: &'a mut [Node], loops: &mut Vec<&'a mut Loop>) {
    for node in block {
        match node {
            Node::Loop(inner) => loops.push(inner),
            Node::If(branch) => {
                collect_loops(&mut branch.then, loops);
                collect_loops(&mut branch.otherwise, loops);
            }
            _ => {}
        }
    }
}

fn statement_ids(block: &[Node]) -> std::ops::Range<u32> {
    let mut ids: Option<std::ops::Range<u32>> = None;
    super::walk(block, &mut |node| {
        if let Node::Statement(statement) = node {
            ids.get_or_insert(statement.id.0..0).end = statement.id.0 + 1;
        }
    });
    ids.unwrap_or(0..0)
}

/// Makes each statement of a block an original of its own, inside the loops with these variables.
pub fn number_statements(block: &mut [Node], around: &[VarId]) {
    number_from(block, &mut around.iter().map(|&var| var.into()).collect(), &mut 0);
}

fn number_from(block: &mut [Node], around: &mut Vec<Index>, next: &mut u32) {
    for node in block {
        match node {
            Node::Statement(statement) => {
                statement.id = StatementId(*next);
                statement.instance.clone_from(around);
                *next += 1;
            }
            Node::Define(define) => define.instance.clone_from(around),
            Node::Loop(inner) => {
                around.push(inner.var.into());
                number_from(&mut inner.body, around, next);
                around.pop();
            }
            _ => node.blocks_mut().for_each(|inner| number_from(inner, around, next)),
        }
    }
}
