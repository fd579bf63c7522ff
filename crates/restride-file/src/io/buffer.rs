//! Memory that goes back to the system when it is dropped, which the heap's need not.

use memmap2::MmapMut;

use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Buffer(Option<MmapMut>);

impl Buffer {
    pub(crate) fn capacity(&self) -> usize {
        self.0.as_ref().map_or(0, |mapping| mapping.len())
    }

    /// The first `length` bytes. They keep their values unless the buffer has to grow.
    pub(crate) fn sized(&mut self, length: usize) -> Result<&mut [u8]> {
        if length > self.capacity() {
            self.0 = None;
            let mapping = MmapMut::map_anon(length)
                .map_err(|cause| Error::io(cause, format!("cannot allocate {length} bytes")))?;
            crate::sys::prefer_huge_pages(&mapping);
            self.0 = Some(mapping);
        }
        Ok(self.0.as_mut().map_or(&mut [], |mapping| &mut mapping[..length]))
    }
}
