//! The data of an array in a file that can be read and written anywhere.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};

/// Offsets count from `start`.
pub(crate) struct Region {
    pub(crate) file: File,
    pub(crate) start: u64,
    /// The name to give in errors.
    pub(crate) path: PathBuf,
    pub(crate) is_temporary: bool,
}

impl Region {
    /// A file with no name, which the system deletes however the process ends.
    pub(crate) fn temporary(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).cannot("create a temporary file", folder)?;
        Ok(Self { file, start: 0, path: folder.to_owned(), is_temporary: true })
    }

    fn blame<T>(&self, verb: &str, result: io::Result<T>) -> Result<T> {
        match self.is_temporary {
            true => result.cannot(&format!("{verb} a temporary file"), &self.path),
            false => result.cannot(verb, &self.path),
        }
    }

    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.file.read_exact_at(buffer, self.start + offset) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                let needed = self.start + offset + buffer.len() as u64;
                let length = self.blame("measure", self.file.metadata())?.len();
                let message = format!(
                    "the file shrank to {length} bytes while its first {needed} were needed"
                );
                Err(Error::io(cause, message).in_file(&self.path))
            }
            result => self.blame("read", result),
        }
    }

    /// Asks the system to start reading these bytes into its cache, and does not wait.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(crate) fn prefetch(&self, offset: u64, length: usize) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(
            &self.file,
            self.start + offset,
            std::num::NonZeroU64::new(length as u64),
            rustix::fs::Advice::WillNeed,
        );
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.blame("write", self.file.write_all_at(bytes, self.start + offset))
    }

    /// Claims the space at once. That keeps the file in one piece, whatever the order of writes.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<()> {
        #[cfg(target_os = "linux")]
        if bytes > 0 {
            use rustix::fs::{FallocateFlags, fallocate};
            use rustix::io::{Errno, retry_on_intr};
            match retry_on_intr(|| {
                fallocate(&self.file, FallocateFlags::empty(), self.start, bytes)
            }) {
                Err(Errno::OPNOTSUPP) => {}
                result => return self.blame("reserve space for", result.map_err(Into::into)),
            }
        }
        self.blame("reserve space for", self.file.set_len(self.start + bytes))
    }
}
