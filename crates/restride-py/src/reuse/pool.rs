//! Which blocks are kept, and for how long.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use restride::ErrorKind;

use super::system;

/// glibc itself reuses smaller blocks, and maps each larger one anew.
pub const LEAST_BYTES: usize = 32_000_000;
const MOST_BLOCKS: usize = 4;
/// The pool takes at most one part in so many of the memory that the process may use.
const SHARE: u64 = 16;
/// How many different sizes are remembered.
const RECENT_SIZES: usize = 16;

pub struct Block {
    pub bytes: usize,
    /// What frees the memory when it is dropped. Its type tells which library the block serves.
    pub owner: Box<dyn Any + Send>,
}

/// Both lists have their oldest entry first.
struct Pool {
    sizes: VecDeque<usize>,
    blocks: VecDeque<Block>,
}

pub static IS_ON: AtomicBool = AtomicBool::new(true);

/// `change` must run no Python code, so it returns the blocks that are to be dropped. The lock is
/// then only ever held within one turn of the GIL, and `os.fork` cannot find it held.
fn with_pool<R>(_: Python<'_>, change: impl FnOnce(&mut Pool) -> R) -> R {
    static POOL: Mutex<Pool> = Mutex::new(Pool { sizes: VecDeque::new(), blocks: VecDeque::new() });
    change(&mut POOL.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Notes a new result of so many bytes, and tells whether it may take and leave a block.
pub fn recurs(py: Python<'_>, bytes: usize) -> bool {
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

/// The owner of the newest block of this size that has an owner of this type.
pub fn take<Owner: Any>(py: Python<'_>, bytes: usize) -> Option<Owner> {
    let suits = |block: &Block| block.bytes == bytes && block.owner.is::<Owner>();
    let block = with_pool(py, |pool| pool.blocks.remove(pool.blocks.iter().rposition(suits)?))?;
    block.owner.downcast().ok().map(|owner| *owner)
}

/// Puts a block in the pool, or frees it.
///
/// # Safety
///
/// The block has its bytes from `first`, in private memory that only its owner can reach.
#[allow(unsafe_code)]
pub unsafe fn keep(py: Python<'_>, first: *mut u8, block: Block) {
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
