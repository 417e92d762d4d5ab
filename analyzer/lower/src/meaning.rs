//! What lowering remembers so that a program can become MLIR again.

use rustc_hash::{FxHashMap, FxHashSet};

use fusescope_ir::source::OpId;
use fusescope_ir::{BufferId, Index, VarId};
use fusescope_mlir::ValueId;

/// The link between one function's program and its operations.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// For each node of the program's body, the operation of the function's own block that made it. A node that no
    /// operation made, such as a copy of an argument, names the function.
    pub top_level: Vec<OpId>,
    /// What each value stands for. It covers the function's arguments, the results of the operations in its own block,
    /// and every value that an opaque operation or a call uses or defines. A value that is absent is computed again
    /// from its operands.
    pub values: FxHashMap<ValueId, Meaning>,
    /// For a buffer that is not a register, the value that is the whole of it: an argument, or the result
    /// of an allocation, a constant, a `get_global`, an opaque operation or the operation that makes a tensor.
    pub buffers: FxHashMap<BufferId, ValueId>,
    /// For a register that an opaque operation writes, the result and the dimension whose `?` extent it holds.
    pub extents: FxHashMap<BufferId, (ValueId, usize)>,
    /// The symbols that the source only clamps to get a bound or a subscript. They may be far larger than any size.
    pub clamped: FxHashSet<VarId>,
    /// The operations that are bound to write the memory of a tensor argument, in text order. The program only keeps
    /// what they write to its end.
    pub write_backs: Vec<OpId>,
    /// Each call or opaque operation that may write a memref through a tensor, with that memref's buffer.
    pub lent_in_place: FxHashSet<(OpId, BufferId)>,
    /// Whether its multiply-adds are those of `vector`, which LLVM fuses only where the processor can, or those of
    /// `math`. A program has one kind.
    pub has_vector_fma: Option<bool>,
    /// For each statement, by its id, and each of its instructions: the operation that it came from, unless several
    /// may share it.
    pub instructions: Vec<Vec<Option<OpId>>>,
    pub wrappers: crate::Wrappers,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// An integer or an `index`.
    Index(Index),
    /// A memref, a tensor, a vector, or a scalar in a register. The element at `coordinates`, which are variables that
    /// no loop binds, is `buffer[subscripts]`.
    View { buffer: BufferId, shape: Vec<Index>, coordinates: Vec<VarId>, subscripts: Vec<Index> },
    /// The same, where the value is all of the buffer, in its shape.
    Buffer(BufferId),
    /// All of the buffer in row-major order, under a shape for which the subscripts are not affine.
    Reshaped { buffer: BufferId, shape: Vec<Index> },
}

impl Meaning {
    pub fn buffer(&self) -> Option<BufferId> {
        match self {
            Self::Index(_) => None,
            Self::View { buffer, .. } | Self::Reshaped { buffer, .. } | Self::Buffer(buffer) => Some(*buffer),
        }
    }
}
