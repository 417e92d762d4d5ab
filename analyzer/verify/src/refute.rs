//! Looks for an input on which the interpreter sees the two programs differ.

use std::ops::ControlFlow;

use fusescope_interp::{Argument, Array, Inputs, Params, RunError, RunErrorKind, encode_float, run_watched, truncate};
use fusescope_ir::{Instruction, Node, Op, ParameterKind, Program, ScalarType, any_node, for_each_statement_mut};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::pair::Pair;
use crate::terms::Cell;

/// The work of all the runs at one choice of sizes.
pub const MOST_WORK: u64 = (1 << 30) / crate::work::SLOWDOWN;

/// How often the interpreter may report its progress, which it does every million instances or so. This stops a loop
/// that runs to a value of the data, whose length no estimate knows.
const MOST_REPORTS: usize = 256;

/// Each kind of data brings out differences that the others hide.
#[derive(Clone, Copy, PartialEq)]
enum Data {
    /// What `compare` and `run` use.
    Usual,
    /// Both signs and many magnitudes, for roundings, comparisons and overflow.
    Wide,
    /// Few values, so that comparisons meet ties.
    Ties,
    /// Matrices that a factorisation keeps finite. NaN would match NaN.
    Dominant,
    Extreme,
}

/// The data of floats and of integers in each attempt. Integers that are subscripts bear only the usual.
const ATTEMPTS: [(Data, Data); 12] = {
    use Data::*;
    [
        (Usual, Usual),
        (Wide, Usual),
        (Dominant, Ties),
        (Ties, Usual),
        (Wide, Wide),
        (Usual, Usual),
        (Extreme, Usual),
        (Ties, Ties),
        (Extreme, Extreme),
        (Wide, Usual),
        (Usual, Wide),
        (Extreme, Usual),
    ]
};

pub struct Difference {
    pub kind: Kind,
    /// The inputs, in words.
    pub data: String,
}

pub enum Kind {
    /// With all that the output holds in each program.
    Element(Cell, [Array; 2]),
    Shape(usize, [Array; 2]),
    /// The second program does something undefined, and the first does not.
    Undefined(RunError),
}

/// `work` is that of running both programs once. Fails with the first program's error if it never runs to its end.
pub fn search(pair: &Pair, params: &Params, work: u64, seed: u64) -> Result<Option<Difference>, RunError> {
    let [first, second] = pair.sides.each_ref().map(|side| &side.program);
    let has_bounds = [first, second].iter().any(|it| any_node(&it.body, &|node| matches!(node, Node::Define(_))));
    let attempts =
        ATTEMPTS.into_iter().filter(|(_, integers)| !has_bounds || matches!(integers, Data::Usual | Data::Ties));
    let (mut failure, mut has_run) = (None, false);
    for (attempt, kinds) in attempts.take((MOST_WORK / work.max(1)) as usize).enumerate() {
        let mut inputs = Inputs::choose(first, params, Vec::new(), seed.wrapping_add(attempt as u64))?;
        redraw(first, &mut inputs, kinds, SmallRng::seed_from_u64(seed.rotate_left(32) ^ attempt as u64));
        let Ok(expected) = results(first, &inputs).map_err(|error| _ = failure.get_or_insert(error)) else { continue };
        has_run = true;
        let kind = match results(second, &inputs) {
            Ok(got) => mismatch(first, &inputs, expected, got),
            Err(error) => (error.kind == RunErrorKind::Undefined).then_some(Kind::Undefined(error)),
        };
        if let Some(kind) = kind {
            return Ok(Some(Difference { kind, data: described(kinds, seed.wrapping_add(attempt as u64)) }));
        }
    }
    failure.filter(|_| !has_run).map_or(Ok(None), Err)
}

fn results(program: &Program, inputs: &Inputs) -> Result<Vec<Array>, RunError> {
    let mut reports = 0..program.body.len() + MOST_REPORTS;
    let mut watcher = |_| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    run_watched(program, inputs, &mut watcher).map(|outputs| outputs.results)
}

