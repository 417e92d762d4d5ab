//! `fusescope._native`: the libraries and the command line, for the Python package. Structured data crosses as JSON.

mod analysis;
mod kernels;

use std::ffi::OsString;
use std::fmt::Display;
use std::thread;

use fusescope_ir::threads::STACK_BYTES;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(fusescope, Error, PyException, "The input has errors, or asks for what cannot be done.");

fn error(cause: impl Display) -> PyErr {
    Error::new_err(cause.to_string())
}

fn bad_value(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

/// Does an analysis without the interpreter's lock, and on a stack that is large enough for it.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| {
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            worker.join().unwrap_or_else(|_| Err(error("fusescope has a fault, which standard error describes")))
        })
    })
}

/// Runs the `fusescope` command, as the whole work of a process, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    // SAFETY: `python -m fusescope` has started no thread.
    py.detach(|| unsafe { fusescope::main(arguments) })
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    analysis::add_to(module)?;
    kernels::add_to(module)
}
