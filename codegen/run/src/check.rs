//! Holds what a device computed against the interpreter.

use std::cell::OnceCell;

use fusescope_interp::{self as interp, Array, Inputs, Outputs};
use fusescope_ir::{Node, Program, ScalarType, walk};
use fusescope_kernel::{Error, refused};

use super::widen;

pub struct Reference<'a> {
    program: &'a Program,
    inputs: &'a Inputs,
    exact: bool,
    expected: Outputs,
    /// The same program's results with `f32` widened to `f64`, once they are needed.
    wide: OnceCell<Option<Outputs>>,
    pub tolerance: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub max_error: f64,
    /// The worst element, if it is past the tolerance.
    pub mismatch: Option<String>,
}

impl<'a> Reference<'a> {
    pub fn new(program: &'a Program, inputs: &'a Inputs, exact: bool) -> Result<Self, Error> {
        let expected = interp::run(program, inputs).map_err(|error| refused(error.at, error.message))?;
        Ok(Self { program, inputs, exact, expected, wide: OnceCell::new(), tolerance: tolerance(program) })
    }

    pub fn judge(&self, actual: &Outputs) -> Verdict {
        let verdict = self.compare(&self.expected, actual);
        if verdict.mismatch.is_none() || self.exact {
            return verdict;
        }
        // In a long sum it is the interpreter, adding in order, that loses digits, and a tree of sums that keeps them.
        let wide = self.wide.get_or_init(|| widen::run(self.program, self.inputs));
        wide.as_ref().map_or(verdict, |wide| self.compare(wide, actual))
    }

    /// Any value between the interpreter's and that in `other` is right.
    fn compare(&self, other: &Outputs, actual: &Outputs) -> Verdict {
        let names = self.program.parameters.iter().map(|parameter| parameter.name.clone());
        let names = names.chain((0..).map(|position| format!("result{position}")));
        let mut verdict = Verdict::default();
        for (name, ((expected, other), actual)) in
            names.zip(arrays(&self.expected).zip(arrays(other)).zip(arrays(actual)))
        {
            let (Some(expected), Some(other), Some(actual)) = (expected, other, actual) else { continue };
            if expected == actual {
                continue;
            }
            if expected.shape != actual.shape {
                let mismatch =
                    format!("{name} has the shape {:?}, and the interpreter's {:?}", actual.shape, expected.shape);
                return Verdict { max_error: f64::MAX, mismatch: Some(mismatch) };
            }
            let (error, at) = worst(expected, if other.shape == actual.shape { other } else { expected }, actual);
            if error > verdict.max_error {
                let mismatch = (error > self.tolerance).then(|| {
                    let (subscripts, got, wanted) = (actual.subscripts(at), actual.text(at), expected.text(at));
                    format!("{name}{subscripts:?} is {got}, and the interpreter has {wanted}")
                });
                verdict = Verdict { max_error: error, mismatch };
            }
        }
        verdict
    }
}

fn arrays(outputs: &Outputs) -> impl Iterator<Item = Option<&Array>> {
    outputs.arguments.iter().map(Option::as_ref).chain(outputs.results.iter().map(Some))
}

/// That of the coarsest float type that the program computes with.
fn tolerance(program: &Program) -> f64 {
    let mut tolerance = 0.0f64;
    walk(&program.body, &mut |node| {
        let Node::Statement(statement) = node else { return };
        for instruction in statement.body.iter() {
            tolerance = tolerance.max(match instruction.ty {
                ScalarType::BF16 => 4e-2,
                ScalarType::F16 => 5e-3,
                ScalarType::F32 => 1e-4,
                ScalarType::F64 => 1e-9,
                ScalarType::Int(_) | ScalarType::Index => 0.0,
            });
        }
    });
    tolerance
}

/// The largest error and its position. An error is relative to the expected value, or to the array's typical size if
/// that is larger: a small value may be the difference of large ones. A wrong integer, NaN or infinity counts as 1.
fn worst(expected: &Array, other: &Array, actual: &Array) -> (f64, usize) {
    if !actual.element.is_float() {
        return (0..actual.len()).find(|at| expected.bits(*at) != actual.bits(*at)).map_or((0.0, 0), |at| (1.0, at));
    }
    let typical = typical_size(expected);
    let errors = values(expected).zip(values(other)).zip(values(actual)).map(|((expected, other), actual)| {
        let other = if (expected - other).is_finite() { other } else { expected };
        match (expected.min(other) - actual).max(actual - expected.max(other)) {
            _ if expected == actual || (expected.is_nan() && actual.is_nan()) => 0.0,
            distance if distance.is_finite() => (distance / expected.abs().max(typical)).clamp(0.0, f64::MAX),
            _ => 1.0,
        }
    });
    errors.enumerate().fold((0.0, 0), |worst, (at, error)| if error > worst.0 { (error, at) } else { worst })
}

/// The median size of a sample of the finite values that are not zero. A few huge values do not move it.
fn typical_size(array: &Array) -> f64 {
    /// A prime, so that the sample does not fall in step with the rows.
    const SAMPLES: usize = 4093;
    let sample = (0..array.len().min(SAMPLES)).map(|at| array.value(at * array.len() / array.len().min(SAMPLES)).abs());
    let mut sizes: Vec<_> = sample.filter(|size| size.is_finite() && *size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(f64::from(f32::MIN_POSITIVE))
}

fn values(array: &Array) -> impl Iterator<Item = f64> {
    (0..array.len()).map(|at| match array.element {
        ScalarType::F32 => bytemuck::pod_read_unaligned::<f32>(&array.bytes[4 * at..][..4]).into(),
        _ => array.value(at),
    })
}
