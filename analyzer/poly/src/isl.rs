//! Puts a question to isl. Its variables are numbered from 0, and no isl object outlives the answer.

use fusescope_ir::{Atom, Condition, Index, VarId};
use isl_rs::{Aff, Context, DimType, LibISLError, LocalSpace, Options, PwAff, Set, Space, Val};

use super::{Answer, Range, Unknown, cost_of_variables};

/// `ISL_ON_ERROR_CONTINUE`: report errors through return values, silently.
const CONTINUE_ON_ERROR: i32 = 1;

/// What an operation of a projection counts for. Its tableau grows as it goes, so late operations are far slower than
/// those of other questions.
const PROJECTION_WEIGHT: u64 = 32;

/// What a case of a union is charged: isl's own count leaves out most of the work of multiplying unions.
const OPERATIONS_PER_CASE: u64 = 500;

impl From<LibISLError> for Unknown {
    fn from(_: LibISLError) -> Self {
        Self::Budget
    }
}

pub(super) struct Isl {
    context: Context,
    budget: u64,
}

impl Isl {
    pub fn new(budget: u64) -> Self {
        Self { context: Context::alloc(), budget }
    }

    pub fn is_satisfiable(&self, condition: &Condition) -> Answer<bool> {
        Ok(!self.question(condition, 0)?.set(condition)?.is_empty()?)
    }

    pub fn range(&self, condition: &Condition, index: &Index) -> Answer<Option<Range>> {
        // The value gets a dimension of its own, since isl optimises only expressions with integer coefficients.
        let value = VarId(dimensions(condition).max(dimensions(&Condition::Zero(index.clone()))));
        let condition = condition.clone().and(Condition::equal(&value.into(), index));
        let cases = self.question(&condition, 0)?.set(&condition)?.get_basic_set_list()?;
        let end = |end: Val| if end.is_int()? { integer(&end).map(Some) } else { Ok(None) };
        let mut hull = None;
        for case in 0..cases.size()? {
            let case = Set::from_basic_set(cases.get_at(case)?)?;
            if !case.is_empty()? {
                let min = end(case.copy()?.dim_min_val(value.0 as i32)?)?;
                hull = Range::join(hull, Some(Range { min, max: end(case.dim_max_val(value.0 as i32)?)? }));
            }
        }
        Ok(hull)
    }

    /// Projects out the first `count` variables.
    pub fn eliminate(&self, condition: &Condition, count: usize) -> Answer<Condition> {
        let set = self.question(condition, count)?.set(condition)?;
        self.context.reset_operations();
        self.context.set_max_operations((self.budget / PROJECTION_WEIGHT).max(1));
        let cases = set.project_out(DimType::Set, 0, count as u32)?.coalesce()?.compute_divs()?.get_basic_set_list()?;
        let cases = (0..cases.size()?).map(|case| {
            let constraints = cases.get_at(case)?.get_constraint_list()?;
            let parts = (0..constraints.size()?).map(|position| {
                let constraint = constraints.get_at(position)?;
                let (index, _) = fraction(&constraint.get_aff()?, count)?;
                Ok(if constraint.is_equality()? { Condition::zero(index) } else { Condition::at_least_zero(index) })
            });
            Ok(Condition::all(parts.collect::<Answer<Vec<_>>>()?))
        });
        Ok(Condition::any(cases.collect::<Answer<Vec<_>>>()?))
    }

    fn question(&self, condition: &Condition, least: usize) -> Answer<Question<'_>> {
        let dimensions = dimensions(condition).max(least as u32);
        if cost_of_variables(dimensions as usize) > self.budget {
            return Err(Unknown::Budget);
        }
        self.context.reset_error();
        self.context.reset_operations();
        Options::set_on_error(&self.context, CONTINUE_ON_ERROR)?;
        // To isl, a limit of 0 is no limit.
        self.context.set_max_operations(self.budget.max(1));
        let space = Space::set_alloc(&self.context, 0, dimensions)?;
        Ok(Question { context: &self.context, space, most_cases: 1 + self.budget / OPERATIONS_PER_CASE })
    }
}

fn dimensions(condition: &Condition) -> u32 {
    let mut count = 0;
    condition.for_each_var(&mut |var| count = count.max(var.0 + 1));
    count
}

struct Question<'a> {
    context: &'a Context,
    space: Space,
    most_cases: u64,
}

impl Question<'_> {
    fn number(&self, value: i64) -> Answer<Val> {
        Ok(Val::int_from_si(self.context, value)?)
    }

    fn set(&self, condition: &Condition) -> Answer<Set> {
        match condition {
            Condition::AtLeastZero(index) => Ok(self.value(index)?.nonneg_set()?),
            Condition::Zero(index) => Ok(self.value(index)?.zero_set()?),
            Condition::All(parts) => {
                // Plain constraints first, so that they prune the cases of the others.
                let (split, plain): (Vec<_>, Vec<_>) = parts.iter().partition(|part| matches!(part, Condition::Any(_)));
                let universe = Set::universe(self.space.copy()?)?;
                plain.into_iter().chain(split).try_fold(universe, |all, part| {
                    let part = self.set(part)?;
                    let cases = all.n_basic_set()? as u64 * part.n_basic_set()? as u64;
                    if cases > self.most_cases { Err(Unknown::Budget) } else { Ok(all.intersect(part)?) }
                })
            }
            Condition::Any(parts) => {
                parts.iter().try_fold(Set::empty(self.space.copy()?)?, |any, part| Ok(any.union(self.set(part)?)?))
            }
        }
    }

    fn value(&self, index: &Index) -> Answer<PwAff> {
        let domain = LocalSpace::from_space(self.space.copy()?)?;
        let mut linear = Aff::val_on_domain(domain, self.number(index.constant_term())?)?;
        let mut others = Vec::new();
        for (atom, coefficient) in index.terms() {
            let term = match atom {
                Atom::Var(var) => {
                    linear = linear.set_coefficient_val(DimType::In, var.0 as i32, self.number(*coefficient)?)?;
                    continue;
                }
                Atom::FloorDiv(inner, divisor) => self.value(inner)?.scale_down_val(self.number(*divisor)?)?.floor()?,
                Atom::Mod(inner, divisor) => self.value(inner)?.mod_val(self.number(*divisor)?)?,
                Atom::Min(choices) => self.extreme(choices, PwAff::min)?,
                Atom::Max(choices) => self.extreme(choices, PwAff::max)?,
                Atom::Overflow => return Err(Unknown::Overflow),
            };
            others.push(term.scale_val(self.number(*coefficient)?)?);
        }
        Ok(others.into_iter().try_fold(PwAff::from_aff(linear)?, PwAff::add)?)
    }

    fn extreme(&self, choices: &[Index], pick: fn(PwAff, PwAff) -> Result<PwAff, LibISLError>) -> Answer<PwAff> {
        choices[1..].iter().try_fold(self.value(&choices[0])?, |best, choice| Ok(pick(best, self.value(choice)?)?))
    }
}

fn integer(value: &Val) -> Answer<i64> {
    if value.cmp_si(i64::MAX)? > 0 || value.cmp_si(-i64::MAX)? < 0 {
        return Err(Unknown::Overflow);
    }
    Ok(value.get_num_si()?)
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
