//! One input, parsed and lowered.

use fusescope_ir::Program;
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{self as mlir, Tree};

use crate::Origins;

#[derive(Debug)]
pub struct Document {
    pub tree: Tree,
    /// In text order.
    pub diagnostics: Vec<Diagnostic>,
    /// Those with a body, in text order.
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub struct Function {
    pub chunk: usize,
    /// Its `at` names the function's operation.
    pub program: Program,
    pub origins: Origins,
}

/// What lowering may take for granted, and how far it looks.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Distinct memref arguments may overlap.
    pub may_alias: bool,
    /// The operations and `@callees` that touch no memory.
    pub assume_pure: Vec<String>,
    /// The regions of opaque operations become functions too, if they hold nests.
    pub enters_regions: bool,
    /// Only what the first release modelled is, so nests have the numbers and fingerprints that its sessions stored.
    pub is_first_release: bool,
}

impl Document {
    /// With `assume_aliasing`, distinct memref arguments may overlap.
    pub fn read(text: &str, assume_aliasing: bool) -> Self {
        Self::read_as(text, &Reading { may_alias: assume_aliasing, ..Reading::default() })
    }

    pub fn read_as(text: &str, reading: &Reading) -> Self {
        let (tree, mut diagnostics) = mlir::parse(text);
        let (functions, warnings) = crate::lower(&tree, reading);
        diagnostics.extend(warnings);
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        Self { tree, diagnostics, functions }
    }

    pub fn text(&self) -> &str {
        self.tree.text()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}
