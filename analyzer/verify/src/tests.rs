//! Holds each prover to the interpreter by itself, on mutants. Through `judge`, the terms would shield the dataflow.

use fusescope_generate::{program, tensor_program};
use fusescope_interp::Params;
use fusescope_ir::{BinaryOp, Id, Index, Loop, Node, Op, Program, Subscript, VarId, walk, walk_mut};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::pair::Pair;
use crate::sizes::{Chooser, Sizes};
use crate::terms::Comparison;
use crate::text::Listing;
use crate::{DEFAULT_BUDGET, Source, dataflow, refute};

/// Changes one node, chosen at random. Some changes keep the results.
fn mutate(program: &mut Program, random: &mut SmallRng) {
    let mut count = 0;
    walk(&program.body, &mut |node| count += usize::from(matches!(node, Node::Loop(_) | Node::Statement(_))));
    let (mut before, nudge) = (random.random_range(0..count.max(1)) as isize, *[-1, 1].choose(random).unwrap());
    let (reversed, other) = (VarId::new(program.variables.len()), random.random::<u32>() as usize);
    program.new_variable("%reversed", fusescope_ir::VariableKind::Loop);
    walk_mut(&mut program.body, &mut |node| {
        before -= isize::from(matches!(node, Node::Loop(_) | Node::Statement(_)));
        match node {
            _ if before != -1 => {}
            Node::Loop(inner) => match random.random_range(0..6) {
                0 => inner.lower = &inner.lower + nudge,
                1 => inner.upper = &inner.upper + nudge,
                // Wrong only at sizes past the usual ones.
                2 => inner.upper = Index::min_of([inner.upper.clone(), 7.into()]),
                3 => inner.step += 1,
                4 => reverse(inner, reversed),
                _ => inner.body.retain(|node| !matches!(node, Node::If(_))),
            },
            Node::Statement(statement) if random.random_bool(0.6) => {
                let mut subscripts: Vec<_> = statement.accesses.iter_mut().flat_map(|it| &mut it.subscripts).collect();
                let count = subscripts.len().max(1);
                if let Some(Subscript::Affine(index)) = subscripts.get_mut(other % count) {
                    *index = if nudge > 0 { index.floor_div(2) } else { Index::max_of([&*index - 1, 0.into()]) };
                }
            }
            Node::Statement(statement) => {
                let mut body = statement.body.to_vec();
                let instruction = &mut body[other % statement.body.len()];
                instruction.op = match instruction.op {
                    Op::Binary(BinaryOp::AddF, a, b) if nudge > 0 => Op::Binary(BinaryOp::SubF, a, b),
                    Op::Binary(kind, a, b) => Op::Binary(kind, b, a),
                    Op::Constant(bits) if instruction.ty.is_float() => Op::Constant(bits ^ 1 << 9),
                    op => op,
                };
                statement.body = body.into();
            }
            _ => {}
        }
    });
}

fn reverse(inner: &mut Loop, counter: VarId) {
    if inner.step == 1 {
        fusescope_ir::replace(&mut inner.body, inner.var, &(&inner.upper + &inner.lower - 1 - counter));
        inner.var = counter;
    }
}

#[test]
fn neither_prover_passes_a_mutant_that_the_interpreter_tells_apart() {
    let (mut differing, mut proved, seeds) = (0, 0, fusescope_testing::seeds(60));
    for seed in seeds.clone() {
        let text = if seed % 4 == 3 { tensor_program(seed) } else { program(seed) };
        let sources = [Source { name: "generated", text: &text }];
        let (listing, params) = (Listing::whole(&sources, 0), Params::new());
        let original = &listing.document.functions[0].program;
        for variant in 0..4 {
            let mut mutant = original.clone();
            mutate(&mut mutant, &mut SmallRng::seed_from_u64(seed << 8 | variant));
            let pair = Pair::new([(&listing, original), (&listing, &mutant)]).unwrap();
            let chooser = Chooser::new(&pair, &params);
            let usual = chooser.choose(&Sizes::new()).unwrap();
            let holds_for_all = dataflow::prove(&pair, &usual, DEFAULT_BUDGET).is_ok();
            let mut all: Vec<Sizes> =
                [8, 2, 1, 0].map(|size| chooser.steering.iter().map(|var| (*var, size)).collect()).into();
            all = all.iter().map(|wanted| chooser.choose(wanted).unwrap()).chain([usual]).collect();
            all.dedup();
            let mut differs = false;
            for sizes in &all {
                let work = refute::MOST_WORK / 2;
                let Ok(Some(_)) = refute::search(&pair, &chooser.params(sizes), work, seed) else { continue };
                let holds_here = Comparison::new(&pair, sizes).is_ok_and(|mut it| it.difference().is_none());
                assert!(!holds_here, "seed {seed}, variant {variant}: the terms are equal at {sizes:?}\n{text}");
                assert!(!holds_for_all, "seed {seed}, variant {variant}: isl overlooks {sizes:?}\n{text}");
                differs = true;
            }
            (differing, proved) = (differing + usize::from(differs), proved + usize::from(holds_for_all));
        }
    }
    let count = seeds.count();
    assert!(differing >= count && proved >= count / 2, "{differing} mutants differ, and {proved} are proved");
}
