//! Each thread's recent schedules. One does not depend on where its copy starts, so a crop at
//! another place can use the same one.

use std::cell::Cell;
use std::sync::Arc;

use super::machine::Machine;
use super::nest::{Loops, Nest};
use super::schedule::schedule;
use crate::error::Result;
use crate::kernel::Schedule;
use crate::recent::Recent;

/// A schedule with more offsets is not kept, since its copy takes far longer than planning it.
const MAX_OFFSETS: usize = 4096;

thread_local! {
    static SCHEDULES: Recent<(usize, Loops, Machine, Arc<Schedule>), 16> = const { Recent::new() };
    /// The hashes of copies that ran without a schedule, in a small hash table.
    static UNPLANNED: [Cell<usize>; 15] = const { [const { Cell::new(0) }; 15] };
}

/// The schedule for `nest`, which is planned only if this thread has not kept it. One that
/// `can_wait` is planned only when it is asked for a second time.
#[inline]
pub(super) fn schedule_for(
    nest: &Nest,
    machine: Machine,
    can_wait: bool,
) -> Result<Option<Arc<Schedule>>> {
    let kept = Recent::find(
        &SCHEDULES,
        |(unit, loops, other, _)| (*unit, loops, *other) == (nest.unit, &nest.loops, machine),
        |(.., schedule)| Arc::clone(schedule),
    );
    if kept.is_some() || can_wait && is_new(nest) {
        Ok(kept)
    } else {
        plan_and_keep(nest, machine).map(Some)
    }
}

/// Notes a copy that has no schedule, and says whether it was not yet noted.
fn is_new(nest: &Nest) -> bool {
    let hash = nest.loops.iter().fold(nest.unit, |hash, axis| {
        let steps =
            (axis.source as usize).rotate_left(20) ^ (axis.destination as usize).rotate_left(40);
        hash.rotate_left(7).wrapping_add(axis.len ^ steps)
    });
    UNPLANNED.with(|noted| noted[hash % noted.len()].replace(hash)) != hash
}

#[inline(never)]
fn plan_and_keep(nest: &Nest, machine: Machine) -> Result<Arc<Schedule>> {
    let planned = Arc::new(schedule(nest, machine)?);
    let offsets = match &*planned {
        Schedule::Tiles(tiles) => tiles.tables.sources.len() + tiles.tables.destinations.len(),
        Schedule::Bands(_) => 0,
    };
    if offsets <= MAX_OFFSETS {
        Recent::keep(&SCHEDULES, (nest.unit, nest.loops.clone(), machine, Arc::clone(&planned)));
    }
    Ok(planned)
}
