//! Short inner axes, as a table-driven selection of bytes.
//!
//! Channels, small repeats, reversals and small strides all make the destination a periodic
//! selection from a few windows of the source. Each vector of the period takes one pass over the
//! tile, so that its tables stay in registers.

use super::bypass::{Bypass, End, whole_lines};
use super::lookahead::Lookahead;
use super::tile::Tile;
use super::vector::Vector;
use super::{LINE, Shuffle, ShuffledVector, Window};

/// # Safety
///
/// The CPU has `V`, and `shuffle` was planned for `V` and this tile, with cells of `cell_bytes`.
#[inline(always)]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, shuffle: &Shuffle, cell_bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { run_passes::<V>(tile, shuffle, cell_bytes, None) }
}

/// # Safety
///
/// As [`move_tile`] and [`Bypass::send_ends`], and the schedule's bypass applies.
#[inline(always)]
pub(super) unsafe fn stream_tile<V: Vector>(
    tile: &Tile<'_>,
    shuffle: &Shuffle,
    cell_bytes: usize,
    bypass: &mut Bypass<'_>,
) {
    let [head, tail] = [0, shuffle.vectors.len() - 1]
        .map(|nth| Pass::new::<V>(tile, shuffle, cell_bytes, &shuffle.vectors[nth]));
    // A line is one vector of a step, or the only vector of several steps.
    let steps = (LINE / V::BYTES) as isize;
    // SAFETY: the caller's promise. These steps lie within the piece, which is not near the end.
    unsafe {
        bypass.send_ends::<V>(
            tile,
            tile.cells * cell_bytes,
            #[inline(always)]
            |from| !head.is_near_end::<V>(from),
            #[inline(always)]
            |from, end, line| {
                let (windows, first) = match end {
                    End::Head => (head.windows, 0),
                    End::Tail => (tail.windows, tail.last_source - (steps - 1) * tail.step_source),
                };
                for step in 0..steps {
                    let source = from.offset(first + step * head.step_source);
                    select(V::zero(), windows, source).store(line.add(step as usize * V::BYTES));
                }
            },
        );
        run_passes::<V>(tile, shuffle, cell_bytes, Some(&mut bypass.lookahead));
    }
}

/// With a lookahead, it streams the pieces' whole lines. Otherwise it stores all of their bytes.
#[inline(always)]
unsafe fn run_passes<V: Vector>(
    tile: &Tile<'_>,
    shuffle: &Shuffle,
    cell_bytes: usize,
    mut lookahead: Option<&mut Lookahead<'_>>,
) {
    for vector in &shuffle.vectors {
        let pass = Pass::new::<V>(tile, shuffle, cell_bytes, vector);
        let lookahead = lookahead.as_deref_mut();
        // SAFETY: the caller's promise.
        unsafe {
            let is_done = match pass.windows.len() {
                1 => pass.run::<V, 1>(lookahead),
                2 => pass.run::<V, 2>(lookahead),
                3 => pass.run::<V, 3>(lookahead),
                4 | 5 => pass.run::<V, 4>(lookahead),
                _ => pass.run::<V, 6>(lookahead),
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
    cell_bytes: usize,
    cell_step: isize,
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
            cell_bytes,
            cell_step: shuffle.cell_step,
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
    unsafe fn run<V: Vector, const HELD: usize>(
        self,
        mut lookahead: Option<&mut Lookahead<'_>>,
    ) -> bool {
        let mut is_done = true;
        // SAFETY: a window starts at an item. It is masked, or ends within the span that was lent.
        unsafe {
            let mut held = [V::selector(&self.windows[0]); HELD];
            for (selector, window) in held.iter_mut().zip(&self.windows[..HELD]) {
                *selector = V::selector(window);
            }
            let others = &self.windows[HELD..];
            let selection = Selection::<V, HELD> { held, others };
            self.tile.for_each_piece(
                #[inline(always)]
                |from, to| match &mut lookahead {
                    _ if self.is_near_end::<V>(from) => is_done = false,
                    Some(lookahead) => self.stream_lines(from, to, &selection, lookahead),
                    None => self.move_piece(
                        from,
                        to,
                        #[inline(always)]
                        |source| selection.at(source),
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

    /// Streams those whole lines of a piece that are this vector of some step, where steps are
    /// counted from a cell that starts a line.
    #[inline(always)]
    unsafe fn stream_lines<V: Vector, const HELD: usize>(
        self,
        first: *const u8,
        to: *mut u8,
        selection: &Selection<'_, V, HELD>,
        lookahead: &mut Lookahead<'_>,
    ) {
        let Self { cell_bytes, step_bytes, step_source, .. } = self;
        let lines = whole_lines(to, self.tile.cells * cell_bytes);
        let cell = first_cell_on_a_line(lines.start, cell_bytes);
        let mut from = first.wrapping_offset(cell as isize * self.cell_step);
        let mut at = cell * cell_bytes + self.destination;
        if at >= lines.start + step_bytes {
            (from, at) = (from.wrapping_offset(-step_source), at - step_bytes);
        }
        while at < lines.end {
            lookahead.step();
            for _ in 0..LINE / V::BYTES {
                // SAFETY: the vector is aligned and lies within the piece. Its step may reach
                // outside only if there are several vectors, and then loads are masked.
                unsafe { selection.at(from).stream(to.add(at)) };
                (from, at) = (from.wrapping_offset(step_source), at + step_bytes);
            }
        }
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

/// The first cell that starts on a line, if a line starts `lead` bytes after cell 0. Some cell does.
#[inline(always)]
fn first_cell_on_a_line(lead: usize, cell_bytes: usize) -> usize {
    let twos = cell_bytes.trailing_zeros().min(LINE.ilog2());
    let odd = cell_bytes >> twos;
    // An odd number is its own inverse modulo 8, and one step of Newton's method makes that 64.
    let inverse = odd.wrapping_mul(2_usize.wrapping_sub(odd * odd));
    (lead >> twos).wrapping_mul(inverse) & ((LINE >> twos) - 1)
}

/// The windows that make one vector.
struct Selection<'a, V: Vector, const HELD: usize> {
    held: [V::Selector; HELD],
    others: &'a [Window],
}

impl<V: Vector, const HELD: usize> Selection<'_, V, HELD> {
    #[inline(always)]
    unsafe fn at(&self, source: *const u8) -> V {
        // SAFETY: the caller's promise.
        unsafe {
            let mut vector = V::zero();
            for &selector in &self.held {
                vector = vector.select(selector, source);
            }
            if HELD >= 4 { select(vector, self.others, source) } else { vector }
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
