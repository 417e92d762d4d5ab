//! Dependences, loop kinds and bound errors against a list of every access that a generated program executes.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_dependence::bounds::{self, Side};
use fusescope_dependence::carried::classify;
use fusescope_generate::{Event, Features, program_with, trace};
use fusescope_interp::{Inputs, Params};
use fusescope_ir::source::OpId;
use fusescope_ir::{BufferKind, Loop, LoopMode, LoopOrigin, Node, Program, VarId, walk, walk_mut};
use fusescope_lower::document::Document;
use fusescope_poly::{DEFAULT_BUDGET, Solver};
use fusescope_remarks::{Kind, remarks};

use crate::support::{for_each_program, read, sizes};

const CONSTANT: Features = Features { symbols: false, indirection: true, out_of_bounds: false };

fn symbols(program: &Program, params: &Params) -> BTreeMap<VarId, i64> {
    Inputs::choose(program, params, Vec::new(), 0).unwrap().symbols(program)
}

/// The loops of the source around each statement, by its id.
fn loops_around(program: &Program) -> BTreeMap<u32, Vec<&Loop>> {
    let mut around = BTreeMap::<u32, Vec<&Loop>>::new();
    walk(&program.body, &mut |node| {
        let Some(outer) = node.as_loop().filter(|outer| outer.origin != LoopOrigin::Lanes) else { return };
        walk(&outer.body, &mut |inner| {
            if let Node::Statement(statement) = inner {
                around.entry(statement.id.0).or_default().push(outer);
            }
        });
    });
    around
}

/// Two accesses to one cell, at least one of them a write, in order of execution.
struct Conflict<'a> {
    first: &'a Event<'a>,
    second: &'a Event<'a>,
    shared: &'a [&'a Loop],
    distances: Vec<i64>,
}

impl Conflict<'_> {
    /// The outermost shared loop in which the iterations differ.
    fn level(&self) -> Option<usize> {
        self.distances.iter().position(|distance| *distance != 0)
    }
}

fn for_each_conflict(program: &Program, params: &Params, mut visit: impl FnMut(Conflict)) {
    let (events, around) = (trace(program, &symbols(program, params)).unwrap(), loops_around(program));
    let loops = |event: &Event| around.get(&event.statement.id.0).map_or(&[][..], |loops| loops);
    // Only the events of a cell, and those that may be anywhere in its buffer, can meet it.
    let mut earlier = BTreeMap::<_, BTreeMap<Option<Vec<i64>>, Vec<&Event>>>::new();
    for second in &events {
        let cells = earlier.entry((second.access.buffer, second.allocation)).or_default();
        let cell: Option<Vec<i64>> = second.element.iter().copied().collect();
        let near: Vec<_> = match cell {
            Some(_) => [&cell, &None].into_iter().filter_map(|cell| cells.get(cell)).collect(),
            None => cells.values().collect(),
        };
        for first in near.into_iter().flatten() {
            if (first.access.is_write() || second.access.is_write()) && first.may_meet(second) {
                let count = loops(first).iter().zip(loops(second)).take_while(|(a, b)| a.var == b.var).count();
                let distances = (0..count).map(|level| second.iteration[level] - first.iteration[level]).collect();
                visit(Conflict { first, second, shared: &loops(first)[..count], distances });
            }
        }
        cells.entry(cell).or_default().push(second);
    }
}

/// The number that remarks give each `affine.load` and `affine.store` of the first function.
fn access_numbers(document: &Document) -> BTreeMap<OpId, usize> {
    let mut numbers = BTreeMap::new();
    document.tree.walk(document.functions[0].program.at.op, &mut |op| {
        if matches!(&*op.name, "affine.load" | "affine.store") {
            numbers.insert(op.id(), numbers.len());
        }
    });
    numbers
}

/// By source, destination and depth: the least and greatest distance in each shared loop. Empty for `true`.
type Dependences = BTreeMap<[usize; 3], Vec<[i64; 2]>>;

