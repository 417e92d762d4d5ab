//! What a nest is called in its author's own terms.

use std::fmt;
use std::sync::Arc;

use fusescope_words::{joined, printable, shortened};

use crate::interval::Intervals;
use crate::source::{Location, Provenance};
use crate::{
    Id, Loop, LoopOrigin, NestId, Node, Op, Program, ScalarType, StatementId, VariableKind, any_node, contraction,
    for_each_statement, walk,
};

const MOST_OPERATIONS: usize = 3;

/// Stands for the trips of a loop that nothing bounds.
const MANY_TRIPS: u64 = 1024;

/// The most characters of a module path or a file name in a title.
const LONGEST_NAME: usize = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    pub provenance: Provenance,
    /// Such as `matmul`, or the arithmetic of a nest that has no name of its own.
    pub operation: String,
    /// The trips of its own loops, such as `128×384`. `≤26` stands for a loop whose length varies.
    pub extent: String,
    /// Of its last store.
    pub element: Option<ScalarType>,
    /// Its instructions, roughly counted. This only ranks nests.
    pub work: u64,
}

/// `model.py:41: matmul over 128×384×384, f32`, on one line and without control characters.
impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [&self.provenance.module, &self.provenance.line].into_iter().flatten();
        let place = joined(place.map(|name| printable(&shortened(name, LONGEST_NAME))));
        let separator = if place.is_empty() { "" } else { ": " };
        write!(f, "{place}{separator}{} over {}", printable(&self.operation), printable(&self.extent))?;
        self.element.map_or(Ok(()), |element| write!(f, ", {element}"))
    }
}

impl Program {
    /// Gives each nest of a numbered program its terms. `source` tells an operation's name, and where it came from.
    pub fn name_nests<'a>(&mut self, source: impl Fn(Location) -> (&'a str, Provenance)) {
        let mut intervals = Intervals::default();
        walk(&self.body, &mut |node| node.as_loop().into_iter().for_each(|it| intervals.enter(it)));
        let name = |head: &Loop| {
            let (op, mut provenance) = source(head.at);
            let mut element = None;
            for_each_statement(&head.body, &mut |statement| {
                let stores = statement.body.iter().rfind(|it| matches!(it.op, Op::Store(..)));
                element = stores.map(|it| it.ty).or(element);
                // A loop that a compiler made may have no place, though its body has.
                if provenance == Provenance::default() {
                    provenance = source(statement.at).1;
                }
            });
            let (operation, extent) = (operation(op, head), self.extent(head, &intervals));
            Terms { provenance, operation, extent, element, work: loop_work(head, &intervals) }
        };
        let all: Vec<Terms> = self.nest_loops().into_iter().map(name).collect();
        for (id, terms) in all.into_iter().enumerate() {
            self.nests[NestId::new(id)].terms = Arc::new(terms);
        }
    }

    /// The nest that names some nests: the one that does most, of those that have a line of the model if any has.
    pub fn costliest(&self, nests: impl IntoIterator<Item = NestId>) -> Option<NestId> {
        nests.into_iter().max_by_key(|&id| {
            let terms = &self.nests[id].terms;
            (terms.provenance.line.is_some(), terms.work, std::cmp::Reverse(id))
        })
    }

    /// For each statement of the original program, the innermost nest around it.
    pub fn owners(&self) -> Vec<Option<NestId>> {
        let mut owners = Vec::new();
        for (id, nest) in self.nests.iter() {
            let ids = nest.statements.start as usize..nest.statements.end as usize;
            owners.resize(owners.len().max(ids.end), None);
            owners[ids].fill(Some(id));
        }
        owners
    }

    /// Names a kernel by the statements that it runs: it takes the terms of their costliest nest.
    pub fn titles<'a>(&'a self) -> impl Fn(&[StatementId]) -> Option<&'a Terms> {
        let owners = self.owners();
        move |statements| {
            let nests = statements.iter().filter_map(|id| *owners.get(id.position())?);
            self.costliest(nests).map(|id| &*self.nests[id].terms)
        }
    }

    fn extent(&self, head: &Loop, intervals: &Intervals) -> String {
        let trips = |it: &Loop| {
            let trips = it.trip_count();
            let varies = trips.any_var(&mut |var| self.variables[var].kind == VariableKind::Loop);
            match (trips.as_constant(), intervals.of(&trips).max) {
                (Some(count), _) => count.max(0).to_string(),
                (_, most) if varies && most < i64::from(i32::MAX) => format!("≤{}", most.max(0)),
                _ if trips.as_var().is_some() => self.index_text(&trips),
                _ => format!("({})", self.index_text(&trips)),
            }
        };
        std::iter::successors(Some(head), |it| own_loop(&it.body)).map(trips).collect::<Vec<_>>().join("×")
    }
}

/// The loop of a block that belongs to the same nest as the block.
fn own_loop(block: &[Node]) -> Option<&Loop> {
    block.iter().find_map(|node| match node {
        Node::Loop(inner) => Some(inner).filter(|it| it.nest.is_none() && it.origin != LoopOrigin::Lanes),
        Node::If(_) => node.blocks().into_iter().find_map(own_loop),
        _ => None,
    })
}

fn loop_work(it: &Loop, intervals: &Intervals) -> u64 {
    let most = intervals.of(&it.trip_count()).max;
    let trips = if most < i64::from(i32::MAX) { most.max(0) as u64 } else { MANY_TRIPS };
    trips.saturating_mul(block_work(&it.body, intervals))
}

fn block_work(block: &[Node], intervals: &Intervals) -> u64 {
    let work = |node: &Node| match node {
        Node::Loop(inner) => loop_work(inner, intervals),
        Node::Statement(statement) => statement.body.len() as u64,
        _ => node.blocks().into_iter().map(|inner| block_work(inner, intervals)).fold(0, u64::saturating_add),
    };
    block.iter().map(work).fold(0, u64::saturating_add)
}

fn operation(op: &str, head: &Loop) -> String {
    let own = op.rsplit('.').next().unwrap_or_default();
    let has_nests = || any_node(&head.body, &|node| node.as_loop().is_some_and(|it| it.nest.is_some()));
    match own {
        "for" | "do_loop" | "parallel" | "forall" | "generic"
            if !has_nests() && contraction::recognize(head).is_some() =>
        {
            "contraction".to_owned()
        }
        "for" | "do_loop" | "parallel" | "forall" | "generic" | "map" | "reduce" | "elementwise" => arithmetic(head),
        _ => own.to_owned(),
    }
}

fn arithmetic(head: &Loop) -> String {
    let (mut names, mut loads) = (Vec::new(), false);
    for_each_statement(&head.body, &mut |statement| {
        for instruction in statement.body.iter() {
            loads |= matches!(instruction.op, Op::Load(_));
            let name = match instruction.op {
                _ if names.len() > MOST_OPERATIONS => return,
                Op::Unary(op, _) => short(&format!("{op:?}")),
                Op::Binary(op, ..) => short(&format!("{op:?}")),
                Op::Select(..) => "select".to_owned(),
                Op::Fma(..) => "fma".to_owned(),
                _ => continue,
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
    });
    match names.len() {
        0 => if loads { "copy" } else { "fill" }.to_owned(),
        1..=MOST_OPERATIONS => joined(names),
        _ => joined(&names[..MOST_OPERATIONS]) + "…",
    }
}

/// `MaximumF` becomes `max`, and `DivSI` `div`.
fn short(operation: &str) -> String {
    let stem = operation.trim_end_matches(|c: char| c.is_ascii_uppercase());
    stem.trim_end_matches("imum").trim_end_matches("Num").to_lowercase()
}
