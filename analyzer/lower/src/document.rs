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

impl Document {
    /// With `assume_aliasing`, distinct memref arguments may overlap.
    pub fn read(text: &str, assume_aliasing: bool) -> Self {
        let (tree, mut diagnostics) = mlir::parse(text);
        let (functions, warnings) = crate::lower(&tree, assume_aliasing);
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
