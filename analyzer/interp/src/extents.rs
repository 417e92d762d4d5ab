//! Chooses the sizes that nothing has set, so that accesses stay inside their buffers.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Condition, Index, Program, VarId, VariableKind};
use fusescope_poly::{DEFAULT_BUDGET, Solver};

use super::data::INTEGER_LIMIT;

/// For an extent that a loop runs to, which any size would cover.
const LOOP_EXTENT: i64 = 7;

/// Extents that chase each other upward are left where they stand after so many rounds.
const MOST_ROUNDS: usize = 32;

type Sizes = BTreeMap<VarId, i64>;

/// One dimension of one access.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Demand<'a> {
    domain: &'a Condition,
    subscript: Option<&'a Index>,
    extent: &'a Index,
}

/// Sets every extent that `sizes` lacks to the smallest that covers its accesses, and returns those. Lowers each of the
/// `guessed` scalars that would push an access out of a buffer whose size is fixed.
pub fn choose(program: &Program, sizes: &mut Sizes, guessed: &[VarId]) -> Vec<VarId> {
    let extents = program.variables.iter().filter(|(_, variable)| matches!(variable.kind, VariableKind::Extent(..)));
    let unset: Vec<VarId> = extents.map(|(var, _)| var).filter(|var| !sizes.contains_key(var)).collect();
    if unset.is_empty() && guessed.is_empty() {
        return unset;
    }
    let sites = PolyStatement::all(program);
    let demands = sites.iter().filter(|site| site.statement().is_some()).flat_map(|site| {
        let dimensions = site.accesses.iter().flat_map(|it| it.element.iter().zip(&program.buffers[it.buffer].shape));
        dimensions.map(|(subscript, extent)| Demand { domain: &site.domain, subscript: subscript.as_ref(), extent })
    });
    let coverer = Coverer { demands: demands.collect(), unset: &unset, solver: Solver::new(DEFAULT_BUDGET) };
    sizes.extend(unset.iter().map(|var| (*var, 1)));
    for var in guessed {
        coverer.lower(*var, sizes);
    }
    let mut unmet = coverer.cover(sizes);
    for var in unset.iter().filter(|var| sites.iter().any(|site| site.domain.uses(**var))) {
        if sizes[var] > 1 {
            continue;
        }
        // The largest size, up to the usual one, that pushes no access out of a buffer whose size is fixed.
        for size in (2..=LOOP_EXTENT).rev() {
            let mut trial = sizes.clone();
            trial.insert(*var, size);
            let still_unmet = coverer.cover(&mut trial);
            if still_unmet <= unmet {
                (*sizes, unmet) = (trial, still_unmet);
                break;
            }
        }
    }
    unset
}

struct Coverer<'a> {
    demands: BTreeSet<Demand<'a>>,
    unset: &'a [VarId],
    solver: Solver,
}

impl Coverer<'_> {
    /// Gives a scalar the largest value, up to its own, that leaves the fewest demands unmet.
    fn lower(&self, var: VarId, sizes: &mut Sizes) {
        let matters = |demand: &Demand| demand.domain.uses(var) || demand.subscript.is_some_and(|it| it.uses(var));
        let unmet = |value: i64| self.cover(&mut sizes.clone().into_iter().chain([(var, value)]).collect());
        if self.demands.iter().any(matters) && unmet(sizes[&var]) > 0 {
            let best = (1..=sizes[&var]).rev().min_by_key(|value| unmet(*value));
            sizes.extend(best.map(|value| (var, value)));
        }
    }

    /// Grows the unset extents until they cover what they can, and counts the demands that stay unmet.
    fn cover(&self, sizes: &mut Sizes) -> usize {
        for _ in 0..MOST_ROUNDS {
            let (before, mut unmet) = (sizes.clone(), 0);
            for demand in &self.demands {
                let Some(shortfall) = self.shortfall(demand, sizes) else { continue };
                let grows = |var: &&VarId| demand.extent.coefficient(**var) > 0 && !demand.domain.uses(**var);
                match self.unset.iter().find(grows) {
                    Some(var) => _ = sizes.insert(*var, sizes[var].saturating_add(shortfall)),
                    None => unmet += 1,
                }
            }
            if *sizes == before {
                return unmet;
            }
        }
        usize::MAX
    }

    /// How much too small the extent is, if it is and that can be known.
    fn shortfall(&self, demand: &Demand, sizes: &Sizes) -> Option<i64> {
        let value = |var| sizes.get(&var).map(|size| Index::from(*size));
        let last = demand.subscript.map_or((INTEGER_LIMIT - 1).into(), Index::clone);
        let excess = (last - demand.extent + 1).substitute(&value);
        self.solver.range(&demand.domain.substitute(&value), &excess).ok()??.max.filter(|excess| *excess > 0)
    }
}
