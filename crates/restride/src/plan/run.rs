//! Running a plan on buffers.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{NoUninit, Pod};

use super::{Ends, Pass, Plan};
use crate::allocate::reserve;
use crate::error::{Result, ensure};

/// A share of one run of a plan, from [`Plan::split`], to be run on any thread.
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
    blocks: Range<usize>,
    ends: Ends,
    borrow: PhantomData<&'a mut [u8]>,
}

impl Part<'_> {
    /// Copies this share. It fails only if its buffers, of at most 2 MB, cannot be allocated.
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
        // SAFETY: the part borrows two buffers that were checked, and no other has its blocks.
        unsafe { self.pass.run_share(self.blocks, self.ends) }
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
        self.check_items::<T>()?;
        self.check_buffers(size_of_val(source), size_of_val(destination))?;
        // SAFETY: both buffers are long enough, and whole items of `T` replace whole items.
        unsafe {
            self.pass
                .run(Ends { from: source.as_ptr().cast(), to: destination.as_mut_ptr().cast() })
        }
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
        self.check_buffers(source.len(), destination.len())?;
        // SAFETY: both buffers are long enough, and any byte is a valid `u8`.
        unsafe { self.pass.run(Ends { from: source.as_ptr(), to: destination.as_mut_ptr() }) }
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
        self.check_items::<T>()?;
        self.check_buffers(size_of_val(items), size_of_val(items))?;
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
        self.check_items::<T>()?;
        self.check_buffers(size_of_val(source), size_of_val(destination))?;
        ensure!(count > 0, "split", Argument, "the number of parts must be at least 1, not 0");
        let ends = Ends { from: source.as_ptr().cast(), to: destination.as_mut_ptr().cast() };
        let part = |blocks| Part { pass: &self.pass, blocks, ends, borrow: PhantomData };
        Ok(self.pass.shares(count).map(part).collect())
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
        let (nest, ends) = (&self.pass.nest, Ends { from: source, to: destination });
        let place = |span: Range<usize>, origin: usize| {
            origin.wrapping_add(span.start)..origin.wrapping_add(span.end)
        };
        let read = place(nest.source_span(), source.addr());
        let written = place(nest.destination_span(), destination.addr());
        if read.end <= written.start || written.end <= read.start {
            // SAFETY: the caller's promise, and the two sides are apart.
            return unsafe { self.pass.run(ends) };
        }
        if read == written && nest.loops.iter().all(|axis| axis.source == axis.destination) {
            return Ok(());
        }

        let (save, restore) = nest.through_temporary();
        let mut held = reserve::<u8>("copy", save.bytes())?;
        let (save, restore) = (Pass::new(save, self.options)?, Pass::new(restore, self.options)?);
        // SAFETY: the caller's promise. The first pass fills all of `held`, and the second reads it.
        unsafe {
            save.run(Ends { to: held.as_mut_ptr(), ..ends })?;
            restore.run(Ends { from: held.as_ptr(), ..ends })
        }
    }

    #[inline]
    fn check_items<T>(&self) -> Result<()> {
        let (planned, size) = (self.item_size, size_of::<T>());
        ensure!(
            !self.counts_bytes,
            "run",
            Argument,
            "a plan with steps in bytes runs only on bytes"
        );
        ensure!(
            planned == size,
            "run",
            Argument,
            "the plan is for items of {planned} bytes, not {size}"
        );
        Ok(())
    }

    #[inline]
    fn check_buffers(&self, source: usize, destination: usize) -> Result<()> {
        for (side, needed, given) in [
            ("source", self.source_bytes, source),
            ("destination", self.destination_bytes, destination),
        ] {
            ensure!(
                needed <= given,
                "run",
                OutOfBounds,
                "the {side} needs {needed} bytes, but its buffer has {given}"
            );
        }
        Ok(())
    }
}
