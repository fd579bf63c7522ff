//! The buffers that a run needs beside its two sides.

use std::cell::Cell;
use std::fmt;

use super::memory::{ChainMemory, CopyMemory};

/// Memory for runs of plans, so that they need not allocate.
///
/// It starts empty, and grows to suit each plan that it is used with, to at most 2 MB and a pointer
/// for each channel or source. [`Plan::prepare`](crate::Plan::prepare) grows it ahead of time.
///
/// ```
/// use restride::{Layout, Options, Plan, Workspace};
///
/// let frames = Layout::c_order([512, 2])?;
/// let planes = Layout::c_order([2, 512])?;
/// let plan = Plan::new(&frames.transpose(), &planes, size_of::<f32>(), Options::new().threads(1))?;
/// let mut workspace = Workspace::new();
/// plan.prepare(&mut workspace)?;
///
/// // This part could run in an audio callback.
/// let mut result = [0.0_f32; 1024];
/// plan.run_in(&[0.5; 1024], &mut result, &mut workspace)?;
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Default)]
pub struct Workspace {
    pub(super) copies: CopyMemory,
    /// It is boxed, since a small copy would notice the time to move it.
    pub(super) chains: Option<Box<ChainMemory>>,
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").finish_non_exhaustive()
    }
}

thread_local! {
    static SPARE: Cell<Workspace> = const { Cell::new(Workspace::new()) };
}

impl Workspace {
    /// An empty workspace. This allocates nothing.
    pub const fn new() -> Self {
        Self { copies: CopyMemory::new(), chains: None }
    }

    /// Lends this thread's own workspace, or a new one while the thread is ending.
    pub(crate) fn with_spare<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let mut workspace = SPARE.try_with(Cell::take).unwrap_or_default();
        let result = work(&mut workspace);
        _ = SPARE.try_with(|spare| spare.set(workspace));
        result
    }
}
