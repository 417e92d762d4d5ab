//! Reports, fused programs and verdicts.

use std::ops::ControlFlow;
use std::path::PathBuf;

use fusescope_analysis::session::{Session, read_source};
use fusescope_analyzer::report::Diagnostic;
use fusescope_analyzer::{Form, Options, Target};
use fusescope_cost::Hardware;
use fusescope_verify::{self as verifier, Event, Source};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::{bad_value, detached, error, to_json};

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Analysis>()?;
    module.add_function(wrap_pyfunction!(read, module)?)?;
    module.add_function(wrap_pyfunction!(fuse, module)?)?;
    module.add_function(wrap_pyfunction!(verify, module)?)
}

/// [`Options`], and those of its fields that a session does not store.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    options: Options,
    /// By default, what suits the machine.
    target: Option<Target>,
    exact: bool,
    linalg: bool,
    llvm: Option<String>,
}

pub fn options(json: &str) -> PyResult<Options> {
    let settings: Settings =
        serde_json::from_value(serde_json::from_str(json).map_err(bad_value)?).map_err(bad_value)?;
    let mut options = settings.options;
    let is_card = options.machine.as_ref().is_some_and(|machine| !Hardware::of(machine).is_cpu);
    options.target = settings.target.unwrap_or(if is_card { Target::Gpu } else { Target::Cpu });
    options.exact = settings.exact;
    options.form = if settings.linalg { Form::Linalg } else { Form::Loops };
    options.llvm = settings.llvm.map(|version| version.parse()).transpose().map_err(bad_value)?;
    Ok(options)
}

fn fail_on_errors(name: &str, text: &str, diagnostics: &[Diagnostic]) -> PyResult<()> {
    let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).map(|it| it.render(name, text, false)).collect();
    if errors.is_empty() { Ok(()) } else { Err(error(errors.join("\n"))) }
}

/// The text of a file, in any encoding that the command reads.
#[pyfunction]
fn read(py: Python, path: PathBuf) -> PyResult<String> {
    py.detach(|| read_source(&path)).map_err(|cause| error(format!("{}: {cause}", path.display())))
}

#[pyclass(frozen)]
struct Analysis {
    analysis: fusescope_analysis::Analysis,
    #[pyo3(get)]
    source: String,
}

#[pymethods]
impl Analysis {
    #[new]
    fn new(py: Python, name: &str, source: String, settings: &str) -> PyResult<Self> {
        let options = options(settings)?;
        let analysis = detached(py, || Ok(fusescope_analysis::Analysis::new(name, &source, &options)))?;
        fail_on_errors(name, &source, &analysis.diagnostics)?;
        Ok(Self { analysis, source })
    }

    fn text(&self, py: Python, full: bool) -> PyResult<String> {
        detached(py, || Ok(if full { self.analysis.report().full_text() } else { self.analysis.report().text() }))
    }

    fn html(&self, py: Python) -> PyResult<String> {
        detached(py, || Ok(self.analysis.report().html()))
    }

    fn json(&self, py: Python) -> PyResult<String> {
        detached(py, || Ok(to_json(&self.analysis.report())))
    }

    fn explain(
        &self,
        py: Python,
        nests: (usize, usize),
        depth: Option<usize>,
        function: Option<&str>,
    ) -> PyResult<String> {
        let (analysis, (source, destination)) = (&self.analysis, nests);
        detached(py, || {
            let named = |name| analysis.functions.iter().position(|it| it.report.name == name);
            let function = match function {
                Some(name) => named(name).ok_or_else(|| error(format!("there is no function named {name}")))?,
                None => analysis.function_with(source, destination).map_err(error)?,
            };
            let explanation = analysis.explain(function, source, destination, depth).map_err(error)?;
            Ok(explanation.render(&analysis.name, &self.source, false))
        })
    }

    /// Writes a session, which the viewer opens.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let session = Session::new(None, self.source.clone(), self.analysis.options.clone());
        detached(py, || session.save(&path).map_err(|cause| error(format!("{}: {cause}", path.display()))))
    }
}

/// The fused text, and its warnings.
#[pyfunction]
fn fuse(py: Python, name: &str, text: &str, settings: &str) -> PyResult<(String, Vec<String>)> {
    let options = options(settings)?;
    let fused = detached(py, || Ok(fusescope_analyzer::fuse(text, &options)))?;
    fail_on_errors(name, text, &fused.diagnostics)?;
    let warnings = fused.diagnostics.iter().filter(|it| it.severity == fusescope_analyzer::report::Severity::Warning);
    Ok((fused.text.unwrap_or_default(), warnings.map(|it| it.render(name, text, false)).collect()))
}

/// The verdicts on two programs, on a dump, or on a program and its dump. Each input is a name and a text.
#[pyfunction]
fn verify(py: Python, inputs: Vec<(String, String)>, settings: &str, seed: u64) -> PyResult<String> {
    let Options { function, chunk, params, .. } = options(settings)?;
    let options = verifier::Options { function, chunk, params, seed, ..Default::default() };
    detached(py, || {
        let sources: Vec<_> = inputs.iter().map(|(name, text)| Source { name, text }).collect();
        let (mut verdicts, mut errors) = (Vec::new(), Vec::new());
        let mut take = |event| {
            match event {
                Event::Verdict(verdict) => verdicts.push(verdict),
                Event::Error { file, diagnostic } => {
                    errors.push(diagnostic.render(sources[file].name, sources[file].text, false))
                }
                _ => {}
            }
            ControlFlow::Continue(())
        };
        let _ = match sources.iter().map(|source| verifier::is_dump(source.text)).collect::<Vec<_>>()[..] {
            [false, false] => verifier::files(&[sources[0], sources[1]], &options, &mut take),
            [true] | [false, true] => verifier::dump(&sources, &options, &mut take),
            _ => {
                return Err(error("give two programs, a dump of --mlir-print-ir-after-all, or a program and its dump"));
            }
        };
        if errors.is_empty() { Ok(to_json(&verdicts)) } else { Err(error(errors.join("\n"))) }
    })
}
