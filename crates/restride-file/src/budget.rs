//! What descriptions, metadata and plans take from the memory budget, before any item is read.

use std::cell::Cell;

use crate::error::{Error, Result, fault};
use crate::hint::Setting;
use crate::text::bytes;

/// What each part of a join takes to describe, and to plan on one thread.
pub(crate) const PART_BYTES: usize = 4 << 10;
/// What it takes to plan on each further thread.
const PART_BYTES_IN_A_THREAD: usize = 3 << 10;
/// What each array of the target takes to describe and to plan.
pub(crate) const ARRAY_BYTES: usize = 6 << 10;
/// What the name of an array takes, with its place in a file's list.
pub(crate) const NAME_BYTES: usize = 512;

/// This much is paid from the 32 MiB that the process may take beside its budget.
const FREE_BYTES: usize = 8 << 20;
/// One part in this many always remains for the items.
const ITEMS_SHARE: usize = 16;

/// Pay before allocating, and for as much at once as is known: a refusal can only name a budget
/// that covers what has been asked for so far.
#[derive(Clone)]
pub(crate) struct Budget {
    total: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub(crate) fn new(total: usize) -> Self {
        Self { total, spent: Cell::new(0) }
    }

    /// Sets `count` bytes aside for the rest of the conversion. `what` names them in a refusal.
    pub(crate) fn spend(&self, count: usize, what: &str) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(count));
        if self.set_aside() <= self.total - self.total / ITEMS_SHARE {
            return Ok(());
        }
        let (needed, total) = (bytes(self.spent.get() as u64), bytes(self.total as u64));
        let cause = format!("{what} would take {needed}, and the memory budget is {total}");
        Err(would_do(fault!(Limit, "{cause}"), self.set_aside(), 0))
    }

    /// Pays for as many of the `wanted` threads as can plan a join of so many `parts` at once, and
    /// returns their number.
    pub(crate) fn hire(&self, wanted: usize, parts: usize) -> usize {
        let each = parts.saturating_sub(1).saturating_mul(PART_BYTES_IN_A_THREAD);
        let room = FREE_BYTES.saturating_sub(self.spent.get()) + self.left() / 4;
        let further = (wanted - 1).min(room.checked_div(each).unwrap_or(usize::MAX));
        self.spent.set(self.spent.get() + further * each);
        1 + further
    }

    /// The part of the budget that is no longer there for the items.
    pub(crate) fn set_aside(&self) -> usize {
        self.spent.get().saturating_sub(FREE_BYTES)
    }

    /// What remains for the items.
    pub(crate) fn left(&self) -> usize {
        self.total.saturating_sub(self.set_aside())
    }
}

/// Adds a budget that has room for what is `set_aside`, and for `buffers`.
pub(crate) fn would_do(refusal: Error, set_aside: usize, buffers: usize) -> Error {
    let enough = set_aside.saturating_add(buffers.max(set_aside / (ITEMS_SHARE / 2)));
    refusal.hint_with(
        Setting::Memory,
        format_args!("{}M", enough.div_ceil(1 << 20) + 1),
        "would do",
    )
}
