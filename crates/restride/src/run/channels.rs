//! A checked copy to or from a separate buffer for each channel.

use std::fmt;

use bytemuck::NoUninit;

use super::channel_pass::ChannelPass;
use super::checks::{Buffers, check_request};
use super::workspace::Workspace;
use crate::error::{Result, ensure};
use crate::kernel::{Address, Side};
use crate::layout::{Layout, PerAxis, check_axis};
use crate::nested::SourceLayout;
use crate::plan::{Nest, Options};

/// A [`Plan`](crate::Plan) for which one side is separate buffers: one for each index of an axis.
///
/// Audio interfaces and video codecs hold channels in this way. All of those buffers have one layout,
/// whose shape is the other side's without that axis.
///
/// ```
/// use restride::{ChannelPlan, Layout, Options, Workspace};
///
/// let (frames, channel) = (Layout::c_order([3, 2])?, Layout::c_order([3])?);
/// let plan = ChannelPlan::to_channels(&frames, 1, &channel, size_of::<i16>(), Options::new())?;
/// let (mut left, mut right) = ([0_i16; 3], [0; 3]);
/// plan.run_in(&[&[1, -1, 2, -2, 3, -3]], &mut [&mut left, &mut right], &mut Workspace::new())?;
/// assert_eq!((left, right), ([1, 2, 3], [-1, -2, -3]));
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ChannelPlan {
    pass: ChannelPass,
    buffers: Buffers,
}

macro_rules! example {
    ($($line:literal),+) => {
        concat!(
            "```\n# use restride::{ChannelPlan, Layout, Options, Workspace};\n",
            "let (plane, pixels) = (Layout::c_order([2])?, Layout::c_order([2, 3])?);\n",
            "let plan = ChannelPlan::from_channels(&plane, &pixels, 1, 1, Options::new())?;\n",
            $($line, "\n",)+
            "# Ok::<(), restride::Error>(())\n```"
        )
    };
}

impl ChannelPlan {
    /// Plans a copy of each index of `source`'s `axis` to a buffer with the layout `channel`.
    /// Positions count items of `item_size` bytes. The type's own example shows it.
    pub fn to_channels(
        source: &Layout,
        axis: usize,
        channel: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        channel.check_writable(1).map_err(|error| error.during("plan"))?;
        let (first, count, step) = first_channel(source, axis)?;
        check_request("plan", first.shape(), channel, options)?;
        let buffers = Buffers::new(source, channel, item_size, false)?;
        let nest = Nest::new(&first, channel, item_size, if count > 0 { item_size } else { 0 });
        let step = step * item_size as isize;
        Ok(Self { pass: ChannelPass::new(nest, Side::Destination, count, step, options)?, buffers })
    }

    /// Plans a copy from buffers with the layout `channel`, each to one index of `destination`'s
    /// `axis`. Positions count items of `item_size` bytes.
    #[doc = example!("assert_eq!(plan.source_count(), 3);")]
    pub fn from_channels(
        channel: &impl SourceLayout,
        destination: &Layout,
        axis: usize,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(1).map_err(|error| error.during("plan"))?;
        let ((shape, parts), (first, count, step)) =
            (channel.shape_and_parts(), first_channel(destination, axis)?);
        check_request("plan", shape, &first, options)?;
        let buffers = Buffers::new(parts, destination, item_size, false)?;
        let nest = Nest::new(parts, &first, item_size, if count > 0 { item_size } else { 0 });
        let step = step * item_size as isize;
        Ok(Self { pass: ChannelPass::new(nest, Side::Source, count, step, options)?, buffers })
    }

    /// The number of buffers that a run reads.
    #[doc = example!("assert_eq!(plan.source_count(), 3);")]
    pub fn source_count(&self) -> usize {
        if self.pass.side == Side::Source { self.pass.count } else { 1 }
    }

    /// The number of buffers that a run writes.
    #[doc = example!("assert_eq!(plan.destination_count(), 1);")]
    pub fn destination_count(&self) -> usize {
        if self.pass.side == Side::Destination { self.pass.count } else { 1 }
    }

    /// The least length in bytes of each buffer that a run reads.
    #[doc = example!("assert_eq!(plan.source_bytes(), 2);")]
    pub fn source_bytes(&self) -> usize {
        self.buffers.source_bytes
    }

