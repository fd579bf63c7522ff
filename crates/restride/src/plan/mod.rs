//! From two layouts to a way of copying between them.

#![allow(unsafe_code)]

mod options;
mod run;

use std::fmt;

use crate::error::{Result, ensure};
use crate::kernel::Backend;
use crate::layout::{Layout, count_items};
use crate::nested::SourceLayout;
pub use options::Options;
pub use run::Part;

/// A family of kernels.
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
    source: Layout,
    destination: Layout,
    item_size: usize,
    counts_bytes: bool,
    source_bytes: usize,
    destination_bytes: usize,
}

impl Plan {
    /// Plans a copy between layouts whose positions count items of `item_size` bytes.
    ///
    /// The shapes must be equal, and the destination must pass [`Layout::check_writable`].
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
    pub fn with_byte_steps(
        source: &impl SourceLayout,
        destination: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<Self> {
        destination.check_writable(item_size).map_err(|error| error.during("plan"))?;
        Self::build(source.shape_and_parts(), destination, item_size, true, options)
    }

    fn build(
        (shape, parts): (&[usize], &Layout),
        destination: &Layout,
        item_size: usize,
        counts_bytes: bool,
        options: Options,
    ) -> Result<Self> {
        options.check("plan")?;
        ensure!(
            shape == destination.shape(),
            "plan",
            Shape,
            "the source's shape {shape:?} differs from the destination's, {:?}",
            destination.shape()
        );
        count_items("plan", shape)?;
        let scale = if counts_bytes { 1 } else { item_size };
        let (source, destination) = (parts.in_bytes(scale)?, destination.in_bytes(scale)?);
        let end = |layout: &Layout| layout.max_position().map_or(0, |last| last + item_size);
        Ok(Self {
            source_bytes: end(&source),
            destination_bytes: end(&destination),
            source,
            destination,
            item_size,
            counts_bytes,
        })
    }

    /// The family of kernels that moves the data.
    pub fn kernel(&self) -> Kernel {
        Kernel::Gather
    }

    /// The instruction set that the kernel uses.
    pub fn backend(&self) -> Backend {
        Backend::Portable
    }

    /// The number of threads that a run uses.
    pub fn threads(&self) -> usize {
        1
    }

    /// The length in bytes of the shortest source buffer.
    pub fn source_bytes(&self) -> usize {
        self.source_bytes
    }

    /// The length in bytes of the shortest destination buffer.
    pub fn destination_bytes(&self) -> usize {
        self.destination_bytes
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel: gather ({})\nthreads: {}", self.backend(), self.threads())
    }
}

/// # Safety
///
/// As [`Plan::run_raw`].
pub(crate) unsafe fn copy_once(
    from: *const u8,
    source: (&[usize], &Layout),
    to: *mut u8,
    destination: &Layout,
    item_size: usize,
    options: Options,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { Plan::build(source, destination, item_size, false, options)?.run_raw(from, to) }
}
