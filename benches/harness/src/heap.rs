//! An allocator that counts what a contender takes from the heap.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

/// Counting is off while anything is timed.
static COUNTING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if COUNTING.load(Relaxed) {
            let size = layout.size() as isize;
            ALLOCATIONS.fetch_add(1, Relaxed);
            PEAK.fetch_max(HELD.fetch_add(size, Relaxed) + size, Relaxed);
        }
        // SAFETY: both allocators ask the same of `layout`, a size above zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if COUNTING.load(Relaxed) {
            HELD.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: `alloc` above had this block from the system, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// What one run took from Rust's heap, on all threads. Stacks are not counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap {
    /// The number of allocations.
    pub allocations: usize,
    /// The most bytes held at once.
    pub peak_bytes: usize,
}

pub(crate) fn count(run: impl FnOnce()) -> Heap {
    HELD.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    run();
    COUNTING.store(false, Relaxed);
    Heap { allocations: ALLOCATIONS.swap(0, Relaxed), peak_bytes: PEAK.swap(0, Relaxed) as usize }
}
