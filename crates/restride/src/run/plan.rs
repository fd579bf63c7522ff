//! The one kind of plan, and the ways to make one.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::checks::{Sizes, check_request};
use crate::chain::{Chain, Survey, buffer_bytes};
use crate::error::{Result, ensure};
use crate::kernel::{Backend, Side};
use crate::layout::{Layout, PerAxis, check_axis};
use crate::nested::SourceLayout;
use crate::plan::{ChannelPass, CopyPass, Job, Kernel, Nest, OPERATION, Options, Pass, Passes};
use crate::trace::{Input, Need};

/// A job that was checked and planned once, to be run on any number of buffers.
///
/// [`Chain::plan`] plans any job. [`Plan::new`] is the quick way for a copy between two layouts. A
/// plan holds no pointers, and can be shared between threads. It prints what it will do.
///
/// ```
/// use restride::{Layout, Options, Plan};
///
/// let pixels = Layout::c_order([1, 2, 3])?.permute([2, 0, 1])?;
/// let plan = Plan::new(&pixels, &Layout::c_order([3, 1, 2])?, size_of::<u8>(), Options::new())?;
/// let mut planes = [0_u8; 6];
/// plan.run(b"rgbRGB", &mut planes)?;
/// assert_eq!(&planes, b"rRgGbB");
/// # Ok::<(), restride::Error>(())
/// ```
///
/// | To run on | Call |
/// |---|---|
/// | One source and one destination, with a plan from [`new`](Self::new) | [`run`](Self::run) |
/// | The same as bytes, with any plan | [`run_bytes`](Self::run_bytes) |
/// | Lists of sources and destinations, with any plan | [`run_lists`](Self::run_lists) |
/// | Addresses, which may overlap | [`run_raw`](Self::run_raw), [`run_raw_lists`](Self::run_raw_lists) |
/// | A [`Workspace`](crate::Workspace) of your own, so that nothing allocates | [`prepare`](Self::prepare), and the methods that end in `_in` |
#[derive(Clone)]
pub struct Plan(pub(super) Work);

/// A single layout needs no chain, which would take longer to build than a small copy takes to run.
#[derive(Clone)]
pub(super) enum Work {
    Copy(CopyPass, Options, Sizes),
    Channels(ChannelPass, Sizes),
    Chain(Arc<PlannedJob>),
}

pub(super) struct PlannedJob {
    pub job: Job,
    pub passes: Passes,
    /// The length of the shortest buffer for each input, which each run checks.
    pub source_bytes: Box<[usize]>,
}

impl Chain {
    /// Plans to write the result densely, in C order.
    pub fn plan(&self, options: Options) -> Result<Plan> {
        let dense = Layout::c_order(self.shape())?.in_bytes(self.dtype().size());
        self.plan_into(&dense.map_err(|error| error.during(OPERATION))?, options)
    }

    /// Plans to write the result under `destination`, whose positions count bytes. It must have the
    /// result's shape, and pass [`Layout::check_writable`].
    ///
    /// ```
    /// # use restride::{Chain, Layout, Number, Options};
    /// let every_other = Layout::new([2], [2], 0)?;
    /// let plan = Chain::dense([2], Number::U8)?.plan_into(&every_other, Options::new())?;
    /// let mut spaced = *b"...";
    /// plan.run_bytes(b"ab", &mut spaced)?;
    /// assert_eq!(&spaced, b"a.b");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn plan_into(&self, destination: &Layout, options: Options) -> Result<Plan> {
        Plan::of(Job::new(self, destination, options)?)
    }

    /// Plans to write each index of `axis` to a buffer of its own, densely and in C order.
    ///
    /// ```
    /// use restride::{Astype, Chain, Number, Operation, Options};
    ///
    /// let floats = Operation::Astype(Astype::new(Number::F32).scale(0.5));
    /// let plan = Chain::dense([3, 2], Number::I16)?.then(floats)?.plan_channels(1, Options::new())?;
    /// let (mut left, mut right) = ([0.0_f32; 3], [0.0; 3]);
    /// plan.run_lists(&[&[2_i16, -2, 4, -4, 6, -6]], &mut [&mut left, &mut right])?;
    /// assert_eq!((left, right), ([1.0, 2.0, 3.0], [-1.0, -2.0, -3.0]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn plan_channels(&self, axis: usize, options: Options) -> Result<Plan> {
        check_axis(OPERATION, axis, self.shape().len())?;
        let mut shape = PerAxis::from_slice(self.shape());
        shape.remove(axis);
        let dense = Layout::c_order(shape)?.in_bytes(self.dtype().size());
        self.plan_channels_into(axis, &dense.map_err(|error| error.during(OPERATION))?, options)
    }

    /// As [`plan_channels`](Self::plan_channels), for buffers with the layout `channel`. Its
    /// positions count bytes, and its shape is the result's without `axis`.
    pub fn plan_channels_into(
        &self,
        axis: usize,
        channel: &Layout,
        options: Options,
    ) -> Result<Plan> {
        Plan::of(Job::to_channels(self, axis, channel, options)?)
    }
}

