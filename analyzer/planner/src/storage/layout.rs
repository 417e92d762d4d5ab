//! How much of each dimension of a temporary is live at once.

use fusescope_dependence::cover::Use;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Atom, Condition, Index, VarId};
use fusescope_poly::{Answer, Range, Solver};

/// From this length on, an innermost loop is worth a window whose remainder is a mask.
const LONG_LOOP: i64 = 128;

#[derive(Clone, PartialEq)]
pub(super) enum Dimension {
    Whole,
    /// One element.
    Dropped,
    /// `width` elements from `start`, which moves with the loops outside the allocation.
    Part {
        start: Index,
        width: i64,
    },
    /// The last `width` elements, in a ring.
    Window {
        width: i64,
    },
}

impl Dimension {
    pub fn extent(&self, old: Index) -> Option<Index> {
        match self {
            Self::Whole => Some(old),
            Self::Dropped => None,
            Self::Part { width, .. } | Self::Window { width } => Some((*width).into()),
        }
    }

    pub fn subscript(&self, old: &Index) -> Option<Index> {
        match self {
            Self::Whole => Some(old.clone()),
            Self::Dropped => None,
            Self::Part { start, .. } => Some(old - start),
            Self::Window { width } => Some(old.modulo(*width)),
        }
    }
}

/// For a buffer that each iteration of the first `depth` loops has to itself, and whose uses share `shared` loops.
pub(super) fn dimensions(
    uses: &[Use],
    shape: &[Index],
    depth: usize,
    shared: usize,
    solver: &Solver,
) -> Vec<Dimension> {
    let is_below = |width: i64, extent: &Index| extent.as_constant().is_none_or(|extent| width < extent);
    let of_dimension = |(dimension, extent)| match reach(uses, dimension, depth, solver) {
        Some((_, 1)) => Dimension::Dropped,
        Some((start, width)) if is_below(width, extent) => Dimension::Part { start, width },
        _ => Dimension::Whole,
    };
    let mut dimensions: Vec<Dimension> = shape.iter().enumerate().map(of_dimension).collect();
    if depth == shared {
        return dimensions;
    }
    // Elements that one loop passes in order are live only while it is near them.
    let rolling = uses[0].0.loops[depth];
    let is_long_leaf = uses.iter().all(|(stmt, _)| stmt.vars.len() == depth + 1)
        && rolling.trip_count().as_constant().is_none_or(|trips| trips >= LONG_LOOP);
    for (position, dimension) in dimensions.iter_mut().enumerate() {
        let Some(extent) = dimension.extent(shape[position].clone()) else { continue };
        let Some((start, width)) = reach(uses, position, depth + 1, solver) else { continue };
        let rounded = u32::try_from(width).ok().and_then(u32::checked_next_power_of_two).filter(|_| is_long_leaf);
        let width = rounded.map_or(width, i64::from);
        if is_monotone(&start, rolling.var) && is_below(width, &extent) {
            *dimension = if width == 1 { Dimension::Dropped } else { Dimension::Window { width } };
            break;
        }
    }
    dimensions
}

fn is_monotone(index: &Index, var: VarId) -> bool {
    let uses_var = |atom: &Atom| *atom == Atom::Var(var) || atom.operands().iter().any(|operand| operand.uses(var));
    let mut moving = index.terms().iter().map(|term| &term.0).filter(|atom| uses_var(atom));
    match (moving.next(), moving.next()) {
        (Some(Atom::Var(_)), None) => true,
        (Some(Atom::FloorDiv(inner, _)), None) => is_monotone(inner, var),
        _ => false,
    }
}

/// A range that holds the values of `index`, from the bounds of the loops below `depth` alone. The rest of the domain
/// would make the question much harder, and narrow only a buffer that is small anyway.
fn range_inside(stmt: &PolyStatement, depth: usize, index: &Index, solver: &Solver) -> Answer<Option<Range>> {
    let is_inner =
        |part: &&Condition| !matches!(part, Condition::Any(_)) && stmt.vars[depth..].iter().any(|&var| part.uses(var));
    solver.range(&Condition::all(stmt.domain.conjuncts().iter().filter(is_inner).cloned()), index)
}

/// The first element and the number of elements that one iteration of the first `depth` loops can reach.
fn reach(uses: &[Use], dimension: usize, depth: usize, solver: &Solver) -> Option<(Index, i64)> {
    let subscript = |(_, relation): &Use| relation.element[dimension].clone();
    let (stmt, first) = (uses[0].0, subscript(&uses[0])?);
    let at_zero = stmt.vars[depth..].iter().fold(first.clone(), |index, &var| index.replace(var, &0.into()));
    let at_start = stmt.loops[depth..].iter().rev().fold(first, |index, header| {
        let choices = header.lower.max_choices();
        index.replace(header.var, choices.iter().rfind(|x| x.as_constant().is_none()).unwrap_or(&header.lower))
    });
    let mut bases = vec![at_zero, at_start];
    bases.dedup_by(|a, b| a.terms() == b.terms());
    let around = |base: Index| {
        let mut hull = None;
        let mut asked: Option<(usize, Index, Option<Range>)> = None;
        for one in uses {
            let gap = subscript(one)? - &base;
            let (offset, moving) = (gap.constant_term(), &gap - gap.constant_term());
            let range = match &asked {
                _ if gap.as_constant().is_some() => Some(Range::exactly(0)),
                Some((order, known, range)) if *order == one.0.order && *known == moving => *range,
                _ => range_inside(one.0, depth, &moving, solver).ok()?,
            };
            asked = Some((one.0.order, moving, range));
            if let Some(Range { min, max }) = range {
                let shifted = Range { min: Some(min?.checked_add(offset)?), max: Some(max?.checked_add(offset)?) };
                hull = Range::join(hull, Some(shifted));
            }
        }
        let (min, max) = hull.and_then(|hull| hull.min.zip(hull.max))?;
        Some((base + min, max.checked_sub(min)?.checked_add(1)?))
    };
    bases.into_iter().filter_map(around).min_by_key(|found| found.1)
}
