//! The range of each `gpu` id or size, and of each value that `test.reflect_bounds` asks about.

use fusescope_lower::document::Document;

use super::Remark;
use crate::range::{ValueRanges, id_or_size};

pub fn remarks(document: &Document) -> Vec<Remark> {
    let (tree, mut remarks) = (&document.tree, Vec::new());
    let ranges = ValueRanges::of(tree);
    for top in tree.chunks.iter().flat_map(|chunk| &chunk.operations) {
        tree.walk(*top, &mut |op| {
            let asked = op.operands.first().filter(|_| &*op.name == "test.reflect_bounds");
            let range = asked.map_or_else(|| id_or_size(tree, op), |value| ranges.get(*value));
            remarks.extend(range.map(|range| Remark::new(op.at, format!("range {range}"))));
        });
    }
    remarks
}
