//! Matches each statement of the fused program with the original statement that it is a copy of.

use fusescope_dependence::statement::PolyStatement;
use fusescope_ir::{
    Access, BufferId, Condition, Index, Node, Program, Statement, Subscript, VarId, VariableKind, find, walk,
};
use fusescope_poly::Solver;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Failure, Fault, blame, require};

pub(super) struct Copy<'a> {
    pub stmt: &'a PolyStatement<'a>,
    pub origin: &'a PolyStatement<'a>,
    /// The origin's iteration, over the statement's variables.
    pub instance: Vec<Index>,
    /// The outermost loop around it, if that is exactly as it was.
    pub intact: Option<VarId>,
}

impl Copy<'_> {
    /// An index of the origin, over the statement's variables.
    pub fn translate(&self, index: &Index) -> Index {
        index.substitute(&|var| Some(self.instance[self.origin.vars.iter().position(|&own| own == var)?].clone()))
    }
}

pub(super) fn copies<'a>(
    [original, fused]: [&Program; 2],
    before: &'a [PolyStatement<'a>],
    after: &'a [PolyStatement<'a>],
    solver: &Solver,
) -> Result<Vec<Copy<'a>>, Vec<Failure>> {
    let is_anchor =
        |stmt: &&PolyStatement| stmt.statement().is_none() || stmt.call.is_some() || !stmt.varying.is_empty();
    let statements: FxHashMap<_, _> = before.iter().filter_map(|stmt| Some((stmt.statement()?.id, stmt))).collect();
    let mut anchors = before.iter().filter(is_anchor);
    let mut equal_loops = FxHashMap::default();
    let (mut copies, mut failures) = (Vec::with_capacity(after.len()), Vec::new());
    let is_reshaped =
        |node: &Node| matches!(node, Node::Allocate(id) if original.buffers[*id].shape != fused.buffers[*id].shape);
    let moved = |stmt: &PolyStatement| vec![(Fault::Moved(stmt.node.at().line), None)];
    for stmt in after {
        let origin = match stmt.statement() {
            Some(statement) if !is_anchor(&stmt) => statements.get(&statement.id).copied().filter(|x| !is_anchor(x)),
            _ => anchors.next().filter(|anchor| runs_alike(anchor, stmt, solver)),
        };
        let origin = origin.ok_or_else(|| moved(stmt))?;
        let intact = stmt.loops.first().zip(origin.loops.first()).and_then(|(now, was)| {
            let is_equal = now.var == was.var
                && *equal_loops.entry(now.var).or_insert_with(|| now == was && find(&now.body, &is_reshaped).is_none());
            (is_equal && stmt.domain == origin.domain).then_some(now.var)
        });

        let instance = stmt.statement().map_or_else(|| stmt.iteration(), |statement| statement.instance.clone());
        if instance.len() != origin.vars.len() || (intact.is_none() && !stmt.varying.is_empty()) {
            return Err(moved(stmt));
        }
        let copy = Copy { stmt, origin, instance, intact };
        if let (None, Some(now), Some(was)) = (intact, stmt.statement(), origin.statement()) {
            failures.extend(blame(stmt, check_statement([original, fused], &copy, [was, now], solver)));
        }
        copies.push(copy);
    }
    failures.extend(anchors.flat_map(moved));
    if failures.is_empty() { Ok(copies) } else { Err(failures) }
}

/// Whether both run one node in the same iterations of the same loops. Each variable is bound by one loop, and every
/// loop counts upwards, so such statements in the same order of the text also run in the same order.
fn runs_alike(was: &PolyStatement, now: &PolyStatement, solver: &Solver) -> bool {
    let implies =
        |first: &PolyStatement, second: &PolyStatement| solver.implies(&first.domain, &second.domain) == Ok(true);
    (was.node, &was.vars) == (now.node, &now.vars)
        && (was.domain == now.domain || implies(was, now) && implies(now, was))
}

fn check_statement(
    [original, fused]: [&Program; 2],
    copy: &Copy,
    [was, now]: [&Statement; 2],
    solver: &Solver,
) -> Result<(), Fault> {
    let (altered, domain) = (Fault::Altered(now.at.line), &copy.stmt.domain);
    let counts = |statement: &Statement| (statement.accesses.len(), statement.indices.len());
    require(now.body == was.body && counts(now) == counts(was), altered)?;
    let had = copy.origin.domain.map_indices(&|index| copy.translate(index));
    require(solver.implies(domain, &had)?, Fault::NewIteration(now.at.line))?;

    let same = |was: &Index, now: &Index| Condition::equal(&copy.translate(was), now);
    let mut claims: Vec<Condition> = was.indices.iter().zip(&now.indices).map(|(a, b)| same(a, b)).collect();
    for (was, now) in was.accesses.iter().zip(&now.accesses) {
        require((was.kind, was.when) == (now.kind, now.when), altered)?;
        if was.buffer != now.buffer {
            check_stand_in([original, fused], copy, [was, now], solver)?;
            continue;
        }
        let (old, new) = (&original.buffers[was.buffer], &fused.buffers[now.buffer]);
        require((was.subscripts.len(), old.shape.len()) == (now.subscripts.len(), new.shape.len()), altered)?;
        let holds_old = if old.is_temporary() { Condition::at_most } else { Condition::equal };
        let extents = old.shape.iter().zip(&new.shape).filter(|(old, new)| old != new || old.as_constant().is_none());
        claims.extend(extents.map(|(old, new)| holds_old(&copy.translate(old), new)));
        claims.extend(was.subscripts.iter().zip(&now.subscripts).map(|pair| match pair {
            (Subscript::Affine(was), Subscript::Affine(now)) => same(was, now),
            (was, now) => (was == now).into(),
        }));
    }
    require(solver.implies(domain, &Condition::all(claims))?, altered)
}

