//! Many nests that share one buffer.

use fusescope_planner::Target;

use crate::support::{groups, on, squares, verified};

#[test]
fn updates_of_one_buffer_are_weighed_only_with_their_neighbours() {
    let weighed = |count: usize| {
        let plan = verified(&squares(8, &vec![(0, "A[%i, %j] = A[%i, %j]"); count]), &on(Target::Cpu));
        assert_eq!(groups(&plan), [(0..count).collect::<Vec<_>>()]);
        plan.outcomes.len()
    };
    let [few, more, most] = [34, 38, 42].map(weighed);
    assert_eq!(most - more, more - few);
}

#[test]
fn a_partial_update_does_not_hide_an_earlier_write() {
    let mut nests = vec![(0, "A[%i, %j] = B[%i, %j]")];
    nests.extend([(2, "A[%i, %j] = A[%i, %j]"); 36]);
    nests.push((0, "C[%i, %j] = A[7 - %i, %j]"));
    let plan = verified(&squares(8, &nests), &on(Target::Cpu));
    assert!(plan.outcomes.iter().any(|it| (it.source.0, it.destination.0) == (0, 37)));
}
