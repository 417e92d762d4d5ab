//! The results of an analysis, as plain data. Serialised, a [`Report`] is one line of `analyze --format json`.

mod candidate;
mod dispatch;
mod display;
mod dot;
mod function;
mod html;
mod summary;
pub(crate) mod table;
mod text;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use fusescope_ir::source::{Location, Span};
use fusescope_mlir::diagnostic;

pub use candidate::{Candidate, Obstacle, Outcome, Repair, Rival, Shift, Verdict, Witness};
pub(crate) use candidate::{Details, WitnessEnd};
pub(crate) use dispatch::dispatches;
pub use dispatch::{Boundary, Dispatch};
pub(crate) use function::kind_of_reason;
pub use function::{Decision, DecisionStatus, Dependence, Distance, Function, Kernel, Loop, Nest, Opaque, Plan, Split};
pub use fusescope_cost::Bound;
pub use fusescope_dependence::{DependenceKind, LoopKind};
pub use fusescope_planner::{Figures, Strategy};
pub use summary::{Advice, HotSpot, Peaks, Repeat, Summary, Traffic};

/// The value of [`Report::format`]. Fields may be added without changing it.
pub const FORMAT: u32 = 1;

/// Values of symbols, by name.
pub type Symbols = BTreeMap<String, i64>;

/// The analysis of one file.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// The name that the input was given.
    pub file: String,
    /// The functions that were analysed, in text order.
    pub functions: Vec<Function>,
    /// Errors and warnings, in text order.
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// The report of a file that could not be read.
    pub fn unreadable(file: &str, message: String) -> Self {
        let diagnostics = vec![Diagnostic::unplaced(Severity::Error, DiagnosticKind::Input, message)];
        Self { format: FORMAT, file: file.to_owned(), functions: Vec::new(), diagnostics }
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The JSON Schema of a serialised report.
    pub fn schema() -> impl Serialize {
        schemars::generate::SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Self>()
    }
}

/// A finding at one place of the input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How grave it is.
    pub severity: Severity,
    /// What it is about. Unlike the message, this never changes.
    pub kind: DiagnosticKind,
    /// Counted from 1 and from the top of the file; 0 if it is about no place.
    pub line: u32,
    /// Counted from 1; 0 if it is about no place.
    pub column: u32,
    /// The finding in words.
    pub message: String,
    /// The bytes of the input to underline.
    #[serde(skip)]
    pub span: std::ops::Range<usize>,
}

impl Diagnostic {
    pub(crate) fn unplaced(severity: Severity, kind: DiagnosticKind, message: String) -> Self {
        Self { severity, kind, line: 0, column: 0, message, span: 0..0 }
    }

    pub(crate) fn at(at: Location, severity: Severity, kind: DiagnosticKind, message: String) -> Self {
        Self { severity, kind, line: at.line, column: at.column, message, span: at.span.range() }
    }

    /// `FILE:LINE:COLUMN: severity: message`, then its line of `text` with the place marked. No newline ends it.
    pub fn render(&self, file: &str, text: &str, colour: bool) -> String {
        let severity = match self.severity {
            Severity::Error => diagnostic::Severity::Error,
            Severity::Warning => diagnostic::Severity::Warning,
            Severity::Note => diagnostic::Severity::Remark,
        };
        if self.line == 0 {
            return fusescope_words::printable(&format!("{file}: {severity}: {}", self.message));
        }
        let span = Span { start: self.span.start as u32, end: self.span.end as u32 };
        let at = Location { span, line: self.line, column: self.column, ..Location::default() };
        diagnostic::Diagnostic::new(severity, at, self.message.as_str()).render(file, text, colour)
    }

    pub(crate) fn of_input(found: &diagnostic::Diagnostic) -> Self {
        let severity = match found.severity {
            diagnostic::Severity::Error => Severity::Error,
            diagnostic::Severity::Warning => Severity::Warning,
            diagnostic::Severity::Remark => Severity::Note,
        };
        let at = Location { span: found.span, line: found.line, column: found.column, ..Location::default() };
        Self::at(at, severity, DiagnosticKind::Input, found.message.clone())
    }

    /// Whether it is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// `LINE:COLUMN: message`, or the message alone if it is about no place.
impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            0 => f.write_str(&self.message),
            line => write!(f, "{line}:{}: {}", self.column, self.message),
        }
    }
}

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Something could not be analysed.
    Error,
    /// The analysis went on.
    Warning,
    /// For information.
    Note,
}

/// What a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// The input cannot be read, or makes no sense here.
    Input,
    /// An option names something that the input lacks, or has a value that does not fit.
    Options,
    /// An access can leave its buffer.
    OutOfBounds,
    /// A fusion cannot be decided.
    Unknown,
    /// An operation is not modelled.
    Opaque,
    /// A pin was refused, or a decision no longer applies.
    Decision,
    /// The checker turned down a first plan, or the output leaves out a part of the plan.
    Plan,
}

/// Of one pair's candidates, the one that speaks for it.
pub fn foremost(depths: &[Candidate]) -> &Candidate {
    Candidate::foremost(depths)
}
