//! Statements about indices: guards in programs, and the questions put to the solver.

use super::{Index, VarId};

/// A formula without quantifiers. Build it with the constructors, which fold constants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    AtLeastZero(Index),
    Zero(Index),
    /// True when empty.
    All(Vec<Condition>),
    /// False when empty.
    Any(Vec<Condition>),
}

impl From<bool> for Condition {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl Condition {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn is_true(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Any(parts) if parts.is_empty())
    }

    pub fn at_least_zero(index: Index) -> Self {
        if let Some(value) = index.as_constant() {
            return (value >= 0).into();
        }
        if index.is_linear() {
            return Self::AtLeastZero(index);
        }
        match (index.min_choices(), index.max_choices()) {
            (least, _) if least.len() > 1 => Self::all(least.into_iter().map(Self::at_least_zero)),
            (_, most) if most.len() > 1 => Self::any(most.into_iter().map(Self::at_least_zero)),
            _ => Self::AtLeastZero(index),
        }
    }

    pub fn zero(index: Index) -> Self {
        index.as_constant().map_or(Self::Zero(index), |value| (value == 0).into())
    }

    pub fn equal(left: &Index, right: &Index) -> Self {
        Self::zero(left.plus_scaled(right, -1))
    }

    pub fn at_most(left: &Index, right: &Index) -> Self {
        Self::at_least_zero(right.plus_scaled(left, -1))
    }

    pub fn less(left: &Index, right: &Index) -> Self {
        Self::at_least_zero(right.plus_scaled(left, -1) - 1)
    }

    /// `lower <= value < upper`.
    pub fn within(value: &Index, lower: &Index, upper: &Index) -> Self {
        Self::all([Self::at_most(lower, value), Self::less(value, upper)])
    }

    /// The two lists agree wherever both have an entry.
    pub fn all_equal(left: &[Index], right: &[Index]) -> Self {
        Self::all(left.iter().zip(right).map(|(left, right)| Self::equal(left, right)))
    }

    /// `left` is lexicographically below `right`; `on_tie` is the answer where they agree.
    pub fn lex_less(left: &[Index], right: &[Index], on_tie: bool) -> Self {
        left.iter().zip(right).rev().fold(on_tie.into(), |rest: Self, (left, right)| {
            if rest.is_true() {
                return Self::at_most(left, right);
            }
            Self::any([Self::less(left, right), Self::all([Self::equal(left, right), rest])])
        })
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) if flat.is_empty() => flat = inner,
                Self::All(inner) => flat.extend(inner),
                part if part.is_false() => return Self::FALSE,
                part => flat.push(part),
            }
        }
        if flat.len() == 1 { flat.swap_remove(0) } else { Self::All(flat) }
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Any(inner) => flat.extend(inner),
                part if part.is_true() => return Self::TRUE,
                part => flat.push(part),
            }
        }
        if flat.len() == 1 { flat.swap_remove(0) } else { Self::Any(flat) }
    }

    pub fn and(self, other: Condition) -> Self {
        Self::all([self, other])
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::AtLeastZero(index) => Self::at_least_zero(-index - 1),
            Self::Zero(index) => Self::any([Self::at_least_zero(index - 1), Self::at_least_zero(-index - 1)]),
            Self::All(parts) => Self::any(parts.iter().map(Self::negated)),
            Self::Any(parts) => Self::all(parts.iter().map(Self::negated)),
        }
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> &[Condition] {
        match self {
            Self::All(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn map_indices(&self, change: &impl Fn(&Index) -> Index) -> Self {
        match self {
            Self::AtLeastZero(index) => Self::at_least_zero(change(index)),
            Self::Zero(index) => Self::zero(change(index)),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map_indices(change))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map_indices(change))),
        }
    }

    pub fn substitute(&self, replacement: &impl Fn(VarId) -> Option<Index>) -> Self {
        self.map_indices(&|index| index.substitute(replacement))
    }

    pub fn replace(&self, var: VarId, value: &Index) -> Self {
        self.map_indices(&|index| index.replace(var, value))
    }

    pub fn for_each_index<'a>(&'a self, visit: &mut impl FnMut(&'a Index)) {
        match self {
            Self::AtLeastZero(index) | Self::Zero(index) => visit(index),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.for_each_index(visit)),
        }
    }

    pub fn for_each_var(&self, visit: &mut impl FnMut(VarId)) {
        self.for_each_index(&mut |index| index.for_each_var(visit));
    }

    pub fn uses(&self, var: VarId) -> bool {
        let mut found = false;
        self.for_each_var(&mut |other| found |= other == var);
        found
    }

    /// `None` if a variable has no value or an index overflows.
    pub fn evaluate(&self, value_of: &impl Fn(VarId) -> Option<i64>) -> Option<bool> {
        match self {
            Self::AtLeastZero(index) => Some(index.evaluate(value_of)? >= 0),
            Self::Zero(index) => Some(index.evaluate(value_of)? == 0),
            Self::All(parts) => parts.iter().try_fold(true, |all, part| Some(all && part.evaluate(value_of)?)),
            Self::Any(parts) => parts.iter().try_fold(false, |any, part| Some(any || part.evaluate(value_of)?)),
        }
    }

    pub fn text(&self, name: &impl Fn(VarId) -> String) -> String {
        let join = |parts: &[Condition], word: &str| {
            let texts = parts.iter().map(|part| match part {
                Self::All(_) | Self::Any(_) => format!("({})", part.text(name)),
                _ => part.text(name),
            });
            texts.collect::<Vec<_>>().join(word)
        };
        let compare = |index: &Index, sign: &str, mirrored: &str| {
            let constant = Index::from(index.constant_term());
            let terms = index - &constant;
            match terms.terms().first() {
                Some((_, first)) if *first < 0 => {
                    format!("{} {mirrored} {}", (-terms).text(name), constant.text(name))
                }
                _ => format!("{} {sign} {}", terms.text(name), (-constant).text(name)),
            }
        };
        match self {
            _ if self.is_true() => "true".to_owned(),
            _ if self.is_false() => "false".to_owned(),
            Self::AtLeastZero(index) => compare(index, ">=", "<="),
            Self::Zero(index) => compare(index, "==", "=="),
            Self::All(parts) => join(parts, " and "),
            Self::Any(parts) => join(parts, " or "),
        }
    }
}
