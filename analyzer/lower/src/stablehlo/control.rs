//! Loops that count, and branches.

use fusescope_ir::{Condition, Index, ScalarType};
use fusescope_mlir::{Attribute, Block, Operation, Tree, ValueId};

use crate::carried::Slot;
use crate::counted::{Counter, not_counted};
use crate::operands::{body, operands};
use crate::table::short_name;
use crate::{Lowered, Lowering, require};

fn returned<'a>(tree: &'a Tree, block: &Block) -> &'a [ValueId] {
    block.operations.last().map_or(&[], |last| &tree[*last].operands)
}

/// The counter of a loop whose condition is only `counter < end`, and whose body adds a constant to the counter.
fn counter(tree: &Tree, op: &Operation, test: &Block, block: &Block) -> Option<Counter> {
    let is_named = |op: &Operation, name| op.is_understood() && op.dialect() != "chlo" && short_name(op) == name;
    let (&[holds], next) = (returned(tree, test), returned(tree, block)) else { return None };
    let comparison = tree.producer(holds).filter(|op| is_named(op, "compare"))?;
    let (counted, end) = match (comparison.attribute("comparison_direction")?.keyword()?, &comparison.operands[..]) {
        ("LT", &[counted, end]) | ("GT", &[end, counted]) => (counted, end),
        _ => return None,
    };
    let is_plain = |op: &Operation| op.id() == comparison.id() || is_named(op, "constant") || is_named(op, "return");
    let is_signed = comparison.attribute("compare_type").and_then(Attribute::keyword) != Some("UNSIGNED");
    let position = test.arguments.iter().position(|argument| *argument == counted)?;
    let sum = tree.producer(*next.get(position)?).filter(|op| is_named(op, "add"))?;
    let (&[a, b], own) = (&sum.operands[..], block.arguments[position]) else { return None };
    let step = tree
        .producer(if a == own { b } else { Some(a).filter(|_| b == own)? })
        .filter(|op| is_named(op, "constant"))?;
    let &[step] = &step.attribute("value")?.integers()?[..] else { return None };
    let end = match test.arguments.iter().position(|argument| *argument == end) {
        Some(at) => Some(op.operands[at]).filter(|_| next.get(at) == Some(&block.arguments[at]))?,
        None => end,
    };
    let is_counted = is_signed && end != holds && test.operations.iter().all(|op| is_plain(&tree[*op]));
    is_counted.then_some(Counter { position, end, step })
}

pub fn counted_while<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let (test, block) = (body(op, 0)?, body(op, 1)?);
    let counts = [test.arguments.len(), block.arguments.len(), op.results.len()];
    require(counts == [op.operands.len(); 3], "its operands, block arguments and results do not match")?;
    let counter = counter(this.tree, op, test, block).ok_or_else(not_counted)?;
    let constants = test.operations.iter().map(|op| &this.tree[*op]).filter(|op| short_name(op) == "constant");
    constants.collect::<Vec<_>>().into_iter().try_for_each(|constant| this.constant(constant, "value"))?;
    this.counted_loop(op, block, &counter, &(0..op.operands.len()).collect::<Vec<_>>())
}

/// An index that names no branch takes the last. An `if` takes its first where its operand is true.
pub fn case<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let selector = this.only_element(&this.view(operands::<1>(op)?[0])?)?;
    let ty = this.ir[selector].ty;
    let is_if = short_name(op) == "if";
    require(!ty.is_float() && is_if == (ty == ScalarType::BOOL), "its operand has the wrong type")?;
    require(!op.regions.is_empty() && (!is_if || op.regions.len() == 2), "it has the wrong number of regions")?;
    let selector = if is_if { this.ir.not(selector) } else { selector };
    let selector = this.ir.convert(selector, ScalarType::Index, is_if);
    let (selector, mut slots) = (this.ir.bound(selector), Vec::new());
    for result in &op.results {
        let shape = this.fixed_shape(*result)?;
        slots.push(Slot::Storage(this.storage(*result, this.element(*result)?, shape)));
    }
    let last = op.regions.len() - 1;
    for region in 0..=last {
        let is_chosen = match region == last {
            true => Condition::within(&selector, &Index::default(), &(last as i64).into()).negated(),
            false => Condition::equal(&selector, &(region as i64).into()),
        };
        this.choose(is_chosen, |this, is_chosen| {
            if !is_chosen {
                return Ok(());
            }
            let values = &this.block(body(op, region)?)?.operands;
            this.hand_over(&slots, &[], values)
        })?;
    }
    let results = this.contents(&slots, true);
    this.define_all(&op.results, results)
}
