//! The order in which tiles are taken.
//!
//! The innermost levels go on along the source, so that each stretch of it is read for kilobytes.
//! The others follow the destination, so that each row goes on where an earlier tile left it.

use super::nest::{Numbers, by_rising_step};
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{Axis, LINE, Level, Loop, Side, Trim};

/// A stretch of source this long reads as fast as any longer one.
const READ_BYTES: usize = 4 << 10;
/// A stretch of source this long is not worth continuing along a further loop.
const MIN_READ_BYTES: usize = 1 << 10;
/// A source that is replicated is read in stretches that stay in the second-level cache.
const REPLICATED_BYTES: usize = 64 << 10;
/// Keeps the rows' carried lines small beside the second-level cache, and their pages in the TLB.
const MAX_OPEN_ROWS: usize = 2048;
/// Aligning an axis takes one more tile, which is worthwhile if it has at least this many.
const ALIGNED_TILES: usize = 8;
/// Tiles with longer stretches are not aligned, since few of their lines are shared with a
/// neighbour anyway, unless the mover needs it.
const MAX_ALIGNED_BYTES: usize = 16 * LINE;

pub(super) struct Order {
    pub axes: Vec<Axis>,
    pub levels: Vec<Level>,
    /// How many tiles have unfinished rows at once.
    pub slots: usize,
    /// The source step from each tile to the next, if tiles continue one another there.
    pub continues: Option<isize>,
    /// Whether so many tiles continue one another that each can count on the one before to have
    /// fetched its first line.
    pub runs_are_long: bool,
}

/// Orders the tiles of `loops`. One tile writes `rows` stretches of the destination. With
/// `wants_lines`, even long tiles are made to start on lines.
pub(super) fn order(
    loops: &[Loop],
    tile: &[Loop],
    rows: usize,
    wants_lines: bool,
) -> Result<Order> {
    let cut: Numbers = (0..loops.len()).filter(|&nth| tile[nth].len < loops[nth].len).collect();
    let mut axes = reserve("copy", cut.len())?;
    axes.extend(cut.iter().map(|&nth| Axis {
        whole: loops[nth],
        chunk: tile[nth].len,
        aligns: aligned_side(loops, nth, tile[nth].len, wants_lines),
        trim: Trim::Nothing,
    }));
    let tiles =
        |axis: &Axis| axis.whole.len.div_ceil(axis.chunk) + usize::from(axis.aligns.is_some());
    let replicates = axes.first().is_some_and(|first| first.whole.source != 0)
        && axes.iter().any(|axis| axis.whole.source == 0);

    let mut levels = reserve("copy", axes.len() + 1)?;
    let (mut read, mut slots, mut continues, mut runs_are_long) = (1, 1, None, false);
    // `written` counts the levels so far that also follow the destination's order. `blocks` is the
    // outer level of an axis that is too long to take at once.
    let (mut written, mut blocks) = (0, None);
    for nth in by_rising_step(loops, Side::Source) {
        let step = loops[nth].source.unsigned_abs();
        if step > read + LINE {
            break;
        }
        if let Some(axis) = cut.iter().position(|&number| number == nth) {
            let is_sequential = axis == written && levels.len() == written;
            let enough = if is_sequential && replicates { REPLICATED_BYTES } else { READ_BYTES };
            let room = if axis == written { usize::MAX } else { MAX_OPEN_ROWS / (rows * slots) };
            let wanted = (enough / (tile[nth].len * step)).min(room);
            if wanted < 2 || read >= MIN_READ_BYTES && !is_sequential {
                break;
            }
            let all = tiles(&axes[axis]);
            let taken = if all <= wanted + wanted / 2 { all } else { wanted };
            if levels.is_empty() {
                continues = Some(tile[nth].len as isize * loops[nth].source);
                runs_are_long = taken >= ALIGNED_TILES;
            }
            levels.push(Level::Tiles { axis, slots: if axis == written { 0 } else { slots } });
            if axis == written {
                written += 1
            } else {
                slots *= taken
            }
            if taken < all {
                blocks = Some(Level::Blocks { axis, tiles: taken });
                break;
            }
        }
        read += (loops[nth].len - 1) * step;
    }

    // Axes that repeat the source come next, while it is still cached, provided that each repeat is
    // then written in long stretches.
    let is_sequential = written > 0 && written == levels.len();
    let comes_early = |axis: usize| replicates && is_sequential && axes[axis].whole.source == 0;
    let inner: Numbers = levels.iter().map(Level::axis).collect();
    for early in [true, false] {
        for axis in (0..axes.len()).filter(|&axis| comes_early(axis) == early) {
            match inner.contains(&axis) {
                true => levels.extend(blocks.filter(|blocks| blocks.axis() == axis)),
                false => levels.push(Level::Tiles { axis, slots: 0 }),
            }
        }
    }
    Ok(Order { axes, levels, slots, continues, runs_are_long })
}

/// The side on which tiles along the loop with number `nth` can all start on a line, and gain by it.
fn aligned_side(loops: &[Loop], nth: usize, chunk: usize, wants_lines: bool) -> Option<Side> {
    [Side::Destination, Side::Source].into_iter().find(|&side| {
        let step = loops[nth].step(side);
        let bytes = chunk * step.unsigned_abs();
        let is_in_step =
            |axis: &Loop| axis.step(side).abs() <= step || axis.step(side) % LINE as isize == 0;
        (1..LINE as isize).contains(&step)
            && bytes.is_multiple_of(LINE)
            && (bytes <= MAX_ALIGNED_BYTES || wants_lines && side == Side::Destination)
            && loops[nth].len >= ALIGNED_TILES * chunk
            && loops.iter().all(is_in_step)
    })
}
