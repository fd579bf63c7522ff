//! Running a plan: each block is read, made by the core, and written.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use restride::Layout;

use crate::boxes::{Cells, Grain, Reader, Runs, Slabs, Storage, Writer, selection_of, window};
use crate::codec::Workspace;
use crate::error::Result;
use crate::io::{Buffer, Region};
use crate::plan::{Detour, Holding, Pass};
use crate::progress::Watch;

/// The system cannot foresee scattered reads, and a disk serves many at once faster than in turn.
/// Shorter runs do not repay the extra call, and the system reads ahead within longer ones.
const PREFETCHED_RUN_BYTES: Range<usize> = 16 << 10..1 << 20;
/// A run this long goes to the disk as fast by itself as with its neighbours.
const WRITTEN_BACK_BYTES: usize = 512 << 10;

/// Each temporary file is deleted once the next is full, or sooner.
pub(crate) fn run_passes(
    passes: &[Pass],
    mut readers: Vec<Reader>,
    writer: Writer<'_>,
    temp_dir: &Path,
    watch: &mut Watch<'_>,
) -> Result<()> {
    for (number, pass) in passes.iter().enumerate() {
        let mut run =
            |writer: Writer<'_>| run_pass(pass, pass.leg.whole(), &readers, writer, watch);
        let Some(detour) = pass.detour else { return run(writer) };
        readers = vec![if detour == Detour::Cells {
            let grids = vec![pass.grid.clone(), passes[number + 1].grid.clone()];
            let storage = Storage::Slabs(Slabs::new(temp_dir, &grids[1], pass.item_size())?);
            let cells = Cells { grids, item_size: pass.item_size(), storage };
            run(Writer::Chunks(&cells))?;
            Reader::Chunks(Arc::new(cells))
        } else {
            let file = Region::temporary(temp_dir)?;
            run(Writer::Flat(&file))?;
            Reader::Flat(file)
        }];
    }
    Ok(())
}

/// Makes the box `part` of a pass's result.
pub(crate) fn run_pass(
    pass: &Pass,
    part: Vec<Range<usize>>,
    readers: &[Reader],
    writer: Writer<'_>,
    watch: &mut Watch<'_>,
) -> Result<()> {
    if let Writer::Flat(region) = writer {
        region.reserve(pass.output_bytes())?;
    }
    let mut lanes: Vec<_> = (0..pass.crew.lanes).map(|_| Lane::new(pass.crew.threads)).collect();
    watch.share(pass.grid.blocks_within(part), &mut lanes, |lane, block, watch| {
        lane.run(pass, &block, readers, writer, watch)
    })
}

/// The buffers that one lane keeps from block to block.
pub(crate) struct Lane {
    input: Input,
    made: Buffer,
}

/// What a lane holds of the sources, and a workspace for the codecs of each of its threads.
struct Input {
    held: Buffer,
    workspaces: Vec<Workspace>,
}

impl Lane {
    pub(crate) fn new(threads: usize) -> Self {
        let workspaces = (0..threads).map(|_| Workspace::default()).collect();
        Self { input: Input { held: Buffer::default(), workspaces }, made: Buffer::default() }
    }

    /// Reads, makes and writes one block.
    pub(crate) fn run(
        &mut self,
        pass: &Pass,
        block: &[Range<usize>],
        readers: &[Reader],
        writer: Writer<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let (Self { input, made }, leg) = (self, &pass.leg);
        let length = leg.bytes_of(block);
        let items = if leg.is_plain {
            input.read(pass, &leg.hold(block)?, readers, watch)?;
            input.held.sized(length)?
        } else {
            let items = made.sized(length)?;
            input.make(pass, block, (items, &leg.in_buffer(block)?), readers, watch)?;
            if let Some((_, error)) = pass.tripwires.iter().find(|(alarm, _)| alarm.is_raised()) {
                return Err(error.clone());
            }
            items
        };
        match writer {
            Writer::Stream(stream) => stream.write(items, watch),
            Writer::Chunks(sink) => {
                sink.write(block, items, &mut input.workspaces, watch)?;
                watch.advance(length)
            }
            Writer::Flat(region) => {
                let mut selection = selection_of(block);
                let runs = Runs::new(&leg.result, &mut selection, pass.item_size(), 0)?;
                runs.for_each(&leg.result, &selection, &mut |offset, run| {
                    region.write(offset, &items[run.clone()])?;
                    if run.len() >= WRITTEN_BACK_BYTES {
                        region.write_back(offset, run.len());
                    }
                    watch.advance(run.len())
                })
            }
        }
    }
}

