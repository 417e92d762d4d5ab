//! A program as a flat list of statements, each with its iteration domain and its access relations.

use rustc_hash::FxHashMap;

use crate::source::Location;
use crate::{AccessKind, BufferId, Call, Condition, Index, Loop, Node, Program, Statement, VarId};

/// A statement, an opaque operation or a definition of a symbol.
#[derive(Clone, Debug)]
pub struct PolyStatement<'p> {
    pub node: &'p Node,
    /// Its position in the text, among the statements that were listed together.
    pub order: usize,
    /// Outermost first.
    pub loops: Vec<&'p Loop>,
    /// The variable of each loop, primed if the statement is.
    pub vars: Vec<VarId>,
    /// The iterations in which it runs.
    pub domain: Condition,
    /// In the order in which they happen.
    pub accesses: Vec<AccessRelation>,
    /// The symbols defined inside its loops, each with the number of loops around its definition.
    pub varying: Vec<(VarId, usize)>,
    /// The outermost call that it stands in.
    pub call: Option<&'p Call>,
}

/// `{ iteration -> element }`: what one access may read or write.
#[derive(Clone, Debug, PartialEq)]
pub struct AccessRelation {
    pub kind: AccessKind,
    pub buffer: BufferId,
    /// See [`Program::storage_class`].
    pub class: BufferId,
    /// `None` where the subscript may be anything.
    pub element: Vec<Option<Index>>,
    /// Iterations that differ in this many outer loops have different copies of the buffer.
    pub scope: usize,
    /// It surely happens, at exactly this element.
    pub exact: bool,
    /// Among the statement's accesses.
    pub position: usize,
    pub at: Location,
}

impl AccessRelation {
    pub fn is_write(&self) -> bool {
        self.kind == AccessKind::Write
    }
}

const COPY_SHIFT: u32 = 28;

/// A distinct copy of a variable, to speak of two or three iterations at once. Copy 0 is the variable itself.
pub fn primed(var: VarId, copy: u32) -> VarId {
    VarId(unprimed(var).0 | copy << COPY_SHIFT)
}

pub fn unprimed(var: VarId) -> VarId {
    VarId(var.0 & ((1 << COPY_SHIFT) - 1))
}

impl<'p> PolyStatement<'p> {
    /// Every statement, in the order of the text.
    pub fn all(program: &'p Program) -> Vec<Self> {
        Self::within(program, &program.body)
    }

    /// The statements of one block. The variables of loops around the block count as symbols.
    pub fn within(program: &Program, block: &'p [Node]) -> Vec<Self> {
        let mut lister = Lister::new(program);
        lister.block(block);
        lister.stmts
    }

    /// The statements of one loop, which is the first of each one's loops.
    pub fn under(program: &Program, outer: &'p Loop) -> Vec<Self> {
        let mut lister = Lister::new(program);
        lister.enter(outer);
        lister.stmts
    }

    pub fn statement(&self) -> Option<&'p Statement> {
        match self.node {
            Node::Statement(statement) => Some(statement),
            _ => None,
        }
    }

    /// Whether a variable decides where it runs or what it does.
    pub fn uses(&self, var: VarId) -> bool {
        let mut is_used = self.domain.uses(var);
        self.statement().into_iter().for_each(|it| it.for_each_index(&mut |index| is_used |= index.uses(var)));
        is_used
    }

    pub fn iteration(&self) -> Vec<Index> {
        self.vars.iter().map(|&var| var.into()).collect()
    }

    /// An index over this statement's unprimed variables, in the terms of the statement as it is primed.
    pub fn localize(&self, index: &Index) -> Index {
        let own = || self.vars.iter().copied().chain(self.varying.iter().map(|symbol| symbol.0));
        index.rename(&|var| own().find(|&own| unprimed(own) == unprimed(var)).unwrap_or(var))
    }

    /// The same statement over another copy of its variables.
    pub fn primed(&self, copy: u32) -> Self {
        self.primed_with(copy, &self.accesses)
    }

    /// The same with only some of its accesses, of which an unrolled statement has thousands.
    pub fn primed_with(&self, copy: u32, accesses: &[AccessRelation]) -> Self {
        let mut stmt = PolyStatement {
            loops: self.loops.clone(),
            vars: self.vars.iter().map(|&var| primed(var, copy)).collect(),
            varying: self.varying.iter().map(|&(symbol, depth)| (primed(symbol, copy), depth)).collect(),
            domain: Condition::TRUE,
            accesses: Vec::new(),
            ..*self
        };
        stmt.domain = self.domain.map_indices(&|index| stmt.localize(index));
        let localize = |subscript: &Option<Index>| subscript.as_ref().map(|index| stmt.localize(index));
        let accesses = accesses
            .iter()
            .map(|relation| AccessRelation { element: relation.element.iter().map(localize).collect(), ..*relation });
        stmt.accesses = accesses.collect();
        stmt
    }
}

