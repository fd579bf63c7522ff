//! Reusing the memory of large results that have been freed.
//!
//! The system clears each new page, which takes longer than the copy that then fills it. So when a
//! large result is freed, and its size has recurred, its *block* of memory goes to the *pool*, and
//! the next result of just that size takes it. A block comes from NumPy's or PyTorch's own allocator,
//! and only ever serves that library. `arrays` and `tensors` say how it changes hands.
//!
//! A block is not cleared. No old byte shows, since it has no bytes to spare, a call writes every
//! byte of a new result, and a call that fails drops its result unseen.

mod arrays;
mod cgroup;
mod system;
mod tensors;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use restride::ErrorKind;

pub use arrays::new_array;
pub use tensors::{know_storages, renew_tensor};

/// glibc itself reuses smaller blocks, and maps each larger one anew.
pub const LEAST_BYTES: usize = 32_000_000;
const MOST_BLOCKS: usize = 4;
/// The pool takes at most one part in so many of the memory that the process may use.
const SHARE: u64 = 16;
/// How many different sizes are remembered.
const RECENT_SIZES: usize = 16;
const SWITCH: &str = "RESTRIDE_REUSE_MEMORY";

/// What frees a block when it is dropped.
enum Owner {
    Array(arrays::Allocation),
    Storage(Py<PyAny>),
}

struct Block {
    bytes: usize,
    owner: Owner,
}

/// Both lists have their oldest entry first.
struct Pool {
    sizes: VecDeque<usize>,
    blocks: VecDeque<Block>,
}

static IS_ON: AtomicBool = AtomicBool::new(true);

/// `change` must run no Python code, so it returns the blocks that are to be dropped. The lock is
/// then only ever held within one turn of the GIL, and `os.fork` cannot find it held.
fn with_pool<R>(_: Python<'_>, change: impl FnOnce(&mut Pool) -> R) -> R {
    static POOL: Mutex<Pool> = Mutex::new(Pool { sizes: VecDeque::new(), blocks: VecDeque::new() });
    change(&mut POOL.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Notes a new result of so many bytes, and tells whether it may take and leave a block.
fn recurs(py: Python<'_>, bytes: usize) -> bool {
    if !IS_ON.load(Relaxed) {
        return false;
    }
    let (recurs, _outdated) = with_pool(py, |Pool { sizes, blocks }| {
        let place = sizes.iter().position(|&size| size == bytes);
        if place.is_some() || sizes.len() == RECENT_SIZES {
            sizes.remove(place.unwrap_or(0));
        }
        sizes.push_back(bytes);
        let (current, outdated) = blocks.drain(..).partition(|block| sizes.contains(&block.bytes));
        *blocks = current;
        (place.is_some(), outdated)
    });
    recurs
}

/// The newest block of this size whose owner suits.
fn take(py: Python<'_>, bytes: usize, suits: fn(&Owner) -> bool) -> Option<Owner> {
    with_pool(py, |Pool { blocks, .. }| {
        let place = blocks.iter().rposition(|block| block.bytes == bytes && suits(&block.owner))?;
        blocks.remove(place).map(|block| block.owner)
    })
}

/// Puts a block in the pool, or frees it.
///
/// # Safety
///
/// The block has its bytes from `first`, in private memory that only its owner can reach.
#[allow(unsafe_code)]
unsafe fn keep(py: Python<'_>, first: *mut u8, block: Block) {
    let room = usize::try_from(system::usable_bytes() / SHARE).unwrap_or(usize::MAX);
    let is_wanted = block.bytes <= room && with_pool(py, |pool| pool.sizes.contains(&block.bytes));
    // SAFETY: by this function's condition, nobody needs what the bytes hold.
    let block = (is_wanted && unsafe { system::offer_back(first, block.bytes) }).then_some(block);
    let _evicted: Vec<Block> = with_pool(py, |Pool { blocks, .. }| {
        blocks.extend(block);
        let mut total = 0;
        let fits = |block: &&Block| {
            total += block.bytes;
            total <= room
        };
        let staying = blocks.iter().rev().take(MOST_BLOCKS).take_while(fits).count();
        blocks.drain(..blocks.len() - staying).collect()
    });
}

/// Frees every block of the pool, and tells whether there was one.
#[cold]
#[pyfunction]
pub fn free_kept_memory(py: Python<'_>) -> bool {
    !with_pool(py, |pool| std::mem::take(&mut pool.blocks)).is_empty()
}

/// Runs `work`, and again without the pool's blocks if memory ran out.
#[inline]
pub fn with_room(py: Python<'_>, work: impl Fn() -> restride::Result<()>) -> restride::Result<()> {
    loop {
        match work() {
            Err(error) if error.kind() == ErrorKind::Allocation && free_kept_memory(py) => {}
            outcome => return outcome,
        }
    }
}

/// The bytes of each block in the pool, oldest first.
#[pyfunction]
pub fn kept_memory(py: Python<'_>) -> Vec<usize> {
    with_pool(py, |pool| pool.blocks.iter().map(|block| block.bytes).collect())
}

/// The limit on memory that control groups set, in a system whose files lie under `root`.
#[pyfunction]
pub fn cgroup_limit(root: PathBuf) -> Option<u64> {
    cgroup::limit(&root)
}

/// Sets the pool up, and returns what is wrong with its setting.
pub fn start(module: &Bound<'_, PyModule>) -> PyResult<Option<String>> {
    let py = module.py();
    // A block that two processes share would be copied page by page, which is slower than clearing.
    if cfg!(unix) {
        let (hooks, free) = (PyDict::new(py), wrap_pyfunction!(free_kept_memory, module)?);
        hooks.set_item("before", &free)?;
        hooks.set_item("after_in_child", &free)?;
        py.import("os")?.call_method("register_at_fork", (), Some(&hooks))?;
    }
    let setting = std::env::var_os(SWITCH).unwrap_or_default();
    match setting.to_string_lossy().trim().to_lowercase().as_str() {
        "" | "1" | "true" | "yes" | "on" => {}
        "0" | "false" | "no" | "off" => IS_ON.store(false, Relaxed),
        _ => return Ok(Some(format!("{SWITCH} is {setting:?}, which is neither 0 nor 1"))),
    }
    Ok(None)
}
