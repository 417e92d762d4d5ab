//! Many nests that share one buffer.

use fusescope_analysis::compare;
use fusescope_analyzer::fuse;
use fusescope_cost::Price;
use fusescope_interp::Params;
use fusescope_ir::{Node, StatementId};
use fusescope_planner::Target;

use crate::support::{groups, on, read, squares, verified};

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

/// So many parts, each of its own producer, and one consumer of the whole.
fn concatenation(count: usize) -> String {
    let (part, whole) = ("tensor<2x8xf32>", format!("tensor<{}x8xf32>", 2 * count));
    let list = |each: &dyn Fn(usize) -> String| (0..count).map(each).collect::<Vec<_>>().join(", ");
    let exp = |at| format!("%p{at} = linalg.exp ins(%x{at} : {part}) outs(%empty : {part}) -> {part}\n");
    format!(
        "func.func @f({}) -> {whole} {{
           %empty = tensor.empty() : {part}
           {}%all = tensor.concat dim(0) {} : ({}) -> {whole}
           %out = linalg.tanh ins(%all : {whole}) outs(%all : {whole}) -> {whole}
           return %out : {whole}
         }}",
        list(&|at| format!("%x{at}: {part}")),
        (0..count).map(exp).collect::<String>(),
        list(&|at| format!("%p{at}")),
        list(&|_| part.to_owned()),
    )
}

#[test]
fn an_iteration_tests_few_of_the_parts_of_a_concatenation() {
    fn most_tests(block: &[Node]) -> usize {
        let deepest = |node: &Node| node.blocks().map(most_tests).into_iter().max().unwrap_or(0);
        block.iter().map(|node| usize::from(matches!(node, Node::If(_))) + deepest(node)).sum()
    }
    let text = concatenation(40);
    let (original, fused) = (read(&text), read(&fuse(&text, &Default::default()).text.unwrap()));
    assert_eq!(compare::programs(&original, &fused, &Params::new(), 0).unwrap().difference, None);
    assert_eq!(most_tests(&original.body), 40);
    assert!(fused.nests.len() == 1 && most_tests(&fused.body) <= 12, "{}", most_tests(&fused.body));
}

#[test]
fn a_stage_that_repeats_has_the_price_that_it_has_alone() {
    let prices = |stages: usize| {
        let stage = [(1, "A[%i, %j] = B[%i + 1, %j] + B[%i, %j - 1]"), (0, "B[%i, %j] = A[%j, %i]")];
        let plan = fusescope_planner::plan(&squares(512, &stage.repeat(stages)), &on(Target::Gpu));
        plan.forecast.unwrap().before
    };
    let (alone, repeated) = (prices(1), prices(40));
    assert_eq!((alone.len(), repeated.len()), (2, 80));
    for (at, price) in repeated.iter().enumerate() {
        let statements = vec![StatementId(at as u32)];
        assert_eq!(*price, Price { statements, ..alone[at % 2].clone() });
    }
}
