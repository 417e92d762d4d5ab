//! Holds what a device computed against the interpreter, or against outputs that the user gave.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::ControlFlow;

use fusescope_interp::{self as interp, Array, Inputs, Outputs, RunErrorKind};
use fusescope_ir::{Node, Program, ScalarType, walk};
use fusescope_kernel::{Error, refused};

use super::{Progress, Reporter, widen};

/// What a run holds its outputs against.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Check {
    #[default]
    Interpreter,
    /// A memref argument that is left out is not compared.
    Expected(Outputs),
    Nothing,
}

pub struct Reference<'a> {
    program: &'a Program,
    inputs: &'a Inputs,
    /// Borrowed if the user gave them.
    expected: Cow<'a, Outputs>,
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
    pub fn interpreted(
        program: &'a Program,
        inputs: &'a Inputs,
        exact: bool,
        reporter: &mut Reporter,
    ) -> Result<Self, Error> {
        let expected = Cow::Owned(interpret(program, inputs, "interpreting", reporter)?);
        let wide = if exact { OnceCell::from(None) } else { OnceCell::new() };
        Ok(Self { program, inputs, expected, wide, tolerance: tolerance(program) })
    }

    pub fn given(program: &'a Program, inputs: &'a Inputs, expected: &'a Outputs) -> Self {
        let (expected, wide) = (Cow::Borrowed(expected), OnceCell::from(None));
        Self { program, inputs, expected, wide, tolerance: tolerance(program) }
    }

    pub fn judge(&self, actual: &Outputs, reporter: &mut Reporter) -> Result<Verdict, Error> {
        let verdict = self.compare(&self.expected, actual);
        if verdict.mismatch.is_none() {
            return Ok(verdict);
        }
        // In a long sum it is the interpreter, adding in order, that loses digits, and a tree of sums that keeps them.
        let wide = variant(&self.wide, || widen::widened(self.program, self.inputs), "interpreting in f64", reporter)?;
        Ok(wide.map_or(verdict, |wide| self.compare(wide, actual)))
    }

    /// Any value between the interpreter's and that in `other` is right.
    fn compare(&self, other: &Outputs, actual: &Outputs) -> Verdict {
        let names = self.program.parameters.iter().map(|parameter| parameter.name.clone());
        let names = names.chain((0..).map(|position| format!("result{position}")));
        let source = if matches!(self.expected, Cow::Owned(_)) { "the interpreter" } else { "the expected array" };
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
                    format!("{name} has the shape {:?}, and {source} has {:?}", actual.shape, expected.shape);
                return Verdict { max_error: f64::MAX, mismatch: Some(mismatch) };
            }
            let (error, at) = worst(expected, if other.shape == actual.shape { other } else { expected }, actual);
            if error > verdict.max_error {
                let mismatch = (error > self.tolerance).then(|| {
                    let (subscripts, got, wanted) = (actual.subscripts(at), actual.text(at), expected.text(at));
                    format!("{name}{subscripts:?} is {got}, and {source} has {wanted}")
                });
                verdict = Verdict { max_error: error, mismatch };
            }
        }
        verdict
    }
}

fn interpret(
    program: &Program,
    inputs: &Inputs,
    stage: &'static str,
    reporter: &mut Reporter,
) -> Result<Outputs, Error> {
    const PERCENT: usize = 100;
    let mut watch = |share: f64| -> ControlFlow<()> {
        (reporter.0)(Progress { stage, done: (share * PERCENT as f64) as usize, total: PERCENT })
    };
    interp::run_watched(program, inputs, &mut watch).map_err(|error| match error.kind {
        RunErrorKind::Cancelled => Error::Cancelled,
        _ => refused(error.at, error.message),
    })
}

/// The outputs of a variant of the program, computed on first use. There are none if it cannot be made or run.
fn variant<'a>(
    outputs: &'a OnceCell<Option<Outputs>>,
    make: impl FnOnce() -> Option<(Program, Inputs)>,
    stage: &'static str,
    reporter: &mut Reporter,
) -> Result<Option<&'a Outputs>, Error> {
    if let Some(known) = outputs.get() {
        return Ok(known.as_ref());
    }
    match make().map(|(program, inputs)| interpret(&program, &inputs, stage, reporter)) {
        Some(Err(Error::Cancelled)) => Err(Error::Cancelled),
        outcome => Ok(outputs.get_or_init(|| outcome?.ok()).as_ref()),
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
