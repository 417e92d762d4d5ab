//! Buffers: every place where a value outlives its statement.

use std::sync::Arc;

use super::{BufferId, Index, ScalarType};
use crate::source::Location;

/// A dense, row-major array. Layouts and memory spaces are a matter of spelling, and stay out of it.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// As the source names it, such as `%t`.
    pub name: String,
    pub element: ScalarType,
    pub shape: Vec<Index>,
    pub kind: BufferKind,
    pub at: Location,
    /// Its final contents matter: a memref argument, a result, a mutable global, or something that escapes.
    pub live_out: bool,
    /// Code that fusion does not rewrite refers to it, so it keeps its shape and its place of allocation.
    pub fixed: bool,
    /// Different buffers of one class may overlap in any way. The class is named by one of its members.
    pub alias_class: Option<BufferId>,
    /// In a fused program, the original buffer of which this holds a part.
    pub replaces: Option<BufferId>,
}

#[derive(Clone, Debug)]
pub enum BufferKind {
    /// The memref or tensor at this position of the function's signature.
    Argument(usize),
    /// A constant or a global, which exists before the function starts.
    Initialized(Contents),
    /// A temporary or a result, made by a [`Node::Allocate`](super::Node::Allocate).
    Local,
    /// Like `Local`, but for a scalar or vector value, which is not memory in the source.
    Register,
    /// Made by an opaque operation.
    Foreign,
}

impl Buffer {
    pub fn new(name: String, element: ScalarType, shape: Vec<Index>, kind: BufferKind, at: Location) -> Self {
        Self { name, element, shape, kind, at, live_out: false, fixed: false, alias_class: None, replaces: None }
    }

    /// Whether a [`Node::Allocate`](super::Node::Allocate) makes it.
    pub fn is_allocated(&self) -> bool {
        matches!(self.kind, BufferKind::Local | BufferKind::Register)
    }

    /// The name of its initial data, if the file leaves that out.
    pub fn elided(&self) -> Option<&str> {
        match &self.kind {
            BufferKind::Initialized(Contents::Elided(name)) => Some(name),
            _ => None,
        }
    }

    /// Whether fusion may shrink, copy or drop it.
    pub fn is_temporary(&self) -> bool {
        self.is_allocated() && !self.live_out && !self.fixed && self.alias_class.is_none()
    }
}

/// A buffer's initial data.
#[derive(Clone)]
pub enum Contents {
    /// Decoded only when a run asks for it.
    Encoded(Arc<dyn Fn() -> Result<Vec<u8>, String> + Send + Sync>),
    /// The file leaves the data out, as exporters do with weights. Constants of one name hold the same data.
    Elided(String),
}

impl Contents {
    pub fn new(decode: impl Fn() -> Result<Vec<u8>, String> + Send + Sync + 'static) -> Self {
        Self::Encoded(Arc::new(decode))
    }

    /// Every element in row-major order, little-endian, [`ScalarType::bytes`] each; or why the file lacks them.
    pub fn decode(&self) -> Result<Vec<u8>, String> {
        match self {
            Self::Encoded(decode) => decode(),
            Self::Elided(name) => Err(format!("the file does not hold the data of `{name}`")),
        }
    }
}

impl std::fmt::Debug for Contents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Contents")
    }
}
