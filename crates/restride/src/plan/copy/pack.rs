//! Whether a copy's source is packed before it is moved, and how.

use super::machine::Machine;
use super::nest::{Loops, lowest, stretches, tuples};
use crate::error::Result;
use crate::kernel::{LINE, Loop, MAX_TILES_AHEAD, Packing, Side, Tables};

/// Addresses this far apart share a set of the second-level cache.
const CACHE_WAY_BYTES: usize = 128 << 10;
/// The source is packed if more stretches than this start in one set. That is a few times what a
/// set holds, since the last-level cache makes up for a small excess.
const MAX_CROWDING: usize = 40;
/// Memory reads stretches of this length nearly as fast as longer ones.
const PACKED_STRETCH_BYTES: usize = 1 << 10;
/// The packed source stays in the second-level cache.
const MAX_PACKED_BYTES: usize = 256 << 10;

/// The packing for tiles with these loops, if they need one, and their loops within it. `continues`
/// is the source step from each tile of the innermost level to the next, if there is no gap.
pub(super) fn packing(
    tile: &[Loop],
    continues: Option<isize>,
    machine: Machine,
    tables: &mut Tables,
) -> Result<Option<(Packing, Loops)>> {
    let (bytes, apart) = stretches(tile, Side::Source, 0);
    let Some(distance) = continues.map(isize::unsigned_abs).filter(|&it| it <= bytes) else {
        return Ok(None);
    };
    let together = PACKED_STRETCH_BYTES.min(MAX_PACKED_BYTES / tuples(&apart)) / distance;
    let together = together.min(MAX_TILES_AHEAD);
    // A test packs whenever it fetches ahead, since its copies are too small to be crowded.
    let is_crowded =
        crowding(&apart) > MAX_CROWDING || machine.forced.is_some() && machine.prefetches;
    if !is_crowded || together < 2 || machine.channels.is_some() {
        return Ok(None);
    }
    // The last group of tiles may be half as large again.
    let pitch = ((together * 3 / 2 * distance + bytes).div_ceil(LINE) | 1) * LINE;
    let first = lowest(&apart, Side::Source) - lowest(tile, Side::Source);
    let starts = tables.append(Side::Source, &apart, -first)?;
    let packed = tile.iter().map(|axis| match apart.iter().position(|other| other == axis) {
        Some(nth) => Loop { source: (pitch * tuples(&apart[..nth])) as isize, ..*axis },
        None => *axis,
    });
    Ok(Some((Packing { together, starts, bytes, pitch, first }, packed.collect())))
}

/// How many of the stretches at each index of `loops` start in the same set of the cache.
fn crowding(loops: &[Loop]) -> usize {
    let way_bits = CACHE_WAY_BYTES.ilog2();
    let in_one_set =
        |axis: &Loop| axis.len >> way_bits.saturating_sub(axis.source.trailing_zeros());
    loops.iter().map(|axis| in_one_set(axis).max(1)).product()
}
