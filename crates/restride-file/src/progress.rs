//! Telling the caller how far the work is, and hearing when to stop.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::error::{Result, fault};

/// How often the hook is called while work goes on or a pipe is waited for.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

/// How far a [`Conversion`](crate::Conversion) is, in bytes written. Those of temporary files count.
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
