//! Whether a kernel's indices fit in 32 bits: at all sizes, or at those that a launch can test for.

use std::collections::{BTreeSet, HashMap};

use fusescope_ir::interval::{Interval, index_range};
use fusescope_ir::{Index, VarId, has_define, walk};
use fusescope_manifest::{Formula, Symbols};
use fusescope_mapping::{Backend, NARROW_REACH};
use fusescope_transform::{Axis, Band, Rewriter};

use super::Lowering;

/// What has been written so far, and may not fit.
#[derive(Default)]
pub struct Reach {
    indices: Vec<Index>,
    products: Vec<Vec<Index>>,
}

impl Lowering<'_> {
    pub(super) fn note_index(&mut self, index: &Index) {
        let reach = of_index(index, &|var| self.rewriter.ranges.get(var));
        if reach > NARROW_REACH {
            self.reach.indices.push(index.clone());
            if self.rewriter.most(index).is_some() && self.rewriter.most(&-index).is_some() {
                self.exceeds(reach);
            }
        }
    }

    /// Such as the points of a box, or the elements of a buffer.
    pub(super) fn note_product(&mut self, factors: &[Index]) {
        let most = self.rewriter.volume(factors).map(|most| most as u128);
        if most.is_none_or(|most| most > NARROW_REACH) {
            self.reach.products.push(factors.to_vec());
            most.into_iter().for_each(|most| self.exceeds(most));
        }
    }

    /// For an index that is too large whatever the sizes of a launch.
    fn exceeds(&mut self, reach: u128) {
        if self.target.backend == Backend::Wgsl {
            self.refuse(format!("an index reaches {reach}, and WGSL's indices have 32 bits"));
        }
    }
}

/// No partial sum of the index's terms is larger, whatever its sign.
fn of_index(index: &Index, range_of: &impl Fn(VarId) -> Interval) -> u128 {
    index.terms().iter().fold(index.constant_term().unsigned_abs().into(), |reach: u128, (atom, coefficient)| {
        let range = index_range(&atom.map_operands(Index::clone), range_of);
        let size = range.min.unsigned_abs().max(range.max.unsigned_abs()).max(1);
        reach.saturating_add(u128::from(size) * u128::from(coefficient.unsigned_abs()))
    })
}

impl Reach {
    pub fn is_narrow(&self) -> bool {
        self.indices.is_empty() && self.products.is_empty()
    }

    /// Formulas that are all at least zero only if everything fits: a bound on each symbol, and on each product.
    pub fn narrow_tests(&self, rewriter: &Rewriter, band: &Band, host: &mut Symbols) -> Option<Vec<Formula>> {
        if has_define(&band.body) {
            return None;
        }
        let mut axes = band.axes.clone();
        walk(&band.body, &mut |node| axes.extend(node.as_loop().map(Axis::of)));
        let is_inside = |var| axes.iter().any(|axis| axis.var == var);
        let (inner, outer): (Vec<_>, Vec<_>) =
            self.products.iter().partition(|factors| factors.iter().any(|it| it.any_var(&mut |var| is_inside(var))));
        let mut symbols = BTreeSet::new();
        let counts = axes.iter().map(|axis| &axis.count);
        for index in self.indices.iter().chain(self.products.iter().flatten()).chain(counts) {
            index.for_each_var(&mut |var| symbols.extend((!is_inside(var)).then_some(var)));
        }
        let fits = |limit: &i64| {
            let within = Interval { min: -limit, max: *limit };
            let mut ranges: HashMap<_, _> =
                symbols.iter().map(|&it| (it, rewriter.ranges.get(it).clamped(within))).collect();
            let most = |index: &Index, ranges: &HashMap<_, _>| {
                index_range(index, &|var| ranges.get(&var).copied().unwrap_or(Interval::ALL)).max
            };
            for axis in &axes {
                // Copies of a loop may share its variable.
                let own = Interval { min: 0, max: most(&axis.count, &ranges).max(1) };
                ranges.entry(axis.var).and_modify(|range| *range = range.hull(own)).or_insert(own);
            }
            let volume = |factors: &[Index]| {
                factors.iter().fold(1u128, |all, it| all.saturating_mul(most(it, &ranges).max(0) as u128))
            };
            self.indices.iter().all(|index| of_index(index, &|var| ranges[&var]) <= NARROW_REACH)
                && inner.iter().all(|factors| volume(factors) <= NARROW_REACH)
        };
        let limit = (8..=30).rev().map(|bits| 1 << bits).find(fits)?;

        let mut formula = |index: &Index| host.formula(&rewriter.program, index);
        let mut tests = Vec::new();
        for symbol in symbols {
            let range = rewriter.ranges.get(symbol);
            tests.extend((range.max > limit).then(|| formula(&(-Index::from(symbol) + limit))));
            tests.extend((range.min < -limit).then(|| formula(&(Index::from(symbol) + limit))));
        }
        for factors in outer {
            let product = Formula::product(factors.iter().map(&mut formula).chain([(-1).into()]));
            let test = Formula::sum([product, (NARROW_REACH as i64).into()]);
            if !tests.contains(&test) {
                tests.push(test);
            }
        }
        let can_pass = tests.iter().all(|test| test.as_number().is_none_or(|number| number >= 0));
        can_pass.then_some(tests)
    }
}
