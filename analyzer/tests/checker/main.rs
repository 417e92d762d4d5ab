//! Plans that are broken on purpose.

use fusescope_analysis::compare;
use fusescope_check::{Fault, Prover, verify, verify_replacement};
use fusescope_generate as generate;
use fusescope_interp::Params;
use fusescope_ir::{
    Atom, BinaryOp, Condition, Index, Loop, LoopMode, LoopOrigin, Node, Program, Reduction, Subscript,
    for_each_statement_mut, guarded, has_loop, replace, walk_mut,
};
use fusescope_lower::document::Document;
use fusescope_planner::{Settings, Target, plan};
use fusescope_poly::{DEFAULT_BUDGET, Unknown};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn read(text: &str) -> Program {
    Document::read(text, false).functions.remove(0).program
}

fn verdict(original: &Program, fused: &Program) -> Result<(), Fault> {
    verify(original, fused.clone(), DEFAULT_BUDGET).map(drop).map_err(|failures| failures[0].fault)
}

/// Nests of one store each, given as `(stored, loaded…)`. Nest `n` stands on line `n + 3`.
fn nests(nests: &[(&str, &[&str])]) -> Program {
    let nest = |(stored, loaded): &(&str, &[&str])| {
        let loads = loaded.iter().enumerate().map(|(n, place)| {
            format!("%l{n} = affine.load {place} : memref<40xf32> %v{} = arith.addf %v{n}, %l{n} : f32 ", n + 1)
        });
        let (loads, last) = (loads.collect::<String>(), loaded.len());
        format!("affine.for %i = 2 to 38 {{ {loads} affine.store %v{last}, {stored} : memref<40xf32> }}\n")
    };
    read(&format!(
        "func.func @f(%A: memref<40xf32>, %B: memref<40xf32>, %v0: f32) {{\n%T = memref.alloc() : memref<40xf32>\n{}return\n}}",
        nests.iter().map(nest).collect::<String>()
    ))
}

fn outer_loops(program: &mut Program) -> Vec<&mut Loop> {
    program.body.iter_mut().filter_map(|node| if let Node::Loop(inner) = node { Some(inner) } else { None }).collect()
}

/// Moves the second nest's body into the first, iteration by iteration.
fn joined(original: &Program) -> Program {
    let mut fused = original.clone();
    let Ok([first, second]) = <[_; 2]>::try_from(outer_loops(&mut fused)) else { panic!("two nests are expected") };
    replace(&mut second.body, second.var, &first.var.into());
    first.body.append(&mut second.body);
    fused
}

#[test]
fn a_plain_fusion_passes() {
    let original = nests(&[("%T[%i]", &["%A[%i]"]), ("%B[%i]", &["%T[%i]", "%T[%i - 1]"])]);
    assert_eq!(verdict(&original, &joined(&original)), Ok(()));
}

#[test]
fn each_kind_of_dependence_is_kept() {
    let flow = nests(&[("%T[%i]", &["%A[%i]"]), ("%B[%i]", &["%T[%i + 1]"])]);
    assert_eq!(verdict(&flow, &joined(&flow)), Err(Fault::ReadsTooEarly(4)));
    let anti = nests(&[("%B[%i]", &["%A[%i - 1]"]), ("%A[%i]", &[])]);
    assert_eq!(verdict(&anti, &joined(&anti)), Err(Fault::ReadsTooLate(3)));
    let output = nests(&[("%B[%i]", &["%A[%i]"]), ("%B[%i + 1]", &[])]);
    assert_eq!(verdict(&output, &joined(&output)), Err(Fault::WritesSwapped(4)));
}

#[test]
fn a_fault_is_found_anywhere_among_many_like_writes() {
    const COUNT: usize = 12;
    let original = nests(&[("%A[%i]", &["%A[%i]"][..]); COUNT]);
    let mut fused = original.clone();
    let mut loops = outer_loops(&mut fused).into_iter();
    let first = loops.next().unwrap();
    for later in loops {
        replace(&mut later.body, later.var, &first.var.into());
        first.body.append(&mut later.body);
    }
    assert_eq!(first.body.len(), COUNT);
    assert_eq!(verdict(&original, &fused), Ok(()));
    let is_refused = |change: &dyn Fn(&mut Vec<Node>)| {
        let mut broken = fused.clone();
        change(&mut outer_loops(&mut broken)[0].body);
        verdict(&original, &broken).is_err()
    };
    for at in 0..COUNT {
        assert!(is_refused(&|body| drop(body.remove(at))), "{at} is lost");
        assert!(is_refused(&|body| body.insert(at, body[at].clone())), "{at} runs twice");
        assert!((0..at).all(|other| is_refused(&|body| body.swap(at, other))), "{at} changes places");
    }
}

