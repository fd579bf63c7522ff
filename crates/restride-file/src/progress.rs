//! Telling the caller how far the work is, and hearing when to stop, on any number of threads.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::{ErrorKind, Result, ensure};

/// How often the hook is called while work goes on or a pipe is waited for.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

/// How far a [`Conversion`](crate::Conversion) is, in bytes written, before any compression. Those
/// of temporary files count.
///
/// ```
/// # use restride_file::{Conversion, RawFormat};
/// # let folder = tempfile::tempdir()?;
/// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
/// # std::fs::write(&source, b"abcdef")?;
/// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
/// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
/// # use std::ops::ControlFlow;
/// conversion.run_with(|progress| {
///     if let Some(total) = progress.total() {
///         eprintln!("{} of {total} bytes", progress.done());
///     }
///     ControlFlow::Continue(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    done: u64,
    total: Option<u64>,
}

impl Progress {
    /// The bytes written so far.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// # use std::ops::ControlFlow;
    /// let mut last = None;
    /// conversion.run_with(|progress| {
    ///     last = Some(progress.done());
    ///     ControlFlow::Continue(())
    /// })?;
    /// assert_eq!(last, Some(std::fs::metadata(&target)?.len()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn done(self) -> u64 {
        self.done
    }

    /// The bytes to be written in all. That is unknown until the shape of the source is.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// # use std::ops::ControlFlow;
    /// let mut last = None;
    /// conversion.run_with(|progress| {
    ///     last = progress.total();
    ///     ControlFlow::Continue(())
    /// })?;
    /// assert_eq!(last, Some(std::fs::metadata(&target)?.len()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn total(self) -> Option<u64> {
        self.total
    }
}

/// What all the threads of a conversion share.
#[derive(Default)]
struct Meter {
    done: AtomicU64,
    has_stopped: AtomicBool,
}

/// One thread's link to the caller. Only that of the calling thread has the hook.
pub(crate) struct Watch<'a> {
    hook: Option<Box<dyn FnMut(Progress) -> ControlFlow<()> + 'a>>,
    meter: Arc<Meter>,
    total: Option<u64>,
    interval: Duration,
    reported: Instant,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(
        hook: impl FnMut(Progress) -> ControlFlow<()> + 'a,
        interval: Duration,
    ) -> Self {
        Self { hook: Some(Box::new(hook)), interval, ..Self::nobody() }
    }

    pub(crate) fn nobody() -> Self {
        let (meter, reported) = (Arc::default(), Instant::now());
        Self { hook: None, meter, total: None, interval: INTERVAL, reported }
    }

    /// Fixes the total, as what is done and `bytes` more.
    pub(crate) fn expect(&mut self, bytes: u64) -> Result<()> {
        self.total = Some(self.meter.done.load(Relaxed).saturating_add(bytes));
        self.report()
    }

    pub(crate) fn advance(&mut self, bytes: usize) -> Result<()> {
        self.meter.done.fetch_add(bytes as u64, Relaxed);
        let is_due = self.hook.is_some() && self.reported.elapsed() >= self.interval;
        if is_due { self.report() } else { self.go_on() }
    }

    pub(crate) fn report(&mut self) -> Result<()> {
        self.go_on()?;
        let progress = Progress { done: self.meter.done.load(Relaxed), total: self.total };
        if self.hook.as_mut().is_some_and(|hook| hook(progress).is_break()) {
            self.meter.has_stopped.store(true, Relaxed);
        }
        self.reported = Instant::now();
        self.go_on()
    }

    fn go_on(&self) -> Result<()> {
        ensure!(!self.meter.has_stopped.load(Relaxed), Cancelled, "the conversion was cancelled");
        Ok(())
    }

    /// Does `work` for each task, on one thread for each of `states`, of which this is the first.
    /// The first failure stops the whole conversion. No thread outlives the call.
    pub(crate) fn share<State: Send, Task>(
        &mut self,
        tasks: impl Iterator<Item = Task> + Send,
        states: &mut [State],
        work: impl Fn(&mut State, Task, &mut Watch<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let (tasks, meter) = (Mutex::new(tasks), &self.meter.clone());
        let next = || tasks.lock().ok()?.next();
        let work_through = &|state: &mut State, watch: &mut Watch<'_>| {
            let _stops_the_others_on_a_panic = StopOnPanic(meter);
            std::iter::from_fn(next)
                .try_for_each(|task| work(state, task, watch).and_then(|()| watch.advance(0)))
                .inspect_err(|_| meter.has_stopped.store(true, Relaxed))
        };
        let (own, others) = states.split_first_mut().expect("there is always this thread");
        if others.is_empty() {
            return work_through(own, self);
        }
        std::thread::scope(|scope| {
            let (running, ended) = channel::<()>();
            // If a thread cannot start, the others take its share.
            let start = |state| {
                let running = running.clone();
                let help = move || {
                    let _running = running;
                    work_through(state, &mut Watch { meter: meter.clone(), ..Watch::nobody() })
                };
                std::thread::Builder::new().spawn_scoped(scope, help).ok()
            };
            let helpers: Vec<_> = others.iter_mut().filter_map(start).collect();
            drop(running);
            let mut outcome = work_through(own, self);
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                outcome = outcome.and_then(|()| self.report());
            }
            for helper in helpers {
                let theirs = helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                // A thread that was only told to stop does not know why.
                let knows = outcome.as_ref().is_err_and(|ours| ours.kind() != ErrorKind::Cancelled);
                if theirs.is_err() && !knows {
                    outcome = theirs;
                }
            }
            outcome
        })
    }
}

struct StopOnPanic<'a>(&'a Meter);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        self.0.has_stopped.fetch_or(std::thread::panicking(), Relaxed);
    }
}
