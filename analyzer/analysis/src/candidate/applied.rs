//! The schedule that a plan gave some nests, read from the fused program.

use fusescope_dependence::unit::Unit;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Atom, Index, Loop, Program, VarId, VariableKind};
use fusescope_legality::frame::runs_once;
use fusescope_legality::{Dimension, LoopChoice, Schedule};

use super::outcome::Copy;

/// Each nest with one of its statements' copies. `shared` are the loops around all of those. The schedule ends where a
/// loop is not one of each nest.
pub fn schedule(fused: &Program, nests: &[(&Unit, &Copy)], shared: &[VarId]) -> Schedule {
    let level = nests[0].0.level;
    let origins: Option<Vec<&PolyStatement>> = nests.iter().map(|(unit, copy)| origin(unit, copy)).collect();
    let (mut schedule, Some(origins)) = (Schedule::default(), origins) else { return Schedule::default() };
    let unused = |schedule: &Schedule, nest: usize| {
        let loops = origins[nest].loops[level..].iter().copied().enumerate();
        loops.filter(|(_, it)| schedule.of(nest).all(|used| used.var != it.var)).collect::<Vec<_>>()
    };
    let is_own = |&&var: &&VarId| !nests[0].1.statement.instance[..level].iter().any(|value| value.uses(var));
    let mut own = shared.iter().filter(is_own);
    loop {
        // The planner drops the loops that run once, and a candidate counts them.
        let single = |nest: usize| {
            let (position, it) = *unused(&schedule, nest).first()?;
            let value = nests[nest].1.statement.instance[level + position].as_constant().filter(|_| runs_once(it))?;
            Some(LoopChoice { offset: (-value).into(), ..LoopChoice::plain(position, it.var) })
        };
        if single(0).and(single(nests.len() - 1)).is_some() {
            let dimension = (0..nests.len()).map(single).collect();
            schedule.dimensions.push(dimension);
            continue;
        }
        let Some(&var) = own.next() else { return schedule };
        let choose = |nest: usize| {
            let value = |position: usize| &nests[nest].1.statement.instance[level + position];
            let (position, it) = unused(&schedule, nest).into_iter().find(|it| value(it.0).uses(var))?;
            choice(fused, position, it, value(position), var).map(Some)
        };
        let Some(dimension) = (0..nests.len()).map(choose).collect::<Option<Dimension>>() else { return schedule };
        schedule.dimensions.push(dimension);
    }
}

fn origin<'p>(unit: &Unit<'p>, copy: &Copy) -> Option<&'p PolyStatement<'p>> {
    unit.stmts.iter().find(|stmt| stmt.statement().is_some_and(|it| it.id == copy.statement.id))
}

/// Solves `it.var = value` for the fused loop's variable. The loops inside that one run along a strip.
fn choice(fused: &Program, position: usize, it: &Loop, value: &Index, time: VarId) -> Option<LoopChoice> {
    let rest =
        |index: &Index| index.substitute(&|var| (fused.variables[var].kind == VariableKind::Loop).then(Index::default));
    let (scale, offset, strip) = match (value.coefficient(time), value.terms()) {
        (0, [(Atom::FloorDiv(inner, divisor), 1)]) if inner.coefficient(time).abs() == 1 => {
            let sign = inner.coefficient(time);
            (sign * divisor, (rest(inner) + divisor * value.constant_term()) * -sign, 1)
        }
        (0, _) => return None,
        (pace @ 1.., _) => (1, -rest(value), pace),
        (pace, _) => (-1, rest(value) + (-pace - it.step).max(0), -pace),
    };
    Some(LoopChoice { position, var: it.var, scale, offset, strip })
}
