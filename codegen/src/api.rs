//! The library's entry point: MLIR text in, files out.

use fusescope_analysis::Plans;
use fusescope_analyzer::{Options, Target};

use crate::{Backend, Bundle, EmitOptions, Error, emit};

/// Fuses one function of MLIR text for a GPU, whatever the target of `analysis` is, and writes its kernels.
///
/// # Errors
///
/// If the text has errors, if `analysis` does not pick exactly one function, or if no kernel can do what it does.
pub fn kernels(text: &str, analysis: &Options, backend: Backend, options: &EmitOptions) -> Result<Bundle, Error> {
    let mut analysis = analysis.clone();
    analysis.target = Target::Gpu;
    let plans = Plans::new(text, &analysis);
    if let Some(error) = plans.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(Error::Input(error.to_string()));
    }
    let [only] = &plans.functions[..] else {
        let count = plans.functions.len();
        return Err(Error::Input(format!("{count} functions fit the options; `function` and `chunk` must pick one")));
    };
    emit::emit(&plans.document.functions[only.position].program, &only.plan, backend, options)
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
