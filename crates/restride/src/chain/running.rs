//! Running a planned chain on buffers, which may overlap.

#![allow(unsafe_code)]

use bytemuck::{NoUninit, Pod};

use super::cursor::Buffers;
use super::memory::Memory;
use super::plan::ChainPlan;
use super::schedule::{Input, Job, Schedule};
use crate::allocate::{grow, reserve};
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::run::{Plan, Workspace, distinct, save, share_a_byte, spans_meet};

impl ChainPlan {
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
        Workspace::with_spare(|spare| self.run_in(sources, destination, spare))
    }

    /// Grows `workspace` to what this plan needs. Its runs in that workspace then allocate nothing,
    /// take no lock and make no system call, unless their two sides lie in the same memory.
    ///
    /// It fails if no workspace can give that promise: when the plan has several threads, or the
    /// result breaks into so many unlike pieces that each run plans them anew.
    ///
    /// ```
    /// use restride::{Astype, Chain, Number, Operation, Options, Workspace};
    ///
    /// // 256 frames of stereo sound, to a plane of floats for each channel.
    /// let planes = Chain::dense([256, 2], Number::I16)?.then(Operation::Permute(vec![1, 0]))?;
    /// let floats = planes.then(Operation::Astype(Astype::new(Number::F32)))?;
    /// let plan = floats.plan(Options::new().threads(1))?;
    /// let mut workspace = Workspace::new();
    /// plan.prepare(&mut workspace)?;
    ///
    /// // This part could run in an audio callback.
    /// let mut result = [0.0_f32; 512];
    /// plan.run_in(&[&[7_i16; 512]], &mut result, &mut workspace)?;
    /// assert_eq!(result, [7.0; 512]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        let threads = self.threads();
        ensure!(
            threads == 1,
            "prepare",
            Argument,
            "each run must allocate to start its {threads} threads; plan the chain for one thread"
        );
        self.schedule().prepare(self.source_count(), workspace)
    }

    /// [`run`](Self::run) in the caller's workspace. [`prepare`](Self::prepare) has an example.
    #[inline]
    pub fn run_in<S: NoUninit, D: Pod>(
        &self,
        sources: &[&[S]],
        destination: &mut [D],
        workspace: &mut Workspace,
    ) -> Result<()> {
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
        unsafe { self.run_checked(sources, (destination.as_mut_ptr().cast(), len), workspace) }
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
        let destination = (destination.as_mut_ptr(), destination.len());
        // SAFETY: these are the slices' bytes.
        Workspace::with_spare(|spare| unsafe { self.run_checked(sources, destination, spare) })
    }

    /// # Safety
    ///
    /// Each source can be read and the destination written for its length, and they are apart.
    unsafe fn run_checked(
        &self,
        sources: impl ExactSizeIterator<Item = (*const u8, usize)>,
        (destination, len): (*mut u8, usize),
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.check_count(sources.len())?;
        let needed = self.destination_bytes();
        ensure!(
            needed <= len,
            "run",
            OutOfBounds,
            "the destination needs {needed} bytes, but its buffer has {len}"
        );
        Memory::within(workspace, |memory, workspace| {
            grow(&mut memory.sources, sources.len(), std::ptr::null())?;
            for (nth, (address, len)) in sources.enumerate() {
                let needed = self.source_bytes(nth);
                ensure!(
                    needed <= len,
                    "run",
                    OutOfBounds,
                    "source {nth} needs {needed} bytes, but its buffer has {len}"
                );
                memory.sources[nth] = address;
            }
            let addresses = std::mem::take(&mut memory.sources);
            let buffers = Buffers { sources: &addresses[..self.source_count()], destination };
            // SAFETY: there is a buffer for each input, all are long enough, and the sides are apart.
            let outcome = unsafe { self.schedule().run(buffers, memory, workspace) };
            memory.sources = addresses;
            outcome
        })
    }

    #[inline]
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
        // SAFETY: the conditions are the same.
        Workspace::with_spare(|spare| unsafe { self.run_raw_in(sources, destination, spare) })
    }

    /// [`run_raw`](Self::run_raw) in the caller's workspace.
    ///
    /// # Safety
    ///
    /// As [`run_raw`](Self::run_raw).
    ///
    /// ```
    /// # use restride::{Chain, Number, Operation, Options, Workspace};
    /// let roll = Operation::Roll { shifts: vec![1], axes: None };
    /// let plan = Chain::dense([3], Number::U8)?.then(roll)?.plan(Options::new())?;
    /// let mut rolled = [0; 3];
    /// // SAFETY: each buffer holds its layout.
    /// unsafe { plan.run_raw_in(&[b"abc".as_ptr()], rolled.as_mut_ptr(), &mut Workspace::new())? };
    /// assert_eq!(&rolled, b"cab");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn run_raw_in(
        &self,
        sources: &[*const u8],
        destination: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.check_count(sources.len())?;
        let job = self.job();
        let written = (destination.cast_const(), &job.destination, job.chain.dtype().size());
        let read = |nth: usize| (sources[nth], &job.inputs[nth].layout, job.inputs[nth].item_size);
        let overlaps = |nth: &usize| share_a_byte(read(*nth), written);
        // One thread may not load a source's gaps while another writes the destination's items there.
        let is_in_the_way =
            |nth| spans_meet(read(nth), written) && (self.threads() > 1 || overlaps(&nth));
        let are_apart = !matches!(self.schedule(), Schedule::Passes { .. })
            || !(0..sources.len()).any(is_in_the_way);
        // SAFETY: the memory is as promised. The schedule runs as it is only if the sides are
        // apart, or if it is one copy, which minds overlap itself.
        Memory::within(workspace, |memory, workspace| unsafe {
            let mut run = |schedule: &Schedule, sources: &[*const u8], destination| {
                schedule.run(Buffers { sources, destination }, memory, workspace)
            };
            if are_apart {
                return run(self.schedule(), sources, destination);
            }
            let job = Job { options: job.options.load_gaps(false), ..job.clone() };
            let overlapped = Vec::from_iter((0..sources.len()).filter(overlaps));
            run_overlapping(job, &overlapped, sources, destination, run)
        })
    }
}

/// # Safety
///
/// As [`ChainPlan::run_raw`]. The destination shares no byte with an input that is not `overlapped`.
/// `run` is given only buffers that meet the conditions of [`Schedule::run`].
#[cold]
unsafe fn run_overlapping(
    mut job: Job,
    overlapped: &[usize],
    sources: &[*const u8],
    destination: *mut u8,
    run: impl FnOnce(&Schedule, &[*const u8], *mut u8) -> Result<()>,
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
            run(&job.schedule()?, sources, held.as_mut_ptr())?;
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
    // Each source that overlapped has been replaced by its copy, which `held` keeps.
    run(&job.schedule()?, &sources, destination)
}
