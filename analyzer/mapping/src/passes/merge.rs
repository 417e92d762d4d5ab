//! Joins neighbouring statements, so that what one stores and the next loads becomes a plain value.

use fusescope_ir::{Access, BufferId, Index, Instruction, Node, Op, Program, Statement, Subscript, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::prune;

/// Makes one statement of each run of statements in a block, and in the blocks inside it.
pub fn statements(program: &Program, block: &mut Vec<Node>) {
    let mut run: Vec<Statement> = Vec::new();
    for mut node in std::mem::take(block) {
        match node {
            Node::Statement(statement) => run.push(statement),
            Node::Allocate(_) => block.push(node),
            _ => {
                block.extend(join(program, &std::mem::take(&mut run)));
                node.blocks_mut().for_each(|inner| statements(program, inner));
                block.push(node);
            }
        }
    }
    block.extend(join(program, &run));
}

pub fn join(program: &Program, run: &[Statement]) -> Option<Node> {
    let at = run.first()?.at;
    let mut joined = Joined::default();
    for statement in run {
        let mut values = Vec::with_capacity(statement.body.len());
        for instruction in statement.body.iter() {
            values.push(joined.add(program, statement, *instruction, &values));
        }
    }
    let Joined { body, accesses, indices, overwritten, .. } = joined;
    let statement = Statement::new(at, body, accesses, indices);
    Some(Node::Statement(prune::keeping(&statement, |position| !overwritten.contains(&position))))
}

/// Whether two elements of one buffer surely differ.
fn are_apart(first: &[Subscript], second: &[Subscript]) -> bool {
    first.iter().zip(second).any(|pair| match pair {
        (Subscript::Affine(a), Subscript::Affine(b)) => a.terms() == b.terms() && a != b,
        _ => false,
    })
}

type Element = (BufferId, Vec<Subscript>);

/// Without the constants of its subscripts. Two different elements of one pattern are apart.
fn pattern(access: &Access) -> Element {
    let linear = |subscript: &Subscript| match subscript {
        Subscript::Affine(index) => Subscript::Affine(index - &Index::from(index.constant_term())),
        Subscript::Computed(_) => subscript.clone(),
    };
    (access.buffer, access.subscripts.iter().map(linear).collect())
}

#[derive(Default)]
struct Joined {
    body: Vec<Instruction>,
    accesses: Vec<Access>,
    indices: Vec<Index>,
    computed: FxHashMap<Instruction, Value>,
    /// By storage class and [`pattern`]: the value that each element is known to hold.
    held: FxHashMap<BufferId, FxHashMap<Element, FxHashMap<Element, Value>>>,
    /// By storage class: the access that last wrote each element, if no load can have seen it.
    unseen: FxHashMap<BufferId, FxHashMap<Element, usize>>,
    overwritten: FxHashSet<usize>,
}

impl Joined {
    fn add(&mut self, program: &Program, from: &Statement, instruction: Instruction, values: &[Value]) -> Value {
        let renamed = |value: Value| values[value.0 as usize];
        let op = match instruction.op.map_operands(renamed) {
            Op::Load(access) | Op::Store(access, _) => {
                let stored = instruction.op.operands().next().map(renamed);
                let access = from.accesses[access].map_operands(renamed);
                return self.touch(program.storage_class(access.buffer), access, stored, instruction);
            }
            Op::Index(position) => {
                let index = &from.indices[position];
                Op::Index(self.indices.iter().position(|other| other == index).unwrap_or_else(|| {
                    self.indices.push(index.clone());
                    self.indices.len() - 1
                }))
            }
            op => op,
        };
        let instruction = Instruction { op, ..instruction };
        *self.computed.entry(instruction).or_insert_with(|| {
            self.body.push(instruction);
            Value(self.body.len() as u32 - 1)
        })
    }

    fn touch(&mut self, class: BufferId, access: Access, stored: Option<Value>, instruction: Instruction) -> Value {
        let (held, unseen) = (self.held.entry(class).or_default(), self.unseen.entry(class).or_default());
        let element = access.when.is_none().then(|| (access.buffer, access.subscripts.clone()));
        let (position, result) = (self.accesses.len(), Value(self.body.len() as u32));
        let own = pattern(&access);
        if stored.is_some() {
            held.retain(|pattern, values| {
                if *pattern == own {
                    values.remove(&(access.buffer, access.subscripts.clone()));
                } else {
                    values
                        .retain(|(buffer, other), _| *buffer == access.buffer && are_apart(other, &access.subscripts));
                }
                !values.is_empty()
            });
            self.overwritten.extend(element.clone().and_then(|element| unseen.insert(element, position)));
        } else if let Some(value) = element.as_ref().and_then(|element| held.get(&own)?.get(element)) {
            return *value;
        } else {
            unseen.clear();
        }
        held.entry(own).or_default().extend(element.map(|element| (element, stored.unwrap_or(result))));
        let op = stored.map_or(Op::Load(position), |value| Op::Store(position, value));
        self.accesses.push(access);
        self.body.push(Instruction { op, ..instruction });
        result
    }
}
