//! How a tile lies in the stage, and whether a copy through the caches needs one.

use super::nest::{Loops, tuples};
use crate::kernel::{Axis, LANE, LINE, Loop, Trim};

/// Addresses this far apart share a set of the first-level cache, which holds this many lines.
const CACHE_WAY_BYTES: usize = 4 << 10;
const CACHE_WAYS: usize = 8;

/// A tile as rows that are contiguous in the destination.
pub(super) struct StageRows {
    pub row_bytes: usize,
    pub pitch: usize,
    /// The loops over the rows. Those that the tile takes only some of come last.
    pub loops: Loops,
    /// The tile, with the steps that it has in the stage.
    pub staged_tile: Loops,
}

impl StageRows {
    pub fn new(loops: &[Loop], tile: &[Loop]) -> Self {
        let (mut row_bytes, mut depth) = (1, 0);
        while let Some(axis) = tile.get(depth)
            && axis.destination as usize == row_bytes
        {
            (row_bytes, depth) = (row_bytes * axis.len, depth + 1);
        }
        let outer = |is_cut: bool| {
            let outer = tile.iter().zip(loops).skip(depth).filter(|(taken, _)| taken.len > 1);
            outer
                .filter(move |(taken, whole)| (taken.len < whole.len) == is_cut)
                .map(|pair| *pair.0)
        };
        let loops: Loops = outer(false).chain(outer(true)).collect();
        // At an odd number of lines, the rows use all of the cache's sets.
        let pitch = (row_bytes.div_ceil(LINE) | 1) * LINE;
        let mut staged_tile = Loops::from_slice(&tile[..depth]);
        for (nth, &axis) in loops.iter().enumerate() {
            staged_tile
                .push(Loop { destination: (pitch * tuples(&loops[..nth])) as isize, ..axis });
        }
        Self { row_bytes, pitch, loops, staged_tile }
    }

    /// One line of source goes to several rows. This says whether more of those fall in one set of
    /// the first-level cache than it holds.
    pub fn crowd_the_cache(&self, tile: &[Loop]) -> bool {
        let near = |axis: &&Loop| axis.source != 0 && axis.source.unsigned_abs() < LINE;
        let Some(axis) = self.loops.iter().filter(near).min_by_key(|axis| axis.source.abs()) else {
            return false;
        };
        let mut sets = [0; CACHE_WAY_BYTES / LINE];
        for row in 0..axis.len.min(LINE / axis.source.unsigned_abs()) {
            sets[row * axis.destination as usize % CACHE_WAY_BYTES / LINE] += 1;
        }
        tile[0].len < LANE
            && self.row_bytes >= 4 * LINE
            && sets.into_iter().any(|rows: usize| rows > CACHE_WAYS)
    }

    /// Whether a mover could stream to the rows by short turns. Memory takes those slowly if the rows
    /// lie about a multiple of 2 KB apart, or of 1 KB if they are many.
    pub fn can_take_turns(&self) -> bool {
        let suits = |axis: &Loop| {
            let step = axis.destination as usize;
            let period = if axis.len > 4 { 1 << 10 } else { 2 << 10 };
            step.is_multiple_of(LANE) && (step + 2 * LINE) % period >= 4 * LINE
        };
        // A mover goes along whole rows unless they share lines of the source.
        self.loops
            .iter()
            .all(|axis| suits(axis) || !(1..LINE).contains(&axis.source.unsigned_abs()))
    }

    /// Sets the [`Trim`] of the outermost axis within a row, and of the outermost among the rows.
    pub fn set_trims(&self, axes: &mut [Axis]) {
        for axis in axes.iter_mut().filter(|axis| axis.chunk > 1) {
            let step = axis.whole.destination;
            if axis.chunk * step as usize == self.row_bytes {
                axis.trim = Trim::Bytes(step as usize);
            } else if self.loops.last().is_some_and(|last| last.destination == step) {
                axis.trim = Trim::Rows(tuples(&self.loops) / axis.chunk);
            }
        }
    }
}
