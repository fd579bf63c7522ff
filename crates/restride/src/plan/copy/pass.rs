//! One copy: a nest, and the way it is run.

use std::fmt;
use std::sync::Arc;

use super::machine::Machine;
use super::nest::Nest;
use super::recent::schedule_for;
use crate::error::Result;
use crate::kernel::{Backend, Bands, Schedule, Shares, Side};
use crate::plan::family::Kernel;
use crate::plan::options::Options;
use crate::plan::threads::{SHARES_PER_THREAD, thread_count};

/// With no more units than this, plain loops finish before a recent schedule could be looked up.
const SMALL_UNITS: usize = 256;
/// With no more units than this, plain loops finish before a new schedule could be planned.
const UNPLANNED_UNITS: usize = 4096;
/// From this size on, even a few long units are worth a schedule.
const SMALL_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct CopyPass {
    pub nest: Nest,
    pub backend: Backend,
    /// A small copy has no schedule, and takes plain loops.
    pub schedule: Option<Arc<Schedule>>,
    pub threads: usize,
}

impl CopyPass {
    /// Plans the copy of `nest`, with options that have been checked.
    #[inline(always)]
    pub fn new(nest: Nest, options: Options) -> Result<Self> {
        let mut pass = Self::unplanned(nest, options);
        pass.plan(options)?;
        Ok(pass)
    }

    /// A pass that takes plain loops, whatever its size.
    #[inline(always)]
    pub fn unplanned(nest: Nest, options: Options) -> Self {
        Self { nest, backend: options.chosen_backend(), schedule: None, threads: 1 }
    }

    /// Finds a schedule, if the pass is large enough to repay one.
    #[inline(always)]
    pub fn plan(&mut self, options: Options) -> Result<()> {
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
    pub fn add_schedule(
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

    pub fn kernel(&self) -> Kernel {
        match self.schedule.as_deref() {
            Some(Schedule::Tiles(tiles)) => Kernel::of(&tiles.main_mover().method),
            Some(Schedule::Bands(_)) => Kernel::Transpose,
            None => Kernel::of_units(self.nest.unit),
        }
    }

    /// A division of the pass that suits this many threads.
    pub fn shares(&self, threads: usize) -> Shares {
        let wanted = threads.saturating_mul(SHARES_PER_THREAD);
        self.schedule.as_ref().map_or(Shares::ONE, |schedule| Shares::new(schedule, wanted))
    }
}

impl fmt::Display for CopyPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel: {} ({})", self.kernel(), self.backend)?;
        write!(f, "loops:")?;
        for axis in self.nest.loops.iter().rev() {
            write!(f, " {} ({:+}, {:+}) x", axis.len, axis.source, axis.destination)?;
        }
        writeln!(f, " {} B", self.nest.unit)?;
        if let Some(Schedule::Bands(bands)) = self.schedule.as_deref() {
            let Bands { height, width, cell_bytes, .. } = bands;
            let packed = if bands.is_packed { ", packed" } else { "" };
            writeln!(f, "bands: {height} rows of up to {width} x {cell_bytes} B{packed}")?;
            writeln!(f, "stores: streaming")?;
        }
        if let Some(Schedule::Tiles(schedule)) = self.schedule.as_deref() {
            let tiles = schedule.axes.iter().map(|axis| axis.whole.len.div_ceil(axis.chunk));
            write!(f, "tiles: {} of", tiles.product::<usize>())?;
            for axis in schedule.tile[1..].iter().rev() {
                write!(f, " {} x", axis.len)?;
            }
            writeln!(f, " {} B", schedule.tile[0].len)?;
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
