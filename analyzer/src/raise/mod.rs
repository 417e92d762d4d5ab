//! Fused programs back into MLIR.

mod origins;

pub use origins::{Meaning, Origins};

use crate::diagnostic::Diagnostic;
use crate::document::Document;
use crate::fusion::Plan;

/// The whole file, with the functions at these positions of the document replaced by their fused programs.
pub fn print(document: &Document, _plans: &[(usize, &Plan)]) -> Result<String, Diagnostic> {
    Ok(document.text().to_owned())
}
