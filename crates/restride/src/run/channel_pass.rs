//! One pass between one buffer and several: one for each index of an axis.

use std::fmt;

use super::pass::Pass;
use super::workspace::Workspace;
use crate::allocate::grow;
use crate::error::{Result, fault};
use crate::kernel::{Address, Channels, Loop, Side};
use crate::plan::{Nest, Options};

/// Channels are planned to lie at least this far apart, so that the planner takes no two for neighbours.
const MIN_DISTANCE: usize = 1 << 18;

#[derive(Clone, Debug)]
pub(crate) struct ChannelPass {
    pub(super) pass: Pass,
    /// The side that has a buffer for each channel.
    pub(super) side: Side,
    pub(super) count: usize,
    shift: u32,
    /// The offset in each of those buffers that planned address 0 stands for.
    lowest: isize,
}

impl ChannelPass {
    /// Copies `channel` for each of `count` channels, which lie `step` bytes apart on the side that
    /// has one buffer. The options have been checked.
    pub(super) fn new(
        mut channel: Nest,
        side: Side,
        count: usize,
        step: isize,
        options: Options,
    ) -> Result<Self> {
        let span = channel.span(side);
        let distance = span.len().checked_mul(4).and_then(usize::checked_next_power_of_two);
        let distance = distance.map(|distance| distance.max(MIN_DISTANCE));
        let fits =
            |&distance: &usize| distance.saturating_mul(count.max(1) * 2) <= isize::MAX as usize;
        let distance = distance.filter(fits).ok_or_else(|| {
            fault!(
                "plan",
                Overflow,
                "{count} channels of {} bytes overflow the address space",
                span.len()
            )
        })?;
        let across = match side {
            Side::Source => {
                channel.source_start -= span.start;
                Loop { len: count, source: distance as isize, destination: step }
            }
            Side::Destination => {
                channel.destination_start -= span.start;
                Loop { len: count, source: step, destination: distance as isize }
            }
        };
        let mut nest = Nest::from_loops(channel.loops.into_iter().chain([across]), channel.unit);
        nest.source_start += channel.source_start;
        nest.destination_start += channel.destination_start;
        let shift = distance.ilog2();
        let mut pass = Pass::unplanned(nest, options);
        if pass.nest.unit > 0 {
            pass.add_schedule(options, Some((side, shift)), false)?;
        }
        Ok(Self { pass, side, count, shift, lowest: span.start })
    }

    /// A copy from `count` buffers, each read by `loops`, to places `destination_step` apart.
    pub fn from_channels(
        loops: impl IntoIterator<Item = Loop>,
        unit: usize,
        count: usize,
        destination_step: isize,
        options: Options,
    ) -> Result<Self> {
        Self::new(Nest::from_loops(loops, unit), Side::Source, count, destination_step, options)
    }

    /// Grows `workspace` to what a run on one thread needs.
    #[inline]
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        grow(&mut workspace.origins, self.count, Address(0))?;
        let Some(schedule) = &self.pass.schedule else { return Ok(()) };
        workspace.scratch.prepare(schedule, Some(self.side))
    }

    /// Runs a pass of [`from_channels`](Self::from_channels). Each channel's first item is `offset`
    /// bytes after its entry in `sources`.
    ///
    /// # Safety
    ///
    /// As [`Pass::run`], for each channel.
    pub unsafe fn run(
        &self,
        sources: &[*const u8],
        offset: isize,
        to: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let origin = |channel: usize| Address::of(sources[channel]) + offset;
        // SAFETY: `run_on` has the same conditions.
        unsafe { self.run_on(Address::of(to), origin, workspace) }
    }

    /// `single` is position 0 of the side with one buffer, and `origin` gives that of each channel.
    /// It is asked once for each, before anything is written.
    ///
    /// # Safety
    ///
    /// As [`Pass::run`], for each channel. Channels that are written share no byte.
    #[inline]
    pub(super) unsafe fn run_on(
        &self,
        single: Address,
        mut origin: impl FnMut(usize) -> Address,
        Workspace { scratch, origins, .. }: &mut Workspace,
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

impl fmt::Display for ChannelPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.side == Side::Source { "source" } else { "destination" };
        let (count, distance) = (self.count, 1_usize << self.shift);
        write!(f, "channels: {count} {side} buffers, shown as {distance} B apart\n{}", self.pass)
    }
}
