//! The indexing maps and iterator types of linalg operations and vector contractions.

use fusescope_ir::source::OpId;
use fusescope_lower::document::Document;
use fusescope_lower::{Contractions, Indexing, Structure};
use fusescope_mlir::Operation;

use super::Remark;

pub fn linalg(document: &Document) -> Vec<Remark> {
    at_each(document, |op| Structure::of(&document.tree, op).ok().map(|structure| structure.indexing))
}

pub fn contractions(document: &Document) -> Vec<Remark> {
    let contractions = Contractions::new(&document.tree);
    at_each(document, |op| contractions.indexing(op))
}

fn at_each<'a>(document: &'a Document, indexing: impl Fn(&'a Operation) -> Option<Indexing<'a>>) -> Vec<Remark> {
    let operations = (0..document.tree.operation_count() as u32).map(|id| &document.tree[OpId(id)]);
    operations.filter_map(|op| Some(Remark::new(op.at, indexing(op)?.to_string()))).collect()
}
