//! Running a plan on buffers.

use std::marker::PhantomData;

use bytemuck::NoUninit;

use super::Plan;
use crate::allocate::reserve;
use crate::error::{Result, ensure};

/// A share of one run of a plan, from [`Plan::split`], to be run on any thread.
#[derive(Debug)]
#[must_use = "a part copies nothing until it is run"]
pub struct Part<'a> {
    borrow: PhantomData<&'a mut [u8]>,
}

impl Plan {
    /// Copies from `source` to `destination`, whose items have the planned size.
    pub fn run<T: NoUninit>(&self, source: &[T], destination: &mut [T]) -> Result<()> {
        self.check_items::<T>()?;
        self.check_buffers(size_of_val(source), size_of_val(destination))?;
        // SAFETY: both buffers are long enough, and whole items of `T` replace whole items.
        unsafe { self.run_raw(source.as_ptr().cast(), destination.as_mut_ptr().cast()) }
    }

    /// Copies between buffers of bytes, which need no alignment, whatever the size of the items.
    pub fn run_bytes(&self, source: &[u8], destination: &mut [u8]) -> Result<()> {
        self.check_buffers(source.len(), destination.len())?;
        // SAFETY: both buffers are long enough, and any byte is a valid `u8`.
        unsafe { self.run_raw(source.as_ptr(), destination.as_mut_ptr()) }
    }

    /// Copies within one buffer, as if the whole source were read first.
    pub fn run_within<T: NoUninit>(&self, items: &mut [T]) -> Result<()> {
        self.check_items::<T>()?;
        self.check_buffers(size_of_val(items), size_of_val(items))?;
        let origin = items.as_mut_ptr().cast::<u8>();
        // SAFETY: the buffer is long enough, and whole items of `T` replace whole items.
        unsafe { self.run_raw(origin, origin) }
    }

    /// Copies between two addresses of position 0, which need no alignment. If the two sides
    /// overlap, the result is as if the whole source were read first.
    ///
    /// # Safety
    ///
    /// The destination's items can be written, and need not be initialised. The source's items can
    /// be read, and so can the bytes between them unless [`Options::load_gaps`](crate::Options::load_gaps) forbade that. Each
    /// side lies in one allocation, and nothing else writes those bytes or reads the destination's
    /// during the call.
    pub unsafe fn run_raw(&self, source: *const u8, destination: *mut u8) -> Result<()> {
        let size = self.item_size;
        let mut held = reserve::<u8>("copy", self.destination.item_count()? * size)?;
        for (nth, position) in self.source.positions().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { source.add(position).copy_to(held.as_mut_ptr().add(nth * size), size) };
        }
        for (nth, position) in self.destination.positions().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { destination.add(position).copy_from(held.as_ptr().add(nth * size), size) };
        }
        Ok(())
    }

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
