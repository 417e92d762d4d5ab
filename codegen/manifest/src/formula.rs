//! Integer expressions that a host evaluates: sizes, group counts, loop bounds.

use serde::{Deserialize, Serialize};

/// In JSON: a number, the name of a scalar, or an object such as `{"mul": ["n", 4]}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Formula {
    Add(Vec<Formula>),
    Mul(Vec<Formula>),
    Min(Vec<Formula>),
    Max(Vec<Formula>),
    /// By a positive number, rounding down.
    FloorDiv(Box<Formula>, i64),
    /// By a positive number; never negative.
    Mod(Box<Formula>, i64),
    #[serde(untagged)]
    Number(i64),
    #[serde(untagged)]
    Scalar(String),
}

impl From<i64> for Formula {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl Formula {
    pub fn as_number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn uses(&self, scalar: &str) -> bool {
        match self {
            Self::Add(parts) | Self::Mul(parts) | Self::Min(parts) | Self::Max(parts) => {
                parts.iter().any(|it| it.uses(scalar))
            }
            Self::FloorDiv(inner, _) | Self::Mod(inner, _) => inner.uses(scalar),
            Self::Number(_) => false,
            Self::Scalar(name) => name == scalar,
        }
    }

    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::folded(parts, Self::Add, 0, i64::saturating_add)
    }

    pub fn product(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::folded(parts, Self::Mul, 1, i64::saturating_mul)
    }

    pub fn least(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::folded(parts, Self::Min, i64::MAX, i64::min)
    }

    pub fn most(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::folded(parts, Self::Max, i64::MIN, i64::max)
    }

    pub fn ceil_div(self, divisor: i64) -> Self {
        match Self::sum([self, (divisor - 1).into()]) {
            Self::Number(number) => number.div_euclid(divisor).into(),
            sum if divisor == 1 => sum,
            sum => Self::FloorDiv(Box::new(sum), divisor),
        }
    }

    fn folded(
        parts: impl IntoIterator<Item = Self>,
        build: fn(Vec<Self>) -> Self,
        neutral: i64,
        combine: fn(i64, i64) -> i64,
    ) -> Self {
        let kind = std::mem::discriminant(&build(Vec::new()));
        let flat = parts
            .into_iter()
            .flat_map(|part| if std::mem::discriminant(&part) == kind { part.operands().to_vec() } else { vec![part] });
        let (numbers, mut rest): (Vec<_>, Vec<_>) = flat.partition(|part| part.as_number().is_some());
        let number = numbers.iter().filter_map(Self::as_number).fold(neutral, combine);
        if number != neutral || rest.is_empty() {
            rest.push(number.into());
        }
        if rest.len() == 1 { rest.swap_remove(0) } else { build(rest) }
    }

    fn operands(&self) -> &[Self] {
        match self {
            Self::Add(parts) | Self::Mul(parts) | Self::Min(parts) | Self::Max(parts) => parts,
            Self::FloorDiv(inner, _) | Self::Mod(inner, _) => std::slice::from_ref(inner),
            Self::Number(_) | Self::Scalar(_) => &[],
        }
    }

    /// `None` if a scalar has no value or the result overflows.
    pub fn evaluate(&self, value_of: &impl Fn(&str) -> Option<i64>) -> Option<i64> {
        let fold = |start, combine: fn(i64, i64) -> Option<i64>| {
            self.operands().iter().try_fold(start, |all, part| combine(all, part.evaluate(value_of)?))
        };
        match self {
            Self::Add(_) => fold(0, i64::checked_add),
            Self::Mul(_) => fold(1, i64::checked_mul),
            Self::Min(_) => fold(i64::MAX, |a, b| Some(a.min(b))),
            Self::Max(_) => fold(i64::MIN, |a, b| Some(a.max(b))),
            Self::FloorDiv(inner, divisor) => inner.evaluate(value_of)?.checked_div_euclid(*divisor),
            Self::Mod(inner, divisor) => inner.evaluate(value_of)?.checked_rem_euclid(*divisor),
            Self::Number(number) => Some(*number),
            Self::Scalar(name) => value_of(name),
        }
    }
}
