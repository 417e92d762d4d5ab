//! Quasi-affine integer expressions, kept in one canonical form so that equal spellings compare equal.

use std::cmp::Ordering;
use std::fmt::Write;
use std::ops::{Add, Mul, Neg, Sub};

use smallvec::SmallVec;

use super::VarId;

/// `constant + Σ coefficient · atom`, over the mathematical integers.
///
/// Arithmetic never panics or wraps: a result that does not fit 64 bits [`is_overflowed`](Self::is_overflowed), and
/// every question about it is answered "unknown".
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index {
    /// Sorted by atom, with no zero coefficient.
    terms: Terms,
    constant: i64,
}

/// Most subscripts and bounds have one term or none, and need no allocation.
type Terms = SmallVec<[(Atom, i64); 1]>;

impl Clone for Index {
    #[inline]
    fn clone(&self) -> Self {
        let terms = match &self.terms[..] {
            [] => Terms::new(),
            [(Atom::Var(var), coefficient)] => Terms::from_buf([(Atom::Var(*var), *coefficient)]),
            terms => Terms::from_vec(terms.to_vec()),
        };
        Self { terms, constant: self.constant }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Var(VarId),
    /// Rounds down. The divisor is above 1.
    FloorDiv(Box<Index>, i64),
    /// Never negative. The divisor is above 1.
    Mod(Box<Index>, i64),
    Min(Box<[Index]>),
    Max(Box<[Index]>),
    Overflow,
}

impl From<i64> for Index {
    fn from(constant: i64) -> Self {
        Self { terms: Terms::new(), constant }
    }
}

impl From<VarId> for Index {
    fn from(var: VarId) -> Self {
        Self::atom(Atom::Var(var))
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Self {
        index.clone()
    }
}

impl Index {
    fn atom(atom: Atom) -> Self {
        Self { terms: Terms::from_buf([(atom, 1)]), constant: 0 }
    }

    fn overflowed() -> Self {
        Self::atom(Atom::Overflow)
    }

    pub fn is_overflowed(&self) -> bool {
        matches!(self.terms.last(), Some((Atom::Overflow, _)))
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn constant_term(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_var(&self) -> Option<VarId> {
        match self.terms[..] {
            [(Atom::Var(var), 1)] if self.constant == 0 => Some(var),
            _ => None,
        }
    }

    /// The coefficient of `var` where it stands alone, outside any division, minimum or maximum.
    pub fn coefficient(&self, var: VarId) -> i64 {
        self.terms.iter().find(|(atom, _)| *atom == Atom::Var(var)).map_or(0, |term| term.1)
    }

    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|(atom, _)| matches!(atom, Atom::Var(_)))
    }

    /// Whether `var` stands only as a plain term.
    pub fn is_linear_in(&self, var: VarId) -> bool {
        !self.terms.iter().flat_map(|(atom, _)| atom.operands()).any(|operand| operand.uses(var))
    }

    /// `self + factor · other`.
    pub fn plus_scaled(&self, other: &Index, factor: i64) -> Index {
        self.checked_plus_scaled(other, factor).unwrap_or_else(Self::overflowed)
    }

    /// The terms that it adds, and those that it subtracts, both with positive factors. The constant is in neither.
    pub fn terms_by_sign(&self) -> [Self; 2] {
        [1, -1].map(|sign: i64| {
            let terms = self.terms().iter().filter(|term| term.1.signum() == sign);
            terms.fold(Self::default(), |sum, (atom, n)| sum.plus_scaled(&atom.map_operands(Self::clone), n * sign))
        })
    }

    fn checked_plus_scaled(&self, other: &Index, factor: i64) -> Option<Index> {
        if self.is_overflowed() || other.is_overflowed() {
            return None;
        }
        let constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        if other.terms.is_empty() {
            return Some(Index { constant, ..self.clone() });
        }
        let mut terms = Terms::with_capacity(self.terms.len() + other.terms.len());
        let mut ours = self.terms.iter().peekable();
        for (atom, coefficient) in &other.terms {
            let mut sum = coefficient.checked_mul(factor)?;
            while let Some(term) = ours.next_if(|term| term.0 <= *atom) {
                match term.0.cmp(atom) {
                    Ordering::Equal => sum = sum.checked_add(term.1)?,
                    _ => terms.push(term.clone()),
                }
            }
            if sum != 0 {
                terms.push((atom.clone(), sum));
            }
        }
        ours.for_each(|term| terms.push(term.clone()));
        Some(Index { terms, constant })
    }

