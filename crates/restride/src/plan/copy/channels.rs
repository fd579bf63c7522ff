//! One pass between one buffer and several: one for each index of an axis.

use std::fmt;

use super::nest::Nest;
use super::pass::CopyPass;
use crate::error::{Result, fault};
use crate::kernel::{Loop, Side};
use crate::plan::options::Options;

/// Channels are planned to lie at least this far apart, so that the planner takes no two for neighbours.
const MIN_DISTANCE: usize = 1 << 18;

/// The power of two that `count` buffers of `bytes` are planned to lie apart.
pub(crate) fn distance_between_channels(bytes: usize, count: usize) -> Result<usize> {
    let distance = bytes.checked_mul(4).and_then(usize::checked_next_power_of_two);
    let fits = |&distance: &usize| distance.saturating_mul(count.max(1) * 2) <= isize::MAX as usize;
    distance.map(|distance| distance.max(MIN_DISTANCE)).filter(fits).ok_or_else(|| {
        fault!("plan", Overflow, "{count} channels of {bytes} bytes overflow the address space")
    })
}

#[derive(Clone, Debug)]
pub(crate) struct ChannelPass {
    pub pass: CopyPass,
    /// The side that has a buffer for each channel.
    pub side: Side,
    pub count: usize,
    pub shift: u32,
    /// The offset in each of those buffers that planned address 0 stands for.
    pub lowest: isize,
    /// From there to the end of the last byte that is copied.
    pub channel_bytes: usize,
}

impl ChannelPass {
    /// Copies `channel` for each of `count` channels, which lie `step` bytes apart on the side that
    /// has one buffer. The options have been checked.
    pub fn new(
        mut channel: Nest,
        side: Side,
        count: usize,
        step: isize,
        options: Options,
    ) -> Result<Self> {
        let span = channel.span(side);
        let distance = distance_between_channels(span.len(), count)?;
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
        let mut pass = CopyPass::unplanned(nest, options);
        if pass.nest.unit > 0 {
            pass.add_schedule(options, Some((side, shift)), false)?;
        }
        Ok(Self { pass, side, count, shift, lowest: span.start, channel_bytes: span.len() })
    }
}

impl fmt::Display for ChannelPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.side == Side::Source { "source" } else { "destination" };
        let (count, distance) = (self.count, 1_usize << self.shift);
        write!(f, "channels: {count} {side} buffers, shown as {distance} B apart\n{}", self.pass)
    }
}
