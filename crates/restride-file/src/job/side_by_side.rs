//! Filling a flat file that holds many arrays, such as a model's weights.
//!
//! An array that is a single block cannot keep two lanes busy. So such arrays are made side by side,
//! each by one lane, which keeps its buffers for the next.

use std::path::Path;

use crate::boxes::{Grain, Writer};
use crate::error::Result;
use crate::io::Region;
use crate::plan::Limits;
use crate::progress::Watch;
use crate::run::Lane;
use crate::task::Task;

/// Runs each task into the region that comes with it.
pub(super) fn write_arrays<'a>(
    tasks: impl ExactSizeIterator<Item = (&'a mut Task, Region)>,
    temp_dir: &Path,
    limits: &Limits,
    watch: &mut Watch<'_>,
) -> Result<()> {
    let lane_bytes = |[held, made]: [usize; 2]| held + made + limits.rates.thread_bytes;
    let share = if tasks.len().min(limits.threads) > 1 { limits.memory / 2 } else { 0 };
    let (mut small, mut largest) = (Vec::new(), [0, 0]);
    for (task, region) in tasks {
        match buffers_of_only_block(task)?.filter(|&its| lane_bytes(its) <= share) {
            Some(its) => {
                largest = [0, 1].map(|nth| largest[nth].max(its[nth]));
                small.push((task, region));
            }
            None => task.run(Writer::Flat(&region), temp_dir, watch)?,
        }
    }
    let count = (limits.memory / lane_bytes(largest).max(1)).min(limits.threads).min(small.len());
    let mut lanes: Vec<_> = (0..count.max(1)).map(|_| Lane::new(1)).collect();
    watch.share(small.into_iter(), &mut lanes, |lane, (task, region), watch| {
        let readers = task.readers(temp_dir, watch)?;
        let pass = &mut task.passes[0];
        pass.crew.threads = 1;
        region.reserve(pass.output_bytes())?;
        lane.run(pass, &pass.leg.whole(), &readers, Writer::Flat(&region), watch)
    })
}

/// The bytes that a task reads and those that it makes, if it is one block that needs no codec.
fn buffers_of_only_block(task: &Task) -> Result<Option<[usize; 2]>> {
    let [pass] = &task.passes[..] else { return Ok(None) };
    let (leg, whole) = (&pass.leg, pass.leg.whole());
    let is_flat = leg.origins.iter().all(|origin| matches!(origin.grain, Grain::Flat(_)));
    if pass.grid.count() > 1 || !is_flat || task.bytes_to_spool() > 0 {
        return Ok(None);
    }
    Ok(Some([leg.hold(&whole)?.bytes, if leg.is_plain { 0 } else { leg.bytes_of(&whole) }]))
}