#[test]
fn the_proof_of_one_buffer_does_not_cover_another_that_differs() {
    let original = nests(&[("%A[%i]", &[]), ("%B[%i]", &[])]);
    let mut shorter = original.clone();
    outer_loops(&mut shorter)[1].upper = 37.into();
    outer_loops(&mut shorter)[0].origin = LoopOrigin::Fused;
    assert_eq!(verdict(&original, &shorter), Err(Fault::WriteLost(4)));
}

#[test]
fn no_iteration_is_added_lost_or_repeated() {
    let original = nests(&[("%A[%i]", &["%A[%i]"])]);
    let mut longer = original.clone();
    outer_loops(&mut longer)[0].upper = 39.into();
    assert_eq!(verdict(&original, &longer), Err(Fault::NewIteration(3)));

    let mut shorter = original.clone();
    outer_loops(&mut shorter)[0].upper = 37.into();
    assert_eq!(verdict(&original, &shorter), Err(Fault::WriteLost(3)));

    let mut twice = original.clone();
    outer_loops(&mut twice)[0].body.extend_from_within(..);
    assert_eq!(verdict(&original, &twice), Err(Fault::ReadsTooLate(3)));
}

fn map_subscripts(program: &mut Program, change: impl Fn(&Index) -> Index) {
    for_each_statement_mut(&mut program.body, &mut |statement| {
        for subscript in statement.accesses.iter_mut().flat_map(|access| &mut access.subscripts) {
            *subscript = Subscript::Affine(change(subscript.as_affine().unwrap()));
        }
    });
}

#[test]
fn a_window_must_hold_all_that_is_live() {
    let original = read(include_str!("../planner/traps/stencil_chain.mlir"));
    let fused = plan(&original, &Settings::default()).fused;
    let with_width = |width: i64| {
        let mut resized = Program::clone(&fused);
        map_subscripts(&mut resized, |index| {
            index.rebuild(&|atom| match atom {
                Atom::Mod(inner, _) => inner.modulo(width),
                other => other.map_operands(Index::clone),
            })
        });
        verdict(&original, &resized)
    };
    assert_eq!(with_width(3), Ok(()));
    assert!(matches!(with_width(2), Err(Fault::Clobbered(_) | Fault::ReadsTooEarly(_))));
    assert!(matches!(with_width(4), Err(Fault::OutOfBounds(_))));
}

fn with_scalar_temporary(mut fused: Program) -> Program {
    let Node::Allocate(old) = fused.body[0] else { panic!("the temporary comes first") };
    let scalar = fusescope_ir::Buffer { shape: Vec::new(), replaces: Some(old), ..fused.buffers[old].clone() };
    let scalar = fused.buffers.push(scalar);
    fused.body[0] = Node::Allocate(scalar);
    for_each_statement_mut(&mut fused.body, &mut |statement| {
        for access in statement.accesses.iter_mut().filter(|access| access.buffer == old) {
            (access.buffer, access.subscripts) = (scalar, Vec::new());
        }
    });
    fused
}

#[test]
fn a_scalar_cannot_stand_for_two_live_elements() {
    let original = nests(&[("%T[%i]", &["%A[%i]"]), ("%B[%i]", &["%T[%i - 1]"])]);
    assert_eq!(verdict(&original, &with_scalar_temporary(joined(&original))), Err(Fault::Clobbered(4)));
}

#[test]
fn the_later_of_two_like_writes_clobbers_what_was_stored_between_them() {
    let original = read(
        "func.func @f(%a: f32, %b: f32, %B: memref<8xf32>) {
           %T = memref.alloc() : memref<8x2xf32>
           affine.for %i = 0 to 8 {
             affine.store %a, %T[%i, 1] : memref<8x2xf32>
             affine.store %b, %T[%i, 0] : memref<8x2xf32>
             affine.store %a, %T[%i, 1] : memref<8x2xf32>
             %x = affine.load %T[%i, 0] : memref<8x2xf32>
             affine.store %x, %B[%i] : memref<8xf32>
           }
           return
         }",
    );
    assert_eq!(verdict(&original, &with_scalar_temporary(original.clone())), Err(Fault::Clobbered(7)));
}

