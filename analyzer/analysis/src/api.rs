//! The library's entry points: text in, plain data out.

use fusescope_raise as raise;

use crate::explain::{ExplainError, Explanation};
use crate::options::Options;
use crate::report::{Diagnostic, Report};
use crate::{Analysis, Plans, findings};

/// Analyses MLIR text. `name` is only written into the report. Errors in the text are among its diagnostics.
pub fn analyze(name: &str, text: &str, options: &Options) -> Report {
    Analysis::new(name, text, options).into_report()
}

/// The result of [`fuse`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fused {
    /// The whole input, with its selected functions fused; `None` if a diagnostic is an error.
    pub text: Option<String>,
    /// Errors and warnings, such as a pin that was refused.
    pub diagnostics: Vec<Diagnostic>,
}

/// Fuses the loops of MLIR text. Every function keeps its signature, and every result stays the same bit for bit.
pub fn fuse(text: &str, options: &Options) -> Fused {
    let Plans { document, functions, mut diagnostics } = Plans::new(text, options);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Fused { text: None, diagnostics };
    }
    let plans: Vec<_> = functions.iter().filter(|it| it.plan.changed).map(|it| (it.position, &it.plan.fused)).collect();
    let printed = raise::print(&document, &plans, options.budget);
    diagnostics.extend(printed.warnings.iter().chain(&printed.omissions).map(Diagnostic::of_input));
    for program in functions.iter().map(|it| &document.functions[it.position].program) {
        diagnostics.extend(findings::out_of_bounds(program, &options.new_solver()));
    }
    diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
    Fused { text: Some(printed.text), diagnostics }
}

/// Explains why two nests do or do not fuse, at one depth or at each. The slice is that of `source`.
///
/// # Errors
///
/// If the text has errors, or if not exactly one function that the options select has these nests.
pub fn explain(
    name: &str,
    text: &str,
    options: &Options,
    source: usize,
    destination: usize,
    depth: Option<usize>,
) -> Result<Explanation, ExplainError> {
    let analysis = Analysis::new(name, text, options);
    analysis.explain(analysis.function_with(source, destination)?, source, destination, depth)
}
