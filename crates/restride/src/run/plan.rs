//! A checked copy between two layouts.

use std::fmt;

use super::checks::{Buffers, check_request};
use super::pass::Pass;
use crate::error::Result;
use crate::kernel::Backend;
use crate::layout::Layout;
use crate::nested::SourceLayout;
use crate::plan::{Kernel, Nest, Options};

/// A checked copy between two layouts, to be run on any number of buffers.
///
/// A plan holds no pointers, and can be shared between threads. It prints what it will do. Each
/// thread keeps its recent plans, so making one again for the same steps costs little.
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
    pub(super) pass: Pass,
    pub(super) options: Options,
    pub(super) buffers: Buffers,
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

    #[inline(always)]
    fn build(
        (shape, parts): (&[usize], &Layout),
        destination: &Layout,
        item_size: usize,
        counts_bytes: bool,
        options: Options,
    ) -> Result<Self> {
        check_request("plan", shape, destination, options)?;
        let buffers = Buffers::new(parts, destination, item_size, counts_bytes)?;
        let pass = Pass::new(Nest::new(parts, destination, buffers.scale(), item_size), options)?;
        Ok(Self { pass, options, buffers })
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
        self.buffers.source_bytes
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
        self.buffers.destination_bytes
    }
}

/// A line each for the kernel, the loops, the tiles, the stores and the threads. A loop is its
/// length and its source and destination steps in bytes. The wording may change.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pass.fmt(f)
    }
}
