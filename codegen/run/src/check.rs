//! Holds what a device computed against the interpreter, or against outputs that the user gave.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::ControlFlow;

use fusescope_interp::{self as interp, Array, Inputs, Outputs, RunErrorKind};
use fusescope_ir::{Program, ScalarType, for_each_statement};
use fusescope_kernel::{Error, refused};
use fusescope_mapping::with_wide_sums;
use fusescope_poly::{DEFAULT_BUDGET, Solver};

use super::{Progress, Reporter, ties, widen};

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
    /// The same program's results with its floats widened to `f64`, once they are needed.
    wide: OnceCell<Option<Outputs>>,
    /// Likewise, with what it rounds to whole numbers nudged down, and up.
    nudged: [OnceCell<Option<Outputs>>; 2],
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
        let summed = if exact { None } else { with_wide_sums(program, &Solver::new(DEFAULT_BUDGET)) };
        let expected = Cow::Owned(interpret(summed.as_ref().unwrap_or(program), inputs, "interpreting", reporter)?);
        let wide = if exact { OnceCell::from(None) } else { OnceCell::new() };
        Ok(Self { program, inputs, expected, wide, nudged: Default::default(), tolerance: tolerance(program) })
    }

    pub fn given(program: &'a Program, inputs: &'a Inputs, expected: &'a Outputs) -> Self {
        let (expected, wide) = (Cow::Borrowed(expected), OnceCell::from(None));
        Self { program, inputs, expected, wide, nudged: Default::default(), tolerance: tolerance(program) }
    }

    pub fn judge(&self, actual: &Outputs, reporter: &mut Reporter) -> Result<Verdict, Error> {
        let mut leeway = Leeway { wide: None, nudged: None };
        let mut verdict = self.compare(actual, leeway);
        if verdict.mismatch.is_some() {
            let mut nudged = |side: usize, direction| {
                let make = || Some((ties::nudged(self.program, direction)?, self.inputs.clone()));
                variant(&self.nudged[side], make, "looking for rounding ties", reporter)
            };
            leeway.nudged = nudged(0, -1.0)?.zip(nudged(1, 1.0)?);
            verdict = self.compare(actual, leeway);
        }
        if verdict.mismatch.is_some() {
            let make = || widen::widened(self.program, self.inputs);
            leeway.wide = variant(&self.wide, make, "interpreting in f64", reporter)?;
            verdict = self.compare(actual, leeway);
        }
        Ok(verdict)
    }

    fn compare(&self, actual: &Outputs, leeway: Leeway<&Outputs>) -> Verdict {
        let names = self.program.parameters.iter().map(|parameter| parameter.name.clone());
        let names = names.chain((0..self.program.results.len()).map(|position| format!("result{position}")));
        let source = if matches!(self.expected, Cow::Owned(_)) { "the interpreter" } else { "the expected array" };
        let mut verdict = Verdict::default();
        for (position, name) in names.enumerate() {
            let arrays = array(&self.expected, position).zip(array(actual, position));
            let Some((expected, actual)) = arrays.filter(|(expected, actual)| expected != actual) else { continue };
            if expected.shape != actual.shape {
                let mismatch =
                    format!("{name} has the shape {:?}, and {source} has {:?}", actual.shape, expected.shape);
                return Verdict { max_error: f64::MAX, mismatch: Some(mismatch) };
            }
            let alike = |outputs| array(outputs, position).filter(|it| it.shape == actual.shape);
            let nudged = leeway.nudged.and_then(|(down, up)| alike(down).zip(alike(up)));
            let (error, at) =
                worst(expected, actual, Leeway { wide: leeway.wide.and_then(alike), nudged }, self.tolerance);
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

/// Other answers that are as right as the expected one.
#[derive(Clone, Copy)]
struct Leeway<T> {
    /// In a long sum it is the interpreter, adding in order, that loses digits, and a tree of sums that keeps them.
    wide: Option<T>,
    /// Where these two differ, a float lay at a rounding tie.
    nudged: Option<(T, T)>,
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

/// Arguments are numbered first, then results.
fn array(outputs: &Outputs, position: usize) -> Option<&Array> {
    match outputs.arguments.get(position) {
        Some(argument) => argument.as_ref(),
        None => outputs.results.get(position - outputs.arguments.len()),
    }
}

/// That of the coarsest float type that the program computes with.
fn tolerance(program: &Program) -> f64 {
    let mut tolerance = 0.0f64;
    for_each_statement(&program.body, &mut |statement| {
        tolerance = statement.body.iter().map(|it| tolerance_of(it.ty)).fold(tolerance, f64::max);
    });
    tolerance
}

pub fn tolerance_of(ty: ScalarType) -> f64 {
    match ty {
        ScalarType::BF16 => 4e-2,
        ScalarType::F16 => 5e-3,
        ScalarType::F32 => 1e-4,
        ScalarType::F64 => 1e-9,
        // Nothing computes in 8 bits, and a conversion to them is a rounding tie or exact.
        ScalarType::F8(_) | ScalarType::Int(_) | ScalarType::Index => 0.0,
    }
}

/// The largest error and its position. An error is relative to the expected value, or to the array's typical size if
/// that is larger: a small value may be the difference of large ones. A wrong integer, NaN or infinity counts as 1.
fn worst(expected: &Array, actual: &Array, leeway: Leeway<&Array>, tolerance: f64) -> (f64, usize) {
    if !actual.element.is_float() {
        let is_one_off = |at| {
            let difference = expected.bits(at).wrapping_sub(actual.bits(at));
            let ones = u64::MAX >> (64 - actual.element.bits());
            [1, ones].contains(&(difference & ones))
        };
        let is_tie = |at| leeway.nudged.is_some_and(|(down, up)| down.bits(at) != up.bits(at)) && is_one_off(at);
        let wrong = (0..actual.len()).find(|at| expected.bits(*at) != actual.bits(*at) && !is_tie(*at));
        return wrong.map_or((0.0, 0), |at| (1.0, at));
    }
    let typical = typical_size(expected);
    let errors = (0..actual.len()).map(|at| {
        let (expected, actual) = (value(expected, at), value(actual, at));
        let relative = |distance: f64| (distance / expected.abs().max(typical)).clamp(0.0, f64::MAX);
        let outside = |value: f64, a: f64, b: f64| (a.min(b) - value).max(value - a.max(b));
        let wide = leeway.wide.map(|wide| value(wide, at)).filter(|wide| (expected - wide).is_finite());
        let nudged = leeway.nudged.map(|(down, up)| (value(down, at), value(up, at)));
        let tie =
            nudged.filter(|&(down, up)| (down - up).is_finite() && relative(outside(expected, down, up)) <= tolerance);
        match outside(actual, expected, wide.unwrap_or(expected)) {
            _ if expected == actual || (expected.is_nan() && actual.is_nan()) => 0.0,
            distance if distance.is_finite() => {
                relative(tie.map_or(distance, |(down, up)| distance.min(outside(actual, down, up))))
            }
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

fn value(array: &Array, at: usize) -> f64 {
    match array.element {
        ScalarType::F32 => bytemuck::pod_read_unaligned::<f32>(&array.bytes[4 * at..][..4]).into(),
        _ => array.value(at),
    }
}
