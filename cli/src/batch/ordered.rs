//! Works on items in parallel, and hands the results on in order.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::thread;

use fusescope_ir::threads::STACK_BYTES;

use crate::failure::{Failure, Result};

/// How far each job may run ahead of a slow item. It bounds the results that wait in memory.
const LEAD_PER_JOB: usize = 32;

const HEAP_BYTES: usize = 1 << 30;

/// With as many of the `jobs` as there is memory for. Stops at the first failure of `consume`.
pub fn for_each<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    mut consume: impl FnMut(R) -> Result,
) -> Result {
    let (queue, tasks) = channel::<(&T, SyncSender<R>)>();
    let (tasks, stopped) = (Mutex::new(tasks), AtomicBool::new(false));
    let next = || tasks.lock().ok()?.recv().ok().filter(|_| !stopped.load(Ordering::Relaxed));
    // A receiver is gone only if `consume` has failed since.
    let serve = || std::iter::from_fn(next).for_each(|(item, sender)| _ = sender.send(work(item)));
    thread::scope(|scope| {
        let start = || thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve);
        start().map_err(|error| Failure::Error(format!("cannot start a thread: {error}")))?;
        // Under a cap on memory, stacks must not take all that the work will need.
        let (mut kept, others) = (Vec::<u8>::new(), jobs.min(items.len()).saturating_sub(1));
        let has_room = others > 0 && kept.try_reserve_exact(HEAP_BYTES).is_ok();
        let jobs = 1 + (0..others).take_while(|_| has_room && start().is_ok()).count();
        drop(std::hint::black_box(kept));
        let mut started = items.iter().map(move |item| {
            let (sender, receiver) = sync_channel(1);
            _ = queue.send((item, sender));
            receiver
        });
        let mut pending: VecDeque<_> = started.by_ref().take(jobs * LEAD_PER_JOB).collect();
        while let Some(result) = pending.pop_front().and_then(|next| next.recv().ok()) {
            pending.extend(started.next());
            consume(result).inspect_err(|_| stopped.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn results_come_in_order_and_work_stays_a_bounded_way_ahead() {
        let (items, begun) = ((0..1000).collect::<Vec<usize>>(), AtomicUsize::new(0));
        let mut seen = Vec::new();
        let work = |item: &usize| {
            begun.fetch_add(1, Ordering::SeqCst);
            *item
        };
        for_each(&items, 3, work, |item| {
            seen.push(item);
            assert!(begun.load(Ordering::SeqCst) <= seen.len() + 3 * LEAD_PER_JOB);
            Ok(())
        })
        .unwrap();
        assert_eq!(seen, items);
    }

    #[test]
    fn a_failure_stops_the_work() {
        let begun = AtomicUsize::new(0);
        let outcome = for_each(&[(); 1000], 2, |()| begun.fetch_add(1, Ordering::SeqCst), |_| Err(Failure::ClosedPipe));
        assert!(matches!(outcome, Err(Failure::ClosedPipe)));
        assert!(begun.into_inner() <= 1 + 2 * LEAD_PER_JOB);
    }
}
