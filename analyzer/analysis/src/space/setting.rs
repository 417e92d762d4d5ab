//! Values for what a picture cannot vary: symbols, and the loops around both nests.

use std::collections::BTreeMap;

use fusescope_dependence::nest_pair::AccessPair;
use fusescope_ir::{Condition, VarId, VariableKind};
use fusescope_legality::ViolatedDependence;
use fusescope_legality::frame::{Frame, SOURCE};
use fusescope_poly::{Answer, Solver};

use crate::candidate::witness;
use crate::report::{Candidate, Witness};

/// The value of a symbol that has none: large enough to show a pattern, small enough to show all of it.
const SHOWN_SIZE: i64 = 8;

pub struct Setting {
    pub values: BTreeMap<VarId, i64>,
    /// The least pair that is flipped at those values.
    pub violation: Option<(ViolatedDependence, Witness)>,
}

/// The user's sizes, unless the candidate's witness needs others.
pub fn choose(frame: &Frame, candidate: &Candidate, sizes: &BTreeMap<VarId, i64>, solver: &Solver) -> Answer<Setting> {
    let (program, source, destination) = (frame.nest_pair.program, frame.nest_pair.first, frame.nest_pair.second);
    let stmts = || source.stmts.iter().chain(destination.stmts);
    let is_symbol = |var: &&VarId| {
        program.variables[**var].kind != VariableKind::Loop
            && !stmts().flat_map(|stmt| &stmt.varying).any(|&(symbol, depth)| symbol == **var && depth > source.level)
    };
    let symbols = source.shape.vars.names.iter().chain(&destination.shape.vars.names).filter(is_symbol);
    let mut values: BTreeMap<VarId, i64> =
        symbols.map(|&var| (var, sizes.get(&var).copied().unwrap_or(SHOWN_SIZE))).collect();
    let aligned = frame.aligned(candidate.depth - source.level);
    let least = |given: Condition| {
        let wanted = |access_pair: &AccessPair| frame.flipped(access_pair, &aligned).and(given.clone());
        ViolatedDependence::least(&frame.nest_pair, frame.dependences(), wanted, solver)
    };
    let mut violation = least(equalities(&values))?;
    if violation.is_none() {
        violation = least(Condition::TRUE)?;
        values.extend(violation.iter().flat_map(|violation| violation.symbols(source, destination)));
    }
    let violation = violation.map(|violation| {
        let witness = witness::of(&violation, program, source, destination);
        (violation, witness)
    });
    let around = &source.stmts[0].vars[..source.level];
    let outer = match &violation {
        Some((_, witness)) => witness.source.clone(),
        None => {
            let meets = frame
                .access_pairs
                .first()
                .map_or_else(|| frame.domain(SOURCE, 0), |access_pair| access_pair.overlap.clone());
            solver.least_point(&meets.and(equalities(&values)), around)?.unwrap_or_else(|| vec![0; around.len()])
        }
    };
    values.extend(around.iter().copied().zip(outer));
    Ok(Setting { values, violation })
}

fn equalities(values: &BTreeMap<VarId, i64>) -> Condition {
    Condition::all(values.iter().map(|(&var, &value)| Condition::equal(&var.into(), &value.into())))
}
