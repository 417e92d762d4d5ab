//! The lines in which two versions of a function differ.

use std::time::{Duration, Instant};

use fusescope_mlir::lexer::{Kind, tokens};
use similar::{Algorithm, DiffTag};

/// The unchanged lines that are shown around a change.
const CONTEXT: usize = 3;

/// Past this, the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Kept,
    Removed,
    Added,
    /// Stands for unchanged lines that are left out.
    Gap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine<'a> {
    pub change: Change,
    /// Counted from 0: in the old text if it is removed, and otherwise in the new one.
    pub line: usize,
    pub text: &'a str,
}

/// A pass renumbers every value after the first that it touches, so lines that differ only in those names are equal.
pub fn diff<'a>(old: &'a str, new: &'a str) -> Vec<DiffLine<'a>> {
    let lines = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let words = |line: &&'a str| tokens(line).map(|it| if it.kind == Kind::Value { "%" } else { it.text }).collect();
    let [before, after]: [Vec<Vec<&str>>; 2] = lines.each_ref().map(|lines| lines.iter().map(words).collect());
    let edits =
        similar::capture_diff_slices_deadline(Algorithm::Patience, &before, &after, Some(Instant::now() + PATIENCE));
    let mut shown = Vec::new();
    for hunk in similar::group_diff_ops(edits, CONTEXT) {
        shown.extend((!shown.is_empty()).then_some(DiffLine { change: Change::Gap, line: 0, text: "" }));
        for (tag, removed, added) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
            let removed = removed.filter(|_| tag != DiffTag::Equal);
            shown.extend(removed.map(|line| DiffLine { change: Change::Removed, line, text: lines[0][line] }));
            let change = if tag == DiffTag::Equal { Change::Kept } else { Change::Added };
            shown.extend(added.map(|line| DiffLine { change, line, text: lines[1][line] }));
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_numbers_and_indentation_are_no_change() {
        let changes = diff("%0 = a\n%1 = b %0\n%2 = c %1", "  %0 = b %x\n  %1 = c %0\n  %2 = d");
        let changes: Vec<_> = changes.iter().map(|it| (it.change, it.line)).collect();
        assert_eq!(changes, [(Change::Removed, 0), (Change::Kept, 0), (Change::Kept, 1), (Change::Added, 2)]);
    }
}
