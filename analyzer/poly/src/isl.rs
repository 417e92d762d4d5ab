//! Puts a question to isl. Its variables are numbered from 0, and no isl object outlives the answer.

use fusescope_ir::{Condition, Index, VarId};
use fusescope_isl::{Isl, integer};
use isl_rs::{Aff, DimType, Set, Val};

use super::{Answer, Range, Unknown};

pub fn range(isl: &Isl, condition: &Condition, index: &Index) -> Answer<Option<Range>> {
    // The value gets a dimension of its own, since isl optimises only expressions with integer coefficients.
    let value = dimensions(condition).max(dimensions(&Condition::Zero(index.clone())));
    let condition = condition.clone().and(Condition::equal(&VarId(value as u32).into(), index));
    isl.ask(value + 1, |question| {
        let cases = question.set(&condition)?.get_basic_set_list()?;
        let end = |end: Val| if end.is_int()? { integer(&end).map(Some) } else { Ok(None) };
        let mut hull = None;
        for case in 0..cases.size()? {
            let case = Set::from_basic_set(cases.get_at(case)?)?;
            if !case.is_empty()? {
                let min = end(case.copy()?.dim_min_val(value as i32)?)?;
                hull = Range::join(hull, Some(Range { min, max: end(case.dim_max_val(value as i32)?)? }));
            }
        }
        Ok(hull)
    })
}

/// Projects out the first `count` variables.
pub fn eliminate(isl: &Isl, condition: &Condition, count: usize) -> Answer<Condition> {
    isl.ask(dimensions(condition).max(count), |question| {
        let set = question.set(condition)?;
        question.begin_projection();
        let projected = set.project_out(DimType::Set, 0, count as u32)?.coalesce()?.compute_divs()?;
        Ok(Condition::any(cases(&projected, count)?))
    })
}

/// Convex sets whose union holds the condition's, in which the first variable stands in no division.
pub fn linear_in_first(isl: &Isl, condition: &Condition) -> Answer<Vec<Condition>> {
    isl.ask(dimensions(condition).max(1), |question| {
        let set = question.set(condition)?.compute_divs()?;
        cases(&set.remove_divs_involving_dims(DimType::Set, 0, 1)?, 0)
    })
}

fn dimensions(condition: &Condition) -> usize {
    let mut count = 0;
    condition.for_each_var(&mut |var| count = count.max(var.0 as usize + 1));
    count
}

/// The convex parts of a set, with its variables numbered from `first`.
fn cases(set: &Set, first: usize) -> Answer<Vec<Condition>> {
    let cases = set.get_basic_set_list()?;
    let case = |case| {
        let constraints = cases.get_at(case)?.get_constraint_list()?;
        let parts = (0..constraints.size()?).map(|position| {
            let constraint = constraints.get_at(position)?;
            let (index, _) = fraction(&constraint.get_aff()?, first)?;
            Ok(if constraint.is_equality()? { Condition::zero(index) } else { Condition::at_least_zero(index) })
        });
        Ok(Condition::all(parts.collect::<Answer<Vec<_>>>()?))
    };
    (0..cases.size()?).map(case).collect()
}

/// An isl expression as a numerator and a denominator, with its variables numbered from `first`.
fn fraction(aff: &Aff, first: usize) -> Answer<(Index, i64)> {
    let denominator = aff.get_denominator_val()?;
    let scaled = |value: Val| integer(&value.mul(denominator.copy()?)?);
    let mut sum = Index::from(scaled(aff.get_constant_val()?)?);
    for position in 0..aff.dim(DimType::In)? {
        let var = VarId((first + position as usize) as u32);
        sum = sum.plus_scaled(&var.into(), scaled(aff.get_coefficient_val(DimType::In, position)?)?);
    }
    for position in 0..aff.dim(DimType::Div)? {
        let coefficient = scaled(aff.get_coefficient_val(DimType::Div, position)?)?;
        if coefficient != 0 {
            let (numerator, divisor) = fraction(&aff.get_div(position)?, first)?;
            sum = sum.plus_scaled(&numerator.floor_div(divisor), coefficient);
        }
    }
    if sum.is_overflowed() { Err(Unknown::Overflow) } else { Ok((sum, integer(&denominator)?)) }
}
