//! Runs two programs on the same data, and finds the first element that differs.

use fusescope_interp::{self as interp, Array, Inputs, Outputs, Params, RunError};
use fusescope_ir::{ParameterKind, Program};
use fusescope_lower::document::Document;

/// Which of the two compared programs something is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Second,
}

/// A program could not be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct CompareError {
    pub side: Side,
    pub error: RunError,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// What [`Inputs::chosen`] holds.
    pub chosen: Vec<(String, String)>,
    /// `None` if every memref argument, result and mutable global is the same bit for bit. NaN matches NaN.
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Difference {
    #[error(
        "{name}{subscripts:?} is {first} in the first program and {second} in the second ({count} of {total} elements differ)"
    )]
    Element { name: String, subscripts: Vec<usize>, first: String, second: String, count: usize, total: usize },
    /// Of a scalar's value, or of the type of an argument, a result or the signature.
    #[error("{name} is {first} in the first program and {second} in the second")]
    Whole { name: String, first: String, second: String },
    #[error("the second program has no function of this name")]
    Missing,
}

/// The comparison of one function of the first document with its namesake in the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionComparison {
    pub name: String,
    pub chunk: usize,
    pub outcome: Result<Comparison, CompareError>,
}

/// Sizes and data are chosen for `first`.
pub fn programs(first: &Program, second: &Program, params: &Params, seed: u64) -> Result<Comparison, CompareError> {
    if signature(first) != signature(second) {
        let (name, first, second) = ("the signature".to_owned(), signature(first), signature(second));
        return Ok(Comparison { chosen: Vec::new(), difference: Some(Difference::Whole { name, first, second }) });
    }
    let blame = |side| move |error| CompareError { side, error };
    let inputs = Inputs::choose(first, params, Vec::new(), seed).map_err(blame(Side::First))?;
    let mut expected = interp::run(first, &inputs).map_err(blame(Side::First))?;
    let mut actual = interp::run(second, &inputs).map_err(blame(Side::Second))?;
    // A program leaves a global that it does not name as it was.
    for (side, program, outputs) in [(Side::First, first, &mut actual), (Side::Second, second, &mut expected)] {
        for (name, initial) in interp::initial_globals(program, &inputs).map_err(blame(side))? {
            outputs.globals.entry(name).or_insert(initial);
        }
    }
    Ok(Comparison { difference: outputs(first, &expected, &actual), chosen: inputs.chosen })
}

/// Compares each function of `first` that `is_selected` by its chunk and name, in text order.
pub fn documents(
    first: &Document,
    second: &Document,
    is_selected: impl Fn(usize, &str) -> bool,
    params: &Params,
    seed: u64,
) -> Vec<FunctionComparison> {
    let mut comparisons = Vec::new();
    for (position, function) in first.functions.iter().enumerate() {
        let (chunk, name) = (function.chunk, &function.program.name);
        if !is_selected(chunk, name) {
            continue;
        }
        // Nested modules may repeat a name, so namesakes pair up in order.
        let is_namesake =
            |other: &&fusescope_lower::document::Function| other.chunk == chunk && other.program.name == *name;
        let earlier = first.functions[..position].iter().filter(is_namesake).count();
        let outcome = match second.functions.iter().filter(is_namesake).nth(earlier) {
            Some(other) => programs(&function.program, &other.program, params, seed),
            None => Ok(Comparison { chosen: Vec::new(), difference: Some(Difference::Missing) }),
        };
        comparisons.push(FunctionComparison { name: name.clone(), chunk, outcome });
    }
    comparisons
}

/// The first difference between the outputs of two runs, named as `program` names things.
pub fn outputs(program: &Program, first: &Outputs, second: &Outputs) -> Option<Difference> {
    let mut arguments = program.parameters.iter().zip(first.arguments.iter().zip(&second.arguments));
    let mut results = first.results.iter().zip(&second.results).enumerate();
    arguments
        .find_map(|(parameter, (first, second))| arrays(&parameter.name, first.as_ref()?, second.as_ref()?))
        .or_else(|| results.find_map(|(position, (first, second))| arrays(&format!("result{position}"), first, second)))
        .or_else(|| first.globals.iter().find_map(|(name, first)| arrays(name, first, second.globals.get(name)?)))
}

fn arrays(name: &str, first: &Array, second: &Array) -> Option<Difference> {
    if first == second {
        return None;
    }
    let name = name.to_owned();
    if (first.element, &first.shape) != (second.element, &second.shape) {
        let [first, second] = [first, second].map(|array| interp::type_text(array.element, &array.shape));
        return Some(Difference::Whole { name, first, second });
    }
    let both_nan = |position| first.value(position).is_nan() && second.value(position).is_nan();
    let mut differing = (0..first.len()).filter(|at| first.bits(*at) != second.bits(*at) && !both_nan(*at));
    let position = differing.next()?;
    if first.shape.is_empty() {
        return Some(Difference::Whole { name, first: first.text(0), second: second.text(0) });
    }
    Some(Difference::Element {
        name,
        subscripts: first.subscripts(position),
        first: first.text(position),
        second: second.text(position),
        count: 1 + differing.count(),
        total: first.len(),
    })
}

fn signature(program: &Program) -> String {
    let parameters = program.parameters.iter().map(|parameter| {
        let ty = interp::parameter_type(program, parameter.kind);
        match parameter.kind {
            ParameterKind::Buffer(buffer) if program.buffers[buffer].live_out => format!("memref<{ty}>"),
            _ => ty,
        }
    });
    let results = program.results.iter().map(|result| program.buffers[result.buffer].element.to_string());
    format!("({}) -> ({})", parameters.collect::<Vec<_>>().join(", "), results.collect::<Vec<_>>().join(", "))
}
