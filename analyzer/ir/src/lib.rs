//! The program that every stage works on: a tree of loops around statements over buffers.
//!
//! It knows nothing of MLIR's spelling. A fused program is a [`Program`] too, so the interpreter, the printer, the
//! kernel mapper and the viewer serve both.

pub mod boxes;
mod buffer;
mod condition;
pub mod contraction;
mod edit;
pub mod excerpt;
mod float8;
mod index;
pub mod interval;
mod nest;
pub mod polyhedral;
mod program;
mod scalar;
pub mod simplify;
pub mod source;
mod statement;
mod table;
mod terms;
pub mod threads;
mod update;
mod visit;

pub use buffer::{Buffer, BufferKind, Contents};
pub use condition::Condition;
pub use edit::{guarded, map_indices, replace, substitute};
pub use float8::Float8;
pub use index::{Atom, Index};
pub use nest::{Nest, number_statements};
pub use program::{
    Branch, Call, Define, Loop, LoopMode, LoopOrigin, Node, Opaque, Output, Parameter, ParameterKind, Program,
    Reduction, Variable, VariableKind,
};
pub use scalar::{BinaryOp, CastOp, FloatPredicate, IntPredicate, ScalarType, UnaryOp, round_to_odd};
pub use statement::{Access, AccessKind, Instruction, Op, Statement, Subscript, Value};
pub use table::{BufferId, Id, NestId, StatementId, Table, VarId};
pub use terms::Terms;
pub use visit::{
    accesses, allocations, any_node, find, for_each_buffer, for_each_index, for_each_statement, for_each_statement_mut,
    has_define, has_loop, outer_buffers, statement_ids, walk, walk_mut,
};
