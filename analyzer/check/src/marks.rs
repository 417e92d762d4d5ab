//! What the modes of loops claim: no iteration of a parallel loop touches what another writes, and those of a
//! reduction share only the listed accumulators.

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Condition, Index, LoopMode};

use crate::event::{Event, stated};

/// What one loop claims of one access inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    Sequential,
    /// No other iteration touches its element, if either writes.
    Independent,
    /// It is the load or the store of the loop's reduction at this position.
    Accumulates(usize),
}

/// For each loop around the access at `position`.
pub fn of(stmt: &PolyStatement, position: usize) -> Vec<Mark> {
    let update = std::cell::LazyCell::new(|| stmt.statement().and_then(|statement| statement.update(position)));
    let mark = |(level, mode): (usize, &LoopMode)| match mode {
        LoopMode::Sequential => Mark::Sequential,
        LoopMode::Parallel => Mark::Independent,
        LoopMode::Reduction(listed) => {
            let inside =
                || stmt.vars[level..].iter().chain(stmt.varying.iter().filter(|it| it.1 > level).map(|it| &it.0));
            let is_steady = |index: &Index| !inside().any(|&var| index.uses(var));
            let own =
                update.as_ref().filter(|it| it.element.iter().all(is_steady) && stmt.accesses[position].scope <= level);
            own.and_then(|own| listed.iter().position(|it| it == own)).map_or(Mark::Independent, Mark::Accumulates)
        }
    };
    stmt.loops.iter().map(|it| &it.mode).enumerate().map(mark).collect()
}

/// `{ write[i] -> other[j] : one element, and a loop around both says that they cannot be }`.
pub fn race(write: &Event, other: &Event) -> Condition {
    let meets = write.now.meets(&other.now);
    let mut race = Condition::FALSE;
    for level in (0..write.now.shared_loops(&other.now)).rev() {
        let distance = stated(&write.now.iteration[level] - &other.now.iteration[level], &meets);
        let agree = Condition::zero(distance);
        race = match (write.marks[level], other.marks[level]) {
            (Mark::Independent, Mark::Independent) => Condition::any([agree.negated(), race]),
            (ours, theirs) if ours == theirs => agree.and(race),
            // Partial results take an accumulator's place, so nothing else in the loop may touch it at all.
            _ => Condition::TRUE,
        };
    }
    race.and(meets)
}
