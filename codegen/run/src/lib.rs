//! Runs a function's kernels on a device, checks them against the interpreter, and times them.

mod check;
mod device;
pub mod in_place;
mod limits;
mod measure;
mod probe;
mod report;
mod session;
mod ties;
mod timing;
mod widen;

use std::collections::HashSet;
use std::ops::ControlFlow;

use fusescope_cost::estimate::Sizes;
use fusescope_cost::{Hardware, Machine, Price};
use fusescope_interp::{Inputs, Outputs};
use fusescope_ir::Program;
use fusescope_planner::{self as fusion, Plan, Settings, Target};

use crate::device::on_device;

pub use check::{Check, Verdict};
pub use device::nvrtc::{Compiled, compile_cuda};
pub use device::{Availability, DeviceInfo, devices, passed_over_card};
pub use report::{KernelTime, Progress, RunReport, Timings};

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
    /// A position among the backend's devices, as [`devices`] lists them.
    pub device: usize,
    pub check: Check,
    /// Keeps the order and the type of reductions. Nothing is rescaled, and no multiplication fused with an addition.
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
    /// What the kernels were planned for.
    pub machine: Option<Machine>,
    /// One for each of the report's `per_kernel`.
    pub prices: Vec<Price>,
}

/// Plans kernels for the sizes of `inputs`, and runs them. Unless `settings` name a machine, the device is priced for.
pub fn run(
    program: &Program,
    settings: &Settings,
    inputs: &Inputs,
    options: &RunOptions,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Run, Error> {
    let backend = options.backend.map_or_else(best_backend, Ok)?;
    let job = Job { program, settings, inputs, options, backend };
    on_device(backend, options.device, (job, Reporter(progress)))
}

impl device::Job for (Job<'_>, Reporter<'_>) {
    type Output = Run;

    fn run<D: Device>(mut self, device: &mut D) -> Result<Run, Error> {
        self.0.run(device, &mut self.1)
    }
}

/// Measures a device anew. Without a backend, it is one of the best that is present.
pub fn measure(
    backend: Option<Backend>,
    device: usize,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Hardware, Error> {
    struct Measure<'a>(Reporter<'a>);
    impl device::Job for Measure<'_> {
        type Output = Hardware;

        fn run<D: Device>(mut self, device: &mut D) -> Result<Hardware, Error> {
            measure::afresh(device, &mut self.0)
        }
    }
    on_device(backend.map_or_else(best_backend, Ok)?, device, Measure(Reporter(progress)))
}

/// Launches emitted files as they are, and holds what they compute against `program`.
pub fn verify(program: &Program, emitted: &Emitted, inputs: &Inputs) -> Result<Verdict, Error> {
    let unwatched = &mut Reporter(&mut |_| ControlFlow::Continue(()));
    let reference = Reference::interpreted(program, inputs, emitted.manifest.exact, unwatched)?;
    reference.judge(&outputs(program, emitted, inputs)?, unwatched)
}

/// What the kernels give on the first device of their target.
pub fn outputs(program: &Program, emitted: &Emitted, inputs: &Inputs) -> Result<Outputs, Error> {
    struct Launch<'a>(&'a Program, &'a Emitted, &'a Inputs);
    impl device::Job for Launch<'_> {
        type Output = Outputs;

        fn run<D: Device>(self, device: &mut D) -> Result<Outputs, Error> {
            let mut session = Session::new(device, self.1, self.2, self.0.at)?;
            session.run(device)?;
            session.outputs(device)
        }
    }
    on_device(emitted.manifest.target, 0, Launch(program, emitted, inputs))
}

/// Holds outputs that were computed elsewhere against `program`.
pub fn judge(program: &Program, inputs: &Inputs, outputs: &Outputs) -> Result<Verdict, Error> {
    let unwatched = &mut Reporter(&mut |_| ControlFlow::Continue(()));
    Reference::interpreted(program, inputs, false, unwatched)?.judge(outputs, unwatched)
}

