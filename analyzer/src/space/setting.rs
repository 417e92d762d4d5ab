//! Values for what a picture cannot vary: symbols, and the loops around both nests.

use std::collections::BTreeMap;

use crate::candidate::clash::Clash;
use crate::candidate::frame::{Frame, Level, SOURCE};
use crate::dependence::link::Link;
use crate::ir::{Condition, VarId, VariableKind};
use crate::poly::{Answer, Solver};
use crate::report::{Candidate, Witness};

/// The value of a symbol that has none: large enough to show a pattern, small enough to show all of it.
const SHOWN_SIZE: i64 = 8;

pub struct Setting {
    pub values: BTreeMap<VarId, i64>,
    /// The least pair that is flipped at those values.
    pub clash: Option<(Clash, Witness)>,
}

/// The user's sizes, unless the candidate's witness needs others.
pub fn choose(frame: &Frame, candidate: &Candidate, sizes: &BTreeMap<VarId, i64>, solver: &Solver) -> Answer<Setting> {
    let (program, source, destination) = (frame.meeting.program, frame.meeting.first, frame.meeting.second);
    let sites = || source.sites.iter().chain(destination.sites);
    let is_symbol = |var: &&VarId| {
        program.variables[**var].kind != VariableKind::Loop
            && !sites().flat_map(|site| &site.varying).any(|&(symbol, depth)| symbol == **var && depth > source.level)
    };
    let symbols = source.shape.vars.names.iter().chain(&destination.shape.vars.names).filter(is_symbol);
    let mut values: BTreeMap<VarId, i64> =
        symbols.map(|&var| (var, sizes.get(&var).copied().unwrap_or(SHOWN_SIZE))).collect();
    let aligned = Level::aligned(candidate.depth - source.level);
    let least = |given: Condition| {
        let wanted = |link: &Link| frame.flipped(link, &aligned).and(given.clone());
        Clash::least(&frame.meeting, frame.dependences(), wanted, solver)
    };
    let mut clash = least(equalities(&values))?;
    if clash.is_none() {
        clash = least(Condition::TRUE)?;
        values.extend(clash.iter().flat_map(|clash| clash.symbols(source, destination)));
    }
    let clash = clash.map(|clash| {
        let witness = clash.witness(program, source, destination);
        (clash, witness)
    });
    let around = &source.sites[0].vars[..source.level];
    let outer = match &clash {
        Some((_, witness)) => witness.source.clone(),
        None => {
            let meets = frame.links.first().map_or_else(|| frame.domain(SOURCE, 0), |link| link.overlap.clone());
            solver.least_point(&meets.and(equalities(&values)), around)?.unwrap_or_else(|| vec![0; around.len()])
        }
    };
    values.extend(around.iter().copied().zip(outer));
    Ok(Setting { values, clash })
}

fn equalities(values: &BTreeMap<VarId, i64>) -> Condition {
    Condition::all(values.iter().map(|(&var, &value)| Condition::equal(&var.into(), &value.into())))
}
