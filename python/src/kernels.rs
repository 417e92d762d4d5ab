//! Writes kernels, prices them, and runs them on the processor.

use std::sync::{Mutex, MutexGuard};

use fusescope_analysis::Plans;
use fusescope_codegen::{Backend, EmitOptions, Tuning};
use fusescope_cost::{Hardware, Machine};
use fusescope_mapping::Target;
use fusescope_planner::forecast;
use fusescope_run::in_place;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::analysis::options;
use crate::{bad_value, detached, error, to_json};

pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Processor>()?;
    module.add_class::<Loaded>()?;
    module.add_function(wrap_pyfunction!(emit, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(hardware, module)?)
}

/// The name and the contents of each file: the source, the manifest, then any header and constants.
#[pyfunction]
fn emit<'py>(
    py: Python<'py>,
    text: &str,
    settings: &str,
    backend: &str,
    shape: Option<&str>,
    tf32: bool,
) -> PyResult<Vec<(String, Bound<'py, PyBytes>)>> {
    let (analysis, backend) = (options(settings)?, backend.parse::<Backend>().map_err(bad_value)?);
    let mut options = EmitOptions::default();
    (options.exact, options.tf32) = (analysis.exact, tf32);
    options.shape = shape.map(str::parse::<Tuning>).transpose().map_err(bad_value)?;
    let bundle = detached(py, || {
        fusescope_codegen::kernels(text, &analysis, backend, &options).map_err(|cause| match cause {
            fusescope_codegen::Error::Refused { message, at } => error(format!("{}:{}: {message}", at.line, at.column)),
            other => error(other),
        })
    })?;
    Ok(bundle.files.into_iter().map(|file| (file.name, PyBytes::new(py, &file.contents))).collect())
}

/// The seconds that the kernels of the first function should take, if its sizes are known.
#[pyfunction]
fn predict(py: Python, text: &str, settings: &str, backend: &str, tf32: bool) -> PyResult<Option<f64>> {
    let (options, backend) = (options(settings)?, backend.parse::<Backend>().map_err(bad_value)?);
    let shape = options.machine.as_ref().map_or(Tuning::CARD, |machine| Hardware::of(machine).shape);
    let target = Target { exact: options.exact, tf32, ..Target::new(backend, shape) };
    detached(py, || {
        let plans = Plans::of_kernels(&text.to_owned().into(), &options, target);
        Ok(plans.functions.first().and_then(|it| it.plan.forecast.as_ref()).map(|it| forecast::seconds(&it.after)))
    })
}

/// What the model of time knows of the machine with this name.
#[pyfunction]
fn hardware(name: &str) -> PyResult<String> {
    Ok(to_json(&Hardware::of(&name.parse::<Machine>().map_err(bad_value)?)))
}

/// After a panic, kernels may still be at work on freed memory, so nothing more is run.
fn locked<T>(mutex: &Mutex<T>) -> PyResult<MutexGuard<'_, T>> {
    mutex.lock().map_err(|_| error("an earlier launch has failed"))
}

#[pyclass(frozen)]
struct Processor(Mutex<in_place::Processor>);

#[pyclass(frozen)]
struct Loaded(Mutex<in_place::Loaded>);

#[pymethods]
impl Processor {
    #[new]
    fn new(py: Python) -> PyResult<Self> {
        Ok(Self(Mutex::new(py.detach(in_place::Processor::open).map_err(error)?)))
    }

    fn hardware(&self, py: Python) -> PyResult<String> {
        py.detach(|| Ok(to_json(&locked(&self.0)?.hardware())))
    }

    fn load(&self, py: Python, manifest: &str, source: &str, functions: Vec<String>) -> PyResult<Loaded> {
        let manifest = serde_json::from_str(manifest).map_err(error)?;
        detached(py, || Ok(Loaded(Mutex::new(locked(&self.0)?.load(manifest, source, &functions).map_err(error)?))))
    }

    fn run(&self, py: Python, loaded: &Loaded, addresses: Vec<usize>, scalars: Vec<i64>) -> PyResult<()> {
        py.detach(|| {
            let (mut processor, mut loaded) = (locked(&self.0)?, locked(&loaded.0)?);
            // SAFETY: the backend passes tensors whose layout it has checked, and results that it has just allocated.
            unsafe { processor.run(&mut loaded, &addresses, &scalars) }.map_err(error)
        })
    }
}
