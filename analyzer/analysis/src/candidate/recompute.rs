//! Whether the destination can compute its slice of the source again.

use fusescope_dependence::unit::Unit;
use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{LoopMode, Program};

use super::frame::Frame;
use super::slice::Slice;
use crate::report::DependenceKind;

/// The destination only reads what the source writes, and the slice, run alone and at any later time, writes the same
/// values. A slice that is the same for every iteration would be the whole work over again, and does not count.
pub fn can_recompute(frame: &Frame, slice: &Slice) -> bool {
    let (program, source) = (frame.nest_pair.program, frame.nest_pair.first);
    let is_plain = |stmt: &PolyStatement| {
        stmt.statement().is_some() && stmt.call.is_none() && stmt.accesses.iter().all(|it| it.exact || !it.is_write())
    };
    if !frame.access_pairs.iter().all(|access_pair| access_pair.exact && access_pair.kind == Some(DependenceKind::Flow))
        || !slice.moves(source.level)
        || !source.stmts.iter().all(is_plain)
    {
        return false;
    }
    let written: Vec<_> = source.accesses().filter(|(_, it)| it.is_write()).map(|(_, it)| it.class).collect();
    let mut rereads = source.accesses().filter(|(_, it)| !it.is_write() && written.contains(&it.class)).peekable();
    // What a loop passes from one iteration to the next needs all of its iterations.
    let mut loops = source.loops().into_iter().zip(&slice.bounds[source.level..]);
    (rereads.peek().is_none() || loops.all(|((it, _), bounds)| it.mode == LoopMode::Parallel || bounds.is_whole))
        && rereads.all(|(access_id, read)| starts_afresh(program, source, &source.stmts[access_id.stmt], read))
}

/// Whether the unit has written the element by the time of this read, so that its old value does not matter.
fn starts_afresh(program: &Program, unit: &Unit, stmt: &PolyStatement, read: &AccessRelation) -> bool {
    let precedes = |writer: &PolyStatement, write: &AccessRelation| {
        (writer.order, write.position) < (stmt.order, read.position)
            && stmt.vars.starts_with(&writer.vars)
            && writer.domain.conjuncts().iter().all(|part| stmt.domain.conjuncts().contains(part))
    };
    let mut writes = unit.accesses().filter(|(_, it)| it.is_write() && it.buffer == read.buffer);
    read.scope > unit.level
        || (program.buffers[read.buffer].alias_class.is_none()
            && writes.any(|(access_id, write)| {
                write.element == read.element && precedes(&unit.stmts[access_id.stmt], write)
            }))
}
