//! A few iterations spread evenly over the loops around a block. They give the mean length of a ragged loop, and how
//! often a guard holds. Over a box they are exact.

use fusescope_ir::{Condition, Index, VarId};

use crate::estimate::Sizes;

const COUNT: usize = 16;

#[derive(Clone)]
pub struct Samples<'a> {
    sizes: &'a Sizes<'a>,
    values: Vec<(VarId, [i64; COUNT])>,
    /// How many iterations each stands for, times [`COUNT`].
    weights: [f64; COUNT],
}

impl<'a> Samples<'a> {
    pub fn new(sizes: &'a Sizes<'a>) -> Self {
        Self { sizes, values: Vec::new(), weights: [1.0; COUNT] }
    }

    /// How often the block runs.
    pub fn runs(&self) -> f64 {
        self.weights.iter().sum::<f64>() / COUNT as f64
    }

    fn value(&self, var: VarId, sample: usize) -> i64 {
        let own = self.values.iter().find(|entry| entry.0 == var);
        own.map_or_else(|| self.sizes.symbol(var), |entry| entry.1[sample])
    }

    fn evaluate(&self, index: &Index, sample: usize) -> i64 {
        index.evaluate(&|var| Some(self.value(var, sample))).unwrap_or(i64::MAX)
    }

    /// Inside a loop.
    pub fn inside(&self, var: VarId, lower: &Index, count: &Index, step: i64) -> Self {
        let (mut inside, mut values, depth) = (self.clone(), [0; COUNT], self.values.len());
        for (sample, value) in values.iter_mut().enumerate() {
            // An odd factor visits every stratum, in another order at each depth.
            let stratum = (sample * (6 * depth + 1) + 5 * depth) % COUNT;
            let count = self.evaluate(count, sample).max(0) as f64;
            let position = (count * (stratum as f64 + 0.5) / COUNT as f64) as i64;
            *value = self.evaluate(lower, sample).saturating_add(position.saturating_mul(step));
            inside.weights[sample] *= count;
        }
        inside.values.push((var, values));
        inside
    }

    /// Where a condition holds, and where it does not. What hangs on an unknown symbol may do either.
    pub fn branches(&self, condition: &Condition) -> [Self; 2] {
        let mut is_known = true;
        condition.for_each_var(&mut |var| {
            is_known &= self.sizes.known(var).is_some() || self.values.iter().any(|entry| entry.0 == var);
        });
        let mut sides = [self.clone(), self.clone()];
        for sample in (0..COUNT).filter(|_| is_known) {
            let holds = condition.evaluate(&|var| Some(self.value(var, sample))).unwrap_or(true);
            sides[usize::from(holds)].weights[sample] = 0.0;
        }
        sides
    }

    /// Where the vector of `lanes` values of `var` agrees on a condition, and where it does not.
    pub fn by_agreement(&self, condition: &Condition, var: VarId, lanes: i64) -> [Self; 2] {
        let mut sides = [self.clone(), self.clone()];
        for sample in 0..COUNT {
            let first = self.value(var, sample) / lanes * lanes;
            let holds = |lane: i64| {
                condition
                    .evaluate(&|it| Some(if it == var { first.saturating_add(lane) } else { self.value(it, sample) }))
            };
            let agrees = (1..lanes).all(|lane| holds(lane) == holds(0));
            sides[usize::from(agrees)].weights[sample] = 0.0;
        }
        sides
    }

    /// How many elements apart an access usually lands when `var` grows by one.
    pub fn step(&self, subscripts: &[(&Index, f64)], var: VarId) -> f64 {
        let mut steps = [3, 8, 13].map(|sample| {
            let next = |other| Some(self.value(other, sample).saturating_add(i64::from(other == var)));
            let moved = |index: &Index| index.evaluate(&next).unwrap_or(0) as f64 - self.evaluate(index, sample) as f64;
            subscripts.iter().map(|(index, stride)| moved(index) * stride).sum::<f64>().abs()
        });
        steps.sort_by(f64::total_cmp);
        steps[1]
    }
}
