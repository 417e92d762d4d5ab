//! The iterations of the source that one iteration of the destination needs.

use fusescope_dependence::nest_pair::{AccessPair, distinct};
use fusescope_ir::polyhedral::{primed, unprimed};
use fusescope_ir::{Atom, Condition, Index, Loop, VarId, VariableKind};
use fusescope_poly::{Answer, Solver, Unknown};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::frame::{DESTINATION, Frame};

/// The parts of a union, each once.
type Pieces = IndexSet<Condition, FxBuildHasher>;

/// A box around `{ destination[d0, d1, …] -> source[i] }`.
#[derive(Debug)]
pub struct Slice {
    /// How many loop variables of the destination are fixed, those around both nests included.
    pub depth: usize,
    /// For each loop around and in the source. Variable `k` is `dk` below `depth`, and then the slot `k - depth`.
    pub bounds: Vec<Bounds>,
    /// Wherever it needs anything of a loop, it needs the first and the last iteration within the bounds.
    pub is_tight: bool,
}

#[derive(Debug)]
pub struct Bounds {
    pub lower: Index,
    /// Exclusive.
    pub upper: Index,
    /// The slice needs every iteration of the loop.
    pub is_whole: bool,
}

impl Slice {
    /// One for each depth of the destination's own loops, from 1. Once the solver has failed to narrow a loop, or if
    /// the access pairs are not known, the other loops keep their own bounds.
    pub(crate) fn all(frame: &Frame, solver: &Solver) -> Vec<Self> {
        let (source, level) = (frame.nest_pair.first, frame.nest_pair.first.level);
        let fixed = fixed(frame);
        let single = |k: u32| Bounds { lower: VarId(k).into(), upper: Index::from(VarId(k)) + 1, is_whole: false };
        let start = |depth| Self { depth, bounds: (0..level as u32).map(single).collect(), is_tight: true };
        let mut slices: Vec<Self> = (level + 1..=fixed.len()).map(start).collect();
        let cutter =
            |at| Cutter { frame, solver, fixed: &fixed[..=level + at], context: frame.domain(DESTINATION, at) };
        let cutters: Vec<_> = (0..frame.depth()).map(cutter).collect();
        let mut has_failed = frame.is_complete.is_err();
        for (it, own_level) in source.loops() {
            // What a shallower depth needs is a projection of what the next one does, which is the smaller question.
            let mut pieces =
                if has_failed { Err(Unknown::Budget) } else { needed(frame, it, own_level, &fixed, solver) };
            for (slice, cutter) in slices.iter_mut().zip(&cutters).rev() {
                pieces = pieces.and_then(|pieces| without(pieces, fixed.get(slice.depth), solver));
                let cut = pieces.clone().and_then(|pieces| cutter.narrow(it, &Condition::any(pieces)));
                has_failed |= cut.is_err();
                slice.push(frame, it, cut, cutter.fixed);
            }
        }
        slices
    }

    fn push(&mut self, frame: &Frame, it: &Loop, cut: Answer<Option<Cut>>, fixed: &[VarId]) {
        let by_position = |index: &Index| {
            index.rename(&|var| {
                let position = fixed.iter().position(|&other| unprimed(other) == unprimed(var));
                VarId(position.unwrap_or_else(|| fixed.len() + frame.nest_pair.slot(var)) as u32)
            })
        };
        let whole = [&it.lower, &it.upper].map(by_position);
        self.is_tight &= cut.as_ref().is_ok_and(|cut| cut.as_ref().is_none_or(|cut| cut.is_tight));
        let [lower, upper] =
            cut.ok().flatten().map_or_else(|| whole.clone(), |cut| cut.ends.each_ref().map(by_position));
        self.bounds.push(Bounds { is_whole: lower == whole[0] && upper == whole[1], lower, upper });
    }
}

/// Whether two iterations of the destination, down to `depth`, need different values of a loop of the source. Unlike
/// the form of a slice's bounds, this does not hang on how a solver spells its answers.
pub(crate) fn moves(frame: &Frame, (it, own_level): (&Loop, usize), depth: usize, solver: &Solver) -> Answer<bool> {
    let (mut fixed, level) = (fixed(frame), frame.nest_pair.first.level);
    fixed.truncate(depth);
    let here = Condition::any(needed(frame, it, own_level, &fixed, solver)?);
    if !fixed[level..].iter().any(|&var| here.uses(var)) {
        return Ok(false);
    }
    let other = |var: VarId| fixed[level..].contains(&var).then(|| primed(unprimed(var), 2).into());
    let there = here.substitute(&other);
    let needs_some = there.replace(it.var, &primed(it.var, 3).into());
    solver.is_satisfiable(&Condition::all([here, needs_some, there.negated()]))
}

/// The variables of the loops around the nests and of the destination's, as access pairs name them.
fn fixed(frame: &Frame) -> Vec<VarId> {
    let source = frame.nest_pair.first;
    let around = source.loops_of(0)[..source.level].iter().chain(&frame.spines[DESTINATION].loops[..frame.depth()]);
    around.map(|it| primed(it.var, 1)).collect()
}

struct Cutter<'f, 'p> {
    frame: &'f Frame<'p>,
    solver: &'f Solver,
    /// The variables of the destination's loops, down to one depth.
    fixed: &'f [VarId],
    /// The values that they take.
    context: Condition,
}

/// The bounds of one loop.
struct Cut {
    ends: [Index; 2],
    is_tight: bool,
}

