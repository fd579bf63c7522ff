//! A planned chain, and running it on buffers that may overlap.

#![allow(unsafe_code)]

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{NoUninit, Pod};
use smallvec::SmallVec;

use super::links::Chain;
use super::region::Need;
use super::schedule::{Input, Job, OPERATION, Schedule};
use crate::allocate::reserve;
use crate::error::{Result, ensure};
use crate::layout::{Layout, PerAxis};
use crate::plan::Options;
use crate::run::{Plan, share_a_byte};

/// A [`Chain`] and a destination's layout, planned once to be run on any number of buffers.
///
/// A plan holds no pointers, and can be shared between threads. It prints what it will do, starting
/// with the number of passes. A run of one pass takes at most 2 MB a thread.
///
/// ```
/// use restride::{Chain, Number, Operation, Options};
///
/// let roll = Operation::Roll { shifts: vec![1], axes: None };
/// let plan = Chain::dense([3], Number::U8)?.then(roll)?.plan(Options::new())?;
/// assert!(plan.to_string().starts_with("passes: 1"));
/// let mut rolled = [0; 3];
/// plan.run_bytes(&[b"abc"], &mut rolled)?;
/// assert_eq!(&rolled, b"cab");
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone)]
pub struct ChainPlan(Arc<(Job, Schedule)>);

impl Chain {
    /// Plans to write the result densely, in C order.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([2, 3], Number::F32)?.plan(Options::new())?.destination_bytes(), 24);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn plan(&self, options: Options) -> Result<ChainPlan> {
        let dense = Layout::c_order(self.shape())?.in_bytes(self.dtype().size());
        ChainPlan::new(self, &dense.map_err(|error| error.during(OPERATION))?, options)
    }
}

