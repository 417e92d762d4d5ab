//! Whether the destination can compute its slice of the source again.

use fusescope_dependence::DependenceKind;
use fusescope_dependence::carried::{Carried, carried};
use fusescope_dependence::cover::{Use, is_covered, plainly_covers};
use fusescope_dependence::unit::{AccessId, Unit};
use fusescope_ir::Condition;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_poly::Solver;

use crate::frame::Frame;
use crate::slice::{Slice, moves};

/// The destination only reads what the source writes, and the slice, run alone and at any later time, writes the same
/// values.
#[derive(Clone, Debug, PartialEq)]
pub struct Recomputation {
    /// A write of the source to each buffer that the slice gets a copy of. It writes the others again in place, since
    /// the destination also reads elements of them that the source never writes.
    pub copied: Vec<AccessId>,
    /// For each loop of the source, whether it may be cut down to the slice.
    pub may_narrow: Vec<bool>,
}

impl Recomputation {
    /// A slice that is the same for every iteration would be the whole work over again, and does not count.
    pub(crate) fn find(frame: &Frame, slice: &Slice, solver: &Solver) -> Option<Self> {
        let (program, source, destination) = (frame.nest_pair.program, frame.nest_pair.first, frame.nest_pair.second);
        let is_plain = |stmt: &PolyStatement| {
            stmt.statement().is_some()
                && stmt.call.is_none()
                && stmt.accesses.iter().all(|it| it.exact || !it.is_write())
        };
        if !frame.access_pairs.iter().all(|it| it.exact && it.kind == Some(DependenceKind::Flow))
            || !source.stmts.iter().all(is_plain)
        {
            return None;
        }
        let writes: Vec<Use> = uses(source).filter(|it| it.1.is_write()).collect();
        let is_reread = |it: &Use| !it.1.is_write() && writes.iter().any(|write| write.1.class == it.1.class);
        // The source must have written an element by the time that it reads it, so that its old value does not matter.
        let starts_afresh = |read: Use| {
            let mut writes = writes.iter().filter(|write| write.1.buffer == read.1.buffer);
            read.1.scope > source.level
                || (program.buffers[read.1.buffer].alias_class.is_none()
                    && writes.any(|&write| plainly_covers(write, read, 0)))
        };
        if !uses(source).filter(is_reread).all(starts_afresh) {
            return None;
        }
        let mut outputs: Vec<_> =
            source.accesses().filter(|(_, it)| it.is_write() && it.scope <= source.level).collect();
        outputs.sort_by_key(|(_, it)| it.buffer);
        outputs.dedup_by_key(|(_, it)| it.buffer);
        let written = outputs.len();
        outputs.retain(|(_, output)| {
            let writes: Vec<Use> = writes.iter().copied().filter(|it| it.1.buffer == output.buffer).collect();
            uses(destination).filter(|it| it.1.class == output.class).all(|it| {
                let is_plain_read = !it.1.is_write() && it.0.call.is_none() && it.1.buffer == output.buffer;
                is_plain_read && is_covered(it, &writes, source.level, &Condition::TRUE, solver)
            })
        });
        // In place, the start of a sum would overwrite its total, which no check of the order of writes can pass.
        let is_in_place =
            |it: &Use| it.1.scope <= source.level && outputs.iter().all(|copy| copy.1.buffer != it.1.buffer);
        if uses(source).any(|it| is_reread(&it) && is_in_place(&it)) {
            return None;
        }
        // What a loop passes from one iteration to the next needs all of its iterations. In place, so does a
        // loop that writes an element twice, or a slice could put back the earlier value.
        let carried =
            (uses(source).any(|it| is_reread(&it)) || outputs.len() < written).then(|| carried(source.stmts, solver));
        let loops = source.loops();
        let may_narrow: Vec<bool> =
            loops.iter().map(|(it, _)| carried.as_ref().is_none_or(|all| all[&it.var] == Carried::Nothing)).collect();
        let mut narrowed = loops.into_iter().zip(&may_narrow).filter(|it| *it.1);
        narrowed.any(|(it, _)| moves(frame, it, slice.depth, solver) == Ok(true)).then_some(())?;
        Some(Self { copied: outputs.into_iter().map(|output| output.0).collect(), may_narrow })
    }
}

fn uses<'p>(unit: &Unit<'p>) -> impl Iterator<Item = Use<'p, 'p>> + use<'p> {
    unit.stmts.iter().flat_map(|stmt| stmt.accesses.iter().map(move |relation| (stmt, relation)))
}