/// An access to a new buffer stays inside it, wherever the original access stayed inside its own.
fn check_stand_in(
    [original, fused]: [&Program; 2],
    copy: &Copy,
    [was, now]: [&Access; 2],
    solver: &Solver,
) -> Result<(), Fault> {
    let (old, new) = (&original.buffers[was.buffer], &fused.buffers[now.buffer]);
    let inside = |access: &Access, shape: &[Index]| {
        let sides = access.subscripts.iter().zip(shape);
        let sides = sides.map(|(subscript, extent)| Some(Condition::within(subscript.as_affine()?, &0.into(), extent)));
        sides.collect::<Option<Vec<_>>>().filter(|_| access.subscripts.len() == shape.len()).map(Condition::all)
    };
    let is_stand_in = now.buffer.0 as usize >= original.buffers.len()
        && new.replaces == Some(was.buffer)
        && new.is_temporary()
        && (new.element, old.alias_class) == (old.element, None);
    let bounds = inside(was, &old.shape).zip(inside(now, &new.shape)).filter(|_| is_stand_in);
    let (was_inside, is_inside) = bounds.ok_or(Fault::Altered(now.at.line))?;
    let given = copy.stmt.domain.clone().and(was_inside.map_indices(&|index| copy.translate(index)));
    require(solver.implies(&given, &is_inside)?, Fault::OutOfBounds(now.at.line))
}

/// Each variable and each allocated buffer is bound once, and used only where it is bound.
pub(super) fn check_scopes(fused: &Program, original: &Program) -> Result<(), Fault> {
    let mut allocated = FxHashSet::default();
    walk(&original.body, &mut |node| {
        if let Node::Allocate(buffer) = node {
            allocated.insert(Name::Buffer(*buffer));
        }
    });
    allocated.extend(fused.buffers.iter().skip(original.buffers.len()).map(|(buffer, _)| Name::Buffer(buffer)));
    Scopes { program: fused, allocated, open: FxHashSet::default(), seen: FxHashSet::default() }.block(&fused.body)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Var(VarId),
    Buffer(BufferId),
}

struct Scopes<'a> {
    program: &'a Program,
    allocated: FxHashSet<Name>,
    open: FxHashSet<Name>,
    seen: FxHashSet<Name>,
}

impl Scopes<'_> {
    fn is_bound(&self, index: &Index) -> bool {
        let needs_binding =
            |var| matches!(self.program.variables[var].kind, VariableKind::Loop | VariableKind::Defined);
        !index.is_overflowed() && !index.any_var(&mut |var| needs_binding(var) && !self.open.contains(&Name::Var(var)))
    }

    fn exists(&self, buffer: &BufferId) -> bool {
        self.open.contains(&Name::Buffer(*buffer)) || !self.allocated.contains(&Name::Buffer(*buffer))
    }

    fn bind(&mut self, name: Name) -> bool {
        self.open.insert(name);
        self.seen.insert(name)
    }

    fn block(&mut self, block: &[Node]) -> Result<(), Fault> {
        let mut bound_here = Vec::new();
        for node in block {
            let mut is_sound = true;
            match node {
                Node::Loop(inner) => {
                    is_sound = self.is_bound(&inner.lower) && self.is_bound(&inner.upper);
                    is_sound &= inner.step >= 1 && self.bind(Name::Var(inner.var));
                }
                Node::If(branch) => {
                    branch.condition.for_each_index(&mut |index| is_sound &= self.is_bound(index));
                }
                Node::Statement(statement) => {
                    statement.for_each_index(&mut |index| is_sound &= self.is_bound(index));
                    is_sound &= statement.accesses.iter().all(|access| self.exists(&access.buffer));
                }
                Node::Allocate(id) => {
                    let buffer = &self.program.buffers[*id];
                    is_sound = buffer.shape.iter().all(|extent| self.is_bound(extent)) && self.bind(Name::Buffer(*id));
                    bound_here.push(Name::Buffer(*id));
                }
                Node::Define(define) => {
                    is_sound = self.exists(&define.from) && self.bind(Name::Var(define.symbol));
                    bound_here.push(Name::Var(define.symbol));
                }
                Node::Opaque(opaque) => {
                    is_sound = opaque.reads.iter().chain(&opaque.writes).all(|buffer| self.exists(buffer));
                }
                Node::Call(_) => {}
            }
            let line = if let Node::Allocate(id) = node { self.program.buffers[*id].at.line } else { node.at().line };
            require(is_sound, Fault::OutOfScope(line))?;
            match node {
                // A callee may define what its caller goes on to use.
                Node::Call(call) => walk(&call.body, &mut |node| match node {
                    Node::Allocate(buffer) => _ = self.open.insert(Name::Buffer(*buffer)),
                    Node::Define(define) => _ = self.open.insert(Name::Var(define.symbol)),
                    _ => {}
                }),
                _ => node.blocks().into_iter().try_for_each(|inner| self.block(inner))?,
            }
            if let Node::Loop(inner) = node {
                self.open.remove(&Name::Var(inner.var));
            }
        }
        bound_here.iter().for_each(|name| _ = self.open.remove(name));
        Ok(())
    }
}
