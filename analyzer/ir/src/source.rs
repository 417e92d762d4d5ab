//! Places in the input text.

use std::sync::Arc;

/// An operation of the parsed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub u32);

/// A range of bytes in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The operation that a piece of a program came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub op: OpId,
    /// From the operation's name to its end, regions included.
    pub span: Span,
    /// Where the name starts, counted from 1 and from the top of the file.
    pub line: u32,
    pub column: u32,
}

/// Where an operation stands in the model that it was exported from, as its `loc(…)` tells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Provenance {
    /// Such as `encoder/layer0/dense`.
    pub module: Option<Arc<str>>,
    /// The innermost frame outside PyTorch and JAX, such as `model.py:41`.
    pub line: Option<Arc<str>>,
}