    /// Splits into `quotient · divisor + rest`, moving every multiple of `divisor` into the quotient.
    fn split_multiples(&self, divisor: i64) -> (Index, Index) {
        let (whole, rest): (Terms, Terms) = self.terms.iter().cloned().partition(|term| term.1 % divisor == 0);
        let whole = whole.into_iter().map(|(atom, coefficient)| (atom, coefficient / divisor)).collect();
        (
            Index { terms: whole, constant: self.constant.div_euclid(divisor) },
            Index { terms: rest, constant: self.constant.rem_euclid(divisor) },
        )
    }

    /// Rounds down. A divisor below 1 has no meaning and gives an overflowed index.
    pub fn floor_div(&self, divisor: i64) -> Index {
        if divisor < 1 || self.is_overflowed() {
            return Self::overflowed();
        }
        if divisor == 1 {
            return self.clone();
        }
        let (quotient, rest) = self.split_multiples(divisor);
        if rest.terms.is_empty() {
            return quotient;
        }
        // With the choice outermost, a bound stays a plain list of constraints.
        if !rest.is_linear() {
            for wanted in [Ordering::Less, Ordering::Greater] {
                let choices = rest.choices(wanted);
                if choices.len() > 1 {
                    return quotient + Self::extreme(choices.iter().map(|choice| choice.floor_div(divisor)), wanted);
                }
            }
        }
        quotient + Self::atom(Atom::FloorDiv(Box::new(rest), divisor))
    }

    pub fn ceil_div(&self, divisor: i64) -> Index {
        (self + divisor.saturating_sub(1)).floor_div(divisor)
    }

    pub fn modulo(&self, divisor: i64) -> Index {
        if divisor < 1 || self.is_overflowed() {
            return Self::overflowed();
        }
        let (_, rest) = self.split_multiples(divisor);
        if rest.terms.is_empty() { rest } else { Self::atom(Atom::Mod(Box::new(rest), divisor)) }
    }

    pub fn min_of(choices: impl IntoIterator<Item = Index>) -> Index {
        Self::extreme(choices, Ordering::Less)
    }

    pub fn max_of(choices: impl IntoIterator<Item = Index>) -> Index {
        Self::extreme(choices, Ordering::Greater)
    }

    fn extreme(choices: impl IntoIterator<Item = Index>, wanted: Ordering) -> Index {
        let mut flat: Vec<Index> = choices.into_iter().flat_map(|choice| choice.choices(wanted)).collect();
        if flat.is_empty() || flat.iter().any(Index::is_overflowed) {
            return Self::overflowed();
        }
        // Choices that differ by a constant sort together, and one of them always wins.
        flat.sort();
        flat.dedup_by(|next, kept| {
            let comparable = next.terms == kept.terms;
            if comparable && wanted == Ordering::Greater {
                kept.constant = next.constant;
            }
            comparable
        });
        match (flat.len(), wanted) {
            (1, _) => flat.swap_remove(0),
            (_, Ordering::Less) => Self::atom(Atom::Min(flat.into())),
            _ => Self::atom(Atom::Max(flat.into())),
        }
    }

    /// The expressions of which this is the minimum: itself alone, unless it is one.
    pub fn min_choices(&self) -> Vec<Index> {
        self.choices(Ordering::Less)
    }

    /// The expressions of which this is the maximum: itself alone, unless it is one.
    pub fn max_choices(&self) -> Vec<Index> {
        self.choices(Ordering::Greater)
    }

    fn choices(&self, wanted: Ordering) -> Vec<Index> {
        let mut extremes = self.terms.iter().enumerate().filter_map(|(position, (atom, coefficient))| match atom {
            Atom::Min(choices) if (*coefficient > 0) == (wanted == Ordering::Less) => Some((position, choices)),
            Atom::Max(choices) if (*coefficient > 0) == (wanted == Ordering::Greater) => Some((position, choices)),
            _ => None,
        });
        // Spreading a sum of several extremes would multiply their choices.
        let (Some((position, choices)), None) = (extremes.next(), extremes.next()) else {
            return vec![self.clone()];
        };
        let mut rest = self.clone();
        let (_, coefficient) = rest.terms.remove(position);
        choices.iter().map(|choice| rest.plus_scaled(choice, coefficient)).collect()
    }

