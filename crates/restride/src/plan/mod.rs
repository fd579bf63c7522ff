//! From two layouts to a way of copying between them.
//!
//! Planning is a series of pure steps. It guesses, and never times anything.
//!
//! 1. [`nest`] pairs the axes, then sorts and merges them into the fewest loops.
//! 2. [`strategy`] picks a mover: pieces, a [`shuffle`] or a [`transpose`]. Each has [`group`]
//!    deal the loops out to rows and columns.
//! 3. [`blocks`] cuts those to suit the caches, and builds the schedule that the kernels follow.
//!    [`locality`] says in which order to take them, and what to fetch early.
//! 4. [`pass`] ties these together, and [`threads`] shares out the blocks.

#![allow(unsafe_code)]

mod blocks;
mod group;
mod locality;
mod nest;
mod offsets;
mod options;
mod pass;
mod run;
mod share;
mod shuffle;
mod strategy;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod threads;
mod transpose;
mod window;

use std::fmt;

use crate::error::{Result, ensure, fault};
use crate::kernel::Backend;
use crate::layout::Layout;
use crate::nested::SourceLayout;
use nest::Nest;
pub use options::Options;
use pass::{Ends, Pass};
pub use run::Part;

/// A family of kernels.
///
/// ```
/// # use restride::{Kernel, Layout, Options, Plan};
/// let matrix = Layout::c_order([1000, 1000])?;
/// assert_eq!(Plan::new(&matrix, &matrix, 4, Options::new())?.kernel(), Kernel::Runs);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// Long pieces that are contiguous on both sides, and fills.
    Runs,
    /// Short inner axes, rearranged within vectors.
    Shuffle,
    /// Two sides that are contiguous along different axes.
    Transpose,
    /// Item by item.
    Gather,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Runs => "runs",
            Self::Shuffle => "shuffle",
            Self::Transpose => "transpose",
            Self::Gather => "gather",
        })
    }
}

/// A checked copy between two layouts, to be run on any number of buffers.
///
/// A plan holds no pointers, and can be shared between threads. It prints what it will do.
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
#[derive(Clone, Debug)]
pub struct Plan {
    pass: Pass,
    options: Options,
    item_size: usize,
    counts_bytes: bool,
    source_bytes: usize,
    destination_bytes: usize,
}

impl Plan {
    /// Plans a copy between layouts whose positions count items of `item_size` bytes.
    ///
    /// The shapes must be equal, and the destination must pass [`Layout::check_writable`].
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// assert!(Plan::new(&row.flip(0)?, &row, size_of::<f32>(), Options::new()).is_ok());
    /// assert!(Plan::new(&row.tile([2])?, &row, size_of::<f32>(), Options::new()).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn new(
        source: &impl SourceLayout,
        destination: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(1).map_err(|error| error.during("plan"))?;
        Self::build(source.shape_and_parts(), destination, item_size, false, options)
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
        destination.check_writable(item_size).map_err(|error| error.during("plan"))?;
        Self::build(source.shape_and_parts(), destination, item_size, true, options)
    }

    #[inline]
    fn build(
        (shape, parts): (&[usize], &Layout),
        destination: &Layout,
        item_size: usize,
        counts_bytes: bool,
        options: Options,
    ) -> Result<Self> {
        check_request("plan", shape, destination, options)?;
        let scale = if counts_bytes { 1 } else { item_size };
        let source_bytes = buffer_bytes(parts, scale, item_size)?;
        let destination_bytes = buffer_bytes(destination, scale, item_size)?;
        let pass = Pass::new(Nest::new(parts, destination, scale, item_size), options)?;
        Ok(Self { pass, options, item_size, counts_bytes, source_bytes, destination_bytes })
    }

    /// The family of kernels that moves the data.
    ///
    /// ```
    /// # use restride::{Kernel, Layout, Options, Plan};
    /// let matrix = Layout::c_order([1000, 1000])?;
    /// let plan = Plan::new(&matrix.transpose(), &matrix, 4, Options::new())?;
    /// assert_eq!(plan.kernel(), Kernel::Transpose);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn kernel(&self) -> Kernel {
        self.pass.kernel()
    }

    /// The instruction set that the kernel uses.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new())?;
    /// assert!(plan.backend().is_available());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn backend(&self) -> Backend {
        self.pass.backend()
    }

    /// The number of threads that a run uses.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 1, Options::new().threads(8))?;
    /// assert_eq!(plan.threads(), 1); // Too small to share out.
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn threads(&self) -> usize {
        self.pass.threads
    }

    /// The length in bytes of the shortest source buffer.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let plan = Plan::new(&Layout::new([3], [2], 0)?, &Layout::c_order([3])?, 4, Options::new())?;
    /// assert_eq!(plan.source_bytes(), 20);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn source_bytes(&self) -> usize {
        self.source_bytes
    }

    /// The length in bytes of the shortest destination buffer.
    ///
    /// ```
    /// # use restride::{Layout, Options, Plan};
    /// let row = Layout::c_order([3])?;
    /// let plan = Plan::new(&row.flip(0)?, &row, 4, Options::new())?;
    /// assert_eq!(plan.destination_bytes(), 12);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn destination_bytes(&self) -> usize {
        self.destination_bytes
    }
}

/// A line each for the kernel, the loops, the blocks, the stores and the threads. A loop is its
/// length and its source and destination steps in bytes. The wording may change.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pass.fmt(f)
    }
}

#[inline]
fn check_request(
    operation: &'static str,
    shape: &[usize],
    destination: &Layout,
    options: Options,
) -> Result<()> {
    let other = destination.shape();
    ensure!(
        shape.iter().eq(other),
        operation,
        Shape,
        "the source's shape {shape:?} differs from the destination's, {other:?}"
    );
    options.check(operation)
}

/// The length of the shortest buffer under `layout`, whose positions count `scale` bytes.
#[inline]
fn buffer_bytes(layout: &Layout, scale: usize, item_size: usize) -> Result<usize> {
    let Some(last) = layout.max_position() else { return Ok(0) };
    let end = last.checked_mul(scale).and_then(|start| start.checked_add(item_size));
    end.filter(|&end| end <= isize::MAX as usize).ok_or_else(|| {
        fault!(
            "plan",
            Overflow,
            "an item of {item_size} bytes at position {last} overflows the address space"
        )
    })
}

/// Plans and runs a copy between views, whose layouts need no more checks.
///
/// # Safety
///
/// As [`Plan::run_raw`]. Also, `destination` reaches no position twice, and no byte that may be
/// read is written.
#[inline]
pub(crate) unsafe fn copy_once(
    from: *const u8,
    (shape, parts): (&[usize], &Layout),
    to: *mut u8,
    destination: &Layout,
    item_size: usize,
    options: Options,
) -> Result<()> {
    check_request("copy", shape, destination, options)?;
    let pass = Pass::new(Nest::new(parts, destination, item_size, item_size), options)?;
    // SAFETY: the caller's promise.
    unsafe { pass.run(Ends { from, to }) }
}
