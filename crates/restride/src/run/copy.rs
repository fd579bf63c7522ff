//! Running one copy.

use std::ops::Range;

use super::memory::CopyMemory;
use super::threads::share_out;
use super::workspace::Workspace;
use crate::allocate::{grow, reserve};
use crate::error::Result;
use crate::kernel::{
    Address, Channels, Register, Schedule, Scratch, Shares, Side, run_loops, run_share,
};
use crate::plan::{ChannelPass, CopyPass, Nest};

impl CopyPass {
    /// Whether the spans of the two sides meet, with position 0 at these addresses.
    #[inline]
    pub(super) fn may_overlap(&self, from: *const u8, to: *const u8) -> bool {
        let place = |side, origin: *const u8| {
            let span = self.nest.span(side);
            Address(origin.addr()) + span.start..Address(origin.addr()) + span.end
        };
        let (read, written) = (place(Side::Source, from), place(Side::Destination, to));
        self.nest.unit > 0 && read.start < written.end && written.start < read.end
    }

    /// Grows `memory` to what a run on one thread needs.
    #[inline]
    pub(super) fn prepare(&self, memory: &mut CopyMemory) -> Result<()> {
        self.schedule.as_ref().map_or(Ok(()), |schedule| memory.scratch.prepare(schedule, None))
    }

    /// Copies between two addresses of position 0. It fails only before it writes.
    ///
    /// # Safety
    ///
    /// The source's items can be read, and so can the gaps that the options lent. The destination's
    /// items can be written, and are none of those bytes. No other thread writes either side, or
    /// reads the destination.
    #[inline]
    pub(super) unsafe fn run(
        &self,
        from: *const u8,
        to: *mut u8,
        memory: &mut CopyMemory,
    ) -> Result<()> {
        // SAFETY: `run_with` has the same conditions.
        unsafe { self.run_with((Address::of(from), Address::of(to)), None, &mut memory.scratch) }
    }

    /// [`run`](Self::run), in this thread's own workspace if it needs one.
    ///
    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline]
    pub(super) unsafe fn run_once(&self, from: *const u8, to: *mut u8) -> Result<()> {
        let origins = (Address::of(from), Address::of(to));
        // SAFETY: each arm has the conditions of `run`.
        unsafe {
            match &self.schedule {
                None => self.run_loops(origins),
                Some(schedule) if schedule.needs_scratch() => {
                    Workspace::with_spare(|spare| self.run(from, to, &mut spare.copies))?
                }
                Some(_) => self.run_with(origins, None, &mut Scratch::new())?,
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline]
    unsafe fn run_loops(&self, origins: (Address, Address)) {
        let (Nest { loops, unit, .. }, (from, to)) = (&self.nest, self.first_units(origins));
        if *unit > 0 {
            // SAFETY: the back end was checked, and the loops visit just the two sides' items.
            unsafe { run_loops(Register::widest_of(self.backend), loops, *unit, from, to) };
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run). There are `channels` just if the pass was planned for them, and that
    /// side's origin is then a planned address.
    #[inline]
    pub(super) unsafe fn run_with(
        &self,
        origins: (Address, Address),
        channels: Option<Channels<'_>>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let (from, to) = self.first_units(origins);
        let Some(schedule) = &self.schedule else {
            // SAFETY: a pass with channels has a schedule, unless it copies nothing.
            unsafe { self.run_loops(origins) };
            return Ok(());
        };
        scratch.prepare(schedule, channels.map(|channels| channels.side))?;
        // SAFETY: the schedule is for this nest, and its one share is the whole copy.
        unsafe {
            match self.threads {
                1 => run_share(schedule, (&Shares::ONE, 0), (from, to), channels, scratch),
                _ => self.run_on_threads(schedule, (from, to), channels, scratch)?,
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As [`run_with`](Self::run_with), for the first units. `scratch` is prepared for `schedule`,
    /// which is the pass's own.
    #[inline(never)]
    unsafe fn run_on_threads(
        &self,
        schedule: &Schedule,
        first_units: (Address, Address),
        channels: Option<Channels<'_>>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        // A share can end within an item, so none starts unless all of them can finish.
        let mut workers = reserve::<Scratch>("copy", self.threads)?;
        workers.resize_with(self.threads, Scratch::new);
        let side = channels.map(|channels| channels.side);
        workers[1..].iter_mut().try_for_each(|worker| worker.prepare(schedule, side))?;
        std::mem::swap(scratch, &mut workers[0]);
        let shares = self.shares(self.threads);
        share_out(&mut workers, shares.count(), |scratch, share| {
            // SAFETY: each share is run once, and no two write the same byte.
            unsafe { run_share(schedule, (&shares, share), first_units, channels, scratch) }
        });
        std::mem::swap(scratch, &mut workers[0]);
        Ok(())
    }

    /// Copies the shares with these numbers, on this thread.
    ///
    /// # Safety
    ///
    /// As [`run`](Self::run), except that other threads may run the other `shares`, which are the
    /// pass's own.
    pub(super) unsafe fn run_shares(
        &self,
        shares: &Shares,
        numbers: Range<usize>,
        origins: (Address, Address),
        CopyMemory { scratch, .. }: &mut CopyMemory,
    ) -> Result<()> {
        let Some(schedule) = &self.schedule else {
            // SAFETY: a small copy is one share.
            return unsafe { self.run_with(origins, None, scratch) };
        };
        scratch.prepare(schedule, None)?;
        for share in numbers {
            // SAFETY: no other thread has this share.
            unsafe {
                run_share(schedule, (shares, share), self.first_units(origins), None, scratch)
            };
        }
        Ok(())
    }

    #[inline]
    pub(super) fn first_units(&self, (from, to): (Address, Address)) -> (Address, Address) {
        (from + self.nest.source_start, to + self.nest.destination_start)
    }
}

impl ChannelPass {
    /// Grows `memory` to what a run on one thread needs.
    #[inline]
    pub(super) fn prepare(&self, memory: &mut CopyMemory) -> Result<()> {
        grow(&mut memory.origins, self.count, Address(0))?;
        let Some(schedule) = &self.pass.schedule else { return Ok(()) };
        memory.scratch.prepare(schedule, Some(self.side))
    }

    /// `single` is position 0 of the side with one buffer, and `origin` gives that of each channel.
    /// It is asked once for each, before anything is written.
    ///
    /// # Safety
    ///
    /// As [`CopyPass::run`], for each channel. Channels that are written share no byte.
    #[inline]
    pub(super) unsafe fn run(
        &self,
        single: Address,
        mut origin: impl FnMut(usize) -> Address,
        CopyMemory { scratch, origins }: &mut CopyMemory,
    ) -> Result<()> {
        grow(origins, self.count, Address(0))?;
        let origins = &mut origins[..self.count];
        for (channel, place) in origins.iter_mut().enumerate() {
            *place = origin(channel) + self.lowest;
        }
        let channels = Some(Channels { side: self.side, shift: self.shift, origins });
        let ends =
            if self.side == Side::Source { (Address(0), single) } else { (single, Address(0)) };
        // SAFETY: the pass was planned for these channels, from planned address 0.
        unsafe { self.pass.run_with(ends, channels, scratch) }
    }
}
