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
        let pass = Pass::new::<V>(tile, shuffle, cell_bytes, vector);
        // SAFETY: the caller's promise.
        unsafe {
            let is_done = match pass.windows.len() {
                1 => pass.run::<V, 1>(),
                2 => pass.run::<V, 2>(),
                3 => pass.run::<V, 3>(),
                4 | 5 => pass.run::<V, 4>(),
                _ => pass.run::<V, 6>(),
            };
            if !is_done {
                let tile = *tile;
                V::enter(
                    #[inline(always)]
                    move || Pass::new::<V>(&tile, shuffle, cell_bytes, vector).run_near_end::<V>(),
                );
            }
        }
    }
}

/// One vector of each step of a tile.
#[derive(Clone, Copy)]
struct Pass<'a> {
    tile: &'a Tile<'a>,
    windows: &'a [Window],
    /// Where the vector lies in its step.
    destination: usize,
    step_bytes: usize,
    step_source: isize,
    /// The last step is moved back to end with the piece, so that every step is whole.
    last_target: usize,
    last_source: isize,
    /// A step shorter than a vector spills into the next one, which mends it. Steps from here on
    /// would spill out of the piece.
    whole_before: usize,
    /// From a step at a later address, unmasked loads would pass the end of the source.
    last_safe: *const u8,
}

impl<'a> Pass<'a> {
    #[inline(always)]
    fn new<V: Vector>(
        tile: &'a Tile<'a>,
        shuffle: &'a Shuffle,
        cell_bytes: usize,
        vector: &ShuffledVector,
    ) -> Self {
        let step_bytes = shuffle.step_cells * cell_bytes;
        let last_cell = tile.cells - shuffle.step_cells;
        let last_target = last_cell * cell_bytes;
        let spills_from = (last_target + 1).saturating_sub(V::BYTES.saturating_sub(step_bytes));
        Self {
            tile,
            windows: &shuffle.windows[vector.windows.clone()],
            destination: vector.destination,
            step_bytes,
            step_source: shuffle.step_cells as isize * shuffle.cell_step,
            last_target,
            last_source: last_cell as isize * shuffle.cell_step,
            whole_before: spills_from.min(last_target),
            last_safe: tile.source_end.wrapping_offset(-vector.reach),
        }
    }

    /// Whether a load for the piece at `from` could pass the end of the source.
    #[inline(always)]
    fn is_near_end<V: Vector>(self, from: *const u8) -> bool {
        !V::GEOMETRY.masks_loads && from.wrapping_offset(self.last_source.max(0)) > self.last_safe
    }

    /// Moves the pieces that are not near the end of the source, and says if that was all of them.
    /// It keeps the first `HELD` windows in registers, which a call in the loop would spoil.
    #[inline(always)]
    unsafe fn run<V: Vector, const HELD: usize>(self) -> bool {
        let mut is_done = true;
        // SAFETY: a window starts at an item. It is masked, or ends within the span that was lent.
        unsafe {
            let mut held = [V::selector(&self.windows[0]); HELD];
            for (selector, window) in held.iter_mut().zip(&self.windows[..HELD]) {
                *selector = V::selector(window);
            }
            let others = if HELD >= 4 { &self.windows[HELD..] } else { &[] };
            self.tile.for_each_piece(
                #[inline(always)]
                |from, to| match self.is_near_end::<V>(from) {
                    true => is_done = false,
                    false => self.move_piece(
                        from,
                        to,
                        #[inline(always)]
                        |source| {
                            let mut vector = V::zero();
                            for &selector in &held {
                                vector = vector.select(selector, source);
                            }
                            select(vector, others, source)
                        },
                    ),
                },
            );
        }
        is_done
    }

    /// Moves the pieces that [`run`](Self::run) left.
    #[inline(always)]
    unsafe fn run_near_end<V: Vector>(self) {
        self.tile.for_each_piece(
            #[inline(always)]
            |from, to| {
                if !self.is_near_end::<V>(from) {
                    return;
                }
                // SAFETY: windows are loaded only where they end within the span that was lent.
                unsafe {
                    self.move_piece(
                        from,
                        to,
                        #[inline(always)]
                        |source| match source > self.last_safe {
                            true => V::load(select_bytes::<V>(self.windows, source).as_ptr()),
                            false => select(V::zero(), self.windows, source),
                        },
                    );
                }
            },
        );
    }

    /// `make` gives the vector of the step that starts at an address of the source.
    #[inline(always)]
    unsafe fn move_piece<V: Vector>(
        self,
        first: *const u8,
        to: *mut u8,
        make: impl Fn(*const u8) -> V,
    ) {
        let Self { step_bytes, step_source, last_target, .. } = self;
        let (mut from, mut at, to) = (first, 0, to.wrapping_add(self.destination));
        let last = first.wrapping_offset(self.last_source);
        // SAFETY: each step lies within the piece, and so do the stores: see `whole_before`.
        unsafe {
            while at < self.whole_before {
                make(from).store(to.add(at));
                (from, at) = (from.wrapping_offset(step_source), at + step_bytes);
            }
            if step_bytes >= V::BYTES {
                return make(last).store(to.add(last_target));
            }
            while at < last_target {
                make(from).store_prefix(to.add(at), step_bytes);
                (from, at) = (from.wrapping_offset(step_source), at + step_bytes);
            }
            make(last).store_prefix(to.add(last_target), step_bytes);
        }
    }
}

/// Adds what `windows` select to `vector`.
#[inline(always)]
unsafe fn select<V: Vector>(mut vector: V, windows: &[Window], source: *const u8) -> V {
    for window in windows {
        // SAFETY: the caller's promise.
        vector = unsafe { vector.select(V::selector(window), source) };
    }
    vector
}

/// What the windows select, reading nothing else.
#[cold]
#[inline(never)]
unsafe fn select_bytes<V: Vector>(windows: &[Window], source: *const u8) -> [u8; LINE] {
    let mut bytes = [0; LINE];
    for window in windows {
        for (at, &index) in window.indices[..V::BYTES].iter().enumerate() {
            if index != Window::UNUSED {
                let offset = window.offsets[at / V::GEOMETRY.group] + isize::from(index);
                // SAFETY: a picked byte is a byte of an item.
                bytes[at] = unsafe { source.offset(offset).read() };
            }
        }
    }
    bytes
}