#[test]
fn statements_keep_their_subscripts_and_scopes() {
    let original = nests(&[("%T[%i]", &["%A[%i]"]), ("%B[%i]", &["%T[%i]"])]);
    let mut shifted = joined(&original);
    map_subscripts(&mut shifted, |index| index + 1);
    assert_eq!(verdict(&original, &shifted), Err(Fault::Altered(3)));

    let mut late = joined(&original);
    late.body.swap(0, 1);
    assert_eq!(verdict(&original, &late), Err(Fault::OutOfScope(3)));
}

#[test]
fn scratch_holds_what_it_held_in_the_same_iteration() {
    let original = read(
        "func.func @f(%x: f32) {\naffine.for %i = 1 to 8 {\n%T = memref.alloc(%i) : memref<?xf32>
        affine.store %x, %T[%i - 1] : memref<?xf32>\n}\nreturn\n}",
    );
    let mut from_zero = original.clone();
    let outer = &mut outer_loops(&mut from_zero)[0];
    (outer.lower, outer.upper) = (0.into(), 7.into());
    replace(&mut outer.body, outer.var, &(Index::from(outer.var) + 1));
    assert_eq!(verdict(&original, &from_zero), Err(Fault::Altered(4)));

    let (buffer, _) = original.buffers.iter().next().unwrap();
    let with_extent = |extent: i64| {
        let mut resized = original.clone();
        resized.buffers[buffer].shape = vec![extent.into()];
        verdict(&original, &resized)
    };
    assert_eq!([6, 7].map(with_extent), [Err(Fault::Altered(4)), Ok(())]);
}

#[test]
fn opaque_operations_keep_their_order() {
    let original = read(
        "func.func @f(%A: memref<4xf32>) {\n\"x.first\"(%A) : (memref<4xf32>) -> ()\n\"x.second\"(%A) : (memref<4xf32>) -> ()\nreturn\n}",
    );
    let mut swapped = original.clone();
    swapped.body.reverse();
    assert_eq!(verdict(&original, &swapped), Err(Fault::Moved(3)));
}

#[test]
fn an_opaque_operation_keeps_its_iterations() {
    let original = read("func.func @f() {\naffine.for %i = 0 to 8 {\n\"x.tick\"() : () -> ()\n}\nreturn\n}");
    let guarded_below = |end: i64| {
        let mut longer = original.clone();
        let outer = &mut outer_loops(&mut longer)[0];
        outer.upper = 12.into();
        outer.body = guarded(Condition::less(&outer.var.into(), &end.into()), outer.body.clone());
        verdict(&original, &longer)
    };
    assert_eq!([7, 8, 9].map(guarded_below), [Err(Fault::Moved(3)), Ok(()), Err(Fault::Moved(3))]);
}

#[test]
fn without_an_answer_nothing_is_confirmed() {
    let original = nests(&[("%T[%i]", &["%A[%i]"]), ("%B[%i]", &["%T[%i + 1]"])]);
    assert_eq!(verify(&original, joined(&original), 1).unwrap_err()[0].fault, Fault::Unknown(Unknown::Budget));
}

fn marked(original: &Program, modes: &[LoopMode]) -> Result<(), Fault> {
    let (mut program, mut modes) = (original.clone(), modes.iter().cloned());
    walk_mut(&mut program.body, &mut |node| {
        if let Node::Loop(inner) = node {
            inner.mode = modes.next().unwrap();
        }
    });
    verify_replacement(
        &Condition::TRUE,
        (original, original.body.clone()),
        (original, program.body),
        &Prover::new(DEFAULT_BUDGET),
    )
}

#[test]
fn a_parallel_loop_carries_nothing() {
    let parallel = |stored, loaded| marked(&nests(&[(stored, &[loaded])]), &[LoopMode::Parallel]);
    assert_eq!(parallel("%A[%i]", "%A[%i]"), Ok(()));
    assert_eq!(parallel("%A[%i]", "%B[%i + 1]"), Ok(()));
    assert_eq!(parallel("%A[%i]", "%A[%i - 1]"), Err(Fault::Race(3)));
    assert_eq!(parallel("%A[%i]", "%A[%i + 1]"), Err(Fault::Race(3)));
    assert_eq!(parallel("%A[%i floordiv 2]", "%B[%i]"), Err(Fault::Race(3)));
}

