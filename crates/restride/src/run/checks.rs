//! The checks of a copy's layouts and buffers.

use crate::error::{Result, ensure, fault};
use crate::layout::Layout;
use crate::plan::Options;

#[inline]
pub(super) fn check_request(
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

/// What a plan needs of the buffers that it runs on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub item_size: usize,
    counts_bytes: bool,
    pub source_bytes: usize,
    pub destination_bytes: usize,
}

impl Sizes {
    /// The layouts' positions count bytes or items, as `counts_bytes` says.
    #[inline]
    pub fn new(
        source: &Layout,
        destination: &Layout,
        item_size: usize,
        counts_bytes: bool,
    ) -> Result<Self> {
        let mut sizes = Self { item_size, counts_bytes, source_bytes: 0, destination_bytes: 0 };
        sizes.source_bytes = sizes.shortest_under(source)?;
        sizes.destination_bytes = sizes.shortest_under(destination)?;
        Ok(sizes)
    }

    /// The bytes from one position to the next.
    #[inline]
    pub fn scale(&self) -> usize {
        if self.counts_bytes { 1 } else { self.item_size }
    }

    #[inline]
    fn shortest_under(&self, layout: &Layout) -> Result<usize> {
        let (Some(last), item_size) = (layout.max_position(), self.item_size) else { return Ok(0) };
        let end = last.checked_mul(self.scale()).and_then(|start| start.checked_add(item_size));
        end.filter(|&end| end <= isize::MAX as usize).ok_or_else(|| {
            fault!(
                "plan",
                Overflow,
                "an item of {item_size} bytes at position {last} overflows the address space"
            )
        })
    }

    #[inline]
    pub fn check_items<T>(&self) -> Result<()> {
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
}
