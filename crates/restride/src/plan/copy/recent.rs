//! Each thread's recent schedules.
//!
//! Planning can take longer than a small copy, and a program that makes enough small copies to care
//! makes them in a loop. A schedule does not depend on where a copy starts, so a crop at another
//! place can use the same one. Each thread has its own list, since a lock could be held across a
//! `fork`.

use std::cell::RefCell;
use std::sync::Arc;

use super::machine::Machine;
use super::nest::{Loops, Nest};
use super::schedule::schedule;
use crate::error::Result;
use crate::kernel::Schedule;

const MAX_SCHEDULES: usize = 16;
/// A schedule with more offsets is not kept, since its copy takes far longer than planning it.
const MAX_OFFSETS: usize = 4096;

struct Recent {
    /// A hash of each entry's loops, so that a search reads little else.
    hashes: [usize; MAX_SCHEDULES],
    entries: [Option<Entry>; MAX_SCHEDULES],
    oldest: usize,
    /// The hashes of copies that ran without a schedule, in a small hash table.
    unplanned: [usize; MAX_SCHEDULES],
}

struct Entry {
    loops: Loops,
    unit: usize,
    machine: Machine,
    schedule: Arc<Schedule>,
}

thread_local! {
    static RECENT: RefCell<Recent> = const {
        let entries = [const { None }; MAX_SCHEDULES];
        RefCell::new(Recent { hashes: [0; MAX_SCHEDULES], entries, oldest: 0, unplanned: [0; MAX_SCHEDULES] })
    };
}

/// The schedule for `nest`, which is planned only if this thread has not kept it. One that
/// `can_wait` is planned only when it is asked for a second time.
#[inline]
pub(super) fn schedule_for(
    nest: &Nest,
    machine: Machine,
    can_wait: bool,
) -> Result<Option<Arc<Schedule>>> {
    let hash = nest.loops.iter().fold(nest.unit, |hash, axis| {
        let steps =
            (axis.source as usize).rotate_left(20) ^ (axis.destination as usize).rotate_left(40);
        hash.rotate_left(7).wrapping_add(axis.len ^ steps)
    });
    let find = |recent: &RefCell<Recent>| {
        let Recent { hashes, entries, .. } = &*recent.borrow();
        let mut alike =
            hashes.iter().zip(entries).filter(|(other, _)| **other == hash).flat_map(|pair| pair.1);
        let is_same =
            |it: &&Entry| it.unit == nest.unit && it.machine == machine && it.loops == nest.loops;
        alike.find(is_same).map(|entry| Arc::clone(&entry.schedule))
    };
    match RECENT.try_with(find) {
        Ok(Some(schedule)) => Ok(Some(schedule)),
        _ if can_wait && is_new(hash) => Ok(None),
        _ => plan_and_keep(nest, machine, hash).map(Some),
    }
}

/// Notes the hash of a copy without a schedule, and says whether it was not yet noted.
fn is_new(hash: usize) -> bool {
    let place = hash % (MAX_SCHEDULES - 1);
    let note = |recent: &RefCell<Recent>| {
        std::mem::replace(&mut recent.borrow_mut().unplanned[place], hash)
    };
    RECENT.try_with(note) != Ok(hash)
}

#[inline(never)]
fn plan_and_keep(nest: &Nest, machine: Machine, hash: usize) -> Result<Arc<Schedule>> {
    let planned = Arc::new(schedule(nest, machine)?);
    if planned.tables.sources.len() + planned.tables.destinations.len() <= MAX_OFFSETS {
        let (loops, schedule) = (nest.loops.clone(), Arc::clone(&planned));
        let entry = Entry { loops, unit: nest.unit, machine, schedule };
        // The replaced entry is dropped after the borrow, in case an allocator calls us again.
        _ = RECENT.try_with(|recent| {
            let Recent { hashes, entries, oldest, .. } = &mut *recent.borrow_mut();
            let nth = std::mem::replace(oldest, (*oldest + 1) % MAX_SCHEDULES);
            hashes[nth] = hash;
            entries[nth].replace(entry)
        });
    }
    Ok(planned)
}
