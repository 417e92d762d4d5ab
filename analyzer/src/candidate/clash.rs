//! One concrete pair of iterations out of a relation: the makings of a witness.

use crate::dependence::link::{Link, Meeting, variable_in};
use crate::dependence::unit::{Spot, Unit};
use crate::ir::{BufferKind, Condition, Index, Program, VarId};
use crate::poly::{Answer, Solver, Unknown};
use crate::report::{DependenceKind, Witness, WitnessEnd};

/// Held by position, so that it serves every pair of one shape. The least is the one to show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clash {
    symbol_values: Vec<i64>,
    iterations: [Vec<i64>; 2],
    element: Vec<i64>,
    pub spots: [Spot; 2],
    kind: DependenceKind,
    symbol_slots: Vec<usize>,
    pub certain: bool,
}

impl Clash {
    /// The lexicographically least pair of any link that meets `wanted`: by symbols, then the first unit's iteration,
    /// then the second's. A pair that surely touches one element is preferred to one that only may.
    pub fn least<'l>(
        meeting: &Meeting,
        links: impl Iterator<Item = &'l Link> + Clone,
        wanted: impl Fn(&Link) -> Condition,
        solver: &Solver,
    ) -> Answer<Option<Self>> {
        for exact in [true, false] {
            let links = links.clone().filter(|link| link.exact == exact);
            let clashes = links.map(|link| Self::of(meeting, link, link.overlap.clone().and(wanted(link)), solver));
            let least = clashes.collect::<Answer<Vec<_>>>()?.into_iter().flatten().min();
            if least.is_some() {
                return Ok(least);
            }
        }
        Ok(None)
    }

    fn of(meeting: &Meeting, link: &Link, pairs: Condition, solver: &Solver) -> Answer<Option<Self>> {
        let Some(kind) = link.kind else { return Ok(None) };
        if !solver.is_satisfiable(&pairs)? {
            return Ok(None);
        }
        let (pair, [a, b]) = (meeting.pair(link), meeting.touches(link));
        // Where one subscript may be anything, the other names the element.
        let other = |dimension: usize| b.element.get(dimension).filter(|_| a.buffer == b.buffer)?.as_ref();
        let element: Vec<_> = a.element.iter().enumerate().map(|(at, own)| own.as_ref().or(other(at))).collect();
        let mentions = element.iter().flatten().map(|&index| Condition::Zero(index.clone())).chain([pairs.clone()]);
        let symbols = meeting.symbols(&Condition::All(mentions.collect()));
        let (first, second) = (&pair.first.vars, &pair.second.vars);
        let seen = [meeting.first.loops_of(link.from.site).len(), meeting.second.loops_of(link.to.site).len()];
        let vars = [&symbols, &first[..seen[0]], &second[..seen[1]], &first[seen[0]..], &second[seen[1]..]].concat();
        let Some(point) = solver.least_point(&pairs, &vars)? else { return Ok(None) };
        let value_of = |var| Some(point[vars.iter().position(|&other| other == var)?]);
        let evaluate = |index: &Option<&Index>| index.map_or(Some(0), |index| index.evaluate(&value_of));
        let (symbol_values, iterations) = point.split_at(symbols.len());
        Ok(Some(Self {
            symbol_values: symbol_values.to_vec(),
            iterations: [iterations[..seen[0]].to_vec(), iterations[seen[0]..][..seen[1]].to_vec()],
            element: element.iter().map(evaluate).collect::<Option<_>>().ok_or(Unknown::Overflow)?,
            spots: [link.from, link.to],
            kind,
            symbol_slots: symbols.iter().map(|&symbol| meeting.slot(symbol)).collect(),
            certain: link.exact,
        }))
    }

    /// The symbols that matter, with their values, in one pair of its shape.
    pub fn symbols(&self, first: &Unit, second: &Unit) -> impl Iterator<Item = (VarId, i64)> {
        self.symbol_slots.iter().map(|&slot| variable_in(slot, first, second)).zip(self.symbol_values.iter().copied())
    }

    /// In the names of one pair of its shape.
    pub fn witness(&self, program: &Program, first: &Unit, second: &Unit) -> Witness {
        let touches = [first.touch(self.spots[0]), second.touch(self.spots[1])];
        let end = |unit: &Unit, spot: Spot| WitnessEnd {
            loops: unit.loops_of(spot.site).iter().map(|it| program.variables[it.var].name.clone()).collect(),
            at: unit.touch(spot).at,
            exact: unit.touch(spot).exact && touches[0].buffer == touches[1].buffer,
            callee: unit.sites[spot.site].call.map(|call| call.callee.clone()),
        };
        let named = |(var, value): (VarId, i64)| (program.variables[var].name.clone(), value);
        Witness {
            buffer: program.buffers[touches[0].buffer].name.clone(),
            element: self.element.clone(),
            source: self.iterations[0].clone(),
            destination: self.iterations[1].clone(),
            kind: self.kind,
            certain: self.certain,
            source_line: touches[0].at.line,
            destination_line: touches[1].at.line,
            symbols: self.symbols(first, second).map(named).collect(),
            is_value: matches!(program.buffers[touches[0].buffer].kind, BufferKind::Register),
            ends: [end(first, self.spots[0]), end(second, self.spots[1])],
        }
    }
}
