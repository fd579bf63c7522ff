//! Running a plan on buffers.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{NoUninit, Pod};

use super::cursor::Buffers;
use super::memory::ChainMemory;
use super::overlap::{run_chain, run_copy};
use super::plan::{Plan, Work};
use super::workspace::Workspace;
use crate::allocate::grow;
use crate::error::{Error, Result, ensure, fault};
use crate::kernel::{Address, Shares, Side};
use crate::plan::{CopyPass, Options};

/// A part of one run of a plan, from [`Plan::split`], to be run on any thread.
#[derive(Debug)]
#[must_use = "a part copies nothing until it is run"]
pub struct Part<'a> {
    pass: &'a CopyPass,
    shares: Shares,
    own_shares: Range<usize>,
    /// Position 0 of the source and of the destination.
    origins: (Address, Address),
    borrow: PhantomData<&'a mut [u8]>,
}

impl Part<'_> {
    /// Copies this part. It fails only if its buffers, of at most 2 MB, cannot be allocated.
    pub fn run(self) -> Result<()> {
        let Self { pass, shares, own_shares, origins, .. } = self;
        Workspace::with_spare(|workspace| {
            // SAFETY: the part borrows two buffers that were checked, and no other has its shares.
            unsafe { pass.run_shares(&shares, own_shares, origins, &mut workspace.copies) }
        })
    }
}

impl Plan {
    /// Copies from `source` to `destination`, whose items have the planned size. The plan must come
    /// from [`new`](Self::new), since only that is sure to write nothing but the source's items.
    pub fn run<T: NoUninit>(&self, source: &[T], destination: &mut [T]) -> Result<()> {
        let (pass, _) = self.checked_copy(source, destination)?;
        // SAFETY: the two slices are long enough and apart, and whole items replace whole items.
        unsafe { pass.run_once(source.as_ptr().cast(), destination.as_mut_ptr().cast()) }
    }

    /// [`run`](Self::run), in a workspace of your own.
    pub fn run_in<T: NoUninit>(
        &self,
        source: &[T],
        destination: &mut [T],
        workspace: &mut Workspace,
    ) -> Result<()> {
        let (pass, _) = self.checked_copy(source, destination)?;
        // SAFETY: the two slices are long enough and apart, and whole items replace whole items.
        unsafe {
            pass.run(source.as_ptr().cast(), destination.as_mut_ptr().cast(), &mut workspace.copies)
        }
    }

    /// [`run`](Self::run) within one buffer, as if the whole source were read first.
    pub fn run_within<T: NoUninit>(&self, items: &mut [T]) -> Result<()> {
        let ((pass, options), origin) =
            (self.checked_copy(items, items)?, items.as_mut_ptr().cast::<u8>());
        // SAFETY: the buffer is long enough, and whole items of `T` replace whole items.
        Workspace::with_spare(|spare| unsafe {
            run_copy(pass, options, origin, origin, &mut spare.copies)
        })
    }

