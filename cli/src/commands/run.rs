use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use fusescope_analysis::settings;
use fusescope_codegen::Backend;
use fusescope_interp::{Array, Inputs, Outputs};
use fusescope_ir::{ParameterKind, Program};
use fusescope_lower::document::Function;
use fusescope_planner::Plan;
use fusescope_run::{Progress, RunOptions, RunReport};

use super::kernels::{self, KernelFlags};
use super::{TextOrJson, create_folder, write_file};
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::input::{Flags, Input};
use crate::npy;

const EXAMPLES: &str = "\
Examples:
  fusescope run blur.mlir
  fusescope run softmax.mlir --target opencl --bench --format json
  fusescope run symbolic_sizes.mlir --param rows=300 --param columns=500 --tune
  fusescope run blur.mlir --outputs arrays && fusescope run blur.mlir --inputs arrays";

/// Run the fused kernels on a device, and check them against the interpreter
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The language of the kernels [default: that of the best device present]
    #[arg(long, value_parser = kernels::backends())]
    target: Option<Backend>,
    /// Also time the fused kernels, the unfused ones and a plain copy
    #[arg(long)]
    bench: bool,
    /// Try a few launch shapes, and keep the fastest
    #[arg(long)]
    tune: bool,
    /// Read arg0.npy, arg1.npy, … from this folder; seeded data stands in for absent ones
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,
    /// Write each memref argument after the run, and result0.npy, …, into this folder
    #[arg(long, value_name = "DIR")]
    outputs: Option<PathBuf>,
    /// Chooses the seeded data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How to print each function's outcome
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    kernel: KernelFlags,
    #[command(flatten)]
    flags: Flags,
}

impl Run {
    pub fn execute(self) -> Result {
        let (input, plans) = kernels::plan(&self.flags, &self.file)?;
        if plans.functions.len() > 1 && (self.inputs.is_some() || self.outputs.is_some()) {
            let count = plans.functions.len();
            return Err(Failure::Usage(format!(
                "--inputs and --outputs are for one function, and there are {count}; pick one with --func or --chunk"
            )));
        }
        let mut passed = true;
        for planned in &plans.functions {
            passed &= self.run(&input, &plans.document.functions[planned.position], &planned.plan)?;
        }
        Failure::reported_if(!passed)
    }

    /// Whether the function ran and passed.
    fn run(&self, input: &Input, function: &Function, plan: &Plan) -> Result<bool> {
        let (program, title) = (&function.program, console::title(&function.program.name, function.chunk));
        let given = self.inputs.as_deref().map(|folder| read_inputs(folder, program)).transpose()?;
        let inputs = match Inputs::choose(program, &input.options().params, given.unwrap_or_default(), self.seed) {
            Ok(inputs) => inputs,
            Err(error) => return input.cannot_run(error).map(|()| false),
        };
        console::tell_chosen(&title, &inputs.chosen);
        let bar = console::progress_bar(0, "starting");
        let mut show = |progress: Progress| {
            bar.set_message(progress.stage);
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            ControlFlow::Continue(())
        };
        let settings = settings(input.options(), function);
        let outcome = fusescope_run::run(program, plan, &settings, &inputs, &self.options(), &mut show);
        bar.finish_and_clear();
        let run = match outcome {
            Ok(run) => run,
            Err(error) => return kernels::tell_refusal(input, &title, error).map(|()| false),
        };
        if let Some(folder) = &self.outputs {
            write_outputs(folder, &run.outputs)?;
        }
        console::print(&match self.format {
            TextOrJson::Text => self.text(&title, &run.report),
            TextOrJson::Json => console::json_line(&run.report),
        })?;
        Ok(run.report.passed)
    }

    fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        (options.backend, options.bench, options.tune) = (self.target, self.bench, self.tune);
        (options.exact, options.shape) = (self.kernel.exact, self.kernel.shape);
        options
    }

    fn text(&self, title: &str, report: &RunReport) -> String {
        let verdict = if report.passed { "passed" } else { "FAILED" };
        let mut text = format!("{title}: {verdict} on {} ({})\n", console::plain(&report.device), report.target);
        let mut row = |label: &str, value: String| writeln!(text, "  {label:<9}{value}").expect("a string has room");
        row("kernels", format!("{} fused, {} unfused", report.kernels, report.unfused_kernels));
        row("error", format!("{:.1e}, of {:.1e} allowed", report.max_error, report.tolerance));
        if let Some(mismatch) = &report.mismatch {
            row("worst", mismatch.clone());
        }
        if self.tune {
            row("fastest", format!("--shape {}", report.shape));
        }
        if let Some(times) = report.timings {
            // With nothing to launch, there is no time to divide by.
            let gain = Some(times.unfused_ms / times.fused_ms).filter(|gain| gain.is_finite());
            let gain = gain.map(|gain| format!(", {gain:.2} times as fast as unfused")).unwrap_or_default();
            row("fused", duration(times.fused_ms) + &gain);
            row("unfused", duration(times.unfused_ms));
            row("floor", format!("{}, at a plain copy's {:.1} GB/s", duration(times.floor_ms), times.copy_gbps));
        }
        text
    }
}

fn duration(milliseconds: f64) -> String {
    if milliseconds < 1.0 { format!("{:.1} µs", milliseconds * 1e3) } else { format!("{milliseconds:.2} ms") }
}

fn argument_file(folder: &Path, position: usize) -> PathBuf {
    folder.join(format!("arg{position}.npy"))
}

fn read_inputs(folder: &Path, program: &Program) -> Result<Vec<Option<Array>>> {
    folder.read_dir().map_err(|error| Failure::at(folder, error))?;
    let arrays = program.parameters.iter().enumerate().map(|(position, parameter)| {
        let element = match parameter.kind {
            ParameterKind::Scalar(element) => element,
            ParameterKind::Buffer(buffer) => program.buffers[buffer].element,
            ParameterKind::Other => return Ok(None),
        };
        let path = argument_file(folder, position);
        path.exists().then(|| npy::read(&path, element).map_err(|error| Failure::at(&path, error))).transpose()
    });
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    let absent: Vec<_> =
        (0..arrays.len()).filter(|&at| arrays[at].is_none()).map(|at| format!("arg{at}.npy")).collect();
    if !absent.is_empty() {
        let (count, names) = (counted(absent.len(), "argument"), absent.join(", "));
        console::tell(&console::note(format!("values were chosen for {count} with no file: {names}")));
    }
    Ok(arrays)
}

fn write_outputs(folder: &Path, outputs: &Outputs) -> Result {
    create_folder(folder)?;
    let arguments = outputs.arguments.iter().enumerate();
    let arguments = arguments.filter_map(|(position, array)| Some((argument_file(folder, position), array.as_ref()?)));
    let results = outputs.results.iter().enumerate().map(|(at, array)| (folder.join(format!("result{at}.npy")), array));
    arguments
        .chain(results)
        .try_for_each(|(path, array)| write_file(&path, npy::encode(array).map_err(|error| Failure::at(&path, error))?))
}
