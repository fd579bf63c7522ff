//! Reading a selection from equal chunks, whatever format holds them.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use restride::Layout;
use restride::internal::AxisNeed;

use crate::boxes::{Segment, combinations, copy, segments, window};
use crate::codec::Workspace;
use crate::error::Result;
use crate::progress::Watch;

/// An array whose chunks are decoded one at a time.
pub(super) trait Chunked: Sync {
    /// What a thread keeps from chunk to chunk, such as an open file and a part of its index.
    type Cursor: Send;

    fn cursor(&self) -> Result<Self::Cursor>;

    /// Asks the system to start reading the chunks at these places, which will be decoded in turn.
    fn prefetch(&self, _places: impl Iterator<Item = Vec<usize>>) {}

    /// The items of the chunk at this place in the grid, if it is stored.
    fn decode<'a>(
        &self,
        place: &[usize],
        cursor: &mut Self::Cursor,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>>;
}

pub(super) struct Tiling<'a> {
    /// Where the items lie in a decoded chunk.
    pub(super) chunk: &'a Layout,
    /// How many chunks on each axis are best read together, as those of a shard are.
    pub(super) together: &'a [usize],
    /// The item that a chunk which is not stored consists of.
    pub(super) fill: &'a [u8],
}

/// Every choice of one segment on each axis, so that those which belong `together` come together.
fn grouped<'a>(
    segments: &'a [Vec<Segment>],
    together: &[usize],
) -> impl Iterator<Item = Vec<Segment>> + Send + use<'a> {
    let group = |(segments, &count): (&Vec<Segment>, &usize)| -> Vec<Range<usize>> {
        let groups = segments.chunk_by(|one, next| one.chunk / count == next.chunk / count);
        groups.scan(0, |at, group| Some(std::mem::replace(at, *at + group.len())..*at)).collect()
    };
    let groups: Vec<_> = segments.iter().zip(together).map(group).collect();
    combinations(groups.iter().map(|groups| 0..groups.len()).collect())
        .flat_map(move |key| {
            combinations(groups.iter().zip(key).map(|(all, at)| all[at].clone()).collect())
        })
        .map(|choice| segments.iter().zip(choice).map(|(all, at)| all[at]).collect())
}

/// Does what [`Source::read`](crate::boxes::Source::read) asks for.
pub(super) fn read_selection(
    array: &impl Chunked,
    Tiling { chunk, together, fill }: Tiling<'_>,
    selection: &[AxisNeed],
    buffer: &mut [u8],
    workspaces: &mut [Workspace],
    watch: &mut Watch<'_>,
) -> Result<()> {
    let along = selection.iter().zip(chunk.shape());
    let segments: Vec<_> = along.map(|(need, &size)| segments(need, size)).collect();
    let count = segments.iter().map(Vec::len).product();
    let whole = Layout::c_order(selection.iter().map(AxisNeed::len).collect::<Vec<_>>())?;
    let states = workspaces.iter_mut().take(count).map(|it| Ok((it, array.cursor()?)));
    let mut states: Vec<_> = states.collect::<Result<_>>()?;
    if count > 1 {
        let place = |segments: Vec<Segment>| segments.iter().map(|it| it.chunk).collect();
        array.prefetch(grouped(&segments, together).map(place));
    }
    // Copying a chunk into its place takes a small part of the time that decoding it does.
    let buffer = Mutex::new(buffer);
    watch.share(grouped(&segments, together), &mut states, |(workspace, cursor), segments, _| {
        let place = Vec::from_iter(segments.iter().map(|it| it.chunk));
        let to = window(&whole, segments.iter().map(|it| (it.place, it.count, 1)))?;
        let picked =
            segments.iter().zip(selection).map(|(it, need)| (it.within, it.count, need.step));
        let (items, from) = match array.decode(&place, cursor, workspace)? {
            Some(items) => (items, window(chunk, picked)?),
            None => (fill, Layout::c_order([])?.broadcast(to.shape())?),
        };
        let mut buffer = buffer.lock().unwrap_or_else(PoisonError::into_inner);
        copy((items, &from), (&mut buffer, &to), fill.len())
    })
}