impl Input {
    /// Makes `block` of the result where `to` says, in halves if it needs too much at once.
    fn make(
        &mut self,
        pass: &Pass,
        block: &[Range<usize>],
        (items, to): (&mut [u8], &Layout),
        readers: &[Reader],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let (leg, holding) = (&pass.leg, pass.leg.hold(block)?);
        if holding.bytes <= pass.room || block.iter().all(|range| range.len() == 1) {
            self.read(pass, &holding, readers, watch)?;
            let plan = leg.copy(block, &holding, to, pass.crew)?;
            let held = &*self.held.sized(holding.bytes)?;
            let sources: Vec<_> =
                holding.places.iter().map(|(place, _)| &held[place.clone()]).collect();
            return Ok(plan.run_lists(&sources, &mut [items])?);
        }
        drop(holding);
        let halves = |axis: usize| {
            let Range { start, end } = block[axis];
            [start..start.midpoint(end), start.midpoint(end)..end].map(|range| {
                let mut half = block.to_vec();
                half[axis] = range;
                half
            })
        };
        // Along the axis where the halves read the least twice.
        let mut best = (f64::INFINITY, 0);
        for axis in (0..block.len()).filter(|&axis| block[axis].len() > 1) {
            let cost = |half: &Vec<_>| pass.leg.hold(half).map(|holding| holding.traffic.cost);
            let cost = halves(axis).iter().map(cost).sum::<Result<f64>>()?;
            if cost < best.0 {
                best = (cost, axis);
            }
        }
        halves(best.1).iter().try_for_each(|half| {
            let axes =
                half.iter().zip(block).map(|(half, all)| (half.start - all.start, half.len(), 1));
            self.make(pass, half, (items, &window(to, axes)?), readers, watch)
        })
    }

    fn read(
        &mut self,
        pass: &Pass,
        holding: &Holding,
        readers: &[Reader],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let buffer = self.held.sized(holding.bytes)?;
        let parts = || holding.needs.iter().map(|(need, _)| need).zip(&holding.places);
        let layout_of = |source: usize| match &pass.leg.origins[source].grain {
            Grain::Flat(layout) => layout,
            Grain::Chunks(_) => unreachable!("only a flat source has runs"),
        };
        for (need, (_, runs)) in parts() {
            if let (Reader::Flat(region), Some(runs)) = (&readers[need.source], runs)
                && PREFETCHED_RUN_BYTES.contains(&(runs.buffer_bytes / runs.count))
            {
                let region = region.opened()?;
                runs.for_each(layout_of(need.source), &need.axes, &mut |offset, run| {
                    region.prefetch(offset, run.len());
                    watch.advance(0)
                })?;
            }
        }
        for (need, (place, runs)) in parts() {
            let buffer = &mut buffer[place.clone()];
            let mut read_runs = |read: &dyn Fn(u64, &mut [u8]) -> Result<()>| {
                let runs = runs.as_ref().expect("a flat source has runs");
                runs.for_each(layout_of(need.source), &need.axes, &mut |offset, run| {
                    read(offset, &mut buffer[run]).and_then(|()| watch.advance(0))
                })
            };
            match &readers[need.source] {
                Reader::Flat(region) => {
                    let region = region.opened()?;
                    read_runs(&|offset, run| region.read(offset, run))?;
                }
                Reader::Blocks(files) => read_runs(&|offset, run| files.read(offset, run))?,
                Reader::Chunks(source) => {
                    source.read(&need.axes, buffer, &mut self.workspaces, watch)?;
                }
            }
        }
        Ok(())
    }
}
