//! Runs a function's kernels on a device, checks them against the interpreter, and times them.

mod check;
mod limits;
mod report;
mod session;
mod timing;
mod widen;

use std::collections::HashSet;
use std::ops::ControlFlow;

use fusescope_interp::{Inputs, Outputs};
use fusescope_ir::Program;
use fusescope_planner::{self as fusion, Plan, Settings, Target};

pub use check::Verdict;
pub use report::{Progress, RunReport, Timings};

use crate::device::cuda::Cuda;
use crate::device::opencl::OpenCl;
use crate::device::wgsl::Wgsl;
use crate::device::{Device, best_backend};
use crate::{Backend, Bundle, EmitOptions, Error, Tuning, emit};
use check::Reference;
use session::Session;

/// How to run kernels. Start from [`RunOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunOptions {
    /// The backend; that of the best device present if there is none.
    pub backend: Option<Backend>,
    /// Keeps the order of reductions and turns off fused multiply-add.
    pub exact: bool,
    /// Also times the fused kernels, the unfused ones and a plain copy.
    pub bench: bool,
    /// Tries a few launch shapes and keeps the fastest.
    pub tune: bool,
    /// The launch shape; one that suits the device if there is none.
    pub shape: Option<Tuning>,
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Run {
    pub report: RunReport,
    /// What the device computed.
    pub outputs: Outputs,
}

/// Runs the kernels of `plan`, which was made from `program` with `settings` for the `gpu` target.
#[doc(hidden)]
pub fn run(
    program: &Program,
    plan: &Plan,
    settings: &Settings,
    inputs: &Inputs,
    options: &RunOptions,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Run, Error> {
    let backend = options.backend.map_or_else(best_backend, Ok)?;
    let job = Job { program, plan, settings, inputs, options, backend };
    let reporter = &mut Reporter(progress);
    match backend {
        Backend::Cuda => job.run(&mut Cuda::open()?, reporter),
        Backend::OpenCl => job.run(&mut OpenCl::open()?, reporter),
        Backend::Wgsl => job.run(&mut Wgsl::open()?, reporter),
    }
}

/// Launches a bundle's files as they are, and holds what they compute against `program`.
#[doc(hidden)]
pub fn verify(program: &Program, bundle: &Bundle, inputs: &Inputs) -> Result<Verdict, Error> {
    fn on<D: Device>(program: &Program, bundle: &Bundle, inputs: &Inputs) -> Result<Outputs, Error> {
        let device = &mut D::open()?;
        let mut session = Session::new(device, bundle, inputs, program.at)?;
        session.run(device)?;
        session.outputs(device)
    }
    let reference = Reference::new(program, inputs, bundle.manifest.exact)?;
    Ok(reference.judge(&match bundle.manifest.target {
        Backend::Cuda => on::<Cuda>(program, bundle, inputs)?,
        Backend::OpenCl => on::<OpenCl>(program, bundle, inputs)?,
        Backend::Wgsl => on::<Wgsl>(program, bundle, inputs)?,
    }))
}

/// Holds outputs that were computed elsewhere against `program`.
#[doc(hidden)]
pub fn judge(program: &Program, inputs: &Inputs, outputs: &Outputs) -> Result<Verdict, Error> {
    Ok(Reference::new(program, inputs, false)?.judge(outputs))
}

struct Reporter<'a>(&'a mut dyn FnMut(Progress) -> ControlFlow<()>);

impl Reporter<'_> {
    fn at(&mut self, stage: &'static str, done: usize, total: usize) -> Result<(), Error> {
        (self.0)(Progress { stage, done, total }).continue_value().ok_or(Error::Cancelled)
    }
}

struct Job<'a> {
    program: &'a Program,
    plan: &'a Plan,
    settings: &'a Settings,
    inputs: &'a Inputs,
    options: &'a RunOptions,
    backend: Backend,
}

/// Kernels that have run once.
struct Trial<'a, D: Device> {
    session: Session<'a, D>,
    outputs: Outputs,
    verdict: Verdict,
}