    /// The least length in bytes of each buffer that a run writes.
    #[doc = example!("assert_eq!(plan.destination_bytes(), 6);")]
    pub fn destination_bytes(&self) -> usize {
        self.buffers.destination_bytes
    }

    /// Grows `workspace` to what this plan needs, as [`Plan::prepare`](crate::Plan::prepare) does.
    #[doc = example!("plan.prepare(&mut Workspace::new())?;")]
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        self.pass.prepare(workspace)
    }

    /// Copies from `sources` to `destinations`. The side that is not channels is a list of one.
    #[doc = example!(
        "let mut merged = [0; 6];",
        "plan.run_in(&[b\"rR\", b\"gG\", b\"bB\"], &mut [&mut merged], &mut Workspace::new())?;",
        "assert_eq!(&merged, b\"rgbRGB\");"
    )]
    #[inline]
    pub fn run_in<T: NoUninit>(
        &self,
        sources: &[&[T]],
        destinations: &mut [&mut [T]],
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.buffers.check_items::<T>()?;
        self.check_counts(sources.len(), destinations.len())?;
        let read = sources.iter().map(|source| size_of_val(*source)).min();
        let written = destinations.iter().map(|destination| size_of_val(*destination)).min();
        self.buffers.check_lengths(read.unwrap_or(usize::MAX), written.unwrap_or(usize::MAX))?;
        let source = |nth: usize| Address::of(sources[nth].as_ptr());
        let destination = |nth: usize| Address::of(destinations[nth].as_mut_ptr());
        // SAFETY: the slices are long enough, those that are written are apart from all others, and
        // whole items replace whole items.
        unsafe { self.run_on(source, destination, workspace) }
    }

    /// Copies between buffers that are given by the addresses of their position 0.
    ///
    /// # Safety
    ///
    /// As [`Plan::run_raw`](crate::Plan::run_raw), for each buffer. Also, the items of a destination
    /// share no byte with those of another, nor with anything that may be read.
    #[doc = example!(
        "let (planes, mut merged) = ([b\"rR\", b\"gG\", b\"bB\"].map(|it| it.as_ptr()), [0; 6]);",
        "// SAFETY: each buffer holds its layout, and they are apart.",
        "unsafe { plan.run_raw_in(&planes, &[merged.as_mut_ptr()], &mut Workspace::new())? };",
        "assert_eq!(&merged, b\"rgbRGB\");"
    )]
    pub unsafe fn run_raw_in(
        &self,
        sources: &[*const u8],
        destinations: &[*mut u8],
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.check_counts(sources.len(), destinations.len())?;
        // SAFETY: `run_on` has the same conditions.
        unsafe {
            self.run_on(
                |nth| Address::of(sources[nth]),
                |nth| Address::of(destinations[nth]),
                workspace,
            )
        }
    }

    /// # Safety
    ///
    /// As [`run_raw_in`](Self::run_raw_in), for the buffers that the two functions give by their numbers.
    #[inline]
    unsafe fn run_on(
        &self,
        mut source: impl FnMut(usize) -> Address,
        mut destination: impl FnMut(usize) -> Address,
        workspace: &mut Workspace,
    ) -> Result<()> {
        // SAFETY: those are the conditions of a pass, for each channel.
        unsafe {
            match self.pass.side {
                Side::Source => self.pass.run_on(destination(0), source, workspace),
                Side::Destination => self.pass.run_on(source(0), destination, workspace),
            }
        }
    }

    #[inline]
    fn check_counts(&self, sources: usize, destinations: usize) -> Result<()> {
        let planned = (self.source_count(), self.destination_count());
        ensure!(
            (sources, destinations) == planned,
            "run",
            Argument,
            "the plan copies from {} buffers to {}, not from {sources} to {destinations}",
            planned.0,
            planned.1
        );
        Ok(())
    }
}

/// The layout of index 0 of `axis`, and that axis's size and step.
fn first_channel(layout: &Layout, axis: usize) -> Result<(Layout, usize, isize)> {
    check_axis("plan", axis, layout.rank())?;
    let mut axes: PerAxis<_> = layout.axes().collect();
    let (count, step) = axes.remove(axis);
    Ok((Layout::from_axes("plan", axes, layout.base())?, count, step))
}

/// A line for the channels, and those that a [`Plan`](crate::Plan) prints. The wording may change.
impl fmt::Display for ChannelPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pass.fmt(f)
    }
}
