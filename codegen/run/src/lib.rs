//! Runs a function's kernels on a device, checks them against the interpreter, and times them.

mod check;
mod device;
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
use fusescope_poly::Solver;

use crate::device::on_device;

pub use check::Verdict;
pub use device::nvrtc::{Compiled, compile_cuda};
pub use device::{Availability, DeviceInfo, devices};
pub use report::{Progress, RunReport, Timings};

use crate::device::Device;
use crate::device::best_backend;
use check::Reference;
use fusescope_emit::Emitted;
use fusescope_kernel::Error;
use fusescope_mapping::Backend;
use fusescope_mapping::Tuning;
use session::Session;

/// How to run kernels. Start from [`RunOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

#[derive(Clone, Debug)]
pub struct Run {
    pub report: RunReport,
    /// What the device computed.
    pub outputs: Outputs,
}

/// Runs the kernels of `plan`, which was made from `program` with `settings` for the `gpu` target.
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
    on_device(backend, (job, Reporter(progress)))
}

impl device::Job for (Job<'_>, Reporter<'_>) {
    type Output = Run;

    fn run<D: Device>(mut self, device: &mut D) -> Result<Run, Error> {
        self.0.run(device, &mut self.1)
    }
}

/// Launches a emitted's files as they are, and holds what they compute against `program`.
pub fn verify(program: &Program, emitted: &Emitted, inputs: &Inputs) -> Result<Verdict, Error> {
    struct Launch<'a>(&'a Program, &'a Emitted, &'a Inputs);
    impl device::Job for Launch<'_> {
        type Output = Outputs;

        fn run<D: Device>(self, device: &mut D) -> Result<Outputs, Error> {
            let mut session = Session::new(device, self.1, self.2, self.0.at)?;
            session.run(device)?;
            session.outputs(device)
        }
    }
    let reference = Reference::new(program, inputs, emitted.manifest.exact)?;
    Ok(reference.judge(&on_device(emitted.manifest.target, Launch(program, emitted, inputs))?))
}

/// Holds outputs that were computed elsewhere against `program`.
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
    fn write(&self, plan: &Plan, shape: Tuning) -> Result<Emitted, Error> {
        let target = fusescope_mapping::Target { backend: self.backend, shape, exact: self.options.exact };
        fusescope_emit::emit(&plan.fused, &target, None, &Solver::new(self.settings.budget))
    }

    fn trial<'a, D: Device>(
        &'a self,
        device: &mut D,
        emitted: &'a Emitted,
        reference: &Reference,
    ) -> Result<Trial<'a, D>, Error> {
        let mut session = Session::new(device, emitted, self.inputs, self.program.at)?;
        session.run(device)?;
        let outputs = session.outputs(device)?;
        Ok(Trial { session, verdict: reference.judge(&outputs), outputs })
    }

    fn run<D: Device>(&self, device: &mut D, reporter: &mut Reporter) -> Result<Run, Error> {
        fusescope_emit::check(self.program, &Solver::new(self.settings.budget))?;
        let mut emitted = self.write(self.plan, self.options.shape.unwrap_or(device.target().shape))?;
        session::check_limits(device, &emitted, self.inputs, self.program.at)?;
        // The interpreter goes first: it stops at an access out of bounds, which a device would make.
        reporter.at("interpreting", 0, 1)?;
        let reference = Reference::new(self.program, self.inputs, self.options.exact)?;
        if self.options.tune {
            emitted = self.tune(device, emitted, &reference, reporter)?;
        }
        reporter.at("running", 0, 1)?;
        let shape = emitted.manifest.shape;
        let Trial { mut session, outputs, verdict } = self.trial(device, &emitted, &reference)?;
        let apart = Settings { target: Target::Gpu, only_pinned: true, decisions: Vec::new(), ..self.settings.clone() };
        let unfused = self.write(&fusion::plan(self.program, &apart), shape)?;
        let mut timings = None;
        if self.options.bench && verdict.mismatch.is_none() {
            let mut baseline = Session::new(device, &unfused, self.inputs, self.program.at)?;
            timings = Some(timing::bench(device, [&mut session, &mut baseline], reporter)?);
        }
        let report = RunReport {
            function: self.program.name.clone(),
            target: self.backend,
            device: device.info().name.clone(),
            kernels: emitted.manifest.kernels.len(),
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
        first: Emitted,
        reference: &Reference,
        reporter: &mut Reporter,
    ) -> Result<Emitted, Error> {
        let shapes = first.manifest.written_for().neighbours();
        let (mut best, mut tried) = ((f64::INFINITY, first), HashSet::new());
        for (done, shape) in shapes.iter().enumerate() {
            reporter.at("tuning", done, shapes.len())?;
            let emitted = self.write(self.plan, shape.shape)?;
            let fits = session::check_limits(device, &emitted, self.inputs, self.program.at).is_ok();
            if !fits || !tried.insert(emitted.source().into_owned()) {
                continue;
            }
            let time = match self.trial(device, &emitted, reference)? {
                Trial { verdict: Verdict { mismatch: Some(_), .. }, .. } => continue,
                Trial { mut session, .. } => timing::median(device, &mut session)?,
            };
            if time < best.0 {
                best = (time, emitted);
            }
        }
        Ok(best.1)
    }
}
