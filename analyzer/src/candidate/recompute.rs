//! Whether the destination can compute its slice of the source again.

use super::frame::Frame;
use super::slice::Slice;
use crate::dependence::site::{Site, Touch};
use crate::dependence::unit::Unit;
use crate::ir::{LoopMode, Program};
use crate::report::DependenceKind;

/// The destination only reads what the source writes, and the slice, run alone and at any later time, writes the same
/// values. A slice that is the same for every iteration would be the whole work over again, and does not count.
pub fn can_recompute(frame: &Frame, slice: &Slice) -> bool {
    let (program, source) = (frame.meeting.program, frame.meeting.first);
    let is_plain = |site: &Site| {
        site.statement().is_some() && site.call.is_none() && site.touches.iter().all(|it| it.exact || !it.is_write())
    };
    if !frame.links.iter().all(|link| link.exact && link.kind == Some(DependenceKind::Flow))
        || !slice.moves(source.level)
        || !source.sites.iter().all(is_plain)
    {
        return false;
    }
    let written: Vec<_> = source.touches().filter(|(_, it)| it.is_write()).map(|(_, it)| it.class).collect();
    let mut rereads = source.touches().filter(|(_, it)| !it.is_write() && written.contains(&it.class)).peekable();
    // What a loop passes from one iteration to the next needs all of its iterations.
    let mut loops = source.loops().into_iter().zip(&slice.bounds[source.level..]);
    (rereads.peek().is_none() || loops.all(|((it, _), bounds)| it.mode == LoopMode::Parallel || bounds.is_whole))
        && rereads.all(|(spot, read)| starts_afresh(program, source, &source.sites[spot.site], read))
}

/// Whether the unit has written the element by the time of this read, so that its old value does not matter.
fn starts_afresh(program: &Program, unit: &Unit, site: &Site, read: &Touch) -> bool {
    let precedes = |writer: &Site, write: &Touch| {
        (writer.order, write.position) < (site.order, read.position)
            && site.vars.starts_with(&writer.vars)
            && writer.domain.conjuncts().iter().all(|part| site.domain.conjuncts().contains(part))
    };
    let mut writes = unit.touches().filter(|(_, it)| it.is_write() && it.buffer == read.buffer);
    read.scope > unit.level
        || (program.buffers[read.buffer].alias_class.is_none()
            && writes.any(|(spot, write)| write.element == read.element && precedes(&unit.sites[spot.site], write)))
}
