//! Converting a dense row, or the bands of a transpose, with the factors that apply.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use crate::allocate::grow;
use crate::error::Result;
use crate::item::{CHUNK, Chunks, Converter, Factors};
use crate::kernel::{Address, Bands, LINE, Line, Outlet, Scratch, run_converting};
use crate::plan::{ALIGNED_ROW_ITEMS, Row};
use crate::trace::{Conversion, FACTORS, Lists, Point, for_each_point};

/// The bytes that are converted before they are streamed. Memory would fall idle during more.
const STREAMED_CHUNK_BYTES: usize = 2048;

/// A row this long repays converting its two ends apart, so that the rest needs no chunk.
const DIRECT_ROW_BYTES: usize = 2048;
/// So much of it is streamed between two bursts of fetches.
const DIRECT_CHUNK_BYTES: usize = 2048;

/// An outlet, and where a chunk waits for it, with a spare line at each end.
pub(super) struct Streamer {
    pub outlet: Outlet,
    chunk: [Line; STREAMED_CHUNK_BYTES / LINE + 2],
}

impl Default for Streamer {
    fn default() -> Self {
        Self { outlet: Outlet::default(), chunk: [Line::ZERO; _] }
    }
}

/// The scale and the bias of each item of a row, for one period and one chunk more.
#[derive(Default)]
pub(super) struct Tables {
    values: [Vec<u8>; 2],
    /// The number of the factor with which each starts, if that is all it depends on.
    first: [Option<isize>; 2],
}

impl Tables {
    /// Makes room for the factors of `row`, in the widest working type.
    pub fn prepare(&mut self, row: &Row) -> Result<()> {
        let items = if row.period.is_empty() { 0 } else { period_of(row) + CHUNK };
        self.values.iter_mut().try_for_each(|table| grow(table, items * size_of::<f64>(), 0))
    }

    /// Lets them serve another row.
    #[inline]
    pub fn forget(&mut self) {
        self.first = [None; 2];
    }

    /// The scales, or for `nth` 1 the biases, of the row that starts at `start`.
    fn factors<'a>(
        &'a mut self,
        nth: usize,
        converter: &'a Converter,
        row: &Row,
        start: &Point,
        lists: Lists<'_>,
    ) -> &'a [u8] {
        let (table, values, slot) = (&mut self.values[nth], &converter.factors[nth], FACTORS[nth]);
        let (first, size, inner) = (start.slots[slot], converter.factor_size, &row.period[0]);
        let (run, loops) = match (inner.steps[slot], inner.picks) {
            _ if row.period.iter().all(|along| along.steps[slot] == 0) => (1, &[][..]),
            (1, None) => (inner.len, &row.period[1..]),
            _ => (1, &row.period[..]),
        };
        if run == row.items {
            return &values[first as usize * size..][..run * size];
        }
        if self.first[nth] != Some(first) {
            self.first[nth] = loops.iter().all(|along| along.picks.is_none()).then_some(first);
            table.clear();
            for_each_point(*start, loops, lists, &mut |point| {
                table.extend_from_slice(&values[point.slots[slot] as usize * size..][..run * size]);
            });
            let wanted = row.items.min(period_of(row) + CHUNK) * size;
            while table.len() < wanted {
                table.extend_from_within(..table.len().min(wanted - table.len()));
            }
        }
        table
    }
}

fn period_of(row: &Row) -> usize {
    row.period.iter().map(|along| along.len).product()
}

