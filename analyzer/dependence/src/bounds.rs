//! Accesses that leave their buffers.

use std::collections::BTreeSet;

use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::source::Location;
use fusescope_ir::{AccessKind, BufferId, Condition, Index, Node, Program, VarId, VariableKind, walk};
use fusescope_poly::{Answer, Solver};

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};

/// A size from which on a program's behaviour no longer turns on special cases.
const LARGE_SIZE: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Upper,
    Lower,
}

/// An access that leaves its buffer, with the first iteration that does so.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub at: Location,
    pub kind: AccessKind,
    pub buffer: BufferId,
    /// From 0.
    pub dimension: usize,
    pub side: Side,
    /// The values of the symbols that matter, and then of the loop variables, outermost first.
    pub witness: Vec<(VarId, i64)>,
    /// The subscript and the extent there.
    pub subscript: i64,
    pub extent: i64,
}

impl Violation {
    pub fn message(&self, program: &Program) -> String {
        let Self { dimension, subscript, extent, .. } = self;
        let verb = if self.kind == AccessKind::Write { "write to" } else { "read of" };
        let values = self.witness.iter().map(|(var, value)| format!("{} = {value}", program.variables[*var].name));
        let values = values.collect::<Vec<_>>().join(", ");
        let when = if values.is_empty() { values } else { format!(" when {values}") };
        let (name, dimension) = (&program.buffers[self.buffer].name, dimension + 1);
        format!(
            "{verb} {name} is out of bounds{when}: subscript #{dimension} is {subscript}, and its extent is {extent}"
        )
    }
}

/// One end of one dimension of one access.
pub struct Limit<'a> {
    pub stmt: &'a PolyStatement<'a>,
    pub subscript: &'a Index,
    pub extent: &'a Index,
    pub side: Side,
}

impl Limit<'_> {
    /// `{ symbols, iteration }`: the access runs, and passes the limit.
    fn passed(&self, program: &Program) -> Condition {
        let beyond = match self.side {
            Side::Upper => Condition::at_most(self.extent, self.subscript),
            Side::Lower => Condition::less(self.subscript, &0.into()),
        };
        self.runs(program).and(beyond)
    }

    /// `{ symbols, iteration }`: the access runs, and no extent is negative.
    fn runs(&self, program: &Program) -> Condition {
        let is_extent = |var: &VarId| matches!(program.variables[*var].kind, VariableKind::Extent(..));
        let extents = self.symbols().into_iter().filter(is_extent).map(Index::from).chain([self.extent.clone()]);
        Condition::all(extents.map(Condition::at_least_zero).chain([self.stmt.domain.clone()]))
    }

    fn symbols(&self) -> Vec<VarId> {
        let mut vars = BTreeSet::new();
        let mut add = |var| _ = vars.insert(var);
        self.stmt.domain.for_each_var(&mut add);
        [self.subscript, self.extent].iter().for_each(|index| index.for_each_var(&mut add));
        vars.into_iter().filter(|var| !self.stmt.vars.contains(var)).collect()
    }

    /// Whether some values of the symbols make the access pass the limit.
    pub fn can_be_passed(&self, program: &Program, solver: &Solver) -> Answer<bool> {
        solver.is_satisfiable(&self.passed(program))
    }

    /// Whether no caller can help it: the limit is passed for all sizes at which the access runs, or, where the buffer
    /// grows with the sizes, for all large ones.
    pub fn is_bound_to_be_passed(&self, program: &Program, solver: &Solver) -> Answer<bool> {
        let (passed, symbols) = (self.passed(program), self.symbols());
        let is_possible = solver.is_satisfiable(&passed)?;
        if !is_possible || symbols.is_empty() {
            return Ok(is_possible);
        }
        let safe = self.runs(program).and(solver.eliminate(&passed, &self.stmt.vars)?.negated());
        if !solver.is_satisfiable(&safe)? {
            return Ok(true);
        }
        let large =
            Condition::all(symbols.iter().map(|symbol| Condition::at_least_zero(Index::from(*symbol) - LARGE_SIZE)));
        Ok(self.side == Side::Upper
            && symbols.iter().all(|symbol| self.extent.uses(*symbol))
            && solver.is_satisfiable(&passed.and(large.clone()))?
            && !solver.is_satisfiable(&safe.and(large))?)
    }
}

