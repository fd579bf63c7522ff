//! Running a plan: each block is read, made by the core, and written.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use restride::{ChainPlan, Layout};

use crate::boxes::{Cells, Grain, Reader, Runs, Writer, selection_of, window};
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

/// Each temporary file is deleted once the next is full.
pub(crate) fn run_passes(
    passes: &[Pass],
    mut readers: Vec<Reader>,
    writer: Writer<'_>,
    temp_dir: &Path,
    watch: &mut Watch<'_>,
) -> Result<()> {
    for (number, pass) in passes.iter().enumerate() {
        let Some(detour) = pass.detour else { return run_pass(pass, &readers, writer, watch) };
        let file = Region::temporary(temp_dir)?;
        readers = vec![if detour == Detour::Cells {
            file.reserve(pass.output_bytes())?;
            let grids = [pass.grid.clone(), passes[number + 1].grid.clone()];
            let cells = Cells { grids, item_size: pass.leg.chain.dtype().size(), file };
            run_pass(pass, &readers, Writer::Chunks(&cells), watch)?;
            Reader::Chunks(Arc::new(cells))
        } else {
            run_pass(pass, &readers, Writer::Flat(&file), watch)?;
            Reader::Flat(file)
        }];
    }
    Ok(())
}

/// What one lane keeps from block to block.
struct Lane {
    held: Buffer,
    workspaces: Vec<Workspace>,
}

fn run_pass(
    pass: &Pass,
    readers: &[Reader],
    writer: Writer<'_>,
    watch: &mut Watch<'_>,
) -> Result<()> {
    if let Writer::Flat(region) = writer {
        region.reserve(pass.output_bytes())?;
    }
    let lane = |_| {
        let workspaces = (0..pass.crew.threads).map(|_| Workspace::default()).collect();
        (Lane { held: Buffer::default(), workspaces }, Buffer::default())
    };
    let (leg, mut lanes) = (&pass.leg, (0..pass.crew.lanes).map(lane).collect::<Vec<_>>());
    watch.share(pass.grid.blocks(), &mut lanes, |(lane, made), block, watch| {
        let length = leg.bytes_of(&block);
        let items = if leg.is_plain {
            lane.read(pass, &leg.hold(&block)?, readers, watch)?;
            lane.held.sized(length)?
        } else {
            let items = made.sized(length)?;
            lane.make(pass, &block, (items, &leg.in_buffer(&block)?), readers, watch)?;
            items
        };
        match writer {
            Writer::Stream(stream) => stream.write(items, watch),
            Writer::Chunks(sink) => {
                sink.write(&block, items, &mut lane.workspaces, watch)?;
                watch.advance(length)
            }
            Writer::Flat(region) => {
                let mut selection = selection_of(&block);
                let runs = Runs::new(&leg.result, &mut selection, leg.chain.dtype().size(), 0)?;
                runs.for_each(&leg.result, &selection, &mut |offset, run| {
                    region.write(offset, &items[run.clone()])?;
                    if run.len() >= WRITTEN_BACK_BYTES {
                        region.write_back(offset, run.len());
                    }
                    watch.advance(run.len())
                })
            }
        }
    })
}

impl Lane {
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
            let plan =
                ChainPlan::for_region(&leg.chain, block, &holding.needs, to, pass.crew.options())?;
            let held = &*self.held.sized(holding.bytes)?;
            let sources: Vec<_> =
                holding.places.iter().map(|(place, _)| &held[place.clone()]).collect();
            return Ok(plan.run_bytes(&sources, items)?);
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
        let flat = |source: usize| match (&readers[source], &pass.leg.origins[source].grain) {
            (Reader::Flat(region), Grain::Flat(layout)) => (region, layout),
            _ => unreachable!("only a flat source has runs"),
        };
        for (need, runs) in parts().filter_map(|(need, (_, runs))| Some((need, runs.as_ref()?))) {
            if PREFETCHED_RUN_BYTES.contains(&(runs.buffer_bytes / runs.count)) {
                let (region, layout) = flat(need.source);
                let region = region.opened()?;
                runs.for_each(layout, &need.axes, &mut |offset, run| {
                    region.prefetch(offset, run.len());
                    watch.advance(0)
                })?;
            }
        }
        for (need, (place, runs)) in parts() {
            let buffer = &mut buffer[place.clone()];
            if let Reader::Chunks(source) = &readers[need.source] {
                source.read(&need.axes, buffer, &mut self.workspaces, watch)?;
            } else if let Some(runs) = runs {
                let (region, layout) = flat(need.source);
                let region = region.opened()?;
                runs.for_each(layout, &need.axes, &mut |offset, run| {
                    region.read(offset, &mut buffer[run]).and_then(|()| watch.advance(0))
                })?;
            }
        }
        Ok(())
    }
}
