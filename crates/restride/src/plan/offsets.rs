//! Loops, written out as tables.

use crate::kernel::Loop;

/// The offsets of the first `count` index tuples of `loops`, the innermost varying fastest.
pub(super) fn offsets(loops: &[Loop], count: usize, step: impl Fn(&Loop) -> isize) -> Vec<isize> {
    // Zeroed allocation skips the allocator's quick path, which shows in a small copy.
    let mut offsets = Vec::from_iter(std::iter::repeat_n(0, count));
    fill_offsets(&mut offsets, loops, step);
    offsets
}

/// As [`offsets`], into a slice of zeros.
pub(super) fn fill_offsets(offsets: &mut [isize], loops: &[Loop], step: impl Fn(&Loop) -> isize) {
    let count = offsets.len();
    let mut known = 1;
    for axis in loops {
        let (step, end) = (step(axis), count.min(known * axis.len));
        match known {
            1 => offsets[..end]
                .iter_mut()
                .enumerate()
                .for_each(|(nth, offset)| *offset = nth as isize * step),
            _ => {
                let (inner, rest) = offsets[..end].split_at_mut(known);
                for (nth, round) in rest.chunks_mut(known).enumerate() {
                    let shift = (nth as isize + 1) * step;
                    round
                        .iter_mut()
                        .zip(&*inner)
                        .for_each(|(offset, inner)| *offset = inner + shift);
                }
            }
        }
        known = end;
    }
}
