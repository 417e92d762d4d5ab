use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use fusescope_analysis::settings;
use fusescope_codegen::Backend;
use fusescope_interp::{Argument, Array, Inputs, Outputs};
use fusescope_ir::{ParameterKind, Program, ScalarType, accesses};
use fusescope_lower::document::Function;
use fusescope_planner::Settings;
use fusescope_run::{Check, KernelTime, RunOptions, RunReport};
use fusescope_words::{counted, duration, printable};

use super::kernels::{self, KernelFlags};
use super::{TextOrJson, create_folder, write_file};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Input};
use crate::npy;

const EXAMPLES: &str = "\
Examples:
  fusescope run blur.mlir
  fusescope run softmax.mlir --target opencl --bench --format json
  fusescope run symbolic_sizes.mlir --param rows=300 --param columns=500 --tune
  fusescope run blur.mlir --outputs arrays && fusescope run blur.mlir --inputs arrays
  fusescope run model.mlir --inputs inputs --expect expected --bench";

/// Run the fused kernels on a device, and check them against the interpreter
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The language of the kernels [default: that of the best device present]
    #[arg(long, value_parser = kernels::backends())]
    target: Option<Backend>,
    /// The device's number among those that `devices` lists for the target
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// Do not interpret the program, and check nothing
    #[arg(long)]
    no_check: bool,
    /// Check against result0.npy, …, and argN.npy for a written memref, in place of the interpreter
    #[arg(long, value_name = "DIR", conflicts_with = "no_check")]
    expect: Option<PathBuf>,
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
    /// Write every argument as it is before the run into this folder, as --inputs reads them
    #[arg(long, value_name = "DIR")]
    save_inputs: Option<PathBuf>,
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
        let input = self.flags.open(&self.file, None)?;
        // This finds what is wrong with the text or the decisions. The run plans again, for its device and its data.
        let plans = kernels::plan(&input, self.kernel.target(self.target.unwrap_or(Backend::Cuda), &input))?;
        let folders = [&self.inputs, &self.save_inputs, &self.outputs, &self.expect];
        if plans.functions.len() > 1 && folders.iter().any(|it| it.is_some()) {
            let count = plans.functions.len();
            return Err(Failure::Usage(format!(
                "--inputs, --save-inputs, --outputs and --expect are for one function, and there are {count}; pick one \
                 with --func or --chunk"
            )));
        }
        if let Some(why) = self.target.is_none().then(fusescope_run::passed_over_card).flatten() {
            console::tell(&console::warning(why));
        }
        let mut passed = true;
        for planned in &plans.functions {
            passed &= self.run(&input, &plans.document.functions[planned.position])?;
        }
        Failure::reported_if(!passed)
    }

    /// Whether the function ran and passed.
    fn run(&self, input: &Input, function: &Function) -> Result<bool> {
        let (program, title) = (&function.program, console::title(&function.program.name, function.chunk));
        let given = self.inputs.as_deref().map(|folder| read_inputs(folder, program)).transpose()?;
        let inputs = match Inputs::choose(program, &input.options().params, given.unwrap_or_default(), self.seed) {
            Ok(inputs) => inputs,
            Err(error) => return input.cannot_run(error).map(|()| false),
        };
        console::tell_chosen(&title, &inputs.chosen);
        if !inputs.constants.is_empty() {
            let count = counted(inputs.constants.len(), "constant");
            console::tell(&console::note(format!("{title} runs with seeded data for {count} that the file elides")));
        }
        if let Some(folder) = &self.save_inputs {
            write_inputs(folder, program, &inputs)?;
        }
        let options = self.options(program)?;
        let settings =
            Settings { machine: self.flags.decisions.machine.clone(), ..settings(input.options(), function) };
        let outcome = kernels::with_progress(|show| fusescope_run::run(program, &settings, &inputs, &options, show));
        let run = match outcome {
            Ok(run) => run,
            Err(error) => return kernels::tell_refusal(input, &title, error).map(|()| false),
        };
        if let Some(folder) = &self.outputs {
            write_outputs(folder, &run.outputs)?;
        }
        console::print_verdict(&match self.format {
            TextOrJson::Text => self.text(&title, &run.report),
            TextOrJson::Json => console::json_line(&run.report),
        })?;
        if let Some(times) = run.report.timings.filter(|times| times.fused_loses()) {
            console::tell(&console::warning(format!(
                "{title} takes {:.2} times as long fused as unfused; --forbid keeps a pair of nests apart",
                times.fused_ms / times.unfused_ms
            )));
        }
        Ok(run.report.passed)
    }

    fn options(&self, program: &Program) -> Result<RunOptions> {
        let check = match &self.expect {
            Some(folder) => Check::Expected(read_expected(folder, program)?),
            None if self.no_check => Check::Nothing,
            None => Check::Interpreter,
        };
        let (&Self { target: backend, device, bench, tune, .. }, kernel) = (self, &self.kernel);
        Ok(RunOptions { backend, device, check, bench, tune, exact: kernel.exact, shape: kernel.shape })
    }

    fn text(&self, title: &str, report: &RunReport) -> String {
        let verdict = match (report.checked, report.passed) {
            (false, _) => "ran unchecked",
            (true, true) => "passed",
            (true, false) => "FAILED",
        };
        let mut text = format!("{title}: {verdict} on {} ({})\n", printable(&report.device), report.target);
        let mut row = |label: &str, value: String| writeln!(text, "  {label:<9}{value}").expect("a string has room");
        row("kernels", format!("{} fused, {} unfused", report.kernels, report.unfused_kernels));
        if let Some((error, tolerance)) = report.max_error.zip(report.tolerance) {
            row("error", format!("{error:.1e}, of {tolerance:.1e} allowed"));
        }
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
            row("fused", duration(times.fused_ms / 1e3) + &gain);
            row("unfused", duration(times.unfused_ms / 1e3));
            let floor = duration(times.floor_ms / 1e3);
            row("floor", format!("{floor}, at a plain copy's {:.1} GB/s", times.copy_gbps));
        }
        text + &slowest(report.per_kernel.as_deref().unwrap_or_default())
    }
}

