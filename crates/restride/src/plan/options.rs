//! The choices that a caller can make about a copy.

use super::family::Kernel;
use crate::error::{Result, ensure};
use crate::kernel::{Backend, Register};

/// How to run a copy. None of these changes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "each choice returns new options"]
pub struct Options {
    pub(crate) threads: Option<usize>,
    pub(crate) backend: Option<Backend>,
    pub(crate) streaming: Option<bool>,
    pub(crate) load_gaps: bool,
    pub(crate) by_pages: bool,
    pub(crate) runs_once: bool,
    pub(crate) stress: Option<Stress>,
}

/// Lets tests give a small copy the tiles, threads and kernels of a large one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stress {
    /// The family to take wherever it applies, whatever it costs.
    pub kernel: Option<Kernel>,
    pub prefetches: bool,
    pub tile_bytes: usize,
    /// It takes the place of the back end's widest register.
    pub register: Register,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The defaults, which are the fastest choices that the planner knows.
    pub const fn new() -> Self {
        Self {
            threads: None,
            backend: None,
            streaming: None,
            load_gaps: true,
            by_pages: false,
            runs_once: false,
            stress: None,
        }
    }

    /// Uses at most `count` threads, which must be 1 or more. Small copies always use one.
    ///
    /// The default is every core that the calling thread may run on, capped by the environment
    /// variable `RESTRIDE_NUM_THREADS` if that is a positive number. This overrides both.
    pub const fn threads(mut self, count: usize) -> Self {
        self.threads = Some(count);
        self
    }

    /// Uses this instruction set. Planning fails if the CPU lacks it.
    pub const fn backend(mut self, backend: Backend) -> Self {
        self.backend = Some(backend);
        self
    }

    /// Whether to write past the caches, where the layout allows it. By default only results too
    /// large to stay in them are.
    pub const fn streaming(mut self, streaming: bool) -> Self {
        self.streaming = Some(streaming);
        self
    }

    /// Whether kernels may load, and then discard, the bytes between the source's items. They may
    /// by default. Forbid it for [`Plan::run_raw`](crate::Plan::run_raw) where those bytes are
    /// unreadable or another thread's. Views know this for themselves.
    pub const fn load_gaps(mut self, load_gaps: bool) -> Self {
        self.load_gaps = load_gaps;
        self
    }

    /// Lets kernels load only those gaps that share a page of memory with an item. That suits
    /// memory from another language, which promises only its items.
    pub(crate) const fn load_gaps_within_pages(mut self) -> Self {
        self.by_pages = true;
        self
    }

    /// Says that the plan will be run once and dropped. A copy of a few thousand items then takes
    /// plain loops, unless this thread has just made the same copy.
    pub(crate) const fn for_one_run(mut self) -> Self {
        self.runs_once = true;
        self
    }

    #[inline]
    pub(crate) fn chosen_backend(self) -> Backend {
        self.backend.unwrap_or_else(Backend::best)
    }

    pub(crate) const fn loads_gaps(self) -> bool {
        self.load_gaps
    }

    #[inline]
    pub(crate) fn check(self, operation: &'static str) -> Result<()> {
        ensure!(
            self.threads != Some(0),
            operation,
            Argument,
            "the number of threads must be at least 1, not 0"
        );
        if let Some(backend) = self.backend {
            ensure!(
                backend.is_available(),
                operation,
                Unsupported,
                "this CPU cannot run the {backend} back end"
            );
        }
        Ok(())
    }
}
