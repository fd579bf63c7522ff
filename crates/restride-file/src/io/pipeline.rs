//! Running a sweep: one block is read while the one before is copied and a third is written.
//!
//! Each side's two buffers go round between two threads. The calling thread writes, since it alone
//! may call the progress hook. When any thread ends, its channels close and the others follow.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use memmap2::MmapMut;
use restride::Options;

use super::{Region, Stream};
use crate::error::{Error, Result};
use crate::plan::{Block, Side, Sweep};
use crate::progress::{INTERVAL, Watch};

/// The system cannot foresee scattered reads, and a disk serves many at once faster than in turn.
const PREFETCHED_RUNS: usize = 64;
/// Shorter runs do not repay the extra call, and the system reads ahead within longer ones.
const PREFETCHED_RUN_BYTES: Range<usize> = 16 << 10..1 << 20;

/// Where a pass writes.
#[derive(Clone, Copy)]
pub(crate) enum Sink<'a> {
    Region(&'a Region),
    /// Takes only a sweep that writes in order.
    Stream(&'a Stream),
}

/// One thread's end of the round that a side's buffers make.
struct Hand {
    take: Receiver<MmapMut>,
    give: Sender<MmapMut>,
}

/// The end that fills two new buffers, and the end that empties them.
fn round(bytes: usize) -> Result<(Hand, Hand)> {
    let ((give_empty, take_empty), (give_full, take_full)) = (channel(), channel());
    for _ in 0..2 {
        // A mapping goes back to the system when it is dropped, which the heap need not.
        let buffer = MmapMut::map_anon(bytes)
            .map_err(|cause| Error::io(cause, format!("cannot allocate {bytes} bytes")))?;
        #[cfg(target_os = "linux")]
        let _ = buffer.advise(memmap2::Advice::HugePage);
        give_empty.send(buffer).expect("the receiver is still here");
    }
    Ok((Hand { take: take_empty, give: give_full }, Hand { take: take_full, give: give_empty }))
}

pub(crate) fn run_sweep(
    sweep: &Sweep,
    options: Options,
    source: &Region,
    sink: Sink<'_>,
    watch: &mut Watch<'_>,
) -> Result<()> {
    let (reader, copy_from) = round(sweep.bytes_of(&sweep.source))?;
    let (copy_to, writer) = round(sweep.bytes_of(&sweep.destination))?;
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let reading = spawn(scope, || read_blocks(sweep, source, reader, &stop))?;
        let copying = spawn(scope, || copy_blocks(sweep, options, copy_from, copy_to))?;
        let written = write_blocks(sweep, sink, writer, watch);
        stop.store(true, Ordering::Relaxed);
        let [read, copied] = [reading, copying]
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        written.and(read).and(copied)
    })
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> Result<()> + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<()>>> {
    thread::Builder::new().spawn_scoped(scope, work).map_err(|cause| {
        let message = format!("cannot start a thread: {cause}");
        Error::io(cause, message)
    })
}

/// The offset in the file of each run of a block, and the length of them all, in bytes.
fn runs(
    sweep: &Sweep,
    side: &Side,
    block: &Block,
) -> Result<(impl Iterator<Item = u64> + use<>, usize)> {
    let starts = side.run_starts(&block.corner, &block.shape)?.in_bytes(sweep.item_size)?;
    let length = side.runs(&block.shape).length * sweep.item_size;
    Ok((starts.positions().map(|start| start as u64), length))
}

fn read_blocks(sweep: &Sweep, source: &Region, hand: Hand, stop: &AtomicBool) -> Result<()> {
    for (block, mut buffer) in sweep.blocks().zip(&hand.take) {
        let (starts, length) = runs(sweep, &sweep.source, &block)?;
        let is_worth_it = PREFETCHED_RUN_BYTES.contains(&length);
        let mut ahead = runs(sweep, &sweep.source, &block)?.0.take_while(|_| is_worth_it);
        let mut prefetch =
            |count| ahead.by_ref().take(count).for_each(|start| source.prefetch(start, length));
        prefetch(PREFETCHED_RUNS);
        for (start, run) in starts.zip(buffer.chunks_mut(length)) {
            prefetch(1);
            if stop.load(Ordering::Relaxed) {
                return Ok(());
            }
            source.read(start, run)?;
        }
        let _ = hand.give.send(buffer);
    }
    Ok(())
}

fn copy_blocks(sweep: &Sweep, options: Options, from: Hand, to: Hand) -> Result<()> {
    for ((block, source), mut destination) in sweep.blocks().zip(&from.take).zip(&to.take) {
        sweep.copy(&block.shape, options)?.run_bytes(&source, &mut destination)?;
        let _ = from.give.send(source);
        let _ = to.give.send(destination);
    }
    Ok(())
}

fn write_blocks(sweep: &Sweep, sink: Sink<'_>, hand: Hand, watch: &mut Watch<'_>) -> Result<()> {
    for block in sweep.blocks() {
        let buffer = loop {
            match hand.take.recv_timeout(INTERVAL) {
                Ok(buffer) => break buffer,
                Err(RecvTimeoutError::Timeout) => watch.report()?,
                // The thread that failed has the error.
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        };
        let (starts, length) = runs(sweep, &sweep.destination, &block)?;
        for (start, run) in starts.zip(buffer.chunks(length)) {
            match sink {
                Sink::Region(region) => {
                    region.write(start, run).and_then(|()| watch.advance(length))
                }
                Sink::Stream(stream) => stream.write(run, watch),
            }?;
        }
        let _ = hand.give.send(buffer);
    }
    Ok(())
}
