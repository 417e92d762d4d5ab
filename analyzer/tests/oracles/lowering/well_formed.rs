//! What later stages take for granted in a program: scopes, ranks and types.

use std::collections::BTreeSet;

use fusescope_ir::{BufferId, Index, Node, Op, Program, ScalarType, Statement, Subscript, Value, VarId, VariableKind};

#[derive(Clone)]
struct Scope<'a> {
    program: &'a Program,
    variables: BTreeSet<VarId>,
    buffers: BTreeSet<BufferId>,
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

pub fn check(program: &Program) -> Result<(), String> {
    let given = program
        .variables
        .iter()
        .filter(|(_, it)| matches!(it.kind, VariableKind::Parameter(_) | VariableKind::Extent(..)));
    let buffers = program.buffers.iter().filter(|(_, buffer)| !buffer.is_allocated()).map(|(id, _)| id).collect();
    let mut scope = Scope { program, variables: given.map(|(var, _)| var).collect(), buffers };
    scope.block(&program.body)?;
    program.results.iter().try_for_each(|result| scope.buffer(result.buffer))
}

impl Scope<'_> {
    fn index(&self, index: &Index) -> Result<(), String> {
        let strays = index.any_var(&mut |var| !self.variables.contains(&var));
        require(!strays, || format!("`{}` is out of scope", self.program.index_text(index)))
    }

    fn buffer(&self, buffer: BufferId) -> Result<(), String> {
        require(self.buffers.contains(&buffer), || format!("{} is out of scope", self.program.buffers[buffer].name))
    }

    fn block(&mut self, block: &[Node]) -> Result<(), String> {
        for node in block {
            let mut indices = Vec::new();
            match node {
                Node::Loop(inner) => indices.extend([&inner.lower, &inner.upper]),
                Node::If(branch) => branch.condition.for_each_index(&mut |index| indices.push(index)),
                Node::Statement(statement) => self.statement(statement)?,
                Node::Allocate(buffer) => {
                    indices.extend(&self.program.buffers[*buffer].shape);
                    self.buffers.insert(*buffer);
                }
                Node::Define(define) => {
                    self.buffer(define.from)?;
                    self.variables.insert(define.symbol);
                }
                Node::Opaque(opaque) => {
                    opaque.reads.iter().chain(&opaque.writes).try_for_each(|it| self.buffer(*it))?
                }
                Node::Call(_) => {}
            }
            indices.into_iter().try_for_each(|index| self.index(index))?;
            for inner in node.blocks().into_iter().filter(|inner| !inner.is_empty()) {
                let mut scope = self.clone();
                scope.variables.extend(node.as_loop().map(|inner| inner.var));
                scope.block(inner)?;
            }
        }
        Ok(())
    }

    fn statement(&self, statement: &Statement) -> Result<(), String> {
        let mut outcome = Ok(());
        statement.for_each_index(&mut |index| outcome = outcome.clone().and(self.index(index)));
        let ty = |value: Value| statement.body[value.0 as usize].ty;
        for instruction in statement.body.iter() {
            let is_typed = match instruction.op {
                Op::Load(access) | Op::Store(access, _) => {
                    let access = &statement.accesses[access];
                    self.buffer(access.buffer)?;
                    let buffer = &self.program.buffers[access.buffer];
                    let is_index =
                        |it: &Subscript| !matches!(it, Subscript::Computed(value) if ty(*value) != ScalarType::Index);
                    (buffer.element, buffer.shape.len()) == (instruction.ty, access.subscripts.len())
                        && access.subscripts.iter().all(is_index)
                        && access.when.is_none_or(|when| ty(when) == ScalarType::BOOL)
                }
                Op::Binary(_, a, b) => ty(a) == instruction.ty && (ty(a) == ty(b) || ty(a).is_float()),
                Op::Select(when, a, b) => {
                    [ty(when), ty(a), ty(b)] == [ScalarType::BOOL, instruction.ty, instruction.ty]
                }
                _ => true,
            };
            require(is_typed, || format!("{instruction:?} of line {} is mistyped", statement.at.line))?;
        }
        outcome
    }
}