    /// Divides one [`run`](Self::run) into at most `count` parts, for a thread pool of your own.
    ///
    /// A part may end inside an item, and the next may never run, so any bytes must be a valid `T`.
    ///
    /// ```
    /// use restride::{Layout, Options, Plan};
    ///
    /// let layout = Layout::c_order([100_000])?;
    /// let plan = Plan::new(&layout.flip(0)?, &layout, size_of::<u32>(), Options::new())?;
    /// let (source, mut reversed) = (Vec::from_iter(0..100_000_u32), vec![0; 100_000]);
    /// let parts = plan.split(&source, &mut reversed, 4)?;
    /// std::thread::scope(|scope| {
    ///     for part in parts {
    ///         scope.spawn(|| part.run().unwrap());
    ///     }
    /// });
    /// assert_eq!(reversed[0], 99_999);
    /// # Ok::<(), restride::Error>(())
    /// ```
    ///
    /// ```compile_fail,E0277
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([1])?;
    /// Plan::new(&row, &row, size_of::<char>(), Options::new())?.split(&['a'], &mut ['b'], 1)?;
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn split<'a, T: Pod + Send + Sync>(
        &'a self,
        source: &'a [T],
        destination: &'a mut [T],
        count: usize,
    ) -> Result<Vec<Part<'a>>> {
        let (pass, _) = self.checked_copy(source, destination)?;
        ensure!(count > 0, "split", Argument, "the number of parts must be at least 1, not 0");
        let origins = (Address::of(source.as_ptr()), Address::of(destination.as_mut_ptr()));
        let shares = pass.shares(count);
        let count = count.min(shares.count());
        let start = |nth: usize| nth * (shares.count() / count) + nth.min(shares.count() % count);
        let part = |nth| {
            let own_shares = start(nth)..start(nth + 1);
            Part { pass, shares, own_shares, origins, borrow: PhantomData }
        };
        Ok((0..count).map(part).collect())
    }

    /// Runs a plan of one source and one destination on bytes, whatever its items. They need no
    /// alignment.
    pub fn run_bytes(&self, source: &[u8], destination: &mut [u8]) -> Result<()> {
        let Work::Copy(pass, ..) = &self.0 else {
            return self.run_lists(&[source], &mut [destination]);
        };
        self.check_lengths([source.len()], [destination.len()])?;
        // SAFETY: the two slices are long enough and apart, and any byte is a valid `u8`.
        unsafe { pass.run_once(source.as_ptr(), destination.as_mut_ptr()) }
    }

    /// Runs any plan, on a slice for each source and each destination. Sources come in the order in
    /// which they were joined. The items of each side must have the planned size, or be bytes.
    ///
    /// ```
    /// # use restride::{Astype, Chain, Number, Operation, Options};
    /// let pairs = Chain::stack(vec![Chain::dense([2], Number::I16)?; 2], 1)?;
    /// let plan = pairs.then(Operation::Astype(Astype::new(Number::F64)))?.plan(Options::new())?;
    /// let mut wide = [0.0_f64; 4];
    /// plan.run_lists(&[&[1_i16, 2], &[-1, -2]], &mut [&mut wide])?;
    /// assert_eq!(wide, [1.0, -1.0, 2.0, -2.0]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run_lists<S: NoUninit, D: Pod>(
        &self,
        sources: &[&[S]],
        destinations: &mut [&mut [D]],
    ) -> Result<()> {
        Workspace::with_spare(|spare| self.run_lists_in(sources, destinations, spare))
    }

    /// [`run_lists`](Self::run_lists), in a workspace of your own.
    #[inline]
    pub fn run_lists_in<S: NoUninit, D: Pod>(
        &self,
        sources: &[&[S]],
        destinations: &mut [&mut [D]],
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.check_counts(sources.len(), destinations.len())?;
        self.check_item_sizes(size_of::<S>(), size_of::<D>())?;
        self.check_lengths(
            sources.iter().map(|it| size_of_val(*it)),
            destinations.iter().map(|it| size_of_val(*it)),
        )?;
        let source = |nth: usize| sources[nth].as_ptr().cast();
        let destination = |nth: usize| destinations[nth].as_mut_ptr().cast();
        // SAFETY: there are enough slices, each is long enough, and those that are written are apart
        // from all others. All bytes of an `S` are initialised, and any bytes are a `D`.
        unsafe { self.run_apart(source, destination, workspace) }
    }

    /// Runs a plan of one source and one destination on their addresses of position 0, which need
    /// no alignment. If the two sides overlap, the result is as if the whole source were read first.
    ///
    /// # Safety
    ///
    /// The destination's items can be written, and need not be initialised. The source's items can
    /// be read, and so can the bytes between them unless [`Options::load_gaps`] forbade that. Each
    /// side lies in one allocation, and nothing else writes those bytes or reads the destination's
    /// during the call.
    #[inline]
    pub unsafe fn run_raw(&self, source: *const u8, destination: *mut u8) -> Result<()> {
        match &self.0 {
            // SAFETY: both sides are as `CopyPass::run` needs them, and their spans are apart.
            Work::Copy(pass, ..) if !pass.may_overlap(source, destination) => unsafe {
                pass.run_once(source, destination)
            },
            // SAFETY: these are the only source and the only destination, or the call fails.
            _ => unsafe { self.run_raw_lists(&[source], &[destination]) },
        }
    }

    /// [`run_raw`](Self::run_raw), in a workspace of your own.
    ///
    /// # Safety
    ///
    /// As [`run_raw`](Self::run_raw).
    pub unsafe fn run_raw_in(
        &self,
        source: *const u8,
        destination: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        // SAFETY: these are the only source and the only destination, or the call fails.
        unsafe { self.run_raw_lists_in(&[source], &[destination], workspace) }
    }

    /// Runs any plan, on the address of position 0 of each source and each destination.
    ///
    /// The destination may overlap the sources, unless either side is channels. The result is then
    /// as if all sources were read first, which may take a copy of them or of the result.
    ///
    /// # Safety
    ///
    /// As [`run_raw`](Self::run_raw), for each buffer. In a plan to or from channels, the items of a
    /// destination share no byte with those of another, nor with anything that may be read.
    pub unsafe fn run_raw_lists(
        &self,
        sources: &[*const u8],
        destinations: &[*mut u8],
    ) -> Result<()> {
        // SAFETY: the conditions are the same.
        Workspace::with_spare(|spare| unsafe {
            self.run_raw_lists_in(sources, destinations, spare)
        })
    }

    /// [`run_raw_lists`](Self::run_raw_lists), in a workspace of your own.
    ///
    /// # Safety
    ///
    /// As [`run_raw_lists`](Self::run_raw_lists).
    #[inline]
    pub unsafe fn run_raw_lists_in(
        &self,
        sources: &[*const u8],
        destinations: &[*mut u8],
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.check_counts(sources.len(), destinations.len())?;
        // SAFETY: there is an address for each buffer, as promised. Channels are apart, and the other
        // two arms mind overlap themselves.
        unsafe {
            match &self.0 {
                Work::Copy(pass, options, _) => {
                    run_copy(pass, *options, sources[0], destinations[0], &mut workspace.copies)
                }
                Work::Channels(..) => {
                    self.run_apart(|nth| sources[nth], |nth| destinations[nth], workspace)
                }
                Work::Chain(planned) => {
                    let buffers =
                        Buffers { sources, destinations, shift: planned.job.destinations.shift };
                    let programs = &mut workspace.chains.get_or_insert_default().programs;
                    run_chain(
                        (&planned.job, &planned.passes, &planned.source_bytes),
                        buffers,
                        (programs, &mut workspace.copies),
                    )
                }
            }
        }
    }

    /// Grows `workspace` to what this plan needs.
    ///
    /// If the plan has one thread, its runs in that workspace then allocate nothing, take no lock and
    /// make no system call. The exception is a run whose two sides lie in the same memory.
    ///
    /// For a chain, it fails if no workspace can give that promise: when the plan has several threads
    /// or passes, or so many unlike pieces that each run plans them anew.
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        let Workspace { copies, chains } = workspace;
        match &self.0 {
            Work::Copy(pass, ..) => pass.prepare(copies),
            Work::Channels(pass, _) => pass.prepare(copies),
            Work::Chain(planned) => {
                let memory = chains.get_or_insert_default();
                self.fit_lists(memory)?;
                planned.passes.prepare((&mut memory.programs, copies))
            }
        }
    }

    /// # Safety
    ///
    /// As [`run_raw_lists`](Self::run_raw_lists), for the buffers that the two functions give by
    /// their numbers. No destination shares a byte with another buffer.
    #[inline]
    unsafe fn run_apart(
        &self,
        mut source: impl FnMut(usize) -> *const u8,
        mut destination: impl FnMut(usize) -> *mut u8,
        Workspace { copies, chains }: &mut Workspace,
    ) -> Result<()> {
        // SAFETY: those are the conditions of each kind of work.
        unsafe {
            match &self.0 {
                Work::Copy(pass, ..) => pass.run(source(0), destination(0), copies),
                Work::Channels(pass, _) => match pass.side {
                    Side::Source => pass.run(
                        Address::of(destination(0)),
                        |nth| Address::of(source(nth)),
                        copies,
                    ),
                    Side::Destination => pass.run(
                        Address::of(source(0)),
                        |nth| Address::of(destination(nth)),
                        copies,
                    ),
                },
                Work::Chain(planned) => {
                    let memory = &mut **chains.get_or_insert_default();
                    self.fit_lists(memory)?;
                    let sources = &mut memory.sources[..self.source_count()];
                    let destinations = &mut memory.destinations[..self.destination_count()];
                    sources.iter_mut().zip(0..).for_each(|(it, nth)| *it = source(nth));
                    destinations.iter_mut().zip(0..).for_each(|(it, nth)| *it = destination(nth));
                    let buffers =
                        Buffers { sources, destinations, shift: planned.job.destinations.shift };
                    planned.passes.run(buffers, (&mut memory.programs, copies))
                }
            }
        }
    }

    #[inline]
    fn fit_lists(&self, memory: &mut ChainMemory) -> Result<()> {
        grow(&mut memory.sources, self.source_count(), std::ptr::null())?;
        grow(&mut memory.destinations, self.destination_count(), std::ptr::null_mut())
    }

    /// The pass of a plan that moves whole items of `T` between two such slices.
    #[inline]
    fn checked_copy<T>(&self, source: &[T], destination: &[T]) -> Result<(&CopyPass, Options)> {
        let Work::Copy(pass, options, sizes) = &self.0 else {
            return Err(fault!(
                "run",
                Argument,
                "the plan of a chain or of channels runs with run_lists"
            ));
        };
        sizes.check_items::<T>()?;
        self.check_lengths([size_of_val(source)], [size_of_val(destination)])?;
        Ok((pass, *options))
    }

    #[inline]
    fn check_counts(&self, sources: usize, destinations: usize) -> Result<()> {
        let (from, to) = (self.source_count(), self.destination_count());
        ensure!(
            (sources, destinations) == (from, to),
            "run",
            Argument,
            "the plan copies from {from} buffers to {to}, not from {sources} to {destinations}"
        );
        Ok(())
    }

    #[inline]
    fn check_item_sizes(&self, read: usize, written: usize) -> Result<()> {
        let check = |verb: &str, planned: usize, size: usize| {
            ensure!(
                size == planned || size == 1,
                "run",
                Argument,
                "the plan {verb} items of {planned} bytes, not {size}"
            );
            Ok(())
        };
        match &self.0 {
            Work::Copy(.., sizes) | Work::Channels(_, sizes) => {
                check("reads", sizes.item_size, read)
                    .and_then(|()| check("writes", sizes.item_size, written))
            }
            Work::Chain(planned) => {
                planned
                    .job
                    .inputs
                    .iter()
                    .try_for_each(|input| check("reads", input.item_size, read))?;
                check("writes", planned.job.chain.dtype().size(), written)
            }
        }
    }

    #[inline]
    fn check_lengths(
        &self,
        sources: impl IntoIterator<Item = usize>,
        destinations: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for (nth, given) in sources.into_iter().enumerate() {
            if given < self.source_bytes(nth) {
                return Err(too_short(
                    ("source", nth, self.source_count()),
                    self.source_bytes(nth),
                    given,
                ));
            }
        }
        let needed = self.destination_bytes();
        if let Some((nth, given)) =
            destinations.into_iter().enumerate().find(|&(_, given)| given < needed)
        {
            return Err(too_short(("destination", nth, self.destination_count()), needed, given));
        }
        Ok(())
    }
}

/// The error for buffer number `nth` of the `count` that a side has.
#[cold]
fn too_short((side, nth, count): (&str, usize, usize), needed: usize, given: usize) -> Error {
    let name = if count == 1 { format!("the {side}") } else { format!("{side} {nth}") };
    fault!("run", OutOfBounds, "{name} needs {needed} bytes, but its buffer has {given}")
}