impl Plan {
    /// Plans a copy between layouts whose positions count items of `item_size` bytes.
    ///
    /// The shapes must be equal, and the destination must pass [`Layout::check_writable`]. Each
    /// thread keeps its recent copies, so planning one again for the same steps costs little.
    pub fn new(
        source: &impl SourceLayout,
        destination: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(1).map_err(|error| error.during(OPERATION))?;
        Self::of_copy(source.shape_and_parts(), destination, item_size, false, options)
    }

    /// Plans a copy between layouts whose positions count bytes, for items that are not a whole
    /// number of items apart. Such a plan runs only on bytes.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// // The last two bytes of each three-byte record.
    /// let (field, packed) = (Layout::new([2], [3], 1)?, Layout::new([2], [2], 0)?);
    /// let mut values = [0; 4];
    /// Plan::with_byte_steps(&field, &packed, 2, Options::new())?.run_bytes(b".ab.cd", &mut values)?;
    /// assert_eq!(&values, b"abcd");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn with_byte_steps(
        source: &impl SourceLayout,
        destination: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(item_size).map_err(|error| error.during(OPERATION))?;
        Self::of_copy(source.shape_and_parts(), destination, item_size, true, options)
    }

    #[inline(always)]
    fn of_copy(
        (shape, parts): (&[usize], &Layout),
        destination: &Layout,
        item_size: usize,
        counts_bytes: bool,
        options: Options,
    ) -> Result<Self> {
        check_request(OPERATION, shape, destination, options)?;
        let sizes = Sizes::new(parts, destination, item_size, counts_bytes)?;
        let pass = CopyPass::new(Nest::new(parts, destination, sizes.scale(), item_size), options)?;
        Ok(Self(Work::Copy(pass, options, sizes)))
    }

    /// Plans a copy of each index of `source`'s `axis` to a buffer of its own, as audio interfaces
    /// and video codecs hold channels. Each has the layout `channel`, whose shape is the source's
    /// without that axis. Positions count items of `item_size` bytes.
    ///
    /// ```
    /// use restride::{Layout, Options, Plan};
    ///
    /// let (frames, channel) = (Layout::c_order([3, 2])?, Layout::c_order([3])?);
    /// let plan = Plan::to_channels(&frames, 1, &channel, size_of::<i16>(), Options::new())?;
    /// let (mut left, mut right) = ([0_i16; 3], [0; 3]);
    /// plan.run_lists(&[&[1_i16, -1, 2, -2, 3, -3]], &mut [&mut left, &mut right])?;
    /// assert_eq!((left, right), ([1, 2, 3], [-1, -2, -3]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn to_channels(
        source: &Layout,
        axis: usize,
        channel: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        channel.check_writable(1).map_err(|error| error.during(OPERATION))?;
        let (first, count, step) = first_channel(source, axis)?;
        check_request(OPERATION, first.shape(), channel, options)?;
        let sizes = Sizes::new(source, channel, item_size, false)?;
        let nest = Nest::new(&first, channel, item_size, if count > 0 { item_size } else { 0 });
        let step = step * item_size as isize;
        Ok(Self(Work::Channels(
            ChannelPass::new(nest, Side::Destination, count, step, options)?,
            sizes,
        )))
    }

    /// The reverse of [`to_channels`](Self::to_channels).
    pub fn from_channels(
        channel: &impl SourceLayout,
        destination: &Layout,
        axis: usize,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(1).map_err(|error| error.during(OPERATION))?;
        let ((shape, parts), (first, count, step)) =
            (channel.shape_and_parts(), first_channel(destination, axis)?);
        check_request(OPERATION, shape, &first, options)?;
        let sizes = Sizes::new(parts, destination, item_size, false)?;
        let nest = Nest::new(parts, &first, item_size, if count > 0 { item_size } else { 0 });
        let step = step * item_size as isize;
        Ok(Self(Work::Channels(ChannelPass::new(nest, Side::Source, count, step, options)?, sizes)))
    }

    /// Plans a box of a chain's result, from buffers that hold only some items of some sources.
    /// `held` comes by rising number of source, and a run takes one buffer for each of its entries.
    pub(crate) fn for_region(
        chain: &Chain,
        region: &[Range<usize>],
        held: &[(Need, Layout)],
        destination: &Layout,
        options: Options,
    ) -> Result<Self> {
        let sources = held.iter().map(|(need, _)| need.source).chain([chain.source_count()]);
        ensure!(
            sources.is_sorted_by(|one, next| one < next),
            OPERATION,
            Argument,
            "the buffers must hold sources of the chain, in rising order"
        );
        let input = |(_, layout): &(_, Layout)| Input { layout: layout.clone(), item_size: 0 };
        Self::of(Job {
            region: Some((region.to_vec(), held.iter().map(|(need, _)| need.clone()).collect())),
            inputs: held.iter().map(input).collect(),
            ..Job::new(chain, destination, options)?
        })
    }

    /// Plans a chain whose sources lie under these layouts, in place of their own.
    pub(crate) fn with_sources(
        chain: &Chain,
        sources: &[Layout],
        destination: &Layout,
        options: Options,
    ) -> Result<Self> {
        let (survey, mut job) = (Survey::new(chain, false), Job::new(chain, destination, options)?);
        let shapes = survey.sources.iter().map(|source| source.shape());
        ensure!(
            shapes.eq(sources.iter().map(Layout::shape)),
            OPERATION,
            Shape,
            "the layouts must have the sources' shapes"
        );
        for (source, layout) in survey.sources.iter().zip(sources) {
            let item_size = source.dtype().size();
            buffer_bytes(OPERATION, layout, item_size)?;
            job.inputs.push(Input { layout: layout.clone(), item_size });
        }
        Self::of_surveyed(Job { has_room: true, ..job }, &survey)
    }

    pub(super) fn of(job: Job) -> Result<Self> {
        let chain = job.chain.clone();
        let survey = job.survey(&chain);
        Self::of_surveyed(job, &survey)
    }

    pub(super) fn of_surveyed(mut job: Job, survey: &Survey<'_>) -> Result<Self> {
        let (passes, source_bytes) =
            (job.plan_surveyed(survey)?, job.inputs.iter().map(Input::bytes).collect());
        Ok(Self(Work::Chain(Arc::new(PlannedJob { job, passes, source_bytes }))))
    }

    /// The copy that is all that the plan does, if it is.
    pub(super) fn only_copy(&self) -> Option<&CopyPass> {
        match &self.0 {
            Work::Copy(pass, ..) | Work::Channels(ChannelPass { pass, .. }, _) => Some(pass),
            Work::Chain(planned) => match &planned.passes.last {
                Pass::Copy(_, pass) if planned.passes.temporaries.is_empty() => Some(pass),
                _ => None,
            },
        }
    }

    /// The family of kernels that moves the data.
    pub fn kernel(&self) -> Kernel {
        self.only_copy().map_or(Kernel::Several, CopyPass::kernel)
    }

    /// The instruction set that the kernels use.
    pub fn backend(&self) -> Backend {
        match &self.0 {
            Work::Copy(pass, ..) | Work::Channels(ChannelPass { pass, .. }, _) => pass.backend,
            Work::Chain(planned) => planned.job.options.chosen_backend(),
        }
    }

    /// The most threads that a run uses. A small job takes one, whatever the options allow.
    pub fn threads(&self) -> usize {
        match &self.0 {
            Work::Copy(pass, ..) | Work::Channels(ChannelPass { pass, .. }, _) => pass.threads,
            Work::Chain(planned) => planned.passes.threads(),
        }
    }

    /// The number of passes over the data. All but the last fill a temporary array.
    pub fn passes(&self) -> usize {
        if let Work::Chain(planned) = &self.0 { planned.passes.temporaries.len() + 1 } else { 1 }
    }

    /// The most bytes that a run holds in temporary arrays, if its two sides do not overlap. A
    /// plan for a region holds none.
    pub(crate) fn temporary_bytes(&self) -> usize {
        if let Work::Chain(planned) = &self.0 { planned.passes.temporary_bytes() } else { 0 }
    }

    /// The number of buffers that a run reads.
    #[inline]
    pub fn source_count(&self) -> usize {
        match &self.0 {
            Work::Channels(ChannelPass { side: Side::Source, count, .. }, _) => *count,
            Work::Chain(planned) => planned.source_bytes.len(),
            _ => 1,
        }
    }

    /// The number of buffers that a run writes.
    #[inline]
    pub fn destination_count(&self) -> usize {
        match &self.0 {
            Work::Channels(ChannelPass { side: Side::Destination, count, .. }, _) => *count,
            Work::Chain(planned) => planned.job.destinations.count,
            _ => 1,
        }
    }

    /// The length in bytes of the shortest buffer for a source. It is 0 if there is no such source.
    #[inline]
    pub fn source_bytes(&self, source: usize) -> usize {
        match &self.0 {
            _ if source >= self.source_count() => 0,
            Work::Copy(.., sizes) | Work::Channels(_, sizes) => sizes.source_bytes,
            Work::Chain(planned) => planned.source_bytes[source],
        }
    }

    /// The length in bytes of the shortest buffer for each destination.
    #[inline]
    pub fn destination_bytes(&self) -> usize {
        match &self.0 {
            Work::Copy(.., sizes) | Work::Channels(_, sizes) => sizes.destination_bytes,
            Work::Chain(planned) => planned.job.destinations.bytes,
        }
    }
}

/// The layout of index 0 of `axis`, and that axis's size and step.
fn first_channel(layout: &Layout, axis: usize) -> Result<(Layout, usize, isize)> {
    check_axis(OPERATION, axis, layout.rank())?;
    let mut axes: PerAxis<_> = layout.axes().collect();
    let (count, step) = axes.remove(axis);
    Ok((Layout::from_axes(OPERATION, axes, layout.base())?, count, step))
}

/// A line each for the kernels, the loops, the tiles, the stores and the threads. The plan of a chain
/// starts with its number of passes. The wording may change.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Work::Copy(pass, ..) => pass.fmt(f),
            Work::Channels(pass, _) => pass.fmt(f),
            Work::Chain(planned) => planned.passes.fmt(f),
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plan").field(&self.to_string()).finish()
    }
}