impl Cutter<'_, '_> {
    /// `None` if the destination needs no access in the loop.
    fn narrow(&self, it: &Loop, needed: &Condition) -> Answer<Option<Cut>> {
        if needed.is_false() {
            return Ok(None);
        }
        if let Some(value) = self.followed(it, needed) {
            return Ok(Some(Cut { ends: [value.clone(), value + 1], is_tight: true }));
        }
        let Some((mut lower, upper)) = self.solver.bounds(needed, it.var, &[], &self.context)? else {
            return Ok(Some(Cut { ends: [it.lower.clone(), it.upper.clone()], is_tight: false }));
        };
        let variables = &self.frame.nest_pair.program.variables;
        let is_steady = |end: &&Index| !end.any_var(&mut |var| variables[var].kind == VariableKind::Loop);
        if is_steady(&&it.lower) && it.step > 1 && !self.holds_at(needed, it, &lower) {
            lower = it.lower.plus_scaled(&(lower - &it.lower).ceil_div(it.step), it.step);
        }
        // Where the destination needs nothing, the bounds must not stray out of the loop.
        let lower = Index::max_of([&lower].into_iter().chain(Some(&it.lower).filter(is_steady)).cloned());
        let upper = Index::min_of([&upper].into_iter().chain(Some(&it.upper).filter(is_steady)).cloned());
        let [lower, upper] = [lower, upper].map(|end| self.solver.simplify(&end, &self.context));
        let ends = [with_remainders(&lower), with_remainders(&upper)];
        let last = ends[0].plus_scaled(&(&ends[1] - &ends[0] - 1).floor_div(it.step), it.step);
        let is_tight =
            is_interval(needed, it.var) || [&ends[0], &last].iter().all(|end| self.holds_at(needed, it, end));
        Ok(Some(Cut { ends, is_tight }))
    }

    /// The destination's variable that a loop with a step always equals, as two tile loops do. Bounds that are worked
    /// out from the constraints would say so only through divisions.
    fn followed(&self, it: &Loop, needed: &Condition) -> Option<Index> {
        let is_followed = |value: &Index| {
            let implies = |premise: &Condition, conclusion| self.solver.implies(premise, &conclusion) == Ok(true);
            implies(&needed.clone().and(self.context.clone()), Condition::equal(&it.var.into(), value))
                && implies(&self.context, Condition::within(value, &it.lower, &it.upper))
        };
        self.fixed.iter().filter(|_| it.step > 1).map(|&var| Index::from(var)).find(is_followed)
    }

    /// Whether `value` is needed wherever any is.
    fn holds_at(&self, needed: &Condition, it: &Loop, value: &Index) -> bool {
        let holds = |needed: &Condition| {
            let there = needed.map_indices(&|index| index.replace(it.var, value));
            self.solver.implies(&needed.clone().and(self.context.clone()), &there) == Ok(true)
        };
        // It is enough that each piece holds it, which needs no search over pairs of pieces.
        matches!(needed, Condition::Any(pieces) if pieces.iter().all(holds)) || holds(needed)
    }
}

/// `{ [d0, d1, …] -> [i] }`, in pieces: the values of one loop's variable that the destination needs.
fn needed(frame: &Frame, it: &Loop, level: usize, fixed: &[VarId], solver: &Solver) -> Answer<Pieces> {
    let is_inside =
        |access_pair: &&AccessPair| frame.nest_pair.first.stmts[access_pair.from.stmt].vars.get(level) == Some(&it.var);
    let mut pieces = Pieces::default();
    for access_pair in distinct(frame.access_pairs.iter().filter(is_inside)) {
        let pair = frame.nest_pair.pair(access_pair);
        let varying = pair.first.varying.iter().chain(&pair.second.varying).map(|symbol| &symbol.0);
        let others = pair.first.vars.iter().chain(&pair.second.vars).chain(varying).copied();
        let others: Vec<VarId> = others.filter(|var| *var != it.var && !fixed.contains(var)).collect();
        pieces.insert(solver.eliminate(&access_pair.overlap, &others)?);
    }
    Ok(pieces)
}

fn without(pieces: Pieces, var: Option<&VarId>, solver: &Solver) -> Answer<Pieces> {
    let project = |piece: Condition| match var.filter(|&&var| piece.uses(var)) {
        Some(&var) => solver.eliminate(&piece, &[var]),
        None => Ok(piece),
    };
    pieces.into_iter().map(project).collect()
}

/// Whether the condition only bounds the variable from below and above.
fn is_interval(condition: &Condition, var: VarId) -> bool {
    condition.conjuncts().iter().all(|part| match part {
        Condition::AtLeastZero(index) | Condition::Zero(index) => {
            !(index - Index::from(var) * index.coefficient(var)).uses(var)
        }
        _ => !part.uses(var),
    })
}

/// Spells `e - (e floordiv d) * d` as `e mod d`.
fn with_remainders(index: &Index) -> Index {
    let index = index.rebuild(&|atom| atom.map_operands(with_remainders));
    let rewritten = index.terms().iter().filter_map(|(atom, times)| match atom {
        Atom::FloorDiv(inner, divisor) if times % divisor == 0 => {
            let zero = inner.modulo(*divisor) + inner.floor_div(*divisor) * *divisor - &**inner;
            Some(index.plus_scaled(&zero, -times / divisor))
        }
        _ => None,
    });
    rewritten
        .filter(|it| it.terms().len() < index.terms().len())
        .min_by_key(|it| it.terms().len())
        .unwrap_or(index.clone())
}
