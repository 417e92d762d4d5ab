//! One concrete pair of iterations out of a relation: the makings of a witness.

use fusescope_dependence::DependenceKind;
use fusescope_dependence::nest_pair::{AccessPair, NestPair, variable_in};
use fusescope_dependence::unit::{AccessId, Unit};
use fusescope_ir::{Condition, Index, VarId};
use fusescope_poly::{Answer, Solver, Unknown};

/// Held by position, so that it serves every pair of one shape. The least is the one to show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViolatedDependence {
    symbol_values: Vec<i64>,
    pub iterations: [Vec<i64>; 2],
    pub element: Vec<i64>,
    pub access_ids: [AccessId; 2],
    pub kind: DependenceKind,
    symbol_slots: Vec<usize>,
    pub certain: bool,
}

impl ViolatedDependence {
    /// The lexicographically least pair of iterations that meets `wanted`: by symbols, then the first unit's
    /// iteration, then the second's. A pair that surely touches one element is preferred to one that only may.
    pub fn least<'l>(
        nest_pair: &NestPair,
        access_pairs: impl Iterator<Item = &'l AccessPair> + Clone,
        wanted: impl Fn(&AccessPair) -> Condition,
        solver: &Solver,
    ) -> Answer<Option<Self>> {
        for exact in [true, false] {
            let access_pairs = access_pairs.clone().filter(|access_pair| access_pair.exact == exact);
            let violations = access_pairs.map(|access_pair| {
                Self::of(nest_pair, access_pair, access_pair.overlap.clone().and(wanted(access_pair)), solver)
            });
            let least = violations.collect::<Answer<Vec<_>>>()?.into_iter().flatten().min();
            if least.is_some() {
                return Ok(least);
            }
        }
        Ok(None)
    }

    fn of(nest_pair: &NestPair, access_pair: &AccessPair, pairs: Condition, solver: &Solver) -> Answer<Option<Self>> {
        let Some(kind) = access_pair.kind else { return Ok(None) };
        if !solver.is_satisfiable(&pairs)? {
            return Ok(None);
        }
        let (pair, [a, b]) = (nest_pair.pair(access_pair), nest_pair.accesses(access_pair));
        // Where one subscript may be anything, the other names the element.
        let other = |dimension: usize| b.element.get(dimension).filter(|_| a.buffer == b.buffer)?.as_ref();
        let element: Vec<_> = a.element.iter().enumerate().map(|(at, own)| own.as_ref().or(other(at))).collect();
        let mentions = element.iter().flatten().map(|&index| Condition::Zero(index.clone())).chain([pairs.clone()]);
        let symbols = nest_pair.symbols(&Condition::All(mentions.collect()));
        let (first, second) = (&pair.first.vars, &pair.second.vars);
        let seen = [
            nest_pair.first.loops_of(access_pair.from.stmt).len(),
            nest_pair.second.loops_of(access_pair.to.stmt).len(),
        ];
        let vars = [&symbols, &first[..seen[0]], &second[..seen[1]], &first[seen[0]..], &second[seen[1]..]].concat();
        let Some(point) = solver.least_point(&pairs, &vars)? else { return Ok(None) };
        let value_of = |var| Some(point[vars.iter().position(|&other| other == var)?]);
        let evaluate = |index: &Option<&Index>| index.map_or(Some(0), |index| index.evaluate(&value_of));
        let (symbol_values, iterations) = point.split_at(symbols.len());
        Ok(Some(Self {
            symbol_values: symbol_values.to_vec(),
            iterations: [iterations[..seen[0]].to_vec(), iterations[seen[0]..][..seen[1]].to_vec()],
            element: element.iter().map(evaluate).collect::<Option<_>>().ok_or(Unknown::Overflow)?,
            access_ids: [access_pair.from, access_pair.to],
            kind,
            symbol_slots: symbols.iter().map(|&symbol| nest_pair.slot(symbol)).collect(),
            certain: access_pair.exact,
        }))
    }

    /// The symbols that matter, with their values, in one pair of its shape.
    pub fn symbols(&self, first: &Unit, second: &Unit) -> impl Iterator<Item = (VarId, i64)> {
        self.symbol_slots.iter().map(|&slot| variable_in(slot, first, second)).zip(self.symbol_values.iter().copied())
    }
}
