//! Looking at a task's result without writing it.

use std::hash::{DefaultHasher, Hasher};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use restride::internal::{Alarm, ChainExt, Need};
use restride::{Layout, Order};

use super::making::Task;
use crate::boxes::{Chunks, Grain, Sink, Writer, copy, shape_of, whole, window};
use crate::codec::Workspace;
use crate::error::{Result, fault};
use crate::format::Data;
use crate::io::Region;
use crate::plan::{Goal, Limits};
use crate::progress::{INTERVAL, Watch};

/// Below this, another thread takes longer to start than the work does.
const SHARED_BYTES: usize = 1 << 20;
/// What is read in one call, between which the caller can stop the work.
const PIECE_BYTES: usize = 8 << 20;

pub(crate) struct Reading<'a, 'hook> {
    pub(crate) limits: Limits,
    pub(crate) temp_dir: &'a Path,
    pub(crate) watch: &'a mut Watch<'hook>,
}

/// Shows each block to a function, one at a time.
struct Visitor<F>(Mutex<F>);

impl<F: FnMut(&[Range<usize>], &[u8]) -> Result<()> + Send> Sink for Visitor<F> {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        _: &mut [Workspace],
        _: &mut Watch<'_>,
    ) -> Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)(ranges, buffer)
    }
}

/// Gives `work` a watch of its own, so that nothing counts as written, and a failure stops nothing else.
fn watching(
    reading: &mut Reading<'_, '_>,
    work: impl FnOnce(&mut Watch<'_>) -> Result<()>,
) -> Result<()> {
    let go_on = |_| reading.watch.advance(0).map_or(ControlFlow::Break(()), ControlFlow::Continue);
    work(&mut Watch::new(go_on, INTERVAL))
}

impl Task {
    fn plan_reading(&mut self, goal: &Goal, reading: &Reading<'_, '_>) -> Result<()> {
        let bytes =
            self.shape().iter().fold(self.item_type.size(), |all, &it| all.saturating_mul(it));
        let threads = if bytes < SHARED_BYTES { 1 } else { reading.limits.threads };
        self.plan(goal, Order::C, false, &Limits { threads, ..reading.limits })
    }

    /// Plans as [`gather`](Self::gather) would.
    pub(crate) fn plan_gathering(&mut self, reading: &Reading<'_, '_>) -> Result<()> {
        self.plan_reading(&self.any_box(), reading)
    }

    /// What it reads of each source.
    pub(crate) fn needs(&self) -> Result<Vec<Need>> {
        let is_empty = self.shape().contains(&0);
        Ok(if is_empty { Vec::new() } else { self.chain.needs(&whole(self.shape()))? })
    }

    /// Runs the passes that have been planned.
    fn visit(
        mut self,
        verifies: bool,
        reading: &mut Reading<'_, '_>,
        visit: impl FnMut(&[Range<usize>], &[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let temp_dir = reading.temp_dir;
        watching(reading, |watch| {
            self.open(temp_dir, verifies, watch)?;
            self.run(Writer::Chunks(&Visitor(visit.into())), temp_dir, watch)
        })
    }

    fn any_box(&self) -> Goal {
        Goal::Chunks(Chunks {
            shape: self.shape().to_vec(),
            is_divisible: true,
            weight: 1,
            ..Chunks::default()
        })
    }

    /// The items in C order. A checksum that takes a reading of its own is checked if it `verifies`.
    pub(crate) fn gather(self, verifies: bool, reading: &mut Reading<'_, '_>) -> Result<Vec<u8>> {
        let mut items =
            vec![0; Layout::c_order(self.shape())?.buffer_len() * self.item_type.size()];
        self.gather_into(&mut items, verifies, reading).map(|()| items)
    }

    pub(crate) fn gather_into(
        mut self,
        items: &mut [u8],
        verifies: bool,
        reading: &mut Reading<'_, '_>,
    ) -> Result<()> {
        let (layout, item_size) = (Layout::c_order(self.shape())?, self.item_type.size());
        self.plan_gathering(reading)?;
        if let Some((region, threads)) = self.in_one_piece() {
            let (pieces, states) =
                (items.chunks_mut(PIECE_BYTES).zip(0..), &mut vec![region.opened()?; threads]);
            return watching(reading, |watch| {
                watch.share(pieces, states, |file, (piece, nth), _| {
                    file.read(nth * PIECE_BYTES as u64, piece)
                })
            });
        }
        self.visit(verifies, reading, |ranges, block| {
            let to = window(&layout, ranges.iter().map(|range| (range.start, range.len(), 1)))?;
            copy((block, &Layout::c_order(shape_of(ranges))?), (items, &to), item_size)
        })
    }

    /// Where its result lies, if a file has just those bytes in a row, and how many threads may read them.
    fn in_one_piece(&self) -> Option<(Region, usize)> {
        let ([pass], Data::Flat(region)) = (&self.passes[..], &self.sources[0].data) else {
            return None;
        };
        let Grain::Flat(layout) = &pass.leg.origins[0].grain else { return None };
        pass.leg.is_plain.then(|| (region.at(layout.base() as u64), pass.crew.lanes))
    }

    /// A hash of the items in C order.
    pub(crate) fn digest(mut self, reading: &mut Reading<'_, '_>) -> Result<u64> {
        // A hasher may depend on how its bytes are divided, so it gets them in equal pieces.
        let (mut hasher, mut piece) = (DefaultHasher::new(), Vec::with_capacity(4096));
        self.plan_reading(&Goal::Stream, reading)?;
        self.visit(true, reading, |_, mut block| {
            while !block.is_empty() {
                let next;
                (next, block) = block.split_at(block.len().min(4096 - piece.len()));
                piece.extend_from_slice(next);
                if piece.len() == 4096 {
                    hasher.write(&piece);
                    piece.clear();
                }
            }
            Ok(())
        })?;
        hasher.write(&piece);
        Ok(hasher.finish())
    }

    /// Whether its items raise `alarm`. It reads no further than the block that does.
    pub(crate) fn trips(mut self, alarm: &Alarm, reading: &mut Reading<'_, '_>) -> Result<bool> {
        self.tripwires.push((alarm.clone(), fault!(Format, "the alarm was raised")));
        self.plan_gathering(reading)?;
        let outcome = self.visit(false, reading, |_, _| Ok(()));
        if alarm.is_raised() { Ok(true) } else { outcome.map(|()| false) }
    }
}