struct Reporter<'a>(&'a mut dyn FnMut(Progress) -> ControlFlow<()>);

impl Reporter<'_> {
    fn at(&mut self, stage: &'static str, done: usize, total: usize) -> Result<(), Error> {
        (self.0)(Progress { stage, done, total }).continue_value().ok_or(Error::Cancelled)
    }
}

struct Job<'a> {
    program: &'a Program,
    settings: &'a Settings,
    inputs: &'a Inputs,
    options: &'a RunOptions,
    backend: Backend,
}

/// Kernels that have run once.
struct Trial<'a, D: Device> {
    session: Session<'a, D>,
    outputs: Outputs,
    /// If there is a check.
    verdict: Option<Verdict>,
}

impl<D: Device> Trial<'_, D> {
    fn passed(&self) -> bool {
        self.verdict.as_ref().is_none_or(|verdict| verdict.mismatch.is_none())
    }
}

impl Job<'_> {
    fn target(&self, shape: Tuning) -> fusescope_mapping::Target {
        fusescope_mapping::Target { exact: self.options.exact, ..fusescope_mapping::Target::new(self.backend, shape) }
    }

    fn write(&self, plan: &Plan, shape: Tuning) -> Result<Emitted, Error> {
        fusescope_emit::emit(&plan.fused, &plan.fitted(self.target(shape)), None, &self.settings.new_solver())
    }

    /// Runs the kernels once, and waits for the first launch of each, which is where some drivers compile it.
    fn start<'a, D: Device>(
        &'a self,
        device: &mut D,
        emitted: &'a Emitted,
        [compiling, running]: [&'static str; 2],
        reporter: &mut Reporter,
    ) -> Result<Session<'a, D>, Error> {
        let total = emitted.manifest.general_kernels().len();
        reporter.at(compiling, 0, total)?;
        let mut session = Session::new(device, emitted, self.inputs, self.program.at)?;
        let mut launched = HashSet::new();
        session.run_through(device, &mut |device, module, launch| {
            reporter.at(running, launched.len(), total)?;
            device.launch(module, launch)?;
            if launched.insert(launch.kernel) { device.wait() } else { Ok(()) }
        })?;
        Ok(session)
    }

    fn trial<'a, D: Device>(
        &'a self,
        device: &mut D,
        emitted: &'a Emitted,
        reference: Option<&Reference>,
        reporter: &mut Reporter,
    ) -> Result<Trial<'a, D>, Error> {
        let session = self.start(device, emitted, ["compiling", "running"], reporter)?;
        let outputs = session.outputs(device)?;
        let verdict = reference.map(|reference| reference.judge(&outputs, reporter)).transpose()?;
        Ok(Trial { session, verdict, outputs })
    }

    fn run<D: Device>(&self, device: &mut D, reporter: &mut Reporter) -> Result<Run, Error> {
        let Self { program, inputs, options, .. } = *self;
        fusescope_emit::check(program, &self.settings.new_solver())?;
        let settings = self.settings_for(device, reporter)?;
        reporter.at("writing kernels", 0, 1)?;
        let plan = fusion::plan(program, &settings);
        let mut emitted = self.write(&plan, options.shape.unwrap_or(device.target().shape))?;
        session::check_limits(device, &emitted, inputs, program.at)?;
        // The interpreter goes first: it stops at an access out of bounds, which a device would make.
        let reference = match &options.check {
            Check::Interpreter => Some(Reference::interpreted(program, inputs, options.exact, reporter)?),
            Check::Expected(outputs) => Some(Reference::given(program, inputs, outputs)),
            Check::Nothing => None,
        };
        if options.tune {
            emitted = self.tune(device, &plan, emitted, reference.as_ref(), reporter)?;
        }
        let shape = emitted.manifest.shape;
        let mut trial = self.trial(device, &emitted, reference.as_ref(), reporter)?;
        let unfused = self.write(&fusion::plan(program, &settings.unfused()), shape)?;
        let (mut timings, mut per_kernel, mut prices) = (None, None, Vec::new());
        if options.bench {
            let stages = ["compiling unfused", "running unfused"];
            let baseline =
                (unfused.source() != emitted.source()).then(|| self.start(device, &unfused, stages, reporter));
            timings = Some(timing::bench(device, &mut trial.session, baseline.transpose()?.as_mut(), reporter)?);
            let measured = timing::per_kernel(device, &mut trial.session, reporter)?;
            let (sizes, target) = (Sizes::new(&settings.sizes), emitted.manifest.written_for());
            let mapping = &emitted.mapping;
            prices =
                fusescope_cost::of_kernels(&mapping.rewriter, &mapping.steps, &target, &settings.hardware(), &sizes);
            per_kernel = Some(kernel_times(&emitted, &prices, plan.missing.is_empty(), measured));
        }
        let report = RunReport {
            function: program.name.clone(),
            target: self.backend,
            device: device.info().name.clone(),
            kernels: emitted.manifest.general_kernels().len(),
            unfused_kernels: unfused.manifest.general_kernels().len(),
            checked: reference.is_some(),
            max_error: trial.verdict.as_ref().map(|verdict| verdict.max_error),
            tolerance: reference.map(|reference| reference.tolerance),
            passed: trial.passed(),
            mismatch: trial.verdict.and_then(|verdict| Some(verdict.mismatch? + &self.hints(device.info().is_cpu))),
            shape,
            timings,
            per_kernel,
        };
        Ok(Run { report, outputs: trial.outputs, machine: settings.machine, prices })
    }

    fn settings_for<D: Device>(&self, device: &mut D, reporter: &mut Reporter) -> Result<Settings, Error> {
        let machine = match &self.settings.machine {
            Some(machine) => machine.clone(),
            None => measure::cached(device, reporter)?.into(),
        };
        let shape = self.options.shape.unwrap_or(device.target().shape);
        Ok(Settings {
            target: Target::Gpu,
            machine: Some(machine),
            kernels: Some(self.target(shape)),
            sizes: self.inputs.symbols(self.program),
            ..self.settings.clone()
        })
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
        plan: &Plan,
        first: Emitted,
        reference: Option<&Reference>,
        reporter: &mut Reporter,
    ) -> Result<Emitted, Error> {
        let shapes = first.manifest.written_for().neighbours();
        let (mut best, mut tried) = ((f64::INFINITY, first), HashSet::new());
        for (done, shape) in shapes.iter().enumerate() {
            reporter.at("tuning", done, shapes.len())?;
            let Ok(emitted) = self.write(plan, shape.shape) else { continue };
            if !tried.insert(emitted.source().into_owned()) {
                continue;
            }
            let mut within = |_| (reporter.0)(Progress { stage: "tuning", done, total: shapes.len() });
            let outcome = self.trial(device, &emitted, reference, &mut Reporter(&mut within)).and_then(|mut trial| {
                if trial.passed() { timing::median(device, &mut trial.session) } else { Ok(f64::INFINITY) }
            });
            // A device may refuse one shape, for its registers or its threads, and take the next.
            let time = if outcome == Err(Error::Cancelled) { outcome? } else { outcome.unwrap_or(f64::INFINITY) };
            if time < best.0 {
                best = (time, emitted);
            }
        }
        Ok(best.1)
    }
}

/// There is no prediction unless the length of every loop `is_known` before the run.
fn kernel_times(emitted: &Emitted, prices: &[Price], is_known: bool, measured: Vec<f64>) -> Vec<KernelTime> {
    let times = emitted.manifest.kernels.iter().zip(measured).zip(prices).map(|((kernel, ms), price)| KernelTime {
        name: kernel.name.clone(),
        shape: kernel.shape.clone(),
        lines: kernel.lines.clone(),
        ms,
        predicted_ms: is_known.then_some(price.seconds * 1e3),
    });
    times.collect()
}