fn dependences_by_brute_force(document: &Document) -> Dependences {
    let (program, numbers) = (&document.functions[0].program, access_numbers(document));
    let mut found = Dependences::new();
    for params in sizes(program) {
        for_each_conflict(program, &params, |conflict| {
            let number = |event: &Event| {
                let is_memory = !matches!(program.buffers[event.access.buffer].kind, BufferKind::Register);
                numbers.get(&event.access.at.op).copied().filter(|_| is_memory)
            };
            let (Some(from), Some(to)) = (number(conflict.first), number(conflict.second)) else { return };
            let depth = conflict.level().unwrap_or(conflict.shared.len()) + 1;
            let distances = conflict.level().map_or(&[][..], |_| &conflict.distances);
            let ranges = found.entry([from, to, depth]).or_insert_with(|| vec![[i64::MAX, i64::MIN]; distances.len()]);
            for ([min, max], distance) in ranges.iter_mut().zip(distances) {
                (*min, *max) = (*distance.min(min), *distance.max(max));
            }
        });
    }
    found
}

fn dependences_by_remarks(document: &Document) -> Result<Dependences, String> {
    let (count, mut found) = (access_numbers(document).len(), Dependences::new());
    for remark in remarks(Kind::Dependences, document, DEFAULT_BUDGET) {
        let (question, answer) = remark.text.split_once(" = ").ok_or(remark.to_string())?;
        let key: Vec<usize> = question.split(' ').filter_map(|word| word.parse().ok()).collect();
        let ends = answer.split(['[', ']', ',', ' ']).filter_map(|end| match end {
            "-inf" => Some(i64::MIN),
            "+inf" => Some(i64::MAX),
            _ => end.parse().ok(),
        });
        if answer != "false" && key[0] < count {
            found.insert([key[0], key[1], key[2]], ends.collect::<Vec<_>>().as_chunks().0.to_vec());
        }
    }
    Ok(found)
}

#[test]
fn dependences_are_exact_at_constant_sizes() {
    let mut carried = 0;
    for_each_program(
        150,
        |seed| program_with(seed, CONSTANT),
        |text| {
            let document = read(text);
            let (expected, found) = (dependences_by_brute_force(&document), dependences_by_remarks(&document)?);
            carried += expected.values().filter(|ranges| !ranges.is_empty()).count();
            let differing = expected.keys().chain(found.keys()).find(|key| expected.get(*key) != found.get(*key));
            differing.map_or(Ok(()), |key| Err(format!("{key:?} is {:?}, not {:?}", expected.get(key), found.get(key))))
        },
    );
    assert!(carried > 0);
}

#[test]
fn dependences_cover_every_size() {
    for_each_program(
        100,
        |seed| program_with(seed, Features::default()),
        |text| {
            if !text.contains("%n: index") {
                return Ok(());
            }
            let document = read(text);
            let found = dependences_by_remarks(&document)?;
            for (key, expected) in dependences_by_brute_force(&document) {
                let covers =
                    |ranges: &Vec<[i64; 2]>| ranges.iter().zip(&expected).all(|(a, b)| a[0] <= b[0] && b[1] <= a[1]);
                if !found.get(&key).is_some_and(covers) {
                    return Err(format!("{key:?} reaches {expected:?}, outside {:?}", found.get(&key)));
                }
            }
            Ok(())
        },
    );
}

#[test]
fn a_loop_is_parallel_exactly_if_it_carries_no_dependence() {
    for_each_program(
        150,
        |seed| program_with(seed, CONSTANT),
        |text| {
            let mut program = read(text).functions.swap_remove(0).program;
            classify(&mut program, &Solver::new(DEFAULT_BUDGET));
            let mut carrying = BTreeSet::new();
            for_each_conflict(&program, &Params::new(), |conflict| {
                carrying.extend(conflict.level().map(|level| conflict.shared[level].var));
            });
            let mut verdict = Ok(());
            walk_mut(&mut program.body, &mut |node| match node {
                Node::Loop(inner) if inner.origin == LoopOrigin::Lanes => {}
                Node::Loop(inner) if (inner.mode == LoopMode::Parallel) == carrying.contains(&inner.var) => {
                    verdict = Err(format!("the loop on line {} is called {:?}", inner.at.line, inner.mode));
                }
                _ => {}
            });
            verdict
        },
    );
}

