//! A program as a flat list of the places that touch memory, each with its iteration domain.

use rustc_hash::FxHashMap;

use crate::ir::{AccessKind, BufferId, Call, Condition, Index, Loop, Node, Program, Statement, VarId};
use crate::source::Location;

/// A statement, an opaque operation or a definition of a symbol.
#[derive(Clone, Debug)]
pub struct Site<'p> {
    pub node: &'p Node,
    /// Its position in the text, among the sites that were listed together.
    pub order: usize,
    /// Outermost first.
    pub loops: Vec<&'p Loop>,
    /// The variable of each loop, primed if the site is.
    pub vars: Vec<VarId>,
    /// The iterations in which it runs.
    pub domain: Condition,
    /// In the order in which they happen.
    pub touches: Vec<Touch>,
    /// The symbols defined inside its loops, each with the number of loops around its definition.
    pub varying: Vec<(VarId, usize)>,
    /// The outermost call that it stands in.
    pub call: Option<&'p Call>,
}

/// `{ iteration -> element }`: what one access may read or write.
#[derive(Clone, Debug, PartialEq)]
pub struct Touch {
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
    /// Among the site's touches; for a statement, also among its accesses.
    pub position: usize,
    pub at: Location,
}

impl Touch {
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

impl<'p> Site<'p> {
    /// Every site, in the order of the text.
    pub fn all(program: &'p Program) -> Vec<Self> {
        Self::within(program, &program.body)
    }

    /// The sites of one block. The variables of loops around the block count as symbols.
    pub fn within(program: &Program, block: &'p [Node]) -> Vec<Self> {
        let mut lister = Lister::new(program);
        lister.block(block);
        lister.sites
    }

    /// The sites of one loop, which is the first of each one's loops.
    pub fn under(program: &Program, outer: &'p Loop) -> Vec<Self> {
        let mut lister = Lister::new(program);
        lister.enter(outer);
        lister.sites
    }

    pub fn statement(&self) -> Option<&'p Statement> {
        match self.node {
            Node::Statement(statement) => Some(statement),
            _ => None,
        }
    }

    pub fn iteration(&self) -> Vec<Index> {
        self.vars.iter().map(|&var| var.into()).collect()
    }

    /// An index over this site's unprimed variables, in the terms of the site as it is primed.
    pub fn localize(&self, index: &Index) -> Index {
        let own = || self.vars.iter().copied().chain(self.varying.iter().map(|symbol| symbol.0));
        index.rename(&|var| own().find(|&own| unprimed(own) == unprimed(var)).unwrap_or(var))
    }

    /// The same site over another copy of its variables.
    pub fn primed(&self, copy: u32) -> Self {
        let mut site = Site {
            loops: self.loops.clone(),
            vars: self.vars.iter().map(|&var| primed(var, copy)).collect(),
            varying: self.varying.iter().map(|&(symbol, depth)| (primed(symbol, copy), depth)).collect(),
            domain: Condition::TRUE,
            touches: Vec::new(),
            ..*self
        };
        site.domain = self.domain.map_indices(&|index| site.localize(index));
        let localize = |subscript: &Option<Index>| subscript.as_ref().map(|index| site.localize(index));
        let touches = self.touches.iter();
        let touches = touches.map(|touch| Touch { element: touch.element.iter().map(localize).collect(), ..*touch });
        site.touches = touches.collect();
        site
    }
}

struct Lister<'p, 'a> {
    program: &'a Program,
    loops: Vec<&'p Loop>,
    conditions: Vec<Condition>,
    varying: Vec<(VarId, usize)>,
    scopes: FxHashMap<BufferId, usize>,
    call: Option<&'p Call>,
    sites: Vec<Site<'p>>,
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
            sites: Vec::new(),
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
                    let touches = statement.accesses.iter().map(|access| {
                        let element = access.subscripts.iter().map(|subscript| subscript.as_affine().cloned());
                        self.touch(access.kind, access.buffer, element.collect(), access.is_exact(), access.at)
                    });
                    self.site(node, touches.collect());
                }
                Node::Opaque(opaque) => {
                    let reads = opaque.reads.iter().map(|&buffer| (AccessKind::Read, buffer));
                    let writes = opaque.writes.iter().map(|&buffer| (AccessKind::Write, buffer));
                    let touches = reads.chain(writes).map(|(kind, buffer)| {
                        let anywhere = vec![None; self.program.buffers[buffer].shape.len()];
                        self.touch(kind, buffer, anywhere, false, opaque.at)
                    });
                    self.site(node, touches.collect());
                }
                Node::Define(define) => {
                    self.site(node, vec![self.touch(AccessKind::Read, define.from, Vec::new(), true, define.at)]);
                    if !self.loops.is_empty() {
                        self.varying.push((define.symbol, self.loops.len()));
                    }
                }
            }
        }
        self.varying.truncate(symbols_outside);
    }

    fn touch(
        &self,
        kind: AccessKind,
        buffer: BufferId,
        element: Vec<Option<Index>>,
        exact: bool,
        at: Location,
    ) -> Touch {
        let scope = self.scopes.get(&buffer).copied().unwrap_or(0);
        Touch { kind, buffer, class: self.program.storage_class(buffer), element, scope, exact, position: 0, at }
    }

    fn site(&mut self, node: &'p Node, mut touches: Vec<Touch>) {
        let domain = Condition::all(self.conditions.iter().cloned());
        for (position, touch) in touches.iter_mut().enumerate() {
            touch.position = position;
            let mut subscripts = touch.element.iter().flatten();
            let depends_on_data = self.varying.iter().any(|&(symbol, _)| domain.uses(symbol))
                || subscripts.any(|index| self.varying.iter().any(|&(symbol, _)| index.uses(symbol)));
            touch.exact &= !depends_on_data;
        }
        self.sites.push(Site {
            node,
            order: self.sites.len(),
            loops: self.loops.clone(),
            vars: self.loops.iter().map(|inner| inner.var).collect(),
            domain,
            touches,
            varying: self.varying.clone(),
            call: self.call,
        });
    }
}