impl Job<'_> {
    fn write(&self, plan: &Plan, shape: Tuning) -> Result<Bundle, Error> {
        emit::write(
            &plan.fused,
            self.backend,
            &EmitOptions { exact: self.options.exact, shape: Some(shape), stem: None },
        )
    }

    fn trial<'a, D: Device>(
        &'a self,
        device: &mut D,
        bundle: &'a Bundle,
        reference: &Reference,
    ) -> Result<Trial<'a, D>, Error> {
        let mut session = Session::new(device, bundle, self.inputs, self.program.at)?;
        session.run(device)?;
        let outputs = session.outputs(device)?;
        Ok(Trial { session, verdict: reference.judge(&outputs), outputs })
    }

    fn run<D: Device>(&self, device: &mut D, reporter: &mut Reporter) -> Result<Run, Error> {
        emit::check(self.program)?;
        let mut bundle = self.write(self.plan, self.options.shape.unwrap_or(device.shape()))?;
        session::check_limits(device, &bundle, self.inputs, self.program.at)?;
        // The interpreter goes first: it stops at an access out of bounds, which a device would make.
        reporter.at("interpreting", 0, 1)?;
        let reference = Reference::new(self.program, self.inputs, self.options.exact)?;
        if self.options.tune {
            bundle = self.tune(device, bundle, &reference, reporter)?;
        }
        reporter.at("running", 0, 1)?;
        let shape = bundle.manifest.shape;
        let Trial { mut session, outputs, verdict } = self.trial(device, &bundle, &reference)?;
        let apart = Settings { target: Target::Gpu, only_pinned: true, decisions: Vec::new(), ..self.settings.clone() };
        let unfused = self.write(&fusion::plan(self.program, &apart), shape)?;
        let mut timings = None;
        if self.options.bench && verdict.mismatch.is_none() {
            let mut baseline = Session::new(device, &unfused, self.inputs, self.program.at)?;
            timings = Some(timing::bench(device, self.backend, [&mut session, &mut baseline], reporter)?);
        }
        let report = RunReport {
            function: self.program.name.clone(),
            target: self.backend,
            device: device.info().name.clone(),
            kernels: bundle.manifest.kernels.len(),
            unfused_kernels: unfused.manifest.kernels.len(),
            max_error: verdict.max_error,
            tolerance: reference.tolerance,
            passed: verdict.mismatch.is_none(),
            mismatch: verdict.mismatch.map(|mismatch| mismatch + &self.hints(device.info().is_cpu)),
            shape,
            timings,
        };
        Ok(Run { report, outputs })
    }

    /// The causes of a mismatch that are no fault of the kernels.
    fn hints(&self, is_cpu: bool) -> String {
        let order = (!self.options.exact).then_some("; if the program is ill-conditioned, try --exact");
        let loops = (self.backend == Backend::Wgsl && is_cpu)
            .then_some("; older lavapipes end a thread's loops after 65,535 iterations");
        order.into_iter().chain(loops).collect()
    }

    /// The fastest kernels that pass, among those of the shapes near that of `first`.
    fn tune<D: Device>(
        &self,
        device: &mut D,
        first: Bundle,
        reference: &Reference,
        reporter: &mut Reporter,
    ) -> Result<Bundle, Error> {
        let shapes = first.manifest.shape.neighbours();
        let (mut best, mut tried) = ((f64::INFINITY, first), HashSet::new());
        for (done, shape) in shapes.iter().enumerate() {
            reporter.at("tuning", done, shapes.len())?;
            let bundle = self.write(self.plan, *shape)?;
            let fits = session::check_limits(device, &bundle, self.inputs, self.program.at).is_ok();
            if !fits || !tried.insert(bundle.source().into_owned()) {
                continue;
            }
            let time = match self.trial(device, &bundle, reference)? {
                Trial { verdict: Verdict { mismatch: Some(_), .. }, .. } => continue,
                Trial { mut session, .. } => timing::median(device, &mut session)?,
            };
            if time < best.0 {
                best = (time, bundle);
            }
        }
        Ok(best.1)
    }
}
