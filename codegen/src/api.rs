//! The library's entry point: MLIR text in, files out.

use fusescope_analysis::Plans;
use fusescope_analyzer::Options;
use fusescope_cost::Hardware;
use fusescope_emit::{TunedFor, emit_for};
use fusescope_mapping::Target;

use crate::{Backend, Error, File, Tuning};

/// How to write kernels. Start from [`EmitOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitOptions {
    /// Keeps the order and the type of reductions. Nothing is rescaled, and no multiplication fused with an addition.
    pub exact: bool,
    /// Lets Triton round the factors of `f32` products to TF32, which tensor cores take. Other backends never do.
    pub tf32: bool,
    /// The launch shape. If there is none, that of the analysis's machine, or else [`Tuning::CARD`].
    pub shape: Option<Tuning>,
    /// What the names of files and kernels start with, once made safe; the function's name if there is none.
    pub stem: Option<String>,
}

/// One function's kernels, and what a host needs to launch them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bundle {
    /// The kernels' source, the JSON manifest, then any header and constants.
    pub files: Vec<File>,
}

impl Bundle {
    /// The kernels' source.
    pub fn source(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.files[0].contents)
    }
}

/// Fuses one function of MLIR text for a GPU, whatever the target of `analysis` is, and writes its kernels.
///
/// # Errors
///
/// If the text has errors, if `analysis` does not pick exactly one function, or if no kernel can do what it does.
pub fn kernels(text: &str, analysis: &Options, backend: Backend, options: &EmitOptions) -> Result<Bundle, Error> {
    let shape = options.shape.or(analysis.machine.as_ref().map(|machine| Hardware::of(machine).shape));
    let target =
        Target { exact: options.exact, tf32: options.tf32, ..Target::new(backend, shape.unwrap_or(Tuning::CARD)) };
    let plans = Plans::of_kernels(&text.to_owned().into(), analysis, target);
    if let Some(error) = plans.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(Error::Input(error.to_string()));
    }
    let [only] = &plans.functions[..] else {
        let count = plans.functions.len();
        return Err(Error::Input(format!("{count} functions fit the options; `function` and `chunk` must pick one")));
    };
    let (solver, target) = (only.settings.new_solver(), only.plan.fitted(target));
    fusescope_emit::check(&plans.document.functions[only.position].program, &solver)?;
    let tuning = TunedFor { hardware: &only.settings.hardware(), sizes: &only.settings.sizes };
    let emitted = emit_for(tuning, &only.plan.fused, &target, options.stem.as_deref(), &solver)?;
    Ok(Bundle { files: emitted.all_files().collect::<Result<_, _>>()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_function_gets_kernels_and_other_texts_get_a_reason() {
        let blur = include_str!("../../samples/blur.mlir");
        let cuda = |text: &str| kernels(text, &Options::default(), Backend::Cuda, &EmitOptions::default());
        assert_eq!(cuda(blur).unwrap().source().matches("__global__").count(), 1);
        assert!(cuda(&format!("{blur}// -----\n{blur}")).unwrap_err().to_string().starts_with("2 functions"));
        assert!(cuda("func.func @f(").unwrap_err().to_string().starts_with("1:"));
    }
}
