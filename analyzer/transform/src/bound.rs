//! Symbolic bounds and divisibility of indices.

use fusescope_ir::{Atom, Condition, Index, VarId};

use crate::Axis;

/// An expression without the variables of `axes`, given outermost first, that `index` never exceeds.
pub fn ceiling(index: &Index, axes: &[Axis]) -> Index {
    axes.iter().rev().fold(index.clone(), |index, axis| extreme(&index, axis, true))
}

fn extreme(index: &Index, axis: &Axis, greatest: bool) -> Index {
    if !index.uses(axis.var) {
        return index.clone();
    }
    index.terms().iter().fold(index.constant_term().into(), |sum: Index, (atom, coefficient)| {
        let greatest = greatest == (*coefficient > 0);
        let bound = match atom {
            Atom::Var(var) if *var == axis.var => (&axis.count - 1) * i64::from(greatest),
            Atom::Mod(inner, divisor) if inner.uses(axis.var) => ((divisor - 1) * i64::from(greatest)).into(),
            _ => atom.map_operands(|operand| extreme(operand, axis, greatest)),
        };
        sum.plus_scaled(&bound, *coefficient)
    })
}

/// True only if `factor` divides every value of `index`.
pub fn is_multiple(index: &Index, factor: i64) -> bool {
    let divides = |(atom, coefficient): &(Atom, i64)| match atom {
        _ if coefficient % factor == 0 => true,
        Atom::Min(choices) | Atom::Max(choices) => choices.iter().all(|choice| is_multiple(choice, factor)),
        _ => false,
    };
    index.constant_term() % factor == 0 && index.terms().iter().all(divides)
}

/// An index that is at least zero exactly where `condition` holds.
pub fn margin(condition: &Condition) -> Index {
    match condition {
        _ if condition.is_true() => 0.into(),
        _ if condition.is_false() => (-1).into(),
        Condition::AtLeastZero(index) => index.clone(),
        Condition::Zero(index) => Index::min_of([index.clone(), -index]),
        Condition::All(parts) => Index::min_of(parts.iter().map(margin)),
        Condition::Any(parts) => Index::max_of(parts.iter().map(margin)),
    }
}

/// A condition that is enough for `condition` to hold at `count` values of `var`, from its present one on.
pub fn throughout(condition: &Condition, var: VarId, count: i64) -> Condition {
    match condition {
        _ if !condition.uses(var) => condition.clone(),
        Condition::AtLeastZero(index) if index.is_linear_in(var) => {
            Condition::at_least_zero(index + index.coefficient(var).min(0).saturating_mul(count - 1))
        }
        Condition::AtLeastZero(_) | Condition::Zero(_) => Condition::FALSE,
        Condition::All(parts) => Condition::all(parts.iter().map(|part| throughout(part, var, count))),
        Condition::Any(parts) => Condition::any(parts.iter().map(|part| throughout(part, var, count))),
    }
}