    /// Replaces each variable for which `replacement` has an answer.
    pub fn substitute(&self, replacement: &impl Fn(VarId) -> Option<Index>) -> Index {
        if let [(Atom::Var(var), 1)] = self.terms[..] {
            let Some(mut value) = replacement(var) else { return self.clone() };
            let constant = value.constant.checked_add(self.constant).filter(|_| !value.is_overflowed());
            value.constant = constant.unwrap_or(0);
            return if constant.is_some() { value } else { Self::overflowed() };
        }
        self.rebuild(&|atom| match atom {
            Atom::Var(var) => replacement(*var).unwrap_or_else(|| Index::from(*var)),
            _ => atom.map_operands(|operand| operand.substitute(replacement)),
        })
    }

    /// Like [`substitute`](Self::substitute), but faster. Different variables must stay different.
    pub fn rename(&self, new: &impl Fn(VarId) -> VarId) -> Index {
        if !self.is_linear() {
            return self.substitute(&|var| Some(new(var).into()));
        }
        let mut renamed = self.clone();
        for (atom, _) in &mut renamed.terms {
            if let Atom::Var(var) = atom {
                *var = new(*var);
            }
        }
        renamed.terms.sort_unstable();
        renamed
    }

    pub fn replace(&self, var: VarId, value: &Index) -> Index {
        if !self.uses(var) {
            return self.clone();
        }
        if !self.is_linear() {
            return self.substitute(&|other| (other == var).then(|| value.clone()));
        }
        let mut rest = self.clone();
        rest.terms.retain(|(atom, _)| *atom != Atom::Var(var));
        rest.plus_scaled(value, self.coefficient(var))
    }

    /// The same sum, with each atom replaced.
    pub fn rebuild(&self, replacement: &impl Fn(&Atom) -> Index) -> Index {
        let start = Index::from(self.constant);
        self.terms.iter().fold(start, |sum, (atom, coefficient)| sum.plus_scaled(&replacement(atom), *coefficient))
    }

    pub fn any_var(&self, test: &mut impl FnMut(VarId) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Var(var) => test(*var),
            _ => atom.operands().iter().any(|operand| operand.any_var(test)),
        })
    }

    pub fn for_each_var(&self, visit: &mut impl FnMut(VarId)) {
        self.any_var(&mut |var| {
            visit(var);
            false
        });
    }

    pub fn uses(&self, var: VarId) -> bool {
        self.any_var(&mut |other| other == var)
    }

    /// `None` if a variable has no value or the result overflows.
    pub fn evaluate(&self, value_of: &impl Fn(VarId) -> Option<i64>) -> Option<i64> {
        self.terms.iter().try_fold(self.constant, |sum, (atom, coefficient)| {
            let value = match atom {
                Atom::Var(var) => value_of(*var)?,
                Atom::FloorDiv(inner, divisor) => inner.evaluate(value_of)?.div_euclid(*divisor),
                Atom::Mod(inner, divisor) => inner.evaluate(value_of)?.rem_euclid(*divisor),
                Atom::Min(all) => all.iter().try_fold(i64::MAX, |least, x| Some(least.min(x.evaluate(value_of)?)))?,
                Atom::Max(all) => all.iter().try_fold(i64::MIN, |most, x| Some(most.max(x.evaluate(value_of)?)))?,
                Atom::Overflow => return None,
            };
            sum.checked_add(value.checked_mul(*coefficient)?)
        })
    }

