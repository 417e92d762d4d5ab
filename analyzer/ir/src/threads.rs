//! Lets a large function use a second processor. Results never depend on it.

use std::thread;

/// With fewer nests or statements than this, a thread costs more than it saves.
const SMALLEST_SIZE: usize = 128;
/// The analyses recurse once for each level of nesting, and isl recurses too.
pub const STACK_BYTES: usize = 256 << 20;

/// Runs two jobs, at once if the function that they work on is of this `size`.
pub fn beside<A: Send, B>(size: usize, first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let start = || thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &first).ok();
        let running = (size >= SMALLEST_SIZE).then(start).flatten();
        let result = second();
        match running.map(|running| running.join()) {
            Some(joined) => (joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), result),
            None => (first(), result),
        }
    })
}