impl ChainPlan {
    /// Plans to write the result under `destination`, whose positions count bytes. It must have the
    /// result's shape, and pass [`Layout::check_writable`].
    ///
    /// ```
    /// # use restride::{Chain, ChainPlan, Layout, Number, Options};
    /// let every_other = Layout::new([2], [2], 0)?;
    /// let plan = ChainPlan::new(&Chain::dense([2], Number::U8)?, &every_other, Options::new())?;
    /// let mut spaced = *b"...";
    /// plan.run_bytes(&[b"ab"], &mut spaced)?;
    /// assert_eq!(&spaced, b"a.b");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn new(chain: &Chain, destination: &Layout, options: Options) -> Result<Self> {
        Self::of(Job::new(chain, destination, options))
    }

    /// Plans a box of the result, from buffers that hold only some items of some sources. `held`
    /// comes by rising number of source, and a run takes one address for each of its entries.
    ///
    /// It is for this project's front ends, and may change.
    #[doc(hidden)]
    pub fn for_region(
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
            ..Job::new(chain, destination, options)
        })
    }

    pub(super) fn of(mut job: Job) -> Result<Self> {
        let schedule = job.schedule()?;
        Ok(Self(Arc::new((job, schedule))))
    }

    pub(super) fn job(&self) -> &Job {
        &self.0.0
    }

    fn schedule(&self) -> &Schedule {
        &self.0.1
    }

    /// The number of passes over the data. All but the last fill a temporary array.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::U8)?.plan(Options::new())?.passes(), 1);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn passes(&self) -> usize {
        if let Schedule::Passes { stages, .. } = self.schedule() { stages.len() + 1 } else { 1 }
    }

    /// The most threads that a run uses.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// let plan = Chain::dense([3], Number::U8)?.plan(Options::new().threads(8))?;
    /// assert_eq!(plan.threads(), 1); // Too small to share out.
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn threads(&self) -> usize {
        match self.schedule() {
            Schedule::Nothing => 1,
            Schedule::Copy(_, plan) => plan.threads(),
            Schedule::Passes { stages, last, .. } => {
                stages.iter().map(|stage| stage.pass.threads).fold(last.threads, usize::max)
            }
        }
    }

    /// The number of buffers that a run reads.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// let pair = Chain::stack(vec![Chain::dense([3], Number::U8)?; 2], 0)?;
    /// assert_eq!(pair.plan(Options::new())?.source_count(), 2);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn source_count(&self) -> usize {
        self.job().inputs.len()
    }

    /// The length in bytes of the shortest buffer for a source. It panics if there is no such source.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::F32)?.plan(Options::new())?.source_bytes(0), 12);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn source_bytes(&self, source: usize) -> usize {
        let Input { layout, item_size } = &self.job().inputs[source];
        layout.max_position().map_or(0, |last| last + item_size)
    }

    /// The length in bytes of the shortest destination buffer.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::F32)?.plan(Options::new())?.destination_bytes(), 12);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn destination_bytes(&self) -> usize {
        let Job { chain, destination, .. } = self.job();
        destination.max_position().map_or(0, |last| last + chain.dtype().size())
    }

    /// The most bytes that a run holds in temporary arrays, if its two sides do not overlap. A
    /// plan for a region holds none.
    ///
    /// It is for this project's front ends, and may change.
    #[doc(hidden)]
    pub fn temporary_bytes(&self) -> usize {
        self.schedule().temporary_bytes()
    }

    /// Runs on slices whose items have the planned sizes, one slice for each source.
    ///
    /// ```
    /// # use restride::{Astype, Chain, Number, Operation, Options};
    /// let widen = Chain::dense([2], Number::I16)?.then(Operation::Astype(Astype::new(Number::F64)))?;
    /// let mut wide = [0.0_f64; 2];
    /// widen.plan(Options::new())?.run(&[&[-1_i16, 2]], &mut wide)?;
    /// assert_eq!(wide, [-1.0, 2.0]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run<S: NoUninit, D: Pod>(&self, sources: &[&[S]], destination: &mut [D]) -> Result<()> {
        let Job { chain, inputs, .. } = self.job();
        let read = inputs.iter().map(|input| ("reads", input.item_size, size_of::<S>()));
        for (verb, planned, size) in read.chain([("writes", chain.dtype().size(), size_of::<D>())])
        {
            ensure!(
                planned == size,
                "run",
                Argument,
                "the plan {verb} items of {planned} bytes, not {size}"
            );
        }
        let sources = sources.iter().map(|source| (source.as_ptr().cast(), size_of_val(*source)));
        let len = size_of_val(destination);
        // SAFETY: these are the slices' bytes, which are all initialised. Any bytes are a `D`.
        unsafe { self.run_checked(sources, destination.as_mut_ptr().cast(), len) }
    }

    /// Runs on buffers of bytes, which need no alignment, whatever the types of the items.
    ///
    /// ```
    /// # use restride::{Chain, Dtype, Options};
    /// let pairs = Chain::stack(vec![Chain::dense([2], Dtype::opaque(2))?; 2], 1)?;
    /// let mut joined = [0; 8];
    /// pairs.plan(Options::new())?.run_bytes(&[b"aabb", b"AABB"], &mut joined)?;
    /// assert_eq!(&joined, b"aaAAbbBB");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run_bytes(&self, sources: &[&[u8]], destination: &mut [u8]) -> Result<()> {
        let sources = sources.iter().map(|source| (source.as_ptr(), source.len()));
        // SAFETY: these are the slices' bytes.
        unsafe { self.run_checked(sources, destination.as_mut_ptr(), destination.len()) }
    }

    /// # Safety
    ///
    /// Each source can be read and the destination written for its length, and they are apart.
    unsafe fn run_checked(
        &self,
        sources: impl ExactSizeIterator<Item = (*const u8, usize)>,
        destination: *mut u8,
        len: usize,
    ) -> Result<()> {
        self.check_count(sources.len())?;
        let mut addresses = SmallVec::<[_; 4]>::new();
        for (nth, (address, len)) in sources.enumerate() {
            let needed = self.source_bytes(nth);
            ensure!(
                needed <= len,
                "run",
                OutOfBounds,
                "source {nth} needs {needed} bytes, but its buffer has {len}"
            );
            addresses.push(address);
        }
        let needed = self.destination_bytes();
        ensure!(
            needed <= len,
            "run",
            OutOfBounds,
            "the destination needs {needed} bytes, but its buffer has {len}"
        );
        // SAFETY: there is a buffer for each input, all are long enough, and the sides are apart.
        unsafe { self.schedule().run(&addresses, destination) }
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let count = self.source_count();
        ensure!(given == count, "run", Argument, "the plan reads {count} sources, not {given}");
        Ok(())
    }

    /// Runs on the addresses of position 0 of each source and of the destination, which need no
    /// alignment. If the destination overlaps any source, the result is as if all sources were read
    /// first. That takes a copy of those sources or of the result, whichever is smaller.
    ///
    /// # Safety
    ///
    /// As [`Plan::run_raw`], for each source.
    ///
    /// ```
    /// # use restride::{Chain, Number, Operation, Options};
    /// let roll = Operation::Roll { shifts: vec![1], axes: None };
    /// let plan = Chain::dense([3], Number::U8)?.then(roll)?.plan(Options::new())?;
    /// let mut letters = *b"abc";
    /// let start = letters.as_mut_ptr();
    /// // SAFETY: the buffer holds both layouts.
    /// unsafe { plan.run_raw(&[start], start)? };
    /// assert_eq!(&letters, b"cab");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn run_raw(&self, sources: &[*const u8], destination: *mut u8) -> Result<()> {
        self.check_count(sources.len())?;
        let job = self.job();
        let written = (destination.cast_const(), &job.destination, job.chain.dtype().size());
        let read = |nth: usize| (sources[nth], &job.inputs[nth].layout, job.inputs[nth].item_size);
        let near: Vec<_> = match self.schedule() {
            Schedule::Passes { .. } => {
                (0..sources.len()).filter(|&nth| spans_meet(read(nth), written)).collect()
            }
            _ => Vec::new(),
        };
        let overlapped: Vec<_> =
            near.iter().copied().filter(|&nth| share_a_byte(read(nth), written)).collect();
        // One thread may not load a source's gaps while another writes the destination's items there.
        let are_apart = near.is_empty() || overlapped.is_empty() && self.threads() == 1;
        // SAFETY: the memory is as promised. The schedule runs as it is only if the sides are
        // apart, or if it is one copy, which minds overlap itself.
        unsafe {
            if are_apart {
                return self.schedule().run(sources, destination);
            }
            let job = Job { options: job.options.load_gaps(false), ..job.clone() };
            run_overlapping(job, &overlapped, sources, destination)
        }
    }
}

