//! A violated dependence, in the names of one pair of nests.

use fusescope_dependence::unit::{AccessId, Unit};
use fusescope_ir::{BufferKind, Program, VarId};
use fusescope_legality::ViolatedDependence;

use crate::report::{Witness, WitnessEnd};

pub fn of(violation: &ViolatedDependence, program: &Program, first: &Unit, second: &Unit) -> Witness {
    let accesses = [first.access(violation.access_ids[0]), second.access(violation.access_ids[1])];
    let end = |unit: &Unit, access_id: AccessId| WitnessEnd {
        loops: unit.loops_of(access_id.stmt).iter().map(|it| program.variables[it.var].name.clone()).collect(),
        at: unit.access(access_id).at,
        exact: unit.access(access_id).exact && accesses[0].buffer == accesses[1].buffer,
        callee: unit.stmts[access_id.stmt].call.map(|call| call.callee.clone()),
    };
    let named = |(var, value): (VarId, i64)| (program.variables[var].name.clone(), value);
    Witness {
        buffer: program.buffers[accesses[0].buffer].name.clone(),
        element: violation.element.clone(),
        source: violation.iterations[0].clone(),
        destination: violation.iterations[1].clone(),
        kind: violation.kind,
        certain: violation.certain,
        source_line: accesses[0].at.line,
        destination_line: accesses[1].at.line,
        symbols: violation.symbols(first, second).map(named).collect(),
        is_value: matches!(program.buffers[accesses[0].buffer].kind, BufferKind::Register),
        ends: [end(first, violation.access_ids[0]), end(second, violation.access_ids[1])],
    }
}
