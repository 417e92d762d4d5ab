//! Work that runs off the UI thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

/// Work stops only where it looks at its [`Watch`], so abandoned threads can linger. No more start than this.
const MOST_THREADS: usize = 3;
/// The analyzer recurses over input that nests up to its limit.
const STACK: usize = 64 << 20;

/// What running work and the window tell each other.
#[derive(Default)]
pub struct Watch {
    cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Watch {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub fn report(&self, done: usize, total: usize) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
    }
}

enum Phase<V> {
    Idle,
    /// Waiting for a thread.
    Queued,
    Running(Arc<Watch>, mpsc::Receiver<Result<V, String>>),
    Cancelled,
    Failed(String),
}

/// Keeps a value in step with a key. The last value stays available while the next is computed.
pub struct Job<K, V> {
    wanted: Option<K>,
    phase: Phase<V>,
    finished: Option<(K, V)>,
    /// Each live thread holds a clone.
    threads: Arc<()>,
}

impl<K, V> Default for Job<K, V> {
    fn default() -> Self {
        Self { wanted: None, phase: Phase::Idle, finished: None, threads: Arc::default() }
    }
}

impl<K: Clone + PartialEq, V: Send + 'static> Job<K, V> {
    /// Calls `prepare` and starts the work that it returns, unless that has been done for `key`.
    pub fn request<W>(&mut self, ctx: &egui::Context, key: K, prepare: impl FnOnce() -> W)
    where
        W: FnOnce(&Watch) -> Result<V, String> + Send + 'static,
    {
        if self.wanted.as_ref() != Some(&key) {
            let known = self.finished.as_ref().is_some_and(|(done, _)| *done == key);
            self.stop(if known { Phase::Idle } else { Phase::Queued });
            self.wanted = Some(key);
        }
        if matches!(self.phase, Phase::Queued) && Arc::strong_count(&self.threads) <= MOST_THREADS {
            self.phase = spawn(ctx.clone(), self.threads.clone(), prepare());
        }
    }

    /// The last value, even if its key is out of date.
    pub fn latest(&self) -> Option<(&K, &V)> {
        self.finished.as_ref().map(|(key, value)| (key, value))
    }

    /// The value for the key that was last asked for.
    pub fn current(&self) -> Option<&V> {
        self.latest().filter(|(key, _)| Some(*key) == self.wanted.as_ref()).map(|(_, value)| value)
    }

    /// Hands over the outcome of a job that is run once, and forgets its key.
    pub fn take(&mut self) -> Option<(K, Result<V, String>)> {
        self.poll();
        let outcome = match &self.phase {
            Phase::Failed(why) => Err(why.clone()),
            _ => Ok(self.finished.take()?.1),
        };
        self.phase = Phase::Idle;
        Some((self.wanted.take()?, outcome))
    }
}

impl<K, V> Job<K, V> {
    fn stop(&mut self, next: Phase<V>) {
        if let Phase::Running(watch, _) = std::mem::replace(&mut self.phase, next) {
            watch.cancelled.store(true, Relaxed);
        }
    }
}

impl<K, V> Drop for Job<K, V> {
    fn drop(&mut self) {
        self.stop(Phase::Idle);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Idle,
    /// With the fraction done, if the work tells.
    Busy(Option<f32>),
    Cancelled,
    Failed(String),
}

/// A job of any type, as the status bar sees it.
pub trait Work {
    /// Collects the result, if it has come. Returns whether it just did.
    fn poll(&mut self) -> bool;
    fn status(&self) -> Status;
    fn cancel(&mut self);
    /// Makes the next request start afresh.
    fn reset(&mut self);

    fn is_busy(&self) -> bool {
        matches!(self.status(), Status::Busy(_))
    }
}

impl<K: Clone, V> Work for Job<K, V> {
    fn poll(&mut self) -> bool {
        let Phase::Running(_, results) = &self.phase else { return false };
        let Ok(result) = results.try_recv() else { return false };
        self.phase = match result {
            Ok(value) => {
                self.finished = self.wanted.clone().map(|key| (key, value));
                Phase::Idle
            }
            Err(why) => Phase::Failed(why),
        };
        matches!(self.phase, Phase::Idle)
    }

    fn status(&self) -> Status {
        match &self.phase {
            Phase::Idle | Phase::Queued => Status::Idle,
            Phase::Running(watch, _) => {
                let (done, total) = (watch.done.load(Relaxed), watch.total.load(Relaxed));
                Status::Busy((total > 1).then(|| done as f32 / total as f32))
            }
            Phase::Cancelled => Status::Cancelled,
            Phase::Failed(why) => Status::Failed(why.clone()),
        }
    }

    fn cancel(&mut self) {
        if self.is_busy() {
            self.stop(Phase::Cancelled);
        }
    }

    fn reset(&mut self) {
        self.stop(Phase::Idle);
        (self.wanted, self.finished) = (None, None);
    }
}

fn spawn<V: Send + 'static>(
    ctx: egui::Context,
    alive: Arc<()>,
    work: impl FnOnce(&Watch) -> Result<V, String> + Send + 'static,
) -> Phase<V> {
    let (sender, results) = mpsc::channel();
    let watch = Arc::<Watch>::default();
    let shared = watch.clone();
    let started = std::thread::Builder::new().stack_size(STACK).spawn(move || {
        // A bug in an analysis must not take the user's unsaved work with it.
        let result = catch_unwind(AssertUnwindSafe(|| work(&shared)));
        // Nobody listens if the job has moved on.
        let _ = sender.send(result.unwrap_or_else(|_| Err("fusescope hit a bug; the terminal has details".into())));
        drop(alive);
        ctx.request_repaint();
    });
    match started {
        Ok(_) => Phase::Running(watch, results),
        Err(error) => Phase::Failed(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finish(job: &mut Job<u32, u32>) {
        while job.is_busy() {
            job.poll();
            std::thread::yield_now();
        }
    }

    fn until_cancelled(stopped: mpsc::Sender<()>) -> impl FnOnce(&Watch) -> Result<u32, String> {
        move |watch| {
            while !watch.is_cancelled() {
                std::thread::yield_now();
            }
            stopped.send(()).unwrap();
            Ok(0)
        }
    }

    #[test]
    fn a_new_key_cancels_the_old_work_and_drops_its_result() {
        let (ctx, mut job, (stopped, heard)) = (egui::Context::default(), Job::default(), mpsc::channel());
        job.request(&ctx, 1, || until_cancelled(stopped));
        job.request(&ctx, 2, || |_: &Watch| Ok(20));
        heard.recv().unwrap();
        finish(&mut job);
        assert_eq!(job.current(), Some(&20));
    }

    #[test]
    fn cancelled_work_stays_cancelled_until_it_is_reset() {
        let (ctx, mut job, (stopped, heard)) = (egui::Context::default(), Job::default(), mpsc::channel());
        job.request(&ctx, 1, || until_cancelled(stopped));
        job.cancel();
        heard.recv().unwrap();
        job.request(&ctx, 1, || |_: &Watch| Ok(10));
        assert_eq!(job.status(), Status::Cancelled);
        job.reset();
        job.request(&ctx, 1, || |_: &Watch| Ok(10));
        finish(&mut job);
        assert_eq!(job.current(), Some(&10));
    }

    #[test]
    fn a_panic_becomes_a_failure() {
        let mut job = Job::default();
        job.request(&egui::Context::default(), 1, || |_: &Watch| panic!("on purpose"));
        finish(&mut job);
        assert!(matches!(job.status(), Status::Failed(_)));
    }
}
