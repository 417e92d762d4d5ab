//! What becomes of temporaries.

use fusescope_planner::Target;
use fusescope_planner::forecast::{Forecast, bytes};

use crate::support::{on, planned, scratch, squares, verified};

fn scratch_after_copy(consumer: (usize, &str)) -> Vec<Vec<i64>> {
    scratch(&verified(&squares(200, &[(0, "T[%i, %j] = A[%i, %j]"), consumer]), &on(Target::Cpu)))
}

#[test]
fn a_temporary_shrinks_to_what_is_live() {
    assert_eq!(scratch_after_copy((0, "B[%i, %j] = T[%i, %j]")), [[0; 0]]);
    assert_eq!(scratch_after_copy((0, "B[%i, %j] = T[%i, %j] + T[%i, 199 - %j] + T[%i, 0]")), [[200]]);
    assert_eq!(scratch_after_copy((1, "B[%i, %j] = T[%i - 1, %j] + T[%i + 1, %j]")), [[3, 200]]);
}

#[test]
fn what_the_caller_sees_stays_whole() {
    let program = squares(24, &[(0, "B[%i, %j] = A[%i, %j]"), (4, "C[%i, %j] = B[%i, %j]")]);
    let plan = verified(&program, &on(Target::Cpu));
    assert_eq!((plan.groups.len(), scratch(&plan).len()), (1, 0));
}

#[test]
fn stores_that_nothing_reads_go_with_their_buffers() {
    let nests = [(0, "T[%i, %j] = C[%i, %j]"), (0, "U[%i, %j] = T[%i, %j]"), (0, "B[%i, %j] = A[%i, %j]")];
    let plan = verified(&squares(24, &nests), &on(Target::Cpu));
    assert_eq!((plan.removed.len(), scratch(&plan).len()), (2, 0));
}

#[test]
fn traffic_falls_by_the_temporary() {
    let plan = planned(&squares(1024, &[(0, "T[%i, %j] = A[%i, %j]"), (0, "B[%i, %j] = T[%i, %j]")]), &on(Target::Cpu));
    let Forecast { before, after, .. } = plan.forecast.unwrap();
    assert_eq!((bytes(&before), bytes(&after)), (Some(16 << 20), Some(8 << 20)));
}
