//! How a selection lies in a grid of chunks.

use restride::internal::AxisNeed;

use super::selection::{join_ranges, last_of};

/// An array that is stored as equal boxes, each of which is one transfer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chunks {
    pub(crate) shape: Vec<usize>,
    /// Whether a part of a chunk can be moved without the rest.
    pub(crate) is_divisible: bool,
    /// What a byte costs, where one of a flat file costs 1.
    pub(crate) weight: u64,
    /// What each box costs beside its chunks, in bytes.
    pub(crate) box_cost: u64,
    /// The sizes that the two buffers of each thread's workspace reach.
    pub(crate) buffer_bytes: [usize; 2],
    /// What else each thread holds, such as a codec's tables.
    pub(crate) context_bytes: usize,
    /// How many copies of a box are made outside our buffers.
    pub(crate) copies: usize,
    /// Whether only the calling thread may touch it.
    pub(crate) is_serial: bool,
}

impl Chunks {
    /// Grows `selection` so that no chunk holds two of its ranges, and counts the chunks it touches.
    pub(crate) fn touched(&self, selection: &mut [AxisNeed]) -> u64 {
        let along = |(need, &chunk): (&mut AxisNeed, &usize)| -> u64 {
            join_ranges(need, |last, next| last / chunk == next / chunk);
            let count = |range: &std::ops::Range<usize>| match need.step >= chunk {
                true => range.len().div_ceil(need.step),
                false => last_of(range, need.step) / chunk - range.start / chunk + 1,
            };
            need.ranges.iter().map(count).sum::<usize>() as u64
        };
        selection.iter_mut().zip(&self.shape).map(along).fold(1, u64::saturating_mul)
    }
}

/// The indices of a selection that lie in one chunk, along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub(crate) chunk: usize,
    /// The first index, counted within the chunk.
    pub(crate) within: usize,
    /// The first index, counted within the selection.
    pub(crate) place: usize,
    pub(crate) count: usize,
}

pub(crate) fn segments(need: &AxisNeed, chunk_size: usize) -> Vec<Segment> {
    let (mut segments, mut place) = (Vec::new(), 0);
    for range in &need.ranges {
        let mut index = range.start;
        while index < range.end {
            let (chunk, within) = (index / chunk_size, index % chunk_size);
            let count = (chunk_size - within).min(range.end - index).div_ceil(need.step);
            segments.push(Segment { chunk, within, place, count });
            place += count;
            index = index.saturating_add(count.saturating_mul(need.step));
        }
    }
    segments
}
