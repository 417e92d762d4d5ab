//! Sets of iterations, as seen along the two axes of each grid.

use std::collections::BTreeMap;

use fusescope_ir::polyhedral::{PolyStatement, primed, unprimed};
use fusescope_ir::{Condition, Index, VarId};
use fusescope_legality::Standing;
use fusescope_legality::frame::{Frame, SOURCE, ends};
use fusescope_poly::{Answer, Range, Solver};

use super::{Axis, Window};

pub struct Projection<'f, 'p> {
    pub frame: &'f Frame<'p>,
    pub solver: &'f Solver,
    values: &'f BTreeMap<VarId, i64>,
}

/// The row (0) or the column (1) of a point of one grid. Access pairs use only copies 0 and 1 of a variable.
fn coordinate(side: usize, axis: usize) -> VarId {
    primed(VarId(2 * side as u32 + axis as u32), 2)
}

fn is_coordinate(var: VarId) -> bool {
    primed(var, 2) == var
}

fn coordinate_value(var: VarId, side: usize, at: [i64; 2]) -> Option<i64> {
    (0..2).find(|&axis| coordinate(side, axis) == var).map(|axis| at[axis])
}

/// What is left of a condition at one point of one grid.
pub fn at_point(condition: &Condition, side: usize, at: [i64; 2]) -> Condition {
    condition.substitute(&|var| coordinate_value(var, side, at).map(Index::from))
}

/// For a condition that speaks only of this grid.
pub fn holds(condition: &Condition, side: usize, at: [i64; 2]) -> bool {
    condition.evaluate(&|var| coordinate_value(var, side, at)) == Some(true)
}

impl<'f, 'p> Projection<'f, 'p> {
    pub fn new(frame: &'f Frame<'p>, values: &'f BTreeMap<VarId, i64>, solver: &'f Solver) -> Self {
        Self { frame, solver, values }
    }

    pub fn fix(&self, index: &Index) -> Index {
        index.substitute(&|var| self.values.get(&unprimed(var)).filter(|_| !is_coordinate(var)).map(|&it| it.into()))
    }

    pub fn fixed(&self, condition: &Condition) -> Condition {
        condition.map_indices(&|index| self.fix(index))
    }

    /// In the variables that access pairs use for it.
    pub fn stmt(&self, side: usize, stmt: usize) -> PolyStatement<'p> {
        self.frame.unit(side).stmts[stmt].primed(u32::from(side != SOURCE))
    }

    pub fn axes(&self, side: usize) -> Answer<Vec<Axis>> {
        let axis = |(position, it): (usize, &&fusescope_ir::Loop)| {
            let domain = self.fixed(&self.frame.domain(side, position));
            let range = self.solver.range(&domain, &self.frame.localize(side, position, &it.var.into()))?;
            let Range { min, max } = range.unwrap_or(Range { min: Some(0), max: Some(-1) });
            Ok(Axis {
                name: self.frame.nest_pair.program.variables[it.var].name.clone(),
                first: min.unwrap_or(0),
                last: max.unwrap_or(i64::from(i32::MAX)),
                step: if self.fix(&it.lower).as_constant().is_some() { it.step } else { 1 },
            })
        };
        self.frame.spines[side].loops.iter().enumerate().map(axis).collect()
    }

    /// Where a statement's iteration is drawn. One that stands outside a loop is drawn at that loop's nearer end.
    pub fn position(&self, side: usize, stmt: usize, window: &Window) -> [Index; 2] {
        [window.rows, Some(window.columns)].map(|axis| {
            let Some(position) = axis else { return Index::default() };
            let spine = &self.frame.spines[side];
            let [first, last] = ends(spine.loops[position]);
            let value = match Standing::of(self.frame.unit(side), stmt, &spine.choice(position)) {
                Standing::Inside => spine.loops[position].var.into(),
                Standing::Before => first,
                Standing::After => last,
            };
            self.fix(&self.frame.localize(side, position, &value))
        })
    }

    /// `{ iteration -> point }`.
    pub fn drawn_at(&self, side: usize, stmt: usize, window: &Window) -> Condition {
        let point = [0, 1].map(|axis| Index::from(coordinate(side, axis)));
        Condition::all_equal(&point, &self.position(side, stmt, window))
    }

    /// The points at which some iterations meet the condition.
    pub fn shadow(&self, condition: &Condition) -> Answer<Condition> {
        let condition = self.fixed(condition);
        let mut hidden = Vec::new();
        condition.for_each_var(&mut |var| hidden.extend((!is_coordinate(var)).then_some(var)));
        hidden.sort_unstable();
        hidden.dedup();
        self.solver.eliminate(&condition, &hidden)
    }
}
