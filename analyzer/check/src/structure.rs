//! Matches each statement of the new program with the original statement that it is a copy of.

use fusescope_ir::interval::Intervals;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Access, BufferId, Condition, Define, Index, Node, Program, Statement, Subscript, VarId, find};
use fusescope_isl::Answer;
use rustc_hash::FxHashMap;

use crate::anchors::{self, is_anchor};
use crate::prover::Prover;
use crate::{Failure, Fault, blame, require};

pub struct Copy<'a> {
    pub stmt: &'a PolyStatement<'a>,
    pub origin: &'a PolyStatement<'a>,
    /// The origin's iteration, over the copy's variables.
    pub instance: Vec<Index>,
    /// The outermost loop around it, if that is exactly as it was.
    pub intact: Option<VarId>,
}

impl Copy<'_> {
    /// An index of the origin, over the copy's variables.
    pub fn translate(&self, index: &Index) -> Index {
        index.substitute(&|var| Some(self.instance[self.origin.vars.iter().position(|&own| own == var)?].clone()))
    }

    /// Whether each symbol that is defined inside a loop has the value that it had: the copy stands for the same
    /// iteration as the definition that it sees. `definitions` holds the instance of each.
    fn sees_its_symbols(&self, definitions: &FxHashMap<VarId, Vec<Index>>, prover: &Prover) -> Answer<bool> {
        let mut claims = Vec::new();
        for symbol in self.stmt.varying.iter().chain(&self.origin.varying).map(|it| it.0) {
            let varies_in = |stmt: &PolyStatement| stmt.varying.iter().any(|it| it.0 == symbol);
            match definitions.get(&symbol).filter(|_| varies_in(self.stmt) && varies_in(self.origin)) {
                _ if !(self.stmt.uses(symbol) || self.origin.uses(symbol)) => {}
                Some(defined) => claims.push(Condition::all_equal(defined, &self.instance)),
                None => return Ok(false),
            }
        }
        prover.implies(&self.stmt.domain, &Condition::all(claims))
    }

    /// Whether it runs only for iterations that the origin has.
    fn stays_inside(&self, prover: &Prover) -> Result<(), Fault> {
        let had = self.origin.domain.map_indices(&|index| self.translate(index));
        require(prover.implies(&self.stmt.domain, &had)?, Fault::NewIteration(self.stmt.node.at().line))
    }
}

pub fn copies<'a>(
    [original, candidate]: [&Program; 2],
    before: &'a [PolyStatement<'a>],
    after: &'a [PolyStatement<'a>],
    prover: &Prover,
) -> Result<Vec<Copy<'a>>, Vec<Failure>> {
    let mut origins: FxHashMap<_, _> = anchors::keys(before).into_iter().zip(before).collect();
    let (mut equal_loops, mut equal_calls) = (FxHashMap::default(), FxHashMap::default());
    let mut statements = Statements { original, candidate, prover, stands_for: FxHashMap::default() };
    let (mut copies, mut failures, mut definitions) =
        (Vec::with_capacity(after.len()), Vec::new(), FxHashMap::default());
    let is_reshaped =
        |node: &Node| matches!(node, Node::Allocate(id) if original.buffers[*id].shape != candidate.buffers[*id].shape);
    let moved = |stmt: &PolyStatement| vec![Failure { fault: Fault::Moved(stmt.node.at().line), statement: None }];
    for (key, stmt) in anchors::keys(after).into_iter().zip(after) {
        let origin = if is_anchor(stmt) { origins.remove(&key) } else { origins.get(&key).copied() };
        let origin = origin.ok_or_else(|| moved(stmt))?;
        let intact = stmt.loops.first().zip(origin.loops.first()).and_then(|(now, was)| {
            let is_equal = now.var == was.var
                && *equal_loops.entry(now.var).or_insert_with(|| now == was && find(&now.body, &is_reshaped).is_none());
            (is_equal && stmt.domain == origin.domain).then_some(now.var)
        });
        let instance = match stmt.node {
            Node::Statement(Statement { instance, .. }) | Node::Define(Define { instance, .. }) => instance.clone(),
            _ => origin.iteration(),
        };
        let copy = Copy { stmt, origin, instance, intact };
        let is_same_call =
            *equal_calls.entry(stmt.call.map(|call| call.at.op)).or_insert_with(|| stmt.call == origin.call);
        if copy.instance.len() != origin.vars.len()
            || !is_same_call
            || copy.sees_its_symbols(&definitions, prover) != Ok(true)
        {
            return Err(moved(stmt));
        }
        if let Node::Define(define) = stmt.node {
            definitions.insert(define.symbol, copy.instance.clone());
        }
        let outcome = match (origin.node, stmt.node) {
            _ if intact.is_some() => Ok(()),
            (Node::Statement(was), Node::Statement(now)) if !is_anchor(stmt) => statements.check(&copy, [was, now]),
            (Node::Statement(was), Node::Statement(now)) => {
                anchors::check(&copy, prover).and_then(|()| statements.check(&copy, [was, now]))
            }
            (Node::Define(was), Node::Define(now)) if (was.symbol, was.from) == (now.symbol, now.from) => {
                copy.stays_inside(prover)
            }
            _ => anchors::check(&copy, prover),
        };
        failures.extend(blame(stmt, outcome));
        copies.push(copy);
    }
    let lost = origins.into_values().filter(|origin| is_anchor(origin)).min_by_key(|origin| origin.order);
    failures.extend(lost.into_iter().flat_map(moved));
    if failures.is_empty() { Ok(copies) } else { Err(failures) }
}

