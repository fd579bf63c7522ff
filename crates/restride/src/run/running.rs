//! Running a plan on buffers.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{NoUninit, Pod};

use super::overlap::run_overlapping;
use super::pass::Pass;
use super::plan::Plan;
use super::workspace::Workspace;
use crate::error::{Result, ensure};
use crate::kernel::{Address, Shares};

/// A part of one run of a plan, from [`Plan::split`], to be run on any thread.
///
/// ```
/// # use restride::{Layout, Options, Plan};
/// let row = Layout::c_order([3])?;
/// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
/// let mut reversed = [0; 3];
/// let parts: Vec<restride::Part<'_>> = plan.split(b"abc", &mut reversed, 4)?;
/// assert!(parts.len() <= 4);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a part copies nothing until it is run"]
pub struct Part<'a> {
    pass: &'a Pass,
    shares: Shares,
    own_shares: Range<usize>,
    /// Position 0 of the source and of the destination.
    origins: (Address, Address),
    borrow: PhantomData<&'a mut [u8]>,
}

impl Part<'_> {
    /// Copies this part. It fails only if its buffers, of at most 2 MB, cannot be allocated.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// let mut reversed = [0; 3];
    /// for part in plan.split(b"abc", &mut reversed, 4)? {
    ///     part.run()?;
    /// }
    /// assert_eq!(&reversed, b"cba");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run(self) -> Result<()> {
        let Self { pass, shares, own_shares, origins, .. } = self;
        Workspace::with_spare(|workspace| {
            // SAFETY: the part borrows two buffers that were checked, and no other has its shares.
            unsafe { pass.run_shares(&shares, own_shares, origins, workspace) }
        })
    }
}

impl Plan {
    /// Copies from `source` to `destination`, whose items have the planned size.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, size_of::<f64>(), Options::new())?;
    /// let mut reversed = [0.0; 3];
    /// plan.run(&[1.0, 2.0, 3.0], &mut reversed)?;
    /// assert_eq!(reversed, [3.0, 2.0, 1.0]);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run<T: NoUninit>(&self, source: &[T], destination: &mut [T]) -> Result<()> {
        self.buffers.check_items::<T>()?;
        self.buffers.check_lengths(size_of_val(source), size_of_val(destination))?;
        // SAFETY: the two slices are long enough and apart, and whole items replace whole items.
        unsafe { self.pass.run_once(source.as_ptr().cast(), destination.as_mut_ptr().cast()) }
    }

    /// Copies between buffers of bytes, which need no alignment, whatever the size of the items.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 2, Options::new())?;
    /// let mut reversed = [0; 6];
    /// plan.run_bytes(b"aAbBcC", &mut reversed)?;
    /// assert_eq!(&reversed, b"cCbBaA");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run_bytes(&self, source: &[u8], destination: &mut [u8]) -> Result<()> {
        self.buffers.check_lengths(source.len(), destination.len())?;
        // SAFETY: the two slices are long enough and apart, and any byte is a valid `u8`.
        unsafe { self.pass.run_once(source.as_ptr(), destination.as_mut_ptr()) }
    }

    /// Copies within one buffer, as if the whole source were read first.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// let mut letters = *b"abc";
    /// plan.run_within(&mut letters)?;
    /// assert_eq!(&letters, b"cba");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run_within<T: NoUninit>(&self, items: &mut [T]) -> Result<()> {
        self.buffers.check_items::<T>()?;
        self.buffers.check_lengths(size_of_val(items), size_of_val(items))?;
        let origin = items.as_mut_ptr().cast::<u8>();
        // SAFETY: the buffer is long enough, and whole items of `T` replace whole items.
        unsafe { self.run_raw(origin, origin) }
    }

    /// Divides one run into at most `count` parts, for a thread pool of your own.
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
        self.buffers.check_items::<T>()?;
        self.buffers.check_lengths(size_of_val(source), size_of_val(destination))?;
        ensure!(count > 0, "split", Argument, "the number of parts must be at least 1, not 0");
        let origins = (Address::of(source.as_ptr()), Address::of(destination.as_mut_ptr()));
        let shares = self.pass.shares(count);
        let count = count.min(shares.count());
        let start = |nth: usize| nth * (shares.count() / count) + nth.min(shares.count() % count);
        let part = |nth| {
            let own_shares = start(nth)..start(nth + 1);
            Part { pass: &self.pass, shares, own_shares, origins, borrow: PhantomData }
        };
        Ok((0..count).map(part).collect())
    }

    /// Copies between two addresses of position 0, which need no alignment. If the two sides
    /// overlap, the result is as if the whole source were read first.
    ///
    /// # Safety
    ///
    /// The destination's items can be written, and need not be initialised. The source's items can
    /// be read, and so can the bytes between them unless
    /// [`Options::load_gaps`](crate::Options::load_gaps) forbade that. Each side lies in one
    /// allocation, and nothing else writes those bytes or reads the destination's during the call.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// let mut reversed = [0; 3];
    /// // SAFETY: each buffer holds its layout.
    /// unsafe { plan.run_raw(b"abc".as_ptr(), reversed.as_mut_ptr())? };
    /// assert_eq!(&reversed, b"cba");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn run_raw(&self, source: *const u8, destination: *mut u8) -> Result<()> {
        match self.pass.may_overlap(source, destination) {
            // SAFETY: both sides are as `Pass::run` needs them, and their spans are apart.
            false => unsafe { self.pass.run_once(source, destination) },
            // SAFETY: `run_raw_in` has the same conditions.
            true => Workspace::with_spare(|spare| unsafe {
                self.run_raw_in(source, destination, spare)
            }),
        }
    }

    /// Grows `workspace` to what this plan needs.
    ///
    /// If the plan has one thread, its runs in that workspace then allocate nothing, take no lock and
    /// make no system call. The exception is a run whose two sides lie in the same memory.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan, Workspace};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new().threads(1))?;
    /// let mut workspace = Workspace::new();
    /// plan.prepare(&mut workspace)?;
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn prepare(&self, workspace: &mut Workspace) -> Result<()> {
        self.pass.prepare(workspace)
    }

    /// [`run`](Self::run), in a workspace of your own.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan, Workspace};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// let mut reversed = [0; 3];
    /// plan.run_in(b"abc", &mut reversed, &mut Workspace::new())?;
    /// assert_eq!(&reversed, b"cba");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn run_in<T: NoUninit>(
        &self,
        source: &[T],
        destination: &mut [T],
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.buffers.check_items::<T>()?;
        self.buffers.check_lengths(size_of_val(source), size_of_val(destination))?;
        // SAFETY: the two slices are long enough and apart, and whole items replace whole items.
        unsafe { self.pass.run(source.as_ptr().cast(), destination.as_mut_ptr().cast(), workspace) }
    }

    /// [`run_raw`](Self::run_raw), in a workspace of your own.
    ///
    /// # Safety
    ///
    /// As [`run_raw`](Self::run_raw).
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan, Workspace};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// let mut reversed = [0; 3];
    /// // SAFETY: each buffer holds its layout.
    /// unsafe { plan.run_raw_in(b"abc".as_ptr(), reversed.as_mut_ptr(), &mut Workspace::new())? };
    /// assert_eq!(&reversed, b"cba");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn run_raw_in(
        &self,
        source: *const u8,
        destination: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        // SAFETY: both sides are as `Pass::run` needs them, which gets only spans that are apart.
        unsafe {
            match self.pass.may_overlap(source, destination) {
                false => self.pass.run(source, destination, workspace),
                true => run_overlapping(&self.pass, self.options, source, destination, workspace),
            }
        }
    }
}
