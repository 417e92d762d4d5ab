//! Nests join a loop around a call or an opaque operation, whose own iterations stay as they are.

use fusescope_planner::{Plan, Refusal, Strategy, Target};

use crate::support::{groups, on, outcome, planned, read, scratch};

const SHOW: &str = r#""test.show"(%v, %i) : (f32, index) -> ()"#;

/// Two nests over `%i`. Each gives the loop's range, the element that it loads, and what it does with the value `%v`.
fn plan(nests: [(&str, &str, &str); 2]) -> Plan {
    let nest = |(range, element, rest)| {
        format!("affine.for %i = {range} {{ %v = affine.load {element} : memref<24xf32> {rest} }}\n")
    };
    let text = format!(
        "func.func @f(%A: memref<24xf32>, %B: memref<24xf32>) {{\n%T = memref.alloc() : memref<24xf32>\n{}return\n}}",
        nests.map(nest).concat()
    );
    planned(&read(&text), &on(Target::Cpu))
}

fn store(element: &str) -> String {
    format!("affine.store %v, {element} : memref<24xf32>")
}

#[test]
fn a_producer_joins_a_consumer_that_is_opaque() {
    let plan = plan([("0 to 24", "%A[%i]", &store("%T[%i]")), ("0 to 23", "%T[%i + 1]", SHOW)]);
    assert_eq!(groups(&plan), [[0, 1]]);
    assert_eq!(scratch(&plan).concat(), [0; 0]);
}

#[test]
fn it_is_the_other_nest_that_turns_round() {
    let plan = plan([("0 to 24", "%A[%i]", &(store("%T[%i]") + SHOW)), ("0 to 24", "%T[23 - %i]", &store("%B[%i]"))]);
    assert_eq!(outcome(&plan, 0, 1).strategies, [Strategy::Reverse]);
}

#[test]
fn a_host_is_not_cut_into_strips() {
    let plan = plan([("0 to 12", "%A[%i]", &store("%T[%i]")), ("0 to 24", "%T[%i floordiv 2]", SHOW)]);
    assert_eq!(groups(&plan), [[0, 1]]);
    assert!(!outcome(&plan, 0, 1).strategies.contains(&Strategy::Tile));
}

#[test]
fn the_operations_of_two_hosts_do_not_take_turns() {
    let plan = plan([("0 to 24", "%A[%i]", &(store("%T[%i]") + SHOW)), ("0 to 24", "%T[%i]", SHOW)]);
    assert_eq!(outcome(&plan, 0, 1).refusal, Some(Refusal::Rigid { line: 4 }));
}

#[test]
fn an_operation_that_can_reach_the_buffer_keeps_the_nests_apart() {
    let show_all = r#""test.show"(%T) : (memref<24xf32>) -> ()"#;
    let plan = plan([("0 to 24", "%A[%i]", &store("%T[%i]")), ("0 to 24", "%T[%i]", show_all)]);
    assert_eq!(outcome(&plan, 0, 1).refusal, Some(Refusal::Dependence));
}