/// Whether two arrays, each an origin, a layout in bytes and a size of item, reach into each other.
pub(crate) fn spans_meet(
    one: (*const u8, &Layout, usize),
    other: (*const u8, &Layout, usize),
) -> bool {
    let span = |(origin, layout, size): (*const u8, &Layout, usize)| {
        let (low, high) = layout.min_position().zip(layout.max_position())?;
        Some(origin.addr().wrapping_add(low)..origin.addr().wrapping_add(high + size))
    };
    span(one)
        .zip(span(other))
        .is_some_and(|(one, other)| one.start < other.end && other.start < one.end)
}

/// The items of a layout, without their repeats along replicated axes.
fn distinct(layout: &Layout) -> Result<Layout> {
    let shape = layout.axes().map(|(size, step)| if step == 0 { 1 } else { size });
    Layout::new(shape.collect::<PerAxis<_>>(), layout.steps(), layout.base())
}

/// Memory that holds a copy of each distinct item of a source, and the layout of the source there.
///
/// # Safety
///
/// The source can be read as [`Plan::run_raw`] asks.
pub(crate) unsafe fn save(
    source: *const u8,
    layout: &Layout,
    item_size: usize,
    options: Options,
) -> Result<(Vec<u8>, Layout)> {
    let items = distinct(layout)?;
    let dense = Layout::c_order(items.shape())?.in_bytes(item_size)?;
    let plan = Plan::with_byte_steps(&items, &dense, item_size, options)?;
    let mut copy = reserve::<u8>("copy", plan.destination_bytes())?;
    // SAFETY: these are the source's items, and the new memory has room for their dense copy.
    unsafe { plan.run_raw(source, copy.as_mut_ptr())? };
    Ok((copy, dense.broadcast(layout.shape())?))
}

/// # Safety
///
/// As [`ChainPlan::run_raw`]. The destination shares no byte with an input that is not `overlapped`.
#[cold]
unsafe fn run_overlapping(
    mut job: Job,
    overlapped: &[usize],
    sources: &[*const u8],
    destination: *mut u8,
) -> Result<()> {
    let (item_size, options) = (job.chain.dtype().size(), job.options);
    let mut saved_bytes = 0_usize;
    for Input { layout, item_size } in overlapped.iter().map(|&nth| &job.inputs[nth]) {
        let bytes = distinct(layout)?.item_count()?.saturating_mul(*item_size);
        saved_bytes = saved_bytes.saturating_add(bytes);
    }

    if job.destination.item_count()? * item_size < saved_bytes {
        let held_layout = Layout::c_order(job.destination.shape())?.in_bytes(item_size)?;
        let restore = Plan::with_byte_steps(&held_layout, &job.destination, item_size, options)?;
        let mut held = reserve::<u8>("copy", restore.source_bytes())?;
        job.destination = held_layout;
        // SAFETY: the new memory holds the dense result, and is filled before it is read.
        return unsafe {
            job.schedule()?.run(sources, held.as_mut_ptr())?;
            restore.run_raw(held.as_ptr(), destination)
        };
    }

    let (mut sources, mut held) = (sources.to_vec(), Vec::new());
    for &nth in overlapped {
        let Input { layout, item_size } = &mut job.inputs[nth];
        let copy;
        // SAFETY: the source's items can be read.
        (copy, *layout) = unsafe { save(sources[nth], layout, *item_size, options)? };
        sources[nth] = copy.as_ptr();
        held.push(copy);
    }
    // SAFETY: each source that overlapped has been replaced by its copy, which `held` keeps.
    unsafe { job.schedule()?.run(&sources, destination) }
}

impl fmt::Display for ChainPlan {
    /// The number of passes, then for each its kernels, tiles, stores and threads. The wording may
    /// change.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schedule().fmt(f)
    }
}

impl fmt::Debug for ChainPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Job { chain, destination, .. } = self.job();
        let mut fields = f.debug_struct("ChainPlan");
        fields.field("chain", chain).field("destination", destination).finish_non_exhaustive()
    }
}