/// A table of the kernels that take longest.
fn slowest(kernels: &[KernelTime]) -> String {
    const SHOWN: usize = 10;
    let mut kernels: Vec<_> = kernels.iter().collect();
    kernels.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    let (shown, rest) = kernels.split_at(kernels.len().min(SHOWN));
    let row = |measured: &str, predicted: &str, kernel: &str| format!("  {measured:>10} {predicted:>10}  {kernel}\n");
    let mut table =
        if shown.is_empty() { String::new() } else { format!("\n{}", row("measured", "predicted", "kernel")) };
    let time = |ms: Option<f64>| ms.map_or("-".to_owned(), |ms| duration(ms / 1e3));
    for KernelTime { name, shape, lines, ms, predicted_ms, .. } in shown {
        let line = lines.first().map(|line| format!(", line {line}")).unwrap_or_default();
        table += &row(&time(Some(*ms)), &time(*predicted_ms), &format!("{name} ({shape}{line})"));
    }
    if !rest.is_empty() {
        let (measured, predicted) = (rest.iter().map(|it| it.ms).sum(), rest.iter().map(|it| it.predicted_ms).sum());
        table += &row(&time(Some(measured)), &time(predicted), &counted(rest.len(), "other kernel"));
    }
    table
}

fn result_file(folder: &Path, position: usize) -> PathBuf {
    folder.join(format!("result{position}.npy"))
}

fn argument_file(folder: &Path, position: usize) -> PathBuf {
    folder.join(format!("arg{position}.npy"))
}

fn read_array(path: &Path, element: ScalarType) -> Result<Array> {
    npy::read(path, element).map_err(|error| Failure::at(path, error))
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
        path.exists().then(|| read_array(&path, element)).transpose()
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

/// Every result needs a file, and so does each memref argument that the function writes.
fn read_expected(folder: &Path, program: &Program) -> Result<Outputs> {
    folder.read_dir().map_err(|error| Failure::at(folder, error))?;
    let written: Vec<_> = accesses(&program.body).iter().filter(|it| it.is_write()).map(|it| it.buffer).collect();
    let arguments = program.parameters.iter().enumerate().map(|(position, parameter)| match parameter.kind {
        ParameterKind::Buffer(buffer) if program.buffers[buffer].live_out && written.contains(&buffer) => {
            read_array(&argument_file(folder, position), program.buffers[buffer].element).map(Some)
        }
        _ => Ok(None),
    });
    let results = program.results.iter().enumerate();
    let results =
        results.map(|(at, result)| read_array(&result_file(folder, at), program.buffers[result.buffer].element));
    let (arguments, results) = (arguments.collect::<Result<_>>()?, results.collect::<Result<_>>()?);
    Ok(Outputs { arguments, results, ..Outputs::default() })
}

fn write_array(path: &Path, array: &Array) -> Result {
    write_file(path, npy::encode(array).map_err(|error| Failure::at(path, error))?)
}

fn write_inputs(folder: &Path, program: &Program, inputs: &Inputs) -> Result {
    create_folder(folder)?;
    program.parameters.iter().zip(&inputs.arguments).enumerate().try_for_each(|(position, (parameter, argument))| {
        let path = argument_file(folder, position);
        match (parameter.kind, argument) {
            (_, Argument::Array(array)) => write_array(&path, array),
            (ParameterKind::Scalar(ty), Argument::Scalar(bits)) => {
                write_array(&path, &Array::from_bits(ty, Vec::new(), [*bits].into_iter()))
            }
            _ => Ok(()),
        }
    })
}

fn write_outputs(folder: &Path, outputs: &Outputs) -> Result {
    create_folder(folder)?;
    let arguments = outputs.arguments.iter().enumerate();
    let arguments = arguments.filter_map(|(position, array)| Some((argument_file(folder, position), array.as_ref()?)));
    let results = outputs.results.iter().enumerate().map(|(at, array)| (result_file(folder, at), array));
    arguments.chain(results).try_for_each(|(path, array)| write_array(&path, array))
}
