//! Telling the caller how far the work is, and hearing when to stop.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::error::{Result, fault};

/// How often the hook is called while work goes on or a pipe is waited for.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

/// How far a [`Conversion`](crate::Conversion) is, in bytes written. Those of temporary files count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    done: u64,
    total: Option<u64>,
}

impl Progress {
    /// The bytes written so far.
    pub fn done(self) -> u64 {
        self.done
    }

    /// The bytes to be written in all. That is unknown until the shape of the source is.
    pub fn total(self) -> Option<u64> {
        self.total
    }
}

pub(crate) struct Watch<'a> {
    hook: Box<dyn FnMut(Progress) -> ControlFlow<()> + 'a>,
    progress: Progress,
    interval: Duration,
    reported: Instant,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(
        hook: impl FnMut(Progress) -> ControlFlow<()> + 'a,
        interval: Duration,
    ) -> Self {
        let (hook, reported) = (Box::new(hook), Instant::now());
        Self { hook, progress: Progress::default(), interval, reported }
    }

    pub(crate) fn nobody() -> Self {
        Self::new(|_| ControlFlow::Continue(()), INTERVAL)
    }

    /// Fixes the total, as what is done and `bytes` more.
    pub(crate) fn expect(&mut self, bytes: u64) -> Result<()> {
        self.progress.total = Some(self.progress.done.saturating_add(bytes));
        self.report()
    }

    pub(crate) fn advance(&mut self, bytes: usize) -> Result<()> {
        self.progress.done += bytes as u64;
        if self.reported.elapsed() >= self.interval { self.report() } else { Ok(()) }
    }

    pub(crate) fn report(&mut self) -> Result<()> {
        let answer = (self.hook)(self.progress);
        self.reported = Instant::now();
        answer.continue_value().ok_or_else(|| fault!(Cancelled, "the conversion was cancelled"))
    }
}