    /// In the notation of affine maps, such as `d0 * 2 + d1 floordiv 4 - 1`, with `min(…)` and `max(…)`.
    pub fn text(&self, name: &impl Fn(VarId) -> String) -> String {
        let mut text = String::new();
        for (atom, coefficient) in &self.terms {
            let sign = match (text.is_empty(), *coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let spelled = atom.text(name);
            let is_division = matches!(atom, Atom::FloorDiv(..) | Atom::Mod(..));
            let spelled = if is_division && *coefficient != 1 { format!("({spelled})") } else { spelled };
            let _ = match coefficient.unsigned_abs() {
                1 => write!(text, "{sign}{spelled}"),
                size => write!(text, "{sign}{spelled} * {size}"),
            };
        }
        match self.constant {
            constant if text.is_empty() => constant.to_string(),
            0 => text,
            constant => format!("{text} {} {}", if constant < 0 { '-' } else { '+' }, constant.unsigned_abs()),
        }
    }
}

impl Atom {
    pub fn operands(&self) -> &[Index] {
        match self {
            Atom::Var(_) | Atom::Overflow => &[],
            Atom::FloorDiv(inner, _) | Atom::Mod(inner, _) => std::slice::from_ref(inner),
            Atom::Min(choices) | Atom::Max(choices) => choices,
        }
    }

    /// The same operation on changed operands.
    pub fn map_operands(&self, change: impl Fn(&Index) -> Index) -> Index {
        match self {
            Atom::Var(_) | Atom::Overflow => Index::atom(self.clone()),
            Atom::FloorDiv(inner, divisor) => change(inner).floor_div(*divisor),
            Atom::Mod(inner, divisor) => change(inner).modulo(*divisor),
            Atom::Min(choices) => Index::min_of(choices.iter().map(change)),
            Atom::Max(choices) => Index::max_of(choices.iter().map(change)),
        }
    }

    fn text(&self, name: &impl Fn(VarId) -> String) -> String {
        let dividend = |inner: &Index| match inner.as_var() {
            Some(var) => name(var),
            None => format!("({})", inner.text(name)),
        };
        let list = |all: &[Index]| all.iter().map(|choice| choice.text(name)).collect::<Vec<_>>().join(", ");
        match self {
            Atom::Var(var) => name(*var),
            Atom::FloorDiv(inner, divisor) => format!("{} floordiv {divisor}", dividend(inner)),
            Atom::Mod(inner, divisor) => format!("{} mod {divisor}", dividend(inner)),
            Atom::Min(choices) => format!("min({})", list(choices)),
            Atom::Max(choices) => format!("max({})", list(choices)),
            Atom::Overflow => "overflow".to_owned(),
        }
    }
}

macro_rules! arithmetic {
    ($($left:ty),*) => {$(
        impl<T: Into<Index>> Add<T> for $left {
            type Output = Index;

            fn add(self, other: T) -> Index {
                self.plus_scaled(&other.into(), 1)
            }
        }

        impl<T: Into<Index>> Sub<T> for $left {
            type Output = Index;

            fn sub(self, other: T) -> Index {
                self.plus_scaled(&other.into(), -1)
            }
        }

        impl Mul<i64> for $left {
            type Output = Index;

            fn mul(self, factor: i64) -> Index {
                Index::default().plus_scaled(&self, factor)
            }
        }

        impl Neg for $left {
            type Output = Index;

            fn neg(self) -> Index {
                self * -1
            }
        }
    )*};
}

arithmetic!(Index, &Index);

#[cfg(test)]
mod tests {
    use super::*;

    fn var(n: u32) -> Index {
        VarId(n).into()
    }

    fn text(index: &Index) -> String {
        index.text(&|var| format!("d{}", var.0))
    }

    #[test]
    fn multiples_leave_divisions() {
        let flat = var(0) * 8 + var(1) + 17;
        assert_eq!(text(&flat.floor_div(8)), "d0 + (d1 + 1) floordiv 8 + 2");
        assert_eq!(text(&flat.modulo(8)), "(d1 + 1) mod 8");
        assert_eq!(text(&-var(0).floor_div(2)), "-(d0 floordiv 2)");
    }

    #[test]
    fn extremes_flatten_and_drop_losers() {
        let inner = Index::min_of([var(0) + 8, 45.into()]);
        assert_eq!(text(&Index::min_of([inner + 1, var(0) + 3])), "min(46, d0 + 3)");
        assert_eq!(text(&Index::max_of([var(0), var(0) + 3])), "d0 + 3");
    }

    #[test]
    fn overflow_is_never_cancelled() {
        let huge = var(0) * i64::MAX * 2;
        assert!((&huge - &huge).is_overflowed());
        assert_eq!(huge.evaluate(&|_| Some(0)), None);
    }
}
