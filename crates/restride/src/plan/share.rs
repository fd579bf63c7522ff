//! How much of a list of loops goes into one block.

use super::nest::Loops;
use super::offsets::offsets;
use crate::kernel::{BlockLoop, Cut, Loop};

/// The part of a list of loops that a block takes: whole ones, then a chunk of one more.
pub(super) struct Share {
    /// The loops as a usual block has them.
    pub inside: Loops,
    /// The index tuples in a usual block, and in the last.
    pub usual: usize,
    pub last: usize,
    /// The loop over chunks, if the last of `inside` is cut.
    pub chunks: Option<Loop>,
}

impl Share {
    /// About `wanted` index tuples of `loops`, and no fewer than `side` if they have that many.
    pub fn new(loops: &[Loop], wanted: usize, side: usize) -> Self {
        let wanted = wanted.max(side);
        let mut share = Self { inside: Loops::new(), usual: 1, last: 1, chunks: None };
        for &axis in loops {
            let inner = share.usual;
            // A whole number of squares wastes nothing, so it is worth a block up to twice as big.
            let least = wanted.div_ceil(inner);
            let chunk = (least..=2 * least)
                .find(|chunk| (chunk * inner).is_multiple_of(side))
                .unwrap_or(least);
            let (mut count, mut last) = (axis.len / chunk, axis.len % chunk);
            if count > 0 && (last * inner < side || 2 * last < chunk) {
                last += chunk;
            } else {
                count += 1;
            }
            if count == 1 {
                share.inside.push(axis);
                (share.usual, share.last) = (inner * axis.len, inner * axis.len);
                if axis.len >= least {
                    break;
                }
                continue;
            }
            let scale = chunk as isize;
            share.inside.push(Loop { len: chunk, ..axis });
            share.chunks = Some(Loop {
                len: count,
                source: axis.source * scale,
                destination: axis.destination * scale,
            });
            (share.usual, share.last) = (inner * chunk, inner * last);
            break;
        }
        share
    }

    pub fn most(&self) -> usize {
        self.usual.max(self.last)
    }

    /// The offsets for the largest block, in which the cut loop may run past its usual length.
    pub fn offsets(&self, step: impl Fn(&Loop) -> isize) -> Vec<isize> {
        let mut loops = self.inside.clone();
        if let Some(cut) = loops.last_mut() {
            cut.len = self.most();
        }
        offsets(&loops, self.most(), step)
    }

    /// Takes this share's loops, which are `numbers`, out of the loops over blocks.
    pub fn remove_from(
        &self,
        outer: &mut [Option<BlockLoop>],
        numbers: impl Iterator<Item = usize>,
        cut: fn(usize) -> Cut,
    ) {
        for (depth, nth) in numbers.take(self.inside.len()).enumerate() {
            let chunks = self.chunks.filter(|_| depth + 1 == self.inside.len());
            outer[nth] = chunks.map(|axis| BlockLoop { axis, last: cut(self.last) });
        }
    }
}
