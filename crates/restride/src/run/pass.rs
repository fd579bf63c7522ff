//! One pass over the data: a nest, and the way it is run.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::recent::schedule_for;
use super::threads::{share_out, thread_count};
use super::workspace::Workspace;
use crate::allocate::reserve;
use crate::error::Result;
use crate::kernel::{
    Address, Backend, Channels, Register, Schedule, Scratch, Shares, Side, run_loops, run_share,
};
use crate::plan::{Kernel, Machine, Nest, Options};

/// With no more units than this, plain loops finish before a recent schedule could be looked up.
const SMALL_UNITS: usize = 256;
/// With no more units than this, plain loops finish before a new schedule could be planned.
const UNPLANNED_UNITS: usize = 4096;
/// From this size on, even a few long units are worth a schedule.
const SMALL_BYTES: usize = 1 << 20;
/// Threads take several shares each, so that one that starts late or runs slowly holds up no other.
const SHARES_PER_THREAD: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub(super) nest: Nest,
    backend: Backend,
    /// A small copy has no schedule, and takes plain loops.
    pub(super) schedule: Option<Arc<Schedule>>,
    pub threads: usize,
}

impl Pass {
    /// Plans the copy of `nest`, with options that have been checked.
    #[inline(always)]
    pub fn new(nest: Nest, options: Options) -> Result<Self> {
        let mut pass = Self::unplanned(nest, options);
        pass.plan(options)?;
        Ok(pass)
    }

    /// A pass that takes plain loops, whatever its size.
    #[inline(always)]
    pub(super) fn unplanned(nest: Nest, options: Options) -> Self {
        Self { nest, backend: options.chosen_backend(), schedule: None, threads: 1 }
    }

    /// Finds a schedule, if the pass is large enough to repay one.
    #[inline(always)]
    pub(super) fn plan(&mut self, options: Options) -> Result<()> {
        let (units, unit) = (self.nest.units(), self.nest.unit);
        let is_optional = units * unit < SMALL_BYTES
            && options.streaming != Some(true)
            && options.stress.is_none();
        if unit == 0 || is_optional && units <= SMALL_UNITS {
            return Ok(());
        }
        self.add_schedule(
            options,
            None,
            is_optional && options.runs_once && units <= UNPLANNED_UNITS,
        )
    }

    /// Gives a schedule and threads to a pass that copies something. For `can_wait`, see
    /// [`schedule_for`].
    pub(super) fn add_schedule(
        &mut self,
        options: Options,
        channels: Option<(Side, u32)>,
        can_wait: bool,
    ) -> Result<()> {
        self.schedule =
            schedule_for(&self.nest, Machine::new(&self.nest, options, channels), can_wait)?;
        let threads = thread_count(self.nest.bytes(), options);
        if threads > 1 {
            self.threads = threads.min(self.shares(threads).count());
        }
        Ok(())
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    pub fn kernel(&self) -> Kernel {
        match &self.schedule {
            Some(schedule) => Kernel::of(&schedule.main_mover().method),
            None => Kernel::of_units(self.nest.unit),
        }
    }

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

    /// Grows `workspace` to what a run on one thread needs.
    #[inline]
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        self.schedule.as_ref().map_or(Ok(()), |schedule| workspace.scratch.prepare(schedule, None))
    }

    /// Copies between two addresses of position 0. It fails only before it writes.
    ///
    /// # Safety
    ///
    /// The source's items can be read, and so can the gaps that the options lent. The destination's
    /// items can be written, and are none of those bytes. No other thread writes either side, or
    /// reads the destination.
    #[inline]
    pub unsafe fn run(
        &self,
        from: *const u8,
        to: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        // SAFETY: `run_with` has the same conditions.
        unsafe { self.run_with((Address::of(from), Address::of(to)), None, &mut workspace.scratch) }
    }

    /// [`run`](Self::run), in this thread's own workspace if it needs one.
    ///
    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline]
    pub unsafe fn run_once(&self, from: *const u8, to: *mut u8) -> Result<()> {
        let origins = (Address::of(from), Address::of(to));
        // SAFETY: each arm has the conditions of `run`.
        unsafe {
            match &self.schedule {
                None => self.run_loops(origins),
                Some(schedule) if schedule.needs_scratch() => {
                    Workspace::with_spare(|spare| self.run(from, to, spare))?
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

    /// A division of the pass that suits this many threads.
    pub(super) fn shares(&self, threads: usize) -> Shares {
        let wanted = threads.saturating_mul(SHARES_PER_THREAD);
        self.schedule.as_ref().map_or(Shares::ONE, |schedule| Shares::new(schedule, wanted))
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
        Workspace { scratch, .. }: &mut Workspace,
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

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel: {} ({})", self.kernel(), self.backend)?;
        write!(f, "loops:")?;
        for axis in self.nest.loops.iter().rev() {
            write!(f, " {} ({:+}, {:+}) x", axis.len, axis.source, axis.destination)?;
        }
        writeln!(f, " {} B", self.nest.unit)?;
        if let Some(schedule) = &self.schedule {
            let tiles = schedule.axes.iter().map(|axis| axis.whole.len.div_ceil(axis.chunk));
            write!(f, "tiles: {} of", tiles.product::<usize>())?;
            for axis in schedule.tile[1..].iter().rev() {
                write!(f, " {} x", axis.len)?;
            }
            let packed = if schedule.packing.is_some() { ", packed" } else { "" };
            writeln!(f, " {} B{packed}", schedule.tile[0].len)?;
            let stores = match (&schedule.staging, &schedule.direct) {
                (None, _) => "cached",
                (Some(staging), _) if !staging.streams => "cached, through a stage",
                (Some(_), None) => "streaming, through a stage",
                (Some(_), Some(_)) => "streaming, from registers where aligned",
            };
            writeln!(f, "stores: {stores}")?;
        }
        write!(f, "threads: {}", self.threads)
    }
}
