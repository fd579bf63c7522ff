//! The order of a schedule's tiles, and their division into shares.

use std::ops::Range;

use smallvec::SmallVec;

use super::address::Address;
use super::cache::LINE;
use super::schedule::{Axis, Level, Schedule, Side, Tiles, Trim};

/// Every axis has two indices or more, and their product fits an address. So lists of this length
/// never allocate.
const MAX_AXES: usize = usize::BITS as usize;

/// A division of a copy into *shares*: boxes of indices that different threads can take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    /// Each axis is cut into two to the power of this many ranges.
    halvings: [u8; MAX_AXES],
    count: usize,
}

impl Shares {
    pub const ONE: Self = Self { halvings: [0; MAX_AXES], count: 1 };

    /// At least `wanted` shares, unless the tiles are too few. Each cut halves the axis that then
    /// still has the longest stretches of memory on both sides.
    pub fn new(schedule: &Schedule, wanted: usize) -> Self {
        let schedule = match schedule {
            Schedule::Tiles(tiles) => tiles,
            Schedule::Bands(bands) => {
                return Self { count: bands.most_shares().min(wanted), ..Self::ONE };
            }
        };
        let mut shares = Self::ONE;
        while shares.count < wanted {
            let halved = |nth: usize| schedule.axes[nth].whole.len >> (shares.halvings[nth] + 1);
            let stretch = |&nth: &usize| {
                let whole = schedule.axes[nth].whole;
                let steps = [whole.source, whole.destination].map(isize::unsigned_abs);
                halved(nth) * if steps[0] == 0 { steps[1] } else { steps[0].min(steps[1]) }
            };
            let long_enough =
                (0..schedule.axes.len()).filter(|&nth| halved(nth) >= schedule.axes[nth].chunk);
            let Some(nth) = long_enough.max_by_key(stretch) else { break };
            shares.halvings[nth] += 1;
            shares.count *= 2;
        }
        shares
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

/// Where a tile is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub from: Address,
    pub to: Address,
    /// The number of the slot in the stage that holds its rows' unfinished lines.
    pub slot: usize,
    /// The range of each staged row that this tile writes to the destination. It leaves out what a
    /// tile that overlaps it writes.
    pub bytes: (usize, usize),
    /// The range of the staged rows that it writes, likewise.
    pub rows: (usize, usize),
}

/// A share's part of an axis.
struct Span {
    len: usize,
    /// The grid of tiles starts this many indices before the span. The first tile and the last are
    /// moved inwards, to lie within it.
    skew: usize,
    tiles: usize,
    /// The tiles of the current block.
    block: Range<usize>,
}

/// Calls `visit` with each tile of share number `share`. `first` is the copy's first item.
#[inline]
pub(super) fn each_tile(
    schedule: &Tiles,
    shares: &Shares,
    mut share: usize,
    mut first: Place,
    visit: &mut impl FnMut(Place),
) {
    let mut spans = SmallVec::<[Span; MAX_AXES]>::new();
    for (&Axis { whole, chunk, .. }, &halvings) in schedule.axes.iter().zip(&shares.halvings) {
        let mut len = whole.len;
        if halvings > 0 {
            // Ranges are whole chunks, and the last one takes what is left over.
            let (count, chunks) = (1 << halvings, whole.len / chunk);
            let start = |nth: usize| (nth * (chunks >> halvings) + nth.min(chunks % count)) * chunk;
            let nth = share % count;
            share >>= halvings;
            len = if nth + 1 == count { whole.len } else { start(nth + 1) } - start(nth);
            first.from += start(nth) as isize * whole.source;
            first.to += start(nth) as isize * whole.destination;
        }
        spans.push(Span { len, skew: 0, tiles: 0, block: 0..0 });
    }
    for (span, axis) in spans.iter_mut().zip(&schedule.axes) {
        span.skew = skew(axis, first);
        span.tiles = (span.len + span.skew).div_ceil(axis.chunk);
        span.block = 0..span.tiles;
    }
    walk(schedule, &schedule.levels, &mut spans, first, visit);
}

/// How many indices before `first` the tiles must start, for each to start on a line.
#[inline]
fn skew(axis: &Axis, first: Place) -> usize {
    let Some(side) = axis.aligns else { return 0 };
    let start = if side == Side::Source { first.from } else { first.to };
    let step = axis.whole.step(side) as usize;
    let starts_on_line = |index: &usize| start.plus(index * step).0.is_multiple_of(LINE);
    (0..axis.chunk.min(LINE)).find(starts_on_line).map_or(0, |it| (axis.chunk - it) % axis.chunk)
}

fn walk(
    schedule: &Tiles,
    levels: &[Level],
    spans: &mut [Span],
    first: Place,
    visit: &mut impl FnMut(Place),
) {
    match *levels {
        [] => visit(first),
        [ref inner @ .., Level::Blocks { axis, tiles: most }] => {
            let tiles = spans[axis].tiles;
            let size = tiles.div_ceil(tiles.div_ceil(most));
            for start in (0..tiles).step_by(size) {
                spans[axis].block = start..tiles.min(start + size);
                walk(schedule, inner, spans, first, visit);
            }
        }
        [ref inner @ .., Level::Tiles { axis, slots }] => {
            let Axis { whole, chunk, trim, .. } = schedule.axes[axis];
            let Span { len, skew, ref block, .. } = spans[axis];
            for (nth, tile) in block.clone().enumerate() {
                let own = (tile * chunk).saturating_sub(skew)..len.min((tile + 1) * chunk - skew);
                let start = own.start.min(len - chunk);
                let own = |scale: usize| ((own.start - start) * scale, (own.end - start) * scale);
                let mut place = Place {
                    from: first.from + start as isize * whole.source,
                    to: first.to + start as isize * whole.destination,
                    slot: first.slot + nth * slots,
                    ..first
                };
                match trim {
                    Trim::Nothing => {}
                    Trim::Bytes(bytes) => place.bytes = own(bytes),
                    Trim::Rows(rows) => place.rows = own(rows),
                }
                if inner.is_empty() {
                    visit(place)
                } else {
                    walk(schedule, inner, spans, place, visit)
                }
            }
        }
    }
}
