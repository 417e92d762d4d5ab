//! Both provers run a parallel loop in order. That is all it can do only if its iterations are independent.

use fusescope_dependence::carried::{Carried, carried_by};
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{BufferKind, Loop, LoopOrigin, Program, Reduction, walk};
use fusescope_poly::{DEFAULT_BUDGET, Solver, SolverKind};

use crate::pair::Pair;

#[derive(Clone, Copy, PartialEq)]
enum Hazard {
    Race,
    /// The loop declares a reduction of floats, and leaves its order open.
    Rounding,
}

/// Why the second program's result may depend on how its parallel loops are run.
pub fn obstacle(pair: &Pair) -> Option<String> {
    let [first, second] = &pair.sides;
    let is_new = |hazard| hazard == Hazard::Race || hazards(&first.program).iter().all(|it| it.1 != hazard);
    let (inner, hazard) = hazards(&second.program).into_iter().find(|(_, hazard)| is_new(*hazard))?;
    let what = match hazard {
        Hazard::Race => "its iterations may race",
        Hazard::Rounding => "may reduce floats in any order",
    };
    Some(format!("the loop at {} is parallel, and {what}", second.listing.cite(inner.at)))
}

fn hazards(program: &Program) -> Vec<(&Loop, Hazard)> {
    let (mut found, solver) = (Vec::new(), Solver::of_kind(SolverKind::Isl, DEFAULT_BUDGET));
    let mut is_parallel = false;
    walk(&program.body, &mut |node| is_parallel |= node.as_loop().is_some_and(is_written_parallel));
    let stmts = if is_parallel { PolyStatement::all(program) } else { Vec::new() };
    let is_declared = |update: &Reduction| matches!(program.buffers[update.buffer].kind, BufferKind::Register);
    let is_exact = |update: &Reduction| !program.buffers[update.buffer].element.is_float();
    for level in 0..stmts.iter().map(|stmt| stmt.vars.len()).max().unwrap_or(0) {
        for inside in stmts.chunk_by(|a, b| a.vars.get(level) == b.vars.get(level)) {
            let Some(inner) = inside[0].loops.get(level).filter(|inner| is_written_parallel(inner)) else { continue };
            match carried_by(inside, level, &solver) {
                Carried::Nothing => {}
                Carried::Updates(all) if all.iter().all(is_declared) => {
                    found.extend((!all.iter().all(is_exact)).then_some((*inner, Hazard::Rounding)));
                }
                _ => found.push((*inner, Hazard::Race)),
            }
        }
    }
    found
}

fn is_written_parallel(inner: &Loop) -> bool {
    inner.origin == LoopOrigin::WrittenParallel
}
