//! Bringing a small result into memory.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use restride::{Layout, Options, Order};

use crate::boxes::{Chunks, Sink, Writer, copy, shape_of, window};
use crate::codec::Workspace;
use crate::error::Result;
use crate::job::Task;
use crate::plan::{Goal, Limits, Rates};
use crate::progress::Watch;

/// A plan takes only what pays, so this matters only to a store with huge chunks.
const MEMORY: usize = 1 << 30;

struct Memory {
    layout: Layout,
    item_size: usize,
    items: Mutex<Vec<u8>>,
}

impl Sink for Memory {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        _: &mut [Workspace],
        _: &mut Watch<'_>,
    ) -> Result<()> {
        let to = window(&self.layout, ranges.iter().map(|range| (range.start, range.len(), 1)))?;
        let mut items = self.items.lock().unwrap_or_else(PoisonError::into_inner);
        copy((buffer, &Layout::c_order(shape_of(ranges))?), (&mut items, &to), self.item_size)
    }
}

/// The items of the task's result, in C order.
pub(super) fn gather(mut task: Task) -> Result<Vec<u8>> {
    let (layout, item_size) = (Layout::c_order(task.shape())?, task.item_type.size());
    let whole =
        Chunks { shape: task.shape().to_vec(), is_divisible: true, weight: 1, ..Chunks::default() };
    let threads = Options::new().max_threads().unwrap_or(1);
    let limits = Limits { memory: MEMORY, set_aside: 0, threads, rates: Rates::default() };
    task.plan(&Goal::Chunks(whole), Order::C, false, &limits)?;
    let items = Mutex::new(vec![0; layout.buffer_len() * item_size]);
    let (memory, temp_dir, watch) =
        (Memory { layout, item_size, items }, std::env::temp_dir(), &mut Watch::nobody());
    task.open(&temp_dir, false, watch)?;
    task.run(Writer::Chunks(&memory), &temp_dir, watch)?;
    Ok(memory.items.into_inner().unwrap_or_else(PoisonError::into_inner))
}