/// # Safety
///
/// The row can be read from `from` and written to `to`, which are apart. `conversion` is its own,
/// and it starts at `point`. `tables` have served no other row since they last forgot.
/// With a `streamer`, the row has two lines or more, and `to` and the CPU are as
/// [`Outlet::write`] asks.
#[inline]
pub(super) unsafe fn convert_row(
    (row, conversion): (&Row, &Conversion),
    (from, to): (*const u8, *mut u8),
    (point, lists): (&Point, Lists<'_>),
    (tables, chunks): (&mut Tables, &mut Chunks),
    mut streamer: Option<&mut Streamer>,
) {
    let converter = match conversion {
        Conversion::Numbers { converter, .. } => converter,
        Conversion::SwapBytes(ranges) => {
            let bytes = row.items * row.to_size;
            // SAFETY: both sides hold the row, whose items have one size.
            let items = unsafe {
                copy_nonoverlapping(from, to, bytes);
                std::slice::from_raw_parts_mut(to.cast(), bytes)
            };
            return swap_bytes(items, row.to_size, ranges);
        }
    };
    let (size, vary) = (converter.factor_size, !row.period.is_empty());
    let shared = |nth: usize| &converter.factors[nth][point.slots[FACTORS[nth]] as usize * size..];
    let mut varying = |nth| tables.factors(nth, converter, row, point, lists).as_ptr();
    let (scale, bias) =
        if vary { (varying(0), varying(1)) } else { (shared(0).as_ptr(), shared(1).as_ptr()) };
    if let Some(streamer) = streamer.as_deref_mut()
        && !vary
        && row.items * row.to_size >= DIRECT_ROW_BYTES
        && to.addr().is_multiple_of(row.to_size)
        && converter.can_stream(row.from_size, row.to_size)
        && streamer.outlet.always_streams()
    {
        let factors = Factors { scale, bias, vary };
        // SAFETY: the conditions are the same.
        return unsafe { stream_row((row, converter), (from, to), factors, (streamer, chunks)) };
    }
    let mut chunk = if vary { CHUNK } else { converter.capacity() };
    let (mut done, mut count) = (0, chunk);
    if streamer.is_some() {
        // The first chunk ends with a line if it can, so that the others are whole lines.
        let shift = row.to_size.ilog2();
        chunk = chunk.min(STREAMED_CHUNK_BYTES >> shift);
        count = if row.items > chunk { chunk - ((to.addr() % LINE) >> shift) } else { chunk };
    }
    if streamer.is_none() && !vary && row.items >= ALIGNED_ROW_ITEMS && chunk >= row.items {
        // Stores that straddle lines take twice as long, so the two ends are converted apart. Each
        // call is for whole vectors, and a few items are written twice.
        let first = (to.addr().wrapping_neg() % LINE) >> row.to_size.ilog2();
        let (middle, last) = ((row.items - first) / LINE * LINE, row.items - LINE);
        let spans =
            [(0, LINE, first > 0), (first, middle, true), (last, LINE, first + middle < row.items)];
        for (start, count, _) in spans.into_iter().filter(|span| span.2) {
            // SAFETY: the span lies within the row, all of which fits the converter.
            unsafe {
                let (from, to) = (from.add(start * row.from_size), to.add(start * row.to_size));
                converter.run(from, to, count, Factors { scale, bias, vary }, chunks);
            }
        }
        return;
    }
    while done < row.items {
        count = count.min(row.items - done);
        let phase = if vary { done % period_of(row) * size } else { 0 };
        let factors =
            Factors { scale: scale.wrapping_add(phase), bias: bias.wrapping_add(phase), vary };
        // SAFETY: the chunk lies within the row, and fits the converter and the streamer. The
        // tables hold a chunk past any phase, or the whole row. The first chunk has a line or more.
        unsafe {
            let (from, to) = (from.add(done * row.from_size), to.add(done * row.to_size));
            match &mut streamer {
                None => converter.run(from, to, count, factors, chunks),
                Some(Streamer { outlet, chunk }) => {
                    let converted = chunk.as_mut_ptr().add(1).cast();
                    converter.run(from, converted, count, factors, chunks);
                    outlet.write::<true>((converted, count * row.to_size), to, &[0]);
                }
            }
        }
        (done, count) = (done + count, chunk);
    }
}

/// Streams the whole lines of a row straight from the conversion. Only its ends go through a chunk.
///
/// # Safety
///
/// As [`convert_row`]. The converter can stream, `to` is aligned for an item, and the factors are one
/// pair. The outlet's finish has the fence.
#[inline]
unsafe fn stream_row(
    (row, converter): (&Row, &Converter),
    (mut from, mut to): (*const u8, *mut u8),
    factors: Factors,
    (Streamer { outlet, chunk }, chunks): (&mut Streamer, &mut Chunks),
) {
    let (mut left, shift) = (row.items * row.to_size, row.to_size.ilog2());
    while left > 0 {
        let bytes = match to.addr().wrapping_neg() % LINE {
            0 if left >= LINE => left.min(DIRECT_CHUNK_BYTES) / LINE * LINE,
            0 => left,
            head => head,
        };
        // SAFETY: these are the next items of the row. Less than a line fits the chunk.
        unsafe {
            if bytes < LINE {
                let converted = chunk.as_mut_ptr().add(1).cast();
                converter.run(from, converted, bytes >> shift, factors, chunks);
                outlet.write::<true>((converted, bytes), to, &[0]);
            } else {
                outlet.pass_over(to, bytes);
                converter.stream(from, to, bytes >> shift, factors);
            }
            (from, to, left) =
                (from.add((bytes >> shift) * row.from_size), to.add(bytes), left - bytes);
        }
    }
}

/// # Safety
///
/// As [`run_converting`]. `bands` were planned for `conversion`, and start at `point`.
pub(super) unsafe fn convert_bands(
    (bands, conversion): (&Bands, &Conversion),
    firsts: (Address, Address),
    point: &Point,
    (scratch, chunks): (&mut Scratch, &mut Chunks),
) -> Result<()> {
    let Conversion::Numbers { converter, .. } = conversion else {
        unreachable!("only numbers are converted in bands");
    };
    let both = converter.factors_at(FACTORS.map(|slot| point.slots[slot] as usize));
    let factors = Factors { scale: both[0].as_ptr(), bias: both[1].as_ptr(), vary: false };
    let mut convert = |from: Address, to: Address, count: usize| {
        let mut done = 0;
        while done < count {
            let (from, to) =
                (from.plus(done * bands.cell_bytes), to.plus(done * bands.written_bytes));
            let count = (count - done).min(converter.capacity());
            // SAFETY: the kernel passes that many items in one stage, and room for them in another.
            unsafe { converter.run(from.pointer(), to.pointer(), count, factors, chunks) };
            done += count;
        }
    };
    // SAFETY: the conditions are the same.
    unsafe { run_converting(bands, firsts, &mut convert, scratch) }
}

/// The padding of a record may be uninitialised.
fn swap_bytes(items: &mut [MaybeUninit<u8>], size: usize, ranges: &[Range<usize>]) {
    fn reverse<const N: usize>(items: &mut [MaybeUninit<u8>], size: usize, start: usize) {
        for item in items.chunks_exact_mut(size) {
            item[start..].first_chunk_mut::<N>().expect("the range is within an item").reverse();
        }
    }
    for range in ranges {
        match range.len() {
            2 => reverse::<2>(items, size, range.start),
            4 => reverse::<4>(items, size, range.start),
            8 => reverse::<8>(items, size, range.start),
            _ => items.chunks_exact_mut(size).for_each(|item| item[range.clone()].reverse()),
        }
    }
}