struct Lister<'p, 'a> {
    program: &'a Program,
    loops: Vec<&'p Loop>,
    conditions: Vec<Condition>,
    varying: Vec<(VarId, usize)>,
    scopes: FxHashMap<BufferId, usize>,
    call: Option<&'p Call>,
    stmts: Vec<PolyStatement<'p>>,
}

impl<'p, 'a> Lister<'p, 'a> {
    fn new(program: &'a Program) -> Self {
        Self {
            program,
            loops: Vec::new(),
            conditions: Vec::new(),
            varying: Vec::new(),
            scopes: FxHashMap::default(),
            call: None,
            stmts: Vec::new(),
        }
    }

    fn enter(&mut self, inner: &'p Loop) {
        self.loops.push(inner);
        self.guarded(inner.domain(), &inner.body);
        self.loops.pop();
    }

    fn guarded(&mut self, condition: Condition, block: &'p [Node]) {
        self.conditions.push(condition);
        self.block(block);
        self.conditions.pop();
    }

    fn block(&mut self, block: &'p [Node]) {
        let symbols_outside = self.varying.len();
        for node in block {
            match node {
                Node::Loop(inner) => self.enter(inner),
                Node::If(branch) => {
                    self.guarded(branch.condition.clone(), &branch.then);
                    if !branch.otherwise.is_empty() {
                        self.guarded(branch.condition.negated(), &branch.otherwise);
                    }
                }
                Node::Call(call) => {
                    let outer = self.call;
                    self.call = outer.or(Some(call));
                    self.block(&call.body);
                    self.call = outer;
                }
                Node::Allocate(buffer) if self.loops.is_empty() => drop(self.scopes.remove(buffer)),
                Node::Allocate(buffer) => drop(self.scopes.insert(*buffer, self.loops.len())),
                Node::Statement(statement) => {
                    let accesses = statement.accesses.iter().map(|access| {
                        let element = access.subscripts.iter().map(|subscript| subscript.as_affine().cloned());
                        self.access(access.kind, access.buffer, element.collect(), access.is_exact(), access.at)
                    });
                    self.stmt(node, accesses.collect());
                }
                Node::Opaque(opaque) => {
                    let reads = opaque.reads.iter().map(|&buffer| (AccessKind::Read, buffer));
                    let writes = opaque.writes.iter().map(|&buffer| (AccessKind::Write, buffer));
                    let accesses = reads.chain(writes).map(|(kind, buffer)| {
                        let anywhere = vec![None; self.program.buffers[buffer].shape.len()];
                        self.access(kind, buffer, anywhere, false, opaque.at)
                    });
                    self.stmt(node, accesses.collect());
                }
                Node::Define(define) => {
                    self.stmt(node, vec![self.access(AccessKind::Read, define.from, Vec::new(), true, define.at)]);
                    if !self.loops.is_empty() {
                        self.varying.push((define.symbol, self.loops.len()));
                    }
                }
            }
        }
        self.varying.truncate(symbols_outside);
    }

    fn access(
        &self,
        kind: AccessKind,
        buffer: BufferId,
        element: Vec<Option<Index>>,
        exact: bool,
        at: Location,
    ) -> AccessRelation {
        let scope = self.scopes.get(&buffer).copied().unwrap_or(0);
        AccessRelation {
            kind,
            buffer,
            class: self.program.storage_class(buffer),
            element,
            scope,
            exact,
            position: 0,
            at,
        }
    }

    fn stmt(&mut self, node: &'p Node, mut accesses: Vec<AccessRelation>) {
        let domain = Condition::all(self.conditions.iter().cloned());
        for (position, relation) in accesses.iter_mut().enumerate() {
            relation.position = position;
            let mut subscripts = relation.element.iter().flatten();
            let depends_on_data = self.varying.iter().any(|&(symbol, _)| domain.uses(symbol))
                || subscripts.any(|index| self.varying.iter().any(|&(symbol, _)| index.uses(symbol)));
            relation.exact &= !depends_on_data;
        }
        self.stmts.push(PolyStatement {
            node,
            order: self.stmts.len(),
            loops: self.loops.clone(),
            vars: self.loops.iter().map(|inner| inner.var).collect(),
            domain,
            accesses,
            varying: self.varying.clone(),
            call: self.call,
        });
    }
}
