//! How many threads a job is worth.

use std::num::NonZeroUsize;

use super::options::Options;
use crate::cores::available_cores;
use crate::error::{Result, fault};

const THREADS_VARIABLE: &str = "RESTRIDE_NUM_THREADS";
/// Each thread gets at least this many bytes to write, so that starting it is worthwhile.
const THREAD_BYTES: usize = 4 << 20;
/// Threads take several shares each, so that one that starts late or runs slowly holds up no other.
pub(crate) const SHARES_PER_THREAD: usize = 4;

/// How many threads a job that writes this many bytes is worth. The options have been checked.
#[inline]
pub(crate) fn thread_count(bytes: usize, options: Options) -> usize {
    let worthwhile = if options.stress.is_some() { usize::MAX } else { bytes / THREAD_BYTES };
    if worthwhile <= 1 {
        return 1;
    }
    // A small copy never reads the variable, so a large one does not fail on it either.
    options.max_threads().unwrap_or_else(|_| available_cores()).min(worthwhile)
}

impl Options {
    /// The most threads that a copy with these options uses. It fails if it needs
    /// `RESTRIDE_NUM_THREADS` and that is set to something other than a positive number. Copies
    /// ignore such a setting, so this is the way to find out.
    pub fn max_threads(self) -> Result<usize> {
        self.check("threads")?;
        if let Some(count) = self.threads {
            return Ok(count);
        }
        let setting = std::env::var_os(THREADS_VARIABLE).unwrap_or_default();
        let cap = match setting.to_string_lossy().trim() {
            "" => NonZeroUsize::MAX,
            text => text.parse().map_err(|_| {
                fault!(
                    "threads",
                    Argument,
                    "{THREADS_VARIABLE} must be a whole number from 1, not {text:?}"
                )
            })?,
        };
        Ok(available_cores().min(cap.get()))
    }
}
