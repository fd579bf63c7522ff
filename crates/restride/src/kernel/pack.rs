//! A copy of a block's source, for columns that the caches cannot hold together.
//!
//! Columns that lie a large power of two apart all want the same few sets of a cache, so they push
//! one another out before they are used. Here each is read once, and laid at an odd pitch.

use super::LINE;
use super::bytes::copy_bytes;
use super::cache::{Cache, Line, prefetch};
use super::vector::Vector;
use crate::allocate::filled;
use crate::error::Result;

/// Fewer than a cache has ways, and enough to hide the latency of memory.
const COLUMNS_AHEAD: usize = 6;

pub(super) struct Pack {
    lines: Vec<Line>,
    /// Where each column starts.
    pub column_offsets: Vec<isize>,
}

impl Pack {
    pub fn new(columns: usize, column_bytes: usize) -> Result<Self> {
        let pitch = column_bytes.div_ceil(LINE) | 1;
        let mut column_offsets = filled(0, columns)?;
        (0..columns).for_each(|nth| column_offsets[nth] = (nth * pitch * LINE) as isize);
        Ok(Self { lines: filled(Line([0; LINE]), columns * pitch)?, column_offsets })
    }

    /// Copies `len` bytes from each of `columns`, and gives the address of the first copy.
    ///
    /// # Safety
    ///
    /// The CPU has `V`. Those bytes can be read at each offset from `block`, and are no more than
    /// the pack was made for.
    pub unsafe fn fill<V: Vector>(
        &mut self,
        block: *const u8,
        columns: &[isize],
        len: usize,
    ) -> *const u8 {
        let (start, offsets) = (self.lines.as_mut_ptr().cast::<u8>(), &self.column_offsets);
        // SAFETY: the caller's promise.
        unsafe {
            V::enter(
                #[inline(always)]
                || {
                    for (nth, (&column, &offset)) in columns.iter().zip(offsets).enumerate() {
                        if let Some(&later) = columns.get(nth + COLUMNS_AHEAD) {
                            for at in (0..len + LINE - 1).step_by(LINE) {
                                let line =
                                    block.wrapping_offset(later).wrapping_add(at.min(len - 1));
                                prefetch(line, Cache::Second);
                            }
                        }
                        copy_bytes::<V>(block.offset(column), start.offset(offset), len);
                    }
                },
            );
        }
        start
    }
}
