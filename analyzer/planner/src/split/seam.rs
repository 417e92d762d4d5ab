//! Finds where a temporary falls into two pieces: its writers, or its readers, each keep to one side.

use fusescope_dependence::cover::Use;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferId, Condition, Index, Program, VariableKind};
use fusescope_poly::Solver;

/// The most places that are tried along one dimension.
const MOST_PLACES: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) struct Seam {
    pub dimension: usize,
    /// The first subscript of the upper piece.
    pub at: Index,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Lower,
    Upper,
}

/// The accesses of a buffer, unless the checker could not follow one of them into a piece.
pub(super) fn uses<'a, 'p>(stmts: &'a [PolyStatement<'p>], buffer: BufferId) -> Option<Vec<Use<'a, 'p>>> {
    let all = stmts.iter().flat_map(|stmt| stmt.accesses.iter().map(move |relation| (stmt, relation)));
    let uses: Vec<Use> = all.filter(|(_, relation)| relation.buffer == buffer).collect();
    let is_plain = |(stmt, relation): &Use| {
        stmt.statement().is_some() && stmt.call.is_none() && relation.element.iter().all(Option::is_some)
    };
    uses.iter().all(is_plain).then_some(uses)
}

/// Whether an index has one value all through the function.
pub(super) fn is_invariant(program: &Program, index: &Index) -> bool {
    !index.is_overflowed()
        && !index.any_var(&mut |var| matches!(program.variables[var].kind, VariableKind::Loop | VariableKind::Defined))
}

impl Seam {
    pub fn all(program: &Program, uses: &[Use], solver: &Solver) -> Vec<Self> {
        let (writes, reads): (Vec<Use>, Vec<Use>) = uses.iter().partition(|(_, relation)| relation.is_write());
        let (rank, mut seams) = (writes.first().map_or(0, |write| write.1.element.len()), Vec::new());
        for uses in [writes, reads].iter().filter(|uses| uses.len() > 1) {
            for seam in (0..rank).flat_map(|dimension| Self::places(program, uses, dimension)) {
                if !seams.contains(&seam) && seam.separates(uses, solver) {
                    seams.push(seam);
                }
            }
        }
        seams
    }

    /// False if all these accesses keep to the same side.
    pub fn runs_through(&self, uses: &[Use], solver: &Solver) -> bool {
        [Side::Lower, Side::Upper].iter().all(|&side| uses.iter().any(|&one| self.side(one, solver) != Some(side)))
    }

    /// Where the accesses start along a dimension.
    fn places(program: &Program, uses: &[Use], dimension: usize) -> Vec<Self> {
        let mut places: Vec<Self> = Vec::new();
        for (stmt, relation) in uses {
            let Some(subscript) = relation.element[dimension].clone() else { continue };
            let at = stmt.loops.iter().rev().fold(subscript, |index, it| {
                let end = if index.coefficient(it.var) < 0 { &it.upper - 1 } else { it.lower.clone() };
                index.replace(it.var, &end)
            });
            if at != Index::default() && is_invariant(program, &at) && places.iter().all(|other| other.at != at) {
                places.push(Self { dimension, at });
            }
        }
        places.truncate(MOST_PLACES);
        places
    }

    /// Whether each statement keeps to one side, and there are some on both.
    fn separates(&self, uses: &[Use], solver: &Solver) -> bool {
        let of_statement = |uses: &[Use]| {
            let side = self.side(uses[0], solver)?;
            uses[1..].iter().all(|&other| self.side(other, solver) == Some(side)).then_some(side)
        };
        let sides: Option<Vec<Side>> = uses.chunk_by(|a, b| a.0.order == b.0.order).map(of_statement).collect();
        sides.is_some_and(|sides| sides.contains(&Side::Lower) && sides.contains(&Side::Upper))
    }

    /// `None` if the access may reach both pieces.
    pub fn side(&self, (stmt, relation): Use, solver: &Solver) -> Option<Side> {
        let is_lower = Condition::less(relation.element[self.dimension].as_ref()?, &self.at);
        let sides = [(Side::Upper, is_lower.negated()), (Side::Lower, is_lower)];
        sides.into_iter().find(|(_, holds)| solver.implies(&stmt.domain, holds) == Ok(true)).map(|it| it.0)
    }
}
