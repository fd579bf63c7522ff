//! Short inner axes, as a table-driven selection of bytes.
//!
//! Channels, small repeats, reversals and small strides all make the destination a periodic
//! selection from a few windows of the source. Each vector of the period takes one pass over the
//! tile, so that its tables stay in registers.

use super::driver::Tile;
use super::vector::Vector;
use super::{LINE, Shuffle, ShuffledVector, Window};

/// # Safety
///
/// The CPU has `V`, and `shuffle` was planned for `V` and this tile, with cells of `cell_bytes`.
#[inline(always)]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, shuffle: &Shuffle, cell_bytes: usize) {
    for vector in &shuffle.vectors {
        let pass = Pass {
            tile,
            shuffle,
            cell_bytes,
            vector,
            windows: &shuffle.windows[vector.windows.clone()],
        };
        // SAFETY: the caller's promise.
        unsafe {
            match pass.windows.len() {
                1 => pass.run::<V, 1>(),
                2 => pass.run::<V, 2>(),
                3 => pass.run::<V, 3>(),
                4 | 5 => pass.run::<V, 4>(),
                _ => pass.run::<V, 6>(),
            }
        }
    }
}

/// One vector of each step of a tile.
#[derive(Clone, Copy)]
struct Pass<'a> {
    tile: &'a Tile<'a>,
    shuffle: &'a Shuffle,
    cell_bytes: usize,
    vector: &'a ShuffledVector,
    windows: &'a [Window],
}

impl Pass<'_> {
    /// Keeps the first `HELD` windows in registers.
    #[inline(always)]
    unsafe fn run<V: Vector, const HELD: usize>(self) {
        let Self { tile, shuffle, cell_bytes, vector, windows } = self;
        let step_bytes = shuffle.step_cells * cell_bytes;
        let step_source = shuffle.step_cells as isize * shuffle.cell_step;
        // The last step is moved back to end with the piece, so that every step is whole.
        let last_cell = tile.cells - shuffle.step_cells;
        let (last_target, last_source) =
            (last_cell * cell_bytes, last_cell as isize * shuffle.cell_step);
        // A step shorter than a vector spills into the next one, which mends it. Steps from here on
        // would spill out of the piece.
        let spills_from = (last_target + 1).saturating_sub(V::BYTES.saturating_sub(step_bytes));
        let whole_before = spills_from.min(last_target);

        // SAFETY: each step lies within a piece of the tile, so do the stores as argued above, and
        // `Selection` reads only what it may.
        unsafe {
            let selection =
                Selection::<V, HELD>::new(windows, tile.source_end.wrapping_offset(-vector.reach));
            for (from, to) in tile.rows() {
                for (&source, &target) in tile.column_sources.iter().zip(tile.column_targets) {
                    let (first, to) =
                        (from.offset(source), to.offset(target).add(vector.destination));
                    let (mut from, mut at) = (first, 0);
                    while at < whole_before {
                        selection.at(from).store(to.add(at));
                        (from, at) = (from.wrapping_offset(step_source), at + step_bytes);
                    }
                    if step_bytes >= V::BYTES {
                        selection.at(first.offset(last_source)).store(to.add(last_target));
                        continue;
                    }
                    while at < last_target {
                        selection.at(from).store_prefix(to.add(at), step_bytes);
                        (from, at) = (from.wrapping_offset(step_source), at + step_bytes);
                    }
                    selection
                        .at(first.offset(last_source))
                        .store_prefix(to.add(last_target), step_bytes);
                }
            }
        }
    }
}

/// The windows that make one vector.
struct Selection<'a, V: Vector, const HELD: usize> {
    held: [V::Selector; HELD],
    windows: &'a [Window],
    /// From a later address, unmasked loads would pass the end of the source.
    last_safe: *const u8,
}

impl<'a, V: Vector, const HELD: usize> Selection<'a, V, HELD> {
    #[inline(always)]
    unsafe fn new(windows: &'a [Window], last_safe: *const u8) -> Self {
        // SAFETY: the CPU has `V`.
        unsafe {
            let mut held = [V::selector(&windows[0]); HELD];
            for (selector, window) in held.iter_mut().zip(&windows[..HELD]) {
                *selector = V::selector(window);
            }
            Self { held, windows, last_safe }
        }
    }

    #[inline(always)]
    unsafe fn at(&self, source: *const u8) -> V {
        // SAFETY: a window starts at an item. It is masked, or ends within the span that was lent.
        unsafe {
            if !V::GEOMETRY.masks_loads && source > self.last_safe {
                return V::load(select_bytes(self.windows, V::GEOMETRY.group, source).as_ptr());
            }
            let mut vector = V::zero();
            for &selector in &self.held {
                vector = vector.select(selector, source);
            }
            if HELD >= 4 {
                for window in &self.windows[HELD..] {
                    vector = vector.select(V::selector(window), source);
                }
            }
            vector
        }
    }
}

/// What the windows select, reading nothing else.
#[cold]
#[inline(never)]
unsafe fn select_bytes(windows: &[Window], group: usize, source: *const u8) -> [u8; LINE] {
    let mut bytes = [0; LINE];
    for window in windows {
        for (at, &index) in
            window.indices.iter().enumerate().filter(|&(_, &index)| index != Window::UNUSED)
        {
            // SAFETY: a picked byte is a byte of an item.
            bytes[at] =
                unsafe { source.offset(window.offsets[at / group] + isize::from(index)).read() };
        }
    }
    bytes
}
