//! The one place where threads are started.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;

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

/// [`share_out`] for tasks that can fail. Each thread has a state of its own, and stops at its first
/// error.
pub(super) fn try_share_out<S: Default + Send>(
    threads: usize,
    tasks: usize,
    work: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<()> {
    let mut workers = Vec::from_iter((0..threads).map(|_| (Ok(()), S::default())));
    share_out(&mut workers, tasks, |(outcome, state), task| {
        if outcome.is_ok() {
            *outcome = work(state, task);
        }
    });
    workers.into_iter().try_for_each(|(outcome, _)| outcome)
}
