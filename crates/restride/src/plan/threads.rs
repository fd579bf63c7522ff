//! Sharing a pass among threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::pass::{Ends, Pass};
use crate::error::Result;
use crate::kernel::{Schedule, Workspace, run_blocks};

impl Pass {
    /// Threads last for one copy only, since a pool would hang in a forked child.
    ///
    /// # Safety
    ///
    /// As [`run`](Self::run), and `schedule` is the pass's own.
    pub unsafe fn run_threads(&self, schedule: &Schedule, ends: Ends) -> Result<()> {
        // A share can end within an item, so none starts unless all of them can finish.
        let workspaces = (0..self.threads).map(|_| Workspace::new(schedule));
        let workspaces = workspaces.collect::<Result<Vec<_>>>()?;
        let shares = Mutex::new(self.shares(self.threads).zip(workspaces));
        let next_share = || shares.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            let ends = &ends;
            while let Some((blocks, workspace)) = next_share() {
                // SAFETY: the caller's promise, and different shares write different bytes.
                unsafe { run_blocks(schedule, workspace, blocks, ends.from, ends.to) };
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.threads {
                // The number of threads is only a maximum: the others take over a missing one's share.
                drop(std::thread::Builder::new().spawn_scoped(scope, work));
            }
            work();
        });
        Ok(())
    }
}

/// Asking the system reads several files. An atomic keeps the answer, since a lock could be held
/// across a `fork`.
pub(super) fn available_cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Ordering::Relaxed) == 0 {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        CORES.store(cores, Ordering::Relaxed);
    }
    CORES.load(Ordering::Relaxed)
}
