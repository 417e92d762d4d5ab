//! Errors and warnings about the input, and how they are shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use fusescope_ir::source::{Location, Span};

/// How much of a long line is shown on either side of the place, in bytes.
const CONTEXT: usize = 200;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The input is wrong.
    Error,
    /// The input is accepted, but perhaps not as its author meant it.
    Warning,
    /// A finding of an analysis.
    Remark,
}

/// A message about one place in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// Counted from 1 and from the top of the file.
    pub line: u32,
    /// Counted from 1, in bytes.
    pub column: u32,
    /// What is wrong.
    pub message: String,
    pub span: Span,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
        })
    }
}

impl Diagnostic {
    pub fn new(severity: Severity, at: Location, message: impl Into<String>) -> Self {
        Self { severity, line: at.line, column: at.column, message: message.into(), span: at.span }
    }

    pub fn error(at: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, at, message)
    }

    pub fn warning(at: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, at, message)
    }

    /// Whether the input is wrong.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// `FILE:LINE:COLUMN: severity: message`, then the line of `text` with the place marked. No newline ends it.
    pub fn render(&self, file: &str, text: &str, colour: bool) -> String {
        let heading = format!("{}:{}:{}: {}", fusescope_words::printable(file), self.line, self.column, self.severity);
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Remark => Level::NOTE,
        };
        let title = level.with_name(heading.as_str()).primary_title(self.message.as_str());
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let (shown, marked) = self.excerpt(text);
        let snippet = Snippet::source(shown).line_start(self.line as usize);
        renderer.render(&[title.element(snippet.annotation(AnnotationKind::Primary.span(marked)))])
    }

    /// The part of its line that is shown, and the part of that which is marked.
    fn excerpt<'a>(&self, text: &'a str) -> (&'a str, std::ops::Range<usize>) {
        let start = text.floor_char_boundary(self.span.start as usize);
        let before = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT))..start];
        let after = &text[start..text.floor_char_boundary(start + CONTEXT)];
        let before = before.rsplit(['\n', '\r', '\u{feff}']).next().unwrap_or_default();
        let after = after.split(['\r', '\n']).next().unwrap_or_default();
        let marked = after.floor_char_boundary(self.span.range().len());
        (&text[start - before.len()..start + after.len()], before.len()..before.len() + marked)
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}: {}", self.line, self.column, self.severity, self.message)
    }
}

impl std::error::Error for Diagnostic {}