#[test]
fn a_reduction_shares_only_the_accumulator_that_it_lists() {
    let reduction = |loaded: &[&str], element: i64, op| {
        let original = nests(&[("%A[0]", loaded)]);
        let (buffer, _) = original.buffers.iter().next().unwrap();
        marked(&original, &[LoopMode::Reduction(vec![Reduction { buffer, element: vec![element.into()], op }])])
    };
    assert_eq!(reduction(&["%A[0]", "%B[%i]"], 0, BinaryOp::AddF), Ok(()));
    assert_eq!(reduction(&["%A[0]", "%B[%i]"], 1, BinaryOp::AddF), Err(Fault::Race(3)));
    assert_eq!(reduction(&["%A[0]", "%B[%i]"], 0, BinaryOp::MulF), Err(Fault::Race(3)));
    assert_eq!(reduction(&["%A[0]", "%A[%i - 2]"], 0, BinaryOp::AddF), Err(Fault::Race(3)));
}

#[test]
fn a_statement_sees_the_bound_that_its_own_iteration_read() {
    let original = read(
        "func.func @f(%N: memref<8xindex>, %A: memref<8x64xf32>, %x: f32) {\naffine.for %i = 1 to 7 {
        %n = memref.load %N[%i] : memref<8xindex>\n%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
        scf.for %j = %c0 to %n step %c1 { memref.store %x, %A[%i, %j] : memref<8x64xf32> }\n}\nreturn\n}",
    );
    let mut from_zero = original.clone();
    let outer = &mut outer_loops(&mut from_zero)[0];
    (outer.lower, outer.upper) = (0.into(), 6.into());
    replace(&mut outer.body, outer.var, &(Index::from(outer.var) + 1));
    assert_eq!(verdict(&original, &from_zero), Ok(()));

    let outer = &mut outer_loops(&mut from_zero)[0];
    let last = outer.body.len() - 1;
    replace(&mut outer.body[last..], outer.var, &(-Index::from(outer.var) + 5));
    assert!(matches!(verdict(&original, &from_zero), Err(Fault::Moved(_))));
}

/// One slip of the kinds that a planner could make, at a random place.
fn damage(program: &mut Program, random: &mut SmallRng) {
    let mut count = 0;
    walk_mut(&mut program.body, &mut |_| count += 1);
    let (mut countdown, kind, by) = (random.random_range(1..=count), random.random_range(0..6), [-1, 1][count % 2]);
    walk_mut(&mut program.body, &mut |node| {
        countdown = countdown.wrapping_sub(1);
        match node {
            _ if countdown != 0 => {}
            Node::Loop(inner) => match kind {
                0 => inner.upper = &inner.upper + by,
                1 => inner.body.reverse(),
                2 => inner.body.extend(inner.body.last().filter(|last| !has_loop(std::slice::from_ref(last))).cloned()),
                3 => replace(&mut inner.body, inner.var, &(&inner.upper + &inner.lower - 1 - inner.var)),
                4 => {
                    let half = inner.body.len() / 2;
                    replace(&mut inner.body[half..], inner.var, &(Index::from(inner.var) + by));
                }
                _ => inner.body.truncate(inner.body.len().saturating_sub(1)),
            },
            Node::If(branch) => branch.condition = branch.condition.map_indices(&|index| index + by),
            Node::Statement(statement) => {
                let places = statement.accesses.len().max(1);
                if let Some(access) = statement.accesses.get_mut(kind % places)
                    && let Some(Subscript::Affine(index)) = access.subscripts.last_mut()
                {
                    *index = &*index + by;
                }
            }
            _ => {}
        }
    });
}

#[test]
fn what_passes_computes_the_same() {
    let seeds = fusescope_testing::seeds(150);
    let cases = seeds.end - seeds.start;
    let params: Params = [("n", "5"), ("m", "7")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let mut rejected = 0;
    for seed in seeds {
        let original = read(&generate::program(seed));
        let target = [Target::Cpu, Target::Gpu][seed as usize % 2];
        let fused = plan(&original, &Settings { target, ..Settings::default() }).fused;
        let mut random = SmallRng::seed_from_u64(seed);
        for _ in 0..4 {
            let mut damaged = Program::clone(&fused);
            damage(&mut damaged, &mut random);
            if verdict(&original, &damaged).is_err() {
                rejected += 1;
                continue;
            }
            let comparison = compare::programs(&original, &damaged, &params, seed);
            assert_eq!(comparison.map(|it| it.difference), Ok(None), "seed {seed}");
        }
    }
    assert!(rejected >= cases, "only {rejected} damaged plans were rejected");
}
