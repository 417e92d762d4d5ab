//! The library's entry points: text in, plain data out.

use std::borrow::Cow;
use std::sync::Arc;

use fusescope_check::Verified;
use fusescope_lower::document::Document;
use fusescope_raise::{self as raise, Form};

use crate::explain::{ExplainError, Explanation};
use crate::options::Options;
use crate::report::{Diagnostic, DiagnosticKind, Report, Severity};
use crate::{Analysis, Planned, Plans, findings};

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
    /// Errors and warnings, such as a pin that was refused, and notes on the fusions that the linalg form leaves out.
    pub diagnostics: Vec<Diagnostic>,
}

/// Fuses the loops of MLIR text. Every function keeps its signature, and every result stays the same bit for bit.
pub fn fuse(text: &str, options: &Options) -> Fused {
    let (output, diagnostics) = fuse_shared(&Arc::new(text.to_owned()), options);
    Fused { text: output.map(|output| output.pieces().concat()), diagnostics }
}

/// Fused text that leaves the data of large constants in the input.
pub struct Output {
    document: Document,
    abridged: String,
}

impl Output {
    /// One after the other, they are the whole text.
    pub fn pieces(&self) -> Vec<&str> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (mark, data) in self.document.tree.bulk_in(&self.abridged) {
            pieces.extend([&self.abridged[done..mark.start], data]);
            done = mark.end;
        }
        pieces.push(&self.abridged[done..]);
        pieces
    }
}

/// As [`fuse`], with no copy of the weights.
pub fn fuse_shared(text: &Arc<String>, options: &Options) -> (Option<Output>, Vec<Diagnostic>) {
    let Plans { document, functions, mut diagnostics } = Plans::of_shared(text, options);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return (None, diagnostics);
    }
    let changed = functions.iter().filter(|it| it.plan.changed && !is_left_to_callees(&document, it, options));
    let programs: Vec<_> = changed.filter_map(|it| in_form(&document, it, options, &mut diagnostics)).collect();
    let programs: Vec<_> = programs.iter().map(|(position, program, form)| (*position, &**program, *form)).collect();
    let printed = raise::print_as(&document, &programs, options.llvm, options.budget);
    diagnostics.extend(printed.warnings.iter().chain(&printed.omissions).map(Diagnostic::of_input));
    for program in functions.iter().map(|it| &document.functions[it.position].program) {
        diagnostics.extend(findings::out_of_bounds(program, &options.new_solver()));
    }
    diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
    (Some(Output { document, abridged: printed.text }), diagnostics)
}

/// Whether a function only makes calls, and fuses nothing across them. Fusing its callees then does as much.
fn is_left_to_callees(document: &Document, Planned { position, plan, .. }: &Planned, options: &Options) -> bool {
    let is_whole_file = options.function.is_none() && options.decisions.is_empty();
    let calls =
        document.functions[*position].inlined_from(&document.tree).filter(|_| is_whole_file && plan.removed.is_empty());
    calls.is_some_and(|calls| {
        plan.groups.iter().all(|group| group.iter().all(|nest| calls.get(nest) == calls.get(&group[0])))
    })
}

/// What to print for a function whose plan changes it, with its position. `None` if it keeps its text.
fn in_form<'a>(
    document: &Document,
    Planned { position, plan, .. }: &'a Planned,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(usize, Cow<'a, Verified>, Form)> {
    let function = &document.functions[*position];
    let mut tell = |severity, message| {
        let message = format!("@{} {message}", function.program.name);
        diagnostics.push(Diagnostic::at(function.program.at, severity, DiagnosticKind::Plan, message));
    };
    let as_loops = Some((*position, Cow::Borrowed(&plan.fused), Form::Loops));
    if options.form == Form::Loops {
        return as_loops;
    }
    if !raise::is_on_tensors(&document.tree, function) {
        tell(Severity::Note, "has nests on memrefs, so it is printed as loops".to_owned());
        return as_loops;
    }
    let merged = raise::merged(&document.tree, function, [&plan.groups, &plan.inner], options.budget);
    let merged = merged.map_err(|fault| tell(Severity::Warning, format!("is printed unfused: {fault}"))).ok()?;
    diagnostics
        .extend(merged.notes.iter().map(|it| Diagnostic { kind: DiagnosticKind::Plan, ..Diagnostic::of_input(it) }));
    Some((*position, Cow::Owned(merged.program?), Form::Linalg))
}

/// Explains why two nests do or do not fuse, at one depth or at each. The slice is that of `source`.
///
/// # Errors
///
/// If the text has errors, or if not exactly one function that the options select has these nests.
pub fn explain(
    _name: &str,
    text: &str,
    options: &Options,
    source: usize,
    destination: usize,
    depth: Option<usize>,
) -> Result<Explanation, ExplainError> {
    crate::explain::alone(&Arc::new(text.to_owned()), options, [source, destination], depth)
}