/// Each access that leaves its buffer, with the dimension and whether it passes the upper end, in order of execution.
fn escapes<'a>(program: &'a Program, symbols: &BTreeMap<VarId, i64>) -> Vec<(Event<'a>, usize, Side)> {
    let mut escapes = Vec::new();
    for event in trace(program, symbols).unwrap() {
        for (dimension, extent) in program.buffers[event.access.buffer].shape.iter().enumerate() {
            let extent = extent.evaluate(&|var| symbols.get(&var).copied()).unwrap();
            match event.element[dimension] {
                Some(..0) => escapes.push((event.clone(), dimension, Side::Lower)),
                Some(subscript) if subscript >= extent => escapes.push((event.clone(), dimension, Side::Upper)),
                _ => {}
            }
        }
    }
    escapes
}

#[test]
fn bound_errors_are_exact() {
    let (features, mut errors) = (Features { symbols: false, indirection: false, out_of_bounds: true }, 0);
    for_each_program(
        200,
        |seed| program_with(seed, features),
        |text| {
            let document = read(text);
            let expected = escapes(&document.functions[0].program, &BTreeMap::new()).into_iter().map(
                |(event, dimension, side)| {
                    let side = if side == Side::Upper { "upper" } else { "lower" };
                    (event.access.at.line, format!("{side} bound access along dimension #{}", dimension + 1))
                },
            );
            let found = remarks(Kind::Bounds, &document, DEFAULT_BUDGET).into_iter();
            let found = found.map(|error| (error.line, error.text.rsplit("out of ").next().unwrap().to_owned()));
            let (expected, found): (BTreeSet<_>, BTreeSet<_>) = (expected.collect(), found.collect());
            errors += expected.len();
            if expected == found { Ok(()) } else { Err(format!("expected {expected:?}, found {found:?}")) }
        },
    );
    assert!(errors > 0);
}

#[test]
fn each_bounds_warning_shows_the_first_iteration_to_pass_its_limit() {
    for_each_program(
        200,
        |seed| program_with(seed, Features { out_of_bounds: true, ..CONSTANT }),
        |text| {
            let program = read(text).functions.swap_remove(0).program;
            let (escapes, violations) =
                (escapes(&program, &BTreeMap::new()), bounds::check(&program, &Solver::new(DEFAULT_BUDGET)));
            let expected: BTreeSet<u32> = escapes.iter().map(|escape| escape.0.access.at.line).collect();
            let found: BTreeSet<u32> = violations.iter().map(|violation| violation.at.line).collect();
            if expected != found {
                return Err(format!("the lines {expected:?} leave their buffers, not {found:?}"));
            }
            for violation in violations {
                let limit = (violation.at, violation.dimension, violation.side);
                let first =
                    escapes.iter().find(|(event, dimension, side)| (event.access.at, *dimension, *side) == limit);
                let first = first.map(|(event, dimension, _)| (event.iteration.clone(), event.element[*dimension]));
                if first != Some((violation.witness.iter().map(|it| it.1).collect(), Some(violation.subscript))) {
                    return Err(format!("{}, but the first is {first:?}", violation.message(&program)));
                }
            }
            Ok(())
        },
    );
}

#[test]
fn a_program_that_can_stay_in_bounds_gets_no_warning() {
    for_each_program(
        200,
        |seed| program_with(seed, Features::default()),
        |text| {
            let program = read(text).functions.swap_remove(0).program;
            let violations = bounds::check(&program, &Solver::new(DEFAULT_BUDGET));
            violations.first().map_or(Ok(()), |violation| Err(violation.message(&program)))
        },
    );
}
