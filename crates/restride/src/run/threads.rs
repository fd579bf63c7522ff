//! The one place where threads are started.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Result, fault};
use crate::plan::Options;

const THREADS_VARIABLE: &str = "RESTRIDE_NUM_THREADS";
/// Each thread gets at least this many bytes to write, so that starting it is worthwhile.
const THREAD_BYTES: usize = 4 << 20;

/// Calls `work` once for each number below `tasks`. Each worker gets a thread, and takes tasks until
/// none is left. The first runs on the calling thread.
///
/// Threads last for one call only, since a pool would hang in a forked child.
pub(crate) fn share_out<W: Send>(
    workers: &mut [W],
    tasks: usize,
    work: impl Fn(&mut W, usize) + Sync,
) {
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    if others.is_empty() {
        return (0..tasks).for_each(|task| work(first, task));
    }
    let next_task = AtomicUsize::new(0);
    let take_tasks = |worker: &mut W| {
        let taken = std::iter::repeat_with(|| next_task.fetch_add(1, Ordering::Relaxed));
        taken.take_while(|&task| task < tasks).for_each(|task| work(worker, task));
    };
    std::thread::scope(|scope| {
        for worker in others {
            // The others take over the tasks of a thread that the system refuses.
            drop(std::thread::Builder::new().spawn_scoped(scope, || take_tasks(worker)));
        }
        take_tasks(first);
    });
}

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
    ///
    /// ```
    /// # use restride::Options;
    /// assert_eq!(Options::new().threads(3).max_threads(), Ok(3));
    /// ```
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

/// The cores that this thread may run on now, within its container's quota.
///
/// Finding the quota reads several files, so the answer is kept until the number of allowed cores
/// changes. An atomic holds both numbers, since a lock could be held across a `fork`.
fn available_cores() -> usize {
    static ALLOWED_AND_AVAILABLE: AtomicUsize = AtomicUsize::new(0);
    const HALF: u32 = usize::BITS / 2;
    let (allowed, kept) = (allowed_cores(), ALLOWED_AND_AVAILABLE.load(Ordering::Relaxed));
    if kept != 0 && kept >> HALF == allowed {
        return kept & ((1 << HALF) - 1);
    }
    let available = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    ALLOWED_AND_AVAILABLE.store(allowed << HALF | available, Ordering::Relaxed);
    available
}

/// The cores in this thread's affinity mask, or 0 where the system does not say.
fn allowed_cores() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros are an empty set, and the call writes at most the size that it is given.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&cores), &mut cores);
        libc::CPU_COUNT(&cores) as usize
    }
    #[cfg(not(target_os = "linux"))]
    0
}
