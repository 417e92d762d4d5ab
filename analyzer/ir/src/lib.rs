//! The program that every stage works on: a tree of loops around statements over buffers.
//!
//! It knows nothing of MLIR's spelling. A fused program is a [`Program`] too, so the interpreter, the printer, the
//! kernel mapper and the viewer serve both.

mod buffer;
mod condition;
pub mod contraction;
mod index;
pub mod interval;
mod nest;
mod program;
mod scalar;
pub mod source;
mod statement;
mod table;
pub mod threads;
mod visit;

pub use buffer::{Buffer, BufferKind, Contents};
pub use condition::Condition;
pub use index::{Atom, Index};
pub use nest::Nest;
pub use program::{
    Branch, Call, Define, Loop, LoopMode, LoopOrigin, Node, Opaque, Output, Parameter, ParameterKind, Program,
    Reduction, Variable, VariableKind,
};
pub use scalar::{BinaryOp, CastOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp};
pub use statement::{Access, AccessKind, Instruction, Op, Statement, Subscript, Value};
pub use table::{BufferId, Id, NestId, StatementId, Table, VarId};
pub use visit::{find, for_each_buffer, has_loop, walk, walk_mut};
