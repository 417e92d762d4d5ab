//! A load that does not happen gives zero. Where nothing can see that zero, the load is as good as one without a guard,
//! and a pass may replace it by one.

use std::collections::BTreeSet;

use fusescope_ir::{BinaryOp, Op, ScalarType, Statement, Value};

/// Values of type `i1`, each with the truth that it has.
type Facts = BTreeSet<(Value, bool)>;

/// For each access, whether it is a guarded load whose value matters only where its guard holds.
pub fn unobserved(statement: &Statement) -> Vec<bool> {
    let mut unobserved = vec![false; statement.accesses.len()];
    if statement.accesses.iter().all(|access| access.when.is_none()) {
        return unobserved;
    }
    // What holds whenever a value matters. `None` until it has a use.
    let mut given: Vec<Option<Facts>> = vec![None; statement.body.len()];
    for (position, instruction) in statement.body.iter().enumerate().rev() {
        let own = given[position].take();
        let mut used = |value: Value, facts: Facts| {
            let known = &mut given[value.0 as usize];
            *known = Some(known.as_ref().map_or(facts.clone(), |known| known & &facts));
        };
        let under = |facts: &Facts, truth: Value, holds: bool| facts | &implied(statement, truth, holds);
        match (instruction.op, own) {
            (Op::Store(access, stored), _) => {
                let access = &statement.accesses[access];
                used(stored, access.when.map(|when| implied(statement, when, true)).unwrap_or_default());
                statement.operands(instruction.op).skip(1).for_each(|operand| used(operand, Facts::new()));
            }
            (op @ Op::Load(access), own) => {
                if let (Some(when), Some(own)) = (statement.accesses[access].when, &own) {
                    unobserved[access] = implied(statement, when, true).is_subset(own);
                }
                statement.operands(op).for_each(|operand| used(operand, Facts::new()));
            }
            (_, None) => {}
            (Op::Select(truth, yes, no), Some(own)) => {
                used(yes, under(&own, truth, true));
                used(no, under(&own, truth, false));
                used(truth, own);
            }
            (op, Some(own)) => op.operands().for_each(|operand| used(operand, own.clone())),
        }
    }
    unobserved
}

/// The facts that together say that an `i1` has this truth.
fn implied(statement: &Statement, truth: Value, holds: bool) -> Facts {
    let (mut facts, mut seen, mut waiting) = (Facts::new(), Facts::new(), vec![(truth, holds)]);
    while let Some((value, holds)) = waiting.pop() {
        debug_assert_eq!(statement.body[value.0 as usize].ty, ScalarType::BOOL);
        match statement.op(value) {
            _ if !seen.insert((value, holds)) => {}
            Op::Binary(BinaryOp::And, a, b) if holds => waiting.extend([(a, true), (b, true)]),
            Op::Binary(BinaryOp::Xor, a, b) if statement.op(b) == Op::Constant(1) => waiting.push((a, !holds)),
            _ => _ = facts.insert((value, holds)),
        }
    }
    facts
}