/// An element counts only if the first program defines it: it must stay the same when all that is unwritten changes.
fn mismatch(first: &Program, inputs: &Inputs, expected: Vec<Array>, got: Vec<Array>) -> Option<Kind> {
    let differ =
        |a: &Array, b: &Array, at: usize| a.bits(at) != b.bits(at) && !(a.value(at).is_nan() && b.value(at).is_nan());
    let mut again = None;
    for (output, (expected, got)) in expected.into_iter().zip(got).enumerate().filter(|(_, (a, b))| a != b) {
        if expected.shape != got.shape || expected.len() != got.len() {
            return Some(Kind::Shape(output, [expected, got]));
        }
        let again = again.get_or_insert_with(|| with_other_garbage(first, inputs)).as_ref()?;
        let is_defined = |at: usize| again[output].len() == expected.len() && !differ(&expected, &again[output], at);
        if let Some(position) = (0..expected.len()).find(|at| differ(&expected, &got, *at) && is_defined(*at)) {
            return Some(Kind::Element(Cell { output, position }, [expected, got]));
        }
    }
    None
}

fn with_other_garbage(program: &Program, inputs: &Inputs) -> Option<Vec<Array>> {
    let (mut program, unwritten) = (program.clone(), !inputs.unwritten);
    for_each_statement_mut(&mut program.body, &mut |statement| {
        let garbage = |it: &Instruction| match it.op {
            Op::Undefined => Instruction { op: Op::Constant(truncate(0x4141_4141_4141_4141, it.ty.bits())), ..*it },
            _ => *it,
        };
        statement.body = statement.body.iter().map(garbage).collect();
    });
    results(&program, &Inputs { unwritten, ..inputs.clone() }).ok()
}

/// Replaces the arrays, and the scalars that nothing has set.
fn redraw(program: &Program, inputs: &mut Inputs, (floats, integers): (Data, Data), mut random: SmallRng) {
    let data = |ty: ScalarType| Some(if ty.is_float() { floats } else { integers }).filter(|it| *it != Data::Usual);
    for (parameter, argument) in program.parameters.iter().zip(&mut inputs.arguments) {
        let is_free = inputs.chosen.iter().any(|(name, _)| name == parameter.name.trim_start_matches('%'));
        match (parameter.kind, argument) {
            (ParameterKind::Scalar(ty), Argument::Scalar(bits)) if is_free && let Some(data) = data(ty) => {
                *bits = draw(data, ty, true, &mut random);
            }
            (_, Argument::Array(array)) if let Some(data) = data(array.element) => {
                let (ty, shape) = (array.element, array.shape.clone());
                let is_diagonal = |at: usize| !matches!(shape[..], [_, columns] if at / columns != at % columns);
                let values = (0..array.len()).map(|at| draw(data, ty, is_diagonal(at), &mut random));
                *array = Array::from_bits(ty, array.shape.clone(), values);
            }
            _ => {}
        }
    }
}

fn draw(data: Data, ty: ScalarType, is_diagonal: bool, random: &mut SmallRng) -> u64 {
    let is_extreme = data == Data::Extreme && random.random_bool(0.3);
    if !ty.is_float() {
        let least = 1u64 << (ty.bits() - 1);
        let bits = match data {
            _ if is_extreme => *[0, u64::MAX, least, least - 1].choose(random).expect("there are choices"),
            Data::Ties => random.random_range(-1i64..3) as u64,
            _ => (random.random::<i64>() >> random.random_range(0..64)) as u64,
        };
        return truncate(bits, ty.bits());
    }
    let extremes = [0.0, -0.0, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let value = match data {
        _ if is_extreme => *extremes.choose(random).expect("there are choices"),
        Data::Ties => random.random_range(-2..3).into(),
        Data::Dominant => random.random_range(0.5..1.5) * if is_diagonal { 1.0 } else { 0.01 },
        _ => random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-4..7)),
    };
    encode_float(ty, value)
}

fn described(kinds: (Data, Data), seed: u64) -> String {
    let words = |data| match data {
        Data::Usual => "as usual",
        Data::Wide => "of both signs and many magnitudes",
        Data::Ties => "that are small and whole",
        Data::Dominant => "that are small but for the diagonal",
        Data::Extreme => "with zeros and extreme values",
    };
    match kinds {
        (Data::Usual, Data::Usual) => format!("seeded as by `compare --seed {seed}`"),
        (floats, integers) => format!("random floats {}, and integers {}", words(floats), words(integers)),
    }
}
