//! Loops, written out as tables of offsets.

use std::ops::Range;

use super::nest::tuples;
use crate::allocate::grow;
use crate::error::Result;
use crate::kernel::{Loop, Side, Tables};

impl Tables {
    pub(super) fn side(&mut self, side: Side) -> &mut Vec<isize> {
        if side == Side::Source { &mut self.sources } else { &mut self.destinations }
    }

    /// Appends the offset on one side of each index tuple of `loops`, counted from `start`, and
    /// gives their place in that side's table.
    pub(super) fn append(
        &mut self,
        side: Side,
        loops: &[Loop],
        start: isize,
    ) -> Result<Range<usize>> {
        let table = self.side(side);
        let place = table.len()..table.len() + tuples(loops);
        grow(table, place.end, start)?;
        fill_offsets(&mut table[place.clone()], loops, side);
        Ok(place)
    }
}

/// Writes the offset of each index tuple of `loops`, the innermost loop varying fastest. They count
/// from the first entry of `offsets`, which has just that many.
pub(super) fn fill_offsets(offsets: &mut [isize], loops: &[Loop], side: Side) {
    let mut known = 1;
    for axis in loops {
        let (step, (inner, rest)) =
            (axis.step(side), offsets[..known * axis.len].split_at_mut(known));
        if let &mut [start] = inner {
            rest.iter_mut().zip(1..).for_each(|(offset, nth)| *offset = start + nth * step);
        } else {
            for (round, nth) in rest.chunks_exact_mut(known).zip(1..) {
                round
                    .iter_mut()
                    .zip(&*inner)
                    .for_each(|(offset, inner)| *offset = inner + nth * step);
            }
        }
        known *= axis.len;
    }
}
