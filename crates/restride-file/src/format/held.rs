//! An array whose items are in memory.

use std::sync::Arc;

use restride::Layout;
use restride::internal::AxisNeed;

use super::array::{Array, Data};
use crate::boxes::{Chunks, Segment, Source, combinations, copy, segments, window};
use crate::codec::Workspace;
use crate::description::Description;
use crate::error::Result;
use crate::progress::Watch;

struct Held {
    shape: Vec<usize>,
    item_size: usize,
    bytes: Vec<u8>,
}

impl Array {
    /// `bytes` has all the items, in C order.
    pub(crate) fn held(description: Description, bytes: Vec<u8>) -> Self {
        let (shape, item_size) = (description.shape().to_vec(), description.item_type().size());
        let chunks = Chunks {
            shape: shape.iter().map(|&size| size.max(1)).collect(),
            is_divisible: true,
            weight: 1,
            ..Chunks::default()
        };
        Self::new(description, Data::Chunked(chunks, Arc::new(Held { shape, item_size, bytes })))
    }
}

impl Source for Held {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        _: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let all = Layout::c_order(self.shape.clone())?;
        let selected = Layout::c_order(selection.iter().map(AxisNeed::len).collect::<Vec<_>>())?;
        let runs: Vec<_> = selection.iter().map(|need| segments(need, usize::MAX)).collect();
        combinations(runs.iter().map(|runs| 0..runs.len()).collect()).try_for_each(|choice| {
            let chosen: Vec<Segment> = runs.iter().zip(choice).map(|(all, at)| all[at]).collect();
            let from =
                chosen.iter().zip(selection).map(|(it, need)| (it.within, it.count, need.step));
            let to = window(&selected, chosen.iter().map(|it| (it.place, it.count, 1)))?;
            copy((&self.bytes, &window(&all, from)?), (buffer, &to), self.item_size)?;
            watch.advance(0)
        })
    }
}
