//! A nest as one `linalg.generic`.

use fusescope_ir::{Access, BufferId, Index, Loop, Node, Program, VarId, accesses, allocations};

use super::operand::Operand;
use crate::survey::is_register;

pub struct Generic<'a> {
    /// Outermost first.
    pub loops: Vec<&'a Loop>,
    /// Statements, and the allocations of scalars between them.
    pub body: &'a [Node],
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    /// The reads that no operand serves.
    pub extracted: Vec<&'a Access>,
}

pub fn element_of(access: &Access) -> Option<Vec<Index>> {
    access.subscripts.iter().map(|it| it.as_affine().cloned()).collect::<Option<_>>().filter(|_| access.is_exact())
}

pub fn is_unit(inner: &Loop) -> bool {
    inner.upper.as_constant() == Some(1)
}

/// The loops that stand directly in one another, and the body of the last.
pub fn perfect_loops(outer: &Loop) -> (Vec<&Loop>, &[Node]) {
    let (mut loops, mut body) = (vec![outer], &outer.body[..]);
    while let [Node::Loop(inner)] = body {
        loops.push(inner);
        body = &inner.body;
    }
    (loops, body)
}

impl<'a> Generic<'a> {
    /// `None` unless the loops are a box, and each buffer that they write is touched at one element an iteration.
    pub fn new(program: &Program, loops: Vec<&'a Loop>, body: &'a [Node]) -> Option<Self> {
        let is_side = |it: &&Loop| {
            let is_empty = it.upper.as_constant().is_some_and(|end| end <= 0);
            it.step == 1
                && it.lower == Index::default()
                && !is_empty
                && !loops.iter().any(|other| it.upper.uses(other.var))
        };
        let is_plain = |node: &Node| match node {
            Node::Allocate(buffer) => {
                program.buffers[*buffer].shape.is_empty() && program.buffers[*buffer].is_temporary()
            }
            _ => matches!(node, Node::Statement(_)),
        };
        if !loops.iter().all(is_side) || !body.iter().all(is_plain) {
            return None;
        }
        let (scalars, mut all) = (allocations(body), accesses(body));
        all.retain(|access| !scalars.contains(&access.buffer));
        let mut generic = Self { loops, body, inputs: Vec::new(), outputs: Vec::new(), extracted: Vec::new() };
        for store in all.iter().filter(|access| access.is_write()) {
            let output =
                generic.operand(program, store).filter(|it| it.is_whole() && !is_register(program, it.buffer))?;
            generic.outputs.extend(generic.output(store.buffer).is_none().then_some(output));
        }
        for access in all.into_iter().filter(|access| !is_register(program, access.buffer)) {
            match (generic.output(access.buffer), generic.operand(program, access)) {
                (Some(output), operand) if operand.as_ref() != Some(output) => return None,
                (Some(_), _) => {}
                (None, Some(input)) => generic.inputs.extend((!generic.inputs.contains(&input)).then_some(input)),
                (None, None) => generic.extracted.push(access),
            }
        }
        let is_sized = generic.loops.iter().all(|it| is_unit(it) || generic.gives_size(it.var));
        (is_sized && !generic.outputs.is_empty()).then_some(generic)
    }

    fn operand(&self, program: &Program, access: &Access) -> Option<Operand> {
        let buffer = &program.buffers[access.buffer];
        Operand::new(access.buffer, &buffer.shape, &element_of(access)?, &self.loops)
    }

    pub fn output(&self, buffer: BufferId) -> Option<&Operand> {
        self.outputs.iter().find(|output| output.buffer == buffer)
    }

    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &Operand> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// Whether a loop is one whole dimension of some operand.
    pub fn gives_size(&self, var: VarId) -> bool {
        self.operands().flat_map(|operand| &operand.map).any(|result| result.as_var() == Some(var))
    }

    /// The loops of more than one iteration along which an operand stays the same element.
    pub fn unused_by(&self, operand: &Operand) -> Vec<VarId> {
        self.loops.iter().filter(|it| !is_unit(it) && !operand.uses(it.var)).map(|it| it.var).collect()
    }

    /// The loops that some output leaves out, outermost first.
    pub fn reduced(&self) -> Vec<VarId> {
        let is_reduced = |it: &&&Loop| !is_unit(it) && self.outputs.iter().any(|output| !output.uses(it.var));
        self.loops.iter().filter(is_reduced).map(|it| it.var).collect()
    }

    /// Whether the operand has one element for each iteration.
    pub fn is_one_to_one(&self, operand: &Operand) -> bool {
        operand.is_whole() && self.unused_by(operand).is_empty()
    }

    /// How many reads are extracted although their element follows from the loops.
    pub fn irregular_reads(&self) -> usize {
        self.extracted.iter().filter(|access| access.is_exact()).count()
    }
}