/// Each access that leaves its buffer whatever the unknown sizes are, in text order. Subscripts and conditions that
/// depend on data are not judged, nor is what the solver cannot settle.
pub fn check(program: &Program, solver: &Solver) -> Vec<Violation> {
    let mut intervals = Intervals::default();
    for (var, _) in program.variables.iter().filter(|(_, it)| matches!(it.kind, VariableKind::Extent(..))) {
        intervals.set(var, Interval { min: 0, max: i64::MAX });
    }
    let mut reported = BTreeSet::new();
    let mut violations = Vec::new();
    for top in program.body.chunks(1) {
        if is_plainly_inside(program, top, &mut intervals) {
            continue;
        }
        for stmt in PolyStatement::within(program, top) {
            let Some(statement) = stmt.statement() else { continue };
            let certain = stmt.accesses.iter().filter(|relation| statement.accesses[relation.position].when.is_none());
            let found = certain.filter_map(|relation| first_violation(program, &stmt, relation, &intervals, solver));
            violations.extend(found.filter(|violation| reported.insert((violation.at.op, violation.buffer))));
        }
    }
    violations
}

fn is_plainly_inside(program: &Program, block: &[Node], intervals: &mut Intervals) -> bool {
    let mut is_inside = true;
    walk(block, &mut |node| match node {
        Node::Loop(inner) => intervals.enter(inner),
        Node::Statement(statement) => {
            for access in &statement.accesses {
                let dimensions = access.subscripts.iter().zip(&program.buffers[access.buffer].shape);
                let mut affine = dimensions.filter_map(|(subscript, extent)| Some((subscript.as_affine()?, extent)));
                is_inside &=
                    affine.all(|(subscript, extent)| doubtful_sides(subscript, extent, intervals).count() == 0);
            }
        }
        _ => {}
    });
    is_inside
}

fn doubtful_sides(subscript: &Index, extent: &Index, intervals: &Intervals) -> impl Iterator<Item = Side> + use<> {
    let range = intervals.of(subscript);
    let upper = (range.max >= intervals.of(extent).min).then_some(Side::Upper);
    upper.into_iter().chain((range.min < 0).then_some(Side::Lower))
}

fn first_violation(
    program: &Program,
    stmt: &PolyStatement,
    relation: &AccessRelation,
    intervals: &Intervals,
    solver: &Solver,
) -> Option<Violation> {
    let mut dimensions = relation.element.iter().zip(&program.buffers[relation.buffer].shape).enumerate();
    let (dimension, limit) = dimensions.find_map(|(dimension, (subscript, extent))| {
        let subscript = subscript.as_ref()?;
        let mut limits =
            doubtful_sides(subscript, extent, intervals).map(|side| Limit { stmt, subscript, extent, side });
        Some((dimension, limits.find(|limit| limit.is_bound_to_be_passed(program, solver) == Ok(true))?))
    })?;
    let vars = [limit.symbols(), stmt.vars.clone()].concat();
    let point = solver.least_point(&limit.passed(program), &vars).ok()??;
    let witness: Vec<(VarId, i64)> = vars.into_iter().zip(point).collect();
    let value = |index: &Index| index.evaluate(&|var| witness.iter().find(|it| it.0 == var).map(|it| it.1));
    let (subscript, extent) = (value(limit.subscript)?, value(limit.extent)?);
    let AccessRelation { at, kind, buffer, .. } = *relation;
    Some(Violation { at, kind, buffer, dimension, side: limit.side, witness, subscript, extent })
}