struct Statements<'a> {
    original: &'a Program,
    candidate: &'a Program,
    prover: &'a Prover,
    /// The one original buffer whose elements each new buffer holds.
    stands_for: FxHashMap<BufferId, BufferId>,
}

impl Statements<'_> {
    fn check(&mut self, copy: &Copy, [was, now]: [&Statement; 2]) -> Result<(), Fault> {
        let (altered, domain) = (Fault::Altered(now.at.line), &copy.stmt.domain);
        let counts = |statement: &Statement| (statement.accesses.len(), statement.indices.len());
        require(now.body == was.body && counts(now) == counts(was), altered)?;
        copy.stays_inside(self.prover)?;

        let same = |was: &Index, now: &Index| Condition::equal(&copy.translate(was), now);
        let mut claims: Vec<Condition> = was.indices.iter().zip(&now.indices).map(|(a, b)| same(a, b)).collect();
        for (was, now) in was.accesses.iter().zip(&now.accesses) {
            require((was.kind, was.when) == (now.kind, now.when), altered)?;
            if was.buffer != now.buffer {
                self.check_stand_in(copy, [was, now])?;
                continue;
            }
            let (old, new) = (&self.original.buffers[was.buffer], &self.candidate.buffers[now.buffer]);
            require((was.subscripts.len(), old.shape.len()) == (now.subscripts.len(), new.shape.len()), altered)?;
            let holds_old = if old.is_temporary() { Condition::at_most } else { Condition::equal };
            let extents = old.shape.iter().zip(&new.shape);
            let extents = extents.filter(|(old, new)| old != new || old.as_constant().is_none());
            claims.extend(extents.map(|(old, new)| holds_old(&copy.translate(old), new)));
            claims.extend(was.subscripts.iter().zip(&now.subscripts).map(|pair| match pair {
                (Subscript::Affine(was), Subscript::Affine(now)) => same(was, now),
                (was, now) => (was == now).into(),
            }));
        }
        require(self.prover.implies(domain, &Condition::all(claims))?, altered)
    }

    /// An access to a new buffer stays inside it, wherever the original access stayed inside its own.
    fn check_stand_in(&mut self, copy: &Copy, [was, now]: [&Access; 2]) -> Result<(), Fault> {
        let (old, new) = (&self.original.buffers[was.buffer], &self.candidate.buffers[now.buffer]);
        let inside = |access: &Access, shape: &[Index]| {
            let sides = access.subscripts.iter().zip(shape);
            let sides = sides.map(|(it, extent)| Some(Condition::within(it.as_affine()?, &0.into(), extent)));
            sides.collect::<Option<Vec<_>>>().filter(|_| access.subscripts.len() == shape.len()).map(Condition::all)
        };
        let is_stand_in = now.buffer.0 as usize >= self.original.buffers.len()
            && *self.stands_for.entry(now.buffer).or_insert(was.buffer) == was.buffer
            && new.is_temporary()
            && (new.element, old.alias_class) == (old.element, None);
        let bounds = inside(was, &old.shape).zip(inside(now, &new.shape)).filter(|_| is_stand_in);
        let (was_inside, is_inside) = bounds.ok_or(Fault::Altered(now.at.line))?;
        // A remainder lies within its divisor, whatever the variables are.
        let open = is_inside.conjuncts().iter().filter(|part| !Intervals::default().prove(part)).cloned();
        let given = copy.stmt.domain.clone().and(was_inside.map_indices(&|index| copy.translate(index)));
        require(self.prover.implies(&given, &Condition::all(open))?, Fault::OutOfBounds(now.at.line))
    }
}
