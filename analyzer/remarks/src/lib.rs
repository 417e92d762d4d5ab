//! Single analyses, in the wording of MLIR's test passes.

mod accesses;
mod blockers;
mod bounds;
mod dependences;
mod maps;
mod outline;
pub mod range;
mod ranges;
mod slices;

use fusescope_ir::source::Location;
use fusescope_lower::document::Document;
use fusescope_mlir::diagnostic::Severity;
use fusescope_poly::Solver;

pub use slices::slice_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dependences,
    Blockers,
    Slices,
    Bounds,
    Ranges,
    Maps,
    Contractions,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Dependences, Self::Blockers, Self::Slices, Self::Bounds, Self::Ranges, Self::Maps, Self::Contractions];

    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dependences => "dependences",
            Self::Blockers => "blockers",
            Self::Slices => "slices",
            Self::Bounds => "bounds",
            Self::Ranges => "ranges",
            Self::Maps => "maps",
            Self::Contractions => "contractions",
        }
    }
}

/// Displays as `LINE:COLUMN: severity: text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub line: u32,
    pub column: u32,
    pub severity: Severity,
    pub text: String,
}

impl Remark {
    pub fn new(at: Location, text: impl Into<String>) -> Self {
        Self { line: at.line, column: at.column, severity: Severity::Remark, text: text.into() }
    }

    fn error(at: Location, text: impl Into<String>) -> Self {
        Self { severity: Severity::Error, ..Self::new(at, text) }
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}: {}", self.line, self.column, self.severity, self.text)
    }
}

/// In the order in which MLIR prints them. `budget` is the solver's, for each question.
pub fn remarks(kind: Kind, document: &Document, budget: u64) -> Vec<Remark> {
    let solver = Solver::new(budget);
    match kind {
        Kind::Dependences => dependences::remarks(document, &solver),
        Kind::Blockers => blockers::remarks(document),
        Kind::Slices => slices::remarks(document, &solver),
        Kind::Bounds => bounds::remarks(document, &solver),
        Kind::Ranges => ranges::remarks(document),
        Kind::Maps => maps::linalg(document),
        Kind::Contractions => maps::contractions(document),
    }
}
