//! Conditions over a graph's variables as isl's relations, with the symbols as parameters.

use fusescope_ir::{Condition, Index, VarId};
use fusescope_isl::{Answer, Question, integer};
use isl_rs::{DimType, Map, Set};

use super::graph::{level_of, loop_var};
use crate::sizes::{LARGEST_DEGENERATE, Sizes};

/// Sizes past this are no use as a hint, since nothing could run at them.
const LARGEST_HINT: i64 = 4096;

pub struct Relations<'a> {
    pub question: &'a Question<'a>,
    /// In the order of isl's parameters.
    pub symbols: Vec<VarId>,
    /// What is known of them.
    pub given: Condition,
}

/// The same index in a relation's range, where the domain has `depth` dimensions.
pub fn in_range(index: &Index, depth: usize) -> Index {
    index.rename(&|var| level_of(var).map_or(var, |level| loop_var(depth + level)))
}

/// The dimensions of a relation, counted from the first of its domain.
pub fn dimensions(levels: std::ops::Range<usize>) -> Vec<Index> {
    levels.map(|level| loop_var(level).into()).collect()
}

impl Relations<'_> {
    /// `{ [symbols, dimensions] : condition }`.
    pub fn set(&self, condition: &Condition, depth: usize) -> Answer<Set> {
        let position = |var: VarId| match level_of(var) {
            Some(level) => self.symbols.len() + level,
            None => self.symbols.binary_search(&var).expect("every symbol is listed"),
        };
        let condition = Condition::all([self.given.clone(), condition.clone()]);
        let numbered = condition.map_indices(&|index| index.rename(&|var| VarId(position(var) as u32)));
        self.question.over(self.symbols.len() + depth)?.set(&numbered)
    }

    /// `[symbols] -> { [from dimensions] -> [to dimensions] : condition }`.
    pub fn map(&self, condition: &Condition, from: usize, to: usize) -> Answer<Map> {
        let map = Map::from_range(self.set(condition, from + to)?)?;
        let map = map.move_dims(DimType::Param, 0, DimType::Out, 0, self.symbols.len() as u32)?;
        Ok(map.move_dims(DimType::In, 0, DimType::Out, 0, from as u32)?)
    }

    /// `{ [symbols] : the relation is not empty }`.
    pub fn symbols_of(&self, map: Map) -> Answer<Set> {
        let symbols = map.params()?.from_params()?;
        Ok(symbols.move_dims(DimType::Set, 0, DimType::Param, 0, self.symbols.len() as u32)?)
    }

    /// Small sizes in a set of symbols, and if it has any, sizes that are not degenerate.
    pub fn sample(&self, set: &Set) -> Answer<Sizes> {
        for (least, most) in [(LARGEST_DEGENERATE + 1, 64), (0, 64), (-64, 64), (-LARGEST_HINT, LARGEST_HINT)] {
            let within = |var: &VarId| Condition::within(&(*var).into(), &least.into(), &(most + 1).into());
            let small = self.set(&Condition::all(self.symbols.iter().map(within)), 0)?;
            let point = set.copy()?.intersect(small)?.sample_point()?;
            if !point.is_void()? {
                let value = |(at, var): (usize, &VarId)| {
                    Ok((*var, integer(&point.get_coordinate_val(DimType::Set, at as i32)?)?))
                };
                return self.symbols.iter().enumerate().map(value).collect();
            }
        }
        Ok(Sizes::new())
    }
}
